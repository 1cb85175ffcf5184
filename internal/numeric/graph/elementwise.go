package graph

import (
	"math"
	"slices"
)

// Function is an elementwise operation of one or two arguments that has no kernel.
type Function struct {
	Value func(x, y float64) float64
	// Partial returns the derivative of out by its argument i.
	Partial func(out *Node, args []*Node, i int) *Node
}

// Apply returns f of each element of its arguments.
func (f *Function) Apply(args ...*Node) *Node {
	return elementwise(&Node{kind: opApply, attr: f}, args...)
}

func operate(k kind, args ...*Node) *Node { return elementwise(&Node{kind: k}, args...) }

// elementwise completes the new node x with its arguments, or folds it.
func elementwise(x *Node, args ...*Node) *Node {
	x.args, x.n = args, max(args[0].n, args[len(args)-1].n)
	if !allConst(args) {
		return x
	}
	a, b := args[0].Values(), args[len(args)-1].Values()
	values := make([]float64, x.n)
	for i := range values {
		values[i] = x.evaluate(a[min(i, len(a)-1)], b[min(i, len(b)-1)])
	}
	return Const(values...)
}

func (x *Node) evaluate(a, b float64) float64 {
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
		return 1 / (1 + math.Exp(-a))
	case opSoftplus:
		return softplus(a)
	case opLogAddExp:
		return logAddExp(a, b)
	case opBernoulli:
		return -b*softplus(-a) - (1-b)*softplus(a)
	}
	return x.attr.(*Function).Value(a, b)
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func logAddExp(a, b float64) float64 {
	if a == b {
		return a + math.Ln2
	}
	return max(a, b) + softplus(-math.Abs(a-b))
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

// Sub returns a - b.
func Sub(a, b *Node) *Node {
	switch {
	case b.Is(0):
		return a
	case a.Is(0):
		return Neg(b)
	}
	return operate(opSub, a, b)
}

// Mul returns a·b.
func Mul(a, b *Node) *Node {
	if _, ok := b.Number(); ok {
		a, b = b, a
	}
	c, ok := a.Number()
	if !ok {
		return operate(opMul, a, b)
	}
	if inner, rest := b.scaled(); inner != 1 && c*inner != 0 && !math.IsInf(c*inner, 0) {
		c, a, b = c*inner, Const(c*inner), rest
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
	return Mul(Const(c), x)
}

// Shift returns c + x.
func Shift(c float64, x *Node) *Node { return Add(x, Const(c)) }

// Neg returns -x.
func Neg(x *Node) *Node { return Scale(-1, x) }

// Complement returns 1 - x.
func Complement(x *Node) *Node {
	if x.kind == opLogistic {
		return Logistic(Neg(x.args[0]))
	}
	return Sub(Const(1), x)
}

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
	if !a.IsConst() && b.IsConst() || !b.IsConst() && b.n < a.n {
		return Mul(a, reciprocal(b))
	}
	return operate(opDiv, a, b)
}

func reciprocal(x *Node) *Node { return operate(opDiv, Const(1), x) }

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

// Log returns log x. It undoes the operations whose logs have a stabler form.
func Log(x *Node) *Node {
	switch {
	case x.kind == opExp:
		return x.args[0]
	case x.kind == opSqrt:
		return Scale(0.5, Log(x.args[0]))
	case x.kind == opLogistic:
		return Neg(Softplus(Neg(x.args[0])))
	case x.kind == opSub && x.args[0].Is(1):
		return Log1p(Neg(x.args[1]))
	}
	return operate(opLog, x)
}

// Log1p returns log(1 + x).
func Log1p(x *Node) *Node {
	if c, rest := x.scaled(); c == -1 && rest.kind == opLogistic {
		return Neg(Softplus(rest.args[0]))
	}
	return operate(opLog1p, x)
}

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
	return Add(top, Log(Add(Const(0), each(terms, func(x *Node) *Node { return Exp(Sub(x, top)) })...)))
}

// Bernoulli returns y·log p + (1-y)·log(1-p), for p the logistic of logit and constant y.
func Bernoulli(logit, y *Node) *Node { return operate(opBernoulli, logit, y) }

// LogOf returns x if y was made as Exp(x), and otherwise nil.
func LogOf(y *Node) *Node { return y.argumentOf(opExp) }

// LogitOf returns x if y was made as Logistic(x), and otherwise nil.
func LogitOf(y *Node) *Node { return y.argumentOf(opLogistic) }

func (x *Node) argumentOf(k kind) *Node {
	if x.kind != k {
		return nil
	}
	return x.args[0]
}

// lowered returns x in terms of simpler operations, or nil if it runs as it is.
func (x *Node) lowered(withGradient bool) *Node {
	if len(x.args) == 0 && x.kind != opTiledSum {
		return nil
	}
	if x.kind == opTiledSum {
		return x.attr.(*tiledSum).value(withGradient)
	}
	a, b := x.args[0], x.args[len(x.args)-1]
	switch x.kind {
	case opDetach:
		return a
	case opLogistic:
		return reciprocal(Shift(1, Exp(Neg(a))))
	case opSoftplus:
		return Add(Max(a, Const(0)), Log1p(Exp(Neg(Abs(a)))))
	case opLogAddExp:
		top := Max(a, b)
		return Add(top, Log1p(Exp(Sub(Min(a, b), Max(top, Const(-math.MaxFloat64))))))
	case opBernoulli:
		wrong := Max(Mul(Neg(b), a), Const(0))
		wrong = Add(wrong, Max(Mul(Complement(b), a), Const(0)))
		return Neg(Add(wrong, Log1p(Exp(Neg(Abs(a))))))
	}
	return nil
}

// chain returns the adjoint p of the elementwise x, times its derivative by argument i.
func (x *Node) chain(p product, i int) product {
	a, b := x.args[0], x.args[len(x.args)-1]
	switch x.kind {
	case opAdd:
		return p
	case opSub:
		return p.scaledBy(float64(1 - 2*i))
	case opMul:
		return p.times(x.args[1-i])
	case opDiv:
		if i == 0 {
			return p.times(reciprocal(b))
		}
		return p.scaledBy(-1).times(reciprocal(b)).times(x)
	case opMax:
		if i == 0 {
			return p.times(Complement(Less(a, b)))
		}
		return p.times(Less(a, b))
	case opSqrt:
		return p.scaledBy(0.5).times(reciprocal(x))
	case opExp:
		return p.times(x)
	case opLog:
		return p.times(reciprocal(a))
	case opLog1p:
		return p.times(reciprocal(Shift(1, a)))
	case opLogistic:
		return p.times(x).times(Complement(x))
	case opSoftplus:
		return p.times(Logistic(a))
	case opLogAddExp:
		return p.times(Exp(Sub(x.args[i], x)))
	case opBernoulli:
		if i == 0 {
			return p.times(Sub(Mul(b, Logistic(Neg(a))), Mul(Complement(b), Logistic(a))))
		}
	case opApply:
		return p.times(x.attr.(*Function).Partial(x, x.args, i))
	}
	return product{}
}

// NonNegative reports whether a short look at how x was made shows that it is never negative.
func NonNegative(x *Node) bool { return nonNegative(x, 4) }

func nonNegative(x *Node, depth int) bool {
	switch x.kind {
	case opConst:
		return !slices.ContainsFunc(x.Values(), func(c float64) bool { return c < 0 })
	case opExp, opLogistic, opSoftplus, opSqrt:
		return true
	case opAdd, opMul, opDiv, opSlice, opGather, opConcat, opCumSum:
		return depth > 0 && !slices.ContainsFunc(x.args, func(arg *Node) bool { return !nonNegative(arg, depth-1) })
	}
	return false
}
