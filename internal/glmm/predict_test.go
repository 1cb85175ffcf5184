package glmm

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/posterior"
)

// pointMass is a posterior with all its weight on the given values.
func pointMass(names []string, values ...float64) *posterior.Draws {
	return &posterior.Draws{Names: names, Values: mat.NewDense(1, len(values), values)}
}

// At one value of the parameters, the predictions must describe what the model's own sampler draws.
func TestPredictionsAgreeWithTheLikelihood(t *testing.T) {
	const rows, draws = 6, 4000
	for _, f := range family.All {
		for _, link := range f.Links {
			r := generate(f, link, rows, 1)
			r.Groups, r.Smooths = []Group{grouping("g", rows, 2, 1)}, []Smooth{{"s", mat.NewDense(rows, 2, randomPoint(2*rows, 1))}}
			m := must(New(r))
			values := valuesAt(m, randomPoint(m.Dim(), 0.2))
			replicates := mat.NewDense(draws, rows, nil)
			must(0, must(r.OnValues(m.Names())).Predict(replicates, mat.NewDense(draws, len(values), slices.Repeat(values, draws)), Response, rand.NewPCG(1, 2)))
			p := must(NewPredictor(&r, pointMass(m.Names(), values...), PredictOptions{Draws: draws}))
			summaries, observations := must(p.Summaries(0.8, 1)), make([]float64, draws)
			for i := range rows {
				want := mat.Col(nil, i, replicates)
				slices.Sort(want)
				p.Row(p.NewValues(), observations, i)
				slices.Sort(observations)
				// Two samples of one distribution are this far apart once in 100,000 times.
				if distance := stat.KolmogorovSmirnov(observations, nil, want, nil); !(distance < 2.47*math.Sqrt(2.0/draws)) {
					t.Errorf("%s, %s: the observations are %.3f from the sampler's", f.Name, link, distance)
				}
				for k, s := range summaries[i*p.Outcomes():][:p.Outcomes()] {
					outcome := slices.Clone(want)
					for j := 0; j < draws && f.Support.HasClasses(); j++ {
						outcome[j] = 1 - min(math.Abs(want[j]-float64(k)), 1)
					}
					mean, sd := stat.MeanStdDev(outcome, nil)
					below := float64(floats.Count(func(y float64) bool { return y < s.PredictiveLower }, outcome)) / draws
					within := float64(floats.Count(func(y float64) bool { return s.PredictiveLower <= y && y <= s.PredictiveUpper }, outcome)) / draws
					if !(math.Abs(s.Mean-mean) < 4.5*sd/math.Sqrt(draws)+1e-3) || below > 0.13 || within < 0.76 || within > 0.84 && !f.Support.IsDiscrete() && want[0] != 0 {
						t.Errorf("%s, %s: %+v, but the sampler has the mean %g, %.2f below and %.2f within", f.Name, link, s, mean, below, within)
					}
				}
			}
		}
	}
}

func TestNewLevels(t *testing.T) {
	r := named("gaussian", 3, 0)
	r.Groups = []Group{{Name: "g", Labels: []string{"new", "new", "other"}, Names: []string{"x"}, X: mat.NewDense(3, 1, []float64{0, 2, 2})}}
	draws := pointMass(strings.Fields("(Intercept) sigma sd(g) sd(x|g) cor((Intercept),x|g) g[old] x|g[old]"), 1, 1, 3, 2, -0.5, 9, 9)
	p := must(NewPredictor(&r, draws, PredictOptions{Draws: 4000, NewLevels: true}))
	means := mat.NewDense(4000, 3, nil)
	for i := range 3 {
		values := p.NewValues()
		p.Row(values, nil, i)
		means.SetCol(i, values[0])
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, means, nil)
	if want := mat.NewSymDense(3, []float64{9, 3, 0, 3, 13, 0, 0, 0, 13}); !floats.EqualFunc(mat.DenseCopyOf(&covariance).RawMatrix().Data,
		want.RawSymmetric().Data, func(a, b float64) bool { return math.Abs(a-b) < 1.2 }) { // four standard errors
		t.Errorf("the covariance is\n%.2f", mat.Formatted(&covariance))
	}
}

func TestCentralIntervalMatchesSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		x, distinct, level := make([]float64, 1+rng.IntN(500)), 1+rng.IntN(1<<rng.IntN(12)), rng.Float64()
		for i := range x {
			x[i] = float64(rng.IntN(distinct))
		}
		lower, median, upper := centralInterval(x, level)
		slices.Sort(x)
		if k := int((1 - level) / 2 * float64(len(x))); lower != x[k] || upper != x[len(x)-1-k] || median != x[(len(x)-1)/2] {
			t.Fatalf("level %g of %v: got %g, %g and %g", level, x, lower, median, upper)
		}
	}
}

func BenchmarkPredict(b *testing.B) {
	draws := &posterior.Draws{Names: []string{Intercept, "x1"}, Values: mat.NewDense(4000, 2, randomPoint(8000, 0.1))}
	for _, name := range []string{"bernoulli", "poisson"} {
		r := named(name, 1000, 1)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(must(NewPredictor(&r, draws, PredictOptions{Draws: SummaryDraws})).Summaries(0.9, 1))
			}
		})
	}
}
