// Package glm builds generalised linear models, with offsets, weights and group
// intercepts, as targets to be fitted, and predicts new rows from their posteriors.
//
// Columns may be on any scale. The default priors are weak in the data's own
// units, and the parameters are reported in those units: [Intercept], the columns
// by name, the family's own parameters, each group's sd, any sparse columns, and then each group's
// intercepts in order of first appearance. If a column is called sigma, nu or
// dispersion, the family's parameter of that name is written in round brackets.
//
// Package regress builds these and many more models from a formula.
package glm

import (
	"cmp"
	"math/rand/v2"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// Options changes a model from its defaults.
type Options struct {
	// NoIntercept leaves the intercept out.
	NoIntercept bool
	// Coefficients is the prior of every column's coefficient that Priors does not name.
	Coefficients Prior
	// Priors holds priors by parameter name. One given for [Intercept] applies
	// where all columns are zero; the default applies at their means.
	Priors map[string]Prior
	// Earlier, if not nil, has the fit take in the rows that it remembers. The family, the columns and
	// the groups must be the same, and the default priors are those of the first batch.
	Earlier *Memory
}

// Model is a regression as a [vi.Target]. Its points are working coordinates, a
// standardisation of the parameters; Values maps them back. It is safe for concurrent use.
//
// A model whose first use is to check or resume a saved fit takes on that fit's
// coordinates and default priors.
type Model struct {
	hook
	*description
	inner *glmm.Model
}

type (
	hook        = identity.Hook
	description = target.Description
)

func wrap(inner *glmm.Model) *Model {
	known := *inner.Description
	known.Of = reflect.TypeFor[*Model]()
	return &Model{inner.Hook, &known, inner}
}

// New returns the regression of data.Y. Nil options give the defaults. An
// unusable value in the data is reported as a [*DataError].
func New(family Family, data Data, options *Options) (*Model, error) {
	if err := family.check(); err != nil {
		return nil, err
	}
	options = cmp.Or(options, new(Options))
	r := data.regression(family)
	r.NoIntercept, r.Coefficients, r.Priors = options.NoIntercept, options.Coefficients.inner, map[string]prior.Prior{}
	for name, p := range options.Priors {
		r.Priors[name] = p.inner
	}
	if options.Earlier != nil {
		r.Earlier = cmp.Or(options.Earlier.inner, new(glmm.Memory))
	}
	inner, err := glmm.New(r)
	if err != nil {
		return nil, exported(err)
	}
	return wrap(inner), nil
}

// Priors returns the prior of every parameter but the groups' intercepts.
func (m *Model) Priors() []NamedPrior {
	var priors []NamedPrior
	for _, p := range m.inner.Priors() {
		priors = append(priors, NamedPrior{p.Name, Prior{p.Prior}, p.Note})
	}
	return priors
}

// Conflicts returns a sentence for each prior that overrules the data in a fit of the model.
// The posterior must come from [posterior.New], since a loaded one lacks its points.
func (m *Model) Conflicts(p *posterior.Posterior) ([]string, error) {
	found, err := m.inner.Conflicts(p)
	return found, exported(err)
}

// Dim implements [vi.Target].
func (m *Model) Dim() int { return m.inner.Dim() }

// LogDensity implements [vi.Target].
func (m *Model) LogDensity(logp []float64, grad, z *mat.Dense) error {
	return m.inner.LogDensity(logp, grad, z)
}

// Names implements [vi.Namer].
func (m *Model) Names() []string { return m.inner.Names() }

// Values implements [vi.Namer].
func (m *Model) Values(dst, z *mat.Dense) error { return m.inner.Values(dst, z) }

// HasFlatPrior implements [vi.FlatPrior].
func (m *Model) HasFlatPrior() bool { return m.inner.HasFlatPrior() }

// Rows implements [vi.Subsampler].
func (m *Model) Rows() int { return m.inner.Rows() }

// Subsample implements [vi.Subsampler].
func (m *Model) Subsample(rows []int) vi.Target { return m.inner.Subsample(rows) }

// WithBackend implements [vi.BackendUser].
func (m *Model) WithBackend(b kernels.Backend) vi.Target {
	return wrap(m.inner.WithBackend(b).(*glmm.Model))
}

// Observations returns the number of rows of data.
func (m *Model) Observations() int { return m.inner.Observations() }

// LogLikelihood sets dst[s][i] to the weighted log likelihood of row first+i of the data, at row s of z.
func (m *Model) LogLikelihood(dst, z *mat.Dense, first int) error {
	return m.inner.LogLikelihood(dst, z, first)
}

// Predict sets each row of dst to a replicate of the fitted response, drawn at
// that row of z. The name must be "y". For new rows, see the function [Predict].
func (m *Model) Predict(dst, z *mat.Dense, name string, src rand.Source) error {
	return m.inner.Predict(dst, z, name, src)
}
