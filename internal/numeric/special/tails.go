package special

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"
)

// Tail is the log of the probability on one side of a point, with its derivative by
// the point. It keeps its precision where the probability itself would underflow.
type Tail struct{ Log, Slope float64 }

var (
	certain    = Tail{0, 0}
	impossible = Tail{math.Inf(-1), 0}
	undefined  = Tail{math.NaN(), math.NaN()}
)

// sides returns both tails, given the log density and the ratio to it of one tail.
func sides(logDensity, ratio float64, ofUpper bool) (lower, upper Tail) {
	given := Tail{min(logDensity+math.Log(ratio), 0), 1 / ratio}
	other := Tail{Log: log1mExp(given.Log)}
	other.Slope = math.Exp(logDensity - other.Log)
	if lower, upper = given, other; ofUpper {
		lower, upper = other, given
	}
	upper.Slope = -upper.Slope
	return lower, upper
}

// Near the mode, the continued fractions take of the order of √shape terms. Quadrature
// takes over where the shapes are large and the log density has fallen little.
const largeShape, nearMode = 1000, 50

// GammaTails returns the tails of log X at logX, for X ~ Gamma(a, 1). With d = log(x/a),
// the log density of log X is
//
//	log a - StirlingGap(a) - a·(eᵈ - 1 - d).
//
// A shape of 0 puts all the mass below.
func GammaTails(logX, a float64) (lower, upper Tail) {
	switch {
	case !(a >= 0) || math.IsInf(a, 1) || math.IsNaN(logX):
		return undefined, undefined
	case a == 0 || logX > 709:
		return certain, impossible
	case math.IsInf(logX, -1):
		return impossible, certain
	}
	x, d := math.Exp(logX), logX-math.Log(a)
	fall := func(d float64) float64 { return a * expTail(d) }
	logDensity, excess := math.Log(a)-StirlingGap(a)-fall(d), a*math.Expm1(d) // x - a
	switch {
	case a > largeShape && fall(d) < nearMode:
		return sides(logDensity, outwards(fall, d, a), d > 0)
	case excess < 1: // the fraction of betaFraction, as b grows without bound
		return sides(logDensity, 1/fraction(a*(1-excess)/(a+1), func(m float64) (numerator, denominator float64) {
			r := x / (a + 2*m - 1)
			return (a + m - 1) * m * r * r, m + m*r + (a+m)/(a+2*m+1)*(1+2*m-excess)
		}), false)
	}
	// Legendre's fraction, the even part of DLMF 8.9.2.
	return sides(logDensity, 1/fraction(excess+1, func(m float64) (numerator, denominator float64) {
		return m * (a - m), excess + 1 + 2*m
	}), true)
}

// BetaTails returns the tails of logit X at logit, for X ~ Beta(a, b). With n = a + b,
// u = log(n·x/a) and v = log(n·(1-x)/b), the log density of logit X is
//
//	log(ab/n) + StirlingGap(n) - StirlingGap(a) - StirlingGap(b) - a·(eᵘ - 1 - u) - b·(eᵛ - 1 - v).
//
// If a is 0 all the mass is below, and if b is 0 it is above.
func BetaTails(logit, a, b float64) (lower, upper Tail) {
	switch {
	case !(a >= 0 && b >= 0) || math.IsInf(a+b, 1) || math.IsNaN(logit):
		return undefined, undefined
	case a == 0 || b > 0 && math.IsInf(logit, 1):
		return certain, impossible
	case b == 0 || math.IsInf(logit, -1):
		return impossible, certain
	}
	n, d := a+b, logit-math.Log(a/b)
	fall := func(d float64) float64 { return a*expTail(logShare(d, a, b)) + b*expTail(logShare(-d, b, a)) }
	curvature, excess := a*(b/n), a*math.Expm1(logShare(d, a, b)) // n·x - a
	logDensity := math.Log(curvature) + StirlingGap(n) - StirlingGap(a) - StirlingGap(b) - fall(d)
	switch x, y := Logistic(logit), Logistic(-logit); {
	case min(a, b) > largeShape && fall(d) < nearMode:
		return sides(logDensity, outwards(fall, d, curvature), d > 0)
	case excess < y-x: // x < (a+1)/(n+2)
		return sides(logDensity, 1/betaFraction(a, b, x, -excess), false)
	default:
		return sides(logDensity, 1/betaFraction(b, a, y, excess), true)
	}
}

// logShare returns log((a+b)·x/a), for the x whose logit is log(a/b) + d.
func logShare(d, a, b float64) float64 {
	if math.Abs(d) < 0.5 {
		return -math.Log1p(b / (a + b) * math.Expm1(-d))
	}
	return -LogAddExp(-math.Log1p(b/a), -math.Log1p(a/b)-d)
}

// betaFraction returns xᵃ(1-x)ᵇ/(B(a, b)·Iₓ(a, b)), by the continued fraction of DiDonato
// and Morris (1992, Algorithm 708). It takes lack = a - (a+b)·x as given, where the
// textbook fraction would lose that difference to rounding.
func betaFraction(a, b, x, lack float64) float64 {
	return fraction(a/(a+1)*(lack+1), func(m float64) (numerator, denominator float64) {
		r := x / (a + 2*m - 1)
		return (a + m - 1) * r * ((a + b + m - 1) * r) * m * (b - m), m + m*(b-m)*r + (a+m)/(a+2*m+1)*(lack+1+m*(2-x))
	})
}

// fraction returns first + a₁/(b₁ + a₂/(b₂ + ...)) by Lentz's method, or NaN if that
// does not converge.
func fraction(first float64, term func(m float64) (numerator, denominator float64)) float64 {
	const mostTerms = 2000
	f, c, d := first, first, 0.0
	for m := 1.0; m <= mostTerms; m++ {
		a, b := term(m)
		c, d = b+a/c, 1/(b+a*d)
		if f *= c * d; math.Abs(c*d-1) <= 0x1p-51 {
			return f
		}
	}
	return math.NaN()
}

var legendre = sync.OnceValues(func() (nodes, weights []float64) {
	const n = 40
	nodes, weights = make([]float64, n), make([]float64, n)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	return nodes, weights
})

// outwards returns ∫ exp(fall(d) - fall(s)) ds from d away from 0, for a fall that is
// nearly curvature·s²/2. It stops where the integrand is below e⁻⁴⁵.
func outwards(fall func(float64) float64, d, curvature float64) float64 {
	reach, direction := math.Sqrt(d*d+110/curvature)-math.Abs(d), -1.0
	if d > 0 {
		direction = 1
	}
	nodes, weights := legendre()
	sum, start := 0.0, fall(d)
	for i, u := range nodes {
		sum += weights[i] * math.Exp(start-fall(d+direction*reach*u))
	}
	return reach * sum
}

// StudentTail returns the tail below t of Student's t with df degrees of freedom. The
// probability beyond |t| on one side is half of Iₓ(df/2, ½), at x = df/(df + t²).
func StudentTail(t, df float64) Tail {
	if !(df > 0) {
		return undefined
	}
	logit := math.Log(df) - 2*math.Log(math.Abs(t))
	both, _ := BetaTails(logit, df/2, 0.5)
	if t < -1 {
		return Tail{both.Log - math.Ln2, -2 / t * both.Slope}
	}
	tail := Tail{Log: both.Log - math.Ln2}
	if t > 0 {
		tail.Log = log1mExp(tail.Log)
	}
	logDensity := LogRising(df/2, 0.5) - math.Log(math.Pi*df)/2 - (df+1)/2*Softplus(-logit)
	tail.Slope = math.Exp(logDensity - tail.Log)
	return tail
}

// ShapeSlope returns the derivative of a log tail by a shape, from central differences of
// the fourth order. The tail changes over about 1/√size of the shape's own value.
func ShapeSlope(logTail func(shape float64) float64, shape, size float64) float64 {
	step := (shape + shape*2e-3/math.Sqrt(max(size, 1))) - shape
	near, far := logTail(shape+step)-logTail(shape-step), logTail(shape+2*step)-logTail(shape-2*step)
	return (8*near - far) / (12 * step)
}
