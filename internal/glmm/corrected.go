package glmm

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/model"
)

// Corrected returns the model with the same coordinates and priors, but another log likelihood: each row's
// weight is multiplied by its share, and a term is added. That is a function of the values, in the order of their names.
func (m *Model) Corrected(shares []float64, term func(values model.Expr) model.Expr) (*Model, error) {
	s, r := *m.fresh.statement, *m.fresh.statement.Regression
	if shares = slices.Clone(shares); r.Weights != nil {
		floats.Mul(shares, r.Weights)
	}
	r.Weights, s.Regression, s.correction = shares, &r, term
	v, err := s.variant()
	if err != nil {
		return nil, err
	}
	return newModel(v, nil), nil
}
