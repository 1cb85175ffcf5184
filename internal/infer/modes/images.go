package modes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Images returns starts near the modes that the usual symmetries of a model would make of
// c's: changes of sign, as of a factor's loadings, and changes of label, as of a mixture's groups.
// Twins are those images at which the density is about as high as at c's own centre.
func (f *Finder) Images(c family.Component) (starts simd.Matrix, twins [][]float64, err error) {
	location, scale := c.Location(), c.Scale()
	flips, swaps := smallChanges(location, scale, f.Target.Plan.ScreenedImages/2)
	var images [][]float64
	for _, changes := range [][]change{flips, swaps} {
		promising, falls, err := f.screen(c, changes)
		if err != nil {
			return starts, nil, err
		}
		for k, image := range promising {
			const twinFall = 3
			if images = append(images, image); math.Abs(falls[k]) < twinFall {
				twins = append(twins, image)
			}
		}
	}
	images = append(images, sweepingChanges(location, scale, f.Target.Plan.Images, f.Rand)...)
	starts = dense.Of(len(images), len(location), slices.Concat(images...))
	// An image that is only half of a symmetry can lie on the watershed between two modes.
	for i := range starts.Data {
		starts.Data[i] += 0.1 * scale[i%len(scale)] * f.Rand.NormFloat64()
	}
	return starts, twins, nil
}

// change swaps coordinates i and j, or else flips the signs of those from i to j.
type change struct {
	i, j int
	swap bool
}

func (c change) apply(point []float64) {
	if c.swap {
		point[c.i], point[c.j] = point[c.j], point[c.i]
		return
	}
	for k := c.i; k <= c.j; k++ {
		point[k] = -point[k]
	}
}

// smallChanges returns up to most flips and most swaps that move a point far, those among
// the closest neighbours first.
func smallChanges(location, scale []float64, most int) (flips, swaps []change) {
	const mostLag = 32
	for lag := 0; lag < mostLag && min(len(flips), len(swaps)) < most; lag++ {
		for i := 0; i+lag < len(location); i++ {
			j := i + lag
			if len(flips) < most && worthFlipping(location, scale, i) && worthFlipping(location, scale, j) {
				flips = append(flips, change{i, j, false})
			}
			if len(swaps) < most && worthSwapping(location, scale, i, j) {
				swaps = append(swaps, change{i, j, true})
			}
		}
	}
	return flips, swaps
}

// screen returns the few changes of c's centre at which the density has fallen least for
// how far they are, if that is far less than c's has, and by how much it has fallen.
func (f *Finder) screen(c family.Component, changes []change) (images [][]float64, falls []float64, err error) {
	const most, worstRatio = 3, 0.2
	if len(changes) == 0 {
		return nil, nil, nil
	}
	n := 1 + len(changes)
	if err := f.Target.Budget.Allow(n); err != nil {
		return nil, nil, err
	}
	z, logp, logq := dense.Of(n, f.Target.Dim, slices.Repeat(c.Location(), n)), make([]float64, n), make([]float64, n)
	for k, change := range changes {
		change.apply(dense.Row(z, 1+k))
	}
	if err := f.Source.Eval(logp, simd.Matrix{}, z); err != nil {
		return nil, nil, err
	}
	c.Density().LogDensity(logq, nil, dense.Wrap(z))
	ratio := func(k int) float64 { return (logp[0] - logp[k]) / (logq[0] - logq[k]) }
	var rows []int
	for k := 1; k < n; k++ {
		if ratio(k) < worstRatio {
			rows = append(rows, k)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(ratio(a), ratio(b)) })
	for _, k := range rows[:min(len(rows), most)] {
		images, falls = append(images, dense.Row(z, k)), append(falls, logp[0]-logp[k])
	}
	return images, falls, nil
}

// sweepingChanges returns up to most images, each of which changes every coordinate that
// might take part in a symmetry. A climb soon brings back those that do not, so a few
// serve in any dimension.
func sweepingChanges(location, scale []float64, most int, rng *rand.Rand) (images [][]float64) {
	add := func(image []float64) {
		if len(images) < most && !slices.Equal(image, location) &&
			!slices.ContainsFunc(images, func(other []float64) bool { return slices.Equal(image, other) }) {
			images = append(images, image)
		}
	}
	add(flipped(location, scale, func() bool { return true }))
	// A group's parameters may each sit in a vector of their own, or side by side in blocks.
	for block := 1; block <= 3; block++ {
		for first := 0; first < 2*block && len(images) < most; first++ {
			add(swapped(location, scale, first, block))
		}
	}
	for try := 0; try < 3 && len(images) < most; try++ {
		add(flipped(location, scale, func() bool { return rng.IntN(2) == 0 }))
	}
	return images
}

// apart is the distance, in sds, within which the draws of a mode reach its image.
const apart = 3

func worthFlipping(location, scale []float64, j int) bool {
	return 2*math.Abs(location[j]) > apart*scale[j]
}

// worthSwapping reports whether two coordinates lie apart, and are not of very different scales.
func worthSwapping(location, scale []float64, i, j int) bool {
	const unlike = 30
	least, most := min(scale[i], scale[j]), max(scale[i], scale[j])
	return most < unlike*least && math.Abs(location[i]-location[j]) > apart*least
}

// flipped changes the signs of the chosen coordinates, unless that goes nowhere.
func flipped(location, scale []float64, choose func() bool) []float64 {
	image, far := slices.Clone(location), false
	for j, m := range location {
		if choose() {
			image[j], far = -m, far || worthFlipping(location, scale, j)
		}
	}
	if !far {
		return location
	}
	return image
}

// swapped exchanges each block of coordinates with the next, from first on.
func swapped(location, scale []float64, first, block int) []float64 {
	image := slices.Clone(location)
	for lo := first; lo+2*block <= len(image); lo += 2 * block {
		for i := lo; i < lo+block; i++ {
			if worthSwapping(location, scale, i, i+block) {
				image[i], image[i+block] = image[i+block], image[i]
			}
		}
	}
	return image
}
