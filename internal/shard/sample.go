package shard

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// design gives each row its chance of being in the sample: the greatest of the whole table's and its strata's.
// A row is taken if its hash is under that, so rows that are alike are taken or left together.
type design struct {
	Least float64
	// Strata has, for each term, the chances that are above Least.
	Strata []map[uint64]float64
	// Certain has the hashes of rows at the ends of a column's range.
	Certain map[uint64]bool
	// PerInfluence is the chance that a row gets for each unit of its [influence], where that is measured.
	PerInfluence float64
}

// design plans a sample of about so many different rows, and a few times as many at most for the rare strata.
func (c *census) design(rows int) *design {
	d := &design{Least: c.Table.chance(rows, tableHashes), Certain: map[uint64]bool{}}
	count := 0
	for _, term := range c.Terms {
		count += len(term.Strata)
	}
	each := min(4*rows/count, rows/32)
	for _, term := range c.Terms {
		chances := map[uint64]float64{}
		for key, s := range term.Strata {
			if chance := s.chance(each, stratumHashes); chance > d.Least {
				chances[key] = chance
			}
		}
		d.Strata = append(d.Strata, chances)
	}
	for _, e := range c.Extremes {
		d.Certain[e.Hash] = true
	}
	return d
}

func (d *design) chance(hash uint64, strata []uint64, influence float64) float64 {
	if d.Certain[hash] {
		return 1
	}
	// As a power of two, a chance does not depend on how the influence was rounded.
	chance := max(d.Least, min(powerOfTwo(d.PerInfluence*influence), 1))
	for t, key := range strata {
		chance = max(chance, d.Strata[t][key])
	}
	return chance
}

func powerOfTwo(x float64) float64 { return math.Exp2(math.Round(math.Log2(x))) }

// picks holds the sampled rows by their hashes.
type picks map[uint64]pick

type pick struct {
	Row    Row
	Copies int
	Chance float64
}

func (p picks) add(hash uint64, more pick) {
	more.Copies += p[hash].Copies
	p[hash] = more
}

// sample is some rows in order, each with the number of rows that it stands for.
type sample struct {
	rows    []Row
	weights []float64
	// certain marks the rows that were not left to chance.
	certain []bool
}

// shares returns 1 for each row that was certain, and the given share for the others.
func (s sample) shares(share float64) []float64 {
	shares := slices.Repeat([]float64{share}, len(s.rows))
	for i, certain := range s.certain {
		if certain {
			shares[i] = 1
		}
	}
	return shares
}

// miniature returns every row at least once, and otherwise in proportion to its weight, with about size rows for all the
// weight. So a formula learns its knots, and judges what is an identifier, much as it would on the whole table.
func (s sample) miniature(size int) (rows []Row) {
	scale, due := min(float64(size)/floats.Sum(s.weights), 1), 0.0
	for i, row := range s.rows {
		due += scale * s.weights[i]
		copies := math.Round(due)
		due -= copies
		for range max(int(copies), 1) {
			rows = append(rows, row)
		}
	}
	return rows
}

// sample weighs each row by the inverse of its chance. It then rakes (Deming and Stephan, 1940) the weights of
// the rows that were left to chance, so that those of each stratum sum to its count.
func (p picks) sample(l *layout, c *census) (s sample) {
	sorted := slices.SortedFunc(maps.Values(p), func(a, b pick) int { return a.Row.Compare(b.Row) })
	type cell struct {
		rest   float64 // the count, less the rows that were certain
		chosen []int   // the others
	}
	var cells []*cell
	found := map[*stratum]*cell{}
	var words, strata []uint64
	for i, pick := range sorted {
		s.rows, s.weights = append(s.rows, pick.Row), append(s.weights, float64(pick.Copies)/pick.Chance)
		s.certain = append(s.certain, pick.Chance == 1)
		words = pick.Row.words(words)
		strata = l.strata(strata, pick.Row, words)
		for t, key := range strata {
			counted := c.Terms[t].Strata[key]
			if found[counted] == nil {
				found[counted] = &cell{rest: float64(counted.Rows)}
				cells = append(cells, found[counted])
			}
			if cell := found[counted]; pick.Chance == 1 {
				cell.rest -= s.weights[i]
			} else {
				cell.chosen = append(cell.chosen, i)
			}
		}
	}
	const sweeps = 10
	for range sweeps {
		for _, cell := range cells {
			var total float64
			for _, i := range cell.chosen {
				total += s.weights[i]
			}
			for _, i := range cell.chosen {
				s.weights[i] *= cell.rest / total
			}
		}
	}
	return s
}
