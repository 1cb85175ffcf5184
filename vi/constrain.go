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

	"github.com/boostvi/boostvi/internal/numeric/transform"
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

	density Target
	spans   []span
	names   []string
	derived []int // the density's own named quantities that are not parameters
	scratch *sync.Pool
}

// Constrain names and constrains the coordinates of a hand-written density, in
// order. The density and its gradient are written on the parameters' own scale;
// the result adds the Jacobians. If the density is a [Namer], its quantities
// follow the parameters.
func Constrain(density Target, parameters ...Parameter) (*Constrained, error) {
	if density == nil {
		return nil, errors.New("vi: the density is nil")
	}
	c := &Constrained{density: density, scratch: &sync.Pool{New: func() any { return new([]float64) }}}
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
	c.setGradientScale()
	return c, nil
}

// Dim returns the number of unconstrained coordinates. A simplex has one fewer than its length.
func (c *Constrained) Dim() int { return c.spans[len(c.spans)-1].zEnd }

// LogDensity implements [Target].
func (c *Constrained) LogDensity(logp []float64, grad, z *mat.Dense) error {
	rows, width := len(logp), c.density.Dim()
	if r, cols := z.Dims(); r != rows || cols != c.Dim() {
		panic("vi: z must have one row per log density and one column per dimension")
	}
	buffer := c.scratch.Get().(*[]float64)
	defer c.scratch.Put(buffer)
	size := rows * width
	*buffer = slices.Grow((*buffer)[:0], 2*size+rows)[:2*size+rows]
	x, logJacobian := mat.NewDense(rows, width, (*buffer)[:size]), (*buffer)[2*size:]
	var gradX *mat.Dense
	if grad != nil {
		gradX = mat.NewDense(rows, width, (*buffer)[size:2*size])
	}

	for i := range logp {
		logJacobian[i] = c.forward(x.RawRowView(i), z.RawRowView(i))
	}
	if err := c.density.LogDensity(logp, gradX, x); err != nil {
		return err
	}
	for i := range logp {
		logp[i] += logJacobian[i]
		if grad == nil {
			continue
		}
		gz, gx, xi, zi := grad.RawRowView(i), gradX.RawRowView(i), x.RawRowView(i), z.RawRowView(i)
		for _, s := range c.spans {
			s.transform.Reverse(gz[s.z:s.zEnd], gx[s.x:s.xEnd], xi[s.x:s.xEnd], zi[s.z:s.zEnd])
		}
	}
	return nil
}

func (c *Constrained) forward(x, z []float64) (logJacobian float64) {
	for _, s := range c.spans {
		logJacobian += s.transform.Forward(x[s.x:s.xEnd], z[s.z:s.zEnd])
	}
	return logJacobian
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
	for i := range rows {
		c.forward(dst.RawRowView(i), z.RawRowView(i))
	}
	if len(c.derived) == 0 {
		return nil
	}
	namer, width := c.density.(Namer), c.density.Dim()
	values := mat.NewDense(rows, len(namer.Names()), nil)
	if err := namer.Values(values, dst.Slice(0, rows, 0, width).(*mat.Dense)); err != nil {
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
	if user, ok := c.density.(BackendUser); ok {
		return c.around(user.WithBackend(b))
	}
	return c
}

// around returns the same parameters around another form of the density.
func (c *Constrained) around(density Target) *Constrained {
	other := *c
	other.density = density
	if _, ok := density.(Namer); !ok {
		other.names, other.derived = c.names[:len(c.names)-len(c.derived)], nil
	}
	other.setGradientScale()
	return &other
}
