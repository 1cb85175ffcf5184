package regress

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/numeric/order"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/posterior"
)

// unfitted returns a fit whose mixture is made up: skewed, correlated and about sd wide. It costs no fitting.
func unfitted(spec Spec, table *Table, sd float64) *Fit {
	m, rng := must(New(spec, table)), rand.New(rand.NewPCG(5, 6))
	component := func(width float64) mixture.Component {
		location := make([]float64, m.target.Dim())
		for j := range location {
			location[j] = sd * rng.NormFloat64()
		}
		return must(mixture.NewDiagNormal(location, slices.Repeat([]float64{width}, len(location))))
	}
	p := must(posterior.New(&boost.Result{Mixture: must(mixture.New([]float64{0.7, 0.3}, component(sd), component(1.3*sd)))}, m.target))
	return &Fit{p.WithExtra(must(json.Marshal(m.section))), m.section}
}

// visits has every kind of column, and a response for every family.
func visits(rows int) *Table {
	rng := rand.New(rand.NewPCG(2, 3))
	var text strings.Builder
	text.WriteString("x,z,year,arm,paid,site,desk,n,y,count,won,share,grade\n")
	for i := range rows {
		fmt.Fprintf(&text, "%.3f,%.3f,%d,%c,%s,s%d,d:%d,%d,%.3f,%d,%d,%.3f,%d\n", rng.NormFloat64(), 1+rng.Float64(), 1_700_000_000+rng.IntN(900), 'a'+i%3,
			[]string{"no", "yes"}[i%2], i%5, i%2, 5+i%4, 0.1+rng.ExpFloat64(), rng.IntN(6), rng.IntN(2), 0.1+0.8*rng.Float64(), i%3)
	}
	return csv(text.String())
}

const newVisits = "x,z,year,arm,paid,site,desk,n\n0.3,1.5,1700000100,b,yes,s1,d:1,7\n-1.2,1.1,1700000800,a,No,s4,d:0,1\n0.9,2.1,1700000400,c,TRUE,new,d:0,30\n"

// rowsOf returns the rows of a CSV text, once for each class.
func rowsOf(p *Predictor, content string) (rows []Row) {
	lines := strings.Split(strings.TrimSpace(content), "\n")
	classes := []string{""}
	if p.server.Classes != nil {
		classes = p.server.Classes
	}
	for _, line := range lines[1:] {
		for _, class := range classes {
			row := Row{Class: class}
			must(0, p.ReadRow(&row, func(column string) string {
				return strings.Split(line, ",")[slices.Index(strings.Split(lines[0], ","), column)]
			}))
			rows = append(rows, row)
		}
	}
	return rows
}

func throughFile(fit *Fit) *posterior.Compact {
	var file bytes.Buffer
	must(0, must(fit.Compact(0)).Save(&file))
	return must(posterior.LoadCompact(&file))
}

// steadyPredictions returns the table's predictions for the new visits. An observation's bounds are the
// medians of five seeds, since one seed's noise moves a skewed family's by 3%.
func steadyPredictions(t *testing.T, fit *Fit, options PredictOptions) []Prediction {
	steady := predictions(t, fit, newVisits, &options)
	lower, upper := make([][]float64, len(steady)), make([][]float64, len(steady))
	for options.Seed = range 5 {
		for i, p := range predictions(t, fit, newVisits, &options) {
			lower[i], upper[i] = append(lower[i], p.PredictiveLower), append(upper[i], p.PredictiveUpper)
		}
	}
	for i := range steady {
		steady[i].PredictiveLower, steady[i].PredictiveUpper = order.Select(lower[i], 2), order.Select(upper[i], 2)
	}
	return steady
}

// The table's predictions have errors of 0.016 sd in a mean and 0.033 sd in a bound, and the predictor's up to 0.06 in a bound.
func TestPredictorAgreesWithTables(t *testing.T) {
	table := visits(60)
	for _, spec := range []Spec{
		{Formula: "y ~ I(x - mean(x))*arm + paid + log(z, 2) + I(arm == 'b' & x > 0) + (1 + x | site) + (1 | site:desk)"},
		{Formula: "y ~ year + scale(z):paid + (year | site)", Family: "student-t"},
		{Formula: "won ~ poly(x, 2):arm + ns(z, 3) + (0 + arm || site)", Family: "bernoulli"},
		{Formula: "won ~ s(x) + (1 | site)", Family: "binomial", Link: "probit", Trials: "n"},
		{Formula: "count ~ x + offset(log(z)) + (1 | site)", Family: "zero-inflated-negative-binomial"},
		{Formula: "y ~ x + (x | site)", Family: "hurdle-lognormal"},
		{Formula: "share ~ x", Family: "beta", Link: "cloglog"},
		{Formula: "grade ~ x + (1 | site)", Family: "ordinal"},
		{Formula: "grade ~ x + arm + (1 | site)", Family: "categorical"},
	} {
		fit := unfitted(spec, table, 0.2)
		options := &PredictOptions{NewGroups: true, Population: spec.Link == "probit", Level: 0.8}
		p := must(NewPredictor(throughFile(fit), options))
		wanted := steadyPredictions(t, fit, *options)
		for i, row := range rowsOf(p, newVisits) {
			what, want, got := fmt.Sprintf("%s, %v:", spec.Formula, row), wanted[i], must(p.Predict(row))
			near(t, what+" the mean", got.Mean, want.Mean, 0.07*want.SD)
			ofSD := 0.1
			if fit.section.link() == "log" { // a kurtosis of 14 gives the sd of 1,000 draws an error of 6%
				ofSD = 0.2
			}
			near(t, what+" the sd", got.SD, want.SD, ofSD*want.SD)
			near(t, what+" the lower bound", got.Lower, want.Lower, 0.16*want.SD)
			near(t, what+" the upper bound", got.Upper, want.Upper, 0.16*want.SD)
			slack := 0.08 * (want.PredictiveUpper - want.PredictiveLower)
			if fit.section.family().Support.IsDiscrete() {
				slack = math.Ceil(slack)
			}
			near(t, what+" an observation's lower bound", got.PredictiveLower, want.PredictiveLower, slack)
			near(t, what+" an observation's upper bound", got.PredictiveUpper, want.PredictiveUpper, slack)
			mean, unstable, err := p.Mean(row)
			if near(t, what+" the quick mean", must(mean, err), got.Mean, 0.02*want.SD); unstable != got.Unstable || got.Class != want.Class {
				t.Errorf("%s unstable is %v, with %+v for %+v", what, unstable, got, want)
			}
			draws := make([]float64, 2000)
			for decision := range draws {
				draws[decision] = must(p.Draw(row, uint64(decision)))
			}
			mean, sd := stat.MeanStdDev(draws, nil)
			near(t, what+" the draws' mean", mean, want.Mean, 0.11*want.SD)
			near(t, what+" the draws' sd", sd, want.SD, 1.3*ofSD*want.SD)
		}
	}
}

func TestOneDecisionHasOneDraw(t *testing.T) {
	p := must(unfitted(Spec{Formula: "y ~ x + (1 | site)"}, visits(30), 0.5).Predictor(&PredictOptions{NewGroups: true}))
	var ofNew, ofOther []float64
	for decision := range uint64(500) {
		at := func(x float64, site string) float64 {
			return must(p.Draw(Row{Numbers: []float64{x}, Labels: []string{site}}, decision))
		}
		near(t, "the slope at another level", at(3, "new")-at(2, "new"), at(1, "s1")-at(0, "s1"), 1e-12)
		ofNew, ofOther = append(ofNew, at(0, "new")-at(0, "third")), append(ofOther, at(0, "other")-at(0, "fourth"))
	}
	near(t, "the correlation of new levels", stat.Correlation(ofNew, ofOther, nil), 0, 0.25)
}

func TestPredictorMarksUnstableMeans(t *testing.T) {
	p := must(unfitted(Spec{Formula: "count ~ x + (1 | site)", Family: "poisson"}, visits(60), 0.3).Predictor(&PredictOptions{NewGroups: true}))
	for _, c := range []struct {
		x        float64
		site     string
		unstable bool
	}{{0, "s1", false}, {60, "s1", true}, {0, "new", true}} {
		row := Row{Numbers: []float64{c.x}, Labels: []string{c.site}}
		if _, unstable, err := p.Mean(row); err != nil || unstable != c.unstable || must(p.Predict(row)).Unstable != c.unstable {
			t.Errorf("%+v: unstable is %v, with the error %v", c, unstable, err)
		}
	}
}

func TestPredictorRefusesBadRows(t *testing.T) {
	p := must(unfitted(Spec{Formula: "count ~ log(z) + paid + arm + (1 | site)", Family: "binomial", Trials: "n"}, visits(30), 0.2).Predictor(nil))
	if numbers, labels := p.Columns(); fmt.Sprint(numbers, labels) != "[z paid n] [arm site]" {
		t.Fatal(numbers, labels)
	}
	for _, c := range []struct {
		row          Row
		column, text string
	}{
		{Row{}, "", `reads the numbers ["z" "paid" "n"]`},
		{Row{[]float64{math.NaN(), 1, 1}, []string{"a", "s1"}, ""}, "z", "NaN is not a finite number"},
		{Row{[]float64{-1, 1, 1}, []string{"a", "s1"}, ""}, "z", "log(z) needs values above 0"},
		{Row{[]float64{1, 2, 1}, []string{"a", "s1"}, ""}, "paid", "neither 1 for yes"},
		{Row{[]float64{1, 1, 0.5}, []string{"a", "s1"}, ""}, "n", "not a count"},
		{Row{[]float64{1, 1, 1}, []string{"d", "s1"}, ""}, "arm", `"d" was not in the fitted data`},
		{Row{[]float64{1, 1, 1}, []string{"a", "s9"}, ""}, "site", "new groups"},
		{Row{[]float64{1, 1, 1}, []string{"a", " "}, ""}, "site", "missing"},
		{Row{[]float64{1, 1, 1}, []string{"a", "s1"}, "low"}, "", "only for an ordinal"},
	} {
		_, _, ofMean := p.Mean(c.row)
		_, ofPredict := p.Predict(c.row)
		_, ofDraw := p.Draw(c.row, 1)
		for _, err := range []error{ofMean, ofPredict, ofDraw} {
			if e := new(Error); !errors.As(err, &e) || e.Kind != InvalidData || e.Column != c.column || !strings.Contains(e.Text, c.text) {
				t.Errorf("%v: %v", c.row, err)
			}
		}
	}
	for _, cell := range []string{"", "1,5", "Inf", "high"} {
		if err := p.ReadRow(new(Row), func(string) string { return cell }); err == nil || !strings.Contains(err.Error(), `"z"`) {
			t.Errorf("%q: %v", cell, err)
		}
	}
}

func TestPredictorIsSharedWithoutAllocating(t *testing.T) {
	p := must(unfitted(Spec{Formula: "count ~ poly(x, 2)*arm + ns(sqrt(z), 2) + s(year) + (1 + x | site/desk)", Family: "poisson"}, visits(60), 0.2).Predictor(&PredictOptions{NewGroups: true}))
	rows := rowsOf(p, newVisits)
	all := func() (sum float64) {
		for _, row := range rows {
			mean, _, err := p.Mean(row)
			sum += must(mean, err) + must(p.Predict(row)).Upper + must(p.Draw(row, 7))
		}
		return sum
	}
	want := all()
	var workers sync.WaitGroup
	for range 4 {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for range 10 {
				near(t, "a worker's sum", all(), want, 0)
			}
		}()
	}
	workers.Wait()
	// The least of a few counts, since the race detector empties pools at random.
	least := math.Inf(1)
	for range 200 {
		if least = min(least, testing.AllocsPerRun(1, func() { all() })); least == 0 {
			return
		}
	}
	t.Errorf("three rows take %v allocations", least)
}

// wideFit is a made-up fit with 20 columns and a group.
func wideFit(family string, levels int) (*Fit, Row) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), max(2*levels, 2000)
	fill := func(value func() float64) []float64 {
		values := make([]float64, rows)
		for i := range values {
			values[i] = value()
		}
		return values
	}
	labels := make([]string, rows)
	for i := range labels {
		labels[i] = fmt.Sprint("user", i%levels)
	}
	columns := []Column{Labels("user", labels), Numbers("y", fill(func() float64 { return float64(rng.IntN(2)) }))}
	formula := "y ~ (1 | user)"
	for j := range 20 {
		columns, formula = append(columns, Numbers(fmt.Sprint("x", j), fill(rng.NormFloat64))), fmt.Sprint(formula, " + x", j)
	}
	return unfitted(Spec{Formula: formula, Family: family}, must(NewTable(columns...)), 0.3), Row{Numbers: fill(rng.NormFloat64)[:20], Labels: []string{""}}
}

// BenchmarkPredictor visits the levels in turn, so that a large fit's draws are not in the cache.
func BenchmarkPredictor(b *testing.B) {
	for _, family := range []string{"gaussian", "bernoulli", "poisson"} {
		for _, levels := range []int{200, 10_000} {
			b.Run(fmt.Sprint(family, "/", levels), func(b *testing.B) {
				fit, row := wideFit(family, levels)
				p, labels := must(fit.Predictor(nil)), fit.Describe().Blocks[0].Labels
				run := func(name string, call func(decision uint64) error) {
					b.Run(name, func(b *testing.B) {
						b.ReportAllocs()
						for i := 0; b.Loop(); i++ {
							row.Labels[0] = labels[i*7919%levels]
							must(0, call(uint64(i)))
						}
					})
				}
				run("mean", func(uint64) error { _, _, err := p.Mean(row); return err })
				run("interval", func(uint64) error { _, err := p.Predict(row); return err })
				run("draw", func(decision uint64) error { _, err := p.Draw(row, decision); return err })
			})
		}
	}
}
