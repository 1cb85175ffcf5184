package glm

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/posterior"
)

// pointMass is a posterior with all its weight on the given values.
func pointMass(names string, values ...float64) *posterior.Draws {
	return &posterior.Draws{Names: strings.Fields(names), Values: mat.NewDense(1, len(values), values)}
}

func TestPredictiveIntervals(t *testing.T) {
	one := Data{Y: []float64{0}}
	for _, c := range []struct {
		family                        Family
		draws                         *posterior.Draws
		rows                          Data
		mean, lower, upper, tolerance float64
	}{
		{Gaussian, pointMass("(Intercept) sigma", 1, 2), one, 1, 1 - 2*1.6449, 1 + 2*1.6449, 0.01},
		{StudentT, pointMass("(Intercept) sigma nu", 1, 2, 3), one, 1, 1 - 2*2.3534, 1 + 2*2.3534, 0.5},
		{Bernoulli, pointMass("(Intercept)", 0), one, 0.5, 0, 1, 0},
		{Bernoulli, pointMass("(Intercept)", math.Log(99)), one, 0.99, 1, 1, 0},
		{Binomial, pointMass("(Intercept)", 0), Data{Trials: []float64{20}}, 10, 6, 14, 0},
		{Poisson, pointMass("(Intercept)", 0), Data{Offset: []float64{math.Log(10)}}, 10, 5, 15, 0},
		// With dispersion 1 the count is geometric: P(y > k) = (10/11)^(k+1).
		{NegBinomial, pointMass("(Intercept) dispersion", math.Log(10), 1), one, 10, 0, 31, 2},
	} {
		got, err := predict(c.draws, c.family, &c.rows, PredictOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if p := got[0]; !floats.EqualApprox([]float64{p.Mean, p.Lower, p.Upper, p.SD}, []float64{c.mean, c.mean, c.mean, 0}, 1e-9) ||
			!(max(math.Abs(p.PredictiveLower-c.lower), math.Abs(p.PredictiveUpper-c.upper)) <= c.tolerance) {
			t.Errorf("%s: %+v, want the mean %g in [%g, %g]", c.family, p, c.mean, c.lower, c.upper)
		}
	}
}

func TestCountQuantiles(t *testing.T) {
	for _, mean := range []float64{0.01, 3, 29, 31, 900} {
		for u := 0.005; u < 1; u += 0.03 {
			z := distuv.UnitNormal.Quantile(u)
			for k, cdf := range map[float64]func(float64) float64{
				poissonQuantile(mean, math.Exp(-mean), u, z): distuv.Poisson{Lambda: mean}.CDF,
				binomialQuantile(1000, mean/1000, u, z):      distuv.Binomial{N: 1000, P: mean / 1000}.CDF,
			} {
				if cdf(k) < u-1e-3 || cdf(k-1) > u+1e-3 {
					t.Errorf("mean %g: %g is not the quantile at %g", mean, k, u)
				}
			}
		}
	}
}

func TestCentralIntervalMatchesSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		x, distinct, level := make([]float64, 1+rng.IntN(500)), 1+rng.IntN(1<<rng.IntN(12)), rng.Float64()
		for i := range x {
			x[i] = float64(rng.IntN(distinct))
		}
		lower, upper := centralInterval(x, level)
		slices.Sort(x)
		if k := int((1 - level) / 2 * float64(len(x))); lower != x[k] || upper != x[len(x)-1-k] {
			t.Fatalf("level %g of %v: got [%g, %g]", level, x, lower, upper)
		}
	}
}

func TestPredictMatchesByName(t *testing.T) {
	draws := pointMass("(Intercept) a b sigma sd(g) g[old]", 1, 10, 100, 4, 3, 0.5)
	rows := Data{X: mat.NewDense(2, 2, []float64{1, 2, 1, 2}), Names: []string{"b", "a"}, Groups: []Group{{"g", []string{"old", "new"}}}}
	got, err := predict(draws, Gaussian, &rows, PredictOptions{NewLevels: true, Level: 0.6827})
	if err != nil {
		t.Fatal(err)
	}
	if p := got[1]; got[0].Mean != 121.5 || math.Abs(p.Mean-121) > 0.2 || math.Abs(p.SD-3) > 0.15 || math.Abs(p.PredictiveUpper-126) > 0.5 {
		t.Errorf("got %+v", got)
	}
	for want, change := range map[string]func(d *Data){
		`g, row 1: the level "new"`: func(*Data) {},
		`no parameter "c"`:          func(d *Data) { d.Names = []string{"a", "c"} },
		`a parameter "a"`:           func(d *Data) { d.X, d.Names = nil, nil },
		`a parameter "sd(g)"`:       func(d *Data) { d.Groups = nil },
		"overflows":                 func(d *Data) { d.X = mat.NewDense(2, 2, []float64{1e308, 0, 0, 0}) },
	} {
		changed := rows
		change(&changed)
		if _, err := predict(draws, Gaussian, &changed, PredictOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := predict(draws, Poisson, &rows, PredictOptions{NewLevels: true}); err == nil {
		t.Error("the wrong family was accepted")
	}
}

func BenchmarkPredict(b *testing.B) {
	draws := &posterior.Draws{Names: []string{Intercept, "x1"}, Values: mat.NewDense(4000, 2, randomPoint(8000, 0.1))}
	rows := Data{X: mat.NewDense(1000, 1, randomPoint(1000, 1))}
	for _, family := range []Family{Bernoulli, Poisson} {
		b.Run(string(family), func(b *testing.B) {
			for b.Loop() {
				if _, err := predict(draws, family, &rows, PredictOptions{Workers: 1}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
