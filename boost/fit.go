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

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/target"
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

// fit runs the stages in order: the start, the rounds, the evidence and the verdict.
func fit(ctx context.Context, t vi.Target, s *Settings) (*Result, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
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

	b := newBooster(problem, s, rule, budget)
	stop, err := b.run()
	if err != nil && !target.Interrupted(err) {
		return nil, err
	}
	evidence, gatherErr := b.evidence()
	if gatherErr != nil {
		return nil, gatherErr
	}
	if ctx.Err() != nil {
		err = target.ErrCanceled
	}

	result := &Result{
		Mixture: b.current.mix.Density, Family: vi.Family(family.Choose(b.family)), Backend: evaluator.Backend.Name(),
		ELBO: evidence.ELBO, LogZ: evidence.LogZ, ELBOStdErr: evidence.ELBOStdErr, LogZStdErr: evidence.LogZStdErr,
		Verdict: vi.Verdict(judge.Decide[vi.Grade](evidence, b.search.state(b.current))), Sample: (*vi.Sample)(evidence.Sample),
		Stop: cmp.Or(interruptions[err], stop), Rounds: b.history.rounds,
		Counts: vi.Counts(evaluator.Budget.Counts()), Elapsed: budget.elapsed(),
	}
	if last := b.current; math.IsNaN(result.ELBO) && last.pilot != nil {
		result.ELBO, result.ELBOStdErr = last.estimate.ELBO.Mean, last.estimate.ELBO.StdErr()
		result.LogZ, result.LogZStdErr = last.estimate.LogZ, last.estimate.LogZStdErr
	}
	return result, nil
}

var interruptions = map[error]StopReason{
	target.ErrEvaluations: EvaluationLimit, target.ErrTime: TimeLimit, target.ErrCanceled: Canceled,
}
