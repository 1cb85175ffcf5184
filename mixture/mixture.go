package mixture

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// Mixture is a weighted sum of components. It is itself a [Component], and a gonum
// distmv.RandLogProber.
type Mixture struct {
	dim        int
	weights    []float64
	components []Component
	backend    kernels.Backend

	// live lists the components of positive weight.
	live []member
	// If one fused kernel serves every component, weighted is the kernel form of the
	// live ones, and unweighted that of all of them with weight 1.
	fused                bool
	weighted, unweighted simd.Mixture
	// conditional is the whole mixture, if its components share conditional coordinates.
	conditional *conditional
}

// member is a component of positive weight.
type member struct {
	runner
	logWeight float64
	// limit is the total weight up to and including this member, in units of 2⁻⁶².
	limit int64
}

// New returns the mixture of the components, which must share a dimension. The
// weights are finite, not negative and not all zero, and are scaled to sum to 1.
// A component of zero weight is kept, but adds no density and is never drawn.
func New(weights []float64, components ...Component) (*Mixture, error) {
	if len(components) == 0 || len(weights) != len(components) {
		return nil, fmt.Errorf("mixture: %d weights for %d components; there must be one each, and at least one", len(weights), len(components))
	}
	for k, c := range components {
		if v := reflect.ValueOf(c); c == nil || v.Kind() == reflect.Pointer && v.IsNil() || c.Dim() < 1 {
			return nil, fmt.Errorf("mixture: component %d is nil or has no dimensions", k)
		}
		if c.Dim() != components[0].Dim() {
			return nil, fmt.Errorf("mixture: component %d has %d dimensions, and component 0 has %d", k, c.Dim(), components[0].Dim())
		}
	}
	m := &Mixture{dim: components[0].Dim(), weights: slices.Clone(weights), components: slices.Clone(components)}
	if err := normalise(m.weights); err != nil {
		return nil, err
	}
	m.live = make([]member, 0, len(components))
	total := 0.0
	for k, w := range m.weights {
		if w > 0 {
			total += w
			m.live = append(m.live, member{runnerOf(components[k]), logProduct(m.weights[k:k+1], 1), int64(total * 0x1p62)})
		}
	}
	m.fuse()
	if _, ok := components[0].(*conditional); ok {
		m.conditional = sharedConditional(m.weights, components)
	}
	return m, nil
}

// normalise leaves alone weights that already sum to 1 within rounding error, so
// that a mixture rebuilt from another's weights has the same bits.
func normalise(weights []float64) error {
	sum := 0.0
	for k, w := range weights {
		if !(w >= 0 && dense.Finite(w)) {
			return fmt.Errorf("mixture: weight %d is %v, and must be finite and not negative", k, w)
		}
		sum += w
	}
	switch {
	case sum == 0:
		return errors.New("mixture: every weight is zero")
	case math.IsInf(sum, 1):
		scaleVector(weights, 0x1p-64)
		return normalise(weights)
	case math.Abs(sum-1) > float64(2*len(weights))*smallmat.Epsilon:
		for k := range weights {
			weights[k] /= sum
		}
	}
	return nil
}

func (m *Mixture) fuse() {
	first := singleOf(m.components[0])
	for _, c := range m.components {
		if s := singleOf(c); s == nil || s.packed.Shape != first.packed.Shape {
			return
		}
	}
	n := len(m.components)
	offsets, vectors := make([]float64, 2*n), make([][]float64, 4*n)
	m.fused = true
	m.weighted = simd.Mixture{Shape: first.packed.Shape, Dim: m.dim, Offset: offsets[:0], Mean: vectors[:0], Whiten: vectors[n:n]}
	m.unweighted = simd.Mixture{Shape: first.packed.Shape, Dim: m.dim, Offset: offsets[n:n], Mean: vectors[2*n : 2*n], Whiten: vectors[3*n : 3*n]}
	add := func(to *simd.Mixture, s *single, logWeight float64) {
		to.Offset = append(to.Offset, logWeight+s.offset[0])
		to.Mean = append(to.Mean, s.mean[0])
		to.Whiten = append(to.Whiten, s.whiten[0])
	}
	for k, c := range m.components {
		add(&m.unweighted, singleOf(c), 0)
		if m.weights[k] > 0 {
			add(&m.weighted, singleOf(c), m.live[len(m.weighted.Offset)].logWeight)
		}
	}
}

// Dim returns the number of dimensions.
func (m *Mixture) Dim() int { return m.dim }

// Len returns the number of components, those of zero weight included.
func (m *Mixture) Len() int { return len(m.components) }

// Weights returns the weights, which sum to 1.
func (m *Mixture) Weights(dst []float64) []float64 { return copyVector(dst, m.weights) }

// Component returns component i, counting from 0.
func (m *Mixture) Component(i int) Component {
	if i < 0 || i >= m.Len() {
		panic(fmt.Sprintf("mixture: no component %d among %d", i, m.Len()))
	}
	return m.components[i]
}

// WithBackend returns the same mixture, with its densities and draws computed on b.
func (m *Mixture) WithBackend(b kernels.Backend) *Mixture {
	moved := *m
	moved.backend = b
	return &moved
}

func (m *Mixture) table() *simd.Table { return simd.Backend(m.backend).Table() }
