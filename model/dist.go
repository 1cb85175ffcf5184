package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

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
	// dataOnly marks a distribution that is not discrete, but gives some points a probability.
	dataOnly bool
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
		} else if own := d.family.support(); own.discrete || own.dataOnly {
			return nil, s, errors.New("a discrete, zero-inflated or censored distribution describes data, not parameters")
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
	if upper := s.upper.node; upper != nil && !(upper.IsConst() && x.node.IsConst()) && !(upper.Is(1) && graph.IsProbability(x.node)) {
		upper = s.upper.over(x.shape)
		barrier = graph.Add(barrier, graph.Barrier(x.node, upper))
		if upper.Is(1) {
			within.node = graph.Min(within.node, graph.Const(math.Nextafter(1, 0)))
		}
	}
	return graph.Add(f.logDensity(within), barrier)
}
