package main

import (
	"bufio"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress"
)

type predictCommand struct {
	flags       *pflag.FlagSet
	data        dataFlags
	format, out string
	level       level
	draws       int
	options     regress.PredictOptions
}

func definePredict(flags *pflag.FlagSet) func() error {
	c := &predictCommand{flags: flags}
	c.data.definePath(flags)
	flags.StringVar(&c.out, "out", "", "write to this `FILE` (default: standard output)")
	choiceVar(flags, &c.format, "format", "the form of the predictions", "csv", "json")
	levelVar(flags, &c.level)
	flags.BoolVar(&c.options.NewGroups, "new-groups", false, "accept groups that were not fitted, and draw their effects afresh")
	flags.BoolVar(&c.options.Population, "population", false, "set the groups' effects to zero, so that their columns are not needed")
	flags.IntVar(&c.draws, "draws", 0, "write `N` draws of each row's mean and of a new observation, in place of their summary")
	seedVar(flags, &c.options.Seed)
	c.data.defineLayout(flags)
	return c.run
}

func (c *predictCommand) run() error {
	path := c.flags.Arg(0)
	if c.flags.Changed("draws") && (c.format != "csv" || c.flags.Changed("level")) {
		return usagef("--draws writes CSV, and no intervals")
	}
	if err := checkOut(c.out, path, c.data.path); err != nil {
		return err
	}
	fit, t, err := loadWithData(path, &c.data)
	if err != nil {
		return err
	}
	write := c.summaries
	if c.flags.Changed("draws") {
		write = c.eachDraw
	}
	if err := write(fit, t); err != nil {
		return err
	}
	return fit.warn()
}

// loadWithData loads a regression, and reads the table that the flags name for it.
func loadWithData(path string, data *dataFlags) (savedFit, *regress.Table, error) {
	fit, err := loadRegression(path)
	if err != nil {
		return fit, nil, err
	}
	t, err := data.read(fit.about.Columns)
	return fit, t, err
}

// jsonPrediction is one row of --format json.
type jsonPrediction struct {
	Row             int    `json:"row"`
	Class           string `json:"class,omitempty"`
	Mean            number `json:"mean"`
	SD              number `json:"sd"`
	Lower           number `json:"lower"`
	Upper           number `json:"upper"`
	PredictiveLower number `json:"predictive_lower"`
	PredictiveUpper number `json:"predictive_upper"`
	Median          number `json:"median"`
	Unstable        bool   `json:"unstable,omitempty"`
}

func (c *predictCommand) summaries(fit savedFit, t *regress.Table) error {
	c.options.Level = float64(c.level)
	predictions, notes, err := fit.regression.Predict(t, &c.options)
	if err != nil {
		return c.data.explain(err)
	}
	printNotes(notes)
	unstable := 0
	for _, p := range predictions {
		if p.Unstable {
			unstable++
		}
	}
	if unstable > 0 {
		notef("the mean and sd hang on a far tail and may not exist in %s, marked as unstable; read the median and the intervals",
			text.Count(unstable, "row"))
	}
	return writeOut(c.out, func(w io.Writer) error {
		if c.format == "csv" {
			return writePredictions(w, predictions, unstable > 0)
		}
		rows := make([]jsonPrediction, len(predictions))
		for i, p := range predictions {
			rows[i] = jsonPrediction{p.Row, p.Class, number(p.Mean), number(p.SD), number(p.Lower), number(p.Upper),
				number(p.PredictiveLower), number(p.PredictiveUpper), number(p.Median), p.Unstable}
		}
		return writeJSON(w, struct {
			Response    string           `json:"response"`
			Level       level            `json:"level"`
			Predictions []jsonPrediction `json:"predictions"`
			Verdict     jsonVerdict      `json:"verdict"`
		}{fit.about.Response, c.level, rows, newJSONVerdict(fit.Verdict())})
	})
}

func writePredictions(w io.Writer, predictions []regress.Prediction, marked bool) error {
	header := "row,mean,sd,lower,upper,predictive_lower,predictive_upper"
	if predictions[0].Class != "" {
		header = "row,class" + header[len("row"):]
	}
	if marked {
		header += ",median,unstable"
	}
	out := bufio.NewWriter(w)
	out.WriteString(header + "\n")
	var line []byte
	for _, p := range predictions {
		if line = strconv.AppendInt(line[:0], int64(p.Row), 10); p.Class != "" {
			line = append(line, ","+labelCell(p.Class)...)
		}
		line = appendCells(line, p.Mean, p.SD, p.Lower, p.Upper, p.PredictiveLower, p.PredictiveUpper)
		if marked && p.Unstable {
			line = appendCells(line, p.Median, 1)
		} else if marked {
			line = appendCells(line, p.Median, 0)
		}
		line = append(line, '\n')
		out.Write(line) // Flush reports any error
	}
	return out.Flush()
}

func (c *predictCommand) eachDraw(fit savedFit, t *regress.Table) error {
	means, observations, notes, err := fit.regression.PredictDraws(t, c.draws, &c.options)
	if err != nil {
		return c.data.explain(err)
	}
	printNotes(notes)
	var classes []string
	if means.RawMatrix().Cols > observations.RawMatrix().Cols {
		classes = fit.about.Classes
	}
	return writeOut(c.out, func(w io.Writer) error { return writePredictionDraws(w, means, observations, classes) })
}

// writePredictionDraws writes a line for each draw of each row, or of each of its classes.
func writePredictionDraws(w io.Writer, means, observations *mat.Dense, classes []string) error {
	header, cells := "row,draw,mean,observation\n", []string{""}
	if classes != nil {
		header, cells = "row,draw,class,mean,observation\n", slices.Clone(classes)
		for k, class := range classes {
			cells[k] = "," + labelCell(class)
		}
	}
	out := bufio.NewWriter(w)
	out.WriteString(header)
	var line []byte
	draws, rows := observations.Dims()
	for row := range rows {
		for s := range draws {
			for k, cell := range cells {
				observation := observations.At(s, row)
				if classes != nil && !math.IsNaN(observation) {
					observation = 1 - min(math.Abs(observation-float64(k)), 1) // 1 for the class that was drawn
				}
				line = strconv.AppendInt(append(strconv.AppendInt(line[:0], int64(row+1), 10), ','), int64(s+1), 10)
				line = append(appendCells(append(line, cell...), means.At(s, row*len(cells)+k), observation), '\n')
				out.Write(line) // Flush reports any error
			}
		}
	}
	return out.Flush()
}
