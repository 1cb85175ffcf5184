package vec

import (
	"math/big"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// Horner returns new registers with the polynomial c[0] + c[1]·x + … of each x.
// The chains are interleaved to hide the latency of the multiply-adds.
func Horner(c []float64, xs ...reg.VecVirtual) []reg.VecVirtual {
	ps := Each(len(xs), func(int) reg.VecVirtual { return Load(Const(c[len(c)-1])) })
	for j := len(c) - 2; j >= 0; j-- {
		for i, x := range xs {
			build.VFMADD213PD(Const(c[j]), x, ps[i])
		}
	}
	return ps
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
