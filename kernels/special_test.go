package kernels

import (
	"flag"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/internal/simd/exact"
)

var points = flag.Int("points", 1500, "the `number` of arguments at which to measure each special function's error")

// spread draws from (-limit, limit), with as many small sizes as large ones.
func spread(rng *rand.Rand, limit float64) float64 {
	u := 2*rng.Float64() - 1
	return pick(rng, limit*u, min(limit, 6)*u, 2*u, math.Ldexp(u, -rng.IntN(60)))
}

// nearMultiple draws a number very near a multiple of π/2.
func nearMultiple(rng *rand.Rand) float64 {
	return math.Round(spread(rng, 6e8))*math.Pi/2 + pick(rng, 0, spread(rng, 1))
}

func positive(rng *rand.Rand) float64 {
	return pick(rng, 6*rng.Float64(), 30*rng.Float64(), math.Exp(spread(rng, 700)), math.Abs(float64(1+rng.IntN(10))/2+spread(rng, 1)/8))
}

// The bounds are those of docs/kernels.md. Go calls package math, which states none, so
// it only has to show that each entry is the right function.
func TestSpecialFunctionsAccuracy(t *testing.T) {
	one := exact.Of(1)
	expm1 := func(x exact.Number) exact.Number { return exact.Sub(exact.Exp(x), one) }
	upTo := func(limit float64) func(*rand.Rand) float64 {
		return func(rng *rand.Rand) float64 { return spread(rng, limit) }
	}
	angle := func(rng *rand.Rand) float64 { return pick(rng, spread(rng, 1e9), nearMultiple(rng)) }
	for _, c := range []struct {
		name         string
		bound, floor float64
		draw         func(*rand.Rand) float64
		exact        func(exact.Number) exact.Number
	}{
		{"Expm1", 3, 0, upTo(709), expm1},
		{"Tanh", 4, 0, upTo(22), func(x exact.Number) exact.Number {
			t := expm1(exact.Add(x, x))
			return exact.Div(t, exact.Add(t, exact.Of(2)))
		}},
		{"Sin", 4, 1e-30, angle, exact.Sin},
		{"Cos", 4, 0, angle, exact.Cos},
		{"Erf", 5, 0, upTo(7), func(x exact.Number) exact.Number { return exact.Sub(one, exact.Erfc(x)) }},
		{"Erfc", 8, 0, upTo(28), exact.Erfc},
		{"Lgamma", 10, 1e-20, positive, exact.Lgamma},
		{"Digamma", 10, 1, positive, exact.Digamma},
	} {
		t.Run(c.name, func(t *testing.T) {
			check := truth(cases(*points), c.floor, c.draw, c.exact)
			for _, b := range bases {
				if b.table == nil {
					continue
				}
				routine := reflect.ValueOf(b.table.Lanes).FieldByName(c.name).Interface().(func(dst, a []float64))
				if b.table != goTable {
					check(t, routine, c.bound)
					continue
				}
				truth(40, 1, func(rng *rand.Rand) float64 { return spread(rng, 15) }, c.exact)(t, routine, 64)
			}
		})
	}
}

func TestPowAccuracy(t *testing.T) {
	rng, n := rand.New(rand.NewPCG(5, 6)), cases(*points)
	x, y, want := make([]float64, n), make([]float64, n), make([]exact.Number, n)
	for i := range x {
		x[i] = math.Exp(spread(rng, 700))
		limit := min(707/math.Abs(math.Log(x[i])), 1e15)
		y[i] = max(-limit, min(spread(rng, limit), limit))
		if i%3 == 0 {
			y[i] = math.Trunc(y[i])
		}
		want[i] = exact.Exp(exact.Mul(exact.Of(y[i]), exact.Log(exact.Of(x[i]))))
		if i%6 == 0 {
			x[i], want[i] = -x[i], exact.Mul(want[i], exact.Of(math.Pow(-1, y[i])))
		}
	}
	for _, b := range bases[1:] {
		if b.table == nil {
			continue
		}
		got, worst := make([]float64, n), 0.0
		b.table.Lanes.Pow(got, x, y)
		for i := range got {
			bound := 2 + math.Abs(math.Log(math.Abs(exact.Round(want[i]))))/25
			miss := ulps(got[i], want[i], 0)
			if worst = max(worst, miss/bound); !(miss <= bound) {
				t.Fatalf("%s: %v^%v is %v, out by %.1f ULP", b.name, x[i], y[i], got[i], miss)
			}
		}
		t.Logf("%s: the worst error is %.2f of its bound", b.name, worst)
	}
}

func TestPowSpecialCases(t *testing.T) {
	values := []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e-310, 1e300, -1e300, 1<<51 + 2, 1<<52 + 1, inf, -inf, nan}
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		for _, y := range values {
			bases := slices.Repeat(values, 2)
			got := slices.Clone(bases)
			k.Lanes.Pow(got, got, slices.Repeat([]float64{y}, simd.LaneBlock))
			for i, x := range bases {
				want := math.Pow(x, y)
				if !near(got[i], want, 1e-14*math.Abs(want)) || !math.IsNaN(want) && math.Signbit(got[i]) != math.Signbit(want) {
					t.Errorf("%v^%v is %v, want %v", x, y, got[i], want)
				}
			}
		}
	})
}

func TestSpecialFunctionsAtKnownPoints(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		l := &k.Lanes
		checkInEveryPlace(t, l.Expm1, map[float64]float64{0: 0, 1e-300: 1e-300, 1: math.E - 1, 709.5: 1.3549863193146328e308, 710: inf, -800: -1, -inf: -1, inf: inf, nan: nan})
		checkInEveryPlace(t, l.Tanh, map[float64]float64{0: 0, 5e-324: 5e-324, math.Ln2: 0.6, -30: -1, inf: 1, -inf: -1, nan: nan})
		checkInEveryPlace(t, l.Sin, map[float64]float64{0: 0, 1e-300: 1e-300, -math.Pi / 6: -0.5, 1e22: -0.8522008497671888, inf: nan, nan: nan})
		checkInEveryPlace(t, l.Cos, map[float64]float64{0: 1, math.Pi: -1, 1e22: 0.5232147853951389, -inf: nan, nan: nan})
		checkInEveryPlace(t, l.Erf, map[float64]float64{0: 0, 1e-300: 2e-300 / math.SqrtPi, -1: -0.8427007929497149, 7: 1, -inf: -1, nan: nan})
		checkInEveryPlace(t, l.Erfc, map[float64]float64{0: 1, -1: 1.8427007929497149, 28: 0, inf: 0, -inf: 2, nan: nan})
		checkInEveryPlace(t, l.Lgamma, map[float64]float64{1: 0, 2: 0, 3: math.Ln2, 11: math.Log(3628800), -0.5: math.Log(2 * math.SqrtPi),
			5e-324: 744.4400719213812, 0: inf, -3: inf, 1e308: inf, inf: inf, nan: nan})
		checkInEveryPlace(t, l.Digamma, map[float64]float64{100: 4.600161852738087, 1e-300: -1e300, 1e300: 690.7755278982137, 0: nan, -2: nan, inf: inf, nan: nan})
		checkInEveryPlace(t, func(dst, x []float64) { l.Pow(dst, x, x) },
			map[float64]float64{0: 1, 1: 1, 4: 256, -2: 0.25, -3: -1. / 27, -0.5: nan, 200: inf, inf: inf, nan: nan})
	})
}
