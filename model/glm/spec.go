package glm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// spec is a checked regression: its data, their scales, and a prior for every parameter.
type spec struct {
	Data
	family    Family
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

// term is one grouping's set of intercepts.
type term struct {
	levels int
	index  []int // each row's level
	prior  Prior // of the sd
}

func newSpec(family Family, data Data, options *Options) (*spec, error) {
	if err := data.checkForFitting(family); err != nil {
		return nil, err
	}
	s := &spec{Data: data, family: family, intercept: !options.NoIntercept}
	if s.fixedEffects() == 0 && len(s.Groups) == 0 {
		return nil, errors.New("glm: the model has no intercept, no columns and no groups")
	}
	s.measureColumns()
	s.measureResponse()
	for j, name := range s.columnNames() {
		if !isFinite(s.spread[j]) {
			return nil, fmt.Errorf("glm: the values of %s are too large to square; rescale them", name)
		}
	}
	if !isFinite(s.level + s.unit) {
		return nil, errors.New("glm: the response or the offset is too large; rescale it")
	}
	s.setDefaultPriors()
	if err := s.overridePriors(options); err != nil {
		return nil, err
	}

	for _, p := range s.priors {
		s.names = append(s.names, p.Name)
	}
	for k, g := range s.Groups {
		labels, index := g.levels()
		s.terms = append(s.terms, &term{len(labels), index, s.priors[len(s.priors)-len(s.Groups)+k].Prior})
		for _, label := range labels {
			s.names = append(s.names, g.levelName(label))
		}
	}
	seen := make(map[string]bool, len(s.names))
	for _, name := range s.names {
		if name == "" {
			return nil, errors.New("glm: a column has no name")
		}
		if seen[name] {
			return nil, fmt.Errorf("glm: the name %q is used twice", name)
		}
		seen[name] = true
	}
	return s, nil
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
		p := NamedPrior{Name: Intercept, Prior: NormalPrior(rounded(s.level, digits), sd)}
		if s.centredPrior = true; s.columns() > 0 {
			p.Note = "at the columns' means"
		}
		s.priors = append(s.priors, p)
	}
	for j, name := range s.columnNames() {
		s.priors = append(s.priors, NamedPrior{Name: name, Prior: NormalPrior(0, rounded(width*s.unit/s.spread[j], 3))})
	}
	scale := ExponentialPrior(rounded(1/s.unit, 3))
	own := map[string]Prior{sigma: scale, nu: GammaPrior(2, 0.1), dispersion: LogNormalPrior(1, 2)}
	for _, name := range s.family.parameters() {
		s.priors = append(s.priors, NamedPrior{Name: s.ownName(name), Prior: own[name]})
	}
	for _, g := range s.Groups {
		s.priors = append(s.priors, NamedPrior{Name: g.sdName(), Prior: scale})
	}
}

func rounded(v float64, digits int) float64 {
	r, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return r
}

func (s *spec) overridePriors(options *Options) error {
	var names []string
	for i := range s.priors {
		name, positive := s.priors[i].Name, i >= s.fixedEffects()
		names = append(names, name)
		p := options.Priors[name]
		if i >= s.firstSlope() && !positive {
			p = cmp.Or(p, options.Coefficients)
		}
		if err := p.check(positive); err != nil {
			return fmt.Errorf("glm: %s: %w", name, err)
		}
		if p.kind == defaultPrior {
			continue
		}
		if s.priors[i] = (NamedPrior{Name: name, Prior: p}); positive && p.kind < exponentialPrior {
			s.priors[i].Note = "above zero"
		}
		s.centredPrior = s.centredPrior && i > 0
	}
	for _, name := range slices.Sorted(maps.Keys(options.Priors)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("glm: there is a prior for %q, but the parameters are %s", name, abridged(names))
		}
	}
	return nil
}

// abridged lists names, leaving out the middle of a long list.
func abridged(names []string) string {
	const shown = 10
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"..."}, names[len(names)-shown:])
	}
	return strings.Join(names, ", ")
}
