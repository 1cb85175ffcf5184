package transport

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// measure sets constraint k's row of excess to v·u - t.
func (b *Batch) measure(k int, u simd.Matrix) []float64 {
	c, excess := &b.m.p.Constraints[k], dense.Row(b.excess, k)
	b.ops.MatMul(false, false, 1, b.row(c.Direction), u, 0, b.row(excess))
	b.ops.MatMul(false, false, -1, b.table(c.Level), b.phi, 1, b.row(excess))
	return excess
}

// moveAlongGain adds sign·(1 - ρ)·excess·gain to u.
func (b *Batch) moveAlongGain(k int, u simd.Matrix, sign float64) {
	excess, shrink, weighted := dense.Row(b.excess, k), dense.Row(b.shrink, k), dense.Rows(b.scratch, 0, b.phi.Rows)
	for i, feature := range b.phi.Data {
		weighted.Data[i] = feature * (1 - shrink[i%b.width]) * excess[i%b.width]
	}
	b.ops.MatMul(false, false, sign, b.table(b.m.p.Constraints[k].Gain), weighted, 1, u)
}

// constrain sets u from x, and unconstrain x from u. Without constraints they are one.
func (b *Batch) constrain() {
	u := b.effects(b.natural)
	for k := range b.m.p.Constraints {
		if k == 0 {
			copy(u.Data, b.x.Data)
		}
		b.measure(k, u)
		b.moveAlongGain(k, u, -1)
	}
}

func (b *Batch) unconstrain() {
	if len(b.m.p.Constraints) > 0 {
		copy(b.x.Data, b.effects(b.natural).Data)
	}
	for k := range slices.Backward(b.m.p.Constraints) {
		floats.Div(b.measure(k, b.x), dense.Row(b.shrink, k))
		b.moveAlongGain(k, b.x, 1)
	}
}

// alongGain returns Gainᵀ·a, and each draw's gain·a.
func (b *Batch) alongGain(k int, a simd.Matrix) (byFeature simd.Matrix, total []float64) {
	byFeature, total = dense.Rows(b.scratch, 0, b.phi.Rows), dense.Row(b.scratch, b.phi.Rows)
	b.ops.MatMul(true, false, 1, b.table(b.m.p.Constraints[k].Gain), a, 0, byFeature)
	clear(total)
	for i, feature := range b.phi.Data {
		total[i%b.width] += feature * byFeature.Data[i]
	}
	return byFeature, total
}

// addAlongDirection adds v·amount to a.
func (b *Batch) addAlongDirection(k int, a simd.Matrix, amount []float64) {
	b.ops.MatMul(false, false, 1, dense.Of(a.Rows, 1, b.m.p.Constraints[k].Direction), b.row(amount), 1, a)
}

// pullConstraints replaces a, the gradient at u, by that at x, and adds to gradPhi.
func (b *Batch) pullConstraints(a simd.Matrix) {
	for k, c := range slices.Backward(b.m.p.Constraints) {
		byFeature, along := b.alongGain(k, a)
		gradExcess := dense.Row(b.scratch, b.phi.Rows+1)
		for i, shrink := range dense.Row(b.shrink, k) {
			excess := dense.Row(b.excess, k)[i]
			gradExcess[i] = (shrink - 1) * along[i]
			for f := range b.phi.Rows {
				dense.Row(b.gradPhi, f)[i] += (shrink-1)*excess*dense.Row(byFeature, f)[i] - c.Level[f]*gradExcess[i] +
					c.LogShrink[f]*(shrink*excess*along[i]+1)
			}
		}
		b.addAlongDirection(k, a, gradExcess)
	}
}

// pushConstraints replaces a, the gradient at x, by that at u, with θ held still.
func (b *Batch) pushConstraints(a simd.Matrix) {
	for k := range b.m.p.Constraints {
		_, along := b.alongGain(k, a)
		for i, shrink := range dense.Row(b.shrink, k) {
			along[i] *= (1 - shrink) / shrink
		}
		b.addAlongDirection(k, a, along)
	}
}
