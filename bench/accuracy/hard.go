package main

import (
	"fmt"
	"io"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/testkit/truth"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/vi"
)

// subject is a target with the truth about its summary's rows.
type subject struct {
	name   string
	target vi.Target
	// rows may leave out the last of the summary's.
	rows []truth.Quantity
	// normalised is set if log Z is known to be 0.
	normalised bool
}

func subjectOf(name string, c truth.Case) subject {
	return subject{name, c.Target(), c.Quantities, true}
}

// hardSubjects returns ordinary posteriors that a verdict from the mixture's own draws gets wrong.
func hardSubjects() ([]subject, error) {
	var subjects []subject
	for _, c := range truth.Hard() {
		subjects = append(subjects, subjectOf(c.Name, c.Case))
	}
	for _, build := range []func() (subject, error){twoMeans, twoClusters, fewCounts, twoGroups, prevalence, betaBinomial} {
		s, err := build()
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, s)
	}
	return subjects, nil
}

// twoMeans is an equal mixture whose means can change places, on data long enough for minibatches.
func twoMeans() (subject, error) {
	y := make([]float64, 70_000)
	for i := range y {
		y[i] = float64(67+6*(i%2)) + distuv.UnitNormal.Quantile((float64(i/2)+0.5)/float64(len(y)/2))
	}
	b := model.New()
	mean := b.Vector("mean", 2, model.Normal(0, 80))
	b.Observe("y", y, model.Mixture([]float64{0.5, 0.5}, model.Normal(mean.At(0), 1), model.Normal(mean.At(1), 1)))
	m, err := b.Build()
	either := truth.Quantity{Mean: 70, SD: 3, Kurtosis: 1}
	return subject{name: "two means on 70,000 rows", target: m, rows: []truth.Quantity{either, either}}, err
}

// twoClusters is such a mixture with a mean and an sd for each group, far from the origin. A climb
// from there often ends with every row in one group, 24,000 nats below the mass.
func twoClusters() (subject, error) {
	y := make([]float64, 24_000)
	for i := range y {
		y[i] = float64(300+5*(i%2)) + distuv.UnitNormal.Quantile((float64(i/2)+0.5)/float64(len(y)/2))
	}
	b := model.New()
	group := func(name string) model.Dist {
		return model.Normal(b.Scalar("mean"+name, model.Normal(0, 500)), b.Scalar("sd"+name, model.LogNormal(0, 1), model.Positive()))
	}
	b.Observe("y", y, model.Mixture([]float64{0.5, 0.5}, group("A"), group("B")))
	m, err := b.Build()
	return subject{name: "two clusters on 24,000 rows", target: m, rows: []truth.Quantity{{Mean: 302.5, SD: 2.5, Kurtosis: 1}}}, err
}

// fewCounts has a dispersion whose likelihood levels off at the Poisson's. Its truth is by
// quadrature in the log mean and the log dispersion.
func fewCounts() (subject, error) {
	y := []float64{0, 9, 3, 1, 12, 4, 2, 0, 6, 5, 15, 1, 3, 7, 2}
	m, err := glm.New(glm.NegBinomial, glm.Data{Y: y}, &glm.Options{Priors: map[string]glm.Prior{
		glm.Intercept: glm.NormalPrior(1.5, 2.5), "dispersion": glm.LogNormalPrior(1, 2),
	}})
	rows := truth.OnPlane(func(logMean, logDispersion float64) float64 {
		logp := -math.Pow((logMean-1.5)/2.5, 2)/2 - math.Pow((logDispersion-1)/2, 2)/2
		mean, dispersion := math.Exp(logMean), math.Exp(logDispersion)
		for _, count := range y {
			for k := range int(count) {
				logp += math.Log(mean * (dispersion + float64(k)) / (dispersion + mean))
			}
			logp -= dispersion * math.Log1p(mean/dispersion)
		}
		return logp
	}, 1, 20, func(logMean, _ float64) float64 { return logMean }, func(_, logDispersion float64) float64 { return math.Exp(logDispersion) })
	return subject{name: "the dispersion of 15 counts", target: m, rows: rows}, err
}

// twoGroups has a flat prior on the sd of two group effects. Its posterior falls as
// 1/sd², so it has no mean and must be marked.
func twoGroups() (subject, error) {
	b := model.New()
	sd := b.Scalar("sd", model.Flat(), model.Positive())
	effects := b.Vector("effect", 2, model.Normal(0, sd))
	b.Observe("y", []float64{-1, 2}, model.Normal(effects.Add(b.Scalar("mean", model.Normal(0, 5))), 0.7))
	m, err := b.Build()
	return subject{name: "a flat sd of two groups", target: m, rows: []truth.Quantity{{SD: math.Inf(1), Kurtosis: math.Inf(1)}}}, err
}

// prevalence has a test that may be mostly right or mostly wrong. The second mode holds 2% of the
// mass, and either parameter can pass for a hierarchy's scale.
func prevalence() (subject, error) {
	b := model.New()
	p, accuracy := b.Scalar("p", model.Beta(1, 1)), b.Scalar("accuracy", model.Beta(3, 1))
	b.Vector("others", 8, model.Normal(1, 2))
	b.Observe("positives", 60, model.Binomial(300, p.Mul(accuracy).Mul(2).Add(1).Sub(p).Sub(accuracy)))
	m, err := b.Build()
	rows := truth.OnPlane(func(x, y float64) float64 {
		p, accuracy := logistic(x), logistic(y)
		positive := p*accuracy + (1-p)*(1-accuracy)
		return 60*math.Log(positive) + 240*math.Log1p(-positive) + math.Log(p*(1-p)*math.Pow(accuracy, 3)*(1-accuracy))
	}, 0, 16, func(x, _ float64) float64 { return logistic(x) })
	return subject{name: "a prevalence under a doubtful test", target: m, rows: rows}, err
}

// betaBinomial is written with log gammas. Beyond a concentration of 10¹⁵ they leave only rounding error,
// in which there are peaks far higher than the true one.
func betaBinomial() (subject, error) {
	const trials = 20
	y := []float64{1, 9, 4, 0, 7, 3, 12, 2}
	b := model.New()
	mean, concentration := b.Scalar("mean", model.Beta(1, 1)), b.Scalar("concentration", model.LogNormal(3, 2))
	rising := func(x model.Expr, by any) model.Expr { return x.Add(by).Lgamma().Sub(x.Lgamma()) }
	alpha := mean.Mul(concentration)
	b.AddLogDensity(rising(alpha, y).Add(rising(concentration.Sub(alpha), model.Const(trials).Sub(y))).Sub(rising(concentration, trials)).Sum())
	m, err := b.Build()
	rows := truth.OnPlane(func(x, logConcentration float64) float64 {
		mean, concentration := logistic(x), math.Exp(logConcentration)
		logp := math.Log(mean*(1-mean)) - math.Pow((logConcentration-3)/2, 2)/2
		for _, successes := range y {
			for k := 0.0; k < trials; k++ {
				next := mean*concentration + k
				if k >= successes {
					next = (1-mean)*concentration + k - successes
				}
				logp += math.Log(next / (concentration + k))
			}
		}
		return logp
	}, 0, 16, func(x, _ float64) float64 { return logistic(x) })
	return subject{name: "a beta-binomial", target: m, rows: rows}, err
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// runHardCases fits each hard subject. Every fit must be trusted, and right in its unmarked rows.
func runHardCases(w io.Writer, o options) (bool, error) {
	subjects, err := hardSubjects()
	if err != nil {
		return false, err
	}
	var all tally
	printHeader(w, "Target")
	for _, s := range subjects {
		if !o.selects(s.name) {
			continue
		}
		var t tally
		var trials []trial
		for i := range o.seedsOr(20) {
			trials = append(trials, trial{s, budget{name: "default"}, o.firstSeed + uint64(i), []*tally{&all, &t}})
		}
		runTrials(w, o, trials)
		t.print(w, s.name)
	}
	if all.fits == 0 {
		return false, fmt.Errorf("no case's name contains %q", o.only)
	}
	return all.trusted == all.fits && all.wrong == 0, nil
}
