package model_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
)

// The eight schools of Rubin (1981): effects of coaching, with their standard errors.
func Example() {
	y := []float64{28, 8, -3, 7, -1, 1, 18, 12}
	sigma := []float64{15, 10, 16, 11, 9, 11, 10, 18}

	b := model.New()
	mu := b.Scalar("mu", model.Normal(0, 5))
	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
	t := b.Vector("_t", 8, model.Normal(0, 1))
	theta := b.Derive("theta", mu.Add(tau.Mul(t)))
	b.Observe("y", y, model.Normal(theta, sigma))
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}

	fit, err := boost.Fit(context.Background(), m, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Names()[:4])
	fmt.Printf("log evidence %.0f\n", fit.LogZ)
	// Output:
	// [mu tau theta[1] theta[2]]
	// log evidence -31
}

// A recurrence is a Go loop, and Stack collects its steps.
func ExampleStack() {
	b := model.New()
	rate := b.Scalar("rate", model.Beta(2, 2))
	stock := []model.Expr{model.Const(100)}
	for year := range 2 {
		stock = append(stock, stock[year].Mul(rate).Add(10))
	}
	b.Observe("catch", []int{96, 63, 38}, model.Poisson(b.Derive("stock", model.Stack(stock...))))
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}

	values := mat.NewDense(1, len(m.Names()), nil)
	if err := m.Values(values, mat.NewDense(1, m.Dim(), nil)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Names(), values.RawRowView(0))
	// Output: [rate stock[1] stock[2] stock[3]] [0.5 100 60 40]
}

func ExampleOp() {
	hypot := model.Op{
		Name:    "hypot",
		Forward: func(out []float64, in [][]float64) { out[0] = math.Hypot(in[0][0], in[1][0]) },
		Backward: func(inGrad [][]float64, outGrad, out []float64, in [][]float64) {
			for k := range in {
				inGrad[k][0] = outGrad[0] * in[k][0] / out[0]
			}
		},
	}
	b := model.New()
	b.AddLogDensity(hypot.Apply(b.Scalar("x", model.Flat()), 4).Neg())
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}

	logp, grad := make([]float64, 1), mat.NewDense(1, 1, nil)
	if err := m.LogDensity(logp, grad, mat.NewDense(1, 1, []float64{3})); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f %.1f\n", logp[0], grad.At(0, 0))
	// Output: -5.0 -0.6
}

func ExampleBuilder_Build() {
	b := model.New()
	rate := b.Scalar("rate", model.Gamma(2, 1))
	b.Observe("visits", []int{3, 0, -1}, model.Poisson(rate))
	_, err := b.Build()
	fmt.Println(err)
	// Output: model: visits: Poisson: the data at [3], counting from 1, is outside the support: -1 is not a whole number, 0 or more
}
