package glmm

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/order"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// SummaryDraws puts the Monte Carlo error of a mean near 0.016 sd.
const SummaryDraws = 4000

// Prediction describes one outcome of a new row. It is glm.Prediction.
type Prediction struct {
	Mean, SD, Lower, Upper           float64
	PredictiveLower, PredictiveUpper float64
	Median                           float64
	Unstable                         bool
}

// CheckLevel returns the probability in a central interval, where zero means 0.9.
func CheckLevel(level float64) (float64, error) {
	if level = cmp.Or(level, 0.9); !(0 < level && level < 1) {
		return 0, fmt.Errorf("the level of an interval must lie between 0 and 1, not %g", level)
	}
	return level, nil
}

// Summaries returns a prediction for each outcome of each row, with central intervals of the given level. Every
// row uses the same random numbers, so its result is the same in any batch. Zero workers means GOMAXPROCS.
func (p *Predictor) Summaries(level float64, workers int) ([]Prediction, error) {
	level, err := CheckLevel(level)
	if err != nil {
		return nil, err
	}
	if workers < 0 {
		return nil, fmt.Errorf("the number of workers is %d; it must not be negative", workers)
	}
	const rowsPerTask = 64
	noise := p.Family.NewNoise(p.own, p.Draws, true, p.source("noise"))
	predictions := make([]Prediction, p.rows*p.Outcomes())
	pool := parallel.NewPool(cmp.Or(workers, runtime.GOMAXPROCS(0)))
	defer pool.Drain()
	err = pool.Run(new(parallel.Pace), (p.rows+rowsPerTask-1)/rowsPerTask, func(task int) error {
		values, scratch := p.NewValues(), make([]float64, p.Draws)
		for i := task * rowsPerTask; i < min((task+1)*rowsPerTask, p.rows); i++ {
			if !p.summarise(predictions[i*len(values):][:len(values)], i, level, noise, values, scratch) {
				return &DataError{i, Response, true, "the prediction overflows; the row is far outside the fitted data"}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return predictions, nil
}

// summarise fills in the predictions of row i, and reports whether their medians are finite.
func (p *Predictor) summarise(dst []Prediction, i int, level float64, noise *family.Noise, values [][]float64, scratch []float64) bool {
	wild := p.invert(values, i)
	lower, upper, zeroOrOne := p.observed(noise, values, scratch, p.trials(i), level)
	p.expect(values, i)
	for k, draws := range values {
		if dst[k] = p.Describe(draws, scratch, level); !dense.Finite(dst[k].Median) {
			return false
		}
		if zeroOrOne {
			lower, upper = binaryInterval(dst[k].Mean, level)
		}
		dst[k].PredictiveLower, dst[k].PredictiveUpper = lower, upper
		dst[k].Unstable = dst[k].Unstable || wild
	}
	return true
}

// Describe summarises equally weighted draws, which it reorders. scratch is as long as they are.
func (r *Regression) Describe(draws, scratch []float64, level float64) Prediction {
	n := float64(len(draws))
	p := Prediction{Mean: simd.Automatic.Sum(draws) / n}
	if math.IsNaN(p.Mean) && slices.ContainsFunc(draws, math.IsNaN) {
		return Prediction{Median: p.Mean}
	}
	p.SD, p.Unstable = r.spread(draws, scratch, p.Mean)
	p.Lower, p.Median, p.Upper = centralInterval(draws, level)
	return p
}

// centralInterval returns the quantiles of x that enclose the share level, and the median. It reorders x.
func centralInterval(x []float64, level float64) (lower, median, upper float64) {
	middle := (len(x) - 1) / 2
	outside := min(int((1-level)/2*float64(len(x))), middle)
	median = order.Select(x, middle)
	if lower, upper = median, median; outside < middle {
		lower = order.Select(x[:middle], outside)
	}
	if above := len(x) - 1 - outside - middle; above > 0 {
		upper = order.Select(x[middle+1:], above-1)
	}
	return lower, median, upper
}
