package sparse

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// Structure is the pattern of a Cholesky factor. Column j has entries below the diagonal
// in the rows Index[Start[j]:Start[j+1]], in increasing order.
type Structure struct {
	Pattern
	// The columns from Dense on are full, and are factorised as a dense matrix.
	Dense int
}

// Analyse returns the structure of the factor of p, whose rows are eliminated as they
// stand. Column j holds p's own entries and those of its children in the elimination
// tree. Where the last columns are mostly full, they are filled up.
func Analyse(p Pattern) *Structure {
	n := p.Len()
	s := &Structure{Pattern: Pattern{Start: make([]int, n+1)}, Dense: n}
	// A column's children are a linked list, in which 0 is the end and j+1 is column j.
	firstChild, sibling, seen := make([]int, n), make([]int, n), make([]int, n)
	for j := range n {
		if j < s.Dense {
			add := func(rows []int32) {
				for _, i := range rows {
					if int(i) > j && seen[i] != j+1 {
						seen[i], s.Index = j+1, append(s.Index, i)
					}
				}
			}
			add(p.Row(j))
			for child := firstChild[j]; child > 0; child = sibling[child-1] {
				add(s.Row(child - 1))
			}
			if column := s.Index[s.Start[j]:]; 4*len(column) >= 3*(n-1-j) {
				s.Dense, s.Index = j, s.Index[:s.Start[j]]
			} else if slices.Sort(column); len(column) > 0 {
				firstChild[column[0]], sibling[j] = j+1, firstChild[column[0]]
			}
		}
		for i := j + 1; i < n && j >= s.Dense; i++ {
			s.Index = append(s.Index, int32(i))
		}
		s.Start[j+1] = len(s.Index)
	}
	return s
}

// Factor is the factorisation L·diag(Pivots)·Lᵀ, where L has a unit diagonal and holds
// Lower at the structure's Index.
type Factor struct {
	*Structure
	Pivots, Lower []float64
}

var tails = sync.Pool{New: func() any { return new([2]dense.Buffer) }}

// Factorise returns the factor of m with its diagonal multiplied by 1 + ridge, or nil
// unless that is positive definite. m has the pattern that was analysed.
func (s *Structure) Factorise(m Matrix, ridge float64) *Factor {
	n := s.Len()
	f := &Factor{s, make([]float64, n), make([]float64, len(s.Index))}
	size := n - s.Dense
	// The dense tail is gathered and read by columns, which are the rows of its transpose.
	space := tails.Get().(*[2]dense.Buffer)
	defer tails.Put(space)
	tail, columns, work := space[0].Matrix(size, size), space[1].Matrix(size, size), make([]float64, n)
	// Each finished column waits in the list of the next row that it has an entry in,
	// and next is that entry's place. In a list, 0 is the end and j+1 is column j.
	waiting, link, next := make([]int, n), make([]int, n), make([]int, n)
	wait := func(k, at int) {
		if next[k] = at; at < s.Start[k+1] {
			row := s.Index[at]
			waiting[row], link[k] = k+1, waiting[row]
		}
	}
	for j := range n {
		pivot := m.Diag[j] * (1 + ridge)
		for at := m.Start[j+1] - 1; at >= m.Start[j] && int(m.Index[at]) > j; at-- {
			work[m.Index[at]] = m.Off[at]
		}
		for k := waiting[j] - 1; k >= 0; {
			following, at := link[k]-1, next[k]
			scale := f.Lower[at] * f.Pivots[k]
			pivot -= scale * f.Lower[at]
			values := f.Lower[at+1 : s.Start[k+1]]
			for e, i := range s.Index[at+1 : s.Start[k+1]] {
				work[i] -= scale * values[e]
			}
			wait(k, at+1)
			k = following
		}
		if j >= s.Dense {
			work[j] = pivot
			copy(dense.Row(columns, j-s.Dense)[j-s.Dense:], work[j:])
			clear(work[j:])
			continue
		}
		if !(pivot > 4*smallmat.Epsilon*m.Diag[j] && pivot > 0 && pivot <= math.MaxFloat64) {
			return nil
		}
		f.Pivots[j] = pivot
		for at := s.Start[j]; at < s.Start[j+1]; at++ {
			f.Lower[at], work[s.Index[at]] = work[s.Index[at]]/pivot, 0
		}
		wait(j, s.Start[j])
	}
	if simd.Automatic.Transpose(tail, columns); !smallmat.Cholesky(tail.Data, tail.Data, size) {
		return nil
	}
	simd.Automatic.Transpose(columns, tail)
	for j := range size {
		column := dense.Row(columns, j)[j:]
		f.Pivots[s.Dense+j] = column[0] * column[0]
		floats.ScaleTo(f.Lower[s.Start[s.Dense+j]:][:len(column)-1], 1/column[0], column[1:])
	}
	return f
}

// Solve replaces x by the inverse of the factorised matrix times x.
func (f *Factor) Solve(x []float64) {
	f.SolveLower(x)
	floats.Div(x[:len(f.Pivots)], f.Pivots)
	f.SolveUpper(x)
}

// SolveLower replaces x by L⁻¹·x.
func (f *Factor) SolveLower(x []float64) {
	for j := range f.Pivots {
		values := f.Lower[f.Start[j]:f.Start[j+1]]
		if j >= f.Dense {
			smallmat.Axpy(-x[j], values, x[j+1:])
			continue
		}
		for e, i := range f.Row(j) {
			x[i] -= values[e] * x[j]
		}
	}
}

// SolveUpper replaces x by L⁻ᵀ·x.
func (f *Factor) SolveUpper(x []float64) {
	for j := range slices.Backward(f.Pivots) {
		values := f.Lower[f.Start[j]:f.Start[j+1]]
		if j >= f.Dense {
			x[j] -= smallmat.Dot(values, x[j+1:])
			continue
		}
		for e, i := range f.Row(j) {
			x[j] -= values[e] * x[i]
		}
	}
}

// LogDet returns the log determinant of the factorised matrix.
func (f *Factor) LogDet() (sum float64) {
	for _, pivot := range f.Pivots {
		sum += math.Log(pivot)
	}
	return sum
}
