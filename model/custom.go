package model

import (
	"cmp"
	"errors"

	"github.com/boostvi/boostvi/internal/numeric/graph"
)

// Map returns f of each element of x. The function gives its value and its
// derivative, keeps no state, and is called from several goroutines.
func (x Expr) Map(f func(x float64) (y, derivative float64)) Expr {
	if f == nil {
		return Expr{err: errors.New("Map: the function is nil")}
	}
	value := func(x float64) float64 { y, _ := f(x); return y }
	slope := func(x float64) float64 { _, d := f(x); return d }
	x.markHandWritten()
	return x.unary("Map", func(x node) node { return graph.Unary(x, value, slope) })
}

// Op is an operation with a derivative of its own. Its functions see one draw at a
// time, with each argument's elements in a slice, matrices by rows. They are called
// from several goroutines, keep none of the slices, and give NaN where they fail.
type Op struct {
	// Name stands for the operation in errors.
	Name string
	// Len is the length of the result, or 0 for a scalar.
	Len int
	// Forward sets out from the arguments.
	Forward func(out []float64, in [][]float64)
	// Backward sets inGrad[k][i], which starts as zero, to the sum over j of
	// outGrad[j] times the derivative of out[j] by in[k][i].
	Backward func(inGrad [][]float64, outGrad, out []float64, in [][]float64)
}

// Apply returns the result of the operation on the arguments.
func (op Op) Apply(args ...any) Expr {
	return derive(cmp.Or(op.Name, "Op"), args, func(args []Expr) (node, shape, error) {
		if op.Forward == nil || op.Backward == nil || op.Len < 0 || len(args) == 0 {
			return nil, scalar, errors.New("an Op needs Forward, Backward, a Len of 0 or more, and an argument")
		}
		for _, arg := range args {
			arg.markHandWritten()
		}
		s := scalar
		if op.Len > 0 {
			s = vector(op.Len)
		}
		return (&graph.Custom{Forward: op.Forward, Backward: op.Backward}).Apply(s.len(), nodes(args)...), s, nil
	})
}

// markHandWritten tells the builder of x's parameters that a fit must check their gradient.
func (x Expr) markHandWritten() {
	if x.owner != nil {
		x.owner.handWritten.Store(true)
	}
}

func nodes(exprs []Expr) []node {
	list := make([]node, len(exprs))
	for i, x := range exprs {
		list[i] = x.node
	}
	return list
}
