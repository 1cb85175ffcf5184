package boost_test

import (
	"math"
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

// manyRows claims enough rows for chains to be run only on request.
type manyRows struct{ vi.Target }

func (manyRows) Rows() int                   { return 200_000 }
func (m manyRows) Subsample([]int) vi.Target { return m.Target }

// The best normal for each coordinate's exp(−x²/2 − x⁴/40) has 1/s² = 1 + 0.3·s², so s = 0.8974.
func TestVastFitIsDiagonalAndLeavesChainsToTheUser(t *testing.T) {
	const dim = 1 << 15
	result := fit(t, manyRows{vi.Func(dim, func(grad, z []float64) (logp float64) {
		for j, x := range z {
			if logp -= x * x * (0.5 + 0.025*x*x); grad != nil {
				grad[j] = -x * (1 + 0.1*x*x)
			}
		}
		return logp
	})}, nil)
	wantGrade(t, result, vi.Unverified)
	if !strings.Contains(result.Verdict.Message, "ChainsAlways") || result.Family != vi.DiagNormal() || result.Counts.Gradients > 2000 {
		t.Errorf("the family is %v after %+v: %s", result.Family, result.Counts, result.Verdict.Message)
	}
	var squares float64
	for _, variance := range result.Mixture.Variance(nil) {
		squares += math.Pow(math.Log(math.Sqrt(variance)/0.8974), 2) / dim
	}
	if !(math.Sqrt(squares) < 0.05) {
		t.Errorf("the sds are off by %v", math.Sqrt(squares))
	}
}
