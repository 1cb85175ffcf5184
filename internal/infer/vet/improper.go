package vet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// ImproperError says that the target has no finite integral, as far as can be told, or
// none that float64 can resolve.
type ImproperError struct {
	Coordinate string
	cause      cause
	value      float64 // of a scale that collapses, or NaN
}

type cause int

const (
	flat       cause = iota // along the coordinate's axis
	ridge                   // along a direction that the coordinate is part of
	collapse                // the coordinate is a scale that shrinks without limit
	unresolved              // the target is narrower than the spacing of float64
)

func (e ImproperError) Error() string {
	switch e.cause {
	case ridge:
		return fmt.Sprintf("the density does not fall away when %s moves together with other parameters, so the target looks flat or improper; "+
			"give them proper priors, or drop one that the others can stand in for", e.Coordinate)
	case collapse:
		toward := "moves on"
		if !math.IsNaN(e.value) {
			toward = fmt.Sprintf("goes to %.2g and beyond", e.value)
		}
		return fmt.Sprintf("the density keeps rising as %s %s, so the target looks improper; the model may fit its data exactly, "+
			"as when all the observations are equal; give %[1]s a prior that rules that out", e.Coordinate, toward)
	case unresolved:
		return fmt.Sprintf("the target is too narrow along %s for float64 to resolve where it lies; centre or rescale that parameter", e.Coordinate)
	}
	return fmt.Sprintf("the density does not fall away along %s, so the target looks flat or improper; give that parameter a proper prior", e.Coordinate)
}

// leastFall, in nats, counts as having left the mass.
const leastFall = 5

// fallDistance returns the first of step, 10·step, 100·step, ... at which the density is
// well below that at location, along direction. It returns +Inf unless the density then
// goes on falling at least as 1/distance, as one with a finite integral must.
func fallDistance(t *target.Evaluator, location, direction []float64, step float64) (float64, error) {
	const furthest, batch = 1e150, 8
	z, logp := dense.New(1+batch, t.Dim), make([]float64, 1+batch)
	distance, last, lastFall := math.Inf(1), math.NaN(), 0.0
	for step < furthest {
		steps := make([]float64, z.Rows)
		for i := range steps {
			if copy(dense.Row(z, i), location); i > 0 {
				steps[i], step = step, 10*step
				t.Ops.Axpy(steps[i], direction, dense.Row(z, i))
			}
		}
		if err := t.Budget.Allow(z.Rows); err != nil {
			return 0, err
		}
		if err := t.Eval(logp, simd.Matrix{}, z); err != nil {
			return 0, err
		}
		if !dense.Finite(logp[0]) { // nothing shows a fall
			return math.Inf(1), nil
		}
		for i, v := range logp[1:] {
			if math.IsNaN(v) && last > logp[0]+100 { // it rose until it overflowed
				return math.Inf(1), nil
			}
			if !(v > logp[0]-leastFall) {
				distance = min(distance, steps[1+i])
			}
			if !(v > logp[0]-1e12) {
				return distance, nil
			}
			last, lastFall = v, last-v
		}
	}
	if lastFall < 0.999*math.Ln10 {
		return math.Inf(1), nil
	}
	return distance, nil
}

// width returns the greater of the two distances at which the density falls along axis j.
func width(t *target.Evaluator, location []float64, j int, step float64) (float64, error) {
	axis, widest := make([]float64, t.Dim), 0.0
	for _, axis[j] = range []float64{1, -1} {
		distance, err := fallDistance(t, location, axis, max(step, 1e-150))
		if err != nil {
			return 0, err
		}
		widest = max(widest, distance)
	}
	return widest, nil
}

// flatAlong returns the error for an axis along which the density does not fall from a
// fit's location, if that is so from the origin too. Otherwise the fit has only strayed.
func flatAlong(t *target.Evaluator, j int) error {
	width, err := width(t, make([]float64, t.Dim), j, 1)
	if err == nil && math.IsInf(width, 1) {
		return ImproperError{Coordinate: t.Name(j)}
	}
	return err
}

// Watch follows a component while it is optimised, and tells a target that has no finite
// integral from one that is merely far wider or narrower than the start.
type Watch struct {
	target *target.Evaluator
	limit  []float64 // of each scale, beyond which the target is probed
}

// runaway is the growth of a scale that calls for a probe.
const runaway = 1e10

// NewWatch starts at c. The given scales are those that the user expects.
func NewWatch(t *target.Evaluator, c family.Component, scale []float64) *Watch {
	limit := make([]float64, t.Dim)
	for j, s := range c.Scale() {
		limit[j] = runaway * max(min(s, runaway*scale[j]), scale[j])
	}
	return &Watch{t, limit}
}

// ErrStuck means that a component has strayed, or become too narrow for float64 to move
// it. That may be only the neck of a funnel, so it is no fault of the target.
var ErrStuck = errors.New("the component is stuck")

// spacingAt returns the least scale that can be worked with around x.
func spacingAt(x float64) float64 { return max(1e-15*math.Abs(x), 1e-140) }

// Check returns an [ImproperError] if c has spread or moved beyond all bounds, and the
// target's values bear that out, or else [ErrStuck] or nil.
func (w *Watch) Check(c family.Component) error {
	t, location := w.target, c.Location()
	for j, s := range c.Scale() {
		spacing := spacingAt(location[j])
		if spacing <= s && s <= w.limit[j] {
			continue
		}
		width, err := width(t, location, j, max(1e-8*s, spacing/4))
		switch proper := target.HasProperPrior(t.Target); {
		case err != nil:
			return err
		case math.IsInf(width, 1) && !proper:
			return cmp.Or(flatAlong(t, j), ErrStuck)
		case s < spacing && width < 100*spacing:
			return ErrStuck
		case s > 1e6*width && proper:
			return ImproperError{Coordinate: t.Name(j), cause: unresolved}
		case s > 1e6*width:
			return ImproperError{Coordinate: t.Name(j), cause: ridge}
		}
		w.limit[j] = max(w.limit[j], runaway*s)
	}
	return nil
}

// fallsAway looks very far from c: the way that it has come and, in modest dimensions,
// along every axis. A proper density is far lower there, or else falls further out.
func fallsAway(t *target.Evaluator, c family.Component) error {
	const far = 1e8
	if target.HasProperPrior(t.Target) {
		return nil
	}
	location, scale := c.Location(), c.Scale()
	axes := t.Dim
	if !t.Plan.ProbeAxes {
		axes = 0
	}
	z := dense.Of(2+2*axes, t.Dim, slices.Repeat(location, 2+2*axes))
	if err := t.Budget.Allow(z.Rows); err != nil {
		return err
	}
	furthest := 0
	for j, m := range location {
		if math.Abs(m/scale[j]) > math.Abs(location[furthest]/scale[furthest]) {
			furthest = j
		}
	}
	if sds := math.Abs(location[furthest] / scale[furthest]); sds > 1e-100 {
		t.Ops.Axpy(max(far/sds, 1e3), location, dense.Row(z, 1))
	} else {
		dense.Row(z, 1)[0] += far * scale[0]
	}
	for j := range axes {
		dense.Row(z, 2+2*j)[j] += far * scale[j]
		dense.Row(z, 3+2*j)[j] -= far * scale[j]
	}
	logp := make([]float64, z.Rows)
	if err := t.Eval(logp, simd.Matrix{}, z); err != nil {
		return err
	}
	// The axes come first, since they name the parameter at fault.
	for i := len(logp) - 1; i > 0; i-- {
		if !(logp[i] > logp[0]-leastFall && dense.Finite(logp[0])) {
			continue
		}
		if i == 1 { // rounding would soon lead off a ridge, so this probe goes no further
			return ImproperError{Coordinate: t.Name(furthest)}
		}
		width, err := width(t, location, (i-2)/2, far*scale[(i-2)/2])
		if err != nil {
			return err
		}
		if math.IsInf(width, 1) {
			return flatAlong(t, (i-2)/2)
		}
		logp[1] = math.Inf(-1) // c is far too narrow to judge from
	}
	return nil
}
