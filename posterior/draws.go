package posterior

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/psis"
	"github.com/boostvi/boostvi/vi"
)

// Draws is a table of named, possibly weighted draws. Those of a [Posterior] share
// its memory, and must not be changed. To summarise or export quantities of your own,
// fill in Names, Values and Weights.
type Draws struct {
	Names []string
	// Values has one row per draw and one column per name.
	Values *mat.Dense
	// Weights has one weight per draw, or is nil for equal weights. A posterior's
	// sum to 1, and others are scaled as needed.
	Weights []float64
	// Points has the same draws on the target's own scale. It is nil after loading,
	// unless the two scales are one.
	Points *mat.Dense
	// LogP and LogQ are the target's and the mixture's log densities at Points.
	// LogP is nil where the target was not evaluated.
	LogP, LogQ []float64

	verdict vi.Verdict
	// unstable names the quantities that the fit's own summary marks.
	unstable []string
	// replicates is that of a vi.Sample, as long as the rows keep their places.
	replicates int
}

// Len returns the number of draws.
func (d *Draws) Len() int { return d.Values.RawMatrix().Rows }

// ESS returns the effective sample size, (Σw)²/Σw². It does not see the repeats in resampled draws.
func (d *Draws) ESS() float64 {
	if d.Weights == nil {
		return float64(d.Len())
	}
	return psis.ESS(d.Weights)
}

// Column returns a copy of the draws of the named quantity, or nil if there is none.
func (d *Draws) Column(name string) []float64 {
	j := slices.Index(d.Names, name)
	if j < 0 {
		return nil
	}
	return mat.Col(nil, j, d.Values)
}

// Expect returns the weighted mean of f over the draws, with its Monte Carlo standard
// error. f gets one row of Values, which it must not change or keep. It is not called
// for a draw of zero weight.
func (d *Draws) Expect(f func(values []float64) float64) (mean, mcse float64) {
	d.checkShape()
	results := make([]float64, d.Len())
	for i := range results {
		if d.Weights == nil || d.Weights[i] > 0 {
			results[i] = f(slices.Clip(d.Values.RawRowView(i)))
		}
	}
	of := Draws{Names: []string{"f"}, Values: mat.NewDense(len(results), 1, results), Weights: d.Weights, replicates: d.replicates}
	e := of.Summary(0.5).Estimates[0]
	return e.Mean, e.MCSE
}

// Resample returns n equally weighted draws, in random order. Resampling is systematic,
// so a draw of weight w appears n·w times, rounded up or down; beyond about ESS draws,
// more are only repeats. A nil src means the global source. n must be positive.
func (d *Draws) Resample(n int, src rand.Source) *Draws {
	d.checkShape()
	if n < 1 {
		panic("posterior: the number of draws must be positive")
	}
	if src == nil {
		src = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	rng := rand.New(src)
	// Visiting the draws in random order keeps any pattern in theirs out of the result.
	rows := systematic(rng.Perm(d.Len()), d.explicitWeights(), n, rng.Float64())
	rng.Shuffle(n, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return d.take(rows, nil)
}

// systematic picks n of the rows, at even steps through their cumulative weight.
func systematic(rows []int, weights []float64, n int, offset float64) []int {
	total, last := 0.0, 0
	for _, i := range rows {
		if weights[i] > 0 {
			total, last = total+weights[i], i
		}
	}
	picked, reached := make([]int, 0, n), 0.0
	for _, i := range rows {
		reached += weights[i] / total * float64(n)
		for len(picked) < n && float64(len(picked))+offset < reached {
			picked = append(picked, i)
		}
	}
	for len(picked) < n { // rounding left the last step short
		picked = append(picked, last)
	}
	return picked
}

// thin chooses at most n distinct rows, with weights that leave every weighted mean
// unbiased: heavy draws are kept as they are, and the rest are resampled to one common
// weight (Fearnhead and Clifford's rule). The rows are nil if all of them fit.
func (d *Draws) thin(n int) (rows []int, weights []float64) {
	if d.Len() <= n {
		return nil, nil
	}
	if d.Weights == nil {
		return sequence(n), nil
	}
	var heavy []int
	light := slices.DeleteFunc(sequence(d.Len()), func(i int) bool { return d.Weights[i] == 0 })
	common := 0.0
	for before := -1; len(heavy) > before && len(heavy)+len(light) > n; {
		before, common = len(heavy), 0
		for _, i := range light {
			common += d.Weights[i]
		}
		common /= float64(n - len(heavy))
		light = slices.DeleteFunc(light, func(i int) bool {
			keep := d.Weights[i] >= common && len(heavy) < n-1
			if keep {
				heavy = append(heavy, i)
			}
			return keep
		})
	}
	if len(heavy)+len(light) > n {
		light = systematic(light, d.Weights, n-len(heavy), 0.5)
	}
	rows = append(heavy, light...)
	slices.Sort(rows)
	weights = make([]float64, len(rows))
	for k, i := range rows {
		weights[k] = max(d.Weights[i], common)
	}
	return rows, weights
}

func sequence(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// take returns a copy of the given rows with new weights, or d itself if rows is nil.
func (d *Draws) take(rows []int, weights []float64) *Draws {
	if rows == nil {
		return d
	}
	taken := &Draws{Names: d.Names, Values: takeRows(d.Values, rows), Weights: weights, LogP: takeItems(d.LogP, rows), LogQ: takeItems(d.LogQ, rows), verdict: d.verdict, unstable: d.unstable}
	if taken.Points = taken.Values; d.Points != d.Values {
		taken.Points = takeRows(d.Points, rows)
	}
	return taken
}

// head returns a view of the first n rows, without weights. d must have points and log densities.
func (d *Draws) head(n int) *Draws {
	first := &Draws{Names: d.Names, Values: rowRange(d.Values, 0, n), LogP: d.LogP[:n:n], LogQ: d.LogQ[:n:n], replicates: d.replicates}
	if first.Points = first.Values; d.Points != d.Values {
		first.Points = rowRange(d.Points, 0, n)
	}
	return first
}

func takeRows(m *mat.Dense, rows []int) *mat.Dense {
	if m == nil {
		return nil
	}
	taken := mat.NewDense(len(rows), m.RawMatrix().Cols, nil)
	for k, i := range rows {
		taken.SetRow(k, m.RawRowView(i))
	}
	return taken
}

func takeItems[T any](items []T, rows []int) []T {
	if items == nil || rows == nil {
		return items
	}
	taken := make([]T, len(rows))
	for k, i := range rows {
		taken[k] = items[i]
	}
	return taken
}

func rowRange(m *mat.Dense, first, end int) *mat.Dense {
	return m.Slice(first, end, 0, m.RawMatrix().Cols).(*mat.Dense)
}

// explicitWeights returns Weights, or ones.
func (d *Draws) explicitWeights() []float64 {
	if d.Weights != nil {
		return d.Weights
	}
	return slices.Repeat([]float64{1}, d.Len())
}

func (d *Draws) checkShape() {
	if d.Values == nil || d.Values.IsEmpty() || d.Values.RawMatrix().Cols != len(d.Names) {
		panic("posterior: Values must have at least one row, and one column per name")
	}
	for _, perDraw := range [][]float64{d.Weights, d.LogP, d.LogQ} {
		if perDraw != nil && len(perDraw) != d.Len() {
			panic("posterior: Weights, LogP and LogQ must each be nil or have one value per draw")
		}
	}
	if d.Weights != nil && !validWeights(d.Weights) {
		panic("posterior: weights must be finite, not negative and not all zero")
	}
}

func validWeights(weights []float64) bool {
	total := 0.0
	for _, w := range weights {
		if w < 0 {
			return false
		}
		total += w
	}
	return total > 0 && dense.Finite(total)
}
