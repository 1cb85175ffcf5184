package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/graph"
)

// Dist is a distribution: a prior, or the model of some observations. Its density
// includes its normalising constant.
//
// A distribution of scalars applies to each element of a vector or matrix, with its
// arguments broadcast. A distribution of vectors applies to each row of a matrix.
type Dist struct {
	name   string
	args   []Expr
	family family
	err    error
}

// family is what a kind of distribution knows. Its nodes have one element for each
// point, or one for all.
type family interface {
	// points returns the shape of the log densities of a value of shape s, or says
	// why the arguments do not suit it.
	points(s shape) (shape, error)
	// support returns the set that the points lie in.
	support() support
	// fault says how point i of the constant x is outside the support, or returns "".
	fault(x Expr, i int) string
	// logDensity may take it that x is within the constant bounds of the support.
	logDensity(x Expr) node
	// sampler returns what it takes to draw a value of shape s.
	sampler(s shape) sampler
}

// sampler draws a value from those of its inputs at one draw of the parameters.
type sampler struct {
	inputs []node
	draw   func(dst []float64, inputs [][]float64, rng *rand.Rand)
}

// support is a set of values. Its bounds are unset where there are none.
type support struct {
	form         form
	lower, upper Expr
	discrete     bool
}

// newDist returns the distribution that f makes of the arguments, or their mistake.
func newDist(name string, args []any, f func(args []Expr) (family, error)) Dist {
	d := Dist{name: name}
	d.err = derive(name, args, func(args []Expr) (_ node, _ shape, err error) {
		d.args = args
		d.family, err = f(args)
		return graph.Const(0), scalar, err
	}).err
	return d
}

func (d Dist) mistake() error {
	if d.family == nil && d.err == nil {
		return errors.New("a Dist is used before it is set")
	}
	return d.err
}

// LogProb returns the log density of each point in x: of each element, or for a
// distribution of vectors, of each row. It is -Inf or NaN where an expression is
// outside the support, and a mistake where data is.
func (d Dist) LogProb(x any) Expr {
	return d.logProb(x, func(x Expr) node { return guardedLogDensity(d.family, x) })
}

func (d Dist) logProb(x any, logDensity func(x Expr) node) Expr {
	if err := d.mistake(); err != nil {
		return Expr{err: err}
	}
	return derive(d.name, append([]any{x}, anys(d.args)...), func(args []Expr) (node, shape, error) {
		x := args[0]
		s, err := d.family.points(x.shape)
		if err != nil {
			return nil, s, err
		}
		if x.node.IsConst() {
			x.node = graph.Const(x.node.Values()...)
			for i := range s.len() {
				if fault := d.family.fault(x, i); fault != "" {
					return nil, s, fmt.Errorf("the data%s is outside the support: %s", closed(s.place(i)), fault)
				}
			}
		} else if d.family.support().discrete {
			return nil, s, errors.New("a discrete distribution describes data, not parameters")
		}
		return graph.Broadcast(logDensity(x), s.len()), s, nil
	})
}

// closed ends an aside with a comma.
func closed(aside string) string {
	if aside == "" {
		return ""
	}
	return aside + ","
}

// guardedLogDensity is -Inf where x is outside the bounds of the support.
func guardedLogDensity(f family, x Expr) node {
	s := f.support()
	barrier, within := graph.Const(0), x
	if lower := s.lower.node; lower != nil && !(lower.IsConst() && x.node.IsConst()) && !(lower.Is(0) && graph.NonNegative(x.node)) {
		lower = s.lower.over(x.shape)
		barrier = graph.Barrier(lower, x.node)
		if lower.Is(0) {
			within.node = graph.Max(x.node, graph.Const(0x1p-500))
		}
	}
	if upper := s.upper.node; upper != nil && !(upper.IsConst() && x.node.IsConst()) && !(upper.Is(1) && graph.LogitOf(x.node) != nil) {
		upper = s.upper.over(x.shape)
		barrier = graph.Add(barrier, graph.Barrier(x.node, upper))
		if upper.Is(1) {
			within.node = graph.Min(within.node, graph.Const(math.Nextafter(1, 0)))
		}
	}
	return graph.Add(f.logDensity(within), barrier)
}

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
	if d == probability && !x.IsConst() && graph.LogitOf(x) == nil {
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
	// standardise, where it is set, returns x on the scale of a law with no unknowns,
	// or a nil law if the arguments allow none.
	standardise func(x node, args []node) (node, standardLaw)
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
	total := u.density(x.node, args)
	for i, arg := range args {
		total = graph.Add(total, u.described[i].domain.barrier(arg))
	}
	return total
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
