package target

import (
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Anchor is a point with the full data's log density and gradient there.
type Anchor struct {
	Point, grad []float64
	logp        float64
}

// NewAnchor evaluates the full data at point. It returns nil if the target fails there.
func (e *Evaluator) NewAnchor(point []float64) (*Anchor, error) {
	if err := e.Budget.Allow(1); err != nil {
		return nil, err
	}
	logp, grad, err := e.at(e.shared, point)
	if err != nil || !dense.Finite(logp) {
		return nil, err
	}
	return &Anchor{Point: point, grad: grad, logp: logp}, nil
}

func (e *Evaluator) at(t Target, point []float64) (float64, []float64, error) {
	logp, grad := make([]float64, 1), simd.Matrix{}
	if e.HasGradient {
		grad = dense.New(1, e.Dim)
	}
	err := e.evalOn(t, logp, grad, dense.Of(1, e.Dim, point))
	return logp[0], grad.Data, err
}

// Minibatch is an unbiased stand-in for the target on a sample of its rows.
type Minibatch struct {
	e      *Evaluator
	target Target
	// shift, when set, is the full data less the minibatch at an anchor.
	shift *Anchor
}

// NewMinibatch draws size rows: one from each of size equal stretches of the data,
// which is never noisier than independent rows and reads memory in order.
func (e *Evaluator) NewMinibatch(size int, rng *rand.Rand) *Minibatch {
	rows := make([]int, size)
	for i := range rows {
		rows[i] = int((int64(i)*int64(e.Rows) + rng.Int64N(int64(e.Rows))) / int64(size))
	}
	return &Minibatch{e: e, target: e.subsample(rows)}
}

// Anchored returns m with a control variate: the linear function that makes its
// value and gradient exact at a. Near a, only the error in curvature is left.
func (m *Minibatch) Anchored(a *Anchor) (*Minibatch, error) {
	if a == nil {
		return m, nil
	}
	logp, grad, err := m.e.at(m.target, a.Point)
	if err != nil || !dense.Finite(logp) {
		return m, err
	}
	shift := &Anchor{Point: a.Point, grad: slices.Clone(a.grad), logp: a.logp - logp}
	m.e.Ops.Axpy(-1, grad, shift.grad)
	return &Minibatch{e: m.e, target: m.target, shift: shift}, nil
}

// Eval implements Source.
func (m *Minibatch) Eval(logp []float64, grad, z simd.Matrix) error {
	if err := m.e.evalOn(m.target, logp, grad, z); err != nil || m.shift == nil {
		return err
	}
	for i := range logp {
		logp[i] += m.shift.logp
		point := dense.Row(z, i)
		for j, slope := range m.shift.grad {
			logp[i] += slope * (point[j] - m.shift.Point[j])
		}
		if grad.Data != nil {
			m.e.Ops.Axpy(1, m.shift.grad, dense.Row(grad, i))
		}
	}
	return nil
}
