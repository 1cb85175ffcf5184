package vi_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/vi"
)

func ExampleConstrain() {
	// A Gamma(2, 1) density, written on its own scale.
	gamma := vi.Func(1, func(grad, x []float64) float64 {
		if grad != nil {
			grad[0] = 1/x[0] - 1
		}
		return math.Log(x[0]) - x[0]
	})
	target, err := vi.Constrain(gamma, vi.Positive("rate"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(target.Names(), vi.CheckGradient(target, []float64{0.3}))
	// Output: [rate] <nil>
}

func sumOfSines(dim int) vi.Target {
	return vi.Func(dim, func(grad, x []float64) (logp float64) {
		for i, v := range x {
			logp += math.Sin(v + float64(i))
			if grad != nil {
				grad[i] = math.Cos(v + float64(i))
			}
		}
		return logp
	})
}

func mustConstrain(t *testing.T, density vi.Target, parameters ...vi.Parameter) *vi.Constrained {
	t.Helper()
	c, err := vi.Constrain(density, parameters...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestConstrainRoundTrip(t *testing.T) {
	c := mustConstrain(t, sumOfSines(9), vi.Real("m", 2, 1), vi.Simplex("w", 3), vi.Positive("s"), vi.Bounded("r", -1, 1), vi.Ordered("c", 2))
	if want := strings.Fields("m[1,1] m[2,1] w[1] w[2] w[3] s r c[1] c[2]"); !slices.Equal(c.Names(), want) {
		t.Errorf("names %v, want %v", c.Names(), want)
	}
	x := []float64{-1, 2, 0.2, 0.5, 0.3, 4, -0.9, 1, 3}
	z, err := c.Unconstrain(x)
	if err != nil {
		t.Fatal(err)
	}
	back := make([]float64, 9)
	if err := c.Values(mat.NewDense(1, 9, back), mat.NewDense(1, 8, z)); err != nil || !floats.EqualApprox(back, x, 1e-14) {
		t.Errorf("values %v with error %v, want %v", back, err, x)
	}
	if err := vi.CheckGradient(c, z); err != nil {
		t.Error(err)
	}
	x[5] = 0
	if _, err := c.Unconstrain(x); err == nil || !strings.Contains(err.Error(), "parameter s") {
		t.Errorf("a zero scale gave %v", err)
	}
}

func TestConstrainKeepsTheIntegral(t *testing.T) {
	c := mustConstrain(t, vi.ValueFunc(1, func(x []float64) float64 { return math.Log(x[0]) - x[0] }), vi.Positive("x"))
	const n, step = 500, 0.05
	z, logp := floats.Span(make([]float64, n+1), -20, -20+n*step), make([]float64, n+1)
	points := mat.NewDense(n+1, 1, z)
	if err := c.LogDensity(logp, nil, points); err != nil {
		t.Fatal(err)
	}
	var mass, mean float64
	for i, v := range z {
		mass += step * math.Exp(logp[i])
		mean += step * math.Exp(logp[i]+v)
	}
	if math.Abs(mass-1) > 1e-10 || math.Abs(mean-2) > 1e-10 {
		t.Errorf("mass %g and mean %g, want 1 and 2", mass, mean)
	}
	if err := c.LogDensity(logp, mat.NewDense(n+1, 1, nil), points); !errors.Is(err, vi.ErrNoGradient) {
		t.Errorf("asking for a gradient gave %v", err)
	}
}

func TestConstrainRefuses(t *testing.T) {
	for want, parameters := range map[string][]vi.Parameter{
		"hold 1 values":   {vi.Real("a")},
		"a is used twice": {vi.Real("a"), vi.Real("a", 1)},
		"no name":         {{}},
		"lower bound":     {vi.Bounded("a", 1, 1, 2)},
		"shape [0]":       {vi.Simplex("a", 0)},
		"nothing to fit":  {vi.Simplex("a", 1), vi.Simplex("b", 1)},
	} {
		if _, err := vi.Constrain(sumOfSines(2), parameters...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// ableDensity has every optional ability. Its log density is a constant that records the calls made.
type ableDensity struct{ vi.Target }

func constantDensity(v float64) ableDensity {
	return ableDensity{vi.ValueFunc(1, func([]float64) float64 { return v })}
}

func (ableDensity) Rows() int                             { return 7 }
func (ableDensity) Subsample(rows []int) vi.Target        { return constantDensity(float64(len(rows))) }
func (ableDensity) HasFlatPrior() bool                    { return true }
func (ableDensity) WithBackend(kernels.Backend) vi.Target { return constantDensity(-1) }
func (ableDensity) Names() []string                       { return []string{"s", "variance"} }
func (ableDensity) Values(dst, x *mat.Dense) error {
	dst.Apply(func(i, j int, _ float64) float64 { return math.Pow(x.At(i, 0), float64(j+1)) }, dst)
	return nil
}

func TestConstrainPassesOnAbilities(t *testing.T) {
	c := mustConstrain(t, constantDensity(0), vi.Positive("s"))
	at := func(target vi.Target) float64 {
		logp := []float64{0}
		if err := target.LogDensity(logp, nil, mat.NewDense(1, 1, []float64{0.5})); err != nil {
			t.Fatal(err)
		}
		return logp[0]
	}
	if c.Rows() != 7 || !c.HasFlatPrior() || at(c.Subsample([]int{1, 2})) != 2.5 || at(c.WithBackend(kernels.Backend{})) != -0.5 {
		t.Error("an ability was lost")
	}
	values := make([]float64, 2)
	if err := c.Values(mat.NewDense(1, 2, values), mat.NewDense(1, 1, []float64{math.Log(3)})); err != nil || !floats.EqualApprox(values, []float64{3, 9}, 1e-14) {
		t.Errorf("%v are %v, with error %v", c.Names(), values, err)
	}
	if plain := mustConstrain(t, sumOfSines(1), vi.Real("a")); plain.Rows() != 0 || plain.HasFlatPrior() {
		t.Error("an ability was invented")
	}
}
