package model_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/model"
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
