package main

import (
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// A bernoulli is one form of the Bernoulli-logit likelihood. All use
//
//	log P(y | η) = miss·η - log(1 + e), with miss = y - [η ≥ 0] and e = exp(-|η|),
//
// in which nothing cancels. Without weights no logarithm is taken: the factors 1 + e
// are multiplied together, keeping the product less 1 so that tiny terms are not lost.
type bernoulli struct {
	// flat means that the lanes hold four observations of one draw, not four draws.
	flat, weighted bool
}

func bernoulliRoutines() {
	const signature = "func(sums, products, grad *float64, gradStride int, eta *float64, etaStride, rows, cols int, y, weight *float64)"
	vec.Routine("bernoulliColumns", signature, "accumulates the likelihood of each of a multiple of 4 columns, to be finished as\nsums - log1p(products). The gradient is skipped if grad is nil.", bernoulli{}.emit)
	vec.Routine("bernoulliColumnsWeighted", signature, "is bernoulliColumns with a weight for each row.", bernoulli{weighted: true}.emit)
	vec.Routine("bernoulliFlat", signature, "is bernoulliColumns for 4 columns with a y for each element.", bernoulli{flat: true}.emit)
	vec.Routine("bernoulliFlatWeighted", signature, "is bernoulliFlat with a weight for each element.", bernoulli{flat: true, weighted: true}.emit)
}

// observationBytes is the distance between the rows of y and of weight.
func (b bernoulli) observationBytes() int {
	if b.flat {
		return vec.Bytes
	}
	return 8
}

func (b bernoulli) observation(p reg.Register, i int) vector {
	if b.flat {
		return vec.Load(at(p, i))
	}
	return vec.Broadcast(at(p, 0).Offset(8 * i))
}

// bernoulliCursor points at a block of up to four rows and one vector of columns.
type bernoulliCursor struct {
	sums, products, grad, eta, y, weight reg.Register
	gradRows, etaRows                    stride
}

func (b bernoulli) emit() {
	c := bernoulliCursor{
		grad: vec.Integer("grad"), eta: vec.Integer("eta"), y: vec.Integer("y"), weight: vec.Integer("weight"),
		gradRows: newStride("gradStride"), etaRows: newStride("etaStride"),
	}
	left := vec.Integer("rows")
	sweep := func(gradient bool) {
		for _, rows := range []int{4, 1} {
			vec.While(left, rows, func() {
				c.sums, c.products = vec.Integer("sums"), vec.Integer("products")
				vec.While(vec.Integer("cols"), vec.Lanes, func() {
					b.block(c, rows, gradient)
					advance(vec.Bytes, c.sums, c.products, c.grad, c.eta)
				})
				width := byteStride("cols")
				build.SUBQ(width, c.grad)
				build.SUBQ(width, c.eta)
				c.gradRows.skip(c.grad, rows)
				c.etaRows.skip(c.eta, rows)
				advance(rows*b.observationBytes(), c.y, c.weight)
			})
		}
	}
	build.TESTQ(c.grad, c.grad)
	branch(build.JZ, func() { sweep(true) }, func() { sweep(false) })
}

// logit loads a row's logits. A row of weight 0 reads as 0, whatever it holds.
func (b bernoulli) logit(c bernoulliCursor, i int) vector {
	eta := vec.Load(c.etaRows.row(c.eta, i))
	if b.weighted {
		build.VANDPD(vec.Compare(b.observation(c.weight, i), vec.NotEqual, vec.Const(0)), eta, eta)
	}
	return eta
}

func (b bernoulli) block(c bernoulliCursor, rows int, gradient bool) {
	es := vec.Each(rows, func(i int) vector { return vec.Apply(build.VORPD, vec.SignBit(), b.logit(c, i)) })
	vec.ExpNonPositive(es...)
	sum, product := vec.Load(at(c.sums, 0)), vec.Load(at(c.products, 0))
	for i, e := range es {
		eta, miss := b.logit(c, i), b.observation(c.y, i)
		build.VBLENDVPD(eta, miss, vec.Apply(build.VSUBPD, vec.Const(1), miss), miss)
		factor := vec.Apply(build.VADDPD, vec.Const(1), e)
		if gradient {
			slope := vec.Apply(build.VDIVPD, factor, e)
			build.VXORPD(vec.Apply(build.VANDPD, vec.SignBit(), eta), slope, slope)
			build.VADDPD(miss, slope, slope)
			if b.weighted {
				build.VMULPD(b.observation(c.weight, i), slope, slope)
			}
			build.VMOVUPD(slope, c.gradRows.row(c.grad, i))
		}
		// An infinite logit on the right side counts as 0; e carries a NaN one.
		build.VANDPD(vec.Compare(miss, vec.NotEqual, vec.Const(0)), eta, eta)
		if b.weighted {
			build.VMULPD(b.observation(c.weight, i), miss, miss)
		} else {
			build.VFMADD213PD(e, factor, product)
		}
		build.VFMADD231PD(miss, eta, sum)
	}
	build.VMOVUPD(product, at(c.products, 0))
	if b.weighted {
		for pair := range slices.Chunk(es, 2) {
			vec.Log1pUnit(pair...)
		}
		for i, e := range es {
			build.VFNMADD231PD(b.observation(c.weight, i), e, sum)
		}
	}
	build.VMOVUPD(sum, at(c.sums, 0))
}
