package graph

import (
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Custom is an operation that runs on one draw at a time.
type Custom struct {
	Forward  func(out []float64, in [][]float64)
	Backward func(inGrad [][]float64, outGrad, out []float64, in [][]float64)
}

// Apply returns the n elements that c makes of its arguments.
func (c *Custom) Apply(n int, args ...*Node) *Node {
	return folded(&Node{kind: opCustom, n: n, args: args, attr: c})
}

// Batch is a function of a vector that runs on many draws at once. It sets one value for
// each row of x and, unless grad is nil, that row of grad to its gradient.
type Batch func(values []float64, grad, x *mat.Dense)

// Apply returns f of x.
func (f Batch) Apply(x *Node) *Node {
	alone := folded(&Node{kind: opBatch, n: 1, args: []*Node{x}, attr: f})
	if alone.IsConst() {
		return alone
	}
	both := &Node{kind: opBatch, n: 1 + x.n, args: []*Node{x}, attr: f}
	return &Node{kind: opDifferentiated, n: 1, args: []*Node{x}, attr: &differentiated{
		alone: alone, withPartials: Slice(both, 0, 1), partials: []partial{{of: x, c: 1, u: Slice(both, 1, x.n)}},
	}}
}

// emitBatch turns the lanes into rows and back. The gradient follows the value, if dst has room for it.
func (b *binder) emitBatch(f Batch, dst, src []float64) {
	w, n := b.workspace, len(src)/b.width
	rows := func() *mat.Dense { return dense.Wrap(dense.Of(w.width, n, w.allocate(len(src)))) }
	values, x := dst[:w.width], rows()
	var grad *mat.Dense
	if len(dst) > w.width {
		grad = rows()
	}
	b.do(func() {
		w.transpose(x.RawMatrix(), w.lanesOf(src, w.width))
		if f(values, grad, x); grad != nil {
			w.transpose(w.lanesOf(dst[w.width:], w.width), grad.RawMatrix())
		}
	})
}

// emitCustom runs a user's operation lane by lane, on copies.
func (b *binder) emitCustom(x *Node, dst []float64, args []value) {
	if f, ok := x.attr.(Batch); ok {
		b.emitBatch(f, dst, args[0].data)
		return
	}
	custom, width := x.attr.(*Custom), b.width
	in := each(args, func(v value) []float64 { return b.allocate(v.node.n) })
	out := b.allocate(x.n)
	call := func() { custom.Forward(out, in) }
	if x.kind == opCustomAdjoint {
		rest := out
		grads := each(in[2:], func(arg []float64) (grad []float64) {
			grad, rest = rest[:len(arg):len(arg)], rest[len(arg):]
			return grad
		})
		call = func() { custom.Backward(grads, in[0], in[1], in[2:]) }
	}
	b.do(func() {
		for lane := range width {
			for k, arg := range in {
				for i := range arg {
					arg[i] = args[k].data[i*width+lane]
				}
			}
			clear(out)
			call()
			for i, y := range out {
				dst[i*width+lane] = y
			}
		}
	})
}
