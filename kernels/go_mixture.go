package kernels

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd"
)

// A mixtureCall holds the arguments of MixtureDensity.
type mixtureCall struct {
	asm            assembly // unless Go runs it
	logp           []float64
	grad, parts, x simd.Matrix
	m              *simd.Mixture
}

func goMixtureDensity(logp []float64, grad, parts, x simd.Matrix, m *simd.Mixture) {
	checkMixture(logp, &grad, &parts, &x, m)
	w := getWorkspace()
	call, inQuads := mixtureCall{logp: logp, grad: grad, parts: parts, x: x, m: m}, 0
	if m.Shape == simd.FullNormal && m.Dim <= quadDim && len(logp) >= 4 {
		inQuads = len(logp) &^ 3
		goFullByQuads(w, &call, inQuads)
	}
	goMixtureDraws(w, &call, inQuads)
	w.release()
}

// goMixtureDraws evaluates the draws from first on.
func goMixtureDraws(w *workspace, c *mixtureCall, first int) {
	m, dim, terms := c.m, c.m.Dim, w.take(len(c.m.Offset))
	var centred, whitened []float64
	if m.Shape == simd.FullNormal {
		centred, whitened = w.take(dim), w.take(dim*len(terms))
	}
	for i := first; i < len(c.logp); i++ {
		draw := rowOf(&c.x, i)
		switch m.Shape {
		case simd.DiagNormal:
			diagNormalTerms(terms, draw, m)
		case simd.DiagLaplace:
			diagLaplaceTerms(terms, draw, m)
		default:
			for k := range terms {
				for d, mean := range m.Mean[k][:len(draw)] {
					centred[d] = draw[d] - mean
				}
				terms[k] = -lowerTimes(whitened[k*dim:][:dim], m.Whiten[k], centred) / 2
			}
		}
		c.finishDraw(i, terms)
		if c.grad.Data != nil {
			mixtureGradient(rowOf(&c.grad, i), draw, terms, whitened, m)
		}
	}
}

// finishDraw takes the components' log densities at draw i, less their offsets, and
// sets its logp and parts. If a gradient is wanted, it replaces each term by its
// share of the density: 0 if negligible, and NaN if logp is not finite.
func (c *mixtureCall) finishDraw(i int, terms []float64) {
	top := math.Inf(-1)
	for k, offset := range c.m.Offset[:len(terms)] {
		terms[k] += offset
		top = max(top, terms[k])
	}
	if c.parts.Data != nil {
		for k, term := range terms {
			c.parts.Data[k*c.parts.Stride+i] = term
		}
	}
	var total float64
	for k, term := range terms {
		var relative float64
		if d := term - top; d > simd.Negligible {
			relative = expNormal(d)
		}
		terms[k] = relative
		total += relative
	}
	if total > 1 { // otherwise one term is all that counts, or top is not finite
		top += logScalar(total)
	}
	c.logp[i] = top
	if c.grad.Data != nil {
		scale := 1 / total
		for k := range terms {
			terms[k] *= scale
		}
	}
}

// mixtureGradient averages the components' gradients, weighted by their shares.
func mixtureGradient(grad, draw, shares, whitened []float64, m *simd.Mixture) {
	clear(grad)
	draw = draw[:len(grad)]
	for k, share := range shares {
		if share == 0 {
			continue
		}
		mean, whiten := m.Mean[k][:len(grad)], m.Whiten[k][:len(grad)]
		switch m.Shape {
		case simd.DiagNormal:
			for d, w := range whiten {
				grad[d] += (mean[d] - draw[d]) * w * (w * share)
			}
		case simd.DiagLaplace:
			for d, w := range whiten {
				var slope float64
				if gap := mean[d] - draw[d]; gap != 0 {
					slope = math.Copysign(w, gap)
				}
				grad[d] += slope * share
			}
		default:
			addLowerTransposed(grad, -share, m.Whiten[k], m.Dim, whitened[k*m.Dim:][:m.Dim])
		}
	}
}

func diagNormalTerms(terms, x []float64, m *simd.Mixture) {
	for k := range terms {
		mean, whiten := m.Mean[k][:len(x)], m.Whiten[k][:len(x)]
		var even, odd float64
		for d := 1; d < len(x); d += 2 {
			u, v := (x[d-1]-mean[d-1])*whiten[d-1], (x[d]-mean[d])*whiten[d]
			even += u * u
			odd += v * v
		}
		if d := len(x) - 1; d%2 == 0 {
			u := (x[d] - mean[d]) * whiten[d]
			even += u * u
		}
		terms[k] = -(even + odd) / 2
	}
}

func diagLaplaceTerms(terms, x []float64, m *simd.Mixture) {
	for k := range terms {
		mean, whiten := m.Mean[k][:len(x)], m.Whiten[k][:len(x)]
		var sum float64
		for d, v := range x {
			sum += math.Abs(v-mean[d]) * whiten[d]
		}
		terms[k] = -sum
	}
}

// lowerTimes sets y to lower·x, and returns |y|².
func lowerTimes(y, lower, x []float64) (norm float64) {
	dim := len(x)
	for i := range dim % 4 {
		var s float64
		for j, v := range lower[i*dim:][:i+1] {
			s += v * x[j]
		}
		y[i] = s
		norm += s * s
	}
	for i := dim % 4; i < dim; i += 4 {
		s0, s1, s2, s3 := fourDots(lower[i*dim:], dim, x[:i+4])
		y[i], y[i+1], y[i+2], y[i+3] = s0, s1, s2, s3
		norm += (s0*s0 + s1*s1) + (s2*s2 + s3*s3)
	}
	return norm
}

// addLowerTransposed adds alpha·lowerᵀ·y to dst.
func addLowerTransposed(dst []float64, alpha float64, lower []float64, stride int, y []float64) {
	for i := range len(y) % 4 {
		s := alpha * y[i]
		for j, v := range lower[i*stride:][:i+1] {
			dst[j] += v * s
		}
	}
	for i := len(y) % 4; i < len(y); i += 4 {
		combineIntoOne(dst[:i+4], lower[i*stride:], stride, alpha*y[i], alpha*y[i+1], alpha*y[i+2], alpha*y[i+3])
	}
}
