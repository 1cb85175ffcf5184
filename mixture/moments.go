package mixture

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/smallmat"
)

// Mean returns the mean. It is NaN if a component of positive weight has no mean,
// or does not implement [Moments]; so are the variance and the covariance.
func (m *Mixture) Mean(dst []float64) []float64 {
	if m.conditional != nil {
		return m.conditional.Mean(dst)
	}
	dst = fillVector(dst, m.dim, 0)
	// Summing offsets from the heaviest component keeps digits that the means share.
	heaviest := 0
	for k, w := range m.weights {
		if w > m.weights[heaviest] {
			heaviest = k
		}
	}
	origin := momentsOf(m.components[heaviest]).Mean(nil)
	for c := range m.spreads(origin) {
		smallmat.Axpy(c.weight, c.offset, dst)
	}
	smallmat.Axpy(1, origin, dst)
	return dst
}

// Variance returns each coordinate's variance, without forming the covariance.
func (m *Mixture) Variance(dst []float64) []float64 {
	if m.conditional != nil {
		return m.conditional.Variance(dst)
	}
	dst = fillVector(dst, m.dim, 0)
	own := make([]float64, m.dim)
	for c := range m.spreads(m.Mean(nil)) {
		for i, v := range c.Variance(own) {
			dst[i] += c.weight * (v + c.offset[i]*c.offset[i])
		}
	}
	return dst
}

// Covariance returns the covariance matrix.
func (m *Mixture) Covariance(dst *mat.SymDense) *mat.SymDense {
	if m.conditional != nil {
		return m.conditional.Covariance(dst)
	}
	dst = fillSym(dst, m.dim, func(int, int) float64 { return 0 })
	own := mat.NewSymDense(m.dim, nil)
	for c := range m.spreads(m.Mean(nil)) {
		own = c.Covariance(own)
		fillSym(dst, m.dim, func(i, j int) float64 {
			return dst.At(i, j) + c.weight*(own.At(i, j)+c.offset[i]*c.offset[j])
		})
	}
	return dst
}

// spread is a component with its weight, and its mean less some origin.
type spread struct {
	Moments
	weight float64
	offset []float64
}

// spreads yields the components of positive weight. Each offset overwrites the last.
func (m *Mixture) spreads(origin []float64) iter.Seq[spread] {
	return func(yield func(spread) bool) {
		offset := make([]float64, m.dim)
		for k, w := range m.weights {
			if w == 0 {
				continue
			}
			c := momentsOf(m.components[k])
			offset = c.Mean(offset)
			smallmat.Axpy(-1, origin, offset)
			if !yield(spread{c, w, offset}) {
				return
			}
		}
	}
}

func momentsOf(c Component) Moments {
	if known, ok := c.(Moments); ok {
		return known
	}
	return unknownMoments(c.Dim())
}

// unknownMoments are the moments, all NaN, of a component of that many dimensions.
type unknownMoments int

func (n unknownMoments) Mean(dst []float64) []float64 { return fillVector(dst, int(n), math.NaN()) }

func (n unknownMoments) Variance(dst []float64) []float64 { return n.Mean(dst) }

func (n unknownMoments) Covariance(dst *mat.SymDense) *mat.SymDense {
	return fillSym(dst, int(n), func(int, int) float64 { return math.NaN() })
}
