// Package judge gathers the evidence on a fit, and turns it into a verdict. [Decide]
// makes every verdict: nothing else sets a grade.
package judge

import (
	"fmt"
	"math"
	"strings"

	"github.com/boostvi/boostvi/internal/infer/chains"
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
	Chains           int
}

// Search is the state of the search for other modes, which importance weights cannot see.
type Search struct {
	State SearchState
	// LeftOut counts the modes that were found but have no component, and Share is
	// their part of the target's mass.
	LeftOut int
	Share   float64
}

// Complete reports whether the search has finished, and left out no mode that matters.
func (s Search) Complete() bool { return s.State == Finished && !(s.Share > worstLeftOut) }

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
	// tolerated is the error, in sds, that a trusted mean or sd may have, and worstRisk the
	// chance that Monte Carlo error takes any of a fit's rows beyond it.
	tolerated, worstRisk = 0.1, 0.001
	leastESS             = 400
	worstKHat            = 0.7
	// These bound the doubts on any one quantity.
	worstShift, worstTailShift = 0.05, 0.03
	// A sample this precise is believed whatever its k-hat, which misleads near an
	// exact fit: it measures the shape of the weights' tail, however slight.
	safeStdErr, safeShiftStdErr = 0.0125, 0.008
	// worstUnreached is the share of the mass that may lie beyond the draws.
	worstUnreached = 0.003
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
		KHat: v.kHat, MomentKHat: v.summary.kHat, ESS: v.ess, Draws: v.draws,
		WeightsReliable: v.reliable() && (v.kept >= enoughToCorrect || v.even || !v.nearExact() || !v.needsNoWeights()),
	}
	var grade Grade
	if grade, out.Message = v.gradeByWeights(); v.chains != nil {
		if grade, out.Message = v.gradeByChains(grade, out.Message); v.chains.converged() {
			out.Chains, out.ESS, out.Draws, out.WeightsReliable = chains.Count, v.chains.ess, chains.Count*v.chains.sweeps, true
		}
	}
	switch {
	case !grade.Trustworthy():
		out.WeightsReliable = false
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
func (v Evidence) nearExact() bool { return v.chiSquare < 0.01 && v.ess >= leastESS }

// tame reports whether the weights' tail is light enough for standard errors to be believed.
func (v Evidence) tame() bool { return max(v.kHat, v.summary.kHat) <= worstKHat || v.nearExact() }

// reliable reports whether the weighted summary can be believed.
func (v Evidence) reliable() bool {
	s := v.summary
	return v.ess >= leastESS && s.weightedRisk <= worstRisk && s.tailShift <= worstTailShift && (v.tame() || s.lightStdErr <= safeStdErr)
}

// mixtureAccurate reports whether the mixture's own means and sds are shown to be right.
// That can take far fewer draws than a weighted summary.
func (v Evidence) mixtureAccurate() bool {
	if v.nearExact() && v.kept < v.draws {
		// Too few draws are kept to check each quantity, but χ² bounds them all.
		return true
	}
	// A mixture that is nearly exact has no unseen fault to leave room for.
	s := v.summary
	return v.ess >= leastESS && (s.shift+2*s.tailShift <= worstShift || v.nearExact()) && s.mixtureRisk <= worstRisk &&
		(v.tame() || s.shiftStdErr <= safeShiftStdErr || v.reliable())
}

// needsNoWeights reports whether a summary of the mixture's own draws would be right.
func (v Evidence) needsNoWeights() bool {
	return v.mixtureAccurate() && (v.summary.unweightedRisk <= worstRisk || v.nearExact() && v.kept < v.draws)
}

func (v Evidence) good() bool {
	if v.reliable() {
		return v.mixtureAccurate() && v.coordinateShift <= worstShift
	}
	return v.needsNoWeights()
}

// IllPosed reports whether the trouble is in the target, so that no fit could be trusted.
func (v Evidence) IllPosed() bool {
	return v.outside > worstOutside || v.failed > worstFailed || v.scanned.Endless != ""
}

// ShortOfDraws reports whether the fit is in doubt only because a setting or a budget kept
// its sample small. More components would not help.
func (v Evidence) ShortOfDraws() bool {
	if v.IllPosed() || v.good() || v.reliable() || !v.capped {
		return false
	}
	return v.draws < 1000 || 4*v.ess >= float64(v.draws) && v.summary.tailShift <= 3*worstTailShift
}

// gradeByWeights judges the mixture where its draws went.
func (v Evidence) gradeByWeights() (grade Grade, message string) {
	s := v.summary
	switch {
	case v.outside > worstOutside:
		return Poor, fmt.Sprintf("Do not trust this fit: %.2g%% of its draws lie outside the target's support, "+
			"so give the bounded parameters a transform (vi.Constrain).", 100*v.outside)
	case v.failed > worstFailed:
		return Poor, fmt.Sprintf("Do not trust this fit: the target returned NaN at %.2g%% of its draws, "+
			"so fix the density, or give any bounded parameters a transform (vi.Constrain).", 100*v.failed)
	case v.scanned.Endless != "":
		return Poor, fmt.Sprintf("Do not trust this fit: the target's mass does not run out along %s, "+
			"so it looks improper; give that parameter a proper prior.", v.scanned.Endless)
	case v.ShortOfDraws():
		return Unverified, fmt.Sprintf("This fit is unverified, because %d draws are too few to check it (Monte Carlo error %.2g sd); "+
			"allow more draws, or a larger budget.", v.draws, s.stdErr)
	case s.unreached > worstUnreached && (v.good() || v.reliable()):
		return Poor, unreachedMessage(s.unreached, s.unreachedName)
	case v.good():
		return Good, "The mixture and the summaries can be trusted" + s.caveat() + "."
	case v.reliable():
		return Fair, fmt.Sprintf("The weighted summaries can be trusted%s; the mixture alone is off by about %.2f sd, which more components would reduce.",
			s.caveat(), max(s.shift+s.tailShift, s.shiftStdErr, v.coordinateShift))
	}
	weights := fmt.Sprintf("k-hat %.2f, effective sample size %.0f of %d, Monte Carlo error %.2g sd", max(v.kHat, s.kHat), v.ess, v.draws, s.stdErr)
	if v.ess >= leastESS && s.tailShift > s.stdErr {
		weights = fmt.Sprintf("draws at the edge of its reach move the summaries by %.2f sd", s.tailShift)
	}
	if v.mayCollapse {
		return Unverified, fmt.Sprintf("This fit is unverified, because importance weights cannot judge it in %d dimensions (%s); "+
			"check it on held-out data, or against MCMC on a smaller problem.", v.dim, weights)
	}
	return Poor, fmt.Sprintf("Do not trust this fit: it misses too much of the target for importance weights to correct (%s), "+
		"so allow more components, or reparameterise.", weights)
}

// caveat names the unstable quantities, as a clause of a trusting message.
func (c summaryCheck) caveat() string {
	switch c.unstableCount {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(", but read the quantiles of %s, whose tails are too heavy for a stable mean and sd", c.unstableName)
	}
	return fmt.Sprintf(", but read the quantiles of %s and %d more, whose tails are too heavy for a stable mean and sd", c.unstableName, c.unstableCount-1)
}
