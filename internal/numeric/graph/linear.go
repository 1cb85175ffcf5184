package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// dataProduct is a constant matrix, or its transpose, times an argument of cols columns.
type dataProduct struct {
	data       simd.Matrix // only its shape, if it is sparse
	sparse     *Sparse
	transposed bool
	cols       int
}

// laneProduct is a product of rows × inner by inner × cols in which both factors
// vary. Each is stored as its transpose if so marked.
type laneProduct struct {
	rows, inner, cols int
	transA, transB    bool
}

// triangularSystem is a lower triangle of the given order, or its transpose, with
// cols right-hand sides.
type triangularSystem struct {
	order, cols int
	transposed  bool
}

// MatMul returns the product of a, rows × inner, and b, inner × cols.
func MatMul(a, b *Node, rows, inner, cols int) *Node {
	switch {
	case a.IsConst():
		return dataProduct{data: a.matrix(rows, inner), cols: cols}.apply(b)
	case b.IsConst():
		p := dataProduct{data: b.matrix(inner, cols), transposed: true, cols: rows}
		return Transpose(p.apply(Transpose(a, rows, inner)), cols, rows)
	}
	return laneProduct{rows: rows, inner: inner, cols: cols}.apply(a, b)
}

func (p dataProduct) apply(b *Node) *Node {
	x := &Node{kind: opMatMul, n: p.data.Rows * p.cols, args: []*Node{b}, attr: p}
	if p.transposed {
		x.n = p.data.Cols * p.cols
	}
	if p.transposed || p.sparse != nil && p.sparse.hasEmptyRow() || p.sparse == nil && hasZeroRow(p.data) {
		x.traits = pinned
	}
	return folded(x)
}

func (p laneProduct) apply(a, b *Node) *Node {
	return folded(&Node{kind: opProduct, n: p.rows * p.cols, args: []*Node{a, b}, attr: p})
}

// entries returns the number of multiplications for one column.
func (p dataProduct) entries() int {
	if p.sparse != nil {
		return p.sparse.entries()
	}
	return p.data.Rows * p.data.Cols
}

// rowRange returns count rows of m from first, sharing its storage.
func rowRange(m simd.Matrix, first, count int) simd.Matrix {
	m.Rows, m.Data = count, m.Data[first*m.Stride:][:(count-1)*m.Stride+m.Cols]
	return m
}

// selectFromMatMul narrows the product x if it is sparse, if its rows may be copied, or if
// index runs down one of its columns.
func selectFromMatMul(x *Node, index []int, copyRows bool) *Node {
	p := x.attr.(dataProduct)
	switch {
	case p.sparse != nil:
		return p.sparse.rowsAt(index).Times(x.args[0])
	case copyRows:
		rows := dense.New(len(index), p.data.Cols)
		for i, row := range index {
			copy(dense.Row(rows, i), dense.Row(p.data, row))
		}
		return dataProduct{data: rows, cols: 1}.apply(x.args[0])
	}
	cols := p.cols
	for i, k := range index {
		if p.transposed || k != index[0]+i*cols {
			return Gather(x, index)
		}
	}
	column := Gather(x.args[0], Indices(p.data.Cols, func(i int) int { return i*cols + index[0]%cols }))
	return dataProduct{data: rowRange(p.data, index[0]/cols, len(index)), cols: 1}.apply(column)
}

// selectFromProduct computes each entry of the product x at index as a dot product.
func selectFromProduct(x *Node, index []int) *Node {
	p := x.attr.(laneProduct)
	return &Node{
		kind: opPairDot, traits: x.traits, n: len(index),
		args: []*Node{x.args[0], Transpose(x.args[1], p.inner, p.cols)},
		attr: simd.Pairs{
			Left:  each(index, func(i int) int { return i / p.cols }),
			Right: each(index, func(i int) int { return i % p.cols }),
			Rank:  p.inner,
		},
	}
}

// Cholesky returns the lower factor of the matrix x of the given order, of which it
// computes and reads the lower triangle only.
func Cholesky(x *Node, order int) *Node {
	if x.IsConst() {
		lower := x.lowerPart(order)
		if !(gonum.Implementation{}).Dpotrf(blas.Lower, order, lower, order) {
			return Const(slices.Repeat([]float64{math.NaN()}, x.n)...)
		}
		return Const(lower...)
	}
	return &Node{kind: opCholesky, traits: pinned, n: x.n, args: []*Node{Select(x, lowerTriangle(order))}, attr: order}
}

// lowerPart returns a copy of a constant square matrix, with zeros above the diagonal.
func (x *Node) lowerPart(order int) []float64 {
	lower := slices.Clone(x.Values())
	for i := range order {
		clear(lower[i*order+i+1 : (i+1)*order])
	}
	return lower
}

// lowerTriangle lists the places on and below the diagonal, column by column.
func lowerTriangle(order int) []int {
	var index []int
	for j := range order {
		for i := j; i < order; i++ {
			index = append(index, i*order+j)
		}
	}
	return index
}

// SolveLower returns lower⁻¹·b, where b has cols columns. It reads only the lower triangle.
func SolveLower(lower, b *Node, order, cols int) *Node {
	if lower.IsConst() && !b.IsConst() {
		// A product shares the matrix among the lanes, where a solve would spread it.
		if inverse := lower.lowerPart(order); (gonum.Implementation{}).Dtrtri(blas.Lower, blas.NonUnit, order, inverse, order) {
			return MatMul(Const(inverse...), b, order, order, cols)
		}
	}
	return triangularSystem{order: order, cols: cols}.solve(lower, b)
}

func (s triangularSystem) solve(lower, b *Node) *Node {
	return folded(&Node{kind: opSolve, n: b.n, args: []*Node{lower, b}, attr: s})
}

// linearAdjoint returns the adjoint of argument i of x, given x's own.
func (x *Node) linearAdjoint(adjoint *Node, i int) *Node {
	switch x.kind {
	case opMatMul:
		p := x.attr.(dataProduct)
		p.transposed = !p.transposed
		return p.apply(adjoint)
	case opProduct:
		p := x.attr.(laneProduct)
		if i == 0 {
			return laneProduct{rows: p.rows, inner: p.cols, cols: p.inner, transB: true}.apply(adjoint, x.args[1])
		}
		return laneProduct{rows: p.inner, inner: p.rows, cols: p.cols, transA: true}.apply(x.args[0], adjoint)
	case opPairDot:
		p := x.attr.(simd.Pairs)
		if i == 1 {
			p.Left, p.Right = p.Right, p.Left
		}
		return &Node{kind: opPairAdjoint, n: x.args[i].n, args: []*Node{adjoint, x.args[1-i]}, attr: p}
	case opCholesky:
		return &Node{kind: opCholeskyAdjoint, n: x.args[0].n, args: []*Node{x, adjoint}, attr: x.attr}
	}
	// For X = L⁻¹B, adjoint(B) = L⁻ᵀ·adjoint(X), and adjoint(L) is the lower triangle
	// of -adjoint(B)·Xᵀ.
	s := x.attr.(triangularSystem)
	s.transposed = true
	right := s.solve(x.args[0], adjoint)
	if i == 1 {
		return right
	}
	mask := make([]float64, s.order*s.order)
	for _, k := range lowerTriangle(s.order) {
		mask[k] = -1
	}
	outer := laneProduct{rows: s.order, inner: s.cols, cols: s.order, transB: true}.apply(right, x)
	return Mul(Const(mask...), outer)
}
