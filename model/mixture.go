package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// Mixture is the distribution that draws each point from one of the components,
// with the probabilities in the vector weights, or in one row of the matrix weights
// for each point. The components are all discrete or all continuous.
func Mixture(weights any, components ...Dist) Dist {
	args := []any{weights}
	for _, d := range components {
		if err := d.mistake(); err != nil {
			return Dist{err: fmt.Errorf("Mixture: %w", err)}
		}
		args = append(args, anys(d.args)...)
	}
	return newDist("Mixture", args, func(args []Expr) (family, error) {
		c, err := newChoice("the weights", args[0])
		if err != nil {
			return nil, err
		}
		if c.options() != len(components) {
			return nil, fmt.Errorf("there are %d weights and %d components", c.options(), len(components))
		}
		m, first := mixed{choice: c}, components[0].family.support()
		for _, d := range components {
			if s := d.family.support(); d.flat() || s.discrete != first.discrete || s.form != first.form {
				return nil, errors.New("the components must be proper distributions of the same kind of value")
			}
			m.components = append(m.components, d.family)
		}
		return m, nil
	})
}

type mixed struct {
	choice
	components []family
}

func (m mixed) points(s shape) (shape, error) {
	var points shape
	for k, f := range m.components {
		own, err := f.points(s)
		if err != nil {
			return own, fmt.Errorf("component %d: %w", k+1, err)
		}
		if k > 0 && own != points {
			return own, errors.New("the components mix distributions of scalars and of vectors")
		}
		points = own
	}
	return points, m.check(points)
}

func (m mixed) support() support {
	hull := m.components[0].support()
	for _, f := range m.components[1:] {
		s := f.support()
		hull.lower, hull.upper = wider(hull.lower, s.lower, Expr.Min), wider(hull.upper, s.upper, Expr.Max)
		hull.dataOnly = hull.dataOnly || s.dataOnly
	}
	return hull
}

func wider(a, b Expr, pick func(Expr, any) Expr) Expr {
	if a.node == nil || b.node == nil {
		return Expr{}
	}
	return pick(a, b)
}

func (m mixed) fault(x Expr, i int) (fault string) {
	for _, f := range m.components {
		if fault = f.fault(x, i); fault == "" {
			break
		}
	}
	return fault
}

func (m mixed) logDensity(x Expr) node {
	terms, logTotal := m.logWeights()
	for k, f := range m.components {
		terms[k] = g.AddOffset(componentDensity(f, x), terms[k])
	}
	return g.Sub(g.LogAddExp(terms...), logTotal)
}

// componentDensity is -Inf, with a finite gradient, at data that only other
// components can explain.
func componentDensity(f family, x Expr) node {
	if s, _ := f.points(x.shape); !x.node.IsConst() || s != x.shape {
		return guardedLogDensity(f, x)
	}
	within, outside := withinSupport(f, x)
	if outside == nil {
		return guardedLogDensity(f, x)
	}
	return g.Add(guardedLogDensity(f, within), g.Log(g.Complement(outside)))
}

// withinSupport returns the data x with a harmless value for each element outside the
// support, and 1 at those places and 0 elsewhere, or nil if there are none.
func withinSupport(f family, x Expr) (within Expr, outside node) {
	harmless := 0.5
	if f.support().discrete {
		harmless = 0
	}
	var values, marks []float64
	for i := range x.Len() {
		if f.fault(x, i) != "" {
			if values == nil {
				values, marks = slices.Clone(x.node.Values()), make([]float64, x.Len())
			}
			values[i], marks[i] = harmless, 1
		}
	}
	if values == nil {
		return x, nil
	}
	x.node = g.Const(values...)
	return x, g.Const(marks...)
}

func (m mixed) logTails(x Expr) (below, above node) {
	return m.blend(func(k int) (below, above node) { return logTails(m.components[k], x) })
}

func (m mixed) sampler(s shape) sampler {
	inputs := []node{m.weights.node}
	var samplers []sampler
	for _, f := range m.components {
		component := f.sampler(s)
		samplers, inputs = append(samplers, component), append(inputs, component.inputs...)
	}
	points, _ := m.points(s)
	picks, candidate, size := make([]int, points.len()), make([]float64, s.len()), s.len()/points.len()
	return sampler{inputs, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		for i := range dst {
			dst[i] = math.NaN()
		}
		for i := range picks {
			picks[i] = m.draw(inputs[0], i, rng)
		}
		inputs = inputs[1:]
		for k, component := range samplers {
			component.draw(candidate, inputs[:len(component.inputs)], rng)
			inputs = inputs[len(component.inputs):]
			for i, pick := range picks {
				if pick == k {
					copy(dst[i*size:][:size], candidate[i*size:])
				}
			}
		}
	}}
}
