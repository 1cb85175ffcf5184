package model_test

import (
	"math"
	"math/big"
	"sync"
)

// precise is a number of 256 bits, for references that rounding cannot touch.
type precise struct{ *big.Float }

func newFloat() *big.Float { return new(big.Float).SetPrec(256) }

// exact converts a float64, an int or a precise.
func exact(x any) precise {
	switch x := x.(type) {
	case float64:
		return precise{newFloat().SetFloat64(x)}
	case int:
		return precise{newFloat().SetInt64(int64(x))}
	}
	return x.(precise)
}

func (x precise) add(y any) precise { return precise{newFloat().Add(x.Float, exact(y).Float)} }
func (x precise) sub(y any) precise { return precise{newFloat().Sub(x.Float, exact(y).Float)} }
func (x precise) mul(y any) precise { return precise{newFloat().Mul(x.Float, exact(y).Float)} }
func (x precise) div(y any) precise { return precise{newFloat().Quo(x.Float, exact(y).Float)} }
func (x precise) neg() precise      { return precise{newFloat().Neg(x.Float)} }
func (x precise) abs() precise      { return precise{newFloat().Abs(x.Float)} }
func (x precise) sqrt() precise     { return precise{newFloat().Sqrt(x.Float)} }
func (x precise) square() precise   { return x.mul(x) }

func (x precise) float() float64 {
	f, _ := x.Float64()
	return f
}

// series adds up first and the terms that next makes, each from the one before, while they count.
func series(first precise, next func(term precise, k int) precise) precise {
	total, term := first, first
	for k := 1; term.Sign() != 0 && term.MantExp(nil) > total.MantExp(nil)-250; k++ {
		term = next(term, k)
		total = total.add(term)
	}
	return total
}

// inverseTangent returns atan x for a sign of -1, and atanh x for 1. x is well within ±1.
func inverseTangent(x precise, sign int) precise {
	step := x.square().mul(sign)
	return series(x, func(term precise, k int) precise { return term.mul(step).mul(2*k - 1).div(2*k + 1) })
}

var (
	ln2         = inverseTangent(exact(1).div(3), 1).mul(2)
	pi          = inverseTangent(exact(1).div(5), -1).mul(16).sub(inverseTangent(exact(1).div(239), -1).mul(4))
	logRootTau  = sync.OnceValue(func() precise { return pi.mul(2).log().div(2) })
	stirlingSum = sync.OnceValue(func() (coefficients []precise) {
		// The Bernoulli numbers, by the Akiyama-Tanigawa algorithm.
		var row []precise
		for m := range 41 {
			row = append(row, exact(1).div(m+1))
			for j := m; j > 0; j-- {
				row[j-1] = row[j-1].sub(row[j]).mul(j)
			}
			if m > 0 && m%2 == 0 {
				coefficients = append(coefficients, row[0].div(m*(m-1)))
			}
		}
		return coefficients
	})
)

func (x precise) expm1() precise {
	if math.Abs(x.float()) > 0.5 {
		return x.exp().sub(1)
	}
	return series(x, func(term precise, k int) precise { return term.mul(x).div(k + 1) })
}

func (x precise) exp() precise {
	if x.float() < -5000 {
		return exact(0)
	}
	k := int(math.Round(x.float() / math.Ln2))
	y := x.sub(ln2.mul(k)).div(256).expm1().add(1)
	for range 8 {
		y = y.square()
	}
	return precise{newFloat().SetMantExp(y.Float, k)}
}

// log corrects the log of float64.
func (x precise) log() precise {
	mantissa := precise{newFloat()}
	exponent := x.MantExp(mantissa.Float)
	guess := exact(math.Log(mantissa.float()))
	return mantissa.div(guess.exp()).sub(1).log1p().add(guess).add(ln2.mul(exponent))
}

func (x precise) log1p() precise {
	if math.Abs(x.float()) > 0.01 {
		return x.add(1).log()
	}
	return inverseTangent(x.div(x.add(2)), 1).mul(2)
}

// log1mExp returns log(1 - eˣ).
func (x precise) log1mExp() precise {
	if x.float() < -1 {
		return x.exp().neg().log1p()
	}
	return x.expm1().neg().log()
}

func (x precise) softplus() precise {
	return x.add(x.abs()).div(2).add(x.abs().neg().exp().log1p())
}

func (x precise) logLogistic() precise { return x.neg().softplus().neg() }

func (x precise) lgamma() precise {
	product := exact(1)
	for ; x.float() < 40; x = x.add(1) {
		product = product.mul(x)
	}
	total, power := x.sub(0.5).mul(x.log()).sub(x).add(logRootTau()).sub(product.log()), x
	for _, c := range stirlingSum() {
		total, power = total.add(c.div(power)), power.mul(x).mul(x)
	}
	return total
}

func (x precise) logNormalDensity() precise { return x.square().div(-2).sub(logRootTau()) }

// logNormalCDF uses Φ(x) = ½ + φ(x)·Σ x²ᵏ⁺¹/(2k+1)!! near 0, and Laplace's continued fraction beyond.
func (x precise) logNormalCDF() precise {
	switch {
	case x.float() > 8:
		return x.neg().logNormalCDF().log1mExp()
	case x.float() > -8:
		return series(x, func(term precise, k int) precise { return term.mul(x).mul(x).div(2*k + 1) }).mul(x.logNormalDensity().exp()).add(0.5).log()
	}
	fraction := x.neg()
	for k := 100; k > 0; k-- {
		fraction = exact(k).div(fraction).sub(x)
	}
	return x.logNormalDensity().sub(fraction.log())
}

// sin reduces its argument with the 256 bits of pi.
func (x precise) sin() precise {
	turns, _ := x.div(pi.mul(2)).Int(nil)
	x = x.sub(pi.mul(2).mul(precise{newFloat().SetInt(turns)}))
	return series(x, func(term precise, k int) precise { return term.mul(x).mul(x).div(-2 * k * (2*k + 1)) })
}

func (x precise) atan() precise {
	for range 3 {
		x = x.div(x.square().add(1).sqrt().add(1))
	}
	return inverseTangent(x, -1).mul(8)
}
