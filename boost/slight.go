package boost

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Any coordinate along which the density is not concave can pass for a scale, as one with a
// shoulder or a second mode does. The rounds and their search serve such a target better
// than a map, which holds only near one mode. These are the two signs of it.

// atLikelyScales maps one value of the standardised effects, each ±size, at some draws of the scales.
func atLikelyScales(ops *simd.Table, c *coords.Coordinates, size float64) (z simd.Matrix, logJacobian []float64) {
	const draws = 16
	dim, rng := c.Map.Dim(), rand.New(rand.NewPCG(1, 1))
	w, scales := dense.New(draws, dim), c.Scales.Sampler(rng)
	for i := range draws {
		scales.Rand(dense.Row(w, i)[:c.Map.Scales()])
	}
	for j := c.Map.Scales(); j < dim; j++ {
		effect := math.Copysign(size, rng.NormFloat64())
		for i := range draws {
			w.Data[i*dim+j] = effect
		}
	}
	z, logJacobian = dense.New(draws, dim), make([]float64, draws)
	c.Map.Forward(ops, logJacobian, z, w)
	return z, logJacobian
}

// isSlight reports whether the effects have about the same spread at every likely value of the
// scales, so that there is no funnel.
func isSlight(ops *simd.Table, c *coords.Coordinates) bool {
	// A true hierarchy's log Jacobian varies by several nats.
	const leastSD = 0.1
	_, logJacobian := atLikelyScales(ops, c, 0)
	return stat.StdDev(logJacobian, nil) < leastSD
}

// governsFew reports whether the scales and the effects that move with them are so few that a
// mixture can follow them, as in a small nonlinear model beside other parameters.
func governsFew(ops *simd.Table, c *coords.Coordinates) bool {
	const few, moves = 4, 0.05
	centres, _ := atLikelyScales(ops, c, 0)
	offsets, _ := atLikelyScales(ops, c, 1)
	ops.Axpy(-1, centres.Data, offsets.Data)
	column, moving := make([]float64, centres.Rows), 0
	for j := 0; j < centres.Cols && moving <= few; j++ {
		spread, spreadSD := stat.MeanStdDev(mat.Col(column, j, dense.Wrap(offsets)), nil)
		if max(spreadSD, stat.StdDev(mat.Col(column, j, dense.Wrap(centres)), nil)) > moves*math.Abs(spread) {
			moving++
		}
	}
	return moving <= few
}
