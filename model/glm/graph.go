package glm

import (
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/model"
)

// graph writes a regression as a model. Its parameters are working coordinates:
// each coefficient and level is its conditional mean under the pilot's normal
// approximation, plus its conditional sd times a working coordinate. So a level
// with many rows is centred, one with few is non-centred, and the working
// coordinates are near independent standard normals whatever sigma and the sds are.
type graph struct {
	*pilot
	b *model.Builder
	// variance is the pilot's information in a row over the present one: 1 without a sigma.
	variance model.Expr
	// sd and ratio hold each term's sd, and the square of that over the pilot's.
	sd, ratio, levels map[*effect]model.Expr
}

func buildModel(p *pilot) (*model.Model, error) {
	g := &graph{
		pilot: p, b: model.New(), variance: model.Const(1),
		sd: map[*effect]model.Expr{}, ratio: map[*effect]model.Expr{}, levels: map[*effect]model.Expr{},
	}
	own := g.scales()
	p.integrateOuter()
	var block, shift model.Expr
	if p.size > 0 {
		shift = g.blockShift()
		block = shift.Add(p.block)
	}
	for _, e := range p.inner {
		g.levels[e] = block.Slice(e.first, e.first+e.levels)
	}
	for k, e := range p.outer {
		g.levels[e] = g.outerLevels(fmt.Sprint("_levels", k), e, shift)
	}

	reported, parts := g.coefficients(block)
	reported = append(reported, own...)
	for _, e := range p.effects {
		reported = append(reported, g.sd[e])
	}
	for _, e := range p.effects {
		g.b.AddLogDensity(model.Normal(0, g.sd[e]).LogProb(g.levels[e]))
		reported, parts = append(reported, g.levels[e]), append(parts, g.levels[e].Index(e.index))
	}
	g.b.Derive("parameters", model.Stack(reported...))

	eta := parts[0]
	for _, part := range parts[1:] {
		eta = eta.Add(part)
	}
	if p.Offset != nil {
		eta = eta.Add(p.Offset)
	}
	g.b.ObserveWeighted(response, p.Y, p.family.likelihood(eta, p.Trials, own), p.Weights)
	return g.b.Build()
}

// scales declares the positive parameters, and returns those of the family.
func (g *graph) scales() (own []model.Expr) {
	relative := func(name string, prior Prior, unit float64) model.Expr {
		if prior.kind == fixedPrior {
			return model.Const(prior.scale / unit)
		}
		return g.b.Scalar("_"+name, prior.inUnitsOf(unit), model.Positive())
	}
	for k, name := range g.family.parameters() {
		unit := g.noise
		if name == nu {
			unit = pilotDegrees
		}
		r := relative(name, g.priors[g.fixedEffects()+k].Prior, unit)
		if own = append(own, r.Mul(unit)); name == sigma {
			g.variance = r.Square()
		}
	}
	if g.family == StudentT { // a row's Fisher information is (nu+1)/((nu+3)·sigma²)
		g.variance = g.variance.Mul(own[1].Add(3).Div(own[1].Add(1))).Mul((pilotDegrees + 1.0) / (pilotDegrees + 3))
	}
	for k, e := range g.effects {
		r := relative(fmt.Sprint("sd", k), e.prior, e.sd)
		g.sd[e], g.ratio[e] = r.Mul(e.sd), r.Square()
	}
	return own
}

// conditional returns the normal variables, with the given precision and
// precision times mean, for which the standard normals in working stand.
func (g *graph) conditional(working, pull, precision model.Expr) model.Expr {
	g.b.AddLogDensity(precision.Log().Sum().Mul(-0.5))
	return pull.Add(working.Mul(precision.Sqrt())).Div(precision)
}

// blockShift returns the block less the pilot's estimate of it.
func (g *graph) blockShift() model.Expr {
	basis := g.newBasis()
	g.b.AddLogDensity(basis.logDet)
	working := g.b.Vector("_block", g.size, model.Flat())
	if basis.noise == nil {
		return model.MatMul(basis.directions, working)
	}
	dataVariance := g.variance.Mul(basis.noise)
	for k, e := range g.outer {
		dataVariance = dataVariance.Add(g.ratio[e].Mul(basis.outer[k]))
	}
	pull, precision := model.Const(basis.prior.pull), model.Const(basis.prior.share)
	add := func(s source, variance model.Expr) {
		pull, precision = pull.Add(model.Const(s.pull).Div(variance)), precision.Add(model.Const(s.share).Div(variance))
	}
	add(basis.data, dataVariance)
	for k, e := range g.inner {
		add(basis.inner[k], g.ratio[e])
	}
	return model.MatMul(basis.directions, g.conditional(working, pull, precision))
}

// outerLevels returns an outer term's intercepts, given the block's shift and any parent's intercepts.
func (g *graph) outerLevels(name string, e *effect, shift model.Expr) model.Expr {
	atPilot := make([]float64, e.levels)
	for level, v := range e.value {
		atPilot[level] = v * e.precision(level)
	}
	pull := model.Const(atPilot)
	if g.size > 0 {
		pull = pull.Sub(model.MatMul(e.cross, shift))
	}
	if e.parent != nil {
		pull = pull.Sub(g.levels[e.parent].Sub(e.parent.value).Index(e.parentOf).Mul(e.curvature))
	}
	precision := model.Const(e.curvature).Div(g.variance).Add(model.Const(1 / (e.sd * e.sd)).Div(g.ratio[e]))
	working := g.b.Vector(name, e.levels, model.Flat())
	if e == g.outer[len(g.outer)-1] && !g.family.identityLink() {
		working = g.skewed(working, g.skewness(e))
	}
	return g.conditional(working, pull.Div(g.variance), precision)
}

// skewed bends standard normals t into t + skew·(t² + 2)/6, which has about that
// skewness. Small skews in hundreds of levels would otherwise add up to ruin the
// importance weights. The parabola is eased into a hyperbola to keep it increasing.
func (g *graph) skewed(t model.Expr, skew []float64) model.Expr {
	root := t.Square().Add(4).Sqrt()
	bend := model.Const(skew).Mul(2.0 / 3)
	g.b.AddLogDensity(bend.Mul(t).Div(root).Log1p())
	return t.Add(bend.Mul(root.Sub(1.5)))
}

// coefficients returns the intercept and the slopes on the data's scale, and
// their parts of the linear predictor. It adds their priors.
func (g *graph) coefficients(block model.Expr) (reported, parts []model.Expr) {
	var slopes model.Expr
	if g.columns() > 0 {
		if g.slopes > 0 {
			slopes = block.Slice(g.firstSlope(), g.fixed).Div(g.spread)
		} else {
			slopes = g.wideSlopes().Div(g.spread)
		}
		g.b.AddLogDensity(model.Const(g.spread).Log().Sum().Neg())
		g.addPriors(slopes, g.priors[g.firstSlope():g.fixedEffects()])
		reported, parts = []model.Expr{slopes}, []model.Expr{model.MatMul(g.X, slopes)}
	}
	if !g.intercept {
		return reported, parts
	}
	centred := block.At(0)
	intercept := centred
	if g.columns() > 0 {
		intercept = centred.Sub(model.Dot(g.centre, slopes))
	}
	if g.centredPrior {
		g.addPriors(model.Stack(centred), g.priors[:1])
	} else {
		g.addPriors(model.Stack(intercept), g.priors[:1])
	}
	return slices.Insert(reported, 0, intercept), append(parts, intercept)
}

// wideSlopes returns the coefficients of standardised columns that are too many for the block.
func (g *graph) wideSlopes() model.Expr {
	var information float64
	for _, w := range g.information {
		information += w
	}
	pull, precision := make([]float64, g.columns()), make([]float64, g.columns())
	for j, spread := range g.spread {
		prior := g.priors[g.firstSlope()+j].Prior
		pull[j], precision[j] = prior.precision()*prior.location/spread, information+prior.precision()/(spread*spread)
	}
	return g.conditional(g.b.Vector("_slopes", g.columns(), model.Flat()), model.Const(pull), model.Const(precision))
}

// addPriors adds the priors of a vector's elements, those of one kind together.
func (g *graph) addPriors(x model.Expr, priors []NamedPrior) {
	for kind := normalPrior; kind < flatPrior; kind++ {
		var index []int
		var shape, location, scale []float64
		for j, p := range priors {
			if p := p.Prior; p.kind == kind {
				index, shape = append(index, j), append(shape, p.shape)
				location, scale = append(location, p.location), append(scale, p.scale)
			}
		}
		if index != nil {
			g.b.AddLogDensity(kind.dist(shape, location, scale).LogProb(x.Index(index)))
		}
	}
}
