package model_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

type builder = *model.Builder

// moments is the posterior mean and sd of a reported quantity.
type moments struct{ mean, sd float64 }

// hardPosterior is a model at the edge of what floating point allows, with its right answer.
type hardPosterior struct {
	write func(b builder)
	want  []moments // of the first reported quantities
	logZ  float64   // or 0, if it is not known
}

func hill(response func(k, h expr) expr) hardPosterior {
	return hardPosterior{write: func(b builder) {
		k, h := b.Scalar("k", model.LogNormal(1, 1)), b.Scalar("h", model.LogNormal(0, 0.5))
		b.Observe("y", []float64{0.01, 0.30, 0.51, 0.69}, model.Normal(response(k, h), 0.03))
	}, want: []moments{{3.9907, 0.5188}, {0.6019, 0.0710}}}
}

func matern(squaredDistances func(l expr) expr) hardPosterior {
	return hardPosterior{write: func(b builder) {
		r := squaredDistances(b.Scalar("l", model.LogNormal(0, 1))).Mul(3).Sqrt()
		b.Observe("y", []float64{0.5, 0.7, -0.4}, model.MultiNormal(0, r.Add(1).Mul(r.Neg().Exp()).Add(model.Identity(3).Mul(0.01))))
	}, want: []moments{{1.390, 1.088}}}
}

func probit(cdf func(eta expr) expr) hardPosterior {
	return hardPosterior{func(b builder) {
		p := cdf(b.Scalar("b", model.Normal(0, 5)).Mul([]int{-1, 0, 1, 12}))
		b.Observe("y", []int{80, 250, 420, 0}, model.Binomial([]int{500, 500, 500, 1}, p))
	}, []moments{{0.7583, 0.0396}}, -71.5542}
}

func cloglog(cdf func(eta expr) expr) hardPosterior {
	return hardPosterior{write: func(b builder) {
		p := cdf(b.Scalar("b", model.Normal(0, 5)).Mul([]float64{-1, 3, 4.5}))
		b.Observe("y", []int{310, 1000, 0}, model.Binomial([]int{1000, 1000, 1}, p))
	}, want: []moments{{0.7054, 0.0309}}}
}

func oneCount(y, logZ float64) hardPosterior {
	return hardPosterior{func(b builder) { b.Observe("y", y, model.PoissonLog(b.Scalar("log mean", model.Normal(30, 10)))) },
		[]moments{{math.Log(y), 1 / math.Sqrt(y)}}, logZ}
}

func priorAlone(prior model.Dist, want moments, constraints ...model.Constraint) hardPosterior {
	return hardPosterior{func(b builder) { b.Scalar("x", prior, constraints...) }, []moments{want}, 1e-300}
}

var (
	doses = []float64{0, 1, 4, 16}
	one   = model.Const(1)
)

var hardPosteriors = map[string]hardPosterior{
	"a dose of zero":              hill(func(k, h expr) expr { r := model.Const(doses).Div(k).Pow(h); return r.Div(r.Add(1)) }),
	"a dose of zero as a divisor": hill(func(k, h expr) expr { return one.Div(k.Div(doses).Pow(h).Add(1)) }),
	"the log of a dose of zero":   hill(func(k, h expr) expr { return model.Const(doses).Div(k).Log().Mul(h).Logistic() }),
	"distances of zero":           matern(func(l expr) expr { return model.Const([][]float64{{0, 1, 9}, {1, 0, 4}, {9, 4, 0}}).Div(l.Square()) }),
	"differences of zero": matern(func(l expr) expr {
		x := model.Const([]int{0, 1, 3}).Div(l)
		return x.Index([]int{0, 0, 0, 1, 1, 1, 2, 2, 2}).Reshape(3, 3).Sub(x).Square()
	}),
	"a weight of zero": {write: func(b builder) {
		w := b.Scalar("w", model.Beta(2, 2))
		weights := model.Stack(w, one.Sub(w), w, model.Const(0), w, one.Sub(w)).Reshape(3, 2)
		b.Observe("y", []float64{0.2, -0.4, 2.5}, model.Mixture(weights, model.Normal(0, 1), model.Normal(3, 1)))
	}, want: []moments{{0.5067, 0.1948}}},
	"an exposure of zero": {func(b builder) {
		b.Observe("y", []int{0, 3, 4, 11}, model.NegBinomial(b.Scalar("r", model.Gamma(2, 1)).Mul([]int{0, 1, 2, 4}), 5))
	}, []moments{{2.5166, 0.8092}}, -7.38576},
	"a far interval": priorAlone(model.Normal(0, 1), moments{-39.0256, 0.0256}, model.Between(-40, -39)),
	"a bound far in the tail": {write: func(b builder) {
		x := b.Scalar("_x", model.Normal(b.Scalar("mu", model.Normal(0, 1)), 0.02), model.Positive())
		b.Observe("y", 0.05, model.Normal(x, 0.5))
	}, want: []moments{{-0.418, 0.755}}},
	"probit":             probit(func(eta expr) expr { return model.Probit.Inverse(eta) }),
	"probit from Erf":    probit(func(eta expr) expr { return eta.Div(math.Sqrt2).Erf().Add(1).Div(2) }),
	"probit from -Erf":   probit(func(eta expr) expr { return model.Const(0.5).Sub(eta.Mul(-math.Sqrt2 / 2).Erf().Mul(0.5)) }),
	"cloglog":            cloglog(func(eta expr) expr { return model.Cloglog.Inverse(eta) }),
	"cloglog from Exp":   cloglog(func(eta expr) expr { return one.Sub(eta.Exp().Neg().Exp()) }),
	"cloglog from Expm1": cloglog(func(eta expr) expr { return eta.Exp().Neg().Expm1().Neg() }),
	"a count of 1e10":    oneCount(1e10, 0),
	"a count of 5e15":    oneCount(5e15, -39.5587),
	"1e12 trials": {write: func(b builder) {
		eta := b.Scalar("intercept", model.Normal(0, 2.5)).Add(b.Scalar("x", model.Normal(0, 5)).Mul([]int{0, 0, 0, 1, 1, 1}))
		successes := []float64{300000066409, 299999942093, 299999520335, 500000265827, 499999769155, 499999116200}
		b.Observe("s", successes, model.BinomialLogit(1e12, eta))
	}, want: []moments{{-0.84729861, 1.2599e-6}, {0.84729748, 1.7090e-6}}},
	"timestamps": {write: func(b builder) {
		// With these priors, the slope is Student-t(17) about that of least squares.
		times := []float64{2, 1025, 1981, 3020, 3995, 4995, 6038, 7003, 7999, 9015, 10023, 10999, 12012, 12981, 13993, 14991, 15973, 16970, 17967, 18995}
		mean := b.Scalar("tick", model.Flat()).Mul(generate(20, func(i int) int { return i })).Add(b.Scalar("_start", model.Flat()))
		b.Observe("time", model.Const(times).Add(1.7e12), model.Normal(mean, b.Scalar("_sigma", model.Flat(), model.Positive())))
	}, want: []moments{{998.2684, 0.7085}}},
}

// opaque hides from a fit that a target is a built model.
type opaque struct {
	vi.Target
	vi.Namer
}

func TestHardPosteriors(t *testing.T) { checkPosteriors(t, hardPosteriors) }

func checkPosteriors(t *testing.T, posteriors map[string]hardPosterior) {
	for name, c := range posteriors {
		t.Run(name, func(t *testing.T) {
			m := build(t, c.write)
			result, err := boost.Fit(context.Background(), opaque{m, m}, &boost.Settings{Seed: 1, Workers: 1})
			if err != nil {
				t.Fatal(err)
			}
			p, err := posterior.New(result, m)
			if err != nil {
				t.Fatal(err)
			}
			for j, want := range c.want {
				if got := p.Summary().Estimates[j]; !(math.Abs(got.Mean-want.mean) < 0.1*want.sd && math.Abs(math.Log(got.SD/want.sd)) < 0.1) {
					t.Errorf("%s is %v (%v), want %v", got.Name, got.Mean, got.SD, want)
				}
			}
			if c.logZ != 0 && !(math.Abs(result.LogZ-c.logZ) < 0.03) || 100*result.Counts.Failed > result.Counts.Gradients || result.Verdict.Grade < vi.Fair {
				t.Errorf("log Z is %v, want %v; %d evaluations failed; the verdict is %v", result.LogZ, c.logZ, result.Counts.Failed, result.Verdict.Message)
			}
			z := mat.NewDense(1, m.Dim(), nil)
			result.Mixture.Sample(z, newRand(1))
			if err := vi.CheckGradient(m, z.RawRowView(0)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestOrderedLogitByHand(t *testing.T) {
	for name, middle := range map[string]func(eta expr) expr{
		"Ordinal":    func(eta expr) expr { return model.Ordinal(model.Logit, eta, []int{-1, 1}).LogProb(1) },
		"difference": func(eta expr) expr { return one.Sub(eta).Logistic().Sub(one.Neg().Sub(eta).Logistic()).Log() },
		"Categorical": func(eta expr) expr {
			low, high := one.Neg().Sub(eta).Logistic(), one.Sub(eta).Logistic()
			return model.Categorical(model.Stack(low, high.Sub(low), one.Sub(high))).LogProb(1)
		},
	} {
		m := build(t, func(b builder) { b.AddLogDensity(middle(b.Scalar("eta", model.Flat()))) })
		for _, eta := range []float64{-40, 40} {
			if logp, grad := gradientAt(t, m, eta); math.Abs(logp+39.1454135) > 1e-7 || !near(grad[0], -eta/40, 1e-12) {
				t.Errorf("%s at %v: the log probability is %v, with the slope %v", name, eta, logp, grad[0])
			}
		}
	}
}

// TestZerosInTiles repeats the rows that have a zero, which must add nothing to the gradient.
func TestZerosInTiles(t *testing.T) {
	const n = 45
	x := generate(n, func(i int) float64 { return float64(i % 3) })
	for name, c := range map[string]struct {
		term  func(a, b expr) expr
		plain func(a, b, x float64) float64
	}{
		"Pow":   {func(a, b expr) expr { return a.Mul(x).Pow(b.Logistic()) }, func(a, b, x float64) float64 { return math.Pow(a*x, logistic(b)) }},
		"Sqrt":  {func(a, b expr) expr { return a.Mul(x).Sqrt().Mul(b) }, func(a, b, x float64) float64 { return math.Sqrt(a*x) * b }},
		"hinge": {func(a, _ expr) expr { return model.Const(x).Sub(a.Logistic()).Max(0).Sqrt() }, func(a, _, x float64) float64 { return math.Sqrt(max(x-logistic(a), 0)) }},
		"a row of zeros": {func(a, _ expr) expr { return model.MatMul(model.Const(x).Reshape(n, 1), model.Stack(a)).Sqrt() },
			func(a, _, x float64) float64 { return math.Sqrt(a * x) }},
		"saturation": {func(a, _ expr) expr { return one.Sub(a.Mul(x).Neg().Exp()).Pow(0.7) }, func(a, _, x float64) float64 { return math.Pow(-math.Expm1(-a*x), 0.7) }},
		"x log x":    {func(a, _ expr) expr { return a.Mul(x).Log().Mul(x) }, func(a, _, x float64) float64 { return x * math.Log(a*max(x, 1)) }},
		"Poisson": {func(a, _ expr) expr { return model.Poisson(a.Mul(x)).LogProb(x) },
			func(a, _, x float64) float64 { return x*math.Log(a*max(x, 1)) - a*x - lgamma(x+1) }},
		"NegBinomial": {func(a, b expr) expr { return model.NegBinomial(a.Mul(x), b.Exp()).LogProb(x) },
			func(a, b, x float64) float64 { return min(x, 1) * negBinomial(a*max(x, 1), math.Exp(b)).LogProb(x) }},
		"Binomial": {func(a, _ expr) expr { return model.Binomial(4, one.Sub(a.Mul(x).Neg().Exp())).LogProb(x) },
			func(a, _, x float64) float64 {
				return min(x, 1) * distuv.Binomial{N: 4, P: -math.Expm1(-a * max(x, 1))}.LogProb(x)
			}},
	} {
		t.Run(name, func(t *testing.T) {
			m := build(t, func(b builder) {
				b.ObserveLogLikelihood("y", c.term(b.Scalar("a", model.Flat()).Exp(), b.Scalar("b", model.Flat())), nil)
			})
			checkDensity(t, m, func(z []float64) float64 {
				return sum(n, func(i int) float64 { return c.plain(math.Exp(z[0]), z[1], x[i]) })
			})
		})
	}
}
