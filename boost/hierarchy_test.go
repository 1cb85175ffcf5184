package boost_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/check"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/posterior/plot"
	"github.com/boostvi/boostvi/vi"
)

var funnelOfGroups = targets.Groups{Count: 40, Spread: 0.3, Unit: 1, Centred: true}

func summarised(t *testing.T, result *boost.Result, target vi.Target) *posterior.Posterior {
	t.Helper()
	p, err := posterior.New(result, target)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// wantTrustedAndRight holds a fit to the verdict's promise: every mean and sd within 0.1 sd, and log Z within its error.
func wantTrustedAndRight(t *testing.T, k targets.Known, result *boost.Result) {
	t.Helper()
	if !result.Verdict.Grade.Trustworthy() {
		t.Fatalf("the verdict is %+v", result.Verdict)
	}
	for j, e := range summarised(t, result, k.Target()).Summary().Estimates {
		if e.Unstable || !(math.Abs(e.Mean-k.Mean[j]) <= 0.1*k.SD[j] && math.Abs(math.Log(e.SD/k.SD[j])) <= 0.1) {
			t.Fatalf("coordinate %d is %+v, want %v (%v)", j, e, k.Mean[j], k.SD[j])
		}
	}
	if !(math.Abs(result.LogZ) <= 4*result.LogZStdErr+1e-6) {
		t.Errorf("log Z = %v ± %v, want 0", result.LogZ, result.LogZStdErr)
	}
}

func TestHierarchiesAreRightInAnyUnitsAndCentring(t *testing.T) {
	for _, g := range []targets.Groups{
		funnelOfGroups,
		{Count: 200, Spread: 0.2, Unit: 1e-6, Centred: true},
		{Count: 200, Spread: 3, Unit: 1e6},
		{Count: 600, Spread: 1, Unit: 1},
	} {
		t.Run(fmt.Sprintf("%+v", g), func(t *testing.T) {
			if g.Count > 200 {
				slow(t)
			}
			k := g.Known()
			result := fit(t, k.Target(), nil)
			wantTrustedAndRight(t, k, result)
			// The mixture is a good density of the target's own coordinates.
			wantLossUnder(t, k.Target(), result, 0.1)
		})
	}
}

func TestALongBandedTargetIsExact(t *testing.T) {
	slow(t)
	k := targets.Autoregression(3000, 0.95)
	result := fit(t, k.Target(), nil)
	wantTrustedAndRight(t, k, result)
	wantLossUnder(t, k.Target(), result, 0.05)
}

func TestAHierarchyGivesTheSameBytesOnAnyWorkers(t *testing.T) {
	target := funnelOfGroups.Known().Target()
	for _, chains := range []boost.ChainUse{boost.ChainsNever, boost.ChainsAlways} {
		one, three := fit(t, target, &boost.Settings{Workers: 1, Chains: chains}), fit(t, target, &boost.Settings{Workers: 3, Chains: chains})
		if one.ELBO != three.ELBO || one.Verdict != three.Verdict || !mat.Equal(one.Sample.Draws, three.Sample.Draws) {
			t.Errorf("one worker gives %v, %+v and three give %v, %+v", one.ELBO, one.Verdict, three.ELBO, three.Verdict)
		}
	}
}

func TestAHierarchyIsSavedAndResumed(t *testing.T) {
	k := funnelOfGroups.Known()
	first := fit(t, k.Target(), &boost.Settings{MaxComponents: 2})
	saved, err := json.Marshal(first.Mixture)
	if err != nil {
		t.Fatal(err)
	}
	loaded := new(mixture.Mixture)
	if err := json.Unmarshal(saved, loaded); err != nil {
		t.Fatal(err)
	}
	if z := first.Sample.Draws; !bytes.Contains(saved, []byte("boostvi.conditional")) || !slices.Equal(loaded.LogProbs(nil, z), first.Mixture.LogProbs(nil, z)) {
		t.Fatal("the mixture is not a conditional one that keeps its density")
	}
	result, err := reloaded(t, summarised(t, first, k.Target())).Resume(context.Background(), k.Target(), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantTrustedAndRight(t, k, result)
}

// The file's draws record the density that its coordinates had when it was saved. All but 32 of them were cut.
func TestASavedHierarchyKeepsItsMeaning(t *testing.T) {
	p, err := posterior.LoadFile("testdata/hierarchy.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	draws := p.Draws()
	if !floats.EqualApprox(p.Mixture().LogProbs(nil, draws.Points), draws.LogQ, 1e-9) || p.Verdict().Chains == 0 {
		t.Errorf("the mixture's density has changed, or the verdict %+v has lost its chains", p.Verdict())
	}
	result, err := p.Resume(context.Background(), savedHierarchy(), nil)
	if err != nil || !result.Verdict.Grade.Trustworthy() || result.ELBO < p.Result().ELBO-4*p.Result().ELBOStdErr {
		t.Errorf("resuming gave %+v, %v", result, err)
	}
}

// savedHierarchy has Poisson counts with centred normal effects, so that its coordinates have bends.
func savedHierarchy() vi.Target {
	counts := []float64{0, 3, 1, 0, 7, 2, 0, 1, 12, 4, 0, 2}
	return vi.Func(2+len(counts), func(grad, z []float64) float64 {
		if grad == nil {
			grad = make([]float64, len(z))
		}
		logp := -(z[0]*z[0] + z[1]*z[1]) / 2
		grad[0], grad[1] = -z[0], -z[1]
		for j, u := range z[2:] {
			e, perSD := (u-z[0])*math.Exp(-z[1]), math.Exp(-z[1])
			logp += counts[j]*u - math.Exp(u) - e*e/2 - z[1]
			grad[0], grad[1], grad[2+j] = grad[0]+e*perSD, grad[1]+e*e-1, counts[j]-math.Exp(u)-e*perSD
		}
		return logp
	})
}

func reloaded(t *testing.T, p *posterior.Posterior) *posterior.Posterior {
	t.Helper()
	var file bytes.Buffer
	if err := p.Save(&file); err != nil {
		t.Fatal(err)
	}
	loaded, err := posterior.Load(&file, nil)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestChainsRunOnlyAsTheSettingSays(t *testing.T) {
	easy, skewed := targets.Autoregression(8, 0.5), targets.LogGammas(60)
	for _, c := range []struct {
		k    targets.Known
		use  boost.ChainUse
		runs bool
	}{{easy, boost.ChainsIfNeeded, false}, {easy, boost.ChainsAlways, true}, {skewed, boost.ChainsIfNeeded, true}} {
		result := fit(t, c.k.Target(), &boost.Settings{Chains: c.use})
		wantTrustedAndRight(t, c.k, result)
		if v := result.Verdict; (v.Chains > 0) != c.runs || strings.Contains(v.Message, "chains") != c.runs {
			t.Errorf("%s under the setting %d: the verdict is %+v", c.k.Name, c.use, v)
		}
	}
	if v := fit(t, skewed.Target(), &boost.Settings{Chains: boost.ChainsNever, MaxComponents: 2}).Verdict; v.Chains != 0 || v.Grade.Trustworthy() {
		t.Errorf("without chains the verdict is %+v", v)
	}
}

func TestChainsKeepToTheBudget(t *testing.T) {
	k := targets.LogGammas(60)
	for _, budget := range []int64{21_000, 30_000, 45_000} {
		result := fit(t, k.Target(), &boost.Settings{MaxEvaluations: budget})
		if spent := result.Counts.Gradients + result.Counts.Values; spent > budget {
			t.Errorf("a budget of %d evaluations was overrun, with %d", budget, spent)
		}
		if result.Verdict.Grade.Trustworthy() {
			wantTrustedAndRight(t, k, result)
		}
	}
}

// A mean with a N(0, 2) prior has a closed form for each observation's density given the others.
func TestEveryOutputWorksFromChains(t *testing.T) {
	y := []float64{0.3, 1.9, -0.4, 1.1, 0.8, 2.2, 0.1, 1.4}
	b := model.New()
	b.Observe("y", y, model.Normal(b.Scalar("mu", model.Normal(0, 2)), 1))
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	p := summarised(t, fit(t, m, &boost.Settings{Chains: boost.ChainsAlways}), m)
	if text := p.Summary().String(); !strings.Contains(text, "chains") || reloaded(t, p).Summary().String() != text {
		t.Errorf("the summary does not name the chains, or changes on saving:\n%s\n%s", text, reloaded(t, p).Summary())
	}

	want, precision := 0.0, 0.25+float64(len(y)-1)
	for _, left := range y {
		variance, e := 1+1/precision, left-(mat.Sum(mat.NewVecDense(len(y), y))-left)/precision
		want -= (e*e/variance + math.Log(2*math.Pi*variance)) / 2
	}
	// The log likelihoods' sds add up to about 2.5, so the standard error is 2.5/√ESS.
	if loo, err := check.LOO(m, p.Draws()); err != nil || !(math.Abs(loo.ELPD-want) < 4*2.5/math.Sqrt(p.Verdict().ESS)) {
		t.Errorf("LOO = %+v, %v, want %v", loo, err, want)
	}

	var csv bytes.Buffer
	if err := p.Draws().WriteStanCSV(&csv); err != nil || strings.Count(csv.String(), "\n") < p.Draws().Len() {
		t.Errorf("the Stan CSV has %d lines for %d draws: %v", strings.Count(csv.String(), "\n"), p.Draws().Len(), err)
	}
	if _, err := plot.Marginals(p); err != nil {
		t.Error(err)
	}
}
