// Command experiments reruns the three experiments of Locatello et al. (2018),
// comparing one-component variational inference, the published algorithm and the
// default one. Run it from the root of the repository:
//
//	go run ./bench/experiments [-only NAME]
//
// docs/experiments.md describes the data and holds the results.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

// options are the command's flags.
type options struct {
	only, cancerPath string
	seeds, workers   int
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run the experiments whose names contain this: two-modes, logistic-cancer, logistic-generated, factor-3, factor-5, factor-10")
	flag.StringVar(&o.cancerPath, "cancer", "testdata/breast_cancer.csv", "the breast-cancer `file`")
	flag.IntVar(&o.seeds, "seeds", 0, "seeds for each experiment (0: 20 for the small ones, 1 for the large)")
	flag.IntVar(&o.workers, "workers", 1, "goroutines for each fit")
	flag.Parse()
	if err := run(os.Stdout, o); err != nil {
		fmt.Fprintln(os.Stderr, "experiments:", err)
		os.Exit(1)
	}
}

// experiment compares methods on a problem that is made anew from each seed.
type experiment struct {
	name, title string
	seeds       int
	methods     []method
	// resume makes the later methods continue from the first one's fit, which saves repeating it.
	resume  bool
	scores  []string
	problem func(seed uint64) (problem, error)
}

type method struct {
	name     string
	settings boost.Settings
}

type problem struct {
	target vi.Target
	// score returns the experiment's scores, in order.
	score func(*boost.Result) ([]float64, error)
}

// compared returns the three methods, each with the family and the budgets of base.
func compared(base boost.Settings) []method {
	one, published := base, base
	one.MaxComponents, published.Published = 1, new(boost.Published)
	return []method{{"one component", one}, {"published", published}, {"default", base}}
}

func run(w io.Writer, o options) error {
	all := []experiment{
		twoModes(), cancerLogistic(o.cancerPath), generatedLogistic(26733, 100),
		factorisation(361, 2429, 3), factorisation(361, 2429, 5), factorisation(361, 2429, 10),
	}
	all = slices.DeleteFunc(all, func(e experiment) bool { return !strings.Contains(e.name, o.only) })
	if len(all) == 0 {
		return fmt.Errorf("no experiment's name contains %q; see -help", o.only)
	}
	for _, e := range all {
		if o.seeds > 0 {
			e.seeds = o.seeds
		}
		if err := e.run(w, o.workers); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

// run prints a Markdown table of medians over the seeds.
func (e experiment) run(w io.Writer, workers int) error {
	problems := make([]problem, e.seeds)
	for i := range problems {
		var err error
		if problems[i], err = e.problem(uint64(i + 1)); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "%s: %s (seeds: %d)\n\n", e.name, e.title, e.seeds)
	fmt.Fprintf(w, "| Method | %s | Components | Gradients | Seconds | Trusted |\n", strings.Join(e.scores, " | "))
	fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(e.scores)+5))
	first := make([]*boost.Result, e.seeds)
	for _, m := range e.methods {
		var rows [][]float64
		trusted := 0
		for i, p := range problems {
			m.settings.Seed, m.settings.Workers, m.settings.Resume = uint64(i+1), workers, first[i]
			result, err := boost.Fit(context.Background(), p.target, &m.settings)
			if err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			if e.resume && first[i] == nil {
				first[i] = result
			}
			scores, err := p.score(result)
			if err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			rows = append(rows, append(scores, float64(result.Mixture.Len()), float64(result.Counts.Gradients), result.Elapsed.Seconds()))
			if result.Verdict.Grade.Trustworthy() {
				trusted++
			}
		}
		medians := columnMedians(rows)
		scores, cost := medians[:len(e.scores)], medians[len(e.scores):]
		fmt.Fprintf(w, "| %s |", m.name)
		for _, v := range scores {
			fmt.Fprintf(w, " %s |", formatScore(v))
		}
		fmt.Fprintf(w, " %.0f | %.0f | %.3g | %d/%d |\n", cost[0], cost[1], cost[2], trusted, e.seeds)
	}
	fmt.Fprintln(w)
	return nil
}

func formatScore(v float64) string {
	if max(v, -v) > 10 {
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.4f", v)
}

func columnMedians(rows [][]float64) []float64 {
	medians, column := make([]float64, len(rows[0])), make([]float64, len(rows))
	for j := range medians {
		for i, row := range rows {
			column[i] = row[j]
		}
		slices.Sort(column)
		medians[j] = (column[(len(rows)-1)/2] + column[len(rows)/2]) / 2
	}
	return medians
}
