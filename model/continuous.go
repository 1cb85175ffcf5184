package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

var logRootTwoPi = math.Log(2*math.Pi) / 2

// Flat is the improper prior of constant density. A model that uses it has no
// evidence, even where the parameter is bounded; [Uniform] is the proper form.
func Flat() Dist {
	return univariate{density: func(node, []node) node { return g.Const(0) }}.dist("Flat")
}

func (d Dist) flat() bool { return d.name == "Flat" }

// Normal is the normal distribution with the given mean and standard deviation.
func Normal(mean, sd any) Dist {
	return univariate{
		density: func(x node, a []node) node { return normalDensity(x, a[0], a[1]) },
		draw:    func(a []float64, rng *rand.Rand) float64 { return a[0] + a[1]*rng.NormFloat64() },
		standardise: func(x node, a []node) (node, standardLaw) {
			return standardScore(x, a[0], a[1]), symmetricLaw{distuv.UnitNormal}
		},
		centre: 1,
	}.dist("Normal", argument{"the mean", anyReal, mean}, argument{"the sd", positive, sd})
}

func normalDensity(x, mean, sd node) node {
	residual := g.Sub(x, mean)
	switch {
	case sd.Len() == 1:
		// The shared variance is then applied once, after the rows are summed.
		return g.Add(g.Mul(g.Div(g.Const(-0.5), g.Variance(sd)), g.Square(residual)), g.Sub(g.Const(-logRootTwoPi), g.Log(sd)))
	case sd.IsConst():
		return g.Add(g.Scale(-0.5, g.Square(g.Div(residual, sd))), g.Sub(g.Const(-logRootTwoPi), g.Log(sd)))
	}
	squares := g.Mul(g.Square(residual), g.Div(g.Const(1), g.Variance(sd)))
	return g.Shift(-logRootTwoPi, g.Sub(g.Scale(-0.5, squares), g.Log(sd)))
}

func standardScore(x, location, scale node) node { return g.Div(g.Sub(x, location), scale) }

// StudentT is Student's t distribution with df degrees of freedom, shifted and scaled.
func StudentT(df, location, scale any) Dist {
	return univariate{
		density: func(x node, a []node) node {
			df := a[0]
			constant := g.Sub(g.LogRising(g.Scale(0.5, df), g.Const(0.5)), g.Scale(0.5, g.Shift(math.Log(math.Pi), g.Log(df))))
			ratio := g.Div(g.Square(g.Sub(x, a[1])), g.Mul(df, g.Variance(a[2])))
			return g.Add(g.Mul(g.Scale(-0.5, g.Shift(1, df)), logOnePlus(ratio, df)), g.Sub(constant, g.Log(a[2])))
		},
		draw: func(a []float64, rng *rand.Rand) float64 {
			return distuv.StudentsT{Nu: a[0], Mu: a[1], Sigma: a[2], Src: rng}.Rand()
		},
		standardise: func(x node, a []node) (node, standardLaw) {
			df, ok := a[0].Number()
			if !ok {
				return nil, nil
			}
			return standardScore(x, a[1], a[2]), symmetricLaw{distuv.StudentsT{Nu: df, Sigma: 1}}
		},
		centre: 2,
	}.dist("StudentT", argument{"df", positive, df}, argument{"the location", anyReal, location}, argument{"the scale", positive, scale})
}

// logOnePlus returns log(1 + x), to be multiplied by about factor. A sum of plain logs
// is much the quicker, and only a large factor would show the rounding of 1 + x.
func logOnePlus(x, factor node) node {
	if c, ok := factor.Number(); ok && c <= 1000 {
		return g.Log(g.Shift(1, x))
	}
	return g.Log1p(x)
}

// Cauchy is the Cauchy distribution.
func Cauchy(location, scale any) Dist {
	return univariate{
		density: func(x node, a []node) node {
			return g.Sub(g.Neg(logOnePlus(g.Square(standardScore(x, a[0], a[1])), g.Const(1))), g.Shift(math.Log(math.Pi), g.Log(a[1])))
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return a[0] + a[1]*math.Tan(math.Pi*(rng.Float64()-0.5)) },
		standardise: func(x node, a []node) (node, standardLaw) {
			return standardScore(x, a[0], a[1]), symmetricLaw{distuv.StudentsT{Nu: 1, Sigma: 1}}
		},
		centre: 1,
	}.dist("Cauchy", argument{"the location", anyReal, location}, argument{"the scale", positive, scale})
}

// Laplace is the double exponential distribution.
func Laplace(location, scale any) Dist {
	return univariate{
		density: func(x node, a []node) node {
			return g.Sub(g.Neg(g.Div(g.Abs(g.Sub(x, a[0])), a[1])), g.Shift(math.Ln2, g.Log(a[1])))
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return a[0] + a[1]*(rng.ExpFloat64()-rng.ExpFloat64()) },
		standardise: func(x node, a []node) (node, standardLaw) {
			return standardScore(x, a[0], a[1]), symmetricLaw{distuv.Laplace{Scale: 1}}
		},
		centre: 1,
	}.dist("Laplace", argument{"the location", anyReal, location}, argument{"the scale", positive, scale})
}

// LogNormal is the distribution of a value whose log is Normal(mu, sigma).
func LogNormal(mu, sigma any) Dist {
	return univariate{
		outcomes: positive,
		density: func(x node, a []node) node {
			log := g.Log(x)
			return g.Sub(normalDensity(log, a[0], a[1]), log)
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return math.Exp(a[0] + a[1]*rng.NormFloat64()) },
		standardise: func(x node, a []node) (node, standardLaw) {
			return standardScore(g.Log(x), a[0], a[1]), symmetricLaw{distuv.UnitNormal}
		},
	}.dist("LogNormal", argument{"mu", anyReal, mu}, argument{"sigma", positive, sigma})
}

// Exponential is the exponential distribution with mean 1/rate.
func Exponential(rate any) Dist {
	return univariate{
		outcomes:    nonNegative,
		density:     func(x node, a []node) node { return g.Sub(g.Log(a[0]), g.Mul(a[0], x)) },
		draw:        func(a []float64, rng *rand.Rand) float64 { return rng.ExpFloat64() / a[0] },
		standardise: func(x node, a []node) (node, standardLaw) { return g.Mul(a[0], x), distuv.Exponential{Rate: 1} },
	}.dist("Exponential", argument{"the rate", positive, rate})
}

// gammaConstant returns log(rate^shape / Γ(shape)).
func gammaConstant(shape, rate node) node { return g.Sub(g.Mul(shape, g.Log(rate)), g.Lgamma(shape)) }

func drawGamma(shape float64, rng *rand.Rand) float64 {
	return distuv.Gamma{Alpha: shape, Beta: 1, Src: rng}.Rand()
}

// Gamma is the gamma distribution with mean shape/rate.
func Gamma(shape, rate any) Dist {
	return univariate{
		outcomes: positive,
		density: func(x node, a []node) node {
			return g.Add(g.Sub(g.Mul(g.Shift(-1, a[0]), g.Log(x)), g.Mul(a[1], x)), gammaConstant(a[0], a[1]))
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return drawGamma(a[0], rng) / a[1] },
		standardise: func(x node, a []node) (node, standardLaw) {
			shape, ok := a[0].Number()
			if !ok {
				return nil, nil
			}
			return g.Mul(a[1], x), distuv.Gamma{Alpha: shape, Beta: 1}
		},
	}.dist("Gamma", argument{"the shape", positive, shape}, argument{"the rate", positive, rate})
}

// InverseGamma is the distribution of a value whose reciprocal is Gamma(shape, scale).
func InverseGamma(shape, scale any) Dist {
	return univariate{
		outcomes: positive,
		density: func(x node, a []node) node {
			return g.Sub(gammaConstant(a[0], a[1]), g.Add(g.Mul(g.Shift(1, a[0]), g.Log(x)), g.Div(a[1], x)))
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return a[1] / drawGamma(a[0], rng) },
		standardise: func(x node, a []node) (node, standardLaw) {
			shape, ok := a[0].Number()
			if !ok {
				return nil, nil
			}
			return g.Div(x, a[1]), distuv.InverseGamma{Alpha: shape, Beta: 1}
		},
	}.dist("InverseGamma", argument{"the shape", positive, shape}, argument{"the scale", positive, scale})
}

// Beta is the beta distribution with mean a/(a + b).
func Beta(a, b any) Dist {
	return univariate{
		outcomes: openUnit,
		density: func(x node, a []node) node {
			constant := g.Sub(g.Lgamma(g.Add(a[0], a[1])), g.Add(g.Lgamma(a[0]), g.Lgamma(a[1])))
			return g.Add(g.Mul(g.Shift(-1, a[0]), g.Log(x)), g.Mul(g.Shift(-1, a[1]), g.Log1p(g.Neg(x))), constant)
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return drawBeta(a[0], a[1], rng) },
		standardise: func(x node, a []node) (node, standardLaw) {
			alpha, okAlpha := a[0].Number()
			beta, okBeta := a[1].Number()
			if !okAlpha || !okBeta {
				return nil, nil
			}
			return x, distuv.Beta{Alpha: alpha, Beta: beta}
		},
	}.dist("Beta", argument{"a", positive, a}, argument{"b", positive, b})
}

// drawLogGamma stays finite for small shapes, whose draws underflow.
func drawLogGamma(shape float64, rng *rand.Rand) float64 {
	return math.Log(drawGamma(shape+1, rng)) - rng.ExpFloat64()/shape
}

func drawBeta(a, b float64, rng *rand.Rand) float64 {
	return logistic(drawLogGamma(a, rng) - drawLogGamma(b, rng))
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Uniform is the uniform distribution from lower to upper.
func Uniform(lower, upper any) Dist {
	d := univariate{
		density: func(_ node, a []node) node { return g.Neg(g.Log(g.Sub(a[1], a[0]))) },
		draw: func(a []float64, rng *rand.Rand) float64 {
			if a[1] <= a[0] {
				return math.NaN()
			}
			return a[0] + (a[1]-a[0])*rng.Float64()
		},
		standardise: func(x node, a []node) (node, standardLaw) {
			return standardScore(x, a[0], g.Sub(a[1], a[0])), distuv.UnitUniform
		},
		bounds: func(a []Expr) (lower, upper Expr) { return a[0], a[1] },
	}.dist("Uniform", argument{"the lower bound", anyReal, lower}, argument{"the upper bound", anyReal, upper})
	if d.err == nil {
		if err := checkInterval(d.args[0], d.args[1]); err != nil {
			d.err = fmt.Errorf("Uniform: %w", err)
		}
	}
	return d
}

func checkInterval(lower, upper Expr) error {
	width := upper.Sub(lower)
	if width.err != nil {
		return width.err
	}
	return positive.check("the upper bound less the lower", width)
}
