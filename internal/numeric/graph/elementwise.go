package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/special"
)

// operate returns an elementwise operation on one or two arguments, in one allocation.
func operate(k kind, args ...*Node) *Node {
	if allNumbers(args) {
		// Most of a small model's operations fold, and need no node of their own.
		x := Node{kind: k}
		return number(x.evaluate(args[0].values[0], args[min(1, len(args)-1)].values[0], args[len(args)-1].values[0]))
	}
	both := &struct {
		Node
		storage [2]*Node
	}{Node: Node{kind: k}}
	return elementwise(&both.Node, append(both.storage[:0], args...)...)
}

func allNumbers(args []*Node) bool {
	return !slices.ContainsFunc(args, func(x *Node) bool { return x.kind != opConst || len(x.values) != 1 })
}

// elementwise completes the new node x with its arguments, or folds it.
func elementwise(x *Node, args ...*Node) *Node {
	x.args, x.n = args, 0
	for _, arg := range args {
		x.n = max(x.n, arg.n)
	}
	if !allConst(args) {
		x.traits = x.elementwiseTraits()
		return x
	}
	a, b, c := args[0].Values(), args[min(1, len(args)-1)].Values(), args[len(args)-1].Values()
	values := make([]float64, x.n)
	for i := range values {
		values[i] = x.evaluate(a[min(i, len(a)-1)], b[min(i, len(b)-1)], c[min(i, len(c)-1)])
	}
	return Const(values...)
}

func (x *Node) evaluate(a, b, c float64) float64 {
	switch x.kind {
	case opAdd:
		return a + b
	case opSub:
		return a - b
	case opMul:
		return a * b
	case opDiv:
		return a / b
	case opMax:
		return max(a, b)
	case opLess:
		if a < b {
			return 1
		}
		return 0
	case opSqrt:
		return math.Sqrt(a)
	case opExp:
		return math.Exp(a)
	case opLog:
		return math.Log(a)
	case opDetach:
		return a
	case opLog1p:
		return math.Log1p(a)
	case opLogistic:
		return special.Logistic(a)
	case opSoftplus:
		return special.Softplus(a)
	case opLogAddExp:
		return special.LogAddExp(a, b)
	case opBernoulli:
		return -gated(b, special.Softplus(-a)) - gated(1-b, special.Softplus(a))
	}
	return x.function().value(a, b, c)
}

// scaled splits x into a number and what it multiplies.
func (x *Node) scaled() (float64, *Node) {
	if x.kind == opMul {
		if c, ok := x.args[0].Number(); ok {
			return c, x.args[1]
		}
	}
	return 1, x
}

// Add returns the sum of its arguments.
func Add(a *Node, more ...*Node) *Node {
	for _, b := range more {
		switch c, rest := b.scaled(); {
		case a.Is(0):
			a = b
		case b.Is(0):
		case c == -1:
			a = operate(opSub, a, rest)
		default:
			a = operate(opAdd, a, b)
		}
	}
	return a
}

// AddOffset returns x + offset, joining the offset to one that x already has.
func AddOffset(x, offset *Node) *Node {
	if x.kind == opAdd && x.n > 1 && x.args[1].n == 1 && offset.n == 1 {
		return Add(x.args[0], Add(x.args[1], offset))
	}
	return Add(x, offset)
}

// ShiftIntercept returns c + x, with c added to the term of x that is shared by its
// elements or by groups of them, or nil if there is none. An offset that the term holds
// then cancels before the other terms are rounded to its size.
func ShiftIntercept(c float64, x *Node) *Node {
	var shift func(x *Node, groups bool, depth int) *Node
	shift = func(x *Node, groups bool, depth int) *Node {
		switch {
		case x.IsConst():
		case x.n == 1:
			return Shift(c, x)
		case x.kind == opGather && groups:
			return Gather(Shift(c, x.args[0]), x.index)
		case x.kind == opAdd && depth > 0:
			for i, term := range x.args {
				if shifted := shift(term, groups, depth-1); shifted != nil {
					return Add(x.args[1-i], shifted)
				}
			}
		}
		return nil
	}
	return cmp.Or(shift(x, false, deepestMatch), shift(x, true, deepestMatch))
}

// Sub returns a - b.
func Sub(a, b *Node) *Node {
	switch {
	case b.Is(0):
		return a
	case a.Is(0):
		return Neg(b)
	case a.Is(1) && b.kind == opLogistic:
		return Logistic(Neg(b.args[0]))
	}
	return operate(opSub, a, b)
}

// Mul returns a·b. A constant 0 times an infinity that data has caused is 0.
func Mul(a, b *Node) *Node {
	switch {
	case a.IsConst() && b.traits&infinite != 0:
		return Gate(a, b)
	case b.IsConst() && a.traits&infinite != 0:
		return Gate(b, a)
	}
	return multiply(a, b)
}

func multiply(a, b *Node) *Node {
	if _, ok := b.Number(); ok {
		a, b = b, a
	}
	c, ok := a.Number()
	if !ok {
		return operate(opMul, a, b)
	}
	if inner, rest := b.scaled(); inner != 1 && c*inner != 0 && !math.IsInf(c*inner, 0) {
		if c, b = c*inner, rest; c != 1 {
			a = number(c)
		}
	}
	if c == 1 {
		return b
	}
	return operate(opMul, a, b)
}

// Scale returns c·x.
func Scale(c float64, x *Node) *Node {
	if c == 1 {
		return x
	}
	return Mul(number(c), x)
}

// Shift returns c + x.
func Shift(c float64, x *Node) *Node { return Add(x, number(c)) }

// Neg returns -x.
func Neg(x *Node) *Node { return Mul(minusOne, x) }

// Complement returns 1 - x.
func Complement(x *Node) *Node { return Sub(one, x) }

// Square returns x².
func Square(x *Node) *Node { return operate(opMul, x, x) }

// Variance returns the square of a standard deviation, undoing a square root.
func Variance(sd *Node) *Node {
	if sd.kind == opSqrt {
		return sd.args[0]
	}
	return Square(sd)
}

// Div returns a/b. A divisor that is constant or broadcast is inverted once.
func Div(a, b *Node) *Node {
	if logistic := asLogistic(a, b); logistic != nil {
		return logistic
	}
	if !a.IsConst() && b.IsConst() || !b.IsConst() && b.n < a.n {
		return Mul(a, reciprocal(b))
	}
	return operate(opDiv, a, b)
}

func reciprocal(x *Node) *Node { return operate(opDiv, one, x) }

// Max returns the greater of a and b.
func Max(a, b *Node) *Node { return operate(opMax, a, b) }

// Min returns the lesser of a and b.
func Min(a, b *Node) *Node { return Neg(Max(Neg(a), Neg(b))) }

// Abs returns |x|.
func Abs(x *Node) *Node { return Max(x, Neg(x)) }

// Less returns 1 where a < b, and otherwise 0.
func Less(a, b *Node) *Node { return operate(opLess, a, b) }

// Barrier returns 0 where a ≤ b, and otherwise -Inf.
func Barrier(a, b *Node) *Node {
	return Detach(Complement(reciprocal(Complement(Less(b, a)))))
}

// Detach returns x, with a derivative of zero.
func Detach(x *Node) *Node { return operate(opDetach, x) }

// Sqrt returns √x.
func Sqrt(x *Node) *Node { return operate(opSqrt, x) }

// Exp returns eˣ.
func Exp(x *Node) *Node { return operate(opExp, x) }

// Logistic returns 1/(1 + e⁻ˣ).
func Logistic(x *Node) *Node { return operate(opLogistic, x) }

// Softplus returns log(1 + eˣ).
func Softplus(x *Node) *Node { return operate(opSoftplus, x) }

// LogAddExp returns the log of the sum of the exponentials of its arguments.
func LogAddExp(terms ...*Node) *Node {
	switch len(terms) {
	case 1:
		return terms[0]
	case 2:
		return operate(opLogAddExp, terms[0], terms[1])
	}
	top := Const(-math.MaxFloat64)
	for _, x := range terms {
		top = Max(top, x)
	}
	top = Detach(top)
	return Add(top, Log(Add(zero, each(terms, func(x *Node) *Node { return Exp(Sub(x, top)) })...)))
}

// Bernoulli returns y·log p + (1-y)·log(1-p), for p the logistic of logit and constant y.
func Bernoulli(logit, y *Node) *Node { return operate(opBernoulli, logit, y) }

// lowered returns x in terms of simpler operations, or nil if it runs as it is.
func (x *Node) lowered(withGradient bool) *Node {
	if len(x.args) == 0 && x.kind != opDifferentiated {
		return nil
	}
	if x.kind == opDifferentiated {
		return x.attr.(*differentiated).value(withGradient)
	}
	a, b := x.args[0], x.args[len(x.args)-1]
	switch x.kind {
	case opDetach:
		return a
	case opLogistic:
		return reciprocal(Shift(1, Exp(Neg(a))))
	case opSoftplus:
		return Add(Max(a, zero), log1pExp(Neg(Abs(a))))
	case opLogAddExp:
		top := Max(a, b)
		return Add(top, log1pExp(Sub(Min(a, b), Max(top, Const(-math.MaxFloat64)))))
	case opBernoulli:
		times := Mul
		if a.has(infinite) {
			times = func(k, x *Node) *Node { return gate.apply(k, x) }
		}
		wrong := Add(Max(times(Neg(b), a), zero), Max(times(Complement(b), a), zero))
		return Neg(Add(wrong, log1pExp(Neg(Abs(a)))))
	case opApply:
		if f := x.function(); f.expand != nil && (f.value == nil || x.n > 1) {
			return f.expand(a)
		}
	}
	return nil
}

// log1pExp is the plain formula, for x ≤ 0.
func log1pExp(x *Node) *Node { return operate(opLog1p, Exp(x)) }

// derivative returns that of the elementwise x by argument i, as a number times some factors.
func (x *Node) derivative(i int) (float64, []*Node) {
	a, b := x.args[0], x.args[len(x.args)-1]
	of := func(factors ...*Node) []*Node { return factors }
	switch x.kind {
	case opAdd:
		return 1, nil
	case opSub:
		return float64(1 - 2*i), nil
	case opMul:
		return 1, of(x.args[1-i])
	case opDiv:
		if i == 0 {
			return 1, of(reciprocal(b))
		}
		return -1, of(reciprocal(b), x)
	case opMax:
		if i == 0 {
			return 1, of(Complement(Less(a, b)))
		}
		return 1, of(Less(a, b))
	case opSqrt:
		return 0.5, of(reciprocal(x))
	case opExp:
		return 1, of(x)
	case opLog:
		return 1, of(reciprocal(a))
	case opLog1p:
		return 1, of(reciprocal(Shift(1, a)))
	case opLogistic:
		return 1, of(x, Complement(x))
	case opSoftplus:
		return 1, of(Logistic(a))
	case opLogAddExp:
		return 1, of(Exp(Sub(x.args[i], x)))
	case opBernoulli:
		if i == 0 {
			return 1, of(Sub(Mul(b, Logistic(Neg(a))), Mul(Complement(b), Logistic(a))))
		}
	case opApply:
		return 1, of(x.function().partial(x, i))
	}
	return 0, nil
}
