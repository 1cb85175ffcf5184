package model

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/mixture"
)

// FromMixture returns q as a distribution of vectors. The mixture of a fit is a density on
// its model's unconstrained z, so it is usually given to [Builder.ReplacePriors].
func FromMixture(q *mixture.Mixture) Dist {
	return newDist("FromMixture", nil, func([]Expr) (family, error) {
		if q == nil || q.Len() == 0 {
			return nil, errors.New("the mixture is nil or empty")
		}
		return fitted{q}, nil
	})
}

type fitted struct{ q *mixture.Mixture }

func (f fitted) points(s shape) (shape, error) {
	if s.cols != f.q.Dim() {
		return s, fmt.Errorf("a mixture of %d dimensions does not go with %v", f.q.Dim(), s)
	}
	if s.rank == 0 {
		return s, nil
	}
	return rowPoints(s)
}

func (fitted) support() support { return support{} }

func (fitted) fault(Expr, int) string { return "" }

func (f fitted) logDensity(x Expr) node {
	rows, dim := make([]node, x.shape.rows), x.shape.cols
	for i := range rows {
		rows[i] = graph.Batch(f.q.LogDensity).Apply(graph.Slice(x.node, i*dim, dim))
	}
	return graph.Concat(rows...)
}

func (f fitted) sampler(s shape) sampler {
	return sampler{draw: func(dst []float64, _ [][]float64, rng *rand.Rand) { f.q.Sample(mat.NewDense(s.rows, s.cols, dst), rng) }}
}

// ReplacePriors makes joint the prior of all the parameters declared so far, as a density on
// their places in the unconstrained z. It stands in for their own priors and for the terms of
// [Builder.AddLogDensity] so far; their constraints stay. Later parameters keep their priors.
//
// With [FromMixture], yesterday's mixture becomes today's prior. Over a chain of updates,
// [Builder.Recall] is more accurate.
func (b *Builder) ReplacePriors(joint Dist) {
	if b.mistakes != nil {
		return // a parameter may be missing from z
	}
	if err := b.replacePriors(joint); err != nil {
		b.fail("ReplacePriors", err)
	}
}

func (b *Builder) replacePriors(joint Dist) error {
	if err := joint.mistake(); err != nil {
		return err
	}
	if b.dim == 0 {
		return errors.New("no parameter has been declared yet")
	}
	if s := joint.family.support(); s.form != free || s.lower.node != nil || s.upper.node != nil || slices.ContainsFunc(joint.args, Expr.varies) {
		return errors.New("the prior must cover all of z, and cannot depend on parameters")
	}
	logPrior := joint.LogProb(Expr{node: graph.Concat(slices.Clone(b.inputs)...), shape: vector(b.dim), owner: b})
	if logPrior.err == nil {
		b.priors, b.terms, b.replaced = nil, []node{graph.Sum(logPrior.node)}, true
		b.improper, b.addedTerms = joint.flat(), false
	}
	return logPrior.err
}
