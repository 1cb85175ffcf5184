package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/formula"
	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
	"github.com/boostvi/boostvi/model/glm"
)

type predictCommand struct {
	data        dataFlags
	format, out string
	level       level
	options     glm.PredictOptions
}

func definePredict(flags *pflag.FlagSet) func() error {
	c := new(predictCommand)
	c.data.definePath(flags)
	flags.StringVar(&c.out, "out", "", "write to this `FILE` (default: standard output)")
	choiceVar(flags, &c.format, "format", "the form of the predictions", "csv", "json")
	levelVar(flags, &c.level)
	flags.BoolVar(&c.options.NewLevels, "new-groups", false, "accept groups that were not fitted, and draw their intercepts afresh")
	flags.Uint64Var(&c.options.Seed, "seed", 1, "the random seed, a whole number `N`")
	c.data.defineLayout(flags)
	return func() error { return c.run(flags.Arg(0)) }
}

// prediction is one row of output. Its numbers are NaN if the row has a missing value.
type prediction struct {
	Row             int    `json:"row"`
	Mean            number `json:"mean"`
	SD              number `json:"sd"`
	Lower           number `json:"lower"`
	Upper           number `json:"upper"`
	PredictiveLower number `json:"predictive_lower"`
	PredictiveUpper number `json:"predictive_upper"`
}

func (c *predictCommand) run(path string) error {
	if err := checkOut(c.out, path, c.data.path); err != nil {
		return err
	}
	fit, err := loadRegression(path)
	if err != nil {
		return err
	}
	r := fit.regression
	c.data.missing = slices.Concat(c.data.missing, r.MissingMarks)
	var coded rows
	err = c.data.readTable(r.Encoding.Predictors(), func(t *table.Table) error {
		design, err := r.Encoding.NewRows(t, c.options.NewLevels)
		if err == nil {
			coded = newRows(t, design)
		}
		return err
	})
	if err != nil {
		return err
	}
	c.options.Level = float64(c.level)
	complete, err := glm.Predict(fit.Posterior, r.Family, coded.data(r.Encoding), &c.options)
	if err != nil {
		return coded.locate(err, r.Encoding, &c.data)
	}
	notePredictions(r, coded)

	none := number(math.NaN())
	predictions := make([]prediction, len(coded.lines))
	for row := range predictions {
		predictions[row] = prediction{row + 1, none, none, none, none, none, none}
	}
	for i, row := range coded.Rows {
		p := complete[i]
		predictions[row] = prediction{row + 1, number(p.Mean), number(p.SD), number(p.Lower), number(p.Upper),
			number(p.PredictiveLower), number(p.PredictiveUpper)}
	}
	err = writeOut(c.out, func(w io.Writer) error {
		if c.format == "csv" {
			return writePredictions(w, predictions)
		}
		return writeJSON(w, struct {
			Response    string       `json:"response"`
			Level       level        `json:"level"`
			Predictions []prediction `json:"predictions"`
			Verdict     jsonVerdict  `json:"verdict"`
		}{r.Encoding.Response[0].Name(), c.level, predictions, newJSONVerdict(fit.Verdict())})
	})
	if err != nil {
		return err
	}
	return fit.warn()
}

// notePredictions says what the numbers stand for, where the columns' names do not.
func notePredictions(r *regression, coded rows) {
	switch response := r.Encoding.Response[0]; {
	case len(response.Levels) == 2:
		notef("the mean is the probability that %q is %q", response.Column, response.Levels[1])
	case response.Function != "":
		notef("the predictions are of %q, on that scale", response.Name())
	case r.Family == glm.Binomial && coded.Trials == nil:
		notef("the predictions are for one trial, so the mean is a probability")
	}
	if coded.dropped() > 0 {
		notef("%s", describeDropped(coded.dropped(), "without a prediction", coded.Gaps))
	}
}

// describeDropped gives the count of incomplete rows, their fate, and the columns at fault.
func describeDropped(count int, fate string, gaps []formula.Gap) string {
	const most = 5
	gaps = slices.SortedStableFunc(slices.Values(gaps), func(a, b formula.Gap) int { return b.Rows - a.Rows })
	var columns []string
	for _, gap := range gaps[:min(len(gaps), most)] {
		columns = append(columns, fmt.Sprintf("%d in %s", gap.Rows, gap.Column))
	}
	if len(gaps) > most {
		columns = append(columns, "and in "+table.Count(len(gaps)-most, "other column"))
	}
	return fmt.Sprintf("%s %s for missing values (%s)", table.Count(count, "row"), fate, strings.Join(columns, ", "))
}

func writePredictions(w io.Writer, predictions []prediction) error {
	out := bufio.NewWriter(w)
	out.WriteString("row,mean,sd,lower,upper,predictive_lower,predictive_upper\n")
	var line []byte
	for _, p := range predictions {
		line = strconv.AppendInt(line[:0], int64(p.Row), 10)
		for _, value := range [...]number{p.Mean, p.SD, p.Lower, p.Upper, p.PredictiveLower, p.PredictiveUpper} {
			if line = append(line, ','); math.IsNaN(float64(value)) {
				line = append(line, "NA"...)
			} else {
				line = strconv.AppendFloat(line, float64(value), 'g', -1, 64)
			}
		}
		line = append(line, '\n')
		out.Write(line) // Flush reports any error
	}
	return out.Flush()
}
