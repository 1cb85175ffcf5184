// Package boost approximates a target by a mixture, grown one component at a time.
//
// [Fit] is all that most programs need. It finds the target's modes, adds components
// while they help, and ends with a verdict on whether to trust the result. Package
// posterior turns that result into named draws and summaries.
//
// The method is boosting black-box variational inference (Locatello, Dresdner,
// Khanna, Valera and Rätsch, NeurIPS 2018), with changes that make it dependable.
// The setting [Published] selects the algorithm as they gave it.
package boost

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/boostvi/boostvi/internal/infer/chains"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

// Fit approximates the target. Nil settings work.
//
// A poor fit is not an error: read the result's Verdict. Nor is the end of a budget
// or of the context: Fit returns the best fit so far, and its Stop says why. Errors
// are for bad settings and for a target that fails, is improper, is nowhere finite
// or has a wrong gradient. A panic in the target is passed on to the caller.
func Fit(ctx context.Context, target vi.Target, settings *Settings) (*Result, error) {
	result, err := fit(ctx, target, cmp.Or(settings, new(Settings)))
	if err != nil {
		return nil, fmt.Errorf("boost: %w", err)
	}
	return result, nil
}

// fit runs the stages in order: the start, the rounds, the weights, any chains, and the verdict.
func fit(ctx context.Context, t vi.Target, s *Settings) (*Result, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	t, id := s.resumedTarget(t)
	evaluator, err := target.New(ctx, t, s.Backend, s.Workers)
	if err != nil {
		return nil, err
	}
	defer evaluator.Pool.Drain()
	budget := newBudget(evaluator.Budget, s)
	rule := s.stoppingRule(evaluator.Plan)
	problem, err := start.NewProblem(evaluator, s.startOptions(rule))
	if err != nil {
		return nil, err
	}
	budget.holdBack()

	out, err := fitMixture(problem, s, rule, budget)
	if err != nil {
		return nil, err
	}
	if budget.release(); s.wantsChains(out, evaluator) {
		out.evidence, err = out.evidence.WithChains(evaluator, problem.Stepper.Rand, out.space, cmp.Or(s.MaxMemory, start.DefaultMemory))
		if err != nil && !target.Interrupted(err) {
			return nil, err
		}
		out.stop = cmp.Or(interruptions[err], out.stop)
	}
	if ctx.Err() != nil {
		out.stop = Canceled
	}

	v := out.evidence
	result := &Result{
		Mixture: out.mixture, Family: vi.Family(family.Choose(out.family)), Backend: evaluator.Backend.Name(),
		ELBO: v.ELBO, LogZ: v.LogZ, ELBOStdErr: v.ELBOStdErr, LogZStdErr: v.LogZStdErr,
		Verdict: vi.Verdict(judge.Decide[vi.Grade](v, out.search)), Sample: (*vi.Sample)(v.Sample),
		Stop: out.stop, Rounds: out.rounds, Counts: vi.Counts(evaluator.Budget.Counts()), Elapsed: budget.elapsed(),
	}
	if s.SkipVerdict {
		result.Verdict = vi.Verdict(judge.Skipped[vi.Grade]())
	} else if out.skipped {
		result.Verdict = vi.Verdict(judge.TooLarge[vi.Grade](evaluator.Dim))
	}
	identity.Set(result, id)
	parallel.Allow(result, evaluator.Pool)
	return result, nil
}

// outcome is a finished mixture with the evidence on it.
type outcome struct {
	mixture  *mixture.Mixture
	family   family.Family
	rounds   []Round
	stop     StopReason
	evidence judge.Evidence
	search   judge.Search
	// shoulders lists the coordinates along which a hierarchy's effects have one.
	shoulders []int
	// skipped says that no evidence was gathered.
	skipped bool
	// space is where chains would run.
	space chains.Space
}

// inCoordinates reports whether the fit is in conditional coordinates, where chains take few gradients.
func (o outcome) inCoordinates() bool {
	m, _ := transport.Split(o.mixture)
	return m != nil
}

func (o outcome) isTrusted() bool {
	return judge.Decide[vi.Grade](o.evidence, o.search).Grade.Trustworthy()
}

// fitMixture boosts in conditional coordinates if the target is hierarchical, and otherwise in its own.
func fitMixture(p start.Problem, s *Settings, rule stoppingRule, budget budget) (outcome, error) {
	if c, err := resumedCoordinates(p.Stepper.Target, s); err != nil {
		return outcome{}, err
	} else if c != nil {
		return fitScales(p, s, budget, c, s.Resume.Rounds)
	}
	h := newHierarchy(p, s)
	c, err := h.before()
	if c != nil {
		return h.fit(s, budget, c, nil)
	} else if err != nil && !target.Interrupted(err) {
		return outcome{}, err
	}
	b := newBooster(h.problem, s, rule, budget)
	if c, err = h.instead(b, b.begin()); c != nil {
		return h.fit(s, budget, c, b.history.rounds)
	}
	if err == nil {
		err = h.handOverModes(b)
	}
	var stop StopReason
	if err == nil && s.leavesToChains(b) {
		stop, err = b.stopEarly()
	}
	switch {
	case err != nil || stop != "":
	case s.SkipVerdict && s.Published == nil:
		stop, err = b.boostUnjudged()
	default:
		stop, err = b.run()
	}
	out, err := b.outcome(stop, err)
	if err != nil {
		return out, err
	}
	return h.after(b, out)
}

// outcome gathers the evidence on the current fit, whose rounds ended with stop or err.
func (b *booster) outcome(stop StopReason, err error) (outcome, error) {
	if err != nil && !target.Interrupted(err) {
		return outcome{}, err
	}
	last := b.current
	out := outcome{
		mixture: last.mix.Density, family: b.family, rounds: b.history.rounds, stop: cmp.Or(interruptions[err], stop),
		search: b.search.state(last), space: chains.InMixture(b.judged.Target, last.mix),
	}
	v, err := judge.NoEvidence(), nil
	if out.skipped = b.settings.SkipVerdict; !out.skipped {
		v, err = b.evidence()
	}
	if math.IsNaN(v.ELBO) && last.pilot != nil {
		v.ELBO, v.ELBOStdErr, v.LogZ, v.LogZStdErr = last.estimate.ELBO.Mean, last.estimate.ELBO.StdErr(), last.estimate.LogZ, last.estimate.LogZStdErr
	}
	out.evidence = v
	return out, err
}

var interruptions = map[error]StopReason{
	target.ErrEvaluations: EvaluationLimit, target.ErrTime: TimeLimit, target.ErrCanceled: Canceled,
}
