package model

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/vi"
)

// Model is a log density on the unconstrained scale, with its gradient. It is
// immutable and safe for concurrent use.
//
// A point z holds the parameters in the order they were declared, matrices by rows.
// A simplex of n elements takes n-1 places, and an n × n correlation factor n(n-1)/2.
type Model struct {
	*compiled
	backend kernels.Backend
	sample  []int // the rows of a minibatch, or nil
	// pool is set in the copy that a fit evaluates, whose idle workers then share the rows.
	pool *parallel.Pool
}

var _ interface {
	vi.Target
	vi.Namer
	vi.FlatPrior
	vi.BackendUser
	vi.Subsampler
} = (*Model)(nil)

// compiled is what a model shares with its minibatches and its copies on other
// backends. Each program is made when it is first needed.
type compiled struct {
	*description
	dim, rows       int
	improper        bool
	earlier         *approximation
	reported        []variable
	observations    []observation
	empty           []string
	full, minibatch density
	values          func() *graph.Program
	// priors are the terms of the parameters' own priors, and likelihood is all the rest. Neither is set if priors were replaced.
	priors     []node
	likelihood density
}

// description tells a fit what it cannot learn from the methods of a target.
type description = target.Description

func describe(b *Builder) *description {
	variables := slices.Clone(b.variables)
	return &description{
		CoordinateName: func(i int) string { return coordinateName(variables, i) },
		ExactGradient:  !b.handWritten.Load(), ProperPrior: !b.improper && !b.addedTerms, Of: reflect.TypeFor[*Model](),
		SharedAmong: func(t target.Target, pool *parallel.Pool) target.Target {
			shared := *t.(*Model)
			shared.pool = pool
			return &shared
		},
	}
}

// density is the programs of one log density.
type density struct{ alone, withGradient func() *graph.Program }

func compile(b *Builder) *compiled {
	c := &compiled{dim: b.dim, improper: b.improper, earlier: b.earlier, observations: slices.Clone(b.observations), empty: slices.Clone(b.empty)}
	c.reported = slices.DeleteFunc(slices.Clone(b.variables), variable.hidden)
	c.description = describe(b)
	for _, o := range c.observations {
		if n := o.points.Len(); n > 1 {
			c.rows = max(c.rows, n)
		}
	}
	terms, inputs := slices.Concat(b.priors, b.terms), slices.Clone(b.inputs)
	if !b.replaced {
		c.priors, c.likelihood = terms[:len(b.priors)], c.density(terms[len(b.priors):], inputs, false)
	}
	c.LogConcave = sync.OnceValue(func() bool {
		return graph.Concave(terms...) && !slices.ContainsFunc(c.observations, func(o observation) bool { return !graph.Concave(o.points) })
	})
	c.full, c.minibatch = c.density(terms, inputs, false), c.density(terms, inputs, true)
	c.values = sync.OnceValue(func() *graph.Program {
		var parts []node
		for _, v := range c.reported {
			parts = append(parts, v.node)
		}
		return graph.Compile(c.dim, graph.Concat(parts...))
	})
	return c
}

func (c *compiled) density(terms, inputs []node, sampled bool) density {
	logp := sync.OnceValue(func() node {
		all := slices.Clone(terms)
		for _, o := range c.observations {
			n := o.points.Len()
			all = append(all, graph.SumRows(o.points, n, o.weights, sampled && n == c.rows))
		}
		return graph.Total(all)
	})
	return density{
		alone:        sync.OnceValue(func() *graph.Program { return graph.Compile(c.dim, logp()) }),
		withGradient: sync.OnceValue(func() *graph.Program { return graph.CompileGradient(c.dim, logp(), inputs) }),
	}
}

func (m *Model) table() *simd.Table { return simd.Backend(m.backend).Table() }

// Dim returns the number of unconstrained values.
func (m *Model) Dim() int { return m.dim }

// checkBatch panics unless z holds points, and dst has a row of cols for each.
func (m *Model) checkBatch(dst, z *mat.Dense, cols int) {
	rows, dim := z.Dims()
	if dim != m.dim {
		panic("model: z must have one column for each dimension")
	}
	if dst == nil {
		return
	}
	if r, c := dst.Dims(); r != rows || c != cols {
		panic("model: the destination has the wrong shape")
	}
}

// LogDensity sets logp, and grad unless it is nil, for each row of z. A row at which
// the model overflows or is undefined gets -Inf or NaN, and does not affect the
// others. The error is always nil.
func (m *Model) LogDensity(logp []float64, grad, z *mat.Dense) error {
	m.checkBatch(grad, z, m.dim)
	if rows, _ := z.Dims(); rows != len(logp) {
		panic("model: z must have one row for each log density")
	}
	d := m.full
	if m.sample != nil {
		d = m.minibatch
	}
	pool := cmp.Or(m.pool, parallel.Serial)
	column := simd.Matrix{Rows: len(logp), Cols: 1, Stride: 1, Data: logp}
	if grad == nil {
		d.alone().RunShared(pool, m.table(), z.RawMatrix(), m.sample, column)
	} else {
		d.withGradient().RunShared(pool, m.table(), z.RawMatrix(), m.sample, column, grad.RawMatrix())
	}
	for i, value := range logp {
		if value > math.MaxFloat64 {
			logp[i] = math.NaN()
		}
	}
	return nil
}

// Names lists the elements of the parameters and derived quantities, in the order
// they were declared, as in "mu", "theta[1]" and "L[2,1]".
func (m *Model) Names() []string {
	var names []string
	for _, v := range m.reported {
		for i := range v.Len() {
			names = append(names, v.elementName(i))
		}
	}
	return names
}

// Values sets each row of dst to the quantities of [Model.Names] at that row of z.
// The error is always nil.
func (m *Model) Values(dst, z *mat.Dense) error {
	cols := 0
	for _, v := range m.reported {
		cols += v.Len()
	}
	if cols == 0 {
		return nil
	}
	m.checkBatch(dst, z, cols)
	m.values().RunSplit(cmp.Or(m.pool, parallel.Serial), m.table(), z.RawMatrix(), dst.RawMatrix())
	return nil
}

// HasFlatPrior reports whether a prior is [Flat], or is constrained in a way that
// leaves its normalising constant unknown. If so, log Z is not the evidence.
func (m *Model) HasFlatPrior() bool { return m.improper }

// WithBackend returns the same model, running on b.
func (m *Model) WithBackend(b kernels.Backend) vi.Target {
	return &Model{compiled: m.compiled, backend: b, sample: m.sample}
}

// Rows returns the number of observations in the longest Observe statement, or 0 if
// none has more than one, or if m is itself a minibatch. Statements of that length
// are subsampled together, and shorter ones are always counted in full.
func (m *Model) Rows() int {
	if m.sample != nil {
		return 0
	}
	return m.rows
}

// Subsample returns the model with its likelihood estimated from the given rows,
// which may repeat. It panics if there are none, or if one is out of range.
func (m *Model) Subsample(rows []int) vi.Target {
	if len(rows) == 0 || slices.Min(rows) < 0 || slices.Max(rows) >= m.Rows() {
		panic("model: a minibatch needs rows from 0 to Rows()-1")
	}
	return &Model{compiled: m.compiled, backend: m.backend, sample: slices.Clone(rows)}
}
