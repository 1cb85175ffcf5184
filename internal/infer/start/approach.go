package start

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// approach moves z towards a mass that lies so far off, as with data in units of 1e23, that
// steps of the local scale would round to no change in log p. Each coordinate in turn takes the
// best of steps from 1 to 1e100, which is the search along an axis that needs no scale.
func approach(t *target.Evaluator, source target.Source, z []float64, logp float64) error {
	const hopeless, workable, mostSweeps, rungs = -1e30, -1e6, 12, 200
	if logp > hopeless || !t.Plan.ProbeAxes {
		return nil
	}
	trials, values := dense.New(2*rungs, t.Dim), make([]float64, 2*rungs)
	for range mostSweeps {
		before := logp
		for j := range z {
			for i := range values {
				copy(dense.Row(trials, i), z)
				dense.Row(trials, i)[j] += math.Pow(10, float64(i/2)/2) * float64(1-2*(i%2))
			}
			if err := t.Budget.Allow(trials.Rows); err != nil {
				return err
			}
			if err := source.Eval(values, simd.Matrix{}, trials); err != nil {
				return err
			}
			for i, value := range values {
				if value > logp {
					z[j], logp = dense.Row(trials, i)[j], value
				}
			}
		}
		if logp == before || logp > workable {
			break
		}
	}
	return nil
}
