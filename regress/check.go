package regress

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/model/check"
	"github.com/boostvi/boostvi/posterior/plot"
)

const (
	checkReplicates = 500
	plotReplicates  = 100
	// maxCheckRows bounds the observations in a check. Beyond it, a random sample of them stands for all.
	maxCheckRows = 10_000
)

// Check is a posterior predictive check: the fitted response beside replicates of it that the fit draws.
type Check struct {
	// Observed holds the response, each row as often as its weight says, and classes by their numbers from 0.
	// Replicates has one replicate of it in each row.
	Observed   []float64
	Replicates *mat.Dense
	// Censored says that both hold quantiles of the Kaplan-Meier estimate instead, cut off at the last time.
	Censored   bool
	Statistics []Statistic

	fit *Fit
}

// Check draws 500 replicates of the response in the table that was fitted, for the fitted groups. The seed fixes them.
func (f *Fit) Check(t *Table, seed uint64) (*Check, error) {
	c, err := f.fittedRows(t)
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 0x707063))
	r := c.Subset(observations(c.Weights, len(c.Y), rng))
	likelihood, err := r.OnValues(f.Names())
	if err != nil {
		return nil, asError(InvalidFit, err, nil)
	}
	result := &Check{Observed: r.Y, Replicates: mat.NewDense(checkReplicates, len(r.Y), nil), fit: f}
	if err := check.Replicate(result.Replicates, likelihood, glmm.Response, f.valuesAsPoints(), seed); err != nil {
		return nil, err
	}
	if result.Censored = slices.Contains(r.Censored, true); result.Censored {
		result.allowForCensoring(r.Censored, rng)
	}
	result.addStatistics(r.Family.Support, c.encoding.Response[0].Levels)
	return result, nil
}

// observations lists rows in proportion to their weights. Whole weights that sum to no more than
// maxCheckRows give each row exactly that often.
func observations(weights []float64, rows int, rng *rand.Rand) []int {
	total := float64(rows)
	if weights != nil {
		total = floats.Sum(weights)
	}
	chosen := glmm.Resample(int(min(max(math.Round(total), 2), maxCheckRows)), rows, weights, rng)
	slices.Sort(chosen)
	return chosen
}

// allowForCensoring censors each replicate as the data were, at times drawn from the estimate of their
// distribution. It then replaces the data and the replicates by their own estimates.
func (c *Check) allowForCensoring(censored []bool, rng *rand.Rand) {
	last, flags := slices.Max(c.Observed), make([]bool, len(censored))
	for i := range flags {
		flags[i] = !censored[i]
	}
	ends := kaplanMeier(c.Observed, flags, math.Inf(1))
	c.Observed = kaplanMeier(c.Observed, censored, last)
	for s := range checkReplicates {
		times := c.Replicates.RawRowView(s)
		for i, time := range times {
			end := ends[rng.IntN(len(ends))]
			times[i], flags[i] = min(time, end), time > end
		}
		copy(times, kaplanMeier(times, flags, last))
	}
}

// kaplanMeier returns as many evenly spaced quantiles of the estimate as there are times, none above the limit.
func kaplanMeier(times []float64, censored []bool, limit float64) []float64 {
	n, order := len(times), make([]int, len(times))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		if times[a] == times[b] && censored[a] != censored[b] && censored[b] { // at a tie, events come first
			return -1
		} else if times[a] == times[b] && censored[a] != censored[b] {
			return 1
		}
		return cmp.Compare(times[a], times[b])
	})
	quantiles, surviving := make([]float64, 0, n), 1.0
	for k, i := range order {
		if !censored[i] {
			surviving *= 1 - 1/float64(n-k)
		}
		for float64(len(quantiles))+0.5 < (1-surviving)*float64(n) {
			quantiles = append(quantiles, min(times[i], limit))
		}
	}
	return append(quantiles, slices.Repeat([]float64{limit}, n-len(quantiles))...)
}

// Plot draws the distribution of the response over those of its replicates.
func (c *Check) Plot() (*plot.Figure, error) {
	response := c.fit.section.Encoding.Response[0]
	replicates := c.Replicates.Slice(0, plotReplicates, 0, len(c.Observed)).(*mat.Dense)
	if c.Censored {
		return plot.SurvivalCheck(c.fit.Posterior, response.Name(), c.Observed, replicates)
	}
	return plot.PredictiveCheck(c.fit.Posterior, response.Name(), c.Observed, replicates, response.Levels...)
}
