// Regressions fits textbook models from their formulas, beside lme4, glmmTMB, MASS, nnet, survival and mgcv,
// and beside NUTS under the same priors. It exits with status 1 if a fit is not trusted or misses a bar.
//
//	go run ./bench/regressions [-data DIR] [-cmdstan DIR] [-keep DIR]
//
// It needs R with those packages, and for NUTS, jsonlite, make and CmdStan. Without -data, R exports the data sets.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/regress"
)

// The bars: a peer's estimates in its standard errors, and NUTS's means and log sds in its sds.
const (
	peerBar = 0.4
	nutsBar = 0.1
)

type options struct {
	data, keep, only, rscript, cmdstan string
	seeds                              int
}

func main() {
	var o options
	flag.StringVar(&o.data, "data", "", "the `directory` of the data sets, as NAME.csv (default: exported from R)")
	flag.StringVar(&o.keep, "keep", "", "keep the peers' results in this `directory`, and reuse those that are there")
	flag.StringVar(&o.only, "only", "", "run only the rows whose name contains this `text`")
	flag.StringVar(&o.rscript, "rscript", "Rscript", "the `program` that runs R")
	flag.IntVar(&o.seeds, "seeds", 5, "the number of seeds")
	flag.StringVar(&o.cmdstan, "cmdstan", "", "compare with NUTS too, by the CmdStan in this `directory` (several minutes)")
	flag.Parse()
	if flag.NArg() > 0 || o.seeds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ok, err := run(o)
	if err != nil {
		fmt.Fprintln(os.Stderr, "regressions:", err)
		os.Exit(2)
	}
	if !ok {
		fmt.Fprintln(os.Stderr, "regressions: a bar was missed")
		os.Exit(1)
	}
}

func run(o options) (ok bool, err error) {
	if o.keep == "" {
		if o.keep, err = os.MkdirTemp("", "regressions"); err != nil {
			return false, err
		}
		defer os.RemoveAll(o.keep)
	}
	r, err := newPeers(o.rscript, o.keep)
	if err == nil && o.cmdstan != "" {
		err = r.compile(o.cmdstan)
	}
	if err == nil && o.data == "" {
		o.data = o.keep
		_, err = r.run("export", o.data)
	}
	if err != nil {
		return false, err
	}
	fmt.Printf("Errors are the worst over quantities, and with the CPU times the median of %d seeds on one worker.\n\n", o.seeds)
	fmt.Println("| Regression | Trusted | CPU s | Peer | Its CPU s | Difference, in its se | NUTS CPU s | Error, in its sd |\n|---|---|---|---|---|---|---|---|")
	ok = true
	for _, row := range rows {
		if strings.Contains(row.name, o.only) {
			passed, err := row.report(r, o)
			if err != nil {
				return false, fmt.Errorf("%s: %w", row.name, err)
			}
			ok = ok && passed
		}
	}
	return ok, nil
}

// report prints one line of the table.
func (row row) report(r peers, o options) (ok bool, err error) {
	set, _, _ := strings.Cut(row.name, "-")
	path := filepath.Join(o.data, set+".csv")
	peer, err := r.fit(row.name+"-peer", "peer", row.name, path)
	if err != nil {
		return false, err
	}
	var nuts reference
	var seconds, peerErrors, nutsErrors []float64
	trusted := 0
	for seed := range o.seeds {
		fit, spent, err := row.fit(path, uint64(seed+1))
		if err == nil && seed == 0 && row.nuts && o.cmdstan != "" {
			nuts, err = r.nuts(row.name, path, fit.Describe().Priors)
		}
		if err != nil {
			return false, err
		}
		if fit.Verdict().Grade.Trustworthy() {
			trusted++
		}
		seconds = append(seconds, spent)
		peerErrors, nutsErrors = append(peerErrors, peer.worstError(fit, false)), append(nutsErrors, nuts.worstError(fit, true))
	}
	againstNUTS := " | "
	if nuts.estimates != nil {
		againstNUTS = fmt.Sprintf("%.1f | %.3f", nuts.seconds, median(nutsErrors))
	}
	fmt.Printf("| %s | %d of %d | %.3f | %s | %.3f | %.2f | %s |\n", row.name, trusted, o.seeds, median(seconds), row.peer, peer.seconds, median(peerErrors), againstNUTS)
	return trusted == o.seeds && median(peerErrors) <= peerBar && median(nutsErrors) <= nutsBar, nil
}

// fit times the way from a table in memory to the summary.
func (row row) fit(path string, seed uint64) (fit *regress.Fit, seconds float64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	t, err := regress.Read(file, nil)
	if err != nil {
		return nil, 0, err
	}
	start := usage.CPUSeconds()
	m, err := regress.New(row.spec, t)
	if err == nil {
		fit, err = m.Fit(context.Background(), &boost.Settings{Seed: seed, Workers: 1})
	}
	return fit, usage.CPUSeconds() - start, err
}

// worstError returns the largest difference of a mean, in the reference's standard errors, and of a log sd too
// if asked. A name such as "times = 5" stands for the expected response there. One that the fit lacks gives +Inf.
func (r reference) worstError(fit *regress.Fit, withSDs bool) (worst float64) {
	summary := fit.Summary()
	for name, want := range r.estimates {
		e, found := summary.Lookup(name)
		if column, value, isPoint := strings.Cut(name, " = "); isPoint {
			means, err := fit.Means(regress.MeansOptions{By: []string{column}, At: map[string][]string{column: {value}}})
			if found = err == nil; found {
				e.Mean, e.SD = means.Means[0].Mean, means.Means[0].SD
			}
		}
		if !found {
			return math.Inf(1)
		}
		if worst = max(worst, math.Abs(e.Mean-want[0])/want[1]); withSDs {
			worst = max(worst, math.Abs(math.Log(e.SD/want[1])))
		}
	}
	return worst
}

func median(values []float64) float64 {
	sorted := slices.SortedFunc(slices.Values(values), cmp.Compare)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
