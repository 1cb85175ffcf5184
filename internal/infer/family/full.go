package family

import (
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// Normal is the family of normal components with a full covariance.
type Normal struct{}

func (Normal) String() string { return "normal" }

// Check implements Family.
func (Normal) Check() error { return nil }

// Dense implements Family.
func (Normal) Dense() bool { return true }

// Start implements Family.
func (f Normal) Start(ops *simd.Table, g Guess) (Component, error) {
	return newFull(ops, f, g.Location, g.lower(), math.Inf(1))
}

// Numbers implements Family. A value tells one number where a gradient tells dim.
func (Normal) Numbers(dim int, hasGradient bool) (float64, int) {
	held := 3 * float64(dim) * float64(dim)
	if hasGradient {
		return held, roundUp(6 + dim)
	}
	return held, roundUp(48 + dim*(dim+8))
}

func (g Guess) lower() simd.Matrix {
	if g.Lower.Data != nil {
		return g.Lower
	}
	lower := dense.New(len(g.Scale), len(g.Scale))
	for i, s := range g.Scale {
		dense.Row(lower, i)[i] = s
	}
	return lower
}

func packedLower(t *mat.TriDense) simd.Matrix { return mat.DenseCopyOf(t).RawMatrix() }

// full is a Student-t component with a full scale matrix, or a normal one if nu is infinite.
type full struct {
	ops      *simd.Table
	family   Family
	location []float64
	lower    simd.Matrix
	nu       float64
	density  mixture.Component
	scale    []float64
	scaled   sync.Once
}

func newFull(ops *simd.Table, family Family, location []float64, lower simd.Matrix, nu float64) (Component, error) {
	c := &full{ops: ops, family: family, location: location, lower: lower, nu: nu}
	factor := mat.NewTriDense(lower.Rows, mat.Lower, lower.Data)
	var err error
	if math.IsInf(nu, 1) {
		c.density, err = mixture.NewNormalCholesky(location, factor)
	} else {
		c.density, err = mixture.NewStudentT(location, factor, nu)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *full) Family() Family             { return c.family }
func (c *full) Density() mixture.Component { return c.density }
func (c *full) Location() []float64        { return c.location }

func (c *full) Scale() []float64 {
	c.scaled.Do(func() {
		c.scale = make([]float64, len(c.location))
		for i := range c.scale {
			row := dense.Row(c.lower, i)[:i+1]
			c.scale[i] = math.Sqrt(c.ops.Dot(row, row))
		}
	})
	return c.scale
}

func (c *full) Noise(e simd.Matrix, seed uint64) {
	c.ops.Normals(e.Data, seed)
	if !math.IsInf(c.nu, 1) {
		thickenTails(e, c.nu, seed)
	}
}

func (c *full) Score(dst, e simd.Matrix) {
	copy(dst.Data, e.Data)
	if !math.IsInf(c.nu, 1) {
		studentScore(c.ops, dst, c.nu)
	}
}

func (c *full) Forward(dst, e simd.Matrix)     { c.ops.TriMul(true, e, c.lower, dst) }
func (c *full) Pullback(dst, grad simd.Matrix) { c.ops.TriMul(false, grad, c.lower, dst) }

func (c *full) Moved(location, stretch []float64) (Component, error) {
	lower := dense.New(c.lower.Rows, c.lower.Cols)
	for i, s := range stretch {
		c.ops.Axpy(s, dense.Row(c.lower, i), dense.Row(lower, i))
	}
	return newFull(c.ops, c.family, location, lower, c.nu)
}

// Step is natural-gradient ascent in the component's own coordinates e:
//
//	A = sym E[u·eᵀ],   C = I + βA + (βA)²/2,   m ← m + β·L·C·E[u],   L ← L·chol(C)
//
// for the rate β. It is the update of Lin, Schmidt and Khan (2020, "Handling the
// positive-definite constraint in the Bayesian learning rule"). It is affine invariant,
// so it needs no learning rate or rescaling from the user.
func (c *full) Step(g *Gradient, size StepSize) (Component, error) {
	dim := len(c.location)
	slope, spread := g.scratch[0].Matrix(dim, dim), g.scratch[1].Matrix(dim, dim)
	c.ops.MatMul(true, false, 1/float64(g.Noise.Rows), g.Slope, g.Noise, 0, slope)
	nu, widening := c.nu, 1.0
	if t, ok := c.family.(StudentT); ok && t.Nu == 0 {
		nu, widening = stepTails(c.ops, g, c.nu, size.Rate)
	}
	rate := stepCovariance(c.ops, spread, slope, size)

	move := g.scratch[2].Vector(dim)
	for i := range move {
		move[i] = c.ops.Dot(dense.Row(spread, i), g.Mean)
	}
	rate = min(rate, math.Sqrt(2*size.Trust/c.ops.Dot(move, move)))
	location := slices.Clone(c.location)
	for i := range location {
		location[i] += rate * c.ops.Dot(dense.Row(c.lower, i), move)
	}

	if !smallmat.Cholesky(spread.Data, spread.Data, dim) {
		return nil, errNoStep
	}
	lower := dense.New(dim, dim)
	c.ops.TriMul(false, c.lower, spread, lower)
	if widening != 1 {
		for i := range lower.Data {
			lower.Data[i] *= widening
		}
	}
	return newFull(c.ops, c.family, location, lower, nu)
}

var errNoStep = errors.New("the gradient is too large to take a step")

// stepCovariance sets spread to the new whitened covariance, I + βA + (βA)²/2, where
// A is the symmetric part of slope, which it overwrites. That is exp(βA) to second
// order, and always definite. It returns β: the rate, cut down to the trust region.
func stepCovariance(ops *simd.Table, spread, slope simd.Matrix, size StepSize) float64 {
	n := slope.Rows
	for i := range n {
		for j := range i {
			mean := (slope.Data[i*n+j] + slope.Data[j*n+i]) / 2
			slope.Data[i*n+j], slope.Data[j*n+i] = mean, mean
		}
	}
	norm := math.Sqrt(ops.Dot(slope.Data, slope.Data))
	ops.MatMul(false, false, 1, slope, slope, 0, spread)
	// The polynomial turns back up below βA = -1. The Frobenius norm of A² bounds
	// the square of A's largest eigenvalue.
	largest := math.Sqrt(math.Sqrt(ops.Dot(spread.Data, spread.Data)))
	rate := min(size.Rate, 2*math.Sqrt(size.Trust)/norm, 1/largest)
	for i, a := range slope.Data {
		spread.Data[i] = rate * (a + rate/2*spread.Data[i])
	}
	for i := range n {
		spread.Data[i*n+i]++
	}
	return rate
}
