package glm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/testkit/fixture"
	"github.com/boostvi/boostvi/posterior"
)

// tagged returns binomial rows with one column, three sparse ones and a group, and the same with all the columns in X.
func tagged(rows int, seed uint64) (sparse, dense Data) {
	rng := rand.New(rand.NewPCG(seed, 4))
	sparse = Data{X: mat.NewDense(rows, 1, nil), Sparse: &Sparse{Rows: rows, Cols: 3}, Groups: []Group{{Name: "g"}}}
	all := mat.NewDense(rows, 4, nil)
	for i := range rows {
		all.Set(i, 0, rng.NormFloat64())
		sparse.X.Set(i, 0, all.At(i, 0))
		for range rng.IntN(3) {
			s, j, value := sparse.Sparse, rng.IntN(3), 1+rng.Float64()
			s.I, s.J, s.Values = append(s.I, i), append(s.J, j), append(s.Values, value)
			all.Set(i, 1+j, all.At(i, 1+j)+value)
		}
		sparse.Y, sparse.Trials = append(sparse.Y, float64(rng.IntN(6)+i%4)), append(sparse.Trials, 10)
		sparse.Groups[0].Labels = append(sparse.Groups[0].Labels, fmt.Sprint(i%4))
	}
	dense = sparse
	dense.X, dense.Sparse, dense.Names = all, nil, []string{"x1", "s1", "s2", "s3"}
	return sparse, dense
}

func alike(t *testing.T, got, want *posterior.Posterior) {
	t.Helper()
	for _, e := range want.Summary().Estimates {
		if g, _ := got.Summary().Lookup(e.Name); !(math.Abs(g.Mean-e.Mean) < 0.1*e.SD && math.Abs(g.SD/e.SD-1) < 0.1) {
			t.Errorf("%+v, want %+v", g, e)
		}
	}
	logZ, _, _ := got.LogEvidence()
	if wanted, _, _ := want.LogEvidence(); !(math.Abs(logZ-wanted) < 0.1) {
		t.Errorf("the log evidence is %v, want %v", logZ, wanted)
	}
}

func TestSparseColumnsActAsDenseOnes(t *testing.T) {
	sparse, dense := tagged(80, 1)
	options := &Options{Coefficients: NormalPrior(0, 0.5), Priors: map[string]Prior{Intercept: NormalPrior(0, 1), "s2": StudentTPrior(4, 0.1, 0.05)}}
	got, want := fit(t, Binomial, sparse, options), fit(t, Binomial, dense, options)
	alike(t, got, want)

	var file bytes.Buffer
	if err := fixture.Must(mustNew(t, Binomial, sparse, options).Compact(got, 0)).Save(&file); err != nil {
		t.Fatal(err)
	}
	p := fixture.Must(NewPredictor(fixture.Must(posterior.LoadCompact(&file)), &PredictOptions{NewLevels: true}))
	sparse, dense = tagged(4, 2)
	batch := fixture.Must(Predict(got, Binomial, sparse, nil))
	var row Row
	for i, w := range fixture.Must(Predict(want, Binomial, dense, nil)) {
		values := dense.X.RawRowView(i)
		row = Row{X: values[:1], J: []int{0, 1, 2}, Values: values[1:], Labels: dense.Groups[0].Labels[i:][:1], Trials: 10}
		mean, _, err := p.Mean(row)
		for _, g := range []Prediction{batch[i], fixture.Must(p.Predict(row))} {
			if err != nil || math.Abs(mean-w.Mean) > 0.1*w.SD || math.Abs(g.Mean-w.Mean) > 0.1*w.SD || math.Abs(g.Upper-w.Upper) > 0.2*w.SD {
				t.Errorf("row %d has the mean %v and %+v, want %+v", i, mean, g, w)
			}
		}
	}
	for want, change := range map[string]func(*Row){
		"and the fit 1 and 1": func(r *Row) { r.X = nil },
		"sparse column 3":     func(r *Row) { r.J = []int{0, 1, 3} },
		"s2, row 0: NaN":      func(r *Row) { r.Values = []float64{0, math.NaN(), 0} },
		"not a count":         func(r *Row) { r.Trials = -1 },
	} {
		bad := row
		change(&bad)
		if _, err := p.Draw(bad, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	if _, err := NewPredictor(fixture.Must(got.Compact(10)), nil); err == nil || !strings.Contains(err.Error(), "Model.Compact") {
		t.Errorf("a bare fit gives the error %v", err)
	}
}

func TestSparseDefaultsAndFaults(t *testing.T) {
	data := func(change func(*Sparse)) Data {
		s := &Sparse{Rows: 2, Cols: 5, I: []int{0, 0, 0, 0, 1, 1, 1, 1}, J: []int{0, 1, 2, 3, 0, 1, 2, 3}, Values: []float64{1, 1, 1, 50, 1, 1, 1, 50}}
		change(s)
		return Data{Y: []float64{0, 1}, Sparse: s}
	}
	priors := mustNew(t, Bernoulli, data(func(*Sparse) {}), nil).Priors()
	if got := fmt.Sprint(priors[3:]); got != "[s3 ~ normal(0, 1.25) s4 ~ normal(0, 0.025) s5 ~ normal(0, 1.25)]" { // 2.5 over the root of 4 entries
		t.Error(got)
	}
	for want, change := range map[string]func(*Sparse){
		"has 3":          func(s *Sparse) { s.Rows = 3 },
		"at (0, 5)":      func(s *Sparse) { s.J[0] = 5 },
		"7 column":       func(s *Sparse) { s.J = s.J[1:] },
		"s4, row 1":      func(s *Sparse) { s.Values[7] = math.Inf(1) },
		"1 names for 5":  func(s *Sparse) { s.Names = []string{"a"} },
		"needs from 1":   func(s *Sparse) { s.Cols = math.MaxInt },
		"s1 are too ext": func(s *Sparse) { s.Values[0] = 1e200 },
	} {
		if _, err := New(Bernoulli, data(change), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestEarlierRowsAreRemembered(t *testing.T) {
	first, _ := tagged(60, 1)
	second, _ := tagged(60, 2)
	second.Groups[0].Labels[0] = "new"
	options := Options{Coefficients: NormalPrior(0, 1), Priors: map[string]Prior{Intercept: NormalPrior(0, 1)}}
	remembered := fixture.Must(mustNew(t, Binomial, first, &options).Remember(fit(t, Binomial, first, &options)))
	later := options
	if err := json.Unmarshal(fixture.Must(json.Marshal(remembered)), &later.Earlier); err != nil {
		t.Fatal(err)
	}
	both := Data{X: new(mat.Dense), Y: slices.Concat(first.Y, second.Y), Trials: slices.Concat(first.Trials, second.Trials),
		Groups: []Group{{"g", slices.Concat(first.Groups[0].Labels, second.Groups[0].Labels)}}}
	both.X.Stack(first.X, second.X)
	both.Sparse = &Sparse{120, 3, slices.Clone(first.Sparse.I), slices.Concat(first.Sparse.J, second.Sparse.J), slices.Concat(first.Sparse.Values, second.Sparse.Values), nil}
	for _, i := range second.Sparse.I {
		both.Sparse.I = append(both.Sparse.I, 60+i)
	}
	alike(t, fit(t, Binomial, second, &later), fit(t, Binomial, both, &options))

	refuses := func(want string, family Family, d Data, o Options) {
		if _, err := New(family, d, &o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	refuses("needs one for these", Binomial, second, Options{Earlier: later.Earlier})
	refuses("empty", Binomial, second, Options{Earlier: new(Memory)})
	second.Sparse = nil
	refuses("the memory has the parameters", Binomial, second, later)
	second.Trials = nil
	refuses("of the binomial family", Poisson, second, later)
}
