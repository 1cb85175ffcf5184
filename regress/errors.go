package regress

import (
	"errors"
	"fmt"

	"github.com/boostvi/boostvi/regress/internal/table"
)

// Kind says which input an [Error] is about.
type Kind int

// The kinds of error.
const (
	// InvalidSpec is a formula, family, link, prior or option that is wrong whatever the table.
	InvalidSpec Kind = iota + 1
	// InvalidData is a table that cannot be read, or does not suit the model.
	InvalidData
	// InvalidPrior is a prior that names no parameter of the model, or does not suit it.
	InvalidPrior
	// InvalidFit is a posterior that holds no regression, or one that is damaged or too new.
	InvalidFit
	// DifferentData is a table other than the one that was fitted, or fits of different responses or rows.
	DifferentData
)

// Note tells the user of something that was assumed or passed over.
type Note struct {
	Text string
	// Option, if not empty, names the field of [Spec], [ReadOptions], [PredictOptions] or [MeansOptions]
	// that would settle the matter. Value is what to give it, if that is known.
	Option, Value string
}

// Error is a fault in the input.
type Error struct {
	Kind Kind
	// Note has the whole message, with the place and the cause.
	Note
	// Row counts a table's rows from 1, and Line a file's lines. They and Column are zero where they do not apply.
	Row, Line int
	Column    string
	// Notes holds what had been assumed about the table by then, which may explain the error.
	Notes []Note

	cause error
}

// Error implements the error interface.
func (e *Error) Error() string { return "regress: " + e.Text }

// Unwrap returns the underlying error, such as that of a failed read.
func (e *Error) Unwrap() error { return e.cause }

// asError gives an error its kind, and the notes of the table if there is one. Nil stays nil.
func asError(kind Kind, err error, t *table.Table) error {
	if err == nil {
		return nil
	}
	e := &Error{Kind: kind, Note: Note{Text: err.Error()}, cause: err}
	var remark *table.Remark
	if errors.As(err, &remark) {
		e.Row, e.Line, e.Column, e.Option, e.Value = remark.Row, remark.Line, remark.Column, remark.Option, remark.Value
	}
	if t != nil {
		e.Notes = notesOf(t)
	}
	return e
}

func errorf(kind Kind, format string, args ...any) error {
	return asError(kind, fmt.Errorf(format, args...), nil)
}

func notesOf(t *table.Table) (notes []Note) {
	for _, remark := range t.Notes() {
		notes = append(notes, Note{remark.Text, remark.Option, remark.Value})
	}
	return notes
}
