package vi

import "github.com/boostvi/boostvi/internal/infer/vet"

// CheckGradient compares the target's gradient at z with finite differences of
// its values, and returns an error that names the wrong coordinates, counting
// from 0. Each coordinate gets a step of its own, so scales may differ widely.
// Avoid the mode and other special points, where wrong formulas are often right.
func CheckGradient(target Target, z []float64) error { return vet.GradientAt(target, z) }

// gradientScale is embedded in a [Constrained], so that a wrong gradient is named in the user's terms.
type gradientScale = vet.NaturalScale

func (c *Constrained) setGradientScale() {
	c.gradientScale = vet.NewNaturalScale(c.density, c.constrain, c.Names, c.freeNames)
}

// freeNames names each unconstrained coordinate by the value it governs.
func (c *Constrained) freeNames() (names []string) {
	for _, s := range c.spans {
		names = append(names, c.names[s.x:][:s.zEnd-s.z]...)
	}
	return names
}
