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
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/release/glmv1"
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
//
// A model whose first use is to check or resume a saved fit takes on that fit's
// coordinates and default priors.
type Model struct {
	hook
	given glmv1.Regression
	// fresh is the variant for a new fit. inUse is nil until the first use.
	fresh *variant
	inUse *atomic.Pointer[variant]
}

// New returns the regression of data.Y. Nil options give the defaults. An
// unusable value in the data is reported as a [*DataError].
func New(family Family, data Data, options *Options) (*Model, error) {
	if options == nil {
		options = new(Options)
	}
	if err := data.checkForFitting(family); err != nil {
		return nil, err
	}
	if err := checkPriors(family, &data, options); err != nil {
		return nil, err
	}
	given := frozenRegression(family, data, options)
	built, err := glmv1.New(given)
	if err != nil {
		return nil, fmt.Errorf("glm: %w", err)
	}
	if err := checkNames(built.Names); err != nil {
		return nil, err
	}
	return newModel(given, frozenVariant(built), nil), nil
}

// Priors returns the prior of every parameter but the groups' intercepts.
func (m *Model) Priors() []NamedPrior { return slices.Clone(m.peek().priors) }

// Dim implements [vi.Target].
func (m *Model) Dim() int { return m.peek().graph.Dim() }

// LogDensity implements [vi.Target].
func (m *Model) LogDensity(logp []float64, grad, z *mat.Dense) error {
	return m.use().graph.LogDensity(logp, grad, z)
}

// Names implements [vi.Namer].
func (m *Model) Names() []string { return slices.Clone(m.peek().names) }

// Values implements [vi.Namer].
func (m *Model) Values(dst, z *mat.Dense) error { return m.use().graph.Values(dst, z) }

// HasFlatPrior implements [vi.FlatPrior].
func (m *Model) HasFlatPrior() bool {
	return slices.ContainsFunc(m.peek().priors, func(p NamedPrior) bool { return p.Prior.kind == flatPrior })
}

// Rows implements [vi.Subsampler].
func (m *Model) Rows() int { return m.peek().graph.Rows() }

// Subsample implements [vi.Subsampler].
func (m *Model) Subsample(rows []int) vi.Target { return m.use().graph.Subsample(rows) }

// WithBackend implements [vi.BackendUser].
func (m *Model) WithBackend(b kernels.Backend) vi.Target {
	v := *m.use()
	v.graph = v.graph.WithBackend(b).(*model.Model)
	return newModel(m.given, m.fresh, &v)
}

// Observations returns the number of rows of data.
func (m *Model) Observations() int { return m.peek().graph.Observations() }

// LogLikelihood sets dst[s][i] to the weighted log likelihood of row first+i of the data, at row s of z.
func (m *Model) LogLikelihood(dst, z *mat.Dense, first int) error {
	return m.use().graph.LogLikelihood(dst, z, first)
}

// Predict sets each row of dst to a replicate of the fitted response, drawn at
// that row of z. The name must be "y". For new rows, see the function [Predict].
func (m *Model) Predict(dst, z *mat.Dense, name string, src rand.Source) error {
	return m.use().graph.Predict(dst, z, name, src)
}
