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
	Response []Variable `json:"response"`
	// Status has one variable for Surv(time, status). It is Event in a row that is not censored, and otherwise one less.
	Status    []Variable `json:"status,omitempty"`
	Event     float64    `json:"event,omitempty"`
	Intercept bool       `json:"intercept"`
	// Variables are what the Terms, and those of the Groups, are products of.
	Variables []Variable `json:"variables,omitempty"`
	Terms     []Term     `json:"terms,omitempty"`
	Offsets   []Variable `json:"offsets,omitempty"`
	Groups    []Group    `json:"groups,omitempty"`
	Smooths   []Variable `json:"smooths,omitempty"`
	// Weights and Trials name the columns that hold them, if any do.
	Weights string `json:"weights,omitempty"`
	Trials  string `json:"trials,omitempty"`
	// TextLabels is false in a fit of version 1, where labels of one value, such as 7 and 07, were one level.
	TextLabels bool `json:"text_labels,omitempty"`
	// Typical describes the columns that are read as numbers or compared with a label.
	Typical []Typical `json:"typical,omitempty"`
}

// Term is a product of variables.
type Term []Part

// Part is one variable's place in a term.
type Part struct {
	// Variable is a position in Encoding.Variables, from 0.
	Variable int `json:"variable"`
	// AllLevels gives a factor's baseline a column too.
	AllLevels bool `json:"all_levels,omitempty"`
}

// Group is a term such as (1 + x | g), which gives each level of g its own intercept and slopes.
type Group struct {
	// Variable's Column names the grouping. For a:b that is "a:b", and Combines holds a and b.
	Variable
	Combines     []string `json:"combines,omitempty"`
	NoIntercept  bool     `json:"no_intercept,omitempty"`
	Terms        []Term   `json:"terms,omitempty"`
	Uncorrelated bool     `json:"uncorrelated,omitempty"`
}

// Columns returns the columns that hold the labels.
func (g *Group) Columns() []string {
	if g.Combines != nil {
		return g.Combines
	}
	return []string{g.Column}
}

// Typical gives a column's mean and range in the fitted rows or, if it is text, one of its labels.
type Typical struct {
	Column string  `json:"column"`
	Mean   float64 `json:"mean"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	Label  string  `json:"label,omitempty"`
}

func (e *Encoding) suffixes(p Part) []string { return e.Variables[p.Variable].suffixes(p.AllLevels) }

// Check returns an error unless the encoding is consistent and within the limits.
// One that was read from a file must pass before it is used.
func (e *Encoding) Check() error {
	if len(e.Response) != 1 && (len(e.Response) != 2 || len(e.Response[1].Levels) > 0) || len(e.Status) > 1 {
		return errors.New("the encoding has no single response")
	}
	for _, v := range slices.Concat(e.Response, e.Status, e.Variables, e.Offsets, e.Smooths) {
		if !v.valid() {
			return fmt.Errorf("the encoding has an invalid variable %q", v.Name())
		}
	}
	if slices.ContainsFunc(e.Offsets, func(v Variable) bool { return len(v.Levels) > 0 }) ||
		slices.ContainsFunc(slices.Concat(e.Response, e.Status, e.Offsets), func(v Variable) bool { return v.basis() != nil }) ||
		slices.ContainsFunc(e.Smooths, func(v Variable) bool { return v.basis() != basis(v.Smooth) }) {
		return errors.New("the encoding has a response, an offset or a smooth of the wrong kind")
	}
	if err := e.checkTerms(e.Terms, MaxCoefficients, "takes the model past the limit of %d coefficients; "+
		"a column with many levels can be a group, as in (1 | group)"); err != nil {
		return err
	}
	for _, g := range e.Groups {
		if len(g.Levels) == 0 || !g.valid() || !g.IsPlain() || g.Truth || len(g.Columns()) == 0 || g.NoIntercept && len(g.Terms) == 0 {
			return errors.New("the encoding has a group without levels or without effects")
		}
		if err := e.checkTerms(g.Terms, MaxGroupColumns, "takes a group term past the limit of %d slopes"); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoding) checkTerms(terms []Term, limit int, excess string) error {
	total := 0
	for _, term := range terms {
		width := 1
		for _, p := range term {
			if p.Variable < 0 || p.Variable >= len(e.Variables) || len(e.suffixes(p)) == 0 {
				return errors.New("the encoding has a term with an invalid variable")
			}
			width = min(width*min(len(e.suffixes(p)), limit+1), limit+1)
		}
		if len(term) == 0 || len(term) > MaxOrder {
			return fmt.Errorf("the encoding has a term of %d variables", len(term))
		}
		if total += width; total > limit {
			return fmt.Errorf("the term %s "+excess, e.termName(term), limit)
		}
	}
	return nil
}

func (e *Encoding) termName(term Term) string {
	names := make([]string, len(term))
	for i, p := range term {
		names[i] = e.Variables[p.Variable].Name()
	}
	return strings.Join(names, ":")
}

func (e *Encoding) width(terms ...Term) (total int) {
	for _, term := range terms {
		width := 1
		for _, p := range term {
			width *= len(e.suffixes(p))
		}
		total += width
	}
	return total
}

// Names returns a distinct name for each column of the terms' design matrix, which has
// none for the intercept. In an interaction the first variable changes fastest.
// Where R's names would clash, a numeric column keeps its name and the other gets " #2".
func (e *Encoding) Names(terms []Term) []string {
	var names []string
	var isColumn []bool
	taken := map[string]bool{}
	for _, term := range terms {
		block := []string{""}
		for i, p := range term {
			var wider []string
			for _, suffix := range e.suffixes(p) {
				for _, prefix := range block {
					if i > 0 {
						prefix += ":"
					}
					wider = append(wider, prefix+e.Variables[p.Variable].Name()+suffix)
				}
			}
			block = wider
		}
		for _, name := range block {
			plain := name == e.Variables[term[0].Variable].Column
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

// Columns returns those that the formula reads.
func (e *Encoding) Columns() []string {
	var columns []string
	for _, v := range slices.Concat(e.Response, e.Status, e.Variables, e.Offsets, e.Smooths) {
		columns = append(columns, v.Columns()...)
	}
	for _, g := range e.Groups {
		columns = append(columns, g.Columns()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// PopulationVariables returns those that a prediction needs when it leaves the groups out.
func (e *Encoding) PopulationVariables() []Variable {
	var variables []Variable
	used := make([]bool, len(e.Variables))
	for _, p := range slices.Concat(e.Terms...) {
		if !used[p.Variable] {
			used[p.Variable], variables = true, append(variables, e.Variables[p.Variable])
		}
	}
	return slices.Concat(variables, e.Offsets, e.Smooths)
}

// HasBaseline reports whether one of the Variables is a factor whose first level has no column in some term,
// and whose coefficients' names do not make that plain.
func (e *Encoding) HasBaseline(variable int) bool {
	return len(e.Variables[variable].Levels) > 0 && !e.Variables[variable].Truth &&
		slices.ContainsFunc(e.Terms, func(term Term) bool { return slices.Contains(term, Part{Variable: variable}) })
}
