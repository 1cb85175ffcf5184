// Package step moves components and mixtures up the ELBO, by natural gradients on
// antithetic draws.
package step

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// Stepper takes the steps of one fit. It is for the fit's own goroutine.
type Stepper struct {
	Target *target.Evaluator
	// Rand is the fit's one random stream. Seeds are drawn from it before work is
	// shared out, so that the result does not depend on the workers.
	Rand *rand.Rand
	// SamplePace and WeighPace time the tasks of the fit's importance samples and weighings.
	SamplePace, WeighPace parallel.Pace

	// exact is the KL divergence under which more steps are pointless.
	exact float64
	// batchRows is the size of a minibatch, or 0 when steps use all the rows.
	// batchAsked is set if the user chose it.
	batchRows  int
	batchAsked bool
	anchors    []*target.Anchor

	workspaces            sync.Pool
	stepPace, densityPace parallel.Pace
}

// New returns a stepper for the setting BatchSize. It deems a fit exact when its KL
// divergence is under the one given.
func New(t *target.Evaluator, rng *rand.Rand, batchSize int, exact float64) (*Stepper, error) {
	st := &Stepper{Target: t, Rand: rng, exact: exact, batchAsked: batchSize > 0}
	st.workspaces.New = func() any { return new(workspace) }
	switch {
	case batchSize > 0 && t.Rows == 0:
		return nil, fmt.Errorf("the setting BatchSize is %d, but the target is not a vi.Subsampler with rows", batchSize)
	case batchSize > 0 && batchSize < t.Rows:
		st.batchRows = batchSize
	case batchSize == 0:
		st.batchRows = t.Plan.MinibatchRows
	}
	return st, nil
}

// Objective is a function f whose mean under a component s is to rise, f itself
// being held fixed. With Lambda zero, f = log p - log Reference: if s is part of
// Reference, that ascends its ELBO. Otherwise f = (log p - log Reference)/Lambda - log s,
// which ascends the residual ELBO.
type Objective struct {
	Reference *mixture.Mixture
	Lambda    float64
}

// Stride says how far a step goes and how many draws it takes.
type Stride struct {
	// Rate is the fraction of a Newton step.
	Rate float64
	// Trust and Draws multiply the usual trust region and number of draws. Zero means 1.
	Trust float64
	Draws int
}

type workspace struct {
	noise, z, grad, other, f, logq, mean, even dense.Buffer
	gradient                                   family.Gradient
}

// Step moves each component by one natural-gradient step on the objective. It also
// returns each one's average, from before its step.
func (st *Stepper) Step(components []family.Component, o Objective, stride Stride) ([]family.Component, []Average, error) {
	_, pairs := components[0].Family().Numbers(st.Target.Dim, st.Target.HasGradient)
	if _, ok := components[0].Family().(family.Diagonal); ok && st.Target.Plan.DiagonalPairs > 0 {
		pairs = st.Target.Plan.DiagonalPairs
	}
	pairs *= max(stride.Draws, 1)
	if err := st.Target.Budget.Allow(2 * pairs * len(components)); err != nil {
		return nil, nil, err
	}
	sources, err := st.sources(components)
	if err != nil {
		return nil, nil, err
	}
	size := family.StepSize{Rate: stride.Rate, Trust: max(0.5, float64(st.Target.Dim)/32)}
	if stride.Trust > 0 {
		size.Trust *= stride.Trust
	}
	seeds := st.Seeds(len(components))
	moved, averages := slices.Clone(components), make([]Average, len(components))
	err = st.Target.Pool.Run(&st.stepPace, len(components), func(k int) error {
		w := st.workspaces.Get().(*workspace)
		next, average, err := st.stepOne(w, sources[k], components[k], o, pairs, size, seeds[k])
		if err == nil {
			// After an interruption, abandoned work may still be using it.
			st.workspaces.Put(w)
			moved[k], averages[k] = next, average
		}
		return err
	})
	return moved, averages, err
}

func (st *Stepper) stepOne(w *workspace, source target.Source, c family.Component, o Objective, pairs int, size family.StepSize, seed uint64) (family.Component, Average, error) {
	drawn, err := target.Await(st.Target, func() (drawn [2]simd.Matrix, _ error) {
		drawn[0], drawn[1] = drawPairs(w, c, pairs, seed)
		return drawn, nil
	})
	if err != nil {
		return nil, Average{}, err
	}
	noise, z := drawn[0], drawn[1]
	f, grad, err := st.evaluate(w, source, c, o, z, st.Target.HasGradient)
	if err != nil {
		return nil, Average{}, err
	}
	average := averagePairs(f)
	next, err := target.Await(st.Target, func() (family.Component, error) {
		if average.Valid == 0 {
			return family.Widen(c, c.Location(), 0.3)
		}
		// Gradients cannot see the edge of the support, but values can.
		if grad.Data == nil || average.Valid < 0.75 {
			gradientFromValues(w, c, noise, f)
		} else {
			gradientFromPaths(w, c, noise, f, grad)
		}
		return c.Step(&w.gradient, size)
	})
	if err != nil && !target.Interrupted(err) {
		// A step that overflows is left out: the next has other draws.
		return c, average, nil
	}
	return next, average, err
}

// Seeds returns one seed for each of n tasks.
func (st *Stepper) Seeds(n int) []uint64 {
	seeds := make([]uint64, n)
	for i := range seeds {
		seeds[i] = st.Rand.Uint64()
	}
	return seeds
}

// drawPairs returns noise, and z with m + L·e in its first half and m - L·e in its second.
func drawPairs(w *workspace, c family.Component, pairs int, seed uint64) (noise, z simd.Matrix) {
	location := c.Location()
	noise, z = w.noise.Matrix(pairs, len(location)), w.z.Matrix(2*pairs, len(location))
	c.Noise(noise, seed)
	c.Forward(dense.Rows(z, 0, pairs), noise)
	for i := range pairs {
		up, down := dense.Row(z, i)[:len(location)], dense.Row(z, pairs+i)[:len(location)]
		for j, m := range location {
			up[j], down[j] = m+up[j], m-up[j]
		}
	}
	return noise, z
}

// evaluate returns the objective at z, with its gradient if asked.
func (st *Stepper) evaluate(w *workspace, source target.Source, c family.Component, o Objective, z simd.Matrix, withGradient bool) (f []float64, grad simd.Matrix, err error) {
	f, logq := w.f.Vector(z.Rows), w.logq.Vector(z.Rows)
	var other simd.Matrix
	if withGradient {
		grad, other = w.grad.Matrix(z.Rows, z.Cols), w.other.Matrix(z.Rows, z.Cols)
	}
	if err := source.Eval(f, grad, z); err != nil {
		return nil, grad, err
	}
	subtract := func(q *mixture.Mixture) error {
		err := st.density(q, logq, other, z)
		st.Target.Ops.Axpy(-1, logq, f)
		st.Target.Ops.Axpy(-1, other.Data, grad.Data)
		return err
	}
	if err := subtract(o.Reference); err != nil || o.Lambda == 0 {
		return f, grad, err
	}
	for _, x := range [][]float64{f, grad.Data} {
		for i := range x {
			x[i] /= o.Lambda
		}
	}
	return f, grad, subtract(Single(st.Target.Backend, c).Density)
}

// density evaluates q at z, sharing out large batches, between which it can be
// interrupted. grad may have no data.
func (st *Stepper) density(q *mixture.Mixture, logq []float64, grad, z simd.Matrix) error {
	if z.Rows*z.Cols < 4096 {
		q.LogDensity(logq, dense.Wrap(grad), dense.Wrap(z))
		return nil
	}
	return st.Target.Chunks(&st.densityPace, z.Rows, func(lo, hi int) error {
		q.LogDensity(logq[lo:hi], dense.Wrap(dense.Rows(grad, lo, hi)), dense.Wrap(dense.Rows(z, lo, hi)))
		return st.Target.Budget.Allow(0)
	})
}
