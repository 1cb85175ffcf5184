package check

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/psis"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/posterior"
)

// LOOResult is an estimate of how well a model predicts each observation from the others.
type LOOResult struct {
	// ELPD is the expected log predictive density, summed over the observations; higher is better.
	ELPD, StdErr float64
	// EffectiveParameters is the log predictive density of the fitted data, less ELPD.
	EffectiveParameters float64
	// Pointwise holds each observation's part of ELPD, and KHat the Pareto shape of its weights.
	Pointwise, KHat []float64
	// Unreliable counts the observations whose KHat is too high for their part to be
	// trusted: above 0.7, or above 1 - 1/log10(draws) if that is less.
	Unreliable int
}

// LOO estimates leave-one-out cross-validation by Pareto-smoothed importance
// sampling, without refitting. An observation is left out whole, whatever its
// weight. The estimate is no better than the fit, so read the verdict first.
func LOO(m Pointwise, draws *posterior.Draws) (*LOOResult, error) {
	if err := checkPointwise(m, draws); err != nil {
		return nil, err
	}
	points, logWeights := positiveDraws(draws)
	count, n := len(logWeights), m.Observations()
	limit := min(0.7, 1-1/math.Log10(float64(count)))
	r := &LOOResult{Pointwise: make([]float64, n), KHat: make([]float64, n)}

	const slabValues = 1 << 21 // keeps memory from growing as draws × observations
	width := min(n, max(slabValues/count, 1))
	slab, transposed := make([]float64, count*width), make([]float64, count*width)
	scratch := make([]float64, count)
	for first := 0; first < n; first += width {
		width = min(width, n-first)
		byDraw, byObservation := mat.NewDense(count, width, slab[:count*width]), mat.NewDense(width, count, transposed[:count*width])
		if err := m.LogLikelihood(byDraw, points, first); err != nil {
			return nil, err
		}
		simd.Automatic.Transpose(byObservation.RawMatrix(), byDraw.RawMatrix())
		for i := first; i < first+width; i++ {
			logLik := byObservation.RawRowView(i - first)
			fitted := simd.Automatic.LogSumExp(floats.AddTo(scratch, logWeights, logLik))
			r.KHat[i] = psis.Smooth(scratch, floats.SubTo(scratch, logWeights, logLik))
			simd.Automatic.Log(scratch, scratch)
			floats.Add(scratch, logLik)
			if r.Pointwise[i] = simd.Automatic.LogSumExp(scratch); math.IsNaN(fitted + r.Pointwise[i]) {
				return nil, fmt.Errorf("check: the log likelihood of observation %d is NaN at some draw", i)
			}
			r.EffectiveParameters += fitted - r.Pointwise[i]
			if r.KHat[i] > limit {
				r.Unreliable++
			}
		}
	}
	r.ELPD, r.StdErr = total(r.Pointwise)
	return r, nil
}

// positiveDraws returns the points of positive weight, with their normalised log weights.
func positiveDraws(draws *posterior.Draws) (points *mat.Dense, logWeights []float64) {
	rows, dim := draws.Points.Dims()
	kept := make([]float64, 0, rows*dim)
	for s := range rows {
		w := 1.0
		if draws.Weights != nil {
			w = draws.Weights[s]
		}
		if w > 0 {
			kept, logWeights = append(kept, draws.Points.RawRowView(s)...), append(logWeights, math.Log(w))
		}
	}
	floats.AddConst(-simd.Automatic.LogSumExp(logWeights), logWeights)
	return mat.NewDense(len(logWeights), dim, kept), logWeights
}

// Difference returns r's ELPD less that of another model of the same observations,
// with the standard error of the paired difference.
func (r *LOOResult) Difference(other *LOOResult) (difference, stdErr float64, err error) {
	if len(r.Pointwise) != len(other.Pointwise) {
		return 0, 0, fmt.Errorf("check: one model has %d observations and the other %d", len(r.Pointwise), len(other.Pointwise))
	}
	difference, stdErr = total(floats.SubTo(make([]float64, len(r.Pointwise)), r.Pointwise, other.Pointwise))
	return difference, stdErr, nil
}
