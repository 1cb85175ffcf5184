// Package glm builds generalised linear models, with offsets, weights and group
// intercepts, as targets to be fitted, and predicts new rows from their posteriors.
//
// Columns may be on any scale. The default priors are weak in the data's own
// units, and the parameters are reported in those units: [Intercept], the columns
// by name, the family's own parameters, each group's sd, and then each group's
// intercepts in order of first appearance. If a column is called sigma, nu or
// dispersion, the family's parameter of that name is written in round brackets.
package glm

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

// response is the name under which a model observes its response.
const response = "y"

// Options changes a model from its defaults.
type Options struct {
	// NoIntercept leaves the intercept out.
	NoIntercept bool
	// Coefficients is the prior of every column's coefficient that Priors does not name.
	Coefficients Prior
	// Priors holds priors by parameter name. One given for [Intercept] applies
	// where all columns are zero; the default applies at their means.
	Priors map[string]Prior
}

// Model is a regression as a [vi.Target]. Its points are working coordinates, in
// which the posterior is near a standard normal; Values maps them to the
// parameters. It is safe for concurrent use.
type Model struct {
	graph  *model.Model
	names  []string
	priors []NamedPrior
}

// New returns the regression of data.Y. Nil options give the defaults. An
// unusable value in the data is reported as a [*DataError].
func New(family Family, data Data, options *Options) (*Model, error) {
	if options == nil {
		options = new(Options)
	}
	s, err := newSpec(family, data, options)
	if err != nil {
		return nil, err
	}
	p, err := fitPilot(s)
	if err != nil {
		return nil, err
	}
	graph, err := buildModel(p)
	if err != nil {
		return nil, err
	}
	return &Model{graph, s.names, s.priors}, nil
}

// Priors returns the prior of every parameter but the groups' intercepts.
func (m *Model) Priors() []NamedPrior { return slices.Clone(m.priors) }

// Dim implements [vi.Target].
func (m *Model) Dim() int { return m.graph.Dim() }

// LogDensity implements [vi.Target].
func (m *Model) LogDensity(logp []float64, grad, z *mat.Dense) error {
	return m.graph.LogDensity(logp, grad, z)
}

// Names implements [vi.Namer].
func (m *Model) Names() []string { return slices.Clone(m.names) }

// Values implements [vi.Namer].
func (m *Model) Values(dst, z *mat.Dense) error { return m.graph.Values(dst, z) }

// HasFlatPrior implements [vi.FlatPrior].
func (m *Model) HasFlatPrior() bool {
	return slices.ContainsFunc(m.priors, func(p NamedPrior) bool { return p.Prior.kind == flatPrior })
}

// Rows implements [vi.Subsampler].
func (m *Model) Rows() int { return m.graph.Rows() }

// Subsample implements [vi.Subsampler].
func (m *Model) Subsample(rows []int) vi.Target { return m.graph.Subsample(rows) }

// WithBackend implements [vi.BackendUser].
func (m *Model) WithBackend(b kernels.Backend) vi.Target {
	return &Model{m.graph.WithBackend(b).(*model.Model), m.names, m.priors}
}

// Observations returns the number of rows of data.
func (m *Model) Observations() int { return m.graph.Observations() }

// LogLikelihood sets dst[s][i] to the weighted log likelihood of row first+i of the data, at row s of z.
func (m *Model) LogLikelihood(dst, z *mat.Dense, first int) error {
	return m.graph.LogLikelihood(dst, z, first)
}

// Predict sets each row of dst to a replicate of the fitted response, drawn at
// that row of z. The name must be "y". For new rows, see the function [Predict].
func (m *Model) Predict(dst, z *mat.Dense, name string, src rand.Source) error {
	return m.graph.Predict(dst, z, name, src)
}
