package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
)

// largeFits run once each, with seed 1. The one that measures memory comes first.
var largeFits = []struct {
	name string
	run  func(io.Writer) (bool, error)
}{
	{"100,000 independent dimensions", runIndependent},
	{"Minibatches of 1,000,000 x 20", runMinibatch},
}

func runIndependent(w io.Writer) (bool, error) {
	known := targets.Wide(100_000, 0, 1)
	result, err := boost.Fit(context.Background(), known.Target(), &boost.Settings{Seed: 1, Workers: 1})
	if err != nil {
		return false, err
	}
	worst := 0.0
	for j, variance := range result.Mixture.Variance(nil) {
		worst = max(worst, math.Abs(math.Sqrt(variance)/known.SD[j]-1))
	}
	// Sys never falls, so it bounds the peak of the whole process so far.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	accurate, small := worst <= 0.1, memory.Sys < 1e9
	fmt.Fprintf(w, "| Worst error of an sd (bar 10%%) | Peak memory (bar 1000 MB) | Family | Gradients | Seconds | Verdict |\n|---|---|---|---|---|---|\n")
	fmt.Fprintf(w, "| %.2f%%%s | %.0f MB%s | %v | %d | %.1f | %s |\n\n", 100*worst, mark(accurate), float64(memory.Sys)/1e6, mark(small),
		result.Family, result.Counts.Gradients, result.Elapsed.Seconds(), result.Verdict.Grade)
	return accurate && small, nil
}

func runMinibatch(w io.Writer) (bool, error) {
	target := targets.GeneratedLogistic(1_000_000, 20, 1)
	fmt.Fprintf(w, "| Fit | Rows read while fitting, in passes | Passes for the verdict | Seconds | Verdict |\n|---|---|---|---|---|\n")
	var results [2]*boost.Result
	var passes [2]float64
	for i, name := range []string{"all rows", "minibatches"} {
		target.RowsRead.Store(0)
		result, err := boost.Fit(context.Background(), target, &boost.Settings{Seed: 1, Workers: 1, BatchSize: i - 1})
		if err != nil {
			return false, err
		}
		results[i], passes[i] = result, float64(target.RowsRead.Load())/float64(target.Rows())-float64(result.Verdict.Draws)
		fmt.Fprintf(w, "| %s | %.0f | %d | %.1f | %s |\n", name, passes[i], result.Verdict.Draws, result.Elapsed.Seconds(), result.Verdict.Grade)
	}
	full, mini := results[0].Mixture, results[1].Mixture
	mean, variance, miniVariance := full.Mean(nil), full.Variance(nil), mini.Variance(nil)
	var ofMean, ofSD float64
	for j, m := range mini.Mean(nil) {
		ofMean = max(ofMean, math.Abs(m-mean[j])/math.Sqrt(variance[j]))
		ofSD = max(ofSD, math.Abs(math.Sqrt(miniVariance[j]/variance[j])-1))
	}
	share := passes[1] / passes[0]
	fmt.Fprintf(w, "\nThe minibatch fit's means are within %.3f sd (bar 0.1%s) and its sds within %.1f%% (bar 10%%%s), for %.1f%% of the rows (bar 10%%%s).\n\n",
		ofMean, mark(ofMean <= 0.1), 100*ofSD, mark(ofSD <= 0.1), 100*share, mark(share <= 0.1))
	return ofMean <= 0.1 && ofSD <= 0.1 && share <= 0.1, nil
}
