// Package vet looks for the faults of a target that no fit could mend: a wrong
// gradient, and a density with no finite integral.
package vet

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Gradient returns an error if the gradient disagrees with the values at draws
// from c. GradientAt names the coordinate but is slow, so it runs only at
// draws where the slope along one line is off by enough to matter. A gradient has rounding
// errors of its own, which the values do not show, so a smaller fault is let pass there too.
func Gradient(t *target.Evaluator, source target.Source, rng *rand.Rand, c family.Component) error {
	const points, reach, matters = 4, 1e-4, 0.002
	if !t.HasGradient || target.HasExactGradient(t.Target) {
		return nil
	}
	if err := t.Budget.Allow(3 * points); err != nil {
		return err
	}
	draws, grad, z := dense.New(2*points, t.Dim), dense.New(3*points, t.Dim), dense.New(3*points, t.Dim)
	family.Draw(c, draws, dense.Rows(grad, 0, 2*points), 1, rng.Uint64())
	for i := range points {
		t.Ops.Axpy(-1, c.Location(), dense.Row(draws, points+i))
		for side := range 3 {
			copy(dense.Row(z, 3*i+side), dense.Row(draws, i))
			t.Ops.Axpy(reach*float64(side-1), dense.Row(draws, points+i), dense.Row(z, 3*i+side))
		}
	}
	logp := make([]float64, z.Rows)
	if err := source.Eval(logp, grad, z); err != nil {
		return err
	}
	var suspects [][]float64
	for i := range points {
		claimed, measured := t.Ops.Dot(dense.Row(grad, 3*i+1), dense.Row(draws, points+i)), (logp[3*i+2]-logp[3*i])/(2*reach)
		if math.Abs(claimed-measured) > 0.02+matters*math.Abs(measured) {
			suspects = append(suspects, dense.Row(draws, i))
		}
	}
	// The full check takes some ten values for each coordinate, outside the counts.
	if len(suspects) < 2 || t.Budget.Allow(20*t.Dim) != nil {
		return nil
	}
	var wrong error
	for _, point := range suspects[:2] {
		if wrong = gradientWithin(t.Target, point, matters); wrong == nil {
			return nil
		}
	}
	return errors.New(strings.TrimPrefix(wrong.Error(), "vi: "))
}

// Fitted returns an error if the first component of a fit shows that the target has no
// finite integral, or none that float64 can resolve. A component that seems to be exact
// leaves less to look for.
func Fitted(t *target.Evaluator, c family.Component, exact bool) error {
	centre, err := evaluate(t, c.Scale(), c.Location())
	if err != nil {
		return err
	}
	if err := resolves(t, c, centre[0]); err != nil || exact {
		return err
	}
	return fallsAway(t, c)
}

// point is the log density and its gradient somewhere.
type point struct {
	logp    float64
	z, grad []float64
}

func evaluate(t *target.Evaluator, scale []float64, at ...[]float64) ([]point, error) {
	logp, z, grad := make([]float64, len(at)), dense.Of(len(at), t.Dim, slices.Concat(at...)), dense.New(len(at), t.Dim)
	err := t.Slopes(t, logp, grad, z, scale)
	points := make([]point, len(at))
	for i := range points {
		points[i] = point{logp[i], dense.Row(z, i), dense.Row(grad, i)}
	}
	return points, err
}

// resolves returns an error if rounding would make c look better than it is: because it has
// stalled far from the mass, where log p is so large that all its draws get one value, or
// because it sits on a mode so narrow that they are all one point.
func resolves(t *target.Evaluator, c family.Component, centre point) error {
	const roundsToANat, farOut = 0x1p52, 1e3 // sds
	narrow, onMode := -1, true
	for j, s := range c.Scale() {
		sds := math.Abs(centre.grad[j] * s)
		if math.Abs(centre.logp) > roundsToANat && sds > farOut {
			return fmt.Errorf("the fit has stalled far from the target's mass along %s, where the log density is %.3g and rounding hides its changes; "+
				"centre or rescale that parameter, or set Starts", t.Name(j), centre.logp)
		}
		if s < spacingAt(centre.z[j]) {
			narrow = j
		} else if !(sds < 0.1) {
			onMode = false
		}
	}
	if narrow >= 0 && onMode {
		return ImproperError{Coordinate: t.Name(narrow), cause: unresolved}
	}
	return nil
}
