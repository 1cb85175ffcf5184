// Package engine holds what plain and boosted variational inference share: the
// first component, natural-gradient steps, and importance surveys of a mixture.
package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

// Options are the settings that vi and boost have in common, under the same names.
type Options struct {
	Seed      uint64
	Workers   int
	Family    family.Choice
	Starts    [][]float64
	Scale     []float64
	BatchSize int
	MaxMemory int64
	Backend   kernels.Backend
	// Given is the mixture to judge or to go on from, if there is one.
	Given *mixture.Mixture
	// Components is how many the memory limit must allow for.
	Components int
	// Exact is the KL divergence under which more steps are pointless. Zero asks for
	// the best first component there is, for a fit that will never refine it.
	Exact float64
	// NoGradient is vi.ErrNoGradient, and CheckGradient is vi.CheckGradient on the target.
	NoGradient    error
	CheckGradient func(z []float64) error
}

// Engine is the state of one fit. It is also a vi.Target, so that package boost can
// hand it to vi.Diagnose, which then shares the fit's counts, budget and random stream.
type Engine struct {
	*eval.Evaluator
	Rand   *rand.Rand
	Family family.Family
	Finder *modes.Finder
	// Spare holds the other modes that the start came across.
	Spare []*modes.Mode

	options Options
	// scale is the user's scale, one for each coordinate.
	scale []float64
	// batchRows is the size of a minibatch, or 0 when steps use all the rows.
	batchRows int
	anchors   []*eval.Anchor

	workspaces                        sync.Pool
	stepPace, densityPace, surveyPace eval.Pace
}

// New checks the options and returns the engine for target, which is the target
// itself if it is one.
func New[T eval.Target](ctx context.Context, target T, o Options) (*Engine, error) {
	if shared, ok := any(target).(Shared); ok {
		return shared.Engine, nil
	}
	evaluator, err := eval.New(ctx, target, o.Backend, o.Workers)
	if err != nil {
		return nil, err
	}
	e := &Engine{Evaluator: evaluator, Rand: rand.New(rand.NewPCG(o.Seed, 0x626f6f737476)), options: o}
	e.workspaces.New = func() any { return new(workspace) }
	if err := e.checkStarts(); err != nil {
		return nil, err
	}
	// Only a request for a gradient shows whether there is one.
	first := dense.New(1, e.Dim)
	if o.Given != nil && o.Given.Dim() == e.Dim {
		o.Given.Sample(dense.Wrap(first), rand.NewPCG(0, 0))
	} else if len(o.Starts) > 0 {
		copy(first.Data, o.Starts[0])
	}
	if err := e.Probe(first, o.NoGradient); err != nil {
		return nil, err
	}
	if e.batchRows, err = e.BatchRows(o.BatchSize); err != nil {
		return nil, err
	}
	if err := e.chooseFamily(); err != nil {
		return nil, err
	}
	e.Finder = modes.NewFinder(e.Evaluator, e.Rand, e.Family.Dense())
	return e, nil
}

func (e *Engine) checkStarts() error {
	for i, start := range e.options.Starts {
		if len(start) != e.Dim {
			return fmt.Errorf("the setting Starts[%d] has %d coordinates, but the target has %d", i, len(start), e.Dim)
		}
		if j := dense.FirstNonFinite(start); j >= 0 {
			return fmt.Errorf("the setting Starts[%d] is %v in %s", i, start[j], e.Name(j))
		}
	}
	switch scale := e.options.Scale; len(scale) {
	case 0:
		e.scale = dense.Filled(e.Dim, 1)
	case 1:
		e.scale = dense.Filled(e.Dim, scale[0])
	case e.Dim:
		e.scale = scale
	default:
		return fmt.Errorf("the setting Scale has %d values; give 1 or %d", len(scale), e.Dim)
	}
	for _, s := range e.scale {
		if !(s > 0 && dense.Finite(s)) {
			return fmt.Errorf("the setting Scale holds %v; scales are positive and finite", s)
		}
	}
	if e.options.MaxMemory < 0 {
		return errors.New("the setting MaxMemory is negative")
	}
	return nil
}

// Tall reports whether the data are so long that evaluations must be rationed.
func (e *Engine) Tall() bool { return e.Rows >= 20000 }

// Shared is an engine dressed as a target.
type Shared struct{ Engine *Engine }

// Dim implements vi.Target.
func (s Shared) Dim() int { return s.Engine.Dim }

// LogDensity implements vi.Target.
func (s Shared) LogDensity(logp []float64, grad, z *mat.Dense) error {
	var g simd.Matrix
	if grad != nil {
		g = grad.RawMatrix()
	}
	return s.Engine.Eval(logp, g, z.RawMatrix())
}
