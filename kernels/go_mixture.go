package kernels

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd"
)

func goMixtureDensity(logp []float64, grad, parts, x simd.Matrix, m *simd.Mixture) {
	checkMixture(logp, &grad, &parts, &x, m)
	w := getWorkspace()
	defer w.release()
	dim, terms := m.Dim, w.take(len(m.Offset))
	var centred, whitened []float64
	if m.Shape == simd.FullNormal {
		centred, whitened = w.take(dim), w.take(dim*len(terms))
	}
	for i := range logp {
		draw := rowOf(&x, i)
		switch m.Shape {
		case simd.DiagNormal:
			diagNormalTerms(terms, draw, m)
		case simd.DiagLaplace:
			diagLaplaceTerms(terms, draw, m)
		default:
			for k, offset := range m.Offset {
				for d, mean := range m.Mean[k][:len(draw)] {
					centred[d] = draw[d] - mean
				}
				terms[k] = offset - lowerTimes(whitened[k*dim:][:dim], m.Whiten[k], centred)/2
			}
		}
		if parts.Data != nil {
			for k, term := range terms {
				parts.Data[k*parts.Stride+i] = term
			}
		}
		var total float64
		logp[i], total = relativeDensities(terms)
		if grad.Data != nil {
			mixtureGradient(rowOf(&grad, i), draw, terms, total, whitened, m)
		}
	}
}

// relativeDensities replaces weighted log densities by their densities relative to
// the greatest, or 0 if negligible. It returns their log-sum-exp and the new sum.
func relativeDensities(terms []float64) (logSum, total float64) {
	top := terms[0]
	for _, term := range terms[1:] {
		top = max(top, term)
	}
	for k, term := range terms {
		var relative float64
		if d := term - top; d > simd.Negligible {
			relative = expNormal(d)
		}
		terms[k] = relative
		total += relative
	}
	if total <= 1 { // one term is all that counts, or top is not finite
		return top, total
	}
	return top + logScalar(total), total
}

// mixtureGradient averages the components' gradients with weights relative/total.
func mixtureGradient(grad, draw, relative []float64, total float64, whitened []float64, m *simd.Mixture) {
	if total == 0 {
		for d := range grad {
			grad[d] = math.NaN()
		}
		return
	}
	clear(grad)
	draw = draw[:len(grad)]
	scale := 1 / total
	for k, share := range relative {
		if share == 0 {
			continue
		}
		share *= scale
		mean, whiten := m.Mean[k][:len(grad)], m.Whiten[k][:len(grad)]
		switch m.Shape {
		case simd.DiagNormal:
			for d, w := range whiten {
				grad[d] += (mean[d] - draw[d]) * w * (w * share)
			}
		case simd.DiagLaplace:
			for d, w := range whiten {
				if t := mean[d] - draw[d]; t != 0 {
					grad[d] += math.Copysign(w*share, t)
				}
			}
		default:
			addLowerTransposed(grad, -share, m.Whiten[k], whitened[k*m.Dim:][:m.Dim])
		}
	}
}

func diagNormalTerms(terms, x []float64, m *simd.Mixture) {
	for k, offset := range m.Offset {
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
		terms[k] = offset - (even+odd)/2
	}
}

func diagLaplaceTerms(terms, x []float64, m *simd.Mixture) {
	for k, offset := range m.Offset {
		mean, whiten := m.Mean[k][:len(x)], m.Whiten[k][:len(x)]
		var sum float64
		for d, v := range x {
			sum += math.Abs(v-mean[d]) * whiten[d]
		}
		terms[k] = offset - sum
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
		head := x[:i+4]
		r0, r1, r2, r3 := fourRows(lower[i*dim:], dim, len(head))
		var s0, s1, s2, s3 float64
		for j, v := range head {
			s0 += r0[j] * v
			s1 += r1[j] * v
			s2 += r2[j] * v
			s3 += r3[j] * v
		}
		y[i], y[i+1], y[i+2], y[i+3] = s0, s1, s2, s3
		norm += (s0*s0 + s1*s1) + (s2*s2 + s3*s3)
	}
	return norm
}

// addLowerTransposed adds alpha·lowerᵀ·y to dst.
func addLowerTransposed(dst []float64, alpha float64, lower, y []float64) {
	dim := len(y)
	for i := range dim % 4 {
		s := alpha * y[i]
		for j, v := range lower[i*dim:][:i+1] {
			dst[j] += v * s
		}
	}
	for i := dim % 4; i < dim; i += 4 {
		head := dst[:i+4]
		r0, r1, r2, r3 := fourRows(lower[i*dim:], dim, len(head))
		s0, s1, s2, s3 := alpha*y[i], alpha*y[i+1], alpha*y[i+2], alpha*y[i+3]
		for j := range head {
			head[j] += (r0[j]*s0 + r1[j]*s1) + (r2[j]*s2 + r3[j]*s3)
		}
	}
}
