package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	register.DoFn2x0[Row, func([]byte)](new(reduceFn))
	beam.RegisterDoFn(new(totalFn))
	beam.RegisterDoFn(new(writeFn))
	register.Emitter1[[]byte]()
	beam.RegisterCoder(reflect.TypeFor[total](), encodeTotal, decodeTotal)
}

// Job says how [FitSharded] passes over the rows. Beam has no loops, so each pass is a pipeline.
type Job struct {
	// Read adds the source of a bounded PCollection<Row>, in the global window, to a pipeline. Every pass must get the same rows.
	Read func(beam.Scope) beam.PCollection
	// Run runs a pipeline to its end, as prism.Execute and beamx.RunWithMetrics do.
	Run func(context.Context, *beam.Pipeline) (beam.PipelineResult, error)
	// Dir is where this program and the workers exchange two files for each pass, which are then removed. One of them holds a
	// sample of the rows. It is a path in one of Beam's file systems, which the program must import.
	Dir string
}

// FitSharded fits one regression of up to 1,000 parameters to all the rows, in at most 12 passes. It fits a sample
// on this machine, and corrects and verifies that fit on all the rows. A poor fit is no error: read its Verdict.
//
// The fit can be summarised, saved and predicted from. What needs the fitted table, as Check and LOO do, is not for it.
// Each pipeline counts the bytes that it shuffles in the counter "shuffled_bytes" of the namespace "boostvi".
func FitSharded(ctx context.Context, r Regression, job Job) (*regress.Fit, error) {
	if job.Read == nil || job.Run == nil || job.Dir == "" {
		return nil, errors.New("cluster: a Job needs Read, Run and Dir")
	}
	spec, err := r.encodedSpec()
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	p, err := shard.Fit(ctx, spec, shard.Columns(r.Columns), shard.Settings{Seed: r.Seed, SampleRows: r.SampleRows}, job.pass)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	return regress.FromPosterior(p)
}

// pass is a [shard.Pass].
func (j Job) pass(ctx context.Context, stage string, task []byte) ([]byte, error) {
	// Several fits may share the directory.
	stem := strings.TrimSuffix(j.Dir, "/") + "/boostvi-" + rand.Text()
	taskFile, resultFile := stem+".task", stem+".result"
	p, s := beam.NewPipelineWithRoot()
	rows := j.Read(s.Scope("Read"))
	if err := checkType("rows", rows, rowType); err != nil {
		return nil, err
	}
	s = s.Scope("boostvi." + stage)
	// The impulse is the result of no rows, so that there is a total even then.
	results, err := beam.TryFlatten(s, beam.ParDo(s, &reduceFn{TaskFile: taskFile}, rows), beam.Impulse(s))
	if err != nil {
		return nil, fmt.Errorf("the rows must be in the global window: %w", err)
	}
	beam.ParDo0(s, &writeFn{resultFile}, beam.Combine(s, new(totalFn), results))

	fs, err := filesystem.New(ctx, j.Dir)
	if err != nil {
		return nil, err
	}
	defer fs.Close()
	if remover, ok := fs.(filesystem.Remover); ok {
		defer remover.Remove(context.WithoutCancel(ctx), taskFile)
		defer remover.Remove(context.WithoutCancel(ctx), resultFile)
	}
	if err := filesystem.Write(ctx, fs, taskFile, task); err != nil {
		return nil, err
	}
	if _, err := j.Run(ctx, p); err != nil {
		return nil, err
	}
	result, err := filesystem.Read(ctx, fs, resultFile)
	if err != nil {
		return nil, fmt.Errorf("the pipeline left no result; Run must wait for its end, and the workers must share Dir: %w", err)
	}
	return result, nil
}

var shuffledBytes = beam.NewCounter("boostvi", "shuffled_bytes")

// reduceFn gives one result for each bundle. A bundle that is tried again starts afresh.
type reduceFn struct {
	TaskFile string
	task     []byte
	worker   *shard.Worker
}

func (fn *reduceFn) Setup(ctx context.Context) error {
	fs, err := filesystem.New(ctx, fn.TaskFile)
	if err != nil {
		return err
	}
	defer fs.Close()
	if fn.task, err = filesystem.Read(ctx, fs, fn.TaskFile); err != nil {
		return fmt.Errorf("the workers must share the Job's Dir: %w", err)
	}
	return nil
}

func (fn *reduceFn) StartBundle(func([]byte)) (err error) {
	fn.worker, err = shard.NewWorker(fn.task)
	return err
}

func (fn *reduceFn) ProcessElement(row Row, _ func([]byte)) { fn.worker.Add(shard.Row(row)) }

func (fn *reduceFn) FinishBundle(ctx context.Context, emit func([]byte)) error {
	result, err := fn.worker.Finish()
	if fn.worker = nil; err == nil {
		shuffledBytes.Inc(ctx, int64(len(result)))
		emit(result)
	}
	return err
}

// total is an accumulator that is encoded only when it moves between workers.
type total struct{ results *shard.Total }

func encodeTotal(t total) ([]byte, error) { return t.results.Bytes() }

func decodeTotal(encoded []byte) (total, error) {
	t := total{new(shard.Total)}
	return t, t.results.Add(encoded)
}

type totalFn struct{}

func (*totalFn) CreateAccumulator() total { return total{new(shard.Total)} }

func (*totalFn) AddInput(t total, result []byte) (total, error) { return t, t.results.Add(result) }

func (*totalFn) MergeAccumulators(a, b total) total {
	a.results.Merge(b.results)
	return a
}

func (*totalFn) ExtractOutput(t total) ([]byte, error) { return encodeTotal(t) }

type writeFn struct{ File string }

func (fn *writeFn) ProcessElement(ctx context.Context, result []byte) error {
	fs, err := filesystem.New(ctx, fn.File)
	if err != nil {
		return err
	}
	defer fs.Close()
	return filesystem.Write(ctx, fs, fn.File, result)
}
