package engine

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// settled is a component with its ELBO.
type settled struct {
	component family.Component
	score     Score
	converged bool
	// gain is how far the ELBO rose from the first step.
	gain float64
}

// settle steps c, with a multiple of the usual draws, until its ELBO stops rising.
// On an error it returns c as it then is.
func (e *Engine) settle(c family.Component, draws int) (settled, error) {
	const runaway = 1e10
	// Families without a full covariance take many cheap steps, and the others few dear ones.
	window, mostSteps := 12, 600
	if c.Family().Dense() {
		window, mostSteps = 4, min(max(24000/e.Dim, 32), 600)
	}
	limit := make([]float64, e.Dim)
	for j, s := range c.Scale() {
		limit[j] = runaway * max(s, e.scale[j])
	}
	m, stride := e.Single(c), Stride{Rate: 0.5, Trust: 1, Draws: draws}
	state := settled{component: c, score: Score{Mean: math.Inf(-1), Variance: math.Inf(1)}}
	equal, firstELBO := dense.Filled(window, 1/float64(window)), 0.0
	for steps := 0; steps < mostSteps && !state.converged; steps += window {
		scores := make([]Score, window)
		for i := range scores {
			var err error
			if m, scores[i], err = e.Refine(m, stride); err != nil {
				return state, err
			}
			state.component = m.Components[0]
			if steps+i == 0 {
				firstELBO = scores[i].Mean
			}
			state.gain = scores[i].Mean - firstELBO
			if e.Exact(scores[i]) {
				state.score, state.converged = scores[i], true
				return state, nil
			}
		}
		for j, s := range state.component.Scale() {
			if s > limit[j] || math.Abs(state.component.Location()[j]) > 1e15*s {
				return state, improperError{e.Name(j)}
			}
		}
		before, now := state.score, pool(equal, scores)
		gain := now.Mean - before.Mean
		state.score = now
		state.converged = now.Valid > 0 && gain < max(math.Hypot(now.StdErr(), before.StdErr()), 0.002) && now.Variance > 0.6*before.Variance
		// Far from the mass the trust region is what limits progress.
		if rising(scores) {
			stride.Trust *= 4
			state.converged = false
		} else {
			stride.Trust = max(stride.Trust/16, 1)
		}
	}
	return state, nil
}

// rising reports whether every step gained, and all of them together by over a nat.
func rising(scores []Score) bool {
	for i, s := range scores[1:] {
		if !(s.Mean > scores[i].Mean) {
			return false
		}
	}
	return scores[len(scores)-1].Mean-scores[0].Mean > 1
}
