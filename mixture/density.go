package mixture

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/simd"
)

// LogProb returns the log density at x.
func (m *Mixture) LogProb(x []float64) float64 { return m.LogProbGrad(nil, x) }

// LogProbGrad returns the log density at x and, unless grad is nil, stores its
// gradient in grad. It has the form that vi.Func takes.
func (m *Mixture) LogProbGrad(grad, x []float64) float64 {
	if len(x) != m.dim || grad != nil && len(grad) != m.dim {
		panic(fmt.Sprintf("mixture: a point and its gradient must have length %d", m.dim))
	}
	// Working on copies lets the caller's slices stay on its stack.
	w := getWorkspace()
	defer w.release()
	logp, point := w.vector(0, 1), w.matrix(1, 1, m.dim)
	copy(point.Data, x)
	var gradient simd.Matrix
	if grad != nil {
		gradient = w.matrix(2, 1, m.dim)
	}
	m.density(m.table(), logp, gradient, point)
	copy(grad, gradient.Data)
	return logp[0]
}

// LogProbs returns the log density at each row of x.
func (m *Mixture) LogProbs(dst []float64, x *mat.Dense) []float64 {
	dst = useVector(dst, x.RawMatrix().Rows)
	m.LogDensity(dst, nil, x)
	return dst
}

// LogDensity sets logp to the log density at each row of x and, unless grad is nil,
// each row of grad to its gradient. grad must not overlap x.
func (m *Mixture) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(m, m.table(), logp, grad, x)
}

// ComponentLogProbs returns each component's own log density, without its weight,
// at each row of x: one row per component, and one column per point.
func (m *Mixture) ComponentLogProbs(dst, x *mat.Dense) *mat.Dense {
	t, points := m.table(), batch(x, m.dim)
	dst = useDense(dst, m.Len(), points.Rows)
	parts := dst.RawMatrix()
	if !m.fused {
		for k, c := range m.components {
			if isBuiltIn(c) {
				c.(runner).density(t, row(parts, k), simd.Matrix{}, points)
			} else {
				c.LogDensity(row(parts, k), nil, x)
			}
		}
		return dst
	}
	w := getWorkspace()
	defer w.release()
	const step = 4096
	for first := 0; first < points.Rows; first += step {
		some := tile(points, first, step)
		columns := simd.Matrix{Rows: parts.Rows, Cols: some.Rows, Stride: parts.Stride, Data: parts.Data[first:]}
		t.MixtureDensity(w.vector(0, some.Rows), simd.Matrix{}, columns, some, &m.unweighted)
		for k := range columns.Rows {
			settleOverflow(t, row(columns, k), some)
		}
	}
	return dst
}

func (m *Mixture) density(t *simd.Table, logp []float64, grad, x simd.Matrix) {
	switch {
	case m.fused:
		t.MixtureDensity(logp, grad, simd.Matrix{}, x, &m.weighted)
		settleOverflow(t, logp, x)
	case m.conditional != nil:
		m.conditional.density(t, logp, grad, x)
	case len(m.live) == 1:
		m.live[0].density(t, logp, grad, x)
	default:
		w := getWorkspace()
		defer w.release()
		step := tileRows(m.dim)
		for first := 0; first < x.Rows; first += step {
			points := tile(x, first, step)
			m.accumulate(t, w, logp[first:][:points.Rows], tile(grad, first, step), points)
		}
	}
}

// accumulate adds up the components one at a time, relative to the largest term so
// far, so that its memory does not grow with their number.
func (m *Mixture) accumulate(t *simd.Table, w *workspace, logp []float64, grad, x simd.Matrix) {
	n := len(logp)
	largest := fillVector(logp, n, -math.MaxFloat64)
	sum := fillVector(w.vector(0, n), n, 0)
	factors := w.vector(1, 2*n)
	share, rescale := factors[:n], factors[n:][:n]
	var own simd.Matrix
	if grad.Data != nil {
		own = w.matrix(2, n, m.dim)
		for i := range n {
			clear(row(grad, i))
		}
	}
	for _, c := range m.live {
		c.density(t, share, own, x)
		for i, before := range largest {
			term := share[i] + c.logWeight
			after := max(before, term)
			largest[i], share[i], rescale[i] = after, term-after, before-after
		}
		t.Exp(factors, factors)
		for i := range sum {
			sum[i] = sum[i]*rescale[i] + share[i]
			// A component may have no usable gradient where it has no mass.
			if grad.Data != nil && share[i] != 0 {
				blend(row(grad, i), rescale[i], row(own, i), share[i])
			}
		}
	}
	for i, s := range sum {
		if grad.Data != nil && s != 0 {
			scaleVector(row(grad, i), 1/s)
		}
	}
	t.Log(sum, sum)
	for i, v := range largest {
		if !math.IsInf(v, 1) {
			logp[i] = v + sum[i]
		}
	}
}

// blend sets y to a·y + b·x.
func blend(y []float64, a float64, x []float64, b float64) {
	x = x[:len(y)]
	for j := range y {
		y[j] = a*y[j] + b*x[j]
	}
}
