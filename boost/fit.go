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
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/boostvi/boostvi/internal/engine"
	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/vi"
)

// Fit approximates the target. Nil settings work.
//
// A poor fit is not an error: read the result's Verdict. Nor is the end of a budget
// or of the context: Fit returns the best fit so far, and its Stop says why. Errors
// are for bad settings and for a target that fails, is improper, is nowhere finite
// or has a wrong gradient. A panic in the target is passed on to the caller.
func Fit(ctx context.Context, target vi.Target, settings *Settings) (*Result, error) {
	if settings == nil {
		settings = new(Settings)
	}
	r, err := newRun(ctx, target, settings)
	if err != nil {
		return nil, fmt.Errorf("boost: %w", err)
	}
	defer r.Pool.Drain()
	result, err := r.fit()
	if err != nil {
		return nil, fmt.Errorf("boost: %w", err)
	}
	return result, nil
}

// run is the state of one fit.
type run struct {
	*engine.Engine
	ctx       context.Context
	settings  *Settings
	began     time.Time
	limit     int
	tolerance float64

	// current is the best fit so far.
	current assessed
	rounds  []Round
	// report is the diagnosis of current, if it has had one.
	report *vi.Result
	// waiting holds the modes that have mass but no component yet.
	waiting []candidate
	// searched is set once a search for modes has run to its end.
	searched bool

	weighPace eval.Pace
}

// assessed is a mixture with a small survey of it, if there has been time for one.
type assessed struct {
	engine.Mix
	engine.Estimate
	survey *engine.Survey
}

func newRun(ctx context.Context, target vi.Target, s *Settings) (*run, error) {
	if target == nil {
		return nil, errors.New("the target is nil")
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	r := &run{ctx: ctx, settings: s, began: time.Now(), limit: s.componentLimit(target.Dim())}
	r.tolerance = s.tolerance(target.Dim())
	options := engine.Options{
		Seed: s.Seed, Workers: s.Workers, Family: family.Choice(s.Family), Starts: s.Starts, Scale: s.Scale,
		BatchSize: s.BatchSize, MaxMemory: s.MaxMemory, Backend: s.Backend, Components: r.limit,
		NoGradient:    vi.ErrNoGradient,
		CheckGradient: func(z []float64) error { return vi.CheckGradient(target, z) },
	}
	if s.Published == nil && r.limit > 1 {
		options.Exact = min(r.tolerance/5, 0.01)
	}
	if s.Resume != nil {
		r.rounds, options.Given = slices.Clone(s.Resume.Rounds), s.Resume.Mixture
		// Fresh draws, even under the seed of the first fit.
		options.Seed += uint64(len(r.rounds)+1) << 32
	}
	var err error
	if r.Engine, err = engine.New(ctx, target, options); err != nil {
		return nil, err
	}
	r.setBudget(false)
	return r, nil
}

// setBudget gives the engine the user's budgets, less a quarter unless the verdict is due.
func (r *run) setBudget(forVerdict bool) {
	evaluations, duration := r.settings.MaxEvaluations, r.settings.MaxTime
	if !forVerdict {
		evaluations -= min(evaluations/4, 1<<16)
		duration -= duration / 4
	}
	if r.MaxEvaluations = evaluations; duration > 0 {
		r.Deadline = r.began.Add(duration)
	}
}

func (r *run) fit() (*Result, error) {
	var stop StopReason
	err := r.begin()
	if err == nil && r.settings.Published != nil {
		stop, err = r.boostAsPublished()
	} else if err == nil {
		stop, err = r.boost()
	}
	if err != nil && !eval.Interrupted(err) {
		return nil, err
	}
	if r.report == nil {
		if err := r.diagnose(); err != nil {
			return nil, err
		}
	}
	if r.ctx.Err() != nil {
		err = eval.ErrCanceled
	}
	switch err {
	case eval.ErrEvaluations:
		stop = EvaluationLimit
	case eval.ErrTime:
		stop = TimeLimit
	case eval.ErrCanceled:
		stop = Canceled
	}
	return r.result(stop), nil
}

// begin is round 0: it fits the first component, or takes up an earlier fit.
func (r *run) begin() error {
	var err error
	if earlier := r.settings.Resume; earlier != nil {
		if r.current.Mix, err = r.Resume(earlier.Mixture); err != nil {
			return err
		}
	} else if r.current.Mix, err = r.First(); err != nil {
		return err
	} else if r.settings.Published != nil || r.Minibatched() {
		// No later step will take the noise out of this component.
		if r.current.Mix, err = r.Polish(r.current.Mix, 12); err != nil {
			return err
		}
	}
	first, err := r.assess(r.current.Mix)
	if err != nil {
		return err
	}
	if r.current = first; len(r.rounds) == 0 {
		r.record(Round{Accepted: true})
	}
	return nil
}

// assess surveys m on fresh draws.
func (r *run) assess(m engine.Mix) (assessed, error) {
	survey, err := r.Glance(m)
	if err != nil {
		return assessed{}, err
	}
	return assessed{Mix: m, Estimate: survey.Estimate(), survey: survey}, nil
}

// record completes a round's record from the current fit.
func (r *run) record(round Round) {
	round.Index, round.Components = len(r.rounds), len(r.current.Weights)
	round.ELBO, round.ELBOStdErr, round.KL = r.current.Score.Mean, r.current.Score.StdErr(), r.current.KL
	round.Counts, round.Elapsed = vi.Counts(r.Counts()), time.Since(r.began)
	r.rounds = append(r.rounds, round)
	if r.settings.OnRound != nil {
		r.settings.OnRound(round)
	}
}

// diagnose sets the report on the current fit.
func (r *run) diagnose() error {
	r.setBudget(true)
	defer r.setBudget(false)
	var err error
	r.report, err = vi.Diagnose(r.ctx, engine.Shared{Engine: r.Engine}, r.current.Density, &vi.Settings{Draws: r.settings.Draws})
	return err
}

func (r *run) result(stop StopReason) *Result {
	report := r.report
	result := &Result{
		Mixture: r.current.Density, ELBO: report.ELBO, LogZ: report.LogZ, ELBOStdErr: report.ELBOStdErr, LogZStdErr: report.LogZStdErr,
		Verdict: report.Verdict, Sample: report.Sample, Stop: stop, Rounds: r.rounds,
		Family: vi.Family(family.Choose(r.Family)), Backend: report.Backend,
	}
	if c := r.current; math.IsNaN(result.ELBO) && c.survey != nil {
		result.ELBO, result.ELBOStdErr, result.LogZ, result.LogZStdErr = c.Score.Mean, c.Score.StdErr(), c.LogZ, c.LogZStdErr
	}
	// The fit knows of faults that importance weights cannot see, or cannot name.
	verdict := &result.Verdict
	if share := r.waitingShare(); share > 1e-3 && verdict.Grade.Trustworthy() {
		verdict.Grade, verdict.WeightsReliable = vi.Poor, false
		verdict.Message = fmt.Sprintf("Do not trust this fit: it leaves out %d mode(s) that hold about %.2g%% of the mass, "+
			"so allow more components or a larger budget.", len(r.waiting), 100*share)
	} else if !r.searched && verdict.Grade.Trustworthy() {
		verdict.Grade = vi.Unverified
		verdict.Message = "This fit is unverified: it matches the target where it looked, but its search for other modes was cut short, so allow a larger budget."
	}
	result.Counts, result.Elapsed = vi.Counts(r.Counts()), time.Since(r.began)
	return result
}
