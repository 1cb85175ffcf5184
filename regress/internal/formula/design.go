package formula

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// newLevel is the position of a label that was not among the fitted rows.
const newLevel = -1

// Design is the complete rows of a table as numbers. What the model lacks is nil.
type Design struct {
	// Rows are the rows of the table that were used. Dropped counts those that had a missing value, and Gaps say where.
	Rows    []int
	Dropped int
	Gaps    []Gap
	// X has a column for each name of Encoding.Terms.
	X *mat.Dense
	// Offset is the sum of the offsets.
	Offset []float64
	// Groups and Smooths go with those of the Encoding.
	Groups  []GroupDesign
	Smooths []*mat.Dense
	// Y is the response, where labels count from 0. Rows to predict for have no Y, Weights or Censored.
	Y, Trials, Weights []float64
	Censored           []bool
	// Hash is the SHA-256 of the values used, in hexadecimal. How the file was saved does not change it.
	Hash string
}

// GroupDesign gives each row's level of a group, or its own label if that is new, and its values of the group's terms.
type GroupDesign struct {
	Labels []string
	X      *mat.Dense
}

// Gap counts the rows in which a column is missing.
type Gap struct {
	Column string `json:"column"`
	Rows   int    `json:"rows"`
}

// Use says how rows to predict for are coded.
type Use struct {
	// NewGroups accepts a group's level that was not fitted. Population leaves the groups out, and needs none of their columns.
	NewGroups, Population bool
	// Average, with Population, lets the table lack a factor. Its levels then count equally.
	Average  bool
	observed bool
}

// Observed codes a table that holds the response too, as Learn did.
func (e *Encoding) Observed(t *table.Table) (*Design, error) {
	return e.NewRows(t, Use{observed: true})
}

// NewRows codes rows to predict for.
func (e *Encoding) NewRows(t *table.Table, use Use) (*Design, error) {
	f := newFrame(t, e, use)
	if err := f.load(); err != nil {
		return nil, err
	}
	return f.design()
}

func errTooManyCells(rows, columns int) error {
	return fmt.Errorf("%s of %s are more than the limit of %s", text.Count(rows, "row"), text.Count(columns, "coefficient"), text.Count(MaxCells, "number"))
}

func (f *frame) design() (d *Design, err error) {
	e := f.encoding
	width := e.width(e.Terms...)
	for _, g := range e.Groups {
		width += e.width(g.Terms...)
	}
	if width > MaxCells/len(f.rows) {
		return nil, errTooManyCells(len(f.rows), width)
	}
	d = &Design{Rows: f.rows, Dropped: f.table.Rows() - len(f.rows), Gaps: f.gaps,
		Offset: sum(f.having(offsetRole)), Weights: sum(f.having(weightsRole)), Trials: sum(f.trials())}
	if f.use.observed {
		if err := f.addResponse(d); err != nil {
			return nil, err
		}
	}
	if d.X, err = f.matrix(e.Terms); err != nil {
		return nil, err
	}
	for k, c := range f.having(groupRole) {
		g := GroupDesign{Labels: make([]string, len(f.rows))}
		for i, level := range c.values {
			if g.Labels[i] = c.labels[c.codes[f.rows[i]]]; level != newLevel {
				g.Labels[i] = c.Levels[int(level)]
			}
		}
		if g.X, err = f.matrix(e.Groups[k].Terms); err != nil {
			return nil, err
		}
		d.Groups = append(d.Groups, g)
	}
	for _, c := range f.having(smoothRole) {
		d.Smooths = append(d.Smooths, mat.NewDense(len(f.rows), c.Smooth.Columns, c.values))
	}
	return d, nil
}

func (f *frame) addResponse(d *Design) error {
	for row := range f.table.Rows() {
		if f.table.IsBlank(row) {
			d.Dropped--
		}
	}
	response := f.having(responseRole)
	d.Y, d.Hash = response[0].values, f.hash()
	for _, failures := range response[1:] {
		if i := slices.IndexFunc(failures.values, func(v float64) bool { return v < 0 }); i >= 0 {
			return f.table.Errorf(f.rows[i], failures.position, "%v is not a count of failures", failures.values[i])
		}
	}
	for _, status := range f.having(statusRole) {
		if f.learning { // as in R, 1 and 2 stand for 0 and 1
			f.encoding.Event = 1 + indicator(slices.Max(status.values) == 2)
		}
		event := f.encoding.Event
		for i, value := range status.values {
			if value != event && value != event-1 {
				return f.table.Errorf(f.rows[i], status.position, "the status is %v, but %v marks an event and %v a censored time; "+
					"for other codes, write a comparison, as in Surv(time, status == 2)", value, event, event-1)
			}
			d.Censored = append(d.Censored, value != event)
		}
	}
	return nil
}

// hash covers the values before any arithmetic, whose last bit may depend on the machine.
// It is part of the saved format.
func (f *frame) hash() string {
	hash := sha256.New()
	buffer := make([]byte, 0, 8*len(f.rows))
	add := func(values []float64) {
		buffer = buffer[:0]
		for _, value := range values {
			buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(value))
		}
		hash.Write(buffer)
	}
	for _, c := range f.columns {
		if c.codes != nil {
			add(c.values)
			continue
		}
		for _, input := range c.expr.inputs() {
			add(f.complete(c.inputs[input]))
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// entry is one value in a row of a term's columns.
type entry struct {
	column int
	value  float64
}

// matrix returns the columns of the terms, or nil if there are none.
func (f *frame) matrix(terms []Term) (*mat.Dense, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	variables := f.having(termRole)
	widths := make([][]int, len(terms))
	for k, term := range terms {
		for _, p := range term {
			widths[k] = append(widths[k], len(f.encoding.suffixes(p)))
		}
	}
	x := mat.NewDense(len(f.rows), f.encoding.width(terms...), nil)
	var product, wider, factor []entry
	for i, row := range f.rows {
		rest := x.RawRowView(i)
		for k, term := range terms {
			product = append(product[:0], entry{0, 1})
			width := 1
			for j, p := range term {
				factor, wider = variables[p.Variable].entries(factor[:0], i, widths[k][j]), wider[:0]
				for _, b := range factor {
					for _, a := range product {
						wider = append(wider, entry{a.column + b.column*width, a.value * b.value})
					}
				}
				product, wider, width = wider, product, width*widths[k][j]
			}
			for _, e := range product {
				if rest[e.column] = e.value; !dense.Finite(e.value) {
					return nil, f.table.Errorf(row, -1, "the product %s is too large a number", f.encoding.termName(term))
				}
			}
			rest = rest[width:]
		}
	}
	return x, nil
}

// entries appends the values of the i-th complete row in the variable's columns. A factor leaves out its zeros.
func (c *column) entries(dst []entry, i, width int) []entry {
	switch {
	case c.skipped:
		for column := range width {
			dst = append(dst, entry{column, 1 / float64(len(c.Levels))})
		}
	case len(c.Levels) == 0:
		for column, value := range c.values[i*width:][:width] {
			dst = append(dst, entry{column, value})
		}
	default:
		if column := int(c.values[i]) - (len(c.Levels) - width); column >= 0 {
			dst = append(dst, entry{column, 1})
		}
	}
	return dst
}
