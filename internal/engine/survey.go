package engine

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/psis"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

const (
	// guardEvery is how often a draw comes from the widened copy.
	guardEvery = 4
	// keptNumbers bounds the draws that a survey stores, to 64 MB.
	keptNumbers = 8 << 20
)

// Survey is an importance sample of the target. Three draws in four
// come from the mixture. The rest come from a guard: a widened copy with more even
// weights, which finds mass that the mixture's tails miss and bounds the weights there.
type Survey struct {
	// LogP, LogQ and LogRatio, the log of p over the pooled proposal, cover every draw.
	LogP, LogQ, LogRatio []float64
	// Guard says which draws came from the guard.
	Guard []bool
	// Draws holds the first of them, as many as its bound on memory allows.
	Draws simd.Matrix

	e        *Engine
	source   eval.Source
	q, guard *mixture.Mixture
}

// NewSurvey returns an empty survey of m, whose guard takes in the scouts too. A Mix
// with only its Density gets no guard.
func (e *Engine) NewSurvey(m Mix, scouts []Scout) *Survey {
	s := &Survey{e: e, source: e.Evaluator, q: m.Density, Draws: simd.Matrix{Cols: e.Dim, Stride: e.Dim}}
	var weights []float64
	var widened []family.Component
	add := func(c family.Component, mass float64) {
		if wide, err := family.Widen(c, c.Location(), e.guardWidening()); err == nil {
			weights, widened = append(weights, math.Sqrt(mass)), append(widened, wide)
		}
	}
	for k, c := range m.Components {
		add(c, m.Weights[k])
	}
	for _, scout := range scouts {
		add(scout.component, scout.mass)
	}
	if widened != nil {
		s.guard = e.NewMix(weights, widened).Density
	}
	return s
}

// guardWidening shrinks with the dimension, so that the guard still overlaps the mixture.
func (e *Engine) guardWidening() float64 { return 1 + 1.5/math.Sqrt(float64(e.Dim)) }

// Glance returns a small survey of m, enough to steer a fit by. One component of
// a minibatch fit is surveyed on a large anchored minibatch. A mixture may spread
// too far for one anchor, so it gets all the rows.
func (e *Engine) Glance(m Mix) (*Survey, error) {
	s := e.NewSurvey(m, nil)
	if rows := max(8*e.batchRows, 2048*e.Dim); e.batchRows > 0 && len(m.Components) == 1 && 2*rows < e.Rows {
		sources, err := e.anchored(e.NewMinibatch(rows, e.Rand), m.Components)
		if err != nil {
			return nil, err
		}
		s.source = sources[0]
	}
	if e.Tall() || e.Dim > everFull {
		return s, s.Grow(96)
	}
	return s, s.Grow(1024)
}

// MostKept returns how many draws a survey can store.
func MostKept(dim int) int { return max(keptNumbers/dim/guardEvery, 1) * guardEvery }

// Len returns the number of draws.
func (s *Survey) Len() int { return len(s.LogP) }

// Grow adds draws until there are about n. On an error it keeps those that it finished.
func (s *Survey) Grow(n int) error {
	e, had := s.e, s.Len()
	if n -= n % guardEvery; n <= had {
		return nil
	}
	if err := e.Allow(n - had); err != nil {
		return err
	}
	keep := min(n, MostKept(e.Dim))
	s.Draws = dense.Of(keep, e.Dim, extended(s.Draws.Data, keep*e.Dim))
	s.LogP, s.LogQ, s.LogRatio, s.Guard = extended(s.LogP, n), extended(s.LogQ, n), extended(s.LogRatio, n), extended(s.Guard, n)

	size := 256
	if n-had < 4*size || e.Tall() {
		size = 64
	}
	size = min(size, max(1<<20/e.Dim/16, 1)*16)
	var bounds []int
	for lo := had; lo < n; lo += size {
		if bounds = append(bounds, lo); lo < keep && keep < lo+size {
			lo = keep - size
		}
	}
	seeds, done := e.seeds(len(bounds)), make([]bool, len(bounds))
	bounds = append(bounds, n)
	err := e.Pool.Run(&e.surveyPace, len(done), func(i int) error {
		err := s.fill(bounds[i], bounds[i+1], seeds[i])
		done[i] = err == nil
		return err
	})
	if err != nil {
		n = bounds[slices.Index(done, false)]
		s.Draws = dense.Of(min(n, keep), e.Dim, s.Draws.Data)
		s.LogP, s.LogQ, s.LogRatio, s.Guard = s.LogP[:n], s.LogQ[:n], s.LogRatio[:n], s.Guard[:n]
	}
	return err
}

func extended[T any](x []T, n int) []T { return slices.Grow(x, n-len(x))[:n] }

// fill makes and evaluates the draws from lo up to hi, which are all stored or all not.
func (s *Survey) fill(lo, hi int, seed uint64) error {
	e, n := s.e, hi-lo
	w := e.workspaces.Get().(*workspace)
	defer e.workspaces.Put(w)
	var z simd.Matrix
	if lo < s.Draws.Rows {
		z = dense.Rows(s.Draws, lo, hi)
	} else {
		z = w.z.Matrix(n, e.Dim)
	}
	own, src := n, rand.NewPCG(seed, 0)
	if s.guard != nil {
		own -= n / guardEvery
		s.guard.Sample(dense.Wrap(dense.Rows(z, own, n)), src)
	}
	s.q.Sample(dense.Wrap(dense.Rows(z, 0, own)), src)
	logp, logq, ratios := s.LogP[lo:hi], s.LogQ[lo:hi], s.LogRatio[lo:hi]
	if err := s.source.Eval(logp, simd.Matrix{}, z); err != nil {
		return err
	}
	s.q.LogDensity(logq, nil, dense.Wrap(z))
	proposal := logq
	if s.guard != nil {
		parts := w.logq.Matrix(2, n)
		ofOwn, ofGuard := dense.Row(parts, 0), dense.Row(parts, 1)
		s.guard.LogDensity(ofGuard, nil, dense.Wrap(z))
		ownShare, guardShare := math.Log(1-1.0/guardEvery), math.Log(1.0/guardEvery)
		for i := range n {
			ofOwn[i], ofGuard[i] = logq[i]+ownShare, ofGuard[i]+guardShare
		}
		proposal = ratios
		e.Ops.LogSumExpColumns(proposal, parts)
	}
	for i, v := range logp {
		if ratios[i] = v - proposal[i]; !dense.Finite(ratios[i]) {
			ratios[i] = math.Inf(-1)
		}
		s.Guard[lo+i] = i >= own
	}
	return nil
}

// Estimate is what a survey says of the ELBO and log Z.
type Estimate struct {
	// Score is of log p - log q under the mixture: its Mean is the ELBO.
	Score            Score
	LogZ, LogZStdErr float64
	// KL is LogZ less the ELBO, from an identity in which their errors cancel.
	KL float64
	// TargetWeights are smoothed and sum to 1. OwnWeights, which sum to 1 too, turn the
	// same draws into a sample of the mixture.
	TargetWeights, OwnWeights []float64
	KHat, ESS                 float64
}

// Estimate sums up a survey that has draws.
func (s *Survey) Estimate() Estimate {
	n, ops := s.Len(), s.e.Ops
	est := Estimate{TargetWeights: make([]float64, n), OwnWeights: make([]float64, n)}
	f := est.TargetWeights[:0]
	for i, guard := range s.Guard {
		if !guard {
			f = append(f, s.LogP[i]-s.LogQ[i])
		}
	}
	est.Score = ScoreOf(f)
	est.KHat = psis.Smooth(est.TargetWeights, s.LogRatio)
	if est.ESS = psis.ESS(est.TargetWeights); est.ESS == 0 {
		est.LogZ, est.LogZStdErr, est.KL = math.Inf(-1), math.Inf(1), math.Inf(1)
		return est
	}
	own := est.OwnWeights
	for i, ratio := range s.LogRatio {
		if own[i] = ratio - (s.LogP[i] - s.LogQ[i]); !dense.Finite(ratio) {
			own[i] = math.Inf(-1)
		}
	}
	logOwn := ops.LogSumExp(own)
	ops.Exp(own, own)
	// The mixture's mass is known, so dividing by its estimate is a control variate:
	// it makes log Z exact for an exact fit, whatever the guard does.
	logRatio := ops.LogSumExp(s.LogRatio) - logOwn
	est.LogZ = logRatio + math.Log(max(est.Score.Valid, 1/float64(n)))
	norm, variance := math.Exp(-logOwn), 0.0
	for i, w := range est.TargetWeights {
		if own[i] *= norm; own[i] > 0 {
			est.KL += own[i] * (logRatio - (s.LogP[i] - s.LogQ[i]))
		}
		variance += (w - own[i]) * (w - own[i])
	}
	est.LogZStdErr = math.Sqrt(variance + (1-est.Score.Valid)/(est.Score.Valid*float64(est.Score.Independent)))
	return est
}
