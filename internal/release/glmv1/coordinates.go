package glmv1

import (
	"slices"

	"github.com/boostvi/boostvi/internal/store/jsonform"
)

type (
	number = jsonform.Number
	list   = jsonform.List
)

// coordinates is all that the model takes from the pilot. docs/format.md describes its JSON.
type coordinates struct {
	// Noise is the pilot's sigma or dispersion, and Information the sum over the rows of theirs.
	Noise       number `json:"noise"`
	Information number `json:"information"`
	// Block is b̂.
	Block list                       `json:"block,omitempty"`
	Basis basis                      `json:"basis,omitzero"`
	Terms jsonform.Records[estimate] `json:"terms"`
}

// estimate is the pilot's estimate for one term. An inner term has only its sd here.
type estimate struct {
	SD        number `json:"sd"`
	Value     list   `json:"value,omitempty"`
	Curvature list   `json:"curvature,omitempty"`
	// Cross is the curvature between the levels and the block, one row for each level.
	Cross    list `json:"cross,omitempty"`
	Skewness list `json:"skewness,omitempty"`
}

// coordinates ends the pilot's use, since it integrates terms out in place.
func (p *pilot) coordinates() *coordinates {
	c := &coordinates{Noise: number(p.noise), Block: p.block}
	for _, w := range p.information {
		c.Information += number(w)
	}
	if p.integrateOuter(); p.size > 0 {
		c.Basis = p.newBasis()
	}
	for _, e := range p.effects {
		c.Terms = append(c.Terms, estimate{SD: number(e.sd)})
	}
	for _, e := range p.outer {
		at := &c.Terms[e.place]
		if at.Value, at.Curvature = e.value, e.curvature; p.size > 0 {
			at.Cross = e.cross.RawMatrix().Data
		}
		if p.isSkewed(e.term) {
			at.Skewness = p.skewness(e)
		}
	}
	return c
}

// numbers counts the values in the matrices and lists that can be long.
func (c *coordinates) numbers() int {
	n := len(c.Basis.Directions)
	for _, t := range c.Terms {
		n += len(t.Value) + len(t.Curvature) + len(t.Cross) + len(t.Skewness)
	}
	return n
}

// suit reports whether every list has the length that the regression calls for.
func (c *coordinates) suit(s *spec) bool {
	b := &c.Basis
	if len(c.Terms) != len(s.terms) || len(c.Block) != s.size || len(b.Directions) != s.size*s.size {
		return false
	}
	for _, t := range s.outerTerms {
		at := c.Terms[t.place]
		if len(at.Value) != t.levels || len(at.Curvature) != t.levels || len(at.Cross) != t.levels*s.size ||
			s.isSkewed(t) && len(at.Skewness) != t.levels {
			return false
		}
	}
	if s.size == 0 || !s.hasScales() {
		return true
	}
	byDirection := append([]list{b.Noise}, b.Outer...)
	for _, from := range append([]source{b.Prior, b.Data}, b.Inner...) {
		byDirection = append(byDirection, from.Precision, from.Gradient)
	}
	return len(b.Inner) == len(s.innerTerms) && len(b.Outer) == len(s.outerTerms) &&
		!slices.ContainsFunc(byDirection, func(l list) bool { return len(l) != s.size })
}
