// Package table reads delimited text as people and spreadsheets save it.
//
// It works out the encoding, the separator, the header and the decimal mark.
// Whatever can be read in two ways is an error that names the line, the column
// and the cause. Cells are interpreted only when their column is asked for, so
// a column that nobody uses cannot spoil a file.
package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The limits on a file.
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
	// Missing lists further spellings of a missing value.
	Missing []string
	// Expect lists names that the header should hold, to tell it from title rows.
	Expect []string
}

// Table is a file split into cells. It is not safe for concurrent use.
type Table struct {
	text      string
	options   Options
	separator byte
	names     []string // "" where a column has no name
	places    map[string][]int
	cells     []span // row by row
	lines     []int32
	marks     *marks // the decimal marks of the whole file, once needed
	notes     []string
}

// Read reads a whole table.
func Read(r io.Reader, options Options) (*Table, error) {
	t := &Table{options: options}
	var err error
	if t.text, err = t.decode(r); err != nil {
		return nil, err
	}
	body, err := t.readHeader()
	if err != nil {
		return nil, err
	}
	if err := t.readRows(body); err != nil {
		return nil, err
	}
	return t, t.refuseTotalRow()
}

func (t *Table) readRows(s scanner) error {
	width := len(t.names)
	named := width // a header's trailing separators oblige no row
	for t.names[named-1] == "" {
		named--
	}
	rest := t.text[s.at:]
	rows := 1 + max(strings.Count(rest, "\n"), strings.Count(rest, "\r"))
	t.cells = make([]span, 0, min(rows*named, len(rest)+1))
	t.names = t.names[:named]
	var record []span
	for !s.done() {
		line := s.line
		var err error
		if record, err = s.record(record[:0]); err != nil {
			return err
		}
		used := usedWidth(record)
		if used == 0 || len(record) == 1 && strings.HasPrefix(record[0].in(t.text), "```") {
			continue
		}
		if len(record) < named || used > width {
			return t.widthError(line, len(record), width)
		}
		if used > named {
			t.Notef("the last column has no name and is not used")
		}
		t.cells = append(t.cells, record[:named]...)
		t.lines = append(t.lines, int32(line))
	}
	if len(t.lines) == 0 {
		return errors.New("there are column names but no rows of data")
	}
	return nil
}

func (t *Table) widthError(line, cells, width int) error {
	cause := fmt.Sprintf("column %q is absent", t.names[min(cells, len(t.names)-1)])
	if cells > width {
		cause = fmt.Sprintf("column %d has no name; a value that holds %q needs double quotes", width+1, t.separator)
	}
	return fmt.Errorf("line %d has %s but the header has %d: %s", line, Count(cells, "cell"), width, cause)
}

// refuseTotalRow catches a spreadsheet's last row of sums, which would pass for data.
func (t *Table) refuseTotalRow() error {
	last := t.Rows() - 1
	for column := range t.names {
		cell := t.cell(last, column)
		if cell == "" {
			continue
		}
		word := strings.TrimSuffix(strings.ToLower(cell), ":")
		if last < 2 || !slices.Contains([]string{"total", "totals", "grand total", "sum"}, word) {
			return nil
		}
		for row := range last {
			if t.cell(row, column) == cell {
				return nil
			}
		}
		return t.Errorf(last, column, "%q marks a row of totals; delete the row, or reword it if it is data", cell)
	}
	return nil
}

// Rows returns the number of rows of data. Empty rows do not count.
func (t *Table) Rows() int { return len(t.lines) }

// Line returns the line of the file on which a row starts.
func (t *Table) Line(row int) int { return int(t.lines[row]) }

// Names returns the column names in order, with "" for a column that has none.
func (t *Table) Names() []string { return t.names }

// Notes returns what the reader assumed or passed over, for the user to see.
func (t *Table) Notes() []string { return t.notes }

// Notef adds a note, unless it is there already.
func (t *Table) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.notes, note) {
		t.notes = append(t.notes, note)
	}
}

// Errorf returns an error about one cell that starts with its line and column.
func (t *Table) Errorf(row, column int, format string, args ...any) error {
	return fmt.Errorf("line %d, column %q: %s", t.lines[row], t.names[column], fmt.Sprintf(format, args...))
}

// Find returns the position of a column. A name that differs only in case will
// do, if it is the only one.
func (t *Table) Find(name string) (int, error) {
	name = Clean(name)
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
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("columns %d and %d are both named %q; rename one", found[0]+1, found[1]+1, name)
	case len(t.names) == 1 && strings.Contains(t.names[0], " "):
		return 0, fmt.Errorf("there is no column %q: the only one is %q, as no comma, semicolon or tab divides the lines",
			name, Shorten(t.names[0]))
	}
	return 0, fmt.Errorf("there is no column %q; %s", name, Suggest(name, t.names))
}

func (t *Table) cell(row, column int) string {
	return t.cells[row*len(t.names)+column].in(t.text)
}
