package target

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// IsRounding reports whether source's log density at point is mostly rounding error: whether it
// jumps when the point moves in its last digits. Far from the mass, huge terms that should
// cancel can leave any value at all, as the log gammas of a beta-binomial do.
func (e *Evaluator) IsRounding(source Source, point []float64, logp float64) (bool, error) {
	if err := e.Budget.Allow(len(nudges)); err != nil {
		return false, err
	}
	return jumps(source.Eval, point, logp)
}

var nudges = [...]float64{1e-14, -1e-14, 2e-14, -2e-14, 3e-14, -3e-14}

func jumps(eval func(logp []float64, grad, z simd.Matrix) error, point []float64, logp float64) (bool, error) {
	const jump = 0.5
	if math.Abs(logp) > jump*(1<<52) {
		return true, nil
	}
	z, nearby := dense.New(len(nudges), len(point)), make([]float64, len(nudges))
	for i, nudge := range nudges {
		floats.ScaleTo(dense.Row(z, i), 1+nudge, point)
	}
	err := eval(nearby, simd.Matrix{}, z)
	// A peak may stand on the edge of the support.
	return err == nil && slices.ContainsFunc(nearby, func(v float64) bool { return !(math.Abs(v-logp) < jump || math.IsInf(v, -1)) }), err
}

// DoubtAbove makes Eval test each value over the given one, and fail it if it is rounding
// error. One such value would take all of a sample's weight, or draw a component after it.
// Under a bound on the evaluations there are no tests, since they cannot be counted ahead.
func (e *Evaluator) DoubtAbove(logp float64) {
	e.ceiling, e.doubts = logp, e.Budget.MaxEvaluations == 0 && dense.Finite(logp)
}

func (e *Evaluator) failRounding(logp []float64, z simd.Matrix) error {
	for i := 0; e.doubts && i < len(logp); i++ {
		if !(logp[i] > e.ceiling) {
			continue
		}
		spurious, err := jumps(func(logp []float64, grad, z simd.Matrix) error { return e.evalOn(e.shared, logp, grad, z) }, dense.Row(z, i), logp[i])
		if err != nil {
			return err
		} else if spurious {
			logp[i] = math.NaN()
			e.Budget.failed.Add(1)
		}
	}
	return nil
}
