package cubic

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Function sets logp to a log density at each row of x, and grad to its gradients.
type Function func(logp []float64, grad, x *mat.Dense) error

// ErrRough is the error for a function that has no expansion.
var ErrRough = errors.New("the density is not smooth and finite around the posterior")

// Draws returns the number of draws that [Fit] needs.
func Draws(dim int) int { return max(1024, min(16*dim, 4096)) }

// Fit returns the expansion of a function over the region that the draws cover, and the function's values at them.
// The derivatives are differences over one sd, or less if that leaves the function's domain. The slope and the
// curvature are then corrected, so that what is left of the gradient has no mean and no trend over the draws.
func Fit(f Function, draws *mat.Dense) (e *Expansion, values []float64, err error) {
	count, n := draws.Dims()
	if n > MaxDim {
		return nil, nil, fmt.Errorf("there are %d parameters, more than the limit of %d", n, MaxDim)
	}
	s := &sampler{f: f}
	u, err := s.whiten(draws)
	if err != nil {
		return nil, nil, err
	}
	var inverse mat.TriDense
	_ = inverse.InverseTri(mat.NewTriDense(n, mat.Lower, s.lower.RawMatrix().Data)) // poor conditioning is expected
	terms := Terms{Centre: s.centre, Whitening: pack(&inverse)}
	for step := 1.0; step > 1e-3 && (step == 1 || s.outside); step /= 4 {
		s.outside = false
		s.differentiate(&terms, step)
	}
	values, gradients := s.at(u)
	if s.err != nil {
		return nil, nil, s.err
	} else if s.outside {
		return nil, nil, ErrRough
	}
	const corrections = 3 // since the curvature also sets the damping
	for pass := 0; ; pass++ {
		if e, err = New(terms); err != nil {
			return nil, nil, ErrRough
		} else if pass == corrections {
			return e, values, nil
		}
		residuals := e.gradientsAt(u)
		residuals.Sub(gradients, residuals)
		for i := range count {
			floats.AddScaled(terms.Slope, 1/float64(count), residuals.RawRowView(i))
		}
		simd.Automatic.MatMul(true, false, -1/float64(count), residuals.RawMatrix(), u.RawMatrix(), 1, e.curvature.RawMatrix())
		if terms.Curvature = concave(e.curvature); terms.Third == nil {
			pass = corrections - 1
		}
	}
}

// Misfit returns the sd of the differences between two log densities at some draws, or infinity if any is not finite.
func Misfit(a, b []float64) float64 {
	if sd := stat.StdDev(floats.SubTo(make([]float64, len(a)), a, b), nil); !math.IsNaN(sd) {
		return sd
	}
	return math.Inf(1)
}

// Hopeless caps a misfit that is strained again and again.
const Hopeless = 1000

// Strain returns the factor by which the expansion's misfit changes when it is used over the region of some later
// draws, in which each uⱼ has the mean dⱼ and the sd sⱼ. Their columns past the expansion's are ignored.
//
// The error is taken to be c·Σuⱼ⁴ less its trend, which has the variance 24·n·c² where it was fitted. That shrinks
// with the region, by sⱼ², and a shift adds Σ(4·c·dⱼ³·sⱼ)².
func (e *Expansion) Strain(draws *mat.Dense) float64 {
	count, n := draws.RawMatrix().Rows, e.Dim()
	x, u := mat.NewDense(count, n, nil), mat.NewDense(count, n, nil)
	for i := range count {
		floats.SubTo(x.RawRowView(i), draws.RawRowView(i)[:n], e.Centre)
	}
	simd.Automatic.TriMul(true, x.RawMatrix(), e.whitening.RawMatrix(), u.RawMatrix())
	var sum float64
	for j := range n {
		d, s := stat.MeanStdDev(mat.Col(nil, j, u), nil)
		sum += s * s * (1 + math.Pow(d, 6)*16/24)
	}
	return math.Sqrt(sum / float64(n))
}

// sampler evaluates a function at x = centre + lower·u. It keeps the first error.
type sampler struct {
	f      Function
	centre []float64
	lower  *mat.Dense
	err    error
	// outside says that a value was not finite.
	outside bool
}

// whiten sets the centre and the factor from the draws, and returns their u. Gram and
// Schmidt's method keeps the digits that a covariance would lose to collinear columns.
func (s *sampler) whiten(draws *mat.Dense) (*mat.Dense, error) {
	count, n := draws.Dims()
	columns := mat.DenseCopyOf(draws.T())
	s.centre, s.lower = make([]float64, n), mat.NewDense(n, n, nil)
	for j := range n {
		column, factor := columns.RawRowView(j), s.lower.RawRowView(j)
		s.centre[j] = stat.Mean(column, nil)
		floats.AddConst(-s.centre[j], column)
		for k := range j {
			factor[k] = simd.Automatic.Dot(column, columns.RawRowView(k)) / float64(count)
			simd.Automatic.Axpy(-factor[k], columns.RawRowView(k), column)
		}
		if factor[j] = floats.Norm(column, 2) / math.Sqrt(float64(count)); !(factor[j] > 0) || math.IsInf(factor[j], 0) {
			return nil, ErrRough
		}
		floats.Scale(1/factor[j], column)
	}
	return mat.DenseCopyOf(columns.T()), nil
}

// at returns the function's values at each row of u, and its gradients by u.
func (s *sampler) at(u *mat.Dense) (values []float64, gradients *mat.Dense) {
	count, n := u.Dims()
	x, byX := mat.NewDense(count, n, nil), mat.NewDense(count, n, nil)
	simd.Automatic.TriMul(true, u.RawMatrix(), s.lower.RawMatrix(), x.RawMatrix())
	for i := range count {
		floats.Add(x.RawRowView(i), s.centre)
	}
	if values = make([]float64, count); s.err == nil {
		s.err = s.f(values, byX, x)
	}
	if sum := floats.Sum(values); !dense.Finite(sum) {
		s.outside = true
	}
	simd.Automatic.TriMul(false, byX.RawMatrix(), s.lower.RawMatrix(), x.RawMatrix())
	return values, x
}

// differentiate sets the slope, the curvature and any third derivative. The gradients at ±v have
// the difference −2·A·v, and a sum that exceeds twice the slope by T(v, v, ·).
func (s *sampler) differentiate(t *Terms, step float64) {
	n := len(s.centre)
	_, central := s.at(mat.NewDense(1, n, nil))
	t.Slope = central.RawRowView(0)
	// across returns those differences and sums for v = step·(eⱼ + eₖ), with a row for each k below count. A negative j is left out.
	across := func(j, count int) (differences, sums *mat.Dense) {
		v := mat.NewDense(count, n, nil)
		for k := range count {
			if v.Set(k, k, step); j >= 0 {
				v.Set(k, j, step)
			}
		}
		_, differences = s.at(v)
		v.Scale(-1, v)
		_, opposite := s.at(v)
		v.Add(differences, opposite)
		for k := range count {
			floats.AddScaled(v.RawRowView(k), -2, t.Slope)
		}
		differences.Sub(differences, opposite)
		return differences, v
	}
	differences, pure := across(-1, n)
	differences.Scale(-0.5/step, differences)
	if t.Curvature = concave(differences); n > maxCubicDim {
		return
	}
	t.Third = make([]float64, triples(n))
	estimates := make([]float64, len(t.Third))
	add := func(j, k int, row []float64) {
		for i, value := range row {
			t.Third[triple(i, j, k)] += value / (step * step)
			estimates[triple(i, j, k)]++
		}
	}
	for j := range n {
		if add(j, j, pure.RawRowView(j)); j == 0 {
			continue
		}
		_, sums := across(j, j)
		for k := range j {
			mixed := sums.RawRowView(k)
			floats.Sub(mixed, pure.RawRowView(j))
			floats.Sub(mixed, pure.RawRowView(k))
			floats.Scale(0.5, mixed)
			add(j, k, mixed)
		}
	}
	const rounding = 1e-7 // of a function that is quadratic
	if floats.Div(t.Third, estimates); floats.Norm(t.Third, math.Inf(1)) < rounding {
		t.Third = nil
	}
}

// gradientsAt returns the expansion's gradients by u.
func (e *Expansion) gradientsAt(u *mat.Dense) *mat.Dense {
	count, n := u.Dims()
	gradients, t, values := mat.NewDense(count, n, nil), e.newTile(), make([]float64, tileRows)
	for first := 0; first < count; first += tileRows {
		rows := min(tileRows, count-first)
		t.u.Rows, t.linear.Rows, t.quadratic.Rows, t.products.Rows = rows, rows, rows, rows
		copy(t.u.Data, u.RawMatrix().Data[first*n:][:rows*n])
		e.evaluate(values[:rows], t)
		copy(gradients.RawMatrix().Data[first*n:], t.linear.Data[:rows*n])
	}
	return gradients
}

// concave returns the lower triangle of a's symmetric part, with any negative eigenvalue raised to zero.
func concave(a *mat.Dense) []float64 {
	const rounding = 1e-9
	n, _ := a.Dims()
	symmetric := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i {
			symmetric.SetSym(i, j, (a.At(i, j)+a.At(j, i))/2)
		}
		symmetric.SetSym(i, i, a.At(i, i)+rounding)
	}
	var eigen mat.EigenSym
	if sum := mat.Sum(symmetric); dense.Finite(sum) && !new(mat.Cholesky).Factorize(symmetric) && eigen.Factorize(symmetric, true) {
		var vectors mat.Dense
		eigen.VectorsTo(&vectors)
		for k, value := range eigen.Values(nil) {
			if value < 0 {
				symmetric.SymRankOne(symmetric, rounding-value, vectors.ColView(k))
			}
		}
	}
	return pack(symmetric)
}

// pack returns a's lower triangle by rows.
func pack(a mat.Matrix) (packed []float64) {
	n, _ := a.Dims()
	for i := range n {
		for j := range i + 1 {
			packed = append(packed, a.At(i, j))
		}
	}
	return packed
}
