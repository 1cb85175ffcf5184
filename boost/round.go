package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/dense"
	"github.com/boostvi/boostvi/internal/engine"
	"github.com/boostvi/boostvi/internal/family"
)

// leastWeight is the weight under which a component is dropped.
const leastWeight = 1e-6

// round proposes a component, weighs it, refines the whole mixture, and keeps the
// result unless its ELBO on fresh draws has fallen.
func (r *run) round() error {
	c, share, err := r.seed()
	if err != nil {
		return err
	}
	c, err = r.fitResidual(c, share)
	if err != nil {
		return err
	}
	gap, err := r.gap(c)
	if err != nil {
		return err
	}
	m, err := r.correctWeights(r.With(r.current.Mix, c, share), 16)
	if err != nil {
		return err
	}
	steps := 4
	for i := range steps {
		var score engine.Score
		if m, score, err = r.Refine(m, engine.Stride{Rate: 0.4 * (1 - 0.5*float64(i)/float64(steps))}); err != nil {
			return err
		}
		if score.Variance < 2e-4 {
			break
		}
	}
	next, err := r.assess(r.prune(m))
	if err != nil {
		return err
	}
	before, after := r.current.Score, next.Score
	accepted := after.Mean >= before.Mean-1.5*math.Hypot(before.StdErr(), min(after.StdErr(), 2*before.StdErr()))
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

// seed returns the first form of a new component, and its first weight: a waiting
// mode, or else a draw where the mixture is short of mass.
func (r *run) seed() (family.Component, float64, error) {
	if len(r.waiting) > 0 {
		mode := r.waiting[0]
		share := 1 / (1 + math.Exp(r.current.Score.Mean-mode.elbo))
		return mode.component, min(max(share, 1e-3), 1-1e-3), nil
	}
	q, survey := r.current.Mix, r.current.survey
	chances := make([]float64, survey.Draws.Rows)
	for i := range chances {
		if residual := survey.LogP[i] - r.current.LogZ - survey.LogQ[i]; residual > 0 {
			chances[i] = r.current.TargetWeights[i] * residual
		}
	}
	point := slices.Clone(dense.Row(survey.Draws, r.pick(chances)))
	nearness := q.Density.ComponentLogProbs(nil, dense.Wrap(dense.Of(1, r.Dim, point))).RawMatrix().Data
	nearest := q.Components[max(slices.Index(nearness, slices.Max(nearness)), 0)]
	// A draw lies about √dim scales out. Much further than 3 and the new component
	// would neither overlap the mixture nor have any mass.
	pull := min(1, 3/math.Sqrt(float64(r.Dim)))
	for j, m := range nearest.Location() {
		point[j] = m + pull*(point[j]-m)
	}
	c, err := family.Widen(nearest, point, math.Pow(0.7, min(1, 4/math.Sqrt(float64(r.Dim)))))
	return c, 1 / float64(len(q.Weights)+1), err
}

// pick returns an index with probability proportional to its chance, or any if all are zero.
func (r *run) pick(chances []float64) int {
	left := r.Rand.Float64() * r.Ops.Sum(chances)
	for i, chance := range chances {
		if left -= chance; left < 0 {
			return i
		}
	}
	return r.Rand.IntN(len(chances))
}

// fitResidual steps c up the ELBO of (1-share)·q + share·c. Where q dominates that
// is the residual ELBO, and where c does it is c's own ELBO, so c cannot run away.
func (r *run) fitResidual(c family.Component, share float64) (family.Component, error) {
	for range 12 {
		with := r.With(r.current.Mix, c, share)
		moved, scores, err := r.Step([]family.Component{c}, engine.Objective{Reference: with.Density}, engine.Stride{Rate: 0.5})
		if err != nil {
			return nil, err
		}
		if c = moved[0]; scores[0].Variance < 2e-4 {
			break
		}
	}
	return c, nil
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
