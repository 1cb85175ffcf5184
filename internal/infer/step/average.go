package step

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Average sums up an objective over a set of draws.
type Average struct {
	// Mean is over the draws where the target is usable, plus the log of Valid, their
	// share. For log p - log q that is the ELBO of q cut down to the target's support.
	Mean, Valid float64
	// Variance is about twice the KL divergence, when that is small.
	Variance float64
	// Independent is the number of independent draws.
	Independent int
}

// StdErr returns the standard error of Mean.
func (s Average) StdErr() float64 {
	return math.Sqrt((s.Variance + 1 - s.Valid) / (s.Valid * float64(s.Independent)))
}

// AverageOf sums up f at independent draws.
func AverageOf(f []float64) Average {
	sum, count := 0.0, 0.0
	for _, v := range f {
		if dense.Finite(v) {
			sum += v
			count++
		}
	}
	if count == 0 {
		return Average{Mean: math.Inf(-1), Variance: math.Inf(1), Independent: len(f)}
	}
	mean, squares := sum/count, 0.0
	for _, v := range f {
		if dense.Finite(v) {
			squares += (v - mean) * (v - mean)
		}
	}
	valid := count / float64(len(f))
	return Average{Mean: mean + math.Log(valid), Valid: valid, Variance: squares / max(count-1, 1), Independent: len(f)}
}

func averagePairs(f []float64) Average {
	s := AverageOf(f)
	s.Independent /= 2
	return s
}

// Measure returns the average of an objective under c, on all the data.
func (st *Stepper) Measure(c family.Component, o Objective, pairs int) (Average, error) {
	if err := st.Target.Budget.Allow(2 * pairs); err != nil {
		return Average{}, err
	}
	w := st.workspaces.Get().(*workspace)
	defer st.workspaces.Put(w)
	_, z := drawPairs(w, c, pairs, st.Rand.Uint64())
	f, _, err := st.evaluate(w, st.Target, c, o, z, false)
	return averagePairs(f), err
}

// ELBO returns the ELBO of c alone.
func (st *Stepper) ELBO(c family.Component, pairs int) (Average, error) {
	return st.Measure(c, Objective{Reference: Single(st.Target.Backend, c).Density}, pairs)
}
