package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/boostvi/boostvi/regress"
)

func scoreAll(t *testing.T, sc Scoring, fit *regress.Fit, rows ...Row) ([]Scored, []Failure) {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	scored, failures, err := Score(s, sc, must(NewFit(fit)), beam.DropKey(s, source(s, withKey("", rows...), 1)))
	if err != nil {
		t.Fatal(err)
	}
	good, bad := collect[Scored](s, scored), collect[Failure](s, failures)
	run(t, p)
	return good[""], bad[""]
}

// checkScores compares with the whole fit's predictions for a table. Those of 1,000 draws are within 0.1 sd.
func checkScores(t *testing.T, sc Scoring, fit *regress.Fit, rows ...Row) {
	t.Helper()
	scored, failures := scoreAll(t, sc, fit, rows...)
	if len(scored) != len(rows) || failures != nil {
		t.Fatalf("%d of %d rows are scored, with the failures %v", len(scored), len(rows), failures)
	}
	for _, s := range scored {
		want, _, err := fit.Predict(tableOf(sc.Columns, []Row{s.Row}), &sc.Options)
		if len(s.Predictions) != len(must(want, err)) || s.Grade != string(fit.Verdict().Grade) {
			t.Fatalf("the score is %+v, want %+v", s, want)
		}
		for k, got := range s.Predictions {
			w := want[k]
			near := func(a, b, sds float64) bool { return math.Abs(a-b) < sds*w.SD }
			// A quantile's Monte Carlo error is twice a mean's, and more in a skewed tail.
			interval := near(got.Lower, w.Lower, 0.3) && near(got.Upper, w.Upper, 0.3)
			if sc.MeanOnly {
				interval = math.IsNaN(got.Lower) && math.IsNaN(got.SD) && math.IsNaN(got.PredictiveUpper)
			}
			if got.Class != w.Class || !near(got.Mean, w.Mean, 0.1) || !interval {
				t.Errorf("for %v the prediction is %+v, want %+v", s.Row, got, w)
			}
		}
	}
}

func TestScoreMatchesPredict(t *testing.T) {
	// The columns are in another order, with an identifier and no response.
	sc := Scoring{Columns: Columns{Numbers: []string{"id", " x"}, Labels: []string{"g"}}, Options: regress.PredictOptions{Level: 0.5}}
	fit, rows := fitInMemory(offers, offerRows(200, 1)), []Row{offer(1, -1, "a"), offer(math.NaN(), 1e-7, " b ")}
	checkScores(t, sc, fit, rows...)
	sc.MeanOnly = true
	checkScores(t, sc, fit, rows...)
}

func TestScoreReadsEveryKindOfColumn(t *testing.T) {
	columns := Columns{Numbers: []string{"y", "k", "n"}, Labels: []string{"class", "flag"}}
	levels, rng := []float64{math.Copysign(0, -1), 0.1, 1e-7, 1e16, 1e21}, rand.New(rand.NewPCG(1, 1))
	var rows []Row
	for i := range 200 {
		rows = append(rows, Row{[]float64{float64(rng.IntN(2 + i%5)), levels[i%5], 9}, []string{[]string{"EU", "NA", "2.0"}[rng.IntN(3)], []string{"yes", "no"}[i%2]}})
	}
	for _, spec := range []regress.Spec{
		{Formula: "y ~ factor(k) + flag"},
		{Formula: "y ~ class"},
		{Formula: "y ~ (1 | k)", Family: "poisson"},
		{Formula: "y ~ flag", Trials: "n"},
		{Formula: "class ~ y", Family: "categorical"},
		{Formula: "y ~ flag", Family: "ordinal"},
	} {
		t.Run(spec.Formula, func(t *testing.T) {
			checkScores(t, Scoring{Columns: columns}, fitInMemory(Regression{Spec: spec, Columns: columns}, rows), rows[:10]...)
		})
	}
}

func TestARowThatCannotBeScoredStopsNothingElse(t *testing.T) {
	bad := map[string]Row{
		`column "x": the value is missing`: offer(0, math.NaN(), "a"),
		`column "g": the label is missing`: offer(1, 1, ""),
		`"c"`:                              offer(2, 1, "c"),
		`"+Inf"`:                           offer(3, math.Inf(1), "a"),
		"a row has 1 number":               {Numbers: []float64{4}},
	}
	rows := []Row{offer(5, 1, "a")}
	for _, row := range bad {
		rows = append(rows, row)
	}
	scored, failures := scoreAll(t, Scoring{Columns: offers.Columns}, fitInMemory(offers, offerRows(50, 1)), rows...)
	if len(scored) != 1 || len(failures) != len(bad) {
		t.Fatalf("the scores are %v, and the failures %v", scored, failures)
	}
	for cause, row := range bad {
		if !slices.ContainsFunc(failures, func(f Failure) bool { return strings.Contains(f.Cause, cause) && fmt.Sprint(f.Row) == fmt.Sprint(row) }) {
			t.Errorf("the failures %v lack %v with %q", failures, row, cause)
		}
	}
}

func TestScoreByKeyUsesEachKeysOwnFit(t *testing.T) {
	training := map[string][]Row{"one": offerRows(50, 1), "two": offerRows(50, 2), "twice": offerRows(50, 3), "idle": offerRows(50, 4)}
	var all, fresh []keyed[Row]
	for key, rows := range training {
		all = append(all, withKey(key, rows...)...)
	}
	for _, key := range []string{"one", "two", "twice", "none"} {
		fresh = append(fresh, withKey(key, offer(0, 1, "a"), offer(0, -2, "b"), offer(0, 1, "c"))...)
	}
	p, s := beam.NewPipelineWithRoot()
	fit := func(rows []keyed[Row]) beam.PCollection {
		fits, _, err := FitByKey(s, offers, source(s, rows, 1))
		return must(fits, err)
	}
	fits := beam.Flatten(s, fit(all), fit(withKey("twice", training["twice"]...)))
	scored, failures, err := ScoreByKey(s, Scoring{Columns: offers.Columns}, fits, source(s, shuffled(fresh), 2))
	good, bad := collect[Scored](s, must(scored, err)), collect[Failure](s, failures)
	run(t, p)

	for _, key := range []string{"one", "two"} {
		predictor := must(regress.NewPredictor(must(Fit{Compact: byHand(offers, key, training[key])}.Load()), nil))
		if len(good) != 2 || len(good[key]) != 2 || len(bad[key]) != 1 {
			t.Fatalf("the scores are %v, and the failures %v", good, bad)
		}
		for _, got := range good[key] {
			if want := must(predictor.Predict(regress.Row{Numbers: got.Row.Numbers[1:], Labels: got.Row.Labels})); got.Predictions[0] != want {
				t.Errorf("%s: the score is %+v, want %+v", key, got, want)
			}
		}
	}
	for key, cause := range map[string]string{"twice": "the key has more than one fit", "none": "the key has no fit"} {
		if len(bad[key]) != 3 || bad[key][2].Cause != cause {
			t.Errorf("%s: the failures are %v", key, bad[key])
		}
	}
}

func TestScoringThatCannotWorkIsRefusedAtOnce(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	withKeys := source(s, nil, 1)
	rows, fit := beam.DropKey(s, withKeys), must(NewFit(fitInMemory(offers, offerRows(50, 1))))
	for want, sc := range map[string]Scoring{
		`needs a column "g"`: {Columns: Columns{Numbers: []string{"x"}}},
		"the same name":      {Columns: Columns{Numbers: []string{"x", "x "}, Labels: []string{"g"}}},
		"the Level is 95":    {Columns: offers.Columns, Options: regress.PredictOptions{Level: 95}},
	} {
		_, _, err := Score(s, sc, fit, rows)
		wantError(t, err, want)
	}
	sc := Scoring{Columns: offers.Columns}
	_, _, err := Score(s, sc, Fit{Compact: fit.Compact[:100]}, rows)
	wantError(t, err, "damaged")
	_, _, err = Score(s, sc, fit, withKeys)
	wantError(t, err, "the rows are a PCollection of KV")
	_, _, err = ScoreByKey(s, sc, withKeys, withKeys)
	wantError(t, err, "the fits are a PCollection of KV")
}
