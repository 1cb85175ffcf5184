package boost

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// isSlight reports whether the effects have about the same spread at every likely value of the
// scales, so that there is no funnel. Any coordinate along which the density is not concave can
// pass for a scale, as one with a shoulder or a second mode does. The rounds and their search
// serve such a target better than a map, which holds only near one mode.
func isSlight(ops *simd.Table, c *coords.Coordinates) bool {
	// A true hierarchy's log Jacobian varies by several nats.
	const draws, leastSD = 16, 0.1
	w, z, logJacobian := dense.New(draws, c.Map.Dim()), dense.New(draws, c.Map.Dim()), make([]float64, draws)
	scales := c.Scales.Sampler(rand.New(rand.NewPCG(1, 1)))
	for i := range draws {
		scales.Rand(dense.Row(w, i)[:c.Map.Scales()])
	}
	c.Map.Forward(ops, logJacobian, z, w)
	return stat.StdDev(logJacobian, nil) < leastSD
}
