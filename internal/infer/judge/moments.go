package judge

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// mostHeld bounds the numbers in a table of values, to 16 MB.
const mostHeld = 2 << 20

// weighting holds three sets of weights for the same draws, each summing to 1.
type weighting struct {
	// target makes them a sample of the target, and own a sample of the mixture.
	target, own []float64
	// truncated is the target's, cut down to where the draws reach.
	truncated []float64
}

// doubts are the things that can be wrong with a quantity's summary, in sds for a mean
// and relative for an sd.
type doubts struct {
	// stdErr is the Monte Carlo error of the weighted estimates.
	stdErr float64
	// shift is how far the weights move the mixture's own. Its Monte Carlo error,
	// shiftStdErr, vanishes for an exact fit however small the sample.
	shift, shiftStdErr float64
	// tailShift is how far they are moved by draws at the edge of the sample's reach. Those are
	// the near edge of a tail that goes on unseen, so the true error is some multiple.
	tailShift float64
}

func (d doubts) worse(other doubts) doubts {
	return doubts{max(d.stdErr, other.stdErr), max(d.shift, other.shift), max(d.shiftStdErr, other.shiftStdErr), max(d.tailShift, other.tailShift)}
}

// finding is what the draws say of one quantity. The doubts of an unstable one are about its quantiles.
type finding struct {
	moments.Estimate
	doubts
	tail moments.Tail
}

// The sets of weights under which a quantity's powers are summed.
const (
	byTarget = iota
	byTargetSquared
	byChangeSquared // the target's weights less the mixture's, squared
	byOwn
	byTruncated
	weightSets
)

// powerSums are a quantity's sums about an origin, under each set of weights.
type powerSums struct {
	origin float64
	sums   [weightSets]moments.Sums
}

// inspect returns the finding on each quantity. One pass over the draws settles those
// with light tails, and the rest get a closer look.
func inspect(q target.Quantities, draws simd.Matrix, w weighting) ([]finding, error) {
	sums, err := sumPowers(q, draws, w)
	if err != nil {
		return nil, err
	}
	findings, heavy := make([]finding, len(sums)), []int(nil)
	for j := range sums {
		switch findings[j] = sums[j].finding(); {
		case findings[j].SD == 0:
			findings[j].doubts, findings[j].tail = doubts{}, moments.Degenerate
		case !findings[j].IsLight() || math.IsNaN(findings[j].shift+findings[j].tailShift):
			heavy = append(heavy, j)
		}
	}
	// Each group of columns takes a pass. Beyond a few, the heavy quantities are marked
	// unseen: their quantiles rest on the same weights as the others'.
	const mostPasses = 4
	group := max(mostHeld/draws.Rows, 1)
	for _, j := range heavy[min(len(heavy), mostPasses*group):] {
		findings[j].doubts, findings[j].tail = doubts{}, moments.Open
	}
	var buffer dense.Buffer
	for chosen := range slices.Chunk(heavy[:min(len(heavy), mostPasses*group)], group) {
		columns, err := q.Columns(&buffer, draws, chosen)
		if err != nil {
			return nil, err
		}
		_ = q.Target.Pool.Run(new(parallel.Pace), len(chosen), func(k int) error {
			findings[chosen[k]].lookCloser(dense.Row(columns, k), w)
			return nil
		})
	}
	return findings, nil
}

// lookCloser classes a quantity whose tail is not light, from all its draws x.
func (f *finding) lookCloser(x []float64, w weighting) {
	f.Estimate, f.tail = moments.Classify(x, w.target)
	switch {
	case f.tail == moments.Degenerate:
		// An indicator is judged as a probability, and a constant not at all.
		if f.doubts = (doubts{}); f.SD > 1e-14*math.Abs(f.Mean) {
			f.doubts = probabilityDoubts(x, f.Mean, w)
		}
		return
	case f.tail.Unstable():
	case f.tailShift <= worstTailShift && !math.IsNaN(f.stdErr+f.shift+f.shiftStdErr):
		return
	default:
		f.tail = moments.Open
	}
	f.doubts = quantileDoubts(x, w)
}

var buffers = sync.Pool{New: func() any { return new(dense.Buffer) }}

func sumPowers(q target.Quantities, draws simd.Matrix, w weighting) ([]powerSums, error) {
	const block = 8
	ops, sums := q.Target.Ops, make([]powerSums, q.Len())
	// A draw that is heavy under the target and the mixture lies in the bulk.
	typical := 0
	for i := range min(draws.Rows, 64) {
		if min(w.target[i], w.own[i]) > min(w.target[typical], w.own[typical]) {
			typical = i
		}
	}
	err := q.EachTile(dense.Rows(draws, typical, typical+1), func(_ int, values simd.Matrix) {
		for j := range sums {
			sums[j].origin = values.Data[j]
		}
	})
	if err != nil {
		return nil, err
	}
	var totals [weightSets]float64
	squares := buffers.Get().(*dense.Buffer)
	defer buffers.Put(squares)
	var pace parallel.Pace
	var weightless []int
	err = q.EachTile(draws, func(first int, values simd.Matrix) {
		n := values.Rows
		squared := squares.Matrix(2, n)
		weights := [weightSets][]float64{w.target[first:][:n], dense.Row(squared, 0), dense.Row(squared, 1), w.own[first:][:n], w.truncated[first:][:n]}
		weightless = weightless[:0]
		for i, weight := range weights[byTarget] {
			change := weight - weights[byOwn][i]
			if weights[byTargetSquared][i], weights[byChangeSquared][i] = weight*weight, change*change; weight == 0 && change == 0 {
				weightless = append(weightless, i)
			}
		}
		for set := range totals {
			totals[set] += ops.Sum(weights[set])
		}
		_ = q.Target.Pool.Run(&pace, (values.Cols+block-1)/block, func(b int) error {
			buffer := buffers.Get().(*dense.Buffer)
			defer buffers.Put(buffer)
			lo, cols := b*block, min(block, values.Cols-b*block)
			scratch := buffer.Matrix(cols+3, n)
			ops.Transpose(dense.Rows(scratch, 3, 3+cols), simd.Matrix{Rows: n, Cols: cols, Stride: values.Stride, Data: values.Data[lo:]})
			for k := range cols {
				x := dense.Row(scratch, 3+k)
				for _, i := range weightless {
					x[i] = sums[lo+k].origin // a NaN there must not count
				}
				sums[lo+k].add(ops, x, scratch, &weights)
			}
			return nil
		})
	})
	for j := range sums {
		for set, total := range totals {
			sums[j].sums[set][0] = total
		}
	}
	return sums, err
}

// add takes in the draws x. It overwrites them, and three rows of scratch.
func (p *powerSums) add(ops *simd.Table, x []float64, scratch simd.Matrix, weights *[weightSets][]float64) {
	squares, cubes, fourths := dense.Row(scratch, 0)[:len(x)], dense.Row(scratch, 1)[:len(x)], dense.Row(scratch, 2)[:len(x)]
	for i, v := range x {
		d := v - p.origin
		square := d * d
		x[i], squares[i], cubes[i], fourths[i] = d, square, square*d, square*square
	}
	for k, power := range [...][]float64{x, squares, cubes, fourths} {
		for set := range weights {
			if k < 2 || set < byOwn {
				p.sums[set][k+1] += ops.Dot(weights[set], power)
			}
		}
	}
}

func (p *powerSums) finding() finding {
	e := moments.FromSums(0, p.sums[byTarget], p.sums[byTargetSquared])
	variance := e.SD * e.SD
	change := func(set int) float64 {
		s := p.sums[set].About(e.Mean)
		return max(math.Abs(s[1])/e.SD, math.Abs(math.Log(max(s[2]-s[1]*s[1], 0)/variance))/2)
	}
	ofMean, ofSD := p.sums[byChangeSquared].About(e.Mean).Errors(variance)
	d := doubts{stdErr: max(e.MeanError, e.SDError), shift: change(byOwn), shiftStdErr: max(ofMean, ofSD), tailShift: change(byTruncated)}
	e.Mean += p.origin
	return finding{Estimate: e, doubts: d}
}

// quantileDoubts judges the draws x by their 5%, 50% and 95% quantiles.
func quantileDoubts(x []float64, w weighting) (d doubts) {
	// The cuts need only be near the quantiles, so a part of the draws places them.
	const enough = 1024
	type draw struct{ x, weight float64 }
	sorted, total := make([]draw, 0, 2*enough), 0.0
	for i := 0; i < len(x); i += len(x)/enough | 1 {
		sorted, total = append(sorted, draw{x[i], w.target[i]}), total+w.target[i]
	}
	slices.SortFunc(sorted, func(a, b draw) int { return cmp.Compare(a.x, b.x) })
	at, reached := 0, sorted[0].weight
	for _, level := range []float64{0.05, 0.5, 0.95} {
		for ; reached < level*total && at+1 < len(sorted); at++ {
			reached += sorted[at+1].weight
		}
		d = d.worse(probabilityDoubts(x, sorted[at].x, w))
	}
	return d
}

// probabilityDoubts judges the probability of x ≤ cut. An error counts as the shift, in
// sds, that would do as much to a normal's probability, taken to be from 5% to 95%.
func probabilityDoubts(x []float64, cut float64, w weighting) doubts {
	var level, own, truncated float64
	var squares, changes [2]float64
	for i, v := range x {
		side := 1
		if v <= cut {
			side, level, own, truncated = 0, level+w.target[i], own+w.own[i], truncated+w.truncated[i]
		}
		squares[side] += w.target[i] * w.target[i]
		changes[side] += (w.target[i] - w.own[i]) * (w.target[i] - w.own[i])
	}
	slope := distuv.UnitNormal.Prob(distuv.UnitNormal.Quantile(min(max(level, 0.05), 0.95)))
	stdErr := func(sums [2]float64) float64 {
		return math.Sqrt(sums[0]*(1-level)*(1-level)+sums[1]*level*level) / slope
	}
	// Unseen mass moves a quantile by its amount alone, and a moment by its distance too.
	return doubts{stdErr(squares), math.Abs(level-own) / slope, stdErr(changes), math.Abs(level-truncated) / slope / 2}
}
