// Package model turns a Bayesian model, written as ordinary Go, into a [vi.Target]
// with gradients.
//
// A [Builder] declares parameters, derived quantities and observations. Its methods
// return values of type [Expr], whose own methods are the arithmetic. Nothing is
// computed as the model is written: it is recorded once, and [Builder.Build] returns
// a [Model] that runs each operation over a whole batch of draws.
//
//	b := model.New()
//	mu := b.Scalar("mu", model.Normal(0, 5))
//	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
//	t := b.Vector("t", 8, model.Normal(0, 1))
//	theta := b.Derive("theta", mu.Add(tau.Mul(t)))
//	b.Observe("y", y, model.Normal(theta, sigma))
//	m, err := b.Build()
//
// # Arguments
//
// An argument of type any takes an [Expr] or data: a number or bool, a slice of
// them, a [][]float64, a [mat.Vector] or a [mat.Matrix]. [Sparse] gives a sparse one.
// Data of more than 65,536 values in a []float64 or a [*mat.Dense] is not copied,
// and must stay unchanged while the model is in use.
//
// Indices in arguments count from 0. Those in reported names and in errors about
// data count from 1, as in "theta[1]".
//
// # Mistakes
//
// A wrong shape, a repeated name or bad data does not panic. The mistake travels
// with the expression, and Build returns it under the name of the variable that used it.
package model
