package glmm

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/posterior"
)

// PredictOptions say how a [Predictor] draws.
type PredictOptions struct {
	// Draws is their number, and Seed fixes them.
	Draws int
	Seed  uint64
	// NewLevels accepts a label that the fit did not see, and draws its effects from the group's distribution.
	NewLevels bool
	// Population says that the rows lack the fit's groups on purpose, so that all their effects are zero.
	Population bool
}

// Predictor holds equally weighted draws of the parameters, matched by name to new rows. It is safe for concurrent use.
type Predictor struct {
	*Regression
	PredictOptions
	rows int

	values *mat.Dense
	picked []int // the row of values for each draw
	places map[string]int
	// draws holds those of every parameter that the rows need, by name.
	draws       map[string][]float64
	own         [][]float64
	meanFactors []float64
	// coefficients has, for each linear predictor, the draws of its intercept or nil, and of the slopes of X and of each smooth.
	coefficients [][][]float64
}

// NewPredictor matches the rows of r to a fit's draws. The Y of r only counts the rows.
func NewPredictor(r *Regression, draws *posterior.Draws, options PredictOptions) (*Predictor, error) {
	p := &Predictor{Regression: r, PredictOptions: options, values: draws.Values, places: placesOf(draws.Names), draws: map[string][]float64{}}
	var err error
	if p.rows, err = r.checkPredictors(); err != nil {
		return nil, err
	}
	p.picked = Resample(options.Draws, draws.Len(), draws.Weights, p.source("draws"))
	if err := p.match(draws.Names); err != nil {
		return nil, err
	}
	for _, own := range r.Family.Own {
		p.own = append(p.own, p.draws[r.ownName(own)])
	}
	p.meanFactors = r.Family.MeanFactors(p.own)
	for _, prefix := range r.Prefixes() {
		coefficients := [][]float64{p.draws[prefix+Intercept]}
		for _, name := range r.Names {
			coefficients = append(coefficients, p.draws[prefix+name])
		}
		for _, s := range r.Smooths {
			for _, label := range s.labels() {
				coefficients = append(coefficients, p.draws[prefix+LevelName(s.Name, label)])
			}
		}
		p.coefficients = append(p.coefficients, coefficients)
	}
	return p, nil
}

// Resample picks n of the rows in proportion to their weights, as [posterior.Draws.Resample] does. Nil weights are equal.
func Resample(n, rows int, weights []float64, src rand.Source) (picked []int) {
	numbers := mat.NewDense(rows, 1, nil)
	numbers.Apply(func(i, _ int, _ float64) float64 { return float64(i) }, numbers)
	byNumber := posterior.Draws{Names: []string{"row"}, Values: numbers, Weights: weights}
	for _, number := range byNumber.Resample(n, src).Column("row") {
		picked = append(picked, int(number))
	}
	return picked
}

// source returns the random numbers for one purpose, which depend on nothing else but the seed.
func (p *Predictor) source(purpose ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%#v", purpose)
	return rand.New(rand.NewPCG(p.Seed, hash.Sum64()))
}

// gather copies the draws of a parameter, and reports whether the fit has it.
func (p *Predictor) gather(name string) bool {
	j, ok := p.places[name]
	if ok && p.draws[name] == nil {
		raw, column := p.values.RawMatrix(), make([]float64, len(p.picked))
		for s, row := range p.picked {
			column[s] = raw.Data[row*raw.Stride+j]
		}
		p.draws[name] = column
	}
	return ok
}

// match gathers what the rows need, and checks that the fit holds nothing else but other levels.
func (p *Predictor) match(names []string) error {
	for _, name := range p.sharedNames() {
		if !p.gather(name) {
			return fmt.Errorf("the fit has no parameter %q for these columns and groups and the %s family; it has %s", name, p.Family.Name, abridged(names))
		}
	}
	var stems []string
	for _, prefix := range p.Prefixes() {
		for _, g := range p.Groups {
			levels := g.levels()
			for _, stem := range g.Effects() {
				stems = append(stems, prefix+stem+"[")
				for level, label := range levels.labels {
					if !p.gather(prefix+LevelName(stem, label)) && !p.NewLevels {
						return &DataError{slices.Index(levels.index, level), g.Name, false, fmt.Sprintf("the level %q was not in the fitted data", label)}
					}
				}
			}
		}
	}
	for _, name := range names {
		if !p.Population && p.draws[name] == nil && !slices.ContainsFunc(stems, func(stem string) bool { return strings.HasPrefix(name, stem) }) {
			return fmt.Errorf("the fit has a parameter %q, which matches no column or group of the new rows, nor the %s family", name, p.Family.Name)
		}
	}
	return nil
}

// Outcomes is the number of expected values that a row has: one for each class, or else one.
func (p *Predictor) Outcomes() int {
	if p.Family.Support.HasClasses() {
		return len(p.Classes)
	}
	return 1
}

// NewValues returns room for one row's draws of each outcome.
func (p *Predictor) NewValues() [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, p.Outcomes()*p.Draws), p.Draws))
}

// linear sets eta to the draws of row i's c-th linear predictor. It reports whether a new
// level's effects leave exp(eta) without a mean and an sd that could be vouched for.
func (p *Predictor) linear(eta []float64, i, c int, prefix string) (wild bool) {
	for s := range eta {
		eta[s] = p.offset(i)
	}
	add := func(x float64, draws []float64) {
		if x != 0 && draws != nil {
			simd.Automatic.Axpy(x, draws, eta)
		}
	}
	add(1, p.coefficients[c][0])
	slopes := p.coefficients[c][1:]
	addRow := func(x *mat.Dense) {
		for j := range columnsOf(x) {
			add(x.At(i, j), slopes[j])
		}
		slopes = slopes[columnsOf(x):]
	}
	addRow(p.X)
	for _, s := range p.Smooths {
		addRow(s.X)
	}
	for _, g := range p.Groups {
		stems := g.Effects()
		x := slices.Repeat([]float64{1}, len(stems))
		if len(g.Names) > 0 {
			copy(x[len(x)-len(g.Names):], g.X.RawRowView(i))
		}
		if p.draws[prefix+LevelName(stems[0], g.Labels[i])] == nil {
			wild = p.addNewLevel(eta, &g, prefix, g.Labels[i], x) || wild
		}
		for j, stem := range stems {
			add(x[j], p.draws[prefix+LevelName(stem, g.Labels[i])])
		}
	}
	return wild
}

// addNewLevel adds xᵀu to eta, where u = diag(sd)·L·e are the effects of a level that was not fitted.
// The standard normals e depend on the label alone, so rows of one new level share its effects.
func (p *Predictor) addNewLevel(eta []float64, g *Group, prefix, label string, x []float64) (wild bool) {
	var sds, correlations [][]float64
	for _, stem := range g.Effects() {
		sds = append(sds, p.draws[prefix+sdName(stem)])
	}
	for _, name := range g.correlationNames() {
		correlations = append(correlations, p.draws[prefix+name])
	}
	rng := p.source(prefix, g.Effects()[0], label)
	served := servedGroup{factor: covarianceFactor(sds, correlations)}
	for s := range eta {
		for m := range x {
			eta[s] += served.loading(x, m, s) * rng.NormFloat64()
		}
	}
	return p.Link == family.Log && served.isWild(x, make([]float64, len(eta)))
}

func isUnstable(draws []float64) bool {
	if !dense.Finite(simd.Automatic.Dot(draws, draws)) {
		return true
	}
	_, tail := moments.Classify(draws, nil)
	return tail.Unstable()
}

// invert sets values to the draws of the inverse link's value in row i, or of each class's probability.
func (p *Predictor) invert(values [][]float64, i int) (wild bool) {
	switch last := len(values) - 1; p.Family.Support {
	case family.OrderedClasses:
		p.linear(values[last], i, 0, "")
		for k, name := range p.cutNames() {
			floats.SubTo(values[k], p.draws[name], values[last])
		}
		p.orderedProbabilities(values)
	case family.Classes:
		for c, prefix := range p.Prefixes() {
			p.linear(values[c+1], i, c, prefix)
		}
		softmax(values, make([]float64, p.Draws))
	default:
		wild = p.linear(values[0], i, 0, "")
		p.Link.Invert(values[0])
	}
	return wild
}

// expect turns the inverse link's values in row i into the expected response.
func (p *Predictor) expect(values [][]float64, i int) {
	if p.meanFactors != nil {
		floats.Mul(values[0], p.meanFactors)
	}
	if p.Trials != nil {
		floats.Scale(p.Trials[i], values[0])
	}
}

// Row sets means to the draws of row i's expected outcomes, and observations, unless it is nil, to
// draws of a new observation. Its noise is independent of every other row's.
func (p *Predictor) Row(means [][]float64, observations []float64, i int) {
	if p.invert(means, i); observations != nil {
		p.Family.NewNoise(p.own, p.Draws, false, p.source("noise", i)).Observe(observations, means, p.trials(i))
	}
	p.expect(means, i)
}
