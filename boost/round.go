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

// round fits the seeds to the residual, weighs them and refines the whole mixture. It
// returns the result, or the mixture as it was if the ELBO on fresh draws has fallen.
func round(st *step.Stepper, now assessed, seeds []proposal) (assessed, Round, error) {
	m, err := fitResidual(st, now, seeds)
	if err != nil {
		return now, Round{}, err
	}
	gap, err := dualityGap(st, now, m.Components[len(m.Components)-1])
	if err != nil {
		return now, Round{}, err
	}
	if m, err = correctWeights(st, m, weighingDraws); err != nil {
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
	accepted := isNoWorse(next.estimate, now.estimate)
	if !accepted {
		// A lucky estimate of the old ELBO must not bar the next rounds too.
		if next, err = assess(st, now.mix); err != nil {
			return now, Round{}, err
		}
	}
	return next, Round{Gap: gap, Accepted: accepted}, nil
}

// isNoWorse compares two mixtures by their ELBOs. Noise excuses a fall, but not a large one.
func isNoWorse(after, before importance.Estimate) bool {
	gain, noise := after.ELBO.Mean-before.ELBO.Mean, 2*math.Hypot(before.ELBO.StdErr(), after.ELBO.StdErr())
	if (fellOverCliff(after) || fellOverCliff(before)) && math.Abs(gain) < noise {
		// The ELBO would favour any mixture that keeps clear of the cliff, however little it covers.
		return after.ESS >= before.ESS && after.ELBO.Valid >= before.ELBO.Valid
	}
	return gain >= -min(noise, 0.1)
}

// fellOverCliff reports whether an ELBO hangs on a few draws where the density is vanishingly small.
// Its standard error is then about as large as its whole distance from log Z.
func fellOverCliff(e importance.Estimate) bool {
	return e.ELBO.StdErr() > max(1, (e.LogZ-e.ELBO.Mean)/4)
}

// fitResidual steps each seed c up the ELBO of the mixture of q and the seeds, and returns
// that mixture. Where q dominates that is c's residual ELBO, and where c does it is c's own
// ELBO, so c cannot run away. Once c has found its feet its share is fitted too, so that
// it can stay in a thin tail.
func fitResidual(st *step.Stepper, now assessed, seeds []proposal) (step.Mix, error) {
	components, shares := make([]family.Component, len(seeds)), make([]float64, len(seeds))
	for k, seed := range seeds {
		components[k], shares[k] = seed.component, seed.share
	}
	together := func() step.Mix {
		weights := slices.Clone(now.mix.Weights)
		for _, share := range shares {
			weights = append(weights, share/(1-share))
		}
		return step.NewMix(st.Target.Backend, weights, slices.Concat(now.mix.Components, components))
	}
	for i := range residualSteps {
		moved, averages, err := st.Step(components, step.Objective{Reference: together().Density}, step.Stride{Rate: 0.5})
		if err != nil {
			return step.Mix{}, err
		}
		for k, average := range averages {
			if change := average.Mean - now.estimate.ELBO.Mean; i >= residualSteps/4 && !seeds[k].massKnown && !math.IsNaN(change) {
				shares[k] = min(max(shares[k]*math.Exp(min(max(change/2, -1), 1)), 1e-5), 0.5)
			}
		}
		if components = moved; len(seeds) == 1 && st.Exact(averages[0]) {
			break
		}
	}
	return together(), nil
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
