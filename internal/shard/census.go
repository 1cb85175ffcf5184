package shard

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

const (
	// mostStrata bounds those of one term: a level for each parameter, times the kinds of response.
	mostStrata = 16 * MaxParameters
	// A stratum keeps its stratumHashes least hashes, and the whole table its tableHashes.
	stratumHashes, tableHashes = 16, 256
)

// layout says which cells of a row a regression reads, and how they sort rows into strata.
type layout struct {
	// Used has those columns. NumbersAt and LabelsAt are their places in a row that has all the columns.
	Used                Columns
	NumbersAt, LabelsAt []int
	// Outcome and each of Terms hold positions in Used. The first term has no columns, for the strata of the outcome alone.
	Outcome []int
	Terms   [][]int
	// IsLevel says for each of the numbers whether every value is a level of its own.
	IsLevel []bool
}

func newLayout(all Columns, o Outline) (l layout) {
	read := slices.Concat(slices.Concat(o.Terms...), o.Outcome)
	for j, name := range all.Numbers {
		if slices.Contains(read, text.Clean(name)) {
			l.Used.Numbers, l.NumbersAt = append(l.Used.Numbers, name), append(l.NumbersAt, j)
			l.IsLevel = append(l.IsLevel, slices.Contains(o.Factors, text.Clean(name)))
		}
	}
	for j, name := range all.Labels {
		if slices.Contains(read, text.Clean(name)) {
			l.Used.Labels, l.LabelsAt = append(l.Used.Labels, name), append(l.LabelsAt, j)
		}
	}
	places := l.Used.Places()
	positions := func(columns []string) (found []int) {
		for _, name := range columns {
			found = append(found, places[name])
		}
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	l.Outcome, l.Terms = positions(o.Outcome), [][]int{nil}
	for _, term := range o.Terms {
		l.Terms = append(l.Terms, positions(term))
	}
	slices.SortFunc(l.Terms, slices.Compare)
	l.Terms = slices.CompactFunc(l.Terms, slices.Equal)
	return l
}

// strata sets dst to the row's stratum in each term, and overwrites its words. A number that is no level is
// one of 0, 1, 2, another positive one or a negative one, which tells events, indicators and statuses apart.
func (l *layout) strata(dst []uint64, r Row, words []uint64) []uint64 {
	for j, number := range r.Numbers {
		if !l.IsLevel[j] && number != 0 && number != 1 && number != 2 {
			words[j] = words[j]>>63 + 1
		}
	}
	var outcome uint64
	for _, j := range l.Outcome {
		outcome = mix(outcome, words[j])
	}
	dst = dst[:0]
	for _, term := range l.Terms {
		key := outcome
		for _, j := range term {
			key = mix(key, words[j])
		}
		dst = append(dst, key)
	}
	return dst
}

// stratum counts some rows. Its least hashes, in order, tell how many of them differ.
type stratum struct {
	Rows  int
	Least []uint64
}

// offer keeps the hash if it is among the k least.
func (s *stratum) offer(hash uint64, k int) {
	if len(s.Least) == k && hash >= s.Least[k-1] {
		return
	}
	if at, found := slices.BinarySearch(s.Least, hash); !found {
		s.Least = slices.Insert(s.Least[:min(len(s.Least), k-1)], at, hash)
	}
}

func (s *stratum) merge(other *stratum, k int) {
	s.Rows += other.Rows
	for _, hash := range other.Least {
		s.offer(hash, k)
	}
}

// chance returns the share of the hashes that takes in about so many different rows, at least k.
func (s *stratum) chance(rows, k int) float64 {
	if len(s.Least) < k {
		return 1
	}
	return min(uniform(s.Least[k-1])*float64(max(rows, k))/float64(k), 1)
}

// extreme is the greatest of some values, with the least hash of a row that has it.
type extreme struct {
	Value float64
	Hash  uint64
}

func (e *extreme) offer(other extreme) {
	if other.Value > e.Value || other.Value == e.Value && other.Hash < e.Hash {
		*e = other
	}
}

// census is the result of the first pass. It is the same for any order and bundling of the rows.
type census struct {
	Table stratum
	Terms []termCensus
	// Extremes has two for each column of numbers: of the values, and of their negatives.
	Extremes []extreme
}

type termCensus struct {
	// Strata is emptied once they are TooMany.
	Strata  map[uint64]*stratum
	TooMany bool
}

func newCensus(l *layout) *census {
	return &census{
		Terms:    make([]termCensus, len(l.Terms)),
		Extremes: slices.Repeat([]extreme{{math.Inf(-1), math.MaxUint64}}, 2*len(l.Used.Numbers)),
	}
}

// at returns the stratum of that key, which it may have to add.
func (t *termCensus) at(key uint64) *stratum {
	s := t.Strata[key]
	if s != nil {
		return s
	}
	switch s = new(stratum); {
	case t.TooMany || len(t.Strata) == mostStrata:
		*t = termCensus{TooMany: true}
	case t.Strata == nil:
		t.Strata = map[uint64]*stratum{key: s}
	default:
		t.Strata[key] = s
	}
	return s
}

func (c *census) add(r Row, hash uint64, strata []uint64) {
	c.Table.Rows++
	c.Table.offer(hash, tableHashes)
	for t, key := range strata {
		s := c.Terms[t].at(key)
		s.Rows++
		s.offer(hash, stratumHashes)
	}
	for j, number := range r.Numbers {
		c.Extremes[2*j].offer(extreme{number, hash})
		c.Extremes[2*j+1].offer(extreme{-number, hash})
	}
}

func (c *census) merge(other *census) {
	c.Table.merge(&other.Table, tableHashes)
	for t, term := range other.Terms {
		if term.TooMany {
			c.Terms[t] = term
		}
		for key, s := range term.Strata {
			c.Terms[t].at(key).merge(s, stratumHashes)
		}
	}
	for j, e := range other.Extremes {
		c.Extremes[j].offer(e)
	}
}

// check refuses a term with too many levels.
func (c *census) check(l *layout) error {
	t := slices.IndexFunc(c.Terms, func(t termCensus) bool { return t.TooMany })
	if t < 0 {
		return nil
	}
	positions, all := l.Terms[t], l.Used.Names()
	if len(positions) == 0 {
		positions = l.Outcome
	}
	var names []string
	for _, j := range positions {
		names = append(names, all[j])
	}
	return fmt.Errorf("%q has too many different values: a sharded fit takes at most %d parameters", strings.Join(names, ":"), MaxParameters)
}
