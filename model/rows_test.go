package model_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

// TestSparse has empty rows, repeated places, and a row longer than a tile.
func TestSparse(t *testing.T) {
	const cols = 6
	for _, c := range []struct {
		rows int
		ones bool
	}{{5, false}, {130, false}, {130, true}} {
		rng, n := newRand(3), c.rows
		i := slices.Concat(generate(2*n, func(int) int { return rng.IntN(n) }), slices.Repeat([]int{1}, 60))
		j, values := generate(len(i), func(int) int { return rng.IntN(cols) }), normals(rng, len(i), 0.3)
		given, x := values, mat.NewDense(n, cols, nil)
		if c.ones {
			given, values = nil, slices.Repeat([]float64{1}, len(i))
		}
		for k, value := range values {
			x.Set(i[k], j[k], x.At(i[k], j[k])+value)
		}
		y := generate(n, func(int) int { return rng.IntN(2) })
		m := build(t, func(b builder) {
			beta, sparse := b.Matrix("beta", cols, 2, model.Flat()), model.Sparse(n, cols, i, j, given)
			b.Observe("y", y, model.BernoulliLogit(model.MatMul(sparse, beta.Col(0))))
			b.Observe("class", y, model.CategoricalLogit(model.MatMul(sparse, beta)))
		})
		point := func(z []float64, k int) float64 {
			eta := product(x.Slice(k%n, k%n+1, 0, cols), mat.NewDense(cols, 2, z)).RawRowView(0)
			return -math.Log1p(math.Exp(float64(1-2*y[k%n]) * []float64{eta[0], eta[1] - eta[0]}[k/n]))
		}
		checkDensity(t, m, func(z []float64) float64 { return sum(2*n, func(k int) float64 { return point(z, k) }) })
		rows := generate(n, func(int) int { return rng.IntN(n) })
		checkDensity(t, m.Subsample(rows), func(z []float64) float64 {
			return sum(n, func(k int) float64 { return point(z, rows[k]) + point(z, n+rows[k]) })
		})
		z, logs := stridedNormals(rng, 1, 2*cols, 0.5), mat.NewDense(1, n, nil)
		if err := m.LogLikelihood(logs, z, 2); err != nil || !floats.EqualApprox(flat(logs), generate(n, func(k int) float64 { return point(flat(z), 2+k) }), 1e-12) {
			t.Errorf("%+v: the pointwise log likelihood is wrong, with the error %v", c, err)
		}
	}
}

// TestSparseFromGonum multiplies by a band matrix that would take 320 GB if it were made dense.
func TestSparseFromGonum(t *testing.T) {
	const n = 200_000
	band := mat.NewBandDense(n, n, 0, 1, slices.Repeat([]float64{-1, 1}, n))
	m := build(t, func(b builder) {
		b.AddLogDensity(model.MatMul(band, b.Vector("x", n, model.Flat())).Slice(0, n-1).Square())
	})
	logp, grad := gradientAt(t, m, generate(n, func(i int) float64 { return 2 * float64(i) })...)
	if logp != 4*(n-1) || grad[0] != -4 || grad[1] != 0 || grad[n-1] != 4 {
		t.Errorf("the sum of squared steps is %v, with a gradient from %v to %v", logp, grad[:2], grad[n-1])
	}
}

// TestEqualRows has few different rows, down to one, which a sum merges.
func TestEqualRows(t *testing.T) {
	const n = 900
	for _, kinds := range []int{1, 2, 4} {
		rng := newRand(2)
		draw := func(int) float64 { return float64(rng.IntN(kinds)) }
		x, y, group := mat.NewDense(n, 1, generate(n, draw)), generate(n, draw), generate(n, func(int) int { return rng.IntN(kinds) })
		for _, weights := range [][]float64{nil, generate(n, func(i int) float64 { return float64(i % 3) })} {
			m := build(t, func(b builder) {
				eta := model.MatMul(x, b.Vector("beta", 1, model.Flat())).Add(b.Vector("u", 4, model.Flat()).Index(group))
				b.ObserveWeighted("count", y, model.PoissonLog(eta), weights)
				b.ObserveWeighted("size", y, model.Normal(eta, b.Scalar("log sigma", model.Flat()).Exp()), weights)
			})
			checkDensity(t, m, func(z []float64) float64 {
				return sum(n, func(i int) float64 {
					eta, weight := z[0]*x.At(i, 0)+z[1+group[i]], 1.0
					if weights != nil {
						weight = weights[i]
					}
					return weight * (y[i]*eta - math.Exp(eta) - lgamma(y[i]+1) + logNormal(y[i], eta, math.Exp(z[5])))
				})
			})
		}
	}
}

// TestManyGroups has enough groups for a sum to sort its rows, which the observations' order must not show.
func TestManyGroups(t *testing.T) {
	const n, groups = 6000, 2500
	rng := newRand(2)
	x, y, weights := stridedNormals(rng, n, 1, 1), normals(rng, n, 1), generate(n, func(i int) float64 { return float64(i % 3) })
	group, z := generate(n, func(int) int { return rng.IntN(groups) }), normals(rng, 1+groups, 1)
	m := build(t, func(b builder) {
		eta := model.MatMul(x, b.Vector("beta", 1, model.Flat())).Add(b.Vector("u", groups, model.Flat()).Index(group))
		b.ObserveWeighted("y", y, model.Normal(eta, 1), weights)
	})
	points, slopes := make([]float64, n), make([]float64, len(z))
	for i, weight := range weights {
		residual := y[i] - z[0]*x.At(i, 0) - z[1+group[i]]
		points[i] = weight * logNormal(residual, 0, 1)
		slopes[0] += weight * residual * x.At(i, 0)
		slopes[1+group[i]] += weight * residual
	}
	if logp, grad := gradientAt(t, m, z...); !near(logp, floats.Sum(points), 1e-12) || !floats.EqualApprox(grad, slopes, 1e-11) {
		t.Errorf("the log density is %v, want %v, or else the gradient is wrong", logp, floats.Sum(points))
	}
	logs := mat.NewDense(1, n, nil)
	if err := m.LogLikelihood(logs, mat.NewDense(1, len(z), z), 0); err != nil || !floats.EqualApprox(flat(logs), points, 1e-12) {
		t.Errorf("the pointwise log likelihood is out of order, with the error %v", err)
	}
}
