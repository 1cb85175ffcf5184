package boost_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func twoArms(t *testing.T, trials, successesA, successesB float64) *model.Model {
	t.Helper()
	b := model.New()
	rates := b.Vector("rate", 2, model.Beta(1, 1))
	b.Observe("successes", []float64{successesA, successesB}, model.Binomial(trials, rates))
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestFewDrawsAreBlamedOnTheDraws(t *testing.T) {
	for _, successes := range []float64{2, 5, 50} {
		target := twoArms(t, 1000, successes, 2*successes)
		for seed := range uint64(4) {
			usual, few := fit(t, target, &boost.Settings{Seed: seed}), fit(t, target, &boost.Settings{Seed: seed, Draws: 1024})
			if few.Mixture.Len() > usual.Mixture.Len() || few.Counts.Gradients+few.Counts.Values >= usual.Counts.Gradients+usual.Counts.Values {
				t.Errorf("%v successes: %d components and %+v, against %d and %+v by default",
					successes, few.Mixture.Len(), few.Counts, usual.Mixture.Len(), usual.Counts)
			}
			if !few.Verdict.Grade.Trustworthy() {
				wantGrade(t, few, vi.Unverified)
				wantWords(t, few.Verdict.Message, "1024 draws are too few")
			}
		}
	}
}

// Under one seed, the Monte Carlo errors of different data sets must not agree.
func TestEqualArmsErrBothWays(t *testing.T) {
	const tests = 60
	for _, draws := range []int{0, 1024} {
		var errors []float64
		for i := range tests {
			target := twoArms(t, float64(2000+37*i), float64(200+5*i), float64(200+5*i))
			p, err := posterior.New(fit(t, target, &boost.Settings{Draws: draws}), target)
			if err != nil {
				t.Fatal(err)
			}
			chance, mcse := p.Expect(func(rates []float64) float64 { return math.Max(math.Copysign(1, rates[1]-rates[0]), 0) })
			errors = append(errors, (chance-0.5)/mcse)
		}
		if mean, sd := stat.MeanStdDev(errors, nil); math.Abs(mean) > 4/math.Sqrt(tests) || math.Abs(sd-1) > 4/math.Sqrt(2*tests) {
			t.Errorf("with Draws %d the errors, in standard errors, have mean %v and sd %v", draws, mean, sd)
		}
	}
}

func TestMassThatNeverRunsOutIsBlamedOnTheTarget(t *testing.T) {
	// The density falls as 1/|x|, which is too slowly to have an integral.
	result := fit(t, vi.Func(1, func(grad, z []float64) float64 {
		if grad != nil {
			grad[0] = -z[0]/(1+z[0]*z[0]) - 4*z[0]*math.Exp(-z[0]*z[0])
		}
		return -math.Log1p(z[0]*z[0])/2 + 2*math.Exp(-z[0]*z[0])
	}), nil)
	wantGrade(t, result, vi.Poor)
	wantWords(t, result.Verdict.Message, "improper", "coordinate 0")
}

func TestOneComponentIsNotTrustedBesideAShoulder(t *testing.T) {
	known := targets.Normals("", []float64{0.95, 0.05}, []float64{0, 0}, []float64{1, 1000})
	result, err := vi.Fit(context.Background(), known.Target(), nil)
	if err != nil || result.Verdict.Grade != vi.Poor {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestPlanarArm(t *testing.T) {
	slow(t)
	// The start is at the furthest goal, where no mixture gets under 13.8.
	target := targets.PlanarArm()
	wantLossUnder(t, target, fit(t, target, &boost.Settings{MaxComponents: 100, Draws: 1024}), 12.5)
}

func TestFalseGapIsNoConvergence(t *testing.T) {
	target := targets.Normals("", []float64{0.4, 0.6}, []float64{-6, 6}, []float64{1, 1}).Target()
	for _, target := range []vi.Target{target, targets.TwoModes().Target()} {
		for seed := range uint64(5) {
			result := fit(t, target, &boost.Settings{Seed: seed, Draws: 256, MaxComponents: 5, Published: &boost.Published{GapTolerance: 1e-3}})
			if loss, _ := negativeELBO(t, target, result.Mixture); result.Stop == boost.Converged && loss > 0.01 {
				t.Errorf("seed %d converged at a KL divergence of %v", seed, loss)
			}
		}
	}
}
