package truth

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// standard returns n standard normal coordinates.
func standard(n int) Case {
	return Case{Dim: n, Quantities: slices.Repeat([]Quantity{normalQuantity(0, 1)}, n), logProb: func(grad, z []float64) float64 {
		for j := range grad {
			grad[j] = -z[j]
		}
		return -floats.Dot(z, z)/2 - float64(n)*logRoot2Pi
	}}
}

// student is the multivariate t with an identity scale matrix.
func student(dim int, nu float64) Case {
	power := (nu + float64(dim)) / 2
	constant := lgamma(power) - lgamma(nu/2) - float64(dim)/2*math.Log(nu*math.Pi)
	return Case{Dim: dim, Quantities: slices.Repeat([]Quantity{studentQuantity(0, 1, nu)}, dim), logProb: func(grad, z []float64) float64 {
		square := floats.Dot(z, z)
		for j := range grad {
			grad[j] = -2 * power * z[j] / (nu + square)
		}
		return constant - power*math.Log1p(square/nu)
	}}
}

// blob is a weighted normal density with independent coordinates.
type blob struct {
	weight   float64
	mean, sd []float64
}

// blobs returns the mixture of at most 24 parts, whose weights it scales to sum to 1.
func blobs(parts ...blob) Case {
	c, total := Case{Dim: len(parts[0].mean)}, 0.0
	for _, p := range parts {
		total += p.weight
	}
	for j := range c.Dim {
		q := fromMoments(func(k float64) (sum float64) {
			for _, p := range parts {
				sum += p.weight / total * normalMoment(p.mean[j], p.sd[j]*p.sd[j], k)
			}
			return sum
		})
		q.CDF = func(x float64) (sum float64) {
			for _, p := range parts {
				sum += p.weight / total * normalQuantity(p.mean[j], p.sd[j]).CDF(x)
			}
			return sum
		}
		c.Quantities = append(c.Quantities, q)
	}
	constants := make([]float64, len(parts))
	for i, p := range parts {
		constants[i] = math.Log(p.weight / total)
		for _, sd := range p.sd {
			constants[i] -= math.Log(sd) + logRoot2Pi
		}
	}
	c.logProb = func(grad, z []float64) float64 {
		var storage [24]float64
		logs := append(storage[:0], constants...)
		for i, p := range parts {
			for j, x := range z {
				u := (x - p.mean[j]) / p.sd[j]
				logs[i] -= u * u / 2
			}
		}
		logp := floats.LogSumExp(logs)
		clear(grad)
		for i := 0; i < len(parts) && grad != nil; i++ {
			p, share := parts[i], math.Exp(logs[i]-logp)
			for j, x := range z {
				grad[j] -= share * (x - p.mean[j]) / (p.sd[j] * p.sd[j])
			}
		}
		return logp
	}
	return c
}

// relabelled is the equal mixture of every order of the groups. A group has a mean and
// an sd for each of several vectors, which follow one another in the coordinates.
func relabelled(groups []blob) Case {
	var parts []blob
	var permute func(fixed int)
	permute = func(fixed int) {
		if fixed == len(groups) {
			part := blob{weight: 1}
			for vector := range groups[0].mean {
				for _, g := range groups {
					part.mean, part.sd = append(part.mean, g.mean[vector]), append(part.sd, g.sd[vector])
				}
			}
			parts = append(parts, part)
		}
		for i := fixed; i < len(groups); i++ {
			groups[fixed], groups[i] = groups[i], groups[fixed]
			permute(fixed + 1)
			groups[fixed], groups[i] = groups[i], groups[fixed]
		}
	}
	permute(0)
	return blobs(parts...)
}

// mirror is a, b ~ N(0, priorSD), where observed ~ N(ab, noise). Given a, b integrates
// out in closed form, and b has the same marginal as a.
func mirror(priorSD, observed, noise float64) Case {
	prior, likelihood := normalCurve(0, priorSD), normalCurve(observed, noise)
	g := integrate(product(prior, func(a float64) (float64, float64) {
		return normalCurve(0, math.Hypot(noise, a*priorSD))(observed)
	}), 0, priorSD, 12*priorSD+math.Sqrt(observed))
	return Case{Dim: 2, Quantities: []Quantity{g.quantity(), g.quantity()}, logProb: func(grad, z []float64) float64 {
		la, sa := prior(z[0])
		lb, sb := prior(z[1])
		ly, sy := likelihood(z[0] * z[1])
		if grad != nil {
			grad[0], grad[1] = sa+sy*z[1], sb+sy*z[0]
		}
		return la + lb + ly - g.logZ
	}}
}

// banana is x ~ N(0, 1), y ~ N(bend·(x² - 1), 1).
func banana(bend float64) Case {
	variance := 1 + 2*bend*bend
	y := Quantity{SD: math.Sqrt(variance), Kurtosis: 3 + 48*math.Pow(bend, 4)/(variance*variance)}
	return Case{Dim: 2, Quantities: []Quantity{normalQuantity(0, 1), y}, logProb: func(grad, z []float64) float64 {
		x, off := z[0], z[1]-bend*(z[0]*z[0]-1)
		if grad != nil {
			grad[0], grad[1] = -x+2*bend*x*off, -off
		}
		return -(x*x+off*off)/2 - 2*logRoot2Pi
	}}
}

// funnel is v ~ N(0, spread), and n of x ~ N(0, exp(v)).
func funnel(n int, spread float64) Case {
	x := Quantity{SD: math.Exp(spread * spread), Kurtosis: 3 * math.Exp(4*spread*spread)}
	prior := normalCurve(0, spread)
	return Case{Dim: 1 + n, Quantities: append([]Quantity{normalQuantity(0, spread)}, slices.Repeat([]Quantity{x}, n)...),
		logProb: func(grad, z []float64) float64 {
			logp, slope := prior(z[0])
			precision := math.Exp(-2 * z[0])
			square := precision * floats.Dot(z[1:], z[1:])
			if grad != nil {
				grad[0] = slope - float64(n) + square
				floats.ScaleTo(grad[1:], -precision, z[1:])
			}
			return logp - square/2 - float64(n)*(z[0]+logRoot2Pi)
		}}
}

// ring has the density exp(-(r - 1)²/(2·thickness²)) at distance r from the origin of the plane.
func ring(thickness float64) Case {
	radial := normalCurve(1, thickness)
	g := integrate(func(r float64) (float64, float64) {
		logp, _ := radial(r)
		return logp + math.Log(2*math.Pi*max(r, 0)), 0
	}, 1, thickness, 12*thickness)
	x := fromMoments(func(k float64) float64 {
		return [...]float64{0, 1.0 / 2, 0, 3.0 / 8}[int(k)-1] * g.expect(func(r float64) float64 { return math.Pow(r, k) })
	})
	return Case{Dim: 2, Quantities: []Quantity{x, x}, logProb: func(grad, z []float64) float64 {
		r := math.Hypot(z[0], z[1])
		logp, slope := radial(r)
		if grad != nil {
			floats.ScaleTo(grad, slope/max(r, 1e-300), z)
		}
		return logp - g.logZ
	}}
}

// dirichlet is in the log ratios of the shares to the last.
func dirichlet(alpha []float64) Case {
	total := floats.Sum(alpha)
	c, constant := Case{Dim: len(alpha) - 1}, lgamma(total)
	for _, a := range alpha {
		c.Quantities, constant = append(c.Quantities, betaQuantity(a, total-a)), constant-lgamma(a)
	}
	logSum := func(z []float64) float64 {
		rest := floats.LogSumExp(z)
		return rest - logLogistic(rest)
	}
	c.logProb = func(grad, z []float64) float64 {
		norm := logSum(z)
		for j := range grad {
			grad[j] = alpha[j] - total*math.Exp(z[j]-norm)
		}
		return constant + floats.Dot(alpha[:c.Dim], z) - total*norm
	}
	c.values = func(dst, z []float64) {
		norm := logSum(z)
		for j, v := range z {
			dst[j] = math.Exp(v - norm)
		}
		dst[c.Dim] = math.Exp(-norm)
	}
	return c
}

// regression is a conjugate linear model: 1/σ² ~ Gamma(ν/2, ν/2), and coefficients
// N(mean, σ·scale). Its coordinates are log σ and the coefficients.
func regression(nu float64, means []float64, scale float64) Case {
	n, shape := float64(len(means)), nu/2
	sigma := fromMoments(func(k float64) float64 { return math.Pow(shape, k/2) * gammaRatio(shape, -k/2) })
	c := Case{Dim: 1 + len(means), Quantities: []Quantity{sigma}}
	for _, m := range means {
		c.Quantities = append(c.Quantities, studentQuantity(m, scale, nu))
	}
	constant := math.Ln2 + shape*math.Log(shape) - lgamma(shape) - n*(math.Log(scale)+logRoot2Pi)
	c.logProb = func(grad, z []float64) float64 {
		precision, square := math.Exp(-2*z[0]), nu
		for j, m := range means {
			u := (z[1+j] - m) / scale
			if square += u * u; grad != nil {
				grad[1+j] = -precision * u / scale
			}
		}
		if grad != nil {
			grad[0] = precision*square - nu - n
		}
		return constant - (nu+n)*z[0] - precision*square/2
	}
	c.values = func(dst, z []float64) {
		copy(dst, z)
		dst[0] = math.Exp(z[0])
	}
	return c
}

// autoregression is a stationary series of unit variance, with its sum and the exp of its last value.
func autoregression(n int, rho float64) Case {
	step := 1 - rho*rho
	c := standard(n)
	c.logProb = func(grad, z []float64) float64 {
		square := z[0] * z[0]
		if grad != nil {
			grad[0] = -z[0]
		}
		for t := 1; t < n; t++ {
			shock := z[t] - rho*z[t-1]
			if square += shock * shock / step; grad != nil {
				grad[t] = -shock / step
				grad[t-1] += rho * shock / step
			}
		}
		return -square/2 - float64(n)*logRoot2Pi - float64(n-1)*math.Log(step)/2
	}
	variance := float64(n)
	for lag := 1; lag < n; lag++ {
		variance += 2 * float64(n-lag) * math.Pow(rho, float64(lag))
	}
	return c.with(normalQuantity(0, math.Sqrt(variance)), floats.Sum).
		with(logNormalQuantity(0, 1), func(x []float64) float64 { return math.Exp(x[n-1]) })
}

// arms is the rates of two binomial arms under flat priors, their difference and their ratio.
func arms(successesA, trialsA, successesB, trialsB float64) Case {
	a1, a0, b1, b0 := 1+successesA, 1+trialsA-successesA, 1+successesB, 1+trialsB-successesB
	c := join(beta(a1, a0), beta(b1, b0))
	ratio := fromMoments(func(k float64) float64 { return betaMoment(b1, b0, k) * betaMoment(a1, a0, -k) })
	return c.with(difference(c.Quantities[1], c.Quantities[0]), func(x []float64) float64 { return x[1] - x[0] }).
		with(ratio, func(x []float64) float64 { return x[1] / x[0] })
}

// nonlinear is the regression y[i] ~ N(a·shape(θ, i), noise), with a ~ N(0, amplitudeSD)
// and θ ~ N(mean, sd). Given θ the amplitude a is normal, so one quadrature gives the truth.
// shape returns its value and its slope in θ.
func nonlinear(y []float64, noise, amplitudeSD, mean, sd float64, shape func(theta float64, i int) (f, slope float64)) Case {
	prior, amplitudePrior := normalCurve(mean, sd), normalCurve(0, amplitudeSD)
	logProb := func(grad, z []float64) float64 {
		logp, thetaSlope := prior(z[0])
		ofAmplitude, amplitudeSlope := amplitudePrior(z[1])
		for i, observed := range y {
			f, slope := shape(z[0], i)
			u := (observed - z[1]*f) / noise
			logp, thetaSlope, amplitudeSlope = logp-u*u/2, thetaSlope+u/noise*z[1]*slope, amplitudeSlope+u/noise*f
		}
		if grad != nil {
			grad[0], grad[1] = thetaSlope, amplitudeSlope
		}
		return logp + ofAmplitude
	}
	given := func(theta float64) (mean, variance float64) {
		precision := 1 / (amplitudeSD * amplitudeSD)
		for i, observed := range y {
			f, _ := shape(theta, i)
			precision, mean = precision+f*f/(noise*noise), mean+f*observed/(noise*noise)
		}
		return mean / precision, 1 / precision
	}
	g := integrate(func(theta float64) (float64, float64) {
		m, v := given(theta)
		return logProb(nil, []float64{theta, m}) + math.Log(v)/2 + logRoot2Pi, 0
	}, mean, sd, 9*sd)
	amplitude := fromMoments(func(k float64) float64 {
		return g.expect(func(theta float64) float64 {
			m, v := given(theta)
			return normalMoment(m, v, k)
		})
	})
	return Case{Dim: 2, Quantities: []Quantity{g.quantity(), amplitude}, logProb: func(grad, z []float64) float64 { return logProb(grad, z) - g.logZ }}
}

// normalMoment returns a normal's k-th moment about zero, for k from 1 to 4.
func normalMoment(mean, variance, k float64) float64 {
	m, v := mean, variance
	return [...]float64{m, m*m + v, m*m*m + 3*m*v, m*m*m*m + 6*m*m*v + 3*v*v}[int(k)-1]
}
