package kernels

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd"
)

// A bernoulliCall holds the arguments of BernoulliLogit, and the running totals.
type bernoulliCall struct {
	asm            assembly
	routines       *simd.BernoulliAssembly
	grad, eta      simd.Matrix
	y, weight      []float64
	sums, products []float64
}

// bernoulliLogit puts draws across the lanes. A column that is left over has
// its observations put across them instead.
func (asm assembly) bernoulliLogit(logp []float64, grad, eta simd.Matrix, y, weight []float64) {
	checkBernoulli(logp, &grad, &eta, y, weight)
	if len(y) == 0 {
		return
	}
	const width = piece / bernoulliRows
	w := getWorkspace()
	defer w.release()
	c := bernoulliCall{asm: asm, routines: &asm.Bernoulli, grad: grad, eta: eta, y: y, weight: weight, sums: w.take(width), products: w.take(width)}
	if weight != nil {
		c.routines = &asm.WeightedBernoulli
	}
	vectorCols := len(logp) &^ (lanes - 1)
	var column, padded []float64
	if vectorCols < len(logp) {
		column, padded = w.take(bernoulliRows), w.take(3*simd.FlatWidth)
	}
	for i := 0; i < len(y); i += bernoulliRows {
		rows := min(bernoulliRows, len(y)-i)
		for j := 0; j < vectorCols; j += width {
			out := logp[j:min(j+width, vectorCols)]
			c.start(len(out))
			c.routines.Columns(&c.sums[0], &c.products[0], addressIn(grad.Data, i*grad.Stride+j), grad.Stride,
				&eta.Data[i*eta.Stride+j], eta.Stride, rows, len(out), &y[i], addressIn(weight, i))
			asm.Lanes.Log1p(c.products, c.products)
			for l := range out {
				out[l] += c.sums[l] - c.products[l]
			}
		}
		for j := vectorCols; j < len(logp); j++ {
			logp[j] += c.oneColumn(i, j, column[:rows], padded)
		}
	}
}

// addressIn returns &s[i], or nil if s is nil.
func addressIn(s []float64, i int) *float64 {
	if s == nil {
		return nil
	}
	return &s[i]
}

func (c *bernoulliCall) start(columns int) {
	c.sums, c.products = c.sums[:columns], c.products[:columns]
	clear(c.sums)
	clear(c.products)
}

// oneColumn returns the likelihood of len(store) rows of column j, from row i on.
func (c *bernoulliCall) oneColumn(i, j int, store, padded []float64) float64 {
	const width = simd.FlatWidth
	rows := len(store)
	eta := c.eta.Data[i*c.eta.Stride+j:]
	if c.eta.Stride != 1 {
		c.asm.transposeBlock(store, 1, eta, c.eta.Stride, rows, 1)
		eta = store
	}
	var grad []float64
	if c.grad.Data != nil {
		if grad = store; c.grad.Stride == 1 {
			grad = c.grad.Data[i:]
		}
	}
	c.start(width)
	c.routines.Flat(&c.sums[0], &c.products[0], addressIn(grad, 0), width, &eta[0], width, rows/width, width, &c.y[i], addressIn(c.weight, i))
	if done := rows &^ (width - 1); done < rows {
		// The last rows are padded with certain events, which add exactly nothing.
		lastEta, lastY, lastWeight := padded[:width], padded[width:2*width], padded[2*width:]
		for l := range width {
			lastEta[l], lastY[l], lastWeight[l] = math.Inf(1), 1, 1
		}
		copy(lastEta, eta[done:rows])
		copy(lastY, c.y[i+done:i+rows])
		if c.weight != nil {
			copy(lastWeight, c.weight[i+done:i+rows])
		}
		c.routines.Flat(&c.sums[0], &c.products[0], &lastEta[0], width, &lastEta[0], width, 1, width, &lastY[0], &lastWeight[0])
		if grad != nil {
			copy(grad[done:rows], lastEta)
		}
	}
	if grad != nil && c.grad.Stride != 1 {
		c.asm.transposeBlock(c.grad.Data[i*c.grad.Stride+j:], c.grad.Stride, grad, 1, 1, rows)
	}
	var sum, product float64
	for l, p := range c.products {
		sum += c.sums[l]
		product = product*(1+p) + p
	}
	return sum - log1pScalar(product)
}
