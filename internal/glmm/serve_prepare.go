package glmm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/condense"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/posterior"
)

// ServeOptions say what a [Server] predicts.
type ServeOptions struct {
	// Level is the probability in an interval, and Seed fixes the noise and the effects of new levels.
	Level float64
	Seed  uint64
	// Levels has the labels of each group, and SmoothColumns the width of each smooth.
	Levels        [][]string
	SmoothColumns []int
	// Population says that the outline lacks the fit's groups on purpose.
	Population bool
}

// NewServer prepares a fit for the regression with this outline, which needs no rows.
func NewServer(outline *Regression, fit *posterior.Compact, o ServeOptions) (*Server, error) {
	level, err := CheckLevel(o.Level)
	if err != nil {
		return nil, err
	}
	draws, summary := fit.Draws(), fit.Summary()
	p := &preparation{
		Server:  &Server{Regression: outline, level: level, seed: o.Seed, meanFactor: absent},
		values:  draws.Values,
		summary: summary.Estimates, places: placesOf(draws.Names), used: make([]bool, len(draws.Names)),
		means: map[int]float64{}, rng: rand.New(rand.NewPCG(o.Seed, 0x7365727665)),
	}
	p.addCoefficients(o.SmoothColumns)
	shared := len(p.all.columns)
	for _, prefix := range outline.Prefixes() {
		p.groups = append(p.groups, nil)
		for k := range outline.Groups {
			p.addGroup(prefix, &outline.Groups[k], o.Levels[k])
		}
	}
	var own [][]float64
	for _, parameter := range outline.Family.Own {
		own = append(own, p.drawsOf(outline.ownName(parameter)))
	}
	if err := p.check(draws.Names, o.Population); err != nil {
		return nil, err
	}
	p.centre()
	if factors := outline.Family.MeanFactors(own); factors != nil {
		p.meanFactor = p.add(factors, isUnstable(factors))
	}
	p.all.draws = draws.Len()
	p.noise = outline.Family.NewNoise(own, p.all.draws, true, p.rng)
	p.condense(shared)
	s := p.Server
	s.scratch.New = func() any { return s.newScratch() }
	return s, nil
}

// preparation gathers a server's columns from a fit.
type preparation struct {
	*Server
	values  *mat.Dense
	summary []posterior.Estimate
	places  map[string]int
	used    []bool
	// means has the fit's own mean of each column that is a parameter.
	means   map[int]float64
	missing []string
	rng     *rand.Rand
}

// drawsOf returns a copy of a parameter's draws.
func (p *preparation) drawsOf(name string) []float64 {
	j, ok := p.places[name]
	if p.used[j] = p.used[j] || ok; !ok {
		p.missing = append(p.missing, name)
	}
	return mat.Col(nil, j, p.values)
}

// add appends a column, and returns its place.
func (p *preparation) add(draws []float64, unstable bool) int {
	p.all.columns, p.unstable = append(p.all.columns, draws), append(p.unstable, unstable)
	return len(p.unstable) - 1
}

func (p *preparation) addParameter(name string) {
	e := p.summary[p.places[name]]
	p.means[p.add(p.drawsOf(name), e.Unstable)] = e.Mean
}

// addCoefficients adds those of each linear predictor, and the cut points.
func (p *preparation) addCoefficients(smoothColumns []int) {
	for _, prefix := range p.Prefixes() {
		for _, name := range p.coefficientNames() {
			p.addParameter(prefix + name)
		}
		p.slopes = append(p.slopes, len(p.all.columns)-len(p.Names))
		for k, smooth := range p.Smooths {
			p.drawsOf(prefix + sdName(smooth.Name))
			for _, label := range SmoothLabels(smoothColumns[k]) {
				p.addParameter(prefix + LevelName(smooth.Name, label))
			}
		}
	}
	p.cuts = len(p.all.columns)
	for _, name := range p.cutNames() {
		p.addParameter(name)
	}
}

// addGroup adds the effects of each level, and before them those of a new one. Its standard normals lie on
// a grid of quantiles, in random order.
func (p *preparation) addGroup(prefix string, g *Group, labels []string) {
	stems, n := g.Effects(), p.values.RawMatrix().Rows
	var sds, correlations, normals [][]float64
	for _, stem := range stems {
		sds = append(sds, p.drawsOf(prefix+sdName(stem)))
		grid := make([]float64, n)
		for s, rank := range p.rng.Perm(n) {
			grid[s] = distuv.UnitNormal.Quantile((float64(rank) + 0.5) / float64(n))
		}
		normals = append(normals, grid)
	}
	for _, name := range g.correlationNames() {
		correlations = append(correlations, p.drawsOf(prefix+name))
	}
	served := servedGroup{effects: len(stems), first: len(p.all.columns) + len(stems), factor: covarianceFactor(sds, correlations)}
	for j, row := range served.factor {
		effect := make([]float64, n)
		for m, entries := range row {
			for s, entry := range entries {
				effect[s] += entry * normals[m][s]
			}
		}
		floats.AddConst(-floats.Sum(effect)/float64(n), effect)
		p.add(effect, p.summary[p.places[prefix+sdName(stems[j])]].Unstable)
	}
	for _, label := range labels {
		for _, stem := range stems {
			p.addParameter(prefix + LevelName(stem, label))
		}
	}
	if len(g.Names) == 0 {
		served.wild = served.isWild([]float64{1}, make([]float64, n))
	}
	last := &p.groups[len(p.groups)-1]
	*last = append(*last, served)
}

// covarianceFactor returns the draws of diag(sd)·L by rows, where L is the Cholesky factor of the
// correlations. Without correlations, the entries off the diagonal are nil.
func covarianceFactor(sds, correlations [][]float64) [][][]float64 {
	factor := make([][][]float64, len(sds))
	for j := range factor {
		factor[j] = make([][]float64, j+1)
		for m := range factor[j] {
			if m == j || correlations != nil {
				factor[j][m] = make([]float64, len(sds[0]))
			}
		}
	}
	lower := mat.NewDense(len(sds), len(sds), nil)
	for s := range sds[0] {
		for j := range factor {
			row := lower.RawRowView(j)[:j+1]
			for m := 0; m < j && correlations != nil; m++ {
				row[m] = (correlations[j*(j-1)/2+m][s] - floats.Dot(row[:m], lower.RawRowView(m)[:m])) / lower.At(m, m)
				factor[j][m][s] = sds[j][s] * row[m]
			}
			row[j] = math.Sqrt(max(1-floats.Dot(row[:j], row[:j]), 1e-16))
			factor[j][j][s] = sds[j][s] * row[j]
		}
	}
	return factor
}

// check returns an error unless the fit had all that was asked of it, and nothing else.
func (p *preparation) check(names []string, population bool) error {
	if p.missing != nil {
		return fmt.Errorf("the fit has no parameter %q for these columns and groups and the %s family; it has %s", p.missing[0], p.Family.Name, abridged(names))
	}
	for j, name := range names {
		ofGroup := strings.HasSuffix(name, "]") || strings.Contains(name, "sd(") || strings.Contains(name, "cor(")
		if !p.used[j] && !(population && ofGroup) {
			return fmt.Errorf("the fit has a parameter %q, which matches no column or group of the new rows, nor the %s family", name, p.Family.Name)
		}
	}
	return nil
}

// centre moves the parameters' draws to the means of the whole fit, which rest on more draws. It moves
// all or none, so that the errors of correlated parameters go on cancelling.
func (p *preparation) centre() {
	for j, mean := range p.means {
		if p.unstable[j] || !dense.Finite(mean) {
			return
		}
	}
	for j, mean := range p.means {
		column := p.all.columns[j]
		floats.AddConst(-mean, column)
		floats.AddConst(mean-floats.Sum(column)/float64(len(column)), column)
	}
}

// condense sets the few draws that give a mean. Every column keeps its covariance with the first shared ones
// and the mean factor, and a level's effects keep theirs with one another.
func (p *preparation) condense(shared int) {
	const least, perAnchor = 128, 3
	if p.Link == family.Identity || len(p.all.columns) == 0 {
		p.few = table{draws: 1}
		for _, column := range p.all.columns {
			p.few.columns = append(p.few.columns, []float64{floats.Sum(column) / float64(len(column))})
		}
		return
	}
	anchors := slices.Clone(p.all.columns[:max(shared, 1)])
	if p.meanFactor != absent {
		anchors = append(anchors, p.all.columns[p.meanFactor])
	}
	groups, slopes := slices.Concat(p.groups...), 0
	for _, g := range groups {
		slopes = max(slopes, g.effects-1) // which act as further anchors
	}
	n := max(least, perAnchor*(len(anchors)+slopes)+7) &^ 7
	if p.few = p.all; 4*n > 3*p.all.draws {
		return
	}
	matcher := condense.NewMatcher(anchors, n)
	p.few = table{draws: n}
	storage := make([]float64, 0, n*len(p.all.columns)) // in one piece, for the cache
	for j := 0; j < len(p.all.columns); j = len(p.few.columns) {
		together := 1
		for _, g := range groups {
			if g.first-g.effects <= j && j != p.meanFactor {
				together = g.effects
			}
		}
		for _, few := range matcher.Match(p.all.columns[j:][:together]) {
			storage = append(storage, few...)
			p.few.columns = append(p.few.columns, storage[len(storage)-n:])
		}
	}
}
