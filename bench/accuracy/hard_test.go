package main

import (
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/truth"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

func TestHardCasesAreRightOrMarked(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for -short")
	}
	subjects, err := hardSubjects()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range subjects {
		t.Run(c.name, func(t *testing.T) {
			// The quick cases get more seeds.
			for seed, evaluations := uint64(1), int64(0); seed <= 3 && evaluations*int64(c.target.Dim()) < 600_000; seed++ {
				s, err := scoreFit(c, boost.Settings{Seed: seed})
				if err != nil {
					t.Fatal(err)
				}
				if r := s.result; !s.trusted() || max(s.worst, s.worstQuantile, s.worstMixture) > tolerated || s.logZWrong || s.lightMarked > 0 {
					t.Errorf("seed %d: errors %.3f, %.3f and %.3f, %d light rows marked, log Z %v ± %v, %+v",
						seed, s.worst, s.worstQuantile, s.worstMixture, s.lightMarked, r.LogZ, r.LogZStdErr, r.Verdict)
				}
				evaluations += s.result.Counts.Gradients + s.result.Counts.Values
			}
		})
	}
}

// A shoulder is mass to be fitted. Marking its row would be a way round a poor fit.
func TestShouldersEndGoodAndUnmarked(t *testing.T) {
	subjects, err := hardSubjects()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range subjects[:2] {
		s, err := scoreFit(c, boost.Settings{Seed: 4})
		if err != nil || s.result.Verdict.Grade != vi.Good || s.marked > 0 || s.result.Mixture.Len() < 2 || s.result.ELBO < -0.005 {
			t.Errorf("%s: %+v, %+v, %v", c.name, s, s.result, err)
		}
	}
}

// In each of these, the coordinate with a shoulder or a second mode looks like a hierarchy's scale.
func TestMassIsFoundAlongAFalseScale(t *testing.T) {
	seeds := map[string][]uint64{"halo": {6}, "outliers": {57}, "mirror": {24}, "Student-t": {30}}
	for _, kind := range truth.Kinds() {
		for _, seed := range seeds[kind.Name] {
			s, err := scoreFit(subjectOf(kind.Name, kind.Draw(seed)), boost.Settings{Seed: seed})
			if err != nil {
				t.Fatal(err)
			}
			if r := s.result; !s.trusted() || s.worst > tolerated || s.logZWrong {
				t.Errorf("%s, seed %d: error %.3f, log Z %v ± %v, %+v", kind.Name, seed, s.worst, r.LogZ, r.LogZStdErr, r.Verdict)
			}
		}
	}
}

// In so many dimensions the chains start from one component, and so stay on one of the two modes.
func TestChainsOnOneOfTwoModesAreNotTrusted(t *testing.T) {
	b := model.New()
	product := b.Scalar("a", model.Normal(0, 3)).Mul(b.Scalar("b", model.Normal(0, 3)))
	b.Vector("others", 400, model.Normal(1, 1))
	b.Observe("y", []float64{20}, model.Normal(product, 0.5))
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	s, err := scoreFit(subject{target: m, rows: []truth.Quantity{{SD: 4.91}}}, boost.Settings{Seed: 1})
	if err != nil || s.trusted() && s.worst > tolerated {
		t.Errorf("error %.3f, %+v, %v", s.worst, s.result, err)
	}
}
