package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/mixture"
)

// Mix is an immutable mixture whose components can be stepped.
type Mix struct {
	// Weights are positive and sum to 1.
	Weights    []float64
	Components []family.Component
	Density    *mixture.Mixture
}

// NewMix returns the mixture of the components whose weight is positive, of which
// there must be one.
func (e *Engine) NewMix(weights []float64, components []family.Component) Mix {
	m := Mix{Weights: make([]float64, 0, len(weights)), Components: make([]family.Component, 0, len(weights))}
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
	m.Density, m.Weights = q.WithBackend(e.Backend), q.Weights(m.Weights)
	return m
}

// Heaviest returns the component with the most weight.
func (m Mix) Heaviest() family.Component {
	return m.Components[slices.Index(m.Weights, slices.Max(m.Weights))]
}

// Single returns the mixture of c alone.
func (e *Engine) Single(c family.Component) Mix {
	return e.NewMix([]float64{1}, []family.Component{c})
}

// With returns (1-weight)·m + weight·c.
func (e *Engine) With(m Mix, c family.Component, weight float64) Mix {
	n := len(m.Weights)
	weights := make([]float64, n+1)
	for k, w := range m.Weights {
		weights[k] = w * (1 - weight)
	}
	weights[n] = weight
	return e.NewMix(weights, append(m.Components[:n:n], c))
}

// Adopt returns q as a Mix. If a component belongs to no family it returns an
// error, and a Mix with only its Density.
func (e *Engine) Adopt(q *mixture.Mixture) (Mix, error) {
	if q.Dim() != e.Dim {
		return Mix{}, fmt.Errorf("the mixture has %d dimensions, but the target has %d", q.Dim(), e.Dim)
	}
	components := make([]family.Component, q.Len())
	for k := range components {
		var err error
		if components[k], err = family.Adopt(e.Ops, q.Component(k)); err != nil {
			return Mix{Density: q.WithBackend(e.Backend)}, err
		}
	}
	return e.NewMix(q.Weights(nil), components), nil
}

// Refine takes one joint step on all components and weights. It also returns the
// score of m, whose Mean is its ELBO.
func (e *Engine) Refine(m Mix, stride Stride) (Mix, Score, error) {
	moved, scores, err := e.Step(m.Components, Objective{Reference: m.Density}, stride)
	if err != nil {
		return m, Score{}, err
	}
	whole := pool(m.Weights, scores)
	weights := make([]float64, len(scores))
	for k, s := range scores {
		weights[k] = m.Weights[k]
		if change := min(max(stride.Rate*(s.Mean-whole.Mean), -1), 1); !math.IsNaN(change) {
			weights[k] *= math.Exp(change)
		}
	}
	return e.NewMix(weights, moved), whole, nil
}

// pool returns a mixture's score from those of its components.
func pool(weights []float64, scores []Score) Score {
	var whole Score
	squares := 0.0
	for k, s := range scores {
		whole.Mean += weights[k] * s.Mean
		whole.Valid += weights[k] * s.Valid
		squares += weights[k] * weights[k]
	}
	for k, s := range scores {
		whole.Variance += weights[k] * (s.Variance + (s.Mean-whole.Mean)*(s.Mean-whole.Mean))
	}
	whole.Independent = int(float64(scores[0].Independent) / squares)
	return whole
}

// Exact reports whether a score of log p - log q leaves nothing worth a step.
func (e *Engine) Exact(s Score) bool {
	return s.Variance/2 < max(e.options.Exact, 1e-4) && s.Valid == 1
}

// Polish averages away the noise that full-sized steps leave, with up to the given
// number of ever smaller ones. On an error it returns the mixture so far.
func (e *Engine) Polish(m Mix, steps int) (Mix, error) {
	draws := 2
	if e.batchRows > 0 {
		// The noise comes from the rows, which all the draws of a step share.
		draws = 1
	}
	for i := range steps {
		next, score, err := e.Refine(m, Stride{Rate: 2 / float64(i+6), Draws: draws})
		if err != nil {
			return m, err
		}
		if m = next; e.Exact(score) {
			break
		}
	}
	return m, nil
}

// Resume returns q as a Mix to go on from. New components will be of its family.
func (e *Engine) Resume(q *mixture.Mixture) (Mix, error) {
	m, err := e.Adopt(q)
	if err != nil {
		return Mix{}, fmt.Errorf("cannot resume: %w", err)
	}
	earlier := m.Components[0].Family()
	if asked := e.options.Family.Family(); asked != nil && !family.SameKind(asked, earlier) {
		return Mix{}, fmt.Errorf("cannot resume a fit of the %v family with the %v family", earlier, asked)
	}
	e.Family, e.Finder.Dense = earlier, earlier.Dense()
	return m, e.searchNear(m.Components[0])
}
