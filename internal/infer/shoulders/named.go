package shoulders

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// yardstick measures points on the user's scale. A tail that is slight in z can hold most
// of the variance of exp(z).
type yardstick struct {
	quantities target.Quantities
	// centre holds each quantity at the core's centre, and variance its rough variance about that.
	centre, variance []float64
}

// squares returns, for each row of z, the square of the most sds by which a named quantity
// differs there from the centre. They are zeros if there are no names, or their values fail.
func (s *scanner) squares(z simd.Matrix) []float64 {
	const draws, most = 16, 1e100
	y, squares := &s.yardstick, make([]float64, z.Rows)
	if !y.quantities.Named() || z.Rows == 0 {
		return squares
	}
	if y.centre == nil {
		y.centre, y.variance = make([]float64, y.quantities.Len()), make([]float64, y.quantities.Len())
		near, noise := dense.New(1+draws, z.Cols), dense.New(draws, z.Cols)
		copy(near.Data, s.core.Location())
		family.Draw(s.normal, dense.Rows(near, 1, 1+draws), noise, 1, s.stepper.Rand.Uint64())
		_ = y.quantities.EachTile(near, func(first int, values simd.Matrix) {
			if first == 0 {
				copy(y.centre, dense.Row(values, 0))
			}
			for i := range values.Rows {
				for j, v := range dense.Row(values, i) {
					y.variance[j] += (v - y.centre[j]) * (v - y.centre[j]) / draws
				}
			}
		})
	}
	_ = y.quantities.EachTile(z, func(first int, values simd.Matrix) {
		for i := range values.Rows {
			for j, v := range dense.Row(values, i) {
				square := (v - y.centre[j]) * (v - y.centre[j]) / y.variance[j]
				if square > squares[first+i] && math.Sqrt(y.variance[j]) > 1e-14*math.Abs(y.centre[j]) {
					squares[first+i] = min(square, most)
				}
			}
		}
	})
	return squares
}
