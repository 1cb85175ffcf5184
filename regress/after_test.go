package regress

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

func TestLOOOfFrequenciesIsThatOfTheExpandedRows(t *testing.T) {
	table := csv("y,arm,n\n1,a,30\n0,a,20\n1,b,15\n0,b,35\n")
	// With flat priors a success left out has the probability (s - 1)/(n - 1), and a failure likewise.
	flat := Spec{Formula: "y ~ 0 + arm", Family: "bernoulli", Weights: "n", CoefficientPrior: "flat"}
	var want float64
	for _, count := range []float64{30, 20, 15, 35} {
		want += count * (mathext.Lbeta(count, 50-count) - mathext.Lbeta(count-1, 50-count))
	}
	loo := must(fitted(t, flat, table).LOO(table))
	near(t, "the ELPD", loo.ELPD, want, 0.15)
	near(t, "the effective parameters", loo.EffectiveParameters, 2, 0.2)
}

func TestCompare(t *testing.T) {
	table := generated(100)
	loo := func(formula, family string) *LOO {
		return must(fitted(t, Spec{Formula: formula, Family: family}, table).LOO(table))
	}
	null, right := loo("gamma ~ 1", "gaussian"), loo("gamma ~ x + arm", "gamma")
	if ranking := must(Compare(null, right)); ranking[0].Index != 1 || !(ranking[1].Difference < -3*ranking[1].StdErr) {
		t.Errorf("got %+v", ranking)
	}
	if _, err := Compare(null, loo("log(gamma) ~ 1", "")); err == nil || !strings.Contains(err.Error(), "responses differ") {
		t.Errorf("another scale gives %v", err)
	}
	table = csv("y,x,z\n1,1,NA\n2,3,1\n4,2,5\n3,NA,2\n7,7,3\n")
	if _, err := Compare(loo("y ~ x", ""), loo("y ~ z", "")); err == nil || !strings.Contains(err.Error(), "different rows") {
		t.Errorf("other rows give %v", err)
	}
}

func TestCheckFindsExtraZeros(t *testing.T) {
	table := generated(200)
	check := must(fitted(t, Spec{Formula: "inflated ~ x + arm", Family: "poisson"}, table).Check(table, 1))
	if zeros := check.Statistics[len(check.Statistics)-1]; zeros.Name != "share of zeros" || zeros.P > 0.01 || zeros.Observed < zeros.Upper {
		t.Errorf("got %+v", zeros)
	}
	must(0, must(check.Plot()).WriteSVG(io.Discard))

	counted := csv("y,n\n1,300\n0,100\n")
	mean := must(fitted(t, Spec{Formula: "y ~ 1", Family: "bernoulli", Weights: "n"}, counted).Check(counted, 1)).Statistics[0]
	near(t, "the share", mean.Observed, 0.75, 0)
	near(t, "its range", mean.Upper-mean.Lower, 2*1.645*math.Sqrt(2*0.75*0.25/400), 0.015)
}

func TestKaplanMeier(t *testing.T) {
	// The survival falls to 5/6 at 1, to 5/8 at 3 and to 5/16 at 5.
	got := kaplanMeier([]float64{3, 1, 2, 3, 5, 6}, []bool{true, false, true, false, false, true}, 6)
	if want := []float64{1, 3, 5, 5, 6, 6}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMeansAndContrasts(t *testing.T) {
	table := generated(150)
	fit := fitted(t, Spec{Formula: "normal ~ x*arm + grade", Baselines: map[string]string{"grade": "mid"}}, table)
	mean := func(name string) float64 { m, _ := estimate(t, fit, name); return m }
	means := must(fit.Means(MeansOptions{By: []string{"arm"}, At: map[string][]string{"x": {"2"}}, Contrasts: true}))
	a, contrast := means.Means[0], means.Contrasts[0]
	near(t, "arm a", a.Mean, mean("(Intercept)")+2*mean("x")+(mean("gradelow")+mean("gradehigh"))/3, 0.1*a.SD)
	near(t, "the contrast", contrast.Mean, mean("armb")+2*mean("x:armb"), 0.1*contrast.SD)
	if notes := fmt.Sprint(means.Notes); contrast.At[0] != "b - a" || contrast.AboveZero > 0.1 || !strings.Contains(notes, "x = 2") || !strings.Contains(notes, "grade") {
		t.Errorf("got %+v with %s", contrast, notes)
	}
	curves := must(fit.Means(MeansOptions{By: []string{"x", "arm"}, Points: 20}))
	must(0, must(curves.Plot()).WriteSVG(io.Discard))
	if len(curves.Means) != 40 || curves.Means[20].At[1] != "b" {
		t.Errorf("got %+v", curves.Means)
	}
	for want, options := range map[string]MeansOptions{
		"a column to vary":     {},
		`did you mean "arm"`:   {By: []string{"arn"}},
		`"two" is not one`:     {By: []string{"x"}, At: map[string][]string{"x": {"two"}}},
		`the level "c"`:        {By: []string{"x"}, At: map[string][]string{"arm": {"c"}}},
		"held at one value":    {By: []string{"x"}, At: map[string][]string{"arm": {"a", "b"}}},
		"limit of 5000 means ": {By: []string{"x"}, Points: 200, Contrasts: true},
	} {
		if _, err := fit.Means(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestClassesArePredicted(t *testing.T) {
	table := csv("grade,arm,n\nlow,a,100\nmid,a,300\nhigh,a,600\nlow,b,500\nmid,b,400\nhigh,b,100\n")
	fit := fitted(t, Spec{Formula: "grade ~ arm", Family: "categorical", Weights: "n", Levels: grades}, table)
	means, observations, _, err := fit.PredictDraws(csv("arm\na\nb\n"), 2000, nil)
	if err != nil {
		t.Fatal(err)
	}
	marginal := must(fit.Means(MeansOptions{By: []string{"arm"}}))
	for i, p := range predictions(t, fit, "arm\na\nb\n", nil) {
		want := []float64{0.1, 0.3, 0.6, 0.5, 0.4, 0.1}[i]
		near(t, fmt.Sprint("row ", p.Row, ", ", p.Class), p.Mean, want, 0.003)
		near(t, "its draws", stat.Mean(mat.Col(nil, i, means), nil), want, 0.003)
		if near(t, "its marginal mean", marginal.Means[i].Mean, want, 0.003); p.Class != grades["grade"][i%3] || p.Row != 1+i/3 {
			t.Errorf("got %+v", p)
		}
	}
	near(t, "the mean class", stat.Mean(mat.Col(nil, 0, observations), nil), 1.5, 4*0.67/math.Sqrt(2000))
	must(0, must(marginal.Plot()).WriteSVG(io.Discard))
}

// With two groups the sd is hardly known, and exp of a new group's intercept has no finite mean.
func TestANewGroupsCountIsMarked(t *testing.T) {
	fit := fitted(t, Spec{Formula: "y ~ (1 | g)", Family: "poisson"}, csv("y,g\n30,a\n25,a\n33,a\n15,b\n20,b\n12,b\n"))
	for seed := range uint64(5) {
		got := predictions(t, fit, "g\na\nnew\n", &PredictOptions{NewGroups: true, Seed: seed})
		if got[0].Unstable || !got[1].Unstable || got[1].Median < 17 || got[1].Median > 26 {
			t.Errorf("got %+v", got)
		}
	}
}

// The groups' log means are all but known, so their difference d is N(0, √2·sd) and gives the sd's
// posterior. The counts vary too much for an F test to see that difference.
func TestTwoGroupsWithMuchDataAreTrusted(t *testing.T) {
	spec := Spec{Formula: "y ~ (1 | g)", Family: "poisson", Priors: map[string]string{"(Intercept)": "normal(8, 100)", "sd(g)": "exponential(1)"}}
	fit := fitted(t, spec, csv("y,g\n6000,a\n100,a\n8900,a\n9000,b\n300,b\n700,b\n"))
	var sums [3]float64
	for d, sd := math.Log(1.5), 0.005; sd < 20; sd += 0.01 {
		density := math.Exp(-sd-d*d/(4*sd*sd)) / sd
		sums = [3]float64{sums[0] + density, sums[1] + density*sd, sums[2] + density*sd*sd}
	}
	wantMean := sums[1] / sums[0]
	wantSD := math.Sqrt(sums[2]/sums[0] - wantMean*wantMean)
	mean, sd := estimate(t, fit, "sd(g)")
	near(t, "the mean of sd(g)", mean, wantMean, 0.1*wantSD)
	if near(t, "its sd", sd, wantSD, 0.1*wantSD); !fit.Verdict().Grade.Trustworthy() {
		t.Error(fit.Verdict().Message)
	}
}
