package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// improperError says that the target has no finite integral, as far as can be told.
type improperError struct{ coordinate string }

func (e improperError) Error() string {
	return fmt.Sprintf("the density does not fall away along %s, so the target looks flat or improper; "+
		"give that parameter a proper prior, or set Scale if it really is that large", e.coordinate)
}

// vet looks for the faults that no number of components would mend. It is given the
// first component and the error that ended its fit, and returns the error to report.
func (e *Engine) vet(best settled, err error) error {
	if errors.As(err, new(improperError)) {
		// A wrong gradient can make a proper target look improper.
		start := family.Guess{Location: make([]float64, e.Dim), Scale: e.scale}
		e.NearStart(start.Location, 0, false)
		if c, refusal := (family.Diagonal{}).Start(e.Ops, start); refusal == nil {
			if wrong := e.checkGradient(c); wrong != nil {
				return wrong
			}
		}
	}
	if err != nil {
		return err
	}
	if err := e.checkGradient(best.component); err != nil || e.Exact(best.score) {
		return err
	}
	return e.checkFallsAway(best.component)
}

// checkGradient returns an error if the gradient disagrees with the values at draws
// from c. Options.CheckGradient names the coordinate but is slow, so it runs only at
// draws where the slope along one line is off by enough to matter.
func (e *Engine) checkGradient(c family.Component) error {
	const points, reach = 4, 1e-4
	if !e.HasGradient {
		return nil
	}
	if err := e.Allow(3 * points); err != nil {
		return err
	}
	draws, grad, z := dense.New(2*points, e.Dim), dense.New(3*points, e.Dim), dense.New(3*points, e.Dim)
	family.Draw(c, draws, dense.Rows(grad, 0, 2*points), 1, e.Rand.Uint64())
	for i := range points {
		e.Ops.Axpy(-1, c.Location(), dense.Row(draws, points+i))
		for side := range 3 {
			copy(dense.Row(z, 3*i+side), dense.Row(draws, i))
			e.Ops.Axpy(reach*float64(side-1), dense.Row(draws, points+i), dense.Row(z, 3*i+side))
		}
	}
	logp := make([]float64, z.Rows)
	if err := e.Finder.Source.Eval(logp, grad, z); err != nil {
		return err
	}
	var suspects [][]float64
	for i := range points {
		claimed, measured := e.Ops.Dot(dense.Row(grad, 3*i+1), dense.Row(draws, points+i)), (logp[3*i+2]-logp[3*i])/(2*reach)
		if math.Abs(claimed-measured) > 0.02+0.002*math.Abs(measured) {
			suspects = append(suspects, dense.Row(draws, i))
		}
	}
	// The full check takes some ten values for each coordinate, outside the counts.
	if len(suspects) < 2 || e.Allow(20*e.Dim) != nil {
		return nil
	}
	var wrong error
	for _, point := range suspects[:2] {
		if wrong = e.options.CheckGradient(point); wrong == nil {
			return nil
		}
	}
	return errors.New(strings.TrimPrefix(wrong.Error(), "vi: "))
}

// checkFallsAway looks very far from c: the way that it has come and, in modest
// dimensions, along every axis. A proper density is far lower there.
func (e *Engine) checkFallsAway(c family.Component) error {
	const far, leastFall = 1e8, 5
	location, scale := c.Location(), c.Scale()
	axes := e.Dim
	if axes > alwaysFull || e.Tall() {
		axes = 0
	}
	z := dense.Of(2+2*axes, e.Dim, slices.Repeat(location, 2+2*axes))
	if err := e.Allow(z.Rows); err != nil {
		return err
	}
	furthest := 0
	for j, m := range location {
		if math.Abs(m/scale[j]) > math.Abs(location[furthest]/scale[furthest]) {
			furthest = j
		}
	}
	if sds := math.Abs(location[furthest] / scale[furthest]); sds > 1e-100 {
		e.Ops.Axpy(far/sds, location, dense.Row(z, 1))
	} else {
		dense.Row(z, 1)[0] += far * scale[0]
	}
	for j := range axes {
		dense.Row(z, 2+2*j)[j] += far * scale[j]
		dense.Row(z, 3+2*j)[j] -= far * scale[j]
	}
	logp := make([]float64, z.Rows)
	if err := e.Eval(logp, simd.Matrix{}, z); err != nil {
		return err
	}
	for i, v := range logp {
		if i == 0 || !(v > logp[0]-leastFall && dense.Finite(logp[0])) {
			continue
		}
		if i > 1 {
			furthest = (i - 2) / 2
		}
		return improperError{e.Name(furthest)}
	}
	return nil
}
