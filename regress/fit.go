package regress

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress/internal/formula"
)

// Fit is a fitted regression. Its posterior gives the summary, the draws and the verdict,
// and saves the whole fit: the columns' names and levels, and what was learned from them, but no rows.
type Fit struct {
	*posterior.Posterior
	section *section
}

// Load reads a fit that was saved by this package or by the command, in this release or an earlier one.
func Load(r io.Reader) (*Fit, error) {
	p, err := posterior.Load(r, nil)
	if err != nil {
		return nil, asError(InvalidFit, err, nil)
	}
	return FromPosterior(p)
}

// FromPosterior returns the regression that a posterior carries, as one from [posterior.LoadFile] may.
func FromPosterior(p *posterior.Posterior) (*Fit, error) {
	if p == nil {
		return nil, asError(InvalidFit, ErrNoRegression, nil)
	}
	s, err := decodeSection(p.Extra())
	if err != nil {
		return nil, err
	}
	return &Fit{p, s}, nil
}

// Model returns the fit's model on the table that it was fitted to, so that [Model.Fit] continues it.
// The table may have been saved again in another form, but no value may have changed and no row moved.
func (f *Fit) Model(t *Table) (*Model, error) {
	c, err := f.fittedRows(t)
	if err != nil {
		return nil, err
	}
	s := *f.section
	s.Marks = c.table.Marks()
	m, err := s.newModel(c)
	if err == nil {
		m.earlier = f.Posterior
	}
	return m, err
}

// fittedRows codes the table that was fitted, and checks that it is.
func (f *Fit) fittedRows(t *Table) (coded, error) {
	s := f.section
	view, err := t.view(s.Marks)
	if err != nil {
		return coded{}, err
	}
	const differ = "these are not the data that were fitted"
	design, err := s.Encoding.Observed(view)
	switch {
	case err != nil:
	case len(design.Rows) != s.Data.RowsUsed:
		err = fmt.Errorf("%s: there are %s, not %d", differ, text.Count(len(design.Rows), "complete row"), s.Data.RowsUsed)
	case design.Hash != s.Data.SHA256:
		err = fmt.Errorf("%s: a value or the order of the rows has changed", differ)
	default:
		return s.code(view, design), nil
	}
	return coded{}, asError(DifferentData, err, view)
}

// Description says what was fitted.
type Description struct {
	Formula, Family, Link string
	// Response is its name. Classes holds its labels in order, if it has any: of two, the second counts as 1.
	Response string
	Classes  []string
	// Columns lists those that the formula reads. Weights and Trials name the columns that hold them, if any do.
	Columns         []string
	Weights, Trials string
	// Baselines lists the factors whose first level has no coefficient, as in "arm = control".
	Baselines []string
	// Blocks lists the parameters that come in numbers: the effects of each group, and each smooth's coefficients.
	Blocks []Block
	Priors []Prior
	// Conflicts has a sentence for each prior that overrules the data.
	Conflicts []string
	Data      Data
}

// Block is a set of parameters, each named Stem[label] for one of Labels.
type Block struct {
	// Group names the grouping whose levels the Labels are. It is empty for a smooth.
	Group, Stem string
	Labels      []string
}

// Prior is the prior that a parameter had. Note qualifies it, and is often empty.
type Prior struct {
	Name  string `json:"name"`
	Prior string `json:"prior"`
	Note  string `json:"note,omitempty"`
}

// Data describes the rows that were fitted.
type Data struct {
	RowsUsed    int  `json:"rows_used"`
	RowsDropped int  `json:"rows_dropped"`
	Missing     Gaps `json:"missing"`
	// RowsCensored counts those of the rows used whose response is only a lower bound.
	RowsCensored int `json:"rows_censored,omitempty"`
	// SHA256 is a hash of the values that the model used, in hexadecimal.
	SHA256 string `json:"sha256"`
}

// Gaps counts, for each column that has any, the rows in which it is missing.
type Gaps []struct {
	Column string `json:"column"`
	Rows   int    `json:"rows"`
}

func gapsOf(d *formula.Design) Gaps {
	gaps := make(Gaps, len(d.Gaps))
	for k, gap := range d.Gaps {
		gaps[k] = gap
	}
	return gaps
}

// String lists the worst few, as in "3 in dose, 1 in age".
func (g Gaps) String() string {
	const most = 5
	var gaps []formula.Gap
	for _, gap := range g {
		gaps = append(gaps, gap)
	}
	slices.SortStableFunc(gaps, func(a, b formula.Gap) int { return b.Rows - a.Rows })
	var columns []string
	for _, gap := range gaps[:min(len(gaps), most)] {
		columns = append(columns, fmt.Sprintf("%d in %s", gap.Rows, gap.Column))
	}
	if len(gaps) > most {
		columns = append(columns, "and in "+text.Count(len(gaps)-most, "other column"))
	}
	return strings.Join(columns, ", ")
}

// Describe says what was fitted.
func (f *Fit) Describe() Description {
	s, e := f.section, f.section.Encoding
	d := Description{
		Formula: s.Formula, Family: s.Family, Link: string(s.link()), Response: e.Response[0].Name(), Classes: slices.Clone(e.Response[0].Levels),
		Columns: e.Columns(), Weights: e.Weights, Trials: e.Trials, Priors: slices.Clone(s.Priors), Conflicts: slices.Clone(s.Conflicts), Data: s.Data,
	}
	d.Data.Missing = slices.Clone(d.Data.Missing)
	for i, v := range e.Variables {
		if e.HasBaseline(i) {
			d.Baselines = append(d.Baselines, v.Name()+" = "+v.Levels[0])
		}
	}
	r := s.outline()
	for _, prefix := range r.Prefixes() {
		for _, v := range e.Smooths {
			d.Blocks = append(d.Blocks, Block{"", prefix + v.Name(), glmm.SmoothLabels(v.Smooth.Columns)})
		}
		for k, g := range r.Groups {
			for _, stem := range g.Effects() {
				d.Blocks = append(d.Blocks, Block{g.Name, prefix + stem, slices.Clone(e.Groups[k].Levels)})
			}
		}
	}
	return d
}
