package coords

import (
	"cmp"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// smoother regresses many quantities on the same features, with the same weights.
type smoother struct {
	ops *simd.Table
	// hat takes a quantity's values at the points to its coefficients: W·Φ·(ΦᵀWΦ + ridge)⁻¹.
	hat simd.Matrix
	// values holds the quantities that wait for the next matrix product, which go to targets.
	values, coefficients simd.Matrix
	targets              [][]float64
}

// newSmoother takes one row of features for each point. The first feature is 1. penalties,
// which may be nil, holds the weight of a pretended point at which each feature's term is 0.
func newSmoother(ops *simd.Table, phi simd.Matrix, weights, penalties []float64) *smoother {
	const tile = 256
	n, f := phi.Rows, phi.Cols
	weighted, gram, factor := dense.New(n, f), dense.New(f, f), dense.New(f, f)
	sizes := make([]float64, f)
	for i, w := range weights {
		ops.Axpy(w, dense.Row(phi, i), dense.Row(weighted, i))
		for k, v := range dense.Row(phi, i) {
			sizes[k] += v * v / float64(n)
		}
	}
	ops.MatMul(true, false, 1, weighted, phi, 0, gram)
	for k, penalty := range penalties {
		gram.Data[k*f+k] += penalty * sizes[k]
	}
	for ridge := 1e-5; ridge < 1e9; ridge *= 100 {
		for k := 1; k < f; k++ {
			gram.Data[k*f+k] += ridge * cmp.Or(sizes[k], 1)
		}
		if smallmat.Cholesky(factor.Data, gram.Data, f) {
			break
		}
	}
	smallmat.InvertLower(factor.Data, factor.Data, f)
	half, hat := dense.New(n, f), weighted
	ops.TriMul(true, weighted, factor, half)
	ops.TriMul(false, half, factor, hat)
	return &smoother{ops: ops, hat: hat, values: dense.New(tile, n), coefficients: dense.New(tile, f)}
}

// add has the start of dst set to the coefficients of a quantity, by the next flush.
func (s *smoother) add(dst []float64, valueAt func(point int) float64) {
	// Regressing differences from the first point keeps a large constant out of the rounding.
	row := dense.Row(s.values, len(s.targets))
	dst[0], row[0] = valueAt(0), 0
	for i := 1; i < len(row); i++ {
		row[i] = valueAt(i) - dst[0]
	}
	if s.targets = append(s.targets, dst); len(s.targets) == s.values.Rows {
		s.flush()
	}
}

func (s *smoother) flush() {
	if n := len(s.targets); n > 0 {
		s.ops.MatMul(false, false, 1, dense.Rows(s.values, 0, n), s.hat, 0, dense.Rows(s.coefficients, 0, n))
	}
	for k, dst := range s.targets {
		smallmat.Axpy(1, dense.Row(s.coefficients, k), dst)
	}
	s.targets = s.targets[:0]
}
