package transport

import (
	"errors"
	"math"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/internal/store/jsonform"
)

// Shape bends each standard normal η into the shape of its effect. The zero value leaves it alone.
type Shape struct {
	// Bends holds a [Bend] for each effect.
	Bends jsonform.List `json:"bends"`
	// Drift is a table of the first features only, which moves each effect's centre with θ.
	Drift jsonform.List `json:"drift"`
}

// Bend is the increasing function, with r = √(η² + knee²),
//
//	η → shift + scale·η + skew·r + tail·η/r
//
// as (shift, scale, skew, tail, knee). Well within the knee it is a cubic. Beyond it,
// it is a line on each side, so a bent normal keeps normal tails.
type Bend [bendLen]float64

const bendLen = 5

// Unbent returns the bend that only shifts and scales.
func Unbent(shift, scale float64) Bend { return Bend{shift, scale, 0, 0, 1} }

// BendBasis returns the four functions that a [Bend] with the given knee combines, at eta.
func BendBasis(eta, knee float64) [4]float64 {
	r := math.Hypot(eta, knee)
	return [4]float64{1, eta, r, eta / r}
}

// At returns the bend's value at eta, its slope, and the slope of its log slope.
func (b *Bend) At(eta float64) (value, slope, logSlopeSlope float64) {
	r := math.Sqrt(eta*eta + b[4]*b[4])
	inverse := 1 / r
	sine, cube := eta*inverse, b[4]*b[4]*inverse*inverse*inverse
	slope = b[1] + b[2]*sine + b[3]*cube
	return b[0] + b[1]*eta + b[2]*r + b[3]*sine, slope, cube * (b[2] - 3*b[3]*sine*inverse) / slope
}

// CentralSlope returns the slope at 0.
func (b *Bend) CentralSlope() float64 { return b[1] + b[3]/b[4] }

// LeastSlope returns a lower bound on the slope, which must be positive. For s = η/r, the slope is
// scale + skew·s + (tail/knee)·(1 - s²)^(3/2), and Cauchy's inequality bounds the last two together.
func (b *Bend) LeastSlope() float64 { return b[1] - math.Hypot(b[2], min(b[3], 0)/b[4]) }

// Invert returns the η at which the bend has the given value, by Newton's method
// within a shrinking bracket.
func (b *Bend) Invert(value float64) float64 {
	eta := (value - b[0] - b[4]*b[2]) / b.CentralSlope()
	low, high := math.Inf(-1), math.Inf(1)
	for range 60 {
		at, slope, _ := b.At(eta)
		if at > value {
			high = eta
		} else {
			low = eta
		}
		step := (value - at) / slope
		if eta += step; !(math.Abs(step) > 1e-8*(1+math.Abs(eta))) {
			break
		}
		if eta <= low || eta >= high {
			eta = (low + high) / 2
		}
	}
	return eta
}

// Bend returns the bend of effect j, which it shares.
func (s Shape) Bend(j int) *Bend { return (*Bend)(s.Bends[bendLen*j:]) }

func (s Shape) drift(n int) simd.Matrix { return dense.Of(n, len(s.Drift)/n, s.Drift) }

func (s Shape) check(n, features int) error {
	if len(s.Bends) == 0 && len(s.Drift) == 0 {
		return nil
	}
	ok := len(s.Bends) == bendLen*n && len(s.Drift)%n == 0 && len(s.Drift) > 0 && len(s.Drift) <= n*features &&
		dense.FirstNonFinite(s.Bends) < 0 && dense.FirstNonFinite(s.Drift) < 0
	for j := 0; ok && j < n; j++ {
		ok = s.Bend(j)[4] > 0 && s.Bend(j).LeastSlope() > 0
	}
	if !ok {
		return errors.New("the shape has the wrong size, or a bend that does not increase")
	}
	return nil
}
