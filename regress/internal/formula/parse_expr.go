package formula

import (
	"slices"
	"strconv"

	"github.com/boostvi/boostvi/internal/text"
)

// variable reads a column or a call. Inside a call the operators are those of arithmetic.
func (p *parser) variable() (*Expr, error) {
	switch next := p.peek(0); next.kind {
	case nameToken:
		p.operands = 0
		return p.operand()
	case numberToken:
		return nil, p.errorf("the number %s is not supported here; arithmetic goes in I(), and a column of that name needs backquotes",
			text.Shorten(next.text))
	}
	return nil, p.unexpected("a column's name")
}

// arithmeticOperators lists the binary operators from the loosest to the tightest. Signs and ^ are tighter still.
var arithmeticOperators = [][]string{{"|"}, {"&"}, {"==", "!=", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/"}}

func (p *parser) arithmetic(rank int) (*Expr, error) {
	if rank == len(arithmeticOperators) {
		return p.signed()
	}
	left, err := p.arithmetic(rank + 1)
	for err == nil && p.peek(0).is(arithmeticOperators[rank]...) {
		left = &Expr{Op: p.take().text, Args: []*Expr{left, nil}}
		left.Args[1], err = p.arithmetic(rank + 1)
	}
	return left, err
}

// signed reads a power with any signs before it. -x^2 is -(x^2), and a^b^c is a^(b^c).
func (p *parser) signed() (*Expr, error) {
	if p.operands++; p.operands > MaxOperands {
		return nil, p.errorf("a variable has more than the limit of %d operands", MaxOperands)
	}
	if p.peek(0).is("-", "+") {
		sign := p.take().text
		x, err := p.signed()
		return &Expr{Op: sign, Args: []*Expr{x}}, err
	}
	base, err := p.operand()
	if err != nil || !p.accept("^") {
		return base, err
	}
	exponent, err := p.signed()
	return &Expr{Op: "^", Args: []*Expr{base, exponent}}, err
}

// packages are those of R whose functions are known here. A prefix such as splines:: is dropped.
var packages = []string{"base", "stats", "splines", "survival", "mgcv"}

func (p *parser) operand() (*Expr, error) {
	switch next := p.peek(0); {
	case next.kind == numberToken:
		value, err := strconv.ParseFloat(next.text, 64)
		if err != nil {
			return nil, p.errorf("%s is too large a number", text.Shorten(next.text))
		}
		p.take()
		return &Expr{Op: numberOp, Value: value}, nil
	case next.kind == labelToken:
		return &Expr{Op: labelOp, Text: p.take().text}, nil
	case next.is("("):
		return p.call(bracketOp)
	case next.kind != nameToken:
		return nil, p.unexpected("a column or a number")
	}
	name := p.take().text
	if p.peek(0).is("::") && slices.Contains(packages, name) && p.peek(2).is("(") {
		p.take()
		name = p.take().text
	}
	if p.peek(0).is("(") {
		return p.call(name)
	}
	if _, constant := constants[name]; !constant || p.depth == 0 {
		p.formula.columns = append(p.formula.columns, name)
	}
	return &Expr{Op: columnOp, Text: name}, nil
}

// call reads a list of arguments, from its opening bracket.
func (p *parser) call(function string) (*Expr, error) {
	if err := p.open(); err != nil {
		return nil, err
	}
	x := &Expr{Op: function}
	for len(x.Args) == 0 || p.accept(",") {
		var keyword string
		if p.peek(0).kind == nameToken && p.peek(1).is("=") {
			keyword = p.take().text
			p.take()
		}
		argument, err := p.arithmetic(0)
		if err != nil {
			return nil, err
		}
		argument.keyword, x.Args = keyword, append(x.Args, argument)
	}
	if function == scaleOp {
		x.takeOptions("center", "scale")
	} else if statistics[function] != nil {
		x.takeOptions("na.rm") // rows with missing values are dropped anyway
	}
	return x, p.close("a closing bracket")
}
