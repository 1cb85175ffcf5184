package vet

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"

	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
)

// A density can rise without limit as a scale σ goes to 0 for two reasons. In the neck of
// a funnel it rises as σ⁻ⁿ while n effects are squeezed, and the mass goes to 0. Where a
// model fits n observations exactly with fewer coefficients, the mass grows without limit.
// The two differ in the sign of
//
//	d/dlog σ (log p + Σ log of the other coordinates' conditional scales).

// neck is a coordinate that is the log of a scale, with more mass on the side where that shrinks.
type neck struct {
	coordinate int
	inwards    float64 // 1 or -1
	rise       float64 // of log p for a unit inwards
	bend       float64 // the change in that over the next unit
	squeezed   []int   // the coordinates that shrink with it
}

// Collapse returns an error if a scale of the target shrinks for as long as it is followed,
// with ever more mass. It looks from the first mode, if there is one, and from the fitted
// component. All but a suspect target cost it a dozen evaluations.
func Collapse(t *target.Evaluator, rng *rand.Rand, found []*modes.Mode, c family.Component) error {
	if len(found) > 0 {
		if err := collapseFrom(t, rng, found[0].Guess.Location, found[0].Guess.Scale); err != nil {
			return err
		}
	}
	return collapseFrom(t, rng, c.Location(), c.Scale())
}

func collapseFrom(t *target.Evaluator, rng *rand.Rand, z, scale []float64) error {
	const mostClimbs, mostRetreats = 8, 8
	at, err := evaluate(t, scale, z)
	// A fit may have run on to where the density overflows.
	for try := 0; err == nil && !dense.Finite(at[0].logp) && try < mostRetreats; try++ {
		floats.Scale(0.5, at[0].z)
		at, err = evaluate(t, scale, at[0].z)
	}
	if err != nil {
		return err
	}
	centre := at[0]
	n, err := findNeck(t, rng, centre, scale)
	if n == nil {
		return err
	}
	top := modes.Peak{Point: centre.z, LogP: centre.logp}
	for range mostClimbs {
		mode, err := modes.NewFinder(t, rng, t.Plan.ProbeAxes).Locate(top, scale)
		if mode == nil && err == nil {
			mode, err = modes.NewFinder(t, rng, false).Locate(top, scale)
		}
		if err != nil {
			return err
		}
		if mode == nil || mode.LogP < top.LogP+1 {
			break
		}
		top, scale = modes.Peak{Point: mode.Guess.Location, LogP: mode.LogP}, mode.Guess.Scale
	}
	end, err := evaluate(t, scale, top.Point)
	if err != nil {
		return err
	}
	k := n.coordinate
	if n, err = measureNeck(t, rng, top.Point, scale, k, n.inwards); n == nil || n.bend > 0.02*n.rise {
		return err
	}
	// The climbs end where the residuals are rounding errors, or far in and still rising.
	rounded := slices.ContainsFunc(n.squeezed, func(j int) bool { return scale[j] < 100*spacingAt(top.Point[j]) })
	if !rounded && !(n.inwards*top.Point[k] > deep && n.inwards*end[0].grad[k] > n.rise/2) {
		return nil
	}
	name := t.Name(k)
	return ImproperError{name, collapse, target.ValueAt(t.Target, top.Point, name)}
}

// deep is the size of a log scale that has left all ordinary values behind.
const deep = 25

// findNeck returns the neck that centre lies in, or nil. A scale's coordinate is the
// steepest of those that are not squeezed. Far in, where rounding spoils the slopes and
// scales, it is known by its value.
func findNeck(t *target.Evaluator, rng *rand.Rand, centre point, scale []float64) (*neck, error) {
	const leastSlope, largestLog = 0.1, 750
	steepest, slope, deepest, depth := 0, 0.0, 0, 0.0
	for k, z := range centre.z {
		if g := centre.grad[k]; scale[k] > 0.01 && math.Abs(g) > math.Abs(slope) {
			steepest, slope = k, g
		}
		if -largestLog < z && z < depth {
			deepest, depth = k, z
		}
	}
	if depth < -deep {
		if n, err := measureNeck(t, rng, centre.z, scale, deepest, -1); n != nil || err != nil {
			return n, err
		}
	}
	if math.Abs(slope) < leastSlope {
		return nil, nil
	}
	return measureNeck(t, rng, centre.z, scale, steepest, math.Copysign(1, slope))
}

// measureNeck returns coordinate k as a neck, or nil if it is none. It looks at three points
// a little outwards from z, where the residuals count for nothing: log p must be nearly
// linear there. Shaking the other coordinates shows how their curvatures change.
func measureNeck(t *target.Evaluator, rng *rand.Rand, z, scale []float64, k int, inwards float64) (*neck, error) {
	const back = 3
	shake := make([]float64, t.Dim)
	for j, s := range scale {
		if j != k {
			shake[j] = max(s, 1e3*spacingAt(z[j])) * (1 + rng.Float64()) * math.Copysign(1, rng.NormFloat64())
		}
	}
	at := make([][]float64, 5)
	for i := range at {
		at[i] = slices.Clone(z)
		if at[i][k] -= inwards * float64(back+i%3); i >= 3 {
			t.Ops.Axpy(1, shake, at[i])
		}
	}
	p, err := evaluate(t, scale, at...)
	if err != nil {
		return nil, err
	}
	n := &neck{coordinate: k, inwards: inwards, rise: p[0].logp - p[1].logp}
	if n.bend = math.Abs(p[1].logp - p[2].logp - n.rise); !(n.bend < 0.5*n.rise) {
		return nil, nil
	}
	growth := n.rise
	for j := range shake {
		if ratio := (p[3].grad[j] - p[0].grad[j]) / (p[4].grad[j] - p[1].grad[j]); j != k && ratio > 1.5 {
			growth, n.squeezed = growth-math.Log(ratio)/2, append(n.squeezed, j)
		}
	}
	if !(growth > 0.1) {
		return nil, nil
	}
	return n, nil
}
