package transform

import (
	"math"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// Between maps each element to lower + eᶻ, to upper - eᶻ, or with both bounds to
// lower + (upper - lower)·logistic(z). A nil bound is no bound.
func Between(z, lower, upper *g.Node) (x, logJacobian *g.Node) {
	if lower == nil && upper != nil {
		return g.Sub(upper, g.Exp(z)), g.Sum(z)
	}
	return monotone(z, lower, upper)
}

// monotone is [Between], except that it increases with an upper bound alone too.
func monotone(z, lower, upper *g.Node) (x, logJacobian *g.Node) {
	switch {
	case lower == nil && upper == nil:
		return z, g.Const(0)
	case upper == nil:
		return g.Add(lower, g.Exp(z)), g.Sum(z)
	case lower == nil:
		return g.Sub(upper, g.Exp(g.Neg(z))), g.Neg(g.Sum(z))
	}
	width, share := g.Sub(upper, lower), g.Logistic(z)
	x = g.Add(lower, g.Mul(width, share))
	// Measuring from the bound that is nearer to zero keeps the precision at both.
	if upper.Is(0) || lower.IsConst() && upper.IsConst() && !slices.Contains(g.Less(g.Abs(upper), g.Abs(lower)).Values(), 0) {
		x = g.Sub(upper, g.Mul(width, g.Complement(share)))
	}
	return x, g.Sum(g.Add(g.Log(share), g.Log(g.Complement(share)), g.Log(width)))
}

// Increasing maps z to an increasing vector, within bounds that have one element or
// are nil. With a lower bound alone, x[i] = lower + Σ exp(z[j]) over j ≤ i. Otherwise
// z[0] + Σ exp(z[j]) over 0 < j ≤ i is mapped into the bounds.
func Increasing(z, lower, upper *g.Node) (x, logJacobian *g.Node) {
	if lower != nil && upper == nil {
		return g.Add(lower, g.CumSum(g.Exp(z))), g.Sum(z)
	}
	logGaps := g.Const(0)
	if n := z.Len(); n > 1 {
		logGaps = g.Slice(z, 1, n-1)
		z = g.CumSum(g.Concat(g.Slice(z, 0, 1), g.Exp(logGaps)))
	}
	x, logJacobian = monotone(z, lower, upper)
	return x, g.Add(logJacobian, g.Sum(logGaps))
}

// BreakStick maps n numbers to a simplex of n+1, on the log scale. Element i takes the
// share logistic(z[i] - log(n-i)) of what is left. So z = 0 is the uniform vector, a
// Dirichlet distribution has independent z, and the Jacobian determinant is Π x[i].
func BreakStick(z *g.Node) (x, logJacobian *g.Node) {
	n, zero := z.Len(), g.Const(0)
	if n == 0 {
		return g.Const(1), zero
	}
	share := g.Logistic(g.Sub(z, g.Log(g.Ramp(n, float64(n), -1))))
	logX := g.Add(g.Concat(g.Log(share), zero), g.Concat(zero, g.CumSum(g.Log(g.Complement(share)))))
	return g.Exp(logX), g.Sum(logX)
}

// CorrelationFactor maps z to the lower Cholesky factor of an n × n correlation matrix.
// Row by row, r = tanh(z) are the partial correlations of a C-vine (Lewandowski,
// Kurowicka and Joe, 2009), with 1 on the diagonal:
//
//	L[i,j] = r[i,j]·s[i,j],  s[i,j] = Π √(1 - r[i,k]²) over k < j.
//
// The Jacobian is triangular, with the determinant Π s[i,j]·(1 - r[i,j]²) over j < i.
func CorrelationFactor(z *g.Node, n int) (x, logJacobian *g.Node) {
	half, partial := g.Logistic(g.Scale(2, z)), g.Tanh(z)
	logShrink := g.Shift(math.Log(4), g.Add(g.Log(half), g.Log(g.Complement(half)))) // log(1 - r²)
	logJacobian = g.Sum(logShrink)
	parts := []*g.Node{g.Const(1)}
	for i := 1; i < n; i++ {
		first := i * (i - 1) / 2
		logLeft := g.Concat(g.Const(0), g.Scale(0.5, g.CumSum(g.Slice(logShrink, first, i))))
		row := g.Mul(g.Concat(g.Slice(partial, first, i), g.Const(1)), g.Exp(logLeft))
		parts = append(parts, g.Const(make([]float64, n-i)...), row)
		logJacobian = g.Add(logJacobian, g.Sum(g.Slice(logLeft, 0, i)))
	}
	return g.Concat(parts...), logJacobian
}
