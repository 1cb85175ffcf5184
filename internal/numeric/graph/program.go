package graph

import (
	"math"
	"slices"
	"sync"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

const (
	// mostLanes spreads the cost of a call over many draws, for small models.
	mostLanes = 64
	// loopLanes keeps tiles long, and a regression's coefficients in the first cache.
	loopLanes = 16
	// A program gives up lanes down to simd.LaneBlock to stay within cachedValues,
	// and down to one to stay within mostValues.
	cachedValues = 1 << 15
	mostValues   = 1 << 22
)

// Program computes some nodes for batches of draws. It is safe for concurrent use.
type Program struct {
	plan *plan
	dim  int
	// The lanes that run at once are a power of two in this range, or one.
	narrowest, widest int
	// slight is set if the program's time goes to calls, however few the lanes.
	slight bool
	// copies is set if the one output is the draw itself.
	copies bool
	pace   parallel.Pace

	mutex sync.Mutex
	idle  []*workspace
}

// Compile returns the program of the outputs, for draws of dim elements.
func Compile(dim int, outputs ...*Node) *Program {
	return newProgram(dim, newPlan(outputs, planOptions{}))
}

// CompileGradient returns the program whose outputs are y, which has one element,
// and its gradient by the inputs, end to end.
func CompileGradient(dim int, y *Node, inputs []*Node) *Program {
	return newProgram(dim, newPlan([]*Node{y, gradient(y, inputs)}, planOptions{withGradient: true}))
}

// CompilePullback is [CompileGradient] with the gradient as its only output.
func CompilePullback(dim int, y *Node, inputs []*Node) *Program {
	return newProgram(dim, newPlan([]*Node{gradient(y, inputs)}, planOptions{withGradient: true}))
}

func newProgram(dim int, p *plan) *Program {
	lanes, footprint := mostLanes, p.footprint()
	for _, in := range p.instructions {
		if in.node.kind == opLoop {
			lanes = min(lanes, in.node.attr.(*loop).lanes())
		}
	}
	for lanes > simd.LaneBlock && lanes*footprint > cachedValues || lanes > 1 && lanes*footprint > mostValues {
		lanes /= 2
	}
	narrowest := simd.LaneBlock
	if footprint > cachedValues/4 {
		narrowest = 4
		if p.gainFromLanes() < footprint {
			lanes = 1
		}
	}
	return &Program{plan: p, dim: dim, narrowest: narrowest, widest: lanes, slight: lanes == mostLanes && p.isSlight(), copies: p.isCopy(dim)}
}

// isCopy reports whether the plan's one result is the whole of a draw, in its order.
func (p *plan) isCopy(dim int) bool {
	if len(p.results) != 1 {
		return false
	}
	result := p.instructions[p.results[0]].node
	parts, next := []*Node{result}, 0
	if result.kind == opConcat {
		parts = result.args
	}
	for _, part := range parts {
		if part.kind != opInput || part.offset != next {
			return false
		}
		next += part.n
	}
	return next == dim
}

// isSlight reports whether the plan is vector arithmetic on a few elements at a time.
func (p *plan) isSlight() bool {
	const mostElements, mostInstructions = 4, 256
	return len(p.instructions) <= mostInstructions && !slices.ContainsFunc(p.instructions, func(in instruction) bool {
		class := in.node.kind.class()
		return in.node.n > mostElements || class != classLeaf && class != classElementwise && class != classStructure ||
			in.node.kind == opApply && in.node.function().kernel == nil
	})
}

// gainFromLanes estimates what lanes save a draw, in units of the time to move one
// value. Arithmetic on long vectors saves nothing, since it fills the vector
// registers anyway, so a plan that has little else runs best a draw at a time.
func (p *plan) gainFromLanes() int {
	const perCall, perIndex, perCarry = 25, 2, 3
	gain := 0
	for _, in := range p.instructions {
		switch x := in.node; {
		case x.kind == opLoop:
			gain += x.attr.(*loop).gainFromLanes()
		case x.kind == opMatMul:
			gain += x.attr.(dataProduct).entries()
		case x.kind.class() == classLinear || x.kind == opBatch:
			return math.MaxInt
		case x.kind == opGather:
			gain += perIndex * x.n
		case x.kind == opScatter:
			for _, piece := range x.attr.([]piece) {
				gain += perCall + perIndex*len(piece.index)
			}
		case x.kind == opCumSum || x.kind == opCumSumBack:
			gain += perCarry * x.n
		default:
			gain += perCall
		}
	}
	return gain
}

// Run sets row i of each of dst to the matching output at row i of z. Sampled sums
// read the given rows of their data.
func (p *Program) Run(table *simd.Table, z simd.Matrix, rows []int, dst ...simd.Matrix) {
	p.RunShared(parallel.Serial, table, z, rows, dst...)
}

// RunShared is Run with the pool's idle workers sharing the rows of long sums. It gives the same bits.
func (p *Program) RunShared(pool *parallel.Pool, table *simd.Table, z simd.Matrix, rows []int, dst ...simd.Matrix) {
	for first := 0; first < z.Rows; {
		w := p.acquire(table, p.widthFor(table, z.Rows-first))
		w.rows, w.pool = rows, pool
		for first < z.Rows && p.widthFor(table, z.Rows-first) == w.width {
			count := min(w.width, z.Rows-first)
			if p.dim > 0 {
				w.transpose(w.lanesOf(w.input, count), rowRange(z, first, count))
			}
			run(w.steps)
			for i, out := range w.outputs {
				w.transpose(rowRange(dst[i], first, count), w.lanesOf(out, count))
			}
			first += count
		}
		w.rows, w.pool = nil, nil
		p.mutex.Lock()
		p.idle = append(p.idle, w)
		p.mutex.Unlock()
	}
}

// RunSplit is Run with the pool's workers sharing the draws. It gives the same bits.
func (p *Program) RunSplit(pool *parallel.Pool, table *simd.Table, z, dst simd.Matrix) {
	// Run takes the widest lanes while it can, so a cut at a multiple of them changes no draw's width.
	const perTask = 1 << 13
	rows := max(perTask/max(z.Cols, dst.Cols)/p.widest, 1) * p.widest
	run := func(z, dst simd.Matrix) {
		if !p.copies {
			p.Run(table, z, nil, dst)
			return
		}
		for i := range z.Rows {
			copy(dense.Row(dst, i), dense.Row(z, i))
		}
	}
	if z.Rows <= rows || pool.IsSerial() {
		run(z, dst)
		return
	}
	_ = pool.Run(&p.pace, (z.Rows+rows-1)/rows, func(k int) error {
		count := min(rows, z.Rows-k*rows)
		run(rowRange(z, k*rows, count), rowRange(dst, k*rows, count))
		return nil
	})
}

// widthFor returns the lanes for the next of the remaining draws. At most a quarter
// go to waste, except that the narrowest width is quicker than four single draws.
func (p *Program) widthFor(table *simd.Table, remaining int) int {
	if vectors := table.Lanes.Product != nil; p.slight && vectors {
		// Binding the program to more widths would cost a small fit more than they save.
		if 4*remaining >= 3*mostLanes {
			return mostLanes
		}
		return simd.LaneBlock
	}
	for width := p.widest; width >= p.narrowest; width /= 2 {
		if 4*remaining >= 3*width || width == p.narrowest && remaining >= 4 {
			return width
		}
	}
	return 1
}

func (p *Program) acquire(table *simd.Table, width int) *workspace {
	p.mutex.Lock()
	for i, w := range slices.Backward(p.idle) {
		if w.table == table && w.width == width {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.mutex.Unlock()
			return w
		}
	}
	p.mutex.Unlock()

	w := &workspace{table: table, width: width}
	w.input = w.allocate(p.dim * width)
	b := binder{workspace: w}
	values := b.bind(p.plan, nil)
	w.steps = b.steps
	w.outputs = each(p.plan.results, func(i int) []float64 { return values[i].data })
	return w
}

// workspace is a program bound to its own memory, for one backend and width. Lanes
// beyond the last draw compute on whatever they last held, and are ignored.
type workspace struct {
	table   *simd.Table
	width   int
	rows    []int
	pool    *parallel.Pool
	input   []float64
	outputs [][]float64
	steps   []func()

	spare     []float64
	allocated int
	numbers   map[uint64][]float64
}

func run(steps []func()) {
	for _, step := range steps {
		step()
	}
}

// lanesOf returns the first count lanes of data.
func (w *workspace) lanesOf(data []float64, count int) simd.Matrix {
	return simd.Matrix{Rows: len(data) / w.width, Cols: count, Stride: w.width, Data: data}
}

func (w *workspace) transpose(dst, src simd.Matrix) {
	if (dst.Rows == 1 || dst.Stride == 1) && (src.Rows == 1 || src.Stride == 1) {
		copy(dst.Data[:dst.Rows*dst.Cols], src.Data)
		return
	}
	w.table.Transpose(dst, src)
}

// allocate returns n zeros. They come from blocks, which keeps a workspace's small
// buffers together, aligned, and off other goroutines' cache lines.
func (w *workspace) allocate(n int) []float64 {
	const smallestBlock, largestBlock, line = 1 << 9, 1 << 14, 8
	padded := (n + line - 1) / line * line
	if padded > len(w.spare) {
		block := min(max(smallestBlock, w.allocated), largestBlock)
		w.allocated += max(block, padded)
		if padded >= block {
			return make([]float64, padded)[:n:n]
		}
		w.spare = make([]float64, block)
	}
	data := w.spare[:n:n]
	w.spare = w.spare[padded:]
	return data
}
