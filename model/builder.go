package model

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/boostvi/boostvi/internal/numeric/graph"
)

// Builder records a model. Its methods collect mistakes for [Builder.Build] to
// return. It is not safe for concurrent use.
//
// Every variable has a name of its own. A parameter or derived quantity whose name
// starts with an underscore is left out of summaries.
type Builder struct {
	names        map[string]bool
	dim          int
	inputs       []node
	variables    []variable
	priors       []node // the terms of the parameters' own priors
	terms        []node // the other terms of the log density, but for the observations
	observations []observation
	empty        []string    // the names of Observe statements with no data
	handWritten  atomic.Bool // whether a derivative is the user's, from Map or Op
	addedTerms   bool
	improper     bool
	replaced     bool           // whether a joint prior has taken the place of some priors
	earlier      *approximation // from Recall
	mistakes     []error
}

// New returns an empty Builder.
func New() *Builder { return &Builder{} }

// reportedError marks a mistake that has been recorded under an earlier name.
type reportedError struct{ error }

// fail records a mistake under a name, and returns an expression that carries it.
func (b *Builder) fail(name string, err error) Expr {
	if errors.As(err, new(reportedError)) && b.mistakes != nil {
		return Expr{err: err}
	}
	err = fmt.Errorf("model: %s: %w", name, err)
	b.mistakes = append(b.mistakes, err)
	return Expr{err: reportedError{err}}
}

// claim takes a name for a new variable.
func (b *Builder) claim(name string) error {
	switch {
	case name == "":
		return errors.New("a variable has an empty name")
	case b.names[name]:
		return errors.New("the name is used twice")
	case b.names == nil:
		b.names = map[string]bool{}
	}
	b.names[name] = true
	return nil
}

// accept returns the mistake in x, if any.
func (b *Builder) accept(x Expr) error {
	if x.owner != nil && x.owner != b {
		return errForeign
	}
	return x.err
}

func (b *Builder) declare(v variable) Expr {
	b.variables = append(b.variables, v)
	return v.Expr
}

// Scalar declares a parameter that is one number.
func (b *Builder) Scalar(name string, prior Dist, constraints ...Constraint) Expr {
	return b.parameter(name, scalar, prior, constraints)
}

// Vector declares a parameter of n elements.
func (b *Builder) Vector(name string, n int, prior Dist, constraints ...Constraint) Expr {
	return b.parameter(name, vector(n), prior, constraints)
}

// Matrix declares a parameter of rows × cols elements.
func (b *Builder) Matrix(name string, rows, cols int, prior Dist, constraints ...Constraint) Expr {
	return b.parameter(name, matrix(rows, cols), prior, constraints)
}

func (b *Builder) parameter(name string, s shape, prior Dist, constraints []Constraint) Expr {
	if err := firstError(b.claim(name), prior.mistake()); err != nil {
		return b.fail(name, err)
	}
	c, err := b.constraint(s, prior, constraints)
	if err != nil {
		return b.fail(name, err)
	}
	unknowns, err := c.unknowns(s)
	if err != nil {
		return b.fail(name, err)
	}
	z := graph.Input(b.dim, unknowns)
	value, logJacobian := c.transform(z, s)
	x := Expr{node: value, shape: s, owner: b}
	logPrior := prior.logProb(x, prior.family.logDensity)
	if c.form > ordered {
		logPrior = prior.LogProb(x)
	}
	if logPrior.err != nil {
		return b.fail(name, logPrior.err)
	}
	mass, err := logMass(prior, c, s)
	if err != nil {
		return b.fail(name, err)
	}
	if mass == nil {
		mass, b.improper = graph.Const(0), true
	}
	b.dim, b.inputs = b.dim+unknowns, append(b.inputs, z)
	b.priors = append(b.priors, graph.Sum(logPrior.node), logJacobian, graph.Neg(mass))
	return b.declare(variable{name: name, Expr: x, form: c.form, unknowns: unknowns})
}

// constraint returns what the constraints and the prior's support have in common.
func (b *Builder) constraint(s shape, prior Dist, constraints []Constraint) (Constraint, error) {
	if s.rows < 1 || s.cols < 1 || s.rows > math.MaxInt32/s.cols {
		return Constraint{}, fmt.Errorf("a parameter cannot be %v", s)
	}
	var c Constraint
	for _, next := range constraints {
		var err error
		if c, err = c.and(next); err != nil {
			return c, err
		}
	}
	own, bounded := prior.family.support(), c.bounded()
	c, err := c.and(Constraint{own.form, own.lower, own.upper})
	if err == nil && c.form > ordered && bounded {
		err = errors.New("a Simplex or CorrCholesky takes no bounds")
	}
	return c, firstError(err, b.accept(c.lower), b.accept(c.upper))
}

// Derive names a function of the parameters, so that summaries report it, and returns it.
func (b *Builder) Derive(name string, value any) Expr {
	x := Const(value)
	if err := firstError(b.claim(name), b.accept(x)); err != nil {
		return b.fail(name, err)
	}
	return b.declare(variable{name: name, Expr: x})
}

// AddLogDensity adds the sum of the elements of term to the log density. The term
// counts as part of the prior: it is not subsampled, and is no observation.
func (b *Builder) AddLogDensity(term any) {
	x := Const(term)
	if err := b.accept(x); err != nil {
		b.fail("AddLogDensity", err)
		return
	}
	b.terms, b.addedTerms = append(b.terms, graph.Sum(x.node)), true
}

// Build returns the model so far, or the mistakes in it, each under its variable's name.
func (b *Builder) Build() (*Model, error) {
	const mostMistakes = 10
	if b.mistakes != nil {
		return nil, errors.Join(b.mistakes[:min(len(b.mistakes), mostMistakes)]...)
	}
	if b.dim == 0 {
		return nil, errors.New("model: there are no parameters")
	}
	if err := b.checkElementNames(); err != nil {
		return nil, err
	}
	return &Model{compiled: compile(b)}, nil
}
