package vi

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/boostvi/boostvi/internal/engine"
	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/psis"
	"github.com/boostvi/boostvi/mixture"
)

// Diagnose judges q as an approximation of the target, by Pareto-smoothed importance
// sampling. It needs no gradient. Of the settings, which may be nil, it uses Seed,
// Workers, Draws and Backend. If the context ends, it judges by the draws so far.
func Diagnose(ctx context.Context, target Target, q *mixture.Mixture, settings *Settings) (*Result, error) {
	if q == nil {
		return nil, errors.New("vi: the mixture is nil")
	}
	e, draws, err := newEngine(ctx, target, q, settings)
	if err != nil {
		return nil, err
	}
	defer e.Pool.Drain()
	// Components of no known family are judged all the same, without a guard.
	m, err := e.Adopt(q)
	if m.Density == nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	result, err := diagnose(e, m, draws)
	if err != nil {
		return nil, fmt.Errorf("vi: %w", err)
	}
	result.Mixture = q
	return result, nil
}

func diagnose(e *engine.Engine, m engine.Mix, draws int) (*Result, error) {
	var scouts []engine.Scout
	// Under a tight budget the draws come first.
	if e.Left() > 1<<14 {
		var err error
		if scouts, err = e.Scouts(m); err != nil && !eval.Interrupted(err) {
			return nil, err
		}
	}
	survey := e.NewSurvey(m, scouts)
	size := max(draws, 4)
	if draws == 0 {
		size = firstDraws(e)
	}
	var found evidence
	for size > survey.Len() {
		before := survey.Len()
		err := survey.Grow(before + min(size-before, e.Left()))
		if err != nil && !eval.Interrupted(err) {
			return nil, err
		}
		if survey.Len() == before {
			break
		}
		if found = weigh(e, survey); err != nil || draws != 0 {
			break
		}
		size = found.drawsWanted(e)
	}
	result := &Result{Mixture: m.Density, Counts: Counts(e.Counts()), Backend: e.Backend.Name()}
	if survey.Len() == 0 {
		nan := math.NaN()
		result.ELBO, result.LogZ, result.ELBOStdErr, result.LogZStdErr = nan, nan, nan, nan
		result.Verdict = Verdict{
			Grade: Unverified, KHat: math.Inf(1), MomentKHat: math.Inf(1),
			Message: "This fit is unverified, because it was stopped before it could be checked; let it run longer.",
		}
		return result, nil
	}
	result.ELBO, result.ELBOStdErr = found.Score.Mean, found.Score.StdErr()
	result.LogZ, result.LogZStdErr = found.LogZ, found.LogZStdErr
	result.Verdict = found.verdict(e.Name)
	result.Sample = sampleOf(survey, found.TargetWeights)
	return result, nil
}

// firstDraws is all that a near-normal target needs where draws are cheap. Where they
// are not, it is enough to tell an exact fit and a hopeless one from the rest.
func firstDraws(e *engine.Engine) int {
	switch {
	case e.Tall() || e.Dim > 1024:
		return 1024
	case e.Dim > 64:
		return 4096
	}
	return 9216
}

// drawsWanted returns the size of sample at which the summaries would be as precise
// as they need be. It is no more than the present size if more draws would not help.
func (v evidence) drawsWanted(e *engine.Engine) int {
	most, precision := 1<<16, 0.011
	if e.Tall() {
		most, precision = 1<<13, 0.02
	}
	if v.nearExact() && (e.Tall() || v.kept < v.draws || e.Dim > 1024) || v.ESS*float64(most) < leastESS*float64(v.draws) {
		return 0
	}
	most = min(most, engine.MostKept(e.Dim))
	shortfall := v.moments.stdErr / precision
	if !(shortfall > 1.1) {
		return 0
	}
	// The error of a poor sample is itself unsure, so it grows by stages.
	return min(most, int(float64(v.draws)*min(shortfall*shortfall, 4))/256*256+256)
}

// sampleOf returns the survey's stored draws, the mixture's own first. It reorders the survey.
func sampleOf(s *engine.Survey, weights []float64) *Sample {
	n := s.Draws.Rows
	if n < s.Len() {
		weights = weights[:n]
		psis.Smooth(weights, s.LogRatio[:n])
	}
	own, spare := 0, make([]float64, s.Draws.Cols)
	for i := range n {
		if math.IsNaN(s.LogP[i]) {
			s.LogP[i] = math.Inf(-1)
		}
		if s.Guard[i] {
			continue
		}
		if own != i {
			copy(spare, dense.Row(s.Draws, own))
			copy(dense.Row(s.Draws, own), dense.Row(s.Draws, i))
			copy(dense.Row(s.Draws, i), spare)
			for _, x := range [][]float64{s.LogP, s.LogQ, weights} {
				x[own], x[i] = x[i], x[own]
			}
		}
		own++
	}
	return &Sample{Draws: dense.Wrap(s.Draws), Unweighted: own, LogP: s.LogP[:n], LogQ: s.LogQ[:n], Weights: weights}
}
