// Throughput times whole fits beside those of another version of the library, and prints
// Markdown tables. Run it from the repository's root, on an idle machine.
//
//	go run ./bench/throughput -against CHECKOUT -posteriordb DIR
//
// docs/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"
)

const help = `usage: go run ./bench/throughput -against CHECKOUT [flags] [part...]

Parts (by default, all):
  small        light fits, one after another
  stream       light fits side by side, through posterior.FitEach
  posteriordb  eleven posteriors; needs -posteriordb
  large        a wide Gaussian regression
  workers      what a second worker gains on fits of 0.1 s and more
  light        what it costs on lighter ones; needs -posteriordb

Flags:
`

// A bench holds the flags, and the fitter as built against this version and the other.
type bench struct {
	posteriordb string
	only        *regexp.Regexp
	runs, turns int
	limit       time.Duration
	now, before string
}

type part struct {
	name  string
	print func(*bench) error
}

var parts = []part{
	{"small", (*bench).small}, {"stream", (*bench).stream}, {"posteriordb", (*bench).posteriors},
	{"large", (*bench).large}, {"workers", (*bench).workers}, {"light", (*bench).light},
}

func main() {
	b := &bench{only: regexp.MustCompile("")}
	against := flag.String("against", "", "`directory` of a checkout of the version to compare with")
	flag.StringVar(&b.posteriordb, "posteriordb", "", "`directory` of a clone of stan-dev/posteriordb")
	flag.Func("only", "measure only the fits that match this `regexp`", func(text string) (err error) {
		b.only, err = regexp.Compile(text)
		return err
	})
	flag.IntVar(&b.runs, "runs", 3, "runs behind each median and range")
	flag.IntVar(&b.turns, "turns", 3, "turns in a run, of which the quickest counts")
	flag.DurationVar(&b.limit, "limit", 30*time.Second, "give up on a fit of the other version after this long")
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), help)
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := b.run(*against, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "throughput:", err)
		os.Exit(1)
	}
}

func (b *bench) run(against string, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q; see -help, and put flags first", name)
		}
	}
	if against == "" || min(b.runs, b.turns) < 1 {
		return errors.New("give -against, and at least one run and one turn; see -help")
	}
	scratch, err := os.MkdirTemp("", "throughput")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if b.now, b.before, err = buildFitters(scratch, against); err != nil {
		return err
	}
	for _, p := range parts {
		if len(names) == 0 || slices.Contains(names, p.name) {
			fmt.Printf("\n## %s\n\n", p.name)
			if err := p.print(b); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}
