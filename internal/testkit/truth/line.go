package truth

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const logRoot2Pi = 0.9189385332046727

// curve is a log density on the line, with its slope.
type curve func(x float64) (logp, slope float64)

func normalCurve(mean, sd float64) curve {
	constant := -math.Log(sd) - logRoot2Pi
	return func(x float64) (float64, float64) {
		u := (x - mean) / sd
		return constant - u*u/2, -u / sd
	}
}

// either returns the mixture that gives b the weight.
func either(a, b curve, weight float64) curve {
	logA, logB := math.Log1p(-weight), math.Log(weight)
	return func(x float64) (float64, float64) {
		la, sa := a(x)
		lb, sb := b(x)
		la, lb = la+logA, lb+logB
		if la < lb {
			la, sa, lb, sb = lb, sb, la, sa
		}
		ratio := math.Exp(lb - la)
		return la + math.Log1p(ratio), (sa + ratio*sb) / (1 + ratio)
	}
}

func product(curves ...curve) curve {
	return func(x float64) (logp, slope float64) {
		for _, c := range curves {
			l, s := c(x)
			logp, slope = logp+l, slope+s
		}
		return logp, slope
	}
}

// line returns the case of a normalised curve, whose quantity is named(x), or x if that is nil.
func line(c curve, q Quantity, named func(float64) float64) Case {
	one := Case{Dim: 1, Quantities: []Quantity{q}, logProb: func(grad, z []float64) float64 {
		logp, slope := c(z[0])
		if grad != nil {
			grad[0] = slope
		}
		return logp
	}}
	if named != nil {
		one.values = func(dst, z []float64) { dst[0] = named(z[0]) }
	}
	return one
}

// quadrature is a curve's mass at the nodes x = centre + unit·sinh(u), for evenly
// spaced u. The trapezoid rule is then exact to many digits for a smooth density.
type quadrature struct {
	nodes, mass []float64
	logZ        float64
}

func integrate(c curve, centre, unit, reach float64) quadrature {
	const n = 6001
	g := quadrature{nodes: make([]float64, n), mass: make([]float64, n)}
	end := math.Asinh(reach / unit)
	step := 2 * end / (n - 1)
	for i := range n {
		u := float64(i)*step - end
		g.nodes[i] = centre + unit*math.Sinh(u)
		logp, _ := c(g.nodes[i])
		g.mass[i] = logp + math.Log(unit*math.Cosh(u)*step)
	}
	g.logZ = floats.LogSumExp(g.mass)
	for i, logMass := range g.mass {
		g.mass[i] = math.Exp(logMass - g.logZ)
	}
	return g
}

func (g quadrature) expect(f func(x float64) float64) (sum float64) {
	for i, x := range g.nodes {
		sum += g.mass[i] * f(x)
	}
	return sum
}

func (g quadrature) quantity() Quantity {
	mean := floats.Dot(g.mass, g.nodes)
	q := fromMoments(func(k float64) float64 { return g.expect(func(x float64) float64 { return math.Pow(x-mean, k) }) })
	cumulative := floats.CumSum(make([]float64, len(g.mass)), g.mass)
	q.Mean, q.CDF = mean, func(x float64) float64 {
		i, _ := slices.BinarySearch(g.nodes, x)
		return cumulative[max(i-1, 0)]
	}
	return q
}

// numeric returns the case of an unnormalised curve whose mass lies within reach of
// centre, where its detail is no finer than unit.
func numeric(c curve, centre, unit, reach float64) Case {
	g := integrate(c, centre, unit, reach)
	return line(func(x float64) (float64, float64) {
		logp, slope := c(x)
		return logp - g.logZ, slope
	}, g.quantity(), nil)
}

func normalQuantity(mean, sd float64) Quantity {
	return Quantity{mean, sd, 3, distuv.Normal{Mu: mean, Sigma: sd}.CDF}
}

func normal(mean, sd float64) Case { return line(normalCurve(mean, sd), normalQuantity(mean, sd), nil) }

func logNormalQuantity(mean, sd float64) Quantity {
	d := distuv.LogNormal{Mu: mean, Sigma: sd}
	return Quantity{d.Mean(), d.StdDev(), 3 + d.ExKurtosis(), d.CDF}
}

func logNormal(mean, sd float64) Case {
	return line(normalCurve(mean, sd), logNormalQuantity(mean, sd), math.Exp)
}

func studentQuantity(mean, scale, nu float64) Quantity {
	q := Quantity{mean, math.Inf(1), math.Inf(1), distuv.StudentsT{Mu: mean, Sigma: scale, Nu: nu}.CDF}
	if nu > 2 {
		q.SD = scale * math.Sqrt(nu/(nu-2))
	}
	if nu > 4 {
		q.Kurtosis = 3 + 6/(nu-4)
	}
	return q
}

func lgamma(x float64) float64 {
	v, _ := math.Lgamma(x)
	return v
}

// gammaRatio returns Γ(a+k)/Γ(a), or +Inf for the moment that it stands for if a+k is not positive.
func gammaRatio(a, k float64) float64 {
	if a+k <= 0 {
		return math.Inf(1)
	}
	return math.Exp(lgamma(a+k) - lgamma(a))
}

// gamma is on the log scale.
func gamma(shape, rate float64) Case {
	constant := shape*math.Log(rate) - lgamma(shape)
	return line(func(z float64) (float64, float64) {
		x := math.Exp(z)
		return constant + shape*z - rate*x, shape - rate*x
	}, Quantity{Mean: shape / rate, SD: math.Sqrt(shape) / rate, Kurtosis: 3 + 6/shape}, math.Exp)
}

func logistic(z float64) float64    { return 1 / (1 + math.Exp(-z)) }
func logLogistic(z float64) float64 { return min(z, 0) - math.Log1p(math.Exp(-math.Abs(z))) }

func betaMoment(a, b, k float64) float64 { return gammaRatio(a, k) / gammaRatio(a+b, k) }

func betaQuantity(a, b float64) Quantity {
	d := distuv.Beta{Alpha: a, Beta: b}
	return Quantity{Mean: d.Mean(), SD: d.StdDev(), Kurtosis: 3 + d.ExKurtosis()}
}

// beta is on the logit scale.
func beta(a, b float64) Case {
	constant := lgamma(a+b) - lgamma(a) - lgamma(b)
	return line(func(z float64) (float64, float64) {
		return constant + a*logLogistic(z) + b*logLogistic(-z), a*logistic(-z) - b*logistic(z)
	}, betaQuantity(a, b), logistic)
}

// shoulder is (1-weight)·N(0, 1) + weight·N(centre, sd).
func shoulder(weight, centre, sd float64) Case {
	return numeric(either(normalCurve(0, 1), normalCurve(centre, sd), weight), 0, min(sd, 1), 12*max(sd, 1)+math.Abs(centre))
}

// outliers is the mean of observations that are N(mean, 1), or N(0, 10) with the given chance.
func outliers(priorSD, chance float64, observations ...float64) Case {
	curves := []curve{normalCurve(0, priorSD)}
	for _, y := range observations {
		level, _ := normalCurve(0, 10)(y)
		curves = append(curves, either(normalCurve(y, 1), func(float64) (float64, float64) { return level, 0 }, chance))
	}
	return numeric(product(curves...), observations[0], 1, 12*priorSD)
}

// saturating is x ~ N(0, priorSD), where 0 ~ N(limit·tanh(x/limit), 1).
func saturating(priorSD, limit float64) Case {
	return numeric(product(normalCurve(0, priorSD), func(x float64) (float64, float64) {
		t := math.Tanh(x / limit)
		return -limit * limit * t * t / 2, -limit * t * (1 - t*t)
	}), 0, 1, 12*priorSD)
}

// separated is a logistic slope with prior N(0, priorSD), when n points at x = 1 are all successes.
func separated(priorSD, n float64) Case {
	return numeric(product(normalCurve(0, priorSD), func(b float64) (float64, float64) {
		return n * logLogistic(b), n * logistic(-b)
	}), math.Log(n), 1, 12*priorSD)
}

// powerExponential has the log density -(x² + 0.01)^(power/2): a rounded Laplace at 1, and nearly a box at 8.
func powerExponential(power float64) Case {
	return numeric(func(x float64) (float64, float64) {
		v := math.Pow(x*x+0.01, power/2)
		return -v, -power * x * v / (x*x + 0.01)
	}, 0, 0.1, 60)
}

// sinhArcsinh is the x for which sinh(thinness·asinh(x) - skew) is standard normal.
func sinhArcsinh(skew, thinness float64) Case {
	return numeric(func(x float64) (float64, float64) {
		u, root := thinness*math.Asinh(x)-skew, math.Hypot(1, x)
		sinh, cosh := math.Sinh(u), math.Cosh(u)
		return math.Log(cosh/root) - sinh*sinh/2, thinness*(sinh/cosh-sinh*cosh)/root - x/(root*root)
	}, 0, 1, math.Sinh((3.5+math.Abs(skew))/thinness))
}

// conflict is the location of Student-t observations that lie far apart, under a N(0, 100) prior.
func conflict(nu float64, observations []float64) Case {
	curves := []curve{normalCurve(0, 100)}
	for _, y := range observations {
		curves = append(curves, func(x float64) (float64, float64) {
			return -(nu + 1) / 2 * math.Log1p((x-y)*(x-y)/nu), -(nu + 1) * (x - y) / (nu + (x-y)*(x-y))
		})
	}
	return numeric(product(curves...), 0, 50, 1000)
}

// OnPlane returns the truth about functions of a point in the plane, under an unnormalised
// log density that is smooth and has its mass within reach of (centre, centre).
func OnPlane(logDensity func(x, y float64) float64, centre, reach float64, functions ...func(x, y float64) float64) []Quantity {
	const n = 161
	step, end := 2*math.Asinh(reach)/(n-1), math.Asinh(reach)
	var points [][2]float64
	var mass []float64
	for i := range n * n {
		u, v := float64(i/n)*step-end, float64(i%n)*step-end
		x, y := centre+math.Sinh(u), centre+math.Sinh(v)
		points, mass = append(points, [2]float64{x, y}), append(mass, logDensity(x, y)+math.Log(math.Cosh(u)*math.Cosh(v)))
	}
	logZ := floats.LogSumExp(mass)
	var quantities []Quantity
	for _, f := range functions {
		quantities = append(quantities, fromMoments(func(k float64) (sum float64) {
			for i, p := range points {
				sum += math.Exp(mass[i]-logZ) * math.Pow(f(p[0], p[1]), k)
			}
			return sum
		}))
	}
	return quantities
}

// levelling is a log-normal(0, priorSD) parameter, whose likelihood has the given sd on the
// log scale near 1 and levels off, limit sds down, as the parameter grows.
func levelling(priorSD, limit, sd float64) Case {
	c := product(normalCurve(0, priorSD), func(z float64) (float64, float64) {
		fall := math.Exp(-z / (limit * sd))
		u := limit * (1 - fall)
		return -u * u / 2, -u * fall / sd
	})
	g := integrate(c, 0, sd, 4*priorSD*priorSD+9*priorSD)
	q := fromMoments(func(k float64) float64 { return g.expect(func(z float64) float64 { return math.Exp(k * z) }) })
	cdf := g.quantity().CDF
	q.CDF = func(x float64) float64 { return cdf(math.Log(x)) }
	return line(func(z float64) (float64, float64) {
		logp, slope := c(z)
		return logp - g.logZ, slope
	}, q, math.Exp)
}
