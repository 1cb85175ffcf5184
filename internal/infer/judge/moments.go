package judge

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/psis"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// weighting holds three sets of weights for the same draws, each summing to 1.
type weighting struct {
	// target makes them a sample of the target, and own a sample of the mixture.
	target, own []float64
	// truncated is the target's, cut down to where the draws reach.
	truncated []float64
}

// doubts are the things that can be wrong with a coordinate's summary, in sds for a
// mean and relative for an sd.
type doubts struct {
	// stdErr is the Monte Carlo error of the weighted estimates.
	stdErr float64
	// shift is how far the weights move the mixture's own.
	shift float64
	// tailShift is how far they are moved by draws at the edge of the sample's reach. Those are
	// the near edge of a tail that goes on unseen, so the true error is some multiple.
	tailShift float64
}

// momentCheck is the worst of each doubt over the coordinates.
type momentCheck struct {
	doubts
	// kHat is the Pareto shape of the weights times the square of the coordinate with
	// the worst stdErr.
	kHat float64
	// heavy is a coordinate that has no stable moments, or -1.
	heavy int
}

func checkMoments(t *target.Evaluator, draws simd.Matrix, w weighting, logRatio []float64) momentCheck {
	const heavyKurtosis = 12
	ops, block := t.Ops, 4
	columns := make([]doubts, draws.Cols)
	heavy := make([]bool, draws.Cols)
	buffers := sync.Pool{New: func() any { return new(dense.Buffer) }}
	transposed := func(buffer *dense.Buffer, lo, n int) (columns simd.Matrix, spare []float64) {
		m := buffer.Matrix(n+1, draws.Rows)
		ops.Transpose(dense.Rows(m, 0, n), simd.Matrix{Rows: draws.Rows, Cols: n, Stride: draws.Stride, Data: draws.Data[lo:]})
		return dense.Rows(m, 0, n), dense.Row(m, n)
	}
	_ = t.Pool.Run(new(parallel.Pace), (draws.Cols+block-1)/block, func(i int) error {
		buffer := buffers.Get().(*dense.Buffer)
		defer buffers.Put(buffer)
		xs, spare := transposed(buffer, i*block, min(block, draws.Cols-i*block))
		for row := range xs.Rows {
			x, j := dense.Row(xs, row), i*block+row
			var kurtosis float64
			if columns[j], kurtosis = momentDoubts(ops, x, spare, w); kurtosis > heavyKurtosis {
				if byQuantiles, ok := quantileDoubts(x, w); ok {
					columns[j], heavy[j] = byQuantiles, true
				}
			}
		}
		return nil
	})
	check, worst := momentCheck{heavy: slices.Index(heavy, true)}, 0
	for j, d := range columns {
		if d.stdErr > check.stdErr {
			check.stdErr, worst = d.stdErr, j
		}
		check.shift, check.tailShift = max(check.shift, d.shift), max(check.tailShift, d.tailShift)
	}
	column, spare := transposed(buffers.Get().(*dense.Buffer), worst, 1)
	unsure := column.Data
	if momentDoubts(ops, unsure, spare, w); heavy[worst] {
		clear(unsure)
	}
	for i, u := range unsure {
		unsure[i] = 1 + u*u
	}
	ops.Log(unsure, unsure)
	ops.Axpy(1, logRatio[:len(unsure)], unsure)
	check.kHat = psis.KHat(unsure)
	return check
}

// momentDoubts judges the mean and sd of x, which it standardises. squares is scratch.
func momentDoubts(ops *simd.Table, x, squares []float64, w weighting) (d doubts, kurtosis float64) {
	weights := w.target[:len(x)]
	mean := ops.Dot(weights, x)
	for i, v := range x {
		squares[i] = (v - mean) * (v - mean)
	}
	inverse := 1 / math.Sqrt(ops.Dot(weights, squares))
	var ofMean, ofVariance float64
	for i, v := range x {
		u, weight := (v-mean)*inverse, weights[i]
		square := u * u
		x[i], squares[i] = u, square
		ofMean += weight * weight * square
		ofVariance += weight * weight * (square - 1) * (square - 1)
		kurtosis += weight * square * square
	}
	change := func(weights []float64) float64 {
		mean := ops.Dot(weights, x)
		return max(math.Abs(mean), math.Abs(math.Log(ops.Dot(weights, squares)-mean*mean))/2)
	}
	d = doubts{stdErr: math.Sqrt(max(ofMean, ofVariance/4)), shift: change(w.own), tailShift: change(w.truncated)}
	if math.IsNaN(d.stdErr + d.shift + d.tailShift) {
		d = doubts{math.Inf(1), math.Inf(1), math.Inf(1)}
	}
	return d, kurtosis
}

// quantileDoubts judges standardised draws by their quantiles, if their tails are so
// heavy that even exact draws would miss their moments: if their quartiles imply an sd
// under a third. An error counts as the shift, in sds, that would do as much to a normal.
func quantileDoubts(x []float64, w weighting) (d doubts, heavy bool) {
	type draw struct{ x, weight float64 }
	var sorted []draw
	total := 0.0
	for i := 0; i < len(x); i += len(x)/4096 | 1 {
		sorted, total = append(sorted, draw{x[i], w.target[i]}), total+w.target[i]
	}
	slices.SortFunc(sorted, func(a, b draw) int { return cmp.Compare(a.x, b.x) })
	quantile := func(p float64) float64 {
		left := p * total
		for _, d := range sorted {
			if left -= d.weight; left <= 0 {
				return d.x
			}
		}
		return sorted[len(sorted)-1].x
	}
	const normalIQR = 1.349
	if !((quantile(0.75)-quantile(0.25))/normalIQR < 1.0/3) {
		return d, false
	}
	for _, level := range []float64{0.05, 0.5, 0.95} {
		var exact, own, truncated, variance float64
		cut := quantile(level)
		for i, v := range x {
			deviation := -level
			if v <= cut {
				exact, own, truncated, deviation = exact+w.target[i], own+w.own[i], truncated+w.truncated[i], 1-level
			}
			variance += w.target[i] * w.target[i] * deviation * deviation
		}
		slope := distuv.UnitNormal.Prob(distuv.UnitNormal.Quantile(level))
		d.stdErr = max(d.stdErr, math.Sqrt(variance)/slope)
		d.shift = max(d.shift, math.Abs(exact-own)/slope)
		// Unseen mass moves a quantile by its amount alone, and a moment by its distance too.
		d.tailShift = max(d.tailShift, math.Abs(exact-truncated)/slope/2)
	}
	return d, true
}
