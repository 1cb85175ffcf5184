package coords

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// slice is a frame for climbs that hold each funnel's scale still, and so cannot run down
// its neck. It whitens the effects by their precision at the mode. A scale that makes no
// funnel, such as a rate or a mixture's weight, moves as they do.
type slice struct {
	// Component has the mode and each coordinate's conditional sd.
	family.Component
	*marginal
	mode *laplace
	// stride is each scale's width, or 0 if it is held. effectSD is the root of each pivot's inverse.
	stride, effectSD []float64
}

// slice returns nil if the sds at the mode make no component.
func (s *Structure) slice() (*slice, error) {
	// At the marginal mode, the joint density's slope in a scale is that of the effects' log volume.
	// Over one sd of the scale of n effects, that changes by at least √(n/2).
	const steep = 1.5
	m, sd, grad := s.marginal, slices.Clone(s.marginal.sd), make([]float64, len(s.mode.point))
	if _, err := m.prober.at(grad, s.mode.point); err != nil {
		return nil, err
	}
	c := &slice{marginal: m, mode: s.mode, stride: slices.Clone(m.width)}
	for k, j := range m.scales {
		if sd[j] = m.width[k]; !(math.Abs(grad[j])*m.width[k] < steep) {
			c.stride[k] = 0
		}
	}
	for _, pivot := range s.mode.factor.Pivots {
		c.effectSD = append(c.effectSD, 1/math.Sqrt(pivot))
	}
	var refusal error
	if c.Component, refusal = (family.Diagonal{}).Start(m.t.Ops, family.Guess{Location: s.mode.point, Scale: sd}); refusal != nil {
		return nil, nil
	}
	return c, nil
}

// Forward implements family.Component. The rows of e hold the effects first, and then the scales.
func (c *slice) Forward(dst, e simd.Matrix) {
	effects := make([]float64, len(c.effectSD))
	for i := range e.Rows {
		from, to := dense.Row(e, i), dense.Row(dst, i)
		for k, sd := range c.effectSD {
			effects[k] = sd * from[k]
		}
		c.mode.factor.SolveUpper(effects)
		scatter(to, c.coordinates, effects)
		for k, j := range c.scales {
			to[j] = c.stride[k] * from[len(effects)+k]
		}
	}
}

// Pullback implements family.Component.
func (c *slice) Pullback(dst, grad simd.Matrix) {
	for i := range grad.Rows {
		from, to := dense.Row(grad, i), dense.Row(dst, i)
		for k, j := range c.coordinates {
			to[k] = from[j]
		}
		c.mode.factor.SolveLower(to[:len(c.effectSD)])
		for k, sd := range c.effectSD {
			to[k] *= sd
		}
		for k, j := range c.scales {
			to[len(c.effectSD)+k] = c.stride[k] * from[j]
		}
	}
}

// peaksInSlice returns the ends of the climbs within the slice that did not come back to the
// mode, highest first, leaving out those far below it. They start as a plain search's do: from
// the mode's mirror images and relabellings, and from far-flung points.
func (s *Structure) peaksInSlice(rng *rand.Rand, region modes.Region) ([][]float64, error) {
	// A few nats can be made up by a wider mode, and more by the scales that were held.
	const deepest = 25
	if s.marginal.t.Plan.Hierarchy.FarClimbs == 0 {
		return nil, nil
	}
	c, err := s.slice()
	if c == nil {
		return nil, err
	}
	t := c.t
	finder := modes.NewFinder(t, rng, false)
	finder.Strict = true
	top, err := finder.Learn(c)
	if err != nil {
		return nil, err
	}
	images, _, err := finder.Images(c)
	if err != nil {
		return nil, err
	}
	far := modes.FarStarts([]family.Component{c.Component}, false, region, t.Plan.Hierarchy.FarClimbs, rng)
	// A prior's spike lies at the origin.
	starts := dense.Of(images.Rows+far.Rows+1, t.Dim, slices.Concat(images.Data, far.Data, make([]float64, t.Dim)))
	for k, j := range c.scales {
		for i := 0; i < starts.Rows && c.stride[k] == 0; i++ {
			dense.Row(starts, i)[j] = s.mode.point[j]
		}
	}
	peaks, err := finder.Climb(c, starts, t.Plan.Hierarchy.ClimbSteps, 16*math.Sqrt(float64(t.Dim)))
	var points [][]float64
	for _, p := range peaks {
		if p.LogP > top-deepest {
			points = append(points, p.Point)
		}
	}
	return points, err
}
