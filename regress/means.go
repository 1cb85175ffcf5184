package regress

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/posterior/plot"
	"github.com/boostvi/boostvi/regress/internal/formula"
)

// MeansOptions say which marginal means to estimate.
type MeansOptions struct {
	// By lists the columns to vary. A factor takes each of its levels, and a number Points values across
	// its fitted range, 3 by default. Only the first column takes more than 3.
	By     []string
	Points int
	// At gives a column's values instead: any number for a column of By, and one for a column to hold.
	At map[string][]string
	// Contrasts asks for the difference between each pair of values of the first column, at each value of the others.
	Contrasts bool
	// Level is the probability in each central interval. Zero means 0.9.
	Level float64
	// Seed fixes the draws.
	Seed uint64
}

// Means holds marginal means and their contrasts.
type Means struct {
	// By has the columns that vary, the first fastest.
	By               []string
	Means, Contrasts []Mean
	// Notes say what the other columns were set to, and what the numbers stand for.
	Notes []Note

	fit   *Fit
	grid  *grid
	level float64
}

// Mean is one marginal mean, or one contrast.
type Mean struct {
	// At has the value of each column of By. In a contrast the first reads as in "treated - control".
	At []string
	// Class is that of an ordinal or categorical response, whose probability the mean is.
	Class string
	Estimate
	// AboveZero is the posterior probability that the quantity is positive.
	AboveZero float64
}

// maxMeans bounds the means, and the contrasts.
const maxMeans = 5000

// Means estimates the expected response for each combination of some columns' values. As in R's emmeans, other numbers are
// held at their means, other factors' levels count equally on the link's scale, and the groups' effects are zero.
func (f *Fit) Means(options MeansOptions) (*Means, error) {
	level, err := glmm.CheckLevel(options.Level)
	if err != nil {
		return nil, asError(InvalidSpec, err, nil)
	}
	g, err := newGrid(f.section.Encoding, options)
	if err != nil {
		return nil, asError(InvalidSpec, err, nil)
	}
	outcomes, first := max(len(f.section.outline().Classes), 1), len(g.axes[0].values)
	if g.cells*outcomes > maxMeans || options.Contrasts && g.cells*outcomes*(first-1)/2 > maxMeans {
		return nil, errorf(InvalidSpec, "that is more than the limit of %d means or contrasts; choose fewer values", maxMeans)
	}
	t, err := g.table()
	if err != nil {
		return nil, asError(InvalidSpec, err, nil)
	}
	design, err := f.section.Encoding.NewRows(t, formula.Use{Population: true, Average: true})
	if err != nil {
		return nil, errorf(InvalidSpec, "among the values chosen, %v", err)
	}
	if design.Dropped > 0 {
		return nil, errorf(InvalidSpec, "a value chosen for %q is missing", design.Gaps[0].Column)
	}
	c := f.section.code(t, design)
	predictor, err := glmm.NewPredictor(c.Regression, f.Draws(), glmm.PredictOptions{Draws: glmm.SummaryDraws, Seed: options.Seed, Population: true})
	if err != nil {
		return nil, asError(InvalidFit, err, nil)
	}
	c.noteMeaning()
	m := &Means{Notes: append(g.notes(), notesOf(t)...), fit: f, grid: g, level: level}
	for _, a := range g.axes {
		m.By = append(m.By, a.column)
	}
	m.estimate(c, predictor, options.Contrasts)
	return m, nil
}

func (m *Means) estimate(c coded, predictor *glmm.Predictor, contrasts bool) {
	draws, scratch := make([]float64, glmm.SummaryDraws), make([]float64, glmm.SummaryDraws)
	describe := func(at []string, outcome int) Mean {
		above := floats.Count(func(v float64) bool { return v > 0 }, draws)
		return Mean{slices.Clone(at), c.class(outcome), estimateOf(predictor.Describe(draws, scratch, m.level)), float64(above) / glmm.SummaryDraws}
	}
	along := m.grid.axes[0].values
	values := make([][][]float64, len(along))
	for cell := range m.grid.cells {
		at, here := m.grid.at(cell), cell%len(along)
		if values[here] == nil {
			values[here] = predictor.NewValues()
		}
		predictor.Row(values[here], nil, cell)
		for k, outcome := range values[here] {
			copy(draws, outcome)
			m.Means = append(m.Means, describe(at, k))
		}
		for earlier := 0; earlier < here && contrasts; earlier++ {
			at[0] = along[here] + " - " + along[earlier]
			for k, outcome := range values[here] {
				floats.SubTo(draws, outcome, values[earlier][k])
				m.Contrasts = append(m.Contrasts, describe(at, k))
			}
		}
	}
}

// Plot draws the means against the first column of By, with a curve for each class and each value of the other columns.
// If any mean is unstable, it draws the medians.
func (m *Means) Plot() (*plot.Figure, error) {
	first, response := m.grid.axes[0], m.fit.section.Encoding.Response[0]
	e := plot.EffectCurves{Predictor: first.column, Response: response.Name(), Probability: m.level}
	e.Medians = slices.ContainsFunc(m.Means, func(mean Mean) bool { return mean.Unstable })
	if len(response.Levels) > 0 && m.Means[0].Class == "" {
		e.Response = fmt.Sprintf("probability that %s is %s", response.Column, response.Levels[1])
	} else if len(response.Levels) > 0 {
		e.Response = "probability of each class of " + response.Column
	}
	if e.Levels = first.values; first.numeric {
		e.Levels = nil
		for _, value := range first.values {
			x, _ := strconv.ParseFloat(value, 64) // the grid has checked it
			e.X = append(e.X, x)
		}
	}
	outcomes := len(m.Means) / m.grid.cells
	e.Curves = make([]plot.Curve, len(m.Means)/len(first.values))
	for i, mean := range m.Means {
		var label []string
		if mean.Class != "" {
			label = []string{mean.Class}
		}
		for k, value := range mean.At[1:] {
			label = append(label, m.By[k+1]+" = "+value)
		}
		centre := mean.Mean
		if e.Medians {
			centre = mean.Median
		}
		curve := &e.Curves[i/outcomes/len(first.values)*outcomes+i%outcomes]
		curve.Label = strings.Join(label, ", ")
		curve.Mean, curve.Lower, curve.Upper = append(curve.Mean, centre), append(curve.Lower, mean.Lower), append(curve.Upper, mean.Upper)
	}
	return plot.Effect(m.fit.Posterior, e)
}
