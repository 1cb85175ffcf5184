package graph

import (
	"math"

	"github.com/boostvi/boostvi/internal/numeric/special"
)

// The functions of this file keep their precision where the plain formula cancels or
// underflows. Each expands into vector kernels, and has no branch: both sides of a
// threshold are computed on clamped arguments, and a 0 or 1 picks between them.
var logNormalCDF, log1mExp, logCloglog, expTail, stirlingGap, stirlingGapSlope function

func init() {
	logNormalCDF = function{entire: true, logProbability: true,
		expand: func(x *Node) *Node {
			t := newNormalTail(x)
			return Add(Log(t.scaled), Log1p(Neg(t.above)), Scale(-0.5, Square(Min(x, Const(0)))))
		},
		partial: slope(func(x *Node) *Node { // φ(x)/Φ(x)
			t := newNormalTail(x)
			return Div(Max(t.negative, t.bell), Scale(math.Sqrt2*math.SqrtPi, Sub(t.scaled, t.above)))
		}),
	}
	log1mExp = function{logProbability: true,
		expand: func(x *Node) *Node {
			// Where rest is near 1, the second term restores what its rounding lost.
			rest := Neg(Expm1(x))
			return Add(operate(opLog, rest), Mul(Less(x, Const(-1)), Sub(Complement(rest), Exp(x))))
		},
		partial: slope(func(x *Node) *Node { return Div(Exp(x), Expm1(x)) }),
	}
	// Beyond ±40, log(1 - exp(-eˣ)) is x or 0 to rounding.
	const reach = 40
	clamped := func(x *Node) *Node { return Neg(Exp(Min(Max(x, Const(-reach)), Const(reach)))) }
	logCloglog = function{entire: true, logProbability: true,
		expand: func(x *Node) *Node { return Add(log1mExp.apply(clamped(x)), Min(Shift(reach, x), Const(0))) },
		partial: slope(func(x *Node) *Node {
			h := clamped(x)
			return Div(Mul(h, Exp(h)), Expm1(h))
		}),
	}
	expTail = function{entire: true, expand: func(x *Node) *Node { return Sub(Expm1(x), x) }, partial: slope(Expm1)}

	stirlingGap = function{value: ofOne(special.StirlingGap), entire: true,
		expand: piecewise(
			func(k *Node) *Node { return Add(Lgamma(Shift(1, k)), Mul(k, Complement(Log(k)))) },
			func(k *Node) *Node {
				r := reciprocal(k)
				return Shift(special.LogRootTwoPi, Add(Scale(0.5, Log(k)), Mul(r, polynomial(special.StirlingSeries, Square(r)))))
			}),
		partial: slope(func(k *Node) *Node { return stirlingGapSlope.apply(k) }),
	}
	stirlingGapSlope = function{value: ofOne(special.StirlingGapSlope),
		expand: piecewise(
			func(k *Node) *Node { return Sub(digamma.apply(Shift(1, k)), Log(k)) },
			func(k *Node) *Node {
				r := reciprocal(k)
				return Mul(r, Sub(Const(0.5), Mul(r, polynomial(special.DigammaSeries, Square(r)))))
			}),
	}
}

// piecewise joins a direct formula to an asymptotic series.
func piecewise(direct, series func(k *Node) *Node) func(k *Node) *Node {
	return func(k *Node) *Node {
		from := Const(special.AsymptoticFrom)
		small := Less(k, from)
		return Add(Mul(small, direct(Min(k, from))), Mul(Complement(small), series(Max(k, from))))
	}
}

// polynomial takes its coefficients with the highest power first.
func polynomial(coefficients []float64, x *Node) *Node {
	y := Const(coefficients[0])
	for _, c := range coefficients[1:] {
		y = Shift(c, Mul(y, x))
	}
	return y
}

// millsSeries is (t + 5)·exp(t²/2)·Φ(-t) as a polynomial in (t - 5)/(t + 5), for all t ≥ 0.
// It is the interpolant at 23 Chebyshev points, whose relative error is 5e-17.
var millsSeries = []float64{
	-8.166192624428987e-10, 5.037302126379857e-10, 9.446827519677366e-09, -5.015649939857857e-09,
	-6.782555313291156e-08, 3.581840051543223e-08, 4.340262594829775e-07, -3.310698071526862e-07,
	-2.769337871043854e-06, 3.977912640593242e-06, 1.6681099115863468e-05, -4.976177118979218e-05,
	-5.9375673286488655e-05, 0.00054489883090093, -0.0007978694094808063, -0.00299337673822322,
	0.020795066800941616, -0.06911863870881432, 0.16502036617034282, -0.3135331566712138,
	0.4953056159699768, -0.6653825028900577, 0.769193049750063,
}

// normalTail holds the parts of Φ(x), which is scaled·bell below 0 and 1 - above from 0 up.
type normalTail struct {
	negative *Node // 1 or 0
	bell     *Node // exp(-x²/2)
	scaled   *Node // 1 unless x is negative
	above    *Node // 0 if x is negative
}

func newNormalTail(x *Node) normalTail {
	size, negative := Abs(x), Less(x, Const(0))
	r := reciprocal(Shift(5, size))
	mills := Mul(r, polynomial(millsSeries, Shift(1, Scale(-10, r))))
	bell, rest := Exp(Scale(-0.5, Square(size))), Complement(negative)
	return normalTail{negative, bell, Max(mills, rest), Mul(rest, Mul(mills, bell))}
}

// LogNormalCDF returns log Φ(x), for the standard normal distribution function Φ.
func LogNormalCDF(x *Node) *Node { return logNormalCDF.apply(x) }

// LogCloglog returns log(1 - exp(-eˣ)), the log of the probability whose complementary log-log is x.
func LogCloglog(x *Node) *Node { return logCloglog.apply(x) }

// Log1mExp returns log(1 - eˣ), for x ≤ 0.
func Log1mExp(x *Node) *Node {
	switch c, rest := x.scaled(); {
	case x.function() == &logNormalCDF:
		return LogNormalCDF(Neg(x.args[0]))
	case x.function() == &logCloglog:
		return Neg(Exp(x.args[0]))
	case c < 0 && rest.kind == opExp:
		return LogCloglog(Shift(math.Log(-c), rest.args[0]))
	}
	return log1mExp.apply(x)
}

// ExpTail returns eˣ - 1 - x, with an error of the order of x's own rounding.
func ExpTail(x *Node) *Node { return expTail.apply(x) }

// StirlingGap returns log k! - k·log k + k for real k, which is positive unless it is constant.
func StirlingGap(k *Node) *Node { return stirlingGap.apply(k) }
