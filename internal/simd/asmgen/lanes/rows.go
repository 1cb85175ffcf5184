package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// byWidth emits body three times, for the largest block that divides the width.
// The body's row covers one row with such blocks.
func byWidth(width reg.Register, body func(b block, row func(func(offset reg.Register)))) {
	done := vec.NewLabel("done")
	for _, b := range blocks {
		next := vec.NewLabel("next")
		build.TESTQ(operand.U32(b-1), width)
		build.JNZ(next)
		body(b, func(each func(reg.Register)) {
			offset, end, loop := vec.CopyOf(operand.U32(0)), bytesIn(width), vec.NewLabel("row")
			build.Label(string(loop))
			each(offset)
			build.ADDQ(operand.U32(8*b), offset)
			build.CMPQ(offset, end)
			build.JLT(loop)
		})
		build.JMP(done)
		build.Label(string(next))
	}
	build.Label(string(done))
}

func bytesIn(values reg.Register) reg.Register {
	bytes := vec.CopyOf(values)
	build.SHLQ(operand.U8(3), bytes)
	return bytes
}

// rowAt returns the address of the row that the next index names, and moves past the index.
func rowAt(index reg.Register, start, rowBytes operand.Op) reg.Register {
	row := vec.CopyOf(at(index))
	build.IMULQ(rowBytes, row)
	build.ADDQ(start, row)
	build.ADDQ(operand.U8(8), index)
	return row
}

func movingRoutines() {
	vec.Routine("laneSpread", "func(dst, values []float64, width int)", "fills row i of dst with values[i].", func() {
		dst, values, width := vec.Base("dst"), vec.Base("values"), vec.Integer("width")
		rowBytes := bytesIn(width)
		byWidth(width, func(b block, row func(func(reg.Register))) {
			times(vec.Length("values"), func() {
				v := vec.Broadcast(at(values))
				row(func(offset reg.Register) {
					for i := range b.vectors() {
						b.store(v, past(dst, offset), i)
					}
				})
				build.ADDQ(operand.U8(8), values)
				build.ADDQ(rowBytes, dst)
			})
		})
	})
	indexed("laneGather", "sets row i of dst to row index[i] of src.", "dst", "src", func(b block, own, named operand.Mem, i int) {
		b.store(b.load(named, i), own, i)
	})
	indexed("laneScatter", "adds row i of src to row index[i] of dst.", "src", "dst", func(b block, own, named operand.Mem, i int) {
		b.store(vec.Apply(build.VADDPD, b.source(own, i), b.load(named, i)), named, i)
	})
}

// indexed emits a routine that pairs each row of one argument with the row of
// another that an index names.
func indexed(name, doc, inOrder, byIndex string, move func(b block, own, named operand.Mem, i int)) {
	vec.Routine(name, "func(dst, src []float64, index []int, width int)", doc, func() {
		own, start, index, width := vec.Base(inOrder), vec.Base(byIndex), vec.Base("index"), vec.Integer("width")
		rowBytes := bytesIn(width)
		byWidth(width, func(b block, row func(func(reg.Register))) {
			times(vec.Length("index"), func() {
				named := rowAt(index, start, rowBytes)
				row(func(offset reg.Register) {
					for i := range b.vectors() {
						move(b, past(own, offset), past(named, offset), i)
					}
				})
				build.ADDQ(rowBytes, own)
			})
		})
	})
}

// dotDown returns the sums of the products of two blocks, over terms that lie at the given strides.
func dotDown(b block, a, x operand.Mem, terms, aStride, xStride operand.Op) []vector {
	sums, p, q := vec.Zeros(b.vectors()), build.GP64(), build.GP64()
	build.LEAQ(a, p)
	build.LEAQ(x, q)
	times(terms, func() {
		for i, sum := range sums {
			build.VFMADD231PD(b.source(at(q), i), b.load(at(p), i), sum)
		}
		build.ADDQ(aStride, p)
		build.ADDQ(xStride, q)
	})
	return sums
}

func contraction() {
	const signature = "func(y, a, x *float64, rows, terms, width, yStride, aRow, aTerm, xStride int, alpha float64, keep uint64)"
	vec.Routine("laneContract", signature, "is simd.Lanes.Contract. The mask keep is all ones or zero.", func() {
		y, a, x, aTerm, xStride := vec.Integer("y"), vec.Integer("a"), vec.Integer("x"), vec.Integer("aTerm"), vec.Integer("xStride")
		alpha, keep := vec.Broadcast(vec.Argument("alpha")), vec.Broadcast(vec.Argument("keep"))
		byWidth(vec.Integer("width"), func(b block, row func(func(reg.Register))) {
			times(vec.Argument("rows"), func() {
				row(func(offset reg.Register) {
					for i, sum := range dotDown(b, past(a, offset), past(x, offset), vec.Argument("terms"), aTerm, xStride) {
						build.VFMADD213PD(vec.Apply(build.VANDPD, b.source(past(y, offset), i), keep), alpha, sum)
						b.store(sum, past(y, offset), i)
					}
				})
				build.ADDQ(vec.Argument("yStride"), y)
				build.ADDQ(vec.Argument("aRow"), a)
			})
		})
	})
}

// pairs emits a routine whose body is given, for each pair, its rows of u and v and
// its place in own. With single, it is for a width of 1, and goes along the rank.
func pairs(name, doc string, single bool, body func(own, u, v reg.Register, b block, row func(func(reg.Register)))) {
	vec.Routine(name, "func(own, u, v *float64, left, right *int, pairs, rank, rowBytes, width, widthBytes int)", doc, func() {
		own, left, right := vec.Integer("own"), vec.Integer("left"), vec.Integer("right")
		each := func(b block, row func(func(reg.Register))) {
			times(vec.Argument("pairs"), func() {
				body(own, rowAt(left, vec.Argument("u"), vec.Argument("rowBytes")), rowAt(right, vec.Argument("v"), vec.Argument("rowBytes")), b, row)
				build.ADDQ(vec.Argument("widthBytes"), own)
			})
		}
		if single {
			each(1, nil)
		} else {
			byWidth(vec.Integer("width"), each)
		}
	})
}

// addScaled adds scale times the block at x to the one at y.
func addScaled(b block, y, x operand.Mem, scale func(i int) vector) {
	for i := range b.vectors() {
		sum := b.load(y, i)
		build.VFMADD231PD(b.source(x, i), scale(i), sum)
		b.store(sum, y, i)
	}
}

func pairRoutines() {
	pairs("lanePairDot", "is simd.Lanes.PairDot.", false, func(own, u, v reg.Register, b block, row func(func(reg.Register))) {
		row(func(offset reg.Register) {
			stride := vec.Argument("widthBytes")
			for i, sum := range dotDown(b, past(u, offset), past(v, offset), vec.Argument("rank"), stride, stride) {
				b.store(sum, past(own, offset), i)
			}
		})
	})
	pairs("lanePairAxpy", "is simd.Lanes.PairAxpy.", false, func(own, u, v reg.Register, b block, row func(func(reg.Register))) {
		row(func(offset reg.Register) {
			scales, place := vec.Each(b.vectors(), func(i int) vector { return b.load(past(own, offset), i) }), vec.CopyOf(offset)
			times(vec.Argument("rank"), func() {
				addScaled(b, past(u, place), past(v, place), func(i int) vector { return scales[i] })
				build.ADDQ(vec.Argument("widthBytes"), place)
			})
		})
	})
	pairs("singlePairDot", "is lanePairDot for a width of 1.", true, func(own, u, v reg.Register, _ block, _ func(func(reg.Register))) {
		sums := map[block]vector{4: vec.Zero(), 1: vec.Zero()}
		across(vec.Argument("rank"), blocks[1:], func(b block, offset reg.Register) {
			build.VFMADD231PD(b.source(past(v, offset), 0), b.load(past(u, offset), 0), sums[b])
		})
		half, total := build.XMM(), build.XMM()
		build.VEXTRACTF128(operand.U8(1), sums[4], half)
		build.VADDPD(sums[4].AsX(), half, half)
		build.VUNPCKHPD(half, half, total)
		build.VADDSD(sums[1].AsX(), half, half)
		build.VADDSD(half, total, total)
		build.VMOVSD(total, at(own))
	})
	pairs("singlePairAxpy", "is lanePairAxpy for a width of 1.", true, func(own, u, v reg.Register, _ block, _ func(func(reg.Register))) {
		scale := vec.Broadcast(at(own))
		across(vec.Argument("rank"), blocks[1:], func(b block, offset reg.Register) {
			addScaled(b, past(u, offset), past(v, offset), func(int) vector { return scale })
		})
	})
}
