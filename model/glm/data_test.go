package glm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/vi"
)

// generate draws a regression on columns of unequal scales. Each function gives a row's level in one grouping.
func generate(family Family, rows, columns int, groupSD float64, groupings ...func(row int) int) Data {
	rng := rand.New(rand.NewPCG(uint64(rows), uint64(columns)))
	d := Data{Y: make([]float64, rows)}
	eta := slices.Repeat([]float64{0.5}, rows)
	if columns > 0 {
		d.X = mat.NewDense(rows, columns, nil)
		d.X.Apply(func(i, j int, _ float64) float64 {
			x := rng.NormFloat64()
			eta[i] += 0.5 * x / float64(j+1)
			return (x + 3) * math.Pow(30, float64(j%3-1))
		}, d.X)
	}
	for k, levelOf := range groupings {
		g, effects := Group{Name: fmt.Sprint("g", k)}, map[int]float64{}
		for i := range eta {
			level := levelOf(i)
			if _, ok := effects[level]; !ok {
				effects[level] = groupSD * rng.NormFloat64()
			}
			eta[i] += effects[level]
			g.Labels = append(g.Labels, fmt.Sprint(level))
		}
		d.Groups = append(d.Groups, g)
	}
	if family == Binomial {
		d.Trials = slices.Repeat([]float64{7}, rows)
	}
	for i, e := range eta {
		switch mean := math.Exp(e); family {
		case Gaussian:
			d.Y[i] = 100 * (e + rng.NormFloat64())
		case StudentT:
			d.Y[i] = e + distuv.StudentsT{Sigma: 1, Nu: 3, Src: rng}.Rand()
		case Bernoulli, Binomial:
			d.Y[i] = distuv.Binomial{N: map[Family]float64{Bernoulli: 1, Binomial: 7}[family], P: mean / (1 + mean), Src: rng}.Rand()
		case Poisson:
			d.Y[i] = distuv.Poisson{Lambda: mean, Src: rng}.Rand()
		case NegBinomial:
			d.Y[i] = distuv.Poisson{Lambda: distuv.Gamma{Alpha: 2, Beta: 2 / mean, Src: rng}.Rand(), Src: rng}.Rand()
		}
	}
	return d
}

func modulo(n int) func(int) int { return func(row int) int { return row % n } }

func hasSigma(f Family) bool { return f == Gaussian || f == StudentT }

func mustNew(t testing.TB, family Family, d Data, options *Options) *Model {
	t.Helper()
	m, err := New(family, d, options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func randomPoint(dim int, sd float64) []float64 {
	rng := rand.New(rand.NewPCG(7, 7))
	z := make([]float64, dim)
	for i := range z {
		z[i] = sd * rng.NormFloat64()
	}
	return z
}

func evaluate(t *testing.T, target vi.Target, z []float64) (float64, []float64) {
	t.Helper()
	logp, grad := []float64{0}, make([]float64, len(z))
	if err := target.LogDensity(logp, mat.NewDense(1, len(z), grad), mat.NewDense(1, len(z), z)); err != nil {
		t.Fatal(err)
	}
	return logp[0], grad
}

func TestAwkwardDataGiveAFiniteDensity(t *testing.T) {
	column := func(x ...float64) *mat.Dense { return mat.NewDense(len(x), 1, x) }
	for name, d := range map[string]Data{
		"one row":          {X: column(2), Y: []float64{1}},
		"exact zeros":      {X: column(0, 0, 0), Y: []float64{0, 0, 0}},
		"exact constant":   {X: column(5, 5, 5), Y: []float64{1, 1, 1}},
		"exact line":       {X: column(0, 0, 1, 1), Y: []float64{0, 0, 1, 1}},
		"far from zero":    {X: column(1e9, 1e9+1, 1e9+2), Y: []float64{0, 1, 1}},
		"collinear":        {X: mat.NewDense(3, 2, []float64{1, 2, 2, 4, 3, 6}), Y: []float64{0, 1, 1}},
		"one level":        {Y: []float64{0, 1}, Groups: []Group{{"g", []string{"a", "a"}}}},
		"weightless level": {Y: []float64{0, 1, 1}, Weights: []float64{1, 1, 0}, Groups: []Group{{"g", []string{"a", "b", "c"}}}},
	} {
		for _, family := range []Family{Gaussian, StudentT, Bernoulli, Poisson, NegBinomial} {
			for _, options := range []*Options{nil, {Priors: map[string]Prior{Intercept: NormalPrior(0, 10)}}} {
				m, err := New(family, d, options)
				if exact := hasSigma(family) && strings.HasPrefix(name, "exact"); exact != (err != nil) {
					t.Errorf("%s, %s, %v: error %v", name, family, options, err)
				}
				if err != nil {
					continue
				}
				if logp, grad := evaluate(t, m, randomPoint(m.Dim(), 0.3)); math.IsNaN(0 * (logp + floats.Sum(grad))) {
					t.Errorf("%s, %s, %v: log density %g with gradient %v", name, family, options, logp, grad)
				}
			}
		}
	}
}

func BenchmarkNew(b *testing.B) {
	d := generate(Bernoulli, 100_000, 10, 1, modulo(200))
	for b.Loop() {
		mustNew(b, Bernoulli, d, nil)
	}
}
