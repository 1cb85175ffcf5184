package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	beam.RegisterType(reflect.TypeFor[Scored]())
	beam.RegisterDoFn(new(scoreKeyFn))
	register.DoFn3x0[Row, func(Scored), func(Failure)](new(scoreFn))
	register.Iter1[Row]()
	register.Iter1[Fit]()
	register.Emitter1[Scored]()
	register.Emitter1[Failure]()
	register.Emitter2[string, Scored]()
}

// Scoring says how to predict.
type Scoring struct {
	// Columns are those of the rows to score. They need no response, nor the order of the fitted rows.
	Columns Columns
	Options regress.PredictOptions
	// MeanOnly leaves every number of a prediction but its Mean NaN, which is much quicker.
	MeanOnly bool
}

func (sc Scoring) check() error {
	if level := sc.Options.Level; !(0 <= level && level < 1) {
		return fmt.Errorf("the Level is %v; it must be between 0 and 1", level)
	}
	if c := shard.Columns(sc.Columns); len(c.Places()) < len(c.Names()) {
		return fmt.Errorf("two of the columns %q have the same name", c.Names())
	}
	return nil
}

// Scored is a row with its prediction.
type Scored struct {
	Row Row
	// Grade is the fit's.
	Grade string
	// Predictions has one, or one for each class of an ordinal or categorical response.
	Predictions []regress.Prediction
}

// ScoreByKey predicts each row from its key's fit. It takes a PCollection<KV<string, Fit>> and a PCollection<KV<string, Row>>,
// and gives each row to one of a PCollection<KV<string, Scored>> and a PCollection<KV<string, Failure>>.
// A row fails if its key has no single fit, or if it has a missing value or a level that was not fitted.
func ScoreByKey(s beam.Scope, sc Scoring, fits, rows beam.PCollection) (scored, failures beam.PCollection, err error) {
	if err := cmp.Or(sc.check(), checkType("fits", fits, keyedFitType), checkType("rows", rows, keyedRowType)); err != nil {
		return scored, failures, fmt.Errorf("cluster: %w", err)
	}
	s = s.Scope("boostvi.ScoreByKey")
	scored, failures = beam.ParDo2(s, &scoreKeyFn{sc}, beam.CoGroupByKey(s, fits, rows))
	return scored, failures, nil
}

// Score predicts every row from one fit, with no shuffle. It takes a PCollection<Row>, and gives each row to one of a
// PCollection<Scored> and a PCollection<Failure>. The error is for a fit that cannot be read, or that needs other columns.
func Score(s beam.Scope, sc Scoring, fit Fit, rows beam.PCollection) (scored, failures beam.PCollection, err error) {
	if err := cmp.Or(sc.check(), checkType("rows", rows, rowType)); err != nil {
		return scored, failures, fmt.Errorf("cluster: %w", err)
	}
	if _, err := newScorer(sc, fit); err != nil {
		return scored, failures, fmt.Errorf("cluster: %w", err)
	}
	scored, failures = beam.ParDo2(s.Scope("boostvi.Score"), &scoreFn{Scoring: sc, Fit: fit}, rows)
	return scored, failures, nil
}

type scoreKeyFn struct{ Scoring Scoring }

func (fn *scoreKeyFn) ProcessElement(key string, fits func(*Fit) bool, rows func(*Row) bool, emit func(string, Scored), fail func(string, Failure)) {
	var s *scorer
	var noScorer error
	for row := (Row{}); rows(&row); row = (Row{}) {
		if s == nil && noScorer == nil { // only now, since a fit may have no rows to score
			s, noScorer = fn.scorer(fits)
		}
		scored, err := Scored{}, noScorer
		if err == nil {
			scored, err = s.score(row)
		}
		if err != nil {
			fail(key, Failure{err.Error(), row})
		} else {
			emit(key, scored)
		}
	}
}

func (fn *scoreKeyFn) scorer(fits func(*Fit) bool) (*scorer, error) {
	var fit, another Fit
	switch {
	case !fits(&fit):
		return nil, errors.New("the key has no fit")
	case fits(&another):
		return nil, errors.New("the key has more than one fit")
	}
	return newScorer(fn.Scoring, fit)
}

type scoreFn struct {
	Scoring Scoring
	Fit     Fit
	scorer  *scorer
}

func (fn *scoreFn) Setup() (err error) {
	fn.scorer, err = newScorer(fn.Scoring, fn.Fit)
	return err
}

func (fn *scoreFn) ProcessElement(row Row, emit func(Scored), fail func(Failure)) {
	if scored, err := fn.scorer.score(row); err != nil {
		fail(Failure{err.Error(), row})
	} else {
		emit(scored)
	}
}

// scorer predicts rows of some columns from one fit.
type scorer struct {
	Scoring
	predictor *regress.Predictor
	// places has the position of each column, the numbers first. classes has one empty label if the response has none.
	places  map[string]int
	classes []string
	scratch regress.Row
}

func newScorer(sc Scoring, fit Fit) (*scorer, error) {
	compact, err := fit.Load()
	if err != nil {
		return nil, err
	}
	s := &scorer{Scoring: sc, places: shard.Columns(sc.Columns).Places(), classes: []string{""}}
	if s.predictor, err = regress.NewPredictor(compact, &sc.Options); err != nil {
		return nil, err
	}
	about := s.predictor.Describe()
	if about.Family == "ordinal" || about.Family == "categorical" {
		s.classes = about.Classes
	}
	for _, name := range slices.Concat(s.predictor.Columns()) {
		if _, ok := s.places[name]; !ok && name != about.Trials {
			return nil, fmt.Errorf("the fit needs a column %q, which the rows to score lack", name)
		}
	}
	return s, nil
}

func (s *scorer) score(row Row) (Scored, error) {
	if err := shard.Columns(s.Columns).Check(shard.Row(row)); err != nil {
		return Scored{}, err
	}
	// The cells go as text, since a fit may read a number as a level, or the label "yes" as a number.
	err := s.predictor.ReadRow(&s.scratch, func(column string) string {
		switch j, ok := s.places[column]; {
		case ok && j >= len(row.Numbers):
			return row.Labels[j-len(row.Numbers)]
		case ok && !math.IsNaN(row.Numbers[j]):
			return spell(row.Numbers[j])
		}
		return ""
	})
	scored := Scored{row, string(s.predictor.Verdict().Grade), make([]regress.Prediction, len(s.classes))}
	for k := 0; k < len(s.classes) && err == nil; k++ {
		s.scratch.Class = s.classes[k]
		scored.Predictions[k], err = s.predict(s.scratch)
	}
	return scored, err
}

// spell writes a number exactly, and as a saved fit names it as a level.
func spell(x float64) string {
	if size := math.Abs(x); size >= 1e21 || size < 1e-6 {
		return strconv.FormatFloat(x+0, 'g', -1, 64) // adding 0 turns -0 into 0
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func (s *scorer) predict(row regress.Row) (regress.Prediction, error) {
	if !s.MeanOnly {
		return s.predictor.Predict(row)
	}
	mean, unstable, err := s.predictor.Mean(row)
	none := math.NaN()
	return regress.Prediction{
		Row: 1, Class: row.Class, PredictiveLower: none, PredictiveUpper: none,
		Estimate: regress.Estimate{Mean: mean, SD: none, Lower: none, Median: none, Upper: none, Unstable: unstable},
	}, err
}
