// Package formula turns R's model formulas and a table into design matrices.
//
// Terms are ordered, coded and named as R's model.matrix does it with treatment
// contrasts. An Encoding records those choices, so that new rows can be coded
// without the rows that were fitted.
package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
)

// The limits on a formula and on what it expands to.
const (
	MaxBytes = 256 << 10
	// MaxDepth bounds the nesting of brackets, and MaxOrder the variables of one interaction.
	MaxDepth = 50
	MaxOrder = 10
	// MaxCoefficients bounds the terms, and the columns of the design matrix.
	MaxCoefficients = 10_000
	// MaxCells bounds the rows times the columns of the design matrix, at 4 GiB.
	MaxCells = 1 << 29
)

// The functions that may be applied to a column.
const (
	logFunction    = "log"
	factorFunction = "factor"
)

// Formula is a parsed formula, not yet tied to a table.
type Formula struct {
	response []Variable // two for cbind(successes, failures)
	terms    *node
	offsets  []Variable
	groups   []Variable
	columns  []string
}

// Columns returns the names of the columns that the formula mentions.
func (f *Formula) Columns() []string { return f.columns }

type nodeKind int

const (
	sumNode         nodeKind = iota // its operands, added or removed from left to right
	crossNode                       // a*b
	interactionNode                 // a:b
	variableNode
	dotNode
	oneNode
	zeroNode
	asideNode // an offset or a group, which the Formula keeps apart from the terms
)

type node struct {
	kind     nodeKind
	removed  bool // it follows a minus
	variable Variable
	operands []*node
	at       int
}

// find returns the first node of one of the kinds at or below n, or nil.
func (n *node) find(kinds ...nodeKind) *node {
	if slices.Contains(kinds, n.kind) {
		return n
	}
	for _, operand := range n.operands {
		if found := operand.find(kinds...); found != nil {
			return found
		}
	}
	return nil
}

type parser struct {
	text    string
	tokens  []token
	depth   int
	formula Formula
}

// Parse reads a formula such as "y ~ a*b + log(x) + offset(log(t)) + (1 | g)".
// What it does not support, it refuses by name.
func Parse(text string) (*Formula, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the formula is longer than the limit of %d KiB", MaxBytes>>10)
	}
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := &parser{text: text, tokens: tokens}
	if p.peek(0).is("~") || !slices.ContainsFunc(tokens, func(t token) bool { return t.is("~") }) {
		return nil, fmt.Errorf("the formula %q needs a response, a ~ and terms, as in 'y ~ x1 + x2'", table.Shorten(text))
	}
	if err := p.response(); err != nil {
		return nil, err
	}
	if p.formula.terms, err = p.sum(); err != nil {
		return nil, err
	}
	if p.peek(0).kind != endToken {
		return nil, p.unexpected("an operator")
	}
	return &p.formula, nil
}

func (p *parser) peek(ahead int) token { return p.tokens[min(ahead, len(p.tokens)-1)] }

func (p *parser) take() token {
	next := p.peek(0)
	if next.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return next
}

func (p *parser) accept(symbol string) bool {
	found := p.peek(0).is(symbol)
	if found {
		p.take()
	}
	return found
}

// acceptCall takes a function's name and its opening bracket.
func (p *parser) acceptCall(name string) bool {
	found := p.peek(0).kind == nameToken && p.peek(0).text == name && p.peek(1).is("(")
	if found {
		p.tokens = p.tokens[2:]
	}
	return found
}

func (p *parser) errorf(format string, args ...any) error {
	return errorAt(p.text, p.peek(0).at, format, args...)
}

// refusals explains the operators of R that are not supported.
var refusals = map[string]string{
	"^":    "the power operator ^ is not supported; write interactions with * or :, and put a square in a column of its own",
	"**":   "the power operator ** is not supported; put a power in a column of its own",
	"/":    "the nesting operator / is not supported; write a/b as a + a:b",
	"%in%": "the nesting operator %in% is not supported; write b %in% a as a:b",
	"||":   "the operator || is not supported; a group intercept is written (1 | group)",
	"|":    "| is supported only in a group intercept, written with its brackets as (1 | group); group slopes are not",
	"$":    "the operator $ is not supported; name the column alone",
	"~":    "there is a second ~",
	`"`:    `the quote " is not supported; put a name in backquotes, as in ` + "`my name`",
	"'":    "the quote ' is not supported; put a name in backquotes, as in `my name`",
}

func (p *parser) unexpected(want string) error {
	next := p.peek(0)
	switch {
	case next.kind == endToken:
		return p.errorf("it ends where %s should follow", want)
	case next.kind == symbolToken && refusals[next.text] != "":
		return p.errorf("%s", refusals[next.text])
	case next.kind == symbolToken && !strings.Contains("+-*:().", next.text):
		return p.errorf("%q is not supported; a name that holds it needs backquotes", table.Shorten(next.text))
	}
	return p.errorf("found %q where %s should be; a name with spaces or signs needs backquotes", table.Shorten(next.text), want)
}

func (p *parser) response() error {
	pair := p.acceptCall("cbind")
	first, err := p.variable()
	if err != nil {
		return err
	}
	p.formula.response = []Variable{first}
	if pair {
		if !p.accept(",") {
			return p.errorf("cbind() takes two columns, as in cbind(successes, failures)")
		}
		second, err := p.variable()
		if err != nil {
			return err
		}
		if !p.accept(")") || first.Function != "" || second.Function != "" {
			return p.errorf("cbind() takes two plain columns, as in cbind(successes, failures); for a column of totals, use --trials")
		}
		p.formula.response = append(p.formula.response, second)
	}
	if !p.accept("~") {
		return p.unexpected("the ~ after a single response")
	}
	return nil
}

func (p *parser) sum() (*node, error) {
	sum := &node{kind: sumNode, at: p.peek(0).at}
	for {
		removed := p.accept("-")
		if !removed && !p.accept("+") && len(sum.operands) > 0 {
			return sum, nil
		}
		if !removed {
			removed = p.accept("-") // a + -1
		}
		operand, err := p.chain(crossNode, "*", func() (*node, error) { return p.chain(interactionNode, ":", p.atom) })
		if err != nil {
			return nil, err
		}
		if aside := operand.find(asideNode); removed && aside != nil {
			return nil, errorAt(p.text, aside.at, "an offset or a group cannot be removed with -; leave it out")
		}
		operand.removed = removed
		sum.operands = append(sum.operands, operand)
	}
}

// chain reads operands joined by one of the interaction operators.
func (p *parser) chain(kind nodeKind, symbol string, operand func() (*node, error)) (*node, error) {
	chain := &node{kind: kind, at: p.peek(0).at}
	for len(chain.operands) == 0 || p.accept(symbol) {
		next, err := operand()
		if err != nil {
			return nil, err
		}
		chain.operands = append(chain.operands, next)
	}
	if len(chain.operands) == 1 {
		return chain.operands[0], nil
	}
	if found := chain.find(oneNode, zeroNode, asideNode); found != nil {
		return nil, errorAt(p.text, found.at, "0, 1, offset() and (1 | group) cannot be part of an interaction with %s", symbol)
	}
	return chain, nil
}

func (p *parser) atom() (*node, error) {
	next := p.peek(0)
	n := &node{at: next.at}
	var err error
	switch {
	case p.accept("."):
		n.kind = dotNode
	case next.kind == numberToken && next.text == "1":
		n.kind = oneNode
		p.take()
	case next.kind == numberToken && next.text == "0":
		n.kind = zeroNode
		p.take()
	case next.is("(") && p.peek(1).kind == numberToken && p.peek(1).text == "1" && p.peek(2).is("|"):
		n.kind, err = asideNode, p.group()
	case p.acceptCall("offset"):
		n.kind, err = asideNode, p.offset()
	case p.accept("("):
		return p.bracketed()
	default:
		n.kind = variableNode
		n.variable, err = p.variable()
	}
	return n, err
}

func (p *parser) bracketed() (*node, error) {
	if p.depth++; p.depth > MaxDepth {
		return nil, p.errorf("brackets are nested deeper than the limit of %d", MaxDepth)
	}
	inner, err := p.sum()
	if err != nil {
		return nil, err
	}
	if !p.accept(")") {
		return nil, p.unexpected("a closing bracket")
	}
	p.depth--
	return inner, nil
}

func (p *parser) group() error {
	p.tokens = p.tokens[len("(1|"):]
	group, err := p.variable()
	if err != nil {
		return err
	}
	if next := p.peek(0); next.is("/") || next.is(":") {
		return p.errorf("nesting groups with %s is not supported; give the inner groups distinct labels and write (1 | a) + (1 | b)", next.text)
	}
	if group.Function == logFunction {
		return p.errorf("log() is not supported in a group")
	}
	if !p.accept(")") {
		return p.unexpected("the closing bracket of (1 | group)")
	}
	p.formula.groups = append(p.formula.groups, Variable{Column: group.Column})
	return nil
}

func (p *parser) offset() error {
	offset, err := p.variable()
	if err != nil {
		return err
	}
	if offset.Function == factorFunction {
		return p.errorf("factor() is not supported in an offset")
	}
	p.formula.offsets = append(p.formula.offsets, offset)
	return p.closeCall("offset")
}

// variable reads a column, alone or inside log() or factor().
func (p *parser) variable() (Variable, error) {
	var v Variable
	if p.acceptCall(logFunction) {
		v.Function = logFunction
	} else if p.acceptCall(factorFunction) {
		v.Function = factorFunction
	}
	next := p.peek(0)
	name := table.Shorten(next.text)
	switch {
	case next.kind == numberToken:
		return v, p.errorf("the number %s is not supported here; a column of that name needs backquotes", name)
	case next.kind != nameToken:
		return v, p.unexpected("a column's name")
	case p.peek(1).is("(") && v.Function != "":
		return v, p.errorf("%s() is not supported inside %s()", name, v.Function)
	case p.peek(1).is("("):
		return v, p.errorf("the function %s() is not supported here; terms may use log(), factor() and offset(), "+
			"and anything else needs a column of its own", name)
	}
	v.Column = p.take().text
	p.formula.columns = append(p.formula.columns, v.Column)
	if v.Function != "" {
		return v, p.closeCall(v.Function)
	}
	return v, nil
}

func (p *parser) closeCall(function string) error {
	if p.accept(")") {
		return nil
	}
	if next := p.peek(0); next.kind == symbolToken {
		return p.errorf("%q is not supported inside %s(), which takes one column; put the result in a column of its own",
			table.Shorten(next.text), function)
	}
	return p.unexpected("the closing bracket of " + function + "()")
}
