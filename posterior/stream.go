package posterior

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/mixture"
)

const (
	// streamRows is the most draws in a tile of a streamed summary.
	streamRows = 32
	// sketchBuckets sets a streamed summary's memory, about 650 bytes a quantity.
	sketchBuckets = 128
)

// tiles yields points with their weights, nil for ones. Each tile may overwrite the last.
type tiles = iter.Seq2[*mat.Dense, []float64]

func heldTiles(d *Draws, rows int) tiles {
	return func(yield func(*mat.Dense, []float64) bool) {
		for first := 0; first < d.Len(); first += rows {
			end := min(first+rows, d.Len())
			if !yield(rowRange(d.Points, first, end), d.Weights[first:end]) {
				return
			}
		}
	}
}

func freshTiles(m *mixture.Mixture, draws, rows int) tiles {
	return func(yield func(*mat.Dense, []float64) bool) {
		points, src := mat.NewDense(rows, m.Dim(), nil), sourceFor(m)
		for drawn := 0; drawn < draws; drawn += rows {
			if m.Sample(points, src); !yield(points, nil) {
				return
			}
		}
	}
}

// streamSummary summarises more draws than memory could hold. Its quantiles are
// interpolated in a histogram, which the pilot draws place.
func streamSummary(scale scale, pilot *Draws, source tiles) (*Summary, error) {
	sketches := make([]sketch, len(scale.names))
	for j := range sketches {
		sketches[j].start(bulk(pilot.Values.RawMatrix(), j, pilot.Weights))
	}
	s := newSummary(scale.names, storedProbabilities)
	s.Weighted = pilot.Weights != nil
	var total weightSums
	var pace parallel.Pace
	var buffer *mat.Dense
	for points, weights := range source {
		values, err := scale.values(buffer, points)
		if err != nil {
			return nil, err
		}
		if buffer == nil {
			buffer = values
		}
		weights = (&Draws{Values: values, Weights: weights}).explicitWeights()
		total.add(weights)
		raw := values.RawMatrix()
		const block = 64
		_ = scale.pool.Run(&pace, (len(sketches)+block-1)/block, func(b int) error {
			for j := b * block; j < min((b+1)*block, len(sketches)); j++ {
				sketches[j].add(raw.Data[j:], raw.Stride, weights)
			}
			return nil
		})
	}
	s.ESS = total.ess()
	for j := range sketches {
		e := &s.Estimates[j]
		// The draws are gone, so a heavy tail cannot be seen to end.
		m := sketches[j].finish(e, total)
		e.Unstable = !m.IsLight() && !m.IsDegenerate(sketches[j].least, sketches[j].greatest)
		for k, p := range s.Probabilities {
			e.Quantiles[k] = sketches[j].quantile(p)
		}
	}
	return s, nil
}

// sketch accumulates one quantity's moments, and a histogram of d/(spread+|d|), whose
// buckets are fine near the origin and yet cover the whole line.
type sketch struct {
	powerSums
	spread, least, greatest float64
	mass                    [sketchBuckets]float32
}

func (s *sketch) start(low, middle, high float64) {
	s.origin, s.spread, s.least, s.greatest = middle, high-low, math.Inf(1), math.Inf(-1)
	if s.spread == 0 { // as for an indicator, whose rare value the pilot missed
		s.spread = max(math.Abs(middle), 1)
	}
}

func (s *sketch) add(x []float64, stride int, weights []float64) {
	origin, spread, least, greatest := s.origin, s.spread, s.least, s.greatest
	weighted, squared := &s.weighted, &s.squared
	var bucket [streamRows]uint8
	for i, w := range weights {
		if w == 0 {
			continue
		}
		v := x[i*stride]
		d := v - origin
		wd := w * d
		wd2, wd3 := wd*d, wd*d*d
		weighted[1], weighted[2], weighted[3], weighted[4] = weighted[1]+wd, weighted[2]+wd2, weighted[3]+wd3, weighted[4]+wd3*d
		squared[1], squared[2], squared[3], squared[4] = squared[1]+w*wd, squared[2]+wd*wd, squared[3]+wd*wd2, squared[4]+wd2*wd2
		if v < least {
			least = v
		}
		if v > greatest {
			greatest = v
		}
		position := (d/(spread+math.Abs(d)) + 1) * (sketchBuckets / 2)
		if !(position < sketchBuckets) {
			if position = 0; d > 0 {
				position = sketchBuckets - 1
			}
		}
		bucket[i] = uint8(position)
	}
	for i, w := range weights { // apart, for the reason given in column.add
		s.mass[bucket[i]%sketchBuckets] += float32(w)
	}
	s.least, s.greatest = least, greatest
}

func (s *sketch) quantile(p float64) float64 {
	if math.IsNaN(s.weighted[2]) {
		return math.NaN()
	}
	goal := 0.0
	for _, m := range s.mass {
		goal += p * float64(m)
	}
	for b, m := range s.mass {
		if m > 0 && goal <= float64(m) {
			low, high := s.edge(b), s.edge(b+1)
			return low + (high-low)*goal/float64(m)
		}
		goal -= float64(m)
	}
	return s.greatest
}

// edge returns the lower edge of a bucket, within the range of the draws.
func (s *sketch) edge(bucket int) float64 {
	t := float64(bucket)/(sketchBuckets/2) - 1
	return min(max(s.origin+s.spread*t/(1-math.Abs(t)), s.least), s.greatest)
}
