package model_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func twoNormals() *mixture.Mixture {
	return must(mixture.New([]float64{0.3, 0.7},
		must(mixture.NewDiagNormal([]float64{-1, 0}, []float64{1, 2})), must(mixture.NewDiagNormal([]float64{1, 0.5}, []float64{0.5, 1}))))
}

func logTwoNormals(a, b float64) float64 {
	return math.Log(0.3*math.Exp(logNormal(a, -1, 1)+logNormal(b, 0, 2)) + 0.7*math.Exp(logNormal(a, 1, 0.5)+logNormal(b, 0.5, 1)))
}

func TestFromMixture(t *testing.T) {
	q := model.FromMixture(twoNormals())
	m := build(t, func(b builder) {
		b.AddLogDensity(q.LogProb(b.Matrix("x", 2, 2, q).Row(1).Sin()).Mul(3))
		b.Observe("y", []float64{0.2, 0.1}, q)
	})
	checkDensity(t, m, func(z []float64) float64 {
		return logTwoNormals(z[0], z[1]) + logTwoNormals(z[2], z[3]) + 3*logTwoNormals(math.Sin(z[2]), math.Sin(z[3])) + logTwoNormals(0.2, 0.1)
	})
	const draws, variance = 4000, 0.3*2 + 0.7*1.25 - 0.4*0.4
	if mean := stat.Mean(mat.Col(nil, 0, predict(t, m, draws, 2, 0, 0, 0, 0)), nil); math.Abs(mean-0.4) > 4*math.Sqrt(variance/draws) {
		t.Errorf("the draws have the mean %v, want 0.4", mean)
	}
}

func TestReplacePriors(t *testing.T) {
	m := build(t, func(b builder) {
		mu, sigma := b.Scalar("mu", model.Flat()), b.Scalar("sigma", model.Exponential(1))
		b.AddLogDensity(mu.Square().Neg())
		b.Observe("y", 1, model.Normal(mu, sigma))
		b.ReplacePriors(model.Mixture([]float64{0.9, 0.1}, model.FromMixture(twoNormals()), model.MultiNormal(0, model.Identity(2))))
		b.Scalar("new", model.Normal(mu, 2))
	})
	checkDensity(t, m, func(z []float64) float64 {
		prior := 0.9*math.Exp(logTwoNormals(z[0], z[1])) + 0.1*math.Exp(logNormal(z[0], 0, 1)+logNormal(z[1], 0, 1))
		return math.Log(prior) + logNormal(1, z[0], math.Exp(z[1])) + logNormal(z[2], z[0], 2)
	})
	if m.HasFlatPrior() {
		t.Error("the flat prior still counts")
	}
}

// chain fits 20 batches of a logistic or normal regression one after another. It returns the
// largest error against one fit on all the rows, and the sizes of the first and last mixtures.
func chain(t testing.TB, normal bool, size int, seed uint64, tolerance float64) (worst float64, first, last int) {
	const batches = 20
	rng := newRand(seed)
	x := mat.NewDense(batches*size, 3, generate(3*batches*size, func(i int) float64 { return 1 + min(float64(i%3), 1)*rng.NormFloat64() }))
	y := generate(batches*size, func(i int) float64 {
		eta := x.At(i, 1) - 0.5*x.At(i, 2)
		if normal {
			return eta + 2*rng.NormFloat64()
		}
		return math.Floor(logistic(eta) + rng.Float64())
	})
	fit := func(from, to int, earlier *posterior.Posterior) *posterior.Posterior {
		m := build(t, func(b builder) {
			eta := model.MatMul(x.Slice(from, to, 0, 3), b.Vector("beta", 3, model.Normal(0, 2.5)))
			if normal {
				b.Observe("y", y[from:to], model.Normal(eta, b.Scalar("sigma", model.Exponential(0.5))))
			} else {
				b.Observe("y", y[from:to], model.BernoulliLogit(eta))
			}
			if earlier != nil {
				b.ReplacePriors(model.FromMixture(earlier.Mixture()))
			}
		})
		return must(posterior.New(must(boost.Fit(context.Background(), m, &boost.Settings{Seed: uint64(from), Workers: 1, Tolerance: tolerance})), m))
	}
	p := fit(0, size, nil)
	first = p.Mixture().Len()
	for batch := 1; batch < batches; batch++ {
		p = fit(batch*size, (batch+1)*size, p)
	}
	for j, want := range fit(0, batches*size, nil).Summary().Estimates {
		got := p.Summary().Estimates[j]
		worst = max(worst, math.Abs(got.Mean-want.Mean)/want.SD, math.Abs(math.Log(got.SD/want.SD)))
	}
	return worst, first, p.Mixture().Len()
}

func TestTwentyUpdates(t *testing.T) {
	if testing.Short() {
		t.Skip("many fits")
	}
	if worst, first, last := chain(t, false, 50, 0, 0.0005); !(worst < 0.1) || last > first {
		t.Errorf("the error is %v, and the mixture has gone from %d components to %d", worst, first, last)
	}
}

// BenchmarkUpdating reports the errors of 24 chains.
func BenchmarkUpdating(b *testing.B) {
	for _, tolerance := range []float64{0, 0.0005} {
		b.Run(fmt.Sprint("tolerance=", tolerance), func(b *testing.B) {
			var errs []float64
			for b.Loop() {
				errs = generate(24, func(i int) float64 {
					worst, _, _ := chain(b, i%2 == 1, []int{50, 200}[i/2%2], uint64(i/4), tolerance)
					return worst
				})
			}
			slices.Sort(errs)
			b.ReportMetric((errs[11]+errs[12])/2, "median")
			b.ReportMetric(errs[23], "worst")
		})
	}
}
