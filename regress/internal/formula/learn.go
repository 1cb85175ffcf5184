package formula

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// Options are what a model says of its columns outside the formula.
type Options struct {
	// Weights and Trials name the columns that hold them, or are empty.
	Weights, Trials string
	// Classes reads the response as labels, any number of them. Ordered says that their order matters.
	Classes, Ordered bool
	// Levels gives the order of a column's levels, and Baselines the first. Either makes the column a factor.
	Levels    map[string][]string
	Baselines map[string]string
}

// Learn ties the formula to a table. It returns the encoding and the table's own design.
func (f *Formula) Learn(t *table.Table, options Options) (*Encoding, *Design, error) {
	fr, err := f.learn(t, options)
	if err != nil {
		return nil, nil, err
	}
	design, err := fr.design()
	return fr.encoding, design, err
}

// learn returns the table's frame, with the encoding complete.
func (f *Formula) learn(t *table.Table, options Options) (*frame, error) {
	e, terms, err := f.outline(t, options)
	if err != nil {
		return nil, err
	}
	fr := newFrame(t, e, Use{observed: true})
	fr.learning, fr.options = true, options
	if err := fr.chooseKinds(); err != nil {
		return nil, err
	}
	if err := fr.load(); err != nil {
		return nil, err
	}
	e.Terms = e.chooseContrasts(terms[0], e.Intercept)
	for k := range e.Groups {
		e.Groups[k].Terms = e.chooseContrasts(terms[k+1], !e.Groups[k].NoIntercept)
	}
	return fr, cmp.Or(e.Check(), e.refuseRepeatedEffects())
}

// outline returns an encoding that still lacks what is learned from the values, and its terms: the
// model's own, and then those of each group.
func (f *Formula) outline(t *table.Table, options Options) (*Encoding, [][]term, error) {
	x := expansion{table: t, reserved: map[string]bool{}, positions: map[[2]string]int32{}}
	var failure error
	resolve := func(variables ...Variable) (resolved []Variable) {
		for _, v := range variables {
			v, err := v.resolved(t)
			if failure = cmp.Or(failure, err); !slices.ContainsFunc(resolved, v.same) {
				resolved = append(resolved, v)
			}
		}
		return resolved
	}
	reserve := func(variables ...Variable) []Variable {
		variables = resolve(variables...)
		for _, v := range variables {
			for _, name := range v.Columns() {
				x.reserved[name] = true
			}
		}
		return variables
	}
	e := &Encoding{Response: reserve(f.response...), Status: reserve(f.status...), Offsets: reserve(f.offsets...),
		Smooths: resolve(f.smooths...), TextLabels: true}
	if name := cmp.Or(options.Weights, f.weights); name != "" {
		e.Weights = reserve(Variable{Column: name})[0].Column
	}
	if name := cmp.Or(options.Trials, f.trials); name != "" {
		e.Trials = reserve(Variable{Column: name})[0].Column
	}
	groups := make([]Group, len(f.groups))
	for k, g := range f.groups {
		for _, name := range g.columns {
			groups[k].Combines = append(groups[k].Combines, reserve(Variable{Column: name})[0].Column)
		}
		if groups[k].Column = strings.Join(groups[k].Combines, ":"); len(g.columns) == 1 {
			groups[k].Combines = nil
		}
	}
	switch {
	case failure != nil:
		return nil, nil, failure
	case len(e.Response) != len(f.response):
		return nil, nil, errors.New("cbind() names one column twice")
	case len(e.Response) == 2 && e.Trials != "":
		return nil, nil, errors.New("the trials are given twice, by cbind() and by a column")
	case f.trials != "" && options.Trials != "", f.weights != "" && options.Weights != "":
		return nil, nil, errors.New("the trials or the weights are given twice, in the formula and beside it")
	}

	own, err := x.terms(f.terms)
	if err != nil {
		return nil, nil, err
	}
	terms := [][]term{own}
	e.Intercept = x.intercept
	for k, g := range groups {
		effects, err := x.terms(f.groups[k].effects)
		if err != nil {
			return nil, nil, err
		}
		if g.NoIntercept, g.Uncorrelated = !x.intercept, f.groups[k].uncorrelated; g.NoIntercept && len(effects) == 0 {
			return nil, nil, fmt.Errorf("a group term for %q has no intercept and no slope", g.Column)
		}
		repeated := false
		for earlier, other := range e.Groups {
			repeated = repeated || other.Column == g.Column && other.NoIntercept == g.NoIntercept && slices.Equal(terms[earlier+1], effects)
		}
		if !repeated {
			e.Groups, terms = append(e.Groups, g), append(terms, effects)
		}
	}
	e.Variables = keepUsed(x.variables, terms)
	for _, v := range e.Variables {
		if slices.ContainsFunc(e.Response, v.same) {
			return nil, nil, fmt.Errorf("the response %q is also among the terms", v.Name())
		}
	}
	if len(own) == 0 && !e.Intercept && len(e.Groups) == 0 {
		return nil, nil, errors.New("the formula leaves no term and no intercept to fit")
	}
	return e, terms, nil
}

// keepUsed returns the variables that are in some term, and renumbers the terms to match.
func keepUsed(variables []Variable, lists [][]term) (kept []Variable) {
	used := make([]bool, len(variables))
	for _, t := range slices.Concat(lists...) {
		for _, v := range t.members() {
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
	for _, terms := range lists {
		for i := range terms {
			for j, v := range terms[i].members() {
				terms[i].variables[j] = renumbered[v]
			}
		}
	}
	return kept
}

// chooseKinds decides which variables are factors, and hands them the order that the options ask for.
func (f *frame) chooseKinds() error {
	named := slices.Concat(slices.Collect(maps.Keys(f.options.Levels)), slices.Collect(maps.Keys(f.options.Baselines)))
	for _, name := range slices.Sorted(slices.Values(named)) {
		position, err := f.table.Find(name)
		if err != nil {
			return err
		}
		used := false
		for _, c := range f.columns {
			if c.Column == f.table.Names()[position] && !c.isComputed() && (c.role == termRole || c.role == responseRole && len(f.encoding.Response) == 1) {
				if used, c.isFactor = true, true; c.order == nil {
					for _, level := range f.options.Levels[name] {
						c.order = append(c.order, text.Clean(level))
					}
				}
				c.baseline = cmp.Or(c.baseline, text.Clean(f.options.Baselines[name]))
			}
		}
		if !used {
			return fmt.Errorf("levels are chosen for the column %q, which is neither a term nor the response", name)
		}
	}
	for _, c := range f.columns {
		soleResponse := c.role == responseRole && len(f.encoding.Response) == 1 && f.encoding.Status == nil
		switch {
		case c.role == groupRole, soleResponse && f.options.Classes && !c.isComputed():
			c.isFactor = true
		case soleResponse && f.options.Classes:
			return fmt.Errorf("the response must be a column of classes, not %s", c.Name())
		case c.isComputed():
			if c.Truth = c.role == termRole && c.basis() == nil && c.value().isTruth(); c.Truth {
				c.Levels = []string{"FALSE", "TRUE"}
			}
		case !c.isFactor && !c.isNumeric && (c.role == termRole || soleResponse):
			position, _ := f.table.Find(c.Column)
			if c.isFactor = f.table.IsText(position); c.role == termRole && !c.isFactor {
				c.Levels = f.table.TruthLabels(position)
				c.Truth = c.Levels != nil
			}
		}
	}
	return nil
}

// chooseContrasts codes a list of terms. Without an intercept, the first factor stands in for it.
func (e *Encoding) chooseContrasts(terms []term, hasConstant bool) (coded []Term) {
	for i, t := range terms {
		var parts Term
		for _, v := range t.members() {
			p := Part{Variable: int(v)}
			if len(e.Variables[v].Levels) > 0 {
				p.AllLevels = !hasConstant || !hasMargin(terms[:i], t, v)
				hasConstant = true
			}
			parts = append(parts, p)
		}
		coded = append(coded, parts)
	}
	return coded
}

func (e *Encoding) refuseRepeatedEffects() error {
	seen := map[[2]string]bool{}
	for _, g := range e.Groups {
		effects := e.Names(g.Terms)
		if !g.NoIntercept {
			effects = append(effects, "the intercept")
		}
		for _, effect := range effects {
			if seen[[2]string{g.Column, effect}] {
				return fmt.Errorf("%s varies by %q in two group terms; a term has an intercept unless it is written as (0 + x | %[2]s)", effect, g.Column)
			}
			seen[[2]string{g.Column, effect}] = true
		}
	}
	return nil
}
