package shard

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// standIn is a fit of a sample's model under one correction.
type standIn struct {
	// model is the sample's, and shares has the correction's for each of its rows.
	model      *glmm.Model
	shares     []float64
	correction correction
	seed       uint64
	result     *boost.Result
	// match says how near it is to the posterior of all the rows.
	match judge.Match
}

func (s *standIn) target() (*glmm.Model, error) {
	return s.model.Corrected(s.shares, s.correction.term)
}

// fit reads all of the sample at every step, since its weights are too uneven for minibatches.
func (s *standIn) fit(ctx context.Context, target *glmm.Model, draws int) (*boost.Result, error) {
	return boost.Fit(ctx, target, &boost.Settings{Seed: s.seed, BatchSize: -1, Draws: draws})
}

// sharpen takes more draws if the fit rationed them. Beside a pass they cost little, and they cut the summary's Monte Carlo error to a third.
func (s *standIn) sharpen(ctx context.Context) error {
	const few, many = 1 << 12, 1 << 15
	if v := s.result.Verdict; !s.match.Close() || v.Grade != vi.Good || v.Chains > 0 || v.Draws >= few {
		return nil
	}
	target, err := s.target()
	if err != nil {
		return err
	}
	result, err := s.fit(ctx, target, many)
	if err == nil {
		s.result = result
	}
	return cmp.Or(err, ctx.Err())
}

// correct fits stand-ins until one matches all the rows. When they first get no nearer it
// widens the sample, and when that has not helped it settles for the nearest.
func (d *driver) correct() (*posterior.Posterior, error) {
	const progress, widenedBy, mostStalls = 4, 2, 3
	var best *standIn
	next, widened, stalls := correction{share: 1}, false, 0
	for ok := true; ok; {
		s, b, err := d.fitStandIn(next)
		if err != nil {
			return nil, err
		}
		certain, chosen, err := d.parts(b)
		if err != nil {
			return nil, err
		}
		if s.match, err = b.match(s.correction, certain, chosen); err != nil {
			return nil, err
		}
		if best != nil && !(s.match.Spread < best.match.Spread/progress) {
			stalls++
		}
		if best == nil || s.match.Spread < best.match.Spread || s.match.Close() {
			best = s
		}
		if s.match.Close() || stalls == mostStalls || d.passes == MaxPasses {
			break
		}
		if stalls > 0 && !widened && d.passes+widenedBy < MaxPasses {
			widened, stalls = true, 0
			if err := d.widenSample(b); err != nil {
				return nil, err
			}
			if certain, chosen, err = d.parts(b); err != nil {
				return nil, err
			}
		}
		next, ok = b.correction(certain, chosen) // if there is none, the verdict says what is wrong
	}
	return d.finish(best)
}

// fitStandIn fits the sample's model with a correction, and makes a pass at its draws.
func (d *driver) fitStandIn(c correction) (*standIn, *batch, error) {
	s := &standIn{model: d.model, shares: d.sample.shares(c.share), correction: c}
	// Each fit has a seed of its own, so that no correction is checked at the draws that it was fitted to.
	s.seed = mix(d.Seed, uint64(d.passes))
	target, err := s.target()
	if err == nil {
		s.result, err = s.fit(d.ctx, target, 0)
	}
	if err != nil {
		return nil, nil, err
	}
	p, err := posterior.New(s.result, target)
	if err != nil {
		return nil, nil, err
	}
	b, t := newBatch(p, rand.NewPCG(s.seed, 0)), d.task
	t.Draws = b.draws
	b.all, err = d.run(summing, t)
	return s, b, err
}

// finish turns the fit of a stand-in into one of the posterior, whose density is higher by a constant.
func (d *driver) finish(s *standIn) (*posterior.Posterior, error) {
	if err := s.sharpen(d.ctx); err != nil {
		return nil, err
	}
	r, m := s.result, s.match
	r.Verdict = vi.Verdict(judge.DecideByStandIn(judge.Verdict[vi.Grade](r.Verdict), m))
	r.LogZ, r.ELBO = r.LogZ+m.LogRatio, r.ELBO+m.MeanLogRatio
	r.LogZStdErr, r.ELBOStdErr = math.Hypot(r.LogZStdErr, m.StdErr), math.Hypot(r.ELBOStdErr, m.StdErr)
	if r.Sample != nil && dense.Finite(m.MeanLogRatio) {
		s.correction.level += m.MeanLogRatio
		floats.AddConst(m.MeanLogRatio, r.Sample.LogP)
	}
	target, err := s.target()
	if err != nil {
		return nil, err
	}
	p, err := posterior.New(r, target)
	if err != nil {
		return nil, err
	}
	return d.coding.Describe(target, p)
}
