// Package dense has the few matrix helpers that fitting needs beyond the kernels:
// reusable storage and cheap row views.
package dense

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/simd"
)

// New returns a matrix of zeros.
func New(rows, cols int) simd.Matrix { return Of(rows, cols, make([]float64, rows*cols)) }

// Of views data as a packed matrix.
func Of(rows, cols int, data []float64) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Row returns row i of m.
func Row(m simd.Matrix, i int) []float64 { return m.Data[i*m.Stride : i*m.Stride+m.Cols] }

// Rows views the rows of m from lo up to hi. A matrix without data stays so.
func Rows(m simd.Matrix, lo, hi int) simd.Matrix {
	if m.Data == nil {
		return m
	}
	return simd.Matrix{Rows: hi - lo, Cols: m.Cols, Stride: m.Stride, Data: m.Data[lo*m.Stride : (hi-1)*m.Stride+m.Cols]}
}

// Wrap views m as a *mat.Dense, which is nil if m has no data.
func Wrap(m simd.Matrix) *mat.Dense {
	if m.Data == nil {
		return nil
	}
	var d mat.Dense
	d.SetRawMatrix(m)
	return &d
}

// Buffer is storage that is reused and grows on demand. Each use invalidates the
// one before, and starts with arbitrary contents.
type Buffer []float64

// Vector returns n numbers.
func (b *Buffer) Vector(n int) []float64 {
	if cap(*b) < n {
		*b = make([]float64, n)
	}
	return (*b)[:n]
}

// Matrix returns a packed matrix.
func (b *Buffer) Matrix(rows, cols int) simd.Matrix { return Of(rows, cols, b.Vector(rows*cols)) }

// Filled returns n copies of v.
func Filled(n int, v float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = v
	}
	return x
}

// Finite reports whether v is neither NaN nor infinite. The test v-v == 0 would not do: if v is
// a product, arm64 fuses that with the subtraction, and the difference is its rounding error.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// FirstNonFinite returns the index of the first NaN or infinity in x, or -1.
func FirstNonFinite(x []float64) int {
	for i, v := range x {
		if !Finite(v) {
			return i
		}
	}
	return -1
}
