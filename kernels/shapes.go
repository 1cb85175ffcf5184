package kernels

import (
	"math/bits"

	"github.com/boostvi/boostvi/internal/simd"
)

// Assembly and C read raw pointers, so every routine checks its shapes first.

func checkLengths(a, b int) {
	if a != b {
		panic("kernels: slice lengths differ")
	}
}

// checkMatrix panics unless a has the given shape and the storage for it.
func checkMatrix(a *simd.Matrix, rows, cols int) {
	if a.Rows != rows || a.Cols != cols || rows < 0 || cols < 0 {
		panic("kernels: matrix shapes do not match")
	}
	overflow, lastRow := bits.Mul(uint(rows-1), uint(a.Stride))
	if rows > 0 && cols > 0 && (a.Stride < cols || len(a.Data) < cols || overflow != 0 || lastRow > uint(len(a.Data)-cols)) {
		panic("kernels: matrix storage is too short")
	}
}

// checkProduct returns the inner dimension of c = op(a)·op(b).
func checkProduct(transA, transB bool, a, b, c *simd.Matrix) (inner int) {
	checkMatrix(c, c.Rows, c.Cols)
	if transA {
		inner = a.Rows
		checkMatrix(a, inner, c.Rows)
	} else {
		inner = a.Cols
		checkMatrix(a, c.Rows, inner)
	}
	if transB {
		checkMatrix(b, c.Cols, inner)
	} else {
		checkMatrix(b, inner, c.Cols)
	}
	return inner
}

func checkTriMul(a, lower, c *simd.Matrix) {
	checkMatrix(c, c.Rows, c.Cols)
	checkMatrix(a, c.Rows, c.Cols)
	checkMatrix(lower, c.Cols, c.Cols)
}

func checkMixture(logp []float64, grad, parts, x *simd.Matrix, m *simd.Mixture) {
	if m.Dim < 1 || len(m.Offset) == 0 {
		panic("kernels: empty mixture")
	}
	checkMatrix(x, len(logp), m.Dim)
	if grad.Data != nil {
		checkMatrix(grad, len(logp), m.Dim)
	}
	if parts.Data != nil {
		checkMatrix(parts, len(m.Offset), len(logp))
	}
	checkLengths(len(m.Mean), len(m.Offset))
	checkLengths(len(m.Whiten), len(m.Offset))
	size := m.Dim
	if m.Shape == simd.FullNormal {
		size *= m.Dim
	}
	for k, mean := range m.Mean {
		checkLengths(len(mean), m.Dim)
		checkLengths(len(m.Whiten[k]), size)
	}
}

func checkBernoulli(logp []float64, grad, eta *simd.Matrix, y, weight []float64) {
	checkMatrix(eta, len(y), len(logp))
	if grad.Data != nil {
		checkMatrix(grad, len(y), len(logp))
	}
	if weight != nil {
		checkLengths(len(weight), len(y))
	}
}

// rowOf returns row i of a.
func rowOf(a *simd.Matrix, i int) []float64 { return a.Data[i*a.Stride:][:a.Cols] }

// blockOf returns the non-empty rows×cols block of a whose corner is (i, j).
func blockOf(a *simd.Matrix, i, j, rows, cols int) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: a.Stride, Data: a.Data[i*a.Stride+j:]}
}

// packed views data as a matrix with no gaps between its rows.
func packed(data []float64, rows, cols int) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}
