package coords

import (
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
)

// Precision finds the pattern of minus the Hessian at point, and measures it. It is empty if either fails.
func Precision(t *target.Evaluator, rng *rand.Rand, point []float64) (sparse.Matrix, error) {
	p := &prober{t: t}
	form, err := findSparsity(p, rng, point, dense.Filled(t.Dim, 1), t.Plan.Hierarchy.MostEntries)
	if form == nil {
		return sparse.Matrix{}, err
	}
	c, err := newHessian(p, form, sequence(t.Dim)).at(point, dense.Filled(t.Dim, 1))
	if c == nil {
		return sparse.Matrix{}, err
	}
	return c.matrix, nil
}

func (s *Structure) Scales() []int      { return s.marginal.scales }
func (s *Structure) RankOnes() int      { return len(s.marginal.rankOnes) }
func (s *Structure) FactorEntries() int { return len(s.marginal.structure.Index) }
