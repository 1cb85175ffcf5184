package posteriordb

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

// All returns the eleven posteriors. Each has the parameters of its Stan program,
// with no reparameterisation or sufficient statistics.
func All() []Posterior {
	return []Posterior{
		{"eight_schools_noncentered", "eight_schools", "eight_schools_noncentered", schoolsNonCentred},
		{"eight_schools_centered", "eight_schools", "eight_schools_noncentered", schoolsCentred},
		{"earn_height", "earnings", "earn_height", earnings},
		{"kidscore_interaction", "kidiq", "kidscore_interaction", kidScore},
		{"kilpisjarvi", "kilpisjarvi_mod", "kilpisjarvi", kilpisjarvi},
		{"logmesquite", "mesquite", "logmesquite", mesquite},
		{"arK", "arK", "arK", autoregression},
		{"garch11", "garch", "garch11", garch},
		{"low_dim_gauss_mix", "low_dim_gauss_mix", "low_dim_gauss_mix", gaussianMixture},
		{"diamonds", "diamonds", "diamonds", diamonds},
		{"gp_pois_regr", "gp_pois_regr", "gp_pois_regr", poissonProcess},
	}
}

func schoolsNonCentred(b *model.Builder, d *Fields) {
	y := d.Vector("y")
	mu := b.Scalar("mu", model.Normal(0, 5))
	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
	theta := b.Derive("theta", mu.Add(tau.Mul(b.Vector("_t", len(y), model.Normal(0, 1)))))
	b.Observe("y", y, model.Normal(theta, d.Vector("sigma")))
}

func schoolsCentred(b *model.Builder, d *Fields) {
	y := d.Vector("y")
	mu := b.Scalar("mu", model.Normal(0, 5))
	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
	theta := b.Vector("theta", len(y), model.Normal(mu, tau))
	b.Observe("y", y, model.Normal(theta, d.Vector("sigma")))
}

// regress writes a linear regression with flat priors on the coefficients.
func regress(b *model.Builder, y []float64, x *mat.Dense, sigmaPrior model.Dist) {
	beta := b.Vector("beta", x.RawMatrix().Cols, model.Flat())
	sigma := b.Scalar("sigma", sigmaPrior, model.Positive())
	b.Observe("y", y, model.Normal(model.MatMul(x, beta), sigma))
}

func earnings(b *model.Builder, d *Fields) {
	regress(b, d.Vector("earn"), Design(d.Vector("height")), model.Flat())
}

func kidScore(b *model.Builder, d *Fields) {
	x := Design(d.Vector("mom_hs"), d.Vector("mom_iq"), nil)
	for i := range x.RawMatrix().Rows {
		x.Set(i, 3, x.At(i, 1)*x.At(i, 2))
	}
	regress(b, d.Vector("kid_score"), x, model.Cauchy(0, 2.5))
}

func mesquite(b *model.Builder, d *Fields) {
	x := Design(d.Log("diam1"), d.Log("diam2"), d.Log("canopy_height"), d.Log("total_height"), d.Log("density"), d.Vector("group"))
	regress(b, d.Log("weight"), x, model.Flat())
}

func kilpisjarvi(b *model.Builder, d *Fields) {
	alpha := b.Scalar("alpha", model.Normal(d.Number("pmualpha"), d.Number("psalpha")))
	beta := b.Scalar("beta", model.Normal(d.Number("pmubeta"), d.Number("psbeta")))
	sigma := b.Scalar("sigma", model.Flat(), model.Positive())
	b.Observe("y", d.Vector("y"), model.Normal(alpha.Add(beta.Mul(d.Vector("x"))), sigma))
}

func autoregression(b *model.Builder, d *Fields) {
	y, order := d.Vector("y"), int(d.Number("K"))
	if d.missing != "" {
		return
	}
	lags := mat.NewDense(len(y)-order, order, nil)
	lags.Apply(func(t, k int, _ float64) float64 { return y[order+t-k-1] }, lags)
	alpha := b.Scalar("alpha", model.Normal(0, 10))
	beta := b.Vector("beta", order, model.Normal(0, 10))
	sigma := b.Scalar("sigma", model.Cauchy(0, 2.5), model.Positive())
	b.Observe("y", y[order:], model.Normal(model.MatMul(lags, beta).Add(alpha), sigma))
}

func garch(b *model.Builder, d *Fields) {
	y := d.Vector("y")
	mu := b.Scalar("mu", model.Flat())
	alpha0 := b.Scalar("alpha0", model.Flat(), model.Positive())
	alpha1 := b.Scalar("alpha1", model.Flat(), model.Between(0, 1))
	beta1 := b.Scalar("beta1", model.Flat(), model.Between(0, model.Const(1).Sub(alpha1)))
	shock := mu.Sub(y).Square().Mul(alpha1).Add(alpha0)
	variance := []model.Expr{model.Const(d.Number("sigma1")).Square()}
	for t := range len(y) - 1 {
		variance = append(variance, shock.At(t).Add(beta1.Mul(variance[t])))
	}
	b.Observe("y", y, model.Normal(mu, model.Stack(variance...).Sqrt()))
}

func gaussianMixture(b *model.Builder, d *Fields) {
	mu := b.Vector("mu", 2, model.Normal(0, 2), model.Ordered())
	sigma := b.Vector("sigma", 2, model.Normal(0, 2), model.Positive())
	theta := b.Scalar("theta", model.Beta(5, 5))
	b.Observe("y", d.Vector("y"), model.Mixture(model.Stack(theta, model.Const(1).Sub(theta)),
		model.Normal(mu.At(0), sigma.At(0)), model.Normal(mu.At(1), sigma.At(1))))
}

func diamonds(b *model.Builder, d *Fields) {
	y, all := d.Vector("Y"), d.Vector("X")
	if d.missing != "" {
		return
	}
	columns := len(all)/len(y) - 1
	x, mean := mat.NewDense(len(y), columns, nil), make([]float64, columns)
	for i := range y {
		floats.AddScaled(mean, 1/float64(len(y)), all[i*(columns+1)+1:][:columns])
	}
	for i := range y {
		floats.SubTo(x.RawRowView(i), all[i*(columns+1)+1:][:columns], mean)
	}
	slopes := b.Vector("b", columns, model.Normal(0, 1))
	intercept := b.Scalar("Intercept", model.StudentT(3, 8, 10))
	sigma := b.Scalar("sigma", model.StudentT(3, 0, 10), model.Positive())
	b.Observe("Y", y, model.Normal(model.MatMul(x, slopes).Add(intercept), sigma))
}

func poissonProcess(b *model.Builder, d *Fields) {
	x := d.Vector("x")
	exponent := mat.NewDense(len(x), len(x), nil)
	exponent.Apply(func(i, j int, _ float64) float64 { return -(x[i] - x[j]) * (x[i] - x[j]) / 2 }, exponent)
	rho := b.Scalar("rho", model.Gamma(25, 4))
	alpha := b.Scalar("alpha", model.Normal(0, 2), model.Positive())
	u := b.Vector("_u", len(x), model.Normal(0, 1))
	covariance := rho.Pow(-2).Mul(exponent).Exp().Mul(alpha.Square()).Add(model.Identity(len(x)).Mul(1e-10))
	f := b.Derive("f", model.MatMul(covariance.Cholesky(), u))
	b.Observe("k", d.Vector("k"), model.PoissonLog(f))
}
