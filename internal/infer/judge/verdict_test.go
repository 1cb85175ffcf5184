package judge_test

import (
	"math"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/internal/testkit/targets"
)

// evidence judges N(mean, sd) as an approximation of N(0, 1).
func evidence(t *testing.T, mean, sd float64, draws int) judge.Evidence {
	t.Helper()
	st := stage.Stepper(t, targets.Normals("normal", []float64{1}, []float64{0}, []float64{1}).Target())
	v, err := judge.Gather(st, step.Single(st.Target.Backend, stage.Component(t, family.Normal{}, sd, mean)), draws, shoulders.Found{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestDecide(t *testing.T) {
	exact, shifted, far := evidence(t, 0, 1, 0), evidence(t, 0.3, 1.1, 0), evidence(t, 8, 0.5, 0)
	finished := judge.Search{State: judge.Finished}
	for name, c := range map[string]struct {
		evidence judge.Evidence
		search   judge.Search
		grade    judge.Grade
		says     string
	}{
		"exact":             {exact, finished, judge.Good, "can be trusted."},
		"shifted":           {shifted, finished, judge.Fair, "mixture alone is off"},
		"far":               {far, finished, judge.Poor, "Do not trust"},
		"no draws":          {judge.Evidence{}, finished, judge.Unverified, "stopped before"},
		"few draws":         {evidence(t, 0.3, 1.1, 100), finished, judge.Unverified, "too few"},
		"search cut short":  {exact, judge.Search{State: judge.CutShort}, judge.Unverified, "cut short"},
		"no search":         {exact, judge.Search{State: judge.Local}, judge.Good, "no other mode"},
		"a mode left out":   {exact, judge.Search{State: judge.Finished, LeftOut: 1, Share: 0.02}, judge.Poor, "leaves out 1 mode"},
		"a speck left out":  {exact, judge.Search{State: judge.Finished, LeftOut: 1, Share: 1e-6}, judge.Good, "can be trusted."},
		"far and cut short": {far, judge.Search{State: judge.CutShort}, judge.Poor, "Do not trust"},
	} {
		if got := judge.Decide[judge.Grade](c.evidence, c.search); got.Grade != c.grade || !strings.Contains(got.Message, c.says) {
			t.Errorf("%s: %s, %q; want %s and %q", name, got.Grade, got.Message, c.grade, c.says)
		}
	}
}

func TestEvidenceMatchesTheClosedForm(t *testing.T) {
	v := evidence(t, 0.3, 1.1, 0)
	kl := (1.1*1.1+0.3*0.3-1)/2 - math.Log(1.1)
	if math.Abs(v.ELBO+kl) > 4*v.ELBOStdErr || math.Abs(v.LogZ) > 4*v.LogZStdErr {
		t.Errorf("ELBO %v ± %v and log Z %v ± %v, want %v and 0", v.ELBO, v.ELBOStdErr, v.LogZ, v.LogZStdErr, -kl)
	}
}
