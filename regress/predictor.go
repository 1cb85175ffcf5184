package regress

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress/internal/formula"
	"github.com/boostvi/boostvi/regress/internal/table"
	"github.com/boostvi/boostvi/vi"
)

// Predictor predicts one row at a time, for a service. A row costs no allocation, and the same time for
// any number of levels. It is immutable and safe for concurrent use.
type Predictor struct {
	section *section
	verdict vi.Verdict
	coder   *formula.RowCoder
	server  *glmm.Server
}

// Row is the values of one row, in the order of [Predictor.Columns].
type Row struct {
	// Numbers has 1 and 0 for a column of yes and no. Trials that are NaN stand for one.
	Numbers []float64
	Labels  []string
	// Class is the one whose probability is wanted, for an ordinal or categorical response. Otherwise it is empty.
	Class string
}

// Predictor is [NewPredictor] on the fit's default compact form. The options may be nil.
func (f *Fit) Predictor(options *PredictOptions) (*Predictor, error) {
	compact, err := f.Compact(0)
	if err != nil {
		return nil, err
	}
	return NewPredictor(compact, options)
}

// NewPredictor prepares the compact form of a [Fit] for predictions. The options may be nil.
func NewPredictor(fit *posterior.Compact, options *PredictOptions) (*Predictor, error) {
	o := cmp.Or(options, new(PredictOptions))
	if _, err := glmm.CheckLevel(o.Level); err != nil {
		return nil, asError(InvalidSpec, err, nil)
	}
	if fit == nil {
		return nil, asError(InvalidFit, ErrNoRegression, nil)
	}
	s, err := decodeSection(fit.Extra())
	if err != nil {
		return nil, err
	}
	outline, serve := s.outline(), glmm.ServeOptions{Level: o.Level, Seed: o.Seed, Population: o.Population}
	if o.Population {
		outline.Groups = nil
	}
	for _, g := range s.Encoding.Groups {
		serve.Levels = append(serve.Levels, g.Levels)
	}
	for _, v := range s.Encoding.Smooths {
		serve.SmoothColumns = append(serve.SmoothColumns, v.Smooth.Columns)
	}
	server, err := glmm.NewServer(outline, fit, serve)
	if err != nil {
		return nil, errorf(InvalidFit, "the saved regression is damaged: %w", err)
	}
	return &Predictor{s, fit.Verdict(), s.Encoding.NewRowCoder(formula.Use{NewGroups: o.NewGroups, Population: o.Population}), server}, nil
}

// Verdict says whether to trust the fit.
func (p *Predictor) Verdict() vi.Verdict { return p.verdict }

// Describe says what was fitted.
func (p *Predictor) Describe() Description { return (&Fit{section: p.section}).Describe() }

// Columns returns the names of a [Row]'s numbers and labels. Each list follows the formula's terms, and then
// its smooths, offsets and groups. Any trials come last.
func (p *Predictor) Columns() (numbers, labels []string) {
	return slices.Clone(p.coder.Numbers), slices.Clone(p.coder.Labels)
}

// ReadRow fills a row's numbers and labels from text, such as a URL's query or a line of a file, and reuses their
// memory. cell returns the text of a column, or "" if there is none. A number has a decimal point, or is yes or no.
func (p *Predictor) ReadRow(row *Row, cell func(column string) string) error {
	row.Numbers, row.Labels = row.Numbers[:0], row.Labels[:0]
	for j, column := range p.coder.Numbers {
		written := strings.TrimSpace(cell(column))
		value, ok := readNumber(written)
		switch {
		case written == "" && j == p.coder.Trials:
			value = math.NaN()
		case written == "" || slices.Contains(p.section.Missing, written):
			return cellError(column, "the value is missing")
		case !ok:
			return cellError(column, fmt.Sprintf("%q is not a number", text.Shorten(written)))
		}
		row.Numbers = append(row.Numbers, value)
	}
	for _, column := range p.coder.Labels {
		label := strings.TrimSpace(cell(column))
		if label == "" || slices.Contains(p.section.Missing, label) {
			return cellError(column, "the label is missing")
		}
		row.Labels = append(row.Labels, label)
	}
	return nil
}

func readNumber(written string) (float64, bool) {
	if value, err := strconv.ParseFloat(written, 64); err == nil {
		return value, dense.Finite(value)
	}
	value, ok := table.Value(written)
	return value, ok && !strings.Contains(written, ",")
}

func cellError(column, reason string) error {
	return asError(InvalidData, &table.Remark{Column: column, Text: fmt.Sprintf("column %q: %s", column, reason)}, nil)
}

// Mean returns the posterior mean of the expected response, or of the class's probability. It is much
// quicker than [Predictor.Predict]. unstable says that it hangs on a far tail, and may not exist.
func (p *Predictor) Mean(row Row) (mean float64, unstable bool, err error) {
	point, err := p.code(row)
	if mean = math.NaN(); err == nil {
		mean, unstable, err = p.server.Mean(point)
	}
	p.server.Return(point)
	return mean, unstable, asError(InvalidData, err, nil)
}

// Predict returns what [Fit.Predict] gives for a table of this one row, to within Monte Carlo error.
func (p *Predictor) Predict(row Row) (Prediction, error) {
	point, err := p.code(row)
	defer p.server.Return(point)
	var summary glmm.Prediction
	if err == nil {
		summary, err = p.server.Predict(point)
	}
	if err != nil {
		return Prediction{}, asError(InvalidData, err, nil)
	}
	prediction := Prediction{1, "", estimateOf(summary), summary.PredictiveLower, summary.PredictiveUpper}
	if classes := p.server.Classes; classes != nil {
		prediction.Class = classes[point.Outcome]
	}
	return prediction, nil
}

// Draw returns the expected response under one draw from the posterior, as Thompson sampling needs. A decision is any number,
// such as a request's. All the rows of one decision get the same draw of the parameters, and other decisions get unrelated ones.
func (p *Predictor) Draw(row Row, decision uint64) (value float64, err error) {
	point, err := p.code(row)
	if value = math.NaN(); err == nil {
		value, err = p.server.Draw(point, decision)
	}
	p.server.Return(point)
	return value, asError(InvalidData, err, nil)
}

// code returns a borrowed point, even with an error.
func (p *Predictor) code(row Row) (*glmm.Point, error) {
	point, classes := p.server.Borrow(), p.server.Classes
	switch place := slices.Index(classes, row.Class); {
	case place >= 0:
		point.Outcome = place
	case classes != nil:
		return point, fmt.Errorf("the row's Class must be one of the response's, not %q; %s", strings.Clone(text.Shorten(row.Class)), text.Suggest("", classes))
	case row.Class != "":
		return point, fmt.Errorf("a row has a Class only for an ordinal or categorical response, and this is %s", p.section.Family)
	}
	return point, p.coder.Code(point, row.Numbers, row.Labels)
}
