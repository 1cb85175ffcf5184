package hierarchies

import (
	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/model"
)

func halfNormal(b *model.Builder, name string, scale float64) model.Expr {
	return b.Scalar(name, model.Normal(0, scale), model.Positive())
}

func halfCauchy(b *model.Builder, name string, scale any) model.Expr {
	return b.Scalar(name, model.Cauchy(0, scale), model.Positive())
}

// pilots has two crossed effects, whose means only the priors tell apart.
func pilots(b *model.Builder, d *fields) {
	effect := func(name, field string) model.Expr {
		level, levels := d.Indices(field)
		mu := b.Scalar("mu_"+name, model.Normal(0, 1))
		sigma := b.Scalar("sigma_"+name, model.Uniform(0, 100))
		return b.Vector(name, levels, model.Normal(mu.Mul(10), sigma)).Index(level)
	}
	mean := effect("a", "group_id").Add(effect("b", "scenario_id"))
	b.Observe("y", d.Vector("y"), model.Normal(mean, b.Scalar("sigma_y", model.Uniform(0, 100))))
}

// sleepStudy has correlated intercepts and slopes, not centred.
func sleepStudy(b *model.Builder, d *fields) {
	subject, subjects := d.Indices("g")
	sd := model.Exponential(1.0 / 50)
	sigma, sigma0, sigma1 := b.Scalar("sigma", sd), b.Scalar("sigma_0", sd), b.Scalar("sigma_1", sd)
	beta := b.Vector("beta", 2, model.Normal(0, 500))
	lower := b.Matrix("_L", 2, 2, model.LKJCholesky(1), model.CorrCholesky())
	b.Derive("rho", lower.At(1, 0))
	correlated := model.MatMul(lower, b.Matrix("_z", 2, subjects, model.Normal(0, 1)))
	u0, u1 := b.Derive("u0", sigma0.Mul(correlated.Row(0))), b.Derive("u1", sigma1.Mul(correlated.Row(1)))
	intercept, slope := beta.At(0).Add(u0).Index(subject), beta.At(1).Add(u1).Index(subject)
	b.Observe("y", d.Vector("y"), model.Normal(intercept.Add(slope.Mul(d.Vector("x"))), sigma))
}

// radonMinnesota has centred intercepts.
func radonMinnesota(b *model.Builder, d *fields) {
	county, counties := d.Indices("county_idx")
	mu := b.Scalar("mu_alpha", model.Normal(0, 10))
	alpha := b.Vector("alpha", counties, model.Normal(mu, halfNormal(b, "sigma_alpha", 1)))
	beta := b.Vector("beta", 2, model.Normal(0, 10))
	mean := alpha.Index(county).Add(beta.At(0).Mul(d.Vector("log_uppm"))).Add(beta.At(1).Mul(d.Vector("floor_measure")))
	b.Observe("log_radon", d.Vector("log_radon"), model.Normal(mean, halfNormal(b, "sigma_y", 1)))
}

// election has five centred effects, crossed and nested, some of only four levels.
func election(b *model.Builder, d *fields) {
	black, female := d.Vector("black"), d.Vector("female")
	x := posteriordb.Design(black, female, d.Vector("v_prev_full"), nil)
	for i := range black {
		x.Set(i, 4, x.At(i, 1)*x.At(i, 2))
	}
	logit := model.MatMul(x, b.Vector("beta", 5, model.Normal(0, 100)))
	for i, field := range []string{"age", "edu", "age_edu", "state", "region_full"} {
		name := "abcde"[i : i+1]
		level, _ := d.Indices(field)
		sigma := b.Scalar("sigma_"+name, model.Uniform(0, 100))
		logit = logit.Add(b.Vector(name, int(d.Number("n_"+field)), model.Normal(0, sigma)).Index(level))
	}
	b.Observe("y", d.Vector("y"), model.BernoulliLogit(logit))
}

// nile is a centred random walk, with its data and priors multiplied by unit.
func nile(unit float64) func(*model.Builder, *fields) {
	return func(b *model.Builder, d *fields) {
		n := len(d.Vector("y"))
		sigma, tau := b.Scalar("sigma", model.Exponential(1/(200*unit))), b.Scalar("tau", model.Exponential(1/(100*unit)))
		level := b.Vector("level", n, model.Flat())
		b.AddLogDensity(model.Normal(1000*unit, 500*unit).LogProb(level.At(0)))
		b.AddLogDensity(model.Normal(level.Slice(0, n-1), tau).LogProb(level.Slice(1, n)))
		b.Observe("y", floats.ScaleTo(make([]float64, n), unit, d.Vector("y")), model.Normal(level, sigma))
	}
}

func nileNonCentred(b *model.Builder, d *fields) {
	y := d.Vector("y")
	sigma, tau := b.Scalar("sigma", model.Exponential(1.0/200)), b.Scalar("tau", model.Exponential(1.0/100))
	first := b.Scalar("_first", model.Normal(1000, 500))
	steps := tau.Mul(b.Vector("_steps", len(y)-1, model.Normal(0, 1)))
	b.Observe("y", y, model.Normal(b.Derive("level", model.Stack(first, steps).CumSum()), sigma))
}

// itemResponse is the two-parameter logistic model. y has a row for each item.
func itemResponse(b *model.Builder, d *fields) {
	items, people := int(d.Number("I")), int(d.Number("J"))
	theta := b.Vector("theta", people, model.Normal(0, halfCauchy(b, "sigma_theta", 2)))
	discrimination := b.Vector("a", items, model.LogNormal(0, halfCauchy(b, "sigma_a", 2)))
	difficulty := b.Vector("b", items, model.Normal(b.Scalar("mu_b", model.Normal(0, 5)), halfCauchy(b, "sigma_b", 2)))
	item, person := cells(items, people)
	logit := discrimination.Index(item).Mul(theta.Index(person).Sub(difficulty.Index(item)))
	b.Observe("y", d.Vector("y"), model.BernoulliLogit(logit))
}

// cells returns the row and the column of each element of a table that is stored by rows.
func cells(rows, cols int) (row, col []int) {
	for i := range rows * cols {
		row, col = append(row, i/cols), append(col, i%cols)
	}
	return row, col
}

// radonAll has independent intercepts and slopes, not centred.
func radonAll(b *model.Builder, d *fields) {
	county, counties := d.Indices("county_idx")
	effect := func(name string) model.Expr {
		sigma, mu := halfNormal(b, "sigma_"+name, 1), b.Scalar("mu_"+name, model.Normal(0, 10))
		return b.Derive(name, mu.Add(sigma.Mul(b.Vector("_z_"+name, counties, model.Normal(0, 1))))).Index(county)
	}
	mean := effect("alpha").Add(effect("beta").Mul(d.Vector("floor_measure")))
	b.Observe("log_radon", d.Vector("log_radon"), model.Normal(mean, halfNormal(b, "sigma_y", 1)))
}

// lsat is the Rasch model. culm counts the people up to each pattern of responses.
func lsat(b *model.Builder, d *fields) {
	items, patterns := int(d.Number("T")), d.Vector("response")
	var responses []float64
	people := 0
	for i, count := range d.Vector("culm") {
		for ; people < int(count) && (i+1)*items <= len(patterns); people++ {
			responses = append(responses, patterns[i*items:][:items]...)
		}
	}
	alpha := b.Vector("alpha", items, model.Normal(0, 100))
	theta := b.Vector("theta", people, model.Normal(0, 1))
	ability := halfNormal(b, "beta", 100).Mul(theta)
	person, item := cells(people, items)
	b.Observe("response", responses, model.BernoulliLogit(ability.Index(person).Sub(alpha.Index(item))))
}

// bym2 mixes independent effects with an intrinsic autoregression on a map, whose
// sum is held softly at zero (Riebler, Sørbye, Simpson and Rue, 2016).
func bym2(b *model.Builder, d *fields) {
	y := d.Vector("y")
	from, _ := d.Indices("node1")
	to, _ := d.Indices("node2")
	beta0, sigma, rho := b.Scalar("beta0", model.Normal(0, 1)), halfNormal(b, "sigma", 1), b.Scalar("rho", model.Beta(0.5, 0.5))
	theta, phi := b.Vector("theta", len(y), model.Normal(0, 1)), b.Vector("phi", len(y), model.Flat())
	b.AddLogDensity(phi.Index(from).Sub(phi.Index(to)).Square().Sum().Mul(-0.5))
	b.AddLogDensity(model.Normal(0, 0.001*float64(len(y))).LogProb(phi.Sum()))
	independent := sigma.Mul(model.Const(1).Sub(rho).Sqrt()).Mul(theta)
	spatial := sigma.Mul(rho.Div(d.Number("scaling_factor")).Sqrt()).Mul(phi)
	b.Observe("y", y, model.PoissonLog(beta0.Add(d.Log("E")).Add(independent).Add(spatial)))
}
