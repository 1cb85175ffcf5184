package shard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
)

// Columns names the cells of a Row.
type Columns struct{ Numbers, Labels []string }

// Row is one row of a table. NaN and "" are missing values.
type Row struct {
	Numbers []float64
	Labels  []string
}

// Names lists the columns, the numbers first. A column's position is its place here.
func (c Columns) Names() []string { return slices.Concat(c.Numbers, c.Labels) }

// Places returns each column's position, by its name as a table spells it.
func (c Columns) Places() map[string]int {
	places := map[string]int{}
	for j, name := range c.Names() {
		places[text.Clean(name)] = j
	}
	return places
}

// Check returns an error unless the row has one cell for each column.
func (c Columns) Check(r Row) error {
	if len(r.Numbers) == len(c.Numbers) && len(r.Labels) == len(c.Labels) {
		return nil
	}
	return fmt.Errorf("a row has %s and %s, but the columns name %d and %d",
		text.Count(len(r.Numbers), "number"), text.Count(len(r.Labels), "label"), len(c.Numbers), len(c.Labels))
}

// Split returns the rows' cells by column.
func (c Columns) Split(rows []Row) (numbers [][]float64, labels [][]string) {
	return byColumn(rows, len(c.Numbers), func(r Row) []float64 { return r.Numbers }),
		byColumn(rows, len(c.Labels), func(r Row) []string { return r.Labels })
}

func byColumn[T any](rows []Row, width int, cells func(Row) []T) [][]T {
	columns := make([][]T, width)
	for j := range columns {
		columns[j] = make([]T, len(rows))
	}
	for i, r := range rows {
		for j, cell := range cells(r) {
			columns[j][i] = cell
		}
	}
	return columns
}

// ShowRow returns a message about one of the rows, which counts from 1, with its values in place of its number.
// Rows that are spread over machines have no numbers that a user would know.
func (c Columns) ShowRow(message string, rows []Row, number int) string {
	const most = 8
	r := rows[number-1]
	var cells []string
	for j, label := range r.Labels {
		cells = append(cells, fmt.Sprintf("%s = %q", c.Labels[j], text.Shorten(label)))
	}
	for j, number := range r.Numbers {
		cells = append(cells, fmt.Sprintf("%s = %v", c.Numbers[j], number))
	}
	if len(cells) > most {
		cells = append(cells[:most], "...")
	}
	return strings.Replace(message, fmt.Sprint("row ", number), "the row ("+strings.Join(cells, ", ")+")", 1)
}

// Compare orders rows by their numbers and then by their labels.
func (r Row) Compare(other Row) int {
	return cmp.Or(slices.Compare(r.Numbers, other.Numbers), slices.Compare(r.Labels, other.Labels))
}

// mix is the finaliser of SplitMix64, applied to a hash and one more word.
func mix(hash, word uint64) uint64 {
	x := hash + word + 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// words sets dst to one word for each of the row's cells.
func (r Row) words(dst []uint64) []uint64 {
	dst = dst[:0]
	for _, number := range r.Numbers {
		dst = append(dst, math.Float64bits(number))
	}
	for _, label := range r.Labels {
		var word uint64
		for i := range len(label) {
			word = mix(word, uint64(label[i]))
		}
		dst = append(dst, word)
	}
	return dst
}

// hashOf returns a row's hash, given its words. Mixed with the seed it stands in for a random
// number, so that whether a row is sampled depends on nothing else.
func hashOf(words []uint64) (hash uint64) {
	for _, word := range words {
		hash = mix(hash, word)
	}
	return hash
}

// uniform takes a hash to [0, 1].
func uniform(hash uint64) float64 { return float64(hash) / (1 << 64) }

// sum is the unevaluated sum of two numbers. With twice the digits, its rounded value does not depend on the order of the terms.
type sum struct{ High, Low float64 }

// add is Knuth's two-sum.
func (s *sum) add(x float64) {
	total := s.High + x
	if part := total - s.High; dense.Finite(total) {
		s.Low += (s.High - (total - part)) + (x - part)
	}
	s.High = total
}

func (s *sum) merge(other sum) {
	s.add(other.High)
	s.Low += other.Low
}

func (s sum) value() float64 { return s.High + s.Low }
