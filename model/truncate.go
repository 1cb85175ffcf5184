package model

import (
	"errors"
	"math"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// logMass returns the log of the probability that the prior gives to the constraint
// on a parameter of shape s, or nil if that is a constant which is left out.
// The constraint lies within the prior's support.
func logMass(prior Dist, c Constraint, s shape) (node, error) {
	own := prior.family.support()
	if prior.flat() || c.form > ordered && c.form != own.form {
		return nil, nil
	}
	total := g.Const(0)
	if cutBelow, cutAbove := cuts(c.lower, own.lower), cuts(c.upper, own.upper); cutBelow || cutAbove {
		varies := slices.ContainsFunc(append([]Expr{c.lower, c.upper}, prior.args...), Expr.varies)
		mass := logWithin(c, cutBelow, cutAbove, func(bound Expr) (below, above node) { return tailsAt(prior, bound, s, varies) })
		switch {
		case mass == nil && varies:
			return nil, errors.New("the share of this prior within the bounds depends on other parameters in a way that cannot be computed; to leave it out, use a Flat prior and AddLogDensity")
		case mass == nil:
			return nil, nil
		case slices.ContainsFunc(mass.Values(), notFinite):
			return nil, errors.New("the prior has no mass within the bounds")
		}
		total = g.SumRows(mass, s.len(), nil, false)
	}
	if c.form == ordered {
		// All orders are equally likely only if the elements have the same distribution.
		if _, elementwise := prior.family.(*univariate); !elementwise ||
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

// logWithin returns each element's log probability of being within the bounds, or nil.
func logWithin(c Constraint, cutBelow, cutAbove bool, tails func(bound Expr) (below, above node)) node {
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
	return g.LogBetween(belowLower, aboveLower, belowUpper, aboveUpper)
}

// tailsAt returns the prior's tails at a bound on a parameter of shape s, or nil.
//
// Unless the mass varies, a mixture and a vector of shapes get none. Their constant has
// never been part of the log density, by which a saved fit recognises its model.
func tailsAt(prior Dist, bound Expr, s shape, varies bool) (below, above node) {
	u, elementwise := prior.family.(*univariate)
	if at, ok := bound.node.Number(); ok && elementwise && u.centre > 0 && u.args[u.centre-1].node.Is(at) {
		return g.Const(-math.Ln2), g.Const(-math.Ln2)
	}
	if !varies && (!elementwise || slices.ContainsFunc(u.args[:u.shapes], func(x Expr) bool { return x.Len() > 1 })) {
		return nil, nil
	}
	return logTails(prior.family, Expr{node: bound.over(s), shape: s})
}
