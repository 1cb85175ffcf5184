package vi

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/mixture"
)

// Diagnose judges q as an approximation of the target, by Pareto-smoothed importance
// sampling. It needs no gradient. Of the settings, which may be nil, it uses Seed,
// Workers, Draws and Backend. If the context ends, it judges by the draws so far.
func Diagnose(ctx context.Context, target Target, q *mixture.Mixture, settings *Settings) (*Result, error) {
	if q == nil {
		return nil, errors.New("vi: the mixture is nil")
	}
	settings = cmp.Or(settings, new(Settings))
	p, err := newProblem(ctx, target, q, settings)
	if err != nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	defer p.Stepper.Target.Pool.Drain()
	// Components of no known family are judged all the same, without a defensive proposal.
	m, err := step.Adopt(p.Stepper.Target, q)
	if m.Density == nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	result, err := judged(p.Stepper, m, settings.Draws, judge.Search{State: judge.Unasked})
	if err == nil {
		result.Mixture = q
	}
	return result, err
}

// judged returns m with its verdict.
func judged(st *step.Stepper, m step.Mix, draws int, search judge.Search) (*Result, error) {
	scanned, err := scanAxes(st, m)
	if err != nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	v, err := judge.Gather(st, m, draws, scanned)
	if err != nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	return &Result{
		Mixture: m.Density, ELBO: v.ELBO, LogZ: v.LogZ, ELBOStdErr: v.ELBOStdErr, LogZStdErr: v.LogZStdErr,
		Verdict: Verdict(judge.Decide[Grade](v, search)), Sample: (*Sample)(v.Sample),
		Counts: Counts(st.Target.Budget.Counts()), Backend: st.Target.Backend.Name(),
	}, nil
}

// scanAxes looks along the axes of m's heaviest component for mass that m's draws would
// miss. What it finds counts against m, and does not help the sample to reach it.
func scanAxes(st *step.Stepper, m step.Mix) (shoulders.Found, error) {
	if len(m.Components) == 0 {
		return shoulders.Found{}, nil
	}
	var found shoulders.Found
	own, err := st.ELBO(m.Heaviest(), st.Target.Plan.ELBOPairs)
	if err == nil {
		found, err = shoulders.Scan(st, m.Heaviest(), own.Mean, true)
	}
	if target.Interrupted(err) {
		err = nil
	}
	found.Proposals = nil
	return found, err
}
