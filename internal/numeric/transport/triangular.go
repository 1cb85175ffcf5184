package transport

import (
	"cmp"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// panelEntries is about how many entries of L are worked out at a time, so that they
// stay in the cache between the product that makes them and the solve that uses them.
const panelEntries = 192

// panel is a run of sparse columns of L, or the dense block.
type panel struct {
	isBlock bool
	// first and end bound its entries. columns holds the column of each.
	first, end int
	columns    []int32
	// byColumn takes the columns from last to first, and byRow the rows from first to last.
	byColumn, byRow runs
}

// runs are the arguments of simd.Lanes.SubtractProducts. entries count from the panel's first.
type runs struct{ targets, ends, entries, sources []int32 }

func (r *runs) add(target, entry, source int32) {
	if n := len(r.targets); n == 0 || r.targets[n-1] != target {
		r.targets, r.ends = append(r.targets, target), append(r.ends, 0)
	}
	r.entries, r.sources = append(r.entries, entry), append(r.sources, source)
	r.ends[len(r.ends)-1] = int32(len(r.entries))
}

func (m *Map) cutPanels() {
	p, longest := &m.p, 0
	for j := 0; j < len(p.Effects); {
		if p.Block.Count > 0 && j == p.Block.First {
			m.panels, j = append(m.panels, panel{isBlock: true}), j+p.Block.Count
			continue
		}
		next := panel{first: p.Start[j]}
		for ; j < len(p.Effects) && len(next.columns) < panelEntries && (j != p.Block.First || p.Block.Count == 0); j++ {
			for range p.Start[j+1] - p.Start[j] {
				next.columns = append(next.columns, int32(j))
			}
		}
		next.end = p.Start[j]
		rows, order := p.Parents[next.first:next.end], make([]int32, len(next.columns))
		for e := len(order) - 1; e >= 0; e-- {
			order[e] = int32(e)
			next.byColumn.add(next.columns[e], int32(e), rows[e])
		}
		slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(rows[a], rows[b]) })
		for _, e := range order {
			next.byRow.add(rows[e], e, next.columns[e])
		}
		if longest = max(longest, len(order)); len(order) > 0 {
			m.panels = append(m.panels, next)
		}
	}
	for i := range longest + 1 {
		m.counting = append(m.counting, int32(i))
	}
}

func (b *Batch) coupling(p *panel) simd.Matrix {
	f := b.phi.Rows
	return dense.Of(p.end-p.first, f, b.m.p.Coupling[p.first*f:])
}

// entries returns the panel's entries of L at the batch's θ, one to a row.
func (b *Batch) entries(p *panel) simd.Matrix {
	values := b.panelBuffer.Matrix(p.end-p.first, b.width)
	b.ops.MatMul(false, false, 1, b.coupling(p), b.phi, 0, values)
	return values
}

// blockStep is how many columns of the block are solved by rows, between matrix products.
const blockStep = 24

// subtractUpper takes (Lᵀ - I)·src from dst, from the last row up. If they are the
// same, that solves Lᵀ·x = dst.
func (b *Batch) subtractUpper(dst, src simd.Matrix) {
	for i := len(b.m.panels) - 1; i >= 0; i-- {
		if p := &b.m.panels[i]; !p.isBlock {
			r := &p.byColumn
			b.ops.Lanes.SubtractProducts(dst.Data, b.entries(p).Data, src.Data, r.targets, r.ends, r.entries, r.sources, b.width)
			continue
		}
		block := b.m.p.Block
		for hi := block.First + block.Count; hi > block.First; hi -= blockStep {
			lo := max(hi-blockStep, block.First)
			if hi < dst.Rows {
				b.ops.MatMul(false, false, -1, block.part(lo, hi, hi, dst.Rows), dense.Rows(src, hi, dst.Rows), 1, dense.Rows(dst, lo, hi))
			}
			for j := hi - 2; j >= lo; j-- {
				for k, v := range block.part(j, j+1, j+1, hi).Data[:hi-j-1] {
					b.ops.Axpy(-v, dense.Row(src, j+1+k), dense.Row(dst, j))
				}
			}
		}
	}
}

// subtractLower takes (L - I)·src from dst, from the first row down. If they are the
// same, that solves L·x = dst. It calls done after each sparse panel.
func (b *Batch) subtractLower(dst, src simd.Matrix, done func(*panel)) {
	for i := range b.m.panels {
		if p := &b.m.panels[i]; !p.isBlock {
			r := &p.byRow
			b.ops.Lanes.SubtractProducts(dst.Data, b.entries(p).Data, src.Data, r.targets, r.ends, r.entries, r.sources, b.width)
			done(p)
			continue
		}
		block := b.m.p.Block
		for lo, end := block.First, block.First+block.Count; lo < end; lo += blockStep {
			hi := min(lo+blockStep, end)
			for j := lo; j < hi-1; j++ {
				for k, v := range block.part(j, j+1, j+1, hi).Data[:hi-j-1] {
					b.ops.Axpy(-v, dense.Row(src, j), dense.Row(dst, j+1+k))
				}
			}
			if hi < dst.Rows {
				b.ops.MatMul(true, false, -1, block.part(lo, hi, hi, dst.Rows), dense.Rows(src, lo, hi), 1, dense.Rows(dst, hi, dst.Rows))
			}
		}
	}
}

// part views the transpose of L's columns from lo up to hi, in its rows from top up to bottom.
func (k Block) part(lo, hi, top, bottom int) simd.Matrix {
	stride := len(k.Values) / k.Count
	return simd.Matrix{Rows: hi - lo, Cols: bottom - top, Stride: stride, Data: k.Values[(lo-k.First)*stride+top-k.First:]}
}
