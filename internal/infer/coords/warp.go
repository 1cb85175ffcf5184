package coords

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/mixture"
)

// Warps returns, for each scale, the bend of a standard normal that is nearest to its
// marginal under a mixture of normals. Long tails are where chains would otherwise linger.
func Warps(scales *mixture.Mixture) []transport.Bend {
	weights, bends := scales.Weights(nil), make([]transport.Bend, scales.Dim())
	marginals := make([][]distuv.Normal, scales.Dim())
	for c := range weights {
		moments := scales.Component(c).(mixture.Moments)
		mean, variance := moments.Mean(nil), moments.Variance(nil)
		for k := range marginals {
			marginals[k] = append(marginals[k], distuv.Normal{Mu: mean[k], Sigma: math.Sqrt(variance[k])})
		}
	}
	for k, parts := range marginals {
		bends[k] = nearestBend(func(x float64) float64 { return quantile(weights, parts, x) }, transport.Unbent(parts[0].Mu, parts[0].Sigma), scaleKnees)
	}
	return bends
}

// quantile returns the point below which the mixture has as much mass as a standard normal has below x.
func quantile(weights []float64, parts []distuv.Normal, x float64) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, p := range parts {
		low, high = min(low, p.Mu+x*p.Sigma), max(high, p.Mu+x*p.Sigma)
	}
	for range 24 {
		middle, mass := (low+high)/2, 0.0
		for c, p := range parts {
			mass += weights[c] * p.CDF(middle)
		}
		if mass < distuv.UnitNormal.CDF(x) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}
