// Package judge gathers the evidence on a fit, and turns it into a verdict. [Decide]
// makes every verdict: nothing else sets a grade.
package judge

import (
	"fmt"
	"math"
	"strings"
)

// Grade says how far a fit can be trusted. Package vi documents the grades.
type Grade string

// The grades.
const (
	Good       Grade = "good"
	Fair       Grade = "fair"
	Unverified Grade = "unverified"
	Poor       Grade = "poor"
)

// Trustworthy reports whether the grade is Good or Fair.
func (g Grade) Trustworthy() bool { return g == Good || g == Fair }

// Verdict, with vi.Grade for G, converts to vi.Verdict, which documents it.
type Verdict[G ~string] struct {
	Grade            G
	Message          string
	KHat, MomentKHat float64
	ESS              float64
	Draws            int
	WeightsReliable  bool
}

// Search is the state of the search for other modes, which importance weights cannot see.
type Search struct {
	State SearchState
	// LeftOut counts the modes that were found but have no component, and Share is
	// their part of the target's mass.
	LeftOut int
	Share   float64
}

// SearchState says how far the search for modes went.
type SearchState int

const (
	// Unasked: the question is only how the mixture matches the target where it looks.
	Unasked SearchState = iota
	// Local: the fit climbed from its starting points and looked no further.
	Local
	// CutShort: the fit was to search, and stopped before it had finished.
	CutShort
	// Finished: the search ran to its end.
	Finished
)

// The thresholds of the verdict. docs/verdict.md has their calibration.
const (
	leastESS  = 400
	worstKHat = 0.7
	// These bounds on the doubts keep the errors of means and sds under 0.1 sd.
	worstStdErr, worstShift, worstTailShift = 0.03, 0.05, 0.03
	// A sample this precise is believed whatever its k-hat, which misleads near an
	// exact fit: it measures the shape of the weights' tail, however slight.
	safeStdErr = 0.0125
	// worstOutside and worstFailed are shares of the mixture's own draws.
	worstOutside, worstFailed = 0.002, 0.002
	// worstLeftOut is the share of the mass in modes without a component.
	worstLeftOut = 1e-3
)

// Decide returns the verdict on a fit.
func Decide[G ~string](v Evidence, search Search) Verdict[G] {
	if v.draws == 0 {
		return Verdict[G]{
			Grade: G(Unverified), KHat: math.Inf(1), MomentKHat: math.Inf(1),
			Message: "This fit is unverified, because it was stopped before it could be checked; let it run longer.",
		}
	}
	// A small sample would add more noise to a near-exact fit than it takes bias away.
	const enoughToCorrect = 8000
	out := Verdict[G]{
		KHat: v.kHat, MomentKHat: v.moments.kHat, ESS: v.ess, Draws: v.draws,
		WeightsReliable: v.reliable() && (v.kept >= enoughToCorrect || !v.nearExact()),
	}
	var grade Grade
	switch grade, out.Message = v.gradeByWeights(); {
	case !grade.Trustworthy():
	case search.Share > worstLeftOut:
		grade, out.WeightsReliable = Poor, false
		out.Message = fmt.Sprintf("Do not trust this fit: it leaves out %d mode(s) that hold about %.2g%% of the mass, "+
			"so allow more components or a larger budget.", search.LeftOut, 100*search.Share)
	case search.State == CutShort:
		grade = Unverified
		out.Message = "This fit is unverified: it matches the target where it looked, but its search for other modes was cut short, so allow a larger budget."
	case search.State == Local:
		out.Message = strings.TrimSuffix(out.Message, ".") + " (if the target has no other mode: boost.Fit looks for them)."
	}
	out.Grade = G(grade)
	return out
}

// nearExact reports whether the mixture is so close that weights have nothing to correct.
func (v Evidence) nearExact() bool {
	return v.chiSquare < 0.01 && v.ess >= leastESS && v.moments.heavy < 0
}

// reliable reports whether the weighted means and sds can be believed.
func (v Evidence) reliable() bool {
	if v.ess < leastESS || v.moments.stdErr > worstStdErr || v.moments.tailShift > worstTailShift {
		return false
	}
	return max(v.kHat, v.moments.kHat) <= worstKHat || v.moments.stdErr <= safeStdErr || v.nearExact()
}

// gradeByWeights judges the mixture where its draws went.
func (v Evidence) gradeByWeights() (grade Grade, message string) {
	caveat := ""
	if v.moments.heavy >= 0 {
		caveat = fmt.Sprintf(", but read the quantiles of %s, whose tails are too heavy for a stable mean and sd", v.heavyName)
	}
	weights := fmt.Sprintf("k-hat %.2f, effective sample size %.0f of %d, Monte Carlo error %.2g sd",
		max(v.kHat, v.moments.kHat), v.ess, v.draws, v.moments.stdErr)
	if v.ess >= leastESS && v.moments.stdErr <= worstStdErr && v.moments.tailShift > worstTailShift {
		weights = fmt.Sprintf("draws at the edge of its reach move the summaries by %.2f sd", v.moments.tailShift)
	}
	switch {
	case v.outside > worstOutside:
		return Poor, fmt.Sprintf("Do not trust this fit: %.2g%% of its draws lie outside the target's support, "+
			"so give the bounded parameters a transform (vi.Constrain).", 100*v.outside)
	case v.failed > worstFailed:
		return Poor, fmt.Sprintf("Do not trust this fit: the target returned NaN at %.2g%% of its draws, "+
			"so fix the density, or give any bounded parameters a transform (vi.Constrain).", 100*v.failed)
	case v.nearExact() || v.reliable() && v.moments.shift+2*v.moments.tailShift <= worstShift:
		return Good, "The mixture and the summaries can be trusted" + caveat + "."
	case v.reliable():
		return Fair, fmt.Sprintf("The weighted summaries can be trusted%s; the mixture alone is off by about %.2f sd, which more components would reduce.",
			caveat, v.moments.shift+v.moments.tailShift)
	case v.draws < 1000:
		return Unverified, fmt.Sprintf("This fit is unverified, because %d draws are too few to check it; allow more evaluations.", v.draws)
	case v.mayCollapse:
		return Unverified, fmt.Sprintf("This fit is unverified, because importance weights cannot judge it in %d dimensions (%s); "+
			"check it on held-out data, or against MCMC on a smaller problem.", v.dim, weights)
	}
	return Poor, fmt.Sprintf("Do not trust this fit: it misses too much of the target for importance weights to correct (%s), "+
		"so allow more components, or reparameterise.", weights)
}
