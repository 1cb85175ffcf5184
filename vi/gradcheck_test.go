package vi_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/vi"
)

func TestCheckGradientAtAnyScale(t *testing.T) {
	shapes := map[string]func(u float64) (logp, slope float64){
		"normal":  func(u float64) (float64, float64) { return -u * u / 2, -u },
		"Cauchy":  func(u float64) (float64, float64) { return -math.Log1p(u * u), -2 * u / (1 + u*u) },
		"Gumbel":  func(u float64) (float64, float64) { return u - math.Exp(u), 1 - math.Exp(u) },
		"Laplace": func(u float64) (float64, float64) { return -math.Abs(u), -math.Copysign(1, u) },
		"rippled": func(u float64) (float64, float64) { return 0.01*math.Sin(100*u) - u*u/2, math.Cos(100*u) - u },
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for name, shape := range shapes {
		for _, constant := range []float64{0, 1e6, -1e6} {
			for trial := range 60 {
				scale := math.Pow(10, 16*rng.Float64()-8)
				centre, u := float64(trial%3)*100*scale, 0.3+rng.Float64()
				if trial < 6 {
					u = 0
				}
				check := func(factor float64) error {
					return vi.CheckGradient(vi.Func(2, func(grad, z []float64) float64 {
						logp, slope := shape((z[1] - centre) / scale)
						if grad != nil {
							grad[0], grad[1] = -z[0], factor*slope/scale
						}
						return constant + logp - z[0]*z[0]/2
					}), []float64{1, centre + u*scale})
				}
				if err := check(1); err != nil {
					t.Errorf("%s, constant %g, scale %g, at %g: %v", name, constant, scale, u, err)
				}
				if _, slope := shape(u); u == 0 || math.Abs(slope) < 0.1 {
					continue
				}
				for _, factor := range []float64{0, -1, 1.02, math.NaN()} {
					if err := check(factor); err == nil || !strings.Contains(err.Error(), "coordinate 1") || strings.Contains(err.Error(), "coordinate 0") {
						t.Errorf("%s, constant %g, scale %g, at %g, gradient times %g: %v", name, constant, scale, u, factor, err)
					}
				}
			}
		}
	}
}

// TestCheckGradientKnowsItsRounding has values whose rounding is far above that of their size.
func TestCheckGradientKnowsItsRounding(t *testing.T) {
	type density func(u float64) (logp, slope float64)
	count := func(y float64) density {
		constant, _ := math.Lgamma(y + 1)
		return func(u float64) (float64, float64) {
			eta := math.Log(y) + u/math.Sqrt(y)
			return y*eta - math.Exp(eta) - constant, (y - math.Exp(eta)) / math.Sqrt(y)
		}
	}
	times := func(rows int) density {
		return func(u float64) (logp, slope float64) {
			for i := range rows {
				x := (1 + math.Sin(float64(i))) / math.Sqrt(float64(rows))
				r := (1.7e12 + math.Round(17*math.Cos(float64(3*i))) - (1.7e12 + 17*u*x)) / 17
				logp, slope = logp-r*r/2, slope+r*x
			}
			return logp - u*u/2, slope - u
		}
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		density
		visible bool // whether a wrong sign shows above the rounding
	}{"1e10": {count(1e10), true}, "1e12": {count(1e12), true}, "5e15": {count(5e15), false}, "times": {times(20), true}, "many times": {times(300), true}} {
		for range 20 {
			u := 2 + rng.Float64()
			check := func(factor float64) error {
				return vi.CheckGradient(vi.Func(1, func(grad, z []float64) float64 {
					logp, slope := c.density(z[0])
					if grad != nil {
						grad[0] = factor * slope
					}
					return logp
				}), []float64{u})
			}
			if err := check(1); err != nil {
				t.Errorf("%s at %v: %v", name, u, err)
			}
			if c.visible && check(-1) == nil {
				t.Errorf("%s at %v: a wrong sign passes", name, u)
			}
		}
	}
}

func TestCheckGradientNamesTheParameter(t *testing.T) {
	c := mustConstrain(t, vi.Func(4, func(grad, x []float64) float64 {
		if grad != nil {
			copy(grad, []float64{0, 1, 2, -3})
		}
		return x[1] + 2*x[2] + 3*x[3]
	}), vi.Real("unused"), vi.Ordered("cut", 3))
	z := []float64{0.1, 0.2, 0.3, 0.4}
	if err := vi.CheckGradient(c, z); err == nil || err.Error() != "vi: wrong gradient: coordinate 3 (cut[3]) is -3, but finite differences give 3" {
		t.Error(err)
	}
	type anyNamer struct{ *vi.Constrained }
	if err := vi.CheckGradient(anyNamer{c}, z); err == nil || !strings.Contains(err.Error(), "coordinate 3 (cut[3])") {
		t.Error(err)
	}
}

func TestCheckGradientRefusesBadPoints(t *testing.T) {
	edge := vi.Func(1, func(_, z []float64) float64 { return math.Sqrt(z[0]) })
	for want, z := range map[string][]float64{"takes 1": {1, 2}, "is NaN": {-1}, "both sides": {0}} {
		if err := vi.CheckGradient(edge, z); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
