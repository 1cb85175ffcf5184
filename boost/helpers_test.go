package boost_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

func fit(t *testing.T, target vi.Target, s *boost.Settings) *boost.Result {
	t.Helper()
	result, err := boost.Fit(context.Background(), target, s)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

func normal(mean, sd float64) targets.Known {
	return targets.Normals("normal", []float64{1}, []float64{mean}, []float64{sd})
}

// negativeELBO scores q on fresh draws. For a normalised target that is its KL divergence.
func negativeELBO(t *testing.T, target vi.Target, q *mixture.Mixture) (loss, stdErr float64) {
	t.Helper()
	n := min(8000, 200_000/q.Dim())
	z, f := mat.NewDense(n, q.Dim(), nil), make([]float64, n)
	q.Sample(z, rand.NewPCG(7, 7))
	if err := target.LogDensity(f, nil, z); err != nil {
		t.Fatal(err)
	}
	for i, logq := range q.LogProbs(nil, z) {
		f[i] = logq - f[i]
	}
	loss, sd := stat.MeanStdDev(f, nil)
	return loss, sd / math.Sqrt(float64(n))
}

func wantLossUnder(t *testing.T, target vi.Target, result *boost.Result, bar float64) {
	t.Helper()
	if loss, stdErr := negativeELBO(t, target, result.Mixture); !(loss <= bar+3*stdErr) {
		t.Errorf("-ELBO = %.4f ± %.4f with %d components, want at most %v", loss, stdErr, result.Mixture.Len(), bar)
	}
}

// wantMoments asks for means within 0.05 sd and sds within 5%.
func wantMoments(t *testing.T, q *mixture.Mixture, means, sds []float64) {
	t.Helper()
	mean, variance := q.Mean(nil), q.Variance(nil)
	for j, sd := range sds {
		if got := math.Sqrt(variance[j]); !(math.Abs(mean[j]-means[j]) <= 0.05*sd && math.Abs(got/sd-1) <= 0.05) {
			t.Fatalf("coordinate %d has mean %v and sd %v, want %v and %v", j, mean[j], got, means[j], sd)
		}
	}
}

func wantGrade(t *testing.T, result *boost.Result, grade vi.Grade) {
	t.Helper()
	if result.Verdict.Grade != grade {
		t.Errorf("verdict %+v, want the grade %s", result.Verdict, grade)
	}
}
