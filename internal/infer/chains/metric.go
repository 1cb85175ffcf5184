package chains

import (
	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// metric is an affine change of coordinates, x = centre + A·y, that makes the target about
// a standard normal in y. A is dense among the leading coordinates. Each other coordinate has
// its own scale, and a regression on the leading ones.
type metric struct {
	ops    *simd.Table
	centre []float64
	// leading lists coordinates, and dense is A's columns for them: one row for each, of every coordinate.
	leading []int
	dense   simd.Matrix
	// scale is A's diagonal elsewhere, and 0 at the leading coordinates.
	scale []float64
}

func identityMetric(ops *simd.Table, dim int, leading []int) metric {
	m := metric{ops: ops, centre: make([]float64, dim), leading: leading, dense: dense.New(len(leading), dim), scale: dense.Filled(dim, 1)}
	for k, j := range leading {
		m.scale[j], dense.Row(m.dense, k)[j] = 0, 1
	}
	return m
}

// lead sets dst to the leading columns of y.
func (m metric) lead(dst, y simd.Matrix) {
	for i := range y.Rows {
		to, from := dense.Row(dst, i), dense.Row(y, i)
		for k, j := range m.leading {
			to[k] = from[j]
		}
	}
}

// forward sets x from y. scratch has a row for each of theirs, and a column for each leading coordinate.
func (m metric) forward(x, y, scratch simd.Matrix) {
	for i := range y.Rows {
		to, from := dense.Row(x, i)[:len(m.scale)], dense.Row(y, i)[:len(m.scale)]
		centre := m.centre[:len(m.scale)]
		for j, s := range m.scale {
			to[j] = centre[j] + s*from[j]
		}
	}
	m.lead(scratch, y)
	m.ops.MatMul(false, false, 1, scratch, m.dense, 1, x)
}

// pullback replaces the gradient in x by that in y.
func (m metric) pullback(grad, scratch simd.Matrix) {
	m.ops.MatMul(false, true, 1, grad, m.dense, 0, scratch)
	for i := range grad.Rows {
		row := dense.Row(grad, i)
		floats.Mul(row, m.scale)
		for k, j := range m.leading {
			row[j] = dense.Row(scratch, i)[k]
		}
	}
}

// revision is a change of y: the old y is shift + B·y, for a B of the same form as A.
type revision struct {
	shift, scale []float64
	// lower is B among the leading coordinates. regression has a row for each of them, with
	// the others' regression on it, and zeros at the leading coordinates.
	lower, regression simd.Matrix
}

// revise changes the metric, and the points y to match.
func (m *metric) revise(r revision, y simd.Matrix) {
	n := len(m.leading)
	lead, centre := dense.New(y.Rows, n), dense.New(1, y.Cols)
	m.forward(centre, dense.Of(1, y.Cols, r.shift), dense.Rows(lead, 0, 1))
	for i := range y.Rows {
		floats.Sub(dense.Row(y, i), r.shift)
	}
	m.lead(lead, y)
	m.ops.MatMul(false, false, -1, lead, r.regression, 1, y)
	inverse := dense.New(n, n)
	smallmat.InvertLower(inverse.Data, r.lower.Data, n)
	for i := range y.Rows {
		row := dense.Row(y, i)
		floats.Div(row, r.scale)
		for k, j := range m.leading {
			row[j] = m.ops.Dot(dense.Row(inverse, k), dense.Row(lead, i))
		}
	}

	for k := range n {
		row := dense.Row(m.dense, k)
		for j, slope := range dense.Row(r.regression, k) {
			row[j] += m.scale[j] * slope
		}
	}
	turned := dense.New(n, y.Cols)
	m.ops.MatMul(true, false, 1, r.lower, m.dense, 0, turned)
	m.centre, m.dense = centre.Data, turned
	floats.Mul(m.scale, r.scale)
}
