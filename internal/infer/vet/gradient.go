package vet

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
)

// GradientAt is vi.CheckGradient. Its own errors start with "vi: ".
func GradientAt(t target.Target, z []float64) error { return gradientWithin(t, z, 0) }

// gradientWithin lets each derivative be off by a further share of itself, the slack.
func gradientWithin(t target.Target, z []float64, slack float64) error {
	if len(z) != t.Dim() || len(z) == 0 {
		return fmt.Errorf("vi: the point has %d coordinates, but the target takes %d", len(z), t.Dim())
	}
	logp, grad := []float64{0}, make([]float64, len(z))
	if err := t.LogDensity(logp, mat.NewDense(1, len(z), grad), mat.NewDense(1, len(z), slices.Clone(z))); err != nil {
		return err
	}
	if math.IsNaN(logp[0]) || math.IsInf(logp[0], 0) {
		return fmt.Errorf("vi: cannot check the gradient where the log density is %g", logp[0])
	}
	err := compareGradient(t, func(j int) string { return target.NameAt(t, z, j) }, z, logp[0], grad, slack)
	if constrained, ok := t.(interface{ naturalScale() *NaturalScale }); ok && err != nil {
		return constrained.naturalScale().blameDensity(z, slack, err)
	}
	return err
}

// NaturalScale is the hand-written density inside a constrained target. A target that
// embeds one has its wrong gradients reported on the scale that they were written on.
type NaturalScale struct {
	density target.Target
	// forward sets x, the density's points, from the target's.
	forward func(x, z *mat.Dense)
	names   []string
}

// NewNaturalScale takes the names of the density's coordinates.
func NewNaturalScale(density target.Target, forward func(x, z *mat.Dense), names []string) *NaturalScale {
	return &NaturalScale{density, forward, names}
}

func (c *NaturalScale) naturalScale() *NaturalScale { return c }

// blameDensity restates a failed check on the scale of the hand-written density, if it
// fails there too: an ordered vector or a simplex spreads one mistake over many coordinates.
func (c *NaturalScale) blameDensity(z []float64, slack float64, fallback error) error {
	x := make([]float64, c.density.Dim())
	c.forward(mat.NewDense(1, len(x), x), mat.NewDense(1, len(z), z))
	logp, grad := []float64{0}, make([]float64, len(x))
	if c.density.LogDensity(logp, mat.NewDense(1, len(x), grad), mat.NewDense(1, len(x), x)) == nil {
		if err := compareGradient(c.density, func(j int) string { return c.names[j] }, x, logp[0], grad, slack); err != nil {
			return err
		}
	}
	return fallback
}

func compareGradient(t target.Target, name func(j int) string, z []float64, logp float64, grad []float64, slack float64) error {
	const mostListed = 5
	p := prober{target: t, logp: logp, points: mat.NewDense(2, len(z), slices.Concat(z, z))}
	var faults []string
	wrong := 0
	for j, g := range grad {
		slope, differs, err := p.judge(j, g)
		if err != nil {
			return err
		}
		if !differs || math.Abs(g-slope) < slack*math.Abs(slope) {
			continue
		}
		if wrong++; wrong > mostListed {
			continue
		}
		label := fmt.Sprint("coordinate ", j)
		if name := name(j); name != "" {
			label += " (" + name + ")"
		}
		if math.IsNaN(slope) {
			faults = append(faults, label+" cannot be checked, as the log density is not finite on both sides")
		} else {
			faults = append(faults, fmt.Sprintf("%s is %.6g, but finite differences give %.6g", label, g, slope))
		}
	}
	if wrong == 0 {
		return nil
	}
	if wrong > mostListed {
		faults = append(faults, fmt.Sprintf("and %d more", wrong-mostListed))
	}
	if target.HasExactGradient(t) {
		return fmt.Errorf("vi: cannot confirm a built model's gradient, as its density is not smooth at this point: %s", strings.Join(faults, "; "))
	}
	return fmt.Errorf("vi: wrong gradient: %s", strings.Join(faults, "; "))
}
