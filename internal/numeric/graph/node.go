// Package graph is the automatic differentiation behind package model and
// vi.Constrain. It records a computation as immutable nodes, differentiates it in
// reverse mode into more nodes, and compiles the result into a list of kernel calls
// that run on many draws at once, one per lane.
//
// A node is a flat list of elements; shapes belong to the caller, who also checks
// them. In an elementwise operation a node of one element is broadcast.
// Constructors fold constants, so a constant is never an operation.
package graph

import (
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Node is a list of elements, each a function of the draw.
type Node struct {
	kind   kind
	traits traits
	n      int
	offset int
	args   []*Node
	values []float64
	index  []int
	attr   any
}

// Len returns the number of elements.
func (x *Node) Len() int { return x.n }

// Input returns the n columns of the draws that start at offset.
func Input(offset, n int) *Node { return &Node{kind: opInput, n: n, offset: offset} }

// Const returns a constant, which keeps values.
func Const(values ...float64) *Node { return &Node{kind: opConst, n: len(values), values: values} }

// number is Const for one value, in one allocation.
func number(c float64) *Node {
	both := &struct {
		Node
		storage [1]float64
	}{Node{kind: opConst, n: 1}, [1]float64{c}}
	both.values = both.storage[:]
	return &both.Node
}

var zero, one, minusOne = number(0), number(1), number(-1)

// ConstMatrix returns the constant of m's elements by rows, which keeps m's storage.
func ConstMatrix(m simd.Matrix) *Node {
	if m.Stride == m.Cols || m.Rows == 1 {
		return Const(m.Data[:m.Rows*m.Cols]...)
	}
	return &Node{kind: opConst, n: m.Rows * m.Cols, attr: m}
}

// IsConst reports whether x is the same for every draw.
func (x *Node) IsConst() bool { return x.kind == opConst }

// Values returns the elements of a constant, not to be changed, and otherwise nil.
func (x *Node) Values() []float64 {
	m, strided := x.attr.(simd.Matrix)
	if !strided {
		return x.values
	}
	values := make([]float64, 0, x.n)
	for i := range m.Rows {
		values = append(values, m.Data[i*m.Stride:][:m.Cols]...)
	}
	return values
}

// matrix returns a constant as a matrix, without a copy if it can.
func (x *Node) matrix(rows, cols int) simd.Matrix {
	if m, strided := x.attr.(simd.Matrix); strided && m.Cols == cols {
		return m
	}
	return dense.Of(rows, cols, x.Values())
}

// Number returns the value of a constant of one element.
func (x *Node) Number() (value float64, ok bool) {
	if x.kind != opConst || x.n != 1 {
		return 0, false
	}
	return x.values[0], true
}

// Is reports whether x is the single constant c.
func (x *Node) Is(c float64) bool {
	value, ok := x.Number()
	return ok && value == c
}

// with returns x's operation on other arguments, with no simplification.
func (x *Node) with(args ...*Node) *Node {
	y := *x
	y.args = args
	return &y
}

func allConst(nodes []*Node) bool {
	return !slices.ContainsFunc(nodes, func(x *Node) bool { return !x.IsConst() })
}

// folded completes the new node x, or returns its value if all its arguments are constant.
func folded(x *Node) *Node {
	if !allConst(x.args) {
		return x.inherit(0)
	}
	values := make([]float64, x.n)
	Compile(0, x).Run(simd.Automatic, simd.Matrix{Rows: 1}, nil, dense.Of(1, x.n, values))
	return Const(values...)
}

// postorder lists the nodes under roots, each after its arguments. It leaves out
// those that skip picks, and does not look beneath them.
func postorder(roots []*Node, skip func(*Node) bool) []*Node {
	var order []*Node
	seen := make(map[*Node]bool)
	var visit func(x *Node)
	visit = func(x *Node) {
		if skip(x) || seen[x] {
			return
		}
		seen[x] = true
		for _, arg := range x.args {
			visit(arg)
		}
		order = append(order, x)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// rewrite returns a memoised recursion: f maps one node, and calls again for others.
func rewrite(f func(x *Node, again func(*Node) *Node) *Node) func(*Node) *Node {
	done := make(map[*Node]*Node)
	var again func(*Node) *Node
	again = func(x *Node) *Node {
		y, ok := done[x]
		if !ok {
			y = f(x, again)
			done[x] = y
		}
		return y
	}
	return again
}

func each[S, T any](list []S, f func(S) T) []T {
	mapped := make([]T, len(list))
	for i, x := range list {
		mapped[i] = f(x)
	}
	return mapped
}

// Indices returns f(0), ..., f(n-1).
func Indices(n int, f func(i int) int) []int {
	index := make([]int, n)
	for i := range index {
		index[i] = f(i)
	}
	return index
}

// At returns element i of a constant.
func (x *Node) At(i int) float64 {
	if m, strided := x.attr.(simd.Matrix); strided {
		return m.Data[i/m.Cols*m.Stride+i%m.Cols]
	}
	return x.values[i]
}
