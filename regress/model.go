package regress

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress/internal/formula"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// Model is a regression with its rows, ready to be fitted.
type Model struct {
	section *section
	target  *glmm.Model
	notes   []Note
	// earlier is the fit to continue, or nil.
	earlier *posterior.Posterior
}

// New ties a regression to a table. Rows that lack a value which the model needs are dropped.
func New(spec Spec, t *Table) (*Model, error) {
	parsed, s, err := spec.parse()
	if err != nil {
		return nil, err
	}
	view, err := t.view(table.Marks{})
	if err != nil {
		return nil, err
	}
	encoding, design, err := parsed.Learn(view, spec.options(s))
	if err != nil {
		return nil, asError(InvalidData, err, view)
	}
	s.Encoding, s.Marks = encoding, view.Marks()
	s.Data = Data{RowsUsed: len(design.Rows), RowsDropped: design.Dropped, Missing: gapsOf(design), SHA256: design.Hash}
	for _, censored := range design.Censored {
		if censored {
			s.Data.RowsCensored++
		}
	}
	if err := s.settleFamily(view, design, spec.Family != ""); err != nil {
		return nil, asError(InvalidData, err, view)
	}
	return s.newModel(s.code(view, design))
}

// options returns what the formula needs of a spec, given the section that parse returned.
func (s Spec) options(parsed *section) formula.Options {
	support := parsed.family().Support
	return formula.Options{
		Weights: s.Weights, Trials: s.Trials, Levels: s.Levels, Baselines: s.Baselines,
		Classes: support.HasClasses(), Ordered: support == family.OrderedClasses,
	}
}

// settleFamily matches the family to the form of the response. As in R, binomial without trials means 0 or 1.
func (s *section) settleFamily(t *table.Table, d *formula.Design, given bool) error {
	response, support := s.Encoding.Response[0], s.family().Support
	binary := !slices.ContainsFunc(d.Y, func(y float64) bool { return y != 0 && y != 1 })
	switch {
	case support == family.Successes && d.Trials == nil && binary:
		s.Family = "bernoulli"
	case support == family.Successes && d.Trials == nil:
		return table.Remarkf("%q is not all 0 or 1, so the binomial family needs cbind(successes, failures) as the response, or a column of trials",
			response.Name()).Suggest("Trials", "")
	case len(response.Levels) > 0 && support != family.Binary && !support.HasClasses():
		return table.Remarkf("the response %q holds the labels %q and %q, so it needs the bernoulli family",
			response.Column, response.Levels[0], response.Levels[1]).Suggest("Family", "bernoulli")
	case binary && !given && support == family.Reals:
		t.Note(table.Remarkf("%q is all 0 or 1, but the default family is gaussian; a logistic regression needs the bernoulli family",
			response.Name()).Suggest("Family", "bernoulli"))
	}
	return nil
}

func (s *section) newModel(c coded) (*Model, error) {
	if err := s.setPriors(c.Regression); err != nil {
		return nil, asError(InvalidFit, err, nil) // those of a Spec have been read before
	}
	c.Margins = s.Encoding.Margins()
	target, err := glmm.New(*c.Regression)
	if err != nil {
		return nil, c.explain(err)
	}
	if repeated := target.Repeated(); repeated != nil {
		c.table.Notef("the data cannot tell %s from the earlier terms, so those coefficients rest on their priors; "+
			"look for a constant or repeated column, or a pair of levels with no rows", listed(repeated))
	}
	return &Model{section: s, target: target, notes: notesOf(c.table)}, nil
}

// Names lists the parameters, in the order of a fit's.
func (m *Model) Names() []string { return m.target.Names() }

// Notes returns what was assumed about the table, and any doubts about it.
func (m *Model) Notes() []Note { return slices.Clone(m.notes) }

// Fit fits the model or, if it came from [Fit.Model], continues that fit. The settings may be nil.
// Read the fit's Verdict, and the Conflicts of its [Description], before its numbers.
func (m *Model) Fit(ctx context.Context, settings *boost.Settings) (*Fit, error) {
	var result *boost.Result
	var err error
	if m.earlier != nil {
		result, err = m.earlier.Resume(ctx, m.target, settings)
	} else {
		result, err = boost.Fit(ctx, m.target, settings)
	}
	if err != nil {
		return nil, err
	}
	p, err := posterior.New(result, m.target)
	if err != nil {
		return nil, err
	}
	s := *m.section
	s.Priors = nil
	for _, prior := range m.target.Priors() { // only now, since a resumed model has the saved fit's
		s.Priors = append(s.Priors, Prior{prior.Name, prior.Prior.String(), prior.Note})
	}
	if s.Conflicts, err = m.target.Conflicts(p); err != nil {
		return nil, err
	}
	extra, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return &Fit{p.WithExtra(extra), &s}, nil
}
