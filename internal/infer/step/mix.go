package step

import (
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

// Mix is an immutable mixture whose components can be stepped.
type Mix struct {
	// Weights are positive and sum to 1.
	Weights    []float64
	Components []family.Component
	Density    *mixture.Mixture

	backend kernels.Backend
}

// NewMix returns the mixture of the components whose weight is positive, of which
// there must be one.
func NewMix(backend kernels.Backend, weights []float64, components []family.Component) Mix {
	m := Mix{backend: backend, Weights: make([]float64, 0, len(weights)), Components: make([]family.Component, 0, len(weights))}
	densities := make([]mixture.Component, 0, len(weights))
	for k, w := range weights {
		if w > 0 {
			m.Weights, m.Components = append(m.Weights, w), append(m.Components, components[k])
			densities = append(densities, components[k].Density())
		}
	}
	q, err := mixture.New(m.Weights, densities...)
	if err != nil {
		panic("boostvi: internal error: " + err.Error())
	}
	m.Density, m.Weights = q.WithBackend(backend), q.Weights(m.Weights)
	return m
}

// Heaviest returns the component with the most weight.
func (m Mix) Heaviest() family.Component {
	return m.Components[slices.Index(m.Weights, slices.Max(m.Weights))]
}

// Single returns the mixture of c alone.
func Single(backend kernels.Backend, c family.Component) Mix {
	return NewMix(backend, []float64{1}, []family.Component{c})
}

// With returns (1-weight)·m + weight·c.
func (m Mix) With(c family.Component, weight float64) Mix {
	n := len(m.Weights)
	weights := make([]float64, n+1)
	for k, w := range m.Weights {
		weights[k] = w * (1 - weight)
	}
	weights[n] = weight
	return NewMix(m.backend, weights, append(m.Components[:n:n], c))
}

// Reweighted returns m with other weights, less the components that they set to zero.
func (m Mix) Reweighted(weights []float64) Mix { return NewMix(m.backend, weights, m.Components) }

// Adopt returns q as a Mix. If a component belongs to no family it returns an
// error, and a Mix with only its Density.
func Adopt(t *target.Evaluator, q *mixture.Mixture) (Mix, error) {
	if q.Dim() != t.Dim {
		return Mix{}, fmt.Errorf("the mixture has %d dimensions, but the target has %d", q.Dim(), t.Dim)
	}
	components := make([]family.Component, q.Len())
	for k := range components {
		var err error
		if components[k], err = family.Adopt(t.Ops, q.Component(k)); err != nil {
			return Mix{Density: q.WithBackend(t.Backend), backend: t.Backend}, err
		}
	}
	return NewMix(t.Backend, q.Weights(nil), components), nil
}
