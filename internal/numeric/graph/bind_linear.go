package graph

import (
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// strided is a matrix of elements within a buffer. Strides count values.
type strided struct {
	data        []float64
	down, right int
}

// matrixOf views data as a row-major matrix of cols columns.
func (b *binder) matrixOf(data []float64, cols int) strided {
	return strided{data, cols * b.width, b.width}
}

func (m strided) transposed() strided { return strided{m.data, m.right, m.down} }

// from returns the part of m whose first element is (i, j).
func (m strided) from(i, j int) strided {
	m.data = m.data[min(i*m.down+j*m.right, len(m.data)):]
	return m
}

// contract adds the step y = alpha·a·x, or with keep y += alpha·a·x, where a is
// rows × terms, and x and y are first columns.
func (b *binder) contract(y strided, keep bool, alpha float64, a, x strided, rows, terms int) {
	if rows == 0 || terms == 0 {
		return
	}
	kernel, c := b.table.Lanes.Contract, &simd.Contraction{
		Y: y.data, A: a.data, X: x.data, Rows: rows, Terms: terms, Width: b.width,
		YStride: y.down, ARow: a.down, ATerm: a.right, XStride: x.down, Alpha: alpha, Keep: keep,
	}
	b.do(func() { kernel(c) })
}

// scale adds the step y = alpha·x·factor, for first columns x and y.
func (b *binder) scale(y strided, alpha float64, x strided, factor []float64, rows int) {
	b.contract(y, false, alpha, x, strided{data: factor}, rows, 1)
}

// invert adds the step that sets dst to the reciprocal of m's first element.
func (b *binder) invert(dst []float64, m strided) {
	div, ones := b.table.Lanes.Div, b.number(1)
	b.do(func() { div(dst, ones, m.data) })
}

func (b *binder) emitLinear(x *Node, dst, first, last []float64) {
	table, width := b.table, b.width
	switch x.kind {
	case opMatMul:
		p := x.attr.(dataProduct)
		if p.sparse != nil {
			if p.transposed {
				b.do(func() { clear(dst) })
			}
			b.multiplySparse(p.transposed, dst, p.sparse, first, func() (int, int, []int) { return 0, p.data.Rows, nil })
			return
		}
		cols := p.cols * width
		right, result := dense.Of(len(first)/cols, cols, first), dense.Of(len(dst)/cols, cols, dst)
		b.do(func() { table.MatMul(p.transposed, false, 1, p.data, right, 0, result) })
	case opProduct:
		b.emitProduct(x.attr.(laneProduct), dst, first, last)
	case opPairDot, opPairAdjoint:
		pairs := x.attr.(simd.Pairs)
		pairs.Width = width
		if x.kind == opPairDot {
			b.do(func() { table.Lanes.PairDot(dst, first, last, &pairs) })
			return
		}
		b.do(func() {
			clear(dst)
			table.Lanes.PairAxpy(first, dst, last, &pairs)
		})
	case opCholesky:
		b.emitCholesky(x.attr.(int), dst, first)
	case opCholeskyAdjoint:
		b.emitCholeskyAdjoint(x.attr.(int), dst, first, last)
	case opSolve:
		b.emitSolve(x.attr.(triangularSystem), dst, first, last)
	}
}

func (b *binder) emitProduct(p laneProduct, dst, first, last []float64) {
	result, left, right := b.matrixOf(dst, p.cols), b.matrixOf(first, p.inner), b.matrixOf(last, p.cols)
	if p.transA {
		left = b.matrixOf(first, p.rows).transposed()
	}
	if p.transB {
		right = b.matrixOf(last, p.inner).transposed()
	}
	if p.cols > p.rows {
		result, left, right, p.rows, p.cols = result.transposed(), right.transposed(), left.transposed(), p.cols, p.rows
	}
	for j := range p.cols {
		b.contract(result.from(0, j), false, 1, left, right.from(0, j), p.rows, p.inner)
	}
}

// packedColumn returns column j, from the diagonal down, of a packed lower triangle.
func (b *binder) packedColumn(packed []float64, n, j int) strided {
	return b.matrixOf(b.elements(packed, j*n-j*(j-1)/2, n-j), 1)
}

// emitCholesky factorises column by column. A matrix that is not positive definite gives NaN.
func (b *binder) emitCholesky(n int, dst, packed []float64) {
	lower, pivot, sqrt := b.matrixOf(dst, n), b.allocate(b.width), b.table.Lanes.Sqrt
	work := b.allocate(len(packed))
	b.do(func() {
		clear(dst)
		copy(work, packed)
	})
	for j := range n {
		column := b.packedColumn(work, n, j)
		b.contract(column, true, -1, lower.from(j, 0), lower.from(j, 0).transposed(), n-j, j)
		b.do(func() { sqrt(pivot, column.data) })
		b.invert(pivot, strided{data: pivot})
		b.scale(lower.from(j, j), 1, column, pivot, n-j)
	}
}

// emitCholeskyAdjoint reverses the factorisation from the last column to the first
// (Murray, 2016, "Differentiation of the Cholesky decomposition"). Column j of L has
// the diagonal d and the part c below it, and S is the adjoint found so far for the
// block beneath and to the right, as a symmetric matrix with its diagonal doubled.
// The adjoints of the same places in the input are then
//
//	a = (adjoint(c) - S·c)/d  and  (adjoint(d) - a·c)/(2d).
func (b *binder) emitCholeskyAdjoint(n int, dst, factor, adjoint []float64) {
	work, pivot, one := b.allocate(len(adjoint)), b.allocate(b.width), b.number(1)
	lower, sym := b.matrixOf(factor, n), b.matrixOf(work, n)
	b.do(func() { copy(work, adjoint) })
	for j := n - 1; j >= 0; j-- {
		below := n - j - 1
		column, row, diagonal := sym.from(j+1, j), sym.from(j, j+1), sym.from(j, j)
		packed := b.packedColumn(dst, n, j)
		b.invert(pivot, lower.from(j, j))
		b.contract(column, true, -1, sym.from(j+1, j+1), lower.from(j+1, j), below, below)
		b.scale(row.transposed(), 1, column, pivot, below)
		b.scale(column, 1, row.transposed(), one, below)
		b.scale(packed.from(1, 0), 1, column, one, below)
		b.contract(diagonal, true, -1, row, lower.from(j+1, j), 1, below)
		b.scale(diagonal, 1, diagonal, pivot, 1)
		b.scale(packed, 0.5, diagonal, one, 1)
	}
}

func (b *binder) emitSolve(s triangularSystem, dst, triangle, right []float64) {
	lower, result, pivot := b.matrixOf(triangle, s.order), b.matrixOf(dst, s.cols), b.allocate(b.width)
	b.do(func() { copy(dst, right) })
	for solved := range s.order {
		i, known, coefficients := solved, result, lower.from(solved, 0).transposed()
		if s.transposed {
			i = s.order - 1 - solved
			known, coefficients = result.from(i+1, 0), lower.from(i+1, i)
		}
		row := result.from(i, 0).transposed()
		b.contract(row, true, -1, known.transposed(), coefficients, s.cols, solved)
		b.invert(pivot, lower.from(i, i))
		b.scale(row, 1, row, pivot, s.cols)
	}
}
