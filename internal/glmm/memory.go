package glmm

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/cubic"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// Memory stands for the rows that have been fitted so far, by an expansion of their log likelihood. The priors stay
// exact, and with them the groups' funnels, so a new level just joins its group. docs/format.md describes its JSON form.
//
// The expansion is in features of the parameters: coefficients and effects as they are, and the family's own
// on the scales of [scaleOf]. Where sigma is the sd of a normal, the features are 1/sigma and
// (coefficient − origin)/sigma instead. In those a normal likelihood is exactly quadratic, but for Exact·log sigma.
type Memory struct {
	Link family.Link `json:"link"`
	// Form has the first fit's family, coordinates and default priors, which all later ones keep.
	Form json.RawMessage `json:"form"`
	// Shared names every parameter but the groups' effects, and Levels has each group's labels.
	Shared []string   `json:"shared"`
	Levels [][]string `json:"levels,omitempty"`
	// Locations names the coefficients, cut points and effects, and Own the family's parameters that are not fixed.
	Locations []string  `json:"locations"`
	Own       []string  `json:"own,omitempty"`
	Origin    []float64 `json:"origin,omitempty"`
	Exact     float64   `json:"exact,omitempty"`
	// The log likelihood is Constant + Terms − Exact·log sigma.
	Constant float64     `json:"constant"`
	Terms    cubic.Terms `json:"expansion"`
	// Misfit is the root sum of squares, over the batches, of the sd of the expansion's error in the posterior.
	// Each later fit multiplies what it inherits by its strain.
	Misfit float64 `json:"misfit"`
	Rows   int     `json:"rows"`

	expansion *cubic.Expansion
}

// ownParameters returns the family's parameters that the memory holds.
func (m *Memory) ownParameters(r *Regression) []family.Parameter {
	return slices.DeleteFunc(slices.Clone(r.Family.Own), func(p family.Parameter) bool { return !slices.Contains(m.Own, r.ownName(p)) })
}

func reciprocal(x model.Expr) model.Expr { return model.Const(1).Div(x) }

// scale takes a parameter to its feature, and back.
type scale struct{ feature, value func(model.Expr) model.Expr }

// scaleOf returns the scale on which a parameter's log likelihood is nearest to a parabola. Where a simpler family is
// the limit, as the Poisson is of a large dispersion, the likelihood levels off, so that limit must lie at a finite point.
func scaleOf(p family.Parameter) scale {
	switch p.Name {
	case "dispersion", "nu":
		return scale{func(x model.Expr) model.Expr { return reciprocal(x).Log1p() }, func(f model.Expr) model.Expr { return reciprocal(f.Expm1()) }}
	case "zi":
		return scale{func(x model.Expr) model.Expr { return x.Neg().Log1p() }, func(f model.Expr) model.Expr { return f.Expm1().Neg() }}
	case "hu":
		return scale{func(x model.Expr) model.Expr { return x.Log().Sub(x.Neg().Log1p()) }, model.Expr.Logistic}
	}
	return scale{model.Expr.Log, model.Expr.Exp}
}

// features returns those of some named values, with the part of the log likelihood that is not expanded.
func (m *Memory) features(r *Regression, values model.Expr, names []string) (features, unexpanded model.Expr) {
	places := placesOf(names)
	index := make([]int, len(m.Locations))
	for j, name := range m.Locations {
		index[j] = places[name]
	}
	parts, unexpanded := []model.Expr{values.Index(index)}, model.Const(0)
	for k, p := range m.ownParameters(r) {
		if x := values.At(places[r.ownName(p)]); k == 0 && m.Origin != nil {
			parts, unexpanded = []model.Expr{parts[0].Sub(m.Origin).Div(x), reciprocal(x)}, x.Log().Mul(-m.Exact)
		} else {
			parts = append(parts, scaleOf(p).feature(x))
		}
	}
	return model.Stack(parts...), unexpanded
}

// values is the inverse of features. It returns the locations, and then the family's parameters.
func (m *Memory) values(r *Regression, features model.Expr) model.Expr {
	parts := []model.Expr{features.Slice(0, len(m.Locations))}
	for k, p := range m.ownParameters(r) {
		if x := features.At(len(m.Locations) + k); k == 0 && m.Origin != nil {
			parts = []model.Expr{parts[0].Div(x).Add(m.Origin), reciprocal(x)}
		} else {
			parts = append(parts, scaleOf(p).value(x))
		}
	}
	return model.Stack(parts...)
}

// logLikelihood returns that of the remembered rows at some named values, which must include the memory's.
func (m *Memory) logLikelihood(r *Regression, values model.Expr, names []string) model.Expr {
	features, unexpanded := m.features(r, values, names)
	return cubic.Apply(m.expansion, features).(model.Expr).Add(unexpanded).Add(m.Constant)
}

// Remember returns the memory of the model's rows and of any that it remembers, given a fit of it.
func (m *Model) Remember(p *posterior.Posterior) (*Memory, error) {
	if p == nil {
		return nil, errors.New("there is no fit to remember")
	}
	if err := p.CheckTarget(m); err != nil {
		return nil, err
	}
	target, err := identity.Resolve(p.Result(), m)
	if err != nil {
		return nil, err
	}
	v := target.(*Model).use()
	if v.statement == nil {
		return nil, errors.New("a fit of the first release cannot be remembered; fit the rows again")
	}
	memory, err := v.statement.emptyMemory()
	if err != nil {
		return nil, err
	}
	points := mat.NewDense(cubic.Draws(len(memory.Locations)), v.graph.Dim(), nil)
	p.Mixture().Sample(points, rand.NewPCG(0x6d656d, 0x6f7279))
	values := mat.NewDense(points.RawMatrix().Rows, len(v.statement.names), nil)
	if err := v.graph.Values(values, points); err != nil {
		return nil, err
	}
	if err := v.statement.expand(memory, values); err == cubic.ErrRough {
		return nil, errors.New("the rows say too little about the parameters to be summed up; start with a larger batch")
	} else if err != nil {
		return nil, err
	}
	return memory, nil
}

// isNu marks the Student-t, whose likelihood less its log sigma is not concave.
func isNu(p family.Parameter) bool { return p.Name == "nu" }

// emptyMemory returns the memory of the statement's rows, as far as that needs no fit.
func (s *statement) emptyMemory() (*Memory, error) {
	form, err := s.form()
	m := &Memory{Link: s.Link, Form: form, Shared: s.sharedNames(), Rows: len(s.Y)}
	for _, l := range s.levels {
		m.Levels = append(m.Levels, l.labels)
	}
	fixed, isScale := s.fixedOwn(), map[string]bool{}
	for _, p := range s.Family.Own {
		if _, isFixed := fixed[s.ownName(p)]; !isFixed {
			m.Own = append(m.Own, s.ownName(p))
		}
		isScale[s.ownName(p)] = true
	}
	for _, name := range s.scaleNames() {
		isScale[name] = true
	}
	m.Locations = slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return isScale[name] })
	if count := len(m.Locations) + len(m.Own); count > cubic.MaxDim {
		return nil, fmt.Errorf("the model has %d coefficients and effects, and a memory holds at most %d; fit all the rows together", count, cubic.MaxDim)
	}
	if s.Earlier != nil {
		m.Exact, m.Misfit, m.Rows = s.Earlier.Exact, s.Earlier.Misfit, m.Rows+s.Earlier.Rows
	}
	if s.Family.HasSigma() && !slices.ContainsFunc(s.Family.Own, isNu) && slices.Contains(m.Own, s.ownName(s.Family.Own[0])) {
		m.Origin = make([]float64, len(m.Locations))
		for i, y := range s.Y {
			if (s.Censored == nil || !s.Censored[i]) && (y != 0 || s.Family.Support != family.ZeroOrPositives) {
				m.Exact += s.weight(i)
			}
		}
	}
	return m, err
}

// fixedOwn returns the values of the family's parameters that their priors fix, by name.
func (s *statement) fixedOwn() map[string]float64 {
	fixed := map[string]float64{}
	for _, p := range s.priors[len(s.Prefixes())*len(s.coefficientNames())+len(s.cutNames()):][:len(s.Family.Own)] {
		if p.Prior.Kind == prior.Fixed {
			fixed[p.Name] = p.Prior.Scale
		}
	}
	return fixed
}

// featuresAt returns the memory's features at draws of the statement's named values.
func (s *statement) featuresAt(m *Memory, draws *mat.Dense) (*mat.Dense, error) {
	b := model.New()
	features, _ := m.features(s.Regression, b.Vector("_values", len(s.names), model.Flat()), s.names)
	b.Derive("features", features)
	toFeatures, err := b.Build()
	if err != nil {
		return nil, err
	}
	at := mat.NewDense(draws.RawMatrix().Rows, features.Len(), nil)
	return at, toFeatures.Values(at, draws)
}

// strain returns that of the earlier rows' expansion at draws of the statement's named values, or 1 if there are no such rows.
func (s *statement) strain(draws *mat.Dense) (float64, error) {
	if s.Earlier == nil {
		return 1, nil
	}
	at, err := s.featuresAt(s.Earlier, draws)
	if err != nil {
		return 0, err
	}
	return s.Earlier.expansion.Strain(at), nil
}

// drift returns a sentence if a fit with these points lies too far from the remembered one for the memory to hold there.
func (v *variant) drift(points *mat.Dense) ([]string, error) {
	const tolerable = 0.15 // nats of added misfit, which move a mean by up to about as many sds
	if v.statement.Earlier == nil {
		return nil, nil
	}
	values := mat.NewDense(points.RawMatrix().Rows, len(v.statement.names), nil)
	if err := v.graph.Values(values, points); err != nil {
		return nil, err
	}
	strain, err := v.statement.strain(values)
	if err != nil || v.statement.Earlier.Misfit*(strain-1) < tolerable {
		return nil, err
	}
	return []string{"the new rows disagree with the remembered ones, and move the fit beyond where the memory is accurate; fit all the rows together"}, nil
}

// expand completes a memory, from draws of the statement's named values.
func (s *statement) expand(m *Memory, draws *mat.Dense) error {
	places := placesOf(s.names)
	for j := range m.Origin {
		m.Origin[j] = stat.Mean(mat.Col(nil, places[m.Locations[j]], draws), nil)
	}
	at, err := s.featuresAt(m, draws)
	if err != nil {
		return err
	}
	strain, err := s.strain(draws)
	if err != nil {
		return err
	}

	b := model.New()
	values, names := m.values(s.Regression, b.Vector("_features", at.RawMatrix().Cols, model.Flat())), slices.Concat(m.Locations, m.Own)
	_, unexpanded := m.features(s.Regression, values, names)
	if b.AddLogDensity(unexpanded.Neg()); s.Earlier != nil {
		b.AddLogDensity(s.Earlier.logLikelihood(s.Regression, values, names))
	}
	for _, p := range s.Family.Own {
		if value, isFixed := s.fixedOwn()[s.ownName(p)]; isFixed {
			values, names = model.Stack(values, model.Const(value)), append(names, s.ownName(p))
		}
	}
	likelihood, err := s.observeValues(b, values, names)
	if err != nil {
		return err
	}
	var exact []float64
	if m.expansion, exact, err = cubic.Fit(likelihood.LogDensity, at); err != nil {
		return err
	}
	expanded := make([]float64, len(exact))
	m.expansion.LogDensity(expanded, nil, at)
	m.Terms, m.Misfit = m.expansion.Terms, math.Hypot(min(strain*m.Misfit, cubic.Hopeless), cubic.Misfit(exact, expanded))
	if m.Constant = (floats.Sum(exact) - floats.Sum(expanded)) / float64(len(exact)); !dense.Finite(m.Constant + m.Misfit) {
		return cubic.ErrRough
	}
	return nil
}

// recall readies a statement of later rows, whose groups know the earlier levels.
func (s *statement) recall() (*variant, error) {
	m := s.Earlier
	var f form
	if err := json.Unmarshal(m.Form, &f); err != nil || f.Coordinates == nil || m.expansion == nil {
		return nil, errors.New("the memory is empty or damaged")
	}
	places := placesOf(s.names)
	switch shared := s.sharedNames(); {
	case f.Family != s.Family.Name || m.Link != s.Link:
		return nil, fmt.Errorf("the memory is of the %s family with the %s link, not the %s with the %s", f.Family, m.Link, s.Family.Name, s.Link)
	case !slices.Equal(shared, m.Shared):
		return nil, fmt.Errorf("the memory has the parameters %s, and these rows have %s", abridged(m.Shared), abridged(shared))
	case !f.Coordinates.suit(s.Regression), len(m.ownParameters(s.Regression)) != len(m.Own),
		slices.ContainsFunc(m.Locations, func(name string) bool { _, ok := places[name]; return !ok }):
		return nil, errors.New("the memory is damaged: its coordinates or levels do not match its parameters")
	}
	var err error
	if s.priors, err = s.choosePriors(f.Coordinates, 0); err != nil {
		return nil, err
	}
	for j, p := range s.priors[:min(len(s.priors), len(f.Defaults))] {
		if f.Defaults[j] == "" && !p.given {
			return nil, PriorError{fmt.Errorf("%s was given a prior for the earlier rows, so it needs one for these", p.Name)}
		}
	}
	if len(s.fixedOwn())+len(m.Own) < len(s.Family.Own) {
		return nil, PriorError{errors.New("a parameter that was fixed for the earlier rows must stay fixed")}
	}
	return s.restored(m.Form)
}
