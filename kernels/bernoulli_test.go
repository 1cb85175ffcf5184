package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

func TestBernoulliLogit(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for range cases(400) {
			rows, cols := rng.IntN(pick(rng, 10, 10, 70, 2*bernoulliRows+50)), pick(rng, 1, rng.IntN(12), rng.IntN(72))
			eta, y, weight := randomMatrix(rng, rows, cols), make([]float64, rows), make([]float64, rows)
			logp, weighted, scale := randomSlice(rng, cols), pick(rng, false, true), pick(rng, 1e-3, 1, 15)
			wantLogp, wantGrad := slices.Clone(logp), make([]float64, rows*cols)
			for i := range y {
				if y[i], weight[i] = pick(rng, 0, 1, rng.Float64()), 1; weighted {
					weight[i] = pick(rng, 0, 1, 3*rng.Float64())
				}
				for j := range cols {
					eta.Data[i*eta.Stride+j] *= scale
					odds := math.Exp(entry(eta, false, i, j))
					wantLogp[j] -= weight[i] * (y[i]*math.Log1p(1/odds) + (1-y[i])*math.Log1p(odds))
					wantGrad[i*cols+j] = weight[i] * (y[i] - odds/(1+odds))
					if weight[i] == 0 {
						eta.Data[i*eta.Stride+j] = pick(rng, 1e6, inf, nan)
					}
				}
			}
			if !weighted {
				weight = nil
			}
			grad := pick(rng, simd.Matrix{}, eta, randomMatrix(rng, rows, cols))
			k.BernoulliLogit(logp, grad, eta, y, weight)
			for j, want := range wantLogp {
				if !near(logp[j], want, 1e-13*(1+math.Abs(want))) {
					t.Fatalf("%d×%d, weighted %v: column %d is %v, want %v", rows, cols, weighted, j, logp[j], want)
				}
				for i := range grad.Rows {
					if got := entry(grad, false, i, j); !near(got, wantGrad[i*cols+j], 2e-15) {
						t.Fatalf("%d×%d, weighted %v: gradient (%d, %d) is %v, want %v", rows, cols, weighted, i, j, got, wantGrad[i*cols+j])
					}
				}
			}
			checkGaps(t, grad)
		}
	})
}

func TestBernoulliLogitExtremes(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		for _, c := range []struct{ y, eta, logp, grad float64 }{
			{1, 25, -1.3887943864868e-11, 1.3887943864771e-11},
			{0, -25, -1.3887943864868e-11, -1.3887943864771e-11},
			{1, 600, -2.6503965530043108e-261, 2.6503965530043108e-261},
			{0, 800, -800, -1}, {1, -800, -800, 1}, {1, 800, 0, 0},
			{1, 0, -math.Ln2, 0.5}, {1, math.Copysign(0, -1), -math.Ln2, 0.5},
			{1, inf, 0, 0}, {0, -inf, 0, 0}, {0, inf, -inf, -1}, {1, -inf, -inf, 1},
			{0, nan, nan, nan}, {1, nan, nan, nan},
		} {
			for _, rows := range []int{1, 23} {
				for _, w := range []float64{1, 2} {
					const cols = 5
					eta, logp := packed(slices.Repeat([]float64{c.eta}, rows*cols), rows, cols), make([]float64, cols)
					var weight []float64
					if w != 1 {
						weight = slices.Repeat([]float64{w}, rows)
					}
					k.BernoulliLogit(logp, eta, eta, slices.Repeat([]float64{c.y}, rows), weight)
					misses := func(values []float64, want float64) bool {
						return slices.ContainsFunc(values, func(got float64) bool { return !near(got, want, 1e-13*math.Abs(want)) })
					}
					if misses(logp, w*float64(rows)*c.logp) || misses(eta.Data, w*c.grad) {
						t.Errorf("%+v in %d rows of weight %v: got %v with gradient %v", c, rows, w, logp, rowOf(&eta, 0))
					}
				}
			}
		}
	})
}
