package modes

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// FarStarts returns n points: around the known components at 3 to 100 times their scale,
// in the user's region, as far from the origin as the components are and, if they stand
// on several modes, over the spread of those.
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

// Images returns up to most starts near the modes that the usual symmetries of a model
// would make of c's: changes of sign, as of a factor's loadings, and changes of label, as
// of a mixture's groups. A start changes every coordinate that might take part, since a
// climb soon brings back those that do not. So a few serve in any dimension.
func Images(c family.Component, most int, rng *rand.Rand) simd.Matrix {
	location, scale := c.Location(), c.Scale()
	var images [][]float64
	add := func(image []float64) {
		if len(images) < most && !slices.Equal(image, location) &&
			!slices.ContainsFunc(images, func(other []float64) bool { return slices.Equal(image, other) }) {
			images = append(images, image)
		}
	}
	add(flipped(location, scale, func(int) bool { return true }))
	// A group's parameters may each sit in a vector of their own, or side by side in blocks.
	for block := 1; block <= 3; block++ {
		for first := 0; first < 2*block && len(images) < most; first++ {
			add(swapped(location, scale, first, block))
		}
	}
	for try := 0; try < 6 && len(images) < most; try++ {
		add(flipped(location, scale, func(int) bool { return rng.IntN(2) == 0 }))
	}
	starts := dense.Of(len(images), len(location), slices.Concat(images...))
	// An image that is only half of a symmetry can lie on the watershed between two modes.
	for i := range starts.Data {
		starts.Data[i] += 0.1 * scale[i%len(scale)] * rng.NormFloat64()
	}
	return starts
}

// apart is the distance, in sds, within which the draws of a mode reach its image.
const apart = 3

// flipped changes the sign of the chosen coordinates.
func flipped(location, scale []float64, chosen func(j int) bool) []float64 {
	image, far := slices.Clone(location), false
	for j, m := range location {
		if chosen(j) {
			image[j], far = -m, far || 2*math.Abs(m) > apart*scale[j]
		}
	}
	if !far {
		return location
	}
	return image
}

// swapped exchanges each block of coordinates with the next, from first on. It leaves
// alone the pairs that are close together, or of very different scales.
func swapped(location, scale []float64, first, block int) []float64 {
	const unlike = 30
	image := slices.Clone(location)
	for lo := first; lo+2*block <= len(image); lo += 2 * block {
		for i := lo; i < lo+block; i++ {
			j := i + block
			if least, most := min(scale[i], scale[j]), max(scale[i], scale[j]); most < unlike*least && math.Abs(image[i]-image[j]) > apart*least {
				image[i], image[j] = image[j], image[i]
			}
		}
	}
	return image
}
