package mixture

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Sample sets each row of dst to an independent draw, so the rows are in no order
// of component. A nil src means the global source. The same source, shape and backend
// give the same draws.
func (m *Mixture) Sample(dst *mat.Dense, src rand.Source) { sample(m, m.table(), dst, src) }

// Rand returns one draw from the global source. For repeatable draws use a [Sampler].
func (m *Mixture) Rand(dst []float64) []float64 { return m.drawOne(dst, globalSource{}) }

func (m *Mixture) drawOne(dst []float64, src rand.Source) []float64 {
	dst = useVector(dst, m.dim)
	m.live[m.choose(src.Uint64())].draw(m.table(), dense.Of(1, m.dim, dst), src)
	return dst
}

// choose turns random bits into an index of m.live. Its bisection has no branch on
// the bits, which no processor could predict.
func (m *Mixture) choose(bits uint64) int {
	u, first := int64(bits>>2), 0
	for n := len(m.live); n > 1; {
		half := n / 2
		first += half & int((m.live[first+half-1].limit-u-1)>>63)
		n -= half
	}
	return first
}

// draw picks a component for every row of a tile, draws each component's rows as one
// batch, and deals them out to their places.
func (m *Mixture) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	if m.conditional != nil {
		m.conditional.draw(t, dst, src)
		return
	}
	if len(m.live) == 1 {
		m.live[0].draw(t, dst, src)
		return
	}
	w := getWorkspace()
	defer w.release()
	w.seed(src)
	step := min(4096, max(8, (1<<17)/m.dim))
	for first := 0; first < dst.Rows; first += step {
		out := tile(dst, first, step)
		indices := w.indices(out.Rows + len(m.live))
		chosen, next := indices[:out.Rows], indices[out.Rows:]
		clear(next)
		for i := range chosen {
			chosen[i] = m.choose(w.pcg.Uint64())
			next[chosen[i]]++
		}
		grouped, start := w.matrix(0, out.Rows, m.dim), 0
		for k, count := range next {
			if count > 0 {
				m.live[k].draw(t, tile(grouped, start, count), src)
			}
			next[k], start = start, start+count
		}
		for i, k := range chosen {
			copy(row(out, i), row(grouped, next[k]))
			next[k]++
		}
	}
}

// Sampler is a mixture with its own source of randomness. It is a gonum
// distmv.RandLogProber, and like its source it is not safe for concurrent use.
type Sampler struct {
	mixture *Mixture
	src     rand.Source
}

// Sampler returns a sampler of m that draws from src, or from the global source if src is nil.
func (m *Mixture) Sampler(src rand.Source) *Sampler {
	if src == nil {
		src = globalSource{}
	}
	return &Sampler{mixture: m, src: src}
}

// Rand returns one draw.
func (s *Sampler) Rand(dst []float64) []float64 { return s.mixture.drawOne(dst, s.src) }

// LogProb returns the mixture's log density at x.
func (s *Sampler) LogProb(x []float64) float64 { return s.mixture.LogProb(x) }
