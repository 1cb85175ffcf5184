// Package runs sums up a figure that was measured several times.
package runs

import (
	"fmt"
	"math"
	"slices"
)

// A Series has one figure for each run.
type Series []float64

// Over divides run by run. If one series is the shorter, its runs serve again in turn. It is empty if either is.
func (s Series) Over(other Series) Series {
	if len(s) == 0 || len(other) == 0 {
		return nil
	}
	ratios := make(Series, max(len(s), len(other)))
	for i := range ratios {
		ratios[i] = s[i%len(s)] / other[i%len(other)]
	}
	return ratios
}

// GeometricMean averages the series run by run, in the same way. It leaves out the empty ones.
func GeometricMean(all []Series) (mean Series) {
	all = slices.DeleteFunc(slices.Clone(all), func(s Series) bool { return len(s) == 0 })
	for _, s := range all {
		for len(mean) < len(s) {
			mean = append(mean, 1)
		}
	}
	for _, s := range all {
		for i := range mean {
			mean[i] *= math.Pow(s[i%len(s)], 1/float64(len(all)))
		}
	}
	return mean
}

// Median is NaN for no runs.
func (s Series) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Range gives the least and the greatest to three digits, or nothing unless all are positive and finite.
func (s Series) Range() string {
	if len(s) == 0 || !(slices.Min(s) > 0 && slices.Max(s) < math.Inf(1)) {
		return ""
	}
	return Digits(slices.Min(s), 3) + " to " + Digits(slices.Max(s), 3)
}

// String gives the median and the range, or nothing if there is no range.
func (s Series) String() string {
	if s.Range() == "" {
		return ""
	}
	return fmt.Sprintf("%s (%s)", Digits(s.Median(), 3), s.Range())
}

// Digits formats a finite x other than 0 to at least n significant digits, with no exponent.
func Digits(x float64, n int) string {
	return fmt.Sprintf("%.*f", max(0, n-1-int(math.Floor(math.Log10(math.Abs(x))))), x)
}
