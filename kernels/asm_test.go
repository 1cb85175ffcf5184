package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

// These tests reach, even with -short, the blocks of assembly that random shapes may miss.

func TestEveryPanel(t *testing.T) {
	onEveryAssembly(t, func(t *testing.T, asm *simd.Assembly) {
		rng := rand.New(rand.NewPCG(1, 2))
		for cols := 1; cols <= asm.PanelWidth; cols++ {
			for rows := 1; rows <= asm.PanelHeight+1; rows++ {
				for _, beta := range []float64{0, 0.3} {
					a, b, c := randomMatrix(rng, rows, 2), randomMatrix(rng, 2, cols), randomMatrix(rng, rows, cols)
					old := slices.Clone(c.Data)
					asm.Panel[cols](&c.Data[0], c.Stride, &a.Data[0], a.Stride, 1, &b.Data[0], b.Stride, rows, cols, 2, -0.7, beta, nil, 1, 0)
					compareProduct(t, false, false, -0.7, a, b, beta, old, c)
				}
			}
			if src, dst := randomMatrix(rng, 3, cols), randomMatrix(rng, 3, cols); cols >= lanes {
				asm.CopyPanel(&dst.Data[0], dst.Stride, &src.Data[0], src.Stride, 3, cols)
				compareProduct(t, false, false, 1, packed([]float64{1, 0, 0, 0, 1, 0, 0, 0, 1}, 3, 3), src, 0, nil, dst)
			}
		}
		for rows := 1; rows < len(asm.RowDots); rows++ {
			for _, beta := range []float64{0, 0.3} {
				a, b, c := randomMatrix(rng, rows, 9), randomMatrix(rng, 8, 9), randomMatrix(rng, rows, 8)
				old := slices.Clone(c.Data)
				asm.RowDots[rows](&c.Data[0], c.Stride, &a.Data[0], a.Stride, &b.Data[0], b.Stride, 8, 9, 2, beta)
				compareProduct(t, false, true, 2, a, b, beta, old, c)
			}
		}
	})
}

func TestEveryStripOfDataProduct(t *testing.T) {
	onEveryAssembly(t, func(t *testing.T, asm *simd.Assembly) {
		const width = 48
		rng := rand.New(rand.NewPCG(1, 2))
		for n := 1; n <= 7; n++ {
			data, b, c := randomMatrix(rng, n, n), packed(randomSlice(rng, n*width), n, width), packed(randomSlice(rng, n*width), n, width)
			for beta, back := range []bool{false, true} {
				old := slices.Clone(c.Data)
				assembly{asm}.dataProduct(back, c.Data, &data, b.Data, width)
				compareProduct(t, back, false, 1, data, b, float64(beta), old, c)
			}
		}
	})
}

// Lgamma has a shorter path for a block of large arguments, which must round as the other does.
func TestLgammaOfLargeBlocks(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		want, got := []float64{0.5, 7.25, 7.25, 7.25}, slices.Repeat([]float64{7.25}, 32+16+8+4+1)
		k.Lanes.Lgamma(want, want)
		k.Lanes.Lgamma(got, got)
		if slices.Min(got) != want[1] || slices.Max(got) != want[1] || !near(want[1], math.Log(math.Gamma(7.25)), 1e-14) {
			t.Errorf("got %v, want %v", got, want[1])
		}
	})
}

func TestBernoulliValuesIgnoreTheGradient(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		const rows, cols = 43, 13
		eta, y := randomMatrix(rng, rows, cols), slices.Repeat([]float64{0.25}, rows)
		for _, weight := range [][]float64{nil, y} {
			with, without := make([]float64, cols), make([]float64, cols)
			k.BernoulliLogit(with, randomMatrix(rng, rows, cols), eta, y, weight)
			if k.BernoulliLogit(without, simd.Matrix{}, eta, y, weight); !slices.Equal(with, without) {
				t.Errorf("got %v with the gradient, and %v without", with, without)
			}
		}
	})
}

// The benchmarks' share of the peak rests on this count.
func TestSpinFMADoesItsFlops(t *testing.T) {
	onEveryAssembly(t, func(t *testing.T, asm *simd.Assembly) {
		if got := asm.SpinFMA(10); 2*got != float64(10*asm.SpinFlops) {
			t.Errorf("10 passes made %v multiply-adds, and one is said to be %d operations", got, asm.SpinFlops)
		}
	})
}
