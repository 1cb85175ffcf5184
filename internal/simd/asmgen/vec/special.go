package vec

import (
	"math"
	"math/big"

	"github.com/boostvi/boostvi/internal/simd/exact"
)

// The functions of this file give NaN for an argument outside the range that each
// states, and the caller then turns to scalar code.

// within returns x where m holds, and otherwise NaN.
func (m Mask) within(x V) V { return m.Select(x, math.NaN()) }

// withSignOf returns the size v with the sign of x.
func (v V) withSignOf(x V) V { return v.Or(x.And(SignBit)) }

// expm1Series is (exp(r) - 1 - r)/r² for |r| ≤ ln(2)/2.
var expm1Series = Economise(10, -0.3467, 0.3467, func(n int) *big.Rat { return overFactorial(1, n+2) })

// expm1 takes |x| ≤ 709, and uses exp(x) - 1 = 2^n·(exp(r) - 1) + (2^n - 1).
func expm1(x V) V {
	r, k := expReduce(x, ExponentBias)
	p := r.Polynomial(expm1Series).Mul(r).MulAdd(r, r)
	power := k.ShiftLeft(MantissaBits)
	return p.MulAdd(power, power.Sub(1))
}

// Expm1 takes x below 709.
func Expm1(x V) V { return expm1(x.Less(709).within(x.AtLeast(-40))).withSignOf(x) }

// Tanh is t/(t + 2), with t = exp(2x) - 1.
func Tanh(x V) V {
	t := expm1(x.Abs().AtMost(20).Mul(2))
	return t.Div(t.Add(2)).withSignOf(x)
}

// piParts add up to π, to 159 bits.
var piParts = func() (parts [3]float64) {
	rest := exact.Pi()
	for i := range parts {
		parts[i] = exact.Round(rest)
		rest = exact.Sub(rest, exact.Of(parts[i]))
	}
	return parts
}()

var quarterSine = sinCosSeries(7, 3, 2.4675)[1:]

// sineLessTurns returns ±sin(x - n·π), with a minus if the integer in the low bits of
// k is odd. The reduced argument must be within ±π/2.
func sineLessTurns(x, n, k V) V {
	r := x.Less(0x1p30).within(x)
	for _, part := range piParts {
		r = n.NegMulAdd(part, r)
	}
	z := r.Mul(r)
	return z.Polynomial(quarterSine).Mul(z).MulAdd(r, r).Xor(k.ShiftLeft(63))
}

// Sin takes |x| below 2^30.
func Sin(x V) V {
	size := x.Abs()
	k := size.MulAdd(1/math.Pi, RoundToInteger)
	return sineLessTurns(size, k.Sub(RoundToInteger), k).Xor(x.And(SignBit))
}

// Cos takes |x| below 2^30, and uses cos x = (-1)^m·sin(x - (m - ½)π).
func Cos(x V) V {
	size := x.Abs()
	k := size.MulAdd(1/math.Pi, 0.5).Add(RoundToInteger)
	return sineLessTurns(size, k.Sub(RoundToInteger).Sub(0.5), k)
}

// A tailFit approximates a function on [0, ∞) that falls slowly, by a polynomial in
// x/(x + scale) - centre.
type tailFit struct {
	scale, centre float64
	polynomial    []float64
}

func fitTail(tolerance, scale, limit float64, f func(x exact.Number) exact.Number) tailFit {
	centre := math.Ceil(32*limit/(limit+scale)) / 64
	return tailFit{scale, centre, Approximate(tolerance, -centre, centre, func(v exact.Number) exact.Number {
		t := exact.Add(v, exact.Of(centre))
		return f(exact.Div(exact.Mul(exact.Of(scale), t), exact.Sub(exact.Of(1), t)))
	})}
}

// at returns the polynomial, and 1/(x + scale).
func (t tailFit) at(x V) (p, reciprocal V) {
	reciprocal = x.Add(t.scale).Into(1)
	return x.MulAdd(reciprocal, -t.centre).Polynomial(t.polynomial), reciprocal
}

const erfcScale = 4

var (
	// erfFit is -log(erfc x)/x - x.
	erfFit = fitTail(1e-16, 3.5, 5.9, func(x exact.Number) exact.Number {
		return exact.Sub(exact.Div(exact.Log(exact.Erfc(x)), exact.Sub(exact.Of(0), x)), x)
	})
	// erfcFit is (x + erfcScale)·exp(x²)·erfc x.
	erfcFit = fitTail(6e-17, erfcScale, 27.5, func(x exact.Number) exact.Number {
		return exact.Mul(exact.Add(x, exact.Of(erfcScale)), exact.Mul(exact.Exp(exact.Mul(x, x)), exact.Erfc(x)))
	})
)

// Erf is 1 - exp(log(erfc x)), which keeps its digits near 0 and needs no second formula.
func Erf(x V) V {
	size := x.Abs().AtMost(6)
	p, _ := erfFit.at(size)
	return expm1(p.Add(size).NegMulAdd(size, 0)).Abs().withSignOf(x)
}

// Erfc carries the rounding error of x² into exp(-x²).
func Erfc(x V) V {
	size := x.Abs().AtMost(27.5)
	p, reciprocal := erfcFit.at(size)
	scaled := p.Mul(reciprocal)
	exponent := size.NegMulAdd(size, 0)
	scaled = size.MulAdd(size, exponent).NegMulAdd(scaled, scaled)
	r, k := expReduce(exponent, 2*ExponentBias)
	tail := timesPowerOfTwo(r.Polynomial(expSeries).Mul(scaled), k)
	return x.Negative().Select(tail.From(2), tail)
}

// asymptoticFit approximates x^power·f(x), from a least x on, by a polynomial in 1/x².
func asymptoticFit(tolerance, least float64, power int, f func(x exact.Number) exact.Number) []float64 {
	return Approximate(tolerance, 0, 1/(least*least), func(w exact.Number) exact.Number {
		x := exact.Of(0).Sqrt(exact.Div(exact.Of(1), w))
		y := f(x)
		for range power {
			y = exact.Mul(y, x)
		}
		return y
	})
}

const stirlingFrom = 4.5

var (
	// stirlingFit is x times what Stirling's formula leaves of log Γ(x).
	stirlingFit = asymptoticFit(4e-15, stirlingFrom, 1, func(x exact.Number) exact.Number {
		stirling := exact.Sub(exact.Mul(exact.Sub(x, exact.Of(0.5)), exact.Log(x)), x)
		return exact.Sub(exact.Lgamma(x), exact.Add(stirling, exact.HalfLogTwoPi()))
	})
	// lgammaFit is log Γ(2 + r)/r. The range is lopsided so that no point of the fit is 0.
	lgammaFit = Approximate(6e-17, -0.5, 0.501, func(r exact.Number) exact.Number {
		return exact.Div(exact.Lgamma(exact.Add(exact.Of(2), r)), r)
	})
	// digammaFit is x²·(log x - 1/(2x) - ψ(x)).
	digammaFit = asymptoticFit(3e-14, 6, 2, func(x exact.Number) exact.Number {
		return exact.Sub(exact.Sub(exact.Log(x), exact.Div(exact.Of(0.5), x)), exact.Digamma(x))
	})
)

// Lgamma takes positive normal numbers. With one logarithm, it uses Stirling's formula
// or else Γ(x) = Γ(2 + r)·q^±1, where |r| ≤ ½ and q has at most two factors.
func Lgamma(x V) V {
	x = x.Held()
	y := Fill(x.Len(), 0)
	stirling := func(log V) V {
		reciprocal := x.Into(1)
		tail := reciprocal.Mul(reciprocal).Polynomial(stirlingFit).MulAdd(reciprocal, exact.Round(exact.HalfLogTwoPi())-0.5)
		return x.Sub(0.5).MulAdd(log.Sub(1), tail)
	}
	IfElse(noneNegative(x.Sub(stirlingFrom)), func() { y.Set(stirling(LogNormal(x))) }, func() {
		nearest := func(x V) V { return x.Add(RoundToInteger).Sub(RoundToInteger) }
		log := LogNormal(x.InTurns(2, func(x V) V {
			n := nearest(x)
			low := n.Equal(2).Select(1, n.Equal(0).Select(x.MulAdd(x, x), x))
			high := n.Equal(3).Select(1, x.Sub(2)).Mul(x.Sub(1))
			return x.Less(stirlingFrom).Select(n.Less(3).Select(low, high), x)
		}))
		y.Set(stirling(log))
		n := nearest(x)
		r := x.Sub(n)
		log = log.Xor(n.Sub(2).And(SignBit))
		y.Set(x.Less(stirlingFrom).Select(r.Polynomial(lgammaFit).MulAdd(r, log), y))
	})
	return abnormal(x).Negative().Select(math.NaN(), y)
}

// Digamma takes positive normal numbers. It uses ψ(x) = ψ(x + 6) - Σ 1/(x + j) over j
// below 6. With u = x(x + 5), that sum is (2x + 5)(3u² + 20u + 24)/(u(u + 4)(u + 6)).
func Digamma(x V) V {
	x = abnormal(x).Negative().Select(math.NaN(), x)
	moderate := x.AtMost(1e30) // beyond which the sum is negligible, and would overflow
	u := moderate.Add(5).Mul(moderate)
	sum := u.Polynomial([]float64{24, 20, 3}).Mul(moderate.MulAdd(2, 5)).Div(u.Polynomial([]float64{24, 10, 1}).Mul(u))
	x = x.Add(6)
	reciprocal := x.Into(1)
	less := reciprocal.Mul(reciprocal).Polynomial(digammaFit).MulAdd(reciprocal, 0.5).MulAdd(reciprocal, sum)
	return LogNormal(x).Sub(less)
}

var preciseLogSeries = Economise(7, 0, 0.02944, atanhTerm)

// preciseLog returns log x as a sum of two numbers, to about 58 bits.
func preciseLog(x V) (high, low V) {
	k, f := logReduce(x)
	d := f.Add(2)
	reciprocal := d.Into(1)
	s := f.Mul(reciprocal)
	sLow := s.NegMulAdd(f, s.NegMulAdd(2, f)).Mul(reciprocal) // s + sLow is f/(2+f)
	z := s.Mul(s)
	tail := z.Polynomial(preciseLogSeries).MulAdd(z.Mul(s), z.MulAdd(sLow, sLow).MulAdd(2, k.Mul(ln2Lo)))
	whole := k.Mul(ln2Hi)
	head := s.MulAdd(2, whole)
	tail = tail.Add(s.MulAdd(2, whole.Sub(head)))
	high = head.Add(tail)
	return high, tail.Add(head.Sub(high))
}

// Pow is exp(y·log|x|). It takes a normal number x, which if negative needs an integer
// y, and results between e^-708 and e^708.
func Pow(x, y V) V {
	high, low := preciseLog(x.Abs())
	product := y.Mul(high)
	low = y.MulAdd(low, y.MulSub(high, product))
	r, k := expReduce(product.Abs().Less(708).within(product), ExponentBias)
	power := r.Add(low).Polynomial(expSeries).Mul(k.ShiftLeft(MantissaBits))
	IfAnyNegative(x.InTurns(1, abnormal), func() {
		for i := range power {
			x, size, p := x[i:i+1], y[i:i+1].Abs(), power[i:i+1]
			k := size.AtMost(0x1p50).Add(RoundToInteger)
			signed := k.Sub(RoundToInteger).Equal(size).within(p.Xor(k.ShiftLeft(63)))
			p.Set(abnormal(x.Abs()).Negative().Select(math.NaN(), x.Negative().Select(signed, p)))
		}
	})
	return power
}
