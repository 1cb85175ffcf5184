package posterior

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/fixture"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

func must[T any](v T, err error) T { return fixture.Must(v, err) }

// logNormal has z ~ N(mean, 0.5), and names z and its exponential.
func logNormal(mean float64) fixture.Named {
	return fixture.Named{Target: fixture.Target(fixture.Normal(1, mean, 0.5)), Labels: []string{"z", "scale"}, Value: func(j int, z []float64) float64 {
		return [2]float64{z[0], math.Exp(z[0])}[j]
	}}
}

// roughFit misses logNormal(1) by 0.6 sd, which the weights can correct.
func roughFit(n int, seed uint64) *boost.Result {
	return fixture.Result(fixture.Normal(1, 1.3, 0.75), logNormal(1), n, seed)
}

// checkNormal compares an estimate with N(mean, sd), to 4.5 standard errors.
func checkNormal(t *testing.T, s *Summary, j int, mean, sd float64) {
	t.Helper()
	e, tolerance := s.Estimates[j], 4.5*sd/math.Sqrt(s.ESS)
	if !(math.Abs(e.Mean-mean) < tolerance && math.Abs(e.SD-sd) < tolerance) {
		t.Fatalf("%s has mean %v and sd %v, want %v and %v", e.Name, e.Mean, e.SD, mean, sd)
	}
	for k, p := range s.Probabilities {
		z := distuv.UnitNormal.Quantile(p)
		if want := mean + sd*z; !(math.Abs(e.Quantiles[k]-want) < tolerance*math.Sqrt(p*(1-p))/distuv.UnitNormal.Prob(z)) {
			t.Fatalf("%s has %v at %v, want %v", e.Name, e.Quantiles[k], p, want)
		}
	}
}

func TestWeightsCorrectTheSummary(t *testing.T) {
	p := must(New(roughFit(10000, 1), logNormal(1)))
	s := p.Summary(0.95, 0.1, 0.5)
	checkNormal(t, s, 0, 1, 0.5)
	checkNormal(t, p.Raw().Summary(), 0, 1.3, 0.75)
	checkNormal(t, p.Draws().Resample(2000, fixedSource()).Summary(), 0, 1, 0.5)
	// The mean of exp(z), not the exponential of the mean.
	if e, ok := s.Lookup("scale"); !ok || !s.Weighted || math.Abs(e.Mean-math.Exp(1.125)) > 4*e.MCSE {
		t.Errorf("scale: %+v", e)
	}
	above, mcse := p.Expect(func(values []float64) float64 { return max(0, math.Copysign(1, values[0]-1.5)) })
	if math.Abs(above-0.158655) > 4*mcse || mcse > 0.01 {
		t.Errorf("P(z > 1.5) = %v ± %v", above, mcse)
	}
}

func TestUnreliableWeightsAndWidenedDrawsAreLeftOut(t *testing.T) {
	result := roughFit(6000, 2)
	result.Verdict = vi.Verdict{Grade: vi.Poor, Message: "Add components."}
	result.Sample.Unweighted = 5000
	result.Sample.Draws.Set(5000, 0, 500)
	p := must(New(result, logNormal(1)))
	checkNormal(t, p.Summary(), 0, 1.3, 0.75)
	if p.Summary().Weighted || p.Draws().Len() != 5000 || p.Draws().Weights != nil || p.Weighted().Len() != 6000 {
		t.Errorf("%d draws, and %d weighted ones", p.Draws().Len(), p.Weighted().Len())
	}
	var file strings.Builder
	must(0, p.Draws().WriteStanCSV(&file))
	for _, text := range []string{p.Summary().String(), p.Weighted().Summary().String(), file.String()} {
		if !strings.Contains(text, "poor. Add components.") {
			t.Errorf("no warning in %.300s", text)
		}
	}
}

func TestMonteCarloErrorIsCalibrated(t *testing.T) {
	const repeats = 100
	squares := 0.0
	for seed := range uint64(repeats) {
		e := must(New(roughFit(300, seed), logNormal(1))).Summary().Estimates[0]
		squares += math.Pow((e.Mean-1)/e.MCSE, 2)
	}
	if math.Abs(squares/repeats-1) > 3.5*math.Sqrt(2.0/repeats) {
		t.Errorf("the squared error is %v times the stated one", squares/repeats)
	}
}

func TestFitWithoutAUsableSample(t *testing.T) {
	for name, change := range map[string]func(*boost.Result){
		"none":       func(r *boost.Result) { r.Sample = nil },
		"empty":      func(r *boost.Result) { r.Sample = &vi.Sample{} },
		"tiny":       func(r *boost.Result) { r.Verdict.WeightsReliable = false },
		"weightless": func(r *boost.Result) { clear(r.Sample.Weights) },
	} {
		t.Run(name, func(t *testing.T) {
			result := roughFit(5, 3)
			change(result)
			p := reloaded(t, must(New(result, logNormal(1))))
			checkNormal(t, p.Summary(), 0, 1.3, 0.75)
			if p.Summary().ESS < 4000 || p.CheckTarget(logNormal(1)) != nil || p.CheckTarget(logNormal(2)) == nil {
				t.Errorf("ESS %v, and the target check gave %v", p.Summary().ESS, p.CheckTarget(logNormal(1)))
			}
		})
	}
}

func TestHighDimensionIsStreamed(t *testing.T) {
	if testing.Short() {
		t.Skip("needs tens of millions of draws")
	}
	q := fixture.Normal(2500, 1e9, 2)
	named := fixture.Named{Target: fixture.Target(q), Labels: slices.Repeat([]string{"x"}, q.Dim()), Value: func(j int, z []float64) float64 { return -z[j] }}
	result := fixture.Result(q, named, 20, 4)
	result.Verdict.Grade, result.Verdict.Draws = vi.Good, 10000
	p := must(New(result, named))
	s := p.Summary(storedProbabilities...)
	for j := 0; j < q.Dim(); j += 50 {
		checkNormal(t, s, j, -1e9, 2)
	}
	if s.ESS < enoughDraws || p.Draws().Len()*q.Dim() > maxHeld {
		t.Errorf("%v draws, %d of them held", s.ESS, p.Draws().Len())
	}

	// One dimension with very many derived quantities keeps its weights.
	wide := logNormal(1)
	wide.Labels, wide.Value = slices.Repeat([]string{"y"}, 3000), func(j int, z []float64) float64 { return z[0] + float64(j) }
	p = must(New(roughFit(3000, 5), wide))
	checkNormal(t, p.Summary(), 2999, 3000, 0.5)
	checkNormal(t, p.Draws().Summary(), 2999, 3000, 0.5)
	if !p.Summary().Weighted || p.Draws().Len()*3000 > maxHeld {
		t.Errorf("%d draws are held", p.Draws().Len())
	}
}

func TestMixturesOwnSummaryIsExact(t *testing.T) {
	laplace := must(mixture.NewDiagLaplace([]float64{6}, []float64{2}))
	q := must(mixture.New([]float64{0.3, 0.7}, fixture.Normal(1, -6, 1e-3).Component(0), laplace))
	s := reloaded(t, must(New(&boost.Result{Mixture: q}, fixture.Target(q)))).Summary(0.001, 0.05, 0.31, 0.5, 0.999)
	e := s.Estimates[0]
	if e.Name != "z[1]" || math.Abs(e.Mean-2.4) > 1e-14 || math.Abs(e.SD*e.SD-(0.21*144+0.3e-6+0.7*8)) > 1e-12 || e.MCSE != 0 || s.Verdict.Grade != vi.Unverified {
		t.Errorf("%+v, graded %s", e, s.Verdict.Grade)
	}
	for k, x := range e.Quantiles {
		if got := 0.3*(distuv.Normal{Mu: -6, Sigma: 1e-3}).CDF(x) + 0.7*(distuv.Laplace{Mu: 6, Scale: 2}).CDF(x); math.Abs(got-s.Probabilities[k]) > 1e-9 {
			t.Errorf("%v lies below the quantile at %v", got, s.Probabilities[k])
		}
	}
}

func TestDrawComponents(t *testing.T) {
	q := must(mixture.New([]float64{0.3, 0, 0.7}, fixture.Normal(1, -9, 1), fixture.Normal(1, 9, 1), fixture.Normal(1, 9, 1)))
	p := must(New(fixture.Result(q, fixture.Target(q), 4500, 6), fixture.Target(q)))
	for _, p := range []*Posterior{p, reloaded(t, p)} {
		z := p.Draws().Column("z[1]")
		for i, k := range p.DrawComponents() {
			if want := int(1 + math.Copysign(1, z[i])); k != want {
				t.Fatalf("the draw %v went to component %d", z[i], k)
			}
		}
	}
}

type flatTarget struct{ fixture.Named }

func (flatTarget) HasFlatPrior() bool { return true }

func TestEvidence(t *testing.T) {
	result := roughFit(100, 7)
	if logZ, _, ok := reloaded(t, must(New(result, logNormal(1)))).LogEvidence(); !ok || logZ != result.LogZ {
		t.Errorf("got %v, %v", logZ, ok)
	}
	if logZ, _, ok := reloaded(t, must(New(result, flatTarget{logNormal(1)}))).LogEvidence(); ok || !math.IsNaN(logZ) {
		t.Errorf("a flat prior gave the evidence %v", logZ)
	}
}

type failingNamer struct{ fixture.Named }

func (failingNamer) Values(_, _ *mat.Dense) error { return errors.New("out of order") }

func TestNewRefuses(t *testing.T) {
	ragged := roughFit(10, 8)
	ragged.Sample.Weights = nil
	for want, c := range map[string]struct {
		result *boost.Result
		target vi.Target
	}{
		"both needed":    {nil, logNormal(1)},
		"the target 2":   {roughFit(10, 8), fixture.Target(fixture.Normal(2, 0, 1))},
		"matching sizes": {ragged, logNormal(1)},
		"out of order":   {roughFit(10, 8), failingNamer{logNormal(1)}},
	} {
		if _, err := New(c.result, c.target); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCheckTarget(t *testing.T) {
	p := reloaded(t, must(New(roughFit(3000, 9), logNormal(1))))
	if err := p.CheckTarget(logNormal(1 + 1e-14)); err != nil {
		t.Errorf("rounding error was refused: %v", err)
	}
	renamed := logNormal(1)
	renamed.Labels = []string{"z", "sigma"}
	for want, target := range map[string]vi.Target{
		"log density": logNormal(1.0001), `"sigma"`: renamed, "names 1": logNormal(1).Target, "2 dimensions": fixture.Target(fixture.Normal(2, 0, 1)),
	} {
		if err := p.CheckTarget(target); !errors.Is(err, ErrDifferentTarget) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
