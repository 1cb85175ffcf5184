package vec

import (
	"math"
	"math/big"
)

const (
	// ln2Hi has enough trailing zeros for its product with an exponent to be exact.
	ln2Hi = 0x1.62e42feep-1
	ln2Lo = math.Ln2 - ln2Hi

	// Adding RoundToInteger leaves the nearest integer in the low bits of the sum.
	RoundToInteger = 0x1.8p52
	// ExponentBias and MantissaBits describe a float64.
	ExponentBias = 1023
	MantissaBits = 52
)

// expSeries is exp(r) for |r| ≤ ln(2)/2.
var expSeries = append([]float64{1, 1},
	Economise(9, -0.3467, 0.3467, func(n int) *big.Rat { return overFactorial(1, n+2) })...)

// atanhTerm is the series in z = s² of (2·atanh(s) - 2s)/s³.
func atanhTerm(n int) *big.Rat { return big.NewRat(2, int64(2*n+3)) }

var (
	logSeries       = Economise(6, 0, 0.02944, atanhTerm) // |s| ≤ (√2-1)/(√2+1)
	log1pUnitSeries = Economise(9, 0, 1./9, atanhTerm)    // |s| ≤ 1/3
)

// expReduce writes x as n·ln(2) + r. It returns r, and n + bias in the low bits of k.
func expReduce(x V, bias float64) (r, k V) {
	k = x.MulAdd(math.Log2E, RoundToInteger+bias)
	n := k.Sub(RoundToInteger + bias)
	return n.NegMulAdd(ln2Lo, n.NegMulAdd(ln2Hi, x)), k
}

// timesPowerOfTwo returns p·2^n, given n + 2·ExponentBias in the low bits of k. As 2^n
// can be out of range, it is applied in two halves.
func timesPowerOfTwo(p, k V) V {
	half := k.ShiftRight(1)
	rest := k.SubBits(half)
	return half.ShiftLeft(MantissaBits).Mul(p).Mul(rest.ShiftLeft(MantissaBits))
}

// Exp is within 1 ULP everywhere, with gradual underflow.
func Exp(x V) V {
	x = x.Copy()
	size := Fill(x[0].lanes, 0)
	for i := range x {
		size = size.Max(x[i : i+1].Abs()) // both paths pass on a NaN
	}
	IfElse(size.Less(708).All(), func() { x.Set(expNormal(x)) }, func() {
		r, k := expReduce(x.AtLeast(-746).AtMost(710), 2*ExponentBias)
		x.Set(timesPowerOfTwo(r.Polynomial(expSeries), k))
	})
	return x
}

// All is the condition that m holds in every lane.
func (m Mask) All() Condition { return m.Bits().Is(1<<V(m).Len() - 1) }

// expNormal is [Exp] where the result is a normal number.
func expNormal(x V) V {
	r, k := expReduce(x, ExponentBias)
	return r.Polynomial(expSeries).Mul(k.ShiftLeft(MantissaBits))
}

// ExpNonPositive is a quicker [Exp] for x ≤ 0 or NaN. It gives 0 below about -708.7.
func ExpNonPositive(x V) V {
	return expNormal(x.AtLeast(-709)) // where the biased exponent, and so 2^n, is 0
}

// powerSeries is 2^r for |r| ≤ 1/2, one degree short of full accuracy.
var powerSeries = func() []float64 {
	c := append([]float64{1}, Economise(9, -0.3466, 0.3466, func(n int) *big.Rat { return overFactorial(1, n+1) })...)
	for j := range c {
		c[j] *= math.Pow(math.Ln2, float64(j))
	}
	return c
}()

// ExpFactors returns two factors of exp(x), for x ≤ 0 or NaN. It is quicker than
// [ExpNonPositive] and suits the terms of a sum whose greatest is 1: the product is
// exact at 0, and has an absolute error below 7e-16.
func ExpFactors(x V) (fraction, power V) {
	x = x.AtLeast(-709)
	k := x.MulAdd(math.Log2E, RoundToInteger+ExponentBias)
	r := x.MulAdd(math.Log2E, k.From(RoundToInteger+ExponentBias))
	return r.Polynomial(powerSeries), k.ShiftLeft(MantissaBits)
}

// logReduce writes x, a positive normal number, as 2^k·(1+f) with 1+f in [√½, √2).
func logReduce(x V) (k, f V) {
	rootHalf := math.Float64bits(math.Sqrt2 / 2)
	x = x.AddBits(Bits(math.Float64bits(1) - rootHalf))
	k = x.ShiftRight(MantissaBits).Or(0x1p52).Sub(0x1p52 + ExponentBias)
	return k, x.And(Bits(1<<MantissaBits - 1)).AddBits(Bits(rootHalf)).Sub(1)
}

// log1pReduced sums log(1+f) = 2·atanh(s), in s = f/(2+f), as f - s·(f - s²·series(s²)),
// whose leading term is exact.
func log1pReduced(series []float64, f V) V {
	s := f.Div(f.Add(2))
	z := s.Mul(s)
	return s.NegMulAdd(z.NegMulAdd(z.Polynomial(series), f), f)
}

// LogNormal is [Log] for positive normal numbers. It is finite for any other.
func LogNormal(x V) V {
	k, f := logReduce(x)
	return k.MulAdd(math.Ln2, log1pReduced(logSeries, f))
}

// abnormal has its sign bit set where x is not a positive normal number.
func abnormal(x V) V { return x.SubBits(0x1p-1022).Or(x.AddBits(0x1p-1022)) }

// IfAnyNegative emits body for when some value of v has its sign bit set.
func IfAnyNegative(v V, body func()) { If(noneNegative(v).Not(), body) }

func noneNegative(v V) Condition {
	all := v[:1]
	for i := 1; i < len(v); i++ {
		all = all.Or(v[i : i+1])
	}
	return all.Negative().Bits().Is(0)
}

// Log is within 2 ULP everywhere, with the special cases of math.Log.
func Log(x V) V {
	x = x.Copy()
	IfElse(noneNegative(x.InTurns(1, abnormal)), func() { x.Set(LogNormal(x)) }, func() {
		x.Set(x.InTurns(1, func(x V) V {
			tiny := x.Less(0x1p-1022)
			extra := x.Equal(0).Select(math.Inf(-1), tiny.Select(-52*math.Ln2, 0))
			extra = x.Less(0).Select(math.NaN(), x.Less(math.Inf(1)).Select(extra, x))
			return LogNormal(tiny.Select(x.Mul(0x1p52), x)).Add(extra)
		}))
	})
	return x
}

// Log1p is log(1+x), within 3 ULP.
func Log1p(x V) V {
	sum := x.Add(1)
	lost := x.Sub(sum.Sub(1)).Div(sum) // the sum's relative rounding error
	return lost.Equal(lost).Select(lost, 0).Add(Log(sum))
}

// Log1pUnit is a quicker [Log1p] for x in [0, 1] or NaN.
func Log1pUnit(x V) V { return log1pReduced(log1pUnitSeries, x) }

// sinCosSeries returns the series in x², up to a limit, of sin(x)/x if first is 3, and of cos x if it is 2.
func sinCosSeries(degree, first int, limit float64) []float64 {
	return append([]float64{1}, Economise(degree, 0, limit, func(n int) *big.Rat { return overFactorial(2*(n%2)-1, 2*n+first) })...)
}

var eighthSine, eighthCosine = sinCosSeries(5, 3, 0.617), sinCosSeries(6, 2, 0.617)

// SinCos returns the sine and cosine of x in [-π/4, π/4], within 2 ULP.
func SinCos(x V) (sin, cos V) {
	z := x.Mul(x)
	return z.Polynomial(eighthSine).Mul(x), z.Polynomial(eighthCosine)
}
