package model_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

func eightSchools(b *model.Builder) {
	mu := b.Scalar("mu", model.Normal(0, 5))
	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
	theta := b.Derive("theta", mu.Add(tau.Mul(b.Vector("t", 8, model.Normal(0, 1)))))
	b.Observe("y", []int{28, 8, -3, 7, -1, 1, 18, 12}, model.Normal(theta, []int{15, 10, 16, 11, 9, 11, 10, 18}))
}

func garch(y []float64) func(b *model.Builder) {
	return func(b *model.Builder) {
		mu, floor := b.Scalar("mu", model.Flat()), b.Scalar("floor", model.Flat(), model.Positive())
		alpha := b.Scalar("alpha", model.Flat(), model.Between(0, 1))
		beta := b.Scalar("beta", model.Flat(), model.Between(0, model.Const(1).Sub(alpha)))
		shock, variance := mu.Sub(y).Square().Mul(alpha).Add(floor), []expr{model.Const(0.25)}
		for t := range len(y) - 1 {
			variance = append(variance, shock.At(t).Add(beta.Mul(variance[t])))
		}
		b.Observe("y", y, model.Normal(mu, model.Stack(variance...).Sqrt()))
	}
}

func regression(rows, cols int, likelihood func(b *model.Builder, eta expr) model.Dist) func(b *model.Builder) {
	rng := newRand(1)
	x, y := mat.NewDense(rows, cols, normals(rng, rows*cols, 0.3)), generate(rows, func(int) int { return rng.IntN(2) })
	return func(b *model.Builder) {
		eta := model.MatMul(x, b.Vector("beta", cols, model.Normal(0, 1))).Add(b.Scalar("alpha", model.Normal(0, 1)))
		b.Observe("y", y, likelihood(b, eta))
	}
}

func logit(_ *model.Builder, eta expr) model.Dist { return model.BernoulliLogit(eta) }

// factorisation observes half the entries of a matrix of rank 10.
func factorisation(rows, cols int) func(b *model.Builder) {
	var i, j []int
	rng := newRand(1)
	for k := range rows * cols {
		if rng.IntN(2) == 0 {
			i, j = append(i, k/cols), append(j, k%cols)
		}
	}
	y := normals(rng, len(i), 1)
	return func(b *model.Builder) {
		u, v := b.Matrix("u", rows, 10, model.Normal(0, 1)), b.Matrix("v", cols, 10, model.Normal(0, 1))
		b.Observe("y", y, model.Normal(model.MatMul(u, v.T()).Entries(i, j), b.Scalar("sigma", model.Exponential(1))))
	}
}

type sampleModel struct {
	name  string
	write func(b *model.Builder)
}

// sampleModels returns a model of each common kind, on generated data of the given length.
func sampleModels(rows int) []sampleModel {
	y := normals(newRand(1), rows, 1)
	scale := func(b *model.Builder) expr { return b.Scalar("scale", model.Exponential(1)) }
	return []sampleModel{
		{"schools", eightSchools},
		{"normal", regression(rows, 10, func(b *model.Builder, eta expr) model.Dist { return model.Normal(eta, scale(b)) })},
		{"student", regression(rows, 10, func(b *model.Builder, eta expr) model.Dist { return model.StudentT(4, eta, scale(b)) })},
		{"logistic", regression(rows, 10, logit)},
		{"poisson", regression(rows, 10, func(_ *model.Builder, eta expr) model.Dist { return model.PoissonLog(eta) })},
		{"negbinomial", regression(rows, 10, func(b *model.Builder, eta expr) model.Dist { return model.NegBinomialLog(eta, scale(b)) })},
		{"garch", garch(y)},
		{"mixture", func(b *model.Builder) {
			mu, sigma := b.Vector("mu", 2, model.Normal(0, 2), model.Ordered()), b.Vector("sigma", 2, model.Exponential(1))
			weights := b.Vector("weights", 2, model.Dirichlet(5))
			b.Observe("y", y, model.Mixture(weights, model.Normal(mu.At(0), sigma.At(0)), model.Normal(mu.At(1), sigma.At(1))))
		}},
		{"process", func(b *model.Builder) {
			const n = 11
			gaps := mat.NewDense(n, n, generate(n*n, func(k int) float64 { return -math.Pow(float64(k/n-k%n), 2) }))
			covariance := scale(b).Mul(gaps).Exp().Add(model.Identity(n).Mul(1e-6))
			f := model.MatMul(covariance.Cholesky(), b.Vector("u", n, model.Normal(0, 1)))
			b.Observe("y", generate(n, func(i int) int { return i }), model.PoissonLog(f))
		}},
		{"factors", factorisation(rows/10, 20)},
	}
}

// BenchmarkLogDensity reports the time a draw, alone and in a batch, with and without the gradient.
func BenchmarkLogDensity(b *testing.B) {
	for _, c := range append(sampleModels(1000),
		sampleModel{"logistic26733x100", regression(26733, 100, logit)},
		sampleModel{"factors361x2429", factorisation(361, 2429)},
	) {
		m := build(b, c.write)
		for _, draws := range []int{1, 64} {
			for _, gradient := range []bool{false, true} {
				b.Run(fmt.Sprintf("model=%s/draws=%d/gradient=%v", c.name, draws, gradient), func(b *testing.B) { timeDraws(b, m, draws, gradient) })
			}
		}
	}
}

func timeDraws(b *testing.B, m *model.Model, draws int, gradient bool) {
	z, logp := mat.NewDense(draws, m.Dim(), normals(newRand(2), draws*m.Dim(), 0.3)), make([]float64, draws)
	var grad *mat.Dense
	if gradient {
		grad = mat.NewDense(draws, m.Dim(), nil)
	}
	evaluate := func() {
		if err := m.LogDensity(logp, grad, z); err != nil {
			b.Fatal(err)
		}
	}
	evaluate() // compiles the program
	b.ReportAllocs()
	for b.Loop() {
		evaluate()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*draws), "ns/draw")
}

// grouped has an intercept for each of some groups, which are in no order.
func grouped(rows, groups int, centred bool, likelihood func(b builder, eta expr) model.Dist) func(b builder) {
	rng := newRand(1)
	group, y := generate(rows, func(int) int { return rng.IntN(groups) }), generate(rows, func(int) int { return rng.IntN(2) })
	x := normals(rng, rows, 1)
	return func(b builder) {
		mu, tau, beta := b.Scalar("mu", model.Normal(0, 1)), b.Scalar("tau", model.Exponential(1)), b.Scalar("beta", model.Normal(0, 1))
		var u expr
		if centred {
			u = b.Vector("u", groups, model.Normal(mu, tau))
		} else {
			u = b.Vector("u", groups, model.Normal(0, 1)).Mul(tau).Add(mu)
		}
		b.Observe("y", y, likelihood(b, u.Index(group).Add(beta.Mul(x))))
	}
}

func sparseLogistic(rows, cols, perRow int) func(b builder) {
	rng := newRand(1)
	i, j := generate(rows*perRow, func(k int) int { return k / perRow }), generate(rows*perRow, func(int) int { return rng.IntN(cols) })
	x, y := model.Sparse(rows, cols, i, j, normals(rng, len(i), 1)), generate(rows, func(int) int { return rng.IntN(2) })
	return func(b builder) {
		b.Observe("y", y, model.BernoulliLogit(model.MatMul(x, b.Vector("beta", cols, model.Normal(0, 1)))))
	}
}

// randomWalk is a level that is observed with noise.
func randomWalk(steps int, centred bool) func(b builder) {
	y := normals(newRand(1), steps, 1)
	return func(b builder) {
		tau, sigma := b.Scalar("tau", model.Exponential(1)), b.Scalar("sigma", model.Exponential(1))
		var level expr
		if centred {
			level = b.Vector("level", steps, model.Flat())
			b.AddLogDensity(model.Normal(level.Slice(0, steps-1), tau).LogProb(level.Slice(1, steps)))
		} else {
			level = model.Stack(b.Scalar("first", model.Normal(0, 1)), b.Vector("steps", steps-1, model.Normal(0, 1)).Mul(tau)).CumSum()
		}
		b.Observe("y", y, model.Normal(level, sigma))
	}
}

// BenchmarkHierarchies reports the time of a draw's gradient in models with many parameters.
func BenchmarkHierarchies(b *testing.B) {
	normal := func(b builder, eta expr) model.Dist {
		return model.Normal(eta, b.Scalar("sigma", model.Exponential(1)))
	}
	for _, c := range []sampleModel{
		{"normal10000x100", grouped(10_000, 100, true, normal)},
		{"logistic10000x100", grouped(10_000, 100, false, logit)},
		{"normal100000x10000", grouped(100_000, 10_000, true, normal)},
		{"normal1000000x100000", grouped(1_000_000, 100_000, false, normal)},
		{"logistic1000000x100000", grouped(1_000_000, 100_000, true, logit)},
		{"cells100000x20", func(b builder) {
			rng := newRand(1)
			cell, y := generate(100_000, func(int) int { return rng.IntN(20) }), generate(100_000, func(int) int { return rng.IntN(2) })
			b.Observe("y", y, model.BernoulliLogit(b.Vector("u", 20, model.Normal(0, 1)).Index(cell)))
		}},
		{"sparse200000x100000", sparseLogistic(200_000, 100_000, 10)},
		{"walk3000", randomWalk(3000, true)},
		{"cumsum3000", randomWalk(3000, false)},
	} {
		m := build(b, c.write)
		for _, draws := range []int{1, 32} {
			b.Run(fmt.Sprintf("model=%s/draws=%d", c.name, draws), func(b *testing.B) { timeDraws(b, m, draws, true) })
		}
	}
}

// BenchmarkBuild reports the time and memory from data to a model's first gradient and value.
func BenchmarkBuild(b *testing.B) {
	for _, c := range append(sampleModels(200), sampleModel{"logistic1000000x50", regression(1_000_000, 50, logit)}) {
		b.Run("model="+c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m := build(b, c.write)
				gradientAt(b, m, make([]float64, m.Dim())...)
				valueAt(b, m, make([]float64, m.Dim())...)
			}
		})
	}
}
