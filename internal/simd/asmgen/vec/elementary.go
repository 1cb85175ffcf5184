package vec

import (
	"math"
	"math/big"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The emitters of this file replace each of their arguments by its function value.

const (
	// ln2Hi has enough trailing zeros for its product with an exponent to be exact.
	ln2Hi = 0x1.62e42feep-1
	ln2Lo = math.Ln2 - ln2Hi

	// Adding roundToInteger leaves the nearest integer in the low bits of the sum.
	roundToInteger = 0x1.8p52
	exponentBias   = 1023
	mantissaBits   = operand.U8(52)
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

// clamp limits each x by bound, through VMAXPD or VMINPD, and keeps NaN.
func clamp(instruction func(...operand.Op), bound float64, xs []reg.VecVirtual) {
	limit := Load(Const(bound))
	for _, x := range xs {
		instruction(x, limit, x)
	}
}

// expReduce writes each x as n·ln(2) + r. It returns exp(r), and n + bias in the
// low bits of ks.
func expReduce(bias float64, xs []reg.VecVirtual) (ps, ks []reg.VecVirtual) {
	magic := Const(roundToInteger + bias)
	ks = Each(len(xs), func(i int) reg.VecVirtual {
		k := Load(magic)
		build.VFMADD231PD(Const(math.Log2E), xs[i], k)
		return k
	})
	ns := Each(len(xs), func(i int) reg.VecVirtual { return Apply(build.VSUBPD, magic, ks[i]) })
	for _, part := range []float64{ln2Hi, ln2Lo} {
		for i, x := range xs {
			build.VFNMADD231PD(Const(part), ns[i], x)
		}
	}
	return Horner(expSeries, xs...), ks
}

// Exp is within 1 ULP everywhere, with gradual underflow. It needs two spare
// registers for each argument; four arguments at a time run fastest.
func Exp(xs ...reg.VecVirtual) {
	clamp(build.VMAXPD, -746, xs)
	clamp(build.VMINPD, 710, xs)
	ps, ks := expReduce(2*exponentBias, xs)
	for i, x := range xs {
		// 2^n can be out of range, so it is applied in two halves.
		build.VPSRLQ(operand.U8(1), ks[i], x)
		build.VPSUBQ(x, ks[i], ks[i])
		build.VPSLLQ(mantissaBits, x, x)
		build.VPSLLQ(mantissaBits, ks[i], ks[i])
		build.VMULPD(ps[i], x, x)
		build.VMULPD(ks[i], x, x)
	}
}

// ExpNonPositive is a quicker [Exp] for x ≤ 0 or NaN. It gives 0 below about -708.7.
func ExpNonPositive(xs ...reg.VecVirtual) {
	clamp(build.VMAXPD, -709, xs) // where the biased exponent, and so 2^n, is 0
	ps, ks := expReduce(exponentBias, xs)
	for i, x := range xs {
		build.VPSLLQ(mantissaBits, ks[i], ks[i])
		build.VMULPD(ks[i], ps[i], x)
	}
}

// powerSeries is 2^r for |r| ≤ 1/2, one degree short of full accuracy.
var powerSeries = func() []float64 {
	c := append([]float64{1}, Economise(9, -0.3466, 0.3466, func(n int) *big.Rat { return overFactorial(1, n+1) })...)
	for j := range c {
		c[j] *= math.Pow(math.Ln2, float64(j))
	}
	return c
}()

// ExpFactors returns two factors of exp(x), for x ≤ 0 or NaN, and overwrites x. It
// is quicker than [ExpNonPositive] and suits the terms of a sum whose greatest is 1:
// the product is exact at 0, and has an absolute error below 7e-16.
func ExpFactors(xs ...reg.VecVirtual) (fractions, powers []reg.VecVirtual) {
	clamp(build.VMAXPD, -709, xs)
	magic := Const(roundToInteger + exponentBias)
	log2e := Load(Const(math.Log2E))
	powers = Each(len(xs), func(i int) reg.VecVirtual {
		k := Load(magic)
		build.VFMADD231PD(log2e, xs[i], k)
		return k
	})
	for i, x := range xs {
		build.VFMSUB132PD(log2e, Apply(build.VSUBPD, magic, powers[i]), x)
		build.VPSLLQ(mantissaBits, powers[i], powers[i])
	}
	return Horner(powerSeries, xs...), powers
}

// LogNormal is [Log] for arguments that are positive, finite and not subnormal. It
// needs four spare registers for each argument.
func LogNormal(xs ...reg.VecVirtual) { logBiased(xs, exponentBias) }

// logBiased writes each x as 2^k·(1+f) with 1+f in [√½, √2), reading its exponent
// with the given bias, and sums the series of log(1+f) = 2·atanh(s) in s = f/(2+f).
func logBiased(xs []reg.VecVirtual, bias float64) {
	rootHalf := math.Float64bits(math.Sqrt2 / 2)
	ks := Each(len(xs), func(i int) reg.VecVirtual {
		f, k := xs[i], build.YMM()
		build.VPADDQ(Bits(math.Float64bits(1)-rootHalf), f, f)
		build.VPSRLQ(mantissaBits, f, k)
		build.VPOR(Const(0x1p52), k, k)
		build.VSUBPD(Const(0x1p52+bias), k, k)
		build.VPAND(Bits(1<<52-1), f, f)
		build.VPADDQ(Bits(rootHalf), f, f)
		build.VSUBPD(Const(1), f, f)
		return k
	})
	log1pReduced(logSeries, xs)
	for i, x := range xs {
		build.VFMADD231PD(Const(math.Ln2), ks[i], x)
	}
}

// log1pReduced uses log(1+f) = f - s·(f - s²·series(s²)), whose leading term is exact.
func log1pReduced(series []float64, fs []reg.VecVirtual) {
	ss := Each(len(fs), func(i int) reg.VecVirtual {
		s := Apply(build.VADDPD, Const(2), fs[i])
		build.VDIVPD(s, fs[i], s)
		return s
	})
	zs := Each(len(fs), func(i int) reg.VecVirtual { return Apply(build.VMULPD, ss[i], ss[i]) })
	ps := Horner(series, zs...)
	for i, f := range fs {
		build.VFNMADD213PD(f, zs[i], ps[i])
		build.VFNMADD231PD(ss[i], ps[i], f)
	}
}

// Log is within 2 ULP everywhere, with the special cases of math.Log. It takes its
// arguments in pairs, with five spare registers for each of a pair.
func Log(xs ...reg.VecVirtual) {
	for pair := range slices.Chunk(xs, 2) {
		var extras []reg.VecVirtual
		for _, x := range pair {
			extras = append(extras, prepareLog(x))
		}
		LogNormal(pair...)
		for i, x := range pair {
			build.VADDPD(extras[i], x, x)
		}
	}
}

// prepareLog scales up a subnormal x, and returns what must be added to the result
// of LogNormal, which is always finite, to make it right for any x.
func prepareLog(x reg.VecVirtual) reg.VecVirtual {
	tiny := Compare(x, Less, Const(0x1p-1022))
	extra := Apply(build.VANDPD, Const(-52*math.Ln2), tiny)
	build.VBLENDVPD(Compare(x, Equal, Const(0)), Const(math.Inf(-1)), extra, extra)
	build.VBLENDVPD(Compare(x, NotLess, Const(math.Inf(1))), x, extra, extra)
	build.VORPD(Compare(x, Less, Const(0)), extra, extra) // all ones is a NaN
	build.VBLENDVPD(tiny, Apply(build.VMULPD, Const(0x1p52), x), x, x)
	return extra
}

// Log1p is log(1+x), within 3 ULP. It takes its arguments in pairs, with six spare
// registers for each of a pair.
func Log1p(xs ...reg.VecVirtual) {
	for pair := range slices.Chunk(xs, 2) {
		sums := Each(len(pair), func(i int) reg.VecVirtual {
			x := pair[i]
			sum := Apply(build.VADDPD, Const(1), x)
			// x becomes the relative rounding error of the sum, or 0 if there is none.
			build.VSUBPD(Apply(build.VSUBPD, Const(1), sum), x, x)
			build.VDIVPD(sum, x, x)
			build.VANDPD(Compare(x, Ordered, x), x, x)
			return sum
		})
		Log(sums...)
		for i, x := range pair {
			build.VADDPD(sums[i], x, x)
		}
	}
}

// Log1pUnit is a quicker [Log1p] for x in [0, 1] or NaN. It needs three spare
// registers for each argument.
func Log1pUnit(xs ...reg.VecVirtual) { log1pReduced(log1pUnitSeries, xs) }

// SinCos returns the sine and cosine of each x in [-π/4, π/4], within 2 ULP. The
// sines take the place of the arguments.
func SinCos(xs ...reg.VecVirtual) (sines, cosines []reg.VecVirtual) {
	series := func(degree, first int) []float64 {
		return append([]float64{1}, Economise(degree, 0, 0.617, func(n int) *big.Rat {
			return overFactorial(2*(n%2)-1, 2*n+first)
		})...)
	}
	zs := Each(len(xs), func(i int) reg.VecVirtual { return Apply(build.VMULPD, xs[i], xs[i]) })
	for i, p := range Horner(series(5, 3), zs...) {
		build.VMULPD(p, xs[i], xs[i])
	}
	return xs, Horner(series(6, 2), zs...)
}
