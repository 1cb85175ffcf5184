package regress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
)

// nights is a regression whose rows come in batches. The sites open one after another.
type nights struct {
	spec                  Spec
	batches, batch, sites int
}

// lines returns a header, and the rows as CSV.
func (n nights) lines(seed uint64) (header string, rows []string) {
	rng, tails := rand.New(rand.NewPCG(seed, 9)), rand.NewPCG(seed, 10)
	effects := make([]float64, n.sites)
	for i := range effects {
		effects[i] = 0.6 * rng.NormFloat64()
	}
	for i := range n.batches * n.batch {
		open := max(1, n.sites/2+(n.sites-n.sites/2)*(i/n.batch+1)/n.batches)
		x, site := rng.NormFloat64(), rng.IntN(open)
		eta := 0.6*x - 0.5*float64(i%2) + effects[site]
		latent := eta + math.Log(1/rng.Float64()-1)
		rate := math.Exp(eta) * distuv.Gamma{Alpha: 3, Beta: 3, Src: rng}.Rand()
		time := math.Exp(eta + 0.7*rng.NormFloat64())
		rows = append(rows, fmt.Sprintf("%.4f,%d,%c,s%d,%.4f,%t,%v,%v,%.4f,%t,%t,%.4f\n", x, 1_700_000_000+rng.IntN(1000), 'a'+i%2, site, 100+eta+rng.NormFloat64(), latent > 0,
			distuv.Poisson{Lambda: rate, Src: rng}.Rand(), min(max(math.Floor(latent), -1), 1), min(time, 2), time < 2, latent > 4, eta+distuv.StudentsT{Sigma: 1, Nu: 2, Src: tails}.Rand()))
	}
	return "x,stamp,arm,site,y,won,count,grade,time,ended,rare,wild\n", rows
}

func fitOf(m *Model, seed int) *Fit {
	return must(m.Fit(context.Background(), &boost.Settings{Seed: uint64(seed), Workers: 1}))
}

// chain fits the batches one after another, each through a saved memory. It returns the last fit, one on
// all the rows, the last memory, and the largest error of a mean in sds or of a log sd.
func (n nights) chain(seed uint64) (last, all *Fit, memory *Memory, worst float64) {
	header, rows := n.lines(seed)
	for night, batch := range slices.Collect(slices.Chunk(rows, n.batch)) {
		var m *Model
		if table := csv(header + strings.Join(batch, "")); memory == nil {
			m = must(New(n.spec, table))
		} else {
			m = must(memory.Update(table))
		}
		last, memory = fitOf(m, night), new(Memory)
		must(0, json.Unmarshal(must(json.Marshal(must(m.Remember(last)))), memory))
	}
	all = fitOf(must(New(n.spec, csv(header+strings.Join(rows, "")))), 0)
	summary := last.Summary()
	for _, want := range all.Summary().Estimates {
		got, _ := summary.Lookup(want.Name)
		if got.Mean != want.Mean { // a fixed parameter has no sd
			worst = max(worst, math.Abs(got.Mean-want.Mean)/want.SD, math.Abs(math.Log(got.SD/want.SD)))
		}
	}
	return last, all, memory, worst
}

func TestUpdatesMatchOneFit(t *testing.T) {
	fixed := map[string]string{"(Intercept)": "normal(100, 5)", "x": "normal(0, 1)", "sigma": "fixed(1)"}
	for _, n := range []nights{
		{Spec{Formula: "won ~ x + arm", Family: "bernoulli"}, 20, 50, 2},
		{Spec{Formula: "y ~ x + stamp + (1 | site)"}, 3, 100, 12},
		{Spec{Formula: "y ~ x", Priors: fixed}, 3, 1, 2},
		{Spec{Formula: "Surv(time, ended) ~ x", Family: "lognormal"}, 3, 100, 2},
		{Spec{Formula: "count ~ x", Family: "zero-inflated-poisson"}, 2, 400, 1},
		{Spec{Formula: "wild ~ x", Family: "student-t"}, 6, 100, 1},
		{Spec{Formula: "grade ~ x", Family: "ordinal"}, 3, 100, 2},
	} {
		last, all, memory, worst := n.chain(1)
		if !(worst < 0.1) || !last.Verdict().Grade.Trustworthy() || memory.Rows() != n.batches*n.batch || len(last.Names()) != len(all.Names()) {
			t.Errorf("%s: the error is %v after %d rows:\n%v", n.spec.Formula, worst, memory.Rows(), last.Summary())
		}
		if conflicts := last.Describe().Conflicts; conflicts != nil {
			t.Errorf("%s: %v", n.spec.Formula, conflicts)
		}
		if n.spec.Priors != nil { // they are then the same in both fits
			got, _, _ := last.LogEvidence()
			want, _, _ := all.LogEvidence()
			near(t, "the log evidence", got, want, 0.02)
		}
		if n.sites > 2 { // the first site, and the last to open
			p := must(last.Predictor(nil))
			for i, want := range predictions(t, all, "x,stamp,site\n0,1700000500,s0\n0,1700000500,s11\n", nil) {
				got := must(p.Predict(Row{Numbers: []float64{0, 1700000500}, Labels: []string{[]string{"s0", "s11"}[i]}}))
				near(t, "a prediction", got.Mean, want.Mean, 0.1*want.SD)
			}
		}
	}
}

// A second site opens on the second night. The formula ignores it, so the fit moves by many sds.
func TestDriftIsReported(t *testing.T) {
	for seed := range uint64(5) {
		last, _, memory, worst := nights{Spec{Formula: "count ~ x", Family: "zero-inflated-poisson"}, 2, 400, 2}.chain(seed)
		reported := strings.Contains(fmt.Sprint(last.Describe().Conflicts), "disagree with the remembered")
		if worst > 0.1 && !reported || memory.Misfit() < worst/2 {
			t.Errorf("seed %d: the error is %v and the misfit %v, with the conflicts %v", seed, worst, memory.Misfit(), last.Describe().Conflicts)
		}
	}
}

func TestUpdatesRefuse(t *testing.T) {
	header, rows := nights{batches: 2, batch: 40, sites: 2}.lines(1)
	model := func(formula string, rows []string) *Model {
		return must(New(Spec{Formula: formula}, csv(header+strings.Join(rows, ""))))
	}
	m := model("y ~ arm", rows[:40])
	fit := fitOf(m, 1)
	memory := must(m.Remember(fit))
	file := string(must(json.Marshal(memory)))
	load := func(old, replacement string) error {
		var loaded Memory
		err := json.Unmarshal([]byte(strings.Replace(file, old, replacement, 1)), &loaded)
		if err == nil {
			_, err = loaded.Update(csv("y,arm\n100,a\n"))
		}
		return err
	}
	must(0, load("", ""))
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		`"c" was not in the fitted data`: second(memory.Update(csv("y,arm\n100,c\n"))),
		`no column "y"`:                  second(memory.Update(csv("x,arm\n100,a\n"))),
		"is empty":                       second(new(Memory).Update(csv("y,arm\n100,a\n"))),
		"have the data":                  second(model("y ~ arm", rows[40:]).Remember(fit)),
		"upgrade":                        load(`"version":1`, `"version":2`),
		"not a saved memory":             load("regression-memory", "fit"),
		"sizes":                          load(`"slope":[`, `"slope":[1,`),
		"names do not match":             load(`"locations":[`, `"locations":["a",`),
		"levels do not match":            load(`"locations":["`, `"locations":["a`),
	} {
		if e := new(Error); !errors.As(err, &e) || !strings.Contains(e.Text, want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestMemoryVersion1Loads(t *testing.T) {
	var memory Memory // of y = 99, 101 and 103 with sigma 2, under a flat prior
	must(0, json.Unmarshal([]byte(sample("memory1.json")), &memory))
	mean, sd := estimate(t, fitOf(must(memory.Update(csv("y\n105\n"))), 1), "(Intercept)")
	near(t, "the mean", mean, 102, 0.05)
	near(t, "the sd", sd, 1, 0.05)
}

// BenchmarkUpdating reports the errors of 4 chains of 20 batches, and their largest misfit.
func BenchmarkUpdating(b *testing.B) {
	for _, n := range []nights{
		{Spec{Formula: "y ~ x*arm"}, 20, 50, 1},
		{Spec{Formula: "wild ~ x + arm", Family: "student-t"}, 20, 100, 1},
		{Spec{Formula: "won ~ x*arm", Family: "bernoulli"}, 20, 50, 1},
		{Spec{Formula: "rare ~ arm", Family: "bernoulli"}, 20, 200, 1},
		{Spec{Formula: "count ~ x + arm", Family: "negative-binomial"}, 20, 100, 1},
		{Spec{Formula: "grade ~ x + arm", Family: "ordinal"}, 20, 100, 1},
		{Spec{Formula: "Surv(time, ended) ~ x + arm"}, 20, 100, 1},
		{Spec{Formula: "y ~ x + (1 | site)"}, 20, 100, 30},
		{Spec{Formula: "won ~ x + (1 | site)", Family: "bernoulli"}, 20, 200, 30},
		{Spec{Formula: "count ~ x + (1 | site)", Family: "poisson"}, 20, 100, 30},
		{Spec{Formula: "won ~ x + (1 | site)", Family: "bernoulli"}, 20, 200, 150},
	} {
		b.Run(fmt.Sprint(n.spec.Family, "/", n.spec.Formula, "/", n.sites), func(b *testing.B) {
			var errs [4]float64
			var misfit float64
			for b.Loop() {
				for seed := range errs {
					_, _, memory, worst := n.chain(uint64(seed))
					errs[seed], misfit = worst, max(misfit, memory.Misfit())
				}
			}
			slices.Sort(errs[:])
			b.ReportMetric((errs[1]+errs[2])/2, "median")
			b.ReportMetric(errs[3], "worst")
			b.ReportMetric(misfit, "misfit")
		})
	}
}
