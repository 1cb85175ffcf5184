package main

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
)

func TestGoPeersAgreeWithOurs(t *testing.T) {
	for _, k := range []kernelCase{{work: workLogSumExp}, {work: workDiagonal, dim: 3, components: 5}, {work: workFull, dim: 3, components: 5}} {
		contenders, _, err := k.goContenders(rand.New(rand.NewPCG(1, 1)))
		if err != nil {
			t.Fatal(err)
		}
		if err := checkAgreement(contenders[1].answer, contenders[0].answer, 1e-12); err != nil {
			t.Errorf("%s: %v", k.name(), err)
		}
	}
	for _, wrong := range [][]float64{nil, {1.1}, {math.NaN()}, {1, 2, 3}} {
		if checkAgreement(wrong, []float64{1, 2}, 1e-3) == nil {
			t.Errorf("%v passes for [1 2]", wrong)
		}
	}
}

func TestEveryPosteriorHasAStanProgram(t *testing.T) {
	for _, p := range posteriordb.All() {
		if _, err := stanPrograms.ReadFile("stan/" + p.Name + ".stan"); err != nil {
			t.Error(err)
		}
	}
}

func TestStanCSVPoolsChains(t *testing.T) {
	run := stanRun{columns: map[string][]float64{}}
	for _, text := range []string{"# a\nlp__,b.1,m.1.2\n# b\n-nan,1,0\n0,2,0\n", "lp__,b.1,m.1.2\n0, 3,0\n# c\n"} {
		if err := run.readCSV([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"lp__", "b[1]", "m[1,2]"}; !slices.Equal(run.order, want) {
		t.Errorf("columns %v, want %v", run.order, want)
	}
	if got := run.moments(false)["b[1]"]; got != (posteriordb.Moments{Mean: 2, SD: 1}) {
		t.Errorf("moments %v, want mean 2 and sd 1", got)
	}
}

func TestStoredRunsReachThePage(t *testing.T) {
	dir := t.TempDir()
	s, err := openStore(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range []measurement{
		{Method: methodOurs, Seed: 1, Seconds: 0.1, Error: 0.01},
		{Method: methodOurs, Seed: 2, Seconds: 0.5, Failure: "none"},
		{Method: methodOurs, Seed: 3, Seconds: 0.2, Error: 0.02},
		{Method: methodNUTS, Seed: 1, Seconds: 4, Error: 0.03},
		{Method: methodMeanField, Seed: 1, Seconds: 1, Failure: "none"},
		{Method: methodFullRank, Seed: 1, Seconds: 2, Error: 3},
	} {
		m.Part, m.Case = partFits, "arK"
		if err := s.put(m); err != nil {
			t.Fatal(err)
		}
	}
	if s, err = openStore(dir); err != nil {
		t.Fatal(err)
	}
	var r report
	for _, p := range parts {
		p.report(&r, s)
	}
	old, err := os.ReadFile("../../docs/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.fillPage(string(old)); err != nil {
		t.Errorf("the page lacks a table: %v", err)
	}
	r.finish()
	page, err := r.fillPage(string(old))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"| arK | 0.020 / 0.20 (3) | 0.030 / 4.0 (1) |  |  | 3.0 / 2.0 (1) | 20.0 (15) |",
		"| NUTS | 1 of 1 | 4.00 | 4.00 to 4.00 | **20.0** (50) | 8.00 to 40.0 |",
		"- Whole fits, times faster than NUTS.",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
