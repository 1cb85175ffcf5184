package graph

import "github.com/boostvi/boostvi/internal/numeric/special"

// tailFunction makes a log tail of a point and its shapes. A tail changes over
// 1/√size(a, b) of a shape's own value.
func tailFunction(tail func(x, a, b float64) special.Tail, size func(a, b float64) float64) *function {
	partials := [...]function{
		{value: func(x, a, b float64) float64 { return tail(x, a, b).Slope }},
		{value: func(x, a, b float64) float64 {
			return special.ShapeSlope(func(a float64) float64 { return tail(x, a, b).Log }, a, size(a, b))
		}},
		{value: func(x, a, b float64) float64 {
			return special.ShapeSlope(func(b float64) float64 { return tail(x, a, b).Log }, b, size(a, b))
		}},
	}
	return &function{
		value:   func(x, a, b float64) float64 { return tail(x, a, b).Log },
		partial: func(out *Node, i int) *Node { return partials[i].apply(out.args...) },
	}
}

func bothTails(tails func(x, a, b float64) (lower, upper special.Tail), args ...*Node) (lower, upper *Node) {
	size := func(a, b float64) float64 { return min(a, b) }
	return tailFunction(func(x, a, b float64) special.Tail { t, _ := tails(x, a, b); return t }, size).apply(args...),
		tailFunction(func(x, a, b float64) special.Tail { _, t := tails(x, a, b); return t }, size).apply(args...)
}

// GammaTails returns the log probabilities that Gamma(shape, 1) is below and above exp(logX).
func GammaTails(logX, shape *Node) (lower, upper *Node) {
	return bothTails(func(x, a, _ float64) (lower, upper special.Tail) { return special.GammaTails(x, a) }, logX, shape)
}

// BetaTails returns the log probabilities that Beta(a, b) is below and above logistic(logit).
func BetaTails(logit, a, b *Node) (lower, upper *Node) {
	return bothTails(special.BetaTails, logit, a, b)
}

// LogStudentCDF returns the log probability that Student's t is below t.
func LogStudentCDF(t, df *Node) *Node {
	tail := func(t, df, _ float64) special.Tail { return special.StudentTail(t, df) }
	return tailFunction(tail, func(_, _ float64) float64 { return 1 }).apply(t, df)
}
