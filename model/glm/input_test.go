package glm

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestNewRefuses(t *testing.T) {
	y, x := []float64{0, 1}, mat.NewDense(2, 1, []float64{1, 2})
	prior := func(name string, p Prior) *Options { return &Options{Priors: map[string]Prior{name: p}} }
	for _, c := range []struct {
		want    string
		family  Family
		data    Data
		options *Options
	}{
		{"unknown family", "probit", Data{Y: y}, nil},
		{"no response", Gaussian, Data{X: x}, nil},
		{"no response", Gaussian, Data{Y: y, Weights: []float64{0, 0}}, nil},
		{"Y has 1 rows, but X has 2", Gaussian, Data{X: x, Y: y[:1]}, nil},
		{"2 names for 1 columns", Gaussian, Data{X: x, Y: y, Names: []string{"a", "b"}}, nil},
		{"used twice", Gaussian, Data{X: x, Y: y, Names: []string{Intercept}}, nil},
		{"x1, row 1: NaN", Gaussian, Data{X: mat.NewDense(2, 1, []float64{1, math.NaN()}), Y: y}, nil},
		{"too large", Gaussian, Data{X: mat.NewDense(2, 1, []float64{1, 1e200}), Y: y}, nil},
		{"offset, row 0: -Inf", Poisson, Data{Y: y, Offset: []float64{math.Inf(-1), 0}}, nil},
		{"weights, row 1: -1", Poisson, Data{Y: y, Weights: []float64{1, -1}}, nil},
		{"y, row 0: 2 is not 0 or 1", Bernoulli, Data{Y: []float64{2}}, nil},
		{"1.5 is not a count", NegBinomial, Data{Y: []float64{1.5}}, nil},
		{"more than the 0 trials", Binomial, Data{Y: y, Trials: []float64{1, 0}}, nil},
		{"needs the number of trials", Binomial, Data{Y: y}, nil},
		{"trials are for", Poisson, Data{Y: y, Trials: y}, nil},
		{"exactly, so sigma", Gaussian, Data{X: mat.NewDense(5, 1, []float64{1, 2, 3, 4, 5}), Y: []float64{0.2, 0.4, 0.6, 0.8, 1}}, nil},
		{"exactly, so sigma", Gaussian, Data{Y: []float64{1, 1, 2, 2}, Groups: []Group{{"g", []string{"a", "a", "b", "b"}}}}, nil},
		{"x1 has a flat prior and no posterior", Poisson, Data{X: mat.NewDense(2, 1, nil), Y: y}, prior("x1", FlatPrior())},
		{"x2 has a flat prior and no posterior", Poisson, Data{X: mat.NewDense(2, 2, []float64{1, 2, 2, 4}), Y: y}, &Options{Coefficients: FlatPrior()}},
		{"no intercept, no columns", Poisson, Data{Y: y}, &Options{NoIntercept: true}},
		{"parameters are (Intercept), x1", Poisson, Data{X: x, Y: y}, prior("sigma", FlatPrior())},
		{"positive parameters only", Poisson, Data{X: x, Y: y}, prior("x1", GammaPrior(1, 1))},
		{"x1: the prior normal(0, -1)", Poisson, Data{X: x, Y: y}, prior("x1", NormalPrior(0, -1))},
	} {
		_, err := New(c.family, c.data, c.options)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), ", row") != errors.As(err, new(*DataError)) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestNearlyExactFitsAreAccepted(t *testing.T) {
	x := mat.NewDense(4, 1, []float64{1, 2, 3, 4})
	mustNew(t, Gaussian, Data{X: x, Y: []float64{1e9, 2e9 + 0.01, 3e9, 4e9}}, nil)
	mustNew(t, Gaussian, Data{X: x, Y: []float64{1, 2, 3, 4}}, &Options{Priors: map[string]Prior{"sigma": FixedPrior(1)}})
	for _, odd := range []int{0, 1} { // one row in many is enough
		y := make([]float64, 1<<16)
		y[odd] = 1
		mustNew(t, Gaussian, Data{Y: y}, nil)
	}
}

func TestNamesAndDefaultPriors(t *testing.T) {
	d := Data{
		X: mat.NewDense(2, 1, []float64{100, 300}), Names: []string{"sigma"}, Y: []float64{1e6 - 4, 1e6 + 6},
		Groups: []Group{{"town", []string{"York", "Ely"}}},
	}
	m := mustNew(t, Gaussian, d, nil)
	if got, want := fmt.Sprint(m.Names()), "[(Intercept) sigma (sigma) sd(town) town[York] town[Ely]]"; got != want {
		t.Errorf("names %s, want %s", got, want)
	}
	want := "[(Intercept) ~ normal(1000001, 12.5), at the columns' means sigma ~ normal(0, 0.125) (sigma) ~ exponential(0.2) sd(town) ~ exponential(0.2)]"
	if got := fmt.Sprint(m.Priors()); got != want {
		t.Errorf("priors %s, want %s", got, want)
	}
	if m.HasFlatPrior() || !mustNew(t, Gaussian, d, &Options{Coefficients: FlatPrior()}).HasFlatPrior() {
		t.Error("HasFlatPrior does not follow the priors")
	}
}

func TestParsePrior(t *testing.T) {
	for _, text := range []string{
		"default", "flat", "normal(-1, 2.5)", "student-t(3, 0, 1)", "cauchy(0, 1)", "laplace(0, 1e-07)",
		"exponential(0.3)", "gamma(2, 0.1)", "log-normal(0.7, 2)", "fixed(2)",
	} {
		if p, err := ParsePrior(text); err != nil || p.String() != text {
			t.Errorf("%s read as %v, with error %v", text, p, err)
		}
	}
	for text, want := range map[string]string{
		" Student_t(3,0 ,1) ": "student-t(3, 0, 1)", "double_exponential(0, 2)": "laplace(0, 2)", "std_normal()": "normal(0, 1)", "constant(2)": "fixed(2)",
	} {
		if p, err := ParsePrior(text); err != nil || p.String() != want {
			t.Errorf("%s read as %v, with error %v", text, p, err)
		}
	}
	for _, text := range []string{"", "beta(1, 1)", "normal", "normal(0)", "normal(0, 1", "normal(0, 0)", "normal(nan, 1)", "normal(0, 0x1p2)", "exponential(0)", "flat(1)"} {
		if p, err := ParsePrior(text); err == nil {
			t.Errorf("%q read as %v", text, p)
		}
	}
}
