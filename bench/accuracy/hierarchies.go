package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/bench/internal/hierarchies"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

// runHierarchies prints the error of default fits of hierarchical posteriors, and how their
// cost grows with the number of groups. folders is a list, as in PATH.
func runHierarchies(w io.Writer, folders, posteriordb string, o options) (ok bool, err error) {
	runtime.GOMAXPROCS(1)
	if job := os.Getenv(envGroups); job != "" {
		return true, serveGroups(w, job)
	}
	skip := func(p hierarchies.Posterior) bool { return !strings.Contains(p.Name, o.only) || p.Large && o.quick }
	chosen := slices.DeleteFunc(hierarchies.All(), skip)
	sizes := slices.DeleteFunc([]int{1000, 10_000, 100_000}, func(n int) bool { return skip(hierarchies.Groups(n)) })
	if len(chosen)+len(sizes) == 0 {
		return false, fmt.Errorf("the name of no hierarchy to be run contains %q", o.only)
	}
	var problems []*hierarchies.Problem
	for _, p := range chosen {
		problem, err := p.Load(hierarchies.Sources{PosteriorDB: posteriordb, Folders: filepath.SplitList(folders)})
		if err != nil {
			return false, err
		}
		problems = append(problems, problem)
	}

	ok = true
	if len(problems) > 0 {
		fmt.Fprintf(w, "## Hierarchies\n\nMedians of %d seeds on one worker. Every seed must be trusted and within %g.\n\n", o.seedsOr(5), hierarchies.Bar)
		fmt.Fprint(w, "| Posterior | Dimensions | Error | Worst | In | Verdicts | ELBO | Gradients | Values | CPU seconds |\n|---|---|---|---|---|---|---|---|---|---|\n")
		for _, problem := range problems {
			ok = printHierarchy(w, problem, o.seedsOr(5)) && ok
		}
		fmt.Fprintln(w)
	}
	grew, err := printGrowth(w, sizes, o.seedsOr(1))
	return ok && grew, err
}

// printHierarchy prints a posterior's row. A fit that fails is a miss, so that the other rows still run.
func printHierarchy(w io.Writer, problem *hierarchies.Problem, seeds int) (ok bool) {
	out := outcome{grades: map[vi.Grade]int{}}
	var errors, elbos []float64
	worst, variable, dim, trusted := math.Inf(-1), "", 0, true
	for seed := 1; seed <= seeds; seed++ {
		runtime.GC()
		run, err := problem.Fit(&boost.Settings{Seed: uint64(seed), Workers: 1})
		if err != nil {
			fmt.Fprintf(w, "| %s | | | MISSED | | seed %d: %v | | | | |\n", problem.Name, seed, err)
			return false
		}
		if run.Error > worst {
			worst, variable = run.Error, run.Variable
		}
		result := run.Result
		dim, trusted = result.Mixture.Dim(), trusted && result.Verdict.Grade.Trustworthy()
		errors, elbos, out.seconds = append(errors, run.Error), append(elbos, result.ELBO), append(out.seconds, run.CPUSeconds)
		out.gradients, out.values = append(out.gradients, float64(result.Counts.Gradients)), append(out.values, float64(result.Counts.Values))
		out.grades[result.Verdict.Grade]++
	}
	fmt.Fprintf(w, "| %s | %d | %.3f | %.3f%s | %s | %s%s | %.2f | %.0f | %.0f | %.3f |\n", problem.Name, dim, middle(errors), worst, mark(worst <= hierarchies.Bar),
		variable, out.verdicts(), mark(trusted), middle(elbos), middle(out.gradients), middle(out.values), middle(out.seconds))
	return worst <= hierarchies.Bar && trusted
}
