package posterior

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/simd"
)

// Summary returns each quantity's weighted mean, standard deviation, Monte Carlo error
// and quantiles at the given probabilities, by default 0.05, 0.5 and 0.95. A quantile
// is the least draw whose cumulative weight reaches the probability. A quantity with
// a NaN draw of positive weight is summarised as NaN.
func (d *Draws) Summary(probabilities ...float64) *Summary {
	d.checkShape()
	s := newSummary(d.Names, checkProbabilities(probabilities))
	s.Weighted, s.Verdict = d.Weights != nil, d.verdict
	weights := d.explicitWeights()
	if largest := slices.Max(weights); largest < 1e-100 || largest > 1e100 {
		weights = slices.Clone(weights) // their squares must stay in range
		for i := range weights {
			weights[i] /= largest
		}
	}
	var total weightSums
	total.add(weights)
	s.ESS = total.ess()

	// One pass over a block of columns takes their moments and histograms. Another
	// gathers the few draws in the buckets that hold a quantile, and selects among them.
	values := d.Values.RawMatrix()
	const blockColumns, tileRows = 8, 256
	columns := make([]column, min(blockColumns, values.Cols))
	for k := range columns {
		columns[k] = column{mass: make([]float64, min(maxBuckets, max(16, values.Rows/16))), bucket: make([]uint16, values.Rows)}
	}
	var finder quantileFinder
	for left := 0; left < values.Cols; left += blockColumns {
		block := columns[:min(blockColumns, values.Cols-left)]
		for k := range block {
			block[k].start(values, left+k, weights)
		}
		for first := 0; first < values.Rows; first += tileRows {
			for k := range block {
				block[k].add(values.Data[first*values.Stride+left+k:], values.Stride, weights[first:min(first+tileRows, values.Rows)], first)
			}
		}
		for k := range block {
			e := &s.Estimates[left+k]
			block[k].finish(e, total)
			finder.find(e.Quantiles, s.Probabilities, &block[k], values.Data[left+k:], values.Stride, weights)
		}
	}
	return s
}

// weightSums holds Σw and Σw².
type weightSums struct{ sum, squares float64 }

func (t *weightSums) add(weights []float64) {
	t.sum += simd.Automatic.Sum(weights)
	t.squares += simd.Automatic.Dot(weights, weights)
}

func (t weightSums) ess() float64 { return t.sum * t.sum / t.squares }

// moments holds the sums of w·d, w·d², w²·d and w²·d², where d is a draw less a
// typical one. That offset keeps a large mean from cancelling a small variance.
type moments struct{ origin, wd, wdd, wwd, wwdd float64 }

func (m *moments) finish(e *Estimate, total weightSums) {
	mean := m.wd / total.sum
	e.Mean = m.origin + mean
	// The correction is n/(n-1) for equal weights, and leaves one draw with no sd.
	correction := math.NaN()
	if ess := total.ess(); ess > 1 {
		correction = ess / (ess - 1)
	}
	e.SD = math.Sqrt(correction * max(0, m.wdd/total.sum-mean*mean))
	e.MCSE = math.Sqrt(correction*max(0, m.wwdd-2*mean*m.wwd+mean*mean*total.squares)) / total.sum
}

// bulk returns the rough median and outer deciles of a column, from its first
// finite draws of positive weight. A nil weights means equal ones.
func bulk(values simd.Matrix, j int, weights []float64) (low, middle, high float64) {
	var storage [41]float64
	pilot := storage[:0]
	for i := 0; i < values.Rows && len(pilot) < cap(pilot); i++ {
		if v := values.Data[i*values.Stride+j]; v-v == 0 && (weights == nil || weights[i] > 0) {
			pilot = append(pilot, v)
		}
	}
	n := len(pilot)
	if n == 0 {
		return 0, 0, 0
	}
	slices.Sort(pilot)
	return pilot[n/10], pilot[n/2], pilot[n-1-n/10]
}

const maxBuckets = 2048

// column accumulates one quantity's moments and histogram. The buckets are of equal
// width about the origin, and the outer two take all that lies beyond.
type column struct {
	moments
	perUnit float64
	mass    []float64
	// bucket holds each draw's bucket, or anything for a draw of zero weight.
	bucket []uint16
}

func (c *column) start(values simd.Matrix, j int, weights []float64) {
	low, middle, high := bulk(values, j, weights)
	c.moments = moments{origin: middle}
	c.perUnit = min(float64(len(c.mass))/(3*(high-low)), math.MaxFloat64)
	c.perUnit = max(c.perUnit, math.SmallestNonzeroFloat64)
	clear(c.mass)
}

// add takes in the draws from row first, which are stride apart in x.
func (c *column) add(x []float64, stride int, weights []float64, first int) {
	origin, perUnit, mass, bucket := c.origin, c.perUnit, c.mass, c.bucket[first:][:len(weights)]
	centre, last := float64(len(mass)/2), float64(len(mass)-1)
	var sumWD, sumWDD, sumWWD, sumWWDD float64
	for i, w := range weights {
		if w == 0 {
			continue
		}
		d := x[i*stride] - origin
		wd := w * d
		sumWD += wd
		sumWDD += wd * d
		sumWWD += wd * w
		sumWWDD += wd * wd
		position := d*perUnit + centre
		if !(position > 0) {
			position = 0
		} else if position > last {
			position = last
		}
		b := int(position)
		mass[b] += w
		bucket[i] = uint16(b)
	}
	c.wd += sumWD
	c.wdd += sumWDD
	c.wwd += sumWWD
	c.wwdd += sumWWDD
}

type weightedValue struct{ value, weight float64 }

// quantileFinder holds the scratch memory of find.
type quantileFinder struct {
	// group numbers, from 1, the buckets that hold a quantile.
	group      [maxBuckets]uint16
	members    [][]weightedValue
	cumulative []float64
}

// find sets the exact quantiles of the column x, whose histogram is complete.
func (f *quantileFinder) find(quantiles, probabilities []float64, c *column, x []float64, stride int, weights []float64) {
	if math.IsNaN(c.wdd) {
		for k := range quantiles {
			quantiles[k] = math.NaN()
		}
		return
	}
	f.cumulative = append(f.cumulative[:0], 0)
	total := 0.0
	for _, m := range c.mass {
		total += m
		f.cumulative = append(f.cumulative, total)
	}
	locate := func(p float64) (bucket int, within float64) {
		// The slack makes a probability that falls exactly on a draw pick that draw.
		goal := max(p*total*(1-1e-12), math.SmallestNonzeroFloat64)
		after, _ := slices.BinarySearch(f.cumulative, goal)
		return after - 1, goal - f.cumulative[after-1]
	}
	clear(f.group[:len(c.mass)])
	groups := 0
	for _, p := range probabilities {
		if b, _ := locate(p); f.group[b] == 0 {
			if groups == len(f.members) {
				f.members = append(f.members, nil)
			}
			f.members[groups] = f.members[groups][:0]
			groups++
			f.group[b] = uint16(groups)
		}
	}
	for i, b := range c.bucket {
		if g := f.group[b%maxBuckets]; g != 0 && weights[i] > 0 {
			f.members[g-1] = append(f.members[g-1], weightedValue{x[i*stride], weights[i]})
		}
	}
	for k, p := range probabilities {
		b, within := locate(p)
		quantiles[k] = selectWeighted(f.members[f.group[b]-1], within)
	}
}

// selectWeighted returns the least value whose cumulative weight reaches goal, by
// quickselect. It reorders the items.
func selectWeighted(items []weightedValue, goal float64) float64 {
	for state := uint64(1); ; {
		state = state*6364136223846793005 + 1442695040888963407
		pivot := items[(state>>32)*uint64(len(items))>>32].value
		below, above := 0, len(items)
		var weightBelow, weightAt float64
		for i := 0; i < above; {
			switch item := items[i]; {
			case item.value < pivot:
				weightBelow += item.weight
				items[i], items[below] = items[below], item
				below++
				i++
			case item.value > pivot:
				above--
				items[i], items[above] = items[above], item
			default:
				weightAt += item.weight
				i++
			}
		}
		switch {
		case below > 0 && goal <= weightBelow:
			items = items[:below]
		case above == len(items) || goal <= weightBelow+weightAt:
			return pivot
		default:
			items, goal = items[above:], goal-weightBelow-weightAt
		}
	}
}
