package regress

import (
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/model/check"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// LOO is an estimate of how well a fit predicts each observation from the others.
type LOO struct {
	*check.LOOResult
	// Rows gives the table's row, from 1, of each pointwise value.
	Rows []int

	response string
	outcomes []outcome
}

// outcome is what a row's likelihood is the probability of.
type outcome struct {
	label         string // unless it has a value
	value, trials float64
	weight        float64
	censored      bool
}

// LOO estimates leave-one-out cross-validation by Pareto-smoothed importance sampling, on the table that was
// fitted. A row of weight 3 is three observations, and each is left out in turn.
func (f *Fit) LOO(t *Table) (*LOO, error) {
	c, err := f.fittedRows(t)
	if err != nil {
		return nil, err
	}
	likelihood, err := c.OnValues(f.Names())
	if err != nil {
		return nil, asError(InvalidFit, err, nil)
	}
	result, err := check.LOOWithFrequencies(likelihood, f.valuesAsPoints(), c.Weights)
	if err != nil {
		return nil, err
	}
	response := c.encoding.Response[0]
	loo := &LOO{LOOResult: result, response: response.Name()}
	for i, row := range c.design.Rows {
		o := outcome{value: c.Y[i], trials: 1, weight: 1, censored: c.Censored != nil && c.Censored[i]}
		if len(response.Levels) > 0 {
			label, hasValue := response.Levels[int(c.Y[i])], false
			if o.value, hasValue = table.Value(label); !hasValue {
				o.label, o.value = label, 0
			}
		}
		if c.Trials != nil {
			o.trials = c.Trials[i]
		}
		if c.Weights != nil {
			o.weight = c.Weights[i]
		}
		loo.Rows, loo.outcomes = append(loo.Rows, row+1), append(loo.outcomes, o)
	}
	return loo, nil
}

// valuesAsPoints returns the draws for a model whose points are the parameters' values.
func (f *Fit) valuesAsPoints() *posterior.Draws {
	draws := *f.Draws()
	draws.Points = draws.Values
	return &draws
}

// Compare ranks fits by their estimates from [Fit.LOO], the best first, with the standard error of each
// difference from the best. They must be of the same response, on the same scale, in the same rows.
func Compare(estimates ...*LOO) ([]check.Comparison, error) {
	if len(estimates) < 2 || slices.Contains(estimates, nil) {
		return nil, errorf(InvalidSpec, "a comparison needs two fits or more")
	}
	first, results := estimates[0], make([]*check.LOOResult, len(estimates))
	for k, other := range estimates {
		var cause string
		switch results[k] = other.LOOResult; {
		case !slices.Equal(first.Rows, other.Rows):
			cause = fmt.Sprintf("they use different rows (%d and %d of them); drop the rows that either lacks a value in, and fit both again",
				len(first.Rows), len(other.Rows))
		case slices.Equal(first.outcomes, other.outcomes):
			continue
		case first.response != other.response:
			cause = fmt.Sprintf("their responses differ, %s and %s", first.response, other.response)
		default:
			cause = fmt.Sprintf("their values of %s, or its trials, weights or censoring, differ", first.response)
		}
		return nil, errorf(DifferentData, "fits 1 and %d cannot be compared: %s", k+1, cause)
	}
	return check.Compare(results...)
}
