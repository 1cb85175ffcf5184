package graph

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/special"
	"github.com/boostvi/boostvi/internal/simd"
)

// function is an elementwise operation of up to three arguments, beyond the arithmetic
// that the planner knows. It runs as its expansion, or else as its kernel, or else one
// value at a time.
type function struct {
	// value may be nil if there is an expansion. A function of fewer arguments is given its last again.
	value func(x, y, z float64) float64
	// expand writes a function of one argument in simpler operations. One that also has
	// a value is expanded only for vectors, which repay the many steps.
	expand func(x *Node) *Node
	// kernel picks vector code, if there is any: a func(dst, a []float64) or a func(dst, a, b []float64).
	kernel func(*simd.Lanes) any
	// partial returns the derivative of out by its argument i.
	partial func(out *Node, i int) *Node

	entire         bool // it is finite and smooth at every finite argument
	logProbability bool // it is never above 0
}

func (f *function) apply(args ...*Node) *Node {
	if f.value == nil && allConst(args) {
		return f.expand(args[0])
	}
	return elementwise(&Node{kind: opApply, attr: f}, args...)
}

// function returns the function that made x, or nil.
func (x *Node) function() *function {
	f, _ := x.attr.(*function)
	return f
}

func ofOne(f func(float64) float64) func(x, _, _ float64) float64 {
	return func(x, _, _ float64) float64 { return f(x) }
}

func ofTwo(f func(x, y float64) float64) func(x, y, _ float64) float64 {
	return func(x, y, _ float64) float64 { return f(x, y) }
}

// slope makes the partial of a function whose derivative is one of its first argument.
func slope(f func(x *Node) *Node) func(*Node, int) *Node {
	return func(out *Node, _ int) *Node { return f(out.args[0]) }
}

// Unary returns f of each element of x. The derivative may be nil if it is never needed.
func Unary(x *Node, f, derivative func(float64) float64) *Node {
	return (&function{value: ofOne(f), partial: slope(func(x *Node) *Node { return Unary(x, derivative, nil) })}).apply(x)
}

// The functions refer to each other through their derivatives, so init sets them.
var sine, cosine, tanh, atan, expm1, erf, lgamma, digamma, power, logRising, logRisingSlope, gate, finitePart function

func init() {
	sine = function{value: ofOne(math.Sin), kernel: func(l *simd.Lanes) any { return l.Sin }, entire: true, partial: slope(Cos)}
	cosine = function{value: ofOne(math.Cos), kernel: func(l *simd.Lanes) any { return l.Cos }, entire: true,
		partial: slope(func(x *Node) *Node { return Neg(Sin(x)) })}
	tanh = function{value: ofOne(math.Tanh), kernel: func(l *simd.Lanes) any { return l.Tanh }, entire: true,
		partial: slope(func(x *Node) *Node {
			p := Logistic(Scale(2, x))
			return Scale(4, Mul(p, Complement(p)))
		})}
	atan = function{value: ofOne(math.Atan), entire: true, partial: slope(func(x *Node) *Node { return reciprocal(Shift(1, Square(x))) })}
	expm1 = function{value: ofOne(math.Expm1), kernel: func(l *simd.Lanes) any { return l.Expm1 }, entire: true, partial: slope(Exp)}
	erf = function{value: ofOne(math.Erf), kernel: func(l *simd.Lanes) any { return l.Erf }, entire: true,
		partial: slope(func(x *Node) *Node { return Scale(2/math.SqrtPi, Exp(Neg(Square(x)))) })}
	lgamma = function{value: ofOne(special.Lgamma), kernel: func(l *simd.Lanes) any { return l.Lgamma },
		partial: slope(func(x *Node) *Node { return digamma.apply(x) })}
	digamma = function{value: ofOne(special.Digamma), kernel: func(l *simd.Lanes) any { return l.Digamma }}
	power = function{value: ofTwo(math.Pow), kernel: func(l *simd.Lanes) any { return l.Pow }, partial: func(out *Node, i int) *Node {
		x, y := out.args[0], out.args[1]
		if i == 0 {
			return Mul(y, Pow(x, Sub(y, Complement(IsZero(y)))))
		}
		return Mul(out, Log(Add(x, IsZero(x))))
	}}
	logRising = function{value: ofTwo(special.LogRising), entire: true,
		partial: func(out *Node, _ int) *Node { return logRisingSlope.apply(out.args...) }}
	logRisingSlope = function{value: ofTwo(special.LogRisingSlope)}

	gate = function{value: ofTwo(gated), kernel: func(l *simd.Lanes) any { return l.Gate }, entire: true,
		partial: func(out *Node, _ int) *Node { return out.args[0] }}
	// finitePart is x where that is finite, and otherwise 0: x - x is 0 or NaN.
	finitePart = function{expand: func(x *Node) *Node { return gate.apply(Less(operate(opSub, x, x), Const(1)), x) }}
}

func gated(k, x float64) float64 {
	if k == 0 {
		return 0
	}
	return k * x
}

// Gate returns k·x for constant k. Where k is 0 so is the result, and x adds nothing
// to any derivative, even if it is infinite or undefined.
func Gate(k, x *Node) *Node {
	if !slices.Contains(k.Values(), 0) {
		return multiply(k, x)
	}
	if !slices.ContainsFunc(k.Values(), func(c float64) bool { return c != 0 }) {
		return Broadcast(k, max(k.n, x.n))
	}
	return gate.apply(k, x)
}

// Sin returns the sine of x.
func Sin(x *Node) *Node { return sine.apply(x) }

// Cos returns the cosine of x.
func Cos(x *Node) *Node { return cosine.apply(x) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *Node) *Node { return tanh.apply(x) }

// Atan returns the inverse tangent of x.
func Atan(x *Node) *Node { return atan.apply(x) }

// Expm1 returns eˣ - 1.
func Expm1(x *Node) *Node { return expm1.apply(x) }

// Erf returns the error function of x.
func Erf(x *Node) *Node { return erf.apply(x) }

// Lgamma returns log|Γ(x)|.
func Lgamma(x *Node) *Node { return lgamma.apply(x) }

// LogRising returns lgamma(x + k) - lgamma(x) for positive x and constant k, which stays
// precise for large x.
func LogRising(x, k *Node) *Node { return logRising.apply(x, k) }

// Pow returns xʸ.
func Pow(x, y *Node) *Node {
	switch {
	case y.Is(1):
		return x
	case y.Is(2):
		return Square(x)
	case y.Is(3):
		return Mul(x, Square(x))
	case y.Is(0.5):
		return Sqrt(x)
	case y.Is(-1):
		return reciprocal(x)
	case x.kind == opExp:
		return Exp(Mul(y, x.args[0]))
	}
	return power.apply(x, y)
}

// IsZero returns 1 where x is zero, and otherwise 0.
func IsZero(x *Node) *Node { return Complement(Less(Const(0), Abs(x))) }
