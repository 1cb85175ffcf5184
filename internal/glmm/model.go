// Package glmm is the regression behind packages regress and glm: a generalised linear
// model with group effects and smooths, as a target to be fitted, and its predictions.
//
// Row i has the linear predictor
//
//	η = offset + intercept + xᵀβ + Σ over groups zᵀu[level of i] + Σ over smooths bᵀγ,
//
// where a level's effects u are normal with fitted sds and correlations, and a smooth's
// coefficients γ are normal with one fitted sd. The target is a plain graph of package model.
// Its points are a standardisation of these parameters, which a saved fit holds.
package glmm

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

// Model is a regression as a [vi.Target]. It is safe for concurrent use.
//
// A model whose first use is to check or resume a saved fit takes on that fit's
// coordinates and default priors.
type Model struct {
	identity.Hook
	*target.Description
	// fresh is the variant for a new fit. inUse is nil until the first use.
	fresh *variant
	inUse *atomic.Pointer[variant]
}

// New returns the model of a regression. An unusable value is a [*DataError], and an unusable prior a [PriorError].
func New(r Regression) (*Model, error) {
	if err := r.checkForFitting(); err != nil {
		return nil, err
	}
	s := &statement{Regression: &r}
	r.Groups = slices.Clone(r.Groups)
	for k := range r.Groups {
		if r.Earlier != nil && k < len(r.Earlier.Levels) {
			r.Groups[k].earlier = r.Earlier.Levels[k]
		}
		s.levels = append(s.levels, r.Groups[k].levels())
	}
	var err error
	if s.names, err = r.allNames(s.levels); err != nil {
		return nil, err
	}
	var fresh *variant
	if r.Earlier != nil {
		fresh, err = s.recall()
	} else if s.at, s.priors, err = r.newCoordinates(s.levels); err == nil {
		fresh, err = s.variant()
	}
	if err != nil {
		return nil, err
	}
	return newModel(fresh, nil), nil
}

// Priors returns the prior of every parameter but the groups' effects and the smooths' coefficients.
func (m *Model) Priors() []NamedPrior { return slices.Clone(m.peek().priors) }

// Repeated names the columns that are constant or a sum of multiples of earlier ones, so that only the priors tell them apart.
func (m *Model) Repeated() []string { return m.fresh.statement.at.repeated }

// Dim implements [vi.Target].
func (m *Model) Dim() int { return m.peek().graph.Dim() }

// LogDensity implements [vi.Target].
func (m *Model) LogDensity(logp []float64, grad, z *mat.Dense) error {
	return m.use().graph.LogDensity(logp, grad, z)
}

// Names implements [vi.Namer].
func (m *Model) Names() []string { return slices.Clone(m.fresh.statement.names) }

// Values implements [vi.Namer].
func (m *Model) Values(dst, z *mat.Dense) error { return m.use().graph.Values(dst, z) }

// HasFlatPrior implements [vi.FlatPrior]. Unequal priors on cut points count, since their joint mass is unknown.
func (m *Model) HasFlatPrior() bool {
	r, priors := m.fresh.statement.Regression, m.peek().priors
	cuts := priors[len(r.Prefixes())*len(r.coefficientNames()):][:len(r.cutNames())]
	return slices.ContainsFunc(priors, func(p NamedPrior) bool { return p.Prior.Kind == prior.Flat }) ||
		slices.ContainsFunc(cuts, func(p NamedPrior) bool { return p.Prior != cuts[0].Prior || p.given != cuts[0].given })
}

// Rows implements [vi.Subsampler].
func (m *Model) Rows() int { return m.peek().graph.Rows() }

// Subsample implements [vi.Subsampler].
func (m *Model) Subsample(rows []int) vi.Target { return m.use().graph.Subsample(rows) }

// WithBackend implements [vi.BackendUser].
func (m *Model) WithBackend(b kernels.Backend) vi.Target {
	v := *m.use()
	v.graph = v.graph.WithBackend(b).(*model.Model)
	return newModel(m.fresh, &v)
}

// Observations returns the number of rows of data.
func (m *Model) Observations() int { return m.peek().graph.Observations() }

// LogLikelihood sets dst[s][i] to the weighted log likelihood of row first+i of the data, at row s of z.
func (m *Model) LogLikelihood(dst, z *mat.Dense, first int) error {
	return m.use().graph.LogLikelihood(dst, z, first)
}

// Predict sets each row of dst to a replicate of the fitted response, drawn at that row of z. The name must be [Response].
func (m *Model) Predict(dst, z *mat.Dense, name string, src rand.Source) error {
	v := m.use()
	if err := v.graph.Predict(dst, z, name, src); err != nil || v.known == nil {
		return err
	}
	for s := range dst.RawMatrix().Rows {
		floats.Add(dst.RawRowView(s), v.known)
	}
	return nil
}
