package family

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// Diagonal is the family of components with independent normal or Laplace coordinates.
type Diagonal struct{ Laplace bool }

func (f Diagonal) String() string {
	if f.Laplace {
		return "diagonal Laplace"
	}
	return "diagonal normal"
}

// Check implements Family.
func (Diagonal) Check() error { return nil }

// Dense implements Family.
func (Diagonal) Dense() bool { return false }

// Start implements Family.
func (f Diagonal) Start(ops *simd.Table, g Guess) (Component, error) {
	scale := slices.Clone(g.Scale)
	if f.Laplace {
		for i := range scale {
			scale[i] /= math.Sqrt2
		}
	}
	return newDiagonal(ops, f, g.Location, scale, damper{})
}

// Numbers implements Family.
func (Diagonal) Numbers(dim int, hasGradient bool) (float64, int) {
	if hasGradient {
		return 5 * float64(dim), 16
	}
	return 5 * float64(dim), roundUp(48 + 4*min(dim, 256))
}

type diagonal struct {
	ops             *simd.Table
	family          Diagonal
	location, scale []float64
	damper          damper
	density         mixture.Component
}

func newDiagonal(ops *simd.Table, f Diagonal, location, scale []float64, d damper) (Component, error) {
	c := &diagonal{ops: ops, family: f, location: location, scale: scale, damper: d}
	var err error
	if f.Laplace {
		c.density, err = mixture.NewDiagLaplace(location, scale)
	} else {
		c.density, err = mixture.NewDiagNormal(location, scale)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *diagonal) Family() Family             { return c.family }
func (c *diagonal) Density() mixture.Component { return c.density }
func (c *diagonal) Location() []float64        { return c.location }
func (c *diagonal) Scale() []float64           { return c.scale }

func (c *diagonal) Noise(e simd.Matrix, seed uint64) {
	if !c.family.Laplace {
		c.ops.Normals(e.Data, seed)
		return
	}
	rng := rand.New(rand.NewPCG(seed, 1))
	for i := range e.Data {
		e.Data[i] = math.Copysign(rng.ExpFloat64(), float64(rng.Int32()&1)-0.5)
	}
}

func (c *diagonal) Score(dst, e simd.Matrix) {
	if !c.family.Laplace {
		copy(dst.Data, e.Data)
		return
	}
	for i, v := range e.Data {
		dst.Data[i] = math.Copysign(1, v)
	}
}

func (c *diagonal) Forward(dst, e simd.Matrix)     { scaleColumns(dst, e, c.scale) }
func (c *diagonal) Pullback(dst, grad simd.Matrix) { scaleColumns(dst, grad, c.scale) }

func (c *diagonal) Moved(location, stretch []float64) (Component, error) {
	return newDiagonal(c.ops, c.family, location, product(c.scale, stretch), c.damper)
}

func (c *diagonal) Step(g *Gradient, size StepSize) (Component, error) {
	variance := 1.0
	if c.family.Laplace {
		variance = 2
	}
	stretch := stepScales(g, func(int) float64 { return variance }, size)
	move, damper := c.damper.step(c.ops, g.Mean, size)
	location := slices.Clone(c.location)
	for i, s := range c.scale {
		location[i] += s * min(stretch[i]*stretch[i], 1) * move[i]
	}
	return newDiagonal(c.ops, c.family, location, product(c.scale, stretch), damper)
}

// stepScales returns the factor on each coordinate's scale, given the variance of
// each one's noise. The coordinates step apart, so that the progress of one does not
// depend on how many others there are.
func stepScales(g *Gradient, variance func(j int) float64, size StepSize) []float64 {
	stretch := g.scratch[0].Vector(g.Noise.Cols)
	clear(stretch)
	for i := range g.Noise.Rows {
		u := dense.Row(g.Slope, i)[:len(stretch)]
		for j, e := range dense.Row(g.Noise, i)[:len(stretch)] {
			stretch[j] += u[j] * e
		}
	}
	rate := size.Rate / float64(g.Noise.Rows)
	for j, sum := range stretch {
		a := min(max(rate*sum/variance(j), -1), 1)
		stretch[j] = math.Sqrt(1 + a + a*a/2)
	}
	return stretch
}

// damper steadies the location of a component that cannot whiten the target. The
// correlations that it misses make a full step overshoot in some directions and
// crawl in others, so steps are halved when they reverse, and carry momentum.
type damper struct {
	halvings       float64
	mean, velocity []float64
}

// step returns the whitened move for the mean gradient, and the next state.
func (d damper) step(ops *simd.Table, mean []float64, size StepSize) ([]float64, damper) {
	next := damper{halvings: max(d.halvings-0.1, 0), mean: slices.Clone(mean), velocity: make([]float64, len(mean))}
	if d.mean != nil {
		if ops.Dot(mean, d.mean) < -0.7*math.Sqrt(ops.Dot(mean, mean)*ops.Dot(d.mean, d.mean)) {
			next.halvings = min(d.halvings+1, 20)
		} else if ops.Dot(mean, d.velocity) > 0 {
			ops.Axpy(0.9*(1-math.Exp2(-next.halvings)), d.velocity, next.velocity)
		}
	}
	ops.Axpy(size.Rate*math.Exp2(-next.halvings), mean, next.velocity)
	if cut := math.Sqrt(2 * size.Trust / ops.Dot(next.velocity, next.velocity)); cut < 1 {
		for i := range next.velocity {
			next.velocity[i] *= cut
		}
	}
	return next.velocity, next
}

// scaleColumns sets dst to src with column j multiplied by scale[j]. dst may be src.
func scaleColumns(dst, src simd.Matrix, scale []float64) {
	for i := range src.Rows {
		to, from := dense.Row(dst, i)[:len(scale)], dense.Row(src, i)[:len(scale)]
		for j, s := range scale {
			to[j] = s * from[j]
		}
	}
}

func product(x, y []float64) []float64 {
	p := make([]float64, len(x))
	for i := range p {
		p[i] = x[i] * y[i]
	}
	return p
}
