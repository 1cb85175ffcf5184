package release

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// saved is one case under test, as a program written against the release would use it.
type saved struct {
	*testing.T
	Case
	was Record
}

func (s saved) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s saved) target() vi.Target {
	target, err := s.Target()
	s.check(err)
	return target
}

func TestSavedFits(t *testing.T) {
	for _, c := range Cases() {
		t.Run(c.Name, func(t *testing.T) {
			s := saved{T: t, Case: c}
			s.check(Read("../../testdata/release/library/"+c.Name+".json.gz", &s.was))
			path := filepath.Join(t.TempDir(), "fit.json")
			s.check(os.WriteFile(path, []byte(s.was.Fit), 0o666))
			p, err := posterior.LoadFile(path, nil)
			s.check(err)
			s.summarises(p)
			s.predicts(p)
			s.keepsItsKeys(p)
			s.resumes(p)
		})
	}
}

func (s saved) summarises(p *posterior.Posterior) {
	estimates := p.Summary(Probabilities...).Estimates
	if len(estimates) != len(s.was.Summary) {
		s.Fatalf("there are %d estimates, and were %d", len(estimates), len(s.was.Summary))
	}
	for j, e := range estimates {
		now, was := append([]float64{e.Mean, e.SD, e.MCSE}, e.Quantiles...), s.was.Summary[j]
		// The quantile at 0.1 is computed, with this machine's rounding. The rest are stored.
		if computed := 3 + slices.Index(Probabilities, 0.1); math.Abs(now[computed]-was[computed]) <= 1e-9*e.SD {
			now[computed] = was[computed]
		}
		if !slices.Equal(now, was) {
			s.Fatalf("%s is %v, and was %v", e.Name, now, was)
		}
	}
}

func (s saved) predicts(p *posterior.Posterior) {
	if s.Family == "" {
		return
	}
	rows, err := glm.Predict(p, s.Family, s.NewRows(), nil)
	s.check(err)
	for i, row := range rows {
		if now := [4]float64{row.Mean, row.SD, row.PredictiveLower, row.PredictiveUpper}; !SamePrediction(s.was.Predictions[i], now) {
			s.Errorf("row %d is predicted as %v, and was as %v", i, now, s.was.Predictions[i])
		}
	}
}

// keepsItsKeys checks that saving the fit again changes only its version and checksum.
func (s saved) keepsItsKeys(p *posterior.Posterior) {
	var again strings.Builder
	s.check(p.Save(&again))
	for _, loss := range Lost(s.was.Fit, again.String(), true) {
		if !strings.HasPrefix(loss, ".version was") && !strings.HasPrefix(loss, ".crc32 was") {
			s.Fatalf("saved again, %s", loss)
		}
	}
}

// A model that has already been evaluated keeps its coordinates, and the fit resumes beside it.
func TestResumingWithAModelInUse(t *testing.T) {
	s := saved{T: t, Case: Cases()[3]}
	s.check(Read("../../testdata/release/library/"+s.Name+".json.gz", &s.was))
	p, err := posterior.Load(strings.NewReader(s.was.Fit), nil)
	s.check(err)
	target, logp := s.target(), make([]float64, 2)
	z := mat.NewDense(1, target.Dim(), Point(target.Dim()))
	s.check(target.LogDensity(logp[:1], nil, z))
	s.continues(p, target)
	if s.check(target.LogDensity(logp[1:], nil, z)); logp[0] != logp[1] {
		t.Errorf("the model's log density went from %v to %v", logp[0], logp[1])
	}
}

func (s saved) resumes(p *posterior.Posterior) {
	target := s.target()
	s.check(p.CheckTarget(target))
	s.hasTheReleasedCoordinates(target)
	if m, ok := target.(*glm.Model); ok && fmt.Sprint(m.Priors()) != fmt.Sprint(s.was.Priors) {
		s.Errorf("the priors are %v, and were %v", m.Priors(), s.was.Priors)
	}
	if !s.Nested {
		s.continues(p, target)
	}
}

func (s saved) continues(p *posterior.Posterior, target vi.Target) {
	result, err := p.Resume(context.Background(), target, &boost.Settings{MaxComponents: 3, MaxEvaluations: s.evaluations(), Workers: 1})
	s.check(err)
	resumed, err := posterior.New(result, target)
	s.check(err)
	if len(result.Rounds) < len(p.Result().Rounds) {
		s.Errorf("%d rounds became %d", len(p.Result().Rounds), len(result.Rounds))
	}
	// The release's fit has two components, so this allows for its error as well as for noise.
	for j, e := range resumed.Summary().Estimates {
		if mean, sd := s.was.Summary[j][0], s.was.Summary[j][1]; !(math.Abs(e.Mean-mean) <= 0.5*sd+1e-12) {
			s.Errorf("resumed, %s is %v, and was %v (%v)", e.Name, e.Mean, mean, sd)
		}
	}

	var file strings.Builder
	s.check(resumed.Save(&file))
	reloaded, err := posterior.Load(strings.NewReader(file.String()), nil)
	s.check(err)
	s.check(reloaded.CheckTarget(s.target()))
}

// evaluations is the budget for resuming, which is smaller where they are costly.
func (c Case) evaluations() int64 {
	if c.rows*max(c.columns, 1) > 1000 {
		return 200
	}
	return 4000
}

func (s saved) hasTheReleasedCoordinates(target vi.Target) {
	namer, ok := target.(vi.Namer)
	if !ok {
		return
	}
	values := mat.NewDense(1, len(s.was.Values), nil)
	s.check(namer.Values(values, mat.NewDense(1, target.Dim(), Point(target.Dim()))))
	for j, was := range s.was.Values {
		if now := values.At(0, j); !(math.Abs(now-was) <= 1e-7*(1+math.Abs(was))) {
			s.Fatalf("at a fixed point %s is %v, and was %v", namer.Names()[j], now, was)
		}
	}
}

func TestLost(t *testing.T) {
	const was = `{"a": 1, "b": [{"c": "x"}], "d": null}`
	for now, want := range map[string][2]int{
		`{"a": 1, "b": [{"c": "x", "new": 1}], "d": null}`: {0, 0},
		`{"a": 2, "b": [{"c": "y"}], "d": 3}`:              {0, 3},
		`{"a": "1", "b": [{"C": "x"}], "d": null}`:         {2, 2},
		`{"a": 1, "b": {"c": "x"}}`:                        {2, 2},
	} {
		if got := [2]int{len(Lost(was, now, false)), len(Lost(was, now, true))}; got != want {
			t.Errorf("%s lost %v keys and values, want %v", now, got, want)
		}
	}
}
