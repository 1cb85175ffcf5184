package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/vi"
)

// schedule decides when the default algorithm has its mixture judged, and when it gives up.
type schedule struct {
	*run
	// enough is the size from which a trustworthy fit stops.
	enough int
	// lastRound bounds the rounds, since those undone or pruned add no component.
	lastRound int
	// lastMode is the last round that added a mode, and searchedWith the size of the
	// mixture that the last search started from.
	lastMode, searchedWith int
	// nextVerdict is the earliest round to be judged again, and 0 until one has been.
	nextVerdict int
	// stalls counts the verdicts that found the rounds stalled.
	stalls int
}

// boost runs the default algorithm from round 1. Each time that it seems to be done
// it has the mixture judged, and goes on if more rounds could better the verdict.
func (r *run) boost() (stop StopReason, err error) {
	if r.current.KL > 5*r.tolerance {
		r.UseAllRows()
	}
	s := &schedule{run: r, enough: r.settings.enoughComponents(r.Dim), lastRound: len(r.rounds) + 2*r.limit, lastMode: len(r.rounds) - 1}
	for err = s.search(); err == nil && stop == ""; {
		switch {
		case s.canGoOn() && !s.seemsDone():
			err = s.grow()
		case s.canGoOn() && s.size() > 2*s.searchedWith:
			// The mixture now reaches places that the last search did not start from.
			err = s.search()
		default:
			stop, err = s.judge()
		}
	}
	return stop, err
}

func (s *schedule) size() int       { return len(s.current.Weights) }
func (s *schedule) canGoOn() bool   { return s.size() < s.limit && len(s.rounds) < s.lastRound }
func (s *schedule) isStalled() bool { return stalled(s.rounds[s.lastMode:], s.tolerance) }

func (s *schedule) seemsDone() bool {
	return len(s.waiting) == 0 && len(s.rounds) >= s.nextVerdict && (s.current.KL < s.tolerance || s.size() >= s.enough || s.isStalled())
}

func (s *schedule) search() error {
	err := s.searchModes()
	s.searchedWith = s.size() + len(s.waiting)
	return err
}

func (s *schedule) grow() error {
	if len(s.waiting) == 0 {
		if err := s.searchFromHeaviest(s.current.survey.Draws, s.current.TargetWeights); err != nil {
			return err
		}
	}
	if len(s.waiting) > 0 {
		s.lastMode, s.enough = len(s.rounds), s.enough+1
	}
	return s.round()
}

// judge returns the reason to stop, or none if the fit should go on.
func (s *schedule) judge() (StopReason, error) {
	if err := s.finish(); err != nil {
		return "", err
	}
	report := s.report
	grade, kl := report.Verdict.Grade, report.LogZ-report.ELBO
	if report.Sample != nil && !grade.Trustworthy() && s.canGoOn() {
		if err := s.searchFromHeaviest(report.Sample.Draws.RawMatrix(), report.Sample.Weights); err != nil || len(s.waiting) > 0 {
			return "", err
		}
	}
	isStalled := s.isStalled()
	if isStalled {
		s.stalls++
	}
	near := len(s.waiting) == 0 && kl < s.tolerance+2*report.ELBOStdErr
	// A fair fit within the tolerance gets one more spell of rounds to become good.
	content := grade.Trustworthy() && (isStalled || s.size() >= s.enough || near && s.nextVerdict > 0)
	// In high dimensions components can gain steadily and never come near a verdict.
	futile := grade == vi.Unverified && (isStalled || s.size() >= s.enough && report.ELBO-s.rounds[0].ELBO < kl/5)
	switch {
	case near && grade == vi.Good:
		return Converged, nil
	case s.size() >= s.limit:
		return ComponentLimit, nil
	case !s.canGoOn() || content || futile || s.stalls > 1:
		return Stalled, nil
	}
	s.nextVerdict = len(s.rounds) + max(2, s.size()/3)
	return "", nil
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
