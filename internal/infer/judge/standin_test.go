package judge

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// The stand-in is a standard normal. A log ratio of a·x moves its mean by a, and one of a·x² its sd by about a.
func TestDecideByStandIn(t *testing.T) {
	const count, dim = 1024, 100
	rng, draws := rand.New(rand.NewPCG(1, 1)), mat.NewDense(count, dim, nil)
	draws.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, draws)
	for name, c := range map[string]struct {
		logRatio  func(x []float64) float64
		shift     float64
		given, is Grade
	}{
		"a constant":          {func([]float64) float64 { return 1e6 }, 0, Good, Good},
		"a slight shift":      {func(x []float64) float64 { return 0.02 * x[0] }, 0.02, Fair, Fair},
		"a shift":             {func(x []float64) float64 { return 0.06 * x[0] }, 0.06, Good, Unverified},
		"a wider sd":          {func(x []float64) float64 { return 0.15 * x[0] * x[0] }, 0.15, Good, Poor},
		"many slight shifts":  {func(x []float64) float64 { return 0.005 * mat.Sum(mat.NewVecDense(dim, x)) }, 0.005, Good, Good},
		"a failed evaluation": {func(x []float64) float64 { return 0 * math.Log(3-x[0]+x[1]) }, math.Inf(1), Good, Poor},
		"a poor stand-in":     {func([]float64) float64 { return 0 }, 0, Poor, Poor},
	} {
		logRatios := make([]float64, count)
		for i := range logRatios {
			logRatios[i] = c.logRatio(draws.RawRowView(i))
		}
		m := Compare(draws, slices.Repeat([]float64{1.0 / count}, count), logRatios)
		v := DecideByStandIn(Verdict[Grade]{Grade: c.given, WeightsReliable: c.given.Trustworthy()}, m)
		// The sample's own sd is off by 1/√(2·count), or 2%.
		if v.Grade != c.is || v.WeightsReliable != c.is.Trustworthy() || m.Error < 0.93*c.shift {
			t.Errorf("%s: the verdict is %+v from %+v, want %s", name, v, m, c.is)
		}
	}
}
