package sparse

import (
	"cmp"
	"math"
	"slices"
)

// MinimumDegree returns the rows in an order of elimination that keeps the factor
// sparse. It gives up, and returns nil, once the factor would have more than mostFill
// entries below its diagonal.
//
// It is the approximate minimum degree method of Amestoy, Davis and Duff (1996),
// without supervariables. An eliminated row becomes an element, which stands for the
// clique of its neighbours, so the graph never grows. Rows with very many neighbours,
// such as a regression's fixed effects, are set aside and come last. Of rows that tie,
// the later goes first.
func MinimumDegree(p Pattern, mostFill int) []int {
	g := newQuotientGraph(p)
	order, fill := make([]int, 0, p.Len()), 0
	for left := p.Len() - len(g.crowded); left > 0; left-- {
		pivot := g.lightest()
		if 2*g.degree[pivot] >= left {
			// What is left is as good as dense.
			if fill+left*(left-1)/2 > mostFill {
				return nil
			}
			break
		}
		order = append(order, pivot)
		if fill += g.eliminate(pivot, left-1); fill > mostFill {
			return nil
		}
	}
	var rest []int
	for i, gone := range g.gone {
		if !gone {
			rest = append(rest, i)
		}
	}
	byDegree := func(i, j int) int { return cmp.Or(len(p.Row(i))-len(p.Row(j)), j-i) }
	slices.SortStableFunc(rest, byDegree)
	slices.SortStableFunc(g.crowded, byDegree)
	return slices.Concat(order, rest, g.crowded)
}

type quotientGraph struct {
	// A row that is left has neighbours among the rows, and among the elements.
	rows, elements [][]int32
	// members lists the rows of each element, and is nil once another has absorbed it.
	members [][]int32
	gone    []bool
	degree  []int
	crowded []int

	// buckets[d] is a stack of rows whose degree was d when they were pushed.
	buckets [][]int32
	lowest  int
	// inPivot and counted hold the pivot, plus 1, that last marked each row or element.
	inPivot, counted, outside []int
}

func newQuotientGraph(p Pattern) *quotientGraph {
	n := p.Len()
	g := &quotientGraph{
		rows: make([][]int32, n), elements: make([][]int32, n), members: make([][]int32, n), buckets: make([][]int32, n),
		gone: make([]bool, n), degree: make([]int, n), inPivot: make([]int, n), counted: make([]int, n), outside: make([]int, n),
	}
	for i := range n {
		if g.gone[i] = float64(len(p.Row(i))) > max(16, min(10*math.Sqrt(float64(n)), float64(n)/2)); g.gone[i] {
			g.crowded = append(g.crowded, i)
		}
	}
	index := slices.Clone(p.Index)
	for i := range n {
		if !g.gone[i] {
			g.rows[i] = slices.DeleteFunc(index[p.Start[i]:p.Start[i+1]], func(j int32) bool { return g.gone[j] })
			g.setDegree(i, len(g.rows[i]))
		}
	}
	return g
}

func (g *quotientGraph) setDegree(i, degree int) {
	g.degree[i], g.lowest = degree, min(g.lowest, degree)
	g.buckets[degree] = append(g.buckets[degree], int32(i))
}

// lightest returns a row of the least degree.
func (g *quotientGraph) lightest() int {
	for {
		bucket := g.buckets[g.lowest]
		if len(bucket) == 0 {
			g.lowest++
			continue
		}
		i := int(bucket[len(bucket)-1])
		if g.buckets[g.lowest] = bucket[:len(bucket)-1]; !g.gone[i] && g.degree[i] == g.lowest {
			return i
		}
	}
}

// eliminate turns the pivot into an element, and returns its size. left rows remain.
func (g *quotientGraph) eliminate(pivot, left int) int {
	mark := pivot + 1
	g.gone[pivot], g.inPivot[pivot] = true, mark
	var clique []int32
	gather := func(rows []int32) {
		for _, i := range rows {
			if g.inPivot[i] != mark {
				g.inPivot[i], clique = mark, append(clique, i)
			}
		}
	}
	gather(g.rows[pivot])
	for _, e := range g.elements[pivot] {
		gather(g.members[e])
		g.members[e] = nil
	}
	// outside[e] becomes the number of e's rows that are not in the clique.
	for _, i := range clique {
		for _, e := range g.elements[i] {
			if g.counted[e] != mark {
				g.counted[e], g.outside[e] = mark, len(g.members[e])
			}
			g.outside[e]--
		}
	}
	for _, i := range clique {
		g.rows[i] = slices.DeleteFunc(g.rows[i], func(j int32) bool { return g.inPivot[j] == mark })
		degree, kept := len(g.rows[i])+len(clique)-1, g.elements[i][:0]
		for _, e := range g.elements[i] {
			if g.outside[e] > 0 {
				degree, kept = degree+g.outside[e], append(kept, e)
			} else {
				g.members[e] = nil
			}
		}
		g.elements[i] = append(kept, int32(pivot))
		g.setDegree(int(i), min(degree, left-1))
	}
	g.members[pivot] = clique
	return len(clique)
}
