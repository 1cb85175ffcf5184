// Package moments estimates a quantity's mean and sd from weighted draws, with their
// Monte Carlo errors, and decides whether they hang on a far tail.
package moments

import "math"

// Estimate is what a weighted sample says of one quantity.
type Estimate struct {
	Mean, SD float64
	// MeanError and SDError are Monte Carlo standard errors, in units of SD.
	MeanError, SDError float64
	// Kurtosis is 3 for a normal quantity, and NaN for a constant one.
	Kurtosis float64
}

// Sums holds Σ v·dᵏ for k = 0 to 4, where v is a weight and d a draw less an origin.
// An origin near the bulk keeps a large mean from cancelling a small variance.
type Sums [5]float64

// About returns the same sums for an origin that is further on by shift.
func (s Sums) About(shift float64) Sums {
	for k := 1; k < len(s); k++ {
		for j := len(s) - 1; j >= k; j-- {
			s[j] -= shift * s[j-1]
		}
	}
	return s
}

// Errors returns the standard errors of a mean and an sd, in sds. Its sums are about
// the mean, and their weights are the squares of weights w that sum to 1. With u a
// standardised draw, the delta method gives √Σw²u² and √Σw²(u²-1)²/2.
func (s Sums) Errors(variance float64) (ofMean, ofSD float64) {
	second := s[2] / variance
	return math.Sqrt(max(second, 0)), math.Sqrt(max(s[4]/variance/variance-2*second+s[0], 0)) / 2
}

// FromSums returns the estimate from the sums under some weights and under their squares.
func FromSums(origin float64, weighted, squared Sums) Estimate {
	total := weighted[0]
	shift := weighted[1] / total
	weighted = weighted.About(shift)
	variance := max(weighted[2]/total, 0)
	ofMean, ofSD := squared.About(shift).Errors(variance)
	return Estimate{
		Mean: origin + shift, SD: math.Sqrt(variance), MeanError: ofMean / total, SDError: ofSD / total,
		Kurtosis: weighted[4] / total / variance / variance,
	}
}

// Of returns the estimate from the draws x. Nil weights are equal, and a draw of zero
// weight may be anything. It is slower than [FromSums], but copes with any range of
// values whose squares are finite.
func Of(x, weights []float64) Estimate {
	total, origin := 0.0, math.NaN()
	heaviest := 0.0
	for i, v := range x {
		w := weightAt(weights, i)
		if total += w; w > heaviest {
			heaviest, origin = w, v
		}
	}
	shift, variance := 0.0, 0.0
	for i, v := range x {
		if w := weightAt(weights, i); w > 0 {
			shift += w / total * (v - origin)
		}
	}
	e := Estimate{Mean: origin + shift}
	for i, v := range x {
		if w := weightAt(weights, i); w > 0 {
			variance += w / total * (v - e.Mean) * (v - e.Mean)
		}
	}
	if e.SD = math.Sqrt(variance); variance == 0 {
		e.Kurtosis = math.NaN()
		return e
	}
	for i, v := range x {
		if w := weightAt(weights, i) / total; w > 0 {
			u := (v - e.Mean) / e.SD
			share := w * u * u
			e.MeanError += w * share
			e.SDError += (share - w) * (share - w)
			e.Kurtosis += share * u * u
		}
	}
	e.MeanError, e.SDError = math.Sqrt(e.MeanError), math.Sqrt(e.SDError)/2
	return e
}

func weightAt(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}
