package family

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/simd"
)

// MeanFactors returns what turns the inverse link's value into the expected response, for each
// draw of the family's own parameters. It is nil if they are one and the same.
func (f *Family) MeanFactors(own [][]float64) (factors []float64) {
	for s := 0; f.meanFactor != nil && s < len(own[0]); s++ {
		factors = append(factors, f.meanFactor(atDraw(nil, own, s)))
	}
	return factors
}

func atDraw(dst []float64, own [][]float64, s int) []float64 {
	for _, draws := range own {
		dst = append(dst, draws[s])
	}
	return dst
}

// Noise holds the random numbers that turn draws of one row's parameters into draws of an observation.
type Noise struct {
	family                       *Family
	uniform, normal, disturbance []float64
	seed                         uint64
}

// NewNoise returns noise for count draws of the family's own parameters. Even noise lies on a grid of
// quantiles, which gives more precise intervals. The posterior's draws are in random order, so the
// grid can ascend, which makes branches predictable.
func (f *Family) NewNoise(own [][]float64, count int, even bool, rng *rand.Rand) *Noise {
	n := &Noise{f, make([]float64, count), make([]float64, count), slices.Repeat([]float64{1}, count), rng.Uint64()}
	var values []float64
	for s := range count {
		u := (float64(s) + 0.5) / float64(count)
		if !even {
			u = max(rng.Float64(), 0x1p-54)
		}
		n.uniform[s], n.normal[s] = u, distuv.UnitNormal.Quantile(u)
		if f.disturbance != nil {
			values = atDraw(values[:0], own, s)
			n.disturbance[s] = f.disturbance(values, draw{u, n.normal[s], rng})
		}
	}
	return n
}

// Observe sets dst to draws of an observation. values holds the draws of the inverse link's
// value or, for classes, those of each class's probability.
func (n *Noise) Observe(dst []float64, values [][]float64, trials float64) {
	switch n.family.Support {
	case Reals:
		floats.AddTo(dst, values[0], n.disturbance)
	case Positives, ZeroOrPositives:
		floats.MulTo(dst, values[0], n.disturbance)
	case Shares:
		src := rand.NewPCG(n.seed, 0)
		for s, mean := range values[0] {
			if dst[s] = mean; 0 < mean && mean < 1 {
				dst[s] = distuv.Beta{Alpha: mean * n.disturbance[s], Beta: (1 - mean) * n.disturbance[s], Src: src}.Rand()
			}
			if math.IsNaN(dst[s]) { // both shapes are so small that the mass is at the ends
				dst[s] = binomialQuantile(1, mean, n.uniform[s], 0)
			}
		}
	case Binary, Successes:
		for s, p := range values[0] {
			dst[s] = binomialQuantile(trials, p, n.uniform[s], n.normal[s])
		}
	case Counts:
		for s, rate := range values[0] {
			dst[s] = -min(rate*n.disturbance[s], summedBelow)
		}
		simd.Automatic.Exp(dst, dst)
		for s, rate := range values[0] {
			dst[s] = poissonQuantile(rate*n.disturbance[s], dst[s], n.uniform[s], n.normal[s])
		}
	default:
		for s, u := range n.uniform {
			class := 0
			for ; class < len(values)-1 && u > values[class][s]; class++ {
				u -= values[class][s]
			}
			dst[s] = float64(class)
		}
	}
}

// summedBelow is the mean up to which a count's quantile is found by summing
// probabilities. Beyond it a skew-corrected normal is within a tenth of a count.
const summedBelow = 30

// poissonQuantile returns the quantile at u, which is z for a standard normal. mass is exp(-mean).
func poissonQuantile(mean, mass, u, z float64) float64 {
	if mean > summedBelow {
		return max(math.Round(math.Sqrt(mean)*(math.Sqrt(mean)+z)+(z*z-1)/6), 0)
	}
	var k float64
	for ; u > mass && mass > 0; mass *= mean / k {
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
		return min(max(math.Round(mean+math.Sqrt(mean*(1-p))*z+(1-2*p)*(z*z-1)/6), 0), trials)
	}
	var k float64
	odds := p / (1 - p)
	for mass := math.Exp(trials * math.Log1p(-p)); u > mass && mass > 0 && k < trials; mass *= odds * (trials - k + 1) / k {
		u -= mass
		k++
	}
	return k
}
