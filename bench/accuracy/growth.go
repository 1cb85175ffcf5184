package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"

	"github.com/boostvi/boostvi/bench/internal/hierarchies"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

// envGroups holds a number of groups and a seed, in a process that is to make only that
// fit, so that it has its own peak of memory.
const envGroups = "BOOSTVI_ACCURACY_GROUPS"

// Time and memory may grow by growthBar for ten times the groups, and memory up to memoryBar bytes.
const growthBar, memoryBar = 15, 4e9

type groupsFit struct {
	Grade                            vi.Grade
	Error, Gradients, Seconds, Bytes float64
}

func serveGroups(w io.Writer, job string) error {
	var groups int
	var seed uint64
	if _, err := fmt.Sscan(job, &groups, &seed); err != nil {
		return fmt.Errorf("%s: %w", envGroups, err)
	}
	problem, err := hierarchies.Groups(groups).Load(hierarchies.Sources{})
	if err != nil {
		return err
	}
	run, err := problem.Fit(&boost.Settings{Seed: seed, Workers: 1})
	if err != nil {
		return err
	}
	finiteError := min(run.Error, math.MaxFloat32)
	return json.NewEncoder(w).Encode(groupsFit{run.Result.Verdict.Grade, finiteError, float64(run.Result.Counts.Gradients), run.CPUSeconds, run.PeakBytes})
}

func fitGroups(groups, seed int) (fit groupsFit, err error) {
	self, err := os.Executable()
	if err != nil {
		return fit, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprintf("%s=%d %d", envGroups, groups, seed)), os.Stderr
	reply, err := cmd.Output()
	if err != nil {
		return fit, fmt.Errorf("%d groups, seed %d: %w", groups, seed, err)
	}
	err = json.Unmarshal(reply, &fit)
	return fit, err
}

// printGrowth fits a random-intercept logistic model at each size, each ten times the last.
func printGrowth(w io.Writer, sizes []int, seeds int) (ok bool, err error) {
	if len(sizes) == 0 {
		return true, nil
	}
	fmt.Fprintf(w, "## Growth in groups\n\nThe error is the worst, over %d seeds, of the coefficients and the sd. The bars on growth are %dx, and on memory %g MB.\n\n", seeds, growthBar, memoryBar/1e6)
	fmt.Fprint(w, "| Groups | Verdicts | Error | Gradients | CPU seconds | Growth | Peak MB | Growth |\n|---|---|---|---|---|---|---|---|\n")
	ok = true
	check := func(met bool) string {
		ok = ok && met
		return mark(met)
	}
	growth := func(now, before float64) string {
		if before == 0 {
			return ""
		}
		return fmt.Sprintf("%.1fx%s", now/before, check(now <= growthBar*before))
	}
	var lastSeconds, lastBytes float64
	for _, groups := range sizes {
		out, worst, bytes, trusted := outcome{grades: map[vi.Grade]int{}}, 0.0, 0.0, true
		for seed := 1; seed <= seeds; seed++ {
			fit, err := fitGroups(groups, seed)
			if err != nil {
				return false, err
			}
			out.grades[fit.Grade]++
			out.gradients, out.seconds = append(out.gradients, fit.Gradients), append(out.seconds, fit.Seconds)
			worst, bytes, trusted = max(worst, fit.Error), max(bytes, fit.Bytes), trusted && fit.Grade.Trustworthy()
		}
		seconds := middle(out.seconds)
		fmt.Fprintf(w, "| %d | %s%s | %.3f%s | %.0f | %.2f | %s | %.0f%s | %s |\n", groups, out.verdicts(), check(trusted), worst, check(worst <= hierarchies.Bar),
			middle(out.gradients), seconds, growth(seconds, lastSeconds), bytes/1e6, check(bytes < memoryBar), growth(bytes, lastBytes))
		lastSeconds, lastBytes = seconds, bytes
	}
	fmt.Fprintln(w)
	return ok, nil
}
