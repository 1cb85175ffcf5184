package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/graph"
)

type node = *graph.Node

// Expr is a scalar, vector or matrix that depends on parameters and data. It is an
// immutable value: each method returns a new one.
//
// Elementwise operations broadcast. A scalar goes with anything, a vector with each
// row of a matrix, and a matrix of one row or one column with each row or column
// of another.
type Expr struct {
	node  node
	shape shape
	owner *Builder // of its parameters, if it has any
	err   error
	// sparse is set for a sparse matrix, whose err is then for all but MatMul to report.
	sparse *graph.Sparse
}

// Len returns the number of elements, or 0 if x holds a mistake.
func (x Expr) Len() int { return x.shape.len() }

// Dims returns the shape of x, counting a vector as a column.
func (x Expr) Dims() (rows, cols int) {
	if x.shape.rank == 1 {
		return x.shape.cols, 1
	}
	return x.shape.rows, x.shape.cols
}

// derive returns what f makes of the arguments, or else the first mistake among
// them. An error from f is put under the operation's name.
func derive(operation string, args []any, f func(args []Expr) (node, shape, error)) Expr {
	exprs := make([]Expr, len(args))
	var owner *Builder
	for i, arg := range args {
		x := Const(arg)
		if _, inherited := arg.(Expr); x.err != nil && inherited {
			return Expr{err: x.err}
		} else if x.err != nil {
			return Expr{err: fmt.Errorf("%s: %w", operation, x.err)}
		}
		if x.owner != nil {
			if owner != nil && owner != x.owner {
				return Expr{err: fmt.Errorf("%s: %w", operation, errForeign)}
			}
			owner = x.owner
		}
		exprs[i] = x
	}
	result, s, err := f(exprs)
	if err == nil && !slices.ContainsFunc(exprs, func(x Expr) bool { return x.node == result }) {
		if i := slices.IndexFunc(result.Values(), notFinite); i >= 0 {
			err = fmt.Errorf("the data gives %v%s", result.At(i), s.place(i))
		}
	}
	if err != nil {
		return Expr{err: fmt.Errorf("%s: %w", operation, err)}
	}
	return Expr{node: result, shape: s, owner: owner}
}

var errForeign = errors.New("a parameter belongs to another Builder")

func anys[T any](list []T) []any {
	args := make([]any, len(list))
	for i, x := range list {
		args[i] = x
	}
	return args
}

// reshaped is derive for x alone.
func (x Expr) reshaped(operation string, f func() (node, shape, error)) Expr {
	return derive(operation, []any{x}, func([]Expr) (node, shape, error) { return f() })
}

// common returns the shape that all the arguments broadcast to.
func common(args []Expr) (shape, error) {
	s := scalar
	for _, x := range args {
		if s.fits(x.shape) {
			s = x.shape
		} else if !x.shape.fits(s) {
			return s, fmt.Errorf("%v does not go with %v", s, x.shape)
		}
	}
	return s, nil
}

// over returns x as an operand of an elementwise operation of shape s, which it fits.
func (x Expr) over(s shape) node {
	if x.Len() == 1 || x.Len() == s.len() {
		return x.node
	}
	return graph.Gather(x.node, graph.Indices(s.len(), func(i int) int {
		return i/s.cols%x.shape.rows*x.shape.cols + i%s.cols%x.shape.cols
	}))
}

func (x Expr) unary(operation string, f func(node) node) Expr {
	return x.reshaped(operation, func() (node, shape, error) { return f(x.node), x.shape, nil })
}

func binary(operation string, a, b any, f func(a, b node) node) Expr {
	return derive(operation, []any{a, b}, func(args []Expr) (node, shape, error) {
		s, err := common(args)
		if err != nil {
			return nil, s, err
		}
		return f(args[0].over(s), args[1].over(s)), s, nil
	})
}

// Add returns x + y.
func (x Expr) Add(y any) Expr {
	return binary("Add", x, y, func(a, b node) node { return graph.Add(a, b) })
}

// Sub returns x - y.
func (x Expr) Sub(y any) Expr { return binary("Sub", x, y, graph.Sub) }

// Mul returns the elementwise product of x and y. [MatMul] is the matrix product.
func (x Expr) Mul(y any) Expr { return binary("Mul", x, y, graph.Mul) }

// Div returns x/y.
func (x Expr) Div(y any) Expr { return binary("Div", x, y, graph.Div) }

// Pow returns x to the power y.
func (x Expr) Pow(y any) Expr { return binary("Pow", x, y, graph.Pow) }

// Min returns the lesser of x and y, element by element.
func (x Expr) Min(y any) Expr { return binary("Min", x, y, graph.Min) }

// Max returns the greater of x and y, element by element.
func (x Expr) Max(y any) Expr { return binary("Max", x, y, graph.Max) }

// LogAddExp returns log(exp(a) + exp(b)), element by element, without overflow.
func LogAddExp(a, b any) Expr {
	return binary("LogAddExp", a, b, func(a, b node) node { return graph.LogAddExp(a, b) })
}

// Neg returns -x.
func (x Expr) Neg() Expr { return x.unary("Neg", graph.Neg) }

// Abs returns |x|.
func (x Expr) Abs() Expr { return x.unary("Abs", graph.Abs) }

// Square returns x².
func (x Expr) Square() Expr { return x.unary("Square", graph.Square) }

// Sqrt returns the square root of x.
func (x Expr) Sqrt() Expr { return x.unary("Sqrt", graph.Sqrt) }

// Exp returns the exponential of x.
func (x Expr) Exp() Expr { return x.unary("Exp", graph.Exp) }

// Expm1 returns exp(x) - 1, precisely for small x.
func (x Expr) Expm1() Expr { return x.unary("Expm1", graph.Expm1) }

// Log returns the natural logarithm of x.
func (x Expr) Log() Expr { return x.unary("Log", graph.Log) }

// Log1p returns log(1 + x), precisely for small x.
func (x Expr) Log1p() Expr { return x.unary("Log1p", graph.Log1p) }

// Logistic returns 1/(1 + exp(-x)), the inverse of [Expr.Logit].
func (x Expr) Logistic() Expr { return x.unary("Logistic", graph.Logistic) }

// Logit returns log(x/(1 - x)).
func (x Expr) Logit() Expr { return x.unary("Logit", logitOf) }

// Softplus returns log(1 + exp(x)), without overflow.
func (x Expr) Softplus() Expr { return x.unary("Softplus", graph.Softplus) }

// Sin returns the sine of x.
func (x Expr) Sin() Expr { return x.unary("Sin", graph.Sin) }

// Cos returns the cosine of x.
func (x Expr) Cos() Expr { return x.unary("Cos", graph.Cos) }

// Tanh returns the hyperbolic tangent of x.
func (x Expr) Tanh() Expr { return x.unary("Tanh", graph.Tanh) }

// Atan returns the inverse tangent of x.
func (x Expr) Atan() Expr { return x.unary("Atan", graph.Atan) }

// Erf returns the error function of x.
func (x Expr) Erf() Expr { return x.unary("Erf", graph.Erf) }

// Lgamma returns the log of the absolute value of the gamma function of x.
func (x Expr) Lgamma() Expr { return x.unary("Lgamma", graph.Lgamma) }
