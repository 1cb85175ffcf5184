package coords

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// Working is a target in the working coordinates of a map. It is a target.Source.
type Working struct {
	Map *transport.Map

	t    *target.Evaluator
	pace parallel.Pace
}

// NewWorking returns t in the coordinates of m.
func NewWorking(t *target.Evaluator, m *transport.Map) *Working { return &Working{Map: m, t: t} }

type workspace struct{ z, grad, points, gradPoints, logp dense.Buffer }

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Eval implements target.Source, within the budget.
func (w *Working) Eval(logp []float64, grad, points simd.Matrix) error {
	if err := w.t.Budget.Allow(points.Rows); err != nil {
		return err
	}
	return w.t.Chunks(&w.pace, points.Rows, func(lo, hi int) error {
		space := workspaces.Get().(*workspace)
		defer workspaces.Put(space)
		return w.eval(space, logp[lo:hi], dense.Rows(grad, lo, hi), dense.Rows(points, lo, hi), nil)
	})
}

// eval shows seen, unless it is nil, the working points with their own points z and log Jacobians.
func (w *Working) eval(space *workspace, logp []float64, grad, points simd.Matrix, seen func(points, z simd.Matrix, logJacobians []float64)) error {
	return w.Map.Batches(w.t.Ops, points.Rows, func(b *transport.Batch, lo, hi int) error {
		z, gradZ := space.z.Matrix(hi-lo, points.Cols), simd.Matrix{}
		if grad.Data != nil {
			gradZ = space.grad.Matrix(hi-lo, points.Cols)
		}
		logJacobian := b.Forward(z, dense.Rows(points, lo, hi), grad.Data != nil)
		if seen != nil {
			seen(dense.Rows(points, lo, hi), z, logJacobian)
		}
		if err := w.t.Eval(logp[lo:hi], gradZ, z); err != nil {
			return err
		}
		if floats.Add(logp[lo:hi], logJacobian); grad.Data != nil {
			b.Pullback(dense.Rows(grad, lo, hi), gradZ)
		}
		return nil
	})
}

// Covers reports whether the map accounts for the target's density at z: whether the ratio
// of the two there is no more than it is at the effects' centre, to within a factor of 20.
func (w *Working) Covers(z []float64) (bool, error) {
	d, points, logp := w.Map.Scales(), dense.New(2, len(z)), make([]float64, 2)
	_ = w.Map.Batches(w.t.Ops, 1, func(b *transport.Batch, _, _ int) error {
		b.Inverse(dense.Rows(points, 0, 1), dense.Of(1, len(z), z))
		return nil
	})
	copy(dense.Row(points, 1), points.Data[:d])
	if err := w.Eval(logp, simd.Matrix{}, points); err != nil {
		return false, err
	}
	eta := dense.Row(points, 0)[d:]
	return logp[0]+w.t.Ops.Dot(eta, eta)/2 < logp[1]+3, nil
}
