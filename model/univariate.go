package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/graph"
)

// domain is the set that a number must lie in.
type domain int

const (
	anyReal domain = iota
	positive
	nonNegative
	probability
	openUnit
	count
	binaryOutcome
)

func (d domain) String() string {
	return [...]string{"finite", "positive", "0 or more", "from 0 to 1", "strictly between 0 and 1", "a whole number, 0 or more", "0 or 1"}[d]
}

func (d domain) holds(c float64) bool {
	switch d {
	case positive:
		return c > 0 && dense.Finite(c)
	case nonNegative:
		return c >= 0 && dense.Finite(c)
	case probability:
		return c >= 0 && c <= 1
	case openUnit:
		return c > 0 && c < 1
	case count:
		return c >= 0 && dense.Finite(c) && c == math.Floor(c)
	case binaryOutcome:
		return c == 0 || c == 1
	}
	return dense.Finite(c)
}

// check tests the elements of an argument, if it is constant.
func (d domain) check(name string, x Expr) error {
	if d == count && !x.node.IsConst() {
		return fmt.Errorf("%s must be data", name)
	}
	for i, c := range x.node.Values() {
		if !d.holds(c) {
			return fmt.Errorf("%s must be %v, and is %v%s", name, d, c, x.shape.place(i))
		}
	}
	return nil
}

// barrier is -Inf where an argument that varies is outside the domain.
func (d domain) barrier(x node) node {
	barrier := graph.Const(0)
	if d != anyReal && !x.IsConst() && !graph.NonNegative(x) {
		barrier = graph.Barrier(graph.Const(0), x)
	}
	if d == probability && !x.IsConst() && !graph.IsProbability(x) {
		barrier = graph.Add(barrier, graph.Barrier(x, graph.Const(1)))
	}
	return barrier
}

// argument describes one argument of a distribution.
type argument struct {
	name   string
	domain domain
	value  any
}

// univariate is a distribution of scalars.
type univariate struct {
	outcomes domain
	density  func(x node, args []node) node
	// draw is given arguments within their domains.
	draw func(args []float64, rng *rand.Rand) float64
	// tails returns log P(X ≤ x) and log P(X > x). It is given an x within the constant
	// bounds of the support, or at them; a count may also be -1.
	tails func(x node, args []node) (below, above node)
	// shapes is how many of the first arguments change the tails otherwise than by a shift or a scale.
	shapes int
	// centre is the number of the argument that the density is symmetric about,
	// counting from 1, or 0.
	centre int
	// bounds, where it is set, narrows the support to an interval given by the arguments.
	bounds func(args []Expr) (lower, upper Expr)

	described []argument
	args      []Expr
}

func (u univariate) dist(name string, described ...argument) Dist {
	values := make([]any, len(described))
	for i, arg := range described {
		values[i] = arg.value
	}
	return newDist(name, values, func(args []Expr) (family, error) {
		u.described, u.args = described, args
		_, err := common(args)
		for i, arg := range described {
			err = firstError(err, arg.domain.check(arg.name, args[i]))
		}
		return &u, err
	})
}

func (u *univariate) points(s shape) (shape, error) {
	for i, arg := range u.args {
		if !arg.shape.fits(s) {
			return s, fmt.Errorf("%s is %v, which does not go with %v", u.described[i].name, arg.shape, s)
		}
	}
	return s, nil
}

func (u *univariate) support() support {
	s := support{discrete: u.outcomes >= count}
	if u.outcomes != anyReal {
		s.lower = Const(0.0)
	}
	if u.outcomes == openUnit {
		s.upper = Const(1.0)
	}
	if u.bounds != nil {
		s.lower, s.upper = u.bounds(u.args)
	}
	return s
}

func (u *univariate) fault(x Expr, i int) string {
	c := x.node.Values()[i]
	if !u.outcomes.holds(c) {
		return fmt.Sprintf("%v is not %v", c, u.outcomes)
	}
	if u.bounds != nil {
		lower, upper := u.bounds(u.args)
		if bound := lower.constantAt(x.shape, i); c < bound {
			return fmt.Sprintf("%v is below %v", c, bound)
		}
		if bound := upper.constantAt(x.shape, i); c > bound {
			return fmt.Sprintf("%v is above %v", c, bound)
		}
	}
	return ""
}

// constantAt returns element i of x broadcast to s, or NaN unless x is constant.
func (x Expr) constantAt(s shape, i int) float64 {
	if x.node == nil || !x.node.IsConst() {
		return math.NaN()
	}
	return x.node.At(i/s.cols%x.shape.rows*x.shape.cols + i%s.cols%x.shape.cols)
}

func (u *univariate) operands(s shape) []node {
	operands := make([]node, len(u.args))
	for i, arg := range u.args {
		operands[i] = arg.over(s)
	}
	return operands
}

func (u *univariate) logDensity(x Expr) node {
	args := u.operands(x.shape)
	return u.withBarriers(u.density(x.node, args), args)
}

// withBarriers makes a log probability -Inf where an argument is outside its domain.
func (u *univariate) withBarriers(total node, args []node) node {
	for i, arg := range args {
		total = graph.Add(total, u.described[i].domain.barrier(arg))
	}
	return total
}

func (u *univariate) logTails(x Expr) (below, above node) {
	if u.tails == nil {
		return nil, nil
	}
	at := x.node
	switch {
	case u.outcomes >= count:
		at = graph.Max(graph.Unary(at, math.Floor, nil), graph.Const(-1))
	case u.outcomes != anyReal && !graph.NonNegative(at):
		at = graph.Max(at, graph.Const(0))
	}
	if u.outcomes == openUnit && !graph.IsProbability(at) {
		at = graph.Min(at, graph.Const(1))
	}
	args := u.operands(x.shape)
	below, above = u.tails(at, args)
	return u.withBarriers(below, args), u.withBarriers(above, args)
}

func (u *univariate) sampler(s shape) sampler {
	args := make([]float64, len(u.args))
	return sampler{u.operands(s), func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		for i := range dst {
			valid := true
			for k, input := range inputs {
				args[k] = input[min(i, len(input)-1)]
				valid = valid && u.described[k].domain.holds(args[k])
			}
			if dst[i] = math.NaN(); valid {
				dst[i] = u.draw(args, rng)
			}
		}
	}}
}
