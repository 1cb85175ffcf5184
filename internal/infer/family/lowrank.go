package family

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// DefaultRank is the rank of a LowRank family that names none.
const DefaultRank = 8

// leastExcess is the variance that an unused direction keeps, so that it stays defined.
const leastExcess = 1e-6

// LowRank is the family of normal components whose covariance is a diagonal matrix
// plus one of the given rank.
type LowRank struct{ Rank int }

func (f LowRank) String() string { return fmt.Sprintf("low-rank normal (rank %d)", f.Rank) }

// Check implements Family.
func (f LowRank) Check() error {
	if f.Rank < 1 {
		return fmt.Errorf("the low-rank family has rank %d; give at least 1, or 0 for the default", f.Rank)
	}
	return nil
}

// Dense implements Family.
func (LowRank) Dense() bool { return false }

// Start implements Family. The directions start at random, with next to no variance.
func (f LowRank) Start(ops *simd.Table, g Guess) (Component, error) {
	return f.extend(ops, g.Location, g.Scale, simd.Matrix{})
}

// extend keeps as many of the known directions as the rank allows, the first being the widest.
func (f LowRank) extend(ops *simd.Table, location, sd []float64, known simd.Matrix) (Component, error) {
	dim := len(location)
	factor := dense.New(min(f.Rank, dim), dim)
	ops.Normals(factor.Data, uint64(f.Rank))
	for i := range factor.Data {
		factor.Data[i] *= math.Sqrt(leastExcess / float64(dim))
	}
	copy(factor.Data, known.Data)
	return newLowRank(ops, f, location, sd, factor, damper{})
}

// Numbers implements Family.
func (f LowRank) Numbers(dim int, hasGradient bool) (float64, int) {
	rank := min(f.Rank, dim)
	held := float64(dim) * float64(6+4*rank)
	if hasGradient {
		return held, roundUp(16 + 2*rank)
	}
	return held, roundUp(48 + (4+rank)*min(dim, 256))
}

// lowRank has the covariance S(I + Uᵀ·diag(excess)·U)S, where S is diag(sd) and the
// rows of U, its directions, are orthonormal.
type lowRank struct {
	ops          *simd.Table
	family       LowRank
	location, sd []float64
	directions   simd.Matrix
	excess       []float64
	damper       damper
	density      mixture.Component
}

// newLowRank returns the component with covariance S(I + factorᵀ·factor)S.
func newLowRank(ops *simd.Table, f LowRank, location, sd []float64, factor simd.Matrix, d damper) (Component, error) {
	c := &lowRank{ops: ops, family: f, location: location, sd: sd, damper: d}
	c.directions, c.excess = orthonormalRows(ops, factor, 1e-15)
	if c.directions.Rows == 0 {
		return nil, errNoStep
	}
	scaled, columns := c.factor(), dense.New(len(sd), c.directions.Rows)
	scaleColumns(scaled, scaled, sd)
	ops.Transpose(columns, scaled)
	var err error
	if c.density, err = mixture.NewLowRankNormal(location, sd, dense.Wrap(columns)); err != nil {
		return nil, err
	}
	return c, nil
}

func adoptLowRank(ops *simd.Table, d *mixture.LowRankNormal) (Component, error) {
	sd, factor := d.Scale(nil), mat.DenseCopyOf(d.Factor(nil).T()).RawMatrix()
	scaleColumns(factor, factor, reciprocals(sd))
	f := LowRank{Rank: factor.Rows}
	if ops.Dot(factor.Data, factor.Data) == 0 {
		factor = simd.Matrix{}
	}
	return f.extend(ops, d.Location(nil), sd, factor)
}

// factor returns the directions, each multiplied by the root of its excess.
func (c *lowRank) factor() simd.Matrix {
	factor := dense.New(c.directions.Rows, c.directions.Cols)
	for k, excess := range c.excess {
		c.ops.Axpy(math.Sqrt(excess), dense.Row(c.directions, k), dense.Row(factor, k))
	}
	return factor
}

func (c *lowRank) Family() Family                   { return c.family }
func (c *lowRank) Density() mixture.Component       { return c.density }
func (c *lowRank) Location() []float64              { return c.location }
func (c *lowRank) Noise(e simd.Matrix, seed uint64) { c.ops.Normals(e.Data, seed) }
func (c *lowRank) Score(dst, e simd.Matrix)         { copy(dst.Data, e.Data) }

func (c *lowRank) Scale() []float64 {
	scale := dense.Filled(len(c.sd), 1)
	for k, excess := range c.excess {
		for j, u := range dense.Row(c.directions, k) {
			scale[j] += excess * u * u
		}
	}
	for j, sd := range c.sd {
		scale[j] = sd * math.Sqrt(scale[j])
	}
	return scale
}

func (c *lowRank) Forward(dst, e simd.Matrix) {
	copy(dst.Data, e.Data)
	c.stretchAlongDirections(dst)
	scaleColumns(dst, dst, c.sd)
}

func (c *lowRank) Pullback(dst, grad simd.Matrix) {
	scaleColumns(dst, grad, c.sd)
	c.stretchAlongDirections(dst)
}

// stretchAlongDirections multiplies x by the symmetric root of I + Uᵀ·diag(excess)·U.
func (c *lowRank) stretchAlongDirections(x simd.Matrix) {
	gain := make([]float64, len(c.excess))
	for k, excess := range c.excess {
		gain[k] = math.Sqrt(1+excess) - 1
	}
	along := coordinates(c.ops, x, c.directions)
	scaleColumns(along, along, gain)
	c.ops.MatMul(false, false, 1, along, c.directions, 1, x)
}

func (c *lowRank) Moved(location, stretch []float64) (Component, error) {
	return newLowRank(c.ops, c.family, location, product(c.sd, stretch), c.factor(), c.damper)
}

// Step takes the full family's step within a subspace of twice the rank: the
// directions, and the way that the gradient would turn them. It keeps the widest
// directions that result. Outside the old ones, it takes the diagonal family's step.
func (c *lowRank) Step(g *Gradient, size StepSize) (Component, error) {
	ops, dim, rank := c.ops, len(c.sd), c.directions.Rows
	perPair := 1 / float64(g.Noise.Rows)
	noiseAlong, slopeAlong := coordinates(ops, g.Noise, c.directions), coordinates(ops, g.Slope, c.directions)
	ops.MatMul(false, false, -1, noiseAlong, c.directions, 1, g.Noise)
	ops.MatMul(false, false, -1, slopeAlong, c.directions, 1, g.Slope)
	turn := dense.New(rank, dim)
	ops.MatMul(true, false, perPair, noiseAlong, g.Slope, 0, turn)
	fresh := simd.Matrix{}
	// A turn at the level of rounding error need not be orthogonal to the directions.
	if ops.Dot(turn.Data, turn.Data) > 1e-20*(1+ops.Dot(slopeAlong.Data, slopeAlong.Data)) {
		fresh, _ = orthonormalRows(ops, turn, 1e-10)
	}
	basis := dense.Of(rank+fresh.Rows, dim, slices.Concat(c.directions.Data, fresh.Data))

	// The block among the fresh directions stays zero: they were chosen by these same
	// draws, which would bias it. The next step measures those that are kept.
	n := basis.Rows
	slope, spread := dense.New(n, n), dense.New(n, n)
	ops.MatMul(true, false, perPair, slopeAlong, noiseAlong, 0, simd.Matrix{Rows: rank, Cols: rank, Stride: n, Data: slope.Data})
	if fresh.Rows > 0 {
		// Twice the block, since the step takes the symmetric part.
		ops.MatMul(false, true, 2, turn, fresh, 0, simd.Matrix{Rows: rank, Cols: fresh.Rows, Stride: n, Data: slope.Data[rank:]})
	}
	stepCovariance(ops, spread, slope, size)
	factor, ok := c.widestDirections(spread, basis)
	if !ok {
		return nil, errNoStep
	}

	// A coordinate that lies along the directions has little noise left outside them.
	outside := g.scratch[1].Vector(dim)
	for j := range outside {
		outside[j] = 1.001
	}
	for k := range rank {
		for j, u := range dense.Row(c.directions, k) {
			outside[j] -= u * u
		}
	}
	stretch := stepScales(g, func(j int) float64 { return outside[j] }, size)
	move, damper := c.damper.step(ops, g.Mean, size)
	location := make([]float64, dim)
	c.Forward(dense.Of(1, dim, location), dense.Of(1, dim, move))
	ops.Axpy(1, c.location, location)
	// The factor stays put on the target's scale: stretching it too would turn
	// the wide directions, which magnifies any noise in the stretch.
	scaleColumns(factor, factor, reciprocals(stretch))
	return newLowRank(ops, c.family, location, product(c.sd, stretch), factor, damper)
}

// widestDirections returns the factor that best keeps the whitened covariance
// spread, which is given in basis and is overwritten.
func (c *lowRank) widestDirections(spread, basis simd.Matrix) (simd.Matrix, bool) {
	n := basis.Rows
	root := dense.Filled(n, 1)
	for k, excess := range c.excess {
		root[k] = math.Sqrt(1 + excess)
	}
	for i := range n {
		for j := range n {
			spread.Data[i*n+j] *= root[i] * root[j]
		}
	}
	variances, axes, ok := eigen(spread)
	if !ok {
		return simd.Matrix{}, false
	}
	rank := min(c.family.Rank, n)
	factor := dense.New(rank, basis.Cols)
	for k := range rank {
		axis, length := dense.Row(axes, k), math.Sqrt(max(variances[k]-1, leastExcess))
		for j := range axis {
			axis[j] *= length
		}
	}
	c.ops.MatMul(false, false, 1, dense.Rows(axes, 0, rank), basis, 0, factor)
	return factor, true
}

func reciprocals(x []float64) []float64 {
	r := make([]float64, len(x))
	for i, v := range x {
		r[i] = 1 / v
	}
	return r
}
