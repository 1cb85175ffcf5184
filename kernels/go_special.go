package kernels

import "math"

// eachValue turns a function of one number into an elementwise kernel.
func eachValue(f func(float64) float64) func(dst, a []float64) {
	return func(dst, a []float64) {
		for i, x := range a[:len(dst)] {
			dst[i] = f(x)
		}
	}
}

func lanePow(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = pow(a[i], b[i])
	}
}

func pow(x, y float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Pow(x*0x1p52, y) * math.Pow(0x1p-52, y) // math.Log is wrong for subnormal numbers
	}
	return math.Pow(x, y)
}

func lgamma(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return -logScalar(x) // math.Lgamma would take math.Log of a subnormal number
	}
	y, _ := math.Lgamma(x)
	return y
}

// digamma climbs by ψ(x) = ψ(x+1) - 1/x to where the asymptotic series has full
// precision. It reflects a negative x by ψ(x) = ψ(1-x) - π·cot(πx).
func digamma(x float64) float64 {
	if !(x > 0) {
		if x < 0 && x != math.Floor(x) {
			return digamma(1-x) - math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
		}
		return math.NaN()
	}
	const asymptoticFrom = 12
	var shift float64
	if x < asymptoticFrom {
		steps := math.Ceil(asymptoticFrom - x)
		for j := steps - 1; j >= 0; j-- {
			shift += 1 / (x + j)
		}
		x += steps
	}
	r := 1 / x
	s := r * r
	return logScalar(x) - r/2 - s*(1./12-s*(1./120-s*(1./252-s*(1./240-s*(1./132-s*(691./32760-s/12)))))) - shift
}
