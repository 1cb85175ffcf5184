package coords

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
	"github.com/boostvi/boostvi/internal/simd"
)

// sparsity is the form of the target's Hessian: sparse, plus a few terms of rank one.
type sparsity struct {
	pattern  sparse.Pattern
	rankOnes []rankOne
	// barred marks the coordinates that may not be scales.
	barred []bool
}

func (s *sparsity) isDense() bool {
	n := s.pattern.Len()
	return 4*len(s.pattern.Index) > 3*n*(n-1)
}

// barElements bars the coordinates that look like elements of a vector: those in a long run
// with about as many neighbours each, and those few. Where they are many, as a factor's
// loadings' are, the joint mode of the effects is too biased to build on.
func (s *sparsity) barElements() {
	const longRun, alike = 8, 1.5
	degree := func(j int) float64 { return float64(len(s.pattern.Row(j))) }
	for lo, hi := 0, 1; hi <= len(s.barred); hi++ {
		if hi < len(s.barred) && degree(hi) <= alike*degree(hi-1) && degree(hi-1) <= alike*degree(hi) {
			continue
		}
		for j := lo; j < hi && hi-lo >= longRun && 8*degree(j) <= float64(len(s.barred)); j++ {
			s.barred[j] = true
		}
		lo = hi
	}
}

// sparsityProbe finds which entries of the gradient move with which coordinates.
type sparsityProbe struct {
	*prober
	point, step []float64
	// base is the gradient at point, in each row of a batch. Probes go in whole batches,
	// so an entry that does not depend on a probe keeps its bits.
	base     simd.Matrix
	rankOnes []rankOne
	// failed is set if a probe left the target's support.
	failed bool
}

// findSparsity probes the gradient at point, by steps of about the given sizes. It
// returns nil if the Hessian has over most entries off its diagonal.
func findSparsity(p *prober, rng *rand.Rand, point, size []float64, most int) (*sparsity, error) {
	dim := len(point)
	s := &sparsityProbe{prober: p, point: point, step: make([]float64, dim), base: dense.New(probeRows, dim)}
	for j, v := range point {
		// Unequal steps keep two changes from cancelling.
		s.step[j] = (v + max(0.05*size[j], 1e-9*math.Abs(v))*(1+rng.Float64())*randomSign(rng)) - v
	}
	err := p.around(point, probeRows, func(int, []float64) {}, func(i int, _ float64, grad []float64) { copy(dense.Row(s.base, i), grad) })
	if err != nil {
		return nil, err
	}
	if dim*(dim-1)/2 > p.t.Plan.Hierarchy.CheapEntries {
		if entries, err := s.removeRankOnes(rng); err != nil || entries > min(most, max(p.t.Plan.Hierarchy.DenseEntries, dim*dim/16)) {
			return nil, err
		}
	}
	pattern, err := s.bisect(most)
	if pattern.Start == nil || s.failed {
		return nil, err
	}
	return &sparsity{pattern, s.witnessed(pattern), make([]bool, dim)}, nil
}

// respond moves each group of coordinates in turn, and hands use the change in the
// gradient, less that of the known terms of rank one. It is exactly 0 where there is none.
func (s *sparsityProbe) respond(groups [][]int, use func(group int, change []float64)) error {
	padded := (len(groups) + probeRows - 1) / probeRows * probeRows
	return s.around(s.point, padded, func(g int, point []float64) {
		if g < len(groups) {
			for _, j := range groups[g] {
				point[j] += s.step[j]
			}
		}
	}, func(g int, logp float64, change []float64) {
		if g >= len(groups) {
			return
		}
		s.failed = s.failed || !dense.Finite(logp)
		base := dense.Row(s.base, g%probeRows)
		floats.Sub(change, base)
		for _, r := range s.rankOnes {
			var along, squares float64
			for _, j := range groups[g] {
				part := r.size * r.direction[j] * s.step[j]
				along, squares = along+part, squares+part*part
			}
			rounding := agreement * math.Sqrt(squares)
			for i, v := range r.direction {
				if v != 0 && squares > 0 {
					if change[i] += along * v; math.Abs(change[i]) < rounding*math.Abs(v)+1e-13*math.Abs(base[i]) {
						change[i] = 0
					}
				}
			}
		}
		use(g, change)
	})
}

// bisect finds the pattern by group testing, in about log(dim) probes for each entry of a
// typical row. Each row keeps the blocks of coordinates that it may depend on. The blocks
// are split again and again, and those that no row shares are probed together (Griewank
// and Mitev, 2002). A row with very many blocks is a hub: its column is probed alone, which
// by symmetry gives the row. The pattern is empty if it has over most entries.
func (s *sparsityProbe) bisect(most int) (sparse.Pattern, error) {
	const branching = 4
	dim := len(s.point)
	suspects, isHub := make([][]int32, dim), make([]bool, dim)
	for i := range suspects {
		suspects[i] = []int32{0}
	}
	var hubs []int
	width := 1
	for width < dim {
		width *= branching
	}
	for colours := 0; width > 1; {
		parts := branching
		// Splitting gains nothing once most blocks need a probe of their own.
		if blocks := (dim + width - 1) / width; dim <= 4*probeRows || blocks > 4*probeRows && 2*colours > blocks {
			parts = width
		}
		width /= parts
		var colour []int
		colour, colours = colourColumns(suspects, (dim+width*parts-1)/(width*parts))
		groups := make([][]int, colours*parts)
		for j := range dim {
			if block := j / width; !isHub[j] {
				g := colour[block/parts]*parts + block%parts
				groups[g] = append(groups[g], j)
			}
		}
		moved, err := s.movedRows(groups)
		if err != nil {
			return sparse.Pattern{}, err
		}
		degrees, total := make([]int, dim), 0
		for i, blocks := range suspects {
			var finer []int32
			for _, block := range blocks {
				for part := range parts {
					if m := moved[colour[block]*parts+part]; m != nil && m[i/64]>>(i%64)&1 == 1 && (int(block)*parts+part)*width < dim {
						finer = append(finer, block*int32(parts)+int32(part))
					}
				}
			}
			suspects[i], degrees[i], total = finer, len(finer), total+len(finer)
		}
		if total > 2*most+dim {
			return sparse.Pattern{}, nil
		}
		if width > 1 {
			limit := hubThreshold(degrees, branching)
			for i, degree := range degrees {
				if degree > limit {
					isHub[i], suspects[i], hubs = true, nil, append(hubs, i)
				}
			}
		}
	}
	err := s.respond(slices.Collect(slices.Chunk(hubs, 1)), func(h int, change []float64) {
		for i, v := range change {
			if v != 0 {
				suspects[hubs[h]] = append(suspects[hubs[h]], int32(i))
			}
		}
	})
	return sparse.NewPattern(dim, func(yield func(int, int) bool) {
		for i, columns := range suspects {
			for _, j := range columns {
				yield(i, int(j))
			}
		}
	}), err
}

// movedRows returns, for each group that is not empty, one bit for each entry of the gradient.
func (s *sparsityProbe) movedRows(groups [][]int) ([][]uint64, error) {
	var used []int
	var probes [][]int
	for g, group := range groups {
		if group != nil {
			used, probes = append(used, g), append(probes, group)
		}
	}
	moved := make([][]uint64, len(groups))
	return moved, s.respond(probes, func(g int, change []float64) {
		bits := make([]uint64, (len(change)+63)/64)
		for i, v := range change {
			if v != 0 {
				bits[i/64] |= 1 << (i % 64)
			}
		}
		moved[used[g]] = bits
	})
}

// hubThreshold returns the degree above which rows are better probed alone, at one probe
// each, when the rest cost so many probes for each unit of their largest degree.
func hubThreshold(degrees []int, probesPerDegree int) int {
	sorted := slices.Sorted(slices.Values(degrees))
	best, least := 0, math.MaxInt
	for i, degree := range sorted {
		if cost := len(sorted) - 1 - i + probesPerDegree*degree; cost <= least {
			best, least = degree, cost
		}
	}
	return best
}

// colourColumns gives each of n columns a colour, so that no row holds two of one colour
// (Curtis, Powell and Reid, 1974). It also returns the number of colours.
func colourColumns(rows [][]int32, n int) (colour []int, colours int) {
	rowsOf := make([][]int32, n)
	for i, row := range rows {
		for _, j := range row {
			rowsOf[j] = append(rowsOf[j], int32(i))
		}
	}
	// taken holds one bit for each colour that a row has so far.
	colour, taken := make([]int, n), make([][]uint64, len(rows))
	var union []uint64
	for j, own := range rowsOf {
		union = append(union[:0], make([]uint64, colours/64+1)...)
		for _, i := range own {
			for w, word := range taken[i] {
				union[w] |= word
			}
		}
		w := slices.IndexFunc(union, func(word uint64) bool { return word != math.MaxUint64 })
		colour[j] = 64*w + bits.TrailingZeros64(^union[w])
		colours = max(colours, colour[j]+1)
		for _, i := range own {
			taken[i] = append(taken[i], make([]uint64, max(w+1-len(taken[i]), 0))...)
			taken[i][w] |= 1 << (colour[j] % 64)
		}
	}
	return colour, colours
}
