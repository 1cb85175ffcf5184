package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// weigher holds fixed draws from every component, with all their densities, so
// that the ELBO is a smooth, concave function of the weights that is cheap to evaluate.
type weigher struct {
	ops *simd.Table
	// share holds each component's part (a row) of the equally weighted mixture at
	// each draw (a column), and 0 where the target failed.
	share simd.Matrix
	// excess is log p less the log of the sum of all the components' densities.
	excess, scratch []float64
	// mass is the sum of each row of share.
	mass []float64
}

func newWeigher(st *step.Stepper, m step.Mix, drawsEach int) (*weigher, error) {
	t := st.Target
	k, n := len(m.Weights), len(m.Weights)*drawsEach
	if err := t.Budget.Allow(n); err != nil {
		return nil, err
	}
	w := &weigher{ops: t.Ops, share: dense.New(k, n), excess: make([]float64, n), scratch: make([]float64, n), mass: make([]float64, k)}
	// Blocks of components keep the draws in memory few, however high the dimension.
	block := min(k, max(1<<18/(drawsEach*t.Dim), 1))
	draws, noise := dense.New(block*drawsEach, t.Dim), dense.New(drawsEach, t.Dim)
	for lo := 0; lo < k; lo += block {
		components := m.Components[lo:min(lo+block, k)]
		for i, c := range components {
			family.Draw(c, dense.Rows(draws, i*drawsEach, (i+1)*drawsEach), noise, 1, st.Rand.Uint64())
		}
		z, first := dense.Rows(draws, 0, len(components)*drawsEach), lo*drawsEach
		err := t.Chunks(&st.WeighPace, z.Rows, func(lo, hi int) error {
			columns := simd.Matrix{Rows: k, Cols: hi - lo, Stride: n, Data: w.share.Data[first+lo:]}
			m.Density.ComponentLogProbs(dense.Wrap(columns), dense.Wrap(dense.Rows(z, lo, hi)))
			return t.Eval(w.excess[first+lo:first+hi], simd.Matrix{}, dense.Rows(z, lo, hi))
		})
		if err != nil {
			return nil, err
		}
	}
	logSum := w.scratch
	t.Ops.LogSumExpColumns(logSum, w.share)
	t.Ops.Axpy(-1, logSum, w.excess)
	centre := step.AverageOf(w.excess).Mean
	for i, v := range w.excess {
		if w.excess[i] -= centre; !dense.Finite(v) {
			w.excess[i], logSum[i] = 0, math.MaxFloat64
		}
	}
	for j := range k {
		row := dense.Row(w.share, j)
		t.Ops.Axpy(-1, logSum, row)
		t.Ops.Exp(row, row)
		w.mass[j] = t.Ops.Sum(row)
	}
	return w, nil
}

// slopes sets dst[k] to E_k[log p - log q], up to a constant: the derivative of the
// ELBO in weight k. Every draw counts towards every component, by its share.
func (w *weigher) slopes(dst, weights []float64) {
	f := w.scratch
	for i := range f {
		f[i] = 1e-300
	}
	for k, weight := range weights {
		w.ops.Axpy(weight, dense.Row(w.share, k), f)
	}
	w.ops.Log(f, f)
	for i, excess := range w.excess {
		f[i] = excess - f[i]
	}
	for k := range dst {
		if dst[k] = w.ops.Dot(dense.Row(w.share, k), f) / w.mass[k]; math.IsNaN(dst[k]) {
			dst[k] = -math.MaxFloat64
		}
	}
}

// correctWeights is the fully corrective step: it refits all of m's weights on the
// simplex, by exponentiated gradients, and drops those that reach zero.
func correctWeights(st *step.Stepper, m step.Mix, drawsEach int) (step.Mix, error) {
	w, err := newWeigher(st, m, drawsEach)
	if err != nil {
		return m, err
	}
	weights, slopes := slices.Clone(m.Weights), make([]float64, len(m.Weights))
	// Going further than the draws can resolve would only fit their noise.
	for range min(drawsEach/4, 200) {
		w.slopes(slopes, weights)
		top, total := slices.Max(slopes), 0.0
		for k := range weights {
			weights[k] = max(weights[k]*math.Exp(0.7*(slopes[k]-top)), 1e-300)
			total += weights[k]
		}
		for k := range weights {
			weights[k] /= total
		}
	}
	return prune(m.Reweighted(weights)), nil
}

// searchLine returns the weight of c that maximises the ELBO of q with c added, the
// other weights keeping their ratios. That ELBO is concave, so it bisects the slope.
func searchLine(st *step.Stepper, q step.Mix, c family.Component, drawsEach int) (float64, error) {
	m := q.With(c, 0.5)
	w, err := newWeigher(st, m, drawsEach)
	if err != nil {
		return 0, err
	}
	last := len(m.Weights) - 1
	weights, slopes := make([]float64, last+1), make([]float64, last+1)
	low, high := 0.0, 1.0
	for range 20 {
		share := (low + high) / 2
		for k := range last {
			weights[k] = 2 * m.Weights[k] * (1 - share)
		}
		weights[last] = share
		w.slopes(slopes, weights)
		if slopes[last] > 2*w.ops.Dot(m.Weights[:last], slopes[:last]) {
			low = share
		} else {
			high = share
		}
	}
	return low, nil
}
