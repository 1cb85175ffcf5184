package glm

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/posterior"
)

// pointMass is a posterior with all its weight on the given values.
func pointMass(names string, values ...float64) *posterior.Draws {
	return &posterior.Draws{Names: strings.Fields(names), Values: mat.NewDense(1, len(values), values)}
}

func TestPredictiveIntervals(t *testing.T) {
	one := Data{Y: []float64{0}}
	for _, c := range []struct {
		family                        Family
		draws                         *posterior.Draws
		rows                          Data
		mean, lower, upper, tolerance float64
	}{
		{Gaussian, pointMass("(Intercept) sigma", 1, 2), one, 1, 1 - 2*1.6449, 1 + 2*1.6449, 0.01},
		{StudentT, pointMass("(Intercept) sigma nu", 1, 2, 3), one, 1, 1 - 2*2.3534, 1 + 2*2.3534, 0.5},
		{Bernoulli, pointMass("(Intercept)", 0), one, 0.5, 0, 1, 0},
		{Bernoulli, pointMass("(Intercept)", math.Log(99)), one, 0.99, 1, 1, 0},
		{Binomial, pointMass("(Intercept)", 0), Data{Trials: []float64{20}}, 10, 6, 14, 0},
		{Poisson, pointMass("(Intercept)", 0), Data{Offset: []float64{math.Log(10)}}, 10, 5, 15, 0},
		// With dispersion 1 the count is geometric: P(y > k) = (10/11)^(k+1).
		{NegBinomial, pointMass("(Intercept) dispersion", math.Log(10), 1), one, 10, 0, 31, 2},
	} {
		got, err := predict(c.draws, c.rows.regression(c.family), PredictOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if p := got[0]; !floats.EqualApprox([]float64{p.Mean, p.Lower, p.Upper, p.SD}, []float64{c.mean, c.mean, c.mean, 0}, 1e-9) ||
			!(max(math.Abs(p.PredictiveLower-c.lower), math.Abs(p.PredictiveUpper-c.upper)) <= c.tolerance) {
			t.Errorf("%s: %+v, want the mean %g in [%g, %g]", c.family, p, c.mean, c.lower, c.upper)
		}
	}
}

func TestPredictMatchesByName(t *testing.T) {
	draws := pointMass("(Intercept) a b sigma sd(g) g[old]", 1, 10, 100, 4, 3, 0.5)
	rows := Data{X: mat.NewDense(2, 2, []float64{1, 2, 1, 2}), Names: []string{"b", "a"}, Groups: []Group{{"g", []string{"old", "new"}}}}
	got, err := predict(draws, rows.regression(Gaussian), PredictOptions{NewLevels: true, Level: 0.6827})
	if err != nil {
		t.Fatal(err)
	}
	if p := got[1]; got[0].Mean != 121.5 || math.Abs(p.Mean-121) > 0.2 || math.Abs(p.SD-3) > 0.15 || math.Abs(p.PredictiveUpper-126) > 0.5 {
		t.Errorf("got %+v", got)
	}
	for want, change := range map[string]func(d *Data){
		`g, row 1: the level "new"`: func(*Data) {},
		`no parameter "c"`:          func(d *Data) { d.Names = []string{"a", "c"} },
		`a parameter "a"`:           func(d *Data) { d.X, d.Names = nil, nil },
		`a parameter "sd(g)"`:       func(d *Data) { d.Groups = nil },
		"overflows":                 func(d *Data) { d.X = mat.NewDense(2, 2, []float64{1e308, 0, 0, 0}) },
	} {
		changed := rows
		if !strings.Contains(want, "level") {
			changed.Groups = []Group{{"g", []string{"old", "old"}}}
		}
		change(&changed)
		if _, err := predict(draws, changed.regression(Gaussian), PredictOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := predict(draws, rows.regression(Poisson), PredictOptions{NewLevels: true}); err == nil {
		t.Error("the wrong family was accepted")
	}
}

func TestPredictRefusesAnotherFamily(t *testing.T) {
	d := Data{Y: []float64{0, 1, 1, 0, 1}}
	var saved bytes.Buffer
	if err := fit(t, Bernoulli, d, nil).Save(&saved); err != nil {
		t.Fatal(err)
	}
	p, err := posterior.Load(&saved, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Predict(p, Poisson, d, nil); err == nil || !strings.Contains(err.Error(), "of the bernoulli family") {
		t.Errorf("got %v", err)
	}
	if _, err := Predict(p, Binomial, d, nil); err != nil {
		t.Error(err)
	}
	probit := p.WithExtra([]byte(`{"format":"boostvi regression","family":"bernoulli","link":"probit"}`))
	if _, err := Predict(probit, Bernoulli, d, nil); err == nil || !strings.Contains(err.Error(), "probit") {
		t.Errorf("got %v", err)
	}
}
