package formula

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Encoding is all that is needed to code new rows as the fitted rows were coded.
// Its JSON form is part of a saved fit, and must stay readable.
type Encoding struct {
	// Response has one variable, or two for cbind(successes, failures).
	Response  []Variable `json:"response"`
	Intercept bool       `json:"intercept"`
	// Variables are what the Terms are products of.
	Variables []Variable `json:"variables,omitempty"`
	Terms     [][]Part   `json:"terms,omitempty"`
	Offsets   []Variable `json:"offsets,omitempty"`
	Groups    []Variable `json:"groups,omitempty"`
	// Weights and Trials name the columns that hold them, if any do.
	Weights string `json:"weights,omitempty"`
	Trials  string `json:"trials,omitempty"`
}

// Variable is a column, or a function of one.
type Variable struct {
	Column string `json:"column"`
	// Function is "", "log" or "factor".
	Function string `json:"function,omitempty"`
	// Levels is empty for a numeric variable. The first level is the baseline.
	Levels []string `json:"levels,omitempty"`
}

// Name returns the variable as a formula writes it, without backquotes.
func (v Variable) Name() string {
	if v.Function == "" {
		return v.Column
	}
	return v.Function + "(" + v.Column + ")"
}

// Part is one variable's place in a term.
type Part struct {
	// Variable is a position in Encoding.Variables, from 0.
	Variable int `json:"variable"`
	// AllLevels gives a factor's baseline a column too.
	AllLevels bool `json:"all_levels,omitempty"`
}

// codedLevels returns the levels that have columns. A numeric variable has one, which is empty.
func (e *Encoding) codedLevels(p Part) []string {
	levels := e.Variables[p.Variable].Levels
	switch {
	case len(levels) == 0:
		return []string{""}
	case p.AllLevels:
		return levels
	}
	return levels[1:]
}

// Check returns an error unless the encoding is consistent and within the limits.
// One that was read from a file must pass before it is used.
func (e *Encoding) Check() error {
	if len(e.Response) != 1 && (len(e.Response) != 2 || len(e.Response[1].Levels) > 0) {
		return errors.New("the encoding has no single response")
	}
	for _, v := range slices.Concat(e.Response, e.Variables, e.Offsets, e.Groups) {
		numeric := len(v.Levels) == 0
		if v.Column == "" || !(v.Function == "" || v.Function == logFunction && numeric || v.Function == factorFunction && !numeric) {
			return fmt.Errorf("the encoding has an invalid variable %q", v.Name())
		}
	}
	if slices.ContainsFunc(e.Offsets, func(v Variable) bool { return len(v.Levels) > 0 }) ||
		slices.ContainsFunc(e.Groups, func(v Variable) bool { return len(v.Levels) == 0 }) {
		return errors.New("the encoding has an offset with levels or a group without")
	}
	total := 0
	for _, parts := range e.Terms {
		width := 1
		for _, p := range parts {
			if p.Variable < 0 || p.Variable >= len(e.Variables) || len(e.codedLevels(p)) == 0 {
				return errors.New("the encoding has a term with an invalid variable")
			}
			width = min(width*min(len(e.codedLevels(p)), MaxCoefficients+1), MaxCoefficients+1)
		}
		if len(parts) == 0 || len(parts) > MaxOrder {
			return fmt.Errorf("the encoding has a term of %d variables", len(parts))
		}
		if total += width; total > MaxCoefficients {
			return fmt.Errorf("the term %s takes the model past the limit of %d coefficients; "+
				"a column with many levels can be a group, as in (1 | group)", e.termName(parts), MaxCoefficients)
		}
	}
	return nil
}

func (e *Encoding) termName(parts []Part) string {
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = e.Variables[p.Variable].Name()
	}
	return strings.Join(names, ":")
}

// Names returns a distinct name for each column of the design matrix, which has
// none for the intercept. In an interaction the first variable changes fastest.
// Where R's names would clash, a numeric column keeps its name and the other gets " #2".
func (e *Encoding) Names() []string {
	var names []string
	var isColumn []bool
	taken := map[string]bool{}
	for _, parts := range e.Terms {
		block := []string{""}
		for i, p := range parts {
			var wider []string
			for _, level := range e.codedLevels(p) {
				for _, prefix := range block {
					if i > 0 {
						prefix += ":"
					}
					wider = append(wider, prefix+e.Variables[p.Variable].Name()+level)
				}
			}
			block = wider
		}
		for _, name := range block {
			plain := name == e.Variables[parts[0].Variable].Column
			names, isColumn = append(names, name), append(isColumn, plain)
			taken[name] = taken[name] || plain
		}
	}
	clashes := map[string]int{}
	for i, name := range names {
		for !isColumn[i] && taken[names[i]] {
			clashes[name]++
			names[i] = fmt.Sprintf("%s #%d", name, 1+clashes[name])
		}
		taken[names[i]] = true
	}
	return names
}

// Predictors returns the columns that new rows must have.
func (e *Encoding) Predictors() []string {
	var columns []string
	for _, v := range slices.Concat(e.Variables, e.Offsets, e.Groups) {
		columns = append(columns, v.Column)
	}
	return columns
}

// HasBaseline reports whether one of the Variables is a factor whose first level has no column in some term.
func (e *Encoding) HasBaseline(variable int) bool {
	return len(e.Variables[variable].Levels) > 0 &&
		slices.ContainsFunc(e.Terms, func(parts []Part) bool { return slices.Contains(parts, Part{Variable: variable}) })
}
