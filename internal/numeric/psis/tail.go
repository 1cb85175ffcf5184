package psis

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/order"
	"github.com/boostvi/boostvi/internal/simd"
)

// minTail is the fewest values to which a Pareto distribution is fitted.
const minTail = 5

// tail is the generalised Pareto fit to the largest of a set of ratios, which it
// measures in units of the very largest.
type tail struct {
	peak        float64 // the largest log ratio
	cutoff      float64 // the largest ratio outside the tail
	khat, sigma float64 // sigma is 0 if nothing was fitted
	members     []entry // ascending

	candidates, spare []entry
	scratch           []float64
}

type entry struct {
	logRatio float64
	index    int
}

func tailLength(n int) int {
	if n > 225 {
		return int(3 * math.Sqrt(float64(n)))
	}
	return min(max(n/5, minTail), n-1)
}

func (t *tail) fit(logRatios []float64) {
	t.peak, t.khat, t.sigma = math.Inf(-1), math.Inf(1), 0
	count := tailLength(len(logRatios)) + 1
	top := t.largest(logRatios, count)
	if len(top) == 0 {
		return
	}
	t.peak = top[len(top)-1].logRatio
	if math.IsInf(t.peak, 1) {
		return
	}
	// Differences at the level of rounding say nothing about a tail.
	noise := 1e-8 + 1e-14*math.Abs(t.peak)
	logCutoff := top[0].logRatio
	if len(top) > 1 && t.peak-logCutoff <= noise {
		t.khat = 0
		return
	}
	for len(top) > 0 && top[0].logRatio <= logCutoff {
		top = top[1:]
	}
	if len(top) < minTail {
		if len(top) > 0 && t.peak-logCutoff < math.Ln2 {
			t.khat = 0
		}
		return
	}

	t.members, t.cutoff = top, math.Exp(logCutoff-t.peak)
	excess := t.floats(len(top))
	for i, e := range top {
		excess[i] = e.logRatio - t.peak
	}
	simd.Automatic.Exp(excess, excess)
	for i := range excess {
		excess[i] = max(excess[i]-t.cutoff, 0)
	}
	if k, sigma := fitPareto(excess); sigma > 0 && !math.IsInf(k, 0) {
		t.khat, t.sigma = k, sigma
	}
}

// smooth replaces the tail's weights by the fitted quantiles, up to the largest raw weight.
func (t *tail) smooth(weights []float64) {
	if t.sigma == 0 {
		return
	}
	n := float64(len(t.members))
	for i, e := range t.members {
		quantile := -math.Log(1 - (float64(i)+0.5)/n)
		if t.khat != 0 {
			quantile = math.Expm1(t.khat*quantile) / t.khat
		}
		weights[e.index] = min(t.cutoff+t.sigma*quantile, 1)
	}
}

func (t *tail) floats(n int) []float64 {
	t.scratch = slices.Grow(t.scratch[:0], n)[:n]
	return t.scratch
}

// largest returns, ascending, the count largest values above -Inf, or all there are.
func (t *tail) largest(x []float64, count int) []entry {
	// A subsample gives a threshold that nearly always keeps a few more than count.
	const stride, lowest = 17, -math.MaxFloat64
	threshold := lowest
	if len(x) >= 8*count && count >= 4*stride {
		t.collect(x, stride, lowest)
		expected := float64(count) / stride
		if rank := int(expected + 3*math.Sqrt(expected)); rank < len(t.candidates) {
			threshold = t.nthLargest(rank)
		}
	}
	if t.collect(x, 1, threshold); len(t.candidates) < count && threshold > lowest {
		t.collect(x, 1, lowest)
	}
	if len(t.candidates) > count {
		least := t.nthLargest(count)
		t.candidates = slices.DeleteFunc(t.candidates, func(e entry) bool { return e.logRatio < least })
	}
	top := t.sorted(t.candidates) // more than count if the least is tied
	return top[max(len(top)-count, 0):]
}

func (t *tail) collect(x []float64, stride int, threshold float64) {
	kept := t.candidates[:0]
	for i := 0; i < len(x); i += stride {
		if v := x[i]; v >= threshold {
			kept = append(kept, entry{v, i})
		}
	}
	t.candidates = kept
}

// nthLargest returns the log ratio of the candidate with that rank, from 1.
func (t *tail) nthLargest(rank int) float64 {
	logRatios := t.floats(len(t.candidates))
	for i, e := range t.candidates {
		logRatios[i] = e.logRatio
	}
	return order.Select(logRatios, len(logRatios)-rank)
}

// sorted returns e in ascending order. It is a merge sort written out, since a
// call per comparison would be most of the cost of a fit.
func (t *tail) sorted(e []entry) []entry {
	const run = 8
	n := len(e)
	for i := range e {
		for j := i; j%run != 0 && e[j].logRatio < e[j-1].logRatio; j-- {
			e[j], e[j-1] = e[j-1], e[j]
		}
	}
	t.spare = slices.Grow(t.spare[:0], n)[:n]
	dst := t.spare
	for width := run; width < n; width *= 2 {
		for lo := 0; lo < n; lo += 2 * width {
			mid, hi := min(lo+width, n), min(lo+2*width, n)
			i, j, k := lo, mid, lo
			for ; i < mid && j < hi; k++ {
				right := 0
				if e[j].logRatio < e[i].logRatio {
					right = 1
				}
				dst[k] = e[i+right*(j-i)]
				i, j = i+1-right, j+right
			}
			k += copy(dst[k:], e[i:mid])
			copy(dst[k:], e[j:hi])
		}
		e, dst = dst, e
	}
	return e
}
