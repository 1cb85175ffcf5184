package formula

import (
	"errors"
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
)

// Learn ties the formula to a table. It returns the encoding and the table's own
// design. weights and trials name the columns that hold them, or are empty.
func (f *Formula) Learn(t *table.Table, weights, trials string) (*Encoding, *Design, error) {
	e, terms, err := f.outline(t, weights, trials)
	if err != nil {
		return nil, nil, err
	}
	fr := newFrame(t, e, true)
	if err := fr.read(func(c *column) bool {
		return c.role == groupRole || c.Function == factorFunction ||
			(c.role == termRole || c.role == responseRole && len(e.Response) == 1) && c.Function == "" && t.IsText(c.position)
	}); err != nil {
		return nil, nil, err
	}
	for _, c := range fr.columns {
		if c.codes != nil {
			if err := fr.learnLevels(c); err != nil {
				return nil, nil, err
			}
		}
	}
	e.chooseContrasts(terms)
	if err := e.Check(); err != nil {
		return nil, nil, err
	}
	design, err := fr.design(false)
	return e, design, err
}

// resolve gives a variable's column the table's spelling.
func resolve(t *table.Table, v Variable) (Variable, error) {
	position, err := t.Find(v.Column)
	if err == nil {
		v.Column = t.Names()[position]
	}
	return v, err
}

// outline returns an encoding that still lacks its levels and terms, and those terms.
func (f *Formula) outline(t *table.Table, weights, trials string) (*Encoding, []term, error) {
	x := expansion{table: t, reserved: map[string]bool{}}
	var failure error
	reserve := func(variables ...Variable) (resolved []Variable) {
		for _, v := range variables {
			v, err := resolve(t, v)
			if failure == nil {
				failure = err
			}
			x.reserved[v.Column] = true
			if !slices.ContainsFunc(resolved, v.same) {
				resolved = append(resolved, v)
			}
		}
		return resolved
	}
	e := &Encoding{Response: reserve(f.response...), Offsets: reserve(f.offsets...), Groups: reserve(f.groups...)}
	if weights != "" {
		e.Weights = reserve(Variable{Column: weights})[0].Column
	}
	if trials != "" {
		e.Trials = reserve(Variable{Column: trials})[0].Column
	}
	switch {
	case failure != nil:
		return nil, nil, failure
	case len(e.Response) != len(f.response):
		return nil, nil, errors.New("cbind() names one column twice")
	case len(e.Response) == 2 && trials != "":
		return nil, nil, errors.New("the trials are given twice, by cbind() and by a column")
	}
	terms, err := x.terms(f.terms)
	if err != nil {
		return nil, nil, err
	}
	e.Intercept = x.intercept
	e.Variables = keepUsed(x.variables, terms)
	for _, v := range e.Variables {
		if slices.ContainsFunc(e.Response, v.same) {
			return nil, nil, fmt.Errorf("the response %q is also among the terms", v.Name())
		}
	}
	if len(terms) == 0 && !e.Intercept && len(e.Groups) == 0 {
		return nil, nil, errors.New("the formula leaves no term and no intercept to fit")
	}
	return e, terms, nil
}

func (v Variable) same(other Variable) bool {
	return v.Column == other.Column && v.Function == other.Function
}

// keepUsed returns the variables that are in some term, and renumbers the terms to match.
func keepUsed(variables []Variable, terms []term) (kept []Variable) {
	used := make([]bool, len(variables))
	for i := range terms {
		for _, v := range terms[i].members() {
			used[v] = true
		}
	}
	renumbered := make([]int32, len(variables))
	for i, v := range variables {
		if used[i] {
			renumbered[i] = int32(len(kept))
			kept = append(kept, v)
		}
	}
	for i := range terms {
		for j, v := range terms[i].members() {
			terms[i].variables[j] = renumbered[v]
		}
	}
	return kept
}

// chooseContrasts fills in the terms. Without an intercept, the first factor stands in for it.
func (e *Encoding) chooseContrasts(terms []term) {
	hasConstant := e.Intercept
	for i, t := range terms {
		var parts []Part
		for _, v := range t.members() {
			p := Part{Variable: int(v)}
			if len(e.Variables[v].Levels) > 0 {
				p.AllLevels = !hasConstant || !hasMargin(terms[:i], t, v)
				hasConstant = true
			}
			parts = append(parts, p)
		}
		e.Terms = append(e.Terms, parts)
	}
}
