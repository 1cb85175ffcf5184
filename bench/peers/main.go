// Peers compares boostvi with JAX, scikit-learn, gonum and Stan, on the same
// inputs and one core, and prints Markdown tables. Run it on an idle machine.
//
//	go run ./bench/peers install
//	go run ./bench/peers -posteriordb DIR
//
// docs/performance.md describes the method, and -help lists the parts and flags.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/boostvi/boostvi/kernels"
)

const help = `usage: go run ./bench/peers [flags] [part...]

Parts (by default kernels, gradients, scaling and fits, and hierarchies if -hierarchies is given):
  install     fetch the peers from conda-forge and compile the Stan programs
  kernels     log-sum-exp and mixture densities, against JAX, scikit-learn and gonum
  gradients   model gradients, against Stan and JAX
  scaling     more rows and dimensions
  fits        error and CPU time of whole fits, against NUTS, Pathfinder and ADVI
  hierarchies the same for hierarchical models, against NUTS
  report      measure nothing, and print all that is stored

Each measurement is stored as it is made. Stan's fits are reused from there unless
-fresh is given, and all else is measured again.

Flags:
`

type config struct {
	dir, env, posteriordb, docs string
	hierarchies                 string
	chains, iterations          int
	only, methods               *regexp.Regexp
	seeds                       int
	stanBudget                  float64
	quick, fresh                bool

	scratch string
	store   *store
}

type part struct {
	name    string
	measure func(*config) error
	report  func(*report, *store)
}

var parts = []part{
	{partKernels, measureKernels, reportKernels},
	{partGradients, measureGradients, reportGradients},
	{partScaling, measureScaling, reportScaling},
	{partFits, measureFits, reportFits},
	{partHierarchies, measureHierarchies, reportHierarchies},
}

func main() {
	log.SetFlags(log.Ltime)
	var err error
	if text := os.Getenv(envJob); text != "" {
		err = serveJob(text)
	} else {
		c := parseFlags()
		err = c.run(flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func parseFlags() *config {
	everything := regexp.MustCompile("")
	c := &config{only: everything, methods: everything}
	pattern := func(dst **regexp.Regexp) func(string) error {
		return func(text string) (err error) {
			*dst, err = regexp.Compile(text)
			return err
		}
	}
	flag.StringVar(&c.dir, "dir", "", "`directory` for the peers and the results (default boostvi/peers in the user's cache)")
	flag.StringVar(&c.env, "env", "", "`directory` of the conda environment (default env under -dir)")
	flag.StringVar(&c.posteriordb, "posteriordb", "", "`directory` of a clone of stan-dev/posteriordb")
	flag.StringVar(&c.hierarchies, "hierarchies", "", "list of `directories`, written like PATH, with the hierarchies' data from R")
	flag.IntVar(&c.chains, "chains", nutsChains, "chains of NUTS on each hierarchy; with fewer, its time is scaled up")
	flag.IntVar(&c.iterations, "iterations", nutsIterations, "warm-up iterations, and draws, of each of those chains; with fewer, its time is scaled up")
	flag.StringVar(&c.docs, "docs", "", "write all the stored tables and the chart into performance.md in this `directory`")
	flag.Func("only", "measure only the cases that match this `regexp`", pattern(&c.only))
	flag.Func("methods", "fit only with the methods that match this `regexp`", pattern(&c.methods))
	flag.IntVar(&c.seeds, "seeds", 5, "seeds for each fit")
	flag.Float64Var(&c.stanBudget, "stan-budget", 2, "give a Stan method no seeds beyond three once it has had this many CPU `seconds` on a posterior")
	flag.BoolVar(&c.quick, "quick", false, "make short runs on shrunken problems, stored apart, only to see that all works")
	flag.BoolVar(&c.fresh, "fresh", false, "measure Stan's fits again")
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), help)
		flag.PrintDefaults()
	}
	flag.Parse()
	return c
}

// prepare completes the configuration and opens the store.
func (c *config) prepare() (err error) {
	if min(c.seeds, c.chains, c.iterations) < 1 {
		return errors.New("-seeds, -chains and -iterations must be at least 1")
	}
	if c.quick && c.docs != "" {
		return errors.New("the figures of -quick are not fit for -docs")
	}
	if _, err := kernels.Default(); err != nil {
		return err
	}
	if c.dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; give -dir", err)
		}
		c.dir = filepath.Join(cache, "boostvi", "peers")
	}
	if c.env == "" {
		c.env = filepath.Join(c.dir, "env")
	}
	for _, path := range []*string{&c.dir, &c.env} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	results := "results"
	if c.quick {
		results = "quick-results"
	}
	if c.store, err = openStore(filepath.Join(c.dir, results)); err != nil {
		return err
	}
	c.scratch, err = os.MkdirTemp("", "peers")
	return err
}

func (c *config) run(names []string) error {
	for _, name := range names {
		if name != "install" && name != "report" && !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q; see -help, and put flags first", name)
		}
	}
	if err := c.prepare(); err != nil {
		return err
	}
	defer os.RemoveAll(c.scratch)
	if slices.Contains(names, "install") {
		if err := install(c); err != nil || len(names) == 1 {
			return err
		}
	}

	runtime.GOMAXPROCS(1)
	var r report
	var failures error
	for _, p := range parts {
		chosen := len(names) == 0 && (p.name != partHierarchies || c.hierarchies != "") || slices.Contains(names, p.name)
		if chosen {
			// The other parts are still worth having.
			if err := p.measure(c); err != nil {
				log.Printf("%s: %v", p.name, err)
				failures = errors.Join(failures, fmt.Errorf("%s: %w", p.name, err))
			}
		}
		if chosen || c.docs != "" || slices.Contains(names, "report") {
			p.report(&r, c.store)
		}
	}
	reportMachine(&r, c)
	r.finish()
	for _, b := range r.blocks {
		fmt.Printf("## %s\n\n%s\n", b.name, b)
	}
	if c.docs != "" {
		return errors.Join(failures, r.writeDocs(c.docs), drawChart(c.store, filepath.Join(c.docs, "performance.svg")))
	}
	return errors.Join(failures, drawChart(c.store, filepath.Join(c.store.dir, "performance.png")))
}
