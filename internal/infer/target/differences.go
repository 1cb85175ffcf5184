package target

import (
	"math"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Slopes evaluates source with a gradient, within the budget. For a target that
// has none it takes central differences over a hundredth of scale. They only guide
// searches for modes, whose results are judged by values, so noise does no harm.
func (e *Evaluator) Slopes(source Source, logp []float64, grad, z simd.Matrix, scale []float64) error {
	if e.HasGradient {
		if err := e.Budget.Allow(z.Rows); err != nil {
			return err
		}
		return source.Eval(logp, grad, z)
	}
	if err := e.Budget.Allow(z.Rows * (2*e.Dim + 1)); err != nil {
		return err
	}
	if err := source.Eval(logp, simd.Matrix{}, z); err != nil {
		return err
	}
	// Blocks of coordinates keep the memory linear in the dimension.
	block := min(e.Dim, 64)
	probes, values := dense.New(2*block, e.Dim), make([]float64, 2*block)
	for i := range z.Rows {
		point, slope := dense.Row(z, i), dense.Row(grad, i)
		for lo := 0; lo < e.Dim && dense.Finite(logp[i]); lo += block {
			n := min(block, e.Dim-lo)
			for j := range n {
				up, down := dense.Row(probes, 2*j), dense.Row(probes, 2*j+1)
				copy(up, point)
				copy(down, point)
				h := max(scale[lo+j]/100, 1e-12*math.Abs(point[lo+j]))
				up[lo+j] += h
				down[lo+j] -= h
			}
			if err := source.Eval(values[:2*n], simd.Matrix{}, dense.Rows(probes, 0, 2*n)); err != nil {
				return err
			}
			for j := range n {
				width := dense.Row(probes, 2*j)[lo+j] - dense.Row(probes, 2*j+1)[lo+j]
				if slope[lo+j] = (values[2*j] - values[2*j+1]) / width; !dense.Finite(slope[lo+j]) {
					logp[i] = math.NaN()
				}
			}
		}
	}
	return nil
}
