package target

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Derived returns the evaluator of a target that evaluates e in other coordinates. It shares
// e's workers and budget, and leaves the counting to e.
func (e *Evaluator) Derived(t Target, p plan.Plan) *Evaluator {
	// Its points may stand for random ones of e, which no spreading would make even.
	p.EvenDraws = 0
	return &Evaluator{
		Target: t, Dim: t.Dim(), HasGradient: true, Plan: p,
		Backend: e.Backend, Ops: e.Ops, Pool: e.Pool, Budget: e.Budget, derived: true,
	}
}

func (e *Evaluator) evalDerived(logp []float64, grad, z simd.Matrix) error {
	return e.Chunks(&e.pace, z.Rows, func(lo, hi int) error {
		err := call(e.Target, logp[lo:hi], dense.Rows(grad, lo, hi), dense.Rows(z, lo, hi))
		for i := lo; i < hi; i++ {
			if math.IsInf(logp[i], 1) || grad.Data != nil && dense.Finite(logp[i]) && dense.FirstNonFinite(dense.Row(grad, i)) >= 0 {
				logp[i] = math.NaN()
			}
		}
		return err
	})
}
