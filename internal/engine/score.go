package engine

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Score sums up an objective over a set of draws.
type Score struct {
	// Mean is over the draws where the target is usable, plus the log of Valid, their
	// share. For log p - log q that is the ELBO of q cut down to the target's support.
	Mean, Valid float64
	// Variance is about twice the KL divergence, when that is small.
	Variance float64
	// Independent is the number of independent draws.
	Independent int
}

// StdErr returns the standard error of Mean.
func (s Score) StdErr() float64 {
	return math.Sqrt((s.Variance + 1 - s.Valid) / (s.Valid * float64(s.Independent)))
}

// ScoreOf sums up f at independent draws.
func ScoreOf(f []float64) Score {
	sum, count := 0.0, 0.0
	for _, v := range f {
		if dense.Finite(v) {
			sum += v
			count++
		}
	}
	if count == 0 {
		return Score{Mean: math.Inf(-1), Variance: math.Inf(1), Independent: len(f)}
	}
	mean, squares := sum/count, 0.0
	for _, v := range f {
		if dense.Finite(v) {
			squares += (v - mean) * (v - mean)
		}
	}
	valid := count / float64(len(f))
	return Score{Mean: mean + math.Log(valid), Valid: valid, Variance: squares / max(count-1, 1), Independent: len(f)}
}

func scorePairs(f []float64) Score {
	s := ScoreOf(f)
	s.Independent /= 2
	return s
}

// Measure returns the score of an objective under c, on all the data.
func (e *Engine) Measure(c family.Component, o Objective, pairs int) (Score, error) {
	if err := e.Allow(2 * pairs); err != nil {
		return Score{}, err
	}
	w := e.workspaces.Get().(*workspace)
	defer e.workspaces.Put(w)
	_, z := drawPairs(w, c, pairs, e.Rand.Uint64())
	f, _, err := e.evaluate(w, e.Evaluator, c, o, z, false)
	return scorePairs(f), err
}

// ELBO returns a rough ELBO of c alone.
func (e *Engine) ELBO(c family.Component) (Score, error) {
	pairs := 16
	if e.Tall() {
		pairs = 4
	}
	return e.Measure(c, Objective{Reference: e.Single(c).Density}, pairs)
}
