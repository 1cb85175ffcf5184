package step_test

import (
	"math"
	"testing"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

func normal(mean, sd float64) targets.Known {
	return targets.Normals("normal", []float64{1}, []float64{mean}, []float64{sd})
}

func TestRefineReachesANormalTarget(t *testing.T) {
	known := normal(3, 0.5)
	for name, density := range map[string]vi.Target{"gradients": known.Target(), "values": known.Values()} {
		st := stage.Stepper(t, density)
		m := step.Single(st.Target.Backend, stage.Component(t, family.Normal{}, 2, 0))
		for range 80 {
			var err error
			if m, _, err = st.Refine(m, step.Stride{Rate: 0.5}); err != nil {
				t.Fatal(err)
			}
		}
		// The step's noise vanishes at an exact fit, so it converges without a falling rate.
		if c := m.Components[0]; math.Abs(c.Location()[0]-3) > 1e-6 || math.Abs(c.Scale()[0]-0.5) > 1e-6 {
			t.Errorf("%s: N(%v, %v), want N(3, 0.5)", name, c.Location()[0], c.Scale()[0])
		}
	}
}

func TestRefineFindsTheWeights(t *testing.T) {
	st := stage.Stepper(t, targets.Normals("apart", []float64{0.2, 0.8}, []float64{-20, 20}, []float64{1, 1}).Target())
	m := step.Single(st.Target.Backend, stage.Component(t, family.Normal{}, 1, -20)).With(stage.Component(t, family.Normal{}, 1, 20), 0.5)
	for range 30 {
		var err error
		if m, _, err = st.Refine(m, step.Stride{Rate: 0.5}); err != nil {
			t.Fatal(err)
		}
	}
	if math.Abs(m.Weights[0]-0.2) > 1e-6 {
		t.Errorf("weights %v, want 0.2 and 0.8", m.Weights)
	}
}

func TestELBOMatchesTheClosedForm(t *testing.T) {
	st := stage.Stepper(t, normal(1, 2).Target())
	elbo, err := st.ELBO(stage.Component(t, family.Normal{}, 1, 0), 2000)
	// KL(N(0, 1) ‖ N(1, 2)) = log 2 + (1 + 1)/8 - 1/2.
	if want := 0.25 - math.Ln2; err != nil || math.Abs(elbo.Mean-want) > 4*elbo.StdErr() {
		t.Errorf("ELBO %v ± %v (%v), want %v", elbo.Mean, elbo.StdErr(), err, want)
	}
}

func TestAStepOverTheBudgetEvaluatesNothing(t *testing.T) {
	st := stage.Stepper(t, normal(0, 1).Target())
	budget := st.Target.Budget
	budget.MaxEvaluations = 10
	before := budget.Counts()
	_, _, err := st.Refine(step.Single(st.Target.Backend, stage.Component(t, family.Normal{}, 1, 5)), step.Stride{Rate: 0.5})
	if err != target.ErrEvaluations || budget.Counts() != before {
		t.Errorf("error %v and counts %+v, want the budget's error and %+v", err, budget.Counts(), before)
	}
}

func TestAverageCutsOffUnusableDraws(t *testing.T) {
	got := step.AverageOf([]float64{1, 3, math.NaN(), math.Inf(-1)})
	if want := (step.Average{Mean: 2 - math.Ln2, Valid: 0.5, Variance: 2, Independent: 4}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}
