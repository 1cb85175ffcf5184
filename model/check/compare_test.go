package check_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/fixture"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/check"
	"github.com/boostvi/boostvi/posterior"
)

// table models successes y in each of two arms, with a uniform prior on each arm's probability.
func table(arm []int, y, frequencies []float64) *model.Model {
	b := model.New()
	b.ObserveWeighted("y", y, model.Bernoulli(b.Vector("p", 2, model.Beta(1, 1)).Index(arm)), frequencies)
	return fixture.Must(b.Build())
}

func TestFrequenciesGiveTheExpandedRows(t *testing.T) {
	arm, y, frequencies := []int{0, 0, 1, 1, 1}, []float64{1, 0, 1, 0, 1}, []float64{30, 20, 15, 35, 0}
	m := table(arm, y, frequencies)
	draws := fixture.Must(posterior.New(fixture.Must(boost.Fit(context.Background(), m, nil)), m)).Draws()
	got := fixture.Must(check.LOOWithFrequencies(m, draws, frequencies))

	// Without one of a cell's f copies, its probability is (f - 1 + 1)/(49 + 2), by the rule of succession.
	var exact float64
	var longArm []int
	var longY []float64
	for i, f := range frequencies[:4] {
		exact += f * math.Log(f/51)
		longArm, longY = append(longArm, slices.Repeat(arm[i:i+1], int(f))...), append(longY, slices.Repeat(y[i:i+1], int(f))...)
	}
	// The sum is, to first order, a mean over the draws of the log likelihood, whose sd is about 1.
	if tolerance := 4 * 2 / math.Sqrt(draws.ESS()); !(math.Abs(got.ELPD-exact) < tolerance) {
		t.Errorf("the ELPD is %v, want %v within %v", got.ELPD, exact, tolerance)
	}
	want := fixture.Must(check.LOO(table(longArm, longY, nil), draws))
	if math.Abs(got.ELPD-want.ELPD)+math.Abs(got.StdErr-want.StdErr)+math.Abs(got.EffectiveParameters-want.EffectiveParameters) > 1e-8 || got.Unreliable != 0 {
		t.Errorf("got %+v, and the expanded rows give %v (%v) with %v parameters", got, want.ELPD, want.StdErr, want.EffectiveParameters)
	}

	for message, bad := range map[string][]float64{
		"2 frequencies for 5": {1, 1}, "observation 1 is -1": {1, -1, 1, 1, 1}, "is NaN": {math.NaN(), 1, 1, 1, 1}, "sum to 1": {0.25, 0.25, 0.25, 0.25, 0},
	} {
		if _, err := check.LOOWithFrequencies(m, draws, bad); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestCompare(t *testing.T) {
	result := func(frequencies []float64, pointwise ...float64) *check.LOOResult {
		return &check.LOOResult{ELPD: 3*pointwise[0] + pointwise[1], Pointwise: pointwise, Frequencies: frequencies}
	}
	f := []float64{3, 1}
	worst, best, middle := result(f, -4, -3), result(f, -1, -2), result(f, -2, -3)
	// The worst's differences are -3, -3, -3 and -1, whose sd is 1.
	want := []check.Comparison{{Index: 1}, {Index: 2, Difference: -4}, {Index: 0, Difference: -10, StdErr: 2}}
	if got, err := check.Compare(worst, best, middle); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
	for message, results := range map[string][]*check.LOOResult{
		"needs results": nil, "nil": {best, nil}, "3 observations": {best, result(nil, -9, -9, -9)}, "frequency 1": {best, result(nil, -9, -9)},
	} {
		if _, err := check.Compare(results...); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}
