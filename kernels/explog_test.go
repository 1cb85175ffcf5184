package kernels

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

const bigBits = 160

func newBig(x float64) *big.Float { return new(big.Float).SetPrec(bigBits).SetFloat64(x) }

// bigExp sums the Taylor series at x/2^20, and squares the result 20 times.
func bigExp(x float64) *big.Float {
	const halvings = 20
	r := newBig(x)
	r.SetMantExp(r, -halvings)
	sum := newBig(1)
	for n := 11.0; n > 0; n-- {
		sum.Add(sum.Quo(sum.Mul(sum, r), newBig(n)), newBig(1))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLog improves a guess good to about 1e-13 by one Newton step.
func bigLog(x *big.Float) *big.Float {
	mantissa := new(big.Float)
	exponent := x.MantExp(mantissa)
	m, _ := mantissa.Float64()
	guess := math.Log(m) + float64(exponent)*math.Ln2
	if less, _ := newBig(0).Sub(x, newBig(1)).Float64(); math.Abs(less) < 0.5 {
		guess = math.Log1p(less)
	}
	step := bigExp(-guess)
	step.Sub(step.Mul(step, x), newBig(1))
	return step.Add(step, newBig(guess))
}

func ulps(got float64, want *big.Float) float64 {
	rounded, _ := want.Float64()
	if math.IsNaN(got) || math.IsInf(got, 0) || math.IsInf(rounded, 0) {
		if got == rounded {
			return 0
		}
		return inf
	}
	unit := math.Nextafter(math.Abs(rounded), inf) - math.Abs(rounded)
	miss := newBig(got)
	result, _ := miss.Quo(miss.Sub(miss, want), newBig(unit)).Float64()
	return math.Abs(result)
}

// truth returns a check of a routine against exact values at n drawn points.
func truth(n int, draw func(*rand.Rand) float64, exact func(float64) *big.Float) func(*testing.T, func(dst, x []float64), float64) {
	rng := rand.New(rand.NewPCG(3, 4))
	x, want := make([]float64, n), make([]*big.Float, n)
	for i := range x {
		x[i] = draw(rng)
		want[i] = exact(x[i])
	}
	return func(t *testing.T, routine func(dst, x []float64), bound float64) {
		got, worst := make([]float64, n), 0.0
		routine(got, x)
		for i := range x {
			miss := ulps(got[i], want[i])
			if worst = max(worst, miss); miss > bound {
				t.Fatalf("at %x: got %v, which is %.2f ULP from %v", x[i], got[i], miss, want[i])
			}
		}
		t.Logf("worst error %.2f ULP", worst)
	}
}

func TestExpAccuracy(t *testing.T) {
	check := truth(cases(20000), func(rng *rand.Rand) float64 {
		u := 2*rng.Float64() - 1
		return pick(rng, u, 20*u, 750*u, 709+u, -727+20*u, math.Ldexp(u, -rng.IntN(60)), (float64(rng.IntN(200)-100)+0.5+u/100)*math.Ln2)
	}, bigExp)
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) { check(t, k.Exp, 2) })
}

func TestLogAccuracy(t *testing.T) {
	check := truth(cases(20000), func(rng *rand.Rand) float64 {
		u := 2*rng.Float64() - 1
		return pick(rng, math.Float64frombits(1+rng.Uint64N(0x7ff<<52-1)), math.Float64frombits(1+rng.Uint64N(1<<(1+rng.IntN(52)))),
			1+math.Ldexp(u, -1-rng.IntN(50)), math.Exp(2*u), math.Sqrt2*(1+u/100), (1+u/100)/math.Sqrt2)
	}, func(x float64) *big.Float { return bigLog(newBig(x)) })
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) { check(t, k.Log, 2) })
}

func TestLog1pAccuracy(t *testing.T) {
	check := truth(cases(5000), func(rng *rand.Rand) float64 { return math.Ldexp(1+rng.Float64(), rng.IntN(70)-60) },
		func(x float64) *big.Float { return bigLog(newBig(0).Add(newBig(x), newBig(1))) })
	check(t, func(dst, x []float64) {
		for i, v := range x {
			dst[i] = log1pScalar(v)
		}
	}, 3)
	if asm != nil {
		check(t, asm.Log1p, 3)
		checkInEveryPlace(t, asm.Log1p, map[float64]float64{-1: -inf, -2: nan, inf: inf, nan: nan, 0: 0, 5e-324: 5e-324})
	}
}

// checkInEveryPlace puts each argument in each lane and tail place, in place, and
// checks that its neighbours get the bits that they get alone.
func checkInEveryPlace(t *testing.T, routine func(dst, x []float64), values map[float64]float64) {
	t.Helper()
	ordinary := []float64{0.75}
	routine(ordinary, ordinary)
	x := make([]float64, 23)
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
