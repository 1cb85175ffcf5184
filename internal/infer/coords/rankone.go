package coords

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
)

// rankOne is a term size·v·vᵀ of minus the Hessian, as a soft sum to zero adds to a spatial field's.
type rankOne struct {
	direction []float64
	size      float64
	// The entry (witness, column) of the Hessian holds this term alone, so it gives the size at any point.
	column, witness int
}

// agreement is the relative difference within which two measured entries are the same.
const agreement = 1e-4

// removeRankOnes looks at a few columns of the Hessian for terms of rank one, which
// would make it dense. It returns a high estimate of the number of entries that are left.
func (s *sparsityProbe) removeRankOnes(rng *rand.Rand) (entries int, err error) {
	const mostTerms, longColumn = 4, 64
	dim := len(s.point)
	picked := rng.Perm(dim)[:probeRows]
	for {
		columns, err := s.columns(picked)
		if err != nil {
			return 0, err
		}
		lengths, found := make([]int, len(columns)), false
		for k, column := range columns {
			lengths[k] = floats.Count(func(v float64) bool { return v != 0 }, column)
		}
		if k := slices.Index(lengths, slices.Max(lengths)); lengths[k] > longColumn && len(s.rankOnes) < mostTerms {
			if found, err = s.tryRankOne(rng, picked[k], columns[k]); err != nil {
				return 0, err
			}
		}
		if !found {
			// One long column may be a hub, of which there are few.
			slices.Sort(lengths)
			return lengths[len(lengths)*3/4] * dim / 2, nil
		}
	}
}

// columns returns those of minus the Hessian.
func (s *sparsityProbe) columns(of []int) ([][]float64, error) {
	columns := make([][]float64, len(of))
	return columns, s.respond(slices.Collect(slices.Chunk(of, 1)), func(k int, change []float64) {
		columns[k] = floats.ScaleTo(make([]float64, len(change)), -1/s.step[of[k]], change)
	})
}

// tryRankOne adds the term that explains a long column, if others in its support are
// multiples of it but for a few entries. Medians see past those.
func (s *sparsityProbe) tryRankOne(rng *rand.Rand, j int, column []float64) (found bool, err error) {
	var support []int
	for i, v := range column {
		if v != 0 && i != j {
			support = append(support, i)
		}
	}
	rng.Shuffle(len(support), func(a, b int) { support[a], support[b] = support[b], support[a] })
	picked := support[:probeRows]
	others, err := s.columns(picked)
	if err != nil {
		return false, err
	}
	ratios := make([]float64, len(support))
	for _, other := range others {
		for at, i := range support {
			ratios[at] = column[i] / other[i]
		}
		floats.Scale(median(ratios), other)
	}
	r := rankOne{direction: make([]float64, len(column))}
	entries, agreed := make([]float64, len(others)), 0
	for _, i := range append(support, j) {
		for k, other := range others {
			entries[k] = other[i]
		}
		v := median(entries)
		if 2*floats.Count(func(e float64) bool { return math.Abs(e-v) < agreement*math.Abs(v) }, entries) > len(entries) {
			r.direction[i], agreed = v, agreed+1
		}
	}
	// A sum has equal entries, and their median is far more accurate than any one.
	for at, i := range support {
		ratios[at] = math.Abs(r.direction[i])
	}
	common := median(ratios)
	for i, v := range r.direction {
		if math.Abs(math.Abs(v)-common) < 2*agreement*common {
			r.direction[i] = math.Copysign(common, v)
		}
	}
	// The direction is size·v_j·v, so with that for v the size is 1/v_j.
	if r.size = 1 / r.direction[j]; 10*agreed < 9*len(support) || !(r.size > 0 && dense.Finite(r.size)) {
		return false, nil
	}
	r.column = j
	s.rankOnes = append(s.rankOnes, r)
	return true, nil
}

// witnessed returns the terms that have an entry outside the pattern, each with that witness.
func (s *sparsityProbe) witnessed(p sparse.Pattern) (terms []rankOne) {
	for _, r := range s.rankOnes {
		for i, v := range r.direction {
			if _, linked := p.Find(i, r.column); v != 0 && i != r.column && !linked {
				r.witness = i
				terms = append(terms, r)
				break
			}
		}
	}
	return terms
}

// median reorders x.
func median(x []float64) float64 {
	slices.Sort(x)
	return x[len(x)/2]
}
