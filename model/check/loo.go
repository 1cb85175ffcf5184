package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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
	// Frequencies is nil unless it was given to [LOOWithFrequencies]. Then an element of
	// Pointwise belongs to one copy of its row, and the other fields count every copy.
	Frequencies []float64
}

// LOO estimates leave-one-out cross-validation by Pareto-smoothed importance
// sampling, without refitting. An observation is left out whole, whatever its
// weight; see [LOOWithFrequencies]. The estimate is no better than the fit, so read
// the verdict first.
func LOO(m Pointwise, draws *posterior.Draws) (*LOOResult, error) {
	return LOOWithFrequencies(m, draws, nil)
}

// LOOWithFrequencies is [LOO] for a model whose weights say how many times each row was
// observed. It leaves out one copy at a time, so its result is that of the expanded rows.
// The frequencies must be the model's weights, and nil means ones. A row whose frequency
// is below 1 is left out whole, and counts for that share of an observation.
func LOOWithFrequencies(m Pointwise, draws *posterior.Draws, frequencies []float64) (*LOOResult, error) {
	if err := cmp.Or(checkPointwise(m, draws), checkFrequencies(frequencies, m.Observations())); err != nil {
		return nil, err
	}
	points, logWeights := positiveDraws(draws)
	count, n := len(logWeights), m.Observations()
	limit := min(0.7, 1-1/math.Log10(float64(count)))
	r := &LOOResult{Pointwise: make([]float64, n), KHat: make([]float64, n), Frequencies: slices.Clone(frequencies)}
	var unreliable float64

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
			logLik, copies := byObservation.RawRowView(i-first), frequency(frequencies, i)
			if copies == 0 {
				continue
			}
			floats.Scale(1/copies, logLik)
			fitted := simd.Automatic.LogSumExp(floats.AddTo(scratch, logWeights, logLik))
			r.KHat[i] = psis.Smooth(scratch, floats.AddScaledTo(scratch, logWeights, -min(copies, 1), logLik))
			simd.Automatic.Log(scratch, scratch)
			floats.Add(scratch, logLik)
			if r.Pointwise[i] = simd.Automatic.LogSumExp(scratch); math.IsNaN(fitted + r.Pointwise[i]) {
				return nil, fmt.Errorf("check: the log likelihood of observation %d is NaN at some draw", i)
			}
			r.EffectiveParameters += copies * (fitted - r.Pointwise[i])
			if r.KHat[i] > limit {
				unreliable += copies
			}
		}
	}
	r.ELPD, r.StdErr = total(r.Pointwise, frequencies)
	r.Unreliable = int(min(math.Ceil(unreliable), math.MaxInt32))
	return r, nil
}

func checkFrequencies(frequencies []float64, observations int) error {
	if frequencies == nil {
		return nil
	}
	if len(frequencies) != observations {
		return fmt.Errorf("check: there are %d frequencies for %d observations", len(frequencies), observations)
	}
	for i, f := range frequencies {
		if !(f >= 0) || math.IsInf(f, 1) {
			return fmt.Errorf("check: the frequency of observation %d is %g; it must be finite and not negative", i, f)
		}
	}
	if sum := floats.Sum(frequencies); sum <= 1 {
		return fmt.Errorf("check: the frequencies sum to %g, so they do not count observations", sum)
	}
	return nil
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
