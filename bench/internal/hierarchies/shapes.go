package hierarchies

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/model"
)

const funnelDim, funnelSD = 100, 3.0

// funnel is Neal's: v ~ N(0, 3) and x ~ N(0, exp(v/2)).
func funnel(b *model.Builder, _ *fields) {
	v := b.Scalar("v", model.Normal(0, funnelSD))
	b.Vector("x", funnelDim-1, model.Normal(0, v.Div(2).Exp()))
}

// funnelReference finds the upper quartile q of x from E Φ(q exp(-v/2)) = 3/4, by bisection.
func funnelReference(*fields) (Reference, error) {
	v := distuv.Normal{Sigma: funnelSD}
	low, high := 0.0, 10.0
	for high-low > 1e-9 {
		q := (low + high) / 2
		below := func(at float64) float64 { return v.Prob(at) * distuv.UnitNormal.CDF(q*math.Exp(-at/2)) }
		if quad.Fixed(below, -8*funnelSD, 8*funnelSD, 200, nil, 0) < 0.75 {
			low = q
		} else {
			high = q
		}
	}
	r := Reference{{Name: "v", Scale: funnelSD}}
	for i := 1; i < funnelDim; i++ {
		r = append(r, Marginal{Name: fmt.Sprintf("x[%d]", i), ByQuartiles: true, Scale: 2 * low / normalIQR})
	}
	return r, nil
}

// volatilityData draws 3,000 returns from the volatility model.
func volatilityData(Sources) (dataSet, error) {
	const mu, phi, sigma = -1, 0.95, 0.25
	random := rand.New(rand.NewPCG(1, 3000))
	y := make([]float64, 3000)
	h := mu + sigma/math.Sqrt(1-phi*phi)*random.NormFloat64()
	for t := range y {
		y[t] = math.Exp(h/2) * random.NormFloat64()
		h = mu + phi*(h-mu) + sigma*random.NormFloat64()
	}
	return parse(json.Marshal(map[string]any{"N": len(y), "y": y}))
}

// volatility has returns whose log variance h is a stationary AR(1) process, centred
// (Kim, Shephard and Chib, 1998). The priors are those of Stan's User's Guide.
func volatility(b *model.Builder, d *fields) {
	y := d.Vector("y")
	n := len(y)
	mu, phi, sigma := b.Scalar("mu", model.Cauchy(0, 10)), b.Scalar("phi", model.Uniform(-1, 1)), halfCauchy(b, "sigma", 5)
	h := b.Vector("h", n, model.Flat())
	b.AddLogDensity(model.Normal(mu, sigma.Div(model.Const(1).Sub(phi.Square()).Sqrt())).LogProb(h.At(0)))
	b.AddLogDensity(model.Normal(mu.Add(phi.Mul(h.Slice(0, n-1).Sub(mu))), sigma).LogProb(h.Slice(1, n)))
	b.Observe("y", y, model.Normal(0, h.Div(2).Exp()))
}

// horseshoe is a linear regression under the regularised horseshoe of Piironen and
// Vehtari (2017), not centred. A third of the coefficients are expected to matter, and
// the slab is a Student-t with 4 degrees of freedom and scale 2.
func horseshoe(b *model.Builder, d *fields) {
	y, k := d.Vector("y"), int(d.Number("K"))
	alpha, sigma := b.Scalar("alpha", model.Normal(0, 5)), b.Scalar("sigma", model.Exponential(1))
	tau := halfCauchy(b, "tau", sigma.Mul(0.5/math.Sqrt(float64(len(y)))))
	slab := b.Scalar("c2", model.InverseGamma(2, 8))
	local := tau.Mul(b.Vector("lambda", k, model.Cauchy(0, 1), model.Positive()))
	scale := local.Div(local.Square().Div(slab).Add(1).Sqrt())
	beta := b.Derive("beta", scale.Mul(b.Vector("_z", k, model.Normal(0, 1))))
	b.Observe("y", y, model.Normal(alpha.Add(model.MatMul(model.Const(d.Vector("X")).Reshape(len(y), k), beta)), sigma))
}
