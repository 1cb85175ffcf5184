// Package sparse factorises sparse symmetric matrices. A pattern is ordered and analysed
// once, and then any number of matrices with that pattern are factorised, in time and
// memory that follow the factor's non-zeros.
package sparse

import (
	"iter"
	"slices"
)

// Pattern says which entries of a symmetric matrix may be non-zero, off its diagonal.
// Row i has them in the columns Index[Start[i]:Start[i+1]], in increasing order.
type Pattern struct {
	Start []int
	Index []int32
}

// NewPattern returns the pattern of n rows that holds each entry (i, j) yielded and its
// mirror image. Repeats and diagonal entries are left out. entries is ranged over twice.
func NewPattern(n int, entries iter.Seq2[int, int]) Pattern {
	start := make([]int, n+2)
	for i, j := range entries {
		if i != j {
			start[i+2]++
			start[j+2]++
		}
	}
	for i := range n {
		start[i+2] += start[i+1]
	}
	index := make([]int32, start[n+1])
	for i, j := range entries {
		if i != j {
			index[start[i+1]], index[start[j+1]] = int32(j), int32(i)
			start[i+1]++
			start[j+1]++
		}
	}
	p := Pattern{Start: make([]int, n+1), Index: index[:0]}
	for i := range n {
		row := index[start[i]:start[i+1]]
		slices.Sort(row)
		p.Index = append(p.Index, slices.Compact(row)...)
		p.Start[i+1] = len(p.Index)
	}
	return p
}

// Len returns the number of rows.
func (p Pattern) Len() int { return len(p.Start) - 1 }

// Row returns the columns of row i.
func (p Pattern) Row(i int) []int32 { return p.Index[p.Start[i]:p.Start[i+1]] }

// Find returns the place in Index of the entry (i, j), and whether there is one.
func (p Pattern) Find(i, j int) (int, bool) {
	at, found := slices.BinarySearch(p.Row(i), int32(j))
	return p.Start[i] + at, found
}

// Select returns the pattern among the given rows, which become rows 0, 1 and so on.
func (p Pattern) Select(rows []int) Pattern {
	place := slices.Repeat([]int{-1}, p.Len())
	for i, old := range rows {
		place[old] = i
	}
	return NewPattern(len(rows), func(yield func(int, int) bool) {
		for i, old := range rows {
			for _, j := range p.Row(old) {
				if place[j] > i && !yield(i, place[j]) {
					return
				}
			}
		}
	})
}

// Matrix is a symmetric matrix. Off holds the entries at the pattern's Index.
type Matrix struct {
	Pattern
	Diag, Off []float64
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(p Pattern) Matrix {
	return Matrix{p, make([]float64, p.Len()), make([]float64, len(p.Index))}
}

// MulVec sets dst to m·x.
func (m Matrix) MulVec(dst, x []float64) {
	for i, d := range m.Diag {
		sum, values := d*x[i], m.Off[m.Start[i]:m.Start[i+1]]
		for k, j := range m.Row(i) {
			sum += values[k] * x[j]
		}
		dst[i] = sum
	}
}
