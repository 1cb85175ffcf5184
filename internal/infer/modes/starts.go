package modes

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// FarStarts returns n points: around the known components at 3 to 100 times their scale,
// in the user's region, as far from the origin as the components are, and either over the
// spread of several modes or, if they stand on one, up to 1,000 times as far.
func FarStarts(known []family.Component, severalModes bool, region Region, n int, rng *rand.Rand) simd.Matrix {
	dim := len(region.Scale)
	centre, spread := make([]float64, dim), make([]float64, dim)
	for _, c := range known {
		floats.AddScaled(centre, 1/float64(len(known)), c.Location())
	}
	for _, c := range known {
		for j, m := range c.Location() {
			spread[j] += (m - centre[j]) * (m - centre[j]) / float64(len(known))
		}
	}
	// A few modes say little about any one coordinate, so each borrows from the rest.
	scale, typical := known[0].Scale(), 0.0
	for j, sd := range scale {
		typical += spread[j] / (sd * sd) / float64(dim)
	}
	starts, noise := dense.New(n, dim), dense.New(1, dim)
	for i := range n {
		point := dense.Row(starts, i)
		from, factor := known[rng.IntN(len(known))], 3*math.Pow(100.0/3, rng.Float64())
		switch {
		case i%8 == 3:
			// A thin mode says nothing of the prior's scale, but its distance from the origin does.
			for j, sd := range from.Scale() {
				point[j] = math.Hypot(from.Location()[j], sd) * rng.NormFloat64()
			}
		case i%8 == 7 && !severalModes:
			// Nor need the mass be centred on the origin. These come in opposite pairs.
			if i%16 == 15 {
				floats.ScaleTo(point, -1, dense.Row(starts, i-8))
				break
			}
			far := math.Pow(10, 0.5+2.5*rng.Float64())
			for j, sd := range from.Scale() {
				point[j] = far * math.Hypot(from.Location()[j], 3*sd) * rng.NormFloat64()
			}
		case i%2 == 1 && severalModes:
			widening := 0.7 + rng.Float64()
			for j, sd := range scale {
				point[j] = centre[j] + widening*math.Sqrt((spread[j]+typical*sd*sd)/2+sd*sd)*rng.NormFloat64()
			}
		case i%4 == 2:
			region.Draw(point, rng, math.Pow(10, 1.3*rng.Float64()), false)
		case i%4 == 0:
			family.Draw(from, dense.Of(1, dim, point), noise, factor, rng.Uint64())
		default:
			// A component's own shape favours its own mode however far it is widened,
			// so these starts leave its correlations out.
			for j, sd := range from.Scale() {
				point[j] = from.Location()[j] + factor*sd*rng.NormFloat64()
			}
		}
	}
	return starts
}
