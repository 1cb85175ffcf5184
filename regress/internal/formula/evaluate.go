package formula

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
)

// evaluate sets a column's values and, while learning, what its variable takes from the data.
func (f *frame) evaluate(c *column) (err error) {
	if c.skipped {
		return nil
	}
	if c.codes != nil {
		if f.learning {
			if err := f.learnLevels(c); err != nil {
				return err
			}
		}
		return f.recode(c)
	}
	if c.values, err = f.compute(c, c.expr); err != nil {
		return err
	}
	if f.learning && (c.role == termRole || c.role == offsetRole || c.role == smoothRole) && !(c.Truth && c.IsPlain()) {
		f.learnTypical(c)
	}
	if c.Truth {
		if i := slices.IndexFunc(c.values, func(v float64) bool { return v != 0 && v != 1 }); i >= 0 {
			return f.table.Errorf(f.rows[i], c.position, "%v is neither %s nor %s", c.values[i], c.Levels[1], c.Levels[0])
		}
	}
	if b := c.basis(); b != nil {
		if b.width() > MaxCells/len(f.rows) {
			return errTooManyCells(len(f.rows), b.width())
		}
		if f.learning {
			if err := b.learn(slices.Sorted(slices.Values(f.counted(c.values)))); err != nil {
				return fmt.Errorf("%s: %w", c.Name(), err)
			}
		}
		c.values = expand(b, c.values)
		if i := slices.IndexFunc(c.values, func(v float64) bool { return !dense.Finite(v) }); i >= 0 {
			return f.table.Errorf(f.rows[i/b.width()], c.position, "%s is too large a number", c.Name())
		}
	}
	return nil
}

// counted returns the values of the rows that have a say in the fit.
func (f *frame) counted(values []float64) (kept []float64) {
	for i, value := range values {
		if f.counts(i) {
			kept = append(kept, value)
		}
	}
	return kept
}

// complete returns the values of the complete rows, from those of all rows.
func (f *frame) complete(all []float64) []float64 {
	values := make([]float64, len(f.rows))
	for i, row := range f.rows {
		values[i] = all[row]
	}
	return values
}

// compute evaluates part of a column's arithmetic on the complete rows.
func (f *frame) compute(c *column, x *Expr) ([]float64, error) {
	if input, ok := c.inputs[x]; ok {
		return f.complete(input), nil
	}
	if x.Op == numberOp {
		return slices.Repeat([]float64{x.Value}, len(f.rows)), nil
	}
	values, err := f.compute(c, x.Args[0])
	if err != nil {
		return nil, err
	}
	function := unary[x.Op]
	apply := func(i int) float64 { return function.apply(values[i]) }
	switch {
	case len(x.Args) == 2:
		right, err := f.compute(c, x.Args[1])
		if err != nil {
			return nil, err
		}
		operator := operators[x.Op]
		apply = func(i int) float64 { return operator(values[i], right[i]) }
	case x.Op == scaleOp:
		if f.learning {
			counted := f.counted(values)
			mean, sd := stat.MeanStdDev(counted, nil)
			if x.learnScale(mean, sd, float64(len(counted))); !(x.Scale > 0 && dense.Finite(x.Scale)) {
				return nil, fmt.Errorf("%s needs values that differ, and are not too large to square", text.Shorten(x.String()))
			}
		}
		apply = func(i int) float64 { return (values[i] - x.Centre) / x.Scale }
	case statistics[x.Op] != nil:
		if f.learning {
			x.Centre = statistics[x.Op](slices.Sorted(slices.Values(f.counted(values))))
		}
		apply = func(int) float64 { return x.Centre }
	}
	for i, value := range values {
		if values[i] = apply(i); dense.Finite(values[i]) {
			continue
		}
		row, name := f.rows[i], text.Shorten(x.String())
		position := -1
		if inputs := x.inputs(); len(inputs) == 1 {
			position, _ = f.table.Find(inputs[0].column().Text)
		}
		if function.needs != "" && value <= 0 {
			return nil, f.table.Errorf(row, position, "%s needs values %s, and this is %v", name, function.needs, value)
		}
		return nil, f.table.Errorf(row, position, "%s is not a finite number", name)
	}
	return values, nil
}

func (f *frame) learnTypical(c *column) {
	weights := sum(f.having(weightsRole))
	if f.information == nil {
		weights = nil
	}
	for _, input := range c.expr.inputs() {
		typical := Typical{Column: input.column().Text}
		if slices.ContainsFunc(f.encoding.Typical, func(t Typical) bool { return t.Column == typical.Column }) {
			continue
		}
		if input.isLabelTest() {
			typical.Label = input.Args[1].Text
		} else {
			values := f.complete(c.inputs[input])
			counted := f.counted(values)
			typical.Min, typical.Max = slices.Min(counted), slices.Max(counted)
			if typical.Mean = stat.Mean(counted, f.counted(weights)); math.IsInf(typical.Mean, 0) || math.IsNaN(typical.Mean) {
				continue // the model will refuse such values
			}
		}
		f.encoding.Typical = append(f.encoding.Typical, typical)
	}
}
