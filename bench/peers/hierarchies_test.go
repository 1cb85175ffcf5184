package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/bench/internal/hierarchies"
)

func TestEveryRealHierarchyHasAStanProgram(t *testing.T) {
	for _, p := range hierarchies.Real() {
		if !slices.ContainsFunc(racedHierarchies(), func(q hierarchies.Posterior) bool { return q.Name == p.Name }) {
			t.Errorf("%s has no Stan program", p.Name)
		}
	}
}

func TestChainsArePooledAcrossRuns(t *testing.T) {
	dir := t.TempDir()
	var pooled map[string][]float64
	for i, draws := range [][]float64{{5, 1}, {3}} {
		s, err := openStore(dir)
		if err != nil {
			t.Fatal(err)
		}
		if pooled, err = s.pool(measurement{Case: "a", Seed: i + 1}, map[string][]float64{"mu": draws}); err != nil {
			t.Fatal(err)
		}
	}
	if e := summarise(pooled).Estimates[0]; e.Mean != 3 || e.SD != 2 || !slices.Equal(e.Quantiles, []float64{1, 3, 5}) {
		t.Errorf("the draws 5, 1 and 3 gave %+v", e)
	}
}

func TestPartOfNUTSIsScaledAndSaysSo(t *testing.T) {
	s, err := openStore(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range []measurement{
		{Case: "lsat", Method: methodOurs, Seed: 1, Seconds: 20, Error: 0.05, Note: "unverified"},
		{Case: "lsat", Method: methodNUTS, Seed: 1, Seconds: 4, Error: 0.4, Iterations: 250, Steps: 10, Divergences: 1},
		{Case: "lsat", Method: methodNUTS, Seed: 2, Seconds: 6, Error: 0.3, Iterations: 250, Steps: 20, Divergences: 2},
	} {
		m.Part = partHierarchies
		if err := s.put(m); err != nil {
			t.Fatal(err)
		}
	}
	var r report
	reportHierarchies(&r, s)
	if want := "| lsat | 0.050 | 0 of 1 | 20.0 | 0.30 | 80.0 (scaled from 2 x (250 + 250)) | 15 | 3 | **4.00** (5) |"; !strings.Contains(r.blocks[0].String(), want) {
		t.Errorf("the table lacks %q:\n%s", want, r.blocks[0])
	}
	if len(r.misses) != 3 {
		t.Errorf("the verdict, the ratio and its mean are misses, but got %q", r.misses)
	}
}
