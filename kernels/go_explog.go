package kernels

import "math"

// On amd64 math.Exp overflows early and math.Log is wrong for subnormal numbers,
// so the reference has its own. They are also several times quicker.

const (
	// ln2Hi has enough trailing zeros for its product with an exponent to be exact.
	ln2Hi = 0x1.62e42feep-1
	ln2Lo = math.Ln2 - ln2Hi

	// expNormalRange bounds the arguments whose exponential is safely a normal number.
	expNormalRange = 700

	expTableBits = 9
	expTableSize = 1 << expTableBits
)

// expTable holds the bits of 2^(j/expTableSize), less the j that expShifted adds
// back along with the exponent.
var expTable = func() (table [expTableSize]uint64) {
	for j := range table {
		table[j] = math.Float64bits(math.Exp2(float64(j)/expTableSize)) - uint64(j)<<(52-expTableBits)
	}
	return table
}()

// expShifted returns exp(x) with shift added to its exponent field, which must end
// up in range. It is kept small enough to be inlined.
func expShifted(x float64, shift uint64) float64 {
	const roundToInteger = 0x1.8p52
	k := x*(expTableSize/math.Ln2) + roundToInteger
	bits := math.Float64bits(k)
	k -= roundToInteger
	x = x - k*(ln2Hi/expTableSize) - k*(ln2Lo/expTableSize)
	k = math.Float64frombits(expTable[bits%expTableSize] + bits<<(52-expTableBits) + shift)
	return k + k*x*(1+x*(1./2+x*(1./6+x*(1./24))))
}

// expNormal returns exp(x) for |x| ≤ expNormalRange.
func expNormal(x float64) float64 { return expShifted(x, 0) }

// expExtreme returns exp(x) for the arguments that expNormal does not take.
func expExtreme(x float64) float64 {
	const exponentShift = 512 << 52
	switch {
	case x > 710:
		return math.Inf(1)
	case x < -746:
		return 0
	case x > 0:
		return expShifted(x, 1<<64-exponentShift) * 0x1p512
	case x < 0:
		return expShifted(x, exponentShift) * 0x1p-512
	}
	return x
}

func goExp(dst, x []float64) {
	checkLengths(len(dst), len(x))
	for i, v := range x {
		if math.Abs(v) <= expNormalRange {
			dst[i] = expNormal(v)
		} else {
			dst[i] = expExtreme(v)
		}
	}
}

// logScalar writes x as 2^k·(1+f) with 1+f in [√½, √2), and sums the series of
// log(1+f) = 2·atanh(s) in s = f/(2+f).
func logScalar(x float64) float64 {
	const smallestNormal, infinity, rootHalf = 1 << 52, 0x7ff << 52, 0x3fe6a09e667f3bcd
	bits := math.Float64bits(x)
	if bits-smallestNormal >= infinity-smallestNormal {
		if !(x > 0 && x < 1) {
			return math.Log(x)
		}
		bits = math.Float64bits(x*0x1p52) - 52<<52
	}
	exponent := int64(bits-rootHalf) >> 52
	f := math.Float64frombits(bits-uint64(exponent)<<52) - 1
	k := float64(exponent)
	s := f / (2 + f)
	z := s * s
	w := z * z
	even := 2./3 + w*(2./7+w*(2./11+w*(2./15+w*(2./19))))
	odd := 2./5 + w*(2./9+w*(2./13+w*(2./17+w*(2./21))))
	return k*ln2Hi + (f - (s*(f-(z*even+w*odd)) - k*ln2Lo))
}

// log1pScalar returns log(1+x) for finite x ≥ 0.
func log1pScalar(x float64) float64 {
	u := 1 + x
	return logScalar(u) + (x-(u-1))/u
}

func goLog(dst, x []float64) {
	checkLengths(len(dst), len(x))
	for i, v := range x {
		dst[i] = logScalar(v)
	}
}
