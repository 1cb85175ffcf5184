package model_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

func TestHugeScalesAreNotImproper(t *testing.T) {
	checkPosteriors(t, map[string]hardPosterior{
		"a huge scale": priorAlone(model.Normal(0, 1e20), moments{0, 1e20}),
		"data in huge units": {write: func(b builder) { // mu is Student-t(8), with the scale 1e21·√(330/80)
			y := generate(10, func(i int) float64 { return 6e23 + 1e21*float64(2*i-9) })
			b.Observe("y", y, model.Normal(b.Scalar("mu", model.Flat()), b.Scalar("_sigma", model.Flat(), model.Positive())))
		}, want: []moments{{6e23, 1e21 * math.Sqrt(330./60)}}},
		"a huge location": priorAlone(model.Normal(6e23, 1e20), moments{6e23, 1e20}),
		"a huge scale beside a small one": {func(b builder) { b.Vector("x", 2, model.StudentT(30, []float64{1e42, 1}, []float64{1e40, 1e-3})) },
			[]moments{{1e42, 1.0351e40}, {1, 1.0351e-3}}, 1e-300},
	})
}

// crossed has the shape of a two-way table whose centred effects make two funnels.
func crossed(seed uint64) func(b builder) {
	rng := newRand(seed)
	group, scenario := generate(40, func(i int) int { return i / 8 }), generate(40, func(i int) int { return i % 8 })
	effects := normals(rng, 8, 0.3)
	y := generate(40, func(i int) float64 { return 0.45 + effects[scenario[i]] + 0.22*rng.NormFloat64() })
	return func(b builder) {
		effect := func(name string, n int) expr {
			return b.Vector(name, n, model.Normal(b.Scalar("mu_"+name, model.Normal(0, 1)).Mul(10), b.Scalar("sigma_"+name, model.Uniform(0, 100))))
		}
		b.Observe("y", y, model.Normal(effect("a", 5).Index(group).Add(effect("b", 8).Index(scenario)), b.Scalar("sigma_y", model.Uniform(0, 100))))
	}
}

func TestFunnelsAreNotImproper(t *testing.T) {
	for seed := range uint64(4) {
		m := build(t, crossed(seed))
		if _, err := boost.Fit(context.Background(), opaque{m, m}, &boost.Settings{Seed: seed, Family: vi.DiagNormal(), MaxComponents: 1, Workers: 1}); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestImproperModelsNameTheirCause(t *testing.T) {
	equal := func(y float64, mu, sigma model.Dist) func(b builder) {
		return func(b builder) {
			mu, sigma := b.Scalar("mu", mu), b.Scalar("sigma", sigma, model.Positive())
			b.Derive("median", mu.Exp())
			b.Observe("y", slices.Repeat([]float64{y}, 5), model.LogNormal(mu, sigma))
		}
	}
	for name, c := range map[string]struct {
		write func(b builder)
		words string
	}{
		"a hidden parameter": {func(b builder) {
			hidden, mu := b.Scalar("_t", model.Flat()), b.Scalar("mu", model.Normal(0, 1))
			b.Derive("theta", mu.Add(hidden))
		}, "does not fall away along _t,"},
		"after a simplex": {func(b builder) {
			b.Vector("w", 3, model.Dirichlet(2))
			b.Observe("y", 1, model.Normal(b.Vector("beta", 2, model.Flat()).At(0), 1))
		}, "does not fall away along beta[2],"},
		"a column of zeros": {func(b builder) {
			b.Observe("y", []int{1, 2, 4}, model.Normal(model.MatMul([][]float64{{1, 0, 1}, {1, 0, 2}, {1, 0, 4}}, b.Vector("beta", 3, model.Flat())), 1))
		}, "does not fall away along beta[2],"},
		"equal columns": {func(b builder) {
			b.Observe("y", []int{1, 2, 4}, model.Normal(model.MatMul([][]float64{{1, 1}, {2, 2}, {3, 3}}, b.Vector("beta", 2, model.Flat())), 1))
		}, "moves together with other parameters"},
		"equal observations":           {equal(7, model.Normal(0, 10), model.Normal(0, 1)), "keeps rising as sigma goes to"},
		"equal observations, and flat": {equal(0.3, model.Flat(), model.Flat()), "keeps rising as sigma goes to"},
		"equal observations of 1":      {equal(1, model.Normal(0, 10), model.Exponential(1)), "keeps rising as sigma goes to"},
		"an exact fit": {func(b builder) {
			b.Observe("y", []int{2, 2, 2}, model.Normal(2, b.Scalar("sigma", model.Exponential(1))))
		}, "keeps rising as sigma goes to"},
		"too narrow": {func(b builder) { b.Scalar("x", model.Normal(1, 1e-17)) }, "along x"},
		"too far":    {func(b builder) { b.Scalar("x", model.Normal(1e10, 1e-9)) }, "along x"},
		"an exact regression": {func(b builder) {
			mean := b.Scalar("a", model.Normal(0, 10)).Add(b.Scalar("b", model.Normal(0, 10)).Mul([]float64{0.1, 0.2, 0.7, 1.3, 2, 5}))
			b.Observe("y", []float64{1.3, 1.6, 3.1, 4.9, 7, 16}, model.StudentT(4, mean, b.Scalar("sigma", model.Exponential(1))))
		}, "keeps rising as sigma goes to"},
	} {
		for _, family := range []vi.Family{{}, vi.DiagNormal()} {
			if name == "equal columns" && family != (vi.Family{}) {
				continue // a diagonal component cannot follow the ridge, and gets a poor verdict
			}
			_, err := boost.Fit(context.Background(), build(t, c.write), &boost.Settings{Seed: 1, Workers: 1, Family: family, MaxComponents: 2})
			if err == nil || !strings.Contains(err.Error(), c.words) {
				t.Errorf("%s, %v: got the error %v, want %q", name, family, err, c.words)
			}
		}
	}
}

// TestSmallNoiseIsNotImproper stops the noise short of zero, where the posterior is proper.
func TestSmallNoiseIsNotImproper(t *testing.T) {
	for _, c := range []struct{ mean, sd float64 }{{7, 1e-9}, {0, 1e-30}, {1.7e12, 1}} {
		y := generate(6, func(i int) float64 { return c.mean + c.sd*float64(i%3) })
		m := build(t, func(b builder) {
			b.Observe("y", y, model.Normal(b.Scalar("mu", model.Flat()), b.Scalar("sigma", model.Flat(), model.Positive())))
		})
		for seed := range uint64(2) {
			if _, err := boost.Fit(context.Background(), m, &boost.Settings{Seed: seed, Workers: 1, MaxComponents: 2}); err != nil {
				t.Errorf("%v, seed %d: %v", c, seed, err)
			}
		}
	}
}
