package modes

import (
	"fmt"
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Region is where the user expects the mass: near some points, to within a scale.
type Region struct {
	// Points may be empty, which stands for the origin.
	Points [][]float64
	// Scale has one value for each coordinate.
	Scale []float64
}

// NewRegion checks the settings Starts and Scale against the target.
func NewRegion(t *target.Evaluator, starts [][]float64, scale []float64) (Region, error) {
	for i, start := range starts {
		if len(start) != t.Dim {
			return Region{}, fmt.Errorf("the setting Starts[%d] has %d coordinates, but the target has %d", i, len(start), t.Dim)
		}
		if j := dense.FirstNonFinite(start); j >= 0 {
			return Region{}, fmt.Errorf("the setting Starts[%d] is %v in %s", i, start[j], t.Name(j))
		}
	}
	switch len(scale) {
	case 0:
		scale = dense.Filled(t.Dim, 1)
	case 1:
		scale = dense.Filled(t.Dim, scale[0])
	case t.Dim:
	default:
		return Region{}, fmt.Errorf("the setting Scale has %d values; give 1 or %d", len(scale), t.Dim)
	}
	for _, s := range scale {
		if !(s > 0 && dense.Finite(s)) {
			return Region{}, fmt.Errorf("the setting Scale holds %v; scales are positive and finite", s)
		}
	}
	return Region{starts, scale}, nil
}

// Centre returns a copy of the first point.
func (r Region) Centre() []float64 {
	centre := make([]float64, len(r.Scale))
	if len(r.Points) > 0 {
		copy(centre, r.Points[0])
	}
	return centre
}

// Draw sets point at random, within radius scales of one of the region's points, and
// above it in every coordinate if asked.
func (r Region) Draw(point []float64, rng *rand.Rand, radius float64, above bool) {
	clear(point)
	if len(r.Points) > 0 {
		copy(point, r.Points[rng.IntN(len(r.Points))])
	}
	for j, s := range r.Scale {
		u := rng.Float64()
		if !above {
			u = 2*u - 1
		}
		point[j] += radius * s * u
	}
}
