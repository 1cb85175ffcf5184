package glmm

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/simd"
)

// orderedProbabilities sets values to the draws of each class's probability. All but the last
// come in as those of a cut point less the linear predictor.
func (r *Regression) orderedProbabilities(values [][]float64) {
	last := len(values) - 1
	for _, below := range values[:last] {
		r.Link.Invert(below)
	}
	for s := range values[last] {
		values[last][s] = 1
	}
	for k := last; k > 0; k-- {
		floats.Sub(values[k], values[k-1])
	}
}

// softmax sets values to the draws of each class's probability. All but the first come in as
// those of its linear predictor. scratch is as long as one of them.
func softmax(values [][]float64, scratch []float64) {
	clear(values[0])
	clear(scratch)
	for _, logits := range values[1:] {
		for s, logit := range logits {
			scratch[s] = max(scratch[s], logit)
		}
	}
	for _, logits := range values {
		floats.Sub(logits, scratch)
		simd.Automatic.Exp(logits, logits)
	}
	clear(scratch)
	for _, odds := range values {
		floats.Add(scratch, odds)
	}
	for _, odds := range values {
		floats.Div(odds, scratch)
	}
}

// observed returns the central interval of a new observation, from the inverse link's values. If that
// is 0 or 1 it only says so, since [binaryInterval] is then exact.
func (r *Regression) observed(noise *family.Noise, values [][]float64, scratch []float64, trials, level float64) (lower, upper float64, zeroOrOne bool) {
	if support := r.Family.Support; support.HasClasses() || support == family.Binary || support == family.Successes && trials <= 1 {
		return 0, 0, true
	}
	noise.Observe(scratch, values, trials)
	for s, v := range scratch {
		if v != v { // an overflow met a zero
			scratch[s] = 0
		}
	}
	lower, _, upper = centralInterval(scratch, level)
	return lower, upper, false
}

// binaryInterval returns the central interval of what is 1 with the given probability, and otherwise 0.
func binaryInterval(probability, level float64) (lower, upper float64) {
	if probability > (1+level)/2 {
		lower = 1
	}
	if probability > (1-level)/2 {
		upper = 1
	}
	return lower, upper
}

// isUnbounded is false for a probability, which has all its moments however skewed it is.
func (r *Regression) isUnbounded() bool { return r.Link == family.Log || r.Link == family.Identity }

// spread returns the sd of equally weighted draws with this mean, and whether both hang on a far tail.
func (r *Regression) spread(draws, scratch []float64, mean float64) (sd float64, unstable bool) {
	n := float64(len(draws))
	for s, v := range draws {
		scratch[s] = (v - mean) * (v - mean)
	}
	variance := simd.Automatic.Sum(scratch) / n
	kurtosis := simd.Automatic.Dot(scratch, scratch) / n / (variance * variance)
	if sd = math.Sqrt(variance); math.IsNaN(sd) {
		sd = math.Inf(1)
	}
	return sd, r.isUnbounded() && variance != 0 && !(moments.Estimate{Kurtosis: kurtosis}).IsLight() && isUnstable(draws)
}
