package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/vi"
)

// stoppingRule decides what the default algorithm does next. Its methods are pure
// functions of the fit's history and position.
type stoppingRule struct {
	// limit bounds the components, and from enough of them a trustworthy fit stops.
	limit, enough int
	// Each further mode raises the limit by perMode, up to ceiling.
	perMode, ceiling int
	// tolerance is the KL divergence at which a fit may stop.
	tolerance float64
	// impatient gives up on a KL divergence that the components allowed cannot bring within
	// reach of importance weights. It is for fits that have another way to be checked.
	impatient bool
}

// history is what has happened in a fit.
type history struct {
	rounds []Round
	// begun is the number of rounds that there were when boosting began or resumed.
	begun int
	// modeRounds lists the rounds since then that added a mode or a shoulder.
	modeRounds []int
	// searchedWith counts the components and pending modes after the last search.
	searchedWith int
	checks       []check
}

// check records one gathering of evidence, after so many rounds and with so many components.
type check struct {
	rounds, size int
	stalled      bool
	grade        vi.Grade
	// incurable is set if the doubt lies with the number of draws or with the target.
	incurable            bool
	elbo, elboStdErr, kl float64
}

// position is where a fit stands: its components, its estimated KL divergence, and the
// modes and shoulders that have no component yet.
type position struct {
	size, pending, shoulders int
	kl                       float64
	// searchIsStale is set if the mixture has come to a mode since the last search.
	searchIsStale bool
}

type action int

const (
	growMixture action = iota
	searchAgain
	judgeFit
)

func (r stoppingRule) next(h history, p position) action {
	switch {
	case r.canGoOn(h, p) && !r.seemsDone(h, p):
		return growMixture
	case p.searchIsStale || r.canGoOn(h, p) && p.size > 2*h.searchedWith:
		// The mixture now reaches places that the last search did not start from.
		return searchAgain
	}
	return judgeFit
}

// canGoOn bounds the rounds as well as the size, since those undone or pruned add no component.
func (r stoppingRule) canGoOn(h history, p position) bool {
	return p.size < r.limit && len(h.rounds) < h.begun+2*r.limit
}

// withAnotherMode returns the rule for a mixture that has one more mode to cover.
func (r stoppingRule) withAnotherMode() stoppingRule {
	r.limit = max(r.limit, min(r.limit+r.perMode, r.ceiling))
	return r
}

// large is the size from which a mixture grows by several components a round.
const large = 40

// newComponents returns how many components a round adds. A step of the whole mixture
// costs the square of its size, so a large one grows by an eighth at a time.
func (r stoppingRule) newComponents(p position) int {
	if p.size < large {
		return 1
	}
	return min(p.size/8, r.limit-p.size)
}

// hasEnough does not count the components that went to new modes.
func (r stoppingRule) hasEnough(h history, p position) bool {
	return p.size >= r.enough+len(h.modeRounds)
}

func (r stoppingRule) seemsDone(h history, p position) bool {
	if n := len(h.checks); n > 0 && len(h.rounds) < h.checks[n-1].rounds+max(2, h.checks[n-1].size/3) {
		return false
	}
	return p.pending == 0 && r.beyondReach(h, p) || p.pending+p.shoulders == 0 && (p.kl < r.tolerance || r.hasEnough(h, p) || r.stalled(h))
}

// beyondReach reports whether an impatient fit would still be too far off for weights at
// its limit. Going from k components to K gains at most about log(K/k) nats. Once there are
// a few, what they have gained shows what part of that is to be had:
//
//	KL - min(1, 2·gain/log k)·log(K/k) > furthest
func (r stoppingRule) beyondReach(h history, p position) bool {
	const furthest, few = 1.5, 4
	if !r.impatient {
		return false
	}
	part := 1.0
	if first, last := h.rounds[h.begun-1], h.rounds[len(h.rounds)-1]; len(h.rounds)-h.begun >= few && p.size > 1 {
		part = min(max(2*(last.ELBO-first.ELBO+last.ELBOStdErr)/math.Log(float64(p.size)), 0), 1)
	}
	return p.kl-part*math.Log(float64(r.limit)/float64(p.size)) > furthest
}

// stop returns the reason to stop after the latest check, or none if more rounds could
// better the verdict.
func (r stoppingRule) stop(h history, p position) StopReason {
	last, stalls := h.checks[len(h.checks)-1], 0
	for _, c := range h.checks {
		if c.stalled {
			stalls++
		}
	}
	near := p.pending+p.shoulders == 0 && last.kl < r.tolerance+2*last.elboStdErr
	// A fair fit within the tolerance gets one more spell of rounds to become good.
	content := last.grade.Trustworthy() && (last.stalled || r.hasEnough(h, p) || near && len(h.checks) > 1)
	// In high dimensions components can gain steadily and never come near a verdict.
	futile := last.grade == vi.Unverified && (last.stalled || r.beyondReach(h, p) || r.hasEnough(h, p) && last.elbo-h.rounds[0].ELBO < last.kl/5)
	switch {
	case near && last.grade == vi.Good:
		return Converged
	case p.size >= r.limit:
		return ComponentLimit
	case !r.canGoOn(h, p) || content || futile || last.incurable || stalls > 1:
		return Stalled
	}
	return ""
}

// polishSteps returns how many steps a fit gets before it is judged.
func (r stoppingRule) polishSteps(p position) int {
	switch {
	case r.limit > 1 && p.kl < r.tolerance/2:
		return 0
	case p.size == r.limit && p.size > large:
		// It has had few steps for its size.
		return 72
	case p.size == r.limit:
		// No round will follow, so the polish is all that is left to gain by.
		return 24
	}
	return 6
}

// polishBeforeCheck is polishSteps, and more for a small mixture that a check has found wanting.
// The noise left in a light, wide component costs the ELBO next to nothing, but moves an sd much.
func (r stoppingRule) polishBeforeCheck(h history, p position) int {
	const small, steps = 10, 16
	if len(h.checks) > 0 && p.size < small {
		return max(r.polishSteps(p), steps)
	}
	return r.polishSteps(p)
}

// stalled reports whether the rounds since the last new mode have stopped gaining. One
// round's gain is lost in noise, so it compares medians over the last third of all
// the rounds and the third before:
//
//	ELBO gain + 2·noise < share·min(KL, 1)  and  KL fall < share·KL
//
// Only differences of the ELBO count, so a constant in log p changes nothing.
func (r stoppingRule) stalled(h history) bool {
	// The rounds that added modes count towards the span, since each round of a larger mixture gains less.
	rounds := h.rounds[h.begun-1:]
	span := max(len(rounds)/3, 6)
	if n := len(h.modeRounds); n > 0 {
		rounds = h.rounds[h.modeRounds[n-1]:]
	}
	if len(rounds) < 2*span {
		return false
	}
	earlier, later := rounds[len(rounds)-2*span:len(rounds)-span], rounds[len(rounds)-span:]
	elbo, kl := func(r Round) float64 { return r.ELBO }, func(r Round) float64 { return r.KL }
	left := median(later, kl)
	noise := median(later, func(r Round) float64 { return r.ELBOStdErr }) / math.Sqrt(float64(span))
	share := 8 * min(r.tolerance, 0.01)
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
