package formula

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/table"
)

type role int

const (
	responseRole role = iota
	termRole
	offsetRole
	groupRole
	weightsRole
	trialsRole
	statusRole
	smoothRole
)

// column is a variable with its values in a table.
type column struct {
	*Variable
	role    role
	sources []string // the columns of a group
	// skipped says that the column is not read: nothing needs it, or it is a factor to average over.
	skipped  bool
	position int // in the table, of the first column that it reads

	// A factor has labels and codes, which are positions in labels. Other
	// variables have the inputs of their arithmetic. Both cover every row of the table.
	labels []string
	codes  []int
	expr   *Expr
	inputs map[*Expr][]float64
	// values holds what the complete rows come to: a number each, a position in Levels, or a row of a basis.
	values []float64
}

// frame holds the columns of a table that an encoding uses, and the rows that are complete in them.
type frame struct {
	table    *table.Table
	encoding *Encoding
	use      Use
	learning bool
	options  Options
	columns  []*column
	rows     []int
	gaps     []Gap
	// information has one number for each of rows: its weight, times its trials. It is nil while they are all alike.
	information []float64
}

// newFrame lists the columns to read, in the order that the hash takes them. Unless observed,
// the response and the weights are left out, and the trials are optional.
func newFrame(t *table.Table, e *Encoding, use Use) *frame {
	f := &frame{table: t, encoding: e, use: use}
	add := func(r role, variables []Variable) {
		for i := range variables {
			f.columns = append(f.columns, &column{Variable: &variables[i], role: r})
		}
	}
	if use.observed {
		add(responseRole, e.Response)
	}
	add(termRole, e.Variables)
	if use.Population {
		for _, c := range f.columns {
			c.skipped = true
		}
		for _, p := range slices.Concat(e.Terms...) {
			c := f.columns[p.Variable]
			c.skipped = use.Average && c.Expr == nil && len(c.Levels) > 0 && !slices.Contains(t.Names(), c.Column)
		}
	}
	add(offsetRole, e.Offsets)
	for k := 0; k < len(e.Groups) && !use.Population; k++ {
		f.columns = append(f.columns, &column{Variable: &e.Groups[k].Variable, role: groupRole, sources: e.Groups[k].Columns()})
	}
	if use.observed && e.Weights != "" {
		add(weightsRole, []Variable{{Column: e.Weights}})
	}
	if e.Trials != "" {
		if _, err := t.Find(e.Trials); use.observed || err == nil {
			add(trialsRole, []Variable{{Column: e.Trials}})
		}
	}
	if use.observed {
		add(statusRole, e.Status)
	}
	add(smoothRole, e.Smooths)
	return f
}

func (f *frame) having(roles ...role) []*column {
	return slices.DeleteFunc(slices.Clone(f.columns), func(c *column) bool { return !slices.Contains(roles, c.role) })
}

// load reads and evaluates every column. Those that say how much a row counts come first,
// since nothing is learned from a row that does not count.
func (f *frame) load() error {
	if err := f.read(); err != nil {
		return err
	}
	for _, c := range f.having(weightsRole, trialsRole, responseRole, statusRole) {
		if err := f.evaluate(c); err != nil {
			return err
		}
	}
	f.weigh()
	for _, c := range f.having(termRole, offsetRole, groupRole, smoothRole) {
		if err := f.evaluate(c); err != nil {
			return err
		}
	}
	return nil
}

func (f *frame) weigh() {
	for _, parts := range [][]*column{f.having(weightsRole), f.trials()} {
		for i, factor := range sum(parts) {
			if f.information == nil {
				f.information = slices.Repeat([]float64{1}, len(f.rows))
			}
			f.information[i] *= factor
		}
	}
	if !slices.ContainsFunc(f.information, func(w float64) bool { return w > 0 }) ||
		slices.ContainsFunc(f.information, func(w float64) bool { return w < 0 }) {
		f.information = nil // the model will say what is wrong
	}
}

// trials returns the columns that add up to the trials.
func (f *frame) trials() []*column {
	if response := f.having(responseRole); len(response) == 2 {
		return response
	}
	return f.having(trialsRole)
}

// counts reports whether the i-th complete row has a say in the fit.
func (f *frame) counts(i int) bool { return f.information == nil || f.information[i] > 0 }

// sum adds up the columns' values. It is nil if there are none.
func sum(columns []*column) (total []float64) {
	for _, c := range columns {
		if total == nil {
			total = make([]float64, len(c.values))
		}
		for i, value := range c.values {
			total[i] += value
		}
	}
	return total
}

// read loads each column, and finds the complete rows.
func (f *frame) read() error {
	dropped := make([]bool, f.table.Rows())
	account := func(name string, missing func(row int) bool) error {
		gap, present := Gap{Column: name}, false
		for row := range dropped {
			if !missing(row) {
				present = true
			} else if dropped[row] = true; !f.use.observed || !f.table.IsBlank(row) {
				gap.Rows++
			}
		}
		if !present {
			return &table.Remark{Column: name, Text: fmt.Sprintf("column %q has no values", name)}
		}
		if gap.Rows > 0 && !slices.Contains(f.gaps, gap) {
			f.gaps = append(f.gaps, gap)
		}
		return nil
	}
	for _, c := range f.columns {
		read := f.readInputs
		if c.skipped {
			continue
		} else if c.isFactor || len(c.Levels) > 0 && !c.Truth {
			read = f.readLabels
		}
		if err := read(c, account); err != nil {
			return err
		}
	}
	for row, drop := range dropped {
		if !drop {
			f.rows = append(f.rows, row)
		}
	}
	if len(f.rows) == 0 {
		worst := slices.MaxFunc(f.gaps, func(a, b Gap) int { return cmp.Compare(a.Rows, b.Rows) })
		return fmt.Errorf("every row has a missing value; column %q has the most", worst.Column)
	}
	return nil
}

type accountant func(column string, missing func(row int) bool) error

func (f *frame) readInputs(c *column, account accountant) error {
	c.expr, c.inputs = c.value(), map[*Expr][]float64{}
	for _, input := range slices.Backward(c.expr.inputs()) {
		name := input.column().Text
		var values []float64
		var err error
		if c.position, err = f.table.Find(name); err != nil {
			return err
		}
		if input.isLabelTest() {
			values, err = f.testLabel(input, c.position)
		} else {
			values, err = f.table.Numbers(c.position)
		}
		if err != nil {
			return err
		}
		c.inputs[input] = values
		if err := account(name, func(row int) bool { return math.IsNaN(values[row]) }); err != nil {
			return err
		}
	}
	return nil
}

// testLabel evaluates column == "label" in every row, with NaN where the column is missing.
func (f *frame) testLabel(test *Expr, position int) ([]float64, error) {
	labels, codes, err := f.table.Labels(position)
	if err != nil {
		return nil, err
	}
	label := test.Args[1].Text
	wanted := slices.Index(labels, label)
	if wanted < 0 && f.learning {
		return nil, fmt.Errorf("column %q never holds %q; %s", test.column().Text, text.Shorten(label), text.Suggest(label, labels))
	}
	values := make([]float64, len(codes))
	for row, code := range codes {
		if values[row] = indicator((code == wanted) == (test.Op == "==")); code < 0 {
			values[row] = math.NaN()
		}
	}
	return values, nil
}

func (f *frame) readLabels(c *column, account accountant) error {
	if c.sources == nil {
		c.sources = []string{c.Column}
	}
	for k, name := range c.sources {
		position, err := f.table.Find(name)
		if err != nil {
			return err
		}
		labels, codes, err := f.table.Labels(position)
		if err != nil {
			return err
		}
		if err := account(name, func(row int) bool { return codes[row] < 0 }); err != nil {
			return err
		}
		for i, label := range labels {
			if len(c.sources) > 1 && strings.ContainsAny(label, `:"`) { // so that a:b with c differs from a with b:c
				labels[i] = strconv.Quote(label)
			}
		}
		if k == 0 {
			c.position, c.labels, c.codes = position, labels, codes
		} else if c.combine(labels, codes); len(c.labels) > table.MaxLevels {
			return fmt.Errorf("%s has more levels than the limit of %d", c.Column, table.MaxLevels)
		}
	}
	return nil
}

// combine replaces c's labels by the pairs of them and the given ones that occur.
func (c *column) combine(labels []string, codes []int) {
	var pairs []string
	places := map[[2]int]int{}
	for row, code := range codes {
		pair := [2]int{c.codes[row], code}
		place, seen := places[pair]
		if min(pair[0], pair[1]) < 0 {
			place = -1
		} else if !seen {
			place, places[pair] = len(pairs), len(pairs)
			pairs = append(pairs, c.labels[pair[0]]+":"+labels[code])
		}
		c.codes[row] = place
	}
	c.labels = pairs
}
