// Package family knows how to start, step and widen each kind of component. Every
// kind is a location plus a linear map of symmetric noise, z = m + L·e, so the
// rest of a fit works on e and needs no knowledge of the kind.
package family

import (
	"cmp"
	"fmt"
	"math"
	"reflect"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// Family makes the components of one kind.
type Family interface {
	fmt.Stringer
	// Check returns an error if the family's own parameters are unusable.
	Check() error
	// Dense reports whether Start can use a whole covariance matrix.
	Dense() bool
	// Start returns a component that resembles the given normal density.
	Start(ops *simd.Table, g Guess) (Component, error)
	// Numbers returns about how many float64s one component holds, and how many
	// pairs of draws a step takes.
	Numbers(dim int, hasGradient bool) (held float64, pairs int)
}

// Guess is a normal density. Its covariance is Lower·Lowerᵀ or, if Lower has no
// data, the squares of Scale.
type Guess struct {
	Location, Scale []float64
	Lower           simd.Matrix
}

// Component is an immutable component with the means to improve it.
type Component interface {
	Family() Family
	Density() mixture.Component
	// Location and Scale, each coordinate's marginal scale, must not be changed.
	Location() []float64
	Scale() []float64
	// Noise fills the packed matrix e with draws of the base density.
	Noise(e simd.Matrix, seed uint64)
	// Score sets each row of dst to minus the gradient of the log base density at e.
	Score(dst, e simd.Matrix)
	// Forward sets each row of dst to L·e, and Pullback to Lᵀ·grad, the gradient in e.
	// Neither works in place.
	Forward(dst, e simd.Matrix)
	Pullback(dst, grad simd.Matrix)
	// Moved returns the component at a new location, with each coordinate stretched.
	Moved(location, stretch []float64) (Component, error)
	// Step returns the component after a natural-gradient step. It may overwrite g.
	Step(g *Gradient, size StepSize) (Component, error)
}

// Gradient describes an objective f at pairs of draws m ± L·e. With u the whitened
// gradient of f, the mean of u moves the location and the mean of u·eᵀ the scale.
// Both vanish, with their noise, when the fit is exact.
type Gradient struct {
	// Noise holds e, and Slope (u(e) - u(-e))/2, one pair per row.
	Noise, Slope simd.Matrix
	// Mean is the mean of u.
	Mean []float64
	// Even is (f(e) + f(-e))/2, less its mean.
	Even []float64

	scratch [3]dense.Buffer
}

// StepSize bounds a step.
type StepSize struct {
	// Rate is the fraction of a Newton step.
	Rate float64
	// Trust is the most, in nats, that the location or the scale may change.
	Trust float64
}

// Choice is the representation of vi.Family. The library converts one to this
// type to reach the Family, which users cannot. The zero value is automatic.
type Choice struct{ family Family }

// Choose returns the choice of f.
func Choose(f Family) Choice { return Choice{f} }

// Family returns the family chosen, or nil.
func (c Choice) Family() Family { return c.family }

// SameKind reports whether two families differ in no more than a rank or degrees of freedom.
func SameKind(a, b Family) bool {
	_, diagonal := a.(Diagonal)
	return a == b || !diagonal && reflect.TypeOf(a) == reflect.TypeOf(b)
}

// Widen returns c with every scale multiplied by factor, at the given location.
func Widen(c Component, location []float64, factor float64) (Component, error) {
	return c.Moved(location, dense.Filled(len(location), factor))
}

// Adopt returns the Component of a density that a fit made earlier.
func Adopt(ops *simd.Table, density mixture.Component) (Component, error) {
	switch d := density.(type) {
	case *mixture.Normal:
		return newFull(ops, Normal{}, d.Location(nil), packedLower(d.Cholesky(nil)), math.Inf(1))
	case *mixture.StudentT:
		return newFull(ops, StudentT{}, d.Location(nil), packedLower(d.Cholesky(nil)), d.Nu())
	case *mixture.DiagNormal:
		return newDiagonal(ops, Diagonal{}, d.Location(nil), d.Scale(nil), damper{})
	case *mixture.DiagLaplace:
		return newDiagonal(ops, Diagonal{Laplace: true}, d.Location(nil), d.Scale(nil), damper{})
	case *mixture.LowRankNormal:
		return adoptLowRank(ops, d)
	}
	return nil, fmt.Errorf("components of type %T belong to no family that can be fitted", density)
}

// Convert returns c as a member of f: with f's degrees of freedom, if those are fixed,
// or with its rank. A component of another kind is returned as it is.
func Convert(c Component, f Family) (Component, error) {
	if c.Family() == f {
		return c, nil
	}
	switch f := f.(type) {
	case StudentT:
		if c, ok := c.(*full); ok && SameKind(c.family, f) {
			return newFull(c.ops, f, c.location, c.lower, cmp.Or(f.Nu, c.nu))
		}
	case LowRank:
		if c, ok := c.(*lowRank); ok {
			return f.extend(c.ops, c.location, c.sd, c.factor())
		}
	}
	return c, nil
}

// Draw fills z with draws from c widened by factor, using e as scratch.
func Draw(c Component, z, e simd.Matrix, factor float64, seed uint64) {
	c.Noise(e, seed)
	c.Forward(z, e)
	location := c.Location()
	for i := range z.Rows {
		row := dense.Row(z, i)
		for j, m := range location {
			row[j] = m + factor*row[j]
		}
	}
}

// roundUp rounds n up to a multiple of 16, so that the pairs fill the kernels' lanes.
func roundUp(n int) int { return (n + 15) / 16 * 16 }
