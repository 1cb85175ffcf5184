package vi

import (
	"cmp"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/dense"
	"github.com/boostvi/boostvi/internal/psis"
	"github.com/boostvi/boostvi/internal/simd"
)

// momentCheck is the worst, over the coordinates, of what can be wrong with a mean
// or an sd. Errors are in sds for a mean, and relative for an sd.
type momentCheck struct {
	// stdErr is the Monte Carlo error of the weighted estimates.
	stdErr float64
	// shift is how far the weights move the mixture's own.
	shift float64
	// kHat is the Pareto shape of the weights times a squared coordinate.
	kHat float64
	// unsure and shifted are the coordinates where stdErr and shift are worst.
	// heavy is one that has no stable moments, or -1.
	unsure, shifted, heavy int
}

// columnMoments is momentCheck for one coordinate.
type columnMoments struct{ mean, sd, stdErr, shift, kurtosis float64 }

// checkMoments compares the draws under the target's weights and the mixture's own.
func checkMoments(ops *simd.Table, draws simd.Matrix, weights, own, logRatio []float64) momentCheck {
	const block, heavyKurtosis = 8, 12
	check := momentCheck{heavy: -1}
	var buffer dense.Buffer
	var unsure []float64
	for lo := 0; lo < draws.Cols; lo += block {
		columns := buffer.Matrix(min(block, draws.Cols-lo), draws.Rows)
		ops.Transpose(columns, simd.Matrix{Rows: draws.Rows, Cols: columns.Rows, Stride: draws.Stride, Data: draws.Data[lo:]})
		for j := range columns.Rows {
			x := dense.Row(columns, j)
			m := standardise(ops, x, weights, own)
			if m.kurtosis > heavyKurtosis && tame(x, weights) {
				m = standardise(ops, x, weights, own)
				check.heavy = lo + j
			}
			if !(m.stdErr <= check.stdErr) {
				check.stdErr, check.unsure, unsure = m.stdErr, lo+j, append(unsure[:0], x...)
			}
			if !(m.shift <= check.shift) {
				check.shift, check.shifted = m.shift, lo+j
			}
		}
	}
	for i, u := range unsure {
		unsure[i] = 1 + u*u
	}
	ops.Log(unsure, unsure)
	ops.Axpy(1, logRatio[:len(unsure)], unsure)
	check.kHat = psis.KHat(unsure)
	return check
}

// standardise shifts and scales x to weighted mean 0 and sd 1.
func standardise(ops *simd.Table, x, weights, own []float64) columnMoments {
	weights, own = weights[:len(x)], own[:len(x)]
	m := columnMoments{mean: ops.Dot(weights, x)}
	variance := 0.0
	for i, v := range x {
		v -= m.mean
		variance += weights[i] * v * v
	}
	m.sd = math.Sqrt(variance)
	var ofMean, ofVariance, ownMean, ownSquare float64
	inverse := 1 / m.sd
	for i, v := range x {
		u, w := (v-m.mean)*inverse, weights[i]
		x[i] = u
		square := u * u
		ofMean += w * w * square
		ofVariance += w * w * (square - 1) * (square - 1)
		m.kurtosis += w * square * square
		ownMean += own[i] * u
		ownSquare += own[i] * square
	}
	m.stdErr = math.Sqrt(max(ofMean, ofVariance/4))
	m.shift = max(math.Abs(ownMean), math.Abs(math.Log(ownSquare-ownMean*ownMean))/2)
	if math.IsNaN(m.stdErr + m.shift) {
		m.stdErr, m.shift = math.Inf(1), math.Inf(1)
	}
	return m
}

// tame reports whether standardised draws have such heavy tails that even exact
// draws would miss their moments: whether their quartiles imply an sd under a third.
// If so it squeezes their tails, so that moments of the result stand for quantiles.
func tame(x, weights []float64) bool {
	type draw struct{ x, weight float64 }
	stride := max(len(x)/4096, 1) | 1
	var sorted []draw
	total := 0.0
	for i := 0; i < len(x); i += stride {
		sorted, total = append(sorted, draw{x[i], weights[i]}), total+weights[i]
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
	scale := (quantile(0.75) - quantile(0.25)) / normalIQR
	if !(scale > 0 && scale < 1.0/3) {
		return false
	}
	low, median, high := quantile(0.02), quantile(0.5), quantile(0.98)
	for i, v := range x {
		u := (min(max(v, low), high) - median) / scale
		x[i] = u / math.Sqrt(1+math.Abs(u))
	}
	return true
}
