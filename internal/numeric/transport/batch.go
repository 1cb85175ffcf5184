package transport

import (
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// mostLanes bounds the draws in a batch.
const mostLanes = 32

// Batch takes a few draws through a map, and keeps what their gradients need. Its
// matrices have one row for each element and one column for each draw.
type Batch struct {
	m     *Map
	ops   *simd.Table
	width int

	// working holds θ and η, and natural θ and u.
	working, natural simd.Matrix
	phi, t           simd.Matrix
	// sd is exp(s), innovation is sd·e, and x is u before the constraints.
	sd, innovation, x simd.Matrix
	// slopes and curves are the bends' slopes, and the slopes of their logs.
	slopes, curves simd.Matrix
	// Each constraint has a row of v·x - t in excess, and of ρ in shrink.
	excess, shrink simd.Matrix
	logJacobian    []float64

	// transposed has the target's order of coordinates, and gradient the map's.
	transposed, gradient, gradPhi, scratch        simd.Matrix
	storage, panelBuffer, pointBuffer, bendBuffer dense.Buffer
}

// Batches calls f with a batch for each run of rows from lo up to hi, which together cover them all.
func (m *Map) Batches(ops *simd.Table, rows int, f func(b *Batch, lo, hi int) error) error {
	b := m.batches.Get().(*Batch)
	defer m.batches.Put(b)
	b.m, b.ops = m, ops
	// Fewer lanes keep a long vector's arrays nearer the processor, but read the tables more often.
	lanes := min(max(1<<16/m.Dim()/8*8, 16), mostLanes)
	if len(m.p.Coupling)+len(m.p.Block.Values) > 4*mostLanes*m.Dim() {
		lanes = mostLanes
	}
	for lo := 0; lo < rows; lo += lanes {
		hi := min(lo+lanes, rows)
		b.layOut(hi - lo)
		if err := f(b, lo, hi); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) layOut(draws int) {
	p := &b.m.p
	if b.width = (draws + 3) / 4 * 4; draws == 1 {
		b.width = 1
	}
	dim, n, f := b.m.Dim(), len(p.Effects), p.Features.Len()
	bent, constrained := min(len(p.Shape.Bends), n), min(len(p.Constraints), 1)*n
	parts := [...]struct {
		matrix *simd.Matrix
		rows   int
	}{
		{&b.working, dim}, {&b.natural, dim}, {&b.transposed, dim}, {&b.gradient, dim},
		{&b.phi, f}, {&b.gradPhi, f}, {&b.scratch, f + 2}, {&b.t, dim - n}, {&b.sd, n}, {&b.innovation, n}, {&b.x, constrained},
		{&b.slopes, bent}, {&b.curves, bent}, {&b.excess, len(p.Constraints)}, {&b.shrink, len(p.Constraints)},
	}
	total := 1
	for _, part := range parts {
		total += part.rows
	}
	storage := b.storage.Vector(total * b.width)
	for _, part := range parts {
		*part.matrix, storage = dense.Of(part.rows, b.width, storage), storage[part.rows*b.width:]
	}
	if b.logJacobian = storage; constrained == 0 {
		b.x = b.effects(b.natural)
	}
}

func (b *Batch) scales(m simd.Matrix) simd.Matrix  { return dense.Rows(m, 0, b.m.Scales()) }
func (b *Batch) effects(m simd.Matrix) simd.Matrix { return dense.Rows(m, b.m.Scales(), m.Rows) }

// table views the values as a table of all the features.
func (b *Batch) table(values []float64) simd.Matrix {
	return dense.Of(len(values)/b.phi.Rows, b.phi.Rows, values)
}

func (b *Batch) row(values []float64) simd.Matrix { return dense.Of(1, len(values), values) }

// load sets dst to the transpose of src, and its spare lanes to zero.
func (b *Batch) load(dst, src simd.Matrix) {
	if src.Rows < b.width {
		clear(dst.Data)
	}
	dst.Cols = src.Rows
	b.ops.Transpose(dst, src)
}

func (b *Batch) store(dst, src simd.Matrix) {
	src.Cols = dst.Rows
	b.ops.Transpose(dst, src)
}

// loadNatural and storeNatural also go between the target's order of coordinates and the map's.
func (b *Batch) loadNatural(dst, src simd.Matrix) {
	b.load(b.transposed, src)
	b.ops.Lanes.Gather(dst.Data, b.transposed.Data, b.m.coordinates, b.width)
}

func (b *Batch) storeNatural(dst, src simd.Matrix) {
	b.ops.Lanes.Gather(b.transposed.Data, src.Data, b.m.place, b.width)
	b.store(dst, b.transposed)
}

// prepare sets what depends on θ alone, and starts the log Jacobian.
func (b *Batch) prepare() {
	p := &b.m.p
	p.Features.forward(b.phi, b.t, b.scales(b.working))
	b.ops.MatMul(false, false, 1, b.table(b.m.logVolume), b.phi, 0, b.row(b.logJacobian))
	for k, c := range p.Constraints {
		shrink := dense.Row(b.shrink, k)
		b.ops.MatMul(false, false, 1, b.table(c.LogShrink), b.phi, 0, b.row(shrink))
		b.ops.Axpy(1, shrink, b.logJacobian)
		b.ops.Exp(shrink, shrink)
	}
}

// setSDs sets sd to those of the effects from first on.
func (b *Batch) setSDs(sd simd.Matrix, first int) {
	b.ops.MatMul(false, false, 1, dense.Rows(b.table(b.m.p.LogScale), first, first+sd.Rows), b.phi, 0, sd)
	b.ops.Exp(sd.Data, sd.Data)
}

// addDrift adds to e sign times the drift of the effects from first on.
func (b *Batch) addDrift(e simd.Matrix, first int, sign float64) {
	drift := b.m.p.Shape.drift(b.sd.Rows)
	b.ops.MatMul(false, false, sign, dense.Rows(drift, first, first+e.Rows), dense.Rows(b.phi, 0, drift.Cols), 1, e)
}

// Forward sets each row of z from that row of the working points w. It returns the log
// of each one's Jacobian determinant, in memory that the batch reuses. It is quicker
// if no Pullback is to follow.
func (b *Batch) Forward(z, w simd.Matrix, forPullback bool) (logJacobian []float64) {
	// So many effects at a time stay in the first-level cache through all their steps.
	const run = 48
	p := &b.m.p
	b.load(b.working, w)
	b.prepare()
	for lo := 0; lo < b.sd.Rows; lo += run {
		hi, at := min(lo+run, b.sd.Rows), 0
		if forPullback {
			at = lo
		}
		part := func(m simd.Matrix) simd.Matrix { return dense.Rows(m, at, at+hi-lo) }
		e, sd, innovation, x := dense.Rows(b.effects(b.working), lo, hi), part(b.sd), part(b.innovation), dense.Rows(b.x, lo, hi)
		if b.setSDs(sd, lo); p.Shape.Bends != nil {
			var curves simd.Matrix
			if forPullback {
				curves = part(b.curves)
			}
			b.bend(innovation, part(b.slopes), curves, e, lo)
			e = innovation
			b.addDrift(e, lo, 1)
		}
		b.ops.Lanes.Mul(innovation.Data, sd.Data, e.Data)
		copy(x.Data, innovation.Data)
		b.ops.MatMul(false, false, 1, dense.Rows(b.table(p.Location), lo, hi), b.phi, 1, x)
	}
	b.subtractUpper(b.x, b.x)
	b.constrain()
	copy(b.scales(b.natural).Data, b.scales(b.working).Data)
	b.storeNatural(z, b.natural)
	return b.logJacobian[:w.Rows]
}

// Inverse sets the working points w from z, and returns what Forward would.
func (b *Batch) Inverse(w, z simd.Matrix) (logJacobian []float64) {
	p := &b.m.p
	b.loadNatural(b.natural, z)
	copy(b.scales(b.working).Data, b.scales(b.natural).Data)
	b.prepare()
	b.setSDs(b.sd, 0)
	b.unconstrain()
	// The innovation is Lᵀ·x - c.
	eta, negated := b.effects(b.working), b.effects(b.transposed)
	copy(negated.Data, b.x.Data)
	b.ops.MatMul(false, false, 1, b.table(p.Location), b.phi, -1, negated)
	b.subtractUpper(negated, b.x)
	for i, v := range negated.Data {
		b.innovation.Data[i] = -v
	}
	b.ops.Lanes.Div(eta.Data, b.innovation.Data, b.sd.Data)
	if p.Shape.Bends != nil {
		b.addDrift(eta, 0, -1)
		for j := range eta.Rows {
			row := dense.Row(eta, j)[:z.Rows]
			for i, v := range row {
				row[i] = p.Shape.Bend(j).Invert(v)
			}
		}
		b.bend(negated, b.slopes, b.curves, eta, 0)
	}
	b.store(w, b.working)
	return b.logJacobian[:z.Rows]
}

// Pullback sets gradW to the gradient of f + log Jacobian at the batch's working points,
// given f's gradient at z. It follows Forward or Inverse.
func (b *Batch) Pullback(gradW, gradZ simd.Matrix) {
	b.loadNatural(b.gradient, gradZ)
	b.pullback()
	b.store(gradW, b.gradient)
}

// pullback replaces the gradient at (θ, u) by that at (θ, η).
func (b *Batch) pullback() {
	p, ops := &b.m.p, b.ops
	a, product := b.effects(b.gradient), b.effects(b.transposed)
	ops.Lanes.Spread(b.gradPhi.Data, b.m.logVolume, b.width)
	b.pullConstraints(a)
	b.subtractLower(a, a, func(panel *panel) {
		// The derivative in L_kj is -a_j·x_k.
		n := len(panel.columns)
		entries := b.panelBuffer.Matrix(n, b.width)
		clear(entries.Data)
		ops.Lanes.SubtractProducts(entries.Data, a.Data, b.x.Data, b.m.counting[:n], b.m.counting[1:n+1], panel.columns, p.Parents[panel.first:panel.end], b.width)
		ops.MatMul(true, false, 1, b.coupling(panel), entries, 1, b.gradPhi)
	})
	ops.MatMul(true, false, 1, b.table(p.Location), a, 1, b.gradPhi)
	ops.Lanes.Mul(product.Data, a.Data, b.innovation.Data)
	ops.MatMul(true, false, 1, b.table(p.LogScale), product, 1, b.gradPhi)
	ops.Lanes.Mul(a.Data, a.Data, b.sd.Data)
	if p.Shape.Bends != nil {
		drift := p.Shape.drift(a.Rows)
		ops.MatMul(true, false, 1, drift, a, 1, dense.Rows(b.gradPhi, 0, drift.Cols))
		ops.Lanes.MulAdd(a.Data, a.Data, b.slopes.Data, b.curves.Data)
	}
	p.Features.pullback(b.scales(b.gradient), b.gradPhi, b.phi, b.t)
}

// Forward sets each row of z from that row of the working points w, and logJacobian unless it is nil.
func (m *Map) Forward(ops *simd.Table, logJacobian []float64, z, w simd.Matrix) {
	_ = m.Batches(ops, w.Rows, func(b *Batch, lo, hi int) error {
		if logs := b.Forward(dense.Rows(z, lo, hi), dense.Rows(w, lo, hi), false); logJacobian != nil {
			copy(logJacobian[lo:], logs)
		}
		return nil
	})
}
