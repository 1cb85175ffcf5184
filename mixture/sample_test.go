package mixture_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

func drawCount() int {
	if testing.Short() {
		return 1500
	}
	return 20000
}

func TestDrawsHaveTheExactMoments(t *testing.T) {
	const dim = 3
	n := drawCount()
	onBackends(t, func(t *testing.T, b kernels.Backend) {
		rng := rand.New(rand.NewPCG(5, 5))
		for _, family := range append(families, "mixed") {
			m, _, _ := randomMixture(family, dim, 5, rng)
			x, _ := strided(n, dim)
			m.WithBackend(b).Sample(x, rng)
			mean, variance, cov := m.Mean(nil), m.Variance(nil), m.Covariance(nil)
			check := func(what string, want float64, f func(row []float64) float64) {
				values := make([]float64, n)
				for r := range values {
					values[r] = f(x.RawRowView(r))
				}
				if got, sd := stat.MeanStdDev(values, nil); !(math.Abs(got-want) < 4.5*sd/math.Sqrt(float64(n))) {
					t.Errorf("%s: the draws' %s is %v, want %v", family, what, got, want)
				}
			}
			for i := range dim {
				check("mean", mean[i], func(row []float64) float64 { return row[i] })
				for j := range i + 1 {
					check("covariance", cov.At(i, j), func(row []float64) float64 { return (row[i] - mean[i]) * (row[j] - mean[j]) })
				}
				if !near(variance[i], cov.At(i, i), 1e-14) {
					t.Errorf("%s: variance %v beside covariance %v", family, variance[i], cov.At(i, i))
				}
			}
		}
	})
}

func TestDrawsFollowTheirDistribution(t *testing.T) {
	student := func(nu float64) mixture.Component {
		return must(mixture.NewStudentT([]float64{1}, mat.NewTriDense(1, mat.Lower, []float64{2}), nu))
	}
	n := drawCount()
	for i, c := range []struct {
		mixture.Component
		cdf func(float64) float64
	}{
		{unitNormal(1), distuv.Normal{Mu: 1, Sigma: 1}.CDF},
		{must(mixture.NewDiagLaplace([]float64{1}, []float64{2})), distuv.Laplace{Mu: 1, Scale: 2}.CDF},
		{student(0.5), distuv.StudentsT{Mu: 1, Sigma: 2, Nu: 0.5}.CDF},
		{student(1), distuv.StudentsT{Mu: 1, Sigma: 2, Nu: 1}.CDF},
		{student(4), distuv.StudentsT{Mu: 1, Sigma: 2, Nu: 4}.CDF},
	} {
		x := make([]float64, n)
		c.Sample(mat.NewDense(n, 1, x), rand.NewPCG(6, 6))
		slices.Sort(x)
		for rank := 0; rank < n; rank += 50 {
			// Kolmogorov's bound, at a level of 0.001.
			if gap := math.Abs(c.cdf(x[rank]) - float64(rank)/float64(n)); !(gap < 1.95/math.Sqrt(float64(n))) {
				t.Fatalf("case %d: the distribution is off by %v at %v", i, gap, x[rank])
			}
		}
	}
}

func TestZeroWeightIsNeverDrawn(t *testing.T) {
	m := must(mixture.New([]float64{0, 0.5, 0, 0.5, 0}, unitNormal(500), unitNormal(-1), unitNormal(500), unitNormal(1), unitNormal(500)))
	x := make([]float64, 5000)
	m.Sample(mat.NewDense(len(x), 1, x), rand.NewPCG(7, 7))
	for _, bits := range []constantSource{0, 1 << 63, math.MaxUint64} {
		x = append(x, m.Sampler(bits).Rand(nil)...)
	}
	if slices.Max(x) > 100 || m.Len() != 5 {
		t.Errorf("drew %v from %d components", slices.Max(x), m.Len())
	}
}

type constantSource uint64

func (s constantSource) Uint64() uint64 { return uint64(s) }

func TestDrawsAreNotGroupedByComponent(t *testing.T) {
	var components []mixture.Component
	for k := range 10 {
		components = append(components, unitNormal(100*float64(k)))
	}
	m := must(mixture.New(slices.Repeat([]float64{0.1}, 10), components...))
	for _, n := range []int{10, 5000} {
		labels := make([]float64, n)
		m.Sample(mat.NewDense(n, 1, labels), rand.NewPCG(8, 8))
		for i, v := range labels {
			labels[i] = math.Round(v / 100)
		}
		if lag := stat.Correlation(labels[1:], labels[:n-1], nil); slices.IsSorted(labels) || !(math.Abs(lag) < 4/math.Sqrt(float64(n))) {
			t.Errorf("%d draws come in order, with a serial correlation of %v", n, lag)
		}
	}
}

func TestMomentsInHardCases(t *testing.T) {
	m := must(mixture.New([]float64{1, 1}, unitNormal(1e9-1), unitNormal(1e9+1)))
	if m.Mean(nil)[0] != 1e9 || m.Variance(nil)[0] != 2 || m.Covariance(nil).At(0, 0) != 2 {
		t.Errorf("mean %v, variance %v", m.Mean(nil), m.Variance(nil))
	}
	withTail := func(weight, nu float64) *mixture.Mixture {
		return must(mixture.New([]float64{1, weight}, unitNormal(3), must(mixture.NewStudentT([]float64{3}, mat.NewTriDense(1, mat.Lower, []float64{1}), nu))))
	}
	if m := withTail(1, 2); m.Mean(nil)[0] != 3 || !math.IsInf(m.Variance(nil)[0], 1) {
		t.Errorf("with 2 degrees of freedom: mean %v, variance %v", m.Mean(nil), m.Variance(nil))
	}
	if mean := withTail(1, 1).Mean(nil)[0]; !math.IsNaN(mean) {
		t.Errorf("a Cauchy component gave the mean %v", mean)
	}
	if variance := withTail(0, 1).Variance(nil)[0]; variance != 1 {
		t.Errorf("a component of no weight changed the variance to %v", variance)
	}
}
