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
func GradientAt(t target.Target, z []float64) error {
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
	wrong := func(names func() []string) error { return compareGradient(t, names, z, logp[0], grad) }
	switch able := t.(type) {
	case interface{ naturalScale() *NaturalScale }:
		if err := wrong(able.naturalScale().coordinateNames); err != nil {
			return able.naturalScale().blameDensity(z, err)
		}
		return nil
	case target.Namer:
		return wrong(func() []string { return target.CoordinateNames(able, z) })
	}
	return wrong(func() []string { return nil })
}

// NaturalScale is the hand-written density inside a constrained target. A target that
// embeds one has its wrong gradients reported on the scale that they were written on.
type NaturalScale struct {
	density target.Target
	// forward sets x, the density's points, from the target's.
	forward                     func(x, z *mat.Dense)
	valueNames, coordinateNames func() []string
}

// NewNaturalScale takes the names of the density's coordinates, and of the target's.
func NewNaturalScale(density target.Target, forward func(x, z *mat.Dense), valueNames, coordinateNames func() []string) *NaturalScale {
	return &NaturalScale{density, forward, valueNames, coordinateNames}
}

func (c *NaturalScale) naturalScale() *NaturalScale { return c }

// blameDensity restates a failed check on the scale of the hand-written density, if it
// fails there too: an ordered vector or a simplex spreads one mistake over many coordinates.
func (c *NaturalScale) blameDensity(z []float64, fallback error) error {
	x := make([]float64, c.density.Dim())
	c.forward(mat.NewDense(1, len(x), x), mat.NewDense(1, len(z), z))
	logp, grad := []float64{0}, make([]float64, len(x))
	if c.density.LogDensity(logp, mat.NewDense(1, len(x), grad), mat.NewDense(1, len(x), x)) == nil {
		if err := compareGradient(c.density, c.valueNames, x, logp[0], grad); err != nil {
			return err
		}
	}
	return fallback
}

func compareGradient(t target.Target, nameAll func() []string, z []float64, logp float64, grad []float64) error {
	const mostListed = 5
	p := prober{target: t, logp: logp, points: mat.NewDense(2, len(z), slices.Concat(z, z))}
	var faults, names []string
	wrong := 0
	for j, g := range grad {
		slope, tolerance, err := p.slope(j, g)
		if err != nil {
			return err
		}
		if math.Abs(g-slope) <= tolerance {
			continue
		}
		if wrong++; wrong > mostListed {
			continue
		}
		if wrong == 1 {
			names = nameAll()
		}
		label := fmt.Sprint("coordinate ", j)
		if j < len(names) && names[j] != "" {
			label += " (" + names[j] + ")"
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
	return fmt.Errorf("vi: wrong gradient: %s", strings.Join(faults, "; "))
}

// prober takes central differences around one point, which both rows of points hold.
type prober struct {
	target target.Target
	logp   float64
	points *mat.Dense
}

type difference struct {
	step, slope float64
	bend        float64 // the size of the second difference
	rounding    float64 // the error that rounding log p puts in slope
}

func (p prober) difference(j int, step float64) (difference, error) {
	centre := p.points.At(0, j)
	step = (math.Abs(centre) + step) - math.Abs(centre) // exactly representable
	p.points.Set(0, j, centre-step)
	p.points.Set(1, j, centre+step)
	var f [2]float64
	err := p.target.LogDensity(f[:], nil, p.points)
	p.points.Set(0, j, centre)
	p.points.Set(1, j, centre)
	return difference{
		step:     step,
		slope:    (f[1] - f[0]) / (2 * step),
		bend:     math.Abs((f[0] - p.logp) + (f[1] - p.logp)),
		rounding: 0x1p-51 * max(math.Abs(f[0]), math.Abs(f[1])) / step,
	}, err
}

// slope estimates the derivative in coordinate j, with the distance from it at
// which a claimed value is surely wrong. Unless an ordinary step bears the claim
// out, it lengthens a tiny step until the estimates settle.
func (p prober) slope(j int, claim float64) (slope, tolerance float64, err error) {
	const growth, longest = 3.7, 1e15
	size := math.Abs(p.points.At(0, j))
	d, err := p.difference(j, 1e-5*max(size, 1))
	if err != nil || math.Abs(d.slope-claim)+d.rounding < 1e-6*math.Abs(claim) {
		return claim, 0, err
	}

	var seen []difference
	var kink float64
	slope = math.NaN()
	least := math.Inf(1)
	for step := max(1e-14*size, 1e-18); step < longest*max(size, 1); step *= growth {
		if d, err = p.difference(j, step); err != nil {
			return 0, 0, err
		}
		if math.IsNaN(d.bend) || math.IsInf(d.bend, 0) {
			break
		}
		if d.slope == 0 && d.bend == 0 && len(seen) < 3 { // log p has not moved yet
			slope, tolerance, seen = 0, 10*d.rounding+1e-12/step, seen[:0]
			continue
		}
		if seen = append(seen, d); len(seen) < 3 {
			continue
		}
		a, b := seen[len(seen)-3], seen[len(seen)-2]
		// At a kink the one-sided slopes stay the same distance apart, and any value between them is right.
		if gap := b.bend / b.step; kink == 0 && len(seen) < 12 && gap > 100*b.rounding &&
			math.Abs(a.bend/a.step-gap) < gap/100 && math.Abs(d.bend/d.step-gap) < gap/100 {
			kink = 0.51 * gap
		}
		doubt := max(math.Abs(b.slope-a.slope), math.Abs(b.slope-d.slope)) + b.rounding
		if doubt < least {
			least, slope = doubt, b.slope
			tolerance = 10*doubt + 1e-5*math.Abs(slope) + 1e-7*math.Sqrt(b.bend)/b.step
		}
		// A bend of one nat is the density's own scale; beyond it lie false plateaus.
		if doubt < 1e-6*math.Abs(slope) || d.bend > 1+100*d.rounding*d.step || doubt > 1e4*least && d.bend > 1e-4 {
			break
		}
	}
	return slope, tolerance + kink, nil
}
