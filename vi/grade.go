package vi

import (
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/engine"
)

// The thresholds of the verdict. docs/verdict.md has their calibration.
const (
	leastESS  = 400
	worstKHat = 0.7
	// These bounds on the doubts keep the errors of means and sds under 0.1 sd.
	worstStdErr, worstShift, worstFringe = 0.03, 0.05, 0.03
	// A sample this precise is believed whatever its k-hat, which misleads near an
	// exact fit: it measures the shape of the weights' tail, however slight.
	safeStdErr = 0.0125
	// worstOutside and worstFailed are shares of the mixture's own draws.
	worstOutside, worstFailed = 0.002, 0.002
	// From highDimension up, weights can collapse although every marginal is right.
	highDimension = 50
)

// evidence is what the verdict rests on.
type evidence struct {
	engine.Estimate
	dim, draws, kept int
	moments          momentCheck
	// chiSquare estimates the χ² divergence of the target from the mixture. Its root
	// bounds the error of any mean, in sds.
	chiSquare       float64
	outside, failed float64
}

func weigh(e *engine.Engine, s *engine.Survey) evidence {
	v := evidence{Estimate: s.Estimate(), dim: e.Dim, draws: s.Len(), kept: s.Draws.Rows}
	perOwn := 1 / float64(v.Score.Independent)
	for i, logp := range s.LogP {
		if w, own := v.TargetWeights[i], v.OwnWeights[i]; w > 0 {
			v.chiSquare += (w - own) * (w - own) / own
		}
		switch {
		case s.Guard[i]:
		case math.IsNaN(logp):
			v.failed += perOwn
		case math.IsInf(logp, -1):
			v.outside += perOwn
		}
	}
	w := weighting{target: v.TargetWeights, own: v.OwnWeights, covered: make([]float64, v.kept)}
	if v.kept < v.draws {
		w.target, w.own = slices.Clone(w.target[:v.kept]), slices.Clone(w.own[:v.kept])
	}
	// A draw is beyond reach if the target is many times denser there than the mixture,
	// more so than the spread of their ratio explains, and the guard is thin there too.
	reach := 4 * math.Exp(2*math.Sqrt(v.Score.Variance))
	for i := range w.covered {
		w.covered[i] = min(w.target[i], max(reach*w.own[i], 1/float64(v.kept)))
	}
	for _, weights := range [][]float64{w.target, w.own, w.covered} {
		inverse := 1 / e.Ops.Sum(weights)
		for i := range weights {
			weights[i] *= inverse
		}
	}
	v.moments = checkMoments(e, s.Draws, w, s.LogRatio)
	return v
}

// nearExact reports whether the mixture is so close that weights have nothing to correct.
func (v evidence) nearExact() bool {
	return v.chiSquare < 0.01 && v.ESS >= leastESS && v.moments.heavy < 0
}

// reliable reports whether the weighted means and sds can be believed.
func (v evidence) reliable() bool {
	if v.ESS < leastESS || v.moments.stdErr > worstStdErr || v.moments.fringe > worstFringe {
		return false
	}
	return max(v.KHat, v.moments.kHat) <= worstKHat || v.moments.stdErr <= safeStdErr || v.nearExact()
}

func (v evidence) verdict(coordinate func(int) string) Verdict {
	// A small sample would add more noise to a near-exact fit than it takes bias away.
	const enoughToCorrect = 8000
	out := Verdict{
		KHat: v.KHat, MomentKHat: v.moments.kHat, ESS: v.ESS, Draws: v.draws,
		WeightsReliable: v.reliable() && (v.kept >= enoughToCorrect || !v.nearExact()),
	}
	caveat := ""
	if v.moments.heavy >= 0 {
		caveat = fmt.Sprintf(", but read the quantiles of %s, whose tails are too heavy for a stable mean and sd", coordinate(v.moments.heavy))
	}
	weights := fmt.Sprintf("k-hat %.2f, effective sample size %.0f of %d, Monte Carlo error %.2g sd",
		max(v.KHat, v.moments.kHat), v.ESS, v.draws, v.moments.stdErr)
	if v.ESS >= leastESS && v.moments.stdErr <= worstStdErr && v.moments.fringe > worstFringe {
		weights = fmt.Sprintf("draws at the edge of its reach move the summaries by %.2f sd", v.moments.fringe)
	}
	switch {
	case v.outside > worstOutside:
		out.Grade = Poor
		out.Message = fmt.Sprintf("Do not trust this fit: %.2g%% of its draws lie outside the target's support, "+
			"so give the bounded parameters a transform (vi.Constrain).", 100*v.outside)
	case v.failed > worstFailed:
		out.Grade = Poor
		out.Message = fmt.Sprintf("Do not trust this fit: the target returned NaN at %.2g%% of its draws, "+
			"so fix the density, or give any bounded parameters a transform (vi.Constrain).", 100*v.failed)
	case v.nearExact() || v.reliable() && v.moments.shift+2*v.moments.fringe <= worstShift:
		out.Grade = Good
		out.Message = "The mixture and the summaries can be trusted" + caveat + "."
	case v.reliable():
		out.Grade = Fair
		out.Message = fmt.Sprintf("The weighted summaries can be trusted%s; the mixture alone is off by about %.2f sd, which more components would reduce.",
			caveat, v.moments.shift+v.moments.fringe)
	case v.draws < 1000:
		out.Grade = Unverified
		out.Message = fmt.Sprintf("This fit is unverified, because %d draws are too few to check it; allow more evaluations.", v.draws)
	case v.dim >= highDimension:
		out.Grade = Unverified
		out.Message = fmt.Sprintf("This fit is unverified, because importance weights cannot judge it in %d dimensions (%s); "+
			"check it on held-out data, or against MCMC on a smaller problem.", v.dim, weights)
	default:
		out.Grade = Poor
		out.Message = fmt.Sprintf("Do not trust this fit: it misses too much of the target for importance weights to correct (%s), "+
			"so allow more components, or reparameterise.", weights)
	}
	return out
}
