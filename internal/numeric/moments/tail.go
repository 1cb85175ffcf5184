package moments

import (
	"math"
	"slices"
)

// The thresholds of the mark. docs/verdict.md has their calibration.
const (
	// Up to lightKurtosis, more draws will settle any sd. A sample that misses a tail
	// understates both the sd and its error, so beyond it the tail must be seen to end.
	lightKurtosis = 14
	// Beyond wildKurtosis the variance comes from so little of the mass that no fit
	// can be relied on to have found all of it.
	wildKurtosis = 500
	// worstEdge is the share of the variance that may come from the edge of the sample.
	// A density that falls as |x|^-(ν+1) has 1/(2^(ν-2) - 1) times as much beyond it.
	worstEdge = 0.025
	// edgeDraws is the least number of draws that make up the edge.
	edgeDraws = 16
	// WorstSDError is the Monte Carlo error that the sd of a heavy-tailed quantity may have.
	WorstSDError = 0.025
)

// Tail classes a quantity by how far its mean and sd can be relied on.
type Tail int

const (
	// Light: the Monte Carlo errors tell the whole story.
	Light Tail = iota
	// Degenerate: the quantity is constant, or has two values as an indicator does.
	// Its mean is all that there is to know.
	Degenerate
	// Covered: the tail is heavy, but the draws reach its end and are enough.
	Covered
	// Sparse: the draws reach the end of a heavy tail, but are too few there.
	Sparse
	// Open: the moments grow with the reach of the draws, or are not finite.
	Open
)

// Unstable reports whether the mean and sd cannot be vouched for.
func (t Tail) Unstable() bool { return t == Sparse || t == Open }

// IsLight reports whether the estimate alone shows the tail to be [Light].
func (e Estimate) IsLight() bool { return e.Kurtosis <= lightKurtosis && e.Kurtosis > 0 }

// IsDegenerate reports whether draws between these extremes are constant, to within
// rounding, or all at the extremes. Only then is the variance (greatest - mean)(mean - least).
func (e Estimate) IsDegenerate(least, greatest float64) bool {
	return e.isConstant() || math.Abs((greatest-e.Mean)/e.SD*(e.Mean-least)/e.SD-1) < 1e-6
}

func (e Estimate) isConstant() bool { return e.SD <= 1e-14*math.Abs(e.Mean) }

// Classify returns the estimate of [Of], and the class of the quantity's tail.
func Classify(x, weights []float64) (Estimate, Tail) {
	e := Of(x, weights)
	switch {
	case math.IsNaN(e.SD) || math.IsInf(e.SD, 0):
		return e, Open
	case e.IsLight():
		return e, Light
	case e.isConstant() || isIndicator(x, weights):
		return e, Degenerate
	case !(e.Kurtosis <= wildKurtosis) || edgeShare(x, weights, e) > worstEdge:
		return e, Open
	case e.SDError > WorstSDError:
		return e, Sparse
	}
	return e, Covered
}

// isIndicator reports whether the draws take exactly two values, which are 0 and 1 or both recur. A
// parameter that is pressed against its bound comes near to that, when a draw or two see its tail.
func isIndicator(x, weights []float64) bool {
	least, greatest := span(x, weights)
	var low, high int
	for i, v := range x {
		switch {
		case v == least:
			low++
		case v == greatest:
			high++
		case weightAt(weights, i) > 0:
			return false
		}
	}
	return min(low, high) > 1 || least == 0 && greatest == 1
}

// span returns the least and the greatest draw of positive weight.
func span(x, weights []float64) (least, greatest float64) {
	least, greatest = math.Inf(1), math.Inf(-1)
	for i, v := range x {
		if weightAt(weights, i) > 0 {
			least, greatest = min(least, v), max(greatest, v)
		}
	}
	return least, greatest
}

// edgeShare returns the share of the variance that comes from the edge of the sample:
// the draws over half as far from the mean as the furthest, and at least edgeDraws of
// them. A draw counts towards the reach whatever its weight, since one of no weight
// shows that there is nothing out there.
func edgeShare(x, weights []float64, e Estimate) float64 {
	var furthest [edgeDraws]float64 // ascending
	for _, v := range x {
		if d := math.Abs(v - e.Mean); d > furthest[0] {
			at, _ := slices.BinarySearch(furthest[1:], d)
			copy(furthest[:at], furthest[1:])
			furthest[at] = d
		}
	}
	edge, total, share := min(furthest[0], furthest[edgeDraws-1]/2), 0.0, 0.0
	for i, v := range x {
		w := weightAt(weights, i)
		if total += w; w > 0 && math.Abs(v-e.Mean) >= edge {
			u := (v - e.Mean) / e.SD
			share += w * u * u
		}
	}
	return share / total
}
