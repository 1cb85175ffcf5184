package boost

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/chains"
	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

const (
	// hopelessMisfit is the misfit of the effects from which importance weights stand no chance.
	hopelessMisfit = 1.5
	// elboDraws is the size of an importance sample that need only give the ELBO, since chains will follow.
	elboDraws = 512
)

// fitScales boosts the marginal density of the scales in conditional coordinates, from
// the given mixture of them and after the given rounds, and gathers the evidence on the whole.
func fitScales(whole start.Problem, s *Settings, budget budget, c *coords.Coordinates, earlier []Round) (outcome, error) {
	t := whole.Stepper.Target
	working := coords.NewWorking(t, c.Map)
	scalesPlan := plan.ForScales(plan.Size{Dim: t.Dim, Rows: t.Rows}, c.Map.Scales())
	own := *s
	own.Starts, own.Scale, own.BatchSize = nil, nil, 0
	own.Resume = &Result{Mixture: c.Scales, Rounds: earlier}
	rule := s.stoppingRule(scalesPlan)
	// Components cannot make up for the effects' misfit, so there is little point in going far below it.
	rule.tolerance = cmp.Or(s.Tolerance, max(2*rule.tolerance, c.Misfit/8))
	if c.Misfit > hopelessMisfit && s.Chains != ChainsNever || c.Patchy {
		if own.Draws = cmp.Or(s.Draws, elboDraws); c.Patchy {
			own.Draws = min(own.Draws, elboDraws)
		}
		if s.MaxComponents == 0 && s.Resume == nil {
			rule.enough = 2
		}
	}
	// One fixed η serves for a near-exact map. A budget counts a point of the scales as one evaluation.
	draws := 1
	if c.Misfit > 0.05 && s.MaxEvaluations == 0 {
		draws = 2
	}
	random := working.Random()
	smooth, err := start.NewProblem(t.Derived(working.Smooth(draws, whole.Seed), scalesPlan), own.startOptions(rule))
	if err != nil {
		return outcome{}, err
	}
	b := newBooster(smooth, &own, rule, budget)
	if b.judged, err = step.New(t.Derived(random, scalesPlan), smooth.Stepper.Rand, 0, 0); err != nil {
		return outcome{}, err
	}

	stop, err := b.boostScales(s.Resume == nil, c.HasShoulders)
	out, err := b.outcome(stop, err)
	if v := out.evidence; err == nil && own.Draws == 0 && v.Sample != nil && v.Sample.Unstable != nil && !v.ChainsCanHelp() && len(v.Sample.LogP) < scalesPlan.Hierarchy.QuantileDraws*3/4 {
		// Quantities with heavy tails are read by their quantiles, which take more draws than means do.
		own.Draws, b.gathered = scalesPlan.Hierarchy.QuantileDraws, nil
		out, err = b.outcome(out.stop, nil)
	}
	if err != nil {
		return out, err
	}
	if out.stop == Stalled && b.current.estimate.KL < rule.tolerance && judge.Decide[vi.Grade](out.evidence, out.search).Grade == vi.Good {
		out.stop = Converged
	}
	scales := out.mixture
	out.mixture, out.evidence = joinScales(c.Map, scales).WithBackend(t.Backend), out.evidence.OnWhole(t, random.Natural)
	out.space = chains.InCoordinates(t, working, scales)
	budget.release()
	if out.evidence, out.shoulders, err = checkEffects(t, working, b.current.mix.Heaviest().Location(), smooth.Stepper.Rand, out.evidence); target.Interrupted(err) {
		out.search.State, err = judge.CutShort, nil
	}
	return out, err
}

// boostScales is the default algorithm, less the rounds that would follow a verdict: if the
// weights fail here, the cause is in the effects. A fresh fit starts from a rough guess.
func (b *booster) boostScales(fresh, hasShoulders bool) (StopReason, error) {
	st, earlier := b.problem.Stepper, b.settings.Resume
	first, err := start.Resume(b.problem, earlier.Mixture, nil)
	if err == nil && fresh && earlier.Mixture.Len() > b.rule.limit {
		first.Mix = step.Single(st.Target.Backend, first.Mix.Heaviest())
	}
	if err == nil && fresh {
		first.Mix, err = st.Polish(first.Mix, 6)
	}
	b.history.rounds = slices.Clone(earlier.Rounds)
	if err := b.takeUp(first, fresh, err); err != nil {
		return "", err
	}
	if b.settings.Published != nil {
		return b.boostAsPublished()
	}
	// The map holds only near the mode, so the search for others was made on the target itself. A
	// Student-t proposal bounds the weights in tails that fall exponentially.
	b.search.finished = true
	if hasShoulders {
		core := b.current.mix.Heaviest()
		if b.search.scanned, err = shoulders.Scan(st, core, b.current.estimate.ELBO.Mean+math.Log(slices.Max(b.current.mix.Weights)), false); err != nil {
			return "", err
		}
	}
	if c, refusal := heavyTailed(b.current.mix.Density); refusal == nil {
		b.search.scanned.Proposals = append(b.search.scanned.Proposals, importance.Proposal{Density: c, Weight: 1})
	}
	for b.history.searchedWith = math.MaxInt32; err == nil && b.rule.next(b.history, b.position()) == growMixture; {
		err = b.grow()
	}
	if err == nil {
		b.current.mix, err = st.Polish(b.current.mix, min(b.rule.polishSteps(b.position()), 6))
	}
	if b.position().size >= b.rule.limit && b.position().kl > b.rule.tolerance {
		return ComponentLimit, err
	}
	return Stalled, err
}

// heavyTailed returns a Student-t density with q's mean, and its covariance for a scale matrix.
func heavyTailed(q *mixture.Mixture) (mixture.Component, error) {
	const nu = 4
	normal, err := mixture.NewNormal(q.Mean(nil), q.Covariance(nil))
	if err != nil {
		return nil, err
	}
	return mixture.NewStudentT(q.Mean(nil), normal.Cholesky(nil), nu)
}

// joinScales returns the mixture on the target's own scale, with a component for each of the scales'.
func joinScales(m *transport.Map, scales *mixture.Mixture) *mixture.Mixture {
	components := make([]mixture.Component, scales.Len())
	for k := range components {
		components[k] = transport.Join(m, scales.Component(k)).(mixture.Component)
	}
	joined, _ := mixture.New(scales.Weights(nil), components...)
	return joined
}

// resumedCoordinates returns those of the fit to resume, or nil if it has none.
func resumedCoordinates(t *target.Evaluator, s *Settings) (*coords.Coordinates, error) {
	if s.Resume == nil || s.Resume.Mixture.Dim() != t.Dim {
		return nil, nil
	}
	m, scales := transport.Split(s.Resume.Mixture)
	if m == nil {
		return nil, nil
	}
	if !t.HasGradient {
		return nil, errors.New("cannot resume a fit in conditional coordinates without the target's gradient")
	}
	return coords.Resume(t, m, scales.(*mixture.Mixture))
}
