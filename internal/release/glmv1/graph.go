package glmv1

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

// graph writes a regression as a model whose parameters are the working coordinates.
type graph struct {
	*spec
	at *coordinates
	b  *model.Builder
	// variance is the pilot's information in a row over the present one: 1 without a sigma.
	variance model.Expr
	// sd and ratio hold each term's τ and (τ/τ̂)².
	sd, ratio, levels map[*term]model.Expr
}

func (s *spec) build(at *coordinates) (*Model, error) {
	g := &graph{
		spec: s, at: at, b: model.New(), variance: model.Const(1),
		sd: map[*term]model.Expr{}, ratio: map[*term]model.Expr{}, levels: map[*term]model.Expr{},
	}
	own := g.scales()
	var block, shift model.Expr
	if s.size > 0 {
		shift = g.blockShift()
		block = shift.Add(constant(at.Block))
	}
	for _, t := range s.innerTerms {
		g.levels[t] = block.Slice(t.first, t.first+t.levels)
	}
	for k, t := range s.outerTerms {
		g.levels[t] = g.outerLevels(fmt.Sprint("_levels", k), t, shift)
	}

	reported, parts := g.coefficients(block)
	reported = append(reported, own...)
	for _, t := range s.terms {
		reported = append(reported, g.sd[t])
	}
	for _, t := range s.terms {
		g.b.AddLogDensity(model.Normal(0, g.sd[t]).LogProb(g.levels[t]))
		reported, parts = append(reported, g.levels[t]), append(parts, g.levels[t].Index(t.index))
	}
	g.b.Derive("parameters", model.Stack(reported...))

	eta := parts[0]
	for _, part := range parts[1:] {
		eta = eta.Add(part)
	}
	if s.Offset != nil {
		eta = eta.Add(s.Offset)
	}
	g.b.ObserveWeighted("y", s.Y, s.family.likelihood(eta, s.Trials, own), s.Weights)
	built, err := g.b.Build()
	if err != nil {
		return nil, err
	}
	return &Model{built, s.names, s.priors, at}, nil
}

func constant(values []float64) model.Expr { return model.Const(values) }

// scales declares the positive parameters, and returns those of the family.
func (g *graph) scales() (own []model.Expr) {
	relative := func(name string, prior Prior, unit float64) model.Expr {
		if prior.Kind == fixedPrior {
			return model.Const(prior.Scale / unit)
		}
		return g.b.Scalar("_"+name, prior.inUnitsOf(unit), model.Positive())
	}
	for k, name := range g.family.parameters() {
		unit := float64(g.at.Noise)
		if name == nu {
			unit = pilotDegrees
		}
		r := relative(name, g.priors[g.fixedEffects()+k].Prior, unit)
		if own = append(own, r.Mul(unit)); name == sigma {
			g.variance = r.Square()
		}
	}
	if g.family == studentT { // a row's Fisher information is (nu+1)/((nu+3)·sigma²)
		g.variance = g.variance.Mul(own[1].Add(3).Div(own[1].Add(1))).Mul((pilotDegrees + 1.0) / (pilotDegrees + 3))
	}
	for k, t := range g.terms {
		sd := float64(g.at.Terms[k].SD)
		r := relative(fmt.Sprint("sd", k), t.prior, sd)
		g.sd[t], g.ratio[t] = r.Mul(sd), r.Square()
	}
	return own
}

// conditional returns gradient/precision + working/√precision, and adds the log Jacobian.
func (g *graph) conditional(working, gradient, precision model.Expr) model.Expr {
	g.b.AddLogDensity(precision.Log().Sum().Mul(-0.5))
	return gradient.Add(working.Mul(precision.Sqrt())).Div(precision)
}

// blockShift returns b - b̂, by the equations of [basis].
func (g *graph) blockShift() model.Expr {
	basis := g.at.Basis
	directions := mat.NewDense(g.size, g.size, basis.Directions)
	g.b.AddLogDensity(float64(basis.LogDet))
	working := g.b.Vector("_block", g.size, model.Flat())
	if !g.hasScales() {
		return model.MatMul(directions, working)
	}
	dataVariance := g.variance.Mul(constant(basis.Noise))
	for k, t := range g.outerTerms {
		dataVariance = dataVariance.Add(g.ratio[t].Mul(constant(basis.Outer[k])))
	}
	gradient, precision := constant(basis.Prior.Gradient), constant(basis.Prior.Precision)
	add := func(s source, variance model.Expr) {
		gradient, precision = gradient.Add(constant(s.Gradient).Div(variance)), precision.Add(constant(s.Precision).Div(variance))
	}
	add(basis.Data, dataVariance)
	for k, t := range g.innerTerms {
		add(basis.Inner[k], g.ratio[t])
	}
	return model.MatMul(directions, g.conditional(working, gradient, precision))
}

// outerLevels returns an outer term's levels u, given b - b̂ and the levels w of any parent.
// With the likelihood's curvatures c, their cross terms C with the block, and the variance v,
//
//	q = c/v + 1/τ²,   g = ((c + 1/τ̂²)·û - C·(b - b̂) - c·(w - ŵ)) / v.
func (g *graph) outerLevels(name string, t *term, shift model.Expr) model.Expr {
	at := g.at.Terms[t.place]
	priorPrecision := 1 / float64(at.SD*at.SD)
	atPilot := make([]float64, t.levels)
	for level, v := range at.Value {
		atPilot[level] = v * (at.Curvature[level] + priorPrecision)
	}
	gradient := constant(atPilot)
	if g.size > 0 {
		gradient = gradient.Sub(model.MatMul(mat.NewDense(t.levels, g.size, at.Cross), shift))
	}
	if t.parent != nil {
		moved := g.levels[t.parent].Sub(constant(g.at.Terms[t.parent.place].Value))
		gradient = gradient.Sub(moved.Index(t.parentOf).Mul(constant(at.Curvature)))
	}
	precision := constant(at.Curvature).Div(g.variance).Add(model.Const(priorPrecision).Div(g.ratio[t]))
	working := g.b.Vector(name, t.levels, model.Flat())
	if g.isSkewed(t) {
		working = g.skewed(working, at.Skewness)
	}
	return g.conditional(working, gradient.Div(g.variance), precision)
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
	gradient, precision := make([]float64, g.columns()), make([]float64, g.columns())
	for j, spread := range g.spread {
		prior := g.priors[g.firstSlope()+j].Prior
		gradient[j], precision[j] = prior.precision()*prior.Location/spread, float64(g.at.Information)+prior.precision()/(spread*spread)
	}
	return g.conditional(g.b.Vector("_slopes", g.columns(), model.Flat()), model.Const(gradient), model.Const(precision))
}

// addPriors adds the priors of a vector's elements, those of one kind together.
func (g *graph) addPriors(x model.Expr, priors []NamedPrior) {
	for _, kind := range lineKinds {
		var index []int
		var shape, location, scale []float64
		for j, p := range priors {
			if p := p.Prior; p.Kind == kind {
				index, shape = append(index, j), append(shape, p.Shape)
				location, scale = append(location, p.Location), append(scale, p.Scale)
			}
		}
		if index != nil {
			g.b.AddLogDensity(kind.dist(shape, location, scale).LogProb(x.Index(index)))
		}
	}
}
