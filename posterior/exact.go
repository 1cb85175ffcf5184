package posterior

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/mixture"
)

// describesMixture reports whether the summary is of the mixture's own coordinates,
// for which closed forms beat any draws. A mixture in conditional coordinates has none.
func (p *Posterior) describesMixture(s *Summary) bool {
	coordinates, _ := transport.Split(p.Mixture())
	return !p.named && !s.Weighted && coordinates == nil
}

// setExactMoments leaves alone the moments that the mixture lacks.
func setExactMoments(s *Summary, m *mixture.Mixture) {
	mean, variance := m.Mean(nil), m.Variance(nil)
	for j := range s.Estimates {
		if e := &s.Estimates[j]; !math.IsNaN(variance[j]) {
			e.Mean, e.SD, e.MCSE, e.SDMCSE = mean[j], math.Sqrt(variance[j]), 0, 0
		}
		if math.IsInf(variance[j], 1) {
			s.Estimates[j].Unstable = true
		}
	}
}

// marginal is a component's coordinates, each a standard distribution moved and scaled.
type marginal struct {
	standard interface {
		CDF(x float64) float64
		Prob(x float64) float64
		Quantile(p float64) float64
	}
	weight          float64
	location, scale []float64
}

// marginalsOf returns nil unless every component is normal or Laplace.
func marginalsOf(m *mixture.Mixture) (marginals []marginal) {
	for k, weight := range m.Weights(nil) {
		switch c := m.Component(k).(type) {
		case *mixture.Normal, *mixture.DiagNormal, *mixture.LowRankNormal:
			sd := c.(mixture.Moments).Variance(nil)
			for j, variance := range sd {
				sd[j] = math.Sqrt(variance)
			}
			marginals = append(marginals, marginal{distuv.UnitNormal, weight, c.(mixture.Moments).Mean(nil), sd})
		case *mixture.DiagLaplace:
			marginals = append(marginals, marginal{distuv.Laplace{Scale: 1}, weight, c.Location(nil), c.Scale(nil)})
		default:
			return nil
		}
	}
	return marginals
}

// setExactQuantiles leaves alone the extremes, and everything if there are no marginals.
func setExactQuantiles(s *Summary, marginals []marginal) {
	standard, own := make([]float64, len(marginals)), make([]float64, len(marginals))
	for at, p := range s.Probabilities {
		if marginals == nil || p == 0 || p == 1 {
			continue
		}
		for k, c := range marginals {
			standard[k] = c.standard.Quantile(p)
		}
		for j := range s.Estimates {
			for k, c := range marginals {
				own[k] = c.location[j] + c.scale[j]*standard[k]
			}
			s.Estimates[j].Quantiles[at] = solveQuantile(marginals, j, p, floats.Min(own), floats.Max(own))
		}
	}
}

// solveQuantile finds coordinate j's quantile, which lies among the components' own,
// by Newton's method with bisection as its guard.
func solveQuantile(marginals []marginal, j int, p, low, high float64) float64 {
	x := low/2 + high/2
	for step := 0; step < 200 && low < x && x < high; step++ {
		excess, density := -p, 0.0
		for _, c := range marginals {
			z := (x - c.location[j]) / c.scale[j]
			excess += c.weight * c.standard.CDF(z)
			density += c.weight * c.standard.Prob(z) / c.scale[j]
		}
		if math.Abs(excess) <= 1e-10*min(p, 1-p) {
			break
		}
		if excess > 0 {
			high = x
		} else {
			low = x
		}
		if x -= excess / density; !(low < x && x < high) || step >= 20 {
			x = low/2 + high/2
		}
	}
	return x
}
