package vi

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/numeric/transform"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// Parameter names and constrains some consecutive coordinates of a density. See [Constrain].
type Parameter struct {
	name      string
	shape     []int
	transform transform.Transform
}

// Real is an unconstrained parameter. With no shape it is a scalar, with one
// length a vector, and with two a matrix stored by rows.
func Real(name string, shape ...int) Parameter {
	return Bounded(name, math.Inf(-1), math.Inf(1), shape...)
}

// Positive is a parameter above zero, shaped as for [Real].
func Positive(name string, shape ...int) Parameter {
	return Bounded(name, 0, math.Inf(1), shape...)
}

// Bounded is a parameter between two bounds, either of which may be infinite,
// shaped as for [Real].
func Bounded(name string, lower, upper float64, shape ...int) Parameter {
	return Parameter{name, slices.Clone(shape), transform.Interval{Lower: lower, Upper: upper}}
}

// Ordered is a vector of n increasing values.
func Ordered(name string, n int) Parameter {
	return Parameter{name, []int{n}, transform.Ordered{}}
}

// Simplex is a vector of n positive values that sum to 1. The density sees all
// n, and its gradient treats them as free.
func Simplex(name string, n int) Parameter {
	return Parameter{name, []int{n}, transform.Simplex{}}
}

// size returns the number of values in the parameter, after checking it.
func (p Parameter) size(limit int) (int, error) {
	if p.name == "" {
		return 0, errors.New("vi: a parameter has no name")
	}
	if b, ok := p.transform.(transform.Interval); ok && !(b.Lower < b.Upper) {
		return 0, fmt.Errorf("vi: parameter %s: the lower bound %g is not below the upper bound %g", p.name, b.Lower, b.Upper)
	}
	size := 1
	for _, n := range p.shape {
		if n < 1 || n > limit/size {
			return 0, fmt.Errorf("vi: parameter %s: the shape %v does not fit a density of %d coordinates", p.name, p.shape, limit)
		}
		size *= n
	}
	return size, nil
}

func (p Parameter) elementName(i int) string {
	if len(p.shape) == 0 {
		return p.name
	}
	indices := make([]string, len(p.shape))
	for axis, n := range slices.Backward(p.shape) {
		indices[axis] = strconv.Itoa(i%n + 1)
		i /= n
	}
	return p.name + "[" + strings.Join(indices, ",") + "]"
}

// span places a parameter in the constrained point x and the unconstrained point z.
type span struct {
	Parameter
	x, xEnd, z, zEnd int
}

// Constrained is a density of constrained parameters, seen as a [Target] on all
// of R^Dim. It is a [Namer], and has whichever other abilities the density has.
type Constrained struct {
	*gradientScale
	*description

	density Target
	spans   []span
	names   []string
	derived []int // the density's own named quantities that are not parameters
	scratch *sync.Pool
	backend kernels.Backend
	// transforms gives x and the log Jacobian, and pullback the gradient by z.
	transforms, pullback *graph.Program
}

// Constrain names and constrains the coordinates of a hand-written density, in
// order. The density and its gradient are written on the parameters' own scale;
// the result adds the Jacobians. If the density is a [Namer], its quantities
// follow the parameters.
func Constrain(density Target, parameters ...Parameter) (*Constrained, error) {
	if density == nil {
		return nil, errors.New("vi: the density is nil")
	}
	c := &Constrained{density: density, scratch: &sync.Pool{New: func() any { return new(dense.Buffer) }}}
	taken := make(map[string]bool)
	var last span
	for _, p := range parameters {
		size, err := p.size(density.Dim())
		if err != nil {
			return nil, err
		}
		names := []string{p.name}
		for i := range size {
			c.names = append(c.names, p.elementName(i))
		}
		names = append(names, c.names[last.xEnd:]...)
		if i := slices.IndexFunc(names, func(name string) bool { return taken[name] }); i >= 0 {
			return nil, fmt.Errorf("vi: the name %s is used twice", names[i])
		}
		for _, name := range names {
			taken[name] = true
		}
		last = span{p, last.xEnd, last.xEnd + size, last.zEnd, last.zEnd + p.transform.Free(size)}
		c.spans = append(c.spans, last)
	}
	if last.xEnd != density.Dim() {
		return nil, fmt.Errorf("vi: the parameters hold %d values, but the density takes %d", last.xEnd, density.Dim())
	}
	if last.zEnd == 0 {
		return nil, errors.New("vi: the parameters leave nothing to fit")
	}
	if namer, ok := density.(Namer); ok {
		for i, name := range namer.Names() {
			if !taken[name] {
				c.names, c.derived = append(c.names, name), append(c.derived, i)
			}
		}
	}
	c.compile()
	c.describe()
	return c, nil
}

// Dim returns the number of unconstrained coordinates. A simplex has one fewer than its length.
func (c *Constrained) Dim() int { return c.spans[len(c.spans)-1].zEnd }

// compile records the transforms. The pullback is the gradient by z of
// gradX·x(z) + log Jacobian, with the density's gradient gradX as a further input.
func (c *Constrained) compile() {
	var inputs, parts, logJacobians []*graph.Node
	for _, s := range c.spans {
		z := graph.Input(s.z, s.zEnd-s.z)
		x, logJacobian := s.transform.Forward(z)
		parts, logJacobians = append(parts, x), append(logJacobians, logJacobian)
		if z.Len() > 0 {
			inputs = append(inputs, z)
		}
	}
	terms := slices.Clone(logJacobians)
	for k, s := range c.spans {
		terms = append(terms, graph.Sum(graph.Mul(graph.Input(c.Dim()+s.x, s.xEnd-s.x), parts[k])))
	}
	c.transforms = graph.Compile(c.Dim(), graph.Concat(parts...), graph.Total(logJacobians))
	c.pullback = graph.CompilePullback(c.Dim()+c.density.Dim(), graph.Total(terms), inputs)
}

// LogDensity implements [Target].
func (c *Constrained) LogDensity(logp []float64, grad, z *mat.Dense) error {
	rows, dim, width := len(logp), c.Dim(), c.density.Dim()
	if r, cols := z.Dims(); r != rows || cols != dim {
		panic("vi: z must have one row per log density and one column per dimension")
	}
	buffer := c.scratch.Get().(*dense.Buffer)
	defer c.scratch.Put(buffer)
	scratch := buffer.Vector(rows * (1 + 3*width + dim))
	logJacobian, x := dense.Of(rows, 1, scratch), dense.Of(rows, width, scratch[rows:])
	gradX, joined := dense.Of(rows, width, scratch[rows*(1+width):]), dense.Of(rows, dim+width, scratch[rows*(1+2*width):])
	if grad == nil {
		gradX.Data = nil
	}

	c.transforms.Run(c.table(), z.RawMatrix(), nil, x, logJacobian)
	if err := c.density.LogDensity(logp, dense.Wrap(gradX), dense.Wrap(x)); err != nil {
		return err
	}
	for i := range logp {
		logp[i] += logJacobian.Data[i]
	}
	if grad == nil {
		return nil
	}
	for i := range rows {
		copy(dense.Row(joined, i), z.RawRowView(i))
		copy(dense.Row(joined, i)[dim:], dense.Row(gradX, i))
	}
	c.pullback.Run(c.table(), joined, nil, grad.RawMatrix())
	return nil
}

func (c *Constrained) table() *simd.Table { return simd.Backend(c.backend).Table() }

// constrain sets each row of x to the parameters at that row of z.
func (c *Constrained) constrain(x, z *mat.Dense) {
	c.transforms.Run(c.table(), z.RawMatrix(), nil, x.RawMatrix(), dense.New(z.RawMatrix().Rows, 1))
}

// Unconstrain returns the target's point for the parameter values x, as a fit
// needs for a starting point. It fails if x breaks a constraint.
func (c *Constrained) Unconstrain(x []float64) ([]float64, error) {
	if len(x) != c.density.Dim() {
		return nil, fmt.Errorf("vi: the point has %d values, but the parameters hold %d", len(x), c.density.Dim())
	}
	z := make([]float64, c.Dim())
	for _, s := range c.spans {
		if err := s.transform.Inverse(z[s.z:s.zEnd], x[s.x:s.xEnd]); err != nil {
			return nil, fmt.Errorf("vi: parameter %s: %w", s.name, err)
		}
	}
	return z, nil
}

// Names implements [Namer].
func (c *Constrained) Names() []string { return slices.Clone(c.names) }

// Values implements [Namer].
func (c *Constrained) Values(dst, z *mat.Dense) error {
	rows, cols := z.Dims()
	if r, names := dst.Dims(); r != rows || names != len(c.names) || cols != c.Dim() {
		panic("vi: dst must have one row per draw and one column per name, and z one column per dimension")
	}
	width := c.density.Dim()
	x := dst.Slice(0, rows, 0, width).(*mat.Dense)
	c.constrain(x, z)
	if len(c.derived) == 0 {
		return nil
	}
	namer := c.density.(Namer)
	values := mat.NewDense(rows, len(namer.Names()), nil)
	if err := namer.Values(values, x); err != nil {
		return err
	}
	for i := range rows {
		for j, from := range c.derived {
			dst.Set(i, width+j, values.At(i, from))
		}
	}
	return nil
}

// Rows implements [Subsampler]. It is 0 unless the density is one.
func (c *Constrained) Rows() int {
	if s, ok := c.density.(Subsampler); ok {
		return s.Rows()
	}
	return 0
}

// Subsample implements [Subsampler]. It panics if Rows is 0.
func (c *Constrained) Subsample(rows []int) Target {
	if c.Rows() == 0 {
		panic("vi: the density cannot be subsampled")
	}
	return c.around(c.density.(Subsampler).Subsample(rows))
}

// HasFlatPrior implements [FlatPrior]. It is false unless the density says otherwise.
func (c *Constrained) HasFlatPrior() bool {
	f, ok := c.density.(FlatPrior)
	return ok && f.HasFlatPrior()
}

// WithBackend implements [BackendUser].
func (c *Constrained) WithBackend(b kernels.Backend) Target {
	density := c.density
	if user, ok := density.(BackendUser); ok {
		density = user.WithBackend(b)
	}
	other := c.around(density)
	other.backend = b
	return other
}

// around returns the same parameters around another form of the density.
func (c *Constrained) around(density Target) *Constrained {
	other := *c
	other.density = density
	if _, ok := density.(Namer); !ok {
		other.names, other.derived = c.names[:len(c.names)-len(c.derived)], nil
	}
	other.describe()
	return &other
}
