package cubic

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	_ "github.com/boostvi/boostvi/kernels"
)

// counts is the log likelihood of three Poisson counts of 30, whose log means mix the coordinates.
func counts(logp []float64, grad, x *mat.Dense) error {
	grad.Zero()
	for i := range logp {
		logp[i] = 0
		for _, design := range [][]float64{{1, 0, 0}, {1, 1, 0}, {1, -1, 2}} {
			eta := floats.Dot(design, x.RawRowView(i))
			logp[i] += 30 * (eta - math.Exp(eta))
			floats.AddScaled(grad.RawRowView(i), 30*(1-math.Exp(eta)), design)
		}
	}
	return nil
}

func TestExpansion(t *testing.T) {
	rng, draws := rand.New(rand.NewPCG(1, 2)), mat.NewDense(Draws(3), 3, nil)
	for i := range Draws(3) {
		a, b, c := 0.18*rng.NormFloat64(), 0.18*rng.NormFloat64(), 0.18*rng.NormFloat64()
		draws.SetRow(i, []float64{a, b - a, (c + b - 2*a) / 2})
	}
	e, values, err := Fit(counts, draws)
	if err != nil {
		t.Fatal(err)
	}
	expanded := make([]float64, len(values))
	// The best quadratic leaves √3·30·0.18³/√6 = 0.12.
	if e.LogDensity(expanded, nil, draws); !(Misfit(values, expanded) < 0.02) {
		t.Errorf("the misfit is %v", Misfit(values, expanded))
	}
	at := func(x []float64) float64 {
		e.LogDensity(expanded[:1], nil, mat.NewDense(1, 3, x))
		return expanded[0]
	}
	for range 200 {
		x, grad := []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}, mat.NewDense(1, 3, nil)
		e.LogDensity(expanded[:1], grad, mat.NewDense(1, 3, x))
		if want := fd.Gradient(nil, at, x, &fd.Settings{Formula: fd.Central}); !floats.EqualApprox(grad.RawRowView(0), want, 1e-5) {
			t.Fatalf("the gradient at %v is %v, want %v", x, grad.RawRowView(0), want)
		}
		floats.Scale(1/floats.Norm(x, 2), x)
		for before := at(x); math.Abs(x[0]) < 1e6; before = at(x) {
			if floats.Scale(1.5, x); !(at(x) < before) {
				t.Fatalf("the expansion turns up again at %v", x)
			}
		}
	}
}
