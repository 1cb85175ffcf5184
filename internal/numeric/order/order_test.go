package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSelectAgreesWithSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x, distinct := make([]float64, 1+rng.IntN(300)), 1+rng.IntN(200)
		for i := range x {
			x[i] = [...]float64{math.Inf(-1), math.Inf(1), float64(rng.IntN(distinct))}[min(rng.IntN(20), 2)]
		}
		k, sorted := rng.IntN(len(x)), slices.Sorted(slices.Values(x))
		got := Select(x, k)
		if got != sorted[k] || slices.Max(x[:k+1]) != got || slices.Min(x[k:]) != got || !slices.Equal(slices.Sorted(slices.Values(x)), sorted) {
			t.Fatalf("index %d of %v is not %v", k, x, got)
		}
	}
}
