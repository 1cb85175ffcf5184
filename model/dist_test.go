package model_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/model"
)

type logProber interface{ LogProb(x float64) float64 }

type logProbFunc func(x float64) float64

func (f logProbFunc) LogProb(x float64) float64 { return f(x) }

func negBinomial(mean, size float64) logProber {
	return logProbFunc(func(y float64) float64 {
		return lgamma(y+size) - lgamma(size) - lgamma(y+1) + size*math.Log(size/(size+mean)) + y*math.Log(mean/(size+mean))
	})
}

func mixtureOf(weights []float64, components ...logProber) logProber {
	return logProbFunc(func(y float64) float64 {
		return math.Log(sum(len(weights), func(k int) float64 { return weights[k] * math.Exp(components[k].LogProb(y)) }))
	})
}

var (
	reals     = []float64{-1.5, 0.25, 0, 3}
	positives = []float64{0.3, 1, 4.5}
	counts    = []float64{0, 1, 7, 3, 0}
	classes   = []float64{1, 0, 3, 2}
)

var inverseLinks = map[model.Link]func(float64) float64{
	model.Logit:   logistic,
	model.Probit:  distuv.UnitNormal.CDF,
	model.Cloglog: func(x float64) float64 { return -math.Expm1(-math.Exp(x)) },
}

func ordinal(link model.Link) func(a, b expr) model.Dist {
	return func(a, b expr) model.Dist {
		return model.Ordinal(link, a.Div(2), model.Stack(b.Exp().Neg(), b.Div(9).Tanh().Add(0.3), model.Const(1.3)))
	}
}

func plainOrdinal(link model.Link) func(a, b float64) logProber {
	return func(a, b float64) logProber {
		cuts, cdf := []float64{math.Inf(-1), -math.Exp(b), math.Tanh(b/9) + 0.3, 1.3, math.Inf(1)}, inverseLinks[link]
		return logProbFunc(func(y float64) float64 {
			return math.Log(cdf(cuts[min(int(y)+1, 4)]-a/2) - cdf(cuts[min(int(y), 4)]-a/2))
		})
	}
}

// chance is a probability that the simplifier cannot see through.
func chance(a expr) expr { return a.Atan().Div(4).Add(0.5) }

func plainChance(a float64) float64 { return math.Atan(a)/4 + 0.5 }

func pair(p expr) expr { return model.Stack(p, model.Const(1).Sub(p)) }

// univariates are distributions of two real arguments: a, which may have one element
// for each observation, and the scalar b.
var univariates = map[string]struct {
	data     []float64
	discrete bool
	dist     func(a, b expr) model.Dist
	plain    func(a, b float64) logProber
}{
	"Normal": {reals, false, func(a, b expr) model.Dist { return model.Normal(a, b.Exp()) },
		func(a, b float64) logProber { return distuv.Normal{Mu: a, Sigma: math.Exp(b)} }},
	"NormalOfVariance": {reals, false, func(a, b expr) model.Dist { return model.Normal(b, a.Add(9).Sqrt()) },
		func(a, b float64) logProber { return distuv.Normal{Mu: b, Sigma: math.Sqrt(a + 9)} }},
	"StudentT": {reals, false, func(a, b expr) model.Dist { return model.StudentT(b.Mul(3).Exp().Add(1), a, b.Add(4)) },
		func(a, b float64) logProber { return distuv.StudentsT{Nu: math.Exp(3*b) + 1, Mu: a, Sigma: b + 4} }},
	"StudentT4": {reals, false, func(a, b expr) model.Dist { return model.StudentT(4, b, a.Exp()) },
		func(a, b float64) logProber { return distuv.StudentsT{Nu: 4, Mu: b, Sigma: math.Exp(a)} }},
	"Cauchy": {reals, false, func(a, b expr) model.Dist { return model.Cauchy(a, b.Exp()) },
		func(a, b float64) logProber { return distuv.StudentsT{Nu: 1, Mu: a, Sigma: math.Exp(b)} }},
	"Laplace": {reals, false, func(a, b expr) model.Dist { return model.Laplace(a, b.Exp()) },
		func(a, b float64) logProber { return distuv.Laplace{Mu: a, Scale: math.Exp(b)} }},
	"LogNormal": {positives, false, func(a, b expr) model.Dist { return model.LogNormal(a, b.Exp()) },
		func(a, b float64) logProber { return distuv.LogNormal{Mu: a, Sigma: math.Exp(b)} }},
	"Exponential": {positives, false, func(a, b expr) model.Dist { return model.Exponential(a.Add(b).Exp()) },
		func(a, b float64) logProber { return distuv.Exponential{Rate: math.Exp(a + b)} }},
	"Gamma": {positives, false, func(a, b expr) model.Dist { return model.Gamma(a.Exp(), b.Exp()) },
		func(a, b float64) logProber { return distuv.Gamma{Alpha: math.Exp(a), Beta: math.Exp(b)} }},
	"InverseGamma": {positives, false, func(a, b expr) model.Dist { return model.InverseGamma(a.Exp(), b.Exp()) },
		func(a, b float64) logProber { return distuv.InverseGamma{Alpha: math.Exp(a), Beta: math.Exp(b)} }},
	"Beta": {[]float64{0.1, 0.5, 0.95}, false, func(a, b expr) model.Dist { return model.Beta(a.Exp(), b.Add(3)) },
		func(a, b float64) logProber { return distuv.Beta{Alpha: math.Exp(a), Beta: b + 3} }},
	"Uniform": {reals, false, func(a, b expr) model.Dist { return model.Uniform(a.Sub(9), b.Add(9)) },
		func(a, b float64) logProber { return distuv.Uniform{Min: a - 9, Max: b + 9} }},
	"Bernoulli": {[]float64{0, 1, 1}, true, func(a, b expr) model.Dist { return model.Bernoulli(chance(a.Add(b))) },
		func(a, b float64) logProber { return distuv.Bernoulli{P: plainChance(a + b)} }},
	"BernoulliLogit": {[]float64{0, 1, 1}, true, func(a, b expr) model.Dist { return model.Bernoulli(a.Add(b).Logistic()) },
		func(a, b float64) logProber { return distuv.Bernoulli{P: logistic(a + b)} }},
	"Binomial": {counts, true, func(a, b expr) model.Dist { return model.Binomial(7, chance(a.Mul(b))) },
		func(a, b float64) logProber { return distuv.Binomial{N: 7, P: plainChance(a * b)} }},
	"BinomialLogit": {counts, true, func(a, b expr) model.Dist {
		if a.Len() == 1 {
			return model.BinomialLogit(30, a.Sub(b))
		}
		return model.BinomialLogit(slices.Repeat([]int{30}, a.Len()), a.Sub(b))
	}, func(a, b float64) logProber { return distuv.Binomial{N: 30, P: logistic(a - b)} }},
	"Poisson": {counts, true, func(a, b expr) model.Dist { return model.Poisson(a.Add(b).Add(12)) },
		func(a, b float64) logProber { return distuv.Poisson{Lambda: a + b + 12} }},
	"PoissonLog": {counts, true, func(a, b expr) model.Dist { return model.Poisson(a.Add(b).Exp()) },
		func(a, b float64) logProber { return distuv.Poisson{Lambda: math.Exp(a + b)} }},
	"NegBinomial": {counts, true, func(a, b expr) model.Dist { return model.NegBinomial(b.Add(5), a.Exp()) },
		func(a, b float64) logProber { return negBinomial(b+5, math.Exp(a)) }},
	"NegBinomialLog": {counts, true, func(a, b expr) model.Dist { return model.NegBinomialLog(a, b.Add(2.5).Exp()) },
		func(a, b float64) logProber { return negBinomial(math.Exp(a), math.Exp(b+2.5)) }},
	"Categorical": {[]float64{0, 1, 1}, true, func(a, b expr) model.Dist { return model.Categorical(rowsOf(chance(a), model.Const(1).Sub(chance(a)))) },
		func(a, _ float64) logProber { return distuv.Bernoulli{P: 1 - plainChance(a)} }},
	"CategoricalLogit": {[]float64{0, 2, 1, 2}, true, func(a, b expr) model.Dist { return model.CategoricalLogit(rowsOf(a, a.Mul(b), a.Neg())) },
		func(a, b float64) logProber { return distuv.NewCategorical(softmax([]float64{a, a * b, -a}), nil) }},
	"MixtureOfTwo": {reals, false, func(a, b expr) model.Dist {
		return model.Mixture(pair(b.Logistic()), model.Normal(a, b.Exp()), model.Normal(b, 2))
	}, func(a, b float64) logProber {
		return mixtureOf([]float64{logistic(b), logistic(-b)}, distuv.Normal{Mu: a, Sigma: math.Exp(b)}, distuv.Normal{Mu: b, Sigma: 2})
	}},
	"MixtureOfSupports": {reals, false, func(a, b expr) model.Dist {
		return model.Mixture([]float64{0.2, 0.3, 0.5}, model.Gamma(b.Add(4), a.Exp()), model.Laplace(a, 1), model.Uniform(-1, 1))
	}, func(a, b float64) logProber {
		return mixtureOf([]float64{0.2, 0.3, 0.5}, distuv.Gamma{Alpha: b + 4, Beta: math.Exp(a)}, distuv.Laplace{Mu: a, Scale: 1}, distuv.Uniform{Min: -1, Max: 1})
	}},
	"Weibull": {positives, false, func(a, b expr) model.Dist { return model.Weibull(b.Div(2).Exp(), a.Exp()) },
		func(a, b float64) logProber { return distuv.Weibull{K: math.Exp(b / 2), Lambda: math.Exp(a)} }},
	"GammaLogLink": {positives, false, func(a, b expr) model.Dist { return model.Gamma(b.Add(12), a.Neg().Exp().Mul(b.Add(12))) },
		func(a, b float64) logProber { return distuv.Gamma{Alpha: b + 12, Beta: (b + 12) / math.Exp(a)} }},
	"BetaLogitLink": {[]float64{0.1, 0.5, 0.95}, false, func(a, b expr) model.Dist {
		return model.Beta(a.Logistic().Mul(b.Add(3).Exp()), model.Const(1).Sub(a.Logistic()).Mul(b.Add(3).Exp()))
	}, func(a, b float64) logProber {
		return distuv.Beta{Alpha: logistic(a) * math.Exp(b+3), Beta: logistic(-a) * math.Exp(b+3)}
	}},
	"BernoulliProbit": {[]float64{0, 1, 1}, true, func(a, b expr) model.Dist { return model.Bernoulli(model.Probit.Inverse(a.Add(b))) },
		func(a, b float64) logProber { return distuv.Bernoulli{P: inverseLinks[model.Probit](a + b)} }},
	"BinomialProbit": {counts, true, func(a, b expr) model.Dist { return model.Binomial(7, model.Probit.Inverse(a.Add(b))) },
		func(a, b float64) logProber { return distuv.Binomial{N: 7, P: inverseLinks[model.Probit](a + b)} }},
	"BinomialCloglog": {counts, true, func(a, b expr) model.Dist { return model.Binomial(7, model.Cloglog.Inverse(a.Add(b).Div(2))) },
		func(a, b float64) logProber {
			return distuv.Binomial{N: 7, P: inverseLinks[model.Cloglog]((a + b) / 2)}
		}},
	"OrdinalLogit":   {classes, true, ordinal(model.Logit), plainOrdinal(model.Logit)},
	"OrdinalProbit":  {classes, true, ordinal(model.Probit), plainOrdinal(model.Probit)},
	"OrdinalCloglog": {classes, true, ordinal(model.Cloglog), plainOrdinal(model.Cloglog)},
	"ZeroInflatedPoisson": {counts, true, func(a, b expr) model.Dist { return model.ZeroInflated(b.Logistic(), model.PoissonLog(a)) },
		func(a, b float64) logProber {
			return mixtureOf([]float64{logistic(b), logistic(-b)}, distuv.Bernoulli{}, distuv.Poisson{Lambda: math.Exp(a)})
		}},
	"ZeroInflatedNegBinomial": {counts, true, func(a, b expr) model.Dist { return model.ZeroInflated(chance(a), model.NegBinomialLog(a, b.Exp())) },
		func(a, b float64) logProber {
			return mixtureOf([]float64{plainChance(a), 1 - plainChance(a)}, distuv.Bernoulli{}, negBinomial(math.Exp(a), math.Exp(b)))
		}},
	"HurdleLogNormal": {[]float64{0, 0.3, 4.5}, false, func(a, b expr) model.Dist { return model.ZeroInflated(b.Logistic(), model.LogNormal(a, b.Exp())) },
		func(a, b float64) logProber {
			return logProbFunc(func(y float64) float64 {
				if y == 0 {
					return math.Log(logistic(b))
				}
				return math.Log(logistic(-b)) + distuv.LogNormal{Mu: a, Sigma: math.Exp(b)}.LogProb(y)
			})
		}},
	"MixtureWithZeros": {counts, true, func(a, b expr) model.Dist {
		return model.Mixture(rowsOf(a, a.Mul(b)).Softmax(), model.Bernoulli(0), model.PoissonLog(b))
	}, func(a, b float64) logProber {
		return mixtureOf(softmax([]float64{a, a * b}), distuv.Bernoulli{}, distuv.Poisson{Lambda: math.Exp(b)})
	}},
}

// rowsOf sets the parts side by side: a vector of scalars, or a matrix of columns.
func rowsOf(parts ...expr) expr {
	if parts[0].Len() == 1 {
		return model.Stack(parts...)
	}
	return model.Stack(parts...).Reshape(len(parts), parts[0].Len()).T()
}

// TestUnivariates observes each distribution directly, in tiles, with weights and in minibatches.
func TestUnivariates(t *testing.T) {
	for name, c := range univariates {
		for _, layout := range []struct {
			rows             int
			shared, weighted bool
		}{{5, true, false}, {5, false, true}, {101, false, false}, {101, false, true}, {101, true, true}} {
			if testing.Short() && (layout.shared || layout.rows > 5) {
				continue
			}
			t.Run(fmt.Sprint(name, layout), func(t *testing.T) {
				rng, n := newRand(5), layout.rows
				x, y := normals(rng, n, 0.7), generate(n, func(i int) float64 { return c.data[i%len(c.data)] })
				var given []float64
				weights := slices.Repeat([]float64{1}, n)
				if layout.weighted {
					weights = generate(n, func(i int) float64 { return float64(i%4) / 2 })
					given = weights
				}
				if layout.shared {
					x = slices.Repeat([]float64{1}, n)
				}
				m := build(t, func(b *model.Builder) {
					a := b.Scalar("a", model.Flat())
					if !layout.shared {
						a = a.Mul(x)
					}
					b.ObserveWeighted("y", y, c.dist(a, b.Scalar("b", model.Normal(0, 1))), given)
				})
				point := func(z []float64, i int) float64 { return weights[i] * c.plain(z[0]*x[i], z[1]).LogProb(y[i]) }
				checkDensity(t, m, func(z []float64) float64 {
					return logNormal(z[1], 0, 1) + sum(n, func(i int) float64 { return point(z, i) })
				})

				rows := generate(55, func(int) int { return rng.IntN(n) })
				checkDensity(t, m.Subsample(rows), func(z []float64) float64 {
					return logNormal(z[1], 0, 1) + sum(len(rows), func(i int) float64 { return point(z, rows[i]) })*float64(n)/55
				})

				z, logs := stridedNormals(rng, 5, 2, 0.6), stridedNormals(rng, 5, n-2, 1)
				if err := m.LogLikelihood(logs, z, 1); err != nil {
					t.Fatal(err)
				}
				for k, got := range flat(logs) {
					if want := point(z.RawRowView(k/(n-2)), 1+k%(n-2)); !near(got, want, 1e-10) {
						t.Fatalf("pointwise log likelihood %d is %v, want %v", k, got, want)
					}
				}
			})
		}
	}
}

func predict(t *testing.T, m *model.Model, draws, cols int, at ...float64) *mat.Dense {
	t.Helper()
	dst := mat.NewDense(draws, cols, nil)
	if err := m.Predict(dst, mat.NewDense(draws, len(at), slices.Repeat(at, draws)), "y", newRand(9)); err != nil {
		t.Fatal(err)
	}
	return dst
}

// TestPredictUnivariates compares the share of draws in some intervals with the density's.
func TestPredictUnivariates(t *testing.T) {
	if testing.Short() {
		t.Skip("many draws")
	}
	const draws = 4000
	for name, c := range univariates {
		m := build(t, func(b *model.Builder) {
			b.Observe("y", c.data[:2], c.dist(b.Scalar("a", model.Flat()).Mul([]float64{-1, 1}), b.Scalar("b", model.Flat())))
		})
		sample, law := mat.Col(nil, 1, predict(t, m, draws, 2, 0.5, -0.3)), c.plain(0.5, -0.3)
		edges := []float64{0, 0.5, 1, 2}
		if c.discrete {
			edges = []float64{-0.5, 0.5, 1.5, 2.5, 11.5, 20.5}
		}
		for k, upper := range edges[1:] {
			lower, step := edges[k], 1e-3
			if c.discrete {
				step = 1
			}
			want := sum(int(math.Round((upper-lower)/step)), func(i int) float64 {
				x := lower + step*(float64(i)+0.5)
				if x > 2 && name == "CategoricalLogit" {
					return 0
				}
				return step * math.Exp(law.LogProb(x))
			})
			got := float64(floats.Count(func(x float64) bool { return lower < x && x < upper }, sample)) / draws
			if !(math.Abs(got-want) <= 4.5*math.Sqrt(want*(1-want)/draws)+1e-3) {
				t.Errorf("%s: %v of the draws are in (%v, %v), want %v", name, got, lower, upper, want)
			}
		}
	}
}

func TestTailsKeepTheirPrecision(t *testing.T) {
	for _, c := range []struct {
		name               string
		dist               func(x expr) model.Dist
		y, at, logp, slope float64
	}{
		{"a likely outcome", func(x expr) model.Dist { return model.BernoulliLogit(x) }, 1, 25, -1.3887943864868e-11, 1.3887943864771e-11},
		{"an unlikely one", func(x expr) model.Dist { return model.Bernoulli(x.Logistic()) }, 0, 800, -800, -1},
		{"a tiny mean", func(x expr) model.Dist { return model.Poisson(x.Exp()) }, 1, -800, -800, 1},
		{"the Poisson limit", func(x expr) model.Dist { return model.NegBinomialLog(x, 1e15) }, 3, 0, -1 - math.Log(6), 2},
		{"the normal limit", func(x expr) model.Dist { return model.StudentT(1e15, x, 1) }, 2, 0, logNormal(2, 0, 1), 2},
		{"a large offset", func(x expr) model.Dist { return model.Normal(x, 1) }, 1e9 + 1, 1e9, logNormal(1, 0, 1), 1},
		{"distant components", func(x expr) model.Dist {
			return model.Mixture([]float64{0.5, 0.5}, model.Normal(x.Neg(), 1), model.Normal(x, 1))
		}, 1e4, 1e3, logNormal(9e3, 0, 1) - math.Ln2, 9e3},
	} {
		for _, n := range []int{1, 100} {
			m := build(t, func(b *model.Builder) {
				b.Observe("y", slices.Repeat([]float64{c.y}, n), c.dist(b.Scalar("x", model.Flat()).Mul(slices.Repeat([]int{1}, n))))
			})
			logp, grad := gradientAt(t, m, c.at)
			if !near(logp/float64(n)/c.logp, 1, 1e-12) || !near(grad[0]/float64(n)/c.slope, 1, 1e-12) {
				t.Errorf("%s, %d times: %v with slope %v, want %v and %v each", c.name, n, logp, grad[0], c.logp, c.slope)
			}
		}
	}
}

func TestOutsideTheSupport(t *testing.T) {
	for name, logp := range map[string]func(x expr) expr{
		"gamma value":       func(x expr) expr { return model.Gamma(1, 1).LogProb(x) },
		"exponential value": func(x expr) expr { return model.Exponential(1).LogProb(x) },
		"beta value":        func(x expr) expr { return model.Beta(1, 1).LogProb(x.Add(2)) },
		"uniform value":     func(x expr) expr { return model.Uniform(0, 1).LogProb(x) },
		"uniform bound":     func(x expr) expr { return model.Uniform(-3, x).LogProb(0) },
		"gamma shape":       func(x expr) expr { return model.Gamma(x, 1).LogProb(1) },
		"normal sd":         func(x expr) expr { return model.Normal(0, x).LogProb(1) },
		"Poisson mean":      func(x expr) expr { return model.Poisson(x).LogProb(0) },
		"probability":       func(x expr) expr { return model.Bernoulli(x.Add(2)).LogProb(1) },
		"class probability": func(x expr) expr { return model.Categorical(pair(x)).LogProb(1) },
		"covariance":        func(x expr) expr { return model.MultiNormal(0, model.Identity(2).Mul(x)).LogProb([]float64{1, 1}) },
	} {
		m := build(t, func(b *model.Builder) { b.AddLogDensity(logp(b.Scalar("x", model.Flat()))) })
		if got := valueAt(t, m, -0.5); got > math.Inf(-1) {
			t.Errorf("%s: the log density is %v", name, got)
		}
	}
}

// TestSharedLargeShapes observes data so tight that the shapes are 1e14, where sums of the data stand in for the rows.
func TestSharedLargeShapes(t *testing.T) {
	const shape = 1e14
	y := generate(40, func(i int) float64 { return 0.5 + 4e-8*math.Sin(float64(i)) })
	for name, c := range map[string]struct {
		dist  func(k expr) model.Dist
		truth func(k, y precise) precise
	}{
		"Gamma": {func(k expr) model.Dist { return model.Gamma(k, k.Mul(2)) }, func(k, y precise) precise { return gammaTruth(k, k.mul(2).log(), y) }},
		"InverseGamma": {func(k expr) model.Dist { return model.InverseGamma(k, k.Div(2)) },
			func(k, y precise) precise { return gammaTruth(k, k.div(2).log(), exact(1).div(y)).sub(y.log().mul(2)) }},
		"Beta": {func(k expr) model.Dist { return model.Beta(k, k) }, func(k, y precise) precise {
			return k.sub(1).mul(y.log().add(y.neg().log1p())).add(k.mul(2).lgamma()).sub(k.lgamma().mul(2))
		}},
	} {
		m := build(t, func(b *model.Builder) { b.Observe("y", y, c.dist(b.Scalar("k", model.Flat()))) })
		want := sum(len(y), func(i int) float64 { return c.truth(exact(shape), exact(y[i])).float() })
		if got := valueAt(t, m, shape); math.Abs(got-want) > 1e-5 { // one rounding of the rate does 1e-6
			t.Errorf("%s: the log likelihood is %v, want %v", name, got, want)
		}
	}
	// A Dirichlet of two has the density of a beta.
	pair := build(t, func(b *model.Builder) { b.Vector("x", 2, model.Dirichlet([]float64{shape, 3 * shape})) })
	z := 1e-7 - math.Log(3)
	k := exact(shape)
	want := k.mul(exact(z).logLogistic()).add(k.mul(3).mul(exact(-z).logLogistic())).add(k.mul(4).lgamma()).sub(k.lgamma()).sub(k.mul(3).lgamma())
	if got := valueAt(t, pair, z); math.Abs(got-want.float()) > 1e-7 {
		t.Errorf("Dirichlet: the log density is %v, want %v", got, want.float())
	}
}

// TestOffsetRoundsNothing moves the data and the intercept by 2^52, where float64 has no fractions.
func TestOffsetRoundsNothing(t *testing.T) {
	const n, offset = 40, 0x1p52
	x, y := normals(newRand(1), n, 1), generate(n, func(i int) float64 { return float64(i % 7) })
	for name, dist := range map[string]func(mean expr) model.Dist{
		"Normal":   func(mean expr) model.Dist { return model.Normal(mean, 2) },
		"StudentT": func(mean expr) model.Dist { return model.StudentT(3, mean, 2) },
		"Laplace":  func(mean expr) model.Dist { return model.Laplace(mean, 2) },
	} {
		for _, groups := range []int{1, 2} {
			at := func(shift float64) float64 {
				return valueAt(t, build(t, func(b *model.Builder) {
					slope, intercepts := b.Scalar("slope", model.Flat()), b.Vector("intercepts", 2, model.Flat())
					intercept := intercepts.At(0)
					if groups > 1 {
						intercept = intercepts.Index(generate(n, func(i int) int { return i % 2 }))
					}
					b.Observe("y", model.Const(y).Add(shift), dist(slope.Mul(x).Add(intercept)))
				}), 0.3, shift+3, shift+2)
			}
			if !near(at(offset), at(0), 1e-14) {
				t.Errorf("%s, %d groups: the log likelihood is %v, and %v without the offset", name, groups, at(offset), at(0))
			}
		}
	}
}
