package table

import (
	"fmt"
	"slices"
)

// Remark is an error or a note about a table.
type Remark struct {
	// Text is the whole message, with the place.
	Text string
	// Row counts the rows of data from 1, and Line the lines of a file. Either is 0 if it does not apply.
	Row, Line int
	Column    string
	// Option names the setting of package regress that would settle the matter, and Value is the value to give it, if that is known.
	Option, Value string
}

// Error implements the error interface.
func (r *Remark) Error() string { return r.Text }

// Suggest sets Option and Value, and returns r.
func (r *Remark) Suggest(option, value string) *Remark {
	r.Option, r.Value = option, value
	return r
}

// Remarkf returns a remark that has no place.
func Remarkf(format string, args ...any) *Remark { return &Remark{Text: fmt.Sprintf(format, args...)} }

// Errorf returns an error about one cell that starts with its place. A column of -1 stands for the whole row.
func (t *Table) Errorf(row, column int, format string, args ...any) *Remark {
	r := &Remark{Row: row + 1, Text: fmt.Sprint("row ", row+1)}
	if t.typed == nil {
		r.Line = int(t.lines[row])
		r.Text = fmt.Sprint("line ", r.Line)
	}
	if column >= 0 {
		r.Column = t.names[column]
		r.Text += fmt.Sprintf(", column %q", r.Column)
	}
	r.Text += ": " + fmt.Sprintf(format, args...)
	return r
}

// Notes returns what the reader assumed or passed over, for the user to see.
func (t *Table) Notes() []Remark { return t.notes }

// Note adds a note, unless it is there already.
func (t *Table) Note(note *Remark) {
	if !slices.Contains(t.notes, *note) {
		t.notes = append(t.notes, *note)
	}
}

// Notef adds a note that suggests no setting.
func (t *Table) Notef(format string, args ...any) { t.Note(Remarkf(format, args...)) }
