package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/posterior/plot"
	"github.com/boostvi/boostvi/regress"
)

// curvePoints is the number of values along a plotted curve.
const curvePoints = 100

type meansCommand struct {
	format  string
	level   level
	at      []string
	options regress.MeansOptions
	picture pictureFlags
}

func defineMeans(flags *pflag.FlagSet) func() error {
	c := new(meansCommand)
	flags.StringSliceVar(&c.options.By, "by", nil, "the `COLUMNS` to vary, between commas")
	flags.StringArrayVar(&c.at, "at", nil, "a column's `VALUES`, as dose=1,2,4; for a column that does not vary, one value (repeatable)")
	flags.BoolVar(&c.options.Contrasts, "contrasts", false, "also give the difference between each two values of the first column")
	c.picture.define(flags, "plot", "also draw the effect of the first column, in this `FILE`")
	choiceVar(flags, &c.format, "format", "the form of the result", "text", "json")
	levelVar(flags, &c.level)
	seedVar(flags, &c.options.Seed)
	return func() error { return c.run(flags.Arg(0)) }
}

func (c *meansCommand) run(path string) (err error) {
	if c.options.At, err = listsByColumn("at", c.at); err != nil {
		return err
	}
	if err := c.picture.check(path); err != nil {
		return err
	}
	fit, err := loadRegression(path)
	if err != nil {
		return err
	}
	c.options.Level = float64(c.level)
	means, err := fit.regression.Means(c.options)
	if err != nil {
		return inCommandTerms(err)
	}
	printNotes(means.Notes)
	if c.format == "json" {
		err = writeJSON(os.Stdout, struct {
			Response  string      `json:"response"`
			By        []string    `json:"by"`
			Level     level       `json:"level"`
			Means     []jsonMean  `json:"means"`
			Contrasts []jsonMean  `json:"contrasts,omitempty"`
			Verdict   jsonVerdict `json:"verdict"`
		}{fit.about.Response, means.By, c.level, newJSONMeans(means.Means), newJSONMeans(means.Contrasts), newJSONVerdict(fit.Verdict())})
	} else {
		report := c.table(means.By, means.Means, false)
		if means.Contrasts != nil {
			report += "\n" + c.table(means.By, means.Contrasts, true)
		}
		err = printText(report)
	}
	return cmp.Or(err, c.picture.save(func() (*plot.Figure, error) {
		c.options.Points, c.options.Contrasts = curvePoints, false
		curves, err := fit.regression.Means(c.options)
		if err != nil {
			return nil, inCommandTerms(err)
		}
		return curves.Plot()
	}), fit.warn())
}

type jsonMean struct {
	At        []string `json:"at"`
	Class     string   `json:"class,omitempty"`
	Mean      number   `json:"mean"`
	SD        number   `json:"sd"`
	Lower     number   `json:"lower"`
	Median    number   `json:"median"`
	Upper     number   `json:"upper"`
	AboveZero number   `json:"above_zero"`
	Unstable  bool     `json:"unstable"`
}

func newJSONMeans(means []regress.Mean) (rows []jsonMean) {
	for _, m := range means {
		rows = append(rows, jsonMean{m.At, m.Class, number(m.Mean), number(m.SD), number(m.Lower), number(m.Median), number(m.Upper),
			number(m.AboveZero), m.Unstable})
	}
	return rows
}

func (c *meansCommand) table(by []string, means []regress.Mean, contrasts bool) string {
	header, footnote := slices.Clone(by), ""
	if means[0].Class != "" {
		header = append(header, "class")
	}
	textColumns, tail := len(header), 50*(1-float64(c.level))
	header = append(header, "mean", "sd", fmt.Sprintf("%.4g%%", tail), "50%", fmt.Sprintf("%.4g%%", 100-tail))
	if contrasts {
		header = append(header, "P(> 0)")
	}
	rows := [][]string{header}
	for _, m := range means {
		row, spread := slices.Clone(m.At), m.SD
		if m.Class != "" {
			row = append(row, m.Class)
		}
		if m.Unstable {
			row[len(row)-1] += " !"
			spread, footnote = (m.Upper-m.Lower)/4, "! The mean and sd hang on a far tail and may not exist: read the quantiles.\n"
		}
		if row = append(row, toPrecision(spread, m.Mean, m.SD, m.Lower, m.Median, m.Upper)...); contrasts {
			row = append(row, fmt.Sprintf("%.3f", m.AboveZero))
		}
		rows = append(rows, row)
	}
	return aligned(rows, textColumns) + footnote
}
