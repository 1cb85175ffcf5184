package glmm

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/model"
)

// groupPart declares the k-th group's scales and effects, and returns its terms of the linear predictor.
//
// On the standardised columns a level's effects are u = F·e, where e is standard normal and
// F = diag(sd)·L is lower triangular, with L the Cholesky factor of the correlations.
func (g *graph) groupPart(k int) (terms []model.Expr) {
	group, at, levels := &g.Groups[k], &g.at.Groups[k], g.levels[k]
	count := len(group.Effects())
	factor := make([][]model.Expr, count) // F by rows, or only its diagonal
	for j := range factor {
		spread := at.spread(group, j)
		factor[j] = []model.Expr{g.scale(prior.Positive, g.at.Unit/2/spread).Mul(spread)}
	}
	if group.isCorrelated() {
		pairs := count * (count - 1) / 2
		lower := g.b.Matrix(g.name(pairs), count, count, model.LKJCholesky(g.nextPriors(pairs)[0].Prior.Shape), model.CorrCholesky())
		for j := 1; j < count; j++ {
			sd := factor[j][0]
			factor[j] = nil
			for m := range j + 1 {
				factor[j] = append(factor[j], sd.Mul(lower.At(j, m)))
			}
		}
	}
	effects := g.normalEffects(factor, len(levels.labels), at.Centred)

	var columns *mat.Dense
	if len(group.Names) > 0 {
		columns = at.apply(group.X)
	}
	first := count - len(group.Names)
	for j, u := range effects {
		term := u.Index(levels.index)
		if j >= first {
			term = term.Mul(mat.Col(nil, j-first, columns))
		}
		terms = append(terms, term)
	}
	g.reportGroup(group, at, factor, effects)
	return terms
}

// normalEffects declares vectors of the given length whose elements are jointly normal across the vectors, with
// the given factor of their covariance. Each of its rows ends on the diagonal, and may leave out zeros before.
func (g *graph) normalEffects(factor [][]model.Expr, length int, centred []bool) (effects []model.Expr) {
	var normals []model.Expr
	for j, row := range factor {
		for i := range length {
			g.effectsAt = append(g.effectsAt, g.dim+i)
		}
		diagonal, mean := row[len(row)-1], model.Const(0)
		for m, f := range row[:len(row)-1] {
			mean = mean.Add(f.Mul(normals[j-len(row)+1+m]))
		}
		if centred[j] {
			u := g.b.Vector(g.name(length), length, model.Flat()).Mul(g.at.Unit)
			g.b.AddLogDensity(model.Normal(mean, diagonal).LogProb(u))
			g.b.AddLogDensity(float64(length) * math.Log(g.at.Unit))
			effects, normals = append(effects, u), append(normals, u.Sub(mean).Div(diagonal))
		} else {
			e := g.b.Vector(g.name(length), length, model.Normal(0, 1))
			effects, normals = append(effects, e.Mul(diagonal).Add(mean)), append(normals, e)
		}
	}
	return effects
}

// reportGroup adds a group's sds, correlations and effects to the values, on the data's own scale. A slope
// is divided by its column's spread, and the intercept gives back each slope times its column's centre.
func (g *graph) reportGroup(group *Group, at *groupCoordinates, factor [][]model.Expr, effects []model.Expr) {
	count := len(effects)
	rows := make([]model.Expr, count) // of the factor on the data's scale
	for j := range rows {
		row := factor[j]
		for group.isCorrelated() && len(row) < count {
			row = append(row[:len(row):len(row)], model.Const(0))
		}
		spread := at.spread(group, j)
		rows[j], effects[j] = model.Stack(row...).Div(spread), effects[j].Div(spread)
	}
	for j, centre := range at.Centre {
		if centre != 0 {
			rows[0], effects[0] = rows[0].Sub(rows[j+1].Mul(centre)), effects[0].Sub(effects[j+1].Mul(centre))
		}
	}
	sds := make([]model.Expr, count)
	for j, row := range rows {
		if sds[j] = row.At(0); group.isCorrelated() {
			sds[j] = row.Square().Sum().Sqrt()
		}
	}
	g.scales, g.effects = append(g.scales, sds...), append(g.effects, effects...)
	for j := 1; j < count && group.isCorrelated(); j++ {
		for m := range j {
			g.scales = append(g.scales, model.Dot(rows[m], rows[j]).Div(sds[m].Mul(sds[j])))
		}
	}
}

// smoothPart declares the k-th smooth's sd and coefficients, and returns its term of the linear predictor.
func (g *graph) smoothPart(k int) model.Expr {
	s, sd := g.Smooths[k], g.scale(prior.Positive, g.at.Unit)
	width := columnsOf(s.X)
	information := make([]float64, width)
	if g.at.SmoothInformation != nil {
		information = g.at.SmoothInformation[k]
	}
	for j := range width {
		g.effectsAt = append(g.effectsAt, g.dim+j)
	}
	spread := sd.Square().Mul(information).Add(1).Sqrt() // of z under the prior
	coefficients := g.b.Vector(g.name(width), width, model.Normal(0, spread)).Mul(sd).Div(spread)
	g.scales, g.smooths = append(g.scales, sd), append(g.smooths, coefficients)
	return model.MatMul(s.X, coefficients)
}
