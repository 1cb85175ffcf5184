package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
)

type role int

const (
	responseRole role = iota
	termRole
	offsetRole
	groupRole
	weightsRole
	trialsRole
)

// column is a variable with its values in every row of a table.
type column struct {
	*Variable
	role     role
	position int
	numbers  []float64 // before any function is applied
	labels   []string
	codes    []int // positions in labels, and later in Levels; nil for a numeric column
}

func (c *column) missing(row int) bool {
	if c.codes != nil {
		return c.codes[row] < 0
	}
	return math.IsNaN(c.numbers[row])
}

// frame holds the columns of a table that an encoding uses, and the rows that are complete in them.
type frame struct {
	table    *table.Table
	encoding *Encoding
	columns  []*column
	rows     []int
	gaps     []Gap
}

// newFrame lists the columns to read. Unless observed, the response and
// the weights are left out, and the trials are optional.
func newFrame(t *table.Table, e *Encoding, observed bool) *frame {
	f := &frame{table: t, encoding: e}
	add := func(r role, variables []Variable) {
		for i := range variables {
			f.columns = append(f.columns, &column{Variable: &variables[i], role: r})
		}
	}
	if observed {
		add(responseRole, e.Response)
	}
	add(termRole, e.Variables)
	add(offsetRole, e.Offsets)
	add(groupRole, e.Groups)
	if observed && e.Weights != "" {
		add(weightsRole, []Variable{{Column: e.Weights}})
	}
	if e.Trials != "" {
		if _, err := t.Find(e.Trials); observed || err == nil {
			add(trialsRole, []Variable{{Column: e.Trials}})
		}
	}
	return f
}

// read loads each column, as labels where isFactor says so, and finds the complete rows.
func (f *frame) read(isFactor func(*column) bool) error {
	dropped := make([]bool, f.table.Rows())
	for _, c := range f.columns {
		var err error
		if c.position, err = f.table.Find(c.Column); err != nil {
			return err
		}
		if isFactor(c) {
			c.labels, c.codes, err = f.table.Labels(c.position)
		} else {
			c.numbers, err = f.table.Numbers(c.position)
		}
		if err != nil {
			return err
		}
		gap := Gap{Column: c.Column}
		for row := range dropped {
			if c.missing(row) {
				dropped[row] = true
				gap.Rows++
			}
		}
		if gap.Rows == len(dropped) {
			return fmt.Errorf("column %q has no values", c.Column)
		}
		if gap.Rows > 0 && !slices.Contains(f.gaps, gap) {
			f.gaps = append(f.gaps, gap)
		}
	}
	for row, drop := range dropped {
		if !drop {
			f.rows = append(f.rows, row)
		}
	}
	if len(f.rows) == 0 {
		worst := slices.MaxFunc(f.gaps, func(a, b Gap) int { return cmp.Compare(a.Rows, b.Rows) })
		return errors.New("every row has a missing value; column " + strconv.Quote(worst.Column) + " has the most")
	}
	return nil
}

// manyLevels is the number beyond which a text column that seldom repeats itself
// is taken for identifiers, dates or numbers with units.
const manyLevels = 20

// slowLevels is the number beyond which a factor's columns dominate the cost of a fit.
const slowLevels = 100

// learnLevels sets a factor's levels from the complete rows, in R's order: numbers by
// value, and text as a dictionary has it.
func (f *frame) learnLevels(c *column) error {
	var levels []string
	seen := make([]bool, len(c.labels))
	for _, row := range f.rows {
		if code := c.codes[row]; !seen[code] {
			seen[code] = true
			levels = append(levels, c.labels[code])
		}
	}
	values := map[string]float64{}
	if canonical, ok := allCanonical(levels); ok {
		spellings, noted := map[string]string{}, false
		for i, level := range canonical {
			if other, ok := spellings[level]; ok && !noted {
				f.table.Notef("in column %q, %q and %q count as one level", c.Column, other, levels[i])
				noted = true
			}
			spellings[level] = levels[i]
			values[level], _ = strconv.ParseFloat(level, 64) // 0 for a truth value
		}
		levels = canonical
	}
	slices.Sort(levels)
	levels = slices.Compact(levels)
	dictionary := collate.New(language.Und)
	slices.SortStableFunc(levels, func(a, b string) int {
		if byValue := cmp.Compare(values[a], values[b]); byValue != 0 {
			return byValue
		}
		return dictionary.CompareString(a, b)
	})
	c.Levels = levels

	switch n := len(levels); {
	case c.role == responseRole && n != 2:
		return fmt.Errorf("the response %q is text with %s, such as %q; it must be numbers, or two labels",
			c.Column, table.Count(n, "different value"), table.Shorten(levels[0]))
	case c.role == termRole && n == 1:
		return fmt.Errorf("column %q is %q in every row used, so it has no effect to estimate; leave it out",
			c.Column, table.Shorten(levels[0]))
	case c.role == termRole && c.Function == "" && n > manyLevels && 2*n > len(f.rows):
		return f.table.Errorf(f.rows[0], c.position, "%q is text, and the column has %d different values in %s; "+
			"leave it out, or write factor(%s) if they are categories",
			table.Shorten(c.labels[c.codes[f.rows[0]]]), n, table.Count(len(f.rows), "row"), c.Column)
	case c.role == termRole && n > slowLevels:
		f.table.Notef("column %q has %d levels, each with a coefficient; as a group, (1 | %[1]s), it would be fitted faster", c.Column, n)
	}
	for i := 1; i < len(levels); i++ {
		if strings.EqualFold(levels[i-1], levels[i]) {
			f.table.Notef("in column %q, %q and %q count as different levels", c.Column, levels[i-1], levels[i])
			break
		}
	}
	return nil
}

func allCanonical(labels []string) ([]string, bool) {
	canonical := make([]string, len(labels))
	for i, label := range labels {
		var ok bool
		if canonical[i], ok = table.Canonical(label); !ok {
			return nil, false
		}
	}
	return canonical, true
}

// recode turns the codes of the complete rows into positions in Levels. A label
// that is no level is an error, or NewLevel if allowed.
func (f *frame) recode(c *column, allowNew bool) error {
	positions := make(map[string]int, len(c.Levels))
	for i, level := range c.Levels {
		positions[level] = i
	}
	recoded := make([]int, len(c.labels))
	for i, label := range c.labels {
		position, ok := positions[label]
		if canonical, isValue := table.Canonical(label); !ok && isValue {
			position, ok = positions[canonical]
		}
		if recoded[i] = position; !ok {
			recoded[i] = NewLevel
		}
	}
	for _, row := range f.rows {
		code := c.codes[row]
		if c.codes[row] = recoded[code]; recoded[code] == NewLevel && !allowNew {
			advice := table.Suggest(c.labels[code], c.Levels)
			if c.role == groupRole {
				advice += " (--new-groups predicts for groups that were not fitted)"
			}
			return f.table.Errorf(row, c.position, "the level %q was not in the fitted data; %s", table.Shorten(c.labels[code]), advice)
		}
	}
	return nil
}
