package posterior

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// Summary returns each quantity's weighted mean, standard deviation, Monte Carlo errors
// and quantiles at the given probabilities, by default 0.05, 0.5 and 0.95. A quantile
// is the least draw whose cumulative weight reaches the probability. A quantity with
// a NaN draw of positive weight is summarised as NaN, and marked as unstable.
func (d *Draws) Summary(probabilities ...float64) *Summary {
	return d.summarise(parallel.Serial, probabilities)
}

func (d *Draws) summarise(pool *parallel.Pool, probabilities []float64) *Summary {
	d.checkShape()
	s := newSummary(d.Names, checkProbabilities(probabilities))
	s.Weighted, s.Verdict = d.Weights != nil, d.verdict
	weights := d.explicitWeights()
	var total weightSums
	if total.add(weights); total.sum < 1e-50 || total.sum > 1e50 { // their squares must stay in range
		weights = slices.Clone(weights)
		for i := range weights {
			weights[i] /= total.sum
		}
		total = weightSums{}
		total.add(weights)
	}
	s.ESS = total.ess()

	var pace parallel.Pace
	_ = pool.Run(&pace, (len(d.Names)+tileColumns-1)/tileColumns, func(block int) error {
		d.summariseBlock(s, block*tileColumns, weights, total)
		return nil
	})
	// Fewer draws, or the mixture's alone, can hide a tail that the fit saw.
	s.markUnstable(d.unstable)
	return s
}

// summariseBlock sets the estimates of the columns from left on. One pass takes their moments and histograms.
// Another gathers the few draws in the buckets that hold a quantile, and selects among them.
func (d *Draws) summariseBlock(s *Summary, left int, weights []float64, total weightSums) {
	values := d.Values.RawMatrix()
	scratch := summaryScratches.Get().(*summaryScratch)
	defer scratch.release()
	block, t := scratch.columns[:min(tileColumns, values.Cols-left)], &scratch.tile
	for k := range block {
		c := &block[k]
		c.buckets, c.bucket = min(maxBuckets, max(16, values.Rows/8)), slices.Grow(c.bucket[:0], values.Rows)[:values.Rows]
		c.start(values, left+k, weights)
	}
	for first := 0; first < values.Rows; first += tileRows {
		x := t.load(values, first, left, weights)
		for k := range block {
			block[k].add(x.Data[k*x.Stride:][:x.Cols], t, first)
		}
	}
	for k := range block {
		e := &s.Estimates[left+k]
		if !block[k].finish(e, total).IsLight() {
			_, tail := moments.Classify(mat.Col(nil, left+k, d.Values), weights)
			e.Unstable = tail.Unstable()
		}
		if d.replicates > 1 && e.SD > 0 {
			scratch.replicates.setErrors(e, d.replicates, values.Data[left+k:], values.Stride, weights)
		}
		scratch.finder.find(e.Quantiles, s.Probabilities, &block[k], values.Data[left+k:], values.Stride, weights)
	}
}

// summaryScratch is the memory of one summary, which the next reuses.
type summaryScratch struct {
	columns    [tileColumns]column
	finder     quantileFinder
	tile       tile
	replicates replicateSums
}

var summaryScratches = sync.Pool{New: func() any { return new(summaryScratch) }}

func (s *summaryScratch) release() {
	s.tile.weights = nil
	summaryScratches.Put(s)
}

func (s *Summary) markUnstable(names []string) {
	if len(names) == 0 {
		return
	}
	marked := make(map[string]bool, len(names))
	for _, name := range names {
		marked[name] = true
	}
	for j := range s.Estimates {
		e := &s.Estimates[j]
		e.Unstable = e.Unstable || marked[e.Name]
	}
}

// weightSums holds Σw and Σw².
type weightSums struct{ sum, squares float64 }

func (t *weightSums) add(weights []float64) {
	t.sum += simd.Automatic.Sum(weights)
	t.squares += simd.Automatic.Dot(weights, weights)
}

func (t weightSums) ess() float64 { return t.sum * t.sum / t.squares }

// powerSums holds a quantity's sums under the weights, and under their squares.
type powerSums struct {
	origin            float64
	weighted, squared moments.Sums
}

// finish sets e's moments and their errors, and returns them with the kurtosis.
func (s *powerSums) finish(e *Estimate, total weightSums) moments.Estimate {
	s.weighted[0], s.squared[0] = total.sum, total.squares
	m := moments.FromSums(s.origin, s.weighted, s.squared)
	// The correction is n/(n-1) for equal weights, and leaves one draw with no sd.
	correction := math.NaN()
	if ess := total.ess(); ess > 1 {
		correction = ess / (ess - 1)
	}
	variance := s.weighted.About(s.weighted[1] / total.sum)[2] / total.sum
	e.Mean, e.SD = m.Mean, math.Sqrt(correction*max(variance, 0))
	if e.MCSE, e.SDMCSE = e.SD*m.MeanError, e.SD*m.SDError; e.SD == 0 {
		e.MCSE, e.SDMCSE = 0, 0
	}
	return m
}

// bulk returns the rough median and outer deciles of a column, from its first
// finite draws of positive weight. A nil weights means equal ones.
func bulk(values simd.Matrix, j int, weights []float64) (low, middle, high float64) {
	var storage [41]float64
	pilot := storage[:0]
	for i := 0; i < values.Rows && len(pilot) < cap(pilot); i++ {
		if v := values.Data[i*values.Stride+j]; dense.Finite(v) && (weights == nil || weights[i] > 0) {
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
	powerSums
	perUnit float64
	buckets int
	mass    [maxBuckets]float64
	// bucket holds each draw's bucket.
	bucket []uint16
}

func (c *column) start(values simd.Matrix, j int, weights []float64) {
	low, middle, high := bulk(values, j, weights)
	c.powerSums = powerSums{origin: middle}
	c.perUnit = min(float64(c.buckets)/(3*(high-low)), math.MaxFloat64)
	c.perUnit = max(c.perUnit, math.SmallestNonzeroFloat64)
	clear(c.mass[:c.buckets])
}

// add takes in x, the column's part of the tile, which it overwrites.
func (c *column) add(x []float64, t *tile, first int) {
	kernel, n := simd.Automatic, len(x)
	kernel.Axpy(-c.origin, ones[:n], x)
	for _, i := range t.weightless {
		x[i] = 0 // a NaN there must not count
	}
	squares, cubes, fourths := t.powers[0][:n], t.powers[1][:n], t.powers[2][:n]
	for i, d := range x {
		square := d * d
		squares[i], cubes[i], fourths[i] = square, square*d, square*square
	}
	for k, power := range [...][]float64{x, squares, cubes, fourths} {
		c.weighted[k+1] += kernel.Dot(t.weights, power)
		c.squared[k+1] += kernel.Dot(t.squaredWeights[:n], power)
	}
	c.classify(c.bucket[first:][:n], x)
	// The histogram has its own loop, since a store to a computed address holds up later loads.
	mass, bucket := &c.mass, c.bucket[first:][:len(t.weights)]
	for i, w := range t.weights {
		mass[bucket[i]%maxBuckets] += w
	}
}

// classify finds the bucket of each offset from the origin.
func (c *column) classify(bucket []uint16, offsets []float64) {
	// Adding 2⁵² rounds a position to an integer, which is then the low bits of the sum.
	const shift, shiftBits = 0x1p52, 0x4330000000000000
	perUnit, centre, last := c.perUnit, shift+float64(c.buckets/2), uint64(c.buckets-1)
	bucket = bucket[:len(offsets)]
	for i, d := range offsets {
		b := math.Float64bits(d*perUnit+centre) - shiftBits
		bucket[i] = uint16(b)
		if b > last {
			bucket[i] = uint16(last * (1 - math.Float64bits(d)>>63))
		}
	}
}

// A tile's size keeps it in the first-level cache.
const tileColumns, tileRows = 8, 256

var ones = slices.Repeat([]float64{1}, tileRows)

// tile is a block of draws, transposed so that the kernels can run along each column.
type tile struct {
	values         [tileColumns * tileRows]float64
	powers         [3][tileRows]float64
	squaredWeights [tileRows]float64
	weights        []float64
	// weightless lists the rows of zero weight.
	weightless []int
}

// load takes the draws from a row and a column on, and returns them one column per row.
func (t *tile) load(values simd.Matrix, first, left int, weights []float64) simd.Matrix {
	rows, cols := min(tileRows, values.Rows-first), min(tileColumns, values.Cols-left)
	t.weights, t.weightless = weights[first:][:rows], t.weightless[:0]
	for i, w := range t.weights {
		if t.squaredWeights[i] = w * w; w == 0 {
			t.weightless = append(t.weightless, i)
		}
	}
	transposed := simd.Matrix{Rows: cols, Cols: rows, Stride: rows, Data: t.values[:]}
	simd.Automatic.Transpose(transposed, simd.Matrix{Rows: rows, Cols: cols, Stride: values.Stride, Data: values.Data[first*values.Stride+left:]})
	return transposed
}
