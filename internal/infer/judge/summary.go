package judge

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/numeric/psis"
)

// summaryCheck gathers the findings on all the quantities.
type summaryCheck struct {
	// doubts holds the worst of each.
	doubts
	// lightStdErr is the worst Monte Carlo error of the quantities with light tails, and
	// heavyStdErr that of the sds of those whose heavy tails the draws reach the end of.
	lightStdErr, heavyStdErr float64
	// The risks are the expected numbers of rows that are off by more than is tolerated:
	// in the weighted summary, in the mixture, and in a summary of the mixture's draws.
	weightedRisk, mixtureRisk, unweightedRisk float64
	// kHat is the Pareto shape of the weights times the square of the least certain quantity.
	kHat float64
	// unstable marks the quantities whose mean and sd are not vouched for, or is nil if none is.
	unstable      []bool
	unstableCount int
	unstableName  string
	// unreached is the largest share of the mass that lies beyond a quantity's draws.
	unreached     float64
	unreachedName string
}

// hopeless is the check of a sample in which no draw has any weight.
var hopeless = summaryCheck{doubts: doubts{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}, kHat: math.Inf(1)}

func checkSummary(q target.Quantities, s *importance.Sample, w weighting, scanned shoulders.Found) (c summaryCheck, err error) {
	findings, err := inspect(q, s.Draws, w)
	if err != nil {
		return c, err
	}
	// The sample draws from every seed, so it reaches those.
	scanned.Witnesses = slices.DeleteFunc(slices.Clone(scanned.Witnesses), func(w shoulders.Witness) bool { return w.Drawn })
	missed, err := checkReach(q, s.Draws, findings, scanned)
	if err != nil {
		return c, err
	}
	for j, m := range missed {
		if m.mass > c.unreached {
			c.unreached, c.unreachedName = m.mass, q.Name(j)
		}
		if f := &findings[j]; m.unsettles() {
			f.tail = moments.Open
		} else if !f.tail.Unstable() {
			f.tailShift = max(f.tailShift, m.variance/2)
		}
	}
	leastCertain := -1
	for j, f := range findings {
		c.add(f)
		if f.tail.Unstable() {
			if c.unstableCount++; c.unstable == nil {
				c.unstable, c.unstableName = make([]bool, len(findings)), q.Name(j)
			}
			c.unstable[j] = true
		} else if f.tail != moments.Degenerate && (leastCertain < 0 || f.stdErr > findings[leastCertain].stdErr) {
			leastCertain = j
		}
	}
	if leastCertain < 0 {
		c.kHat = psis.KHat(s.LogRatio[:s.Draws.Rows])
		return c, nil
	}
	// One column costs as much as all of them, so with very many a part of the draws must do.
	buffer := buffers.Get().(*dense.Buffer)
	defer buffers.Put(buffer)
	column, err := q.Columns(buffer, dense.Rows(s.Draws, 0, min(s.Draws.Rows, max(2048, 1<<24/q.Len()))), []int{leastCertain})
	f, terms := findings[leastCertain], column.Data
	for i, v := range terms {
		u := (v - f.Mean) / f.SD
		terms[i] = min(1+u*u, math.MaxFloat64)
	}
	q.Target.Ops.Log(terms, terms)
	q.Target.Ops.Axpy(1, s.LogRatio[:len(terms)], terms)
	c.kHat = psis.KHat(terms)
	return c, err
}

func (c *summaryCheck) add(f finding) {
	c.doubts = c.worse(f.doubts)
	switch f.tail {
	case moments.Light:
		c.lightStdErr = max(c.lightStdErr, f.stdErr)
	case moments.Covered, moments.Sparse:
		c.heavyStdErr = max(c.heavyStdErr, f.SDError)
	}
	if f.tail == moments.Sparse || f.tail == moments.Open {
		// A quantile takes four times the draws of a mean, and is not held to its precision.
		c.lightStdErr = max(c.lightStdErr, f.stdErr/2)
	}
	// unweightedStdErr is the Monte Carlo error of package posterior's draws from the mixture.
	const unweightedStdErr = 0.016
	bias := f.shift + 2*f.tailShift
	c.weightedRisk += 2 * chanceBeyond(1.5*f.tailShift, f.stdErr)
	c.mixtureRisk += chanceBeyond(bias, f.shiftStdErr)
	c.unweightedRisk += chanceBeyond(bias, math.Hypot(f.shiftStdErr, unweightedStdErr))
}

// chanceBeyond returns the chance that an estimate with this bias and standard error is
// further off, in the direction of its bias, than is tolerated.
func chanceBeyond(bias, stdErr float64) float64 {
	return math.Erfc((tolerated-bias)/(math.Sqrt2*stdErr)) / 2
}
