// Accuracy fits targets with known answers, prints how close each fit came, and
// exits with status 1 if one misses its bar. Run it from the repository's root.
//
//	go run ./bench/accuracy                    known densities, logistic regression, other targets and sizes
//	go run ./bench/accuracy -posteriordb DIR   eleven posteriors against reference draws
//	go run ./bench/accuracy -posteriordb DIR -hierarchies DIR   hierarchical models, and their growth in groups
//	go run ./bench/accuracy -calibration       how often the verdict is wrong, on random targets
//	go run ./bench/accuracy -hard              the same, on fixed targets that are hard to judge
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

// options are the flags that the tables share.
type options struct {
	seeds          int
	only           string
	cancer, german string
	quick, stretch bool
	firstSeed      uint64
	verbose        bool
}

func main() {
	var o options
	flag.IntVar(&o.seeds, "seeds", 0, "number of seeds (default 5; 20 for the published rules, -calibration and -hard)")
	flag.StringVar(&o.only, "only", "", "run only the rows whose name contains this `text` (for -calibration and -hard, one of several parted by |)")
	flag.StringVar(&o.cancer, "cancer", "testdata/breast_cancer.csv", "the breast-cancer `file`")
	flag.StringVar(&o.german, "german", "", "UCI's german.data-numeric `file`; its rows are skipped without it")
	flag.BoolVar(&o.quick, "quick", false, "skip the rows that take over a few seconds, and add a calibration on one seed")
	flag.BoolVar(&o.stretch, "stretch", false, "add the breast-cancer fit with a large budget (about 15 seconds)")
	posteriordb := flag.String("posteriordb", "", "print only the table of a posteriordb clone in this `directory`")
	calibration := flag.Bool("calibration", false, "print only the verdict's calibration")
	hierarchies := flag.String("hierarchies", "", "print only the hierarchical models, with data from -posteriordb and this list of `directories`, written like PATH")
	hard := flag.Bool("hard", false, "print only the verdict's record on the hard cases")
	flag.Uint64Var(&o.firstSeed, "first-seed", reportedSeeds, "the first `seed` of -calibration and -hard; set thresholds on those under the default")
	flag.BoolVar(&o.verbose, "v", false, "describe each fit of -calibration or -hard that went amiss")
	flag.Parse()
	if flag.NArg() > 0 || o.seeds < 0 {
		flag.Usage()
		os.Exit(2)
	}

	var ok bool
	var err error
	switch {
	case *hierarchies != "":
		ok, err = runHierarchies(os.Stdout, *hierarchies, *posteriordb, o)
	case *posteriordb != "":
		ok, err = runPosteriorDB(os.Stdout, *posteriordb, o.seedsOr(5), o.only)
	case *calibration:
		ok, err = runCalibration(os.Stdout, o)
	case *hard:
		ok, err = runHardCases(os.Stdout, o)
	default:
		if ok, err = runTables(os.Stdout, o); ok && err == nil && o.quick && o.only == "" {
			fmt.Print("## A short calibration\n\n")
			ok, err = runCalibration(os.Stdout, o)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "accuracy:", err)
		os.Exit(2)
	}
	if !ok {
		fmt.Fprintln(os.Stderr, "accuracy: a bar was missed")
		os.Exit(1)
	}
}

func (o options) seedsOr(usual int) int {
	if o.seeds > 0 {
		return o.seeds
	}
	return usual
}

func (o options) selects(name string) bool {
	return slices.ContainsFunc(strings.Split(o.only, "|"), func(text string) bool { return strings.Contains(name, text) })
}
