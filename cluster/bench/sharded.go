//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/cluster"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	beam.RegisterDoFn(new(shardsFn))
	register.Emitter1[cluster.Row]()
}

const predictors = 20

func logistic() cluster.Regression {
	r := cluster.Regression{Spec: regress.Spec{Formula: "y ~ .", Family: "bernoulli"}, Columns: cluster.Columns{Numbers: []string{"y"}}}
	for j := range predictors {
		r.Columns.Numbers = append(r.Columns.Numbers, fmt.Sprint("x", j+1))
	}
	return r
}

// rowsOfShards generates the rows of some shards. Neighbouring predictors are correlated, and the first
// drifts from shard to shard, so that no shard stands for the rest.
func rowsOfShards(first, end int) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		for shard := first; shard < end; shard++ {
			rng := rand.New(rand.NewPCG(2, uint64(shard)))
			for range *rows / *shards {
				cells, logit := make([]float64, 1+predictors), -1.0
				x := 4*float64(shard)/float64(*shards) - 2
				for j := 1; j <= predictors; j++ {
					x = 0.5*x + rng.NormFloat64()
					cells[j], logit = x, logit+x*float64(j%5-2)/8
				}
				if rng.Float64()*(1+math.Exp(-logit)) < 1 {
					cells[0] = 1
				}
				if !yield(cells) {
					return
				}
			}
		}
	}
}

// shardsFn emits each shard in a bundle of its own, as a cluster would read it. Left to itself, Prism makes one bundle of them all.
type shardsFn struct{}

func (*shardsFn) CreateInitialRestriction([]byte) offsetrange.Restriction {
	return offsetrange.Restriction{End: int64(*shards)}
}

func (*shardsFn) SplitRestriction(_ []byte, r offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{r}
}

func (*shardsFn) RestrictionSize(_ []byte, r offsetrange.Restriction) float64 { return r.Size() }

func (*shardsFn) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (*shardsFn) ProcessElement(tracker *sdf.LockRTracker, _ []byte, emit func(cluster.Row)) sdf.ProcessContinuation {
	shard := tracker.GetRestriction().(offsetrange.Restriction).Start
	if !tracker.TryClaim(shard) {
		return sdf.StopProcessing()
	}
	for cells := range rowsOfShards(int(shard), int(shard)+1) {
		emit(cluster.Row{Numbers: cells})
	}
	if tracker.IsDone() {
		return sdf.StopProcessing()
	}
	return sdf.ResumeProcessingIn(0)
}

func tableOf(names []string, rows int, cells iter.Seq[[]float64]) *regress.Table {
	values := make([][]float64, len(names))
	for j := range values {
		values[j] = make([]float64, 0, rows)
	}
	for row := range cells {
		for j, x := range row {
			values[j] = append(values[j], x)
		}
	}
	columns := make([]regress.Column, len(names))
	for j, name := range names {
		columns[j], values[j] = regress.Numbers(name, values[j]), nil
	}
	return must(regress.NewTable(columns...))
}

// fitted is what is compared of a fit.
type fitted struct {
	Grade      string
	Means, SDs []float64
	// Shuffled has the bytes of each pass.
	Shuffled []int64
}

func summarise(fit *regress.Fit) fitted {
	f := fitted{Grade: string(fit.Verdict().Grade)}
	for _, e := range fit.Summary().Estimates {
		f.Means, f.SDs = append(f.Means, e.Mean), append(f.SDs, e.SD)
	}
	return f
}

func shardedMemory() {
	debug.SetGCPercent(10) // or garbage would double a table of gigabytes
	r := logistic()
	m := must(regress.New(r.Spec, tableOf(r.Columns.Numbers, *rows, rowsOfShards(0, *shards))))
	report(summarise(must(m.Fit(context.Background(), nil))))
}

// shardedWorker serves Beam's worker until its input ends.
func shardedWorker() {
	ctx := context.Background()
	fmt.Println(must(extworker.StartLoopback(ctx, 0)).EnvironmentConfig(ctx))
	must(io.ReadAll(os.Stdin))
}

func shardedDriver() {
	dir := must(os.MkdirTemp("", "boostvi-bench"))
	defer os.RemoveAll(dir)
	var shuffled []int64
	f := summarise(must(cluster.FitSharded(context.Background(), logistic(), cluster.Job{
		Dir:  dir,
		Read: func(s beam.Scope) beam.PCollection { return beam.ParDo(s, new(shardsFn), beam.Impulse(s)) },
		Run: func(ctx context.Context, p *beam.Pipeline) (beam.PipelineResult, error) {
			result := must(prism.Execute(ctx, p))
			for _, counter := range result.Metrics().AllMetrics().Counters() {
				if counter.Name() == "shuffled_bytes" {
					shuffled = append(shuffled, counter.Result())
				}
			}
			return result, nil
		},
	})))
	f.Shuffled = shuffled
	report(f)
}

func compareSharded() {
	worker := child("sharded-worker")
	input, output := must(worker.StdinPipe()), bufio.NewScanner(must(worker.StdoutPipe()))
	check(worker.Start())
	output.Scan()
	var got, want fitted
	driver := measure(child("sharded-driver", "-environment_type=external", "-environment_config="+output.Text(), "-worker_binary="+os.DevNull), &got)
	check(input.Close())
	check(worker.Wait())
	var total int64
	for _, bytes := range got.Shuffled {
		total += bytes
	}
	fmt.Printf("%d x %d in %d shards: %s in %d passes\n", *rows, predictors, *shards, got.Grade, len(got.Shuffled))
	fmt.Printf("shuffled: %.1f MB, in bytes by pass %v\nworker: %v\ndriver and Prism: %v\n", float64(total)/1e6, got.Shuffled, costOf(worker), driver)

	exact := laplace(got.Means)
	fmt.Println("sharded against exact:", got.distance(exact))
	inMemory := measure(child("sharded-memory"), &want)
	fmt.Printf("in memory: %v, %s\n", inMemory, want.Grade)
	fmt.Println("in memory against exact:", want.distance(exact))
	fmt.Println("sharded against in memory:", got.distance(want))
}

func (got fitted) distance(want fitted) string {
	var mean, sd float64
	for j, scale := range want.SDs {
		mean, sd = max(mean, math.Abs(got.Means[j]-want.Means[j])/scale), max(sd, math.Abs(got.SDs[j]-scale)/scale)
	}
	return fmt.Sprintf("at most %.3f sd in a mean, and %.3f in an sd", mean, sd)
}

// laplace returns the normal that one Newton step finds from a point near the mode. It uses nothing of the library. It leaves out
// the prior and the skew, whose effects fall as 1/√rows and at a million are less than a fit's Monte Carlo error.
func laplace(near []float64) (f fitted) {
	gradient, precision := mat.NewVecDense(len(near), nil), mat.NewSymDense(len(near), nil)
	for cells := range rowsOfShards(0, *shards) {
		y := cells[0]
		cells[0] = 1 // for the intercept
		x, p := mat.NewVecDense(len(cells), cells), 1/(1+math.Exp(-floats.Dot(cells, near)))
		gradient.AddScaledVec(gradient, y-p, x)
		precision.SymRankOne(precision, p*(1-p), x)
	}
	var covariance mat.Dense
	check(covariance.Inverse(precision))
	for j, start := range near {
		f.Means, f.SDs = append(f.Means, start+mat.Dot(covariance.RowView(j), gradient)), append(f.SDs, math.Sqrt(covariance.At(j, j)))
	}
	return f
}
