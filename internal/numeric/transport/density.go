package transport

import (
	"math"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// LogNormal returns the standard normal log density of eta.
func LogNormal(ops *simd.Table, eta []float64) float64 {
	return -(ops.Dot(eta, eta) + float64(len(eta))*math.Log(2*math.Pi)) / 2
}

// LogDensity sets logp to the log density of the effects given the scales, when η is a
// standard normal, at each row of z. It sets grad to its gradient, unless that has no data.
func (m *Map) LogDensity(ops *simd.Table, logp []float64, grad, z simd.Matrix) {
	_ = m.Batches(ops, z.Rows, func(b *Batch, lo, hi int) error {
		w := b.pointBuffer.Matrix(hi-lo, m.Dim())
		for i, logJacobian := range b.Inverse(w, dense.Rows(z, lo, hi)) {
			logp[lo+i] = LogNormal(ops, dense.Row(w, i)[m.Scales():]) - logJacobian
		}
		if grad.Data != nil {
			b.densityGradient(dense.Rows(grad, lo, hi))
		}
		return nil
	})
}

// densityGradient follows Inverse. The gradient in u comes from running the map's
// steps backwards. Log density + log Jacobian does not depend on θ while η is held
// still, so the gradient in θ is minus the pullback of that in u.
func (b *Batch) densityGradient(grad simd.Matrix) {
	eta, a, negated := b.effects(b.working), b.effects(b.gradient), b.effects(b.transposed)
	copy(negated.Data, eta.Data)
	if b.m.p.Shape.Bends != nil {
		b.ops.Lanes.Add(negated.Data, negated.Data, b.curves.Data)
		b.ops.Lanes.Div(negated.Data, negated.Data, b.slopes.Data)
	}
	b.ops.Lanes.Div(negated.Data, negated.Data, b.sd.Data)
	clear(b.gradient.Data)
	b.ops.Axpy(-1, negated.Data, a.Data)
	b.subtractLower(a, negated, func(*panel) {})
	b.pushConstraints(a)

	// The working points are no longer needed, so the result takes their place.
	result := b.working
	copy(result.Data, b.gradient.Data)
	b.pullback()
	b.ops.Axpy(-1, b.scales(b.gradient).Data, b.scales(result).Data)
	b.storeNatural(grad, result)
}
