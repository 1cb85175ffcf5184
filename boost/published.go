package boost

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Published selects the algorithm of Locatello et al. (2018). The zero value works.
//
// Round 0 is plain variational inference. Each later round t finds the component s
// that maximises the residual ELBO, E_s[log p] + λ·H(s) - E_s[log q], and mixes it
// into q. There is one round for each of Settings.MaxComponents, with no refinement,
// and no round is undone. A search for modes follows, but only to inform the verdict.
type Published struct {
	// Step is how the new component is weighted.
	Step StepRule
	// Lambda returns the positive weight λ of the entropy in round t, from 1. Nil
	// means 1/√(t+1).
	Lambda func(t int) float64
	// GapTolerance, unless zero, stops the fit when the size of the duality gap, the estimated
	// KL divergence and the share of the mass in modes left out are all under it.
	GapTolerance float64

	// The residual ELBO often has no maximum, so components are bounded in terms of
	// the first. The location stays within Radius of the first's, counted as the sds
	// over which a normal density would fall as far as the first's does. Each
	// coordinate's scale stays between MinScale and MaxScale times the first's. Zeros
	// mean 2, 0.2 and 1. Round.OnBound reports a component that ended on these bounds.
	Radius, MinScale, MaxScale float64
}

// StepRule is how the published algorithm weights a new component.
type StepRule int

const (
	// FullyCorrective refits all the weights, and drops those that reach zero.
	FullyCorrective StepRule = iota
	// LineSearch gives the new component the weight that minimises the KL divergence.
	LineSearch
	// FixedStep gives it the weight 2/(t+2) in round t.
	FixedStep
)

// String names the rule.
func (s StepRule) String() string {
	if s < FullyCorrective || s > FixedStep {
		return fmt.Sprintf("StepRule(%d)", int(s))
	}
	return [...]string{"fully corrective", "line search", "fixed step"}[s]
}

func (p *Published) bounds() (radius, minScale, maxScale float64) {
	return cmp.Or(p.Radius, 2), cmp.Or(p.MinScale, 0.2), cmp.Or(p.MaxScale, 1)
}

func (p *Published) check() error {
	if p.Step < FullyCorrective || p.Step > FixedStep {
		return fmt.Errorf("the setting Published.Step is %d, which is no step rule", int(p.Step))
	}
	if _, least, most := p.bounds(); least > most {
		return fmt.Errorf("the setting Published.MinScale, %v, is above MaxScale, %v", least, most)
	}
	return nil
}

// boostAsPublished runs the published algorithm from round 1.
func (b *booster) boostAsPublished() (StopReason, error) {
	p, st, first := b.settings.Published, b.problem.Stepper, b.current.mix.Components[0]
	drawsEach := max(b.current.pilot.Len()/4, 16)
	for range b.rule.limit - len(b.current.mix.Components) {
		t, now := len(b.history.rounds), b.current
		lambda := 1 / math.Sqrt(float64(t+1))
		if p.Lambda != nil {
			if lambda = p.Lambda(t); !(lambda > 0 && dense.Finite(lambda)) {
				return "", fmt.Errorf("the setting Published.Lambda gave %v in round %d; it must be positive and finite", lambda, t)
			}
		}
		c, onBound, err := p.maximiseRELBO(st, now, first, lambda)
		if err != nil {
			return "", err
		}
		gap, err := dualityGap(st, now, c)
		if err != nil {
			return "", err
		}
		if p.closesGap(gap, now.estimate) {
			if err := b.searchModes(); err != nil {
				return "", err
			}
			if b.search.pendingShare(now) < p.GapTolerance {
				b.record(Round{Gap: gap, OnBound: onBound})
				return Converged, nil
			}
		}
		share := 2 / float64(t+2)
		if p.Step == LineSearch {
			if share, err = searchLine(st, now.mix, c, drawsEach); err != nil {
				return "", err
			}
		}
		m := now.mix.With(c, share)
		if p.Step == FullyCorrective {
			if m, err = correctWeights(st, m, drawsEach); err != nil {
				return "", err
			}
		}
		next, err := assess(st, m)
		if err != nil {
			return "", err
		}
		b.current = next
		b.record(Round{Gap: gap, Accepted: true, OnBound: onBound})
	}
	return ComponentLimit, b.searchModes()
}

// closesGap reports whether a duality gap meets the tolerance. The gap of the best component
// bounds the KL divergence from above. So a gap under the estimated divergence, as a negative
// one is, shows only that the round's component was not the best.
func (p *Published) closesGap(gap float64, estimate importance.Estimate) bool {
	return p.GapTolerance > 0 && math.Abs(gap) < p.GapTolerance && estimate.KL < p.GapTolerance
}

// maximiseRELBO is the Frank-Wolfe oracle: projected natural-gradient ascent of the
// residual ELBO, within bounds around the first component.
func (p *Published) maximiseRELBO(st *step.Stepper, now assessed, first family.Component, lambda float64) (c family.Component, onBound bool, err error) {
	const steps = 40
	seed, err := seedAtResidual(st, now, false)
	if err != nil {
		return nil, false, err
	}
	c = seed.component
	objective := step.Objective{Reference: now.mix.Density, Lambda: lambda}
	for i := 0; ; i++ {
		if c, onBound, err = p.project(c, first); err != nil || i == steps {
			return c, onBound, err
		}
		moved, _, err := st.Step([]family.Component{c}, objective, step.Stride{Rate: min(0.5, 6/float64(i+1))})
		if err != nil {
			return nil, false, err
		}
		c = moved[0]
	}
}

// project returns c within its bounds around first, and whether it had left them.
func (p *Published) project(c, first family.Component) (family.Component, bool, error) {
	radius, minScale, maxScale := p.bounds()
	location, outside := within(first, c.Location(), radius)
	stretch, room := slices.Clone(c.Scale()), math.Inf(1)
	for j, unit := range first.Scale() {
		room = min(room, maxScale*unit/stretch[j])
		stretch[j] = min(max(stretch[j], minScale*unit), maxScale*unit) / stretch[j]
		outside = outside || stretch[j] != 1
	}
	if !outside {
		return c, false, nil
	}
	if c.Family().Dense() {
		// Stretching coordinates apart would turn the component off a correlated target's
		// ridge, so they share one factor, and the upper bound comes first.
		stretch = dense.Filled(len(stretch), min(slices.Max(stretch), room))
	}
	c, err := c.Moved(location, stretch)
	return c, true, err
}

// within draws point towards c's location until c's log density there is at most
// radius²/2 under its peak, and reports whether it had to.
func within(c family.Component, point []float64, radius float64) ([]float64, bool) {
	centre := c.Location()
	pair := dense.Of(2, len(point), slices.Concat(centre, point))
	trial, logq := dense.Row(pair, 1), make([]float64, 2)
	inside := func(fraction float64) bool {
		for j, m := range centre {
			trial[j] = m + fraction*(point[j]-m)
		}
		c.Density().LogDensity(logq, nil, dense.Wrap(pair))
		return logq[0]-logq[1] <= radius*radius/2
	}
	if inside(1) {
		return point, false
	}
	fraction := 0.0
	for stride := 0.5; stride > 1e-4; stride /= 2 {
		if inside(fraction + stride) {
			fraction += stride
		}
	}
	inside(fraction)
	return trial, true
}
