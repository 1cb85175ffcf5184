package coords

import (
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// probeRows is the size of a batch of probes.
const probeRows = 16

// prober evaluates the target's gradient at many small changes of one point.
type prober struct {
	t       *target.Evaluator
	z, grad dense.Buffer
	// logUnit is where the steepest coordinate came off a cliff, or 0 if there was none.
	logUnit float64
	// doubtsPattern is set while there is a pass left in which to probe the Hessian's pattern again.
	doubtsPattern bool
}

// around evaluates n copies of base, each after change has edited it, and hands each
// result to use, whose gradient is valid only during the call.
func (p *prober) around(base []float64, n int, change func(i int, point []float64), use func(i int, logp float64, grad []float64)) error {
	var logp [probeRows]float64
	for lo := 0; lo < n; lo += probeRows {
		rows := min(probeRows, n-lo)
		z, grad := p.z.Matrix(rows, len(base)), p.grad.Matrix(rows, len(base))
		for i := range rows {
			copy(dense.Row(z, i), base)
			change(lo+i, dense.Row(z, i))
		}
		if err := p.t.Budget.Allow(rows); err != nil {
			return err
		}
		if err := p.t.Eval(logp[:rows], grad, z); err != nil {
			return err
		}
		for i := range rows {
			use(lo+i, logp[i], dense.Row(grad, i))
		}
	}
	return nil
}

// at returns the log density at point, and sets grad.
func (p *prober) at(grad, point []float64) (logp float64, err error) {
	err = p.around(point, 1, func(int, []float64) {}, func(_ int, v float64, g []float64) {
		logp = v
		copy(grad, g)
	})
	return logp, err
}

// gather returns x at the given coordinates, and scatter sets it there.
func gather(x []float64, coordinates []int) []float64 {
	values := make([]float64, len(coordinates))
	for i, j := range coordinates {
		values[i] = x[j]
	}
	return values
}

func scatter(x []float64, coordinates []int, values []float64) {
	for i, j := range coordinates {
		x[j] = values[i]
	}
}

func randomSign(rng *rand.Rand) float64 { return float64(2*(rng.Int32()&1) - 1) }

func sequence(n int) []int {
	x := make([]int, n)
	for i := range x {
		x[i] = i
	}
	return x
}
