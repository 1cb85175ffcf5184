package regress

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/formula"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// Spec describes a regression. Only the formula is required.
type Spec struct {
	// Formula is written as for lme4 or brms: "y ~ a*b + s(x) + offset(log(t)) + (1 + x | g)".
	Formula string
	// Family names one of [Families], as it or brms spells it, and Link one of its links. The default
	// family is binomial if there are trials, weibull for Surv(time, status), and otherwise gaussian.
	Family, Link string
	// Weights names the column that says how many times each row counts, and Trials that of a binomial's trials.
	Weights, Trials string
	// Levels gives the order of a column's levels, and Baselines only the first. Either makes the column a factor.
	// An ordinal response of text needs Levels, from the lowest to the highest.
	Levels    map[string][]string
	Baselines map[string]string
	// Priors holds priors such as "normal(0, 1)" by the parameter's name, on the data's own scale. The names "sd"
	// and "cor" cover every group's sds and correlations. CoefficientPrior covers every coefficient but the intercept.
	Priors           map[string]string
	CoefficientPrior string
}

// Family describes a distribution of the response.
type Family struct {
	// Name is for Spec.Family, and Purpose says what responses it suits.
	Name, Purpose string
	// Links lists the links that it takes, the default first.
	Links []string
	// Discrete says that its likelihood is a probability, not a density.
	Discrete bool
}

// Families lists the families.
func Families() []Family {
	var families []Family
	for _, f := range family.All {
		families = append(families, Family{f.Name, f.Purpose, linkNames(f), f.Support.IsDiscrete()})
	}
	return families
}

func linkNames(f *family.Family) (names []string) {
	for _, link := range f.Links {
		names = append(names, string(link))
	}
	return names
}

func familyNames(keep func(*family.Family) bool) (names []string) {
	for _, f := range family.All {
		if keep(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

// Columns returns the names of the columns that the formula mentions, for [ReadOptions]. Its
// error is any that [New] would give whatever the table.
func (s Spec) Columns() ([]string, error) {
	parsed, _, err := s.parse()
	if err != nil {
		return nil, err
	}
	return parsed.Columns(), nil
}

// familyCall matches a family and its link as R writes them: poisson(), binomial(link = "probit") or cumulative(probit).
var familyCall = regexp.MustCompile(`^\s*([\w-]+)\s*\(\s*(?:link\s*=\s*)?["']?(\w*)["']?\s*\)\s*$`)

// parse checks all that needs no table. It returns the formula, and the section of a saved fit as far as that is known.
func (s Spec) parse() (*formula.Formula, *section, error) {
	parsed, err := formula.Parse(s.Formula)
	if err != nil {
		return nil, nil, asError(InvalidSpec, err, nil)
	}
	byDefault := family.All[0].Name
	hasTrials := parsed.HasTrials() || s.Trials != ""
	if hasTrials {
		byDefault = "binomial"
	} else if parsed.HasCensoring() {
		byDefault = "weibull"
	}
	s.Link = strings.ToLower(s.Link)
	var linkInCall string
	if call := familyCall.FindStringSubmatch(s.Family); call != nil {
		s.Family, linkInCall = call[1], strings.ToLower(call[2])
		s.Link = cmp.Or(s.Link, linkInCall)
	}
	f := family.Spelled(cmp.Or(s.Family, byDefault))
	var fault *table.Remark
	option := "Family"
	switch {
	case strings.EqualFold(s.Family, "exponential"):
		fault = table.Remarkf("the exponential is the weibull family, with the prior fixed(1) on its shape")
	case f == nil:
		fault = table.Remarkf("there is no family %q; %s", s.Family, text.Suggest(s.Family, familyNames(func(*family.Family) bool { return true })))
	case hasTrials && f.Support != family.Successes:
		fault = table.Remarkf("cbind() and a column of trials are for the binomial family, not the %s", f.Name)
	case parsed.HasCensoring() && !f.Censorable:
		fault = table.Remarkf("Surv() is not for the %s family, but for these: %s", f.Name,
			strings.Join(familyNames(func(f *family.Family) bool { return f.Censorable }), ", "))
	case linkInCall != "" && linkInCall != s.Link:
		fault, option = table.Remarkf("the link is given twice, as %s and as %s", linkInCall, s.Link), "Link"
	case s.Link != "" && !slices.Contains(linkNames(f), s.Link):
		fault, option = table.Remarkf("the %s family has no link %q; it takes %s", f.Name, s.Link, strings.Join(linkNames(f), ", ")), "Link"
	}
	if fault != nil {
		return nil, nil, asError(InvalidSpec, fault.Suggest(option, ""), nil)
	}
	saved := &section{
		Format: sectionFormat, Version: sectionVersion, Formula: strings.TrimSpace(s.Formula), Family: f.Name,
		Link: cmp.Or(s.Link, string(f.Links[0])), CoefficientPrior: s.CoefficientPrior, GivenPriors: map[string]string{},
	}
	for _, name := range slices.Sorted(maps.Keys(s.Priors)) {
		saved.GivenPriors[text.Clean(name)] = s.Priors[name]
	}
	_, _, err = saved.parsePriors()
	return parsed, saved, asError(InvalidSpec, err, nil)
}

// parsePriors reads the priors that were asked for.
func (s *section) parsePriors() (named map[string]prior.Prior, coefficients prior.Prior, err error) {
	named = map[string]prior.Prior{}
	for _, name := range slices.Sorted(maps.Keys(s.GivenPriors)) {
		if named[name], err = prior.Parse(s.GivenPriors[name], prior.Any); err != nil {
			return nil, coefficients, err
		}
	}
	coefficients, err = prior.Parse(cmp.Or(s.CoefficientPrior, "default"), prior.Any)
	return named, coefficients, err
}
