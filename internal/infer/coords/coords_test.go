package coords_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

func structureOf(t *testing.T, density vi.Target) (*coords.Structure, *target.Evaluator) {
	t.Helper()
	st := stage.Stepper(t, density)
	s, err := coords.Find(st.Target, st.Rand, modes.Region{Scale: dense.Filled(density.Dim(), 1)})
	if err != nil {
		t.Fatal(err)
	}
	return s, st.Target
}

// springs returns -Σ cosh(z_j) - Σ w·(z_i - z_j)²/2 over the edges, and its Hessian's diagonal at z.
func springs(dim int, edges map[[2]int]float64) (vi.Target, func(z []float64) []float64) {
	ordered := make([][2]int, 0, len(edges))
	for e := range edges {
		ordered = append(ordered, e)
	}
	density := vi.Func(dim, func(grad, z []float64) (logp float64) {
		if grad == nil {
			grad = make([]float64, dim)
		}
		for j, x := range z {
			logp, grad[j] = logp-math.Cosh(x), -math.Sinh(x)
		}
		for _, e := range ordered {
			pull := edges[e] * (z[e[0]] - z[e[1]])
			logp, grad[e[0]], grad[e[1]] = logp-pull*(z[e[0]]-z[e[1]])/2, grad[e[0]]-pull, grad[e[1]]+pull
		}
		return logp
	})
	return density, func(z []float64) (diagonal []float64) {
		for _, x := range z {
			diagonal = append(diagonal, math.Cosh(x))
		}
		for e, w := range edges {
			diagonal[e[0]], diagonal[e[1]] = diagonal[e[0]]+w, diagonal[e[1]]+w
		}
		return diagonal
	}
}

func TestProbesFindARandomSparseHessian(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, dim := range []int{7, 60, 333, 2000} {
		edges, hub := map[[2]int]float64{}, rng.IntN(dim)
		for j := range dim {
			for _, i := range []int{hub, rng.IntN(dim)} {
				if i != j {
					edges[[2]int{min(i, j), max(i, j)}] = 0.5 + rng.Float64()
				}
			}
		}
		density, diagonalAt := springs(dim, edges)
		evaluator, point := stage.Stepper(t, density).Target, make([]float64, dim)
		evaluator.Ops.Normals(point, 2)
		m, err := coords.Precision(evaluator, rng, point)
		if len(m.Index) != 2*len(edges) || !floats.EqualApprox(m.Diag, diagonalAt(point), 1e-4) {
			t.Fatalf("%d dimensions: the diagonal is wrong, or the pattern has not the %d edges: %v", dim, len(edges), err)
		}
		for i := range dim {
			for e, j := range m.Row(i) {
				if got, want := m.Off[m.Start[i]+e], -edges[[2]int{min(i, int(j)), max(i, int(j))}]; !(math.Abs(got-want) < 1e-4) {
					t.Fatalf("%d dimensions: entry (%d, %d) is %v, want %v", dim, i, j, got, want)
				}
			}
		}
		if spent := evaluator.Budget.Counts().Gradients; dim == 2000 && spent > 500 {
			t.Errorf("the probes took %d gradients, which is not far under one for each of the %d columns", spent, dim)
		}
	}
}

func TestTheScaleIsFoundInAnyUnitsAndCentring(t *testing.T) {
	for _, unit := range []float64{1e-6, 1, 1e6} {
		for _, spread := range []float64{0.1, 2} {
			for _, centred := range []bool{true, false} {
				g := targets.Groups{Count: 60, Spread: spread, Unit: unit, Centred: centred}
				k := g.Known()
				s, _ := structureOf(t, k.Target())
				if s == nil || !s.Hierarchical || !slices.Equal(s.Scales(), []int{1}) {
					t.Fatalf("%+v: log τ was not found as the one scale", g)
				}
				// The centred joint density has its mode 60 below the mean.
				if off := (s.Mode().Location[1] - k.Mean[1]) / k.SD[1]; !(math.Abs(off) < 1) {
					t.Errorf("%+v: the mode of log τ is %.2g sd from its mean", g, off)
				}
				if c, err := s.Build(rand.New(rand.NewPCG(1, 1))); c == nil || c.Patchy || !(c.Misfit < 0.05) {
					t.Errorf("%+v: given τ the effects are normal, but the coordinates are %+v, %v", g, c, err)
				}
			}
		}
	}
}

func TestASumToZeroConstraintIsATermOfRankOne(t *testing.T) {
	const dim, sumSD = 400, 0.1
	series := targets.Autoregression(dim, 0.9)
	s, _ := structureOf(t, vi.Func(dim, func(grad, z []float64) float64 {
		logp, sum := series.LogProb(grad, z), floats.Sum(z)/sumSD
		floats.AddConst(-sum/sumSD, grad)
		return logp - sum*sum/2
	}))
	if s == nil || s.RankOnes() != 1 || s.FactorEntries() > 2*dim {
		t.Fatal("the precision was not found to be a band plus one term")
	}
	if c, err := s.Build(rand.New(rand.NewPCG(1, 1))); c == nil || !(c.Misfit < 0.05) {
		t.Errorf("the target is normal, but the coordinates are %+v, %v", c, err)
	}
}

func TestALargeDenseTargetIsGivenUpEarly(t *testing.T) {
	const dim = 1500
	s, evaluator := structureOf(t, targets.GeneratedLogistic(40, dim, 1))
	if spent := evaluator.Budget.Counts().Gradients; s != nil || spent > dim/10 {
		t.Errorf("found the structure %v after %d gradients, want none after few", s, spent)
	}
}

// A small group's effect is skewed by its few binary rows, and shares the negative curvature with its scale.
func TestASkewedEffectIsNotTakenForItsScale(t *testing.T) {
	trials, successes := []float64{2500, 3000, 3500, 2400, 12}, []float64{1400, 1650, 2100, 1300, 1}
	density := vi.Func(2+len(trials), func(grad, z []float64) float64 {
		mean, logSD := z[0], z[1]
		logp, precision := logSD-mean*mean/200, math.Exp(-2*logSD)
		slopes := []float64{-mean / 100, 1}
		for i, effect := range z[2:] {
			logit := mean + effect
			residual := successes[i] - trials[i]/(1+math.Exp(-logit))
			logp += successes[i]*logit - trials[i]*math.Log1p(math.Exp(logit)) - logSD - precision*effect*effect/2
			slopes[0], slopes[1] = slopes[0]+residual, slopes[1]+precision*effect*effect-1
			slopes = append(slopes, residual-precision*effect)
		}
		copy(grad, slopes)
		return logp
	})
	for seed := range uint64(30) {
		s, err := coords.Find(stage.Stepper(t, density).Target, rand.New(rand.NewPCG(seed, 1)), modes.Region{Scale: dense.Filled(density.Dim(), 1)})
		if s == nil {
			t.Errorf("seed %d: no structure: %v", seed, err)
		} else if !slices.Equal(s.Scales(), []int{1}) {
			t.Errorf("seed %d: the scales are %v", seed, s.Scales())
		}
	}
}
