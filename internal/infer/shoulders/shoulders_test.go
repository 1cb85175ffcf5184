package shoulders_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

// along returns the density that has the given one along each of some orthogonal
// directions of length 1, and is standard normal across them.
func along(line targets.Known, directions ...[]float64) vi.Target {
	return vi.Func(len(directions[0]), func(grad, z []float64) (logp float64) {
		for j, x := range z {
			if logp -= x*x/2 + math.Log(2*math.Pi)/2; grad != nil {
				grad[j] = -x
			}
		}
		for _, d := range directions {
			t, slope := mat.Dot(mat.NewVecDense(len(d), d), mat.NewVecDense(len(z), z)), make([]float64, 1)
			logp += line.LogProb(slope, []float64{t}) + t*t/2 + math.Log(2*math.Pi)/2
			for j := range grad {
				grad[j] += (slope[0] + t) * d[j]
			}
		}
		return logp
	})
}

func scan(t *testing.T, target vi.Target, f family.Family, logMass float64) (shoulders.Found, int64) {
	t.Helper()
	st := stage.Stepper(t, target)
	found, err := shoulders.Scan(st, stage.Component(t, f, 1, make([]float64, target.Dim())...), logMass, false)
	if err != nil {
		t.Fatal(err)
	}
	return found, st.Target.Budget.Counts().Points()
}

func TestNormalTargetCostsLittleAndHasNothing(t *testing.T) {
	const dim = 50
	normal := targets.Normals("", []float64{1}, []float64{0}, []float64{1})
	found, points := scan(t, along(normal, append(make([]float64, dim-1), 1)), family.Normal{}, 0)
	if len(found.Seeds)+len(found.Proposals)+len(found.Witnesses) > 0 || points > 2*dim+30 {
		t.Errorf("found %+v with %d points", found, points)
	}
}

func TestShoulderAlongNoAxisIsMeasured(t *testing.T) {
	shoulder := targets.Normals("", []float64{0.98, 0.02}, []float64{0, 10}, []float64{1, 30})
	for _, f := range []family.Family{family.Normal{}, family.LowRank{Rank: 2}, family.StudentT{}} {
		found, _ := scan(t, along(shoulder, []float64{0.5, -0.5, 0, 0.5, 0, 0.5}), f, math.Log(0.98))
		if len(found.Seeds) == 0 {
			t.Fatalf("%v: no seed", f)
		}
		// The line's seed lacks the tenth of the shoulder that lies under the core.
		seed := found.Seeds[len(found.Seeds)-1]
		if math.Abs(seed.LogMass-math.Log(0.02)) > 0.2 || math.Abs(math.Log(seed.Component.Scale()[0]/15)) > 0.2 || seed.Component.Scale()[2] > 1.1 {
			t.Errorf("%v: mass %v and scales %v, want 0.02, and 15 or 1", f, math.Exp(seed.LogMass), seed.Component.Scale())
		}
	}
}

func TestFunnelsNeckIsNoShoulder(t *testing.T) {
	found, _ := scan(t, targets.Funnel().Target(), family.Normal{}, -2)
	for _, w := range found.Witnesses {
		if w.LogMass > 0 {
			t.Errorf("a witness at %.3g holds more than the whole mass: %v", w.Point, math.Exp(w.LogMass))
		}
	}
}

// If the proposal's density is that of its draws, a normalised target's weights average 1.
func TestProductProposalIsNormalised(t *testing.T) {
	const n = 40_000
	shoulder := targets.Normals("", []float64{0.8, 0.2}, []float64{0, 5}, []float64{1, 12})
	st := stage.Stepper(t, along(shoulder, []float64{1, 0, 0}, []float64{0, 1, 0}))
	// A correlated core makes the two lines oblique.
	core, err := family.Stretch(stage.Component(t, family.Normal{}, 1, 0, 0, 0), make([]float64, 3), []float64{0.6, 0.6, 0})
	if err != nil {
		t.Fatal(err)
	}
	found, err := shoulders.Scan(st, core, 2*math.Log(0.8), true)
	if err != nil || len(found.Proposals) != 1 {
		t.Fatalf("%d proposals, %v", len(found.Proposals), err)
	}
	z, weights, logq := mat.NewDense(n, 3, nil), make([]float64, n), make([]float64, n)
	found.Proposals[0].Density.Sample(z, rand.NewPCG(1, 1))
	found.Proposals[0].Density.LogDensity(logq, nil, z)
	if err := st.Target.Target.LogDensity(weights, nil, z); err != nil {
		t.Fatal(err)
	}
	for i := range weights {
		weights[i] = math.Exp(weights[i] - logq[i])
	}
	if mean, sd := stat.MeanStdDev(weights, nil); math.Abs(mean-1) > 4*sd/math.Sqrt(n) || sd > 2 {
		t.Errorf("the weights have mean %v and sd %v", mean, sd)
	}
}

func TestWitnessesBeyondAWallHoldNoMass(t *testing.T) {
	// A shoulder of mass 0.1 and sd 30 is cut off just left of the core, but its seed spans both sides.
	st := stage.Stepper(t, vi.ValueFunc(1, func(z []float64) float64 {
		x := z[0]
		return math.Log(0.9*math.Exp(-x*x/2)+0.2/30*math.Exp(-x*x/1800-math.Pow(min(x, 0), 2))) - math.Log(2*math.Pi)/2
	}))
	found, err := shoulders.DescribeSeed(st, shoulders.Seed{Component: stage.Component(t, family.Normal{}, 30, 0), LogMass: math.Log(0.1)})
	var beyond, total float64
	for _, w := range found.Witnesses {
		if total += math.Exp(w.LogMass); w.Point[0] < -6 {
			beyond += math.Exp(w.LogMass)
		}
	}
	if err != nil || beyond > 1e-6 || math.Abs(total-0.1) > 1e-12 {
		t.Errorf("the witnesses hold %v, of which %v is beyond the wall: %v", total, beyond, err)
	}
}
