package chains

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// window sums up the draws y and the gradients g of one stretch of the warm-up.
type window struct {
	count float64
	// These are by coordinate. jumps sums the squares of the moves from one draw to the next.
	y, g, yy, gg, jumps []float64
	// Row k sums leading coordinate k of the first factor times every coordinate of the second.
	leadYY, leadYG, leadGG simd.Matrix
}

func newWindow(dim, leading int) *window {
	v := dense.New(5, dim)
	return &window{
		y: dense.Row(v, 0), g: dense.Row(v, 1), yy: dense.Row(v, 2), gg: dense.Row(v, 3), jumps: dense.Row(v, 4),
		leadYY: dense.New(leading, dim), leadYG: dense.New(leading, dim), leadGG: dense.New(leading, leading),
	}
}

// add takes in the chains' state after a transition, which moved those that it accepted from before.
func (w *window) add(m metric, now, before state, moved []bool) {
	n := len(w.y)
	for i := range now.y.Rows {
		y, g := dense.Row(now.y, i)[:n], dense.Row(now.grad, i)[:n]
		for j := range n {
			w.y[j] += y[j]
			w.g[j] += g[j]
			w.yy[j] += y[j] * y[j]
			w.gg[j] += g[j] * g[j]
		}
		for j := 0; j < n && moved[i]; j++ {
			jump := y[j] - before.y.Data[i*n+j]
			w.jumps[j] += jump * jump
		}
	}
	w.count += float64(now.y.Rows)
	lead := dense.New(now.y.Rows, len(m.leading))
	m.lead(lead, now.y)
	m.ops.MatMul(true, false, 1, lead, now.y, 1, w.leadYY)
	m.ops.MatMul(true, false, 1, lead, now.grad, 1, w.leadYG)
	m.lead(lead, now.grad)
	m.ops.MatMul(true, false, 1, lead, lead, 1, w.leadGG)
}

// persistence returns the largest correlation of one draw with the next, less what chance
// would give the largest of so many.
func (w *window) persistence() float64 {
	worst := 0.0
	for j, jumps := range w.jumps {
		worst = max(worst, 1-jumps/(2*(w.yy[j]-w.y[j]*w.y[j]/w.count)))
	}
	return worst - (1-worst)*math.Sqrt(2*math.Log(float64(len(w.y)+1))/w.count)
}

// revision returns the change of coordinates that minimises the Fisher divergence from a
// standard normal (Seyboldt, Carlson and Carpenter, arXiv 2603.18845). The new covariance Σ solves
// Σ·cov(g)·Σ = cov(y), and the new centre is mean(y) + Σ·mean(g). For a normal target both are
// exact whatever the draws, so a short window is enough. It reports false if the sums are unusable.
func (w *window) revision(m metric) (r revision, ok bool) {
	// Pretended draws of a standard normal steady the estimates.
	dim, n, pretended := len(w.y), len(m.leading), 4.0
	covariance := func(product, a, b, ideal, pretended float64) float64 {
		return (product - a*b/w.count + pretended*ideal) / (w.count + pretended)
	}
	r = revision{shift: make([]float64, dim), scale: make([]float64, dim), regression: dense.New(n, dim)}
	for j := range dim {
		variance := math.Sqrt(covariance(w.yy[j], w.y[j], w.y[j], 1, pretended) / covariance(w.gg[j], w.g[j], w.g[j], 1, pretended))
		r.shift[j], r.scale[j] = (w.y[j]+variance*w.g[j])/w.count, math.Sqrt(variance)
	}
	ofY, ofG := dense.New(n, n), dense.New(n, n)
	for k, i := range m.leading {
		for l, j := range m.leading {
			ideal := 0.0
			if k == l {
				ideal = 1
			}
			ofY.Data[k*n+l] = covariance(dense.Row(w.leadYY, k)[j], w.y[i], w.y[j], ideal, pretended+float64(n)/8)
			ofG.Data[k*n+l] = covariance(dense.Row(w.leadGG, k)[l], w.g[i], w.g[j], ideal, pretended+float64(n)/8)
		}
	}
	if !smallmat.Cholesky(ofY.Data, ofY.Data, n) || dense.FirstNonFinite(r.shift) >= 0 {
		return r, false
	}
	if n < dim {
		// y + variance·g is a coordinate's conditional mean, without the noise of its own draw.
		for k, i := range m.leading {
			for j, s := range m.scale {
				if variance := r.scale[j] * r.scale[j]; s != 0 {
					dense.Row(r.regression, k)[j] = covariance(dense.Row(w.leadYY, k)[j]+variance*dense.Row(w.leadYG, k)[j], w.y[i], w.y[j]+variance*w.g[j], 0, pretended)
				}
			}
		}
		inverse, half := dense.New(n, n), dense.New(n, dim)
		smallmat.InvertLower(inverse.Data, ofY.Data, n)
		m.ops.MatMul(false, false, 1, inverse, r.regression, 0, half)
		m.ops.MatMul(true, false, 1, inverse, half, 0, r.regression)
	}
	sigma, ok := geometricMean(m.ops, ofY, ofG)
	if !ok {
		return r, false
	}
	for k, i := range m.leading {
		r.shift[i] = w.y[i] / w.count
		for l, j := range m.leading {
			r.shift[i] += sigma.Data[k*n+l] * w.g[j] / w.count
		}
	}
	r.lower = sigma
	return r, smallmat.Cholesky(sigma.Data, sigma.Data, n)
}

// geometricMean returns the Σ for which Σ·g·Σ = L·Lᵀ, which is L·(Lᵀ·g·L)^(-1/2)·Lᵀ. The
// inverse root comes from the Newton-Schulz iteration (Higham, 2008, equation 6.35), which takes only products.
func geometricMean(ops *simd.Table, lower, g simd.Matrix) (simd.Matrix, bool) {
	const mostSteps = 60
	n := lower.Rows
	root, inverse, correction, spare := dense.New(n, n), dense.New(n, n), dense.New(n, n), dense.New(n, n)
	ops.TriMul(false, g, lower, spare)
	ops.MatMul(true, false, 1, lower, spare, 0, root)
	size := math.Sqrt(ops.Dot(root.Data, root.Data))
	floats.Scale(1/size, root.Data)
	for i := range n {
		inverse.Data[i*n+i] = 1
	}
	for range mostSteps {
		ops.MatMul(false, false, -0.5, inverse, root, 0, correction)
		for i := range n {
			correction.Data[i*n+i] += 0.5
		}
		if ops.Dot(correction.Data, correction.Data) < 1e-8 {
			ops.MatMul(false, false, 1/math.Sqrt(size), lower, inverse, 0, spare)
			ops.TriMul(true, spare, lower, root)
			return root, true
		}
		copy(spare.Data, root.Data)
		ops.MatMul(false, false, 1, spare, correction, 1, root)
		copy(spare.Data, inverse.Data)
		ops.MatMul(false, false, 1, correction, spare, 1, inverse)
	}
	return root, false
}
