package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

var mixtureShapes = []simd.Shape{simd.DiagNormal, simd.DiagLaplace, simd.FullNormal}

// drawMixture returns components whose means are up to 2·spread from the origin.
func drawMixture(rng *rand.Rand, shape simd.Shape, dim, components int, spread float64) *simd.Mixture {
	m := &simd.Mixture{Shape: shape, Dim: dim, Offset: randomSlice(rng, components)}
	for range components {
		mean, whiten := randomSlice(rng, dim), make([]float64, dim)
		if shape == simd.FullNormal {
			whiten = make([]float64, dim*dim)
		}
		for i := range mean {
			mean[i] *= spread
			if shape != simd.FullNormal {
				whiten[i] = 1 + rng.Float64()/4
				continue
			}
			whiten[i*dim+i] = 1 + rng.Float64()/4
			for j := range i {
				whiten[i*dim+j] = (rng.Float64() - 0.5) / float64(dim)
			}
		}
		m.Mean, m.Whiten = append(m.Mean, mean), append(m.Whiten, whiten)
	}
	return m
}

// plainComponent follows the definition of each shape.
func plainComponent(m *simd.Mixture, k int, x []float64) (logp float64, grad []float64) {
	logp, grad = m.Offset[k], make([]float64, m.Dim)
	for i := range x {
		first, row := i, m.Whiten[k][i:i+1]
		if m.Shape == simd.FullNormal {
			first, row = 0, m.Whiten[k][i*m.Dim:][:i+1]
		}
		var u float64
		for j, w := range row {
			u += w * (x[first+j] - m.Mean[k][first+j])
		}
		cost, slope := u*u/2, u
		if m.Shape == simd.DiagLaplace {
			cost, slope = math.Abs(u), math.Copysign(1, u)
		}
		logp -= cost
		for j, w := range row {
			grad[first+j] -= w * slope
		}
	}
	return logp, grad
}

func compareMixture(t *testing.T, logp []float64, grad, parts, x simd.Matrix, m *simd.Mixture) {
	t.Helper()
	terms, slopes := make([]float64, len(m.Offset)), make([][]float64, len(m.Offset))
	for i := range logp {
		fail := func(what string, got, want float64) {
			t.Helper()
			t.Fatalf("shape %d, %d dimensions, %d components, draw %d of %d: %s is %v, want %v", m.Shape, m.Dim, len(terms), i, len(logp), what, got, want)
		}
		for k := range terms {
			terms[k], slopes[k] = plainComponent(m, k, rowOf(&x, i))
			if parts.Data != nil && !near(entry(parts, false, k, i), terms[k], 1e-13*(10+math.Abs(terms[k]))) {
				fail(fmt.Sprint("part ", k), entry(parts, false, k, i), terms[k])
			}
		}
		want := plainLogSumExp(terms)
		tolerance := 1e-13 * (10 + math.Abs(want))
		if !near(logp[i], want, tolerance) {
			fail("logp", logp[i], want)
		}
		if grad.Data == nil {
			continue
		}
		slope := make([]float64, m.Dim)
		for k, term := range terms {
			share := math.Exp(term - want)
			for d := range slope {
				slope[d] += share * slopes[k][d]
			}
		}
		for d, got := range rowOf(&grad, i) {
			if !near(got, slope[d], 10*tolerance) {
				fail(fmt.Sprint("gradient ", d), got, slope[d])
			}
		}
	}
	checkGaps(t, grad)
	checkGaps(t, parts)
}

func TestMixtureDensity(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for _, shape := range mixtureShapes {
			sizes := [][3]int{{17, 2, 200}, {17, 26, 2}}
			if shape != simd.FullNormal {
				sizes = append(sizes, [3]int{2, 4100, 2})
			}
			if !testing.Short() {
				sizes = append(sizes, [3]int{149, 130, 5}, [3]int{21, 270, 2})
				if shape != simd.FullNormal {
					sizes = append(sizes, [3]int{16, 700, 101}, [3]int{9, 4100, 2})
				}
			}
			for range cases(300) {
				sizes = append(sizes, [3]int{rng.IntN(pick(rng, 4, 40)), 1 + rng.IntN(pick(rng, 7, 40)), 1 + rng.IntN(pick(rng, 3, 14))})
			}
			for _, s := range sizes {
				m, x := drawMixture(rng, shape, s[1], s[2], pick(rng, 0.1, 2, 30)), randomMatrix(rng, s[0], s[1])
				if len(m.Offset) > 1 && rng.IntN(4) == 0 {
					m.Offset[rng.IntN(len(m.Offset))] = -inf
				}
				for _, wanted := range []int{1 + 2*rng.IntN(2), 2 * rng.IntN(2)} {
					var grad, parts simd.Matrix
					if wanted&1 != 0 {
						grad = randomMatrix(rng, x.Rows, x.Cols)
					}
					if wanted&2 != 0 {
						parts = randomMatrix(rng, len(m.Offset), x.Rows)
					}
					logp := randomSlice(rng, x.Rows)
					k.MixtureDensity(logp, grad, parts, x, m)
					compareMixture(t, logp, grad, parts, x, m)
				}
			}
		}
	})
}

func TestMixtureFarFromOrigin(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for _, shape := range mixtureShapes {
			for _, dim := range []int{1, 25, 100} {
				for _, n := range []int{1, 5, 17} {
					m, x := drawMixture(rng, shape, dim, 2, 1e9), randomMatrix(rng, n, dim)
					for i := range n {
						goAxpy(1, m.Mean[i%2], rowOf(&x, i))
					}
					logp, grad := make([]float64, n), randomMatrix(rng, n, dim)
					k.MixtureDensity(logp, grad, simd.Matrix{}, x, m)
					compareMixture(t, logp, grad, simd.Matrix{}, x, m)
				}
			}
		}
	})
}

func TestMixtureConfinesBadDraws(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for range cases(400) {
			shape, n, dim := pick(rng, mixtureShapes...), pick(rng, 1, 7, 17, 32), pick(rng, 1, 5, 30, 60)
			m, x := drawMixture(rng, shape, dim, pick(rng, 1, 3), 5), randomMatrix(rng, n, dim)
			evaluate := func() ([]float64, simd.Matrix) {
				logp, grad := make([]float64, n), packed(make([]float64, n*dim), n, dim)
				k.MixtureDensity(logp, grad, simd.Matrix{}, x, m)
				return logp, grad
			}
			wantLogp, wantGrad := evaluate()
			bad, value := rng.IntN(n), pick(rng, nan, 1.7e308)
			fillMatrix(blockOf(&x, bad, 0, 1, dim), value)
			if wantLogp[bad] = value; value > 0 {
				if wantLogp[bad] = -inf; shape == simd.DiagLaplace && dim == 1 {
					continue // the density may not underflow
				}
			}

			logp, grad := evaluate()
			copy(rowOf(&wantGrad, bad), rowOf(&grad, bad)) // which may be anything
			same := func(got, want float64) bool { return near(got, want, 1e-12) }
			if !slices.EqualFunc(logp, wantLogp, same) || !slices.EqualFunc(grad.Data, wantGrad.Data, same) {
				t.Fatalf("shape %d, draw %d of %d is %v: got %v with gradient %v", shape, bad, n, value, logp, rowOf(&grad, bad))
			}
		}
	})
}

func TestLaplaceIsFlatAtItsPeak(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for _, dim := range []int{2, 50} {
			for _, n := range []int{1, 16} {
				m, grad := drawMixture(rng, simd.DiagLaplace, dim, 1, 1), packed(randomSlice(rng, n*dim), n, dim)
				k.MixtureDensity(make([]float64, n), grad, simd.Matrix{}, packed(slices.Repeat(m.Mean[0], n), n, dim), m)
				if slices.Min(grad.Data) != 0 || slices.Max(grad.Data) != 0 {
					t.Errorf("%d draws in %d dimensions: the gradient is %v", n, dim, grad.Data)
				}
			}
		}
	})
}
