package glmv1

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

const intercept = "(Intercept)"

// spec is a regression with the scales of its data, a prior for every parameter, and its layout.
type spec struct {
	Regression
	layout
	family    family
	intercept bool
	// centre and spread standardise the columns. Without an intercept the centres are zero.
	centre, spread []float64
	// level and unit are a typical value and spread of the linear predictor, less the offset.
	level, unit float64
	terms       []*term

	// priors covers the intercept, the columns, the family's parameters and the groups' sds, in that order.
	priors []NamedPrior
	// centredPrior says that the intercept's prior applies at the columns' centres, not at zero.
	centredPrior bool
	names        []string
}

func newSpec(r Regression) (*spec, error) {
	s := &spec{Regression: r, family: family(r.Family), intercept: !r.NoIntercept}
	if _, known := ownParameters[s.family]; !known {
		return nil, fmt.Errorf("the first release had no %s family", r.Family)
	}
	if s.fixedEffects() == 0 && len(s.Groups) == 0 {
		return nil, errors.New("the model has no intercept, no columns and no groups")
	}
	s.measureColumns()
	s.measureResponse()
	for j, name := range s.Names {
		if !dense.Finite(s.spread[j]) {
			return nil, fmt.Errorf("the values of %s are too large to square; rescale them", name)
		}
	}
	if !dense.Finite(s.level + s.unit) {
		return nil, errors.New("the response or the offset is too large; rescale it")
	}
	s.setDefaultPriors()
	if err := s.overridePriors(); err != nil {
		return nil, err
	}
	for _, p := range s.priors {
		s.names = append(s.names, p.Name)
	}
	for k, g := range s.Groups {
		s.addTerm(g, s.priors[len(s.priors)-len(s.Groups)+k].Prior)
	}
	s.layOut()
	return s, nil
}

// addTerm numbers a grouping's labels in order of first appearance.
func (s *spec) addTerm(g Group, prior Prior) {
	t, seen := &term{place: len(s.terms), index: make([]int, len(g.Labels)), prior: prior}, map[string]int{}
	for i, label := range g.Labels {
		if _, ok := seen[label]; !ok {
			seen[label], s.names = len(seen), append(s.names, g.Name+"["+label+"]")
		}
		t.index[i] = seen[label]
	}
	t.levels, s.terms = len(seen), append(s.terms, t)
}

func (s *spec) columns() int         { return len(s.Names) }
func (s *spec) weight(i int) float64 { return valueAt(s.Weights, i, 1) }
func (s *spec) trials(i int) float64 { return valueAt(s.Trials, i, 1) }
func (s *spec) offset(i int) float64 { return valueAt(s.Offset, i, 0) }

func valueAt(x []float64, i int, absent float64) float64 {
	if x == nil {
		return absent
	}
	return x[i]
}

// firstSlope is the place of the first column's coefficient among the parameters.
func (s *spec) firstSlope() int {
	if s.intercept {
		return 1
	}
	return 0
}

func (s *spec) fixedEffects() int { return s.firstSlope() + s.columns() }

// measure returns the weighted centres and spreads of the vectors that row gives.
func (s *spec) measure(width int, row func(i int) []float64) (centre, spread []float64) {
	centre, spread = make([]float64, width), make([]float64, width)
	var total float64
	for i := range s.Y {
		w := s.weight(i)
		if w == 0 {
			continue
		}
		total += w
		share := w / total
		for j, v := range row(i) {
			step := v - centre[j]
			if s.intercept {
				centre[j] += share * step
			}
			spread[j] += w * step * (v - centre[j])
		}
	}
	for j, squares := range spread {
		spread[j] = cmp.Or(math.Sqrt(squares/total), math.Abs(centre[j]), 1)
	}
	return centre, spread
}

func (s *spec) measureColumns() {
	if s.columns() > 0 {
		s.centre, s.spread = s.measure(s.columns(), s.X.RawRowView)
	}
}

func (s *spec) measureResponse() {
	one := make([]float64, 1)
	if s.family.identityLink() {
		centre, spread := s.measure(1, func(i int) []float64 { one[0] = s.Y[i] - s.offset(i); return one })
		s.level, s.unit = centre[0], spread[0]
		return
	}
	s.unit = 1
	if !s.intercept {
		return
	}
	centre, _ := s.measure(1, func(i int) []float64 { one[0] = s.offset(i); return one })
	if s.level = 0 - centre[0]; s.family.logitLink() {
		return
	}
	var count, exposure float64
	for i, y := range s.Y {
		if w := s.weight(i); w > 0 {
			count += w * y
			exposure += w * math.Exp(s.offset(i)-centre[0])
		}
	}
	s.level += math.Log(max(count, 0.5) / exposure)
}

// setDefaultPriors gives each parameter a weak prior in the data's units. The
// numbers are rounded, so that the printed prior is the one in use.
func (s *spec) setDefaultPriors() {
	const width = 2.5
	if s.intercept {
		sd := rounded(width*s.unit, 3)
		digits := 3 + int(math.Ceil(math.Log10(max(math.Abs(s.level)/sd, 1))))
		p := NamedPrior{Name: intercept, Prior: Prior{normalPrior, 1, rounded(s.level, digits), sd}}
		if s.centredPrior = true; s.columns() > 0 {
			p.Note = "at the columns' means"
		}
		s.priors = append(s.priors, p)
	}
	for j, name := range s.Names {
		s.priors = append(s.priors, NamedPrior{Name: name, Prior: Prior{normalPrior, 1, 0, rounded(width*s.unit/s.spread[j], 3)}})
	}
	scale := Prior{exponentialPrior, 1, 0, 1 / rounded(1/s.unit, 3)}
	own := map[string]Prior{sigma: scale, nu: {gammaPrior, 2, 0, 10}, dispersion: {logNormalPrior, 2, 0, math.Exp(1)}}
	for _, name := range s.family.parameters() {
		p := NamedPrior{Name: name, Prior: own[name]}
		if slices.Contains(s.Names, name) {
			p.Name = "(" + name + ")"
		}
		s.priors = append(s.priors, p)
	}
	for _, g := range s.Groups {
		s.priors = append(s.priors, NamedPrior{Name: "sd(" + g.Name + ")", Prior: scale})
	}
}

func rounded(v float64, digits int) float64 {
	r, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return r
}

func (s *spec) overridePriors() error {
	unused := maps.Clone(s.Priors)
	for i := range s.priors {
		name, positive := s.priors[i].Name, i >= s.fixedEffects()
		p := s.Priors[name]
		delete(unused, name)
		if i >= s.firstSlope() && !positive {
			p = cmp.Or(p, s.Coefficients)
		}
		if p.Kind == defaultPrior {
			continue
		}
		if s.priors[i] = (NamedPrior{Name: name, Prior: p}); positive && !slices.Contains(positiveKinds, p.Kind) {
			s.priors[i].Note = "above zero"
		}
		s.centredPrior = s.centredPrior && i > 0
	}
	if len(unused) > 0 {
		return fmt.Errorf("there are priors for %s, which are not parameters", strings.Join(slices.Sorted(maps.Keys(unused)), ", "))
	}
	return nil
}
