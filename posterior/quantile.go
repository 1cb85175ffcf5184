package posterior

import (
	"math"
	"slices"
)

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
		quantiles[k] = selectWeighted(f.members[f.group[b]-1], within)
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
