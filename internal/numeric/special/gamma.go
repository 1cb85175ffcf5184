// Package special has the scalar special functions that package math lacks, or that
// gonum computes with too little precision or range. DLMF is NIST's Digital Library of
// Mathematical Functions.
package special

import "math"

// AsymptoticFrom is where the series for lgamma and digamma reach full precision.
const AsymptoticFrom = 12

// LogRootTwoPi is ½·log 2π.
const LogRootTwoPi = 0.91893853320467274178032973640561764

// The coefficients of two series in 1/x², highest power first. B are the Bernoulli numbers.
var (
	// StirlingSeries, over x, is lgamma(x) - (x-½)·log x + x - ½·log 2π = Σ B₂ₖ/(2k(2k-1)·x²ᵏ⁻¹) (DLMF 5.11.1).
	StirlingSeries = []float64{-691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12}
	// DigammaSeries, over x², is log x - 1/(2x) - ψ(x) = Σ B₂ₖ/(2k·x²ᵏ) (DLMF 5.11.2).
	DigammaSeries = []float64{-691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12}
)

func horner(coefficients []float64, x float64) (y float64) {
	for _, c := range coefficients {
		y = y*x + c
	}
	return y
}

func stirlingTail(x float64) float64 { return horner(StirlingSeries, 1/(x*x)) / x }

// digammaTail returns ψ(x) - log x, for large x.
func digammaTail(x float64) float64 {
	r := 1 / x
	return -r/2 - r*r*horner(DigammaSeries, r*r)
}

// Lgamma returns log|Γ(x)|.
func Lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

// Digamma returns ψ(x). Gonum's error of 1e-10 would show in the difference of two
// values. It reaches large x by ψ(x) = ψ(x+1) - 1/x, and positive x by
// ψ(x) = ψ(1-x) - π/tan(πx).
func Digamma(x float64) float64 {
	if !(x > 0) {
		if x < 0 && x != math.Floor(x) {
			return Digamma(1-x) - math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
		}
		return math.NaN()
	}
	var shift float64
	for ; x < AsymptoticFrom; x++ {
		shift += 1 / x
	}
	return math.Log(x) + digammaTail(x) - shift
}

// LogRising returns lgamma(x + k) - lgamma(x), precisely for large x.
func LogRising(x, k float64) float64 {
	if x < AsymptoticFrom {
		return Lgamma(x+k) - Lgamma(x)
	}
	return (x-0.5)*math.Log1p(k/x) + k*(math.Log(x+k)-1) + stirlingTail(x+k) - stirlingTail(x)
}

// LogRisingSlope returns the derivative of [LogRising] by x.
func LogRisingSlope(x, k float64) float64 {
	if x < AsymptoticFrom {
		return Digamma(x+k) - Digamma(x)
	}
	return math.Log1p(k/x) + digammaTail(x+k) - digammaTail(x)
}

// StirlingGap returns log k! - k·log k + k for real k ≥ 0, which is about ½·log 2πk.
func StirlingGap(k float64) float64 {
	switch {
	case k == 0:
		return 0
	case k < AsymptoticFrom:
		return Lgamma(k+1) - k*math.Log(k) + k
	}
	return LogRootTwoPi + math.Log(k)/2 + stirlingTail(k)
}

// StirlingGapSlope returns the derivative of [StirlingGap], ψ(k+1) - log k.
func StirlingGapSlope(k float64) float64 {
	if k < AsymptoticFrom {
		return Digamma(k+1) - math.Log(k)
	}
	return 1/k + digammaTail(k)
}

// Softplus returns log(1 + eˣ).
func Softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// LogAddExp returns log(eᵃ + eᵇ).
func LogAddExp(a, b float64) float64 {
	if a == b {
		return a + math.Ln2
	}
	return max(a, b) + Softplus(-math.Abs(a-b))
}

// Logistic returns 1/(1 + e⁻ˣ).
func Logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// log1mExp returns log(1 - eˣ) for x ≤ 0.
func log1mExp(x float64) float64 {
	if x > -math.Ln2 {
		return math.Log(-math.Expm1(x))
	}
	return math.Log1p(-math.Exp(x))
}

// expTail returns eˣ - 1 - x.
func expTail(x float64) float64 {
	if math.Abs(x) < 0.01 {
		return x * x / 2 * (1 + x/3*(1+x/4*(1+x/5*(1+x/6*(1+x/7)))))
	}
	return math.Expm1(x) - x
}
