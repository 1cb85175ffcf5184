package model

import (
	"errors"
	"math"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// standardLaw is a distribution with no unknown arguments.
type standardLaw interface {
	CDF(x float64) float64
	Survival(x float64) float64
	Prob(x float64) float64
}

// symmetricLaw takes its upper tail from its lower, which gonum computes precisely.
type symmetricLaw struct{ standardLaw }

func (l symmetricLaw) Survival(x float64) float64 { return l.CDF(-x) }

// logMass returns the log of the probability that the prior gives to the constraint
// on a parameter of shape s, or nil if that is a constant which it cannot find.
// The constraint lies within the prior's support.
func logMass(prior Dist, c Constraint, s shape) (node, error) {
	own := prior.family.support()
	cutBelow, cutAbove := cuts(c.lower, own.lower), cuts(c.upper, own.upper)
	u, elementwise := prior.family.(*univariate)
	if prior.flat() || c.form > ordered && c.form != own.form {
		return nil, nil
	}
	total := g.Const(0)
	if cutBelow || cutAbove {
		var mass node
		if elementwise {
			mass = u.mass(c, s, cutBelow, cutAbove)
		}
		if mass == nil {
			if slices.ContainsFunc(append([]Expr{c.lower, c.upper}, prior.args...), Expr.varies) {
				return nil, errors.New("the share of this prior within the bounds depends on other parameters in a way that cannot be computed; to leave it out, use a Flat prior and AddLogDensity")
			}
			return nil, nil
		}
		if slices.ContainsFunc(mass.Values(), func(p float64) bool { return !(p > 0) }) {
			return nil, errors.New("the prior has no mass within the bounds")
		}
		total = g.SumRows(g.Log(mass), s.len(), nil, false)
	}
	if c.form == ordered {
		// All orders are equally likely only if the elements have the same distribution.
		if points, _ := prior.family.points(s); points != s || !elementwise ||
			slices.ContainsFunc(prior.args, func(x Expr) bool { return x.shape.cols > 1 }) {
			return nil, nil
		}
		total = g.Sub(total, g.Scale(float64(s.rows), logFactorial(g.Const(float64(s.cols)))))
	}
	return total, nil
}

func (x Expr) varies() bool { return x.node != nil && !x.node.IsConst() }

// cuts reports whether a bound differs from the support's own.
func cuts(bound, own Expr) bool {
	if bound.node == nil || own.node == nil {
		return bound.node != own.node
	}
	return bound.node != own.node && (bound.varies() || own.varies() || !slices.Equal(bound.node.Values(), own.node.Values()))
}

// mass returns each element's probability of being within the bounds, or nil.
func (u *univariate) mass(c Constraint, s shape, cutBelow, cutAbove bool) node {
	args := u.operands(s)
	tails := func(bound Expr) (below, above node) {
		if at, ok := bound.node.Number(); ok && u.centre > 0 && args[u.centre-1].Is(at) {
			return g.Const(0.5), g.Const(0.5)
		}
		z, law := u.standardise(bound.over(s), args)
		if law == nil {
			return nil, nil
		}
		density := g.Unary(z, guarded(law.Prob, 0, 0), nil)
		return g.Unary(z, guarded(law.CDF, 0, 1), func(_, _ node) node { return density }),
			g.Unary(z, guarded(law.Survival, 1, 0), func(_, _ node) node { return g.Neg(density) })
	}
	if !cutAbove {
		_, above := tails(c.lower)
		return above
	}
	belowUpper, aboveUpper := tails(c.upper)
	if !cutBelow || belowUpper == nil {
		return belowUpper
	}
	belowLower, aboveLower := tails(c.lower)
	if belowLower == nil {
		return nil
	}
	// This equals belowUpper - belowLower, and keeps its precision in both tails.
	return g.Sub(g.Mul(belowUpper, aboveLower), g.Mul(belowLower, aboveUpper))
}

// guarded keeps from f the arguments at which gonum's special functions panic.
func guarded(f func(float64) float64, atLeast, atMost float64) func(float64) float64 {
	return func(x float64) float64 {
		switch {
		case math.IsNaN(x):
			return x
		case x < -1e150:
			return atLeast
		case x > 1e150:
			return atMost
		}
		return f(x)
	}
}
