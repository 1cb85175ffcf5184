package boost

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/vi"
)

// Settings adjust a fit. The zero value works.
type Settings struct {
	// Seed fixes the result, on one machine and backend, for any number of workers.
	Seed uint64
	// MaxComponents bounds the size of the mixture. Zero means 64 up to 32 dimensions,
	// falling to 4 from 512, with as many again for each further mode, up to 64 or four times
	// as many. It also lets a trustworthy fit settle for about half that.
	// For the published algorithm it means 10.
	MaxComponents int
	// Workers is how many goroutines may call the target. Zero means GOMAXPROCS.
	Workers int
	// MaxEvaluations bounds the points at which the target is evaluated, and MaxTime
	// the duration. Part of each is kept for the verdict. Zero means no bound.
	MaxEvaluations int64
	MaxTime        time.Duration
	// MaxMemory, in bytes, bounds the estimated size of the components and of one step's
	// draws, and refuses a family that would need more. It also bounds the draws of any chains.
	// It is no bound on the process: the verdict's sample takes up to 64 MB more, and Go's
	// collector may double what is live (see GOMEMLIMIT). Zero means 2 GiB.
	MaxMemory int64
	// Tolerance is the estimated KL divergence, in nats, at which the fit may stop.
	// Zero means 0.01 times the root of the dimension, at most 0.15. A value under 0.01
	// also makes the fit slower to give up.
	Tolerance float64

	// Family is the kind of component. Setting one keeps the fit in the target's own
	// coordinates, where the zero value gives a hierarchical target conditional ones.
	Family vi.Family
	// Published selects the published algorithm in place of the default one.
	Published *Published

	// Starts are points to start from, on the target's own scale, such as one near
	// each suspected mode. The default is the origin.
	Starts [][]float64
	// Scale is roughly how far from there the mass may lie: one value, or one for
	// each coordinate. The default is 1, and may be wrong by many powers of ten,
	// but a right one helps to find distant modes.
	Scale []float64
	// Resume continues an earlier fit of the same target, of which it reads the
	// Mixture, the Rounds and the Family. MaxComponents counts that mixture's components
	// too. A Family set here may change the rank or the degrees of freedom, but not the kind.
	Resume *Result

	// BatchSize is the number of rows in a minibatch of a [vi.Subsampler]. Zero uses
	// minibatches where the data are long enough to repay it, and a negative value never.
	BatchSize int
	// Draws is the size of the sample behind the verdict. Zero takes as many as
	// accurate summaries need, up to 65,536.
	Draws int
	// Chains says when Hamiltonian chains correct and verify the summaries.
	Chains ChainUse
	// SkipVerdict is for a caller who wants only the mixture. No sample is drawn and no chains
	// are run, so the grade is Unverified, and summaries describe the mixture uncorrected.
	SkipVerdict bool
	// Backend runs the kernels.
	Backend kernels.Backend
	// OnRound is called after each round, on the goroutine that called Fit.
	OnRound func(Round)
}

// ChainUse says when a fit ends with Hamiltonian chains. They need a gradient.
type ChainUse int

const (
	// ChainsIfNeeded runs them where importance weights cannot vouch for the summaries,
	// unless that is for lack of the Draws or the components that the settings allow.
	// The published algorithm never needs them.
	ChainsIfNeeded ChainUse = iota
	// ChainsNever leaves the verdict to the weights.
	ChainsNever
	// ChainsAlways runs them even where the weights suffice.
	ChainsAlways
)

func (s *Settings) wantsChains(out outcome, t *target.Evaluator) bool {
	v := out.evidence
	switch {
	case s.Chains == ChainsNever || !t.HasGradient || v.Sample == nil || v.IllPosed():
		return false
	case s.Chains == ChainsAlways:
		return true
	case t.Plan.Chains.OnlyIfAsked && !out.inCoordinates():
		return false
	}
	limited := s.Draws > 0 && v.ShortOfDraws() || s.MaxComponents > 0 && out.stop == ComponentLimit && (!t.Plan.WeightsMayCollapse || s.Family != vi.Family{})
	return s.Published == nil && !limited && v.ChainsCanHelp() && out.search.Complete()
}

// resumedTarget returns t as the fit to resume knew it. A model that has changed stays as it is:
// its user wants a warm start.
func (s *Settings) resumedTarget(t vi.Target) (vi.Target, *identity.Identity) {
	if s.Resume != nil && t != nil {
		if id := identity.Of(s.Resume); id != nil && id.Form != nil {
			if restored, err := identity.Resolve(s.Resume, t); err == nil {
				return restored, id
			}
		}
	}
	return t, nil
}

func (s *Settings) check() error {
	if s.Chains < ChainsIfNeeded || s.Chains > ChainsAlways {
		return fmt.Errorf("the setting Chains is %d, which is none of ChainsIfNeeded, ChainsNever and ChainsAlways", s.Chains)
	}
	if s.SkipVerdict && (s.Chains == ChainsAlways || s.Draws > 0) {
		return errors.New("the setting SkipVerdict rules out ChainsAlways and Draws, which are for the verdict")
	}
	type setting struct {
		name  string
		value float64
	}
	amounts := []setting{
		{"MaxComponents", float64(s.MaxComponents)}, {"MaxEvaluations", float64(s.MaxEvaluations)},
		{"MaxTime", s.MaxTime.Seconds()}, {"Tolerance", s.Tolerance}, {"Draws", float64(s.Draws)},
	}
	if p := s.Published; p != nil {
		amounts = append(amounts, setting{"Published.GapTolerance", p.GapTolerance}, setting{"Published.Radius", p.Radius},
			setting{"Published.MinScale", p.MinScale}, setting{"Published.MaxScale", p.MaxScale})
	}
	for _, a := range amounts {
		if !(a.value >= 0) || math.IsInf(a.value, 1) {
			return fmt.Errorf("the setting %s is %v; it must be finite and not negative", a.name, a.value)
		}
	}
	if s.Resume != nil {
		if q := s.Resume.Mixture; q == nil {
			return fmt.Errorf("the setting Resume has no mixture")
		} else if s.MaxComponents > 0 && q.Len() > s.MaxComponents {
			return fmt.Errorf("the fit to resume has %d components, more than the MaxComponents of %d", q.Len(), s.MaxComponents)
		}
	}
	if s.Published != nil {
		return s.Published.check()
	}
	return nil
}

// stoppingRule fills in the limits that the user left to the plan.
func (s *Settings) stoppingRule(p plan.Plan) stoppingRule {
	rule := stoppingRule{limit: p.MostComponents, enough: p.EnoughComponents, tolerance: cmp.Or(s.Tolerance, p.Tolerance)}
	if s.Published != nil {
		rule.limit = 10
	}
	if s.Resume != nil {
		rule.limit += s.Resume.Mixture.Len()
	}
	if rule.limit = cmp.Or(s.MaxComponents, rule.limit); s.MaxComponents > 0 || s.Tolerance > 0 || s.Resume != nil {
		rule.enough = rule.limit
	}
	return rule
}

func (s *Settings) startOptions(rule stoppingRule) start.Options {
	options := start.Options{
		Seed: s.Seed, Family: family.Choice(s.Family), Starts: s.Starts, Scale: s.Scale,
		BatchSize: s.BatchSize, MaxMemory: s.MaxMemory, Components: rule.limit,
	}
	if s.Published == nil && rule.limit > 1 {
		options.Exact = min(rule.tolerance/5, 0.01)
	}
	if s.Resume != nil {
		options.Given = s.Resume.Mixture
		// Fresh draws, even under the seed of the first fit.
		options.Seed += uint64(len(s.Resume.Rounds)+1) << 32
	}
	return options
}
