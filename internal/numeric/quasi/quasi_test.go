package quasi

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

func TestQuantilesInvertTheNormalCDF(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		u := rng.Uint32() >> rng.IntN(33)
		if rng.IntN(2) == 0 {
			u = ^u
		}
		want := math.Sqrt2 * math.Erfinv(2*(float64(u)+0.5)/(1<<32)-1)
		if got := quantiles().at(u); !(math.Abs(got-want) < 1e-5) {
			t.Fatalf("at %#x: %v, want %v", u, got, want)
		}
	}
}

// Along random directions, the errors of a mean and an sd must be well under those of independent
// draws, and those of a probability no larger.
func TestRunsAreMoreEvenThanIndependentDraws(t *testing.T) {
	const n, trials, tailEdge, tail = 256, 400, 1.6448536269514722, 0.05
	rng := rand.New(rand.NewPCG(2, 2))
	for _, dim := range []int{1, 2, 5, 12, MostDim} {
		var ofMean, ofSD, ofTail float64
		z, direction := dense.New(n, dim), make([]float64, dim)
		for range trials {
			var shift Shift
			length := 0.0
			for j := range direction {
				shift[j], direction[j] = rng.Uint32(), rng.NormFloat64()
				length = math.Hypot(length, direction[j])
			}
			shift.Next(dense.Rows(z, 0, 100))
			shift.Next(dense.Rows(z, 100, n))
			var mean, square, beyond float64
			for i := range n {
				x := 0.0
				for j, v := range dense.Row(z, i) {
					x += v * direction[j] / length
				}
				if mean, square = mean+x/n, square+x*x/n; x > tailEdge {
					beyond += 1.0 / n
				}
			}
			ofMean += mean * mean * n / trials
			ofSD += (square - 1) * (square - 1) * n / 2 / trials
			ofTail += (beyond - tail) * (beyond - tail) * n / (tail * (1 - tail)) / trials
		}
		t.Logf("%d dimensions: variances %.3f, %.3f and %.3f of independent draws'", dim, ofMean, ofSD, ofTail)
		if ofMean > 0.12 || ofSD > 0.7 || ofTail > 1 {
			t.Errorf("the draws in %d dimensions are not even enough", dim)
		}
	}
}
