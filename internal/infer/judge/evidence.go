package judge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/psis"
)

// Evidence is what an importance sample says of a mixture.
type Evidence struct {
	// The estimates are NaN if there are no draws.
	ELBO, LogZ             float64
	ELBOStdErr, LogZStdErr float64
	// Sample is nil if there are no draws.
	Sample *Sample

	dim, draws, kept int
	// mayCollapse is set if degenerate weights do not show the fit to be wrong.
	mayCollapse bool
	kHat, ess   float64
	moments     momentCheck
	// heavyName names a coordinate that has no stable moments, if there is one.
	heavyName string
	// chiSquare estimates the χ² divergence of the target from the mixture. Its root
	// bounds the error of any mean, in sds.
	chiSquare float64
	// outside and failed are the shares of the mixture's own draws at which the target
	// is -Inf and NaN.
	outside, failed float64
}

// Sample converts to vi.Sample, which documents it.
type Sample struct {
	Draws      *mat.Dense
	Unweighted int
	LogP, LogQ []float64
	Weights    []float64
}

// Gather importance-samples the target from m, with the given number of draws or, if
// that is 0, as many as accurate summaries need. If a budget or a cancellation cuts it
// short, it returns the evidence so far and no error.
func Gather(s *step.Stepper, m step.Mix, draws int) (Evidence, error) {
	t := s.Target
	var probes []importance.TailProbe
	// Under a tight budget the draws come first.
	if t.Budget.Left() > 1<<14 {
		var err error
		if probes, err = importance.ProbeTails(s, m); err != nil && !target.Interrupted(err) {
			return Evidence{}, err
		}
	}
	sample, size := importance.New(s, m, probes), max(draws, 4)
	if draws == 0 {
		size = t.Plan.FirstDraws
	}
	nan := math.NaN()
	found := Evidence{ELBO: nan, LogZ: nan, ELBOStdErr: nan, LogZStdErr: nan}
	var estimate importance.Estimate
	for size > sample.Len() {
		before := sample.Len()
		err := sample.Grow(before + min(size-before, t.Budget.Left()))
		if err != nil && !target.Interrupted(err) {
			return Evidence{}, err
		}
		if sample.Len() == before {
			break
		}
		estimate = sample.Estimate()
		if found = examine(t, sample, estimate); err != nil || draws != 0 {
			break
		}
		size = found.drawsWanted(t.Plan)
	}
	if sample.Len() > 0 {
		found.Sample = ownFirst(sample, estimate.TargetWeights)
	}
	return found, nil
}

func examine(t *target.Evaluator, s *importance.Sample, est importance.Estimate) Evidence {
	v := Evidence{
		ELBO: est.ELBO.Mean, ELBOStdErr: est.ELBO.StdErr(), LogZ: est.LogZ, LogZStdErr: est.LogZStdErr,
		dim: t.Dim, draws: s.Len(), kept: s.Draws.Rows, mayCollapse: t.Plan.WeightsMayCollapse, kHat: est.KHat, ess: est.ESS,
	}
	perOwn := 1 / float64(est.ELBO.Independent)
	for i, logp := range s.LogP {
		if w, own := est.TargetWeights[i], est.OwnWeights[i]; w > 0 {
			v.chiSquare += (w - own) * (w - own) / own
		}
		switch {
		case s.Defensive[i]:
		case math.IsNaN(logp):
			v.failed += perOwn
		case math.IsInf(logp, -1):
			v.outside += perOwn
		}
	}
	w := weighting{target: est.TargetWeights, own: est.OwnWeights, truncated: make([]float64, v.kept)}
	if v.kept < v.draws {
		w.target, w.own = slices.Clone(w.target[:v.kept]), slices.Clone(w.own[:v.kept])
	}
	// A weight is truncated if the target is many times denser there than the mixture,
	// more so than the spread of their ratio explains, and the proposal is thin there too.
	reach := 4 * math.Exp(2*math.Sqrt(est.ELBO.Variance))
	for i := range w.truncated {
		w.truncated[i] = min(w.target[i], max(reach*w.own[i], 1/float64(v.kept)))
	}
	for _, weights := range [][]float64{w.target, w.own, w.truncated} {
		inverse := 1 / t.Ops.Sum(weights)
		for i := range weights {
			weights[i] *= inverse
		}
	}
	if v.moments = checkMoments(t, s.Draws, w, s.LogRatio); v.moments.heavy >= 0 {
		v.heavyName = t.Name(v.moments.heavy)
	}
	return v
}

// drawsWanted returns the size of sample at which the summaries would be as precise
// as they need be. It is no more than the present size if more draws would not help.
func (v Evidence) drawsWanted(p plan.Plan) int {
	if v.nearExact() && (p.RationDraws || v.kept < v.draws) || v.ess*float64(p.MostDraws) < leastESS*float64(v.draws) {
		return 0
	}
	shortfall := v.moments.stdErr / p.Precision
	if !(shortfall > 1.1) {
		return 0
	}
	// The error of a poor sample is itself unsure, so it grows by stages.
	return min(p.MostDraws, p.KeptDraws, int(float64(v.draws)*min(shortfall*shortfall, 4))/256*256+256)
}

// ownFirst returns the sample's stored draws, the mixture's own first. It reorders the sample.
func ownFirst(s *importance.Sample, weights []float64) *Sample {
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
		if s.Defensive[i] {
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
