package plot

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/posterior"
)

func anyFit() *posterior.Posterior {
	return loadedFit([]string{"x"}, func(_ int, z []float64) float64 { return z[0] })
}

func has(t *testing.T, f *Figure, wanted ...string) {
	t.Helper()
	texts := words(t, f)
	for _, want := range wanted {
		if !slices.Contains(texts, want) {
			t.Errorf("no %q in %q", want, texts)
		}
	}
}

func TestSurvivalCheck(t *testing.T) {
	// Those who outlast the study stand at its end, and make no step.
	if got, want := fmt.Sprint(survivalSteps([]float64{6, 1, 6, 3}, span{0, 6})), "[{0 1} {1 1} {1 0.75} {3 0.75} {3 0.5} {6 0.5}]"; got != want {
		t.Errorf("the corners are %s, want %s", got, want)
	}
	f, err := SurvivalCheck(anyFit(), "days", []float64{1, 2}, mat.NewDense(1, 2, []float64{-1, math.Inf(1)}))
	if err != nil {
		t.Fatal(err)
	}
	has(t, f, "days", "share surviving")
}

func TestPredictiveCheckCounts(t *testing.T) {
	for want, d := range map[string]datasets{
		"0 [2 1]; 1 [1 0]; 2 [0 3]; 3 [1 0]":                               {{0, 3, 0, 1}, {2, 2, 0, 2}},
		"up to 100 [1 0]; 101 [0 1]; 102 [1 1]":                            {{100, 102}, {101, 102}},
		"0 [1 0]; 1–5 [1 1]; 6–10 [0 1]; 11–15 [0 0]; 16–20 [0 0]; 21–25 ": {{0, 5, 99}, {1, 6, 98}},
		"0 [1 2]; 0–0.5 [2 0]; 0.5–1 [0 1]":                                {{0, 0.5, 0.1, 9.5}, {0, 0, 0.75, 9}},
	} {
		bins := d.bins(nil)
		var parts []string
		for k, counts := range d.counts(bins) {
			parts = append(parts, fmt.Sprint(bins[k].label, " ", counts))
		}
		if got := strings.Join(parts, "; "); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if bins := (datasets{{1, 2, 0}, {1.5, 2.1, 0.3}}).bins(nil); bins != nil {
		t.Errorf("rounded data of a continuous model got the bins %v", bins)
	}
}

// Whatever the values, every one is counted once, and the figure is finite.
func TestPredictiveCheckOfAwkwardValues(t *testing.T) {
	p, rng := anyFit(), rand.New(rand.NewPCG(1, 2))
	pool := []float64{0, 0, 1, 2, 0.5, -3, 1e-200, 4e15, 1e18, 1e200, math.Inf(1), math.Inf(-1)}
	for range 150 {
		n, kinds := 1+rng.IntN(4), rng.Perm(len(pool))[:1+rng.IntN(3)]
		observed, replicates := make([]float64, n), mat.NewDense(1+rng.IntN(3), n, nil)
		replicates.Apply(func(_, _ int, _ float64) float64 { return pool[kinds[rng.IntN(len(kinds))]] }, replicates)
		for i := range observed {
			observed[i] = pool[kinds[rng.IntN(len(kinds))]%10]
		}
		has(t, must(PredictiveCheck(p, "<y>", observed, replicates)), "<y>", "observed", "replicated")
		d := must(newDatasets(observed, replicates, 0))
		if bins := d.bins(nil); bins != nil {
			total := 0.0
			for _, counts := range d.counts(bins) {
				total += floats.Sum(counts)
			}
			if total != float64(n*len(d)) {
				t.Fatalf("%v has %v values in the bins %v", d, total, bins)
			}
		}
	}
}

func TestPredictiveCheckOfClasses(t *testing.T) {
	p, replicates := anyFit(), mat.NewDense(1, 2, []float64{1, 2})
	has(t, must(PredictiveCheck(p, "y", []float64{0, 1}, replicates, "007", "<b>", "$x$")), "007", "<b>", "$x$", "Verdict: poor. Try <more>.")
	for want, observed := range map[string][]float64{
		"needs observations": nil, "each replicate has 2": {1}, "observation 1, NaN, is not finite": {0, math.NaN()},
		"observation 0, 0.5, is no class": {0.5, 1}, "value 1 of replicate 0, 2, is no class from 0 to 1": {0, 1},
	} {
		if _, err := PredictiveCheck(p, "y", observed, replicates, "no", "yes"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEffect(t *testing.T) {
	p := anyFit()
	effect := func(change func(*EffectCurves)) (*Figure, error) {
		e := EffectCurves{Predictor: "dose", Response: "<y>", X: []float64{20, 10}, Probability: 0.95, Curves: []Curve{
			{"a", []float64{5, 1}, []float64{4, 0}, []float64{6, 2}}, {"b&c", []float64{3, 3}, []float64{3, 3}, []float64{3, 3}},
		}}
		change(&e)
		return Effect(p, e)
	}
	has(t, must(effect(func(*EffectCurves) {})), "dose", "<y>", "b&c", "Lines are posterior means, and bands 95% intervals.", "10", "20", "0", "6")
	has(t, must(effect(func(e *EffectCurves) { e.X, e.Levels = nil, []string{"007", "7"} })), "007", "7")
	for want, change := range map[string]func(*EffectCurves){
		"either X or Levels":               func(e *EffectCurves) { e.Levels = []string{"a", "b"} },
		"at most 60":                       func(e *EffectCurves) { e.X, e.Levels = nil, make([]string, 61) },
		"from 1 to 12 curves":              func(e *EffectCurves) { e.Curves = nil },
		"between 0 and 1":                  func(e *EffectCurves) { e.Probability = 95 },
		`a value of "dose"`:                func(e *EffectCurves) { e.X[0] = math.NaN() },
		"curve 1 needs":                    func(e *EffectCurves) { e.Curves[1].Lower = nil },
		"curve 0 is not finite at value 1": func(e *EffectCurves) { e.Curves[0].Upper[1] = math.Inf(1) },
	} {
		if _, err := effect(change); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFiguresForAPaper(t *testing.T) {
	f := must(Marginals(anyFit()))
	if text := fmt.Sprint(words(t, f.WithoutTitle())); strings.Contains(text, "densit") || !strings.Contains(text, "Verdict: poor") {
		t.Errorf("without its title, the figure says %s", text)
	}
	has(t, f, "Marginal densities", "The posterior density of each quantity.")
	has(t, must(Components(anyFit())), "The black line is the posterior, the sum of the 2 components in colour.")

	for name, shown := range map[string]bool{"größe (a\\b)": true, "β": false} {
		var pdf bytes.Buffer
		err := must(Intervals(loadedFit([]string{name}, func(_ int, z []float64) float64 { return z[0] }))).WritePDF(&pdf)
		if shown != bytes.HasPrefix(pdf.Bytes(), []byte("%PDF")) || !shown && !strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("%s gave %d bytes of PDF, and %v", name, pdf.Len(), err)
		}
	}
}
