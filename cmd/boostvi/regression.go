package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/formula"
	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
)

const (
	regressionFormat = "boostvi regression"
	// regressionVersion rises only when an older program would misread the section. New fields do not raise it.
	regressionVersion = 1
)

// regression is the command's section of a saved fit: what the later commands need in place of the data.
type regression struct {
	Format   string            `json:"format"`
	Version  int               `json:"version"`
	Formula  string            `json:"formula"`
	Family   glm.Family        `json:"family"`
	Encoding *formula.Encoding `json:"encoding"`
	// CoefficientPrior and GivenPriors are those asked for, and Priors all that applied.
	CoefficientPrior string            `json:"coefficient_prior,omitempty"`
	GivenPriors      map[string]string `json:"given_priors,omitempty"`
	Priors           []priorRecord     `json:"priors"`
	// MissingMarks are the values of --missing, which hold for later tables too.
	MissingMarks []string   `json:"missing_marks,omitempty"`
	Data         dataRecord `json:"data"`
	Method       method     `json:"method"`
}

type priorRecord struct {
	Name  string `json:"name"`
	Prior string `json:"prior"`
	Note  string `json:"note,omitempty"`
}

type dataRecord struct {
	RowsUsed    int           `json:"rows_used"`
	RowsDropped int           `json:"rows_dropped"`
	Missing     []formula.Gap `json:"missing"`
	SHA256      string        `json:"sha256"`
}

// savedFit is a posterior with the regression that it belongs to.
type savedFit struct {
	*posterior.Posterior
	regression *regression
}

func loadFit(path string) (savedFit, error) {
	file, err := os.Open(path)
	if err != nil {
		return savedFit{}, fmt.Errorf("%s: %w", path, withoutPath(err))
	}
	defer file.Close()
	p, err := posterior.Load(file, nil)
	if err != nil {
		return savedFit{}, fmt.Errorf("%s: %w", path, err)
	}
	r, err := decodeRegression(p.Extra())
	if err != nil {
		return savedFit{}, fmt.Errorf("%s: %w", path, err)
	}
	return savedFit{p, r}, nil
}

// decodeRegression returns nil for a fit that another program saved, which can
// still be summarised, sampled and plotted.
func decodeRegression(extra json.RawMessage) (*regression, error) {
	var head struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	err := json.Unmarshal(extra, &head)
	if head.Format != regressionFormat {
		return nil, nil
	}
	if head.Version > regressionVersion {
		return nil, fmt.Errorf("the regression is saved in version %d, and this boostvi reads up to %d; install a newer one",
			head.Version, regressionVersion)
	}
	r := new(regression)
	if err == nil {
		err = json.Unmarshal(extra, r)
	}
	if err == nil && (r.Version < 1 || r.Encoding == nil || !slices.Contains(glm.Families(), r.Family)) {
		err = errors.New("it lacks a version, an encoding or a known family")
	}
	if err == nil {
		err = r.Encoding.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("the saved regression is damaged: %w", err)
	}
	return r, nil
}

// loadRegression is loadFit for the commands that need the formula.
func loadRegression(path string) (savedFit, error) {
	fit, err := loadFit(path)
	if err == nil && fit.regression == nil {
		err = fmt.Errorf("%s was not saved by boostvi fit, so it has no formula", path)
	}
	return fit, err
}

func (f savedFit) save(path string) error {
	section, err := json.Marshal(f.regression)
	if err != nil {
		return err
	}
	return f.WithExtra(section).SaveFile(path)
}

// warn ends a command that has used the fit, and says so if it should not be trusted.
func (f savedFit) warn() error {
	verdict := f.Verdict()
	if verdict.Grade.Trustworthy() {
		return nil
	}
	fmt.Fprintf(os.Stderr, "warning: the fit is %s. %s\n", table.Clean(string(verdict.Grade)), table.Clean(verdict.Message))
	return errUntrustworthy
}

// rows are the complete rows of a table, coded for a regression.
type rows struct {
	*formula.Design
	// lines holds the line of the file for every row of the table, complete or not.
	lines []int
}

func newRows(t *table.Table, d *formula.Design) rows {
	lines := make([]int, t.Rows())
	for row := range lines {
		lines[row] = t.Line(row)
	}
	return rows{d, lines}
}

func (r rows) dropped() int { return len(r.lines) - len(r.Rows) }

func (r rows) data(e *formula.Encoding) glm.Data {
	data := glm.Data{Names: e.Names(), Y: r.Y, Trials: r.Trials, Offset: r.Offset, Weights: r.Weights}
	if r.Y == nil {
		data.Y = make([]float64, len(r.Rows)) // to count the rows by
	}
	if r.Width > 0 {
		data.X = mat.NewDense(len(r.Rows), r.Width, r.X)
	}
	for k, group := range e.Groups {
		labels := make([]string, len(r.Rows))
		for i, level := range r.Groups[k] {
			if level != formula.NewLevel { // which stays empty, as no fitted label is
				labels[i] = group.Levels[level]
			}
		}
		data.Groups = append(data.Groups, glm.Group{Name: group.Column, Labels: labels})
	}
	return data
}

// locate rewrites a model's complaint about a value in terms of the file's lines and columns.
func (r rows) locate(err error, e *formula.Encoding, source *dataFlags) error {
	var bad *glm.DataError
	if !errors.As(err, &bad) {
		return err
	}
	column := bad.Column
	switch {
	case column == "y":
		column = e.Response[0].Column
	case column == "weights":
		column = e.Weights
	case column == "trials" && e.Trials != "":
		column = e.Trials
	case column == "trials":
		column = e.Response[len(e.Response)-1].Column
	}
	return source.inFile(fmt.Errorf("line %d, column %q: %s", r.lines[r.Rows[bad.Row]], column, bad.Reason))
}
