// Boostvi fits Bayesian regressions to a table, from an R formula.
//
// Usage:
//
//	boostvi fit --data FILE --formula 'y ~ x1 + x2' --family bernoulli --out fit.json
//	boostvi summary fit.json
//	boostvi predict fit.json --data FILE
//	boostvi means fit.json --by x1 --plot effect.png
//	boostvi check fit.json --data FILE --plot check.png
//	boostvi loo fit.json --data FILE
//	boostvi compare fit.json other.json --data FILE
//	boostvi draws fit.json
//	boostvi plot fit.json --out intervals.png
//	boostvi kernels
//
// "boostvi help COMMAND" lists a command's flags, and docs/cli.md is the manual.
//
// The exit status is 0 for success, 1 for an error, 2 for a wrong command line,
// 3 if the work was done but the fit should not be trusted, 130 if it was
// interrupted before there was a fit to keep, and 141 if its output's reader left.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/kernels"
)

const (
	exitOK            = 0
	exitError         = 1
	exitUsage         = 2
	exitUntrustworthy = 3
	exitInterrupted   = 130
	exitClosedPipe    = 141 // as a shell reports the signal
)

var (
	// errUntrustworthy ends a command that has done its work and given its warning.
	errUntrustworthy = errors.New("the fit should not be trusted")
	errInterrupted   = errors.New("interrupted before there was a fit to keep")
)

// usageError is a fault in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// command is one of the program's verbs.
type command struct {
	name, purpose string
	usage         []string
	// fits is the number of saved fits among the arguments: 0, 1, or 2 for two or more.
	fits int
	// define adds the command's flags, and returns what to run once they are parsed.
	define func(*pflag.FlagSet) func() error
}

var commands = []command{
	{"fit", "Fit a regression to a table, or continue a saved fit", []string{
		"--data FILE --formula 'y ~ x1 + x2' [--family NAME] [--out FIT]",
		"--data FILE --resume FIT [--max-components N] [--out FIT]",
	}, 0, defineFit},
	{"summary", "Print a saved fit's estimates and verdict", []string{"FIT [--format json]"}, 1, defineSummary},
	{"predict", "Give means and intervals for new rows", []string{"FIT --data FILE [--out FILE]"}, 1, definePredict},
	{"means", "Give marginal means and contrasts, and draw a column's effect", []string{"FIT --by COLUMNS [--contrasts] [--plot FILE.png]"}, 1, defineMeans},
	{"check", "Compare the response with replicates from the fit", []string{"FIT --data FILE [--plot FILE.png]"}, 1, defineCheck},
	{"loo", "Estimate how well a fit predicts rows that it has not seen", []string{"FIT --data FILE"}, 1, defineLOO},
	{"compare", "Rank fits of one response by how well they predict", []string{"FIT FIT... --data FILE"}, 2, defineCompare},
	{"draws", "Write posterior draws as CSV or Stan CSV", []string{"FIT [--format stan] [--out FILE]"}, 1, defineDraws},
	{"plot", "Draw a saved fit as PNG, SVG or PDF", []string{"FIT [--kind NAME] --out FILE.png"}, 1, definePlot},
	{"kernels", "Say which kernels this machine runs, and why", []string{""}, 0, flagless(printKernels)},
	{"version", "Print the version", []string{""}, 0, flagless(printVersion)},
}

func main() {
	surviveClosedPipes()
	os.Exit(exitStatus(dispatch(os.Args[1:])))
}

// exitStatus reports an error, and returns the status that stands for it.
func exitStatus(err error) int {
	switch {
	case err == nil:
		return exitOK
	case err == errUntrustworthy:
		return exitUntrustworthy
	case isClosedStdout(err):
		return exitClosedPipe
	}
	fmt.Fprintln(os.Stderr, "boostvi:", err)
	switch {
	case errors.As(err, new(usageError)):
		return exitUsage
	case err == errInterrupted:
		return exitInterrupted
	}
	return exitError
}

// isClosedStdout reports whether the output's reader has had enough, as head does. That needs no message.
func isClosedStdout(err error) bool {
	var onPath *fs.PathError
	return errors.Is(err, syscall.EPIPE) && errors.As(err, &onPath) && onPath.Path == os.Stdout.Name()
}

func dispatch(args []string) error {
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, overview())
		return usagef("name a command")
	}
	switch args[0] {
	case "help", "-h", "--help":
		if len(args) == 1 || args[1] == args[0] {
			return printText(overview())
		}
		args = []string{args[1], "--help"}
	case "--version":
		args = []string{"version"}
	}
	var names []string
	for _, c := range commands {
		if c.name == args[0] {
			return c.run(args[1:])
		}
		names = append(names, c.name)
	}
	return usagef("there is no command %q; %s", args[0], text.Suggest(args[0], names))
}

func (c command) run(args []string) error {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags, flags.Usage = false, func() {}
	action := c.define(flags)
	err := flags.Parse(args)
	var unknown *pflag.NotExistError
	switch {
	case err == pflag.ErrHelp:
		return printText(c.help(flags))
	case errors.As(err, &unknown) && flags.HasFlags():
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		name := "--" + unknown.GetSpecifiedName()
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			name = "-" + short
		}
		return usagef("%s has no flag %s; %s", c.name, name, text.Suggest(name, names))
	case err != nil:
		return usageError{err}
	case c.fits > 1 && flags.NArg() < c.fits:
		return usagef("%s takes two saved fits or more: boostvi %[1]s %s", c.name, c.usage[0])
	case c.fits == 1 && flags.NArg() != 1:
		return usagef("%s takes one saved fit: boostvi %[1]s %s", c.name, c.usage[0])
	case c.fits == 0 && flags.NArg() > 0:
		return usagef("%q is not a flag's value (a formula needs quotes): boostvi %s %s", flags.Arg(0), c.name, c.usage[0])
	}
	return action()
}

// printText writes to standard output, which can fail as any file can.
func printText(content string) error {
	_, err := io.WriteString(os.Stdout, content)
	return err
}

func (c command) help(flags *pflag.FlagSet) string {
	help := c.purpose + ".\n\nUsage:\n"
	for _, usage := range c.usage {
		help += "  " + strings.TrimSpace("boostvi "+c.name+" "+usage) + "\n"
	}
	if flags.HasFlags() {
		help += "\nFlags:\n" + flags.FlagUsagesWrapped(lineWidth)
	}
	if flags.Lookup("family") != nil {
		help += "\n" + familyHelp()
	}
	return help
}

func overview() string {
	w := new(strings.Builder)
	fmt.Fprint(w, `boostvi fits Bayesian regressions to a table, from an R formula.

  boostvi fit --data trial.csv --formula 'cured ~ dose + (1 | clinic)' --family bernoulli --out fit.json
  boostvi predict fit.json --data new.csv

Commands:
`)
	for _, c := range commands {
		fmt.Fprintf(w, "  %-8s %s\n", c.name, c.purpose)
	}
	fmt.Fprint(w, `
"boostvi help COMMAND" lists a command's flags.
Exit status: 0 success, 1 error, 2 wrong command line, 3 a fit that should not be trusted.
`)
	return w.String()
}

func flagless(action func() error) func(*pflag.FlagSet) func() error {
	return func(*pflag.FlagSet) func() error { return action }
}

func printKernels() error {
	_, err := kernels.Default()
	return cmp.Or(printText(kernels.Explain()), err)
}

func printVersion() error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return errors.New("this build does not record its version")
	}
	_, err := fmt.Println("boostvi", info.Main.Version, info.GoVersion)
	return err
}

// notef tells the user, on standard error, of something that was assumed or passed over.
func notef(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "note: "+format+"\n", args...)
}
