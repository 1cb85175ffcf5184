package truth

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
)

// Kind is a family of cases, with parameters and a dimension drawn at random.
type Kind struct {
	Name string
	draw func(rng *rand.Rand) Case
}

// Draw returns the kind's case for a seed.
func (k Kind) Draw(seed uint64) Case {
	stream := fnv.New64()
	stream.Write([]byte(k.Name))
	return k.draw(rand.New(rand.NewPCG(seed, stream.Sum64())))
}

// normals returns n independent normal coordinates, each a few sds from zero.
func normals(rng *rand.Rand, n int) Case {
	return repeat(n, func() Case {
		sd := logUniform(rng, 0.1, 10)
		return normal(3*sd*rng.NormFloat64(), sd)
	})
}

// among puts c at a random place among normal coordinates, up to most dimensions in all.
func among(rng *rand.Rand, most int, c Case) Case {
	others := count(rng, c.Dim, most) - c.Dim
	before := rng.IntN(others + 1)
	return join(normals(rng, before), c, normals(rng, others-before))
}

// askew is like among, but half of the time c lies along no axis.
func askew(rng *rand.Rand, most int, c Case) Case {
	if rng.IntN(2) == 0 {
		return among(rng, most, c)
	}
	// Beyond this the fit has no whole covariance to match a turned one.
	const mostTurned = 200
	return join(c, standard(count(rng, c.Dim, min(most, mostTurned))-c.Dim)).mixed(rng)
}

func list(n int, next func() float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = next()
	}
	return x
}

// Kinds returns the kinds of the calibration, which lie in 1 to 500 dimensions.
func Kinds() []Kind {
	return []Kind{
		{"normal", func(r *rand.Rand) Case { return askew(r, 500, normals(r, 1)) }},
		{"autoregression", func(r *rand.Rand) Case { return autoregression(count(r, 2, 300), uniform(r, -0.5, 0.98)) }},
		{"log-normals", func(r *rand.Rand) Case {
			most := uniform(r, 0.2, 1.6)
			return repeat(count(r, 1, 500), func() Case { return logNormal(r.NormFloat64(), most*uniform(r, 0.3, 1)) })
		}},
		{"small counts", func(r *rand.Rand) Case {
			return repeat(count(r, 1, 8), func() Case { return gamma(logUniform(r, 0.3, 20), logUniform(r, 0.01, 100)) })
		}},
		{"many rates", func(r *rand.Rand) Case {
			return repeat(count(r, 10, 200), func() Case { return gamma(logUniform(r, 20, 1000), logUniform(r, 1, 100)) })
		}},
		{"two arms", func(r *rand.Rand) Case {
			n, rate := float64(count(r, 10, 5000)), logUniform(r, 0.01, 0.5)
			return arms(math.Round(n*rate), n, math.Round(n*rate*uniform(r, 0.5, 1.5)), n)
		}},
		{"shares", func(r *rand.Rand) Case {
			return dirichlet(list(count(r, 3, 12), func() float64 { return logUniform(r, 0.7, 50) }))
		}},
		{"small regression", func(r *rand.Rand) Case {
			return regression(logUniform(r, 3, 60), list(count(r, 1, 12), r.NormFloat64), logUniform(r, 0.01, 1))
		}},
		{"Student-t", func(r *rand.Rand) Case { return askew(r, 300, student(1, logUniform(r, 1, 12))) }},
		{"multivariate t", func(r *rand.Rand) Case { return student(count(r, 2, 30), logUniform(r, 3, 40)) }},
		{"skewed", func(r *rand.Rand) Case {
			return askew(r, 100, repeat(count(r, 1, 3), func() Case { return sinhArcsinh(uniform(r, -1, 1), uniform(r, 0.6, 1.4)) }))
		}},
		{"Laplace to box", func(r *rand.Rand) Case {
			return askew(r, 100, repeat(count(r, 1, 4), func() Case { return powerExponential(logUniform(r, 1, 8)) }))
		}},
		{"separation", func(r *rand.Rand) Case {
			return askew(r, 50, separated(logUniform(r, 2, 50), logUniform(r, 1, 100)))
		}},
		{"shoulder", func(r *rand.Rand) Case {
			sd := logUniform(r, 3, 200)
			return askew(r, 500, shoulder(logUniform(r, 0.002, 0.2), sd*uniform(r, -1, 1), sd))
		}},
		{"halo", func(r *rand.Rand) Case {
			n, weight := count(r, 2, 40), logUniform(r, 0.01, 0.3)
			centre := list(n, r.NormFloat64)
			core, halo := slices.Repeat([]float64{1}, n), slices.Repeat([]float64{logUniform(r, 2, 30)}, n)
			return askew(r, 100, blobs(blob{1 - weight, centre, core}, blob{weight, centre, halo}))
		}},
		{"spike", func(r *rand.Rand) Case {
			return among(r, 20, shoulder(uniform(r, 0.2, 0.9), uniform(r, -5, 5), logUniform(r, 10, 50)))
		}},
		{"outliers", func(r *rand.Rand) Case {
			centre := uniform(r, -8, 8)
			observations := list(1+r.IntN(3), func() float64 { return centre + r.NormFloat64() })
			return askew(r, 200, outliers(logUniform(r, 20, 300), uniform(r, 0.02, 0.2), observations...))
		}},
		{"saturation", func(r *rand.Rand) Case { return askew(r, 200, saturating(logUniform(r, 10, 300), uniform(r, 2.5, 5))) }},
		{"mirror", func(r *rand.Rand) Case {
			sd := logUniform(r, 0.5, 10)
			observed := sd * sd * logUniform(r, 0.5, 6)
			return among(r, 300, mirror(sd, observed, observed*logUniform(r, 0.02, 0.3)))
		}},
		{"relabelled", func(r *rand.Rand) Case {
			groups, vectors := make([]blob, 2+r.IntN(2)), 1+r.IntN(3)
			centre, sd := 50*r.NormFloat64(), logUniform(r, 0.003, 0.3)
			for i := range groups {
				groups[i].mean = list(vectors, func() float64 { return centre + 3*r.NormFloat64() })
				groups[i].sd = list(vectors, func() float64 { return sd * logUniform(r, 0.7, 1.4) })
			}
			return among(r, 300, relabelled(groups))
		}},
		{"scattered modes", func(r *rand.Rand) Case {
			parts, dim, spread := make([]blob, 2+r.IntN(5)), count(r, 1, 20), logUniform(r, 2, 15)
			for i := range parts {
				parts[i] = blob{logUniform(r, 0.1, 1), list(dim, func() float64 { return uniform(r, -spread, spread) }),
					list(dim, func() float64 { return uniform(r, 0.5, 1.5) })}
			}
			return blobs(parts...)
		}},
		{"banana", func(r *rand.Rand) Case { return askew(r, 20, banana(logUniform(r, 0.1, 5))) }},
		{"funnel", func(r *rand.Rand) Case { return among(r, 15, funnel(count(r, 1, 8), uniform(r, 0.2, 1.2))) }},
		{"ring", func(r *rand.Rand) Case { return among(r, 10, ring(logUniform(r, 0.03, 0.3))) }},
		{"dose response", func(r *rand.Rand) Case {
			return among(r, 12, simulated(r, count(r, 3, 10), 3*r.NormFloat64(), 3, func(logHalfway float64, i int) (float64, float64) {
				f := logistic(math.Log(float64(i+1)) - logHalfway)
				return f, -f * (1 - f)
			}))
		}},
		{"decay", func(r *rand.Rand) Case {
			return among(r, 12, simulated(r, count(r, 2, 10), r.NormFloat64(), 2.5, func(logRate float64, i int) (float64, float64) {
				elapsed := math.Exp(min(logRate, 50)) * float64(i+1) / 2
				return math.Exp(-elapsed), -elapsed * math.Exp(-elapsed)
			}))
		}},
		{"frequency", func(r *rand.Rand) Case {
			times := list(count(r, 5, 20), func() float64 { return uniform(r, 0, 6) })
			return among(r, 30, simulated(r, len(times), uniform(r, 0.5, 3), 2, func(frequency float64, i int) (float64, float64) {
				sin, cos := math.Sincos(frequency * times[i])
				return sin, times[i] * cos
			}))
		}},
		{"dispersion", func(r *rand.Rand) Case {
			return among(r, 50, levelling(uniform(r, 1, 3), uniform(r, 3, 6.5), logUniform(r, 0.1, 0.6)))
		}},
		{"cross", func(r *rand.Rand) Case {
			sd := logUniform(r, 1, 5)
			return among(r, 12, mirror(sd, 0, sd*sd*logUniform(r, 0.02, 0.5)))
		}},
		{"conflict", func(r *rand.Rand) Case {
			far := logUniform(r, 5, 100)
			return among(r, 100, conflict(logUniform(r, 1, 8), list(2+r.IntN(3), func() float64 { return far * uniform(r, -1, 1) })))
		}},
		{"many heavy tails", func(r *rand.Rand) Case {
			nu := logUniform(r, 2.5, 15)
			return repeat(count(r, 2, 20), func() Case { return student(1, nu) })
		}},
		{"several shoulders", func(r *rand.Rand) Case {
			return among(r, 50, repeat(count(r, 2, 6), func() Case { return shoulder(logUniform(r, 0.005, 0.1), 0, logUniform(r, 3, 50)) }))
		}},
		{"funnel and shoulder", func(r *rand.Rand) Case {
			return join(funnel(count(r, 5, 100), uniform(r, 0.3, 0.8)), shoulder(logUniform(r, 0.005, 0.1), 0, logUniform(r, 5, 50)))
		}},
		{"funnel and mirror", func(r *rand.Rand) Case {
			return join(funnel(count(r, 5, 20), uniform(r, 0.3, 0.8)), mirror(1, logUniform(r, 3, 10), uniform(r, 0.5, 1)))
		}},
		{"skew and shoulder", func(r *rand.Rand) Case {
			return join(repeat(count(r, 10, 60), logGamma), shoulder(logUniform(r, 0.005, 0.1), 0, logUniform(r, 5, 50)))
		}},
		{"several mirrors", func(r *rand.Rand) Case {
			return among(r, 50, repeat(2+r.IntN(2), func() Case { return mirror(1, logUniform(r, 3, 10), uniform(r, 0.5, 1)) }))
		}},
	}
}

// simulated returns a nonlinear regression on n observations drawn at theta, whose prior is N(0, sd).
func simulated(rng *rand.Rand, n int, theta, sd float64, shape func(float64, int) (float64, float64)) Case {
	y, noise := make([]float64, n), logUniform(rng, 0.05, 0.7)
	for i := range y {
		f, _ := shape(theta, i)
		y[i] = f + noise*rng.NormFloat64()
	}
	return nonlinear(y, noise, logUniform(rng, 1, 10), 0, sd, shape)
}

// Named is a fixed case.
type Named struct {
	Name string
	Case
}

// Hard returns ordinary posteriors that a verdict from the mixture's own draws gets wrong.
func Hard() []Named {
	roots := blobs(blob{0.6, []float64{-13}, []float64{0.05}}, blob{0.4, []float64{47}, []float64{0.05}})
	return []Named{
		{"a wide shoulder", shoulder(0.05, 0, 100)},
		{"a faint shoulder in 10 dimensions", join(shoulder(0.01, 0, 10), standard(9))},
		{"a faint shoulder in 200 dimensions", join(shoulder(0.01, 0, 10), standard(199))},
		{"a faint shoulder in 2,000 dimensions", join(standard(1200), shoulder(0.01, 0, 10), standard(799))},
		{"two possible outliers", outliers(100, 0.1, 2, 2.5)},
		{"a saturating response", join(saturating(100, 4), standard(4))},
		{"a product of two parameters", mirror(3, 20, 0.5)},
		{"a pair of signs in 2,000 dimensions", join(standard(700), blobs(
			blob{1, []float64{4, 5}, []float64{0.1, 0.1}}, blob{1, []float64{-4, -5}, []float64{0.1, 0.1}}), standard(1298))},
		{"two narrow modes that mirror nothing", roots},
		{"those beside a funnel", join(roots, funnel(8, 0.4))},
		{"a wide shoulder beside a funnel", join(shoulder(0.05, 0, 100), funnel(60, 0.4))},
		{"Student-t(3) in 10 dimensions", join(student(1, 3), standard(9))},
		{"200 log-normals", repeat(200, func() Case { return logNormal(0, 1) })},
		{"Beta(0.2, 0.00002)", beta(0.2, 0.00002)},
		{"a vague rate after three zeros", gamma(0.001, 3.001)},
		{"ten ordered uniforms", orderedUniforms(10)},
		{"Dirichlet(0.1) of 10", dirichlet(slices.Repeat([]float64{0.1}, 10))},
		{"50 log-gammas", repeat(50, logGamma)},
	}
}

// orderedUniforms are the cumulative sums of a flat Dirichlet.
func orderedUniforms(n int) Case {
	gaps := dirichlet(slices.Repeat([]float64{1}, n+1))
	c := Case{Dim: n, logProb: gaps.logProb, values: func(dst, z []float64) {
		shares, sum := make([]float64, n+1), 0.0
		gaps.values(shares, z)
		for j := range dst {
			sum += shares[j]
			dst[j] = sum
		}
	}}
	for k := 1; k <= n; k++ {
		c.Quantities = append(c.Quantities, betaQuantity(float64(k), float64(n+1-k)))
	}
	return c
}

// logGamma is the log of a standard exponential: a mirrored Gumbel.
func logGamma() Case {
	const euler = 0.5772156649015329
	c := gamma(1, 1)
	c.values, c.Quantities = nil, []Quantity{{Mean: -euler, SD: math.Pi / math.Sqrt(6), Kurtosis: 5.4}}
	return c
}
