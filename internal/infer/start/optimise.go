package start

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/vet"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// optimum is a component with its ELBO.
type optimum struct {
	component family.Component
	elbo      step.Average
	converged bool
	// gain is how far the ELBO rose from the first step.
	gain float64
}

// optimise steps c, with a multiple of the usual draws, until its ELBO stops rising.
// On an error it returns c as it then is.
func optimise(p Problem, c family.Component, draws int) (optimum, error) {
	t := p.Stepper.Target
	// Families without a full covariance take many cheap steps, and the others few dear ones.
	window, mostSteps := t.Plan.Window, 600
	if c.Family().Dense() {
		window, mostSteps = 4, t.Plan.MostFullSteps
	}
	watch := vet.NewWatch(t, c, p.Region.Scale)
	m, stride := step.Single(t.Backend, c), step.Stride{Rate: 0.5, Trust: 1, Draws: draws}
	state := optimum{component: c, elbo: step.Average{Mean: math.Inf(-1), Variance: math.Inf(1)}}
	equal, firstELBO := dense.Filled(window, 1/float64(window)), 0.0
	for steps := 0; steps < mostSteps && !state.converged; steps += window {
		elbos := make([]step.Average, window)
		for i := range elbos {
			var err error
			if m, elbos[i], err = p.Stepper.Refine(m, stride); err != nil {
				return state, err
			}
			state.component = m.Components[0]
			if steps+i == 0 {
				firstELBO = elbos[i].Mean
			}
			state.gain = elbos[i].Mean - firstELBO
			if p.Stepper.Exact(elbos[i]) {
				state.elbo, state.converged = elbos[i], true
				return centred(p, state)
			}
		}
		before, now := state.elbo, step.Pooled(equal, elbos)
		gain := now.Mean - before.Mean
		state.elbo = now
		if err := watch.Check(state.component); errors.Is(err, vet.ErrStuck) {
			return state, nil
		} else if err != nil {
			return state, err
		}
		state.converged = now.Valid > 0 && gain < max(math.Hypot(now.StdErr(), before.StdErr()), 0.002) && now.Variance > 0.6*before.Variance
		// Far from the mass the trust region is what limits progress.
		if rising(elbos) {
			stride.Trust *= 4
			state.converged = false
		} else {
			stride.Trust = max(stride.Trust/16, 1)
		}
	}
	return state, nil
}

// centred gives a nearly exact component a full Newton step, where that is cheap. Half steps
// from a mode leave part of its distance from the mean, which costs the ELBO little and the means much.
func centred(p Problem, o optimum) (optimum, error) {
	const negligible = 2e-4
	st := p.Stepper
	if !st.Target.Plan.CentreExactly || !o.component.Family().Dense() || o.elbo.Variance < negligible {
		return o, nil
	}
	// This step's noise stays in the mean, so fits of different data under one seed must not share it.
	stream := st.Rand
	st.Rand = rand.New(rand.NewPCG(stream.Uint64(), st.Target.Quantities().Fingerprint(o.component.Location())))
	defer func() { st.Rand = stream }()
	m, average, err := st.Refine(step.Single(st.Target.Backend, o.component), step.Stride{Rate: 0.8, Draws: 3})
	// If these further draws show it to be far from exact, they have met other mass, which the rounds will see to.
	if average.Variance < 4*o.elbo.Variance || st.Exact(average) {
		o.component = m.Components[0]
	}
	return o, err
}

// rising reports whether every step gained, and all of them together by over a nat.
func rising(elbos []step.Average) bool {
	for i, s := range elbos[1:] {
		if !(s.Mean > elbos[i].Mean) {
			return false
		}
	}
	return elbos[len(elbos)-1].Mean-elbos[0].Mean > 1
}
