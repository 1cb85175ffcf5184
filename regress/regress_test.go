package regress

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func csv(content string) *Table { return must(Read(strings.NewReader(content), nil)) }

func sample(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

// fitted returns a trusted fit, as it loads after saving.
func fitted(t *testing.T, spec Spec, table *Table) *Fit {
	t.Helper()
	m, err := New(spec, table)
	if err != nil {
		t.Fatalf("%+v: %v", spec, err)
	}
	fit := must(m.Fit(context.Background(), &boost.Settings{Seed: 1}))
	if !fit.Verdict().Grade.Trustworthy() {
		t.Errorf("%+v: %s", spec, fit.Verdict().Message)
	}
	var file bytes.Buffer
	must(0, fit.Save(&file))
	return must(Load(&file))
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

func estimate(t *testing.T, fit *Fit, name string) (mean, sd float64) {
	t.Helper()
	e, ok := fit.Summary().Lookup(name)
	if !ok {
		t.Fatalf("there is no %q among %q", name, fit.Names())
	}
	return e.Mean, e.SD
}

func recovers(t *testing.T, fit *Fit, truth map[string]float64) {
	t.Helper()
	for name, want := range truth {
		mean, sd := estimate(t, fit, name)
		near(t, fit.Describe().Family+", "+name, mean, want, 4*sd)
	}
}

func predictions(t *testing.T, fit *Fit, rows string, options *PredictOptions) []Prediction {
	t.Helper()
	got, _, err := fit.Predict(csv(rows), options)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// generated has a response for each family, around the linear predictor 0.5 + 0.8·x, less 0.6 in arm b.
func generated(rows int) *Table {
	rng := rand.New(rand.NewPCG(1, uint64(rows)))
	numbers, labels := map[string][]float64{}, map[string][]string{}
	for i := range rows {
		x := rng.NormFloat64()
		eta := 0.5 + 0.8*x - 0.6*float64(i%2)
		mean, share, present := math.Exp(eta), 1/(1+math.Exp(-eta)), math.Floor(rng.Float64()+0.75)
		time, end := distuv.Weibull{K: 2, Lambda: mean, Src: rng}.Rand(), 4*rng.Float64()
		latent := eta + math.Log(1/rng.Float64()-1)
		for _, column := range []struct {
			name  string
			value float64
		}{
			{"x", x}, {"normal", eta + 0.5*rng.NormFloat64()}, {"curve", math.Sin(2*x) + 0.2*rng.NormFloat64()},
			{"probit", math.Floor(rng.Float64() + distuv.UnitNormal.CDF(eta))}, {"cloglog", math.Floor(rng.Float64() + 1 - math.Exp(-mean))},
			{"inflated", present * distuv.Poisson{Lambda: 4 * mean, Src: rng}.Rand()},
			{"dispersed", present * distuv.Poisson{Lambda: distuv.Gamma{Alpha: 4, Beta: 1 / mean, Src: rng}.Rand(), Src: rng}.Rand()},
			{"gamma", distuv.Gamma{Alpha: 3, Beta: 3 / mean, Src: rng}.Rand()}, {"share", distuv.Beta{Alpha: 20 * share, Beta: 20 * (1 - share), Src: rng}.Rand()},
			{"amount", present * math.Exp(eta+0.5*rng.NormFloat64())}, {"time", min(time, end)}, {"status", 1 + math.Ceil(min(max(end-time, 0), 1))},
			{"class", distuv.NewCategorical([]float64{1, mean, 1 / mean}, rng).Rand()},
		} {
			numbers[column.name] = append(numbers[column.name], column.value)
		}
		labels["arm"] = append(labels["arm"], string("ab"[i%2]))
		labels["grade"] = append(labels["grade"], []string{"low", "mid", "high"}[int(min(max(math.Floor(latent)+1, 0), 2))])
	}
	var columns []Column
	for name, values := range numbers {
		columns = append(columns, Numbers(name, values))
	}
	for name, values := range labels {
		columns = append(columns, Labels(name, values))
	}
	return must(NewTable(columns...))
}

var grades = map[string][]string{"grade": {"low", "mid", "high"}}

// Each fit finds the values that its data were drawn at, and its replicates resemble them.
func TestFamiliesRecoverTheirParameters(t *testing.T) {
	table := generated(300)
	usual := func(intercept float64, own ...any) map[string]float64 {
		truth := map[string]float64{"(Intercept)": intercept, "x": 0.8, "armb": -0.6}
		for pair := range slices.Chunk(own, 2) {
			truth[pair[0].(string)] = pair[1].(float64)
		}
		return truth
	}
	for _, c := range []struct {
		response string
		spec     Spec
		truth    map[string]float64
	}{
		{"probit", Spec{Family: "binomial", Link: "probit"}, usual(0.5)},
		{"cloglog", Spec{Family: "bernoulli", Link: "cloglog"}, usual(0.5)},
		{"inflated", Spec{Family: "zero-inflated-poisson"}, usual(0.5+math.Log(4), "zi", 0.25)},
		{"dispersed", Spec{Family: "zero-inflated-negative-binomial"}, usual(0.5+math.Log(4), "zi", 0.25, "dispersion", 4.0)},
		{"gamma", Spec{Family: "gamma"}, usual(0.5, "shape", 3.0)},
		{"share", Spec{Family: "beta"}, usual(0.5, "phi", 20.0)},
		{"amount", Spec{Family: "hurdle-lognormal"}, usual(0.5, "hu", 0.25, "sigma", 0.5)},
		{"exp(normal)", Spec{Family: "lognormal"}, usual(0.5, "sigma", 0.5)},
		{"Surv(time, status)", Spec{}, usual(0.5, "shape", 2.0)},
		{"grade", Spec{Family: "ordinal", Levels: grades}, map[string]float64{"x": 0.8, "armb": -0.6, "low|mid": -0.5, "mid|high": 0.5}},
		{"class", Spec{Family: "categorical"}, map[string]float64{"1:(Intercept)": 0.5, "1:x": 0.8, "2:x": -0.8, "2:armb": 0.6}},
	} {
		c.spec.Formula = c.response + " ~ x + arm"
		fit := fitted(t, c.spec, table)
		recovers(t, fit, c.truth)
		for _, s := range must(fit.Check(table, 1)).Statistics {
			if min(s.P, 1-s.P) < 0.002 {
				t.Errorf("%s: %+v", c.response, s)
			}
		}
		if d := fit.Describe(); d.Conflicts != nil {
			t.Errorf("%s: %q", c.response, d.Conflicts)
		}
	}
}

func TestSmoothsAndSplinesFollowACurve(t *testing.T) {
	table := generated(200)
	for _, formula := range []string{"curve ~ s(x)", "curve ~ ns(x, 7)"} {
		fit := fitted(t, Spec{Formula: formula}, table)
		batch := predictions(t, fit, "x\n-1\n0\n0.8\n", nil)
		for i, x := range []float64{-1, 0, 0.8} {
			near(t, formula, batch[i].Mean, math.Sin(2*x), 4*batch[i].SD)
		}
		if alone := predictions(t, fit, "x\n0.8\n", nil)[0]; alone.Estimate != batch[2].Estimate || alone.SD > 0.1 {
			t.Errorf("%s: alone %+v, in a batch %+v", formula, alone, batch[2])
		}
	}
}

func TestGroupSlopes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	rows := "y,x,g\n"
	for g := range 12 {
		intercept := 3 * rng.NormFloat64()
		slope := 0.3*intercept + 0.3*rng.NormFloat64()
		for x := range 8 {
			rows += fmt.Sprintf("%v,%d,g%d\n", 10+intercept+(2+slope)*float64(x)+rng.NormFloat64(), x, g)
		}
	}
	fit := fitted(t, Spec{Formula: "y ~ x + (x | g)", Priors: map[string]string{"sd": "normal(0, 5)", "cor": "lkj(1.1)"}}, csv(rows))
	recovers(t, fit, map[string]float64{"x": 2, "sigma": 1, "sd(g)": 3, "sd(x|g)": 0.95, "cor((Intercept),x|g)": 0.95})
	if priors := fmt.Sprint(fit.Describe().Priors); strings.Count(priors, "normal(0, 5)") != 2 || !strings.Contains(priors, "lkj(1.1)") {
		t.Errorf("the priors are %s", priors)
	}
	mean := func(name string) float64 { m, _ := estimate(t, fit, name); return m }
	population := predictions(t, fit, "x\n3\n", &PredictOptions{Population: true})[0]
	near(t, "the population's mean", population.Mean, mean("(Intercept)")+3*mean("x"), 0.1*population.SD)
	groups := predictions(t, fit, "x,g\n3,g7\n3,new\n", &PredictOptions{NewGroups: true})
	near(t, "a group's mean", groups[0].Mean, mean("(Intercept)")+3*mean("x")+mean("g[g7]")+3*mean("x|g[g7]"), 0.1*population.SD)
	if groups[1].SD < 3*population.SD {
		t.Errorf("a new group has the sd %v, and the population %v", groups[1].SD, population.SD)
	}
}

func TestDefaultPriorsDoNotDependOnAnOrigin(t *testing.T) {
	table := csv(sample("years.csv"))
	for _, formula := range []string{"y ~ year*arm", "y ~ since*arm"} {
		fit := fitted(t, Spec{Formula: formula}, table)
		mean, sd := estimate(t, fit, fit.Names()[3])
		near(t, formula, mean, 0.548, 0.004)
		near(t, formula+", its sd", sd, 0.0455, 0.003) // least squares gives 0.042, as if sigma were known
		if conflicts := fit.Describe().Conflicts; conflicts != nil {
			t.Errorf("%s: %q", formula, conflicts)
		}
	}
	for _, terms := range []string{"0 + arm/T", "arm*(T + I(T^2))", "arm/T + I(T^2)"} {
		var at2020 []Prediction
		for _, column := range []string{"year", "since"} {
			fit := fitted(t, Spec{Formula: "y ~ " + strings.ReplaceAll(terms, "T", column)}, table)
			at2020 = append(at2020, predictions(t, fit, "year,since,arm\n2020,5,treated\n", nil)[0])
		}
		near(t, terms, at2020[0].Mean, at2020[1].Mean, 0.1*at2020[1].SD)
	}
	tight := fitted(t, Spec{Formula: "y ~ since*arm", CoefficientPrior: "normal(0, 0.01)"}, table).Describe().Conflicts
	if len(tight) != 1 || !strings.Contains(tight[0], "since:armtreated, normal(0, 0.01)") {
		t.Errorf("a tight prior gives %q", tight)
	}
}

func TestARowOfNoTrialsChangesNothing(t *testing.T) {
	const rows = "s,f,x\n2,8,0\n5,5,1\n8,2,2\n"
	for _, extra := range []string{"", "0,0,5\n"} {
		mean, sd := estimate(t, fitted(t, Spec{Formula: "cbind(s, f) ~ x"}, csv(rows+extra)), "x")
		near(t, "the slope with "+extra, mean, 1.480, 0.04*sd)
	}
}

func TestSpellingsOfBrms(t *testing.T) {
	table := csv("k,n,x,w\n2,10,0,1\n5,10,1,3\n8,9,2,2\n1,4,3,1\n")
	describe := func(spec Spec) string {
		s := must(New(spec, table)).section
		return fmt.Sprint(s.Family, s.Link, s.Data, s.Encoding.Trials, s.Encoding.Weights, s.outline().Names)
	}
	for _, pair := range [][2]Spec{
		{{Formula: "k | trials(n) + weights(w) ~ ."}, {Formula: "k ~ x", Trials: "n", Weights: "w"}},
		{{Formula: "k > 2 ~ x", Family: `binomial(link = "probit")`}, {Formula: "I(k > 2) ~ x", Family: "bernoulli", Link: "probit"}},
		{{Formula: "k/n | weights(w) ~ .", Family: "Beta()"}, {Formula: "I(k/n) ~ x", Family: "beta", Weights: "w"}},
		{{Formula: "1/k ~ x", Family: "Gamma(log)"}, {Formula: "I(1/k) ~ x", Family: "gamma"}},
		{{Formula: "k ~ splines::ns(x, 2)", Family: "Zero_Inflated_NegBinomial", Link: "Log"}, {Formula: "k ~ ns(x, 2)", Family: "zero-inflated-negative-binomial"}},
	} {
		if got, want := describe(pair[0]), describe(pair[1]); got != want {
			t.Errorf("%+v gives %s, want %s", pair[0], got, want)
		}
	}
}

func TestColumnsThatRWouldDropAreNoted(t *testing.T) {
	table := csv("y,x,one,a,b,year\n1,1,5,p,u,2001\n3,2,5,p,v,2002\n2,4,5,q,u,2004\n5,3,5,q,u,2007\n4,7,5,p,v,2003\n9,5,5,p,u,2009\n")
	for terms, want := range map[string]string{
		"x + I(2*x + 1)": "I(2 * x + 1)", "one + x": "one", "a*b": "aq:bv", "0 + one + a": "aq", "x + a + b": "", "year + I(year^2) + I(year^3)": "",
	} {
		notes := must(New(Spec{Formula: "y ~ " + terms}, table)).Notes()
		if (want == "") != (notes == nil) || want != "" && !strings.Contains(notes[0].Text, "tell "+want+" from") {
			t.Errorf("%s: got %v, want a note on %q", terms, notes, want)
		}
	}
}

// So many columns explain any response, so the data say nothing of sigma, and it keeps its prior.
func TestFarMoreColumnsThanRows(t *testing.T) {
	const rows, width = 10, 450
	rng := rand.New(rand.NewPCG(3, 3))
	columns := make([]Column, width+1)
	for j := range columns {
		values := make([]float64, rows)
		for i := range values {
			values[i] = rng.NormFloat64()
		}
		columns[j] = Numbers(fmt.Sprint("x", j), values)
	}
	m := must(New(Spec{Formula: "x0 ~ .", Priors: map[string]string{"sigma": "log-normal(0, 0.5)"}}, must(NewTable(columns...))))
	fit := must(m.Fit(context.Background(), nil))
	mean, sd := estimate(t, fit, "sigma")
	if near(t, "sigma", mean, math.Exp(0.125), 0.1*sd); !fit.Verdict().Grade.Trustworthy() {
		t.Error(fit.Verdict().Message)
	}
}

func TestLabelsAreText(t *testing.T) {
	table := csv(sample("labels.csv"))
	if names := fmt.Sprint(must(New(Spec{Formula: "y ~ (1 | g)"}, table)).Names()[3:]); names != "[g[1.1] g[1.10] g[1.2] g[1.20]]" {
		t.Errorf("the levels are %s", names)
	}
	recovers(t, fitted(t, Spec{Formula: "y ~ 0 + factor(g)"}, table),
		map[string]float64{"factor(g)1.1": 0.555, "factor(g)1.10": 8.89, "factor(g)1.2": 19.865, "factor(g)1.20": 30.535})
}

func TestNamibia(t *testing.T) {
	rows := sample("countries.csv")
	notes := must(New(Spec{Formula: "y ~ g"}, csv(rows))).Notes()
	if len(notes) != 1 || notes[0].Option != "NotMissing" || notes[0].Value != "NA" {
		t.Errorf("the notes are %+v", notes)
	}
	if notes := must(New(Spec{Formula: "y ~ factor(k)"}, csv("y,k\n1,1\n2,NA\n4,2\n2,2\n"))).Notes(); notes != nil {
		t.Errorf("among numbers, the notes are %+v", notes)
	}
	fit := fitted(t, Spec{Formula: "y ~ g"}, must(Read(strings.NewReader(rows), &ReadOptions{NotMissing: []string{"NA"}})))
	p := predictions(t, fit, "g\nNA\n", nil)[0] // the fit remembers
	near(t, "Namibia's mean", p.Mean, 9.455, 0.1*p.SD)
}

func TestMissingRowsKeepTheirPlaces(t *testing.T) {
	fit := fitted(t, Spec{Formula: "y ~ x + z", Priors: map[string]string{"sigma": "fixed(0.001)"}}, csv("y,x,z\n1,1,0\n,,\n2,2,1\n4,4,0\n"))
	if data := fit.Describe().Data; data.RowsUsed != 3 || data.RowsDropped != 0 {
		t.Errorf("got %+v", data)
	}
	const rows = "x,z\n1,1\n,\n3,1\n"
	if got := predictions(t, fit, rows, nil); fmt.Sprintf("%d %.2f %.2f %.2f", got[2].Row, got[0].Mean, got[1].Mean, got[2].Mean) != "3 1.00 NaN 3.00" {
		t.Errorf("got %+v", got)
	}
	means, observations, _, err := fit.PredictDraws(csv(rows), 2, nil)
	if got := fmt.Sprintf("%.1f %.1f", means.RawRowView(1), observations.RawRowView(1)); err != nil || got != "[1.0 NaN 3.0] [1.0 NaN 3.0]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestErrorsAreTypedAndNameNoFlags(t *testing.T) {
	table := csv("y,x,arm,n,far\n1,0.5,a,3,1\n\n-2,1.5,b,0.5,two\n2,2.5,c,4,3\n")
	for _, c := range []struct {
		spec Spec
		want Error
	}{
		{Spec{Formula: "y ~ x +"}, Error{Kind: InvalidSpec}},
		{Spec{Formula: "y ~ x", Family: "weibul"}, Error{Kind: InvalidSpec, Note: Note{Text: `did you mean "weibull"`, Option: "Family"}}},
		{Spec{Formula: "y ~ x", Family: "binomial(probit)", Link: "logit"}, Error{Kind: InvalidSpec, Note: Note{Text: "twice", Option: "Link"}}},
		{Spec{Formula: "x/n ~ 1", Family: "binomial"}, Error{Kind: InvalidData, Note: Note{Text: "cbind(successes, failures)", Option: "Trials"}}},
		{Spec{Formula: "y ~ x", Link: "probit"}, Error{Kind: InvalidSpec, Note: Note{Text: "it takes identity", Option: "Link"}}},
		{Spec{Formula: "Surv(x, y) ~ 1", Family: "poisson"}, Error{Kind: InvalidSpec, Note: Note{Text: "weibull", Option: "Family"}}},
		{Spec{Formula: "y ~ x", CoefficientPrior: "normal(1)"}, Error{Kind: InvalidSpec}},
		{Spec{Formula: "y ~ x", Priors: map[string]string{"z": "flat"}}, Error{Kind: InvalidPrior}},
		{Spec{Formula: "y ~ x", Priors: map[string]string{"sd": "flat"}}, Error{Kind: InvalidPrior, Note: Note{Text: "no groups"}}},
		{Spec{Formula: "y ~ (x | arm)", Priors: map[string]string{"cor(arm)": "flat"}}, Error{Kind: InvalidPrior, Note: Note{Text: "lkj(eta)"}}},
		{Spec{Formula: "y ~ z"}, Error{Kind: InvalidData, Column: "z"}},
		{Spec{Formula: "y ~ far"}, Error{Kind: InvalidData, Row: 2, Line: 4, Column: "far", Note: Note{Option: "Missing", Value: "two"}}},
		{Spec{Formula: "y ~ x", Family: "gamma"}, Error{Kind: InvalidData, Row: 2, Line: 4, Column: "y", Note: Note{Text: "not above 0"}}},
		{Spec{Formula: "x ~ 1", Family: "beta"}, Error{Kind: InvalidData, Row: 2, Line: 4, Column: "x"}},
		{Spec{Formula: "I(0*y) ~ x", Trials: "n"}, Error{Kind: InvalidData, Row: 2, Line: 4, Column: "n"}},
		{Spec{Formula: "arm ~ x", Family: "ordinal"}, Error{Kind: InvalidData, Note: Note{Option: "Levels", Value: "arm=LOWEST,...,HIGHEST"}}},
		{Spec{Formula: "y ~ 0 + x", Family: "ordinal"}, Error{Kind: InvalidData, Note: Note{Text: "cut points"}}},
	} {
		_, err := New(c.spec, table)
		var got *Error
		if !errors.As(err, &got) || got.Kind != c.want.Kind || got.Row != c.want.Row || got.Line != c.want.Line || got.Column != c.want.Column ||
			got.Option != c.want.Option || got.Value != c.want.Value || !strings.Contains(got.Text, c.want.Text) || strings.Contains(got.Text, "--") {
			t.Errorf("%+v: got %#v", c.spec, err)
		}
	}
}

func TestContinuing(t *testing.T) {
	const rows = "x,y\n-2,0\n-1,0\n1,1\n2,1\n"
	first := must(must(New(Spec{Formula: "y ~ 0 + x", Family: "bernoulli", CoefficientPrior: "normal(0, 2.5)"}, csv(rows))).
		Fit(context.Background(), &boost.Settings{MaxComponents: 1}))
	second := must(must(first.Model(csv("y;x\nno;-2,0\nno;-1\nyes;1\nyes;2\n"))).Fit(context.Background(), nil))
	mean, sd := estimate(t, second, "x")
	if near(t, "the slope", mean, 2.645895, 0.05*sd); second.Mixture().Len() < 2 {
		t.Error("no component was added")
	}
	var fault *Error
	if _, err := first.Model(csv(rows + "3,1\n")); !errors.As(err, &fault) || fault.Kind != DifferentData {
		t.Errorf("another table gives %v", err)
	}
}

func TestDamagedSections(t *testing.T) {
	const head = `{"format":"boostvi regression","version":`
	for section, want := range map[string]string{
		``:                          "not made from a formula",
		`[1]`:                       "not made from a formula",
		head + `3,"family":7}`:      "install a newer one",
		head + `"1"}`:               "damaged",
		head + `1,"family":"zipf"}`: "damaged",
		head + `2,"family":"gamma","link":"logit","encoding":{"response":[{"column":"y"}]}}`:               "damaged",
		head + `2,"family":"ordinal","encoding":{"response":[{"column":"y"}]}}`:                            "damaged",
		head + `1,"family":"poisson","encoding":{"response":[{"column":"y"}],"terms":[[{"variable":3}]]}}`: "damaged",
	} {
		if _, err := decodeSection(json.RawMessage(section)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", section, err)
		}
	}
}
