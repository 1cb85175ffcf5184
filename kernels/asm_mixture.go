package kernels

import (
	"math"
	"math/bits"

	"github.com/boostvi/boostvi/internal/simd"
)

const tile = simd.TileDraws

// leastShare is the share of a draw's density below which a component is negligible.
var leastShare = math.Exp(simd.Negligible)

// mixtureDensity puts draws across the lanes, a tile at a time. It takes them
// one by one, with dimensions across the lanes, where a tile would be mostly empty
// or would cost more to transpose than to use.
func (asm assembly) mixtureDensity(logp []float64, grad, parts, x simd.Matrix, m *simd.Mixture) {
	checkMixture(logp, &grad, &parts, &x, m)
	w := getWorkspace()
	defer w.release()
	call := mixtureCall{asm: asm, logp: logp, grad: grad, parts: parts, x: x, m: m}
	tiled := tiledDraws(len(logp), m)
	if tiled > 0 {
		call.byTiles(w, tiled)
	}
	switch {
	case tiled == len(logp):
	case m.Dim < rowDim(m.Shape):
		goMixtureDraws(w, &call, tiled)
	case m.Shape == simd.FullNormal:
		call.fullByRows(w, tiled)
	default:
		call.diagonalByRows(w, tiled)
	}
}

// rowDim returns the dimension from which assembly beats Go on a single draw.
func rowDim(shape simd.Shape) int {
	if shape == simd.FullNormal {
		return 24
	}
	return 20
}

// tiledDraws returns how many of n draws are best taken in tiles.
func tiledDraws(n int, m *simd.Mixture) int {
	fewest := 3 // the draws that repay a tile
	switch {
	case m.Shape == simd.FullNormal:
		if m.Dim >= 8 && m.Dim < 32 {
			fewest = 2
		}
	case m.Dim > 1024 || m.Dim >= 48*len(m.Offset):
		return 0
	default:
		fewest = min(3+m.Dim/16, 10)
	}
	if n%tile < fewest {
		return n - n%tile
	}
	return n
}

// tileScratch holds one tile's worth of each intermediate result.
type tileScratch struct {
	x, grad, centred []float64 // a row for each dimension
	terms            []float64 // a row for each component
	whitened         []float64 // a tile like x for each full component, kept for the gradient
	logp             []float64
	// lanes has a bit for each draw to which a component contributes, and active
	// lists the components that have any.
	lanes, active []int
	// aheadStep spreads the fetching of the next tile over the work on this one.
	aheadStep int
}

// byTiles evaluates the first n draws. If the components overflow the L2 cache, each
// serves a group of tiles once it is fetched; but not for the gradient, whose
// whitened tiles would overflow it in their turn.
func (c *mixtureCall) byTiles(w *workspace, n int) {
	dim, components := c.m.Dim, len(c.m.Offset)
	s, group, step := tileScratch{logp: w.take(tile)}, tile, componentsPerCall(c.m)
	if c.m.Shape == simd.FullNormal {
		s.centred = w.take(dim * tile)
	} else if groups := components / c.asm.TileGroup; groups > 0 && step == components && c.x.Stride == dim {
		s.aheadStep = min((tile+groups-1)/groups, cacheLine)
	}
	if c.grad.Data != nil {
		indices := w.takeIndices(2 * components)
		s.grad, s.lanes, s.active = w.take(dim*tile), indices[:components], indices[components:]
		if c.m.Shape == simd.FullNormal {
			s.whitened = w.take(components * dim * tile)
		}
	} else if step < components {
		group *= min(1+piece/(dim*tile), 8)
	}
	xs, terms := w.take(group*dim), w.take(group*components)
	for first := 0; first < n; first += group {
		end := min(first+group, n)
		for k := 0; k < components; k += step {
			for i := first; i < end; i += tile {
				s.x, s.terms = xs[(i-first)*dim:][:dim*tile], terms[(i-first)*components:]
				draws := min(tile, n-i)
				if k == 0 {
					c.loadTile(s.x, i, draws)
				}
				c.tileTerms(&s, i, k, min(k+step, components))
				if k+step >= components {
					c.finishTile(&s, i, draws)
				}
			}
		}
	}
}

// componentsPerCall bounds the work of one call to the assembly, and the memory it reads.
func componentsPerCall(m *simd.Mixture) int {
	if len(m.Whiten[0])*len(m.Offset) <= 2*piece {
		return len(m.Offset)
	}
	return max(1, 2*piece/len(m.Whiten[0]))
}

func (c *mixtureCall) loadTile(x []float64, i, draws int) {
	if draws < tile {
		clear(x)
	}
	c.asm.transposeBlock(x, tile, c.x.Data[i*c.x.Stride:], c.x.Stride, draws, c.m.Dim)
}

// tileTerms sets the rows of s.terms from k up to end, for the draws from i on.
func (c *mixtureCall) tileTerms(s *tileScratch, i, k, end int) {
	m := c.m
	if m.Shape == simd.FullNormal {
		c.asm.FullTile(&s.terms[k*tile], &s.x[0], m.Dim, m.Offset[k:end], &m.Mean[k], &m.Whiten[k], &s.centred[0], addressIn(s.whitened, k*len(s.x)))
		return
	}
	// The next tile's draws are fetched meanwhile, as transposing them would wait on each line.
	ahead := &s.x[0]
	if i+tile < c.x.Rows && s.aheadStep > 0 {
		ahead = &c.x.Data[(i+tile)*c.x.Stride]
	}
	c.asm.Diagonal[m.Shape].Tile(&s.terms[k*tile], &s.x[0], m.Dim, m.Offset[k:end], &m.Mean[k], &m.Whiten[k], ahead, s.aheadStep)
}

// finishTile turns s.terms into the results for the draws from i on.
func (c *mixtureCall) finishTile(s *tileScratch, i, draws int) {
	logp, components := c.logp[i:], len(c.m.Offset)
	if draws < tile {
		logp = s.logp
	}
	if c.parts.Data != nil {
		c.saveParts(s.terms, i, draws)
	}
	switch {
	case c.grad.Data != nil:
		c.asm.ShareTile(&logp[0], &s.terms[0], components, &s.lanes[0], leastShare)
		c.tileGradient(s, i, draws)
	case components == 1:
		copy(logp[:tile], s.terms)
	default:
		c.asm.LogSumExpTile(&logp[0], &s.terms[0], components)
	}
	if draws < tile {
		copy(c.logp[i:i+draws], logp)
	}
}

func (c *mixtureCall) saveParts(terms []float64, i, draws int) {
	parts := &c.parts
	if draws < tile {
		for k := range parts.Rows {
			copy(parts.Data[k*parts.Stride+i:][:draws], terms[k*tile:])
		}
		return
	}
	c.asm.CopyPanel(&parts.Data[i], parts.Stride, &terms[0], tile, parts.Rows, tile)
}

// tileGradient sets the gradients of the draws from i on, given their shares in s.terms.
func (c *mixtureCall) tileGradient(s *tileScratch, i, draws int) {
	m, count := c.m, 0
	for k, drawSet := range s.lanes {
		drawSet &= 1<<draws - 1
		s.lanes[k], s.active[count] = drawSet, k
		count += min(drawSet, 1)
	}
	if m.Shape != simd.FullNormal && m.Dim >= 2*lanes && isSparse(s.lanes, count, m.Dim) {
		c.sparseGradient(s, s.active[:count], i, draws)
		return
	}
	clear(s.grad)
	for first, step := 0, componentsPerCall(m); first < count; first += step {
		active := s.active[first:min(first+step, count)]
		if m.Shape == simd.FullNormal {
			c.asm.FullGradientTile(&s.grad[0], &s.whitened[0], m.Dim, &s.terms[0], active, &m.Whiten[0])
			continue
		}
		const stretch = 64 // keeps both tiles in the L1 cache
		for d := 0; d < m.Dim; d += stretch {
			c.asm.Diagonal[m.Shape].GradientTile(&s.grad[d*tile], &s.x[d*tile], d, min(d+stretch, m.Dim), &s.terms[0], active, &m.Mean[0], &m.Whiten[0])
		}
	}
	c.asm.transposeBlock(c.grad.Data[i*c.grad.Stride:], c.grad.Stride, s.grad, tile, m.Dim, draws)
}

// isSparse reports whether each draw has so few diagonal components that count that
// rows beat a tile. The costs are in cycles.
func isSparse(drawSets []int, active, dim int) bool {
	pairs := 0
	for _, drawSet := range drawSets {
		pairs += bits.OnesCount16(uint16(drawSet))
	}
	return pairs*(dim/2+24) < (5*active+8)*dim
}

// sparseGradient visits only the pairs of a draw and a diagonal component that count.
func (c *mixtureCall) sparseGradient(s *tileScratch, active []int, i, draws int) {
	for lane := range draws {
		clear(rowOf(&c.grad, i+lane))
	}
	add := c.asm.Diagonal[c.m.Shape].GradientRow
	for _, k := range active {
		for drawSet := s.lanes[k]; drawSet != 0; drawSet &= drawSet - 1 {
			lane := bits.TrailingZeros(uint(drawSet))
			add(rowOf(&c.grad, i+lane), &c.x.Data[(i+lane)*c.x.Stride], &c.m.Mean[k][0], &c.m.Whiten[k][0], s.terms[k*tile+lane])
		}
	}
}

// diagonalByRows evaluates the draws from first on. It takes a few draws through
// each stretch of dimensions, so that the components are fetched once for them all.
func (c *mixtureCall) diagonalByRows(w *workspace, first int) {
	const stretch, group = 4096, 8
	m, routines, components := c.m, &c.asm.Diagonal[c.m.Shape], len(c.m.Offset)
	store := w.take(group * components)
	for ; first < len(c.logp); first += group {
		terms := packed(store, min(group, len(c.logp)-first), components)
		clear(terms.Data)
		for d := 0; d < m.Dim; d += stretch {
			for i := range terms.Rows {
				draw, sums := rowOf(&c.x, first+i)[d:min(d+stretch, m.Dim)], rowOf(&terms, i)
				for k := range sums {
					sums[k] += routines.Row(draw, &m.Mean[k][d], &m.Whiten[k][d])
				}
			}
		}
		for i := range terms.Rows {
			c.finishDraw(first+i, rowOf(&terms, i))
		}
		for d := 0; d < m.Dim && c.grad.Data != nil; d += stretch {
			for i := range terms.Rows {
				grad := rowOf(&c.grad, first+i)[d:min(d+stretch, m.Dim)]
				clear(grad)
				for k, share := range rowOf(&terms, i) {
					if share != 0 {
						routines.GradientRow(grad, &rowOf(&c.x, first+i)[d], &m.Mean[k][d], &m.Whiten[k][d], share)
					}
				}
			}
		}
	}
}

// fullByRows evaluates the draws from first on, by matrix-vector products.
func (c *mixtureCall) fullByRows(w *workspace, first int) {
	m, dim := c.m, c.m.Dim
	terms, centred, whitened := w.take(len(m.Offset)), packed(w.take(dim), 1, dim), w.take(len(m.Offset)*dim)
	for i := first; i < len(c.logp); i++ {
		for k := range terms {
			y := packed(whitened[k*dim:], 1, dim)
			copy(centred.Data, rowOf(&c.x, i))
			c.asm.Axpy(-1, m.Mean[k], centred.Data)
			c.asm.triMul(true, centred, packed(m.Whiten[k], dim, dim), y)
			terms[k] = -c.asm.Dot(y.Data, y.Data) / 2
		}
		c.finishDraw(i, terms)
		if c.grad.Data == nil {
			continue
		}
		grad := rowOf(&c.grad, i)
		clear(grad)
		for k, share := range terms {
			if share != 0 {
				c.asm.triMul(false, packed(whitened[k*dim:], 1, dim), packed(m.Whiten[k], dim, dim), centred)
				c.asm.Axpy(-share, centred.Data, grad)
			}
		}
	}
}
