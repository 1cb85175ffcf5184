package runs

import (
	"math"
	"testing"
)

func TestRatiosPairTheRuns(t *testing.T) {
	gain := Series{6, 2, 16}.Over(Series{2, 1, 2})
	if got, want := gain.String(), "3.00 (2.00 to 8.00)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := GeometricMean([]Series{gain, {12, 2}, nil}).String(), "6.00 (2.00 to 9.80)"; got != want {
		t.Errorf("the geometric mean is %q, want %q", got, want)
	}
	for _, unfinished := range []Series{Series{math.Inf(1)}.Over(Series{1}), Series{1}.Over(Series{math.Inf(1)}), Series{math.Inf(1)}.Over(Series{math.Inf(1)})} {
		if got := unfinished.String(); got != "" {
			t.Errorf("a fit past the limit gives the ratio %q", got)
		}
	}
}
