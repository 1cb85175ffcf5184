package model_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/model"
)

// plainCDF returns the distribution function of an entry of univariates: gonum's, or
// else the sum of the probabilities. It returns nil if there is neither.
func plainCDF(name string) func(a, b, x float64) float64 {
	type withCDF interface{ CDF(x float64) float64 }
	c := univariates[name]
	switch _, known := c.plain(0, 0).(withCDF); {
	case c.discrete:
		return func(a, b, x float64) float64 {
			return sum(int(x)+1, func(k int) float64 { return math.Exp(c.plain(a, b).LogProb(float64(k))) })
		}
	case known:
		return func(a, b, x float64) float64 { return c.plain(a, b).(withCDF).CDF(x) }
	case name == "MixtureOfTwo":
		return func(a, b, x float64) float64 {
			return logistic(b)*distuv.Normal{Mu: a, Sigma: math.Exp(b)}.CDF(x) + logistic(-b)*distuv.Normal{Mu: b, Sigma: 2}.CDF(x)
		}
	case name == "HurdleLogNormal":
		return func(a, b, x float64) float64 {
			return logistic(b) + logistic(-b)*distuv.LogNormal{Mu: a, Sigma: math.Exp(b)}.CDF(x)
		}
	}
	return nil
}

// TestCensored censors each distribution on both sides, directly and in tiles.
func TestCensored(t *testing.T) {
	for name, c := range univariates {
		cdf := plainCDF(name)
		if cdf == nil {
			continue
		}
		for _, n := range []int{4, 35} {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				// The references subtract from 1, so the values are those with both tails well above rounding.
				at := []float64{0.4, 0.7}
				if c.discrete {
					at = map[string][]float64{"BinomialLogit": {14}, "Poisson": {9, 12}, "Binomial": {2, 3}, "PoissonLog": {0, 1}}[name]
				}
				if at == nil {
					at = []float64{0}
				}
				x, y := normals(newRand(5), n, 0.3), generate(n, func(i int) float64 { return at[i%len(at)] })
				side := generate(n, func(i int) int { return i%3 - 1 })
				m := build(t, func(b *model.Builder) {
					b.Observe("y", y, model.Censored(c.dist(b.Scalar("a", model.Flat()).Mul(x), b.Scalar("b", model.Flat())), side))
				})
				checkDensity(t, m, func(z []float64) float64 {
					return sum(n, func(i int) float64 {
						below := cdf(z[0]*x[i], z[1], y[i])
						return []float64{math.Log(below), c.plain(z[0]*x[i], z[1]).LogProb(y[i]), math.Log1p(-below)}[side[i]+1]
					})
				})
			})
		}
	}
}

func TestTailsByThePoint(t *testing.T) {
	for name, c := range univariates {
		if cdf := plainCDF(name); cdf != nil && !c.discrete {
			m := build(t, func(b *model.Builder) {
				x, d := b.Vector("x", 2, model.Flat()).Logistic(), c.dist(model.Const(0.3), model.Const(-0.2))
				b.AddLogDensity(d.LogCDF(x.At(0)).Add(d.LogSurvival(x.At(1))))
			})
			t.Run(name, func(t *testing.T) {
				checkDensity(t, m, func(z []float64) float64 {
					return math.Log(cdf(0.3, -0.2, logistic(z[0]))) + math.Log1p(-cdf(0.3, -0.2, logistic(z[1])))
				})
			})
		}
	}
}

// TestTailsBeyondTheSupport needs a certain event to add 0, with no gradient, and its opposite to be -Inf.
func TestTailsBeyondTheSupport(t *testing.T) {
	ends := map[string][2]float64{ // below and above the support, or NaN
		"LogNormal": {0, math.NaN()}, "Exponential": {-1, math.NaN()}, "Weibull": {0, math.NaN()}, "Gamma": {-2, math.NaN()},
		"InverseGamma": {0, math.NaN()}, "Beta": {0, 1}, "Uniform": {-20, 20}, "Bernoulli": {-1, 1}, "Binomial": {-0.5, 9},
		"PoissonLog": {-3, math.NaN()}, "NegBinomial": {-1, math.NaN()}, "CategoricalLogit": {-1, 2}, "OrdinalProbit": {-1, 3},
		"OrdinalCloglog": {-1, 5}, "ZeroInflatedPoisson": {-1, math.NaN()}, "HurdleLogNormal": {-1, math.NaN()},
	}
	for name, ends := range ends {
		for end, x := range ends {
			if math.IsNaN(x) {
				continue
			}
			m := build(t, func(b *model.Builder) {
				d := univariates[name].dist(b.Scalar("_a", model.Flat()), b.Scalar("_b", model.Flat()))
				tails := []expr{d.LogSurvival([]float64{x, 0.5}).At(0), d.LogCDF([]float64{x, 0.5}).At(0)}
				b.AddLogDensity(tails[end])
				b.Derive("impossible", tails[1-end])
			})
			logp, grad := gradientAt(t, m, 0.3, -0.2)
			if other := reportedAt(t, m, []float64{0.3, -0.2})[0]; !near(logp, 0, 1e-15) || !near(floats.Norm(grad, 1), 0, 1e-15) || !math.IsInf(other, -1) {
				t.Errorf("%s at %v: the log tails are %v, with the gradient %v, and %v", name, x, logp, grad, other)
			}
		}
	}
}

func TestPredictZerosAndCensored(t *testing.T) {
	const draws = 4000
	m := build(t, func(b *model.Builder) {
		b.Observe("y", []int{0, 1}, model.Censored(model.ZeroInflated(b.Scalar("p", model.Flat()), model.Exponential(1)), []int{0, 1}))
	})
	sample := mat.Col(nil, 1, predict(t, m, draws, 2, 0.3))
	for want, event := range map[float64]func(float64) bool{
		0.3:                func(x float64) bool { return x == 0 },
		0.7 * math.Exp(-2): func(x float64) bool { return x > 2 },
	} {
		if got := float64(floats.Count(event, sample)) / draws; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/draws) {
			t.Errorf("a share of the draws is %v, want %v", got, want)
		}
	}
}

func TestOwnLogLikelihood(t *testing.T) {
	const n = 50
	y, weights := normals(newRand(1), n, 1), generate(n, func(i int) float64 { return float64(i % 3) })
	m := build(t, func(b *model.Builder) {
		r := b.Scalar("mu", model.Normal(0, 1)).Sub(y)
		b.ObserveLogLikelihood("y", r.Sub(r.Exp()), weights) // Gumbel
	})
	point := func(mu float64, i int) float64 { return weights[i] * distuv.GumbelRight{Mu: mu, Beta: 1}.LogProb(y[i]) }
	checkDensity(t, m, func(z []float64) float64 {
		return logNormal(z[0], 0, 1) + sum(n, func(i int) float64 { return point(z[0], i) })
	})
	checkDensity(t, m.Subsample([]int{2}), func(z []float64) float64 { return logNormal(z[0], 0, 1) + n*point(z[0], 2) })

	z, logs := mat.NewDense(1, 1, []float64{0.4}), mat.NewDense(1, m.Observations(), nil)
	if err := m.LogLikelihood(logs, z, 0); err != nil || !floats.EqualApprox(flat(logs), generate(n, func(i int) float64 { return point(0.4, i) }), 1e-13) {
		t.Errorf("the pointwise log likelihood is %v, with the error %v", flat(logs), err)
	}
	if err := m.Predict(logs, z, "y", nil); err == nil || !strings.Contains(err.Error(), "cannot be drawn") {
		t.Errorf("predicting gave the error %v", err)
	}
}

func TestObserveNoData(t *testing.T) {
	m := build(t, func(b *model.Builder) {
		mu := b.Vector("mu", 2, model.Normal(0, 1))
		b.Observe("spend", []float64{}, model.LogNormal(mu.At(0), 1))
		b.Observe("by group", []int(nil), model.Binomial([]int{}, mu.Index(nil).Logistic()))
		b.ObserveWeighted("regression", &mat.VecDense{}, model.Normal(model.MatMul([][]float64{}, mu), 1), []float64{})
	})
	checkDensity(t, m, func(z []float64) float64 { return logNormal(z[0], 0, 1) + logNormal(z[1], 0, 1) })
	z := mat.NewDense(1, 2, nil)
	if err := m.Predict(z, z, "spend", nil); m.Observations() != 0 || err == nil || !strings.Contains(err.Error(), "empty") {
		t.Errorf("there are %d observations, and predicting gave the error %v", m.Observations(), err)
	}
}

func TestLabels(t *testing.T) {
	states := []string{"Ohio", "007"}
	m := build(t, func(b *model.Builder) {
		b.Derive("shift", b.Vector("u", 2, model.Normal(0, 1)).Add(1))
		b.Matrix("slope", 2, 2, model.Normal(0, 1))
		b.Label("shift", states)
		b.Label("slope", nil, states)
	})
	states[0] = "changed"
	if want := strings.Fields("u[1] u[2] shift[Ohio] shift[007] slope[1,Ohio] slope[1,007] slope[2,Ohio] slope[2,007]"); !slices.Equal(m.Names(), want) {
		t.Errorf("the names are %q", m.Names())
	}
}
