package glmm

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/model"
)

// statement is a checked regression under one choice of priors and coordinates. It is immutable.
type statement struct {
	*Regression
	levels []levels // of each group
	names  []string
	priors []NamedPrior
	at     *coordinates
	// correction, if not nil, is a further term of the log likelihood, in the named values.
	correction func(values model.Expr) model.Expr
}

// graph writes a statement as a model. A point holds each linear predictor's coefficients, the cut
// points and the family's own parameters, then for each group and smooth its scales and its effects, and last any sparse columns' coefficients.
type graph struct {
	*statement
	b       *model.Builder
	without omission
	// queue holds the scales' priors that are yet to be used, and dim counts the coordinates so far.
	queue []NamedPrior
	dim   int

	// These are the reported values, in their order.
	coefficients, own, scales, smooths, effects []model.Expr
	// known is a part of the linear predictor that was taken off the response, or nil.
	known []float64
	// standardised is the matrix S, if it has been needed.
	standardised *mat.Dense

	// subjects are the quantities that have the first of priors, and located counts the coordinates behind them.
	subjects []model.Expr
	located  int
	// scaleAt gives the coordinate of each positive parameter and probability, and effectsAt those of the effects.
	scaleAt   []scalePlace
	effectsAt []int
}

// omission says which priors a graph leaves out, so that they can be tested against the data.
type omission int

const (
	nothing omission = iota
	// coefficientPriors also has the graph report the quantities that had them.
	coefficientPriors
	scalePriors
)

type scalePlace struct {
	NamedPrior
	coordinate int
}

func (s *statement) build(without omission) (*graph, *model.Model, error) {
	g := &graph{statement: s, b: model.New(), without: without}
	prefixes := s.Prefixes()
	width, cuts := len(s.at.Shift), len(s.cutNames())
	located := make([]model.Expr, len(prefixes)+1) // the coordinates of each linear predictor, and the cut points
	for c := 0; c < len(prefixes) && width > 0; c++ {
		located[c] = g.b.Vector(g.name(width), width, model.Flat())
	}
	if cuts > 0 {
		located[len(prefixes)] = g.b.Vector(g.name(cuts), cuts, model.Flat(), model.Ordered())
	}
	g.located, g.queue = g.dim, s.priors[g.dim:]
	for _, p := range s.Family.Own {
		if p.Name == family.Sigma {
			p.Typical = s.at.Noise
		}
		g.own = append(g.own, g.scale(p.Domain, p.Typical))
	}

	terms := make([][]model.Expr, len(prefixes))
	var slopes model.Expr
	for c := 0; c < len(prefixes) && width > 0; c++ {
		terms[c], slopes = g.fixedPart(located[c], s.priors[c*width:][:width])
	}
	in := family.Inputs{Link: s.Link, Trials: s.Trials, Own: g.own, Cuts: located[len(prefixes)]}
	if cuts > 0 {
		g.reportCuts(in.Cuts, slopes, s.priors[width:][:cuts])
	}
	for c := range prefixes {
		for k := range s.Groups {
			terms[c] = append(terms[c], g.groupPart(k)...)
		}
		for k := range s.Smooths {
			terms[c] = append(terms[c], g.smoothPart(k))
		}
	}
	if s.Sparse != nil {
		terms[0] = append(terms[0], g.sparsePart())
	}
	reported := slices.Concat(g.coefficients, g.own, g.scales, g.smooths, g.effects)
	if s.Earlier != nil {
		g.b.AddLogDensity(s.Earlier.logLikelihood(s.Regression, model.Stack(reported...), s.names))
	}
	if s.correction != nil {
		g.b.AddLogDensity(s.correction(model.Stack(reported...)))
	}
	if without == coefficientPriors {
		reported = append(g.subjects, model.Const(0))
	}
	g.b.Derive("parameters", model.Stack(reported...))

	observed := *s.Regression
	if g.known != nil {
		observed.Y, observed.Offset = floats.SubTo(make([]float64, len(s.Y)), s.Y, g.known), nil
	}
	observed.observe(g.b, terms, in)
	built, err := g.b.Build()
	return g, built, err
}

// observe states the likelihood, given the terms of each linear predictor but the offset.
func (r *Regression) observe(b *model.Builder, terms [][]model.Expr, in family.Inputs) {
	etas := []model.Expr{model.Const(make([]float64, len(r.Y)))}
	for _, parts := range terms {
		if r.Offset != nil {
			parts = append(parts, model.Const(r.Offset))
		}
		if len(parts) == 0 || r.Family.Support == family.Classes && len(r.Names)+len(r.Groups) == 0 {
			parts = append(parts, etas[0])
		}
		eta := parts[0]
		for _, part := range parts[1:] {
			eta = eta.Add(part)
		}
		etas = append(etas, eta)
	}
	if in.Eta = etas[1]; r.Family.Support == family.Classes {
		in.Eta = model.Stack(etas...).Reshape(len(etas), len(r.Y)).T()
	}
	distribution := r.Family.Likelihood(in)
	if slices.Contains(r.Censored, true) {
		distribution = model.Censored(distribution, r.Censored)
	}
	b.ObserveWeighted(Response, r.Y, distribution, r.Weights)
}

// name returns a name for the next n coordinates.
func (g *graph) name(n int) string {
	g.dim += n
	return fmt.Sprint("_", g.dim-n)
}

// nextPriors takes priors off the queue.
func (g *graph) nextPriors(n int) []NamedPrior {
	next := g.queue[:n]
	g.queue = g.queue[n:]
	return next
}

// fixedPart makes one linear predictor's intercept and slopes of their coordinates. It returns their terms, and the slopes on the data's scale.
func (g *graph) fixedPart(z model.Expr, priors []NamedPrior) (terms []model.Expr, slopes model.Expr) {
	at, width := g.at, len(priors)
	first := width - len(g.Names)
	step := g.whitened(z)
	b := step.Add(at.Shift)
	var byDefault, reported []model.Expr
	if len(g.Names) > 0 {
		plain := b.Slice(first, width).Div(at.Columns.Spread)
		slopes = g.unmixed(plain, b.Slice(first, width))
		byDefault, reported = []model.Expr{plain}, []model.Expr{slopes}
		g.b.AddLogDensity(model.Const(at.Columns.Spread).Log().Sum().Neg())
	}
	if first > 0 {
		intercept := b.At(0)
		if byDefault = slices.Insert(byDefault, 0, intercept); len(g.Names) > 0 {
			intercept = intercept.Sub(model.Dot(at.Columns.Centre, slopes))
		}
		reported = slices.Insert(reported, 0, intercept)
	}
	g.report(model.Stack(byDefault...), model.Stack(reported...), priors)

	if g.Link == family.Identity { // with the shift taken off the response, a huge level costs no digits
		g.takeOffShift()
		b = step
	}
	if first > 0 {
		terms = append(terms, b.At(0))
	}
	switch {
	case len(g.Names) == 0:
	case at.Columns.losesDigits():
		if g.standardised == nil {
			g.standardised = at.Columns.apply(g.X)
		}
		terms = slices.Insert(terms, 0, model.MatMul(g.standardised, b.Slice(first, width)))
	default: // this needs no copy of X
		perUnit := b.Slice(first, width).Div(at.Columns.Spread)
		constant := model.Dot(at.Columns.Centre, perUnit).Neg()
		if first > 0 {
			constant = constant.Add(terms[0])
		}
		terms = []model.Expr{model.MatMul(g.X, perUnit), constant}
	}
	return terms, slopes
}

// whitened returns the standardised coefficients less the shift, and adds the log determinant.
func (g *graph) whitened(z model.Expr) model.Expr {
	at := g.at
	if at.DataShares != nil {
		ratio := model.Const(at.Noise).Div(g.own[0]).Square()
		precision := ratio.Mul(at.DataShares).Add(model.Const(1).Sub(at.DataShares))
		g.b.AddLogDensity(precision.Log().Mul(-0.5))
		z = ratio.Sub(1).Mul(at.DataSlopes).Add(z.Mul(precision.Sqrt())).Div(precision)
	}
	if at.RowSpace != nil {
		z = at.RowSpace.apply(g.b, z, model.Const(at.Noise).Div(g.own[0]).Square())
	}
	g.b.AddLogDensity(at.LogDet)
	switch width, packed := z.Len(), at.Whitening; len(packed) {
	case width:
		return z.Mul(packed)
	case width * width:
		return model.MatMul(mat.NewDense(width, width, packed), z)
	default:
		w := mat.NewDense(width, width, nil)
		for j := range width {
			packed = packed[copy(w.RawRowView(j)[j:], packed):]
		}
		return model.MatMul(w, z)
	}
}

// unmixed returns the slopes of X, from those b of S and the same divided by the spreads.
func (g *graph) unmixed(plain, b model.Expr) model.Expr {
	mixed := g.at.Columns.mixedSlopes()
	if len(mixed) == 0 {
		return plain
	}
	rows, pick := mat.NewDense(len(mixed), b.Len(), nil), sequence(b.Len())
	for k, j := range slices.Sorted(maps.Keys(mixed)) {
		rows.SetRow(k, mixed[j])
		pick[j] = b.Len() + k
	}
	return model.Stack(plain, model.MatMul(rows, b)).Index(pick)
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// takeOffShift sets known to the offset plus the linear predictor at z = 0.
func (g *graph) takeOffShift() {
	shift, row := g.at.Shift, make([]float64, len(g.Names))
	g.known = make([]float64, len(g.Y))
	for i := range g.known {
		if len(row) > 0 {
			g.at.Columns.standardise(row, g.X.RawRowView(i))
		}
		for j, b := range shift[len(shift)-len(row):] {
			g.known[i] += float64(b * row[j]) // unfused, for the same bits on every machine
		}
		if g.known[i] += g.offset(i); g.hasIntercept() {
			g.known[i] += shift[0]
		}
	}
}

// reportCuts adds the cut points between ordered classes to the values, given those for the standardised columns.
func (g *graph) reportCuts(centred, slopes model.Expr, priors []NamedPrior) {
	reported := centred
	if len(g.Names) > 0 {
		reported = centred.Add(model.Dot(g.at.Columns.Centre, slopes))
	}
	orders, _ := math.Lgamma(float64(len(priors) + 1)) // equal priors give each order of the points the same mass
	g.b.AddLogDensity(orders)
	g.report(centred, reported, priors)
}

// report adds a vector of coefficients to the values, with their priors: the user's on them as they are
// reported, and the defaults on their counterparts. Either differs from the other by later terms alone,
// so the Jacobian is the same for any mix of the two.
func (g *graph) report(byDefault, reported model.Expr, priors []NamedPrior) {
	subjects, pick := byDefault, sequence(len(priors))
	for j, p := range priors {
		if p.given {
			pick[j] += len(pick)
		}
	}
	if slices.Max(pick) >= len(pick) {
		subjects = model.Stack(byDefault, reported).Index(pick)
	}
	g.coefficients, g.subjects = append(g.coefficients, reported), append(g.subjects, subjects)
	if g.without != coefficientPriors {
		g.addPriors(subjects, priors)
	}
}

// addPriors adds the priors, on the whole line, of a vector's elements.
func (g *graph) addPriors(subjects model.Expr, priors []NamedPrior) {
	for _, kind := range prior.OnLine {
		var index []int
		var shape, location, scale []float64
		for j, p := range priors {
			if p := p.Prior; p.Kind == kind {
				index, shape = append(index, j), append(shape, p.Shape)
				location, scale = append(location, p.Location), append(scale, p.Scale)
			}
		}
		if index != nil {
			g.b.AddLogDensity(kind.Dist(shape, location, scale).LogProb(subjects.Index(index)))
		}
	}
}

// scale declares the next positive parameter, as unit·exp(z), or the next probability, as logistic(z).
func (g *graph) scale(domain prior.Domain, unit float64) model.Expr {
	p := g.nextPriors(1)[0]
	if p.Prior.Kind == prior.Fixed {
		return model.Const(p.Prior.Scale)
	}
	g.scaleAt = append(g.scaleAt, scalePlace{p, g.dim})
	distribution := p.Prior.InUnitsOf(unit)
	if g.without == scalePriors {
		distribution = model.Flat()
	}
	if domain == prior.Probability {
		return g.b.Scalar(g.name(1), distribution, model.Between(0, 1))
	}
	return g.b.Scalar(g.name(1), distribution, model.Positive()).Mul(unit)
}
