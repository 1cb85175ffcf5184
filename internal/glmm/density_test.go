package glmm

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
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/vi"
)

type univariate interface {
	LogProb(float64) float64
	CDF(float64) float64
}

func plainLogPrior(p NamedPrior, x float64) float64 {
	q := p.Prior
	var d univariate
	switch q.Kind {
	case prior.Normal:
		d = distuv.Normal{Mu: q.Location, Sigma: q.Scale}
	case prior.StudentT, prior.Cauchy:
		d = distuv.StudentsT{Mu: q.Location, Sigma: q.Scale, Nu: q.Shape}
	case prior.Laplace:
		d = distuv.Laplace{Mu: q.Location, Scale: q.Scale}
	case prior.LogNormal:
		d = distuv.LogNormal{Mu: math.Log(q.Scale), Sigma: q.Shape}
	case prior.Beta:
		d = distuv.Beta{Alpha: q.Shape, Beta: q.Scale}
	default:
		d = distuv.Gamma{Alpha: q.Shape, Beta: 1 / q.Scale}
	}
	if p.Note == "above zero" {
		return d.LogProb(x) - math.Log(1-d.CDF(0))
	}
	return d.LogProb(x)
}

func plainInverse(link family.Link, eta float64) float64 {
	return map[family.Link]float64{
		family.Identity: eta, family.Log: math.Exp(eta), family.Logit: 1 / (1 + math.Exp(-eta)),
		family.Probit: distuv.UnitNormal.CDF(eta), family.Cloglog: 1 - math.Exp(-math.Exp(eta)),
	}[link]
}

func lgamma(x float64) float64 { v, _ := math.Lgamma(x); return v }

// plainLogLikelihood is that of row i as the manual states it, given its linear predictors and the values by name.
func plainLogLikelihood(r *Regression, i int, etas []float64, v map[string]float64) float64 {
	y, eta := r.Y[i], etas[0]
	mean := plainInverse(r.Link, eta)
	negativeBinomial := func(phi float64) float64 {
		return lgamma(y+phi) - lgamma(phi) - lgamma(y+1) + phi*math.Log(phi/(phi+mean)) + y*math.Log(mean/(phi+mean))
	}
	inflated := func(p, logProb float64) float64 {
		if y == 0 {
			return math.Log(p + (1-p)*math.Exp(logProb))
		}
		return math.Log(1-p) + logProb
	}
	var d univariate
	switch r.Family.Name {
	case "gaussian":
		d = distuv.Normal{Mu: mean, Sigma: v["sigma"]}
	case "student-t":
		d = distuv.StudentsT{Mu: mean, Sigma: v["sigma"], Nu: v["nu"]}
	case "bernoulli", "binomial":
		d = distuv.Binomial{N: r.trials(i), P: mean}
	case "poisson":
		d = distuv.Poisson{Lambda: mean}
	case "negative-binomial":
		return negativeBinomial(v["dispersion"])
	case "zero-inflated-poisson":
		return inflated(v["zi"], distuv.Poisson{Lambda: mean}.LogProb(y))
	case "zero-inflated-negative-binomial":
		return inflated(v["zi"], negativeBinomial(v["dispersion"]))
	case "ordinal":
		below := []float64{0}
		for _, name := range r.cutNames() {
			below = append(below, plainInverse(r.Link, v[name]-eta))
		}
		return math.Log(append(below, 1)[int(y)+1] - below[int(y)])
	case "categorical":
		logits := append([]float64{0}, etas...)
		return logits[int(y)] - floats.LogSumExp(logits)
	case "gamma":
		d = distuv.Gamma{Alpha: v["shape"], Beta: v["shape"] / mean}
	case "lognormal":
		d = distuv.LogNormal{Mu: eta, Sigma: v["sigma"]}
	case "hurdle-lognormal":
		if y == 0 {
			return math.Log(v["hu"])
		}
		return inflated(v["hu"], distuv.LogNormal{Mu: eta, Sigma: v["sigma"]}.LogProb(y))
	case "weibull":
		d = distuv.Weibull{K: v["shape"], Lambda: mean}
	case "beta":
		d = distuv.Beta{Alpha: mean * v["phi"], Beta: (1 - mean) * v["phi"]}
	}
	if r.Censored != nil && r.Censored[i] {
		return math.Log(d.(interface{ Survival(float64) float64 }).Survival(y))
	}
	return d.LogProb(y)
}

func plainPredictors(r *Regression, i int, v map[string]float64) (etas []float64) {
	for _, prefix := range r.Prefixes() {
		eta := v[prefix+Intercept] + r.offset(i)
		for j, name := range r.Names {
			eta += v[prefix+name] * r.X.At(i, j)
		}
		for _, g := range r.Groups {
			if !g.NoIntercept {
				eta += v[prefix+g.Name+"["+g.Labels[i]+"]"]
			}
			for j, name := range g.Names {
				eta += v[prefix+name+"|"+g.Name+"["+g.Labels[i]+"]"] * g.X.At(i, j)
			}
		}
		for _, s := range r.Smooths {
			for j, x := range s.X.RawRowView(i) {
				eta += v[fmt.Sprintf("%s%s[%d]", prefix, s.Name, j+1)] * x
			}
		}
		etas = append(etas, eta)
	}
	return etas
}

func (r *Regression) columnMean(x *mat.Dense, j int) float64 {
	sizes := make([]float64, len(r.Y))
	for i := range sizes {
		sizes[i] = r.size(i)
	}
	return stat.Mean(mat.Col(nil, j, x), sizes)
}

// plainGroupDensity is that of a group's effects. If its priors apply at the columns' means, it replaces the sds and
// correlations in v by those there.
func plainGroupDensity(r *Regression, g Group, prefix string, atMeans bool, v map[string]float64) (logp float64) {
	stems := g.Effects()
	covariance, pair := mat.NewSymDense(len(stems), nil), 0
	for j, stem := range stems {
		sd := v[prefix+sdName(stem)]
		covariance.SetSym(j, j, sd*sd)
		for m := 0; m < j && g.isCorrelated(); m++ {
			covariance.SetSym(m, j, v[prefix+g.correlationNames()[pair]]*sd*v[prefix+sdName(stems[m])])
			pair++
		}
	}
	normal, _ := distmv.NewNormal(make([]float64, len(stems)), covariance, nil)
	for _, label := range g.levels().labels {
		var u []float64
		for _, stem := range stems {
			u = append(u, v[prefix+LevelName(stem, label)])
		}
		logp += normal.LogProb(u)
	}
	if atMeans { // tested with one slope
		at := mat.NewVecDense(2, []float64{1, r.columnMean(g.X, 0)})
		sd := math.Sqrt(mat.Inner(at, covariance, at))
		v[prefix+sdName(g.Name)] = sd
		v[prefix+g.correlationNames()[0]] = mat.Inner(at, covariance, mat.NewVecDense(2, []float64{0, 1})) / sd / math.Sqrt(covariance.At(1, 1))
	}
	return logp
}

// plainLogLKJ is the density of the correlations of 2 or 3 effects (Lewandowski, Kurowicka and Joe, 2009, equation 16).
func plainLogLKJ(eta float64, c []float64) float64 {
	if len(c) == 1 {
		return (eta-1)*math.Log(1-c[0]*c[0]) - (2*eta-1)*math.Ln2 - mathext.Lbeta(eta, eta)
	}
	determinant := 1 + 2*c[0]*c[1]*c[2] - floats.Dot(c, c)
	return (eta-1)*math.Log(determinant) - (6*eta-1)*math.Ln2 - 2*mathext.Lbeta(eta+0.5, eta+0.5) - mathext.Lbeta(eta, eta)
}

// plainLogJoint returns the density of the model as the manual states it, and the quantities that it is a density of.
func plainLogJoint(m *Model, r *Regression, values []float64) (logp, logLikelihood float64, subjects []float64) {
	v, priors := map[string]float64{}, map[string]NamedPrior{}
	for j, name := range m.Names() {
		v[name] = values[j]
	}
	for i := range r.Y {
		logLikelihood += r.weight(i) * plainLogLikelihood(r, i, plainPredictors(r, i, v), v)
	}
	for _, p := range m.Priors() {
		priors[p.Name] = p
	}
	const atMeans = "at the columns' means"
	for _, prefix := range r.Prefixes() {
		for j, name := range r.Names {
			for _, constant := range append(r.cutNames(), Intercept) {
				if part := v[prefix+name] * r.columnMean(r.X, j); priors[prefix+constant].Note == atMeans && constant == Intercept {
					v[prefix+constant] += part
				} else if priors[prefix+constant].Note == atMeans {
					v[constant] -= part
				}
			}
		}
		for _, g := range r.Groups {
			logp += plainGroupDensity(r, g, prefix, priors[prefix+sdName(g.Effects()[0])].Note == atMeans, v)
			var correlations []float64
			for _, name := range g.correlationNames() {
				correlations = append(correlations, v[prefix+name])
			}
			if correlations != nil {
				logp += plainLogLKJ(priors[prefix+g.correlationNames()[0]].Prior.Shape, correlations)
			}
		}
		for _, s := range r.Smooths {
			for _, label := range s.labels() {
				logp += distuv.Normal{Sigma: v[prefix+sdName(s.Name)]}.LogProb(v[prefix+LevelName(s.Name, label)])
			}
		}
	}
	for _, p := range m.Priors() {
		if p.Prior.Kind != prior.LKJ {
			logp += plainLogPrior(p, v[p.Name])
		}
	}
	for _, name := range m.Names() {
		subjects = append(subjects, v[name])
	}
	return logp + logLikelihood + lgamma(float64(len(r.cutNames())+1)), logLikelihood, subjects
}

func valuesAt(m *Model, z []float64) []float64 {
	values := make([]float64, len(m.Names()))
	must(0, m.Values(mat.NewDense(1, len(values), values), mat.NewDense(1, len(z), z)))
	return values
}

func checkDensity(t *testing.T, what string, r Regression) {
	t.Helper()
	what = fmt.Sprint(r.Family.Name, ", ", r.Link, ", ", what)
	m, err := New(r)
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	z, jacobian := randomPoint(m.Dim(), 0.1), mat.NewDense(m.Dim(), m.Dim(), nil)
	fd.Jacobian(jacobian, func(x, z []float64) {
		_, _, subjects := plainLogJoint(m, &r, valuesAt(m, z))
		copy(x, subjects)
	}, z, &fd.JacobianSettings{Formula: fd.Central})
	logDet, _ := mat.LogDet(jacobian)
	values := valuesAt(m, z)
	want, wantLikelihood, _ := plainLogJoint(m, &r, values)
	if got, _ := evaluate(m, z); !(math.Abs(got-want-logDet) < 1e-4) {
		t.Errorf("%s: log density %g, want %g", what, got, want+logDet)
	}
	if err := vi.CheckGradient(m, z); err != nil {
		t.Errorf("%s: %v", what, err)
	}
	pointwise := mat.NewDense(1, len(r.Y), nil)
	must(0, must(r.OnValues(m.Names())).LogLikelihood(pointwise, mat.NewDense(1, len(values), values), 0))
	if got := mat.Sum(pointwise); !(math.Abs(got-wantLikelihood) < 1e-7) {
		t.Errorf("%s: from the values, the log likelihood is %g, want %g", what, got, wantLikelihood)
	}
}

func TestEveryFamilyAndLinkIsTheStatedModel(t *testing.T) {
	const rows = 16
	for _, f := range family.All {
		for _, link := range f.Links {
			checkDensity(t, "no columns", generate(f, link, rows, 0))
			r := generate(f, link, rows, 2)
			if r.Weights = slices.Repeat([]float64{1, 0, 2.5, 1}, rows/4); f.Support != family.Classes {
				r.Offset = randomPoint(rows, 0.2)
			}
			if f.Censorable {
				r.Censored = slices.Repeat([]bool{true, false}, rows/2)
			}
			checkDensity(t, "no groups", r)
			r.Groups = []Group{grouping("g", rows, 3, 0)}
			checkDensity(t, "a group", r)
		}
		if r := generate(f, f.Links[0], rows, 2); f.Support != family.OrderedClasses {
			r.NoIntercept = true
			checkDensity(t, "no intercept", r)
		}
	}
}

func TestEveryTermAndPriorIsTheStatedModel(t *testing.T) {
	for _, name := range []string{"gaussian", "zero-inflated-poisson", "categorical", "ordinal"} {
		for _, rows := range []int{12, 120} {
			if rows > 12 && name != "gaussian" {
				continue
			}
			r := named(name, rows, 2)
			with := func(what string, change func(r *Regression)) {
				changed := r
				change(&changed)
				checkDensity(t, fmt.Sprint(what, " in ", rows, " rows"), changed)
			}
			with("a correlated slope", func(r *Regression) { r.Groups = []Group{grouping("g", rows, 3, 1), grouping("h", rows, 2, 0)} })
			with("uncorrelated slopes", func(r *Regression) {
				r.Groups = []Group{grouping("g", rows, 2, 2)}
				r.Groups[0].Uncorrelated = true
			})
			with("slopes alone", func(r *Regression) {
				r.Groups = []Group{grouping("g", rows, 2, 0), grouping("g", rows, 2, 2)}
				r.Groups[1].NoIntercept = true
			})
			with("a smooth", func(r *Regression) { r.Smooths = []Smooth{{"s(x)", mat.NewDense(rows, 3, randomPoint(3*rows, 1))}} })
			with("chosen priors", func(r *Regression) {
				r.Groups, r.Coefficients, r.GroupSDs = []Group{grouping("g", rows, 2, 2)}, parsed("laplace(0.1, 50)"), parsed("normal(1, 4)")
				r.Priors = map[string]prior.Prior{
					Intercept: parsed("cauchy(1, 300)"), "x2": parsed("student-t(3, 1, 20)"), "sd(z1|g)": parsed("log-normal(1, 2)"), "cor(g)": parsed("lkj(2.5)"),
				}
				if strings.HasPrefix(name, "zero") {
					r.Priors["zi"] = parsed("beta(2, 5)")
				}
			})
		}
	}
	wide := named("gaussian", 6, 9)
	checkDensity(t, "more columns than rows", wide)
	wide.X.Apply(func(_, _ int, x float64) float64 { return x + 1000 }, wide.X)
	checkDensity(t, "columns far from zero", wide)
}

// moved returns y ~ x*z + I(x^2) + arm + arm:x with the origin of x moved, with or without an intercept.
func moved(origin float64, noIntercept bool, priors map[string]prior.Prior) Regression {
	r := named("gaussian", 30, 2)
	x := mat.NewDense(30, 7, nil)
	for i := range 30 {
		a, z, arm := r.X.At(i, 1)+origin, r.X.At(i, 0), float64(i%2)
		x.SetRow(i, []float64{a, z, a * a, arm, a * z, a * arm, 1 - arm})
	}
	r.X, r.Names, r.Priors = x, []string{"x", "z", "xx", "arm", "x:z", "x:arm", "other"}, priors
	r.Margins = [][]int{{3, 6}, {3, 6}, {0, 3, 6}, nil, {0, 1, 3, 6}, {3, 6}, nil}
	if r.NoIntercept = noIntercept; !noIntercept {
		r.X, r.Names, r.Margins = mat.DenseCopyOf(x.Slice(0, 30, 0, 6)), r.Names[:6], [][]int{nil, nil, {0}, nil, {0, 1}, {3}}
	}
	r.Groups = []Group{grouping("g", 30, 4, 1)}
	r.Groups[0].X.SetCol(0, mat.Col(nil, 0, x))
	return r
}

func TestDefaultPriorsIgnoreTheOrigin(t *testing.T) {
	for _, noIntercept := range []bool{false, true} {
		var densities, fitted []float64
		for _, origin := range []float64{0, 2000} {
			r := moved(origin, noIntercept, nil)
			m := must(New(r))
			z := randomPoint(m.Dim(), 0.5)
			logp, _ := evaluate(m, z)
			v := map[string]float64{}
			for j, value := range valuesAt(m, z) {
				v[m.Names()[j]] = value
			}
			densities, fitted = append(densities, logp), append(fitted, plainPredictors(&r, 3, v)[0])
		}
		if !(math.Abs(densities[0]-densities[1]) < 1e-6 && math.Abs(fitted[0]-fitted[1]) < 1e-5) {
			t.Errorf("no intercept: %v; the log densities are %v, and a row's means %v", noIntercept, densities, fitted)
		}
	}
}

func TestChosenPriorsApplyToTheReportedCoefficients(t *testing.T) {
	r := moved(5, false, map[string]prior.Prior{Intercept: parsed("normal(0, 900)")})
	r.Coefficients = parsed("normal(0, 70)")
	checkDensity(t, "margins", r)
}

// Given sigma, the coefficients of a Gaussian model with no groups have standard normal coordinates.
func TestWorkingCoordinatesAreStandard(t *testing.T) {
	for _, r := range []Regression{named("gaussian", 12, 3), named("gaussian", 10, 25), named("gaussian", 10, maxWhitened+1), named("gaussian", 5000, 4)} {
		m := must(New(r))
		z := randomPoint(m.Dim(), 1)
		z[len(z)-1] = 0.4
		_, grad := evaluate(m, z)
		floats.Add(grad, z)
		if miss := floats.Norm(grad[:len(z)-1], 2) / floats.Norm(z[:len(z)-1], 2); !(miss < 0.02) {
			t.Errorf("%d rows: the gradient is %.2f from a standard normal's, relatively", len(r.Y), miss)
		}
	}
}

func TestOnlyEffectsThatPlainlyVaryAreCentred(t *testing.T) {
	const rows, levels = 240, 4
	for _, sds := range [][2]float64{{0, 0}, {3, 0}, {0, 3}, {30, 3}} {
		r, g := named("gaussian", rows, 1), grouping("g", rows, levels, 1)
		r.X, r.Y, r.Groups = g.X, randomPoint(rows, 1), []Group{g}
		x := mat.Col(nil, 0, g.X)
		mean, sd := stat.MeanStdDev(x, nil)
		for i := range r.Y {
			r.Y[i] += 5*x[i]/sd + sds[0]*float64(i%levels) + sds[1]*float64(i%2)*(x[i]-mean)/sd
		}
		if got := must(New(r)).fresh.statement.at.Groups[0].Centred; got[0] != (sds[0] > 0) || got[1] != (sds[1] > 0) {
			t.Errorf("intercepts and slopes that vary by %v are centred as %v", sds, got)
		}
		checkDensity(t, fmt.Sprint("effects that vary by ", sds), r)
	}
}

// Standard normals would have a curvature that grows as sd², and the coefficients themselves one that grows as 1/sd².
func TestASmoothHasNoFunnelAtEitherEnd(t *testing.T) {
	r := named("gaussian", 500, 1)
	r.Smooths = []Smooth{{Name: "s(x)", X: named("gaussian", 500, 3).X}}
	m := must(New(r))
	z := make([]float64, m.Dim()) // the last are sigma, the sd and the three coefficients
	for _, logSD := range []float64{-20, -5, 0, 5} {
		z[len(z)-4], z[len(z)-1] = logSD, 0
		_, before := evaluate(m, z)
		z[len(z)-1] = 1
		_, after := evaluate(m, z)
		if curvature := before[len(z)-1] - after[len(z)-1]; !(math.Abs(curvature-1) < 1e-6) {
			t.Errorf("at a log sd of %v the curvature is %v", logSD, curvature)
		}
	}
}

// With sigma known the density is the evidence times a standard normal, and the evidence is that of y ~ N(m, X·P·Xᵀ + σ²/w).
func TestAWideRegressionIsExactlyStandard(t *testing.T) {
	r := named("gaussian", 6, maxRotated+1)
	r.NoIntercept, r.Weights, r.Coefficients = true, []float64{1, 1, 0, 1, 1, 1}, parsed("normal(0.01, 0.3)")
	r.X.SetRow(5, r.X.RawRowView(4))
	r.Priors = map[string]prior.Prior{"sigma": parsed("fixed(2)")}
	m := must(New(r))
	counted := r.Subset([]int{0, 1, 3, 4, 5})
	covariance, mean := mat.NewSymDense(5, nil), make([]float64, 5)
	covariance.SymOuterK(0.09, counted.X)
	for i := range mean {
		mean[i] = 0.01 * floats.Sum(counted.X.RawRowView(i))
		covariance.SetSym(i, i, covariance.At(i, i)+4)
	}
	evidence, _ := distmv.NewNormal(mean, covariance, nil)
	z := randomPoint(m.Dim(), 1)
	want := evidence.LogProb(counted.Y) - (floats.Dot(z, z)+float64(len(z))*math.Log(2*math.Pi))/2
	if got, _ := evaluate(m, z); m.fresh.statement.at.RowSpace == nil || !(math.Abs(got-want) < 1e-6) {
		t.Errorf("the log density is %v, want %v", got, want)
	}
	restored := must(m.fresh.statement.restored(must(m.fresh.form())))
	if got, _ := evaluate(restored.graph, z); !(math.Abs(got-want) < 1e-6) {
		t.Errorf("once saved, the log density is %v, want %v", got, want)
	}
}

func TestBeyondTheWhitenedWidth(t *testing.T) {
	r := named("poisson", 8, maxWhitened+1)
	m := must(New(r))
	want := 0.0
	var densities [2]float64
	for k, sd := range []float64{0.01, 0.02} { // the Jacobian is constant, so it cancels
		z := randomPoint(m.Dim(), sd)
		densities[k], _ = evaluate(m, z)
		plain, _, _ := plainLogJoint(m, &r, valuesAt(m, z))
		want = plain - want
	}
	if got := densities[1] - densities[0]; !(math.Abs(got-want) < 1e-6) {
		t.Errorf("the log density changes by %g, want %g", got, want)
	}
}

func TestMinibatchesAverageToTheWhole(t *testing.T) {
	for _, f := range family.All {
		r := generate(f, f.Links[0], 12, 2)
		r.Groups, r.Weights = []Group{grouping("g", 12, 3, 1)}, slices.Repeat([]float64{1, 2, 0, 1, 3, 1}, 2)
		m := must(New(r))
		if m.Rows() != 12 {
			t.Fatalf("%s: %d rows", f.Name, m.Rows())
		}
		z := randomPoint(m.Dim(), 0.3)
		want, wantGrad := evaluate(m, z)
		for _, rows := range [][]int{{4, 0, 7, 8}, {1, 11, 5, 6}, {3, 2, 10, 9}} {
			logp, grad := evaluate(m.Subsample(rows), z)
			want -= logp / 3
			floats.AddScaled(wantGrad, -1.0/3, grad)
		}
		if !(math.Abs(want)+floats.Norm(wantGrad, 1) < 1e-9) {
			t.Errorf("%s: the mean of the batches is off by %g, and its gradient by %v", f.Name, want, wantGrad)
		}
	}
}

// A weight of 2 is the row twice, and a row of weight 0 or of no trials changes nothing, the default priors included.
func TestWeightsAreFrequencies(t *testing.T) {
	for _, f := range family.All {
		weighted := generate(f, f.Links[0], 9, 1)
		weighted.X.Set(0, 0, 1e6)
		twice := weighted.Subset([]int{1, 2, 2, 3, 4, 5, 6, 7, 8})
		if weighted.Weights = []float64{0, 1, 2, 1, 1, 1, 1, 1, 1}; f.Support == family.Successes {
			weighted.Weights[0], weighted.Y[0], weighted.Trials[0] = 1, 0, 0
		}
		a, b := must(New(*twice)), must(New(weighted))
		z := randomPoint(a.Dim(), 0.5)
		want, wantGrad := evaluate(a, z)
		if got, grad := evaluate(b, z); !(math.Abs(got-want) < 1e-8) || !floats.EqualApprox(grad, wantGrad, 1e-8) || !slices.Equal(a.Priors(), b.Priors()) {
			t.Errorf("%s: %g, %v and %v, want %g, %v and %v", f.Name, got, grad, b.Priors(), want, wantGrad, a.Priors())
		}
	}
}

func TestReplicatesAreOnTheResponsesScale(t *testing.T) {
	r := named("gaussian", 400, 1)
	floats.AddConst(1e12, r.Y)
	m := must(New(r))
	replicate := mat.NewDense(1, 400, nil)
	must(0, m.Predict(replicate, mat.NewDense(1, m.Dim(), nil), Response, rand.NewPCG(1, 1)))
	if mean, sd := stat.MeanStdDev(replicate.RawRowView(0), nil); math.Abs(mean-1e12-100) > 8 || math.Abs(sd-30) > 6 {
		t.Errorf("the replicate has the mean %v and the sd %v", mean, sd)
	}
}
