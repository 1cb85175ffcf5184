package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/formula"
	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
	"github.com/boostvi/boostvi/model/glm"
)

// modelFlags describe a new regression.
type modelFlags struct {
	formula, family, weights, trials string
	priors                           []string
}

var modelFlagNames = []string{"formula", "family", "weights", "trials", "prior"}

func (m *modelFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&m.formula, "formula", "", "the model, as an R `FORMULA`: 'y ~ a*b + log(x) + offset(log(t)) + (1 | group)'")
	var families []string
	for _, family := range glm.Families() {
		families = append(families, string(family))
	}
	choiceVar(flags, &m.family, "family", "the response's distribution", families...).aliases = map[string]string{
		"normal": string(glm.Gaussian), "student": string(glm.StudentT), "logistic": string(glm.Bernoulli),
		"negbinomial": string(glm.NegBinomial), "neg-binomial": string(glm.NegBinomial),
	}
	flags.StringVar(&m.weights, "weights", "", "the `COLUMN` that says how many times each row counts")
	flags.StringVar(&m.trials, "trials", "", "the `COLUMN` of trials, for the binomial family")
	flags.StringArrayVar(&m.priors, "prior", nil,
		"a `PRIOR` for all coefficients, as 'normal(0, 1)', or for one parameter, as 'sigma = exponential(1)' (repeatable)")
}

// newRegression reads the table and codes it as the flags say.
func (m *modelFlags) newRegression(source *dataFlags, familyGiven bool) (*regression, rows, error) {
	if m.formula == "" {
		return nil, rows{}, usagef("--formula is needed, as in --formula 'y ~ x1 + x2'")
	}
	f, err := formula.Parse(m.formula)
	if err != nil {
		return nil, rows{}, usageError{err}
	}
	r := &regression{
		Format: regressionFormat, Version: regressionVersion,
		Formula: strings.TrimSpace(m.formula), Family: glm.Family(m.family), MissingMarks: source.missing,
	}
	if err := r.setPriors(m.priors); err != nil {
		return nil, rows{}, err
	}
	var coded rows
	err = source.readTable(f.Columns(), func(t *table.Table) error {
		encoding, design, err := f.Learn(t, m.weights, m.trials)
		if err == nil {
			r.Encoding, coded = encoding, newRows(t, design)
		}
		return err
	})
	if err != nil {
		return nil, rows{}, err
	}
	r.Data = dataRecord{len(coded.Rows), coded.dropped(), append([]formula.Gap{}, coded.Gaps...), coded.Hash}
	return r, coded, r.settleFamily(coded, familyGiven)
}

// sameRows reads the table that a saved regression was fitted to, and checks that it is.
func (r *regression) sameRows(source *dataFlags) (coded rows, err error) {
	r.MissingMarks = slices.Compact(slices.Sorted(slices.Values(append(r.MissingMarks, source.missing...))))
	source.missing = r.MissingMarks
	err = source.readTable(append(r.Encoding.Predictors(), r.Encoding.Response[0].Column), func(t *table.Table) error {
		design, err := r.Encoding.Observed(t)
		switch {
		case err != nil:
			return err
		case len(design.Rows) != r.Data.RowsUsed:
			return fmt.Errorf("these are not the data that were fitted: there are %s, not %d",
				table.Count(len(design.Rows), "complete row"), r.Data.RowsUsed)
		case design.Hash != r.Data.SHA256:
			return errors.New("these are not the data that were fitted: a value or the order of the rows has changed")
		}
		coded = newRows(t, design)
		return nil
	})
	return coded, err
}

// setPriors sorts the values of --prior into those with a name and the one without.
func (r *regression) setPriors(texts []string) error {
	r.GivenPriors = map[string]string{}
	for _, text := range texts {
		split := strings.LastIndexAny(text, "=~")
		name, prior := table.Clean(strings.Trim(text[:max(split, 0)], " `")), strings.TrimSpace(text[split+1:])
		if _, err := glm.ParsePrior(prior); err != nil {
			return usageError{err}
		}
		switch {
		case split < 0 && r.CoefficientPrior != "", r.GivenPriors[name] != "":
			return usagef("--prior %q repeats an earlier one", text)
		case split < 0:
			r.CoefficientPrior = prior
		default:
			r.GivenPriors[name] = prior
		}
	}
	return nil
}

// settleFamily matches the family to the form of the response. As in R, binomial without trials means 0 or 1.
func (r *regression) settleFamily(coded rows, given bool) error {
	response := r.Encoding.Response[0]
	binary := !slices.ContainsFunc(coded.Y, func(y float64) bool { return y != 0 && y != 1 })
	switch {
	case coded.Trials != nil && !given:
		r.Family = glm.Binomial
	case coded.Trials != nil && r.Family != glm.Binomial:
		return usagef("cbind() and --trials are for --family binomial, not %s", r.Family)
	case coded.Trials == nil && r.Family == glm.Binomial && binary:
		r.Family = glm.Bernoulli
	case coded.Trials == nil && r.Family == glm.Binomial:
		return fmt.Errorf("%q is not all 0 or 1, so the binomial family needs --trials COLUMN, or cbind(successes, failures) as the response",
			response.Column)
	case len(response.Levels) > 0 && r.Family != glm.Bernoulli:
		return fmt.Errorf("the response %q holds the labels %q and %q, so it needs --family bernoulli",
			response.Column, response.Levels[0], response.Levels[1])
	case binary && !given:
		notef("%q is all 0 or 1, but the default family is gaussian; for a logistic regression, add --family bernoulli", response.Column)
	}
	return nil
}

// model builds the target.
func (r *regression) model(coded rows) (*glm.Model, error) {
	data := coded.data(r.Encoding)
	options := glm.Options{NoIntercept: !r.Encoding.Intercept, Priors: map[string]glm.Prior{}}
	var err error
	if r.CoefficientPrior != "" {
		if options.Coefficients, err = glm.ParsePrior(r.CoefficientPrior); err != nil {
			return nil, err
		}
	}
	for name, text := range r.GivenPriors {
		if strings.EqualFold(name, "intercept") && !slices.Contains(data.Names, name) {
			name = glm.Intercept
		}
		if options.Priors[name], err = glm.ParsePrior(text); err != nil {
			return nil, err
		}
	}
	return glm.New(r.Family, data, &options)
}

func (r *regression) recordPriors(model *glm.Model) {
	r.Priors = nil
	for _, p := range model.Priors() {
		r.Priors = append(r.Priors, priorRecord{p.Name, p.Prior.String(), p.Note})
	}
}
