package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// runPosteriorDB prints the error of default fits against the reference draws, for the
// posteriors whose names contain only. It reports whether every median error meets
// the bar, with the worst seed within twice that.
func runPosteriorDB(w io.Writer, dir string, seeds int, only string) (ok bool, err error) {
	if seeds < 1 {
		return false, fmt.Errorf("the number of seeds must be positive, not %d", seeds)
	}
	chosen := slices.DeleteFunc(posteriordb.All(), func(p posteriordb.Posterior) bool { return !strings.Contains(p.Name, only) })
	if len(chosen) == 0 {
		return false, fmt.Errorf("no posterior's name contains %q", only)
	}
	fmt.Fprintf(w, "posteriordb: medians of %d seeds on one worker, timed from the data to the summary; the bar is %g\n", seeds, posteriordb.Bar)
	fmt.Fprintf(w, "%-26s %6s %6s %-10s %10s %9s %9s  %-4s  %s\n", "posterior", "error", "worst", "in", "components", "gradients", "time", "bar", "verdict")
	ok = true
	for _, p := range chosen {
		problem, err := p.Load(dir)
		if err != nil {
			return false, err
		}
		var runs []referenceRun
		for seed := range seeds {
			run, err := fitReference(problem, uint64(seed+1))
			if err != nil {
				return false, fmt.Errorf("%s, seed %d: %w", p.Name, seed+1, err)
			}
			runs = append(runs, run)
		}
		ok = printReferenceRow(w, p.Name, runs) && ok
	}
	return ok, nil
}

type referenceRun struct {
	err, components, gradients, seconds float64
	variable                            string
	grade                               vi.Grade
}

func fitReference(problem *posteriordb.Problem, seed uint64) (referenceRun, error) {
	start := time.Now()
	target, err := problem.Model()
	if err != nil {
		return referenceRun{}, err
	}
	result, err := boost.Fit(context.Background(), target, &boost.Settings{Seed: seed, Workers: 1})
	if err != nil {
		return referenceRun{}, err
	}
	fit, err := posterior.New(result, target)
	if err != nil {
		return referenceRun{}, err
	}
	summary := fit.Summary()
	run := referenceRun{
		seconds: time.Since(start).Seconds(), grade: result.Verdict.Grade,
		components: float64(result.Mixture.Len()), gradients: float64(result.Counts.Gradients),
	}
	run.err, run.variable = problem.Error(posteriordb.MomentsOf(summary))
	return run, nil
}

func printReferenceRow(w io.Writer, name string, runs []referenceRun) (ok bool) {
	var errors, components, gradients, seconds []float64
	worst, grades := runs[0], make(map[vi.Grade]int)
	for _, r := range runs {
		errors, components = append(errors, r.err), append(components, r.components)
		gradients, seconds = append(gradients, r.gradients), append(seconds, r.seconds)
		if grades[r.grade]++; r.err > worst.err {
			worst = r
		}
	}
	var verdicts []string
	for _, grade := range slices.Sorted(maps.Keys(grades)) {
		verdicts = append(verdicts, fmt.Sprint(grades[grade], " ", grade))
	}
	middle := func(x []float64) float64 { slices.Sort(x); return (x[(len(x)-1)/2] + x[len(x)/2]) / 2 }
	mark := "MISS"
	if ok = middle(errors) <= posteriordb.Bar && worst.err <= 2*posteriordb.Bar; ok {
		mark = "met"
	}
	fmt.Fprintf(w, "%-26s %6.3f %6.3f %-10s %10.0f %9.0f %7.1fms  %-4s  %s\n", name, middle(errors), worst.err, worst.variable,
		middle(components), middle(gradients), 1e3*middle(seconds), mark, strings.Join(verdicts, ", "))
	return ok
}
