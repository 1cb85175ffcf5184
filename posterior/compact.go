package posterior

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/condense"
	"github.com/boostvi/boostvi/vi"
)

// Compact is what a service needs of a posterior: its verdict, its summary and some equally weighted
// draws. It has no mixture, so it cannot be resumed. It is immutable and safe for concurrent use.
type Compact struct {
	summary *Summary
	draws   *Draws
	// grids has the values that each quantity's draws may take.
	grids []grid
	extra json.RawMessage
}

const (
	// Up to fewQuantities, balanced draws are as precise as several times as many random ones.
	fewQuantities = 8
	compactDraws  = 1000
	// The draws are balanced in the moments of balancedMoments quantities, and in the quantiles of balancedQuantiles.
	balancedMoments, balancedQuantiles = 32, 16
	// maxHalvings bounds the resample that they are chosen from, whose own error no balancing removes.
	maxHalvings = 4
)

// Compact returns the posterior with at most the given number of draws. Zero means 1,000, or 2,000 for more
// than 8 quantities. They are among those of [Posterior.Draws], chosen to keep the moments and the quantiles,
// and rounded to about 0.003 sd: more finely if some parameters are nearly collinear. The summary
// and its marks are the posterior's own. The result depends on nothing but the posterior.
func (p *Posterior) Compact(draws int) (*Compact, error) {
	most := max(maxHeld/len(p.names), minHeld)
	switch {
	case draws < 0:
		return nil, fmt.Errorf("posterior: the number of draws is %d; it must not be negative", draws)
	case draws == 0 && len(p.names) <= fewQuantities:
		draws = compactDraws
	case draws == 0:
		draws = 2 * compactDraws
	}
	d := p.Draws()
	d = d.balanced(min(draws, most), p.summary)
	columns := make([][]float64, len(p.names))
	for j := range columns {
		columns[j] = mat.Col(nil, j, d.Values)
	}
	step := stepFor(columns[:min(len(columns), p.Mixture().Dim())])
	c := &Compact{summary: p.summary, extra: p.extra, grids: make([]grid, len(columns))}
	for j, column := range columns {
		g := newGrid(column, step)
		for i, value := range column {
			d.Values.Set(i, j, g.value(g.code(value)))
		}
		c.grids[j] = g
	}
	c.setDraws(p.names, d.Values)
	return c, nil
}

func (c *Compact) setDraws(names []string, values *mat.Dense) {
	c.draws = &Draws{Names: slices.Clone(names), Values: values, verdict: c.summary.Verdict, unstable: c.summary.unstable()}
}

// balanced returns a copy of at most n of the draws, with equal weights and in random order, whose
// moments and quantiles are close to those of all. s is the summary of all.
func (d *Draws) balanced(n int, s *Summary) *Draws {
	worth := d.Len() // beyond this many, a resample only repeats itself
	if d.Weights != nil && slices.Min(d.Weights) != slices.Max(d.Weights) {
		worth *= 2
	}
	n = min(n, worth)
	size := n
	for size < worth && size < n<<maxHalvings {
		size *= 2
	}
	numbers := make([]float64, d.Len())
	for i := range numbers {
		numbers[i] = float64(i)
	}
	byNumber := Draws{Names: []string{"row"}, Values: mat.NewDense(len(numbers), 1, numbers), Weights: d.Weights}
	pool := byNumber.Resample(size, fixedSource()).Column("row")

	columns := make([][]float64, min(len(d.Names), balancedMoments))
	for j := range columns {
		columns[j] = make([]float64, size)
		for k, i := range pool {
			columns[j][k] = d.Values.At(int(i), j)
		}
	}
	basis, _ := condense.Whiten(columns)
	features := basis.Moments()
	for j, column := range columns[:min(len(columns), balancedQuantiles)] {
		for k, quantile := range s.Estimates[j].Quantiles {
			below, height := make([]float64, size), 1/math.Sqrt(s.Probabilities[k]*(1-s.Probabilities[k]))
			for i, value := range column {
				if value <= quantile {
					below[i] = height
				}
			}
			features = append(features, below)
		}
	}
	rows := condense.Halve(features, size, n)
	for k, i := range rows {
		rows[k] = int(pool[i])
	}
	return &Draws{Names: d.Names, Values: takeRows(d.Values, rows)}
}

// Names lists the quantities, in the order of the draws' columns.
func (c *Compact) Names() []string { return slices.Clone(c.draws.Names) }

// Verdict says whether to trust the fit.
func (c *Compact) Verdict() vi.Verdict { return c.summary.Verdict }

// Extra returns what was given to [Posterior.WithExtra], or nil.
func (c *Compact) Extra() json.RawMessage { return slices.Clone(c.extra) }

// Draws returns the draws, which have equal weights and no points.
func (c *Compact) Draws() *Draws {
	d := *c.draws
	return &d
}

// Summary is [Posterior.Summary]. The moments and the usual quantiles are those of the whole
// fit, and other quantiles come from [Compact.Draws].
func (c *Compact) Summary(probabilities ...float64) *Summary {
	s := *c.summary
	s.Probabilities, s.Estimates = checkProbabilities(probabilities), slices.Clone(s.Estimates)
	setQuantileStorage(s.Estimates, len(s.Probabilities))
	fromDraws := sync.OnceValue(func() *Summary { return c.draws.Summary(probabilities...) })
	for k, probability := range s.Probabilities {
		at, isStored := slices.BinarySearch(c.summary.Probabilities, math.Round(probability*1e12)/1e12)
		for j, stored := range c.summary.Estimates {
			if isStored {
				s.Estimates[j].Quantiles[k] = stored.Quantiles[at]
			} else {
				s.Estimates[j].Quantiles[k] = keepOrder(fromDraws().Estimates[j].Quantiles[k], stored.Quantiles[:at], stored.Quantiles[at:])
			}
		}
	}
	return &s
}

// Draw returns one joint draw, in the order of [Compact.Names], as Thompson sampling needs. A decision is any number,
// such as a request's: equal ones give the same draw, and others unrelated ones. The result must not be changed.
func (c *Compact) Draw(decision uint64) []float64 {
	return slices.Clip(c.draws.Values.RawRowView(condense.Pick(decision, c.draws.Len())))
}
