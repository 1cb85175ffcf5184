package condense

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	_ "github.com/boostvi/boostvi/kernels"
)

// covariance divides by the number of draws, as the moments of equally weighted draws do.
func covariance(x, y []float64) float64 {
	n := float64(len(x))
	return stat.Covariance(x, y, nil) * (n - 1) / n
}

func TestMatchedColumnsKeepTheirMeansAndCovariances(t *testing.T) {
	const draws, anchors = 1000, 3
	rng := rand.New(rand.NewPCG(1, 2))
	all := make([][]float64, 8)
	for range draws {
		z := rng.NormFloat64()
		skewed, effect := math.Exp(z+rng.NormFloat64()), z+rng.NormFloat64()
		// The last two are linear in an earlier one, and constant.
		for j, v := range []float64{z, skewed, rng.Float64(), effect, effect*z - rng.ExpFloat64(), effect + rng.Float64(), 1 - 2*effect, 7} {
			all[j] = append(all[j], v)
		}
	}
	m := NewMatcher(all[:anchors], 64)
	few := slices.Concat(m.Match(all[:anchors]), m.Match(all[anchors:]))
	for j := range all {
		if got, want := stat.Mean(few[j], nil), stat.Mean(all[j], nil); len(few[j]) != 64 || !(math.Abs(got-want) < 1e-10) {
			t.Errorf("column %d has %d draws and the mean %v, want 64 and %v", j, len(few[j]), got, want)
		}
		for k := range j + 1 {
			if got, want := covariance(few[j], few[k]), covariance(all[j], all[k]); !(math.Abs(got-want) < 1e-10) {
				t.Errorf("columns %d and %d have the covariance %v, want %v", j, k, got, want)
			}
		}
	}
}
