package judge

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// unreached is the mass that the outward scan found beyond a quantity's furthest draws,
// as a share of the whole, and the variance that it holds, as a share of the draws'.
type unreached struct{ mass, variance float64 }

// checkReach compares the draws with the scan's witnesses, for each quantity.
func checkReach(q quantities, draws simd.Matrix, findings []finding, witnesses []shoulders.Witness, logZ float64) ([]unreached, error) {
	n := q.count()
	least, greatest := dense.Filled(n, math.Inf(1)), dense.Filled(n, math.Inf(-1))
	err := q.eachTile(draws, func(_ int, values simd.Matrix) {
		for i := range values.Rows {
			for j, v := range dense.Row(values, i) {
				if v < least[j] {
					least[j] = v
				}
				if v > greatest[j] {
					greatest[j] = v
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	missed := make([]unreached, n)
	for group := range slices.Chunk(witnesses, max(mostHeld/draws.Cols, 1)) {
		points := dense.New(len(group), draws.Cols)
		for i, w := range group {
			copy(dense.Row(points, i), w.Point)
		}
		err := q.eachTile(points, func(first int, values simd.Matrix) {
			for i := range values.Rows {
				mass := math.Exp(group[first+i].LogMass - logZ)
				for j, v := range dense.Row(values, i) {
					if f := &findings[j]; (v < least[j] || v > greatest[j]) && f.SD > 1e-14*math.Abs(f.Mean) {
						u := (v - f.Mean) / f.SD
						missed[j].mass += mass
						missed[j].variance += mass * u * u
					}
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return missed, nil
}
