package truth

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/vi"
)

func TestGradients(t *testing.T) {
	cases := Hard()
	for _, kind := range Kinds() {
		cases = append(cases, Named{kind.Name, kind.Draw(1)}, Named{kind.Name, kind.Draw(2)})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range cases {
		if err := vi.CheckGradient(c.Target(), list(c.Dim, rng.NormFloat64)); err != nil || c.Dim < 1 || c.Dim > 500 {
			t.Errorf("%s in %d dimensions: %v", c.Name, c.Dim, err)
		}
	}
}

// The closed forms are checked by brute force, on a grid in the plane.
func TestMomentsOnAGrid(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for name, c := range map[string]Case{
		"arms":           arms(9, 30, 4, 20),
		"autoregression": autoregression(2, 0.6),
		"banana":         banana(0.4),
		"dirichlet":      dirichlet([]float64{2, 3, 5}),
		"funnel":         funnel(1, 0.3),
		"gammas":         join(gamma(2, 3), logGamma()),
		"mirror":         mirror(1, 1.5, 0.5),
		"mixed":          join(logNormal(0.3, 0.4), sinhArcsinh(0.5, 0.9)).mixed(rng),
		"nonlinear":      nonlinear([]float64{0.5, 0.9}, 0.5, 1, 0.2, 0.7, func(theta float64, i int) (float64, float64) { return math.Sin(theta + float64(i)), 0 }),
		"ordered":        orderedUniforms(2),
		"regression":     regression(12, []float64{0.5}, 0.7),
		"relabelled":     relabelled([]blob{{mean: []float64{1}, sd: []float64{0.5}}, {mean: []float64{-1}, sd: []float64{0.7}}}),
		"ring":           ring(0.25),
		"student":        student(2, 11),
	} {
		const step, end = 0.025, 5.5
		sums, x := make([][5]float64, len(c.Quantities)), make([]float64, len(c.Quantities))
		for u := -end; u < end; u += step {
			for v := -end; v < end; v += step {
				z := []float64{math.Sinh(u), math.Sinh(v)}
				mass := math.Exp(c.logProb(nil, z)) * math.Cosh(u) * math.Cosh(v) * step * step
				c.setValues(x, z)
				for j := 0; j < len(x) && mass > 0; j++ {
					for k, term := 0, mass; k < 5; k, term = k+1, term*x[j] {
						sums[j][k] += term
					}
				}
			}
		}
		for j, want := range c.Quantities {
			got := fromMoments(func(k float64) float64 { return sums[j][int(k)] })
			if !(math.Abs(sums[j][0]-1) < 1e-3 && want.Error(got.Mean, got.SD) < 1e-3 && math.Abs(got.Kurtosis/want.Kurtosis-1) < 0.01) {
				t.Errorf("%s, quantity %d: mass %v and %+v, want %+v", name, j, sums[j][0], got, want)
			}
		}
	}
}

// These sds were found apart from this package.
func TestHardCasesHaveTheirKnownSDs(t *testing.T) {
	want := []float64{22.4, 1.41, 1.41, 12.99, 17.4, 4.91, 1.73, 2.161, 0.00913, 0.01054}
	for i, c := range Hard()[:len(want)] {
		if got := c.Quantities[0].SD; math.Abs(got/want[i]-1) > 0.003 {
			t.Errorf("%s: sd %v, want %v", c.Name, got, want[i])
		}
	}
}
