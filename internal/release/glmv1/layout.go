package glmv1

import (
	"cmp"
	"slices"
)

// The most columns, and the most levels of the smaller groupings, whose joint curvature is worked out.
const (
	maxBlockColumns = 400
	maxBlockLevels  = 200
)

// layout says what is in the block. It depends on counts alone, so it is never saved.
type layout struct {
	slopes                 int     // columns in the block: all or none
	fixed, size            int     // the block's length without and with its levels
	innerTerms, outerTerms []*term // in order of increasing size
}

// term is one grouping's set of intercepts.
type term struct {
	place  int // among the groupings
	levels int
	index  []int // each row's level
	prior  Prior // of the sd

	first    int   // the first level's place in the block, if it is inner
	parent   *term // the largest outer term in which this outer one is nested
	parentOf []int // the parent's level for each of this one's
}

func (s *spec) layOut() {
	if s.columns() <= maxBlockColumns {
		s.slopes = s.columns()
	}
	s.fixed = s.firstSlope() + s.slopes
	s.size = s.fixed
	bySize := slices.SortedStableFunc(slices.Values(s.terms), func(a, b *term) int { return cmp.Compare(a.levels, b.levels) })
	for k, t := range bySize {
		levels := s.size - s.fixed + t.levels
		if k < len(bySize)-1 && levels <= maxBlockLevels && levels*bySize[len(bySize)-1].levels <= max(16*len(s.Y), 1<<16) {
			t.first, s.size, s.innerTerms = s.size, s.size+t.levels, append(s.innerTerms, t)
			continue
		}
		for _, smaller := range s.outerTerms {
			if parentOf := t.nesting(smaller); parentOf != nil {
				t.parent, t.parentOf = smaller, parentOf
			}
		}
		s.outerTerms = append(s.outerTerms, t)
	}
}

// nesting returns the level of other in which each of t's lies, or nil if some level lies in two.
func (t *term) nesting(other *term) []int {
	parentOf := slices.Repeat([]int{-1}, t.levels)
	for i, level := range t.index {
		if parentOf[level] >= 0 && parentOf[level] != other.index[i] {
			return nil
		}
		parentOf[level] = other.index[i]
	}
	return parentOf
}

// hasScales reports whether the block's precision depends on any scale.
func (s *spec) hasScales() bool { return len(s.terms) > 0 || s.family.identityLink() }

// isSkewed reports whether the term's coordinates are bent to its levels' skewness.
func (s *spec) isSkewed(t *term) bool {
	return t == s.outerTerms[len(s.outerTerms)-1] && !s.family.identityLink()
}
