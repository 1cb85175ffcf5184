package regress

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/formula"
)

// PredictOptions change a prediction from its defaults.
type PredictOptions struct {
	// Level is the probability in each central interval. Zero means 0.9.
	Level float64
	// Seed fixes the draws.
	Seed uint64
	// NewGroups accepts a level that was not fitted, and draws its effects from the group's distribution.
	NewGroups bool
	// Population sets every group's effects to zero. The table then needs no group's columns.
	Population bool
}

// Estimate summarises the posterior of one quantity.
type Estimate struct {
	// Lower and Upper bound a central interval.
	Mean, SD, Lower, Median, Upper float64
	// Unstable says that Mean and SD hang on a far tail, and may not exist. The quantiles still hold.
	Unstable bool
}

func estimateOf(p glmm.Prediction) Estimate {
	return Estimate{p.Mean, p.SD, p.Lower, p.Median, p.Upper, p.Unstable}
}

// Prediction describes one row of a table. Its numbers are NaN if the row has a missing value.
type Prediction struct {
	// Row counts from 1. An ordinal or categorical response has a prediction for each Class of each row.
	Row   int
	Class string
	// Estimate is of the expected response, or of the class's probability.
	Estimate
	// PredictiveLower and PredictiveUpper bound a new observation, which for a class is 1 or 0.
	PredictiveLower, PredictiveUpper float64
}

// Predict returns the predictions for every row of a table, in order, with notes on what they stand for. The
// table needs no response. A row's result is the same in any table. The options may be nil.
func (f *Fit) Predict(t *Table, options *PredictOptions) ([]Prediction, []Note, error) {
	o := cmp.Or(options, new(PredictOptions))
	if _, err := glmm.CheckLevel(o.Level); err != nil {
		return nil, nil, asError(InvalidSpec, err, nil)
	}
	c, predictor, err := f.predictor(t, glmm.SummaryDraws, o)
	if err != nil {
		return nil, nil, err
	}
	complete, err := predictor.Summaries(o.Level, 0)
	if err != nil {
		return nil, nil, c.explain(err)
	}
	outcomes, none := predictor.Outcomes(), math.NaN()
	predictions := make([]Prediction, c.table.Rows()*outcomes)
	for i := range predictions {
		predictions[i] = Prediction{i/outcomes + 1, c.class(i % outcomes), Estimate{none, none, none, none, none, false}, none, none}
	}
	for i, p := range complete {
		to := &predictions[c.design.Rows[i/outcomes]*outcomes+i%outcomes]
		to.Estimate, to.PredictiveLower, to.PredictiveUpper = estimateOf(p), p.PredictiveLower, p.PredictiveUpper
	}
	return predictions, notesOf(c.table), nil
}

func (c coded) class(outcome int) string {
	if c.Classes == nil {
		return ""
	}
	return c.Classes[outcome]
}

// maxDrawnValues bounds the draws times the predictions, at 512 MiB.
const maxDrawnValues = 1 << 26

// PredictDraws returns equally weighted draws of what [Fit.Predict] summarises, one draw to a row of each matrix.
// means has a column for each of its predictions. observations has one for each row of the table, with a new
// observation, or the number of its class from 0. Missing rows are NaN. The options may be nil.
func (f *Fit) PredictDraws(t *Table, draws int, options *PredictOptions) (means, observations *mat.Dense, notes []Note, err error) {
	view, err := t.view(f.section.Marks)
	if err != nil {
		return nil, nil, nil, err
	}
	rows := view.Rows()
	if most := min(maxDrawnValues/(rows*max(len(f.section.outline().Classes), 1)), maxDrawnValues/len(f.Names())); draws < 1 || draws > most {
		return nil, nil, nil, errorf(InvalidSpec, "the number of draws must be from 1 to %d for this fit and table", most)
	}
	c, predictor, err := f.predictor(t, draws, cmp.Or(options, new(PredictOptions)))
	if err != nil {
		return nil, nil, nil, err
	}
	values, drawn := predictor.NewValues(), make([]float64, draws)
	means, observations = mat.NewDense(draws, rows*len(values), nil), mat.NewDense(draws, rows, nil)
	for _, m := range []*mat.Dense{means, observations} {
		m.Apply(func(int, int, float64) float64 { return math.NaN() }, m)
	}
	for i, row := range c.design.Rows {
		predictor.Row(values, drawn, i)
		observations.SetCol(row, drawn)
		for k, outcome := range values {
			means.SetCol(row*len(values)+k, outcome)
		}
	}
	return means, observations, notesOf(c.table), nil
}

func (f *Fit) predictor(t *Table, draws int, o *PredictOptions) (coded, *glmm.Predictor, error) {
	view, err := t.view(f.section.Marks)
	if err != nil {
		return coded{}, nil, err
	}
	design, err := f.section.Encoding.NewRows(view, formula.Use{NewGroups: o.NewGroups, Population: o.Population})
	if err != nil {
		return coded{}, nil, asError(InvalidData, err, view)
	}
	c := f.section.code(view, design)
	c.noteMeaning()
	if design.Dropped > 0 {
		view.Notef("%s without a prediction for missing values (%v)", text.Count(design.Dropped, "row"), gapsOf(design))
	}
	predictor, err := glmm.NewPredictor(c.Regression, f.Draws(), glmm.PredictOptions{
		Draws: draws, Seed: o.Seed, NewLevels: o.NewGroups, Population: o.Population,
	})
	return c, predictor, c.explain(err)
}

// noteMeaning says what the numbers stand for, where the response's name does not.
func (c coded) noteMeaning() {
	switch response := c.encoding.Response[0]; {
	case c.Classes != nil:
		c.table.Notef("the mean is the probability of each class of %q", response.Column)
	case len(response.Levels) == 2:
		c.table.Notef("the mean is the probability that %q is %q", response.Column, response.Levels[1])
	case c.Family.Support == family.Successes && c.Trials == nil:
		c.table.Notef("the predictions are for one trial, so the mean is a probability")
	case !response.IsPlain():
		c.table.Notef("the predictions are of %q, on that scale", response.Name())
	}
}
