// Package posterior is what to do with a fit: named draws on the user's scale,
// summaries, expectations, CSV and Stan CSV, and a saved form that can be summarised,
// sampled and resumed later.
//
// Summaries are corrected by the importance weights when the verdict finds those
// reliable, and otherwise describe the mixture alone.
package posterior

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

// Posterior is a fit on the user's scale. It is immutable and safe for concurrent use.
type Posterior struct {
	result     boost.Result // without its Sample, and with its target's identity
	isEvidence bool
	names      []string
	// named is false if the values are the target's own coordinates.
	named bool
	// weighted is nil if the fit has no importance sample.
	raw, weighted *Draws
	// summary holds the quantiles at storedProbabilities.
	summary *Summary
	// components is set only on loading, where the draws have lost their points.
	components []int
	extra      json.RawMessage
}

// New returns the posterior of a fit of target. Names and values come from the target
// if it is a [vi.Namer], and otherwise the coordinates are named z[1], z[2] and so on.
// The posterior shares the memory of result.Sample, which must not change afterwards. It is
// worked out by as many workers as the fit had.
func New(result *boost.Result, target vi.Target) (*Posterior, error) {
	if err := checkFit(result, target); err != nil {
		return nil, err
	}
	target, err := identity.Resolve(result, target)
	if err != nil {
		return nil, err
	}
	p := &Posterior{result: *result, isEvidence: true}
	scale := sharedScale(target, parallel.Spend(&p.result))
	defer scale.pool.Drain()
	p.names, p.named = scale.names, scale.namer != nil
	p.result.Sample, p.result.Rounds = nil, slices.Clone(result.Rounds)
	if p.result.Verdict.Grade == "" { // a result put together by hand
		p.result.Verdict.Grade = vi.Unverified
	}
	if prior, ok := target.(vi.FlatPrior); ok {
		p.isEvidence = !prior.HasFlatPrior()
	}
	if err := p.collect(result.Sample, scale); err != nil {
		return nil, fmt.Errorf("posterior: computing the named values: %w", err)
	}
	p.markDraws()
	id, err := identify(target, p.raw)
	if err != nil {
		return nil, fmt.Errorf("posterior: evaluating the target: %w", err)
	}
	identity.Set(&p.result, id)
	return p, nil
}

func checkFit(result *boost.Result, target vi.Target) error {
	if result == nil || result.Mixture == nil || target == nil {
		return errors.New("posterior: a result with a mixture, and its target, are both needed")
	}
	if result.Mixture.Dim() != target.Dim() {
		return fmt.Errorf("posterior: the fit has %d dimensions, and the target %d", result.Mixture.Dim(), target.Dim())
	}
	s := result.Sample
	if sampleRows(s) == 0 {
		return nil
	}
	rows, cols := s.Draws.Dims()
	if cols != target.Dim() || s.Unweighted < 0 || s.Unweighted > rows || len(s.LogP) != rows || len(s.LogQ) != rows || len(s.Weights) != rows {
		return errors.New("posterior: the parts of the result's sample do not have matching sizes")
	}
	return nil
}

// markDraws gives the verdict and the marks to everything that is handed out, so that
// no table or file of a poor fit goes without them.
func (p *Posterior) markDraws() {
	p.summary.Verdict = p.result.Verdict
	unstable := p.summary.unstable()
	for _, d := range []*Draws{p.raw, p.weighted} {
		if d != nil {
			d.verdict, d.unstable = p.result.Verdict, unstable
		}
	}
}

// Names lists the quantities, in the order of the draws' columns.
func (p *Posterior) Names() []string { return slices.Clone(p.names) }

// Mixture returns the fitted mixture, which is on the target's own, unconstrained scale.
func (p *Posterior) Mixture() *mixture.Mixture { return p.result.Mixture }

// Verdict says whether to trust the fit.
func (p *Posterior) Verdict() vi.Verdict { return p.result.Verdict }

// Result returns a copy of the fit's record, without its Sample.
func (p *Posterior) Result() *boost.Result {
	result := p.result
	result.Rounds = slices.Clone(result.Rounds)
	return &result
}

// LogEvidence returns the fit's log Z with its standard error. If the target has a
// [vi.FlatPrior] then log Z is not evidence: ok is false, and the numbers are NaN.
func (p *Posterior) LogEvidence() (logZ, stdErr float64, ok bool) {
	if !p.isEvidence {
		return math.NaN(), math.NaN(), false
	}
	return p.result.LogZ, p.result.LogZStdErr, true
}

// Draws returns the best draws of the posterior: [Posterior.Weighted] if the summary
// uses the weights, and otherwise [Posterior.Raw].
func (p *Posterior) Draws() *Draws {
	if p.summary.Weighted {
		return p.Weighted()
	}
	return p.Raw()
}

// Raw returns draws from the mixture, with no correction.
func (p *Posterior) Raw() *Draws {
	d := *p.raw
	return &d
}

// Weighted returns the importance-weighted draws, whether or not their weights are
// reliable. For a fit that ended without any, it returns [Posterior.Raw].
func (p *Posterior) Weighted() *Draws {
	if p.weighted == nil {
		return p.Raw()
	}
	d := *p.weighted
	return &d
}

// Summary returns each quantity's mean, standard deviation, Monte Carlo error and
// quantiles at the given probabilities, by default 0.05, 0.5 and 0.95.
//
// The moments, and the quantiles at 0.025, 0.05, 0.25, 0.5, 0.75, 0.95 and 0.975, are
// computed once from all the draws, and saving keeps them. Other quantiles come from
// [Posterior.Draws], which are fewer after loading or with thousands of quantities.
func (p *Posterior) Summary(probabilities ...float64) *Summary {
	s := *p.summary
	s.Probabilities = checkProbabilities(probabilities)
	s.Estimates = slices.Clone(s.Estimates)
	setQuantileStorage(s.Estimates, len(s.Probabilities))
	stored := p.summary
	var fresh *Summary
	for k, probability := range s.Probabilities {
		// at is the first stored probability that is not below this one, to within rounding.
		at, _ := slices.BinarySearch(stored.Probabilities, probability-1e-12)
		isStored := at < len(stored.Probabilities) && stored.Probabilities[at] < probability+1e-12
		if !isStored && fresh == nil {
			if fresh = p.Draws().Summary(probabilities...); p.describesMixture(fresh) {
				setExactQuantiles(fresh, marginalsOf(p.Mixture()))
			}
		}
		for j, e := range stored.Estimates {
			if isStored {
				s.Estimates[j].Quantiles[k] = e.Quantiles[at]
			} else {
				s.Estimates[j].Quantiles[k] = keepOrder(fresh.Estimates[j].Quantiles[k], e.Quantiles[:at], e.Quantiles[at:])
			}
		}
	}
	return &s
}

// keepOrder holds a quantile of fewer draws between the stored ones below and above it.
func keepOrder(quantile float64, below, above []float64) float64 {
	if len(below) > 0 {
		quantile = max(quantile, below[len(below)-1])
	}
	if len(above) > 0 {
		quantile = min(quantile, above[0])
	}
	return quantile
}

// Expect returns the posterior mean of f, with its Monte Carlo standard error.
// It is [Draws.Expect] on [Posterior.Draws].
func (p *Posterior) Expect(f func(values []float64) float64) (mean, mcse float64) {
	return p.Draws().Expect(f)
}

// Extra returns what was given to [Posterior.WithExtra], or nil.
func (p *Posterior) Extra() json.RawMessage { return slices.Clone(p.extra) }

// WithExtra returns the same posterior with a JSON value of the caller's own, such
// as a description of the model, which is saved and loaded with it.
func (p *Posterior) WithExtra(extra json.RawMessage) *Posterior {
	with := *p
	with.extra = slices.Clone(extra)
	return &with
}
