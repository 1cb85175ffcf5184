package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/vi"
)

// booster runs the rounds of one fit. It holds what passes from one stage to the next:
// the stages themselves take values and return values.
type booster struct {
	problem  start.Problem
	settings *Settings
	rule     stoppingRule
	budget   budget

	// judged is the stepper of the target that the evidence is about.
	judged *step.Stepper

	family family.Family
	search modeSearch
	// current is the best fit so far, and gathered the evidence on it, if there is any.
	current  assessed
	gathered *judge.Evidence
	history  history
}

func newBooster(p start.Problem, s *Settings, rule stoppingRule, b budget) *booster {
	// A user who has set the size or the tolerance wants the mixture itself.
	t := p.Stepper.Target
	rule.impatient = rule.enough < rule.limit && t.Plan.WeightsMayCollapse && t.HasGradient && s.Chains != ChainsNever
	// The check of memory did not count these further components, but the automatic families are small.
	if s.MaxComponents == 0 && s.MaxMemory == 0 && s.Family == (vi.Family{}) && s.Published == nil {
		rule.perMode, rule.ceiling = t.Plan.MostComponents, t.Plan.MostWithModes
	}
	return &booster{problem: p, settings: s, rule: rule, budget: b, judged: p.Stepper}
}

// run follows begin. It leaves the best fit so far in current, unless it fails with an error that is no interruption.
func (b *booster) run() (StopReason, error) {
	if b.settings.Published != nil {
		return b.boostAsPublished()
	}
	return b.boost()
}

// begin is round 0: it fits the first component, or takes up an earlier fit.
func (b *booster) begin() error {
	st, earlier := b.problem.Stepper, b.settings.Resume
	var first start.Start
	var err error
	if earlier != nil {
		b.history.rounds = slices.Clone(earlier.Rounds)
		first, err = start.Resume(b.problem, earlier.Mixture, family.Choice(earlier.Family).Family())
	} else if first, err = start.First(b.problem); err == nil && (b.settings.Published != nil || st.Minibatched()) {
		// No later step will take the noise out of this component.
		first.Mix, err = st.Polish(first.Mix, 12)
	}
	return b.takeUp(first, len(b.history.rounds) == 0, err)
}

// takeUp makes first, whose fit ended with err, the current fit. If it is new, it gets a round's record.
func (b *booster) takeUp(first start.Start, isNew bool, err error) error {
	b.current.mix, b.family, b.search = first.Mix, first.Family, newModeSearch(b.problem, first, max(b.rule.limit, b.rule.ceiling))
	if err != nil {
		return err
	}
	assessed, err := assess(b.problem.Stepper, first.Mix)
	if err != nil {
		return err
	}
	if b.current = assessed; isNew || len(b.history.rounds) == 0 {
		b.record(Round{Accepted: true})
	}
	b.history.begun = len(b.history.rounds)
	return nil
}

// boost runs the default algorithm from round 1. Each time that it seems to be done
// it has the mixture judged, and goes on if more rounds could better the verdict.
func (b *booster) boost() (stop StopReason, err error) {
	if b.current.estimate.KL > 5*b.rule.tolerance {
		b.problem.Stepper.UseAllRows()
	}
	if b.doubtHeights(); !b.search.finished {
		err = b.searchModes()
	}
	for err == nil && stop == "" {
		b.doubtHeights()
		switch b.rule.next(b.history, b.position()) {
		case growMixture:
			err = b.grow()
		case searchAgain:
			err = b.searchModes()
		case judgeFit:
			stop, err = b.judge()
		}
	}
	return stop, err
}

// doubtHeights has the target's values tested where they are well above the mixture's peaks.
func (b *booster) doubtHeights() {
	const margin = 5
	m, highest := b.current.mix, math.Inf(-1)
	for _, c := range m.Components {
		highest = max(highest, b.current.estimate.LogZ+m.Density.LogProb(c.Location()))
	}
	b.problem.Stepper.Target.DoubtAbove(highest + margin)
}

func (b *booster) position() position {
	return position{
		size: len(b.current.mix.Weights), kl: b.current.estimate.KL,
		pending: len(b.search.pending), shoulders: len(b.search.scanned.Seeds), searchIsStale: b.search.isStale(b.current),
	}
}

func (b *booster) searchModes() error {
	err := b.search.run(b.current)
	b.history.searchedWith = len(b.current.mix.Weights) + len(b.search.pending)
	return err
}

// grow runs one round: on the heaviest pending mode, or else on a shoulder, or else on the residual.
func (b *booster) grow() error {
	st, now := b.problem.Stepper, b.current
	if p := b.position(); p.pending+p.shoulders == 0 {
		if err := b.search.fromHeaviest(now, now.pilot.Draws, now.estimate.TargetWeights); err != nil {
			return err
		}
	}
	var seeds []proposal
	atMode := len(b.search.pending) > 0
	switch {
	case atMode:
		seeds = []proposal{seedWithMass(now, b.search.pending[0])}
	case len(b.search.scanned.Seeds) > 0:
		shoulder, ok, err := b.search.nextShoulder(now)
		if !ok {
			return err
		}
		seeds = []proposal{seedWithMass(now, shoulder)}
	default:
		for i := range b.rule.newComponents(b.position()) {
			seed, err := seedAtResidual(st, now, tailsAreDue(b.position(), len(b.history.rounds)+i, b.rule.tolerance))
			if err != nil {
				return err
			}
			seeds = append(seeds, seed)
		}
	}
	if seeds[0].massKnown {
		b.history.modeRounds = append(b.history.modeRounds, len(b.history.rounds))
	}
	next, record, err := round(st, now, seeds)
	if err != nil {
		return err
	}
	if atMode {
		const matters = 0.01
		if b.search.pending = b.search.pending[1:]; seeds[0].share > matters {
			b.rule = b.rule.withAnotherMode()
		}
	}
	b.current, b.gathered = next, nil
	b.record(record)
	return nil
}

// judge polishes the fit and gathers the evidence on it. It returns the reason to stop,
// or none if the fit should go on.
func (b *booster) judge() (StopReason, error) {
	st := b.problem.Stepper
	err := st.Target.Budget.Allow(0)
	if err != nil {
		return "", err
	}
	before := len(b.search.pending)
	if err := b.search.regain(b.current); err != nil || len(b.search.pending) > before && b.rule.canGoOn(b.history, b.position()) {
		return "", err
	}
	b.gathered = nil
	if b.current.mix, err = st.Polish(b.current.mix, b.rule.polishBeforeCheck(b.history, b.position())); err != nil {
		return "", err
	}
	v, err := b.evidence()
	if err != nil {
		return "", err
	}
	// Rounds can better only what the weights see, so the search's state is left out.
	grade := judge.Decide[vi.Grade](v, judge.Search{}).Grade
	if v.Sample != nil && !grade.Trustworthy() && !v.ShortOfDraws() && b.rule.canGoOn(b.history, b.position()) {
		if err := b.search.fromHeaviest(b.current, v.Sample.Draws.RawMatrix(), v.Sample.Weights); err != nil || len(b.search.pending) > 0 {
			return "", err
		}
	}
	b.history.checks = append(b.history.checks, check{
		rounds: len(b.history.rounds), size: len(b.current.mix.Weights), stalled: b.rule.stalled(b.history),
		grade: grade, incurable: v.ShortOfDraws() || v.IllPosed(), elbo: v.ELBO, elboStdErr: v.ELBOStdErr, kl: v.LogZ - v.ELBO,
	})
	return b.rule.stop(b.history, b.position()), nil
}

// evidence returns the evidence on the current fit, which may spend the whole budget.
func (b *booster) evidence() (judge.Evidence, error) {
	if b.gathered == nil {
		b.budget.release()
		defer b.budget.holdBack()
		st := b.judged
		// What is judged is the density that the user gets, without the state of its steps.
		density := b.current.mix.Density
		m, err := target.Await(st.Target, func() (step.Mix, error) { return step.Adopt(st.Target, density) })
		if target.Interrupted(err) {
			return judge.NoEvidence(), nil
		} else if err != nil {
			return judge.Evidence{}, err
		}
		v, err := judge.Gather(st, m, b.settings.Draws, b.search.toReach(b.current, len(b.history.modeRounds) > 0))
		if err != nil {
			return v, err
		}
		b.gathered = &v
	}
	return *b.gathered, nil
}

// record completes a round's record from the current fit.
func (b *booster) record(round Round) {
	estimate := b.current.estimate
	round.Index, round.Components = len(b.history.rounds), len(b.current.mix.Weights)
	round.ELBO, round.ELBOStdErr, round.KL = estimate.ELBO.Mean, estimate.ELBO.StdErr(), estimate.KL
	round.Counts, round.Elapsed = vi.Counts(b.budget.meter.Counts()), b.budget.elapsed()
	b.history.rounds = append(b.history.rounds, round)
	if b.settings.OnRound != nil {
		b.settings.OnRound(round)
	}
}
