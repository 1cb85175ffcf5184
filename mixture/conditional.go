package mixture

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/simd"
)

func init() {
	transport.Join = func(m *transport.Map, scales any) any { return newConditional(m, scales.(Component)) }
	transport.Split = func(mixture any) (*transport.Map, any) {
		if c := mixture.(*Mixture).conditional; c != nil {
			return c.coordinates, c.scales
		}
		return nil, nil
	}
}

// conditional is a component of a hierarchical fit: a density of a few scales, times
// that of the effects given them.
type conditional struct {
	coordinates *transport.Map
	scales      Component
	moments     func() sampleMoments
}

func newConditional(m *transport.Map, scales Component) *conditional {
	c := &conditional{coordinates: m, scales: scales}
	c.moments = sync.OnceValue(c.estimateMoments)
	return c
}

// sharedConditional returns the mixture as one conditional, if its components share
// their coordinates, so that a draw or a density goes through those once.
func sharedConditional(weights []float64, components []Component) *conditional {
	first, _ := components[0].(*conditional)
	scales := make([]Component, len(components))
	for k, c := range components {
		c, ok := c.(*conditional)
		if !ok || c.coordinates != first.coordinates {
			return nil
		}
		scales[k] = c.scales
	}
	marginal, _ := New(weights, scales...)
	return newConditional(first.coordinates, marginal)
}

func (c *conditional) Dim() int { return c.coordinates.Dim() }

func (c *conditional) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(c, simd.Automatic, logp, grad, x)
}

func (c *conditional) Sample(dst *mat.Dense, src rand.Source) { sample(c, simd.Automatic, dst, src) }

func (c *conditional) density(t *simd.Table, logp []float64, grad, x simd.Matrix) {
	c.coordinates.LogDensity(t, logp, grad, x)
	w := getWorkspace()
	defer w.release()
	scales := c.coordinates.Parameters().Scales
	theta, own, gradTheta := w.matrix(0, x.Rows, len(scales)), w.vector(1, x.Rows), simd.Matrix{}
	if grad.Data != nil {
		gradTheta = w.matrix(2, x.Rows, len(scales))
	}
	for i := range x.Rows {
		for l, j := range scales {
			row(theta, i)[l] = row(x, i)[j]
		}
	}
	runnerOf(c.scales).density(t, own, gradTheta, theta)
	t.Axpy(1, own, logp)
	for i := range gradTheta.Rows {
		for l, j := range scales {
			row(grad, i)[j] += row(gradTheta, i)[l]
		}
	}
	settleOverflow(t, logp, x)
}

func (c *conditional) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	const step = 32
	for first := 0; first < dst.Rows; first += step {
		out := tile(dst, first, step)
		c.coordinates.Forward(t, nil, out, c.drawWorking(t, w, out.Rows, src))
	}
}

func (c *conditional) drawWorking(t *simd.Table, w *workspace, rows int, src rand.Source) simd.Matrix {
	working, theta := w.matrix(0, rows, c.Dim()), w.matrix(1, rows, c.scales.Dim())
	t.Normals(working.Data, src.Uint64())
	runnerOf(c.scales).draw(t, theta, src)
	for i := range rows {
		copy(row(working, i), row(theta, i))
	}
	return working
}

// momentDraws is the number of fixed draws behind a conditional's moments, which have
// no closed form. They come in pairs with opposite η. Means and sds are good to about 1%.
const momentDraws = 8192

type sampleMoments struct{ mean, variance []float64 }

// momentTiles yields the draws behind the moments. Each tile overwrites the last.
func (c *conditional) momentTiles(yield func(simd.Matrix) bool) {
	const step = 32
	t, w, src := simd.Automatic, getWorkspace(), rand.NewPCG(1, 1)
	defer w.release()
	for range momentDraws / step {
		working, z := c.drawWorking(t, w, step, src), w.matrix(2, step, c.Dim())
		for i := 0; i < step; i += 2 {
			for j := c.scales.Dim(); j < c.Dim(); j++ {
				row(working, i+1)[j] = -row(working, i)[j]
			}
		}
		if c.coordinates.Forward(t, nil, z, working); !yield(z) {
			return
		}
	}
}

func (c *conditional) estimateMoments() sampleMoments {
	// Sums are of offsets from one draw, which keeps the digits that all share.
	var origin []float64
	mean, variance := make([]float64, c.Dim()), make([]float64, c.Dim())
	for z := range c.momentTiles {
		if origin == nil {
			origin = slices.Clone(row(z, 0))
		}
		for i := range z.Rows {
			for j, v := range row(z, i) {
				mean[j] += (v - origin[j]) / momentDraws
				variance[j] += (v - origin[j]) * (v - origin[j]) / momentDraws
			}
		}
	}
	for j, offset := range mean {
		mean[j], variance[j] = origin[j]+offset, variance[j]-offset*offset
	}
	return sampleMoments{mean, variance}
}

func (c *conditional) Mean(dst []float64) []float64     { return copyVector(dst, c.moments().mean) }
func (c *conditional) Variance(dst []float64) []float64 { return copyVector(dst, c.moments().variance) }

func (c *conditional) Covariance(dst *mat.SymDense) *mat.SymDense {
	mean, sum := c.moments().mean, dense.Of(c.Dim(), c.Dim(), make([]float64, c.Dim()*c.Dim()))
	for z := range c.momentTiles {
		for i := range z.Rows {
			smallmat.Axpy(-1, mean, row(z, i))
		}
		simd.Automatic.MatMul(true, false, 1.0/momentDraws, z, z, 1, sum)
	}
	return fillSym(dst, c.Dim(), func(i, j int) float64 { return row(sum, i)[j] })
}

func (*conditional) Kind() string { return kindConditional }

// savedConditional has no coordinates where it shares those of the component before it.
type savedConditional struct {
	Scales      json.RawMessage       `json:"scales"`
	Coordinates *transport.Parameters `json:"coordinates,omitempty"`
}

func (c *conditional) MarshalJSON() ([]byte, error) { return c.marshalAfter(nil) }

func (c *conditional) marshalAfter(previous Component) ([]byte, error) {
	alone, _ := New([]float64{1}, c.scales)
	scales, err := alone.MarshalJSON()
	if err != nil {
		return nil, err
	}
	saved := savedConditional{Scales: scales}
	if before, ok := previous.(*conditional); !ok || before.coordinates != c.coordinates {
		parameters := c.coordinates.Parameters()
		saved.Coordinates = &parameters
	}
	return json.Marshal(saved)
}

func decodeConditional(data []byte, previous Component, depth int) (Component, error) {
	var saved savedConditional
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	scales, err := decodeMixture(saved.Scales, nil, depth)
	if err != nil {
		return nil, err
	}
	var coordinates *transport.Map
	if saved.Coordinates != nil {
		if coordinates, err = transport.New(*saved.Coordinates); err != nil {
			return nil, err
		}
	} else if before, ok := previous.(*conditional); ok {
		coordinates = before.coordinates
	}
	if coordinates == nil || scales.Len() != 1 || scales.Dim() != coordinates.Scales() {
		return nil, errors.New("it has no coordinates that suit its scales")
	}
	return newConditional(coordinates, scales.Component(0)), nil
}
