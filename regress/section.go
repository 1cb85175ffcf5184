package regress

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/regress/internal/formula"
	"github.com/boostvi/boostvi/regress/internal/table"
)

const (
	sectionFormat = "boostvi regression"
	// sectionVersion rises only when an older program would misread the section. New fields do not raise it.
	sectionVersion = 2
)

// section is the regression's part of a saved fit: what is needed in place of the data. docs/format.md describes it.
type section struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Formula string `json:"formula"`
	Family  string `json:"family"`
	// Link is empty in version 1, which had only the defaults.
	Link     string            `json:"link,omitempty"`
	Encoding *formula.Encoding `json:"encoding"`
	// CoefficientPrior and GivenPriors are those asked for, and Priors all that applied.
	CoefficientPrior string            `json:"coefficient_prior,omitempty"`
	GivenPriors      map[string]string `json:"given_priors,omitempty"`
	Priors           []Prior           `json:"priors"`
	Conflicts        []string          `json:"conflicts,omitempty"`
	table.Marks
	Data Data `json:"data"`
	// Method is the command's record of its settings.
	Method json.RawMessage `json:"method,omitempty"`
}

// ErrNoRegression is wrapped by the error for a posterior that was not fitted by this package.
var ErrNoRegression = errors.New("the fit was not made from a formula")

func decodeSection(extra json.RawMessage) (*section, error) {
	var head struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	err := json.Unmarshal(extra, &head)
	if head.Format != sectionFormat {
		return nil, asError(InvalidFit, ErrNoRegression, nil)
	}
	if head.Version > sectionVersion {
		return nil, errorf(InvalidFit, "the regression is saved in version %d, and this boostvi reads up to %d; install a newer one",
			head.Version, sectionVersion)
	}
	s := new(section)
	if err == nil {
		err = json.Unmarshal(extra, s)
	}
	if f := s.family(); err == nil && (s.Version < 1 || s.Encoding == nil || f == nil || !slices.Contains(f.Links, s.link())) {
		err = errors.New("it lacks a version, an encoding, or a known family and link")
	}
	if err == nil {
		err = s.Encoding.Check()
	}
	if err == nil && s.family().Support.HasClasses() && len(s.Encoding.Response[0].Levels) < 2 {
		err = errors.New("it lacks the response's classes")
	}
	if err != nil {
		return nil, errorf(InvalidFit, "the saved regression is damaged: %w", err)
	}
	return s, nil
}

func (s *section) family() *family.Family { return family.Named(s.Family) }
func (s *section) link() family.Link      { return cmp.Or(family.Link(s.Link), s.family().Links[0]) }

// outline returns the regression without rows or priors.
func (s *section) outline() *glmm.Regression {
	e := s.Encoding
	r := &glmm.Regression{Family: s.family(), Link: s.link(), NoIntercept: !e.Intercept, Names: e.Names(e.Terms)}
	if r.Family.Support.HasClasses() {
		r.Classes = e.Response[0].Levels
	}
	for _, g := range e.Groups {
		r.Groups = append(r.Groups, glmm.Group{Name: g.Column, Names: e.Names(g.Terms), NoIntercept: g.NoIntercept, Uncorrelated: g.Uncorrelated})
	}
	for _, v := range e.Smooths {
		r.Smooths = append(r.Smooths, glmm.Smooth{Name: v.Name()})
	}
	return r
}

// coded is the complete rows of a table, as a regression.
type coded struct {
	*glmm.Regression
	design   *formula.Design
	encoding *formula.Encoding
	table    *table.Table
}

func (s *section) code(t *table.Table, d *formula.Design) coded {
	r := s.outline()
	r.X, r.Y, r.Trials, r.Offset, r.Weights, r.Censored = d.X, d.Y, d.Trials, d.Offset, d.Weights, d.Censored
	if r.Y == nil {
		r.Y = make([]float64, len(d.Rows)) // to count the rows by
	}
	r.Groups = r.Groups[:len(d.Groups)] // none, for the population
	for k, g := range d.Groups {
		r.Groups[k].Labels, r.Groups[k].X = g.Labels, g.X
	}
	for k, x := range d.Smooths {
		r.Smooths[k].X = x
	}
	return coded{r, d, s.Encoding, t}
}

// setPriors gives the regression those that were asked for. The names intercept, sd and cor stand for
// the intercept and for all the groups' sds and correlations, unless a column has taken them.
func (s *section) setPriors(r *glmm.Regression) error {
	named, coefficients, err := s.parsePriors()
	r.Priors, r.Coefficients = named, coefficients
	for _, name := range slices.Sorted(maps.Keys(named)) {
		switch p := named[name]; {
		case slices.Contains(r.Names, name):
		case strings.EqualFold(name, "intercept"):
			delete(named, name)
			named[glmm.Intercept] = p
		case name == "sd" || name == "sd(*)":
			delete(named, name)
			r.GroupSDs = p
		case name == "cor":
			for _, g := range r.Groups {
				if own := "cor(" + g.Name + ")"; !g.Uncorrelated && len(g.Effects()) > 1 {
					delete(named, name)
					named[own] = cmp.Or(named[own], p)
				}
			}
		}
	}
	return err
}

// explain rewrites the model's complaint in terms of the table's rows and columns.
func (c coded) explain(err error) error {
	var bad *glmm.DataError
	switch {
	case errors.As(err, new(glmm.PriorError)):
		return asError(InvalidPrior, err, c.table)
	case !errors.As(err, &bad):
		return asError(InvalidData, err, c.table)
	}
	e, name := c.encoding, bad.Column
	switch {
	case !bad.Part:
	case name == glmm.Weights:
		name = e.Weights
	case name == glmm.Trials:
		name = cmp.Or(e.Trials, e.Response[len(e.Response)-1].Columns()[0])
	case name == glmm.Response && c.design.Y != nil:
		name = e.Response[0].Columns()[0]
	default:
		name = ""
	}
	column, absent := c.table.Find(name)
	if absent != nil {
		column = -1
	}
	return asError(InvalidData, c.table.Errorf(c.design.Rows[bad.Row], column, "%s", bad.Reason), c.table)
}
