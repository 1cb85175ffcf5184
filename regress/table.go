package regress

import (
	"cmp"
	"database/sql"
	"io"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/regress/internal/table"
)

// Table is a set of named columns. A column is interpreted only when a model uses it.
type Table struct{ columns *table.Table }

// Column is one column for [NewTable].
type Column struct{ values table.Column }

// Numbers returns a column of numbers, in which NaN is a missing value.
func Numbers(name string, values []float64) Column {
	return Column{table.Column{Name: name, Numbers: slices.Clone(values)}}
}

// Labels returns a column of text, in which "" is a missing value. A term reads it as a factor,
// even if its labels spell numbers.
func Labels(name string, values []string) Column {
	return Column{table.Column{Name: name, Cells: slices.Clone(values)}}
}

// NewTable returns the table of the columns, which must be equally long.
func NewTable(columns ...Column) (*Table, error) {
	values := make([]table.Column, len(columns))
	for j, c := range columns {
		values[j] = c.values
	}
	return newTable(table.FromColumns(values, table.Marks{}))
}

// ReadOptions settle what [Read] would otherwise work out.
type ReadOptions struct {
	// Separator is the ASCII character between cells, and Decimal is '.' or ','.
	Separator, Decimal byte
	// HeaderLine is the line that holds the column names, counting from 1.
	HeaderLine int
	// Missing lists further marks of a missing value, such as "-99". NotMissing lists usual
	// marks that are labels here, such as "NA" for Namibia. A fit keeps both for later tables.
	Missing, NotMissing []string
	// Columns lists names that the header should hold, which tells it from any title
	// rows above it. [Spec.Columns] and [Description] give them.
	Columns []string
}

// Read reads delimited text, such as CSV, or a Parquet file. Either may be gzipped. It works out the text's
// encoding, separator, header and decimal mark, and what could be read in two ways is an error. Options may be nil.
func Read(r io.Reader, options *ReadOptions) (*Table, error) {
	o := cmp.Or(options, new(ReadOptions))
	switch {
	case o.Separator >= 0x80 || strings.IndexByte("\"\r\n", o.Separator) >= 0:
		return nil, errorf(InvalidSpec, "the separator must be an ASCII character other than a quote or a line end, not %q", o.Separator)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return nil, errorf(InvalidSpec, "the decimal mark must be a point or a comma, not %q", o.Decimal)
	case o.HeaderLine < 0:
		return nil, errorf(InvalidSpec, "the header's line counts from 1")
	}
	return newTable(table.Read(r, table.Options{
		Separator: o.Separator, Decimal: o.Decimal, HeaderLine: o.HeaderLine, Expect: o.Columns,
		Marks: table.Marks{}.With(table.Marks{Missing: o.Missing, NotMissing: o.NotMissing}),
	}))
}

// ReadSQL reads the rest of a query's result. NULL is a missing value, and dates are labels.
func ReadSQL(rows *sql.Rows) (*Table, error) { return newTable(table.ReadSQL(rows)) }

func newTable(columns *table.Table, err error) (*Table, error) {
	if err != nil {
		return nil, asError(InvalidData, err, nil)
	}
	return &Table{columns}, nil
}

// view returns the columns for one use, under further marks of missing values.
func (t *Table) view(marks table.Marks) (*table.Table, error) {
	if t == nil || t.columns == nil {
		return nil, errorf(InvalidData, "there is no table")
	}
	return t.columns.View(marks), nil
}
