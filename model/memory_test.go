package model_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

func fitAndRemember(m *model.Model, seed uint64) (*posterior.Posterior, *model.Memory) {
	p := must(posterior.New(must(boost.Fit(context.Background(), m, &boost.Settings{Seed: seed, Workers: 1})), m))
	return p, must(m.Remember(p.Mixture()))
}

// throughJSON returns the memory as it loads, and the number of values in its file.
func throughJSON(memory *model.Memory) (*model.Memory, int) {
	file, loaded := must(json.Marshal(memory)), new(model.Memory)
	must(0, json.Unmarshal(file, loaded))
	return loaded, strings.Count(string(file), ",")
}

// updates is a regression on some columns or, for the kinds "groups" and "noncentred", that many normal means with a common prior.
type updates struct {
	kind           string
	columns, batch int
}

// chain fits 20 batches one after another. It returns the largest error against one fit on all
// the rows, the last misfit, and the sizes of the first and the last memory.
func (u updates) chain(t testing.TB, seed uint64) (worst, misfit float64, first, last int) {
	rng, rows := newRand(seed), 20*u.batch
	x := mat.NewDense(rows, u.columns, generate(u.columns*rows, func(i int) float64 { return 1 + min(float64(i%u.columns), 1)*rng.NormFloat64() }))
	groups, means := make([]int, rows), generate(u.columns, func(int) float64 { return 0.5 * rng.NormFloat64() })
	y := generate(rows, func(i int) float64 {
		switch eta := x.At(i, 1) - 0.5*x.At(i, 2); u.kind {
		case "normal":
			return eta + 2*rng.NormFloat64()
		case "poisson":
			return distuv.Poisson{Lambda: math.Exp(eta/2 - 1), Src: rng}.Rand()
		case "logistic":
			return math.Floor(logistic(eta) + rng.Float64())
		}
		groups[i] = i % u.columns
		return means[groups[i]] + rng.NormFloat64()
	})
	fit := func(from, to int, earlier *model.Memory) (*posterior.Posterior, *model.Memory) {
		return fitAndRemember(build(t, func(b builder) {
			var eta model.Expr
			switch u.kind {
			case "groups":
				eta = b.Vector("mean", u.columns, model.Normal(b.Scalar("mu", model.Normal(0, 3)), b.Scalar("tau", model.Exponential(1)))).Index(groups[from:to])
			case "noncentred":
				eta = b.Scalar("tau", model.Exponential(1)).Mul(b.Vector("z", u.columns, model.Normal(0, 1))).Index(groups[from:to])
			default:
				eta = model.MatMul(x.Slice(from, to, 0, u.columns), b.Vector("beta", u.columns, model.Normal(0, 2.5)))
			}
			switch u.kind {
			case "poisson":
				b.Observe("y", y[from:to], model.PoissonLog(eta))
			case "logistic":
				b.Observe("y", y[from:to], model.BernoulliLogit(eta))
			default:
				b.Observe("y", y[from:to], model.Normal(eta, b.Scalar("sigma", model.Exponential(0.5))))
			}
			b.Recall(earlier)
		}), uint64(from))
	}
	var p *posterior.Posterior
	var memory *model.Memory
	for from := 0; from < rows; from += u.batch {
		p, memory = fit(from, from+u.batch, memory)
		if memory, last = throughJSON(memory); from == 0 {
			first = last
		}
	}
	all, _ := fit(0, rows, nil)
	for j, want := range all.Summary().Estimates {
		got := p.Summary().Estimates[j]
		worst = max(worst, math.Abs(got.Mean-want.Mean)/want.SD, math.Abs(math.Log(got.SD/want.SD)))
	}
	return worst, memory.Misfit(), first, last
}

func TestTwentyUpdates(t *testing.T) {
	if testing.Short() {
		t.Skip("many fits")
	}
	for _, u := range []updates{{"logistic", 3, 50}, {"normal", 3, 50}} {
		if worst, _, first, last := u.chain(t, 0); !(worst < 0.1) || last > first {
			t.Errorf("%v: the error is %v, and the memory has gone from %d values to %d", u, worst, first, last)
		}
	}
}

// Two conjugate updates give the posterior and the evidence of all the counts.
func TestRecallKeepsTheEvidence(t *testing.T) {
	day := func(earlier *model.Memory, counts ...float64) (*posterior.Posterior, *model.Memory) {
		return fitAndRemember(build(t, func(b builder) {
			b.Observe("y", counts, model.Poisson(b.Scalar("rate", model.Gamma(2, 1))))
			b.Recall(earlier)
		}), 1)
	}
	_, memory := day(nil, 3, 5)
	p, _ := day(memory, 4)
	logZ, _, ok := p.LogEvidence()
	want := math.Log(715) + 10*math.Log(0.75) + 4*math.Log(0.25) // the negative binomial that Gamma(10, 3) predicts
	if e := p.Summary().Estimates[0]; !ok || math.Abs(logZ-want) > 0.03 || math.Abs(e.Mean-3.5) > 0.06 || math.Abs(e.SD-math.Sqrt(14)/4) > 0.05 {
		t.Errorf("the rate is %+v, and log Z %v for %v", e, logZ, want)
	}
}

// groupMeans is a centred hierarchy of four means, each of which is observed with sd 1. The sd of the means has the given prior.
func groupMeans(t testing.TB, tau model.Dist, earlier *model.Memory, days ...[]float64) *model.Model {
	return build(t, func(b builder) {
		means := b.Vector("mean", 4, model.Normal(b.Scalar("mu", model.Normal(0, 3)), b.Scalar("tau", tau)))
		b.Recall(earlier)
		for day, y := range days {
			b.Observe(fmt.Sprint("day", day), y, model.Normal(means, 1))
		}
	})
}

// The likelihood of those means is quadratic, so its expansion is exact, even deep in the funnel.
func TestAHierarchyKeepsItsPriors(t *testing.T) {
	first, second, tau := []float64{0.3, -0.2, 0.1, 0.6}, []float64{1, -1, 0, 2}, model.Exponential(1)
	p, memory := fitAndRemember(groupMeans(t, tau, nil, first), 1)
	memory, _ = throughJSON(memory)
	var saved model.Memory
	must(0, json.Unmarshal(must(os.ReadFile("testdata/memory1-likelihood.json")), &saved))
	logZ, _, _ := p.LogEvidence()
	z := mat.NewDense(3, 6, []float64{0, 0, 1, -1, 0, 2, 0.2, -7, 0.2, 0.201, 0.199, 0.2, -5, 2, 3, 0, 1, -2})
	at := func(m *model.Model) []float64 {
		logp := make([]float64, 3)
		must(0, m.LogDensity(logp, nil, z))
		return logp
	}
	want := at(groupMeans(t, tau, nil, first, second))
	for _, earlier := range []*model.Memory{memory, &saved} {
		got := at(groupMeans(t, tau, earlier, second))
		for i := range want {
			if gap := want[i] - got[i]; math.Abs(gap-(want[0]-got[0])) > 1e-6 || math.Abs(gap-logZ) > 0.1 || earlier.Misfit() > 1e-6 {
				t.Errorf("point %d: the log density is %v, want %v less the log Z of %v; the misfit is %v", i, got[i], want[i], logZ, earlier.Misfit())
			}
		}
	}
	// Other priors are replaced, whatever they are.
	if narrow, wide := at(groupMeans(t, model.Exponential(9), memory, second)), at(groupMeans(t, model.Exponential(0.1), memory, second)); !slices.Equal(narrow, wide) {
		t.Errorf("the log densities %v and %v depend on priors that the memory stands for", narrow, wide)
	}
	file := string(must(json.Marshal(memory)))
	for _, c := range [][2]string{{`"places":[`, `"places":[0,`}, {`"places":[2`, `"places":[6`}, {`"probes":[`, `"probes":[1,`}} {
		if err := json.Unmarshal([]byte(strings.Replace(file, c[0], c[1], 1)), new(model.Memory)); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("with %s, the error is %v", c[1], err)
		}
	}
}

func TestMisfitShowsDrift(t *testing.T) {
	day := func(earlier *model.Memory, count float64) *model.Memory {
		_, memory := fitAndRemember(build(t, func(b builder) {
			b.Observe("y", count, model.Poisson(b.Scalar("rate", model.Gamma(2, 0.1))))
			b.Recall(earlier)
		}), 1)
		return memory
	}
	first := day(nil, 10)
	if steady, drifted := day(first, 11).Misfit(), day(first, 150).Misfit(); steady > 0.05 || drifted < 0.3 {
		t.Errorf("the misfit is %v after a like count, and %v after a far one", steady, drifted)
	}
}

func TestTwoModesAreRememberedByTheirMixture(t *testing.T) {
	declare := func(b builder) model.Expr { return b.Scalar("x", model.Normal(0, 3)) }
	_, memory := fitAndRemember(build(t, func(b builder) { b.Observe("y", 9, model.Normal(declare(b).Square(), 1)) }), 1)
	memory, _ = throughJSON(memory)
	p, _ := fitAndRemember(build(t, func(b builder) { declare(b); b.Recall(memory) }), 1)
	if e := p.Summary().Estimates[0]; math.Abs(e.Mean) > 0.3 || math.Abs(e.SD-3) > 0.1 || memory.Misfit() > 0.3 {
		t.Errorf("x is %+v, after a misfit of %v", e, memory.Misfit())
	}
}

func TestSavedMemory(t *testing.T) {
	file := string(must(os.ReadFile("testdata/memory1.json"))) // of a Gamma(10, 3) rate
	var memory model.Memory
	must(0, json.Unmarshal([]byte(file), &memory))
	m := build(t, func(b builder) { b.Scalar("rate", model.Gamma(2, 1)); b.Recall(&memory) })
	logp, rates := make([]float64, 3), []float64{2, 3, 5}
	must(0, m.LogDensity(logp, nil, mat.NewDense(3, 1, generate(3, func(i int) float64 { return math.Log(rates[i]) }))))
	for i, rate := range rates {
		if want := (distuv.Gamma{Alpha: 10, Beta: 3}).LogProb(rate) + math.Log(rate); math.Abs(logp[i]-want) > 0.03 {
			t.Errorf("the log density at %v is %v, want %v", rate, logp[i], want)
		}
	}
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, "upgrade"}, {"boostvi-memory", "other", "not a saved memory"},
		{`"slope":[`, `"slope":[1,`, "damaged"}, {`"expansion"`, `"other"`, "damaged"},
	} {
		if err := json.Unmarshal([]byte(strings.Replace(file, c[0], c[1], 1)), new(model.Memory)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s the error is %v", c[1], err)
		}
	}
	b := model.New()
	b.Vector("rates", 2, model.Gamma(2, 1))
	b.Recall(&memory)
	if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), "has 1 dimensions") {
		t.Errorf("another model gives the error %v", err)
	}
}

// BenchmarkUpdating reports the errors of 6 chains of each kind, and their largest misfit.
func BenchmarkUpdating(b *testing.B) {
	for _, u := range []updates{
		{"logistic", 3, 50}, {"logistic", 3, 200}, {"normal", 3, 50}, {"normal", 3, 200},
		{"poisson", 3, 50}, {"logistic", 20, 200}, {"normal", 20, 100}, {"groups", 8, 80}, {"noncentred", 8, 80},
	} {
		b.Run(fmt.Sprintf("%s/%dx%d", u.kind, u.batch, u.columns), func(b *testing.B) {
			var errs []float64
			var largest float64
			for b.Loop() {
				errs = generate(6, func(seed int) float64 {
					worst, misfit, _, _ := u.chain(b, uint64(seed))
					largest = max(largest, misfit)
					return worst
				})
			}
			slices.Sort(errs)
			b.ReportMetric((errs[2]+errs[3])/2, "median")
			b.ReportMetric(errs[5], "worst")
			b.ReportMetric(largest, "misfit")
		})
	}
}
