package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func fit(target vi.Target, settings boost.Settings) *posterior.Posterior {
	return must(posterior.New(must(boost.Fit(context.Background(), target, &settings)), target))
}

// timeCalls reports the CPU time and the allocation of one call, over at least a quarter of a second.
func timeCalls(figure string, call func(i int)) {
	call(0)
	runtime.GC()
	var before, after runtime.MemStats
	for n := 1; ; n *= 3 {
		runtime.ReadMemStats(&before)
		began := usage.CPUSeconds()
		for i := range n {
			call(i)
		}
		if seconds := usage.CPUSeconds() - began; seconds > 0.25 {
			runtime.ReadMemStats(&after)
			report(figure+", µs", 1e6*seconds/float64(n))
			report(figure+", bytes allocated", float64((after.TotalAlloc-before.TotalAlloc)/uint64(n)))
			return
		}
	}
}

// saved reports the size of a file, and returns it.
func saved(save func(io.Writer) error) io.Reader {
	var file bytes.Buffer
	must(0, save(&file))
	report("saved, KB", float64(file.Len())/1e3)
	return &file
}

// arms is an A/B test: two rates and their difference.
func arms() *model.Model {
	b := model.New()
	rateA, rateB := b.Scalar("a", model.Beta(1, 1)), b.Scalar("b", model.Beta(1, 1))
	b.Observe("in a", 120, model.Binomial(2400, rateA))
	b.Observe("in b", 151, model.Binomial(2380, rateB))
	b.Derive("lift", rateB.Sub(rateA))
	return must(b.Build())
}

func normals(rng *rand.Rand, n int, sd float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = sd * rng.NormFloat64()
	}
	return values
}

func bernoulli(rng *rand.Rand, logit float64) float64 {
	return math.Floor(1/(1+math.Exp(-logit)) + rng.Float64())
}

var levelCounts = []int{0, 200, 10_000}

// settingsFor cuts the largest fit short. A prediction's cost depends on the number of draws, and not on their quality.
func settingsFor(levels int, seed uint64) boost.Settings {
	if levels > 1000 {
		return boost.Settings{Seed: seed, MaxEvaluations: 1000}
	}
	return boost.Settings{Seed: seed}
}

// users returns the rows of a logistic regression on 20 columns and, unless levels is zero, a group. Any
// run of as many rows as levels visits them all in a random order, so that a large fit's draws are not in the cache.
func users(levels int, seed uint64) glm.Data {
	const columns = 20
	rng, rows := rand.New(rand.NewPCG(seed, 1)), max(4000, 2*levels)
	data := glm.Data{X: mat.NewDense(rows, columns, normals(rng, rows*columns, 1)), Y: make([]float64, rows)}
	beta, effects, order, labels := normals(rng, columns, 0.25), normals(rng, levels, 0.5), rng.Perm(levels), make([]string, rows)
	for i := range rows {
		logit := floats.Dot(data.X.RawRowView(i), beta)
		if levels > 0 {
			logit, labels[i] = logit+effects[order[i%levels]], fmt.Sprint("user", order[i%levels])
		}
		data.Y[i] = bernoulli(rng, logit)
	}
	if levels > 0 {
		data.Groups = []glm.Group{{Name: "user", Labels: labels}}
	}
	return data
}

// The sparse regression has rows of tagsPerRow ones, and coefficients from their prior, N(0, tagSD).
const (
	tagRows, tagColumns, tagsPerRow = 200_000, 100_000, 10
	tagSD                           = 0.5
)

// tags holds that regression. The columns of row i are j[i·tagsPerRow:][:tagsPerRow].
type tags struct {
	j       []int
	y, beta []float64
}

// newTags makes some columns far more common than others, as words are.
func newTags(seed uint64) tags {
	rng := rand.New(rand.NewPCG(seed, 2))
	t := tags{make([]int, tagRows*tagsPerRow), make([]float64, tagRows), normals(rng, tagColumns, tagSD)}
	for k := range t.j {
		u := rng.Float64()
		t.j[k] = int(u * u * tagColumns)
		t.y[k/tagsPerRow] += t.beta[t.j[k]]
	}
	for i, logit := range t.y {
		t.y[i] = bernoulli(rng, logit)
	}
	return t
}

// measure reports the cost from the data to the summary, and how the summary compares with the true coefficients.
func (t tags) measure(build func() vi.Target, settings boost.Settings) {
	began := usage.CPUSeconds()
	summary := fit(build(), settings).Summary()
	report("seconds", usage.CPUSeconds()-began)
	report("peak MB", usage.PeakBytes()/1e6)
	var squares, covered float64
	for j, e := range summary.Estimates {
		if squares += math.Pow(e.Mean-t.beta[j], 2); e.Quantiles[0] < t.beta[j] && t.beta[j] < e.Quantiles[2] {
			covered++
		}
	}
	report("root mean square error", math.Sqrt(squares/tagColumns))
	report("share inside the 90% intervals", covered/tagColumns)
}

// logistic builds the regression, given the product of its columns with the coefficients.
func (t tags) logistic(product func(beta model.Expr) model.Expr) vi.Target {
	b := model.New()
	b.Observe("y", t.y, model.BernoulliLogit(product(b.Vector("beta", tagColumns, model.Normal(0, tagSD)))))
	return must(b.Build())
}
