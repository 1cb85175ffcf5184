package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/step"
)

const (
	// residualSteps is how many steps a round takes on its new component alone.
	residualSteps = 16
	// weighingDraws is how many draws of each component weigh a round's mixture.
	weighingDraws = 16
	// leastWeight is the weight under which a component is dropped.
	leastWeight = 1e-6
)

// assessed is a mixture with a pilot sample from it, if there has been time for one.
type assessed struct {
	mix      step.Mix
	pilot    *importance.Sample
	estimate importance.Estimate
}

// assess estimates m's ELBO and KL divergence on fresh draws.
func assess(st *step.Stepper, m step.Mix) (assessed, error) {
	pilot, err := importance.Pilot(st, m)
	if err != nil {
		return assessed{}, err
	}
	return assessed{m, pilot, pilot.Estimate()}, nil
}

// round fits the seed to the residual, weighs it and refines the whole mixture. It
// returns the result, or the mixture as it was if the ELBO on fresh draws has fallen.
func round(st *step.Stepper, now assessed, seed proposal) (assessed, Round, error) {
	c, share, err := fitResidual(st, now, seed)
	if err != nil {
		return now, Round{}, err
	}
	gap, err := dualityGap(st, now, c)
	if err != nil {
		return now, Round{}, err
	}
	m, err := correctWeights(st, now.mix.With(c, share), weighingDraws)
	if err != nil {
		return now, Round{}, err
	}
	// One more component disturbs a large mixture less, and a step of it costs more.
	refineSteps := max(4-len(m.Weights)/8, 3)
	for i := range refineSteps {
		var average step.Average
		if m, average, err = st.Refine(m, step.Stride{Rate: 0.5 - 0.25*float64(i)/float64(refineSteps)}); err != nil {
			return now, Round{}, err
		}
		if st.Exact(average) {
			break
		}
	}
	next, err := assess(st, prune(m))
	if err != nil {
		return now, Round{}, err
	}
	before, after := now.estimate.ELBO, next.estimate.ELBO
	// Noise excuses a fall, but not a large one.
	accepted := after.Mean >= before.Mean-min(2*math.Hypot(before.StdErr(), after.StdErr()), 0.1)
	if !accepted {
		// A lucky estimate of the old ELBO must not bar the next rounds too.
		if next, err = assess(st, now.mix); err != nil {
			return now, Round{}, err
		}
	}
	return next, Round{Gap: gap, Accepted: accepted}, nil
}

// fitResidual steps the seed c up the ELBO of (1-share)·q + share·c. Where q dominates that
// is the residual ELBO, and where c does it is c's own ELBO, so c cannot run away.
// Once c has found its feet the share is fitted too, so that c can stay in a thin tail.
func fitResidual(st *step.Stepper, now assessed, seed proposal) (family.Component, float64, error) {
	c, share := seed.component, seed.share
	for i := range residualSteps {
		with := now.mix.With(c, share)
		moved, averages, err := st.Step([]family.Component{c}, step.Objective{Reference: with.Density}, step.Stride{Rate: 0.5})
		if err != nil {
			return nil, 0, err
		}
		if change := averages[0].Mean - now.estimate.ELBO.Mean; i >= residualSteps/4 && !seed.atMode && !math.IsNaN(change) {
			share = min(max(share*math.Exp(min(max(change/2, -1), 1)), 1e-5), 0.5)
		}
		if c = moved[0]; st.Exact(averages[0]) {
			break
		}
	}
	return c, share, nil
}

// dualityGap returns the duality gap of c: E_c[log p - log q] less the ELBO of q.
func dualityGap(st *step.Stepper, now assessed, c family.Component) (float64, error) {
	average, err := st.Measure(c, step.Objective{Reference: now.mix.Density}, max(now.pilot.Len()/32, 8))
	return average.Mean - now.estimate.ELBO.Mean, err
}

// prune drops the components that have next to no weight.
func prune(m step.Mix) step.Mix {
	weights := slices.Clone(m.Weights)
	for k, w := range weights {
		if w < leastWeight {
			weights[k] = 0
		}
	}
	return m.Reweighted(weights)
}
