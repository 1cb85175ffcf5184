package glmm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// scaling standardises columns. Column j becomes
//
//	Sⱼ = (Xⱼ − Centre[j] − Σₖ aₖⱼ·Sₖ) / Spread[j],
//
// where the sum is its least squares fit on its margins, if it has any. Moving the origin of a variable
// adds only margins and a constant to a column, so it leaves S, and priors on its coefficients, as they were.
type scaling struct {
	Centre  []float64    `json:"centre"`
	Spread  []float64    `json:"spread"`
	Margins []projection `json:"margins,omitempty"`
}

// projection holds the fits of some columns on their common margins, which earlier projections have finished.
type projection struct {
	Columns []int `json:"columns"`
	On      []int `json:"on"`
	// A has a row for each of Columns, and in it a coefficient for each of On.
	A []float64 `json:"a"`
}

func (p *projection) row(t int) []float64 { return p.A[t*len(p.On):][:len(p.On)] }

// measure returns the centres and spreads of the vectors that row gives, each counting by its weight.
// Unless centred, the centres are zero and the spreads are root mean squares.
func measure(rows, width int, centred bool, weight func(i int) float64, row func(i int) []float64) scaling {
	centre, spread := make([]float64, width), make([]float64, width)
	var total float64
	for i := 0; i < rows && width > 0; i++ {
		w := weight(i)
		if w == 0 {
			continue
		}
		total += w
		share := w / total
		for j, v := range row(i) {
			step := v - centre[j]
			if centred {
				centre[j] += share * step
			}
			spread[j] += w * step * (v - centre[j])
		}
	}
	for j, squares := range spread {
		spread[j] = cmp.Or(math.Sqrt(squares/cmp.Or(total, 1)), math.Abs(centre[j]), 1)
	}
	return scaling{Centre: centre, Spread: spread}
}

// scalingOf measures the columns of x, which may be nil.
func (r *Regression) scalingOf(x *mat.Dense, names []string, centred bool) (scaling, error) {
	s := measure(len(r.Y), len(names), centred, r.size, x.RawRowView)
	for j, name := range names {
		if !dense.Finite(s.Spread[j]) {
			return s, fmt.Errorf("the values of %s are too large to square; rescale them", name)
		}
	}
	return s, nil
}

// projectOnMargins adds the margins' fits to the scaling of r.X.
func (r *Regression) projectOnMargins(s *scaling) {
	var order []int
	for j, margins := range r.Margins {
		if len(margins) > 0 {
			order = append(order, j)
		}
	}
	if order == nil {
		return
	}
	// A column has fewer margins than any of which it is one.
	slices.SortStableFunc(order, func(a, b int) int { return len(r.Margins[a]) - len(r.Margins[b]) })
	n := len(r.Y)
	weighted := mat.NewDense(len(r.Names), n, nil) // the columns of S as rows, of length 1 under the weights
	row, total := make([]float64, len(r.Names)), 0.0
	for i := range n {
		total += r.size(i)
	}
	for i := range n {
		if r.size(i) > 0 {
			s.standardise(row, r.X.RawRowView(i))
			floats.Scale(math.Sqrt(r.size(i)/total), row)
			weighted.SetCol(i, row)
		}
	}
	for len(order) > 0 {
		count := 1
		for count < len(order) && slices.Equal(r.Margins[order[count]], r.Margins[order[0]]) {
			count++
		}
		s.project(weighted, order[:count], r.Margins[order[0]])
		order = order[count:]
	}
}

// project replaces some rows of weighted by their standardised residuals on others, and records the fit.
func (s *scaling) project(weighted *mat.Dense, columns, on []int) {
	margins, residuals := takeRows(weighted, on), takeRows(weighted, columns)
	factor := factorise(product(margins, margins))
	a := mat.NewDense(len(columns), len(on), nil)
	for range 3 { // the later passes recover the digits that the first one loses
		var step mat.Dense
		_ = factor.SolveTo(&step, product(margins, residuals)) // poor conditioning is expected
		transposed := mat.DenseCopyOf(step.T())
		a.Add(a, transposed)
		simd.Automatic.MatMul(false, false, -1, transposed.RawMatrix(), margins.RawMatrix(), 1, residuals.RawMatrix())
	}
	p := projection{Columns: columns, On: on, A: a.RawMatrix().Data}
	for t, j := range columns {
		residual := residuals.RawRowView(t)
		share := floats.Norm(residual, 2)
		if floats.Scale(s.Spread[j], p.row(t)); share*s.Spread[j] < 1e-13*math.Hypot(s.Centre[j], s.Spread[j]) {
			clear(p.row(t)) // the margins repeat the column, so only its prior tells it from them
			continue
		}
		floats.ScaleTo(weighted.RawRowView(j), 1/share, residual)
		s.Spread[j] *= share
	}
	s.Margins = append(s.Margins, p)
}

// product returns a·bᵀ.
func product(a, b *mat.Dense) *mat.Dense {
	c := mat.NewDense(a.RawMatrix().Rows, b.RawMatrix().Rows, nil)
	simd.Automatic.MatMul(false, true, 1, a.RawMatrix(), b.RawMatrix(), 0, c.RawMatrix())
	return c
}

// leastRidge is the share of its diagonal that is added to a matrix that may be singular.
const leastRidge = 1e-14

// factorise returns the Cholesky factor of a finite, positive semidefinite matrix plus the least ridge that gives it one.
func factorise(h *mat.Dense) *mat.Cholesky {
	n, _ := h.Dims()
	ridged := mat.NewSymDense(n, slices.Clone(h.RawMatrix().Data))
	var factor mat.Cholesky
	for ridge := leastRidge; ridge < 1e3; ridge *= 100 {
		for j := range n {
			ridged.SetSym(j, j, cmp.Or(h.At(j, j)*(1+ridge), 1))
		}
		if factor.Factorize(ridged) {
			return &factor
		}
	}
	factor.Factorize(mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
	return &factor
}

// standardise sets dst to the row of S that goes with a row of X.
func (s *scaling) standardise(dst, x []float64) {
	for j, v := range x {
		dst[j] = (v - s.Centre[j]) / s.Spread[j]
	}
	for _, p := range s.Margins {
		for t, j := range p.Columns {
			residual := x[j] - s.Centre[j]
			for k, a := range p.row(t) {
				residual -= float64(a * dst[p.On[k]]) // unfused, for the same bits on every machine
			}
			dst[j] = residual / s.Spread[j]
		}
	}
}

// apply returns S.
func (s *scaling) apply(x *mat.Dense) *mat.Dense {
	rows, columns := x.Dims()
	standardised := mat.NewDense(rows, columns, nil)
	for i := range rows {
		s.standardise(standardised.RawRowView(i), x.RawRowView(i))
	}
	return standardised
}

// losesDigits reports whether X·β, less the centres' part, would be much less precise than S·b.
func (s *scaling) losesDigits() bool {
	for j, centre := range s.Centre {
		if math.Abs(centre) > 100*s.Spread[j] {
			return true
		}
	}
	return s.Margins != nil
}

// mixedSlopes returns how the slopes β of X follow from those b of S. A column that is
// nobody's margin has βⱼ = bⱼ/Spread[j], and no entry; for another, βⱼ = mixed[j]·b.
func (s *scaling) mixedSlopes() (mixed map[int][]float64) {
	mixed = map[int][]float64{}
	for _, p := range slices.Backward(s.Margins) {
		for t, j := range p.Columns {
			for k, a := range p.row(t) {
				margin := p.On[k]
				if mixed[margin] == nil {
					mixed[margin] = make([]float64, len(s.Spread))
					mixed[margin][margin] = 1 / s.Spread[margin]
				}
				if mixed[j] == nil {
					mixed[margin][j] -= a / s.Spread[margin] / s.Spread[j]
				} else {
					floats.AddScaled(mixed[margin], -a/s.Spread[margin], mixed[j])
				}
			}
		}
	}
	return mixed
}

// suits reports whether the scaling, which may come from a file, is one of that many columns.
func (s *scaling) suits(columns int) bool {
	outside := func(j int) bool { return j < 0 || j >= columns }
	return len(s.Centre) == columns && len(s.Spread) == columns && !slices.ContainsFunc(s.Margins, func(p projection) bool {
		return len(p.A) != len(p.Columns)*len(p.On) || slices.ContainsFunc(p.Columns, outside) || slices.ContainsFunc(p.On, outside)
	})
}
