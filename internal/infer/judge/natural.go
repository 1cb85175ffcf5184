package judge

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// OnWhole restates the evidence on the scales' marginal as evidence on the whole target t.
// natural sets z to the points that draws of the scales stand for, and logq, unless it is
// nil, to the log density of their effects.
func (v Evidence) OnWhole(t *target.Evaluator, natural func(z simd.Matrix, logq []float64, scales simd.Matrix)) Evidence {
	v.dim, v.scanned.Witnesses = t.Dim, nil
	old := v.Sample
	if old == nil {
		return v
	}
	v.ownLogRatios = old.ownLogRatios()
	scales := old.Draws.RawMatrix()
	// The draws that are held take the mixture's own and the defensive ones in proportion.
	n := min(scales.Rows, t.Plan.KeptDraws)
	own := old.Unweighted * n / scales.Rows
	z, logq := dense.New(n, t.Dim), make([]float64, n)
	s := &Sample{Draws: dense.Wrap(z), Unweighted: own, Unstable: old.Unstable}
	for _, part := range [][2]int{{0, own}, {old.Unweighted, old.Unweighted + n - own}} {
		if lo, hi, at := part[0], part[1], len(s.LogP); hi > lo {
			_ = t.Chunks(new(parallel.Pace), hi-lo, func(from, to int) error {
				natural(dense.Rows(z, at+from, at+to), logq[at+from:at+to], dense.Rows(scales, lo+from, lo+to))
				return nil
			})
			s.LogP, s.LogQ, s.Weights = append(s.LogP, old.LogP[lo:hi]...), append(s.LogQ, old.LogQ[lo:hi]...), append(s.Weights, old.Weights[lo:hi]...)
		}
	}
	floats.Add(s.LogP, logq)
	floats.Add(s.LogQ, logq)
	if v.Sample = s; n == scales.Rows {
		return v
	}
	floats.Scale(1/floats.Sum(s.Weights), s.Weights)
	s.All = func(yield func(*mat.Dense, []float64) bool) {
		const rows = 32
		tile := dense.New(rows, t.Dim)
		for lo := 0; lo < scales.Rows; lo += rows {
			hi := min(lo+rows, scales.Rows)
			z := dense.Rows(tile, 0, hi-lo)
			if natural(z, nil, dense.Rows(scales, lo, hi)); !yield(dense.Wrap(z), old.Weights[lo:hi]) {
				return
			}
		}
	}
	return v
}

// ownLogRatios returns log p - log q at the mixture's own draws.
func (s *Sample) ownLogRatios() []float64 {
	return floats.SubTo(make([]float64, s.Unweighted), s.LogP[:s.Unweighted], s.LogQ[:s.Unweighted])
}
