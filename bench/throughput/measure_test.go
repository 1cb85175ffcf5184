package main

import (
	"math"
	"testing"
)

func TestRatiosPairTheRuns(t *testing.T) {
	gain := series{6, 2, 16}.over(series{2, 1, 2})
	if got, want := gain.String(), "3.00 (2.00 to 8.00)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := geometricMean([]series{gain, {12, 2, 2}}).String(), "4.00 (2.00 to 6.00)"; got != want {
		t.Errorf("the geometric mean is %q, want %q", got, want)
	}
	for _, unfinished := range []series{series{math.Inf(1)}.over(series{1}), series{1}.over(series{math.Inf(1)}), series{math.Inf(1)}.over(series{math.Inf(1)})} {
		if got := unfinished.String(); got != "" {
			t.Errorf("a fit past the limit gives the ratio %q", got)
		}
	}
}
