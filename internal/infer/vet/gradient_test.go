package vet

import (
	"testing"

	"gonum.org/v1/gonum/mat"
)

// scaledSlope is a standard normal whose gradient is multiplied by the number.
type scaledSlope float64

func (scaledSlope) Dim() int { return 1 }

func (s scaledSlope) LogDensity(logp []float64, grad, z *mat.Dense) error {
	for i := range logp {
		if logp[i] = -z.At(i, 0) * z.At(i, 0) / 2; grad != nil {
			grad.Set(i, 0, -float64(s)*z.At(i, 0))
		}
	}
	return nil
}

func TestSlackForgivesOnlySmallFaults(t *testing.T) {
	z := []float64{1.5}
	if err := gradientWithin(scaledSlope(1.0005), z, 0.002); err != nil {
		t.Error(err)
	}
	if GradientAt(scaledSlope(1.0005), z) == nil || gradientWithin(scaledSlope(1.005), z, 0.002) == nil {
		t.Error("a wrong gradient passes")
	}
}
