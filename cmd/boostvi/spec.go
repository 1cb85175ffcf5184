package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress"
)

// modelFlags describe a new regression.
type modelFlags struct {
	spec                      regress.Spec
	priors, levels, baselines []string
}

var modelFlagNames = []string{"formula", "family", "link", "weights", "trials", "levels", "baseline", "prior"}

func (m *modelFlags) define(flags *pflag.FlagSet) {
	s := &m.spec
	flags.StringVar(&s.Formula, "formula", "", "the model, as an R `FORMULA`: 'y ~ a*b + s(x) + offset(log(t)) + (1 + x | group)'")
	flags.StringVar(&s.Family, "family", "", "the `NAME` of the response's distribution, from the list below "+
		"(default: gaussian; binomial with trials; weibull under Surv)")
	flags.StringVar(&s.Link, "link", "", "the link's `NAME`, from the list below (default: the family's first)")
	flags.StringVar(&s.Weights, "weights", "", "the `COLUMN` that says how many times each row counts")
	flags.StringVar(&s.Trials, "trials", "", "the `COLUMN` of trials, for the binomial family")
	flags.StringArrayVar(&m.levels, "levels", nil, "the `ORDER` of a column's levels, as grade=low,mid,high (repeatable)")
	flags.StringArrayVar(&m.baselines, "baseline", nil, "a factor's first `LEVEL`, as arm=control (repeatable)")
	flags.StringArrayVar(&m.priors, "prior", nil, "a `PRIOR` for all coefficients, as 'normal(0, 1)', for all the groups' sds, "+
		"as 'sd = exponential(1)', or for one parameter, as 'sigma = exponential(1)' (repeatable)")
}

// familyHelp lists the families.
func familyHelp() string {
	rows := [][]string{{"Families:", "Links", "For"}}
	for _, family := range regress.Families() {
		rows = append(rows, []string{"  " + family.Name, strings.Join(family.Links, ", "), family.Purpose})
	}
	return aligned(rows, len(rows[0]))
}

// newModel reads the table and ties the flags' regression to it.
func (m *modelFlags) newModel(source *dataFlags) (*regress.Model, error) {
	spec := m.spec
	if spec.Formula == "" {
		return nil, usagef("--formula is needed, as in --formula 'y ~ x1 + x2'")
	}
	var err error
	if spec.Levels, err = listsByColumn("levels", m.levels); err != nil {
		return nil, err
	}
	if spec.Baselines, err = byColumn("baseline", m.baselines); err != nil {
		return nil, err
	}
	if err := setPriors(&spec, m.priors); err != nil {
		return nil, err
	}
	columns, err := spec.Columns()
	if err != nil {
		return nil, inCommandTerms(err)
	}
	t, err := source.read(columns)
	if err != nil {
		return nil, err
	}
	model, err := regress.New(spec, t)
	return model, source.explain(err)
}

// setPriors sorts the values of --prior into those with a name and the one without.
func setPriors(spec *regress.Spec, values []string) error {
	spec.Priors = map[string]string{}
	for _, value := range values {
		split := strings.LastIndexAny(value, "=~")
		name, prior := text.Clean(strings.Trim(value[:max(split, 0)], " `")), strings.TrimSpace(value[split+1:])
		switch {
		case prior == "":
			return usagef("--prior %q names no distribution", value)
		case split < 0 && spec.CoefficientPrior != "", spec.Priors[name] != "":
			return usagef("--prior %q repeats an earlier one", value)
		case split < 0:
			spec.CoefficientPrior = prior
		default:
			spec.Priors[name] = prior
		}
	}
	return nil
}
