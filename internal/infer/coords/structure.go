package coords

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Structure is what was found of a target's hierarchy: its scales, and the mode of their marginal density.
type Structure struct {
	marginal *marginal
	mode     *laplace
	// Hierarchical is false if the target has no true scale, and only a sparse Hessian.
	Hierarchical bool
}

// Mode returns the point at the mode, and each coordinate's sd there given all the others.
func (s *Structure) Mode() family.Guess {
	return family.Guess{Location: s.mode.point, Scale: s.marginal.sd}
}

// Coupled reports whether any two effects depend on each other.
func (s *Structure) Coupled() bool { return len(s.marginal.structure.Index) > 0 }

// Find returns the target's structure, or nil if it has none that can be used: if its
// Hessian is large and dense, or dense and concave, or its scales are many, or no mode was found.
func Find(t *target.Evaluator, rng *rand.Rand, region modes.Region) (*Structure, error) {
	const mostPasses = 3
	p := &prober{t: t}
	point, sd := region.Centre(), slices.Clone(region.Scale)
	if guess, err := modes.NewFinder(t, rng, false).Curvature(point, sd); err != nil {
		return nil, err
	} else if guess != nil {
		sd = guess.Scale
	}
	var scales []int
	// Entries of the Hessian can be lost in rounding far from the mass, so the pattern is checked at the mode.
	for range mostPasses {
		point = slices.Clone(point)
		for j := range point {
			point[j] += min(sd[j], region.Scale[j]) * (2*rng.Float64() - 1)
		}
		form, err := findSparsity(p, rng, point, sd, t.Plan.Hierarchy.MostEntries)
		if form == nil {
			return nil, err
		}
		if scales, err = strongScales(p, form, scales, point, slices.Clone(sd), t.Plan.Hierarchy.MostScales+1); err != nil {
			return nil, err
		}
		if len(scales) == 0 && form.isDense() && len(form.pattern.Index)/2 > t.Plan.Hierarchy.CheapEntries {
			return nil, nil
		}
		s, err := splitAtMode(p, rng, form, scales, point, sd, region.Scale)
		if s == nil {
			return nil, err
		}
		if complete, err := s.marginal.explains(rng, s.mode.point, sd); complete || err != nil {
			return s, err
		}
		scales, point = s.marginal.scales, s.mode.point
	}
	return nil, nil
}

// splitAtMode climbs to the mode of the scales' marginal density, adding the scales that it meets on the way.
func splitAtMode(p *prober, rng *rand.Rand, form *sparsity, scales []int, point, sd, guess []float64) (*Structure, error) {
	const mostWeak = 4
	most, dim := p.t.Plan.Hierarchy.MostScales, len(point)
	width, weak, strong := slices.Clone(guess), 0, len(scales) > 0
	for len(scales) <= most {
		s := newSplit(p, form, scales, sd)
		if s == nil {
			return nil, nil
		}
		s.watchful = true
		m := &marginal{split: s, tilt: make([]float64, len(scales)), width: gather(width, scales)}
		mode, err := m.climb(point)
		if scatter(width, scales, m.width); mode != nil {
			point = mode.point
		}
		var missed missedScale
		if errors.As(err, &missed) {
			scales, strong = append(scales, missed.coordinate), true
			continue
		}
		if mode == nil || err != nil {
			return nil, err
		}
		s.watchful = false
		// Every coefficient of a logistic regression bends the others a little, and none is a scale.
		if form.isDense() && !strong {
			return nil, nil
		}
		more, err := weakScales(s, rng, point)
		if err != nil {
			return nil, err
		}
		if more = more[:min(len(more), mostWeak-weak, most-len(scales))]; len(more) == 0 && len(scales) > 0 {
			return &Structure{marginal: m, mode: mode, Hierarchical: strong || weak > 0}, nil
		}
		if weak += len(more); len(more) == 0 {
			// The map needs a scale, and any coordinate serves. The last has the most neighbours.
			more = s.coordinates[dim-1:]
		}
		scatter(width, more, gather(sd, more))
		scales = append(scales, more...)
	}
	return nil, nil
}

// OtherMode returns a point at another mode with mass, or nil if it finds none. One map
// cannot serve two modes. It climbs from the user's points, from the mode's image under
// any symmetry that shows at the origin, and from far-flung effects.
func (s *Structure) OtherMode(rng *rand.Rand, region modes.Region) ([]float64, error) {
	const negligible, far = 10, 10
	m := *s.marginal
	starts := slices.Clone(region.Points[min(len(region.Points), 1):])
	if image, err := s.symmetricImage(); err != nil {
		return nil, err
	} else if image != nil {
		starts = append(starts, image)
	}
	scatterings := 0
	if m.curved {
		scatterings = 2
	}
	for k := range len(starts) + scatterings {
		var other *laplace
		var err error
		if m.width = slices.Clone(s.marginal.width); k < len(starts) {
			other, err = m.climb(starts[k])
		} else {
			start := slices.Clone(s.mode.point)
			for _, j := range m.coordinates {
				start[j] = float64(2*(k%2)-1)*start[j] + far*m.sd[j]*rng.NormFloat64()
			}
			other, err = m.conditionalMode(start)
		}
		if err != nil {
			return nil, err
		}
		if m.height(other) > m.height(s.mode)-negligible {
			if apart, err := s.apart(other); apart || err != nil {
				return other.point, err
			}
		}
	}
	return nil, nil
}

// apart reports whether a valley lies between the mode and another.
func (s *Structure) apart(other *laplace) (bool, error) {
	const valley = 2
	m := s.marginal
	near := true
	for j, v := range other.point {
		near = near && math.Abs(v-s.mode.point[j]) < m.sd[j]
	}
	if near {
		return false, nil
	}
	middle := floats.AddTo(make([]float64, len(other.point)), other.point, s.mode.point)
	floats.Scale(0.5, middle)
	if slices.Equal(gather(other.point, m.scales), gather(s.mode.point, m.scales)) {
		var logp [3]float64
		err := m.around(middle, 3, func(i int, point []float64) { copy(point, [][]float64{middle, other.point, s.mode.point}[i]) },
			func(i int, v float64, _ []float64) { logp[i] = v })
		return !(logp[0] > min(logp[1], logp[2])-valley), err
	}
	between, err := m.conditionalMode(middle)
	return m.height(between) < min(m.height(other), m.height(s.mode))-valley, err
}

// symmetricImage returns the mode with signs flipped and labels swapped, if that is about
// as high. At the origin, a coordinate whose sign is free has no slope, and those that can
// change places have the same slope.
func (s *Structure) symmetricImage() ([]float64, error) {
	const mostLabels = 8
	p, mode := s.marginal.prober, s.mode.point
	grad := make([]float64, len(mode))
	atOrigin, err := p.at(grad, make([]float64, len(mode)))
	if err != nil || !dense.Finite(atOrigin) {
		return nil, err
	}
	bySlope := make(map[float32][]int)
	for j, g := range grad {
		if math.Abs(g)*s.marginal.sd[j] < 1e-11 {
			g = 0
		}
		bySlope[float32(g)] = append(bySlope[float32(g)], j)
	}
	images := [][]float64{mode, slices.Clone(mode), slices.Clone(mode)}
	for slope, class := range bySlope {
		for k, j := range class {
			if slope == 0 {
				images[1][j], images[2][j] = -mode[j], -mode[j]
			} else if len(class) <= mostLabels {
				images[2][j] = mode[class[(k+1)%len(class)]]
			}
		}
	}
	var logp [3]float64
	err = p.around(mode, 3, func(i int, point []float64) { copy(point, images[i]) }, func(i int, v float64, _ []float64) { logp[i] = v })
	for i := 1; i < 3; i++ {
		distance := 0.0
		for j, v := range images[i] {
			distance += math.Pow((v-mode[j])/s.marginal.sd[j], 2)
		}
		// On the mode's own hill, the image would be distance/2 lower.
		if distance > 16 && logp[0]-logp[i] < min(distance/20, 10+0.2*math.Abs(logp[0]-atOrigin)) {
			return images[i], err
		}
	}
	return nil, err
}
