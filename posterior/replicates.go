package posterior

import (
	"math"
	"slices"
)

// replicateSums holds Σw, Σw·u and Σw·u² for each independent set of quasi-random draws, where u is a standardised draw.
type replicateSums [][3]float64

// setErrors sets e's Monte Carlo errors from the spread between the sets, for draws x of which
// number i is from set i modulo sets. The formula for independent draws would overstate them several times.
func (r *replicateSums) setErrors(e *Estimate, sets int, x []float64, stride int, weights []float64) {
	*r = slices.Grow((*r)[:0], sets)[:sets]
	perSD, total, squares := 1/e.SD, 0.0, 0.0
	for set := range *r {
		var mass, first, second float64
		for i := set; i < len(weights); i += sets {
			if w := weights[i]; w > 0 {
				u := (x[i*stride] - e.Mean) * perSD
				mass, first, second = mass+w, first+w*u, second+w*u*u
			}
		}
		(*r)[set], total, squares = [3]float64{mass, first, second}, total+mass, squares+second
	}
	var ofMean, ofVariance float64
	for _, sums := range *r {
		excess := sums[2] - sums[0]*squares/total
		ofMean, ofVariance = ofMean+sums[1]*sums[1], ofVariance+excess*excess
	}
	scale := e.SD / total * math.Sqrt(float64(sets)/float64(sets-1))
	e.MCSE, e.SDMCSE = scale*math.Sqrt(ofMean), scale*math.Sqrt(ofVariance)/2
}
