package main

import (
	"cmp"
	"fmt"
	"math"
	"os"

	"github.com/spf13/pflag"
)

// surprising is the P, from either end, below which a statistic is marked.
const surprising = 0.025

func defineCheck(flags *pflag.FlagSet) func() error {
	var c fittedDataFlags
	var picture pictureFlags
	var seed uint64
	c.define(flags)
	picture.define(flags, "plot", "also draw the response beside its replicates, in this `FILE`")
	seedVar(flags, &seed)
	c.data.defineLayout(flags)
	return func() error {
		if err := picture.check(flags.Arg(0), c.data.path); err != nil {
			return err
		}
		fit, t, err := loadWithData(flags.Arg(0), &c.data)
		if err != nil {
			return err
		}
		check, err := fit.regression.Check(t, seed)
		if err != nil {
			return c.data.explain(err)
		}
		if check.Censored {
			notef("the times are censored, so these are features of Kaplan-Meier estimates, cut off at the last time")
		}
		type statistic struct {
			Name     string `json:"name"`
			Observed number `json:"observed"`
			Lower    number `json:"lower"`
			Upper    number `json:"upper"`
			P        number `json:"p"`
		}
		var statistics []statistic
		rows, footnote := [][]string{{"", "observed", "5%", "95%", "P(higher)", ""}}, ""
		for _, s := range check.Statistics {
			statistics = append(statistics, statistic{s.Name, number(s.Observed), number(s.Lower), number(s.Upper), number(s.P)})
			mark := ""
			if min(s.P, 1-s.P) < surprising {
				mark, footnote = "*", "* The model seldom gives a value so far out.\n"
			}
			cells := append([]string{s.Name}, toPrecision(cmp.Or(s.Upper-s.Lower, math.Abs(s.Observed-s.Lower)), s.Observed, s.Lower, s.Upper)...)
			rows = append(rows, append(cells, fmt.Sprintf("%.3f", s.P), mark))
		}
		if c.format == "json" {
			err = writeJSON(os.Stdout, struct {
				Response   string      `json:"response"`
				Statistics []statistic `json:"statistics"`
				Verdict    jsonVerdict `json:"verdict"`
			}{fit.about.Response, statistics, newJSONVerdict(fit.Verdict())})
		} else {
			replicates, _ := check.Replicates.Dims()
			err = printText(fmt.Sprintf("%q beside %d replicates from the fit:\n%s%s", fit.about.Response, replicates, aligned(rows, 1), footnote))
		}
		return cmp.Or(err, picture.save(check.Plot), fit.warn())
	}
}
