package glm

import (
	"bytes"
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
)

func fit(t *testing.T, family Family, d Data, options *Options) *posterior.Posterior {
	t.Helper()
	m := mustNew(t, family, d, options)
	result, err := boost.Fit(context.Background(), m, &boost.Settings{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	if !result.Verdict.Grade.Trustworthy() {
		t.Errorf("%s: %s", family, result.Verdict.Message)
	}
	p, err := posterior.New(result, m)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func checkMoments(t *testing.T, p *posterior.Posterior, name string, mean, sd float64) {
	t.Helper()
	if e, _ := p.Summary().Lookup(name); !(math.Abs(e.Mean-mean) < 0.05*sd && math.Abs(e.SD/sd-1) < 0.05) {
		t.Errorf("%s has mean %g and sd %g, want %g and %g", name, e.Mean, e.SD, mean, sd)
	}
}

func checkEvidence(t *testing.T, p *posterior.Posterior, want float64) {
	t.Helper()
	if got, stdErr, ok := p.LogEvidence(); !ok || !(math.Abs(got-want) < 4*stdErr+1e-3) {
		t.Errorf("log evidence %g ± %g, want %g", got, stdErr, want)
	}
}

func TestLineWithKnownNoise(t *testing.T) {
	d := Data{X: mat.NewDense(5, 1, []float64{1, 2, 3, 4, 5}), Y: []float64{91, 79, 70, 61, 49}}
	wide := NormalPrior(0, 1000)
	p := fit(t, Gaussian, d, &Options{Coefficients: wide, Priors: map[string]Prior{Intercept: wide, "sigma": FixedPrior(2)}})
	checkMoments(t, p, Intercept, 100.5995, 2.0976)
	checkMoments(t, p, "x1", -10.19988, 0.63245)
}

func TestSeparatedLogistic(t *testing.T) {
	d := Data{X: mat.NewDense(4, 1, []float64{-2, -1, 1, 2}), Y: []float64{0, 0, 1, 1}}
	p := fit(t, Bernoulli, d, &Options{NoIntercept: true, Coefficients: NormalPrior(0, 2.5)})
	checkMoments(t, p, "x1", 2.645895, 1.492732)
	checkEvidence(t, p, -1.185878)
}

func TestPoissonWithExposures(t *testing.T) {
	d := Data{Y: []float64{2, 4}, Offset: []float64{math.Log(10), math.Log(20)}}
	p := fit(t, Poisson, d, &Options{Priors: map[string]Prior{Intercept: NormalPrior(0, 10)}})
	checkMoments(t, p, Intercept, -1.691854, 0.424718)
	checkEvidence(t, p, -6.139561)
	got, err := Predict(p, Poisson, d, nil)
	if err != nil || math.Abs(got[1].Mean/got[0].Mean-2) > 1e-12 || math.Abs(got[0].Mean-2) > 0.05 {
		t.Errorf("predictions %+v with error %v, want means of 2 and twice that", got, err)
	}
}

// Eight schools, with each known sd written as a weight. The moments are by quadrature over tau.
func TestEightSchools(t *testing.T) {
	y, sd := []float64{28, 8, -3, 7, -1, 1, 18, 12}, []float64{15, 10, 16, 11, 9, 11, 10, 18}
	d := Data{Y: y, Groups: []Group{{"school", []string{"A", "B", "C", "D", "E", "F", "G", "H"}}}}
	for _, s := range sd {
		d.Weights = append(d.Weights, 1/(s*s))
	}
	var mass, tau1, tau2, mu1, mu2 float64
	for tau := 0.005; tau < 200; tau += 0.01 {
		precision, pull, logp := 1.0/25, 0.0, -math.Log1p(tau*tau/25)
		for j, s := range sd {
			w := 1 / (s*s + tau*tau)
			precision, pull, logp = precision+w, pull+w*y[j], logp+(math.Log(w)-w*y[j]*y[j])/2
		}
		mu := pull / precision
		w := math.Exp(logp+pull*mu/2) / math.Sqrt(precision)
		mass, tau1, tau2, mu1, mu2 = mass+w, tau1+w*tau, tau2+w*tau*tau, mu1+w*mu, mu2+w*(mu*mu+1/precision)
	}
	p := fit(t, Gaussian, d, &Options{Priors: map[string]Prior{Intercept: NormalPrior(0, 5), "sigma": FixedPrior(1), "sd(school)": CauchyPrior(0, 5)}})
	checkMoments(t, p, Intercept, mu1/mass, math.Sqrt(mu2/mass-mu1*mu1/mass/mass))
	checkMoments(t, p, "sd(school)", tau1/mass, math.Sqrt(tau2/mass-tau1*tau1/mass/mass))
}

func TestFitSaveAndPredict(t *testing.T) {
	if testing.Short() {
		t.Skip("fits every family")
	}
	for _, family := range Families() {
		d := generate(family, 300, 2, 0.7, modulo(10))
		var saved bytes.Buffer
		if err := fit(t, family, d, nil).Save(&saved); err != nil {
			t.Fatal(err)
		}
		p, err := posterior.Load(&saved, nil)
		if err != nil {
			t.Fatal(err)
		}
		slope := 0.25
		if family == Gaussian {
			slope *= 100
		}
		if e, _ := p.Summary().Lookup("x2"); !(math.Abs(e.Mean-slope) < 4*e.SD) {
			t.Errorf("%s: slope %g with sd %g, generated as %g", family, e.Mean, e.SD, slope)
		}

		batch, err := Predict(p, family, d, &PredictOptions{Workers: 3})
		if err != nil {
			t.Fatal(err)
		}
		covered := 0
		for i, y := range d.Y {
			if batch[i].PredictiveLower <= y && y <= batch[i].PredictiveUpper {
				covered++
			}
		}
		if covered < 255 || hasSigma(family) && covered > 288 { // 270, with an sd of 5
			t.Errorf("%s: the 90%% intervals hold %d of 300 rows", family, covered)
		}
		one := Data{X: d.X.Slice(7, 8, 0, 2).(*mat.Dense), Groups: []Group{{"g0", []string{"7"}}}}
		if family == Binomial {
			one.Trials = d.Trials[7:8]
		}
		if alone, err := Predict(p, family, one, nil); err != nil || alone[0] != batch[7] {
			t.Errorf("%s: alone %+v with error %v, in a batch %+v", family, alone, err, batch[7])
		}
	}
}
