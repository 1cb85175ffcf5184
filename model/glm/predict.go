package glm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/posterior"
)

// PredictOptions changes [Predict] from its defaults.
type PredictOptions struct {
	// Level is the probability in each central interval. Zero means 0.9.
	Level float64
	// Seed fixes the draws.
	Seed uint64
	// NewLevels accepts a label that the fit did not see, and draws its
	// intercept from the group's distribution. Otherwise that is an error.
	NewLevels bool
	// Workers is how many goroutines share the rows, with no effect on the result. Zero means GOMAXPROCS.
	Workers int
}

// Prediction describes one new row.
type Prediction struct {
	// Mean and SD describe the posterior of the expected response, and Lower and
	// Upper bound it. For the binomial family that is trials times the probability.
	Mean, SD, Lower, Upper float64
	// PredictiveLower and PredictiveUpper bound a new observation.
	PredictiveLower, PredictiveUpper float64
	// Median is that of the expected response. Unstable says that Mean and SD hang
	// on a far tail and may not exist, as for a new level under the log link.
	Median   float64
	Unstable bool
}

// Predict returns a prediction for each of the rows, from the posterior of a
// [Model] of that family. It needs neither the model nor its data, so the
// posterior may be a loaded one. The rows must have the fitted columns and
// groups, by name and in any order. No row's result depends on the others.
// Another family than was fitted is an error, unless the fit is too old to record its own.
func Predict(p *posterior.Posterior, family Family, rows Data, options *PredictOptions) ([]Prediction, error) {
	if p == nil {
		return nil, errors.New("glm: the posterior is nil")
	}
	if err := family.check(); err != nil {
		return nil, err
	}
	r := rows.regression(family)
	switch fitted, link := fittedFamily(p); {
	case fitted != "" && !family.predictsFor(fitted):
		return nil, fmt.Errorf("glm: the fit is of the %s family, not the %s", fitted, family)
	case link != "" && link != string(r.Link):
		return nil, fmt.Errorf("glm: the fit has the %s link, so only package regress can predict from it", link)
	}
	if r.Sparse != nil {
		return predictSparse(p, r, *cmp.Or(options, new(PredictOptions)))
	}
	return predict(p.Draws(), r, *cmp.Or(options, new(PredictOptions)))
}

// fittedFamily returns the family and the link that a posterior records, if it does.
func fittedFamily(p *posterior.Posterior) (Family, string) {
	var section struct{ Format, Family, Link string }
	if json.Unmarshal(p.Extra(), &section) == nil && section.Format == "boostvi regression" {
		return Family(section.Family), section.Link
	}
	return Family(glmm.FittedFamily(p)), ""
}

func predict(draws *posterior.Draws, r glmm.Regression, options PredictOptions) ([]Prediction, error) {
	r.NoIntercept = !slices.Contains(draws.Names, Intercept) || slices.Contains(r.Names, Intercept)
	predictor, err := glmm.NewPredictor(&r, draws, glmm.PredictOptions{Draws: glmm.SummaryDraws, Seed: options.Seed, NewLevels: options.NewLevels})
	if err != nil {
		return nil, exported(err)
	}
	summaries, err := predictor.Summaries(options.Level, options.Workers)
	if err != nil {
		return nil, exported(err)
	}
	predictions := make([]Prediction, len(summaries))
	for i, s := range summaries {
		predictions[i] = Prediction(s)
	}
	return predictions, nil
}
