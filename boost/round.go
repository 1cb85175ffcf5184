package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/engine"
	"github.com/boostvi/boostvi/internal/infer/family"
)

const (
	// residualSteps is how many steps a round takes on its new component alone.
	residualSteps = 16
	// weighingDraws is how many draws of each component weigh a round's mixture.
	weighingDraws = 16
	// leastWeight is the weight under which a component is dropped.
	leastWeight = 1e-6
)

// round proposes a component, weighs it, refines the whole mixture, and keeps the
// result unless its ELBO on fresh draws has fallen.
func (r *run) round() error {
	c, share, err := r.seed()
	if err != nil {
		return err
	}
	c, share, err = r.fitResidual(c, share)
	if err != nil {
		return err
	}
	gap, err := r.gap(c)
	if err != nil {
		return err
	}
	m, err := r.correctWeights(r.With(r.current.Mix, c, share), weighingDraws)
	if err != nil {
		return err
	}
	// One more component disturbs a large mixture less, and a step of it costs more.
	refineSteps := max(4-len(m.Weights)/8, 3)
	for i := range refineSteps {
		var score engine.Score
		if m, score, err = r.Refine(m, engine.Stride{Rate: 0.5 - 0.25*float64(i)/float64(refineSteps)}); err != nil {
			return err
		}
		if r.Exact(score) {
			break
		}
	}
	next, err := r.assess(r.prune(m))
	if err != nil {
		return err
	}
	before, after := r.current.Score, next.Score
	// Noise excuses a fall, but not a large one.
	accepted := after.Mean >= before.Mean-min(2*math.Hypot(before.StdErr(), after.StdErr()), 0.1)
	if !accepted {
		// A lucky estimate of the old ELBO must not bar the next rounds too.
		if next, err = r.assess(r.current.Mix); err != nil {
			return err
		}
	}
	if len(r.waiting) > 0 {
		r.waiting = r.waiting[1:]
	}
	r.current, r.report = next, nil
	r.record(Round{Gap: gap, Accepted: accepted})
	return nil
}

// fitResidual steps c up the ELBO of (1-share)·q + share·c. Where q dominates that
// is the residual ELBO, and where c does it is c's own ELBO, so c cannot run away.
// Once c has found its feet the share is fitted too, so that c can stay in a thin tail.
func (r *run) fitResidual(c family.Component, share float64) (family.Component, float64, error) {
	for i := range residualSteps {
		with := r.With(r.current.Mix, c, share)
		moved, scores, err := r.Step([]family.Component{c}, engine.Objective{Reference: with.Density}, engine.Stride{Rate: 0.5})
		if err != nil {
			return nil, 0, err
		}
		if change := scores[0].Mean - r.current.Score.Mean; i >= residualSteps/4 && len(r.waiting) == 0 && !math.IsNaN(change) {
			share = min(max(share*math.Exp(min(max(change/2, -1), 1)), 1e-5), 0.5)
		}
		if c = moved[0]; r.Exact(scores[0]) {
			break
		}
	}
	return c, share, nil
}

// gap returns the duality gap of c: E_c[log p - log q] less the ELBO of q.
func (r *run) gap(c family.Component) (float64, error) {
	score, err := r.Measure(c, engine.Objective{Reference: r.current.Density}, max(r.current.survey.Len()/32, 8))
	return score.Mean - r.current.Score.Mean, err
}

// prune drops the components that have next to no weight.
func (r *run) prune(m engine.Mix) engine.Mix {
	weights := slices.Clone(m.Weights)
	for k, w := range weights {
		if w < leastWeight {
			weights[k] = 0
		}
	}
	return r.NewMix(weights, m.Components)
}
