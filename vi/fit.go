// Package vi defines what a fit approximates, the [Target], and does plain black-box
// variational inference: [Fit] fits one component by natural gradients, and
// [Diagnose] judges any mixture by importance sampling.
//
// [Func] and [ValueFunc] make targets of hand-written densities, [Constrain] gives
// them named and constrained parameters, and [CheckGradient] checks their gradients.
// Package boost grows a mixture where one component is not enough.
package vi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

// Settings adjust [Fit] and [Diagnose]. The zero value works.
type Settings struct {
	// Seed fixes the result, on one machine and backend, for any number of workers.
	Seed uint64
	// Workers is how many goroutines may call the target. Zero means GOMAXPROCS.
	Workers int
	// Family is the kind of component.
	Family Family
	// Starts are points to start from, on the target's own scale. The default is the origin.
	Starts [][]float64
	// Scale is roughly how far from there the mass may lie: one value, or one for
	// each coordinate. The default is 1, and may be wrong by many powers of ten.
	Scale []float64
	// BatchSize is the number of rows in a minibatch of a [Subsampler]. Zero uses
	// minibatches where the data are long enough to repay it, and a negative value never.
	BatchSize int
	// Draws is the size of the sample behind the verdict. Zero takes as many as
	// accurate summaries need, up to 65,536.
	Draws int
	// MaxMemory, in bytes, refuses a family that would need more. Zero means 2 GiB.
	MaxMemory int64
	// Backend runs the kernels.
	Backend kernels.Backend
}

// Result is a mixture with its diagnostics.
type Result struct {
	// Mixture approximates the target, on the target's own scale.
	Mixture *mixture.Mixture
	// ELBO is the mixture's lower bound on LogZ, the log of the target's integral.
	// Both are estimated on fresh draws, with the standard errors given. They are
	// NaN if the context ended before any draw.
	ELBO, LogZ             float64
	ELBOStdErr, LogZStdErr float64
	// Verdict says whether to trust the mixture.
	Verdict Verdict
	// Sample holds the draws behind the verdict, as many as fit in 64 MB. It is nil
	// if there are none.
	Sample *Sample
	// Counts covers the whole call.
	Counts Counts
	// Backend names the kernels that ran.
	Backend string
}

// Counts tallies the points at which the target was evaluated.
type Counts struct {
	// Gradients and Values count the points with and without a gradient.
	Gradients, Values int64
	// Failed counts those that gave NaN or +Inf, and Outside those that gave -Inf.
	// Searches for modes go far afield, so a few of each are no cause for alarm.
	Failed, Outside int64
}

// Fit returns the one component that maximises the ELBO, as a mixture. It looks for
// no other modes than those near the starting points. If the context ends, it
// returns the fit so far, graded Unverified. Nil settings work.
func Fit(ctx context.Context, target Target, settings *Settings) (*Result, error) {
	settings = cmp.Or(settings, new(Settings))
	p, err := newProblem(ctx, target, nil, settings)
	if err != nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	defer p.Stepper.Target.Pool.Drain()
	m, err := fitComponent(p)
	if err != nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	return judged(p.Stepper, m, settings.Draws, judge.Search{State: judge.Local})
}

// fitComponent returns the best component so far if it is interrupted.
func fitComponent(p start.Problem) (step.Mix, error) {
	first, err := start.First(p)
	m := first.Mix
	if err == nil {
		m, err = p.Stepper.Polish(m, 24)
	}
	if target.Interrupted(err) {
		err = nil
	}
	return m, err
}

func newProblem(ctx context.Context, t Target, given *mixture.Mixture, s *Settings) (start.Problem, error) {
	if s.Draws < 0 {
		return start.Problem{}, fmt.Errorf("the setting Draws is %d; it cannot be negative", s.Draws)
	}
	evaluator, err := target.New(ctx, t, s.Backend, s.Workers)
	if err != nil {
		return start.Problem{}, err
	}
	return start.NewProblem(evaluator, start.Options{
		Seed: s.Seed, Family: family.Choice(s.Family), Starts: s.Starts, Scale: s.Scale,
		BatchSize: s.BatchSize, MaxMemory: s.MaxMemory, Given: given,
	})
}
