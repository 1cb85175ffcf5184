package vi

import (
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/infer/vet"
)

// CheckGradient compares the target's gradient at z with finite differences of
// its values, and returns an error that names the wrong coordinates, counting
// from 0. Each coordinate gets a step of its own, so scales may differ widely, and
// a difference that the rounding of the values could explain is let pass.
// Avoid the mode and other special points, where wrong formulas are often right.
func CheckGradient(target Target, z []float64) error { return vet.GradientAt(target, z) }

// These are embedded in a [Constrained], so that its faults are named in the user's terms.
type (
	gradientScale = vet.NaturalScale
	description   = target.Description
)

func (c *Constrained) describe() {
	c.gradientScale = vet.NewNaturalScale(c.density, c.constrain, c.names)
	c.description = &description{CoordinateName: c.coordinateName}
}

// coordinateName names an unconstrained coordinate by the value it governs.
func (c *Constrained) coordinateName(i int) string {
	for _, s := range c.spans {
		if i < s.zEnd {
			return c.names[s.x+i-s.z]
		}
	}
	return ""
}
