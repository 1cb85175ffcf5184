package glm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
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
		switch mean := inverseLink(family, e); family {
		case Gaussian:
			d.Y[i] = 100 * (mean + rng.NormFloat64())
		case StudentT:
			d.Y[i] = mean + distuv.StudentsT{Sigma: 1, Nu: 3, Src: rng}.Rand()
		case Bernoulli, Binomial:
			d.Y[i] = distuv.Binomial{N: d.trials(i), P: mean, Src: rng}.Rand()
		case Poisson:
			d.Y[i] = distuv.Poisson{Lambda: mean, Src: rng}.Rand()
		case NegBinomial:
			d.Y[i] = distuv.Poisson{Lambda: distuv.Gamma{Alpha: 2, Beta: 2 / mean, Src: rng}.Rand(), Src: rng}.Rand()
		}
	}
	return d
}

func modulo(n int) func(int) int   { return func(row int) int { return row % n } }
func blocksOf(n int) func(int) int { return func(row int) int { return row / n } }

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

func plainLogPrior(p NamedPrior, x float64) float64 {
	q := p.Prior
	var d interface {
		LogProb(float64) float64
		CDF(float64) float64
	}
	switch q.kind {
	case normalPrior:
		d = distuv.Normal{Mu: q.location, Sigma: q.scale}
	case studentTPrior, cauchyPrior:
		d = distuv.StudentsT{Mu: q.location, Sigma: q.scale, Nu: q.shape}
	case laplacePrior:
		d = distuv.Laplace{Mu: q.location, Scale: q.scale}
	case logNormalPrior:
		d = distuv.LogNormal{Mu: math.Log(q.scale), Sigma: q.shape}
	default:
		d = distuv.Gamma{Alpha: q.shape, Beta: 1 / q.scale}
	}
	if p.Note == "above zero" {
		return d.LogProb(x) - math.Log(1-d.CDF(0))
	}
	return d.LogProb(x)
}

func plainLogLikelihood(family Family, y, trials, eta float64, value map[string]float64) float64 {
	switch mean := inverseLink(family, eta); family {
	case Gaussian:
		return distuv.Normal{Mu: mean, Sigma: value[sigma]}.LogProb(y)
	case StudentT:
		return distuv.StudentsT{Mu: mean, Sigma: value[sigma], Nu: value[nu]}.LogProb(y)
	case Poisson:
		return distuv.Poisson{Lambda: mean}.LogProb(y)
	case NegBinomial:
		phi := value[dispersion]
		lgamma := func(x float64) float64 { v, _ := math.Lgamma(x); return v }
		return lgamma(y+phi) - lgamma(phi) - lgamma(y+1) + phi*math.Log(phi/(phi+mean)) + y*math.Log(mean/(phi+mean))
	default:
		return distuv.Binomial{N: trials, P: mean}.LogProb(y)
	}
}

func inverseLink(f Family, eta float64) float64 {
	switch {
	case f.identityLink():
		return eta
	case f.logitLink():
		return 1 / (1 + math.Exp(-eta))
	}
	return math.Exp(eta)
}

// plainLogJoint is the model as the manual states it, on the data's own scale.
func plainLogJoint(m *Model, family Family, d Data, values []float64) (logp float64) {
	value := make(map[string]float64)
	for j, name := range m.Names() {
		value[name] = values[j]
	}
	var meanFit, total float64
	for i, y := range d.Y {
		eta := value[Intercept]
		for j, name := range d.columnNames() {
			eta += value[name] * d.X.At(i, j)
		}
		meanFit, total = meanFit+d.weight(i)*eta, total+d.weight(i)
		for _, g := range d.Groups {
			eta += value[g.levelName(g.Labels[i])]
		}
		logp += d.weight(i) * plainLogLikelihood(family, y, d.trials(i), eta+d.offset(i), value)
	}
	for _, p := range m.Priors() {
		if p.Note == "at the columns' means" {
			value[p.Name] = meanFit / total
		}
		logp += plainLogPrior(p, value[p.Name])
	}
	for _, g := range d.Groups {
		labels, _ := g.levels()
		for _, label := range labels {
			logp += distuv.Normal{Sigma: value[g.sdName()]}.LogProb(value[g.levelName(label)])
		}
	}
	return logp
}

func checkDensity(t *testing.T, family Family, d Data, options *Options) {
	t.Helper()
	m := mustNew(t, family, d, options)
	dim := m.Dim()
	z, x := randomPoint(dim, 0.3), make([]float64, dim)
	values := func(x, z []float64) {
		if err := m.Values(mat.NewDense(1, dim, x), mat.NewDense(1, dim, z)); err != nil {
			t.Fatal(err)
		}
	}
	values(x, z)
	jacobian := mat.NewDense(dim, dim, nil)
	fd.Jacobian(jacobian, values, z, &fd.JacobianSettings{Formula: fd.Central})
	logDet, _ := mat.LogDet(jacobian)
	if got, _ := evaluate(t, m, z); !(math.Abs(got-plainLogJoint(m, family, d, x)-logDet) < 1e-4) {
		t.Errorf("%s: log density %g, want %g", family, got, plainLogJoint(m, family, d, x)+logDet)
	}
	if dim < 100 {
		if err := vi.CheckGradient(m, z); err != nil {
			t.Errorf("%s: %v", family, err)
		}
	}
}

func TestDensityIsTheStatedModel(t *testing.T) {
	for _, family := range Families() {
		checkDensity(t, family, generate(family, 30, 0, 0), nil)
		checkDensity(t, family, generate(family, 30, 3, 0), &Options{NoIntercept: true})
		checkDensity(t, family, generate(family, 30, 0, 1, modulo(4)), &Options{NoIntercept: true})
		d := generate(family, 40, 3, 1, blocksOf(4), modulo(3))
		d.Offset, d.Weights = randomPoint(40, 0.2), slices.Repeat([]float64{1, 0, 2.5, 1}, 10)
		checkDensity(t, family, d, nil)
		checkDensity(t, family, d, &Options{Coefficients: LaplacePrior(0.1, 50), Priors: map[string]Prior{
			Intercept: CauchyPrior(1, 300), "x2": StudentTPrior(3, 1, 20), "sd(g0)": NormalPrior(1, 40), "sd(g1)": LogNormalPrior(1, 2),
		}})
	}
}

func TestDensityBeyondTheBlock(t *testing.T) {
	if testing.Short() {
		t.Skip("takes determinants of large Jacobians")
	}
	checkDensity(t, Bernoulli, generate(Bernoulli, 20, 401, 0), nil)
	checkDensity(t, Poisson, generate(Poisson, 420, 1, 0.5, blocksOf(2), modulo(201)), nil)
	checkDensity(t, Gaussian, generate(Gaussian, 603, 1, 0.5, blocksOf(3), func(row int) int { return row/3*2 + row%3/2 }), nil)
}

// Given sigma and the sds, a Gaussian model's other working coordinates should be standard normal.
func TestWorkingCoordinatesAreStandard(t *testing.T) {
	for name, d := range map[string]Data{
		"plain":        generate(Gaussian, 12, 3, 0),
		"few rows":     generate(Gaussian, 100, 2, 0.5, blocksOf(2)),
		"many rows":    generate(Gaussian, 2000, 2, 2, modulo(5)),
		"crossed":      generate(Gaussian, 600, 2, 1, modulo(4), blocksOf(12)),
		"nested":       generate(Gaussian, 600, 2, 1, blocksOf(100), blocksOf(10)),
		"large nested": generate(Gaussian, 4000, 2, 1, blocksOf(16), blocksOf(4)),
	} {
		m := mustNew(t, Gaussian, d, nil)
		scales := 1 + len(d.Groups)
		z := randomPoint(m.Dim(), 1)
		copy(z, []float64{0.1, -0.2, 0.2}[:scales])
		_, grad := evaluate(t, m, z)
		floats.Add(grad, z)
		if miss := floats.Norm(grad[scales:], 2) / floats.Norm(z[scales:], 2); !(miss < 0.25) {
			t.Errorf("%s: the gradient is %.2f from a standard normal's, relatively", name, miss)
		}
	}
}

func TestCoordinatesAreTheSameOnEveryBackend(t *testing.T) {
	defer func(table *simd.Table) { simd.Automatic = table }(simd.Automatic)
	for _, family := range Families() {
		for _, d := range []Data{generate(family, 8, 12, 0), generate(family, 120, 0, 1, modulo(6), blocksOf(12)), generate(family, 120, 5, 1, blocksOf(20), blocksOf(4))} {
			var densities []float64
			for _, backend := range kernels.Backends() {
				simd.Automatic = simd.Backend(backend).Table()
				m := mustNew(t, family, d, nil)
				logp, _ := evaluate(t, m, randomPoint(m.Dim(), 1))
				densities = append(densities, logp)
			}
			if !(slices.Max(densities)-slices.Min(densities) < 1e-7) {
				t.Errorf("%s: log densities %v", family, densities)
			}
		}
	}
}

func TestThinnedPilotScalesLongData(t *testing.T) {
	if testing.Short() {
		t.Skip("builds long data")
	}
	m := mustNew(t, Poisson, generate(Poisson, 70_000, 2, 0), nil)
	_, atZero := evaluate(t, m, []float64{0, 0, 0})
	_, moved := evaluate(t, m, []float64{1, -1, 1})
	floats.Sub(moved, atZero)
	// The sample is about a quarter of the rows, so its estimate is about 2 sds from the mode.
	if floats.Norm(atZero, math.Inf(1)) > 8 || !floats.EqualApprox(moved, []float64{-1, 1, -1}, 0.1) {
		t.Errorf("the gradient is %v at zero, and a unit step changes it by %v", atZero, moved)
	}
}

func TestMinibatchesAverageToTheWhole(t *testing.T) {
	for _, family := range Families() {
		d := generate(family, 12, 2, 1, modulo(3))
		d.Offset, d.Weights = randomPoint(12, 0.2), slices.Repeat([]float64{1, 2, 0, 1, 3, 1}, 2)
		m := mustNew(t, family, d, nil)
		if m.Rows() != 12 {
			t.Fatalf("%s: %d rows", family, m.Rows())
		}
		z := randomPoint(m.Dim(), 0.3)
		want, wantGrad := evaluate(t, m, z)
		for _, rows := range [][]int{{4, 0, 7, 8}, {1, 11, 5, 6}, {3, 2, 10, 9}} {
			logp, grad := evaluate(t, m.Subsample(rows), z)
			want -= logp / 3
			floats.AddScaled(wantGrad, -1.0/3, grad)
		}
		if !(math.Abs(want)+floats.Norm(wantGrad, 1) < 1e-9) {
			t.Errorf("%s: the mean of the batches is off by %g, and its gradient by %v", family, want, wantGrad)
		}
	}
}

func TestWeightsAreFrequencies(t *testing.T) {
	for _, family := range []Family{Gaussian, StudentT, Bernoulli, Poisson, NegBinomial} {
		build := func(x, y, weights []float64) *Model {
			return mustNew(t, family, Data{X: mat.NewDense(len(x), 1, x), Y: y, Weights: weights}, nil)
		}
		twice := build([]float64{1, 2, 2, 3, 4, 5}, []float64{0, 1, 1, 0, 1, 1}, nil)
		weighted := build([]float64{1e6, 1, 2, 3, 4, 5}, []float64{0, 0, 1, 0, 1, 1}, []float64{0, 1, 2, 1, 1, 1})
		z := randomPoint(twice.Dim(), 1)
		want, wantGrad := evaluate(t, twice, z)
		got, grad := evaluate(t, weighted, z)
		if !(math.Abs(got-want) < 1e-8) || !floats.EqualApprox(grad, wantGrad, 1e-8) || !slices.Equal(twice.Priors(), weighted.Priors()) {
			t.Errorf("%s: %g, %v and %v, want %g, %v and %v", family, got, grad, weighted.Priors(), want, wantGrad, twice.Priors())
		}
	}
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
				if exact := family.identityLink() && strings.HasPrefix(name, "exact"); exact != (err != nil) {
					t.Errorf("%s, %s, %v: error %v", name, family, options, err)
				}
				if err != nil {
					continue
				}
				if logp, grad := evaluate(t, m, randomPoint(m.Dim(), 0.3)); !isFinite(logp + floats.Sum(grad)) {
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
