package main

import (
	"slices"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// flatWidth is simd.FlatWidth.
const flatWidth = 8

// A bernoulli is one form of the Bernoulli-logit likelihood. All use
//
//	log P(y | η) = miss·η - log(1 + e), with miss = y - [η ≥ 0] and e = exp(-|η|),
//
// in which nothing cancels. Without weights no logarithm is taken: the factors 1 + e
// are multiplied together, keeping the product less 1 so that tiny terms are not lost.
type bernoulli struct {
	// flat means that the lanes hold observations of one draw, not draws.
	flat, weighted bool
}

func bernoulliRoutines() {
	const signature = "func(sums, products, grad *float64, gradStride int, eta *float64, etaStride, rows, cols int, y, weight *float64)"
	vec.Routine("Bernoulli.Columns", signature, bernoulli{}.emit)
	vec.Routine("Bernoulli.Flat", signature, bernoulli{flat: true}.emit)
	vec.Routine("WeightedBernoulli.Columns", signature, bernoulli{weighted: true}.emit)
	vec.Routine("WeightedBernoulli.Flat", signature, bernoulli{flat: true, weighted: true}.emit)
}

// observation returns the value of y or weight for row i.
func (b bernoulli) observation(p vec.R, i int) vec.V {
	if b.flat {
		return vec.Load(p.At(i*flatWidth), flatWidth)
	}
	return vec.Broadcast(p.At(i))
}

// bernoulliCursor points at a block of some rows and columns.
type bernoulliCursor struct {
	sums, products, grad, eta, y, weight vec.R
	gradRows, etaRows                    stride
}

func (b bernoulli) emit() {
	widths, observationWords := slices.Compact([]int{max(4, vec.Lanes()), 4}), 1
	if b.flat {
		widths, observationWords = []int{flatWidth}, flatWidth
	}
	height := inFlight() / widths[0]
	c := bernoulliCursor{
		grad: vec.Int("grad"), eta: vec.Int("eta"), y: vec.Int("y"), weight: vec.Int("weight"),
		gradRows: newStride(vec.Int("gradStride"), height), etaRows: newStride(vec.Int("etaStride"), height),
	}
	left := vec.Int("rows")
	sweep := func(gradient bool) {
		for _, rows := range slices.Compact([]int{height, 1}) {
			vec.While(left, rows, func() {
				c.sums, c.products = vec.Int("sums"), vec.Int("products")
				along(vec.Int("cols"), widths, []vec.R{c.sums, c.products, c.grad, c.eta}, func(n int) { b.block(c, rows, n, gradient) })
				advance(vec.Integer(0).Sub(vec.Int("cols")), c.grad, c.eta)
				c.gradRows.skip(c.grad, rows)
				c.etaRows.skip(c.eta, rows)
				advance(rows*observationWords, c.y, c.weight)
			})
		}
	}
	vec.IfElse(c.grad.Is(0), func() { sweep(false) }, func() { sweep(true) })
}

// logit loads a row's logits. A row of weight 0 reads as 0, whatever it holds.
func (b bernoulli) logit(c bernoulliCursor, i, n int) vec.V {
	eta := vec.Load(c.etaRows.row(c.eta, i), n)
	if b.weighted {
		return b.observation(c.weight, i).Equal(0).Select(0, eta)
	}
	return eta
}

func (b bernoulli) block(c bernoulliCursor, rows, n int, gradient bool) {
	es := vec.ExpNonPositive(slices.Concat(each(rows, func(i int) vec.V { return b.logit(c, i, n).Or(vec.SignBit) })...))
	sum, product := vec.Load(c.sums.At(0), n), vec.Load(c.products.At(0), n)
	for i, e := range es.Split(n) {
		eta, y := b.logit(c, i, n), b.observation(c.y, i)
		miss, factor := eta.Negative().Select(y, y.Sub(1)), e.Add(1)
		if gradient {
			slope := e.Div(factor).Xor(eta.And(vec.SignBit)).Add(miss)
			if b.weighted {
				slope = slope.Mul(b.observation(c.weight, i))
			}
			slope.Store(c.gradRows.row(c.grad, i))
		}
		// An infinite logit on the right side counts as 0; e carries a NaN one.
		eta = miss.Equal(0).Select(0, eta)
		if b.weighted {
			miss = miss.Mul(b.observation(c.weight, i))
		} else {
			product = product.MulAdd(factor, e)
		}
		sum = miss.MulAdd(eta, sum)
		if b.weighted {
			sum = vec.Log1pUnit(e).NegMulAdd(b.observation(c.weight, i), sum)
		}
	}
	product.Store(c.products.At(0))
	sum.Store(c.sums.At(0))
}
