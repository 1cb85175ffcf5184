package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/boostvi/boostvi/internal/text"
)

// Column is a column whose type is known. It has either Numbers, with NaN for a
// missing value, or Cells, with "" for one.
type Column struct {
	Name    string
	Numbers []float64
	Cells   []string
	// Numeric says that the Cells spell numbers. Whole numbers are kept so, since
	// identifiers may have more digits than a float64.
	Numeric bool
	// Unusable, if not nil, is the error for whoever asks for the values.
	Unusable error
}

func (c *Column) rows() int { return len(c.Numbers) + len(c.Cells) }

func (c *Column) cell(row int) string {
	switch {
	case c.Cells != nil:
		return c.Cells[row]
	case c.Numbers == nil || math.IsNaN(c.Numbers[row]):
		return ""
	}
	return formatNumber(c.Numbers[row])
}

// FromColumns returns the table of the columns, which it keeps.
func FromColumns(columns []Column, marks Marks) (*Table, error) {
	if len(columns) > MaxColumns {
		return nil, fmt.Errorf("there are more than the limit of %d columns", MaxColumns)
	}
	t := &Table{typed: columns, options: Options{Marks: marks}}
	var first *Column
	for i := range columns {
		c := &columns[i]
		if t.addName(text.Clean(c.Name)); c.Unusable != nil {
			continue
		}
		// A saved fit could not hold such a label.
		if row := slices.IndexFunc(c.Cells, func(cell string) bool { return !utf8.ValidString(cell) }); row >= 0 {
			c.Unusable = fmt.Errorf("%q in row %d is not UTF-8 text; convert it from its encoding", text.Shorten(c.Cells[row]), row+1)
		}
		if first == nil {
			first, t.rows = c, c.rows()
		}
		if c.rows() != t.rows {
			return nil, &Remark{Column: c.Name, Text: fmt.Sprintf("column %q has %s, but %q has %d",
				c.Name, text.Count(c.rows(), "row"), first.Name, t.rows)}
		}
	}
	if t.rows == 0 {
		return nil, errors.New("there are no rows of data")
	}
	return t, nil
}

// usable returns the reason why a column's values cannot be had, or nil.
func (t *Table) usable(column int) error {
	if t.typed == nil || t.typed[column].Unusable == nil {
		return nil
	}
	return &Remark{Column: t.names[column], Text: fmt.Sprintf("column %q cannot be used: %v", t.names[column], t.typed[column].Unusable)}
}

// formatTime writes a moment as a label, and a midnight as its date.
func formatTime(moment time.Time) string {
	if hour, minute, second := moment.Clock(); hour+minute+second+moment.Nanosecond() == 0 {
		return moment.Format(time.DateOnly)
	}
	return moment.Format(time.DateTime + ".999999999")
}

func formatNumber(value float64) string {
	if size := math.Abs(value); size >= 1e21 || size < 1e-6 {
		return strconv.FormatFloat(value+0, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
