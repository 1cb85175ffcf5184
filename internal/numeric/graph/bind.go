package graph

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/simd"
)

// binder turns a plan into steps: kernel calls on a workspace's memory.
type binder struct {
	*workspace
	steps []func()
	// loop is set while a loop's body is bound.
	loop *runningLoop
	// tape holds what has been recorded. That from tapeFrom on is not yet in a step.
	tape     [][4]*float64
	tapeFrom int
}

// value is where an instruction's result lies.
type value struct {
	node *Node
	data []float64
}

func (b *binder) do(step func()) {
	b.endTape()
	b.steps = append(b.steps, step)
}

// endTape makes a step of what has been recorded since the last.
func (b *binder) endTape() {
	if part, kernel, width := b.tape[b.tapeFrom:], b.table.Lanes.Tape, b.width; len(part) > 0 {
		b.steps, b.tapeFrom = append(b.steps, func() { kernel(part, width) }), len(b.tape)
	}
}

// taped reports whether n elements are few enough that a step on the tape for each
// costs less than a kernel call.
func (b *binder) taped(n int) bool {
	const mostElements, mostValues = 16, 64
	return b.loop == nil && n <= mostElements && n*b.width <= mostValues
}

// record puts dst = a·x + c on the tape. A value of one element is broadcast.
func (b *binder) record(dst []float64, a, x, c []float64) {
	for i, w := 0, b.width; i < len(dst); i += w {
		b.tape = append(b.tape, [4]*float64{&dst[i], &a[min(i, len(a)-w)], &x[min(i, len(x)-w)], &c[min(i, len(c)-w)]})
	}
}

// recordArithmetic puts x on the tape, if it has the form a·x + c.
func (b *binder) recordArithmetic(x *Node, dst []float64, args []value) bool {
	first, last := args[0].data, args[len(args)-1].data
	switch x.kind {
	case opAdd:
		b.record(dst, first, b.scalar(1), last)
	case opSub:
		b.record(dst, last, b.scalar(-1), first)
	case opMul:
		b.record(dst, first, last, b.scalar(negativeZero))
	case opMulAdd:
		b.record(dst, first, args[1].data, last)
	default:
		return false
	}
	return true
}

// negativeZero is the number whose addition changes nothing, not even the sign of a zero.
var negativeZero = math.Copysign(0, -1)

// copy adds a step that copies src to dst.
func (b *binder) copy(dst, src []float64) {
	switch {
	case &dst[0] == &src[0]:
	case b.taped(len(src) / b.width):
		b.record(dst, src, b.scalar(1), b.scalar(negativeZero))
	default:
		b.do(func() { copy(dst, src) })
	}
}

// bind adds the steps of p, and returns where each result lies. In a loop, given
// finds the nodes from outside it.
func (b *binder) bind(p *plan, given func(*Node) []float64) []value {
	buffers := each(p.buffers, func(n int) []float64 {
		if b.loop != nil {
			n = b.loop.tileRows
		}
		return b.allocate(n * b.width)
	})
	values := make([]value, len(p.instructions))
	var args []value
	if b.steps = slices.Grow(b.steps, len(values)); b.loop == nil {
		b.tape = slices.Grow(b.tape, len(values))
	}
	for i, in := range p.instructions {
		x := in.node
		var dst []float64
		switch {
		case x.IsConst():
			dst = b.constant(x)
		case given != nil && x.n == 1:
			dst = given(x)
		case x.kind == opInput:
			dst = b.elements(b.input, x.offset, x.n)
		case x.kind == opSlice:
			dst = b.elements(values[in.args[0]].data, x.offset, x.n)
		case x.kind == opMul && in.args == nil: // fused into its sum
		default:
			if in.buffer != noBuffer {
				if dst = buffers[in.buffer]; b.loop == nil {
					dst = b.elements(dst, in.offset, x.n)
				}
			}
			args = args[:0]
			for _, arg := range in.args {
				args = append(args, values[arg])
			}
			b.emit(x, dst, args)
		}
		values[i] = value{x, dst}
	}
	b.endTape()
	return values
}

// elements returns the lanes of n elements of data, from offset.
func (b *binder) elements(data []float64, offset, n int) []float64 {
	return data[offset*b.width:][:n*b.width]
}

// period returns the length of an operand that repeats.
func (b *binder) period() int { return max(b.width, simd.LaneBlock) }

// number returns an operand that repeats c.
func (b *binder) number(c float64) []float64 {
	bits := math.Float64bits(c)
	if b.numbers == nil {
		b.numbers = map[uint64][]float64{}
	}
	data := b.numbers[bits]
	if data == nil {
		data = b.allocate(b.period())
		for i := range data {
			data[i] = c
		}
		b.numbers[bits] = data
	}
	return data
}

// scalar returns the lanes of one element that is c.
func (b *binder) scalar(c float64) []float64 { return b.number(c)[:b.width] }

func (b *binder) constant(x *Node) []float64 {
	if c, ok := x.Number(); ok {
		return b.scalar(c)
	}
	if b.width == 1 {
		return x.Values()
	}
	data := b.allocate(x.n * b.width)
	b.table.Lanes.Spread(data, x.Values(), b.width)
	return data
}

// operand returns v as an elementwise kernel reads it for a result of n elements.
func (b *binder) operand(v value, n int) []float64 {
	if c, ok := v.node.Number(); ok {
		return b.number(c)
	}
	if v.node.n == n || b.width >= simd.LaneBlock {
		return v.data
	}
	repeated, data := b.allocate(simd.LaneBlock), v.data
	fill := func() {
		for i := range repeated {
			repeated[i] = data[i&(len(data)-1)]
		}
	}
	if b.loop != nil {
		b.loop.before = append(b.loop.before, fill)
	} else {
		b.do(fill)
	}
	return repeated
}

// emit adds the steps of x. The slice args is reused afterwards, so no step may keep it.
func (b *binder) emit(x *Node, dst []float64, args []value) {
	switch x.kind.class() {
	case classElementwise:
		if !b.taped(x.n) || !b.recordArithmetic(x, dst, args) {
			var operands [3][]float64
			for i, v := range args {
				operands[i] = b.operand(v, x.n)
			}
			b.emitElementwise(x, dst, operands[:len(args)])
		}
	case classStructure:
		b.emitStructure(x, dst, args)
	case classLinear:
		b.emitLinear(x, dst, args[0].data, args[len(args)-1].data)
	case classCustom:
		b.emitCustom(x, dst, slices.Clone(args))
	case classLoop:
		b.emitLoop(x.attr.(*loop), dst, slices.Clone(args))
	case classLoad:
		b.emitLoad(x, dst)
	case classSink:
		b.emitSink(x, args)
	case classFused:
		b.emitFused(x, dst, args)
	default:
		panic("graph: an operation has no class")
	}
}

func (b *binder) emitElementwise(x *Node, dst []float64, operands [][]float64) {
	lanes, r := &b.table.Lanes, b.loop
	first, last := operands[0], operands[len(operands)-1]
	unary := func(kernel func(dst, a []float64)) {
		b.do(func() {
			dst := r.current(dst)
			kernel(dst, first[:len(dst)])
		})
	}
	binary := func(kernel func(dst, a, b []float64)) { b.do(func() { kernel(r.current(dst), first, last) }) }
	switch x.kind {
	case opAdd:
		binary(lanes.Add)
	case opSub:
		binary(lanes.Sub)
	case opMul:
		binary(lanes.Mul)
	case opDiv:
		binary(lanes.Div)
	case opMax:
		binary(lanes.Max)
	case opLess:
		binary(lanes.Less)
	case opMulAdd:
		kernel, second := lanes.MulAdd, operands[1]
		b.do(func() { kernel(r.current(dst), first, second, last) })
	case opSqrt:
		unary(lanes.Sqrt)
	case opExp:
		unary(b.table.Exp)
	case opLog:
		unary(b.table.Log)
	case opLog1p:
		unary(lanes.Log1p)
	case opApply:
		f := x.function()
		var kernel any
		if f.kernel != nil {
			kernel = f.kernel(lanes)
		}
		switch kernel := kernel.(type) {
		case func(dst, a []float64):
			unary(kernel)
		case func(dst, a, b []float64):
			binary(kernel)
		default:
			second := operands[min(1, len(operands)-1)]
			binary(func(dst, a, c []float64) {
				maskA, maskB, maskC := repeatMask(a, dst), repeatMask(second, dst), repeatMask(c, dst)
				for i := range dst {
					dst[i] = f.value(a[i&maskA], second[i&maskB], c[i&maskC])
				}
			})
		}
	}
}

func repeatMask(operand, dst []float64) int {
	if len(operand) < len(dst) {
		return len(operand) - 1
	}
	return -1
}

func (b *binder) emitStructure(x *Node, dst []float64, args []value) {
	lanes, width, src := &b.table.Lanes, b.width, args[0].data
	switch x.kind {
	case opGather:
		b.do(func() { lanes.Gather(dst, src, x.index, width) })
	case opConcat:
		for i, part := range args {
			b.copy(b.elements(dst, x.index[i], part.node.n), part.data)
		}
	case opScatter:
		b.do(func() { clear(dst) })
		for i, p := range x.attr.([]piece) {
			src := args[i].data
			if p.index != nil {
				b.do(func() { lanes.Scatter(dst, src, p.index, width) })
			} else {
				part := b.elements(dst, p.offset, p.value.n)
				b.do(func() { lanes.Add(part, part, src) })
			}
		}
	case opReduce:
		if n := args[0].node.n; width >= simd.LaneBlock || n <= 2*simd.LaneBlock {
			factor := strided{data: b.number(1)}
			if len(args) > 1 {
				factor = b.matrixOf(args[1].data, 1)
			}
			b.contract(strided{data: dst}, false, 1, b.matrixOf(src, n), factor, 1, n)
			return
		}
		sum := b.newAccumulator(dst, args)
		b.do(func() {
			clear(sum.Y)
			sum.add(len(src))
			sum.finish()
		})
	case opCumSum:
		b.emitRunningTotals(dst, src, 0, width)
	case opCumSumBack:
		b.emitRunningTotals(dst, src, len(dst)-width, -width)
	case opLogSumExp:
		table, columns := b.table, b.lanesOf(src, width)
		if width == 1 {
			b.do(func() { dst[0] = table.LogSumExp(src) })
		} else {
			b.do(func() { table.LogSumExpColumns(dst, columns) })
		}
	}
}

// emitRunningTotals starts at the element whose lanes begin at first, and moves by step.
func (b *binder) emitRunningTotals(dst, src []float64, first, step int) {
	add, width := b.table.Lanes.Add, b.width
	if width == 1 {
		b.do(func() {
			total := negativeZero
			for i := first; 0 <= i && i < len(dst); i += step {
				total += src[i]
				dst[i] = total
			}
		})
		return
	}
	b.do(func() {
		copy(dst[first:][:width], src[first:])
		for i := first + step; 0 <= i && i < len(dst); i += step {
			add(dst[i:i+width], dst[i-step:], src[i:])
		}
	})
}

// accumulator sums one operand, or the product of two, over their elements. Where
// there are few lanes it keeps a block of partial sums, so that it still runs on vectors.
type accumulator struct {
	simd.Contraction
	contract func(*simd.Contraction)
	result   []float64
}

func (b *binder) newAccumulator(result []float64, args []value) *accumulator {
	period := b.period()
	a := &accumulator{contract: b.table.Lanes.Contract, result: result, Contraction: simd.Contraction{
		Y: result, A: args[0].data, X: b.number(1), Rows: 1, Width: period, ATerm: period, Alpha: 1, Keep: true,
	}}
	if len(args) > 1 {
		a.X, a.XStride = args[1].data, period
	}
	if b.width < period {
		a.Y = b.allocate(period)
	}
	return a
}

// add adds the first size values of the operands.
func (a *accumulator) add(size int) {
	tail := size & (a.Width - 1)
	a.Terms = int(uint32(size) / uint32(a.Width))
	a.contract(&a.Contraction)
	for i := range tail {
		a.Y[i] += a.A[size-tail+i] * a.X[a.Terms*a.XStride+i]
	}
}

// finish sets the result.
func (a *accumulator) finish() {
	if width := len(a.result); width < len(a.Y) {
		copy(a.result, a.Y)
		for i := width; i < len(a.Y); i++ {
			a.result[i&(width-1)] += a.Y[i]
		}
	}
}
