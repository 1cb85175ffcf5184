package model

import (
	"errors"
	"fmt"
	"math"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/numeric/transform"
)

// Constraint restricts a parameter. The model works on an unconstrained scale and
// adds the Jacobian. Bounds combine with each other and with [Ordered].
//
// A parameter is always kept within its prior's support, so one with a [Gamma] prior
// needs no [Positive]. A prior that a bound cuts short is scaled to integrate to 1.
type Constraint struct {
	form         form
	lower, upper Expr
}

// form is a constraint that ties a parameter's elements together.
type form int

const (
	free form = iota
	ordered
	simplex
	corrCholesky
)

// Positive keeps each element above zero.
func Positive() Constraint { return Above(0.0) }

// Above keeps each element above a bound, which may depend on other parameters.
func Above(lower any) Constraint { return Between(lower, math.Inf(1)) }

// Below keeps each element below a bound, which may depend on other parameters.
func Below(upper any) Constraint { return Between(math.Inf(-1), upper) }

// Between keeps each element between two bounds, which may depend on other
// parameters. An infinite number is no bound.
func Between(lower, upper any) Constraint {
	bound := func(value any, sign int) Expr {
		if c, ok := value.(float64); ok && math.IsInf(c, sign) {
			return Expr{}
		}
		return Const(value)
	}
	return Constraint{lower: bound(lower, -1), upper: bound(upper, 1)}
}

// Ordered keeps a vector, or each row of a matrix, increasing.
func Ordered() Constraint { return Constraint{form: ordered} }

// Simplex keeps a vector, or each row of a matrix, positive with a sum of 1.
func Simplex() Constraint { return Constraint{form: simplex} }

// CorrCholesky makes a square matrix the lower Cholesky factor of a correlation matrix.
func CorrCholesky() Constraint { return Constraint{form: corrCholesky} }

// and returns the constraint that both c and d hold.
func (c Constraint) and(d Constraint) (Constraint, error) {
	if c.form != free && d.form != free && c.form != d.form {
		return c, errors.New("only one of Ordered, Simplex and CorrCholesky can hold, counting the prior's support")
	}
	c = Constraint{max(c.form, d.form), tighter(c.lower, d.lower, Expr.Max), tighter(c.upper, d.upper, Expr.Min)}
	return c, firstError(c.lower.err, c.upper.err, d.lower.err, d.upper.err)
}

func tighter(a, b Expr, pick func(Expr, any) Expr) Expr {
	switch {
	case a.node == nil:
		return b
	case b.node == nil || a.node == b.node:
		return a
	}
	return pick(a, b)
}

func (c Constraint) bounded() bool { return c.lower.node != nil || c.upper.node != nil }

// unknowns returns the number of unconstrained values behind a parameter of shape s.
func (c Constraint) unknowns(s shape) (int, error) {
	for _, bound := range []Expr{c.lower, c.upper} {
		if bound.node != nil && (!bound.shape.fits(s) || c.form == ordered && bound.shape.rank > 0) {
			return 0, fmt.Errorf("a bound that is %v does not suit this parameter, %v", bound.shape, s)
		}
	}
	if c.lower.node != nil && c.upper.node != nil {
		if err := checkInterval(c.lower, c.upper); err != nil {
			return 0, fmt.Errorf("the constraints and the prior's support leave no room: %w", err)
		}
	}
	switch {
	case c.form == ordered && s.rank == 0:
		return 0, errors.New("a scalar cannot be Ordered")
	case c.form == simplex && s.cols < 2:
		return 0, fmt.Errorf("%v cannot be a Simplex", s)
	case c.form == simplex:
		return s.rows * (s.cols - 1), nil
	case c.form == corrCholesky && (!s.square() || s.rows < 2):
		return 0, fmt.Errorf("%v cannot be a CorrCholesky", s)
	case c.form == corrCholesky:
		return s.rows * (s.rows - 1) / 2, nil
	}
	return s.len(), nil
}

// transform maps z to a parameter of shape s.
func (c Constraint) transform(z node, s shape) (x, logJacobian node) {
	switch c.form {
	case ordered:
		return byRows(z, s.rows, func(z node) (x, logJacobian node) { return transform.Increasing(z, c.lower.node, c.upper.node) })
	case simplex:
		return byRows(z, s.rows, transform.BreakStick)
	case corrCholesky:
		return transform.CorrelationFactor(z, s.rows)
	}
	over := func(bound Expr) node {
		if bound.node == nil {
			return nil
		}
		return bound.over(s)
	}
	return transform.Between(z, over(c.lower), over(c.upper))
}

func byRows(z node, rows int, transformRow func(z node) (x, logJacobian node)) (x, logJacobian node) {
	parts, size := make([]node, rows), z.Len()/rows
	logJacobian = g.Const(0)
	for i := range parts {
		var own node
		parts[i], own = transformRow(g.Slice(z, i*size, size))
		logJacobian = g.Add(logJacobian, own)
	}
	return g.Concat(parts...), logJacobian
}
