// Package transform maps unconstrained vectors z to constrained vectors x.
package transform

import (
	"fmt"
	"math"
)

// Transform is a smooth bijection from all of R^Free(n) to a subset of R^n.
type Transform interface {
	// Free returns the length of z for an x of length n.
	Free(n int) int
	// Forward sets x and returns the log Jacobian determinant.
	Forward(x, z []float64) (logJacobian float64)
	// Reverse sets gradZ to the gradient of f(x(z)) plus the log Jacobian, given
	// the gradient gradX of f and the x that Forward gave.
	Reverse(gradZ, gradX, x, z []float64)
	// Inverse sets z, or says which element of x, counting from 1, breaks the constraint.
	Inverse(z, x []float64) error
}

// Interval keeps each element strictly between two bounds, either of which may
// be infinite. One bound gives an exponential, and two a logistic function.
type Interval struct{ Lower, Upper float64 }

// Free returns n.
func (Interval) Free(n int) int { return n }

func (t Interval) bounds() (lower, upper bool) {
	return !math.IsInf(t.Lower, -1), !math.IsInf(t.Upper, 1)
}

// Forward implements [Transform].
func (t Interval) Forward(x, z []float64) (logJacobian float64) {
	lower, upper := t.bounds()
	for i, v := range z {
		switch {
		case lower && upper:
			width := t.Upper - t.Lower
			p, q := logistic(v)
			// Measuring from the nearer bound keeps the precision there.
			if x[i] = t.Lower + width*p; v > 0 {
				x[i] = t.Upper - width*q
			}
			larger := max(p, q)
			logJacobian += math.Log(width*larger*larger) - math.Abs(v)
		case lower:
			x[i] = t.Lower + math.Exp(v)
			logJacobian += v
		case upper:
			x[i] = t.Upper - math.Exp(v)
			logJacobian += v
		default:
			x[i] = v
		}
	}
	return logJacobian
}

// Reverse implements [Transform].
func (t Interval) Reverse(gradZ, gradX, _, z []float64) {
	lower, upper := t.bounds()
	for i, v := range z {
		switch {
		case lower && upper:
			p, q := logistic(v)
			gradZ[i] = gradX[i]*(t.Upper-t.Lower)*p*q + q - p
		case lower:
			gradZ[i] = 1 + gradX[i]*math.Exp(v)
		case upper:
			gradZ[i] = 1 - gradX[i]*math.Exp(v)
		default:
			gradZ[i] = gradX[i]
		}
	}
}

// Inverse implements [Transform].
func (t Interval) Inverse(z, x []float64) error {
	lower, upper := t.bounds()
	for i, v := range x {
		switch {
		case !(t.Lower < v && v < t.Upper):
			return fmt.Errorf("element %d is %g, which is not strictly between %g and %g", i+1, v, t.Lower, t.Upper)
		case lower && upper:
			z[i] = math.Log(v-t.Lower) - math.Log(t.Upper-v)
		case lower:
			z[i] = math.Log(v - t.Lower)
		case upper:
			z[i] = math.Log(t.Upper - v)
		default:
			z[i] = v
		}
	}
	return nil
}

// Ordered keeps the elements increasing: the first is free, and the gaps are exponentials.
type Ordered struct{}

// Free returns n.
func (Ordered) Free(n int) int { return n }

// Forward implements [Transform].
func (Ordered) Forward(x, z []float64) (logJacobian float64) {
	x[0] = z[0]
	for i := 1; i < len(z); i++ {
		x[i] = x[i-1] + math.Exp(z[i])
		logJacobian += z[i]
	}
	return logJacobian
}

// Reverse implements [Transform].
func (Ordered) Reverse(gradZ, gradX, _, z []float64) {
	var later float64
	for i := len(z) - 1; i > 0; i-- {
		later += gradX[i]
		gradZ[i] = 1 + later*math.Exp(z[i])
	}
	gradZ[0] = later + gradX[0]
}

// Inverse implements [Transform].
func (Ordered) Inverse(z, x []float64) error {
	for i, v := range x {
		switch {
		case math.IsNaN(v) || math.IsInf(v, 0):
			return fmt.Errorf("element %d is %g", i+1, v)
		case i == 0:
			z[0] = v
		case v <= x[i-1]:
			return fmt.Errorf("element %d is %g, which is not above the one before, %g", i+1, v, x[i-1])
		default:
			z[i] = math.Log(v - x[i-1])
		}
	}
	return nil
}

// Simplex keeps the elements positive with sum 1, by breaking a stick: element i
// of n takes the share logistic(z[i] - log(n-1-i)) of what is left. So z = 0 is
// the uniform vector, and a Dirichlet distribution has independent z.
type Simplex struct{}

// Free returns n-1.
func (Simplex) Free(n int) int { return n - 1 }

// Forward implements [Transform].
func (Simplex) Forward(x, z []float64) (logJacobian float64) {
	left, logLeft := 1.0, 0.0
	for i, v := range z {
		v -= math.Log(float64(len(z) - i))
		p, q := logistic(v)
		logLarger := math.Log(max(p, q))
		x[i] = left * p
		logJacobian += logLeft + 2*logLarger - math.Abs(v)
		left *= q
		logLeft += logLarger - max(v, 0)
	}
	x[len(z)] = left
	return logJacobian
}

// Reverse implements [Transform].
func (Simplex) Reverse(gradZ, gradX, x, z []float64) {
	// The log Jacobian is Σ log x, so each element contributes x·gradX + 1 through log x.
	later := x[len(z)]*gradX[len(z)] + 1
	for i := len(z) - 1; i >= 0; i-- {
		p, q := logistic(z[i] - math.Log(float64(len(z)-i)))
		own := x[i]*gradX[i] + 1
		gradZ[i] = own*q - later*p
		later += own
	}
}

// Inverse implements [Transform].
func (Simplex) Inverse(z, x []float64) error {
	var later float64
	for i := len(x) - 1; i >= 0; i-- {
		if !(x[i] > 0) {
			return fmt.Errorf("element %d is %g, which is not positive", i+1, x[i])
		}
		if i < len(z) {
			z[i] = math.Log(x[i] / later * float64(len(z)-i))
		}
		later += x[i]
	}
	if math.Abs(later-1) > 1e-8 {
		return fmt.Errorf("the elements sum to %g, not 1", later)
	}
	return nil
}

// logistic returns 1/(1+exp(-v)) and its complement, both to full precision.
func logistic(v float64) (p, q float64) {
	e := math.Exp(-math.Abs(v))
	larger := 1 / (1 + e)
	if v < 0 {
		return e * larger, larger
	}
	return larger, e * larger
}
