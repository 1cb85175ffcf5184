package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	beam.RegisterDoFn(new(fitKeyFn))
	beam.RegisterDoFn(keepFailure)
	register.Emitter2[string, Fit]()
	register.Emitter2[string, Failure]()
}

const defaultMaxKeyCells = 10_000_000

// FitByKey fits the regression to the rows of each key. It takes a PCollection<KV<string, Row>>, and gives each key to one of
// a PCollection<KV<string, Fit>> and a PCollection<KV<string, Failure>>. A poor fit is no failure: read its Grade.
// The error is for a regression that no rows could suit.
//
// A key's fit is that of package regress on its rows in increasing order, by their numbers and then their labels.
// Its seed is the regression's plus the key's 64-bit FNV-1a hash.
func FitByKey(s beam.Scope, r Regression, rows beam.PCollection) (fits, failures beam.PCollection, err error) {
	spec, err := r.encodedSpec()
	if err := cmp.Or(err, checkType("rows", rows, keyedRowType)); err != nil {
		return fits, failures, fmt.Errorf("cluster: %w", err)
	}
	r.MaxKeyCells = cmp.Or(r.MaxKeyCells, defaultMaxKeyCells)
	s = s.Scope("boostvi.FitByKey")
	packets := beam.CombinePerKey(s, &packFn{r.Columns, r.MaxKeyCells}, rows)
	fits, failures = beam.ParDo2(s, &fitKeyFn{r, spec}, packets)
	// Prism spins on a core for as long as it waits for a stage that hands it nothing. The few failures are something.
	return fits, beam.ParDo(s, keepFailure, beam.Reshuffle(s, failures)), nil
}

func keepFailure(key string, f Failure) (string, Failure) { return key, f }

type fitKeyFn struct {
	Regression
	EncodedSpec []byte
}

// ProcessElement fails only if the context ends. The runner then tries the key again, and gets no fit that was cut short.
func (fn *fitKeyFn) ProcessElement(ctx context.Context, key string, p packet, emit func(string, Fit), fail func(string, Failure)) error {
	switch fit, err := fn.fit(ctx, key, p); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		fail(key, Failure{Cause: err.Error()})
	default:
		emit(key, fit)
	}
	return nil
}

func (fn *fitKeyFn) fit(ctx context.Context, key string, p packet) (_ Fit, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the fit panicked: %v", cause)
		}
	}()
	m, err := fn.model(p)
	if err != nil {
		return Fit{}, err
	}
	hash := fnv.New64a()
	hash.Write([]byte(key))
	// The runner keeps the cores busy with other keys.
	fit, err := m.Fit(ctx, &boost.Settings{Seed: fn.Seed + hash.Sum64(), Workers: 1})
	if err != nil {
		return Fit{}, err
	}
	return newFit(fit, m.Notes())
}

// model returns the regression of a key's rows, unless they or their design are over the limit.
func (fn *fitKeyFn) model(p packet) (*regress.Model, error) {
	const remedy = "raise MaxKeyCells if a worker has the memory, or fit this key with FitSharded"
	if p.Fault != "" {
		return nil, errors.New(p.Fault)
	}
	if p.Cells > fn.MaxKeyCells {
		return nil, fmt.Errorf("the key is too large: its %d rows have %d cells, and the limit is %d; %s", p.Rows, p.Cells, fn.MaxKeyCells, remedy)
	}
	names, rows := shard.Columns(fn.Columns), p.unpack(fn.Columns)
	if width := shard.Formulas.Width(fn.EncodedSpec, names, rows); width > fn.MaxKeyCells/p.Rows {
		return nil, fmt.Errorf("the key is too large: the formula expands its %d rows to %d columns, and the limit is %d cells; %s",
			p.Rows, width, fn.MaxKeyCells, remedy)
	}

	numbers, labels := names.Split(rows)
	var columns []regress.Column
	for j, name := range names.Numbers {
		columns = append(columns, regress.Numbers(name, numbers[j]))
	}
	for j, name := range names.Labels {
		columns = append(columns, regress.Labels(name, labels[j]))
	}
	var m *regress.Model
	table, err := regress.NewTable(columns...)
	if err == nil {
		m, err = regress.New(fn.Spec, table)
	}
	if bad, ok := errors.AsType[*regress.Error](err); ok && bad.Row > 0 {
		return nil, errors.New(names.ShowRow(err.Error(), rows, bad.Row))
	}
	return m, err
}
