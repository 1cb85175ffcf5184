package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// timesLog returns k·log(x) for constant k, which is 0 wherever k is.
func timesLog(k, x node) node { return g.Mul(k, g.Log(g.Add(x, g.IsZero(k)))) }

func logFactorial(k node) node {
	return g.Unary(k, func(k float64) float64 {
		if k < float64(len(smallLogFactorials)) {
			return smallLogFactorials[int(k)]
		}
		log, _ := math.Lgamma(k + 1)
		return log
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
		density:  func(y node, a []node) node { return trialsDensity(y, g.Const(1), a[0]) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawBinomial(1, a[0], rng) },
	}.dist("Bernoulli", argument{"p", probability, p})
}

// BernoulliLogit is [Bernoulli] with the log odds given in place of p.
func BernoulliLogit(logit any) Dist {
	return univariate{
		outcomes: binaryOutcome,
		density:  func(y node, a []node) node { return g.Bernoulli(a[0], y) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawBinomial(1, logistic(a[0]), rng) },
	}.dist("BernoulliLogit", argument{"the logit", anyReal, logit})
}

func trialsDensity(y, trials, p node) node {
	failures := g.Sub(trials, y)
	return g.Add(timesLog(y, p), g.Mul(failures, g.Log1p(g.Mul(g.Shift(-1, g.IsZero(failures)), p))))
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
		density:  func(y node, a []node) node { return g.Add(trialsDensity(y, a[0], a[1]), logChoose(a[0], y)) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawBinomial(a[0], a[1], rng) },
		bounds:   upToTrials,
	}.dist("Binomial", argument{"trials", count, trials}, argument{"p", probability, p})
}

// BinomialLogit is [Binomial] with the log odds given in place of p.
func BinomialLogit(trials, logit any) Dist {
	return univariate{
		outcomes: count,
		density: func(y node, a []node) node {
			share := g.Div(y, g.Max(a[0], g.Const(1)))
			return g.Add(g.Mul(a[0], g.Bernoulli(a[1], share)), logChoose(a[0], y))
		},
		draw:   func(a []float64, rng *rand.Rand) float64 { return drawBinomial(a[0], logistic(a[1]), rng) },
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
		density:  func(y node, a []node) node { return g.Sub(g.Sub(timesLog(y, a[0]), a[0]), logFactorial(y)) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawPoisson(a[0], rng) },
	}.dist("Poisson", argument{"the mean", nonNegative, mean})
}

// PoissonLog is [Poisson] with the log of the mean given.
func PoissonLog(logMean any) Dist {
	return univariate{
		outcomes: count,
		density:  func(y node, a []node) node { return g.Sub(g.Sub(g.Mul(y, a[0]), g.Exp(a[0])), logFactorial(y)) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawPoisson(math.Exp(a[0]), rng) },
	}.dist("PoissonLog", argument{"the log mean", anyReal, logMean})
}

// NegBinomial is the negative binomial distribution with the given mean, and a
// variance of mean + mean²/dispersion.
func NegBinomial(mean, dispersion any) Dist {
	return univariate{
		outcomes: count,
		density:  func(y node, a []node) node { return negBinomialDensity(y, g.Log(a[0]), a[1]) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawNegBinomial(a[0], a[1], rng) },
	}.dist("NegBinomial", argument{"the mean", positive, mean}, argument{"the dispersion", positive, dispersion})
}

// NegBinomialLog is [NegBinomial] with the log of the mean given.
func NegBinomialLog(logMean, dispersion any) Dist {
	return univariate{
		outcomes: count,
		density:  func(y node, a []node) node { return negBinomialDensity(y, a[0], a[1]) },
		draw:     func(a []float64, rng *rand.Rand) float64 { return drawNegBinomial(math.Exp(a[0]), a[1], rng) },
	}.dist("NegBinomialLog", argument{"the log mean", anyReal, logMean}, argument{"the dispersion", positive, dispersion})
}

// negBinomialDensity counts y successes and dispersion failures, at odds of mean to dispersion.
func negBinomialDensity(y, logMean, dispersion node) node {
	logit := g.Sub(logMean, g.Log(dispersion))
	trials := g.Add(g.Mul(y, g.Bernoulli(logit, g.Const(1))), g.Mul(dispersion, g.Bernoulli(logit, g.Const(0))))
	if dispersion.Len() > 1 {
		return g.Sub(g.Add(trials, g.LogRising(dispersion, y)), logFactorial(y))
	}
	// Counts repeat, and the gamma functions are the dear part, so each is found once.
	counts, index := distinct(y.Values())
	return g.Sub(g.Add(trials, g.Gather(g.LogRising(dispersion, g.Const(counts...)), index)), logFactorial(y))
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

// Categorical is the distribution of a class, counted from 0, with the probabilities
// in the vector p, or in one row of the matrix p for each observation.
func Categorical(p any) Dist {
	return newDist("Categorical", []any{p}, func(args []Expr) (family, error) {
		c, err := newChoice("p", args[0])
		return categorical{c}, err
	})
}

// CategoricalLogit is [Categorical] with probabilities proportional to exp(logits).
func CategoricalLogit(logits any) Dist {
	return newDist("CategoricalLogit", []any{logits}, func(args []Expr) (family, error) {
		if args[0].shape.rank == 0 {
			return nil, errors.New("the logits must be a vector or a matrix")
		}
		return categorical{choice{args[0], true}}, nil
	})
}

// choice is the probabilities of some options: one set for all points, or a row for each.
type choice struct {
	weights Expr
	logs    bool // whether weights holds logs
}

// sumTolerance allows for probabilities written to seven digits.
const sumTolerance = 1e-6

func newChoice(name string, p Expr) (choice, error) {
	if p.shape.rank == 0 {
		return choice{}, fmt.Errorf("%s must be a vector or a matrix", name)
	}
	if logs, ok := before(p, g.LogOf); ok {
		return choice{logs, true}, nil
	}
	if err := probability.check(name, p); err != nil || !p.node.IsConst() {
		return choice{weights: p}, err
	}
	p.node = g.Const(p.node.Values()...)
	for i := range p.shape.rows {
		if fault := sumFault(p.row(i)); fault != "" {
			return choice{}, fmt.Errorf("row %d of %s: %s", i+1, name, fault)
		}
	}
	return choice{weights: p}, nil
}

// row returns row i of a contiguous constant.
func (x Expr) row(i int) []float64 { return x.node.Values()[i*x.shape.cols:][:x.shape.cols] }

func sumFault(row []float64) string {
	var sum float64
	for _, p := range row {
		sum += p
	}
	if math.Abs(sum-1) > sumTolerance {
		return fmt.Sprintf("the sum is %v, not 1", sum)
	}
	return ""
}

func (c choice) options() int { return c.weights.shape.cols }

func (c choice) check(points shape) error {
	if s := c.weights.shape; s.rank == 2 && s.rows != points.len() {
		return fmt.Errorf("the probabilities have %d rows, for %d observations", s.rows, points.len())
	}
	return nil
}

// logWeights returns each option's log weight, and the log of their total.
func (c choice) logWeights() (logs []node, logTotal node) {
	logs = c.weights.shape.columns(c.weights.node)
	if c.logs {
		return logs, g.LogAddExp(logs...)
	}
	logTotal = g.Log(g.Add(g.Const(0), logs...))
	for k, weight := range logs {
		logs[k] = g.Log(weight)
	}
	return logs, logTotal
}

// draw picks an option for point i, or returns -1 if the weights are not valid.
func (c choice) draw(weights []float64, i int, rng *rand.Rand) int {
	if c.weights.shape.rank == 2 {
		weights = weights[i*c.options():][:c.options()]
	}
	picked, best := -1, math.Inf(-1)
	for k, log := range weights {
		if !c.logs {
			log = math.Log(log)
		}
		if math.IsNaN(log) {
			return -1
		}
		if gumbel := log - math.Log(rng.ExpFloat64()); gumbel > best {
			picked, best = k, gumbel
		}
	}
	return picked
}

type categorical struct{ choice }

func (c categorical) points(s shape) (shape, error) { return s, c.check(s) }

func (c categorical) support() support { return support{discrete: true} }

func (c categorical) fault(y Expr, i int) string {
	if class := y.node.At(i); !count.holds(class) || class >= float64(c.options()) {
		return fmt.Sprintf("%v is not a class from 0 to %d", class, c.options()-1)
	}
	return ""
}

func (c categorical) logDensity(y Expr) node {
	weights := c.weights.node
	if c.weights.shape.rows == 1 {
		if !c.logs {
			weights = g.Log(weights)
		}
		classes := g.Indices(y.Len(), func(i int) int { return int(y.node.At(i)) })
		return g.Gather(g.Sub(weights, g.LogSumExp(weights)), classes)
	}
	// Working by columns keeps every step elementwise in the rows, so that it runs in tiles.
	columns := c.weights.shape.columns(weights)
	picked, barrier := g.Const(0), g.Const(0)
	for k, column := range columns {
		picked = g.Add(picked, g.Mul(g.IsZero(g.Shift(-float64(k), y.node)), column))
		if !c.logs {
			barrier = g.Add(barrier, nonNegative.barrier(column))
		}
	}
	if c.logs {
		return g.Sub(picked, g.LogAddExp(columns...))
	}
	return g.Add(g.Log(g.Div(picked, g.Add(g.Const(0), columns...))), barrier)
}

func (c categorical) sampler(shape) sampler {
	return sampler{[]node{c.weights.node}, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		for i := range dst {
			if dst[i] = float64(c.draw(inputs[0], i, rng)); dst[i] < 0 {
				dst[i] = math.NaN()
			}
		}
	}}
}
