// Package table holds named columns, from typed values or from delimited text as
// people and spreadsheets save it.
//
// For text it works out the encoding, the separator, the header and the decimal mark.
// Whatever can be read in two ways is an error that names the line, the column
// and the cause. Cells are interpreted only when their column is asked for, so
// a column that nobody uses cannot spoil a file.
package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

// The limits on a table.
const (
	MaxBytes     = 1<<31 - 1
	MaxLineBytes = 4 << 20
	MaxColumns   = 20_000
	// MaxLevels bounds the distinct labels of one column.
	MaxLevels = 100_000
)

// Options settle what Read would otherwise work out. The zero value works.
type Options struct {
	// Separator stands between cells, and Decimal is '.' or ','.
	Separator, Decimal byte
	// HeaderLine is the line that holds the column names, counting from 1.
	HeaderLine int
	Marks
	// Expect lists names that the header should hold, to tell it from title rows.
	Expect []string
}

// Marks change which cells count as missing. Their JSON form is part of a saved fit.
type Marks struct {
	// Missing lists further spellings of a missing value.
	Missing []string `json:"missing_marks,omitempty"`
	// NotMissing lists usual spellings of a missing value that are labels here, as NA is for Namibia.
	// In a column of numbers they stay missing.
	NotMissing []string `json:"not_missing_marks,omitempty"`
}

// With returns the marks of both.
func (m Marks) With(other Marks) Marks {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Marks{union(m.Missing, other.Missing), union(m.NotMissing, other.NotMissing)}
}

// Table is a set of named columns. Reading a column may add a note, so each
// goroutine needs a [Table.View] of its own.
type Table struct {
	options Options
	names   []string // "" where a column has no name
	places  map[string][]int
	rows    int
	notes   []Remark

	typed []Column // nil for delimited text, which has the fields below

	text      string
	separator byte
	cells     []span  // row by row
	starts    []int32 // each row's place in cells, in rows; -1 for a row of empty cells
	lines     []int32
	marks     *marks // the decimal marks of the whole file, once needed
}

// View returns the same table with further marks, and notes of its own.
func (t *Table) View(marks Marks) *Table {
	view := *t
	view.options.Marks, view.notes = t.options.Marks.With(marks), slices.Clone(t.notes)
	return &view
}

// Marks returns the marks in force.
func (t *Table) Marks() Marks { return t.options.Marks }

// Rows returns the number of rows of data. An empty line is no row, but a line of empty cells is.
func (t *Table) Rows() int { return t.rows }

// IsBlank reports whether a row is a line of empty cells. It holds its place among
// predictions, and is no loss to a fit.
func (t *Table) IsBlank(row int) bool { return t.typed == nil && t.starts[row] < 0 }

// Names returns the column names in order, with "" for a column that has none.
func (t *Table) Names() []string { return t.names }

func (t *Table) addName(name string) {
	if t.places == nil {
		t.places = map[string][]int{}
	}
	if name != "" {
		t.places[name] = append(t.places[name], len(t.names))
	}
	t.names = append(t.names, name)
}

// Find returns the position of a column. A name that differs only in case will
// do, if it is the only one.
func (t *Table) Find(name string) (int, error) {
	name = text.Clean(name)
	found := t.places[name]
	if len(found) == 0 && name != "" {
		for column, other := range t.names {
			if strings.EqualFold(name, other) {
				found = append(found, column)
			}
		}
		if len(found) == 1 {
			t.Notef("%q is taken to mean the column %q", name, t.names[found[0]])
		}
	}
	fault := &Remark{Column: name}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		fault.Text = fmt.Sprintf("columns %d and %d are both named %q; rename one", found[0]+1, found[1]+1, name)
	case t.typed == nil && len(t.names) == 1 && strings.Contains(t.names[0], " "):
		fault.Text = fmt.Sprintf("there is no column %q: the only one is %q, as no comma, semicolon or tab divides the lines",
			name, text.Shorten(t.names[0]))
	default:
		fault.Text = fmt.Sprintf("there is no column %q; %s", name, text.Suggest(name, t.names))
	}
	return 0, fault
}

func (t *Table) cell(row, column int) string {
	if t.typed != nil {
		return t.typed[column].cell(row)
	}
	if t.starts[row] < 0 {
		return ""
	}
	return t.cells[int(t.starts[row])*len(t.names)+column].in(t.text)
}
