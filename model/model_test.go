package model_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/model"
)

func TestKnownPosteriors(t *testing.T) {
	for name, c := range map[string]struct {
		write            func(b *model.Builder)
		centre, mean, sd []float64
		logZ             float64
	}{
		"gamma": {func(b *model.Builder) { b.Scalar("x", model.Gamma(2, 1), model.Positive()) },
			[]float64{0}, []float64{2}, []float64{1.414214}, 0},
		"line": {func(b *model.Builder) {
			intercept, slope := b.Scalar("intercept", model.Normal(0, 1000)), b.Scalar("slope", model.Normal(0, 1000))
			b.Observe("y", []int{91, 79, 70, 61, 49}, model.Normal(slope.Mul([]int{1, 2, 3, 4, 5}).Add(intercept), 2))
		}, []float64{100, -10}, []float64{100.5995, -10.19988}, []float64{2.0976, 0.63245}, math.NaN()},
		"separated": {func(b *model.Builder) {
			slope := b.Scalar("slope", model.Normal(0, 2.5))
			b.Observe("y", []bool{false, false, true, true}, model.BernoulliLogit(slope.Mul([]int{-2, -1, 1, 2})))
		}, []float64{2}, []float64{2.645895}, []float64{1.492732}, -1.185878},
		"exposures": {func(b *model.Builder) {
			b.Observe("y", []int{2, 4}, model.Poisson(b.Scalar("intercept", model.Normal(0, 10)).Exp().Mul([]int{10, 20})))
		}, []float64{0}, []float64{-1.691854}, []float64{0.424718}, -6.139561},
	} {
		m := build(t, c.write)
		got := integrate(t, m, 161, 16, c.centre...)
		if !floats.EqualApprox(got.mean, c.mean, 1e-5) || !floats.EqualApprox(got.sd, c.sd, 1e-5) ||
			!math.IsNaN(c.logZ) && !near(got.logZ, c.logZ, 1e-6) {
			t.Errorf("%s: quadrature gives %+v", name, got)
		}
		if testing.Short() {
			continue
		}
		fit, err := boost.Fit(context.Background(), m, &boost.Settings{Seed: 1})
		if err != nil {
			t.Fatal(err)
		}
		if math.Abs(fit.LogZ-got.logZ) > 0.02 {
			t.Errorf("%s: a fit gives log Z %v, want %v", name, fit.LogZ, got.logZ)
		}
	}
}

func TestWeights(t *testing.T) {
	regression := func(x, y, weights []float64) *model.Model {
		return build(t, func(b *model.Builder) {
			beta := b.Vector("beta", 1, model.Normal(0, 1))
			b.ObserveWeighted("y", y, model.PoissonLog(model.MatMul(mat.NewDense(len(x), 1, x), beta)), weights)
		})
	}
	twice := regression([]float64{1, 2, 2}, []float64{3, 0, 0}, nil)
	weighted := regression([]float64{1, 1e6, 2}, []float64{3, 5, 0}, []float64{1, 0, 2})
	checkDensity(t, weighted, func(z []float64) float64 { return valueAt(t, twice, z...) })
	checkDensity(t, weighted.Subsample([]int{1, 1}), func(z []float64) float64 { return logNormal(z[0], 0, 1) })

	logs := mat.NewDense(1, 3, nil)
	if err := weighted.LogLikelihood(logs, mat.NewDense(1, 1, []float64{1}), 0); err != nil {
		t.Fatal(err)
	}
	if want := []float64{3 - math.E - math.Log(6), 0, -2 * math.Exp(2)}; !floats.EqualApprox(logs.RawRowView(0), want, 1e-14) {
		t.Errorf("the pointwise log likelihood is %v, want %v", logs.RawRowView(0), want)
	}
}

// TestTiles runs every kind of row through several tiles, in full and in a minibatch.
func TestTiles(t *testing.T) {
	n := 1700
	if testing.Short() {
		n = 70
	}
	rng := newRand(4)
	x, y, offset := stridedNormals(rng, n, 7, 0.5), normals(rng, n, 1), normals(rng, n, 1)
	group, item := generate(n, func(int) int { return rng.IntN(3) }), generate(n, func(int) int { return rng.IntN(2) })
	m := build(t, func(b *model.Builder) {
		beta, u, v := b.Vector("beta", 7, model.Flat()), b.Matrix("u", 3, 5, model.Flat()), b.Matrix("v", 2, 5, model.Flat())
		sigma := b.Scalar("log sigma", model.Flat()).Exp()
		mean := model.MatMul(x, beta).Add(offset).Add(u.Col(0).Index(group)).Add(model.MatMul(u, v.T()).Entries(group, item))
		b.Observe("short", []int{1, 2}, model.Normal(sigma, 1))
		b.Observe("y", y, model.Normal(mean.Add(sigma), sigma))
		b.Observe("class", item, model.CategoricalLogit(model.MatMul(x, model.Stack(beta, u.Row(0), v.Row(1).Slice(0, 2)).Reshape(7, 2))))
	})
	short := func(z []float64) float64 { return logNormal(1, math.Exp(z[32]), 1) + logNormal(2, math.Exp(z[32]), 1) }
	row := func(z []float64, i int) (normal, class float64) {
		u, v, sigma := z[7+5*group[i]:][:5], z[22+5*item[i]:][:5], math.Exp(z[32])
		coefficients := slices.Concat(z[:12], z[27:29])
		logit := sum(7, func(j int) float64 { return x.At(i, j) * (coefficients[2*j+item[i]] - coefficients[2*j+1-item[i]]) })
		return logNormal(y[i], floats.Dot(x.RawRowView(i), z[:7])+offset[i]+u[0]+floats.Dot(u, v)+sigma, sigma), math.Log(logistic(logit))
	}
	both := func(z []float64, i int) float64 {
		normal, class := row(z, i)
		return normal + class
	}
	checkDensity(t, m, func(z []float64) float64 { return short(z) + sum(n, func(i int) float64 { return both(z, i) }) })

	rows := generate(n/2, func(int) int { return rng.IntN(n) })
	checkDensity(t, m.Subsample(rows), func(z []float64) float64 {
		return short(z) + 2*sum(len(rows), func(i int) float64 { return both(z, rows[i]) })
	})

	z, logs := stridedNormals(rng, 1, m.Dim(), 0.5), mat.NewDense(1, n, nil)
	if err := m.LogLikelihood(logs, z, 12); err != nil || m.Rows() != n || m.Observations() != 2+2*n {
		t.Fatal(err, m.Rows(), m.Observations())
	}
	first, _ := row(z.RawRowView(0), 10)
	_, last := row(z.RawRowView(0), 9)
	if !near(logs.At(0, 0), first, 1e-12) || !near(logs.At(0, n-1), last, 1e-12) {
		t.Errorf("the pointwise log likelihood runs from %v to %v, want %v to %v", logs.At(0, 0), logs.At(0, n-1), first, last)
	}
}

func TestRecurrence(t *testing.T) {
	y := normals(newRand(1), 60, 1)
	checkDensity(t, build(t, garch(y)), func(z []float64) float64 {
		alpha, share, variance := logistic(z[2]), logistic(z[3]), 0.25
		logp := z[1] + math.Log(alpha*(1-alpha)*(1-alpha)*share*(1-share))
		for _, y := range y {
			logp += logNormal(y, z[0], math.Sqrt(variance))
			variance = math.Exp(z[1]) + alpha*(y-z[0])*(y-z[0]) + (1-alpha)*share*variance
		}
		return logp
	})
}

func TestNamesAndValues(t *testing.T) {
	buffer := []float64{1, 2}
	m := build(t, func(b *model.Builder) {
		scale := b.Scalar("_scale", model.Exponential(1))
		b.Derive("v", scale.Mul(buffer))
		b.Matrix("M", 2, 2, model.Normal(0, 1))
		b.Derive("three", 3)
	})
	buffer[1] = 9
	if want := []string{"v[1]", "v[2]", "M[1,1]", "M[1,2]", "M[2,1]", "M[2,2]", "three"}; !slices.Equal(m.Names(), want) {
		t.Errorf("the names are %q", m.Names())
	}
	if got := reportedAt(t, m, []float64{0, 5, 6, 7, 8}); !slices.Equal(got, []float64{1, 2, 5, 6, 7, 8, 3}) {
		t.Errorf("the values are %v", got)
	}
}

func sameBits(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}

// TestDrawsDoNotMeet spoils one draw of a batch, and repeats the batch on several
// goroutines and without allocating.
func TestDrawsDoNotMeet(t *testing.T) {
	const draws, spoilt = 16 + 4 + 1, 5
	for _, c := range sampleModels(60) {
		for _, backend := range kernels.Backends() {
			m := build(t, c.write).WithBackend(backend)
			z := mat.NewDense(draws, m.Dim(), normals(newRand(1), draws*m.Dim(), 0.3))
			evaluate := func() ([]float64, *mat.Dense) {
				logp, grad := make([]float64, draws), mat.NewDense(draws, m.Dim(), nil)
				if err := m.LogDensity(logp, grad, z); err != nil {
					t.Error(err)
				}
				return logp, grad
			}
			want, wantGrad := evaluate()
			for _, bad := range []float64{math.NaN(), math.Inf(1), -1e300} {
				z.SetRow(spoilt, slices.Repeat([]float64{bad}, m.Dim()))
				var group sync.WaitGroup
				for range 3 {
					group.Add(1)
					go func() {
						defer group.Done()
						logp, grad := evaluate()
						if logp[spoilt] > math.Inf(-1) {
							t.Errorf("%s on %v: the log density at %v is %v", c.name, backend, bad, logp[spoilt])
						}
						logp[spoilt] = want[spoilt]
						grad.SetRow(spoilt, wantGrad.RawRowView(spoilt))
						if !sameBits(logp, want) || !sameBits(flat(grad), flat(wantGrad)) {
							t.Errorf("%s on %v: a draw at %v changes the others", c.name, backend, bad)
						}
					}()
				}
				group.Wait()
			}
			if allocations := testing.AllocsPerRun(5, func() {
				if m.LogDensity(want, wantGrad, z) != nil || m.LogDensity(want, nil, z) != nil {
					t.Fail()
				}
			}); allocations > 0 && !testing.Short() { // the race detector empties pools
				t.Errorf("%s on %v: %v allocations a call", c.name, backend, allocations)
			}
		}
	}
}

func TestLongDataIsNeitherCopiedNorSpread(t *testing.T) {
	if testing.Short() {
		t.Skip("long data")
	}
	const rows, cols, draws = 50_000, 20, 32
	rng := newRand(1)
	x, y := stridedNormals(rng, rows, cols, 1), generate(rows, func(i int) float64 { return float64(i % 3) })
	group, z, grad := generate(rows, func(i int) int { return i % 10 }), mat.NewDense(draws, cols+10, nil), mat.NewDense(draws, cols+10, nil)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m := build(t, func(b *model.Builder) {
		eta := model.MatMul(x, b.Vector("beta", cols, model.Normal(0, 1))).Add(b.Vector("u", 10, model.Normal(0, 1)).Index(group))
		b.Observe("y", y, model.PoissonLog(eta))
	})
	if err := m.LogDensity(make([]float64, draws), grad, z); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if columns := float64(after.TotalAlloc-before.TotalAlloc) / (8 * rows); columns > 5 {
		t.Errorf("the model allocated as much as %.1f columns of data", columns)
	}
}

// TestManyDimensions reaches the narrow widths that large models run at.
func TestManyDimensions(t *testing.T) {
	if testing.Short() {
		t.Skip("long data")
	}
	const n, draws = 5000, 9
	rng := newRand(1)
	index, y := generate(4*n, func(int) int { return rng.IntN(n) }), normals(rng, 4*n, 1)
	z, grad, logp := stridedNormals(rng, draws, n, 1), mat.NewDense(draws, n, nil), make([]float64, draws)
	for _, rows := range []int{0, len(y)} {
		m := build(t, func(b *model.Builder) {
			if x := b.Vector("x", n, model.Laplace(0, 1)); rows > 0 {
				b.Observe("y", y, model.Normal(x.Index(index), 1))
			}
		})
		for _, batch := range []int{4, draws} {
			part := func(a *mat.Dense) *mat.Dense { return a.Slice(0, batch, 0, n).(*mat.Dense) }
			if err := m.LogDensity(logp[:batch], part(grad), part(z)); err != nil {
				t.Fatal(err)
			}
			for s := range batch {
				x := z.RawRowView(s)
				want, slopes := -floats.Norm(x, 1)-n*math.Ln2, generate(n, func(i int) float64 { return -math.Copysign(1, x[i]) })
				for i, k := range index[:rows] {
					want, slopes[k] = want+logNormal(y[i], x[k], 1), slopes[k]+y[i]-x[k]
				}
				if !near(logp[s], want, 1e-12) || !floats.EqualApprox(grad.RawRowView(s), slopes, 1e-12) {
					t.Fatalf("%d rows, draw %d of %d: log density %v, want %v, or else a wrong gradient", rows, s, batch, logp[s], want)
				}
			}
		}
	}
}

// TestSharedData reads a matrix that is too long to be copied, and whose rows are not contiguous.
func TestSharedData(t *testing.T) {
	const rows, cols = 700, 100
	x := stridedNormals(newRand(1), rows, cols, 1)
	m := build(t, func(b *model.Builder) {
		beta, data := b.Vector("_beta", cols, model.Flat()), model.Const(x)
		b.Derive("parts", model.Stack(model.MatMul(data.Slice(5, 7), beta), data.Col(3).At(9), data.Row(8).At(2), data.Mul(beta).Sum()))
	})
	z := normals(newRand(2), cols, 1)
	dot := func(i int) float64 { return floats.Dot(x.RawRowView(i), z) }
	if got, want := reportedAt(t, m, z), []float64{dot(5), dot(6), x.At(9, 3), x.At(8, 2), sum(rows, dot)}; !floats.EqualApprox(got, want, 1e-10) {
		t.Errorf("got %v, want %v", got, want)
	}
	x.Set(rows-1, 4, math.NaN())
	b := model.New()
	b.Derive("x", x)
	if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), "NaN at [700,5]") {
		t.Errorf("got the error %v", err)
	}
}
