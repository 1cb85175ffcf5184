package graph

import (
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

const (
	// tileValues is the size of a tile's buffers: a few of them fit in the first cache.
	tileValues = 768
	// tileData bounds a tile of a data matrix, which the gradient reads a second time.
	tileData = 1 << 14
	// shortestTile keeps the products of wide data efficient.
	shortestTile = 48
)

// loop runs a body over tiles of rows. Its output is what the body's sinks add up.
type loop struct {
	body         *plan
	inputs       map[*Node]int // the argument that holds each outer node
	rows         int
	weights      []float64 // nil unless some are zero
	sampled      bool
	withGradient bool
}

// widestData returns the most columns in a dense matrix of data that the body multiplies.
func (l *loop) widestData() int {
	cols := 0
	for _, in := range l.body.instructions {
		if in.node.kind == opRowMatMul && in.node.source().attr.(dataProduct).sparse == nil {
			cols = max(cols, in.node.source().args[0].n)
		}
	}
	return cols
}

// gainFromLanes is [plan.gainFromLanes] for a loop. Reading rows in order gains nothing.
func (l *loop) gainFromLanes() int {
	const perRow = 4
	gain, inOrder := 0, !l.picks()
	for _, in := range l.body.instructions {
		switch source := in.node.source(); in.node.kind {
		case opRowMatMul:
			gain, inOrder = gain+source.attr.(dataProduct).entries(), false
		case opRowGather:
			inOrder = inOrder && source.index == nil
		case opRowPairDot, opFusedBernoulli:
			inOrder = false
		}
	}
	if inOrder {
		return 0
	}
	return gain + perRow*l.rows
}

// lanes returns the most lanes that suit l.
func (l *loop) lanes() int {
	for _, in := range l.body.instructions {
		if in.node.kind == opRowMatMul {
			if s := in.node.source().attr.(dataProduct).sparse; s != nil && s.scattered {
				return scatteredLanes
			}
		}
	}
	if l.widestData() > 0 {
		return loopLanes
	}
	return 2 * loopLanes
}

// runningLoop is a loop bound to memory of its own, with its current tile.
type runningLoop struct {
	*loop
	width, tileRows      int
	output               []float64
	args                 []value
	before, steps, after []func()
	dataTiles            map[*Node]*simd.Matrix

	// The tile is count rows from first, or else those in picked, and size values.
	first, count, size int
	picked             []int
}

// current returns the part of a buffer that the current tile fills. Outside a loop, r is nil and that is all of it.
func (r *runningLoop) current(buffer []float64) []float64 {
	if r == nil {
		return buffer
	}
	return buffer[:r.size]
}

func (r *runningLoop) given(x *Node) []float64 { return r.args[r.inputs[x]].data }

// bind returns a runner of l, with an output of the given size, in w's memory.
func (l *loop) bind(w *workspace, args []value, size int) *runningLoop {
	tileRows := tileValues / w.width
	if cols := l.widestData(); cols > 0 {
		tileRows = max(min(tileRows, tileData/cols/shortestTile*shortestTile), shortestTile)
	}
	r := &runningLoop{loop: l, width: w.width, tileRows: min(tileRows, l.rows), output: w.allocate(size), args: args, dataTiles: map[*Node]*simd.Matrix{}}
	if l.picks() {
		r.picked = make([]int, 0, r.tileRows)
	}
	body := binder{workspace: w, loop: r}
	body.bind(l.body, r.given)
	r.steps = body.steps
	return r
}

// run returns the output of the rows from lo up to hi or, if the loop is sampled, of that part of the sample.
func (r *runningLoop) run(lo, hi int, sample []int) []float64 {
	clear(r.output)
	run(r.before)
	if r.picks() {
		r.runPicked(lo, hi, sample)
	} else {
		for r.first = lo; r.first < hi; r.first += r.tileRows {
			r.runTile(min(r.tileRows, hi-r.first))
		}
	}
	run(r.after)
	return r.output
}

func (r *runningLoop) runTile(count int) {
	r.count, r.size = count, count*r.width
	run(r.steps)
}

// picks reports whether l's tiles are lists of rows.
func (l *loop) picks() bool { return l.sampled || l.weights != nil }

// runPicked runs the rows that count, a tile at a time.
func (r *runningLoop) runPicked(lo, hi int, sample []int) {
	for i := lo; i < hi; i++ {
		row := i
		if r.sampled {
			row = sample[i]
		}
		if r.weights == nil || r.weights[row] != 0 {
			r.picked = append(r.picked, row)
		}
		if len(r.picked) == r.tileRows || i == hi-1 && len(r.picked) > 0 {
			r.runTile(len(r.picked))
			r.picked = r.picked[:0]
		}
	}
}

// tileOf returns a function that gives the current tile of a column of data, or nil
// if there is no such column.
func tileOf[T any](r *runningLoop, column []T) func() []T {
	switch {
	case column == nil:
		return func() []T { return nil }
	case !r.picks():
		return func() []T { return column[r.first:][:r.count] }
	}
	tile := make([]T, r.tileRows)
	return func() []T {
		for i, row := range r.picked {
			tile[i] = column[row]
		}
		return tile[:r.count]
	}
}

// dataTile returns a matrix that follows the current tile of the data in the product x.
func (b *binder) dataTile(x *Node) *simd.Matrix {
	r, data := b.loop, x.attr.(dataProduct).data
	if tile := r.dataTiles[x]; tile != nil {
		return tile
	}
	tile := &simd.Matrix{Cols: data.Cols, Stride: data.Stride}
	r.dataTiles[x] = tile
	if !r.picks() {
		b.do(func() { tile.Rows, tile.Data = r.count, data.Data[r.first*data.Stride:] })
		return tile
	}
	tile.Stride, tile.Data = data.Cols, b.allocate(r.tileRows*data.Cols)
	b.do(func() {
		tile.Rows = r.count
		for i, row := range r.picked {
			copy(tile.Data[i*tile.Cols:][:tile.Cols], data.Data[row*data.Stride:])
		}
	})
	return tile
}

// multiplyTile adds the step that sets dst to the tile of data in the product x,
// times src; or, going back, adds to dst the tile's transpose times src.
func (b *binder) multiplyTile(back bool, dst []float64, x *Node, src []float64) {
	if r, s := b.loop, x.attr.(dataProduct).sparse; s != nil {
		b.multiplySparse(back, dst, s, src, func() (int, int, []int) { return r.first, r.count, r.picked })
		return
	}
	data, table, width := b.dataTile(x), b.table, b.width
	switch {
	case table.Lanes.Product != nil && width >= simd.LaneBlock:
		b.do(func() { table.Lanes.Product(back, dst, data, src, width) })
	case back:
		b.do(func() {
			table.MatMul(true, false, 1, *data, dense.Of(data.Rows, width, src), 1, dense.Of(data.Cols, width, dst))
		})
	default:
		b.do(func() {
			table.MatMul(false, false, 1, *data, dense.Of(data.Cols, width, src), 0, dense.Of(data.Rows, width, dst))
		})
	}
}

// indexTile returns a function that gives the rows that the gather x reads in the
// current tile, or nil if they are the tile's own.
func (r *runningLoop) indexTile(x *Node) func() []int {
	if x.index == nil {
		return func() []int { return r.picked }
	}
	return tileOf(r, x.index)
}

// pairsTile returns a function that gives the current tile of the pairs of x.
func (b *binder) pairsTile(x *Node, swapped bool) func() *simd.Pairs {
	pairs := x.attr.(simd.Pairs)
	left, right := tileOf(b.loop, pairs.Left), tileOf(b.loop, pairs.Right)
	if swapped {
		left, right = right, left
	}
	pairs.Width = b.width
	return func() *simd.Pairs {
		pairs.Left, pairs.Right = left(), right()
		return &pairs
	}
}

func (b *binder) emitLoad(x *Node, dst []float64) {
	r, table, width, source := b.loop, b.table, b.width, x.source()
	switch x.kind {
	case opRowData:
		values := tileOf(r, source.values)
		if width == 1 {
			b.do(func() { copy(dst, values()) })
		} else {
			b.do(func() { table.Lanes.Spread(dst, values(), width) })
		}
	case opRowGather:
		src, index := r.given(source.args[0]), r.indexTile(source)
		b.do(func() {
			if index := index(); index != nil {
				table.Lanes.Gather(dst, src, index, width)
			} else {
				copy(dst[:r.size], src[r.first*width:])
			}
		})
	case opRowMatMul:
		b.multiplyTile(false, dst, source, r.given(source.args[0]))
	case opRowPairDot:
		u, v, pairs := r.given(source.args[0]), r.given(source.args[1]), b.pairsTile(source, false)
		b.do(func() { table.Lanes.PairDot(dst, u, v, pairs()) })
	}
}

// loopAccumulator returns an accumulator for the start of out that runs across all tiles.
func (b *binder) loopAccumulator(out []float64, args ...value) *accumulator {
	r, sum := b.loop, b.newAccumulator(out[:b.width], args)
	if b.width < b.period() {
		r.before, r.after = append(r.before, func() { clear(sum.Y) }), append(r.after, sum.finish)
	}
	return sum
}

func (b *binder) emitSink(x *Node, args []value) {
	r, table, width, source, tile := b.loop, b.table, b.width, x.source(), args[0].data
	out := r.output[x.offset*width:]
	switch x.kind {
	case opSinkSum:
		sum := b.loopAccumulator(out, args...)
		b.do(func() { sum.add(r.size) })
	case opSinkLogs:
		b.emitSumLogs(b.loopAccumulator(out, args[0]).Y, tile)
	case opSinkGather:
		index := r.indexTile(source)
		b.do(func() {
			if index := index(); index != nil {
				table.Lanes.Scatter(out, tile, index, width)
			} else {
				part := out[r.first*width:][:r.size]
				table.Lanes.Add(part, part, tile)
			}
		})
	case opSinkMatMul:
		b.multiplyTile(true, out, source, tile)
	case opSinkPairLeft:
		v, pairs := r.given(source.args[1]), b.pairsTile(source, false)
		b.do(func() { table.Lanes.PairAxpy(tile, out, v, pairs()) })
	case opSinkPairRight:
		u, pairs := r.given(source.args[0]), b.pairsTile(source, true)
		b.do(func() { table.Lanes.PairAxpy(tile, out, u, pairs()) })
	}
}
