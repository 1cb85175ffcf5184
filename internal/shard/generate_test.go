package shard_test

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// problem is a regression with rows that are generated.
type problem struct {
	spec    regress.Spec
	columns shard.Columns
	row     func(rng *rand.Rand, i int) shard.Row
}

func (p problem) rows(n int) []shard.Row {
	rng, rows := rand.New(rand.NewPCG(1, uint64(n))), make([]shard.Row, n)
	for i := range rows {
		rows[i] = p.row(rng, i)
	}
	return rows
}

func numbers(cells ...float64) shard.Row { return shard.Row{Numbers: cells} }

func labelled(label string, cells ...float64) shard.Row {
	return shard.Row{Numbers: cells, Labels: []string{label}}
}

func coin(rng *rand.Rand, logit float64) float64 {
	if rng.Float64()*(1+math.Exp(-logit)) < 1 {
		return 1
	}
	return 0
}

// runner makes passes in this process, over bundles of a fixed size.
type runner struct {
	rows   []shard.Row
	bundle int
	stages []string
}

func (r *runner) pass(_ context.Context, stage string, task []byte) ([]byte, error) {
	r.stages = append(r.stages, stage)
	var total shard.Total
	for bundle := range slices.Chunk(r.rows, r.bundle) {
		w := must(shard.NewWorker(task))
		for _, row := range bundle {
			w.Add(row)
		}
		if err := total.Add(must(w.Finish())); err != nil {
			return nil, err
		}
	}
	return total.Bytes()
}

func (p problem) fit(pass shard.Pass, sampleRows int) (*regress.Fit, error) {
	posterior, err := shard.Fit(context.Background(), must(json.Marshal(p.spec)), p.columns, shard.Settings{SampleRows: sampleRows}, pass)
	if err != nil {
		return nil, err
	}
	return regress.FromPosterior(posterior)
}

func (p problem) table(rows []shard.Row) *regress.Table {
	numbers, labels := p.columns.Split(rows)
	var columns []regress.Column
	for j, name := range p.columns.Numbers {
		columns = append(columns, regress.Numbers(name, numbers[j]))
	}
	for j, name := range p.columns.Labels {
		columns = append(columns, regress.Labels(name, labels[j]))
	}
	return must(regress.NewTable(columns...))
}

func (p problem) inMemory(rows []shard.Row) *regress.Fit {
	return must(must(regress.New(p.spec, p.table(rows))).Fit(context.Background(), nil))
}

// distance returns the largest difference between two fits' stable means and sds, in sds, and whose it is.
// A smooth's basis is learned from the sample, so for one it compares the curves.
func (p problem) distance(t testing.TB, got, want *regress.Fit) (worst float64, name string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got.Names())), slices.Sorted(slices.Values(want.Names()))) {
		t.Fatalf("the parameters are %v, want %v", got.Names(), want.Names())
	}
	if strings.Contains(p.spec.Formula, " s(") {
		at := p.table(p.rows(100))
		curve := func(f *regress.Fit) []regress.Prediction {
			predictions, _, err := f.Predict(at, nil)
			return must(predictions, err)
		}
		gotCurve := curve(got)
		for i, w := range curve(want) {
			worst = max(worst, math.Abs(gotCurve[i].Mean-w.Mean)/w.SD, math.Abs(gotCurve[i].SD-w.SD)/w.SD)
		}
		return worst, "the curve"
	}
	estimates := got.Summary().Estimates
	for _, w := range want.Summary().Estimates {
		g := estimates[slices.Index(got.Names(), w.Name)]
		if off := max(math.Abs(g.Mean-w.Mean), math.Abs(g.SD-w.SD)) / w.SD; off > worst && !g.Unstable && !w.Unstable {
			worst, name = off, w.Name
		}
	}
	return worst, name
}
