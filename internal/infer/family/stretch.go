package family

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Stretch returns c at a new location, with v·vᵀ added to its scale matrix L·Lᵀ. A
// diagonal family takes the diagonal of that, and a low-rank one drops its least direction.
func Stretch(c Component, location, v []float64) (Component, error) {
	switch c := c.(type) {
	case *full:
		// Givens rotations fold the extra column v into the triangular factor.
		n, rest := len(v), slices.Clone(v)
		lower := dense.Of(n, n, slices.Clone(c.lower.Data))
		for k := range n {
			length := math.Hypot(lower.Data[k*n+k], rest[k])
			cos, sin := lower.Data[k*n+k]/length, rest[k]/length
			for i := k; i < n; i++ {
				lower.Data[i*n+k], rest[i] = cos*lower.Data[i*n+k]+sin*rest[i], cos*rest[i]-sin*lower.Data[i*n+k]
			}
		}
		return newFull(c.ops, c.family, location, lower, c.nu)
	case *lowRank:
		known, row := c.factor(), dense.Of(1, len(v), slices.Clone(v))
		scaleColumns(row, row, reciprocals(c.sd))
		wider, err := newLowRank(c.ops, c.family, location, c.sd, dense.Of(known.Rows+1, len(v), slices.Concat(known.Data, row.Data)), damper{})
		if err != nil {
			return nil, err
		}
		return c.family.extend(c.ops, location, c.sd, wider.(*lowRank).factor())
	}
	stretch := make([]float64, len(v))
	for j, s := range c.Scale() {
		stretch[j] = math.Hypot(1, v[j]/s)
	}
	return c.Moved(location, stretch)
}

// AsNormal returns the normal component with c's location and scale matrix.
func AsNormal(c Component) (Component, error) {
	switch c := c.(type) {
	case *full:
		if !math.IsInf(c.nu, 1) {
			return newFull(c.ops, Normal{}, c.location, c.lower, math.Inf(1))
		}
	case *diagonal:
		if c.family.Laplace {
			return newDiagonal(c.ops, Diagonal{}, c.location, c.scale, damper{})
		}
	}
	return c, nil
}
