package targets

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Groups is a normal hierarchy whose posterior is known by quadrature over its one scale:
//
//	log τ ~ N(log Unit, 1), μ ~ N(0, 10·Unit), θ_j ~ N(μ, τ), y_j ~ N(θ_j, s_j)
//
// The s_j are near Unit. The coordinates are μ, log τ and then the θ_j or, if not
// Centred, the (θ_j - μ)/τ.
type Groups struct {
	Count int
	// Spread is the τ that generates the data, in Units. Near 0 the posterior is a funnel.
	Spread, Unit float64
	Centred      bool
}

const groupsMeanSD = 10

// Known returns the posterior, normalised, for data from a fixed seed.
func (g Groups) Known() Known {
	rng := rand.New(rand.NewPCG(uint64(g.Count), 3))
	s, y := uniforms(rng, g.Count, 0.5*g.Unit, 1.5*g.Unit), make([]float64, g.Count)
	for j := range y {
		y[j] = g.Unit*(3+g.Spread*rng.NormFloat64()) + s[j]*rng.NormFloat64()
	}
	k := Known{Name: "groups", Dim: g.Count + 2}
	var logZ float64
	k.Mean, k.SD, logZ = g.integrate(y, s)
	k.LogProb = func(grad, z []float64) float64 {
		if grad == nil {
			grad = make([]float64, len(z))
		}
		mu, tau, meanSD := z[0], math.Exp(z[1]), groupsMeanSD*g.Unit
		logp := logNormal(mu, meanSD) + logNormal(z[1]-math.Log(g.Unit), 1)
		grad[0], grad[1] = -mu/(meanSD*meanSD), math.Log(g.Unit)-z[1]
		for j, x := range z[2:] {
			if g.Centred {
				e, slope := (x-mu)/tau, (y[j]-x)/(s[j]*s[j])
				logp += logNormal(e, 1) - z[1] + logNormal(y[j]-x, s[j])
				grad[0], grad[1], grad[2+j] = grad[0]+e/tau, grad[1]+e*e-1, slope-e/tau
			} else {
				slope := (y[j] - mu - tau*x) / (s[j] * s[j])
				logp += logNormal(x, 1) + logNormal(y[j]-mu-tau*x, s[j])
				grad[0], grad[1], grad[2+j] = grad[0]+slope, grad[1]+slope*tau*x, slope*tau-x
			}
		}
		return logp - logZ
	}
	return k
}

func logNormal(x, sd float64) float64 { return -x*x/(2*sd*sd) - math.Log(sd) - logRoot2Pi }

// integrate sums over a grid of log τ, given which all else is jointly normal.
func (g Groups) integrate(y, s []float64) (mean, sd []float64, logZ float64) {
	const nodes, step = 1600, 0.01
	logMass, means, variances := make([]float64, nodes), make([][]float64, nodes), make([][]float64, nodes)
	for i := range nodes {
		offset := step * float64(i-nodes/2)
		tau, precision, sum := g.Unit*math.Exp(offset), math.Pow(groupsMeanSD*g.Unit, -2), 0.0
		for j := range y {
			precision, sum = precision+1/(s[j]*s[j]+tau*tau), sum+y[j]/(s[j]*s[j]+tau*tau)
		}
		mu := sum / precision
		logMass[i] = math.Log(step) + logNormal(offset, 1) + logNormal(mu, groupsMeanSD*g.Unit) - logNormal(0, 1/math.Sqrt(precision))
		means[i], variances[i] = []float64{mu, math.Log(tau)}, []float64{1 / precision, 0}
		for j := range y {
			logMass[i] += logNormal(y[j]-mu, math.Hypot(s[j], tau))
			// θ_j is w·y_j + (1 - w)·μ, plus noise of variance w·s_j².
			w := tau * tau / (tau*tau + s[j]*s[j])
			m, v := mu+w*(y[j]-mu), w*s[j]*s[j]+(1-w)*(1-w)/precision
			if !g.Centred {
				m, v = w*(y[j]-mu)/tau, (w*s[j]*s[j]+w*w/precision)/(tau*tau)
			}
			means[i], variances[i] = append(means[i], m), append(variances[i], v)
		}
	}
	logZ, mean, sd = floats.LogSumExp(logMass), make([]float64, g.Count+2), make([]float64, g.Count+2)
	for i, m := range means {
		floats.AddScaled(mean, math.Exp(logMass[i]-logZ), m)
	}
	for j := range sd {
		for i, m := range means {
			sd[j] += math.Exp(logMass[i]-logZ) * (variances[i][j] + (m[j]-mean[j])*(m[j]-mean[j]))
		}
		sd[j] = math.Sqrt(sd[j])
	}
	return mean, sd, logZ
}

// Autoregression returns a stationary AR(1) series of sd 1, whose precision is tridiagonal.
func Autoregression(dim int, rho float64) Known {
	k, noise := Known{Name: "autoregression", Dim: dim, Mean: make([]float64, dim), SD: make([]float64, dim)}, math.Sqrt(1-rho*rho)
	floats.AddConst(1, k.SD)
	k.LogProb = func(grad, z []float64) float64 {
		if grad == nil {
			grad = make([]float64, dim)
		}
		logp := logNormal(z[0], 1)
		grad[0] = -z[0]
		for t := 1; t < dim; t++ {
			e := z[t] - rho*z[t-1]
			logp += logNormal(e, noise)
			grad[t-1], grad[t] = grad[t-1]+rho*e/(noise*noise), -e/(noise*noise)
		}
		return logp
	}
	return k
}

// LogGammas returns independent logs of exponential variables. Each is a little skewed,
// so that importance weights from any normal collapse as the dimension grows.
func LogGammas(dim int) Known {
	const euler = 0.5772156649015329
	k := Known{Name: "log-gammas", Dim: dim, Mean: make([]float64, dim), SD: make([]float64, dim)}
	floats.AddConst(-euler, k.Mean)
	floats.AddConst(math.Pi/math.Sqrt(6), k.SD)
	k.LogProb = func(grad, z []float64) (logp float64) {
		for j, x := range z {
			if logp += x - math.Exp(x); grad != nil {
				grad[j] = 1 - math.Exp(x)
			}
		}
		return logp
	}
	return k
}
