package boost_test

import (
	"strings"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

func TestSkipVerdictKeepsTheMixtureAndVouchesForNothing(t *testing.T) {
	target := targets.TwoModes().Target()
	judged, skipped := fit(t, target, nil), fit(t, target, &boost.Settings{SkipVerdict: true})
	wantGrade(t, skipped, vi.Unverified)
	wantLossUnder(t, target, skipped, 0.01)
	if skipped.Sample != nil || skipped.Stop != boost.Converged || !strings.Contains(skipped.Verdict.Message, "skipped") || !(skipped.ELBO > -0.05) {
		t.Errorf("got %+v", skipped)
	}
	if saved := judged.Counts.Values - skipped.Counts.Values; saved < int64(judged.Verdict.Draws) {
		t.Errorf("skipping a verdict of %d draws saved %d values", judged.Verdict.Draws, saved)
	}
	wantGrade(t, fit(t, targets.Funnel().Target(), &boost.Settings{SkipVerdict: true}), vi.Unverified)
	if _, err := boost.Fit(t.Context(), target, &boost.Settings{SkipVerdict: true, Chains: boost.ChainsAlways}); err == nil {
		t.Error("chains were allowed without a verdict")
	}
}
