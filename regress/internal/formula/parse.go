// Package formula turns R's model formulas and a table into design matrices.
//
// Terms are ordered, coded and named as R's model.matrix does it with treatment
// contrasts, and group terms are spelled as in lme4. An Encoding records those choices
// and all that was learned from the data, so that new rows can be coded without the
// rows that were fitted.
package formula

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

// The limits on a formula and on what it expands to.
const (
	MaxBytes = 256 << 10
	// MaxDepth bounds the nesting of brackets, and MaxOrder the variables of one interaction.
	MaxDepth = 50
	MaxOrder = 10
	// MaxOperands bounds the columns, numbers and calls in one variable, such as I(a + 2*b).
	MaxOperands = 200
	// MaxCoefficients bounds the terms, and the columns of the design matrix.
	MaxCoefficients = 10_000
	// MaxCells bounds the rows times the columns of the design matrices, at 4 GiB.
	MaxCells = 1 << 29
	// MaxBlocks bounds the group terms, and the smooths. MaxGroupColumns bounds the effects that one term gives a level.
	MaxBlocks       = 100
	MaxGroupColumns = 20
	// MaxDegree bounds a polynomial, and MaxBasis the columns of a spline or a smooth.
	MaxDegree = 20
	MaxBasis  = 100
)

// Formula is a parsed formula, not yet tied to a table.
type Formula struct {
	response []Variable // two for cbind(successes, failures)
	status   []Variable // one for Surv(time, status)
	terms    *node
	offsets  []Variable
	groups   []groupTerm
	smooths  []Variable
	columns  []string
	// trials and weights name the columns in y | trials(n) + weights(w), or are empty.
	trials, weights string
}

// groupTerm is (effects | a:b), for one combination of columns.
type groupTerm struct {
	effects      *node
	columns      []string
	uncorrelated bool
}

// Columns returns the names of the columns that the formula mentions.
func (f *Formula) Columns() []string { return f.columns }

// HasTrials reports whether the response is cbind(successes, failures) or has trials(), and HasCensoring whether it is Surv(time, status).
func (f *Formula) HasTrials() bool    { return len(f.response) == 2 || f.trials != "" }
func (f *Formula) HasCensoring() bool { return f.status != nil }

type nodeKind int

const (
	chainNode nodeKind = iota // its operands, joined from left to right by their operators
	powerNode                 // its operand, crossed with itself
	variableNode
	dotNode
	oneNode
	zeroNode
	asideNode  // an offset or a group term, which the Formula keeps apart from the terms
	smoothNode // kept apart too, but for its straight line, which is its variable
)

type node struct {
	kind     nodeKind
	operator string // what joins it to the operands before it
	variable Variable
	power    int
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
	source   string
	tokens   []token
	depth    int
	operands int // of the variable being read
	formula  Formula
}

// Parse reads a formula such as "y ~ a*b + s(x) + offset(log(t)) + (1 + x | g)".
// What it does not support, it refuses by name.
func Parse(source string) (*Formula, error) {
	if len(source) > MaxBytes {
		return nil, fmt.Errorf("the formula is longer than the limit of %d KiB", MaxBytes>>10)
	}
	tokens, err := lex(source)
	if err != nil {
		return nil, err
	}
	p := &parser{source: source, tokens: tokens}
	if p.peek(0).is("~") || !slices.ContainsFunc(tokens, func(t token) bool { return t.is("~") }) {
		return nil, fmt.Errorf("the formula %q needs a response, a ~ and terms, as in 'y ~ x1 + x2'", text.Shorten(source))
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
	if max(len(p.formula.groups), len(p.formula.smooths)) > MaxBlocks {
		return nil, fmt.Errorf("the formula has more than the limit of %d group terms or smooths", MaxBlocks)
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

func (p *parser) errorf(format string, args ...any) error {
	return errorAt(p.source, p.peek(0).at, format, args...)
}

// refusals explains the operators of R that are misplaced or not supported.
var refusals = map[string]string{
	"|":  "a group term needs its own brackets, as in (1 | group)",
	"||": "a group term needs its own brackets, as in (x || group)",
	"$":  "the operator $ is not supported; name the column alone",
	"~":  "there is a second ~",
}

func (p *parser) unexpected(want string) error {
	next := p.peek(0)
	switch {
	case next.kind == endToken:
		return p.errorf("it ends where %s should follow", want)
	case next.kind == labelToken:
		return p.errorf("text in quotes is not supported here; put a name in backquotes, as in `%s`", text.Shorten(next.text))
	case next.kind == symbolToken && refusals[next.text] != "":
		return p.errorf("%s", refusals[next.text])
	case next.is(arithmeticOperators[2]...):
		return p.errorf("a comparison goes in I(), as in I(x %s 1); a name that holds %[1]q needs backquotes", next.text)
	case next.kind == symbolToken && !strings.Contains("+-*/^:().,", next.text):
		return p.errorf("%q is not supported here; a name that holds it needs backquotes", text.Shorten(next.text))
	}
	return p.errorf("found %q where %s should be; a name with spaces or signs needs backquotes", text.Shorten(next.text), want)
}

func (p *parser) response() error {
	at := p.peek(0).at
	x, err := p.arithmetic(1) // as in R, the response needs no I(); a bar ends it
	if err != nil {
		return err
	} else if x.Op == "+" {
		return errorAt(p.source, at, "there can only be a single response; a sum is written I(a + b)")
	}
	if err := p.formula.setResponse(x); err != nil {
		return errorAt(p.source, at, "%v", err)
	}
	for joint := "|"; p.accept(joint); joint = "+" {
		at = p.peek(0).at
		if x, err = p.variable(); err != nil {
			return err
		}
		if err := p.formula.qualifyResponse(x); err != nil {
			return errorAt(p.source, at, "%v", err)
		}
	}
	if !p.accept("~") {
		return p.unexpected("the ~ after a single response")
	}
	return nil
}

func (p *parser) sum() (*node, error) {
	sum := &node{kind: chainNode, at: p.peek(0).at}
	for {
		removed := p.accept("-")
		if !removed && !p.accept("+") && len(sum.operands) > 0 {
			return sum, nil
		}
		if !removed {
			removed = p.accept("-") // a + -1
		}
		operand, err := p.chain(0)
		if err != nil {
			return nil, err
		}
		if operand.operator = "+"; removed {
			operand.operator = "-"
		}
		if aside := operand.find(asideNode, smoothNode); removed && aside != nil {
			return nil, errorAt(p.source, aside.at, "an offset, a smooth or a group term cannot be removed with -; leave it out")
		}
		sum.operands = append(sum.operands, operand)
	}
}

// termOperators lists the operators between terms, from the loosest to the tightest.
var termOperators = [][]string{{"*", "/"}, {"%in%"}, {":"}}

// chain reads operands joined by termOperators[rank].
func (p *parser) chain(rank int) (*node, error) {
	if rank == len(termOperators) {
		return p.power()
	}
	chain, operator := &node{kind: chainNode, at: p.peek(0).at}, "+"
	for {
		next, err := p.chain(rank + 1)
		if err != nil {
			return nil, err
		}
		next.operator, chain.operands = operator, append(chain.operands, next)
		if !p.peek(0).is(termOperators[rank]...) {
			break
		}
		operator = p.take().text
	}
	if len(chain.operands) == 1 {
		return chain.operands[0], nil
	}
	return chain, p.refuseInInteraction(chain, operator)
}

func (p *parser) refuseInInteraction(n *node, operator string) error {
	if found := n.find(oneNode, zeroNode, asideNode, smoothNode); found != nil {
		return errorAt(p.source, found.at, "0, 1, offset(), s() and group terms cannot be part of an interaction with %s", operator)
	}
	return nil
}

func (p *parser) power() (*node, error) {
	base, err := p.atom()
	if err != nil || !p.accept("^") {
		return base, err
	}
	power, err := strconv.Atoi(p.peek(0).text)
	if p.peek(0).kind != numberToken || err != nil || power < 1 || power > MaxOrder {
		return nil, p.errorf("^ gives the order of interactions, a whole number from 1 to %d; a power is written as I(x^2)", MaxOrder)
	}
	p.take()
	return &node{kind: powerNode, power: power, operands: []*node{base}, at: base.at}, p.refuseInInteraction(base, "^")
}

func (p *parser) atom() (*node, error) {
	next := p.peek(0)
	n := &node{at: next.at}
	switch {
	case next.is("."):
		n.kind = dotNode
	case next.kind == numberToken && next.text == "1":
		n.kind = oneNode
	case next.kind == numberToken && next.text == "0":
		n.kind = zeroNode
	case next.is("("):
		return p.bracketed()
	default:
		x, err := p.variable()
		if err != nil {
			return nil, err
		}
		if n.kind, n.variable, err = p.formula.addTerm(x); err != nil {
			return nil, errorAt(p.source, n.at, "%v", err)
		}
		return n, nil
	}
	p.take()
	return n, nil
}

// open takes an opening bracket, and close the one that matches it.
func (p *parser) open() error {
	if p.depth++; p.depth > MaxDepth {
		return p.errorf("brackets are nested deeper than the limit of %d", MaxDepth)
	}
	p.take()
	return nil
}

func (p *parser) close(what string) error {
	if p.depth--; !p.accept(")") {
		return p.unexpected(what)
	}
	return nil
}

func (p *parser) bracketed() (*node, error) {
	at := p.peek(0).at
	if err := p.open(); err != nil {
		return nil, err
	}
	inner, err := p.sum()
	if err != nil {
		return nil, err
	}
	if !p.peek(0).is("|", "||") {
		return inner, p.close("a closing bracket")
	}
	if found := inner.find(asideNode, smoothNode, dotNode); found != nil {
		return nil, errorAt(p.source, found.at, "a dot, offset(), s() and group terms cannot be part of a group term")
	}
	if err := p.grouping(groupTerm{effects: inner, uncorrelated: p.take().is("||")}); err != nil {
		return nil, err
	}
	return &node{kind: asideNode, at: at}, p.close("the closing bracket of the group term")
}

// grouping reads what follows the bar. a:b is one group term, and a/b is two: a and a:b.
func (p *parser) grouping(term groupTerm) error {
	for {
		at := p.peek(0).at
		x, err := p.variable()
		if err != nil {
			return err
		}
		if (x.Op == "factor" || x.Op == "as.factor") && len(x.Args) == 1 {
			x = x.Args[0]
		}
		if x.Op != columnOp {
			return errorAt(p.source, at, "%s() is not supported after the bar, which takes columns", text.Shorten(x.Op))
		}
		if term.columns = append(slices.Clip(term.columns), x.Text); len(term.columns) > MaxOrder {
			return errorAt(p.source, at, "a group has more than the limit of %d columns", MaxOrder)
		}
		if p.accept(":") {
			continue
		}
		if p.formula.groups = append(p.formula.groups, term); !p.accept("/") {
			return nil
		}
	}
}
