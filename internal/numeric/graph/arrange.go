package graph

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// A sum over all the rows does not depend on their order, and rows with the same data have
// the same term. So a long sum merges such rows, as those of a model on factors are, or
// sorts them by a grouping whose effects would not stay in cache.

const (
	// fewestArranged is the fewest rows that repay a look at them.
	fewestArranged = 256
	// leastMerging is the factor by which merging must shorten a sum, since weights slow it.
	leastMerging = 3
	// largestCached is the most groups whose effects and adjoints, in lanes, fit the second cache.
	largestCached = 2048
	// mostSorted bounds the values of data that sorting may copy.
	mostSorted = 1 << 23
)

// rowData is all that tells one row of a sum from another.
type rowData struct {
	columns  [][]float64
	indices  [][]int
	products []dataProduct
	largest  *Node // the gather from the most elements, or nil
}

// dataOf returns the data of the terms, or false if they read rows that are not data.
func dataOf(terms []product) (d rowData, ok bool) {
	ok = true
	seen := map[*Node]bool{}
	postorder(factors(terms), func(x *Node) bool {
		if x.n == 1 || x.kind.elementwise() || seen[x] {
			return !x.kind.elementwise() || x.n == 1
		}
		seen[x] = true
		switch p, _ := x.attr.(dataProduct); {
		case x.IsConst():
			d.columns = append(d.columns, x.Values())
		case x.kind == opGather:
			if d.indices = append(d.indices, x.index); d.largest == nil || x.args[0].n > d.largest.args[0].n {
				d.largest = x
			}
		case x.kind == opMatMul && p.cols == 1 && !p.transposed && p.sparse == nil:
			d.products = append(d.products, p)
		default:
			ok = false
		}
		return true
	})
	return d, ok
}

// appendRow appends the data of row i, as bits.
func (d *rowData) appendRow(words []uint64, i int) []uint64 {
	for _, column := range d.columns {
		words = append(words, math.Float64bits(column[i]))
	}
	for _, index := range d.indices {
		words = append(words, uint64(index[i]))
	}
	for _, p := range d.products {
		for _, c := range dense.Row(p.data, i) {
			words = append(words, math.Float64bits(c))
		}
	}
	return words
}

// distinct returns the first of each set of equal rows with the set's total weight, or nil
// if there are too many sets. It gives up early if a sample of the rows shows that: among
// m rows from n/3 sets, 3m²/2n pairs are expected to be equal.
func (d *rowData) distinct(n int, weights []float64) (rows []int, totals []float64) {
	var words, other []uint64
	sets := map[uint64]int{}
	// find returns the set of row i, which it starts if there is none.
	find := func(i int) int {
		var hash uint64
		words = d.appendRow(words[:0], i)
		for _, word := range words {
			hash = (hash ^ word ^ word>>32) * 0x9e3779b97f4a7c15
			hash ^= hash >> 29
		}
		if set, found := sets[hash]; found {
			if other = d.appendRow(other[:0], rows[set]); slices.Equal(words, other) {
				return set
			}
		}
		sets[hash], rows, totals = len(rows), append(rows, i), append(totals, 0)
		return len(rows) - 1
	}
	// Multiples of a large prime are different rows, in no order that data has.
	sample := 4 * int(math.Sqrt(float64(n)))
	for k := range sample {
		find(int(uint64(k) * 2654435761 % uint64(n)))
	}
	if sample-len(rows) < 8 {
		return nil, nil
	}
	clear(sets)
	rows, totals = nil, nil
	for i := range n {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		if weight != 0 {
			set := find(i)
			totals[set] += weight
		}
		if len(rows)*leastMerging > n {
			return nil, nil
		}
	}
	return rows, totals
}

// byLargestGrouping returns the rows in the order of that grouping, or nil if that gains nothing.
func (d *rowData) byLargestGrouping(n int) []int {
	if d.largest == nil || d.largest.args[0].n <= largestCached {
		return nil
	}
	index, jumps := d.largest.index, 0
	for i, group := range index[1:] {
		if gap := group - index[i]; gap < -1 || gap > 1 {
			jumps++
		}
	}
	if 4*jumps < n || n*len(d.appendRow(nil, 0)) > mostSorted {
		return nil
	}
	order, _ := countingSort(index, d.largest.args[0].n)
	return order
}

// countingSort returns the places of the keys, which are below n, in a stable order of
// key, and where each key starts among them.
func countingSort(keys []int, n int) (order, starts []int) {
	order, starts = make([]int, len(keys)), make([]int, n+2)
	for _, key := range keys {
		starts[key+2]++
	}
	for key := range n {
		starts[key+2] += starts[key+1]
	}
	for i, key := range keys {
		order[starts[key+1]] = i
		starts[key+1]++
	}
	return order, starts[:n+1]
}

// arrange returns a weighted sum over n rows as one over rows that are quicker to run.
func arrange(terms []product, n int, weights []float64) ([]product, int, []float64) {
	if n < fewestArranged {
		return terms, n, weights
	}
	d, ok := dataOf(terms)
	if !ok {
		return terms, n, weights
	}
	rows, totals := d.distinct(n, weights)
	if rows == nil {
		if rows = d.byLargestGrouping(n); rows == nil {
			return terms, n, weights
		}
		if weights != nil {
			totals = each(rows, func(i int) float64 { return weights[i] })
		}
	}
	pick := selector(rows, true)
	return each(terms, func(p product) product {
		picked := p.factor().times(pick(p.u))
		if p.v != nil {
			picked = picked.times(pick(p.v))
		}
		return picked
	}), len(rows), totals
}
