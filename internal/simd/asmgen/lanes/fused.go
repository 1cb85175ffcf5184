package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// whole is the block that the fused sums work in.
const whole = block(16)

// down emits body for each of count blocks that lie stride bytes apart, from offset.
func down(count, stride operand.Op, offset reg.Register, body func(place reg.Register)) {
	place := vec.CopyOf(offset)
	times(count, func() {
		body(place)
		build.ADDQ(stride, place)
	})
}

// addTo adds the vectors to the block at m.
func addTo(m operand.Mem, vs []vector) {
	for i, v := range vs {
		build.VADDPD(whole.source(m, i), v, v)
		whole.store(v, m, i)
	}
}

func tape() {
	vec.Routine("laneTape", "func(steps *[4]*float64, count, width int)", "is simd.Lanes.Tape.", func() {
		step := vec.Integer("steps")
		byWidth(vec.Integer("width"), func(b block, row func(func(reg.Register))) {
			times(vec.Argument("count"), func() {
				var p [4]reg.Register
				for k := range p {
					p[k] = vec.CopyOf(at(step).Offset(8 * k))
				}
				row(func(offset reg.Register) {
					for i := range b.vectors() {
						v := b.load(past(p[1], offset), i)
						build.VFMADD132PD(b.source(past(p[2], offset), i), b.load(past(p[3], offset), i), v)
						b.store(v, past(p[0], offset), i)
					}
				})
				build.ADDQ(operand.U8(8*len(p)), step)
			})
		})
	})
}

func residuals() {
	vec.Routine("laneResiduals", "func(dst, x, y, shift, squares, sums []float64)", "is simd.Lanes.Residuals.", func() {
		dst, x, shift, rowBytes := vec.Base("dst"), vec.Base("x"), vec.Base("shift"), bytesIn(vec.Length("sums"))
		across(vec.Length("sums"), []block{whole}, func(b block, offset reg.Register) {
			squares, sums, one := vec.Zeros(4), vec.Zeros(4), vec.Load(vec.Const(1))
			shifts, y := vec.Each(4, func(i int) vector { return b.load(past(shift, offset), i) }), vec.Base("y")
			down(vec.Length("y"), rowBytes, offset, func(place reg.Register) {
				observed := vec.Broadcast(at(y))
				for i := range sums {
					r := vec.Apply(build.VADDPD, b.source(past(x, place), i), shifts[i])
					build.VSUBPD(r, observed, r)
					b.store(r, past(dst, place), i)
					build.VFMADD231PD(r, r, squares[i])
					build.VFMADD231PD(r, one, sums[i]) // the multipliers have time to spare, the adders none
				}
				build.ADDQ(operand.U8(8), y)
			})
			addTo(past(vec.Base("squares"), offset), squares)
			addTo(past(vec.Base("sums"), offset), sums)
		})
	})
}

// logAddExps takes no logarithm until the end. Each term is max(a, b) + log(1 + e)
// with e = exp(-|a - b|), and the factors 1 + e are multiplied together.
func logAddExps() {
	vec.Routine("laneLogAddExps", "func(shares, a, b, sums []float64, rows int)", "is simd.Lanes.LogAddExps.", func() {
		shares, a, b, sums, rowBytes := vec.Base("shares"), vec.Base("a"), vec.Base("b"), vec.Base("sums"), bytesIn(vec.Length("sums"))
		products, tops := build.AllocLocal(8*int(whole)), build.AllocLocal(8*int(whole))
		sweep := func(gradient bool) {
			across(vec.Length("sums"), []block{whole}, func(_ block, offset reg.Register) {
				for i := range whole.vectors() {
					whole.store(vec.Load(vec.Const(1)), products, i)
					whole.store(vec.Zero(), tops, i)
				}
				down(vec.Argument("rows"), rowBytes, offset, func(place reg.Register) {
					gap := func(i int) vector {
						return vec.Apply(build.VSUBPD, whole.source(past(a, place), i), whole.load(past(b, place), i))
					}
					es := vec.Each(4, func(i int) vector { return vec.Apply(build.VORPD, vec.SignBit(), gap(i)) })
					vec.ExpNonPositive(es...)
					for i, e := range es {
						top, factor := whole.load(past(a, place), i), vec.Apply(build.VADDPD, vec.Const(1), e)
						build.VMAXPD(whole.source(past(b, place), i), top, top)
						whole.store(vec.Apply(build.VADDPD, whole.source(tops, i), top), tops, i)
						whole.store(vec.Apply(build.VMULPD, whole.source(products, i), factor), products, i)
						if gradient {
							build.VBLENDVPD(gap(i), e, vec.Load(vec.Const(1)), e)
							whole.store(vec.Apply(build.VDIVPD, factor, e), past(shares, place), i)
						}
					}
				})
				logs := vec.Each(4, func(i int) vector { return whole.load(products, i) })
				vec.Log(logs...)
				for i, log := range logs {
					build.VADDPD(whole.source(tops, i), log, log)
				}
				addTo(past(sums, offset), logs)
			})
		}
		valueOnly, done := vec.NewLabel("value"), vec.NewLabel("done")
		build.TESTQ(shares, shares)
		build.JZ(valueOnly)
		sweep(true)
		build.JMP(done)
		build.Label(string(valueOnly))
		sweep(false)
		build.Label(string(done))
	})
}

// sumLogs multiplies the mantissas and adds the exponents, and takes one logarithm at the end.
func sumLogs() {
	const mantissaBits, bias = 52, 1023
	vec.Routine("laneSumLogs", "func(x, sums []float64, rows int) (skipped uint64)", "is simd.Lanes.SumLogs.", func() {
		x, sums, rowBytes, skipped := vec.Base("x"), vec.Base("sums"), bytesIn(vec.Length("sums")), vec.CopyOf(operand.U32(0))
		across(vec.Length("sums"), []block{whole}, func(b block, offset reg.Register) {
			products := vec.Each(4, func(int) vector { return vec.Load(vec.Const(1)) })
			// Each exponent, sign included, is taken less 1, so that 0 wraps round to the top.
			exponents, highest := vec.Zeros(4), vec.Zeros(4)
			down(vec.Argument("rows"), rowBytes, offset, func(place reg.Register) {
				for i := range products {
					v, exponent := b.load(past(x, place), i), build.YMM()
					build.VPSRLQ(operand.U8(mantissaBits), v, exponent)
					build.VPSUBD(vec.Bits(1), exponent, exponent)
					build.VPADDD(exponent, exponents[i], exponents[i])
					build.VPMAXUD(exponent, highest[i], highest[i])
					build.VANDPD(vec.Bits(1<<mantissaBits-1), v, v)
					build.VORPD(vec.Const(1), v, v)
					build.VMULPD(v, products[i], products[i])
				}
			})
			rows, lanes := vec.Broadcast(vec.Argument("rows")), vec.CopyOf(operand.U32(0))
			build.VPMULUDQ(vec.Bits(bias-1), rows, rows)
			for i, exponent := range exponents {
				// The integer goes in the low bits of a number whose last place is 1.
				build.VPSUBQ(rows, exponent, exponent)
				build.VPADDQ(vec.Const(0x1.8p52), exponent, exponent)
				build.VSUBPD(vec.Const(0x1.8p52), exponent, exponent)
				build.VPCMPGTQ(vec.Bits(2*bias-1), highest[i], highest[i])
			}
			for i := len(products) - 1; i >= 0; i-- {
				vec.LogNormal(products[i])
				build.VFMADD231PD(vec.Const(math.Ln2), exponents[i], products[i])
				build.VANDNPD(products[i], highest[i], products[i])
				mask := build.GP64()
				build.VMOVMSKPD(highest[i], mask.As32())
				build.SHLQ(operand.U8(vec.Lanes), lanes)
				build.ORQ(mask, lanes)
			}
			addTo(past(sums, offset), products)
			build.MOVQ(offset, reg.RCX)
			build.SHRQ(operand.U8(3), reg.RCX)
			build.SHLQ(reg.CL, lanes)
			build.ORQ(lanes, skipped)
		})
		build.Store(skipped, build.Return("skipped"))
	})
}
