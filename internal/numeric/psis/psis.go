// Package psis is Pareto-smoothed importance sampling, after Vehtari, Simpson,
// Gelman, Yao and Gabry (2024), arXiv 1507.02646.
//
// A log ratio of -Inf or NaN has weight zero. The shape k-hat is never NaN: it is
// 0 when the largest ratios are all but equal, and +Inf when they are far apart
// and too few to fit.
package psis

import (
	"math"
	"sync"

	"github.com/boostvi/boostvi/internal/simd"
	_ "github.com/boostvi/boostvi/kernels" // sets simd.Automatic
)

var workspaces = sync.Pool{New: func() any { return new(tail) }}

// Smooth sets weights, which may be logRatios, to the smoothed importance
// weights, and returns the Pareto shape of the largest. The weights sum to 1,
// unless no ratio is above -Inf: then they are zeros and khat is +Inf.
func Smooth(weights, logRatios []float64) (khat float64) {
	if len(weights) != len(logRatios) {
		panic("psis: weights and log ratios differ in length")
	}
	t := workspaces.Get().(*tail)
	defer workspaces.Put(t)
	t.fit(logRatios)
	if math.IsInf(t.peak, -1) {
		clear(weights)
		return t.khat
	}
	for i, r := range logRatios {
		switch {
		case r < t.peak:
			weights[i] = r - t.peak
		case r == t.peak: // subtracting would give NaN at +Inf
			weights[i] = 0
		default:
			weights[i] = math.Inf(-1)
		}
	}
	simd.Automatic.Exp(weights, weights)
	t.smooth(weights)
	scale := 1 / simd.Automatic.Sum(weights)
	for i := range weights {
		weights[i] *= scale
	}
	return t.khat
}

// KHat returns the shape that [Smooth] would, without forming the weights.
func KHat(logRatios []float64) float64 {
	t := workspaces.Get().(*tail)
	defer workspaces.Put(t)
	t.fit(logRatios)
	return t.khat
}

// ESS returns the effective sample size (Σw)²/Σw², or 0 if all weights are zero.
func ESS(weights []float64) float64 {
	total := simd.Automatic.Sum(weights)
	if total == 0 {
		return 0
	}
	var squares float64
	inverse := 1 / total
	for _, w := range weights {
		squares += w * inverse * (w * inverse)
	}
	return min(1/squares, float64(len(weights)))
}
