package boost_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/vi"
)

func TestKnownDensities(t *testing.T) {
	for _, c := range []struct {
		known targets.Known
		bar   float64
	}{
		{targets.TwoModes(), 0.01}, {targets.FourModes(), 0.01}, {targets.Cauchy(), 0.02}, {targets.Banana(), 0.02},
		{targets.Funnel(), 0.05}, {targets.EightModes(1), 0.02}, {targets.GMM20(1), 0.02},
	} {
		t.Run(c.known.Name, func(t *testing.T) {
			if c.known.Dim > 1 {
				slow(t)
			}
			result := fit(t, c.known.Target(), &boost.Settings{Seed: 1})
			wantLossUnder(t, c.known.Target(), result, c.bar)
			// Mass beyond the last draw's reach makes log Z a little low.
			if !result.Verdict.Grade.Trustworthy() || math.Abs(result.LogZ) > 4*result.LogZStdErr+c.bar {
				t.Errorf("log Z = %v ± %v with verdict %+v, want 0 and trust", result.LogZ, result.LogZStdErr, result.Verdict)
			}
		})
	}
}

func TestDistantModesKeepTheirWeights(t *testing.T) {
	result := fit(t, targets.Normals("", []float64{0.3, 0.7}, []float64{-6, 6}, []float64{1, 1}).Target(), nil)
	wantMoments(t, result.Mixture, []float64{2.4}, []float64{5.589275})
	if math.Abs(result.ELBO) > 0.01 {
		t.Errorf("ELBO = %v, want 0", result.ELBO)
	}
}

func TestNormalTargetCostsOneComponent(t *testing.T) {
	for _, backend := range kernels.Backends() {
		result := fit(t, normal(0, 1).Target(), &boost.Settings{MaxComponents: 10, Backend: backend})
		wantGrade(t, result, vi.Good)
		if result.Mixture.Len() != 1 || result.Stop != boost.Converged || result.Counts.Gradients > 3000 || result.Backend != backend.Name() {
			t.Errorf("on %v: %d components, stop %q, %+v, backend %q", backend, result.Mixture.Len(), result.Stop, result.Counts, result.Backend)
		}
	}
}

func TestConstantInTheDensityChangesNothing(t *testing.T) {
	for _, known := range []targets.Known{normal(3, 2), targets.TwoModes()} {
		plain := fit(t, known.Target(), nil)
		wantMoments(t, plain.Mixture, known.Mean, known.SD)
		for _, constant := range []float64{-1e6, 1e6} {
			shifted := fit(t, vi.Func(1, func(grad, z []float64) float64 { return known.LogProb(grad, z) + constant }), nil)
			if shifted.Stop != plain.Stop || len(shifted.Rounds) != len(plain.Rounds) || shifted.Verdict.Grade != plain.Verdict.Grade ||
				math.Abs(shifted.Mixture.LogProb([]float64{1})-plain.Mixture.LogProb([]float64{1})) > 1e-3 ||
				math.Abs(shifted.LogZ-constant-plain.LogZ) > 1e-3 {
				t.Errorf("%s plus %v: %+v, want %+v", known.Name, constant, shifted, plain)
			}
		}
	}
}

// A correlated normal is fitted at any location and on any scales.
func TestRawScales(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for trial := range uint64(12) {
		dim := 1 + rng.IntN(8)
		base := targets.Wide(dim, min(dim, 3), trial)
		centre, unit, means, sds := make([]float64, dim), make([]float64, dim), make([]float64, dim), make([]float64, dim)
		for j := range unit {
			unit[j] = math.Pow(10, 10*rng.Float64()-5)
			centre[j] = unit[j] * base.SD[j] * math.Pow(10, 4*rng.Float64())
			means[j], sds[j] = centre[j]+unit[j]*base.Mean[j], unit[j]*base.SD[j]
		}
		result := fit(t, vi.Func(dim, func(grad, z []float64) float64 {
			x := make([]float64, dim)
			for j := range x {
				x[j] = (z[j] - centre[j]) / unit[j]
			}
			logp := base.LogProb(grad, x)
			for j := range grad {
				grad[j] /= unit[j]
			}
			return logp
		}), &boost.Settings{Seed: trial, Draws: 1024})
		wantMoments(t, result.Mixture, means, sds)
	}
}

func TestBreastCancerWithSixComponents(t *testing.T) {
	slow(t)
	target, err := targets.BreastCancer("../testdata/breast_cancer.csv")
	if err != nil {
		t.Fatal(err)
	}
	wantLossUnder(t, target, fit(t, target, &boost.Settings{MaxComponents: 6, Draws: 1024}), 78.7)
}

var families = []vi.Family{vi.Normal(), vi.DiagNormal(), vi.DiagLaplace(), vi.StudentT(0), vi.StudentT(5), vi.LowRankNormal(0)}

func TestEveryFamilyWithBothAlgorithms(t *testing.T) {
	known := targets.TwoModes()
	for _, family := range families {
		for name, target := range map[string]vi.Target{"gradients": known.Target(), "values": known.Values()} {
			t.Run(fmt.Sprint(family, "/", name), func(t *testing.T) {
				slow(t)
				wantLossUnder(t, target, fit(t, target, &boost.Settings{Family: family, Seed: 2}), 0.02)
				one := fit(t, target, &boost.Settings{Family: family, Seed: 2, MaxComponents: 1})
				wantLossUnder(t, target, fit(t, target, &boost.Settings{Family: family, Seed: 2, Published: new(boost.Published)}), -0.9*one.ELBO)
			})
		}
	}
}

func TestPublishedStepRules(t *testing.T) {
	slow(t)
	target := targets.TwoModes().Target()
	for _, rule := range []boost.StepRule{boost.FixedStep, boost.LineSearch, boost.FullyCorrective} {
		var losses []float64
		bounded := false
		for seed := range uint64(9) {
			result := fit(t, target, &boost.Settings{Seed: seed, Draws: 256, Published: &boost.Published{Step: rule}})
			loss, _ := negativeELBO(t, target, result.Mixture)
			losses = append(losses, loss)
			bounded = bounded || slices.ContainsFunc(result.Rounds, func(r boost.Round) bool { return r.OnBound })
			if len(result.Rounds) != 10 || result.Rounds[1].Gap <= 0 {
				t.Fatalf("%v: rounds %+v, want 10 and a positive first gap", rule, result.Rounds)
			}
			if rule != boost.FixedStep {
				continue
			}
			// Steps of 2/(t+2) leave the weights in the ratios 1:2:…:10.
			for k, w := range result.Mixture.Weights(nil) {
				if math.Abs(w-float64(k+1)/55) > 1e-12 {
					t.Fatalf("weight %d is %v, want %d/55", k, w, k+1)
				}
			}
		}
		if slices.Sort(losses); losses[4] > 0.1 || !bounded {
			t.Errorf("%v: KL %.3f, want a median under 0.1; a component ended on its bounds: %v", rule, losses, bounded)
		}
	}
}

func TestPublishedScheduleAndGap(t *testing.T) {
	var asked []int
	result := fit(t, targets.TwoModes().Target(), &boost.Settings{MaxComponents: 40, Published: &boost.Published{
		GapTolerance: 0.3, Lambda: func(t int) float64 { asked = append(asked, t); return 1 },
	}})
	last := result.Rounds[len(result.Rounds)-1]
	if result.Stop != boost.Converged || last.Gap >= 0.3 || asked[0] != 1 || len(asked) != last.Index {
		t.Errorf("stop %q after %+v, with λ asked for rounds %v", result.Stop, last, asked)
	}
}

func TestStudentTLearnsTheCauchy(t *testing.T) {
	target := targets.Cauchy().Target()
	wantLossUnder(t, target, fit(t, target, &boost.Settings{Family: vi.StudentT(0), MaxComponents: 2}), 0.02)
}

func TestValuesAlone(t *testing.T) {
	slow(t)
	for _, known := range []targets.Known{targets.FourModes(), targets.Banana()} {
		result := fit(t, known.Values(), nil)
		if wantLossUnder(t, known.Target(), result, 0.02); result.Counts.Gradients != 0 {
			t.Errorf("%s: counted %d gradients", known.Name, result.Counts.Gradients)
		}
	}
	// A Laplace density has a kink at its mode, and sd √2.
	kinked := fit(t, vi.ValueFunc(2, func(z []float64) float64 { return -math.Abs(z[0]-5) - math.Abs(z[1])/100 }), nil)
	wantMoments(t, kinked.Mixture, []float64{5, 0}, []float64{math.Sqrt2, 100 * math.Sqrt2})
}

// Quality holds on both sides of where the automatic family changes.
func TestHighDimensions(t *testing.T) {
	slow(t)
	for _, c := range []struct{ dim, rank int }{{256, 40}, {257, 40}, {2000, 5}, {1100, 12}, {10_000, 0}} {
		known := targets.Wide(c.dim, c.rank, 1)
		result := fit(t, known.Target(), nil)
		wantLossUnder(t, known.Target(), result, 0.5)
		wantMoments(t, result.Mixture, known.Mean, known.SD)
	}
}

func TestCollapsedWeightsLeaveAFitUnverified(t *testing.T) {
	slow(t)
	result := fit(t, targets.Wide(300, 20, 1).Target(), &boost.Settings{Family: vi.DiagNormal(), MaxComponents: 1})
	if wantGrade(t, result, vi.Unverified); result.Verdict.WeightsReliable {
		t.Error("the weights are called reliable")
	}
}

func TestMinibatchesAgreeWithAllRows(t *testing.T) {
	slow(t)
	target := targets.GeneratedLogistic(200_000, 4, 1)
	read := func(s boost.Settings) (*boost.Result, float64) {
		target.RowsRead.Store(0)
		s.Draws = 512
		result := fit(t, target, &s)
		return result, float64(target.RowsRead.Load()) - float64(s.Draws*target.Rows())
	}
	full, fullRows := read(boost.Settings{BatchSize: -1})
	sds := full.Mixture.Variance(nil)
	for j := range sds {
		sds[j] = math.Sqrt(sds[j])
	}
	for _, s := range []boost.Settings{{}, {BatchSize: 1000}} {
		mini, rows := read(s)
		wantMoments(t, mini.Mixture, full.Mixture.Mean(nil), sds)
		if wantGrade(t, mini, vi.Good); rows > fullRows/4 || math.Abs(mini.LogZ-full.LogZ) > 0.02 {
			t.Errorf("read %v rows of %v, for log Z %v against %v", rows, fullRows, mini.LogZ, full.LogZ)
		}
	}
}

func TestPublishedRoundsOnMinibatches(t *testing.T) {
	slow(t)
	target := targets.GeneratedLogistic(5000, 3, 1)
	result := fit(t, target, &boost.Settings{BatchSize: 500, MaxComponents: 3, Published: new(boost.Published)})
	if len(result.Rounds) != 3 {
		t.Errorf("%d rounds, want 3", len(result.Rounds))
	}
	wantLossUnder(t, target, result, 0.05-fit(t, target, nil).LogZ)
}
