package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	beam.RegisterType(reflect.TypeFor[Row]())
	beam.RegisterType(reflect.TypeFor[Fit]())
	beam.RegisterType(reflect.TypeFor[Failure]())
}

// Columns names the cells of every [Row] in a collection. A formula need not use them all, so a row can carry an identifier.
type Columns struct{ Numbers, Labels []string }

// Row is one row of a table, in the order of its [Columns]. NaN and "" are missing values.
type Row struct {
	Numbers []float64
	Labels  []string
}

// Regression says what to fit.
type Regression struct {
	Spec    regress.Spec
	Columns Columns
	// Seed fixes the result, on one kind of processor.
	Seed uint64
	// MaxKeyCells bounds the rows times the columns of one key in [FitByKey], both as given and as the formula
	// expands them. A label counts once for every 8 bytes. Zero means 10,000,000.
	MaxKeyCells int
	// SampleRows is about how many different rows [FitSharded] samples, beside those of rare levels and events. Zero means 32,768.
	SampleRows int
}

// encodedSpec returns the spec as JSON, or the error that it would give on any rows.
func (r Regression) encodedSpec() ([]byte, error) {
	if r.MaxKeyCells < 0 {
		return nil, fmt.Errorf("MaxKeyCells is %d; it cannot be negative", r.MaxKeyCells)
	}
	if len(r.Columns.Numbers)+len(r.Columns.Labels) == 0 {
		return nil, errors.New("the Regression names no Columns")
	}
	spec, err := json.Marshal(r.Spec)
	if err != nil {
		return nil, err
	}
	return spec, shard.Check(spec, shard.Columns(r.Columns))
}

// Fit is a fitted regression as an element of a pipeline.
type Fit struct {
	// Grade and Message are its verdict's. The grade is "good", "fair", "unverified" or "poor".
	Grade, Message string
	// Notes has what was assumed about the rows, and a sentence for each prior that overrules them.
	Notes []string
	// Compact is what [posterior.Compact.Save] writes. As a file, it is a saved fit that a service can load.
	Compact []byte
}

// NewFit returns the compact form of a fit, such as that of [FitSharded], for [Score].
func NewFit(fit *regress.Fit) (Fit, error) { return newFit(fit, nil) }

func newFit(fit *regress.Fit, notes []regress.Note) (Fit, error) {
	compact, err := fit.Compact(0)
	if err != nil {
		return Fit{}, err
	}
	var saved bytes.Buffer
	err = compact.Save(&saved)
	f := Fit{Grade: string(fit.Verdict().Grade), Message: fit.Verdict().Message, Compact: saved.Bytes()}
	for _, note := range notes {
		f.Notes = append(f.Notes, note.Text)
	}
	f.Notes = append(f.Notes, fit.Describe().Conflicts...)
	return f, err
}

// Load returns the fit's summary and draws, from which [regress.NewPredictor] predicts.
func (f Fit) Load() (*posterior.Compact, error) {
	return posterior.LoadCompact(bytes.NewReader(f.Compact))
}

// Failure says why a key has no fit, or a row no prediction.
type Failure struct {
	Cause string
	// Row is the one that was to be scored. It is empty for a fit.
	Row Row
}

var (
	rowType      = typex.New(reflect.TypeFor[Row]())
	keyedRowType = typex.NewKV(typex.New(reflect.TypeFor[string]()), rowType)
	keyedFitType = typex.NewKV(typex.New(reflect.TypeFor[string]()), typex.New(reflect.TypeFor[Fit]()))
)

// checkType returns an error where Beam would panic.
func checkType(name string, collection beam.PCollection, want typex.FullType) error {
	if !collection.IsValid() {
		return fmt.Errorf("the %s are no PCollection", name)
	}
	if !typex.IsEqual(collection.Type(), want) {
		return fmt.Errorf("the %s are a PCollection of %v, not of %v", name, collection.Type(), want)
	}
	return nil
}
