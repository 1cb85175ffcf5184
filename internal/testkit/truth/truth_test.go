package truth

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/vi"
)

func TestGradients(t *testing.T) {
	cases := slices.DeleteFunc(Hard(), func(c Named) bool { return c.Dim > 500 })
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
	want := map[string]float64{
		"a wide shoulder": 22.4, "a faint shoulder in 10 dimensions": 1.41, "two possible outliers": 12.99, "a saturating response": 17.4,
		"a product of two parameters": 4.91, "Student-t(3) in 10 dimensions": 1.73, "200 log-normals": 2.161,
		"Beta(0.2, 0.00002)": 0.00913, "a vague rate after three zeros": 0.01054,
	}
	hard := Hard()
	for name, sd := range want {
		c := hard[slices.IndexFunc(hard, func(c Named) bool { return c.Name == name })]
		if got := c.Quantities[0].SD; math.Abs(got/sd-1) > 0.003 {
			t.Errorf("%s: sd %v, want %v", c.Name, got, sd)
		}
	}
}
