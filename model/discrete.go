package model

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	g "github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/numeric/special"
)

func logFactorial(k node) node {
	return g.Unary(k, func(k float64) float64 {
		if k < float64(len(smallLogFactorials)) {
			return smallLogFactorials[int(k)]
		}
		return special.Lgamma(k + 1)
	}, nil)
}

var smallLogFactorials = func() (table [128]float64) {
	for k := range table {
		table[k], _ = math.Lgamma(float64(k + 1))
	}
	return table
}()

// before returns the expression that inverse finds x was made from, if there is one.
// Distributions use it to stay on the log or logit scale.
func before(arg any, inverse func(node) node) (Expr, bool) {
	x, ok := arg.(Expr)
	if !ok || x.node == nil {
		return x, false
	}
	x.node = inverse(x.node)
	return x, x.node != nil
}

// named returns d under the name that its errors should use.
func (d Dist) named(name string) Dist {
	d.name = name
	return d
}

// Bernoulli is the distribution of an outcome that is 1 with probability p, and otherwise 0.
func Bernoulli(p any) Dist {
	if logit, ok := before(p, g.LogitOf); ok {
		return BernoulliLogit(logit).named("Bernoulli")
	}
	return univariate{
		outcomes: binaryOutcome,
		density:  func(y node, a []node) node { return g.LogTrials(y, g.Complement(y), a[0]) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawBinomial(1, a[0], rng) },
		tails:    func(y node, a []node) (below, above node) { return binomialTails(y, g.Const(1), logitOf(a[0])) },
	}.dist("Bernoulli", argument{"p", probability, p})
}

// BernoulliLogit is [Bernoulli] with the log odds given in place of p.
func BernoulliLogit(logit any) Dist {
	return univariate{
		outcomes: binaryOutcome,
		density:  func(y node, a []node) node { return g.Bernoulli(a[0], y) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawBinomial(1, special.Logistic(a[0]), rng) },
		tails:    func(y node, a []node) (below, above node) { return binomialTails(y, g.Const(1), a[0]) },
	}.dist("BernoulliLogit", argument{"the logit", anyReal, logit})
}

func logitOf(p node) node { return g.Sub(g.Log(p), g.LogComplement(p)) }

// binomialTails uses P(X > y) = Iₚ(y + 1, trials - y).
func binomialTails(y, trials, logit node) (below, above node) {
	y = g.Min(y, trials)
	above, below = g.BetaTails(logit, g.Shift(1, y), g.Sub(trials, y))
	return below, above
}

func logChoose(n, k node) node {
	return g.Sub(logFactorial(n), g.Add(logFactorial(k), logFactorial(g.Sub(n, k))))
}

func upToTrials(a []Expr) (lower, upper Expr) { return Expr{}, a[0] }

func drawBinomial(trials, p float64, rng *rand.Rand) float64 {
	switch {
	case trials == 0 || p == 0 || p == 1:
		return trials * p
	case trials == 1:
		return math.Floor(p + rng.Float64())
	// With more trials than this, the rejection test has lost its precision.
	case trials <= 1e10:
	case trials*p*(1-p) > 1e5:
		return math.Round(trials*p + math.Sqrt(trials*p*(1-p))*rng.NormFloat64())
	case p < 0.5:
		return drawPoisson(trials*p, rng)
	default:
		return trials - drawPoisson(trials*(1-p), rng)
	}
	return distuv.Binomial{N: trials, P: p, Src: rng}.Rand()
}

// Binomial is the distribution of the successes in a number of trials, given as
// data, that each succeed with probability p.
func Binomial(trials, p any) Dist {
	if logit, ok := before(p, g.LogitOf); ok {
		return BinomialLogit(trials, logit).named("Binomial")
	}
	return univariate{
		outcomes: count,
		density: func(y node, a []node) node {
			if !moderate(a[0]) {
				return largeBinomial(y, a[0], a[1])
			}
			return g.Add(g.LogTrials(y, g.Sub(a[0], y), a[1]), logChoose(a[0], y))
		},
		tails:  func(y node, a []node) (below, above node) { return binomialTails(y, a[0], logitOf(a[1])) },
		draw:   func(a []float64, rng *rand.Rand) float64 { return drawBinomial(a[0], a[1], rng) },
		bounds: upToTrials,
	}.dist("Binomial", argument{"trials", count, trials}, argument{"p", probability, p})
}

// BinomialLogit is [Binomial] with the log odds given in place of p.
func BinomialLogit(trials, logit any) Dist {
	return univariate{
		outcomes: count,
		density: func(y node, a []node) node {
			if !moderate(a[0]) {
				return largeBinomial(y, a[0], g.Logistic(a[1]))
			}
			return g.Add(g.Mul(a[0], g.Bernoulli(a[1], g.Div(y, atLeastOne(a[0])))), logChoose(a[0], y))
		},
		tails:  func(y node, a []node) (below, above node) { return binomialTails(y, a[0], a[1]) },
		draw:   func(a []float64, rng *rand.Rand) float64 { return drawBinomial(a[0], special.Logistic(a[1]), rng) },
		bounds: upToTrials,
	}.dist("BinomialLogit", argument{"trials", count, trials}, argument{"the logit", anyReal, logit})
}

func drawPoisson(rate float64, rng *rand.Rand) float64 {
	// Beyond this rate the rejection test has lost its precision, and the skew is 1e-5.
	const nearlyNormal = 1e10
	switch {
	case rate == 0 || !dense.Finite(rate):
		return rate
	case rate > nearlyNormal:
		return math.Round(rate + math.Sqrt(rate)*rng.NormFloat64())
	}
	return distuv.Poisson{Lambda: rate, Src: rng}.Rand()
}

// Poisson is the Poisson distribution with the given mean.
func Poisson(mean any) Dist {
	if logMean, ok := before(mean, g.LogOf); ok {
		return PoissonLog(logMean).named("Poisson")
	}
	return univariate{
		outcomes: count,
		density: func(y node, a []node) node {
			if !moderate(y) {
				return largePoisson(y, g.Log(a[0]))
			}
			return g.Sub(g.Sub(g.TimesLog(y, a[0]), a[0]), logFactorial(y))
		},
		tails: func(y node, a []node) (below, above node) { return poissonTails(y, g.Log(a[0])) },
		draw:  func(a []float64, rng *rand.Rand) float64 { return drawPoisson(a[0], rng) },
	}.dist("Poisson", argument{"the mean", nonNegative, mean})
}

// PoissonLog is [Poisson] with the log of the mean given.
func PoissonLog(logMean any) Dist {
	return univariate{
		outcomes: count,
		density: func(y node, a []node) node {
			if !moderate(y) {
				return largePoisson(y, a[0])
			}
			return g.Sub(g.Sub(g.Mul(y, a[0]), g.Exp(a[0])), logFactorial(y))
		},
		tails: func(y node, a []node) (below, above node) { return poissonTails(y, a[0]) },
		draw:  func(a []float64, rng *rand.Rand) float64 { return drawPoisson(math.Exp(a[0]), rng) },
	}.dist("PoissonLog", argument{"the log mean", anyReal, logMean})
}

// poissonTails uses P(X > y) = P(Gamma(y + 1, 1) ≤ mean).
func poissonTails(y, logMean node) (below, above node) {
	above, below = g.GammaTails(logMean, g.Shift(1, y))
	return below, above
}

// NegBinomial is the negative binomial distribution with the given mean, and a
// variance of mean + mean²/dispersion.
func NegBinomial(mean, dispersion any) Dist {
	return univariate{
		outcomes: count,
		density:  func(y node, a []node) node { return negBinomialDensity(y, g.Log(a[0]), a[1]) },
		tails:    func(y node, a []node) (below, above node) { return negBinomialTails(y, g.Log(a[0]), a[1]) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawNegBinomial(a[0], a[1], rng) },
	}.dist("NegBinomial", argument{"the mean", nonNegative, mean}, argument{"the dispersion", positive, dispersion})
}

// NegBinomialLog is [NegBinomial] with the log of the mean given.
func NegBinomialLog(logMean, dispersion any) Dist {
	return univariate{
		outcomes: count,
		density:  func(y node, a []node) node { return negBinomialDensity(y, a[0], a[1]) },
		tails:    func(y node, a []node) (below, above node) { return negBinomialTails(y, a[0], a[1]) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawNegBinomial(math.Exp(a[0]), a[1], rng) },
	}.dist("NegBinomialLog", argument{"the log mean", anyReal, logMean}, argument{"the dispersion", positive, dispersion})
}

// negBinomialDensity counts y successes and dispersion failures, at odds of mean to dispersion.
func negBinomialDensity(y, logMean, dispersion node) node {
	logit := g.Sub(logMean, g.Log(dispersion))
	if !moderate(y) {
		return largeNegBinomial(y, logit, dispersion)
	}
	trials := g.Add(g.Mul(y, g.Bernoulli(logit, g.Const(1))), g.Mul(dispersion, g.Bernoulli(logit, g.Const(0))))
	if dispersion.Len() > 1 {
		return g.Sub(g.Add(trials, g.LogRising(dispersion, y)), logFactorial(y))
	}
	// Counts repeat, and the gamma functions are the dear part, so each is found once.
	counts, index := distinct(y.Values())
	return g.Sub(g.Add(trials, g.Gather(g.LogRising(dispersion, g.Const(counts...)), index)), logFactorial(y))
}

// negBinomialTails uses P(X > y) = Iₚ(y + 1, dispersion), for p = mean/(mean + dispersion).
func negBinomialTails(y, logMean, dispersion node) (below, above node) {
	above, below = g.BetaTails(g.Sub(logMean, g.Log(dispersion)), g.Shift(1, y), dispersion)
	return below, above
}

// distinct returns the different values, and where each of the given ones is among them.
func distinct(values []float64) (different []float64, index []int) {
	places := map[float64]int{}
	index = make([]int, len(values))
	for i, c := range values {
		place, seen := places[c]
		if !seen {
			place, different = len(different), append(different, c)
			places[c] = place
		}
		index[i] = place
	}
	return different, index
}

func drawNegBinomial(mean, dispersion float64, rng *rand.Rand) float64 {
	return drawPoisson(mean*(drawGamma(dispersion, rng)/dispersion), rng)
}
