package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/numeric/special"
)

const logRootTwoPi = special.LogRootTwoPi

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
		tails: func(x node, a []node) (below, above node) {
			return mirrored(g.LogNormalCDF, standardScore(x, a[0], a[1]))
		},
		centre: 1,
	}.dist("Normal", argument{"the mean", anyReal, mean}, argument{"the sd", positive, sd})
}

func normalDensity(x, mean, sd node) node {
	residual := deviation(x, mean)
	fixed, isNumber := sd.Number()
	switch {
	case sd.Len() == 1 && (!isNumber || 1e-100 < fixed && fixed < 1e100):
		// The shared variance is then applied once, after the rows are summed.
		return g.Add(g.Mul(g.Div(g.Const(-0.5), g.Variance(sd)), g.Square(residual)), g.Sub(g.Const(-logRootTwoPi), g.Log(sd)))
	case sd.IsConst():
		return g.Add(g.Scale(-0.5, g.Square(g.Div(residual, sd))), g.Sub(g.Const(-logRootTwoPi), g.Log(sd)))
	}
	squares := g.Mul(g.Square(residual), g.Div(g.Const(1), g.Variance(sd)))
	return g.Shift(-logRootTwoPi, g.Sub(g.Scale(-0.5, squares), g.Log(sd)))
}

// deviation returns x - location. Data that lie far from zero, such as times, have that
// offset taken from both sides first, so that it rounds nothing.
func deviation(x, location node) node {
	if data := x.Values(); len(data) > 1 && location.Len() > 1 {
		if least, most := slices.Min(data), slices.Max(data); 16*(most-least) < math.Abs(least) {
			if centred := g.ShiftIntercept(-least, location); centred != nil {
				return g.Sub(g.Shift(-least, x), centred)
			}
		}
	}
	return g.Sub(x, location)
}

func standardScore(x, location, scale node) node { return g.Div(deviation(x, location), scale) }

// mirrored returns both tails of a distribution that is symmetric about zero.
func mirrored(logCDF func(node) node, z node) (below, above node) { return logCDF(z), logCDF(g.Neg(z)) }

func studentTails(t, df node) (below, above node) {
	return mirrored(func(t node) node { return g.LogStudentCDF(t, df) }, t)
}

// StudentT is Student's t distribution with df degrees of freedom, shifted and scaled.
func StudentT(df, location, scale any) Dist {
	return univariate{
		density: func(x node, a []node) node {
			df := a[0]
			constant := g.Sub(g.LogRising(g.Scale(0.5, df), g.Const(0.5)), g.Scale(0.5, g.Shift(math.Log(math.Pi), g.Log(df))))
			ratio := g.Div(g.Square(deviation(x, a[1])), g.Mul(df, g.Variance(a[2])))
			return g.Add(g.Mul(g.Scale(-0.5, g.Shift(1, df)), logOnePlus(ratio, df)), g.Sub(constant, g.Log(a[2])))
		},
		draw: func(a []float64, rng *rand.Rand) float64 {
			return distuv.StudentsT{Nu: a[0], Mu: a[1], Sigma: a[2], Src: rng}.Rand()
		},
		tails:  func(x node, a []node) (below, above node) { return studentTails(standardScore(x, a[1], a[2]), a[0]) },
		shapes: 1,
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
		tails: func(x node, a []node) (below, above node) {
			return studentTails(standardScore(x, a[0], a[1]), g.Const(1))
		},
		centre: 1,
	}.dist("Cauchy", argument{"the location", anyReal, location}, argument{"the scale", positive, scale})
}

// Laplace is the double exponential distribution.
func Laplace(location, scale any) Dist {
	return univariate{
		density: func(x node, a []node) node {
			return g.Sub(g.Neg(g.Div(g.Abs(deviation(x, a[0])), a[1])), g.Shift(math.Ln2, g.Log(a[1])))
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return a[0] + a[1]*(rng.ExpFloat64()-rng.ExpFloat64()) },
		tails: func(x node, a []node) (below, above node) {
			return mirrored(func(z node) node {
				past := g.Max(z, g.Const(0))
				return g.Add(g.Sub(z, past), g.Log1p(g.Scale(-0.5, g.Exp(g.Neg(past)))))
			}, standardScore(x, a[0], a[1]))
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
		tails: func(x node, a []node) (below, above node) {
			return mirrored(g.LogNormalCDF, standardScore(g.Log(x), a[0], a[1]))
		},
	}.dist("LogNormal", argument{"mu", anyReal, mu}, argument{"sigma", positive, sigma})
}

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
		tails: func(x node, a []node) (below, above node) {
			share := func(length node) node {
				return g.Log(g.Min(g.Max(g.Div(length, g.Sub(a[1], a[0])), g.Const(0)), g.Const(1)))
			}
			return share(g.Sub(x, a[0])), share(g.Sub(a[1], x))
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
