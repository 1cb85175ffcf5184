package cluster

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

// Package shard tests the method, on many kinds of regression. These tests are of its passes as pipelines.

func sampled() Regression {
	r := offers
	r.SampleRows = 1024
	return r
}

func jobOf(t *testing.T, rows []Row, shards int) Job {
	keyedRows := withKey("", rows...)
	return Job{
		Read: func(s beam.Scope) beam.PCollection { return beam.DropKey(s, source(s, keyedRows, shards)) },
		Run:  prism.Execute,
		Dir:  t.TempDir(),
	}
}

func compactOf(fit *regress.Fit, err error) []byte { return must(NewFit(must(fit, err))).Compact }

func TestAShardedFitMatchesTheFitInMemoryInAnyOrderAndSharding(t *testing.T) {
	rows := append(offerRows(10_000, 1), offer(1, math.NaN(), "a"))
	job, passes := jobOf(t, rows, 1), 0
	job.Run = func(ctx context.Context, p *beam.Pipeline) (beam.PipelineResult, error) {
		passes++
		return prism.Execute(ctx, p)
	}
	got, want := must(FitSharded(t.Context(), sampled(), job)), fitInMemory(offers, rows)
	if data := got.Describe().Data; !got.Verdict().Grade.Trustworthy() || passes > 12 || data.RowsUsed != 10_000 || data.RowsDropped != 1 {
		t.Errorf("after %d passes over %+v, the verdict is %v", passes, data, got.Verdict().Message)
	}
	// Each fit has a Monte Carlo error of up to 0.016 sd, and the stand-in may add 0.025. The sample alone is 3 sd off.
	const tolerance = 0.025 + 3.3*math.Sqrt2*0.016
	for j, w := range want.Summary().Estimates {
		if g := got.Summary().Estimates[j]; g.Name != w.Name || math.Abs(g.Mean-w.Mean) > tolerance*w.SD || math.Abs(g.SD-w.SD) > tolerance*w.SD {
			t.Errorf("the estimate is %+v, want %+v", g, w)
		}
	}
	if left := must(os.ReadDir(job.Dir)); len(left) > 0 {
		t.Errorf("it left the files %v", left)
	}
	if !bytes.Equal(compactOf(FitSharded(t.Context(), sampled(), jobOf(t, shuffled(rows), 5))), compactOf(got, nil)) {
		t.Error("the order and the sharding changed the fit")
	}

	var saved bytes.Buffer
	must(0, got.Save(&saved))
	checkScores(t, Scoring{Columns: offers.Columns}, must(regress.Load(&saved)), rows[:2]...)
}

// Prism never repeats a bundle, so this does what other runners do. In every pass, each bundle is broken off once and
// finished twice by the same DoFn, and only its last result is kept. Every total goes through its coder.
func TestRepeatedBundlesChangeNoByteOfAShardedFit(t *testing.T) {
	r, rows := sampled(), offerRows(5000, 1)
	pass := func(ctx context.Context, _ string, task []byte) ([]byte, error) {
		reduce, combine := &reduceFn{TaskFile: filepath.Join(t.TempDir(), "task")}, new(totalFn)
		must(0, os.WriteFile(reduce.TaskFile, task, 0o600))
		must(0, reduce.Setup(ctx))
		all := combine.CreateAccumulator()
		for bundle := range slices.Chunk(rows, 700) {
			var result []byte
			for attempt, part := range [][]Row{bundle[:50], bundle, bundle} {
				must(0, reduce.StartBundle(nil))
				for _, row := range part {
					reduce.ProcessElement(row, nil)
				}
				if attempt > 0 {
					must(0, reduce.FinishBundle(ctx, func(encoded []byte) { result = encoded }))
				}
			}
			own := must(combine.AddInput(combine.CreateAccumulator(), result))
			all = combine.MergeAccumulators(must(decodeTotal(must(encodeTotal(own)))), all)
		}
		return combine.ExtractOutput(all)
	}
	p := must(shard.Fit(t.Context(), must(r.encodedSpec()), shard.Columns(r.Columns), shard.Settings{Seed: r.Seed, SampleRows: r.SampleRows}, pass))

	// On Prism, a bundle of the third pass breaks, and that pipeline is run again.
	job, broken, retries := jobOf(t, nil, 1), breakAt(2*5000+99), 0
	job.Read = func(s beam.Scope) beam.PCollection {
		return beam.DropKey(s, beam.ParDo(s, broken, source(s, withKey("", rows...), 1)))
	}
	job.Run = func(ctx context.Context, p *beam.Pipeline) (beam.PipelineResult, error) {
		if result, err := prism.Execute(ctx, p); err == nil {
			return result, nil
		}
		retries++
		return prism.Execute(ctx, p)
	}
	if !bytes.Equal(compactOf(FitSharded(t.Context(), r, job)), compactOf(regress.FromPosterior(p))) || retries != 1 {
		t.Errorf("after %d retries, the fits differ", retries)
	}
}

func TestABundleThatIsCountedTwiceIsAnError(t *testing.T) {
	rows := offerRows(500, 1)
	job, again, passes := jobOf(t, rows, 1), jobOf(t, slices.Concat(rows, rows[:100]), 1), 0
	read := job.Read
	job.Read = func(s beam.Scope) beam.PCollection {
		if passes++; passes == 4 {
			return again.Read(s)
		}
		return read(s)
	}
	_, err := FitSharded(t.Context(), offers, job)
	wantError(t, err, "the 600 complete rows of pass 4 are not the 500 of pass 1")
}

func TestAShardedFitThatCannotWorkSaysWhy(t *testing.T) {
	rows := offerRows(100, 1)
	running := func(err error) func(*Job) {
		return func(j *Job) {
			j.Run = func(context.Context, *beam.Pipeline) (beam.PipelineResult, error) { return nil, err }
		}
	}
	reading := func(rows ...Row) func(*Job) { return func(j *Job) { j.Read = jobOf(t, rows, 1).Read } }
	for want, change := range map[string]func(*Job){
		"needs Read, Run and Dir": func(j *Job) { j.Dir = "" },
		"nowhere":                 func(j *Job) { j.Dir = "nowhere://dir" },
		"not of cluster.Row":      func(j *Job) { j.Read = beam.Impulse },
		"must be in the global window": func(j *Job) {
			read := j.Read
			j.Read = func(s beam.Scope) beam.PCollection {
				return beam.WindowInto(s, window.NewFixedWindows(time.Hour), read(s))
			}
		},
		"Run must wait for its end":       running(nil),
		"pass 1 (census): no workers":     running(errors.New("no workers")),
		"there are no rows":               reading(),
		"a row has 0 numbers":             reading(append(offerRows(100, 1), Row{})...),
		`the row (g = "a", y = 7, x = 2)`: reading(append(offerRows(100, 1), offer(7, 2, "a"))...),
	} {
		job := jobOf(t, rows, 1)
		dir := job.Dir
		change(&job)
		_, err := FitSharded(t.Context(), offers, job)
		if wantError(t, err, want); len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("%s: it left files", want)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	job := jobOf(t, rows, 1)
	job.Run = func(ctx context.Context, p *beam.Pipeline) (beam.PipelineResult, error) {
		defer cancel()
		return prism.Execute(ctx, p)
	}
	if _, err := FitSharded(ctx, offers, job); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}
