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
	"github.com/boostvi/boostvi/internal/simd"
)

// ImproperError says that the target has no finite integral, as far as can be told.
type ImproperError struct{ Coordinate string }

func (e ImproperError) Error() string {
	return fmt.Sprintf("the density does not fall away along %s, so the target looks flat or improper; "+
		"give that parameter a proper prior, or set Scale if it really is that large", e.Coordinate)
}

// Gradient returns an error if the gradient disagrees with the values at draws
// from c. GradientAt names the coordinate but is slow, so it runs only at
// draws where the slope along one line is off by enough to matter.
func Gradient(t *target.Evaluator, source target.Source, rng *rand.Rand, c family.Component) error {
	const points, reach = 4, 1e-4
	if !t.HasGradient {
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
		if math.Abs(claimed-measured) > 0.02+0.002*math.Abs(measured) {
			suspects = append(suspects, dense.Row(draws, i))
		}
	}
	// The full check takes some ten values for each coordinate, outside the counts.
	if len(suspects) < 2 || t.Budget.Allow(20*t.Dim) != nil {
		return nil
	}
	var wrong error
	for _, point := range suspects[:2] {
		if wrong = GradientAt(t.Target, point); wrong == nil {
			return nil
		}
	}
	return errors.New(strings.TrimPrefix(wrong.Error(), "vi: "))
}

// FallsAway looks very far from c: the way that it has come and, in modest
// dimensions, along every axis. A proper density is far lower there.
func FallsAway(t *target.Evaluator, c family.Component) error {
	const far, leastFall = 1e8, 5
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
		t.Ops.Axpy(far/sds, location, dense.Row(z, 1))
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
	for i, v := range logp {
		if i == 0 || !(v > logp[0]-leastFall && dense.Finite(logp[0])) {
			continue
		}
		if i > 1 {
			furthest = (i - 2) / 2
		}
		return ImproperError{t.Name(furthest)}
	}
	return nil
}
