package main

import (
	"io"
	"math"
	"strconv"
	"strings"
	"testing"
)

// firstScores runs an experiment with one seed, and reads each method's first score from its table.
func firstScores(t *testing.T, e experiment) map[string]float64 {
	t.Helper()
	var table strings.Builder
	e.seeds = 1
	if err := e.run(&table, 1); err != nil {
		t.Fatal(err)
	}
	scores := make(map[string]float64)
	for line := range strings.Lines(table.String()) {
		if cells := strings.Split(line, " | "); len(cells) > 1 {
			if v, err := strconv.ParseFloat(cells[1], 64); err == nil {
				scores[cells[0][2:]] = v
			}
		}
	}
	if len(scores) != len(e.methods) {
		t.Fatalf("%d methods, but the table is\n%s", len(e.methods), &table)
	}
	return scores
}

func TestTwoModes(t *testing.T) {
	if kl := firstScores(t, twoModes()); kl["one component"] < 0.2 || kl["default"] > 0.01 || kl["default"] < 0 {
		t.Errorf("divergences %v", kl)
	}
}

func TestSmallVersions(t *testing.T) {
	if testing.Short() {
		t.Skip("makes eleven fits")
	}
	for _, e := range []experiment{cancerLogistic("../../testdata/breast_cancer.csv"), generatedLogistic(3000, 20)} {
		for i := range e.methods {
			e.methods[i].settings.MaxEvaluations = 4000
		}
		for method, auroc := range firstScores(t, e) {
			if auroc < 0.65 {
				t.Errorf("%s, %s: AUROC %g", e.name, method, auroc)
			}
		}
	}
	// Predicting zero has a mean squared error of about 3.7, and the noise alone 1.
	for method, squares := range firstScores(t, factorisation(30, 60, 3)) {
		if squares < 1 || squares > 2.8 {
			t.Errorf("factorisation, %s: mean squared error %g", method, squares)
		}
	}
}

func TestAUROC(t *testing.T) {
	// Of the four pairs, two are in order and one is tied.
	if got := auroc([]float64{0.9, 0.5, 0.1, 0.1}, []bool{true, false, true, false}); math.Abs(got-0.625) > 1e-15 {
		t.Errorf("got %g, want 0.625", got)
	}
}

func TestUnknownName(t *testing.T) {
	if run(io.Discard, options{only: "three-modes"}) == nil {
		t.Error("an unknown name was accepted")
	}
}
