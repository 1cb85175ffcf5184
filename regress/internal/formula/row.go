package formula

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// RowCoder codes one row at a time as [Encoding.NewRows] codes a table. It allocates nothing,
// and takes the same time for any number of levels. It is safe for concurrent use.
type RowCoder struct {
	// Numbers and Labels name the columns that a row gives as each.
	Numbers, Labels []string
	// Trials is the place of the trials among the Numbers, or -1.
	Trials int

	terms     []rowTerm
	offsets   []*rowVariable
	groups    []rowGroup
	newGroups bool
	bases     []basis
}

// rowVariable is a variable tied to the places of its columns in a row.
type rowVariable struct {
	*Variable
	// A factor has levels, and the place of its label. Any other variable has arithmetic.
	levels     *levelFinder
	label      int
	arithmetic *rowExpr
	// basis is a place among the coder's bases, or -1.
	basis int
}

// rowTerm is a product whose columns start at first.
type rowTerm struct {
	name   string
	first  int
	parts  []*rowVariable
	widths []int
	// plain is the place of the number that is the whole term, or -1.
	plain int
}

type rowGroup struct {
	*Group
	labels []int
	levels *levelFinder
	terms  []rowTerm
}

// rowExpr is an [Expr] with its functions and columns looked up.
type rowExpr struct {
	*Expr
	place    int
	args     []*rowExpr
	function func(float64) float64
	operator func(a, b float64) float64
}

// NewRowCoder returns the coder for rows to predict for.
func (e *Encoding) NewRowCoder(use Use) *RowCoder {
	c := &RowCoder{Trials: -1, newGroups: use.NewGroups}
	variables := make([]*rowVariable, len(e.Variables))
	bind := func(terms []Term) (bound []rowTerm, width int) {
		for _, term := range terms {
			t := rowTerm{name: e.termName(term), first: width}
			for _, p := range term {
				if variables[p.Variable] == nil {
					variables[p.Variable] = c.bindVariable(e, &e.Variables[p.Variable])
				}
				t.parts, t.widths = append(t.parts, variables[p.Variable]), append(t.widths, len(e.suffixes(p)))
			}
			if v := t.parts[0]; len(term) == 1 && len(v.Levels) == 0 && v.basis < 0 && v.arithmetic.Op == columnOp {
				t.plain = v.arithmetic.place
			} else {
				t.plain = -1
			}
			bound, width = append(bound, t), width+e.width(term)
		}
		return bound, width
	}
	var width int
	c.terms, width = bind(e.Terms)
	for i := range e.Smooths {
		v := c.bindVariable(e, &e.Smooths[i])
		c.terms = append(c.terms, rowTerm{v.Name(), width, []*rowVariable{v}, []int{v.Smooth.Columns}, -1})
		width += v.Smooth.Columns
	}
	for i := range e.Offsets {
		c.offsets = append(c.offsets, c.bindVariable(e, &e.Offsets[i]))
	}
	for k := 0; k < len(e.Groups) && !use.Population; k++ {
		g := rowGroup{Group: &e.Groups[k], levels: e.newLevelFinder(e.Groups[k].Levels)}
		for _, column := range g.Columns() {
			g.labels = append(g.labels, placeIn(&c.Labels, column))
		}
		g.terms, _ = bind(g.Terms)
		c.groups = append(c.groups, g)
	}
	if e.Trials != "" {
		c.Trials = placeIn(&c.Numbers, e.Trials)
	}
	return c
}

// placeIn returns the place of a column in the list, to which it adds it if need be.
func placeIn(columns *[]string, column string) int {
	if !slices.Contains(*columns, column) {
		*columns = append(*columns, column)
	}
	return slices.Index(*columns, column)
}

func (c *RowCoder) bindVariable(e *Encoding, v *Variable) *rowVariable {
	if len(v.Levels) > 0 && !v.Truth {
		return &rowVariable{Variable: v, levels: e.newLevelFinder(v.Levels), label: placeIn(&c.Labels, v.Column)}
	}
	bound := &rowVariable{Variable: v, arithmetic: c.bindExpr(v.value()), basis: -1}
	if b := v.basis(); b != nil {
		bound.basis, c.bases = len(c.bases), append(c.bases, b)
	}
	return bound
}

func (c *RowCoder) bindExpr(x *Expr) *rowExpr {
	bound := &rowExpr{Expr: x}
	switch {
	case x.Op == columnOp:
		bound.place = placeIn(&c.Numbers, x.Text)
	case x.isLabelTest():
		bound.place = placeIn(&c.Labels, x.column().Text)
	default:
		for _, argument := range x.Args {
			bound.args = append(bound.args, c.bindExpr(argument))
		}
		bound.function, bound.operator = unary[x.Op].apply, operators[x.Op]
	}
	return bound
}

// row is the values of a row, in the order of a coder's columns.
type row struct {
	numbers []float64
	labels  []string
}

// rowScratch is the memory that coding takes.
type rowScratch struct {
	factor, product, wider, slopes []glmm.Entry
	expanders                      []func(columns []float64, x float64)
	expanded                       []float64
	label                          []byte
}

// Code sets the point to the row. Trials that are NaN stand for one.
func (c *RowCoder) Code(p *glmm.Point, numbers []float64, labels []string) (err error) {
	if len(numbers) != len(c.Numbers) || len(labels) != len(c.Labels) {
		return fmt.Errorf("the row has %s and %s, but the model reads the numbers %q and the labels %q",
			text.Count(len(numbers), "number"), text.Count(len(labels), "label"), c.Numbers, c.Labels)
	}
	for j, value := range numbers {
		if !dense.Finite(value) && (j != c.Trials || !math.IsNaN(value)) {
			return faultIn(c.Numbers[j], "%v is not a finite number", value)
		}
	}
	if j := slices.Index(labels, ""); j >= 0 {
		return faultIn(c.Labels[j], "the label is missing")
	}
	if c.Trials >= 0 && !math.IsNaN(numbers[c.Trials]) {
		if p.Trials = numbers[c.Trials]; !family.IsCount(p.Trials) {
			return faultIn(c.Numbers[c.Trials], "%v is not a count", p.Trials)
		}
	}
	s, ok := p.Coder.(*rowScratch)
	if !ok {
		s = new(rowScratch)
		for _, b := range c.bases {
			s.expanders, s.expanded = append(s.expanders, b.expander()), slices.Grow(s.expanded, b.width())
		}
		p.Coder = s
	}
	r := row{numbers, labels}
	if p.Entries, err = s.appendTerms(p.Entries, c.terms, r); err != nil {
		return err
	}
	for _, v := range c.offsets {
		offset, err := v.arithmetic.evaluate(r)
		if err != nil {
			return err
		}
		p.Offset += offset
	}
	for k := range c.groups {
		if err := c.codeGroup(&p.Groups[k], &c.groups[k], s, r); err != nil {
			return err
		}
	}
	return nil
}

func faultIn(column, format string, args ...any) *table.Remark {
	return &table.Remark{Column: column, Text: fmt.Sprintf("column %q: ", column) + fmt.Sprintf(format, args...)}
}

func (c *RowCoder) codeGroup(p *glmm.GroupPoint, g *rowGroup, s *rowScratch, r row) (err error) {
	s.label = s.label[:0]
	for k, place := range g.labels {
		if k > 0 {
			s.label = append(s.label, ':')
		}
		if label := cleaned(r.labels[place]); label == "" {
			return faultIn(c.Labels[place], "the label is missing")
		} else if len(g.labels) > 1 && strings.ContainsAny(label, `:"`) {
			s.label = strconv.AppendQuote(s.label, label)
		} else {
			s.label = append(s.label, label...)
		}
	}
	var known bool
	if len(g.labels) == 1 {
		p.Level, known = g.levels.find(r.labels[g.labels[0]])
	} else {
		p.Level, known = g.levels.exact[string(s.label)]
	}
	if !known && !c.newGroups {
		return faultIn(g.Column, "the level %q was not in the fitted data; ask for predictions for new groups", text.Shorten(string(s.label))).Suggest("NewGroups", "")
	} else if !known {
		p.Level, p.Key = glmm.NewLevel, glmm.KeyOf(s.label)
	}
	slopes := p.X[1:]
	if g.NoIntercept {
		slopes = p.X
	}
	clear(slopes)
	s.slopes, err = s.appendTerms(s.slopes[:0], g.terms, r)
	for _, e := range s.slopes {
		slopes[e.Column] = e.Value
	}
	return err
}

// appendTerms appends the row's values in the terms' columns, leaving out a factor's zeros.
func (s *rowScratch) appendTerms(dst []glmm.Entry, terms []rowTerm, r row) ([]glmm.Entry, error) {
	for k := range terms {
		t := &terms[k]
		if t.plain >= 0 {
			dst = append(dst, glmm.Entry{Column: t.first, Value: r.numbers[t.plain]})
			continue
		}
		s.product = append(s.product[:0], glmm.Entry{Column: t.first, Value: 1})
		stride := 1
		for j, v := range t.parts {
			if err := s.setFactor(v, t.widths[j], r); err != nil {
				return dst, err
			}
			s.wider = s.wider[:0]
			for _, b := range s.factor {
				for _, a := range s.product {
					s.wider = append(s.wider, glmm.Entry{Column: a.Column + b.Column*stride, Value: a.Value * b.Value})
				}
			}
			s.product, s.wider, stride = s.wider, s.product, stride*t.widths[j]
		}
		for _, e := range s.product {
			if dst = append(dst, e); !dense.Finite(e.Value) {
				return dst, fmt.Errorf("%s is too large a number", t.name)
			}
		}
	}
	return dst, nil
}

// setFactor sets s.factor to the row's values in a variable's columns.
func (s *rowScratch) setFactor(v *rowVariable, width int, r row) error {
	s.factor = s.factor[:0]
	var level int
	if v.levels != nil {
		var known bool
		if level, known = v.levels.find(r.labels[v.label]); !known {
			label := strings.Clone(text.Shorten(r.labels[v.label]))
			return faultIn(v.Column, "the level %q was not in the fitted data; %s", label, text.Suggest(label, v.Levels))
		}
	} else {
		value, err := v.arithmetic.evaluate(r)
		switch level = int(indicator(value == 1)); {
		case err != nil:
			return err
		case v.basis >= 0:
			s.expanders[v.basis](s.expanded[:width], value)
			for column, value := range s.expanded[:width] {
				s.factor = append(s.factor, glmm.Entry{Column: column, Value: value})
			}
			return nil
		case !v.Truth:
			s.factor = append(s.factor, glmm.Entry{Value: value})
			return nil
		case value != 0 && value != 1:
			return faultIn(v.Name(), "%v is neither 1 for %s nor 0 for %s", value, v.Levels[1], v.Levels[0])
		}
	}
	if column := level - (len(v.Levels) - width); column >= 0 {
		s.factor = append(s.factor, glmm.Entry{Column: column, Value: 1})
	}
	return nil
}

func (x *rowExpr) evaluate(r row) (float64, error) {
	switch {
	case x.Op == columnOp:
		return r.numbers[x.place], nil
	case x.Op == numberOp:
		return x.Value, nil
	case x.args == nil:
		return indicator((cleaned(r.labels[x.place]) == x.Args[1].Text) == (x.Op == "==")), nil
	}
	first, err := x.args[0].evaluate(r)
	var value float64
	switch {
	case err != nil:
	case len(x.args) == 2:
		value, err = x.args[1].evaluate(r)
		value = x.operator(first, value)
	case x.Op == scaleOp:
		value = (first - x.Centre) / x.Scale
	case x.function == nil: // a statistic
		value = x.Centre
	default:
		value = x.function(first)
	}
	if err != nil || dense.Finite(value) {
		return value, err
	}
	fault := table.Remarkf("%s is not a finite number", text.Shorten(x.String()))
	if needs := unary[x.Op].needs; needs != "" {
		fault = table.Remarkf("%s needs values %s, and this is %v", text.Shorten(x.String()), needs, first)
	}
	if inputs := x.inputs(); len(inputs) == 1 {
		fault = faultIn(inputs[0].column().Text, "%s", fault.Text)
	}
	return 0, fault
}
