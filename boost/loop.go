package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/vi"
)

// boost runs the default algorithm from round 1. Each time that it seems to be done
// it has the mixture judged, and goes on if more rounds could better the verdict.
func (r *run) boost() (StopReason, error) {
	if r.current.KL > 5*r.tolerance {
		r.UseAllRows()
	}
	if err := r.searchModes(); err != nil {
		return "", err
	}
	searchedWith := len(r.current.Weights) + len(r.waiting)
	// Rounds that are undone or pruned add no component, so they need a bound too.
	lastRound := len(r.rounds) + 2*r.limit
	canGoOn := func() bool { return len(r.current.Weights) < r.limit && len(r.rounds) < lastRound }
	enough := r.settings.enoughComponents(r.Dim)
	// since is the last round that added a mode, and holdUntil the next to be judged.
	since, holdUntil, stalls := len(r.rounds)-1, 0, 0
	for {
		size := len(r.current.Weights)
		due := len(r.waiting) == 0 && len(r.rounds) >= holdUntil
		isStalled := due && stalled(r.rounds[since:], r.tolerance)
		spent := isStalled || size >= enough
		if canGoOn() && !(due && (spent || r.current.KL < r.tolerance)) {
			if len(r.waiting) == 0 {
				if err := r.searchFromHeaviest(r.current.survey.Draws, r.current.TargetWeights); err != nil {
					return "", err
				}
			}
			if len(r.waiting) > 0 {
				since, enough = len(r.rounds), enough+1
			}
			if err := r.round(); err != nil {
				return "", err
			}
			continue
		}
		if canGoOn() && size > 2*searchedWith {
			// The mixture now reaches places that the last search did not start from.
			searchedWith = size
			if err := r.searchModes(); err != nil {
				return "", err
			}
			continue
		}
		if err := r.finish(); err != nil {
			return "", err
		}
		if isStalled {
			stalls++
		}
		grade, kl := r.report.Verdict.Grade, r.report.LogZ-r.report.ELBO
		if sample := r.report.Sample; sample != nil && !grade.Trustworthy() && canGoOn() {
			if err := r.searchFromHeaviest(sample.Draws.RawMatrix(), sample.Weights); err != nil {
				return "", err
			}
			if len(r.waiting) > 0 {
				continue
			}
		}
		// In high dimensions components can gain steadily and never come near a verdict.
		futile := grade == vi.Unverified && spent && (isStalled || r.report.ELBO-r.rounds[0].ELBO < kl/5)
		switch {
		case len(r.waiting) == 0 && grade == vi.Good && kl < r.tolerance+2*r.report.ELBOStdErr:
			return Converged, nil
		case size >= r.limit:
			return ComponentLimit, nil
		case !canGoOn() || spent && grade.Trustworthy() || stalls > 1 || futile:
			return Stalled, nil
		}
		holdUntil = len(r.rounds) + max(2, size/3)
	}
}

// finish has the current fit judged, after a polish unless it is close enough without.
func (r *run) finish() error {
	if err := r.Allow(0); err != nil {
		return err
	}
	steps := 6
	if r.limit > 1 && r.current.KL < r.tolerance/2 {
		steps = 0
	} else if len(r.current.Weights) == r.limit {
		// No round will follow, so the polish is all that is left to gain by.
		steps = 24
	}
	var err error
	r.report = nil
	if r.current.Mix, err = r.Polish(r.current.Mix, steps); err != nil {
		return err
	}
	return r.diagnose()
}

// stalled reports whether the recent rounds have stopped gaining. It compares the
// last third of them with the third before, since one round's gain is lost in noise.
// Only differences of the ELBO count, so a constant in log p changes nothing.
func stalled(rounds []Round, tolerance float64) bool {
	span := max(len(rounds)/3, 6)
	if len(rounds) < 2*span {
		return false
	}
	earlier, later := rounds[len(rounds)-2*span:len(rounds)-span], rounds[len(rounds)-span:]
	elbo, kl := func(r Round) float64 { return r.ELBO }, func(r Round) float64 { return r.KL }
	left := median(later, kl)
	noise := median(later, func(r Round) float64 { return r.ELBOStdErr }) / math.Sqrt(float64(span))
	share := 8 * min(tolerance, 0.01)
	return median(later, elbo)-median(earlier, elbo)+2*noise < share*min(left, 1) && median(earlier, kl)-left < share*left
}

func median(rounds []Round, of func(Round) float64) float64 {
	values := make([]float64, len(rounds))
	for i, r := range rounds {
		values[i] = of(r)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
