// Package importance draws weighted samples of a target from a mixture, and estimates
// the ELBO, log Z and the weights from them.
package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// defensiveEvery is how often a draw comes from the defensive proposal.
const defensiveEvery = 4

// Sample is an importance sample of the target. Three draws in four come from the
// mixture q. The rest come from a defensive proposal d (Hesterberg, 1995): a widened
// copy with more even weights, which finds mass that q's tails miss and bounds the
// weights there. Every draw is weighed against the pooled density (3q + d)/4.
type Sample struct {
	// LogP, LogQ and LogRatio, the log of p over the pooled proposal, cover every draw.
	LogP, LogQ, LogRatio []float64
	// Defensive says which draws came from the defensive proposal.
	Defensive []bool
	// Draws holds the first of them, as many as the plan keeps.
	Draws simd.Matrix
	// Salt is mixed into the seeds of the draws. Fits of different data under one seed would
	// otherwise share their Monte Carlo errors, which could then pass for an effect.
	Salt uint64

	stepper      *step.Stepper
	source       target.Source
	q, defensive *mixture.Mixture
	// own is q, and widened the defensive proposal less any others, as components.
	own, widened step.Mix
	// even is the number of first draws that are spread evenly.
	even int
}

// New returns an empty sample from m, whose defensive proposal takes in the probes
// and the others too. A Mix with only its Density gets no defensive proposal. Its only errors are interruptions.
func New(st *step.Stepper, m step.Mix, probes []TailProbe, others []Proposal) (*Sample, error) {
	t := st.Target
	s := &Sample{stepper: st, source: t, q: m.Density, own: m, Draws: simd.Matrix{Cols: t.Dim, Stride: t.Dim}}
	var weights []float64
	var widened []family.Component
	add := func(c family.Component, mass float64) {
		wide, err := target.Await(t, func() (family.Component, error) { return family.Widen(c, c.Location(), Widening(t.Dim)) })
		if err == nil {
			weights, widened = append(weights, math.Sqrt(mass)), append(widened, wide)
		}
	}
	for k, c := range m.Components {
		add(c, m.Weights[k])
	}
	for _, probe := range probes {
		add(probe.component, probe.mass)
	}
	if widened != nil {
		s.widened = step.NewMix(t.Backend, weights, widened)
		if s.defensive = s.widened.Density; len(others) > 0 {
			s.include(others)
		}
	}
	return s, t.Budget.Allow(0)
}

// Proposal is a density for a sample to draw from as well, with a weight of at most 1: that
// of the rest of the defensive proposal.
type Proposal struct {
	Density mixture.Component
	Weight  float64
}

// include gives the others at most two thirds of the defensive draws.
func (s *Sample) include(others []Proposal) {
	weights, densities := []float64{0}, []mixture.Component{s.defensive}
	for _, other := range others {
		weights, densities = append(weights, other.Weight), append(densities, other.Density)
	}
	weights[0] = max(floats.Sum(weights)/2, 1)
	if pooled, err := mixture.New(weights, densities...); err == nil {
		s.defensive = pooled.WithBackend(s.stepper.Target.Backend)
	}
}

// Widening is the factor on a defensive component's scale. It shrinks with the dimension,
// so that the defensive proposal still overlaps the mixture.
func Widening(dim int) float64 { return 1 + 1.5/math.Sqrt(float64(dim)) }

// Pilot returns a small sample from m, enough to steer a fit by. A quarter of it suffices
// to show that m is well within the tolerance, so that no round will need steering.
func Pilot(st *step.Stepper, m step.Mix) (*Sample, error) {
	s, err := New(st, m, nil, nil)
	if err != nil {
		return nil, err
	}
	if s.source, err = st.PilotSource(m); err != nil {
		return nil, err
	}
	const leastGlimpse = 256
	n := st.Target.Plan.PilotDraws
	perTask := s.drawsPerTask(n)
	if n/4 >= leastGlimpse && len(m.Weights) == 1 {
		if err := s.grow(n/4, perTask); err != nil || s.looksClose() {
			return s, err
		}
	}
	return s, s.grow(n, perTask)
}

// looksClose reports whether log p - log q hardly varies at the mixture's own draws, and no draw at all has a large weight.
func (s *Sample) looksClose() bool {
	own := s.ownAverage(make([]float64, s.Len()))
	return s.stepper.Near(own) && slices.Max(s.LogRatio) < own.Mean+1
}

// Len returns the number of draws.
func (s *Sample) Len() int { return len(s.LogP) }

// Grow adds draws until there are about n. On an error it keeps those that it finished.
func (s *Sample) Grow(n int) error { return s.grow(n, s.drawsPerTask(n-s.Len())) }

// drawsPerTask cuts few draws finer, so that the workers can share them.
func (s *Sample) drawsPerTask(draws int) int {
	if draws < 1024 {
		return min(s.stepper.Target.Plan.DrawsPerTask, 64)
	}
	return s.stepper.Target.Plan.DrawsPerTask
}

func (s *Sample) grow(n, size int) error {
	t, had := s.stepper.Target, s.Len()
	if n -= n % defensiveEvery; n <= had {
		return nil
	}
	if err := t.Budget.Allow(n - had); err != nil {
		return err
	}
	keep := min(n, t.Plan.KeptDraws)
	s.Draws = dense.Of(keep, t.Dim, extended(s.Draws.Data, keep*t.Dim))
	s.LogP, s.LogQ, s.LogRatio, s.Defensive = extended(s.LogP, n), extended(s.LogQ, n), extended(s.LogRatio, n), extended(s.Defensive, n)

	if had == 0 && n == s.even {
		s.drawEvenly()
	} else if had == 0 {
		s.even = 0
	}
	var bounds []int
	for lo := had; lo < n; lo += size {
		if bounds = append(bounds, lo); lo < keep && keep < lo+size {
			lo = keep - size
		}
	}
	seeds, done := s.stepper.Seeds(len(bounds)), make([]bool, len(bounds))
	bounds = append(bounds, n)
	err := t.Pool.Run(&s.stepper.SamplePace, len(done), func(i int) error {
		err := s.fill(bounds[i], bounds[i+1], seeds[i])
		done[i] = err == nil
		return err
	})
	if err != nil {
		n = bounds[slices.Index(done, false)]
		s.Draws = dense.Of(min(n, keep), t.Dim, s.Draws.Data)
		s.LogP, s.LogQ, s.LogRatio, s.Defensive = s.LogP[:n], s.LogQ[:n], s.LogRatio[:n], s.Defensive[:n]
	}
	return err
}

// extended returns x with the length n. Unlike append, make leaves new pages untouched, so the workers share their faults.
func extended[T any](x []T, n int) []T {
	if n <= cap(x) {
		return x[:n]
	}
	longer := make([]T, n)
	copy(longer, x)
	return longer
}

type workspace struct {
	z, parts dense.Buffer
	rows     []int
	source   rand.PCG
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// fill makes and evaluates the draws from lo up to hi, which are all stored or all not.
func (s *Sample) fill(lo, hi int, seed uint64) error {
	t, n := s.stepper.Target, hi-lo
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	var z simd.Matrix
	if lo < s.Draws.Rows {
		z = dense.Rows(s.Draws, lo, hi)
	} else {
		z = w.z.Matrix(n, t.Dim)
	}
	own := n
	if s.defensive != nil {
		own -= n / defensiveEvery
	}
	if lo >= s.even {
		if w.source.Seed(seed, s.Salt); own < n {
			s.defensive.Sample(dense.Wrap(dense.Rows(z, own, n)), &w.source)
		}
		s.q.Sample(dense.Wrap(dense.Rows(z, 0, own)), &w.source)
	}
	logp, logq, ratios := s.LogP[lo:hi], s.LogQ[lo:hi], s.LogRatio[lo:hi]
	if err := s.source.Eval(logp, simd.Matrix{}, z); err != nil {
		return err
	}
	s.q.LogDensity(logq, nil, dense.Wrap(z))
	proposal := logq
	if s.defensive != nil {
		parts := w.parts.Matrix(2, n)
		ofOwn, ofDefensive := dense.Row(parts, 0), dense.Row(parts, 1)
		s.defensive.LogDensity(ofDefensive, nil, dense.Wrap(z))
		ownShare, defensiveShare := math.Log(1-1.0/defensiveEvery), math.Log(1.0/defensiveEvery)
		for i := range n {
			ofOwn[i], ofDefensive[i] = logq[i]+ownShare, ofDefensive[i]+defensiveShare
		}
		proposal = ratios
		t.Ops.LogSumExpColumns(proposal, parts)
	}
	for i, v := range logp {
		if ratios[i] = v - proposal[i]; !dense.Finite(ratios[i]) {
			ratios[i] = math.Inf(-1)
		}
		s.Defensive[lo+i] = i >= own
	}
	return nil
}
