// Package order finds order statistics in linear time.
package order

import "math"

// Select returns the value at index k of x when sorted, by quickselect. It reorders x, so that
// none before index k is larger and none after it smaller. x must hold no NaN.
func Select(x []float64, k int) float64 {
	for len(x) > 1 {
		pivot := pivotNear(x, k)
		below := moveToFront(x, pivot)
		if k < below {
			x = x[:below]
			continue
		}
		if below == 0 { // the pivot is the least value: pass over its copies
			if below = moveToFront(x, math.Nextafter(pivot, math.Inf(1))); k < below || below == 0 {
				return pivot
			}
		}
		x, k = x[below:], k-below
	}
	return x[0]
}

// pivotNear returns the one of a few evenly spaced values of x whose rank should be nearest to k.
func pivotNear(x []float64, k int) float64 {
	var buffer [24]float64
	sample := buffer[:min(1+len(x)/16, len(buffer))]
	for i := range sample {
		sample[i] = x[(2*i+1)*len(x)/(2*len(sample))]
		for j := i; j > 0 && sample[j] < sample[j-1]; j-- {
			sample[j], sample[j-1] = sample[j-1], sample[j]
		}
	}
	return sample[k*len(sample)/len(x)]
}

// moveToFront puts the values below limit first, and counts them. It has no
// branch that depends on the data, which would be mispredicted.
func moveToFront(x []float64, limit float64) (count int) {
	for i, v := range x {
		x[i], x[count] = x[count], v
		step := 0
		if v < limit {
			step = 1
		}
		count += step
	}
	return count
}
