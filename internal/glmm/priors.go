package glmm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// NamedPrior is the prior that a model gave to a parameter.
type NamedPrior struct {
	Name  string
	Prior prior.Prior
	// Note qualifies the prior. It is often empty.
	Note string
	// given says that the user chose it. It then applies to the parameter as it is reported,
	// whereas a default applies to its counterpart for the standardised columns.
	given bool
}

// PriorError reports a prior that names no parameter or does not suit it.
type PriorError struct{ error }

// priorWidth is the sd of a coefficient's default prior, in units of the response per unit of its column.
const priorWidth = 2.5

// responseScale returns a typical value and spread of the linear predictor, less the offset.
func (r *Regression) responseScale() (level, unit float64, err error) {
	one := make([]float64, 1)
	moments := func(weight, value func(i int) float64) (centre, spread float64) {
		s := measure(len(r.Y), 1, !r.NoIntercept, weight, func(i int) []float64 { one[0] = value(i); return one })
		return s.Centre[0], s.Spread[0]
	}
	support := r.Family.Support
	level, unit = moments(func(i int) float64 {
		if support == family.ZeroOrPositives && r.Y[i] == 0 {
			return 0
		}
		return r.size(i)
	}, func(i int) float64 {
		value, _ := r.Family.Linearised(r.Link, r.Y[i], r.trials(i))
		return value - r.offset(i)
	})
	meanOffset, _ := moments(r.size, r.offset)
	var total, exact, count, exposure float64
	for i, y := range r.Y {
		if w := r.weight(i); w > 0 {
			total, count, exposure = total+w, count+w*y, exposure+w*math.Exp(r.offset(i)-meanOffset)
			if r.Censored == nil || !r.Censored[i] {
				exact += w
			}
		}
	}
	hidden := total / max(exact, min(total, 0.5)) // 1 without censoring, and large when the data show little but bounds
	switch {
	case support == family.Reals:
		unit *= math.Sqrt(hidden)
	case support == family.Positives || support == family.ZeroOrPositives:
		if level += math.Log(hidden); hidden > 1 || !r.Family.HasSigma() {
			unit = max(unit, 1)
		}
	case support == family.Counts:
		level, unit = math.Log(max(count, 0.5)/exposure)-meanOffset, 1
	default:
		level, unit = 0-meanOffset, 1
	}
	if r.NoIntercept {
		level = 0
	}
	if !dense.Finite(level + unit) {
		return 0, 0, errors.New("the response or the offset is too large; rescale it")
	}
	return level, unit, nil
}

// givenPrior returns the user's prior for one linear predictor's parameter, by its full name or without the class.
func (r *Regression) givenPrior(prefix, name string) prior.Prior {
	return cmp.Or(r.Priors[prefix+name], r.Priors[name])
}

func (g *Group) correlationsName() string { return "cor(" + g.Name + ")" }

// centresSlopes reports whether a group's sds and correlations get their priors at the columns' means, so that
// the columns' origins do not matter. That needs a correlated intercept to absorb the move, and default priors.
func (r *Regression) centresSlopes(g *Group) bool {
	given := r.GroupSDs
	for _, prefix := range r.Prefixes() {
		for _, stem := range g.Effects() {
			given = cmp.Or(given, r.givenPrior(prefix, sdName(stem)))
		}
		given = cmp.Or(given, r.givenPrior(prefix, g.correlationsName()))
	}
	return g.isCorrelated() && !g.NoIntercept && given == prior.Prior{}
}

// priorList collects the priors in the order of the parameters' names.
type priorList struct {
	*Regression
	priors []NamedPrior
	known  []string // the names that a prior may have
	err    error
}

// add gives a parameter the user's prior of the name key, or else the general one, or else the default.
func (l *priorList) add(prefix, key string, domain prior.Domain, general prior.Prior, byDefault NamedPrior) {
	if l.known = append(l.known, prefix+key); prefix != "" {
		l.known = append(l.known, key)
	}
	p := byDefault
	p.Name = prefix + cmp.Or(p.Name, key)
	if given := cmp.Or(l.givenPrior(prefix, key), general); given.Kind != prior.Default {
		if p.Prior, p.Note, p.given = given, "", true; domain == prior.Positive && given.Suits(prior.Real) {
			p.Note = "above zero"
		}
		if err := given.Check(domain); err != nil && l.err == nil {
			l.err = PriorError{fmt.Errorf("%s: %w", prefix+key, err)}
		}
	}
	l.priors = append(l.priors, p)
}

// choosePriors returns a prior for each of sharedNames but the smooths' coefficients. The defaults are weak in
// the data's units, of which the coordinates must know the response's and the columns'.
func (r *Regression) choosePriors(c *coordinates, level float64) ([]NamedPrior, error) {
	l := &priorList{Regression: r}
	atMeans := ""
	if len(r.Names) > 0 {
		atMeans = "at the columns' means"
	}
	mixed := c.Columns.mixedSlopes()
	for _, prefix := range r.Prefixes() {
		if r.hasIntercept() {
			sd := prior.Rounded(priorWidth*c.Unit, 3)
			digits := 3 + int(math.Ceil(math.Log10(max(math.Abs(level)/sd, 1))))
			l.add(prefix, Intercept, prior.Real, prior.Prior{}, NamedPrior{Prior: prior.New(prior.Normal, prior.Rounded(level, digits), sd), Note: atMeans})
		}
		for j, name := range r.Names {
			p := NamedPrior{Prior: prior.New(prior.Normal, 0, prior.Rounded(priorWidth*c.Unit/c.Columns.Spread[j], 3))}
			if mixed[j] != nil {
				p.Note = "with the numeric variables of its higher terms centred"
			}
			l.add(prefix, name, prior.Real, r.Coefficients, p)
		}
	}
	for _, name := range r.cutNames() {
		l.known = append(l.known, Intercept)
		l.add("", name, prior.Real, r.Priors[Intercept],
			NamedPrior{Prior: prior.New(prior.StudentT, 3, prior.Rounded(0-level, 3), priorWidth), Note: atMeans})
	}
	scale := func(unit float64) prior.Prior { return prior.New(prior.Exponential, prior.Rounded(1/unit, 3)) }
	for _, p := range r.Family.Own {
		l.add("", r.ownName(p), p.Domain, prior.Prior{}, NamedPrior{Prior: cmp.Or(p.Default, scale(c.Unit))})
	}
	for _, prefix := range r.Prefixes() {
		for k, g := range r.Groups {
			note := ""
			if r.centresSlopes(&g) {
				note = "at the columns' means"
			}
			for j, stem := range g.Effects() {
				p := NamedPrior{Prior: scale(c.Unit / c.Groups[k].spread(&g, j))}
				if j == 0 {
					p.Note = note
				}
				l.add(prefix, sdName(stem), prior.Positive, r.GroupSDs, p)
			}
			for _, name := range g.correlationNames() {
				l.add(prefix, g.correlationsName(), prior.Correlation, prior.Prior{}, NamedPrior{Name: name, Prior: prior.New(prior.LKJ, 1), Note: note})
			}
		}
		for _, s := range r.Smooths { // a curve with several bends needs an sd of several units, so the tail is heavy
			l.add(prefix, sdName(s.Name), prior.Positive, prior.Prior{},
				NamedPrior{Prior: prior.New(prior.StudentT, 3, 0, prior.Rounded(priorWidth*c.Unit, 3)), Note: "above zero"})
		}
	}
	for j, name := range r.Sparse.names() {
		l.add("", name, prior.Real, r.Coefficients, NamedPrior{Prior: prior.New(prior.Normal, 0, c.Sparse.Widths[j])})
	}
	if r.GroupSDs.Kind != prior.Default && len(r.Groups) == 0 {
		return nil, PriorError{errors.New("there is a prior for the groups' sds, but the model has no groups")}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Priors)) {
		if l.err == nil && !slices.Contains(l.known, name) {
			return nil, PriorError{fmt.Errorf("there is a prior for %q, but the parameters are %s", name, abridged(slices.Compact(l.known)))}
		}
	}
	return l.priors, l.err
}
