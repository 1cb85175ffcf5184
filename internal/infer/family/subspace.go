package family

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// coordinates returns the product of each row of x with each row of basis.
func coordinates(ops *simd.Table, x, basis simd.Matrix) simd.Matrix {
	along := dense.New(x.Rows, basis.Rows)
	ops.MatMul(false, true, 1, x, basis, 0, along)
	return along
}

// eigen returns the eigenvalues of a symmetric matrix, largest first, and its
// eigenvectors as rows.
func eigen(a simd.Matrix) (values []float64, vectors simd.Matrix, ok bool) {
	n := a.Rows
	var e mat.EigenSym
	if dense.FirstNonFinite(a.Data) >= 0 || !e.Factorize(mat.NewSymDense(n, a.Data), true) {
		return nil, simd.Matrix{}, false
	}
	ascending, columns := e.RawValues(), e.RawQ()
	values, vectors = make([]float64, n), dense.New(n, n)
	for k := range n {
		values[k] = ascending[n-1-k]
		mat.Col(dense.Row(vectors, k), n-1-k, columns)
	}
	return values, vectors, true
}

// orthonormalRows returns U and squares such that xᵀx = Uᵀ·diag(squares)·U, leaving
// out the directions whose square is under tolerance times the largest.
func orthonormalRows(ops *simd.Table, x simd.Matrix, tolerance float64) (u simd.Matrix, squares []float64) {
	squares, axes, _ := eigen(coordinates(ops, x, x))
	kept := 0
	for ; kept < len(squares) && squares[kept] > max(tolerance*squares[0], 0); kept++ {
		axis, length := dense.Row(axes, kept), math.Sqrt(squares[kept])
		for j := range axis {
			axis[j] /= length
		}
	}
	if kept == 0 {
		return simd.Matrix{}, nil
	}
	u = dense.New(kept, x.Cols)
	ops.MatMul(false, false, 1, dense.Rows(axes, 0, kept), x, 0, u)
	return u, squares[:kept]
}
