package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// A problem holds its data.
type problem struct {
	build func() (*model.Model, error)
	// errorOf returns the worst error of a mean or sd, in sds. It is nil if the truth is not known.
	errorOf func(*posterior.Summary) float64
}

func load(name, dir string, n int) ([]problem, error) {
	rng := rand.New(rand.NewPCG(2, 2))
	if generate, ok := map[string]func(*rand.Rand) problem{"arms": arms, "poisson": poisson}[name]; ok {
		problems := make([]problem, n)
		for i := range problems {
			problems[i] = generate(rng)
		}
		return problems, nil
	}
	for kind, generate := range map[string]func(*rand.Rand, int, int) problem{"logistic": logistic, "gaussian": gaussian, "groups": groups} {
		var rows, cols int
		if _, err := fmt.Sscanf(name, kind+" %dx%d", &rows, &cols); err == nil {
			return slices.Repeat([]problem{generate(rng, rows, cols)}, n), nil
		}
	}
	for _, known := range posteriordb.All() {
		if known.Name == name {
			p, err := known.Load(dir)
			errorOf := func(s *posterior.Summary) float64 {
				worst, _ := p.Error(posteriordb.MomentsOf(s))
				return worst
			}
			return slices.Repeat([]problem{{p.Model, errorOf}}, n), err
		}
	}
	return nil, fmt.Errorf("there is no target %q", name)
}

// arms is an A/B test: two rates of 2% to 20%, each seen in 500 to 5,000 trials, and their difference.
func arms(rng *rand.Rand) problem {
	trials, rate := float64(500+rng.IntN(4501)), 0.02+0.18*rng.Float64()
	binomial := distuv.Binomial{N: trials, P: rate, Src: rng}
	inA, inB := binomial.Rand(), binomial.Rand()
	build := func() (*model.Model, error) {
		b := model.New()
		rateA, rateB := b.Scalar("a", model.Beta(1, 1)), b.Scalar("b", model.Beta(1, 1))
		b.Observe("in a", inA, model.Binomial(trials, rateA))
		b.Observe("in b", inB, model.Binomial(trials, rateB))
		b.Derive("lift", rateB.Sub(rateA))
		return b.Build()
	}
	return problem{build, func(s *posterior.Summary) (worst float64) {
		a, b := distuv.Beta{Alpha: 1 + inA, Beta: 1 + trials - inA}, distuv.Beta{Alpha: 1 + inB, Beta: 1 + trials - inB}
		means, sds := []float64{a.Mean(), b.Mean(), b.Mean() - a.Mean()}, []float64{a.StdDev(), b.StdDev(), math.Hypot(a.StdDev(), b.StdDev())}
		for j, e := range s.Estimates {
			worst = max(worst, math.Abs(e.Mean-means[j])/sds[j], math.Abs(math.Log(e.SD/sds[j])))
		}
		return worst
	}}
}

// design returns standard normal columns, and a linear predictor of about the given sd.
func design(rng *rand.Rand, rows, cols int, sd float64) (x *mat.Dense, eta []float64) {
	normals := func(n int, sd float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = sd * rng.NormFloat64()
		}
		return values
	}
	beta := normals(cols, sd/math.Sqrt(float64(cols)))
	x, eta = mat.NewDense(rows, cols, normals(rows*cols, 1)), make([]float64, rows)
	for i := range eta {
		eta[i] = floats.Dot(x.RawRowView(i), beta)
	}
	return x, eta
}

// regression gives the coefficients standard normal priors.
func regression(x *mat.Dense, y []float64, likelihood func(b *model.Builder, eta model.Expr) model.Dist) problem {
	return problem{build: func() (*model.Model, error) {
		b := model.New()
		beta := b.Vector("beta", x.RawMatrix().Cols, model.Normal(0, 1))
		b.Observe("y", y, likelihood(b, model.MatMul(x, beta)))
		return b.Build()
	}}
}

// poisson has 100 rows and 4 columns.
func poisson(rng *rand.Rand) problem {
	x, y := design(rng, 100, 4, 0.7)
	for i, eta := range y {
		y[i] = distuv.Poisson{Lambda: math.Exp(eta), Src: rng}.Rand()
	}
	return regression(x, y, func(_ *model.Builder, eta model.Expr) model.Dist { return model.PoissonLog(eta) })
}

func logistic(rng *rand.Rand, rows, cols int) problem {
	x, y := design(rng, rows, cols, 1)
	for i, eta := range y {
		y[i] = distuv.Bernoulli{P: 1 / (1 + math.Exp(-eta)), Src: rng}.Rand()
	}
	return regression(x, y, func(_ *model.Builder, eta model.Expr) model.Dist { return model.BernoulliLogit(eta) })
}

// gaussian has an unknown sd.
func gaussian(rng *rand.Rand, rows, cols int) problem {
	x, y := design(rng, rows, cols, 1)
	for i := range y {
		y[i] += rng.NormFloat64()
	}
	return regression(x, y, func(b *model.Builder, eta model.Expr) model.Dist {
		return model.Normal(eta, b.Scalar("sigma", model.Normal(0, 2), model.Positive()))
	})
}

// groups is a logistic regression on five columns, with an intercept for each level of a factor.
func groups(rng *rand.Rand, rows, levels int) problem {
	x, y := design(rng, rows, 5, 1)
	effects, level := make([]float64, levels), make([]int, rows)
	for k := range effects {
		effects[k] = 0.7 * rng.NormFloat64()
	}
	for i, eta := range y {
		level[i] = rng.IntN(levels)
		y[i] = distuv.Bernoulli{P: 1 / (1 + math.Exp(-eta-effects[level[i]])), Src: rng}.Rand()
	}
	return regression(x, y, func(b *model.Builder, eta model.Expr) model.Dist {
		intercepts := b.Vector("intercept", levels, model.Normal(0, b.Scalar("sd", model.Normal(0, 1), model.Positive())))
		return model.BernoulliLogit(eta.Add(intercepts.Index(level)))
	})
}
