package posterior

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/order"
)

type weightedValue struct{ value, weight float64 }

// quantileFinder holds the scratch memory of find.
type quantileFinder struct {
	// group numbers, from 1, the buckets that hold a quantile.
	group      [maxBuckets]uint16
	members    [][]weightedValue
	cumulative []float64
	values     []float64
}

// find sets the exact quantiles of the column x, whose histogram is complete.
func (f *quantileFinder) find(quantiles, probabilities []float64, c *column, x []float64, stride int, weights []float64) {
	if math.IsNaN(c.weighted[2]) {
		for k := range quantiles {
			quantiles[k] = math.NaN()
		}
		return
	}
	f.cumulative = append(f.cumulative[:0], 0)
	total := 0.0
	for _, m := range c.mass[:c.buckets] {
		total += m
		f.cumulative = append(f.cumulative, total)
	}
	locate := func(p float64) (bucket int, within float64) {
		// The slack makes a probability that falls exactly on a draw pick that draw.
		goal := max(p*total*(1-1e-12), math.SmallestNonzeroFloat64)
		after, _ := slices.BinarySearch(f.cumulative, goal)
		return after - 1, goal - f.cumulative[after-1]
	}
	clear(f.group[:c.buckets])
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
	for i := f.next(c.bucket, 0); i < len(c.bucket); i = f.next(c.bucket, i+1) {
		if g := f.group[c.bucket[i]]; weights[i] > 0 {
			f.members[g-1] = append(f.members[g-1], weightedValue{x[i*stride], weights[i]})
		}
	}
	for k, p := range probabilities {
		b, within := locate(p)
		quantiles[k] = f.selectWeighted(f.members[f.group[b]-1], within)
	}
}

// next returns the first draw from i on whose bucket holds a quantile.
func (f *quantileFinder) next(bucket []uint16, i int) int {
	for ; i+4 <= len(bucket); i += 4 {
		b := bucket[i : i+4 : i+4]
		if f.group[b[0]%maxBuckets]|f.group[b[1]%maxBuckets]|f.group[b[2]%maxBuckets]|f.group[b[3]%maxBuckets] != 0 {
			break
		}
	}
	for i < len(bucket) && f.group[bucket[i]%maxBuckets] == 0 {
		i++
	}
	return i
}

// selectWeighted returns the least value whose cumulative weight reaches goal, by
// bisecting the ranks.
func (f *quantileFinder) selectWeighted(items []weightedValue, goal float64) float64 {
	f.values = f.values[:0]
	for _, item := range items {
		f.values = append(f.values, item.value)
	}
	candidates := f.values
	for len(candidates) > 1 {
		half := (len(candidates) + 1) / 2
		median, reached := order.Select(candidates, half-1), 0.0
		for _, item := range items {
			if item.value <= median {
				reached += item.weight
			}
		}
		if reached >= goal {
			candidates = candidates[:half]
		} else {
			candidates = candidates[half:]
		}
	}
	return candidates[0]
}
