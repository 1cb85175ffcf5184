package boost

import (
	"testing"

	"github.com/boostvi/boostvi/vi"
)

// climbing returns a history of n rounds whose ELBO gains the same in each.
func climbing(n int, gain, kl float64) history {
	h := history{begun: 1, searchedWith: 100}
	for i := range n {
		h.rounds = append(h.rounds, Round{Index: i, ELBO: -1e6 + gain*float64(i), ELBOStdErr: 1e-3, KL: kl})
	}
	return h
}

func TestNextAction(t *testing.T) {
	rule := stoppingRule{limit: 30, enough: 20, tolerance: 0.01}
	with := func(h history, change func(*history)) history { change(&h); return h }
	for name, c := range map[string]struct {
		h    history
		p    position
		want action
	}{
		"far from done":               {climbing(3, 0.1, 1), position{size: 3, kl: 1}, growMixture},
		"within the tolerance":        {climbing(3, 0.1, 1), position{size: 3, kl: 0.005}, judgeFit},
		"a mode is pending":           {climbing(3, 0.1, 1), position{size: 3, kl: 0.005, pending: 1}, growMixture},
		"still gaining":               {climbing(15, 0.1, 1), position{size: 15, kl: 1}, growMixture},
		"stalled":                     {climbing(15, 0, 1), position{size: 15, kl: 1}, judgeFit},
		"a new mode restarts a stall": {with(climbing(15, 0, 1), func(h *history) { h.modeRounds = []int{10} }), position{size: 15, kl: 1}, growMixture},
		"enough components":           {climbing(20, 0.1, 1), position{size: 20, kl: 1}, judgeFit},
		"outgrew the search":          {with(climbing(5, 0.1, 1), func(h *history) { h.searchedWith = 2 }), position{size: 5, kl: 0.005}, searchAgain},
		"just judged":                 {with(climbing(3, 0.1, 1), func(h *history) { h.checks = []check{{rounds: 3, size: 3}} }), position{size: 3, kl: 0.005}, growMixture},
		"a shoulder is pending":       {climbing(3, 0.1, 1), position{size: 3, kl: 0.005, shoulders: 1}, growMixture},
		"at the limit":                {climbing(30, 0.1, 1), position{size: 30, kl: 1, pending: 1}, judgeFit},
		"at the limit, on a new mode": {climbing(30, 0.1, 1), position{size: 30, kl: 1, searchIsStale: true}, searchAgain},
		"too many rounds":             {climbing(61, 0.1, 1), position{size: 3, kl: 1}, judgeFit},
	} {
		if got := rule.next(c.h, c.p); got != c.want {
			t.Errorf("%s: action %d, want %d", name, got, c.want)
		}
	}
}

func TestImpatientFitGivesUpOnAHopelessDivergence(t *testing.T) {
	rule := stoppingRule{limit: 30, enough: 20, tolerance: 0.01, impatient: true}
	for name, c := range map[string]struct {
		h    history
		p    position
		want action
	}{
		"hopeless from the start": {climbing(1, 0, 6), position{size: 1, kl: 6, shoulders: 3}, judgeFit},
		"but a mode is pending":   {climbing(1, 0, 6), position{size: 1, kl: 6, pending: 1}, growMixture},
		"too soon to tell":        {climbing(2, 0.01, 3), position{size: 2, kl: 3}, growMixture},
		"gaining too slowly":      {climbing(6, 0.02, 3), position{size: 6, kl: 3}, judgeFit},
		"gaining fast":            {climbing(6, 0.2, 3), position{size: 6, kl: 3}, growMixture},
	} {
		if got := rule.next(c.h, c.p); got != c.want {
			t.Errorf("%s: action %d, want %d", name, got, c.want)
		}
	}
}

func TestAFewRoundsAfterManyModesAreNoStall(t *testing.T) {
	rule, h := stoppingRule{limit: 300, tolerance: 0.01}, climbing(36, 0, 1)
	if !rule.stalled(h) {
		t.Error("36 rounds without gain are no stall")
	}
	if h.modeRounds = []int{23}; rule.stalled(h) {
		t.Error("12 rounds since the last mode are a stall")
	}
}

func TestEachModeRaisesTheLimitUpToTheCeiling(t *testing.T) {
	rule := stoppingRule{limit: 5, perMode: 5, ceiling: 12}
	once, fixed := rule.withAnotherMode(), stoppingRule{limit: 5}.withAnotherMode()
	if twice := once.withAnotherMode(); once.limit != 10 || twice.limit != 12 || fixed.limit != 5 {
		t.Errorf("the limits are %d, %d and %d, want 10, 12 and 5", once.limit, twice.limit, fixed.limit)
	}
}

func TestStopReason(t *testing.T) {
	rule := stoppingRule{limit: 30, enough: 20, tolerance: 0.01}
	for name, c := range map[string]struct {
		checks []check
		size   int
		want   StopReason
	}{
		"good and near":      {[]check{{grade: vi.Good, kl: 0.005}}, 3, Converged},
		"fair, first time":   {[]check{{grade: vi.Fair, kl: 0.005}}, 3, ""},
		"fair, second time":  {[]check{{grade: vi.Fair}, {grade: vi.Fair, kl: 0.005}}, 3, Stalled},
		"fair and large":     {[]check{{grade: vi.Fair, kl: 1}}, 20, Stalled},
		"poor, one stall":    {[]check{{grade: vi.Poor, kl: 1, stalled: true}}, 20, ""},
		"poor, two stalls":   {[]check{{stalled: true}, {grade: vi.Poor, kl: 1, stalled: true}}, 20, Stalled},
		"poor, at the limit": {[]check{{grade: vi.Poor, kl: 1}}, 30, ComponentLimit},
		"futile":             {[]check{{grade: vi.Unverified, kl: 10, elbo: -1e6 + 1}}, 20, Stalled},
		"short of draws":     {[]check{{grade: vi.Unverified, kl: 0.005, incurable: true}}, 3, Stalled},
		"closing in":         {[]check{{grade: vi.Unverified, kl: 10, elbo: -1e6 + 5}}, 20, ""},
	} {
		h := climbing(5, 0.1, 1)
		h.checks = c.checks
		if got := rule.stop(h, position{size: c.size}); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
