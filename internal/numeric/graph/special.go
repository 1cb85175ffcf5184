package graph

import (
	"math"
)

// Unary returns f of each element of x. The derivative is given in terms of the
// result y and x, and may be nil if it is never needed.
func Unary(x *Node, f func(float64) float64, derivative func(y, x *Node) *Node) *Node {
	return (&Function{
		Value:   func(x, _ float64) float64 { return f(x) },
		Partial: func(y *Node, args []*Node, _ int) *Node { return derivative(y, args[0]) },
	}).Apply(x)
}

// Sin returns the sine of x.
func Sin(x *Node) *Node { return Unary(x, math.Sin, func(_, x *Node) *Node { return Cos(x) }) }

// Cos returns the cosine of x.
func Cos(x *Node) *Node { return Unary(x, math.Cos, func(_, x *Node) *Node { return Neg(Sin(x)) }) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *Node) *Node {
	return Unary(x, math.Tanh, func(_, x *Node) *Node {
		p := Logistic(Scale(2, x))
		return Scale(4, Mul(p, Complement(p)))
	})
}

// Atan returns the inverse tangent of x.
func Atan(x *Node) *Node {
	return Unary(x, math.Atan, func(_, x *Node) *Node { return reciprocal(Shift(1, Square(x))) })
}

// Expm1 returns eˣ - 1.
func Expm1(x *Node) *Node { return Unary(x, math.Expm1, func(_, x *Node) *Node { return Exp(x) }) }

// Erf returns the error function of x.
func Erf(x *Node) *Node {
	return Unary(x, math.Erf, func(_, x *Node) *Node { return Scale(2/math.SqrtPi, Exp(Neg(Square(x)))) })
}

// Lgamma returns log|Γ(x)|.
func Lgamma(x *Node) *Node {
	return Unary(x, lgamma, func(_, x *Node) *Node { return Unary(x, digamma, nil) })
}

func lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

// asymptoticFrom is where the series for lgamma and digamma reach full precision.
const asymptoticFrom = 12

// digamma is more precise than gonum's, whose error of 1e-10 would show in the
// difference of two values. It reaches large x by ψ(x) = ψ(x+1) - 1/x, and positive
// x by ψ(x) = ψ(1-x) - π/tan(πx).
func digamma(x float64) float64 {
	if !(x > 0) {
		if x < 0 && x != math.Floor(x) {
			return digamma(1-x) - math.Pi/math.Tan(math.Pi*x)
		}
		return math.NaN()
	}
	var shift float64
	for ; x < asymptoticFrom; x++ {
		shift += 1 / x
	}
	return math.Log(x) + digammaTail(x) - shift
}

// digammaTail returns ψ(x) - log x = -1/(2x) - Σ B₂ₖ/(2k·x²ᵏ) for large x, where B
// are the Bernoulli numbers (DLMF 5.11.2).
func digammaTail(x float64) float64 {
	r := 1 / x
	s := r * r
	return -r/2 - s*(1./12-s*(1./120-s*(1./252-s*(1./240-s*(1./132-s*691./32760)))))
}

// stirlingTail returns lgamma(x) - (x-½)·log x + x - ½·log 2π = Σ B₂ₖ/(2k(2k-1)·x²ᵏ⁻¹)
// for large x (DLMF 5.11.1).
func stirlingTail(x float64) float64 {
	r := 1 / x
	s := r * r
	return r * (1./12 - s*(1./360-s*(1./1260-s*(1./1680-s*(1./1188-s*691./360360)))))
}

// LogRising returns lgamma(x + k) - lgamma(x) for constant k, which stays precise
// for large x.
func LogRising(x, k *Node) *Node {
	slope := &Function{Value: func(x, k float64) float64 {
		if x < asymptoticFrom {
			return digamma(x+k) - digamma(x)
		}
		return math.Log1p(k/x) + digammaTail(x+k) - digammaTail(x)
	}}
	return (&Function{
		Value: func(x, k float64) float64 {
			if x < asymptoticFrom {
				return lgamma(x+k) - lgamma(x)
			}
			return (x-0.5)*math.Log1p(k/x) + k*(math.Log(x+k)-1) + stirlingTail(x+k) - stirlingTail(x)
		},
		Partial: func(_ *Node, args []*Node, _ int) *Node { return slope.Apply(args...) },
	}).Apply(x, k)
}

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
	return (&Function{Value: math.Pow, Partial: func(out *Node, args []*Node, i int) *Node {
		x, y := args[0], args[1]
		if i == 0 {
			return Mul(y, Pow(x, Sub(y, Complement(IsZero(y)))))
		}
		return Mul(out, Log(Add(x, IsZero(x))))
	}}).Apply(x, y)
}

// IsZero returns 1 where x is zero, and otherwise 0.
func IsZero(x *Node) *Node { return Complement(Less(Const(0), Abs(x))) }
