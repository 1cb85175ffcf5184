// Package cubic sums up a log density by its first three derivatives, in a form that is safe far from where
// they were taken. With u = W·(x − centre), it is
//
//	f(x) = bᵀu − m·g(c/m),  where m = uᵀAu/2 and c = T(u, u, u)/6.
//
// Since g(t) = 1 − t + O(t²), that is the cubic bᵀu − m + c near the centre. Since g is positive and m·g grows along every
// ray, it does not turn up again as a cubic would. Its fourth-order term is close to those of the usual likelihoods.
package cubic

import (
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// MaxDim is the most dimensions of an expansion, and maxCubicDim the most at which it has a third derivative.
const (
	MaxDim      = 1000
	maxCubicDim = 96
)

// Terms is the saved form of an expansion. Whitening holds W and Curvature A, as lower triangles by rows. Slope is b.
// Third holds Tᵢⱼₖ for i ≥ j ≥ k, with k changing fastest, or is empty.
type Terms struct {
	Centre    []float64 `json:"centre"`
	Whitening []float64 `json:"whitening"`
	Slope     []float64 `json:"slope"`
	Curvature []float64 `json:"curvature"`
	Third     []float64 `json:"third,omitempty"`
}

// Expansion is the function f. It is immutable and safe for concurrent use.
type Expansion struct {
	Terms
	// third has a row for each pair j ≥ k, with what uⱼ·uₖ adds to T(u, u, ·). It is nil without a third derivative.
	whitening, curvature, third *mat.Dense
	scratch                     sync.Pool
}

// Apply returns the expansion at x as a model.Expr, given x as one. Package model sets it.
var Apply func(e *Expansion, x any) any

func pairs(n int) int   { return n * (n + 1) / 2 }
func triples(n int) int { return n * (n + 1) * (n + 2) / 6 }

// pair and triple return the places of indices in any order.
func pair(i, j int) int { return pairs(max(i, j)) + min(i, j) }

func triple(i, j, k int) int {
	most, least := max(i, j, k), min(i, j, k)
	return triples(most) + pairs(i+j+k-most-least) + least
}

// New returns the expansion with these terms, which it keeps. They may come from a file.
func New(t Terms) (*Expansion, error) {
	n := len(t.Centre)
	if n == 0 || n > MaxDim || len(t.Slope) != n || len(t.Whitening) != pairs(n) || len(t.Curvature) != pairs(n) ||
		len(t.Third) != 0 && len(t.Third) != triples(n) {
		return nil, errors.New("the sizes of its terms do not match")
	}
	if sum := floats.Sum(slices.Concat(t.Centre, t.Whitening, t.Slope, t.Curvature, t.Third)); !dense.Finite(sum) {
		return nil, errors.New("its terms are not finite")
	}
	e := &Expansion{Terms: t, whitening: mat.NewDense(n, n, nil), curvature: mat.NewDense(n, n, nil)}
	for i := range n {
		copy(e.whitening.RawRowView(i), t.Whitening[pairs(i):pairs(i+1)])
		for j := range n {
			e.curvature.Set(i, j, t.Curvature[pair(i, j)])
		}
	}
	if len(t.Third) > 0 {
		e.third = mat.NewDense(pairs(n), n, nil)
		for j := range n {
			for k := range n {
				for i := range n {
					e.third.RawRowView(pair(j, k))[i] += t.Third[triple(i, j, k)]
				}
			}
		}
	}
	e.scratch.New = func() any { return e.newTile() }
	return e, nil
}

// Dim returns the number of dimensions.
func (e *Expansion) Dim() int { return len(e.Centre) }

const tileRows = 32

// tile holds u, A·u, T(u, u, ·) and the products of pairs, for some rows.
type tile struct{ u, linear, quadratic, products simd.Matrix }

func (e *Expansion) newTile() *tile {
	matrix := func(cols int) simd.Matrix { return mat.NewDense(tileRows, cols, nil).RawMatrix() }
	t := &tile{u: matrix(e.Dim()), linear: matrix(e.Dim()), quadratic: matrix(e.Dim())}
	if e.third != nil {
		t.products = matrix(pairs(e.Dim()))
	}
	return t
}

func row(m simd.Matrix, i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// LogDensity sets logp to f at each row of x and, unless it is nil, grad to the gradients.
func (e *Expansion) LogDensity(logp []float64, grad, x *mat.Dense) {
	t := e.scratch.Get().(*tile)
	defer e.scratch.Put(t)
	for first := 0; first < len(logp); first += tileRows {
		rows := min(tileRows, len(logp)-first)
		t.u.Rows, t.linear.Rows, t.quadratic.Rows, t.products.Rows = rows, rows, rows, rows
		for i := range rows {
			floats.SubTo(row(t.linear, i), x.RawRowView(first+i), e.Centre)
		}
		simd.Automatic.TriMul(true, t.linear, e.whitening.RawMatrix(), t.u)
		e.evaluate(logp[first:][:rows], t)
		if grad != nil {
			simd.Automatic.TriMul(false, t.linear, e.whitening.RawMatrix(), t.u)
			for i := range rows {
				grad.SetRow(first+i, row(t.u, i))
			}
		}
	}
}

// evaluate sets logp to f at the tile's u, and the tile's linear to the gradients by u.
func (e *Expansion) evaluate(logp []float64, t *tile) {
	simd.Automatic.MatMul(false, false, 1, t.u, e.curvature.RawMatrix(), 0, t.linear)
	if e.third != nil {
		for i := range logp {
			u, products := row(t.u, i), row(t.products, i)
			for j, factor := range u {
				floats.ScaleTo(products[pairs(j):pairs(j+1)], factor, u[:j+1])
			}
		}
		simd.Automatic.MatMul(false, false, 1, t.products, e.third.RawMatrix(), 0, t.quadratic)
	}
	for i := range logp {
		u, linear, quadratic := row(t.u, i), row(t.linear, i), row(t.quadratic, i)
		m, ratio := floats.Dot(u, linear)/2, 0.0
		if m > 0 {
			ratio = floats.Dot(u, quadratic) / 6 / m
		}
		g, slope := damping(ratio)
		if logp[i] = floats.Dot(e.Slope, u) - m*g; math.IsNaN(logp[i]) && !floats.HasNaN(u) {
			logp[i] = math.Inf(-1) // an overflow, far out
		}
		for j, b := range e.Slope {
			linear[j] = b - (g-ratio*slope)*linear[j] - slope*quadratic[j]/2
		}
	}
}

// damping returns g(t) and its slope. With the bend a, g = 1 − t + a·t²/2 near zero, and g falls to 1 − 1/a.
func damping(t float64) (g, slope float64) {
	const bend = 1.1 // part of the saved form
	root := math.Hypot(1, bend*t)
	rest := root - bend*t
	if t > 0 {
		rest = 1 / (root + bend*t) // the same, without the cancellation
	}
	return 1 + (rest-1)/bend, -rest / root
}
