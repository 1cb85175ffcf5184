package vi_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

// correlated is a normal density with means (1, -2), sds (1, 10) and correlation 0.9.
func correlated(grad, z []float64) float64 {
	const rho = 0.9
	u, v := z[0]-1, (z[1]+2)/10
	if grad != nil {
		grad[0], grad[1] = -(u-rho*v)/(1-rho*rho), -(v-rho*u)/(1-rho*rho)/10
	}
	return -(u*u-2*rho*u*v+v*v)/(2*(1-rho*rho)) - math.Log(2*math.Pi*10*math.Sqrt(1-rho*rho))
}

// Each family's best member has a closed form: the target itself, or the conditional
// sds for independent normals, or those over √2 as scales for independent Laplaces.
func TestFitFindsEachFamilysOptimum(t *testing.T) {
	conditional, meanField := math.Sqrt(1-0.81), -math.Log(1-0.81)/2
	for _, c := range []struct {
		family vi.Family
		sd, kl float64
	}{
		{vi.Normal(), 1, 0}, {vi.LowRankNormal(1), 1, 0}, {vi.StudentT(0), 1, 0},
		{vi.DiagNormal(), conditional, meanField},
		{vi.DiagLaplace(), conditional, meanField + math.Log(math.Pi) - 1},
	} {
		withValues := vi.ValueFunc(2, func(z []float64) float64 { return correlated(nil, z) })
		for _, target := range []vi.Target{vi.Func(2, correlated), withValues} {
			result, err := vi.Fit(context.Background(), target, &vi.Settings{Family: c.family, Draws: 8000})
			if err != nil {
				t.Fatal(err)
			}
			mean, variance := result.Mixture.Mean(nil), result.Mixture.Variance(nil)
			if math.Abs(mean[0]-1) > 0.05 || math.Abs(mean[1]+2) > 0.5 || math.Abs(math.Sqrt(variance[1])/(10*c.sd)-1) > 0.06 ||
				math.Abs(result.ELBO+c.kl) > 4*result.ELBOStdErr+0.005 || (result.Verdict.Grade == vi.Good) != (c.kl == 0) {
				t.Errorf("%v: mean %v, variance %v, ELBO %v ± %v (want %v), %+v", c.family, mean, variance, result.ELBO, result.ELBOStdErr, -c.kl, result.Verdict)
			}
		}
	}
}

func TestOneNormalOnTheBananaIsPoor(t *testing.T) {
	result, err := vi.Fit(context.Background(), targets.Banana().Target(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if math.Abs(result.ELBO+1.28) > 0.1 || result.Verdict.Grade != vi.Poor || result.Verdict.WeightsReliable {
		t.Errorf("ELBO %v, want -1.28; %+v", result.ELBO, result.Verdict)
	}
}

// foreign is a component of no known family, so that it is judged without a guard.
type foreign struct{ mixture.Component }

func diagonal(t *testing.T, mean, sd float64, wrap bool) *mixture.Mixture {
	t.Helper()
	var c mixture.Component
	c, err := mixture.NewDiagNormal([]float64{mean}, []float64{sd})
	if err != nil {
		t.Fatal(err)
	}
	if wrap {
		c = foreign{c}
	}
	q, err := mixture.New([]float64{1}, c)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func TestEqualRatiosAreGood(t *testing.T) {
	q := diagonal(t, 0, 1, true)
	for _, c := range []struct{ shift, noise float64 }{{0, 0}, {0, 1e-15}, {-1500, 0}, {-1500, 1e-12}} {
		rng := rand.New(rand.NewPCG(1, 1))
		target := vi.ValueFunc(1, func(z []float64) float64 { return q.LogProb(z) + c.shift + c.noise*rng.NormFloat64() })
		result, err := vi.Diagnose(context.Background(), target, q, &vi.Settings{Draws: 1000, Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		if v := result.Verdict; math.Abs(v.ESS-1000) > 1e-6 || v.Grade != vi.Good || math.Abs(result.LogZ-c.shift) > 1e-9 {
			t.Errorf("%+v: log Z %v, %+v", c, result.LogZ, v)
		}
	}
}

func TestDiagnoseGradesAndEstimates(t *testing.T) {
	const logZ = 7
	target := vi.ValueFunc(1, func(z []float64) float64 { return logZ - z[0]*z[0]/2 - math.Log(2*math.Pi)/2 })
	for _, c := range []struct {
		mean, sd float64
		grade    vi.Grade
	}{{0, 1, vi.Good}, {0.02, 1.01, vi.Good}, {0.3, 1, vi.Fair}, {0, 1.5, vi.Fair}, {0, 0.15, vi.Poor}, {6, 1, vi.Poor}} {
		result, err := vi.Diagnose(context.Background(), target, diagonal(t, c.mean, c.sd, false), nil)
		if err != nil {
			t.Fatal(err)
		}
		kl := (c.mean*c.mean+c.sd*c.sd-1)/2 - math.Log(c.sd)
		if result.Verdict.Grade != c.grade || math.Abs(result.ELBO-(logZ-kl)) > 4*result.ELBOStdErr+1e-12 {
			t.Errorf("%+v: ELBO %v ± %v, want %v; %+v", c, result.ELBO, result.ELBOStdErr, logZ-kl, result.Verdict)
		}
		if !c.grade.Trustworthy() {
			continue
		}
		s := result.Sample
		draws := mat.Col(nil, 0, s.Draws)
		weighted, own := floats.Dot(s.Weights, draws), floats.Sum(draws[:s.Unweighted])/float64(s.Unweighted)
		if math.Abs(result.LogZ-logZ) > 4*result.LogZStdErr+1e-12 || math.Abs(weighted) > 4/math.Sqrt(result.Verdict.ESS) ||
			math.Abs(own-c.mean) > 4*c.sd/math.Sqrt(float64(s.Unweighted)) {
			t.Errorf("%+v: log Z %v ± %v, weighted mean %v, unweighted %v", c, result.LogZ, result.LogZStdErr, weighted, own)
		}
		for i, x := range draws {
			if math.Abs(s.LogQ[i]-result.Mixture.LogProb([]float64{x})) > 1e-9 {
				t.Fatalf("draw %d is not beside its own density", i)
			}
		}
	}
}

func TestDiagnoseRefusesAMismatch(t *testing.T) {
	if _, err := vi.Diagnose(context.Background(), vi.Func(2, correlated), diagonal(t, 0, 1, false), nil); err == nil || !strings.Contains(err.Error(), "dimensions") {
		t.Errorf("error %v, want one about dimensions", err)
	}
}

func TestDiagnoseStaysNearTheMixture(t *testing.T) {
	target := vi.Func(1, func(_, z []float64) float64 {
		if z[0] < 50 {
			t.Errorf("evaluated at %v", z)
		}
		return -(z[0] - 100) * (z[0] - 100) / 2
	})
	if _, err := vi.Diagnose(context.Background(), target, diagonal(t, 100, 1, false), nil); err != nil {
		t.Error(err)
	}
}
