package vec

import (
	"math"
	"math/big"

	"github.com/boostvi/boostvi/internal/simd/exact"
)

// Polynomial returns c[0] + c[1]·v + …, by Horner's rule.
func (v V) Polynomial(c []float64) V {
	p := vectorOf(c[len(c)-1])
	for j := len(c) - 2; j >= 0; j-- {
		p = p.MulAdd(v, c[j])
	}
	return p
}

// Approximate returns the polynomial of least degree that matches f at the Chebyshev
// points of [lo, hi], and is within a relative tolerance of it between them.
func Approximate(tolerance, lo, hi float64, f func(exact.Number) exact.Number) []float64 {
	point := func(i, n int) exact.Number {
		cos := exact.Cos(exact.Div(exact.Mul(exact.Pi(), exact.Of(float64(2*i+1))), exact.Of(float64(2*n))))
		return exact.Add(exact.Of((lo+hi)/2), exact.Mul(exact.Of((hi-lo)/2), cos))
	}
	for n := 2; ; n++ {
		xs, ys := make([]exact.Number, n), make([]exact.Number, n)
		for i := range xs {
			xs[i] = point(i, n)
			ys[i] = f(xs[i])
		}
		c, worst := interpolate(xs, ys), 0.0
		for i := range 2 * n {
			x, p := point(i, 2*n), exact.Of(0)
			for j := n - 1; j >= 0; j-- {
				p = exact.Add(exact.Mul(p, x), c[j])
			}
			worst = max(worst, math.Abs(exact.Round(exact.Sub(exact.Div(p, f(x)), exact.Of(1)))))
		}
		if worst <= tolerance {
			rounded := make([]float64, n)
			for j := range rounded {
				rounded[j] = exact.Round(c[j])
			}
			return rounded
		}
	}
}

// interpolate overwrites ys with the coefficients of the polynomial through the points.
// It takes Newton's divided differences, and then multiplies them out.
func interpolate(xs, ys []exact.Number) []exact.Number {
	for k := 1; k < len(xs); k++ {
		for i := len(xs) - 1; i >= k; i-- {
			ys[i] = exact.Div(exact.Sub(ys[i], ys[i-1]), exact.Sub(xs[i], xs[i-k]))
		}
	}
	for k := len(xs) - 2; k >= 0; k-- {
		for i := k; i < len(xs)-1; i++ {
			ys[i] = exact.Sub(ys[i], exact.Mul(xs[k], ys[i+1]))
		}
	}
	return ys
}

// Economise returns a near-minimax polynomial of the given degree, on [lo, hi], for
// the power series with coefficients term(0), term(1), …. In exact arithmetic, it
// cancels each surplus power with a multiple of a Chebyshev polynomial.
func Economise(degree int, lo, hi float64, term func(n int) *big.Rat) []float64 {
	const terms = 30
	series := make([]*big.Rat, terms)
	for n := range series {
		series[n] = term(n)
	}
	basis := chebyshev(terms, lo, hi)
	for n := terms - 1; n > degree; n-- {
		factor := new(big.Rat).Quo(series[n], basis[n][n])
		for j, t := range basis[n] {
			series[j].Sub(series[j], new(big.Rat).Mul(factor, t))
		}
	}
	c := make([]float64, degree+1)
	for j := range c {
		c[j], _ = series[j].Float64()
	}
	return c
}

// chebyshev returns the coefficients of the first n Chebyshev polynomials on [lo, hi].
func chebyshev(n int, lo, hi float64) [][]*big.Rat {
	slope := new(big.Rat).SetFloat64(2 / (hi - lo))
	shift := new(big.Rat).SetFloat64((lo + hi) / (lo - hi))
	basis := [][]*big.Rat{{big.NewRat(1, 1)}, {shift, slope}}
	for len(basis) < n {
		next := make([]*big.Rat, len(basis)+1)
		for j := range next {
			next[j] = new(big.Rat)
		}
		for j, t := range basis[len(basis)-1] {
			twice := new(big.Rat).Add(t, t)
			next[j].Add(next[j], new(big.Rat).Mul(twice, shift))
			next[j+1].Add(next[j+1], new(big.Rat).Mul(twice, slope))
		}
		for j, t := range basis[len(basis)-2] {
			next[j].Sub(next[j], t)
		}
		basis = append(basis, next)
	}
	return basis
}

// overFactorial returns sign/n!.
func overFactorial(sign, n int) *big.Rat {
	return new(big.Rat).SetFrac(big.NewInt(int64(sign)), new(big.Int).MulRange(1, int64(n)))
}
