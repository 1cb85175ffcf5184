package kernels

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/internal/simd/exact"
)

// ulps measures an error in units of the last place of want, or of floor if that is greater.
func ulps(got float64, want exact.Number, floor float64) float64 {
	rounded := exact.Round(want)
	if math.IsNaN(got) || math.IsInf(got, 0) || math.IsInf(rounded, 0) {
		if got == rounded {
			return 0
		}
		return inf
	}
	size := max(math.Abs(rounded), floor)
	return math.Abs(exact.Round(exact.Div(exact.Sub(exact.Of(got), want), exact.Of(math.Nextafter(size, inf)-size))))
}

// truth returns a check of a routine against exact values at n drawn points.
func truth(n int, floor float64, draw func(*rand.Rand) float64, f func(exact.Number) exact.Number) func(*testing.T, func(dst, x []float64), float64) {
	rng := rand.New(rand.NewPCG(3, 4))
	x, want := make([]float64, n), make([]exact.Number, n)
	for i := range x {
		x[i] = draw(rng)
		want[i] = f(exact.Of(x[i]))
	}
	return func(t *testing.T, routine func(dst, x []float64), bound float64) {
		got, worst := make([]float64, n), 0.0
		routine(got, x)
		for i := range x {
			miss := ulps(got[i], want[i], floor)
			if worst = max(worst, miss); miss > bound {
				t.Fatalf("at %v: got %v, which is %.2f ULP from %v", x[i], got[i], miss, exact.Round(want[i]))
			}
		}
		t.Logf("worst error %.2f ULP", worst)
	}
}

func TestExpAccuracy(t *testing.T) {
	check := truth(cases(20000), 0, func(rng *rand.Rand) float64 {
		u := 2*rng.Float64() - 1
		return pick(rng, u, 20*u, 750*u, 709+u, -727+20*u, math.Ldexp(u, -rng.IntN(60)), (float64(rng.IntN(200)-100)+0.5+u/100)*math.Ln2)
	}, exact.Exp)
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) { check(t, k.Exp, 2) })
}

func TestLogAccuracy(t *testing.T) {
	check := truth(cases(20000), 0, func(rng *rand.Rand) float64 {
		u := 2*rng.Float64() - 1
		return pick(rng, math.Float64frombits(1+rng.Uint64N(0x7ff<<52-1)), math.Float64frombits(1+rng.Uint64N(1<<(1+rng.IntN(52)))),
			1+math.Ldexp(u, -1-rng.IntN(50)), math.Exp(2*u), math.Sqrt2*(1+u/100), (1+u/100)/math.Sqrt2)
	}, exact.Log)
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) { check(t, k.Log, 2) })
}

func TestLog1pAccuracy(t *testing.T) {
	check := truth(cases(5000), 0, func(rng *rand.Rand) float64 { return math.Ldexp(1+rng.Float64(), rng.IntN(70)-60) },
		func(x exact.Number) exact.Number { return exact.Log(exact.Add(x, exact.Of(1))) })
	check(t, func(dst, x []float64) {
		for i, v := range x {
			dst[i] = log1pScalar(v)
		}
	}, 3)
	onEveryAssembly(t, func(t *testing.T, asm *simd.Assembly) {
		check(t, asm.Lanes.Log1p, 3)
		checkInEveryPlace(t, asm.Lanes.Log1p, map[float64]float64{-1: -inf, -2: nan, inf: inf, nan: nan, 0: 0, 5e-324: 5e-324})
	})
}

// checkInEveryPlace puts each argument in each lane and tail place, in place, and
// checks that its neighbours get the bits that they get alone.
func checkInEveryPlace(t *testing.T, routine func(dst, x []float64), values map[float64]float64) {
	t.Helper()
	ordinary := []float64{0.75}
	routine(ordinary, ordinary)
	x := make([]float64, 32+16+8+4+1) // a block of each size
	for argument, want := range values {
		for place := range x {
			for i := range x {
				x[i] = 0.75
			}
			x[place] = argument
			routine(x, x)
			for i, got := range x {
				if i == place && !near(got, want, math.Abs(want)*4e-16) || i != place && got != ordinary[0] {
					t.Fatalf("with %v in place %d, which should give %v: element %d is %v", argument, place, want, i, got)
				}
			}
		}
	}
}

func TestExpAndLogSpecialValues(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		checkInEveryPlace(t, k.Exp, map[float64]float64{
			0: 1, 709.5: 1.3549863193146328e308, 710: inf, 1e300: inf, inf: inf, nan: nan,
			-709.5: 7.38014831401258e-309, -745: 5e-324, -746: 0, -1e300: 0, -inf: 0,
		})
		checkInEveryPlace(t, k.Log, map[float64]float64{
			1: 0, 5e-324: -744.4400719213812, 1e-310: -713.8013788281542, math.MaxFloat64: 709.782712893384,
			0: -inf, inf: inf, nan: nan, -1: nan, -5e-324: nan, -inf: nan,
		})
		checkInEveryPlace(t, k.Log, map[float64]float64{math.Copysign(0, -1): -inf})
	})
}
