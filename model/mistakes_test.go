package model_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

func TestMistakes(t *testing.T) {
	unit, nan := model.Normal(0, 1), math.NaN()
	foreign := model.New().Scalar("x", unit)
	for want, write := range map[string]func(b builder, v expr){
		"v: the name is used twice":                                    func(b builder, v expr) { b.Derive("v", v) },
		"v[2]: the name is also that of an":                            func(b builder, _ expr) { b.Scalar("v[2]", unit) },
		"empty name":                                                   func(b builder, _ expr) { b.Scalar("", unit) },
		"w: a parameter cannot be a vector of 0":                       func(b builder, _ expr) { b.Vector("w", 0, unit) },
		"d: Add: a vector of 3 does not go with a vector of 2":         func(b builder, v expr) { b.Derive("d", v.Add([]int{1, 2}).Exp()) },
		"d: Mul: a vector of 3 does not go with a 3 × 1 matrix":        func(b builder, v expr) { b.Derive("d", v.Mul(v.Reshape(3, 1))) },
		"y: Normal: the mean is a vector of 3, which does not go with": func(b builder, v expr) { b.Observe("y", []int{1, 2}, model.Normal(v, 1)) },
		"y: the data (a vector of 3) holds NaN at [2]":                 func(b builder, v expr) { b.Observe("y", []float64{1, nan, 2}, model.Normal(v, 1)) },
		"d: MatMul: the data (a 2 × 3 matrix) holds +Inf at [2,1]": func(b builder, v expr) {
			b.Derive("d", model.MatMul([][]float64{{1, 2, 3}, {math.Inf(1), 0, 0}}, v))
		},
		"d: MatMul: a 2 × 2 matrix cannot multiply a vector of 3": func(b builder, v expr) { b.Derive("d", model.MatMul(model.Identity(2), v)) },
		"row 2 of the data has 1 values":                          func(b builder, _ expr) { b.Derive("d", [][]float64{{1, 2}, {3}}) },
		"y: PoissonLog: the data at [3], counting from 1, is outside the support: 1.5 is not a whole": func(b builder, v expr) {
			b.Observe("y", []float64{0, 1, 1.5}, model.PoissonLog(v))
		},
		"2 is not 0 or 1":                func(b builder, v expr) { b.Observe("y", []int{0, 1, 2}, model.BernoulliLogit(v)) },
		"5 is above 4":                   func(b builder, v expr) { b.Observe("y", []int{0, 5, 2}, model.BinomialLogit([]int{9, 4, 2}, v)) },
		"3 is not a class from 0 to 2":   func(b builder, v expr) { b.Observe("y", []int{1, 3}, model.CategoricalLogit(v)) },
		"0 is not positive":              func(b builder, v expr) { b.Observe("y", 0, model.LogNormal(v.At(0), 1)) },
		"the sum is 0.75":                func(b builder, _ expr) { b.Observe("y", []float64{0.5, 0.25}, model.Dirichlet(1)) },
		"Bernoulli: the data gives -Inf": func(b builder, _ expr) { b.Observe("y", 1, model.Bernoulli(0)) },
		"y: Normal: the sd must be positive, and is -1 at [2]": func(b builder, v expr) { b.Observe("y", []int{0, 0, 0}, model.Normal(v, []int{1, -1, 1})) },
		"trials must be data":                                            func(b builder, v expr) { b.Observe("y", 1, model.Binomial(v.At(0), 0.5)) },
		"d: Log: the data gives -Inf at [2]":                             func(b builder, v expr) { b.Derive("d", model.Const([]int{1, 0, 1}).Log().Mul(v)) },
		"d: Log: the data gives NaN at [1]":                              func(b builder, v expr) { b.Derive("d", model.Const([]int{-1, 1, 1}).Log().Mul(v)) },
		"d: Index: index 3 (at [2], counting from 1) is not from 0 to 2": func(b builder, v expr) { b.Derive("d", v.Index([]int{0, 3})) },
		"At: index -1 is not from 0 to 2":                                func(b builder, v expr) { b.Derive("d", v.At(-1)) },
		"Slice: 2 to 4 is not a part":                                    func(b builder, v expr) { b.Derive("d", v.Slice(2, 4)) },
		"a string is neither":                                            func(b builder, v expr) { b.Derive("d", v.Add("1")) },
		"an argument is nil":                                             func(b builder, v expr) { b.Derive("d", model.MatMul((*mat.Dense)(nil), v)) },
		"the data is empty":                                              func(b builder, _ expr) { b.Derive("d", []float64{}) },
		"an Expr is used before it is set":                               func(b builder, _ expr) { b.Derive("d", expr{}.Exp()) },
		"a Dist is used before it is set":                                func(b builder, _ expr) { b.Scalar("w", model.Dist{}) },
		"d: a parameter belongs to another":                              func(b builder, _ expr) { b.Derive("d", foreign.Exp()) },
		"w: Normal: a parameter belongs to another":                      func(b builder, _ expr) { b.Scalar("w", model.Normal(foreign, 1)) },
		"observations must be data":                                      func(b builder, v expr) { b.Observe("y", v, unit) },
		"describes data, not parameters":                                 func(b builder, _ expr) { b.Scalar("w", model.Poisson(1)) },
		"there are 1 weights for 2":                                      func(b builder, _ expr) { b.ObserveWeighted("y", []int{1, 2}, unit, []float64{1}) },
		"a weight must be 0 or more, and is -1 at [2]":                   func(b builder, _ expr) { b.ObserveWeighted("y", []int{1, 2}, unit, []float64{1, -1}) },
		"leave no room":                                                  func(b builder, _ expr) { b.Scalar("w", model.Gamma(1, 1), model.Below(-1)) },
		"no mass within the bounds":                                      func(b builder, _ expr) { b.Scalar("w", unit, model.Above(1e200)) },
		"use a Flat prior and AddLogDensity":                             func(b builder, v expr) { b.Vector("w", 3, model.MultiNormal(v, model.Identity(3)), model.Above(1)) },
		"only one of Ordered":                                            func(b builder, _ expr) { b.Vector("w", 3, model.Dirichlet(1), model.Ordered()) },
		"not positive definite":                                          func(b builder, _ expr) { b.Vector("w", 2, model.MultiNormal(0, [][]float64{{2, 3}, {3, 2}})) },
		"not symmetric":                                                  func(b builder, _ expr) { b.Vector("w", 2, model.MultiNormal(0, [][]float64{{2, 0}, {1, 2}})) },
		"y: Ordinal: the data at [2], counting from 1, is outside the support: 4 is not a class from 0 to 3": func(b builder, v expr) {
			b.Observe("y", []int{3, 4}, model.Ordinal(model.Probit, 0, v))
		},
		"must increase, and go from 1 to 1 at [2]":       func(b builder, v expr) { b.Observe("y", 0, model.Ordinal(model.Logit, v.At(0), []int{1, 1})) },
		"7 is not a link":                                func(b builder, v expr) { b.Derive("d", model.Link(7).Inverse(v)) },
		"the side must be -1, 0 or 1, and is 2":          func(b builder, _ expr) { b.Observe("y", 1, model.Censored(unit, 2)) },
		"the side is a vector of 2":                      func(b builder, _ expr) { b.Observe("y", 1, model.Censored(unit, []int{0, 1})) },
		"y: Censored: there is no distribution function": func(b builder, _ expr) { b.Observe("y", 1, model.Censored(model.Flat(), 1)) },
		"Dirichlet.LogCDF: there is no distribution":     func(b builder, v expr) { b.Derive("d", model.Dirichlet(1).LogCDF(v)) },
		"w: ZeroInflated: a discrete, zero-inflated or":  func(b builder, _ expr) { b.Scalar("w", model.ZeroInflated(0.5, unit)) },
		"ZeroInflated: p must be from 0 to 1":            func(b builder, _ expr) { b.Observe("y", 1, model.ZeroInflated(2, unit)) },
		"v: Label: there are 1 labels for the 3":         func(b builder, _ expr) { b.Label("v", []string{"a"}) },
		"takes 1 lists of labels, not 2":                 func(b builder, _ expr) { b.Label("v", nil, nil) },
		`the label "a" is used twice`:                    func(b builder, _ expr) { b.Label("v", []string{"a", "b", "a"}) },
		"w: Label: no parameter":                         func(b builder, _ expr) { b.Label("w", nil) },
		"M[a,b,c]: the name is also": func(b builder, _ expr) {
			b.Matrix("M", 2, 2, unit)
			b.Label("M", []string{"a", "a,b"}, []string{"c", "b,c"})
		},
		"a vector of 3, which does not go with a vector of 0":      func(b builder, v expr) { b.Observe("y", []int{}, model.Normal(v, 1)) },
		"d: a sparse matrix can only stand":                        func(b builder, _ expr) { b.Derive("d", model.Sparse(2, 3, nil, nil, nil).Exp()) },
		"d: Sparse: index 3 is not from 0 to 2":                    func(b builder, v expr) { b.Derive("d", model.MatMul(model.Sparse(2, 3, []int{0}, []int{3}, nil), v)) },
		"1 row indices, 0 column indices":                          func(b builder, v expr) { b.Derive("d", model.MatMul(model.Sparse(2, 3, []int{0}, nil, nil), v)) },
		"a 2 × 4 matrix cannot multiply a vector":                  func(b builder, v expr) { b.Derive("d", model.MatMul(model.Sparse(2, 4, nil, nil, nil), v)) },
		"ReplacePriors: FromMixture: the mixture is":               func(b builder, _ expr) { b.ReplacePriors(model.FromMixture(nil)) },
		"a mixture of 2 dimensions does not go with a vector of 3": func(b builder, _ expr) { b.ReplacePriors(model.FromMixture(twoNormals())) },
		"must cover all of z":                                      func(b builder, _ expr) { b.ReplacePriors(model.Gamma(1, 1)) },
		"2 weights and 1 components":                               func(b builder, _ expr) { b.Scalar("w", model.Mixture([]float64{0.5, 0.5}, unit)) },
		"of the same kind":                                         func(b builder, _ expr) { b.Observe("y", 1, model.Mixture([]float64{0.5, 0.5}, unit, model.Poisson(1))) },
		"w: Gamma: the rate must be positive": func(b builder, _ expr) { // and is reported once
			b.Observe("y", 1, model.Normal(b.Derive("d", b.Scalar("w", model.Gamma(1, 0)).Exp()), 1))
		},
	} {
		b := model.New()
		write(b, b.Vector("v", 3, unit))
		if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "model: ") != 1 {
			t.Errorf("got the error %q, want %q", err, want)
		}
	}
	if _, err := model.New().Build(); err == nil {
		t.Error("a model with no parameters was built")
	}
}

func TestWrongShapesPanic(t *testing.T) {
	m := build(t, eightSchools)
	z := mat.NewDense(2, m.Dim(), nil)
	for name, call := range map[string]func() error{
		"z":            func() error { return m.LogDensity(make([]float64, 2), nil, mat.NewDense(2, 1, nil)) },
		"logp":         func() error { return m.LogDensity(make([]float64, 3), nil, z) },
		"grad":         func() error { return m.LogDensity(make([]float64, 2), mat.NewDense(1, m.Dim(), nil), z) },
		"values":       func() error { return m.Values(z, z) },
		"observations": func() error { return m.LogLikelihood(mat.NewDense(2, 8, nil), z, 1) },
		"predictions":  func() error { return m.Predict(z, z, "y", nil) },
		"minibatch":    func() error { return m.Subsample([]int{8}).LogDensity(make([]float64, 2), nil, z) },
	} {
		func() {
			defer func() {
				if message, _ := recover().(string); !strings.HasPrefix(message, "model: ") {
					t.Errorf("%s: got the panic %q", name, message)
				}
			}()
			t.Error(name, call())
		}()
	}
}
