package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/dense"
	"github.com/boostvi/boostvi/internal/family"
)

// WrongGradient returns an error if the target's gradient disagrees with its values
// at each of three draws from m. check is vi.CheckGradient, which names the
// coordinate. It is slow, so it runs only if slopes along one line disagree first.
func (e *Engine) WrongGradient(m Mix, check func(z []float64) error) error {
	const points, reach = 3, 1e-4
	if !e.HasGradient || e.Allow(3*points) != nil {
		return nil
	}
	c := m.Components[slices.Index(m.Weights, slices.Max(m.Weights))]
	z, grad, line := dense.New(3, e.Dim), dense.New(3, e.Dim), dense.New(2, e.Dim)
	logp := make([]float64, 3)
	var wrong error
	for range points {
		family.Draw(c, line, dense.Rows(grad, 0, 2), 1, e.Rand.Uint64())
		point, direction := dense.Row(line, 0), dense.Row(line, 1)
		e.Ops.Axpy(-1, c.Location(), direction)
		for i := range 3 {
			copy(dense.Row(z, i), point)
			e.Ops.Axpy(reach*float64(i-1), direction, dense.Row(z, i))
		}
		if e.Eval(logp, grad, z) != nil {
			return nil
		}
		claimed, measured := e.Ops.Dot(dense.Row(grad, 1), direction), (logp[2]-logp[0])/(2*reach)
		if !(math.Abs(claimed-measured) > 1e-3*(1+math.Abs(measured))) {
			return nil
		}
		if wrong = check(point); wrong == nil {
			return nil
		}
	}
	return errors.New(strings.TrimPrefix(wrong.Error(), "vi: "))
}

// Blame returns the likely cause of an error from First: a wrong gradient can make
// a proper target look improper.
func (e *Engine) Blame(err error, check func(z []float64) error) error {
	if !errors.As(err, new(improperError)) {
		return err
	}
	location := make([]float64, e.Dim)
	e.NearStart(location, 0, false)
	c, refusal := family.Diagonal{}.Start(e.Ops, family.Guess{Location: location, Scale: e.scale})
	if refusal != nil {
		return err
	}
	if wrong := e.WrongGradient(e.Single(c), check); wrong != nil {
		return fmt.Errorf("the fit ran away, probably because %w", wrong)
	}
	return err
}
