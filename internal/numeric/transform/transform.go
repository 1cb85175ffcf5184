// Package transform maps unconstrained vectors z to constrained vectors x. Each map
// is written once, as graph nodes, for both package model and vi.Constrain; its
// derivative follows from the graph. Saved fits hold z, so the maps cannot change.
package transform

import (
	"fmt"
	"math"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// Transform is a smooth bijection from all of R^Free(n) to a fixed subset of R^n.
type Transform interface {
	// Free returns the length of z for an x of length n.
	Free(n int) int
	// Forward returns x and the log Jacobian determinant.
	Forward(z *g.Node) (x, logJacobian *g.Node)
	// Inverse sets z, or says which element of x, counting from 1, breaks the constraint.
	Inverse(z, x []float64) error
}

// Interval keeps each element strictly between two bounds, either of which may
// be infinite.
type Interval struct{ Lower, Upper float64 }

// Free returns n.
func (Interval) Free(n int) int { return n }

// Forward implements [Transform].
func (t Interval) Forward(z *g.Node) (x, logJacobian *g.Node) {
	bound := func(c float64) *g.Node {
		if math.IsInf(c, 0) {
			return nil
		}
		return g.Const(c)
	}
	return Between(z, bound(t.Lower), bound(t.Upper))
}

// Inverse implements [Transform].
func (t Interval) Inverse(z, x []float64) error {
	lower, upper := !math.IsInf(t.Lower, -1), !math.IsInf(t.Upper, 1)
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

// Ordered keeps the elements increasing.
type Ordered struct{}

// Free returns n.
func (Ordered) Free(n int) int { return n }

// Forward implements [Transform].
func (Ordered) Forward(z *g.Node) (x, logJacobian *g.Node) { return Increasing(z, nil, nil) }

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

// Simplex keeps the elements positive with sum 1.
type Simplex struct{}

// Free returns n-1.
func (Simplex) Free(n int) int { return n - 1 }

// Forward implements [Transform].
func (Simplex) Forward(z *g.Node) (x, logJacobian *g.Node) { return BreakStick(z) }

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
