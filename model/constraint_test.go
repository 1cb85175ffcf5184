package model_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/model"
)

// TestLayoutOfZ holds each constraint to the map that the manual gives, on which saved fits depend.
func TestLayoutOfZ(t *testing.T) {
	z := []float64{0.3, -1.2, 0.8}
	each := func(f func(z float64) float64) []float64 { return generate(3, func(i int) float64 { return f(z[i]) }) }
	e, p := each(math.Exp), each(logistic)
	first, second := logistic(z[0]-math.Log(3)), logistic(z[1]-math.Log(2))
	left, r := (1-first)*(1-second), each(math.Tanh)
	shrink := each(func(z float64) float64 { return 1 / math.Cosh(z) })
	for name, c := range map[string]struct {
		constraints []model.Constraint
		want        []float64
	}{
		"Above":           {[]model.Constraint{model.Above(-2)}, each(func(z float64) float64 { return math.Exp(z) - 2 })},
		"Below":           {[]model.Constraint{model.Below(3)}, each(func(z float64) float64 { return 3 - math.Exp(z) })},
		"Between":         {[]model.Constraint{model.Between(-2, 3)}, each(func(z float64) float64 { return 5*logistic(z) - 2 })},
		"Ordered":         {[]model.Constraint{model.Ordered()}, []float64{z[0], z[0] + e[1], z[0] + e[1] + e[2]}},
		"ordered above":   {[]model.Constraint{model.Ordered(), model.Positive()}, []float64{e[0], e[0] + e[1], e[0] + e[1] + e[2]}},
		"ordered below":   {[]model.Constraint{model.Ordered(), model.Below(0)}, []float64{-1 / e[0], -math.Exp(-z[0] - e[1]), -math.Exp(-z[0] - e[1] - e[2])}},
		"ordered between": {[]model.Constraint{model.Ordered(), model.Between(0, 1)}, []float64{p[0], logistic(z[0] + e[1]), logistic(z[0] + e[1] + e[2])}},
		"Simplex":         {[]model.Constraint{model.Simplex()}, []float64{first, (1 - first) * second, left * p[2], left * (1 - p[2])}},
		"CorrCholesky":    {[]model.Constraint{model.CorrCholesky()}, []float64{1, 0, 0, r[0], shrink[0], 0, r[1], r[2] * shrink[1], shrink[1] * shrink[2]}},
	} {
		rows := max(len(c.want)/3, 1)
		m := build(t, func(b *model.Builder) { b.Matrix("x", rows, len(c.want)/rows, model.Flat(), c.constraints...) })
		if got := reportedAt(t, m, z); !floats.EqualApprox(got, c.want, 1e-14) {
			t.Errorf("%s gives %v, want %v", name, got, c.want)
		}
	}
}

// TestJacobians takes the determinant of each transform by finite differences.
func TestJacobians(t *testing.T) {
	increasing := func(lower, upper float64) func(x []float64) bool {
		return func(x []float64) bool { return lower < x[0] && x[0] < x[1] && x[1] < x[2] && x[2] < upper }
	}
	ordered := func(bound model.Constraint) func(b *model.Builder) {
		return func(b *model.Builder) { b.Vector("x", 3, model.Flat(), model.Ordered(), bound) }
	}
	for name, c := range map[string]struct {
		write func(b *model.Builder)
		free  []int // the elements that determine the rest
		holds func(x []float64) bool
	}{
		"ordered above":   {ordered(model.Above(1)), []int{0, 1, 2}, increasing(1, math.Inf(1))},
		"ordered below":   {ordered(model.Below(1)), []int{0, 1, 2}, increasing(math.Inf(-1), 1)},
		"ordered between": {ordered(model.Between(1, 4)), []int{0, 1, 2}, increasing(1, 4)},
		"dependent bounds": {func(b *model.Builder) {
			x := b.Scalar("x", model.Flat(), model.Between(0, 1))
			b.Vector("y", 2, model.Flat(), model.Above(x.Neg()), model.Below(x.Mul([]int{1, 2})))
		}, []int{0, 1, 2}, func(x []float64) bool { return math.Abs(x[1]) < x[0] && -x[0] < x[2] && x[2] < 2*x[0] }},
		"simplexes": {func(b *model.Builder) { b.Matrix("x", 2, 3, model.Flat(), model.Simplex()) },
			[]int{0, 1, 3, 4}, func(x []float64) bool { return near(floats.Sum(x[3:]), 1, 1e-14) && floats.Min(x) > 0 }},
		"correlation": {func(b *model.Builder) { b.Matrix("L", 4, 4, model.Flat(), model.CorrCholesky()) },
			[]int{4, 8, 9, 12, 13, 14}, func(x []float64) bool {
				lower := mat.NewDense(4, 4, x)
				return near(mat.Trace(product(lower, lower.T())), 4, 1e-14) && near(floats.Norm(x[8:11], 2), 1, 1e-14) &&
					x[1] == 0 && x[11] == 0 && x[15] > 0
			}},
	} {
		t.Run(name, func(t *testing.T) {
			m := build(t, c.write)
			checkDensity(t, m, func(z []float64) float64 { return valueAt(t, m, z...) })
			for seed := range uint64(5) {
				z, jacobian := normals(newRand(seed), m.Dim(), 0.7), mat.NewDense(m.Dim(), m.Dim(), nil)
				for i, element := range c.free {
					jacobian.SetRow(i, difference(func(z []float64) float64 { return reportedAt(t, m, z)[element] }, z))
				}
				if want, _ := mat.LogDet(jacobian); !near(valueAt(t, m, z...), want, 1e-7) {
					t.Errorf("the log Jacobian is %v, want %v", valueAt(t, m, z...), want)
				}
				if x := reportedAt(t, m, z); !c.holds(x) {
					t.Errorf("%v breaks the constraint", x)
				}
			}
		})
	}
}

// integral is the result of quadrature over a model's whole space.
type integral struct {
	logZ     float64
	mean, sd []float64 // of the reported quantities
}

// integrate uses the trapezium rule, with points a side, on a box about centre.
func integrate(t *testing.T, m *model.Model, points int, radius float64, centre ...float64) integral {
	t.Helper()
	dim, step := m.Dim(), 2*radius/float64(points-1)
	z := mat.NewDense(int(math.Pow(float64(points), float64(dim))), dim, nil)
	z.Apply(func(i, j int, _ float64) float64 {
		return centre[min(j, len(centre)-1)] - radius + step*float64(i/int(math.Pow(float64(points), float64(j)))%points)
	}, z)
	logp := valuesAt(t, m, z)
	values := mat.NewDense(len(logp), len(m.Names()), nil)
	if err := m.Values(values, z); err != nil {
		t.Fatal(err)
	}
	result, weights := integral{logZ: floats.LogSumExp(logp) + float64(dim)*math.Log(step)}, softmax(logp)
	for j := range m.Names() {
		x := mat.Col(nil, j, values)
		mean := floats.Dot(weights, x)
		variance := sum(len(x), func(i int) float64 { return weights[i] * (x[i] - mean) * (x[i] - mean) })
		result.mean, result.sd = append(result.mean, mean), append(result.sd, math.Sqrt(variance))
	}
	return result
}

func softmax(logs []float64) []float64 {
	total := floats.LogSumExp(logs)
	return generate(len(logs), func(i int) float64 { return math.Exp(logs[i] - total) })
}

func TestPriorsIntegrateToOne(t *testing.T) {
	one := func(prior model.Dist, c ...model.Constraint) func(builder) {
		return func(b builder) { b.Scalar("x", prior, c...) }
	}
	two := func(prior model.Dist, c ...model.Constraint) func(builder) {
		return func(b builder) { b.Vector("x", 2, prior, c...) }
	}
	for name, write := range map[string]func(builder){
		"half normal":       one(model.Normal(0, 2), model.Positive()),
		"half Cauchy":       one(model.Cauchy(0, 1), model.Positive()),
		"far upper tail":    one(model.Normal(0, 1), model.Above(12)),
		"far interval":      one(model.Normal(0, 1), model.Between(12, 13)),
		"Student-t":         one(model.StudentT(3, 1, 2), model.Below(-1)),
		"Cauchy":            one(model.Cauchy(1, 2), model.Between(-1, 5)),
		"Laplace":           one(model.Laplace(1, 2), model.Above(2)),
		"log-normal":        one(model.LogNormal(0, 1), model.Below(2)),
		"exponential":       one(model.Exponential(2), model.Above(1)),
		"gamma":             one(model.Gamma(2, 3), model.Between(-1, 0.5)),
		"inverse gamma":     one(model.InverseGamma(2, 3), model.Above(1)),
		"beta":              one(model.Beta(2, 3), model.Above(0.5)),
		"uniform":           one(model.Uniform(-1, 3), model.Positive()),
		"mixture":           one(model.Mixture([]float64{0.3, 0.7}, model.Gamma(2, 1), model.LogNormal(0, 1))),
		"ordered":           two(model.Normal(0, 2), model.Ordered()),
		"ordered, positive": two(model.Gamma(2, 1), model.Ordered()),
		"Dirichlet":         func(b builder) { b.Vector("x", 3, model.Dirichlet([]float64{1, 2, 3})) },
		"LKJ":               func(b builder) { b.Matrix("x", 2, 2, model.LKJCholesky(0.7)) },
		"varying location":  func(b builder) { b.Scalar("y", model.Normal(b.Scalar("x", model.Normal(0, 1)), 1), model.Positive()) },
		"varying bound":     func(b builder) { b.Scalar("y", model.Normal(0, 2), model.Above(b.Scalar("x", model.Normal(0, 1)))) },
		"varying shape": func(b builder) {
			b.Scalar("y", model.Gamma(b.Scalar("x", model.Uniform(2, 9)), 2), model.Between(1, 3))
		},
		"varying mixture": func(b builder) {
			b.Scalar("y", model.Mixture([]float64{0.3, 0.7}, model.Normal(b.Scalar("x", model.Normal(0, 1)), 1), model.Laplace(-1, 1)), model.Positive())
		},
		"underflowing tail": one(model.Normal(0, 10), model.Below(-400)),
		"Weibull":           one(model.Weibull(1.5, 2), model.Above(1)),
		"varying df": func(b builder) {
			b.Scalar("y", model.StudentT(b.Scalar("x", model.Uniform(2, 9)), 0, 1), model.Positive())
		},
	} {
		m := build(t, write)
		if testing.Short() && m.Dim() > 1 {
			continue
		}
		if logZ := integrate(t, m, 161, 20, 0).logZ; !near(logZ, 0, 1e-5) || m.HasFlatPrior() {
			t.Errorf("%s: log Z is %v, and HasFlatPrior %v", name, logZ, m.HasFlatPrior())
		}
	}
}

func TestTruncationHasAGradient(t *testing.T) {
	m := build(t, func(b *model.Builder) {
		rate := b.Scalar("log rate", model.Flat()).Exp()
		b.Vector("x", 2, model.Gamma(3, rate), model.Between(1, 2))
	})
	checkDensity(t, m, func(z []float64) float64 {
		law := distuv.Gamma{Alpha: 3, Beta: math.Exp(z[0])}
		return sum(2, func(i int) float64 {
			p := logistic(z[1+i])
			return law.LogProb(1+p) + math.Log(p*(1-p)/(law.CDF(2)-law.CDF(1)))
		})
	})
}

func TestUnknownConstantsAreNotEvidence(t *testing.T) {
	for name, write := range map[string]func(b *model.Builder){
		"flat":             func(b *model.Builder) { b.Scalar("x", model.Flat(), model.Between(0, 2)) },
		"unequal, ordered": func(b *model.Builder) { b.Vector("x", 2, model.Normal([]int{0, 1}, 1), model.Ordered()) },
		"normal simplex":   func(b *model.Builder) { b.Vector("x", 2, model.Normal(0, 1), model.Simplex()) },
		"orthant":          func(b *model.Builder) { b.Vector("x", 2, model.MultiNormal(0, model.Identity(2)), model.Positive()) },
	} {
		if !build(t, write).HasFlatPrior() {
			t.Errorf("%s: the prior passes for normalised", name)
		}
	}
}

func TestBothBoundsKeepTheirPrecision(t *testing.T) {
	for _, c := range []struct{ lower, upper, z, want float64 }{{-1, 0, 50, -math.Exp(-50)}, {0, 1, -50, math.Exp(-50)}, {-1e20, 1, 60, 1 - 1e20*math.Exp(-60)}} {
		m := build(t, func(b builder) { b.Scalar("x", model.Flat(), model.Between(c.lower, c.upper)) })
		if got := reportedAt(t, m, []float64{c.z})[0]; !near(got/c.want, 1, 1e-14) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
