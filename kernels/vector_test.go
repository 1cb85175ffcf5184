package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

// testLengths covers every tail, and more than one call to the assembly.
func testLengths() []int {
	lengths := []int{1000, piece + 1, 2*piece + 37}
	for n := range 68 {
		lengths = append(lengths, n)
	}
	return lengths
}

func TestVectorRoutines(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for _, n := range testLengths() {
			x, y, tolerance := randomSlice(rng, n), randomSlice(rng, n), 1e-14*float64(n)
			var sum, dot float64
			for i := range x {
				sum += x[i]
				dot += x[i] * y[i]
			}
			if !near(k.Sum(x), sum, tolerance) || !near(k.Dot(x, y), dot, tolerance) {
				t.Fatalf("length %d: Sum %v and Dot %v, want %v and %v", n, k.Sum(x), k.Dot(x, y), sum, dot)
			}
			got, roundTrip := slices.Clone(y), make([]float64, n)
			k.Axpy(-3, x, got)
			k.Exp(roundTrip, x)
			k.Log(roundTrip, roundTrip)
			for i := range x {
				if !near(got[i], y[i]-3*x[i], 2e-15) || !near(roundTrip[i], x[i], 1e-15) {
					t.Fatalf("length %d, element %d: Axpy gives %v, and log(exp(%v)) is %v", n, i, got[i], x[i], roundTrip[i])
				}
			}
		}
	})
}

func TestBitsIgnoreAlignment(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		const side = 21
		values := randomSlice(rng, side*side)
		results := func(offset int) []float64 {
			x, out := make([]float64, offset+len(values))[offset:], make([]float64, offset+3*len(values))[offset:]
			copy(x, values)
			a := packed(x, side, side)
			k.MatMul(false, true, 1, a, a, 0, packed(out, side, side))
			k.MatMul(true, false, 1, a, a, 0, packed(out[len(x):], side, side))
			k.Axpy(0.3, x, out[2*len(x):])
			return append(out, k.Sum(x), k.Dot(x, x), k.LogSumExp(x))
		}
		for offset := 1; offset < 8; offset++ {
			if !slices.Equal(results(offset), results(0)) {
				t.Fatalf("the results change at offset %d", offset)
			}
		}
	})
}

func TestLogSumExp(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		if got := k.LogSumExp(nil); got != -inf {
			t.Errorf("of nothing: got %v", got)
		}
		if got := k.LogSumExp([]float64{1000, 1000}); got != 1000.6931471805599 {
			t.Errorf("of 1000 twice: got %v", got)
		}
		for _, n := range testLengths() {
			x, scale, shift := randomSlice(rng, n), pick(rng, 1.0, 30, 1000), pick(rng, 0, -1e4, 1e4)
			for i := range x {
				x[i] = scale*x[i] + shift + float64(i)/1000
			}
			if got, want := k.LogSumExp(x), plainLogSumExp(x); !near(got, want, 1e-14*(10+math.Abs(want))) {
				t.Fatalf("length %d: got %v, want %v", n, got, want)
			}
		}
	})
}

// oddOnesOut gives the log-sum-exp of one value among any number of copies of another.
var oddOnesOut = []struct{ one, others, want float64 }{
	{-inf, -inf, -inf}, {3, -inf, 3}, {1e308, -1e308, 1e308}, {-math.MaxFloat64, -inf, -math.MaxFloat64},
	{inf, 0, inf}, {inf, inf, inf}, {inf, -inf, inf},
	{nan, -inf, nan}, {nan, inf, nan}, {nan, 0, nan},
}

func TestLogSumExpSpecialValues(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		for _, c := range oddOnesOut {
			for _, n := range []int{2, 7, 8, 16, 23, 39, piece + 9} {
				x := slices.Repeat([]float64{c.others}, n)
				for place := 0; place < n; place += 1 + n/40*40 {
					x[place] = c.one
					if got := k.LogSumExp(x); !near(got, c.want, 0) {
						t.Fatalf("%v in place %d of %d among %v: got %v", c.one, place, n, c.others, got)
					}
					x[place] = c.others
				}
			}
		}
	})
}

func TestLogSumExpColumns(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for range cases(600) {
			a := randomMatrix(rng, pick(rng, 0, 1, 2, 3, 8, 33), rng.IntN(70))
			want, column := make([]float64, a.Cols), make([]float64, a.Rows)
			for j := range want {
				for i := range column {
					column[i] = 20 * entry(a, false, i, j)
				}
				want[j] = plainLogSumExp(column)
				if a.Rows > 0 && rng.IntN(4) == 0 {
					c := pick(rng, oddOnesOut...)
					column = slices.Repeat([]float64{c.others}, a.Rows)
					column[rng.IntN(a.Rows)], want[j] = c.one, c.want
				}
				for i, v := range column {
					a.Data[i*a.Stride+j] = v
				}
			}
			got := make([]float64, a.Cols)
			k.LogSumExpColumns(got, a)
			for j := range got {
				if !near(got[j], want[j], 2e-14) {
					t.Fatalf("%d×%d, column %d: got %v, want %v", a.Rows, a.Cols, j, got[j], want[j])
				}
			}
		}
	})
}
