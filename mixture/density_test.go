package mixture_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

func TestDensityAgainstGonum(t *testing.T) {
	onBackends(t, func(t *testing.T, b kernels.Backend) {
		rng := rand.New(rand.NewPCG(1, 1))
		shapes := [][3]int{{1, 1, 1}, {2, 7, 19}, {1, 3, 1031}, {19, 6, 5}}
		if testing.Short() {
			shapes = shapes[:2]
		}
		for _, family := range append(families, "mixed") {
			for _, shape := range shapes {
				dim, k, n := shape[0], shape[1], shape[2]
				m, components, truth := randomMixture(family, dim, k, rng)
				m = m.WithBackend(b)
				x, _ := strided(n, dim)
				x.Copy(mat.NewDense(n, dim, normals(rng, n*dim)))
				grad, whole := strided(n, dim)
				parts, _ := strided(k, n)
				logp, values, single := make([]float64, n), m.LogProbs(nil, x), make([]float64, dim)
				m.LogDensity(logp, grad, x)
				m.ComponentLogProbs(parts, x)
				for i := n - 1; i >= 0; i -= 1 + n/6 {
					point := x.RawRowView(i)
					want, slope := truth(point), fd.Gradient(nil, truth, point, &fd.Settings{Formula: fd.Central})
					if got := m.LogProbGrad(single, point); !near(got, want, 1e-12) || !near(logp[i], want, 1e-12) || !near(values[i], want, 1e-12) {
						t.Fatalf("%s %v: log densities %v, %v and %v, want %v", family, shape, got, logp[i], values[i], want)
					}
					if !floats.EqualApprox(grad.RawRowView(i), slope, 1e-6) || !floats.EqualApprox(single, slope, 1e-6) {
						t.Fatalf("%s %v: gradients %v and %v, want %v", family, shape, grad.RawRowView(i), single, slope)
					}
					for c := range components {
						if want := components[c].logProb(point); !near(parts.At(c, i), want, 1e-12) {
							t.Fatalf("%s %v: component %d has %v, want %v", family, shape, c, parts.At(c, i), want)
						}
					}
					if !math.IsNaN(whole.At(i, 0)) || !math.IsNaN(whole.At(i, dim+1)) {
						t.Fatalf("%s %v: wrote outside grad", family, shape)
					}
				}
				components[0].LogDensity(logp, nil, x)
				if !floats.EqualApprox(logp, parts.RawRowView(0), 1e-12) {
					t.Errorf("%s %v: a component alone has another density", family, shape)
				}
			}
		}
	})
}

// normalForms returns N(mean, diag(sd²)) in every family that can express it.
func normalForms(mean, sd []float64) []mixture.Component {
	n := len(mean)
	cov, lower := mat.NewSymDense(n, nil), mat.NewTriDense(n, mat.Lower, nil)
	for i, s := range sd {
		cov.SetSym(i, i, s*s)
		lower.SetTri(i, i, s)
	}
	return []mixture.Component{
		must(mixture.NewDiagNormal(mean, sd)), must(mixture.NewNormal(mean, cov)), must(mixture.NewNormalCholesky(mean, lower)),
		must(mixture.NewLowRankNormal(mean, sd, mat.NewDense(n, 2, nil))), must(mixture.NewStudentT(mean, lower, 1e18)),
	}
}

func TestHardValues(t *testing.T) {
	one := []float64{1}
	onBackends(t, func(t *testing.T, b kernels.Backend) {
		for form := range normalForms(one, one) {
			unit := func(mean float64) mixture.Component { return normalForms([]float64{mean}, one)[form] }
			for _, c := range []struct {
				m    *mixture.Mixture
				x    []float64
				want float64
			}{
				{must(mixture.New([]float64{0, 0.5, 0.5}, unit(5), unit(-1), unit(1))), []float64{0}, -1.4189385332},
				{must(mixture.New([]float64{0, 0.5, 0.5}, unit(5), unit(-1), unit(1))), []float64{100}, -4902.112085714},
				{alone(normalForms([]float64{0, 0}, []float64{1e-5, 1e5})[form]), []float64{0, 0}, -1.8378770664},
				{alone(unit(1e9)), []float64{1e9 + 1}, -1.4189385332},
				{must(mixture.New([]float64{1, 1}, unit(-1e9), unit(1e9))), []float64{1e9 + 1}, -1.4189385332 - math.Ln2},
			} {
				for _, n := range []int{1, 2, 7, 16, 33, 600} {
					for _, got := range c.m.WithBackend(b).LogProbs(nil, mat.NewDense(n, len(c.x), slices.Repeat(c.x, n))) {
						if !(math.Abs(got-c.want) < 1e-9) {
							t.Fatalf("form %d, batch of %d at %v: got %v, want %v", form, n, c.x, got, c.want)
						}
					}
				}
			}
		}
	})
}

func TestPointsThatAreNotFinite(t *testing.T) {
	onBackends(t, func(t *testing.T, b kernels.Backend) {
		for _, family := range append(families, "mixed") {
			m, _, truth := randomMixture(family, 2, 5, rand.New(rand.NewPCG(2, 2)))
			x := mat.NewDense(5, 2, []float64{0, math.NaN(), 0.5, 1, math.Inf(1), 0, 0, math.Inf(-1), math.Inf(1), math.Inf(1)})
			got := m.WithBackend(b).LogProbs(nil, x)
			if !math.IsNaN(got[0]) || !near(got[1], truth([]float64{0.5, 1}), 1e-12) || slices.Max(got[2:]) != math.Inf(-1) {
				t.Errorf("%s: got %v", family, got)
			}
		}
	})
}

// With one column u = factor/sd, the distance is |y|² - (u·y)²/(1+|u|²), and math/big
// can afford the cancellation.
func TestLowRankAtExtremeScales(t *testing.T) {
	const dim = 6
	rng := rand.New(rand.NewPCG(3, 3))
	exact := func(v float64) *big.Rat { return new(big.Rat).SetFloat64(v) }
	for _, dominance := range []float64{1e-10, 1, 1e5, 1e10} {
		sd, column := make([]float64, dim), normals(rng, dim)
		for i := range sd {
			sd[i] = math.Pow(10, float64(4*i-10))
			column[i] *= sd[i] * dominance
		}
		// Four equal columns of half the size are the same covariance, with a singular factor.
		repeated := mat.NewDense(dim, 4, nil)
		repeated.Apply(func(i, _ int, _ float64) float64 { return column[i] / 2 }, repeated)
		for _, factor := range []*mat.Dense{mat.NewDense(dim, 1, column), repeated} {
			m := alone(must(mixture.NewLowRankNormal(make([]float64, dim), sd, factor)))
			x := m.Sampler(rng).Rand(nil)
			yy, uy, uu := exact(0), exact(0), exact(1)
			for i := range dim {
				y, u := new(big.Rat).Quo(exact(x[i]), exact(sd[i])), new(big.Rat).Quo(exact(column[i]), exact(sd[i]))
				yy.Add(yy, new(big.Rat).Mul(y, y))
				uy.Add(uy, new(big.Rat).Mul(u, y))
				uu.Add(uu, new(big.Rat).Mul(u, u))
			}
			distance, _ := yy.Sub(yy, uy.Quo(uy.Mul(uy, uy), uu)).Float64()
			determinant, _ := uu.Float64()
			want := -(distance+math.Log(determinant)+dim*math.Log(2*math.Pi))/2 - math.Log(floats.Prod(sd))
			// Rounding x itself moves the density by about dominance × 1e-16.
			if got := m.LogProb(x); !(math.Abs(got-want) < 1e-12+1e-14*dominance) {
				t.Errorf("factor %g times sd: got %v, want %v", dominance, got, want)
			}
		}
	}
}

func TestCauchyTails(t *testing.T) {
	m := alone(must(mixture.NewStudentT([]float64{0}, mat.NewTriDense(1, mat.Lower, []float64{1}), 1)))
	grad := []float64{0}
	for _, x := range []float64{0, 1e-9, 3, -1e100} {
		if got := m.LogProbGrad(grad, []float64{x}); !near(got, -math.Log(math.Pi)-math.Log1p(x*x), 1e-14) || !near(grad[0]*(1+x*x), -2*x, 1e-14) {
			t.Errorf("at %v: %v with gradient %v", x, got, grad[0])
		}
	}
}

// doubled overrides an embedded component, whose fused kernel must then not be used.
type doubled struct{ *mixture.DiagNormal }

func (d doubled) LogDensity(logp []float64, grad, x *mat.Dense) {
	must(mixture.NewDiagNormal([]float64{0}, []float64{2})).LogDensity(logp, grad, x)
}

func TestUsersComponents(t *testing.T) {
	m := must(mixture.New([]float64{1, 1, 2}, box{0}, alone(unitNormal(0)), box{5}))
	grad := []float64{0}
	if got := m.LogProbGrad(grad, []float64{-1}); !near(got, -1.4189385332046727+math.Log(0.25), 1e-14) || !near(grad[0], 1, 1e-14) {
		t.Errorf("outside the boxes: %v with gradient %v", got, grad)
	}
	if got := m.ComponentLogProbs(nil, mat.NewDense(1, 1, []float64{5.5})); got.At(2, 0) != 0 || !math.IsInf(got.At(0, 0), -1) {
		t.Errorf("component densities %v", got.RawMatrix().Data)
	}
	if !math.IsNaN(m.Mean(nil)[0]) || !math.IsNaN(m.Variance(nil)[0]) || !math.IsNaN(m.Covariance(nil).At(0, 0)) {
		t.Error("unknown moments must be NaN")
	}
	boxes := must(mixture.New([]float64{1, 1}, box{0}, box{5}))
	if outside, drawn := boxes.LogProb([]float64{3}), boxes.LogProb(boxes.Rand(nil)); !math.IsInf(outside, -1) || !near(drawn, -math.Ln2, 1e-15) {
		t.Errorf("%v outside the support, and %v at a draw", outside, drawn)
	}
	if got := alone(doubled{unitNormal(0).(*mixture.DiagNormal)}).LogProb([]float64{2}); !near(got, -1.4189385332046727-math.Ln2, 1e-14) {
		t.Errorf("an overriding method was bypassed: %v", got)
	}
}

func TestConcurrentUse(t *testing.T) {
	m, _, _ := randomMixture("mixed", 3, 6, rand.New(rand.NewPCG(4, 4)))
	run := func() []float64 {
		x := mat.NewDense(100, 3, nil)
		m.Sample(x, rand.NewPCG(1, 2))
		return m.LogProbs(nil, x)
	}
	want := run()
	var group sync.WaitGroup
	for range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			if !slices.Equal(run(), want) {
				t.Error("a concurrent call gave other bits")
			}
		}()
	}
	group.Wait()
}
