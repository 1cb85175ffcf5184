package boost

import (
	"cmp"
	"slices"

	"github.com/boostvi/boostvi/vi"
)

const defaultTolerance = 0.01

// boost runs the default algorithm from round 1. Each time that it seems to be done
// it polishes the mixture and has it judged, and goes on if more rounds could
// change the verdict.
func (r *run) boost() (StopReason, error) {
	tolerance := cmp.Or(r.settings.Tolerance, defaultTolerance)
	if r.current.KL > 5*tolerance {
		r.UseAllRows()
	}
	if err := r.searchModes(); err != nil {
		return "", err
	}
	searchedWith := len(r.current.Weights) + len(r.waiting)
	// Rounds that are undone or pruned add no component, so they need a bound too.
	since, lastRound, holdUntil := len(r.rounds)-1, len(r.rounds)+2*r.limit, 0
	for {
		var stop StopReason
		switch {
		case len(r.waiting) == 0 && len(r.rounds) >= holdUntil && r.current.KL < tolerance:
			stop = Converged
		case len(r.current.Weights) >= r.limit:
			stop = ComponentLimit
		case len(r.rounds) >= lastRound || len(r.waiting) == 0 && len(r.rounds) >= holdUntil && stalled(r.rounds[since:], tolerance):
			stop = Stalled
		default:
			if len(r.waiting) > 0 {
				since = len(r.rounds)
			}
			if err := r.round(); err != nil {
				return "", err
			}
			continue
		}
		canGoOn := len(r.current.Weights) < r.limit && len(r.rounds) < lastRound
		if canGoOn && len(r.current.Weights) > 2*searchedWith {
			// The mixture now reaches places that the last search did not start from.
			searchedWith = len(r.current.Weights)
			if err := r.searchModes(); err != nil {
				return "", err
			}
			if len(r.waiting) > 0 {
				continue
			}
		}
		if err := r.finish(); err != nil {
			return "", err
		}
		grade, kl := r.report.Verdict.Grade, r.report.LogZ-r.report.ELBO
		switch {
		case len(r.waiting) == 0 && grade == vi.Good && kl < tolerance+r.report.ELBOStdErr:
			return Converged, nil
		case stop == ComponentLimit || stop == Converged && len(r.current.Weights) >= r.limit:
			return ComponentLimit, nil
		case !canGoOn || grade == vi.Unverified || stop == Stalled && (grade != vi.Poor || holdUntil > 0):
			return Stalled, nil
		}
		holdUntil = len(r.rounds) + max(2, len(r.current.Weights)/2)
	}
}

// finish polishes the current fit and has it judged.
func (r *run) finish() error {
	if err := r.Allow(0); err != nil {
		return err
	}
	if r.current.KL > 1e-3 && !(r.Minibatched() && len(r.rounds) == 1) {
		steps := 10
		if r.limit == 1 {
			steps = 24
		}
		var err error
		r.report = nil
		if r.current.Mix, err = r.Polish(r.current.Mix, steps); err != nil {
			return err
		}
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
	share := 8 * min(tolerance, defaultTolerance)
	return median(later, elbo)-median(earlier, elbo) < share*min(left, 1) && median(earlier, kl)-left < share*left
}

func median(rounds []Round, of func(Round) float64) float64 {
	values := make([]float64, len(rounds))
	for i, r := range rounds {
		values[i] = of(r)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
