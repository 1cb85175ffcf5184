package coords

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
)

// Structure is what was found of a target's hierarchy: its scales, and the mode of their marginal density.
type Structure struct {
	marginal *marginal
	mode     *laplace
	form     *sparsity
	// Hierarchical is false if the target has no true scale, and only a sparse Hessian.
	Hierarchical bool
}

// Mode returns the point at the mode, and each coordinate's sd there given all the others.
func (s *Structure) Mode() family.Guess {
	return family.Guess{Location: s.mode.point, Scale: s.marginal.sd}
}

// Coupled reports whether any two effects depend on each other.
func (s *Structure) Coupled() bool { return len(s.marginal.structure.Index) > 0 }

// WithScales returns the structure with those effects among the scales too, or nil if that has no mode.
func (s *Structure) WithScales(rng *rand.Rand, effects []int) (*Structure, error) {
	m := s.marginal
	width := slices.Clone(m.sd)
	scatter(width, m.scales, m.width)
	wider, err := splitAtMode(m.prober, rng, s.form, slices.Concat(m.scales, effects), s.mode.point, slices.Clone(m.sd), width)
	if _, missed := err.(missedEntries); missed || err == errManyScales {
		err = nil
	}
	return wider, err
}

// IsScale reports whether a coordinate of the target is a scale.
func (s *Structure) IsScale(j int) bool { return slices.Contains(s.marginal.scales, j) }

// Find returns the target's structure, or nil if it has none that can be used: if its
// Hessian is large and dense, or dense and concave, or no mode was found.
//
// If the scales are too many, they may be the elements of some vector, such as each
// group's own sd. Given the scales above them, such elements are as near normal as
// effects are, so the search is made again with them left among the effects.
func Find(t *target.Evaluator, rng *rand.Rand, region modes.Region) (*Structure, error) {
	s, err := find(t, rng, region, false)
	if err == errManyScales {
		s, err = find(t, rng, region, true)
	}
	if err == errManyScales {
		err = nil
	}
	return s, err
}

var errManyScales = errors.New("the scales are too many")

func find(t *target.Evaluator, rng *rand.Rand, region modes.Region, barElements bool) (*Structure, error) {
	const mostPasses = 4
	p := &prober{t: t}
	first, firstSD, err := gentleStart(p, rng, region)
	if err != nil {
		return nil, err
	}
	point, sd, doubted := first, slices.Clone(firstSD), false
	var scales []int
	// Entries of the Hessian can be lost in rounding far from the mass, so the pattern is checked
	// at the mode, and wherever the lack of some could pass for a scale.
	for pass := range mostPasses {
		point, p.doubtsPattern = slices.Clone(point), pass < mostPasses-2
		for j := range point {
			point[j] += min(sd[j], region.Scale[j]) * (2*rng.Float64() - 1)
		}
		s, err := splitAround(p, rng, scales, point, sd, region.Scale, barElements)
		if missed, ok := err.(missedEntries); ok {
			scales, point, doubted = nil, missed.point, true
			continue
		} else if s == nil && err == nil && doubted {
			// The place that raised the doubt was a worse one to look from.
			scales, point, sd, doubted = nil, first, slices.Clone(firstSD), false
			continue
		} else if s == nil {
			return nil, err
		}
		c, err := s.marginal.at(s.mode.point, sd)
		if c == nil {
			return nil, err
		}
		if complete, err := s.marginal.explains(c, s.mode.point, sd); complete || err != nil {
			return s, err
		}
		scales, point, doubted = s.marginal.scales, s.mode.point, false
	}
	return nil, nil
}

// splitAround finds the pattern and any further strong scales at point, and then the mode.
func splitAround(p *prober, rng *rand.Rand, scales []int, point, sd, guess []float64, barElements bool) (*Structure, error) {
	limits := p.t.Plan.Hierarchy
	form, err := findSparsity(p, rng, point, sd, limits.MostEntries)
	if form == nil {
		return nil, err
	}
	if barElements {
		if form.barElements(); !slices.Contains(form.barred, true) {
			return nil, nil
		}
	}
	if scales, err = strongScales(p, form, scales, point, slices.Clone(sd), limits.MostScales+1); err != nil {
		return nil, err
	}
	if len(scales) == 0 && form.isDense() && len(form.pattern.Index)/2 > limits.CheapEntries {
		return nil, nil
	}
	return splitAtMode(p, rng, form, scales, point, sd, guess)
}

// splitAtMode climbs to the mode of the scales' marginal density, adding the scales that it meets on the way.
func splitAtMode(p *prober, rng *rand.Rand, form *sparsity, scales []int, point, sd, guess []float64) (*Structure, error) {
	const mostWeak = 4
	most, dim := p.t.Plan.Hierarchy.MostScales, len(point)
	width, weak, strong := slices.Clone(guess), 0, len(scales) > 0
	for hasty := true; len(scales) <= most; {
		s := newSplit(p, form, scales, sd)
		if s == nil {
			return nil, nil
		}
		s.watchful = true
		m := &marginal{split: s, tilt: make([]float64, len(scales)), width: gather(width, scales)}
		// With a weak scale among the effects, no Hessian can be recalled from a span.
		// So where they are dear, the first look for one comes before the climb.
		early, reach := hasty && strong && s.isDear(), m.climb
		if early {
			reach = m.foothold
		}
		mode, err := reach(point)
		if scatter(width, scales, m.width); mode != nil {
			point = mode.point
		}
		var missed missedScales
		if errors.As(err, &missed) {
			scales, strong = append(scales, missed...), true
			continue
		}
		if mode == nil || err != nil {
			return nil, err
		}
		s.watchful, hasty = false, false
		// Every coefficient of a logistic regression bends the others a little, and none is a scale.
		if form.isDense() && !strong {
			return nil, nil
		}
		more, err := weakScales(s, rng, mode)
		if err != nil {
			return nil, err
		}
		if more = more[:min(len(more), mostWeak-weak, most-len(scales))]; len(more) == 0 && early {
			continue
		} else if len(more) == 0 && len(scales) > 0 {
			return &Structure{marginal: m, mode: mode, form: form, Hierarchical: strong || weak > 0}, nil
		}
		if weak += len(more); len(more) == 0 {
			// The map needs a scale, and any coordinate serves. The last has the most neighbours.
			more = s.coordinates[dim-1:]
		}
		scatter(width, more, gather(sd, more))
		scales = append(scales, more...)
	}
	return nil, errManyScales
}
