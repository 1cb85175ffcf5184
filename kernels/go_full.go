package kernels

import "unsafe"

// A quad holds one value for each of four draws, which share each load of a factor.
type quad = [4]float64

// quadDim is the most dimensions at which quads beat single draws. Beyond it, reading
// a factor by columns misses the cache.
const quadDim = 60

func (w *workspace) takeQuads(n int) []quad {
	return unsafe.Slice((*quad)(w.take(4*n)), n)
}

// goFullByQuads evaluates full-covariance components at the first n draws, a
// multiple of 4.
func goFullByQuads(w *workspace, c *mixtureCall, n int) {
	m, dim, components := c.m, c.m.Dim, len(c.m.Offset)
	x, centred, grad, whitened := w.takeQuads(dim), w.takeQuads(dim), w.takeQuads(dim), w.takeQuads(dim*components)
	t0, t1, t2, t3 := fourRows(w.take(4*components), components, components)
	for i := 0; i < n; i += 4 {
		r0, r1, r2, r3 := fourRows(c.x.Data[i*c.x.Stride:], c.x.Stride, dim)
		for d := range x {
			x[d] = quad{r0[d], r1[d], r2[d], r3[d]}
		}
		for k := range components {
			t0[k], t1[k], t2[k], t3[k] = whitenQuads(whitened[k*dim:], centred, x, m.Mean[k], m.Whiten[k])
		}
		for lane, terms := range [4][]float64{t0, t1, t2, t3} {
			c.finishDraw(i+lane, terms)
		}
		if c.grad.Data == nil {
			continue
		}
		clear(grad)
		for k := range components {
			if shares := (quad{t0[k], t1[k], t2[k], t3[k]}); shares != (quad{}) {
				addQuadGradients(grad, whitened[k*dim:], m.Whiten[k], &shares)
			}
		}
		r0, r1, r2, r3 = fourRows(c.grad.Data[i*c.grad.Stride:], c.grad.Stride, dim)
		for d := range grad {
			r0[d], r1[d], r2[d], r3[d] = grad[d][0], grad[d][1], grad[d][2], grad[d][3]
		}
	}
}

// whitenQuads sets y to lower·(x - mean), and returns -|y|²/2 for each draw.
func whitenQuads(y, centred, x []quad, mean, lower []float64) (t0, t1, t2, t3 float64) {
	y, centred = y[:len(x)], centred[:len(x)]
	for i, m := range mean[:len(x)] {
		row := lower[i*len(x):][:i+1]
		s0, s1, s2, s3 := x[i][0]-m, x[i][1]-m, x[i][2]-m, x[i][3]-m
		centred[i][0], centred[i][1], centred[i][2], centred[i][3] = s0, s1, s2, s3
		s0, s1, s2, s3 = s0*row[i], s1*row[i], s2*row[i], s3*row[i]
		for j, v := range row[:i] {
			q := &centred[j]
			s0 += q[0] * v
			s1 += q[1] * v
			s2 += q[2] * v
			s3 += q[3] * v
		}
		y[i][0], y[i][1], y[i][2], y[i][3] = s0, s1, s2, s3
		t0, t1, t2, t3 = t0+s0*s0, t1+s1*s1, t2+s2*s2, t3+s3*s3
	}
	return -t0 / 2, -t1 / 2, -t2 / 2, -t3 / 2
}

// addQuadGradients subtracts share·lowerᵀ·y from grad, for each draw.
func addQuadGradients(grad, y []quad, lower []float64, shares *quad) {
	y = y[:len(grad)]
	for j := range grad {
		var s0, s1, s2, s3 float64
		at := j*len(y) + j
		for i := j; i < len(y); i++ {
			q, v := &y[i], lower[at]
			s0 += q[0] * v
			s1 += q[1] * v
			s2 += q[2] * v
			s3 += q[3] * v
			at += len(y)
		}
		g := &grad[j]
		g[0], g[1], g[2], g[3] = g[0]-s0*shares[0], g[1]-s1*shares[1], g[2]-s2*shares[2], g[3]-s3*shares[3]
	}
}
