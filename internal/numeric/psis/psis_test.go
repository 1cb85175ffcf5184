package psis

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func generate(n int, f func(i int) float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = f(i)
	}
	return x
}

func TestAgainstArviZ(t *testing.T) {
	raw, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name            string
		KHat, ESS, Mean float64
		LogRatios       []float64
	}
	if err := json.Unmarshal(raw, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, error %v", len(cases), err)
	}
	for _, c := range cases {
		w := slices.Clone(c.LogRatios)
		got := []float64{Smooth(w, w), KHat(c.LogRatios), ESS(w), floats.Dot(w, c.LogRatios)}
		if want := []float64{c.KHat, c.KHat, c.ESS, c.Mean}; !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("%s: k-hat twice, ESS and mean are %v, want %v", c.Name, got, want)
		}
	}
}

func TestEqualRatios(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, shift := range []float64{0, -1500, 1e6} {
		for _, noise := range []float64{0, 1e-15, 1e-10} {
			r := generate(1000, func(int) float64 { return shift + noise*rng.NormFloat64() })
			if k := Smooth(r, r); k != 0 || math.Abs(ESS(r)-1000) > 1e-6 || math.Abs(r[7]-1e-3) > 1e-11 {
				t.Errorf("shift %g, noise %g: k-hat %g, ESS %g, weight %g", shift, noise, k, ESS(r), r[7])
			}
		}
	}
}

func TestDegenerateRatios(t *testing.T) {
	inf := math.Inf(1)
	zeros := make([]float64, 100)
	for _, c := range []struct {
		ratios    []float64
		khat, ess float64
	}{
		{nil, inf, 0},
		{[]float64{-inf, math.NaN()}, inf, 0},
		{[]float64{3}, inf, 1},
		{[]float64{0, inf, -inf}, inf, 1},
		{slices.Concat(zeros, []float64{-inf, math.NaN()}), 0, 100},
		{slices.Concat(zeros, []float64{1e-3}), 0, 101},
		{slices.Concat(zeros, []float64{100}), inf, 1},
		{generate(1000, func(i int) float64 { return 100 * float64(i) }), inf, 1},
	} {
		w := make([]float64, len(c.ratios))
		if k := Smooth(w, c.ratios); k != c.khat || !(math.Abs(ESS(w)-c.ess) < 1e-3) {
			t.Errorf("%d ratios: k-hat %g and ESS %g, want %g and %g", len(w), k, ESS(w), c.khat, c.ess)
		}
	}
}

func TestLargestMatchesSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	patterns := []func(int) float64{
		func(int) float64 { return rng.NormFloat64() },
		func(int) float64 { return float64(rng.IntN(5)) },
		func(i int) float64 { return float64(i) },
		func(i int) float64 { return rng.Float64() - float64(i%17) }, // misleads the subsample
	}
	for _, n := range []int{1, 2, 9, 226, 1000, 5001} {
		for p, pattern := range patterns {
			x := generate(n, pattern)
			count := tailLength(n) + 1
			top := new(tail).largest(x, count)
			got := generate(len(top), func(i int) float64 { return x[top[i].index] })
			if slices.Sort(x); !slices.Equal(got, x[n-count:]) {
				t.Errorf("pattern %d, length %d: wrong tail", p, n)
			}
		}
	}
}

func BenchmarkKHat(b *testing.B) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, n := range []int{16384, 65536} {
		r := generate(16*n, func(int) float64 { return rng.NormFloat64() })
		b.Run(fmt.Sprint("draws=", n), func(b *testing.B) {
			for i := 0; b.Loop(); i = (i + 1) % 16 {
				KHat(r[i*n:][:n])
			}
		})
	}
}
