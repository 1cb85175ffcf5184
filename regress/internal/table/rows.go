package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

// split divides delimited text into its header and cells.
func (t *Table) split() error {
	body, err := t.readHeader()
	if err != nil {
		return err
	}
	if err := t.readRows(body); err != nil {
		return err
	}
	if len(t.names) == 1 {
		t.restoreEmptyLines()
	}
	t.rows = len(t.lines)
	return t.refuseTotalRow()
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
		line, from := s.line, s.at
		var err error
		if record, err = s.record(record[:0]); err != nil {
			return err
		}
		start := int32(len(t.cells) / named)
		switch used := usedWidth(record); {
		case used == 0 && (len(record) > 1 || strings.Contains(t.text[from:s.at], `"`)):
			start = -1
		case used == 0, len(record) == 1 && strings.HasPrefix(record[0].in(t.text), "```"):
			continue
		case len(record) < named || used > width:
			return t.widthError(line, len(record), width)
		default:
			if used > named {
				t.Notef("the last column has no name and is not used")
			}
			t.cells = append(t.cells, record[:named]...)
		}
		t.starts, t.lines = append(t.starts, start), append(t.lines, int32(line))
	}
	if len(t.cells) == 0 {
		return errors.New("there are column names but no rows of data")
	}
	return nil
}

// restoreEmptyLines counts the empty lines between the values of a single column as rows, since
// that is how its missing values are written. In a file that is double-spaced throughout they are not.
func (t *Table) restoreEmptyLines() {
	starts, lines := t.starts[:1:1], t.lines[:1:1]
	adjacent := len(t.lines) == 2
	for row := 1; row < len(t.lines); row++ {
		next := t.lines[row-1] + 1 + int32(lineEnds(t.cell(row-1, 0)))
		adjacent = adjacent || next == t.lines[row]
		for ; next < t.lines[row]; next++ {
			starts, lines = append(starts, -1), append(lines, next)
		}
		starts, lines = append(starts, t.starts[row]), append(lines, t.lines[row])
	}
	if adjacent {
		t.starts, t.lines = starts, lines
	}
}

func (t *Table) widthError(line, cells, width int) error {
	cause := fmt.Sprintf("column %q is absent", t.names[min(cells, len(t.names)-1)])
	if cells > width {
		cause = fmt.Sprintf("column %d has no name; a value that holds %q needs double quotes", width+1, t.separator)
	}
	return &Remark{Line: line, Text: fmt.Sprintf("line %d has %s but the header has %d: %s", line, text.Count(cells, "cell"), width, cause)}
}

// refuseTotalRow catches a spreadsheet's last row of sums, which would pass for data.
func (t *Table) refuseTotalRow() error {
	last := t.Rows() - 1
	for t.IsBlank(last) {
		last--
	}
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
