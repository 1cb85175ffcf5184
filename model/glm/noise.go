package glm

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/numeric/order"
	"github.com/boostvi/boostvi/internal/simd"
)

// noise turns draws of the expected response into draws of an observation. Every
// row uses the same random numbers, so a row's result is the same in any batch.
type noise struct {
	family Family
	// uniform is an even grid, and normal holds the same quantiles of a standard normal. The
	// posterior's draws are in random order, so these can ascend, which makes branches predictable.
	uniform, normal []float64
	// factor scales the normal noise, or the mean of a count.
	factor []float64
}

func newNoise(family Family, own [][]float64, rng *rand.Rand) *noise {
	n := &noise{family: family}
	meanOneGamma := func(shape float64) float64 { return distuv.Gamma{Alpha: shape, Beta: shape, Src: rng}.Rand() }
	for s := range predictionDraws {
		u, factor := (float64(s)+0.5)/predictionDraws, 1.0
		switch family {
		case Gaussian:
			factor = own[0][s]
		case StudentT:
			factor = own[0][s] / math.Sqrt(meanOneGamma(own[1][s]/2))
		case NegBinomial:
			factor = meanOneGamma(own[0][s])
		}
		n.uniform, n.normal, n.factor = append(n.uniform, u), append(n.normal, distuv.UnitNormal.Quantile(u)), append(n.factor, factor)
	}
	return n
}

// interval bounds a new observation, given draws of its expected value and their mean.
func (n *noise) interval(scratch, means []float64, mean, trials, level float64) (lower, upper float64) {
	if n.family.logitLink() && trials <= 1 {
		if mean > (1+level)/2 {
			lower = 1
		}
		if mean > (1-level)/2 {
			upper = 1
		}
		return lower, upper
	}
	switch {
	case n.family.identityLink():
		for s, m := range means {
			scratch[s] = m + n.factor[s]*n.normal[s]
		}
	case n.family == Binomial:
		for s, m := range means {
			scratch[s] = binomialQuantile(trials, m/trials, n.uniform[s], n.normal[s])
		}
	default:
		for s, m := range means {
			scratch[s] = -min(m*n.factor[s], summedBelow)
		}
		simd.Automatic.Exp(scratch, scratch)
		for s, m := range means {
			scratch[s] = poissonQuantile(m*n.factor[s], scratch[s], n.uniform[s], n.normal[s])
		}
	}
	return centralInterval(scratch, level)
}

// summedBelow is the mean up to which a count's quantile is found by summing
// probabilities. Beyond it a skew-corrected normal is within a tenth of a count.
const summedBelow = 30

// poissonQuantile returns the quantile at u, which is z for a standard normal. mass is exp(-mean).
func poissonQuantile(mean, mass, u, z float64) float64 {
	if mean > summedBelow {
		return math.Round(mean + math.Sqrt(mean)*z + (z*z-1)/6)
	}
	var k float64
	for ; u > mass; mass *= mean / k {
		u -= mass
		k++
	}
	return k
}

// binomialQuantile returns the quantile at u, which is z for a standard normal.
func binomialQuantile(trials, p, u, z float64) float64 {
	if p > 0.5 {
		return trials - binomialQuantile(trials, 1-p, 1-u, -z)
	}
	if mean := trials * p; mean > summedBelow {
		return math.Round(mean + math.Sqrt(mean*(1-p))*z + (1-2*p)*(z*z-1)/6)
	}
	var k float64
	odds := p / (1 - p)
	for mass := math.Exp(trials * math.Log1p(-p)); u > mass && k < trials; mass *= odds * (trials - k + 1) / k {
		u -= mass
		k++
	}
	return k
}

// centralInterval returns the quantiles of x that enclose the share level. It reorders x.
func centralInterval(x []float64, level float64) (lower, upper float64) {
	outside := int((1 - level) / 2 * float64(len(x)))
	lower = order.Select(x, outside)
	return lower, order.Select(x[outside:], max(len(x)-1-2*outside, 0))
}
