package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress"
)

// fittedDataFlags are those of a command that examines saved fits on their own table.
type fittedDataFlags struct {
	data   dataFlags
	format string
}

func (f *fittedDataFlags) define(flags *pflag.FlagSet) {
	f.data.definePath(flags)
	choiceVar(flags, &f.format, "format", "the form of the result", "text", "json")
}

// jsonLOO is the output of loo, and part of that of compare.
type jsonLOO struct {
	ELPD                number      `json:"elpd"`
	StdErr              number      `json:"elpd_se"`
	EffectiveParameters number      `json:"effective_parameters"`
	Unreliable          int         `json:"unreliable"`
	Verdict             jsonVerdict `json:"verdict"`
}

func newJSONLOO(fit savedFit, loo *regress.LOO) jsonLOO {
	return jsonLOO{number(loo.ELPD), number(loo.StdErr), number(loo.EffectiveParameters), loo.Unreliable, newJSONVerdict(fit.Verdict())}
}

func defineLOO(flags *pflag.FlagSet) func() error {
	var c fittedDataFlags
	c.define(flags)
	c.data.defineLayout(flags)
	return func() error {
		fit, t, err := loadWithData(flags.Arg(0), &c.data)
		if err != nil {
			return err
		}
		loo, err := fit.regression.LOO(t)
		if err != nil {
			return c.data.explain(err)
		}
		if c.format == "json" {
			type point struct {
				Row  int    `json:"row"`
				ELPD number `json:"elpd"`
				KHat number `json:"k_hat"`
			}
			points := make([]point, len(loo.Rows))
			for i, row := range loo.Rows {
				points[i] = point{row, number(loo.Pointwise[i]), number(loo.KHat[i])}
			}
			err = writeJSON(os.Stdout, struct {
				jsonLOO
				Pointwise []point `json:"pointwise"`
			}{newJSONLOO(fit, loo), points})
		} else {
			var p page
			p.item("Formula", "%s", fit.about.Formula)
			p.item("ELPD", "%s, for leaving out one observation at a time; higher is better", withError(loo.ELPD, loo.StdErr))
			p.item("Parameters", "%.1f effective", loo.EffectiveParameters)
			p.item("Reliability", "%s", describeReliability(loo))
			err = printText(p.String())
		}
		return cmp.Or(err, fit.warn())
	}
}

// describeReliability names the rows whose parts of the estimate should not be trusted, the worst first.
func describeReliability(loo *regress.LOO) string {
	const most = 8
	order := make([]int, len(loo.Rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(loo.KHat[b], loo.KHat[a]) })
	if loo.Unreliable == 0 {
		return fmt.Sprintf("every row's estimate is reliable; the highest k-hat is %.2f", loo.KHat[order[0]])
	}
	var rows []string
	for _, i := range order[:min(loo.Unreliable, most, len(order))] {
		rows = append(rows, strconv.Itoa(loo.Rows[i]))
	}
	if loo.Unreliable > most {
		rows = append(rows, "...")
	}
	return fmt.Sprintf("the estimate is unreliable for %s of high influence (%s), so the ELPD may be too high",
		text.Count(loo.Unreliable, "row"), strings.Join(rows, ", "))
}

func defineCompare(flags *pflag.FlagSet) func() error {
	var c fittedDataFlags
	c.define(flags)
	c.data.defineLayout(flags)
	return func() error {
		paths := flags.Args()
		fits, loos := make([]savedFit, len(paths)), make([]*regress.LOO, len(paths))
		var columns []string
		var err error
		for k, path := range paths {
			if fits[k], err = loadRegression(path); err != nil {
				return err
			}
			columns = append(columns, fits[k].about.Columns...)
		}
		t, err := c.data.read(columns)
		if err != nil {
			return err
		}
		for k, fit := range fits {
			if loos[k], err = fit.regression.LOO(t); err != nil {
				return fmt.Errorf("for %s, %w", paths[k], c.data.explain(err))
			}
		}
		if err := printComparison(c.format, paths, fits, loos); err != nil {
			return err
		}
		isDiscrete := func(fit savedFit) bool {
			return slices.ContainsFunc(regress.Families(), func(f regress.Family) bool { return f.Name == fit.about.Family && f.Discrete })
		}
		if slices.ContainsFunc(fits, func(fit savedFit) bool { return isDiscrete(fit) != isDiscrete(fits[0]) }) {
			notef("some of these fits give probabilities and others densities, which compare only for whole numbers whose sd is well above 1")
		}
		for k, fit := range fits {
			if loos[k].Unreliable > 0 {
				notef("in %s, %s", paths[k], describeReliability(loos[k]))
			}
			err = cmp.Or(err, fit.warnAs(paths[k]))
		}
		return err
	}
}

func printComparison(format string, paths []string, fits []savedFit, loos []*regress.LOO) error {
	ranking, err := regress.Compare(loos...)
	if err != nil {
		return inCommandTerms(err)
	}
	type entry struct {
		Fit        string `json:"fit"`
		Formula    string `json:"formula"`
		Family     string `json:"family"`
		Difference number `json:"difference"`
		StdErr     number `json:"difference_se"`
		jsonLOO
	}
	var entries []entry
	rows := [][]string{{"fit", "family", "formula", "difference", "se", "ELPD", "se", "parameters"}}
	for _, r := range ranking {
		fit, loo := fits[r.Index], loos[r.Index]
		entries = append(entries, entry{paths[r.Index], fit.about.Formula, fit.about.Family, number(r.Difference), number(r.StdErr), newJSONLOO(fit, loo)})
		row := []string{paths[r.Index], fit.about.Family, text.Shorten(fit.about.Formula)}
		for _, value := range []float64{r.Difference, r.StdErr, loo.ELPD, loo.StdErr, loo.EffectiveParameters} {
			row = append(row, fmt.Sprintf("%.1f", value))
		}
		rows = append(rows, row)
	}
	if format == "json" {
		return writeJSON(os.Stdout, map[string][]entry{"fits": entries})
	}
	return printText(aligned(rows, 3) + "The best fit is first. A difference of less than 4, or of less than twice its se, is no clear difference.\n")
}
