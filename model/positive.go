package model

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/numeric/special"
)

// hazardTails returns the tails of a time whose cumulative hazard has the given log.
func hazardTails(logHazard node) (below, above node) {
	return g.LogCloglog(logHazard), g.Neg(g.Exp(logHazard))
}

// Exponential is the exponential distribution with mean 1/rate.
func Exponential(rate any) Dist {
	return univariate{
		outcomes: nonNegative,
		density:  func(x node, a []node) node { return g.Sub(g.Log(a[0]), g.Mul(a[0], x)) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return rng.ExpFloat64() / a[0] },
		tails: func(x node, a []node) (below, above node) {
			return g.LogCloglog(g.Add(g.Log(a[0]), g.Log(x))), g.Neg(g.Mul(a[0], x))
		},
	}.dist("Exponential", argument{"the rate", positive, rate})
}

// Weibull is the distribution of a time that outlasts x with probability exp(-(x/scale)^shape).
func Weibull(shape, scale any) Dist {
	logHazard := func(x node, a []node) node { return g.Mul(a[0], g.Sub(g.Log(x), g.Log(a[1]))) }
	return univariate{
		outcomes: positive,
		density: func(x node, a []node) node {
			s := logHazard(x, a)
			return g.Add(g.Sub(s, g.Exp(s)), g.Sub(g.Log(aboveZero(a[0])), g.Log(x)))
		},
		draw:  func(a []float64, rng *rand.Rand) float64 { return a[1] * math.Pow(rng.ExpFloat64(), 1/a[0]) },
		tails: func(x node, a []node) (below, above node) { return hazardTails(logHazard(x, a)) },
	}.dist("Weibull", argument{"the shape", positive, shape}, argument{"the scale", positive, scale})
}

// aboveZero keeps a shape's log defined where the shape's barrier is -Inf.
func aboveZero(shape node) node {
	if g.NonNegative(shape) {
		return shape
	}
	return g.Max(shape, g.Const(0x1p-500))
}

// leastDatum returns the least of x if x is data and the arguments are shared by all its
// elements, and otherwise nil. The density there, and sums of the data, are then all that
// a draw needs.
func leastDatum(x node, args []node) node {
	if x.Len() == 1 || !x.IsConst() || slices.ContainsFunc(args, func(arg node) bool { return arg.Len() > 1 }) {
		return nil
	}
	return g.Const(slices.Min(x.Values()))
}

// logRatio returns log(x/from) for constants, given x - from as well.
func logRatio(x, from, difference node) node {
	near := g.Less(g.Abs(difference), g.Scale(0.5, from))
	return g.Add(g.Gate(near, g.Log1p(g.Div(difference, from))), g.Gate(g.Complement(near), g.Sub(g.Log(x), g.Log(from))))
}

// logGammaDensity returns the density of log v, for v ~ Gamma(shape, rate), in saddle-point form.
func logGammaDensity(logV, shape, rate node) node {
	shape = aboveZero(shape)
	return g.Add(poissonTerm(shape, g.Add(g.Sub(g.Log(rate), g.Log(shape)), logV)), g.Log(shape))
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
			if moderate(a[0]) {
				return g.Add(g.Sub(g.Mul(g.Shift(-1, a[0]), g.Log(x)), g.Mul(a[1], x)), gammaConstant(a[0], a[1]))
			}
			from := leastDatum(x, a)
			if from == nil {
				return g.Sub(logGammaDensity(g.Log(x), a[0], a[1]), g.Log(x))
			}
			gap := g.Sub(x, from)
			change := g.Sub(g.Mul(a[0], logRatio(x, from, gap)), g.Mul(a[1], gap))
			return g.Sub(g.Add(change, logGammaDensity(g.Log(from), a[0], a[1])), g.Log(x))
		},
		draw:   func(a []float64, rng *rand.Rand) float64 { return drawGamma(a[0], rng) / a[1] },
		tails:  func(x node, a []node) (below, above node) { return g.GammaTails(g.Add(g.Log(a[1]), g.Log(x)), a[0]) },
		shapes: 1,
	}.dist("Gamma", argument{"the shape", positive, shape}, argument{"the rate", positive, rate})
}

// InverseGamma is the distribution of a value whose reciprocal is Gamma(shape, scale).
func InverseGamma(shape, scale any) Dist {
	return univariate{
		outcomes: positive,
		density: func(x node, a []node) node {
			if moderate(a[0]) {
				return g.Sub(gammaConstant(a[0], a[1]), g.Add(g.Mul(g.Shift(1, a[0]), g.Log(x)), g.Div(a[1], x)))
			}
			from := leastDatum(x, a)
			if from == nil {
				return g.Sub(logGammaDensity(g.Neg(g.Log(x)), a[0], a[1]), g.Log(x))
			}
			// The reference is the greatest datum, whose reciprocal is the least.
			from = g.Const(slices.Max(x.Values()))
			gap := g.Sub(from, x)
			change := g.Sub(g.Mul(a[0], logRatio(from, x, gap)), g.Mul(a[1], g.Div(g.Div(gap, from), x)))
			return g.Sub(g.Add(change, logGammaDensity(g.Neg(g.Log(from)), a[0], a[1])), g.Log(x))
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return a[1] / drawGamma(a[0], rng) },
		tails: func(x node, a []node) (below, above node) {
			above, below = g.GammaTails(g.Sub(g.Log(a[1]), g.Log(x)), a[0])
			return below, above
		},
		shapes: 1,
	}.dist("InverseGamma", argument{"the shape", positive, shape}, argument{"the scale", positive, scale})
}

// Beta is the beta distribution with mean a/(a + b).
func Beta(a, b any) Dist {
	return univariate{
		outcomes: openUnit,
		density: func(x node, a []node) node {
			if moderate(a[0]) && moderate(a[1]) {
				constant := g.Sub(g.Lgamma(g.Add(a[0], a[1])), g.Add(g.Lgamma(a[0]), g.Lgamma(a[1])))
				return g.Add(g.Mul(g.Shift(-1, a[0]), g.Log(x)), g.Mul(g.Shift(-1, a[1]), g.LogComplement(x)), constant)
			}
			jacobian, from := g.Add(g.Log(x), g.LogComplement(x)), leastDatum(x, a)
			if from == nil {
				return g.Sub(logitBetaDensity(x, a[0], a[1]), jacobian)
			}
			gap := g.Sub(x, from)
			change := g.Add(g.Mul(a[0], logRatio(x, from, gap)), g.Mul(a[1], logRatio(g.Complement(x), g.Complement(from), g.Neg(gap))))
			return g.Sub(g.Add(change, logitBetaDensity(from, a[0], a[1])), jacobian)
		},
		draw: func(a []float64, rng *rand.Rand) float64 { return drawBeta(a[0], a[1], rng) },
		tails: func(x node, a []node) (below, above node) {
			return g.BetaTails(logitOf(x), a[0], a[1])
		},
		shapes: 2,
	}.dist("Beta", argument{"a", positive, a}, argument{"b", positive, b})
}

// logitBetaDensity returns the density of the logit of x ~ Beta(a, b), in saddle-point
// form. With n = a + b, it is ab/n times the probability of a successes in n trials.
func logitBetaDensity(x, a, b node) node {
	a, b = aboveZero(a), aboveZero(b)
	logOverA, logOverB := g.Log1p(g.Div(b, a)), g.Log1p(g.Div(a, b)) // log(n/a) and log(n/b)
	trials := g.Add(poissonTerm(a, g.Add(g.Log(x), logOverA)), poissonTerm(b, g.Add(g.LogComplement(x), logOverB)))
	return g.Add(trials, g.Add(g.StirlingGap(g.Add(a, b)), g.Sub(g.Log(b), logOverA)))
}

// drawLogGamma stays finite for small shapes, whose draws underflow.
func drawLogGamma(shape float64, rng *rand.Rand) float64 {
	return math.Log(drawGamma(shape+1, rng)) - rng.ExpFloat64()/shape
}

func drawBeta(a, b float64, rng *rand.Rand) float64 {
	return special.Logistic(drawLogGamma(a, rng) - drawLogGamma(b, rng))
}
