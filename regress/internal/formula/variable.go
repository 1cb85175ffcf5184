package formula

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/boostvi/boostvi/regress/internal/table"
)

// Variable is a column or a function of columns, with what was learned of it from the data.
type Variable struct {
	// Column is the column of a plain variable or a factor. Others have an Expr.
	Column string `json:"column,omitempty"`
	Expr   *Expr  `json:"expr,omitempty"`
	// Function is "log" or "factor", where the variable is just that of Column.
	Function string `json:"function,omitempty"`
	// Written is any other variable as R writes it.
	Written string `json:"written,omitempty"`
	// Levels is empty for a numeric variable. The first level is the baseline.
	Levels []string `json:"levels,omitempty"`
	// Truth says that the two Levels stand for the numbers 0 and 1, however a table spells them.
	Truth bool `json:"truth,omitempty"`
	// At most one of these makes several columns from Expr.
	Poly   *Poly   `json:"poly,omitempty"`
	Spline *Spline `json:"spline,omitempty"`
	Smooth *Smooth `json:"smooth,omitempty"`

	// These hold what the formula asked for, until the variable is learned.
	call                *Expr
	isFactor, isNumeric bool
	order               []string
	baseline            string
}

// Name returns the variable as a formula writes it, without backquotes.
func (v *Variable) Name() string {
	switch {
	case v.Written != "":
		return v.Written
	case v.Function != "":
		return v.Function + "(" + v.Column + ")"
	}
	return v.Column
}

// IsPlain reports whether the variable is a column as it stands.
func (v *Variable) IsPlain() bool { return v.Name() == v.Column }

// isComputed reports whether the variable is arithmetic, and not a column of numbers or of labels.
func (v *Variable) isComputed() bool { return v.Expr != nil || v.Function == "log" }

// value returns the arithmetic that gives the variable's number.
func (v *Variable) value() *Expr {
	if v.Expr != nil {
		return v.Expr
	}
	x := &Expr{Op: columnOp, Text: v.Column}
	if v.Function == "log" {
		return &Expr{Op: v.Function, Args: []*Expr{x}}
	}
	return x
}

// Columns returns the columns of a table that the variable reads.
func (v *Variable) Columns() (names []string) {
	for _, input := range v.value().inputs() {
		names = append(names, input.column().Text)
	}
	return names
}

// basis makes several columns from one number.
type basis interface {
	width() int
	// learn fixes the basis from the fitted values, which are in increasing order.
	learn(sorted []float64) error
	// expander returns a function that sets the columns at one x. It allocates nothing, and is for one goroutine.
	expander() func(columns []float64, x float64)
	valid() bool
}

func (v *Variable) basis() basis {
	switch {
	case v.Poly != nil:
		return v.Poly
	case v.Spline != nil:
		return v.Spline
	case v.Smooth != nil:
		return v.Smooth
	}
	return nil
}

// suffixes returns the ending of the name of each of the variable's columns in a term.
func (v *Variable) suffixes(allLevels bool) []string {
	switch b := v.basis(); {
	case b != nil && b.width() > 1:
		numbers := make([]string, b.width())
		for i := range numbers {
			numbers[i] = strconv.Itoa(i + 1)
		}
		return numbers
	case len(v.Levels) == 0, v.Truth && v.IsPlain() && !allLevels:
		return []string{""}
	case allLevels:
		return v.Levels
	}
	return v.Levels[1:]
}

func (v *Variable) valid() bool {
	isFactor, b := len(v.Levels) > 0, v.basis()
	switch {
	case v.Truth && len(v.Levels) != 2, b != nil && (isFactor || !b.valid()):
		return false
	case v.Expr != nil:
		return v.Expr.check() == nil && len(v.Expr.inputs()) > 0 && isFactor == v.Truth
	}
	return v.Column != "" && (v.Function == "" || v.Function == "log" && !isFactor || v.Function == "factor" && isFactor)
}

// resolved returns a copy of v that shares no memory with the formula, and spells its columns as the table does.
func (v Variable) resolved(t *table.Table) (Variable, error) {
	var failure error
	spell := func(name string) (string, error) {
		position, err := t.Find(name)
		if err != nil {
			return name, err
		}
		return t.Names()[position], nil
	}
	respell := func(x *Expr) *Expr {
		x = x.clone()
		for _, input := range x.inputs() {
			leaf := input.column()
			if value, ok := constants[leaf.Text]; ok && leaf == input && !slices.Contains(t.Names(), leaf.Text) {
				leaf.Op, leaf.Value = numberOp, value
			} else if name, err := spell(leaf.Text); err == nil {
				leaf.Text = name
			} else if failure == nil {
				failure = err
			}
		}
		return x
	}
	if v.Expr == nil {
		v.Column, failure = spell(v.Column)
	} else {
		v.Expr = respell(v.Expr)
	}
	if v.call != nil {
		call := respell(v.call)
		if v.Written = call.String(); (call.Op == "log" || call.Op == "factor") && v.Written == call.Op+"("+call.Args[0].Text+")" && call.Args[0].Op == columnOp {
			v.Column, v.Function, v.Expr, v.Written = call.Args[0].Text, call.Op, nil, ""
		}
	}
	if failure == nil && len(v.Columns()) == 0 {
		failure = fmt.Errorf("%s uses no column", v.Name())
	}
	v.Poly, v.Spline, v.Smooth = copyOf(v.Poly), copyOf(v.Spline), copyOf(v.Smooth)
	return v, failure
}

func copyOf[T any](original *T) *T {
	if original == nil {
		return nil
	}
	copied := *original
	return &copied
}

func (v Variable) same(other Variable) bool {
	return v.Column == other.Column && v.Name() == other.Name()
}
