package glm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// Predictor predicts one row at a time, for a service. A row costs no allocation, and the same time for
// any number of levels or of sparse columns. It is immutable and safe for concurrent use.
type Predictor struct {
	server    *glmm.Server
	verdict   vi.Verdict
	dense     int
	levels    []map[string]int
	newLevels bool
}

// Row is one row of [Data], with the columns and groups in their fitted order.
type Row struct {
	X []float64
	// J and Values are its entries in the sparse columns. Nil Values are ones.
	J      []int
	Values []float64
	// Labels has one label for each group.
	Labels []string
	// Trials of zero stand for one.
	Offset, Trials float64
}

// outline is what a compact fit keeps of its model. docs/format.md describes it.
type outline struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Family  Family   `json:"family"`
	Columns []string `json:"columns"`
	Dense   int      `json:"dense"`
	Groups  []string `json:"groups"`
}

const (
	outlineFormat  = "boostvi glm"
	outlineVersion = 1
)

func outlineOf(r *glmm.Regression) outline {
	flat, _ := r.Flattened(nil)
	o := outline{outlineFormat, outlineVersion, Family(r.Family.Name), flat.Names, len(r.Names), nil}
	for _, g := range r.Groups {
		o.Groups = append(o.Groups, g.Name)
	}
	return o
}

// Compact returns [posterior.Posterior.Compact] of a fit of the model, with the family, the columns
// and the groups as its Extra, which is all that [NewPredictor] needs.
func (m *Model) Compact(fit *posterior.Posterior, draws int) (*posterior.Compact, error) {
	if fit == nil {
		return nil, errors.New("glm: the posterior is nil")
	}
	if err := fit.CheckTarget(m); err != nil {
		return nil, err
	}
	extra, err := json.Marshal(outlineOf(m.inner.Outline()))
	if err != nil {
		return nil, err
	}
	return fit.WithExtra(extra).Compact(draws)
}

// NewPredictor prepares what [Model.Compact] returned for predictions. The options may be nil, and their Workers are not used.
func NewPredictor(fit *posterior.Compact, options *PredictOptions) (*Predictor, error) {
	var o outline
	if fit == nil {
		return nil, errors.New("glm: the fit is nil")
	}
	switch err := json.Unmarshal(fit.Extra(), &o); {
	case o.Format != outlineFormat:
		return nil, errors.New("glm: the fit does not say what was fitted; make it with Model.Compact")
	case o.Version > outlineVersion:
		return nil, fmt.Errorf("glm: the model is saved in version %d, and this boostvi reads up to %d; install a newer one", o.Version, outlineVersion)
	case err != nil || o.Family.check() != nil || o.Dense < 0 || o.Dense > len(o.Columns):
		return nil, errors.New("glm: the saved model is damaged")
	}
	return o.predictor(fit, *cmp.Or(options, new(PredictOptions)))
}

func (o outline) predictor(fit *posterior.Compact, options PredictOptions) (*Predictor, error) {
	data := Data{Names: o.Columns}
	for _, name := range o.Groups {
		data.Groups = append(data.Groups, Group{Name: name})
	}
	r := data.regression(o.Family)
	flat, levels := r.Flattened(fit.Names())
	server, err := glmm.NewServer(flat, fit, glmm.ServeOptions{Level: options.Level, Seed: options.Seed, Levels: levels})
	if err != nil {
		return nil, exported(err)
	}
	p := &Predictor{server: server, verdict: fit.Verdict(), dense: o.Dense, newLevels: options.NewLevels}
	for _, labels := range levels {
		places := make(map[string]int, len(labels))
		for level, label := range labels {
			places[label] = level
		}
		p.levels = append(p.levels, places)
	}
	return p, nil
}

// Verdict says whether to trust the fit.
func (p *Predictor) Verdict() vi.Verdict { return p.verdict }

// Mean returns the posterior mean of the expected response. It is much quicker than [Predictor.Predict].
// unstable says that it hangs on a far tail, and may not exist.
func (p *Predictor) Mean(row Row) (mean float64, unstable bool, err error) {
	point := p.server.Borrow()
	if mean, err = math.NaN(), p.code(point, &row); err == nil {
		mean, unstable, err = p.server.Mean(point)
	}
	p.server.Return(point)
	return mean, unstable, exported(err)
}

// Predict returns what the function [Predict] gives for this one row, to within Monte Carlo error.
func (p *Predictor) Predict(row Row) (Prediction, error) {
	prediction, err := p.predict(&row, cmp.Or(row.Trials, 1))
	return prediction, exported(err)
}

func (p *Predictor) predict(row *Row, trials float64) (Prediction, error) {
	point := p.server.Borrow()
	defer p.server.Return(point)
	if err := p.code(point, row); err != nil {
		return Prediction{}, err
	}
	point.Trials = trials
	prediction, err := p.server.Predict(point)
	return Prediction(prediction), err
}

// Draw returns the expected response under one draw from the posterior, as Thompson sampling needs. A decision is any number,
// such as a request's. All the rows of one decision get the same draw of the parameters, and other decisions get unrelated ones.
func (p *Predictor) Draw(row Row, decision uint64) (value float64, err error) {
	point := p.server.Borrow()
	if value, err = math.NaN(), p.code(point, &row); err == nil {
		value, err = p.server.Draw(point, decision)
	}
	p.server.Return(point)
	return value, exported(err)
}

func (p *Predictor) code(point *glmm.Point, row *Row) error {
	names := p.server.Names
	switch point.Offset, point.Trials = row.Offset, cmp.Or(row.Trials, 1); {
	case len(row.X) != p.dense || len(row.Labels) != len(p.levels):
		return fmt.Errorf("the row has %s and %s, and the fit %d and %d", text.Count(len(row.X), "column"), text.Count(len(row.Labels), "label"), p.dense, len(p.levels))
	case row.Values != nil && len(row.Values) != len(row.J):
		return fmt.Errorf("the row has %d sparse columns and %d values", len(row.J), len(row.Values))
	case row.Trials != 0 && p.server.Family.Support != family.Successes:
		return fmt.Errorf("trials are for the binomial family, not the %s", p.server.Family.Name)
	case !family.IsCount(row.Trials) || math.IsInf(row.Trials, 0):
		return &glmm.DataError{Column: glmm.Trials, Reason: fmt.Sprintf("%g is not a count", row.Trials)}
	case !dense.Finite(row.Offset):
		return notFinite(glmm.Offset, row.Offset)
	}
	for j, value := range row.X {
		point.Entries = append(point.Entries, glmm.Entry{Column: j, Value: value})
	}
	for k, j := range row.J {
		entry := glmm.Entry{Column: p.dense + j, Value: 1}
		if j < 0 || j >= len(names)-p.dense {
			return fmt.Errorf("the row has an entry in sparse column %d, and the fit has %d of them, counting from 0", j, len(names)-p.dense)
		} else if row.Values != nil {
			entry.Value = row.Values[k]
		}
		point.Entries = append(point.Entries, entry)
	}
	for _, e := range point.Entries {
		if !dense.Finite(e.Value) {
			return notFinite(names[e.Column], e.Value)
		}
	}
	for k, label := range row.Labels {
		level, known := p.levels[k][label]
		if point.Groups[k].Level = level; known {
			continue
		} else if !p.newLevels {
			return &glmm.DataError{Column: p.server.Groups[k].Name, Reason: "the level " + strconv.Quote(label) + " was not in the fitted data"}
		}
		point.Groups[k].Level, point.Groups[k].Key = glmm.NewLevel, glmm.KeyOf(label)
	}
	return nil
}

func notFinite(column string, value float64) error {
	return &glmm.DataError{Column: column, Reason: fmt.Sprintf("%g is not a finite number", value)}
}

// predictSparse is [Predict] for rows with sparse columns, which may be too many to gather the draws of.
func predictSparse(fit *posterior.Posterior, r glmm.Regression, options PredictOptions) ([]Prediction, error) {
	count, err := r.CheckRows()
	if err != nil {
		return nil, exported(err)
	}
	compact, err := fit.Compact(glmm.SummaryDraws)
	if err != nil {
		return nil, err
	}
	p, err := outlineOf(&r).predictor(compact, options)
	if err != nil {
		return nil, err
	}
	entries := make([][]int, count)
	for k, i := range r.Sparse.I {
		entries[i] = append(entries[i], k)
	}
	predictions, row := make([]Prediction, count), Row{Labels: make([]string, len(r.Groups))}
	for i := range predictions {
		if len(r.Names) > 0 {
			row.X = r.X.RawRowView(i)
		}
		row.J, row.Values = row.J[:0], row.Values[:0]
		for _, k := range entries[i] {
			if row.J = append(row.J, r.Sparse.J[k]); r.Sparse.Values != nil {
				row.Values = append(row.Values, r.Sparse.Values[k])
			}
		}
		for k, g := range r.Groups {
			row.Labels[k] = g.Labels[i]
		}
		trials := 1.0
		if r.Trials != nil {
			trials = r.Trials[i]
		}
		if r.Offset != nil {
			row.Offset = r.Offset[i]
		}
		if predictions[i], err = p.predict(&row, trials); err == glmm.ErrOverflow {
			return nil, &DataError{i, glmm.Response, err.Error()}
		} else if bad := new(glmm.DataError); errors.As(err, &bad) {
			return nil, &DataError{i, bad.Column, bad.Reason}
		} else if err != nil {
			return nil, exported(err)
		}
	}
	return predictions, nil
}
