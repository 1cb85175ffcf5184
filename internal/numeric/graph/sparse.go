package graph

import (
	"slices"

	"github.com/boostvi/boostvi/internal/simd"
)

// Sparse is a constant matrix stored by compressed rows.
type Sparse struct {
	cols    int
	starts  []int // of each row among the entries, and then their number
	columns []int32
	values  []float64
	ones    bool // whether every value is 1; values is then only as long as the longest row
	// scattered means that most entries lie outside the columns that lanes could keep in cache.
	scattered bool
}

// scatteredLanes is the width at which a scattered matrix runs best: each miss of the cache then serves four draws.
const scatteredLanes = 4

// NewSparse returns the matrix with values[k] at (i[k], j[k]). Values at one place add up.
func NewSparse(rows, cols int, i, j []int, values []float64) *Sparse {
	order, starts := countingSort(i, rows)
	s := &Sparse{cols: cols, starts: make([]int, rows+1), columns: make([]int32, 0, len(i)), values: make([]float64, 0, len(i))}
	for row := range rows {
		for _, k := range order[starts[row]:starts[row+1]] {
			if values[k] != 0 {
				s.columns, s.values = append(s.columns, int32(j[k])), append(s.values, values[k])
			}
		}
		s.starts[row+1] = len(s.columns)
	}
	s.ones = !slices.ContainsFunc(s.values, func(c float64) bool { return c != 1 })
	if s.ones {
		longest := 0
		for row := range rows {
			longest = max(longest, s.starts[row+1]-s.starts[row])
		}
		s.values = slices.Clone(s.values[:longest])
	}
	counts, cached := make([]int, cols), 0
	for _, column := range s.columns {
		counts[column]++
	}
	slices.Sort(counts)
	for _, count := range counts[max(cols-4*largestCached, 0):] {
		cached += count
	}
	s.scattered = 2*cached < len(s.columns)
	return s
}

// Times returns s·x, for a vector x.
func (s *Sparse) Times(x *Node) *Node {
	return dataProduct{data: simd.Matrix{Rows: len(s.starts) - 1, Cols: s.cols}, sparse: s, cols: 1}.apply(x)
}

// valuesOf returns the values of some entries of one row.
func (s *Sparse) valuesOf(from, to int) []float64 {
	if s.ones {
		return s.values[:to-from]
	}
	return s.values[from:to]
}

func (s *Sparse) entries() int { return s.starts[len(s.starts)-1] - s.starts[0] }

func (s *Sparse) hasEmptyRow() bool {
	for i, end := range s.starts[1:] {
		if end == s.starts[i] {
			return true
		}
	}
	return false
}

// rowsAt returns the matrix of the given rows, which shares s's storage if they are consecutive.
func (s *Sparse) rowsAt(index []int) *Sparse {
	part := *s
	if consecutive(index) {
		part.starts = s.starts[index[0]:][:len(index)+1]
		return &part
	}
	part.starts, part.columns, part.values = make([]int, len(index)+1), nil, nil
	for i, row := range index {
		from, to := s.starts[row], s.starts[row+1]
		part.columns, part.values = append(part.columns, s.columns[from:to]...), append(part.values, s.valuesOf(from, to)...)
		part.starts[i+1] = len(part.columns)
	}
	return &part
}

// multiplySparse adds the step that sets dst to some rows of s times src or, going back,
// adds to dst their transpose times src. The rows are count from first, or else those picked.
func (b *binder) multiplySparse(back bool, dst []float64, s *Sparse, src []float64, rows func() (first, count int, picked []int)) {
	add, flush := b.sparseEntries(back, dst, s, src)
	b.do(func() {
		first, count, picked := rows()
		if !back {
			clear(dst[:count*b.width])
		}
		for i := range count {
			row := first + i
			if picked != nil {
				row = picked[i]
			}
			add(i, s.starts[row], s.starts[row+1])
		}
		flush()
	})
}

func fourAt(lanes []float64, i int) *[4]float64 { return (*[4]float64)(lanes[4*i : 4*i+4]) }

// sparseEntries returns a function that multiplies in some entries of s as those of row i,
// and one that finishes the work. With lanes, the entries queue up for a tile's worth of
// gathering, scaling and scattering.
func (b *binder) sparseEntries(back bool, dst []float64, s *Sparse, src []float64) (add func(i, from, to int), flush func()) {
	switch {
	case b.width == 1 && back:
		return func(i, from, to int) {
			values, adjoint := s.valuesOf(from, to), src[i]
			for k, column := range s.columns[from:to] {
				dst[column] += values[k] * adjoint
			}
		}, func() {}
	case b.width == 1:
		return func(i, from, to int) {
			values, sum := s.valuesOf(from, to), 0.0
			for k, column := range s.columns[from:to] {
				sum += values[k] * src[column]
			}
			dst[i] = sum
		}, func() {}
	case b.width == scatteredLanes && back:
		return func(i, from, to int) {
			values, a := s.valuesOf(from, to), *fourAt(src, i)
			for k, column := range s.columns[from:to] {
				value, sum := values[k], fourAt(dst, int(column))
				sum[0], sum[1], sum[2], sum[3] = sum[0]+value*a[0], sum[1]+value*a[1], sum[2]+value*a[2], sum[3]+value*a[3]
			}
		}, func() {}
	case b.width == scatteredLanes:
		return func(i, from, to int) {
			var a, b, c, d float64
			values := s.valuesOf(from, to)
			for k, column := range s.columns[from:to] {
				value, x := values[k], fourAt(src, int(column))
				a, b, c, d = a+value*x[0], b+value*x[1], c+value*x[2], d+value*x[3]
			}
			*fourAt(dst, i) = [4]float64{a, b, c, d}
		}, func() {}
	}
	lanes, width, room := &b.table.Lanes, b.width, tileValues/b.width
	terms, factors := b.allocate(tileValues), b.allocate(tileValues)
	rows, columns, values, queued := make([]int, room), make([]int, room), make([]float64, room), 0
	read, written := columns, rows
	if back {
		read, written = rows, columns
	}
	flush = func() {
		if queued == 0 {
			return
		}
		terms := terms[:queued*width]
		lanes.Gather(terms, src, read[:queued], width)
		if !s.ones {
			lanes.Spread(factors, values[:queued], width)
			lanes.Mul(terms, terms, factors)
		}
		lanes.Scatter(dst, terms, written[:queued], width)
		queued = 0
	}
	return func(i, from, to int) {
		for k, value := range s.valuesOf(from, to) {
			rows[queued], columns[queued], values[queued] = i, int(s.columns[from+k]), value
			if queued++; queued == room {
				flush()
			}
		}
	}, flush
}
