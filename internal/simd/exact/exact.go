// Package exact evaluates elementary and special functions to about 35 digits. The
// generator fits its polynomials to them, and the tests measure errors against them.
// No function changes its arguments, which must be finite.
package exact

import (
	"math"
	"math/big"
	"sync"
)

// A Number has 192 bits.
type Number = *big.Float

// Of converts x.
func Of(x float64) Number { return new(big.Float).SetPrec(192).SetFloat64(x) }

// Round returns the nearest float64.
func Round(x Number) float64 {
	rounded, _ := x.Float64()
	return rounded
}

// Add returns a + b.
func Add(a, b Number) Number { return Of(0).Add(a, b) }

// Sub returns a - b.
func Sub(a, b Number) Number { return Of(0).Sub(a, b) }

// Mul returns a·b.
func Mul(a, b Number) Number { return Of(0).Mul(a, b) }

// Div returns a/b.
func Div(a, b Number) Number { return Of(0).Quo(a, b) }

func negative(x Number) Number { return Of(0).Neg(x) }

// Exp sums the Taylor series at x/2^20, and squares the result 20 times.
func Exp(x Number) Number {
	const halvings = 20
	r, sum := Of(0).SetMantExp(x, -halvings), Of(1)
	for n := 13.0; n > 0; n-- {
		sum.Add(sum.Quo(sum.Mul(sum, r), Of(n)), Of(1))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// Log improves a guess by one step of Halley's method, which triples its digits.
func Log(x Number) Number {
	mantissa := new(big.Float)
	exponent := x.MantExp(mantissa)
	guess := math.Log(Round(mantissa)) + float64(exponent)*math.Ln2
	if less := Round(Sub(x, Of(1))); math.Abs(less) < 0.5 {
		guess = math.Log1p(less)
	}
	e := Exp(Of(guess))
	return Add(Of(guess), Mul(Of(2), Div(Sub(x, e), Add(x, e))))
}

// Pi returns π, by the iteration of Gauss and Legendre.
var Pi = sync.OnceValue(func() Number {
	a, b, t := Of(1), Of(0).Sqrt(Of(0.5)), Of(0.25)
	for p := 1.0; p < 100; p *= 2 {
		mean := Mul(Add(a, b), Of(0.5))
		step := Sub(a, mean)
		a, b, t = mean, Of(0).Sqrt(Mul(a, b)), Sub(t, Mul(Of(p), Mul(step, step)))
	}
	return Div(Mul(a, a), t)
})

// Sin takes |x| up to 2^50.
func Sin(x Number) Number {
	turn := Mul(Of(2), Pi())
	r := Sub(x, Mul(Of(math.Round(Round(Div(x, turn)))), turn))
	square, sum := Mul(r, r), Of(1)
	for n := 60.0; n > 0; n -= 2 {
		sum.Sub(Of(1), sum.Quo(sum.Mul(sum, square), Of(n*(n+1))))
	}
	return Mul(r, sum)
}

// Cos takes |x| up to 2^50.
func Cos(x Number) Number { return Sin(Add(x, Mul(Of(0.5), Pi()))) }

// Erfc uses the series erf x = 2/√π·exp(-x²)·Σ 2ⁿx²ⁿ⁺¹/(2n+1)!! below 3, and Laplace's
// continued fraction from there on.
func Erfc(x Number) Number {
	if x.Sign() < 0 {
		return Sub(Of(2), Erfc(negative(x)))
	}
	square := Mul(x, x)
	density := Div(Exp(negative(square)), Of(0).Sqrt(Pi()))
	if Round(x) < 3 {
		sum := Of(1)
		for n := 100.0; n > 0; n-- {
			sum.Add(sum.Quo(sum.Mul(sum, square), Of(n+0.5)), Of(1))
		}
		return Sub(Of(1), Mul(Mul(Of(2), density), Mul(x, sum)))
	}
	fraction := x
	for n := math.Ceil(25 + 1200/Round(square)); n > 0; n-- {
		fraction = Add(x, Div(Of(n/2), fraction))
	}
	return Div(density, fraction)
}

// stirlingSeries holds B₂ₙ/(2n(2n-1)), with Bernoulli numbers by Akiyama and Tanigawa's table.
var stirlingSeries = sync.OnceValue(func() (series []Number) {
	var row []*big.Rat
	for m := range int64(33) {
		row = append(row, big.NewRat(1, m+1))
		for j := m; j > 0; j-- {
			row[j-1].Mul(row[j-1].Sub(row[j-1], row[j]), big.NewRat(j, 1))
		}
		if m > 0 && m%2 == 0 {
			series = append(series, Div(Of(0).SetRat(row[0]), Of(float64(m*(m-1)))))
		}
	}
	return series
})

// HalfLogTwoPi returns the constant of Stirling's series.
var HalfLogTwoPi = sync.OnceValue(func() Number { return Mul(Of(0.5), Log(Mul(Of(2), Pi()))) })

// Lgamma returns log|Γ(x)|. It climbs by Γ(x) = Γ(x+1)/x to 40, and sums Stirling's series.
func Lgamma(x Number) Number {
	product := Of(1)
	for ; Round(x) < 40; x = Add(x, Of(1)) {
		product.Mul(product, x)
	}
	series, square, tail := stirlingSeries(), Mul(x, x), Of(0)
	for n := len(series) - 1; n >= 0; n-- {
		tail = Add(series[n], Div(tail, square))
	}
	stirling := Add(Sub(Mul(Sub(x, Of(0.5)), Log(x)), x), HalfLogTwoPi())
	return Sub(Add(stirling, Div(tail, x)), Log(product.Abs(product)))
}

// Digamma is a central difference of [Lgamma], good to about 24 digits.
func Digamma(x Number) Number {
	step := Mul(x, Of(0x1p-48))
	return Div(Sub(Lgamma(Add(x, step)), Lgamma(Sub(x, step))), Mul(Of(2), step))
}
