package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

const moveSignature = "func(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)"

func transposes() {
	vec.Routine("transposeTall", moveSignature, "transposes a matrix of at least 4 rows and 2 columns.", func() {
		transposeBlocks(4, 2, func(dst, src reg.Register, to, from stride) {
			halves := vec.Each(2, func(i int) vector {
				v := build.YMM()
				build.VMOVUPD(from.row(src, i), v.AsX())
				build.VINSERTF128(operand.U8(1), from.row(src, i+2), v, v)
				return v
			})
			for i, v := range interleave(halves) {
				build.VMOVUPD(v, to.row(dst, i))
			}
		})
	})
	vec.Routine("transposeWide", moveSignature, "transposes a matrix of at least 2 rows and 4 columns.", func() {
		transposeBlocks(2, 4, func(dst, src reg.Register, to, from stride) {
			rows := vec.Each(2, func(i int) vector { return vec.Load(from.row(src, i)) })
			for i, v := range interleave(rows) {
				build.VMOVUPD(v.AsX(), to.row(dst, i))
				build.VEXTRACTF128(operand.U8(1), v, to.row(dst, i+2))
			}
		})
	})
	vec.Routine("copyPanel", moveSignature, "copies a matrix of 4 to 12 columns and at least one row.", copyPanel)
	vec.Routine("touch", "func(a *float64, stride, rows, cols int)", "reads a matrix into the cache, row by row.", touch)
}

func interleave(pair []vector) []vector {
	low, high := build.YMM(), build.YMM()
	build.VUNPCKLPD(pair[1], pair[0], low)
	build.VUNPCKHPD(pair[1], pair[0], high)
	return []vector{low, high}
}

// transposeBlocks covers the source with blocks, down each strip of columns in turn.
// A ragged edge is covered by stepping back to overlap the block before.
func transposeBlocks(height, width int, block func(dst, src reg.Register, to, from stride)) {
	dstStrip, srcStrip := vec.Integer("dst"), vec.Integer("src")
	to, from := newStride("dstStride"), newStride("srcStride")
	overlapping(vec.Integer("cols"), width, srcStrip, dstStrip, to, func() {
		dst, src := vec.CopyOf(dstStrip), vec.CopyOf(srcStrip)
		overlapping(vec.Integer("rows"), height, dst, src, from, func() { block(dst, src, to, from) })
	})
}

// overlapping emits body for count ≥ size places, size at a time, moving one
// pointer along a row and another down the rows.
func overlapping(count reg.Register, size int, along, down reg.Register, s stride, body func()) {
	loop, done := vec.NewLabel("loop"), vec.NewLabel("done")
	build.SUBQ(operand.I32(size), count)
	build.Label(string(loop))
	body()
	advance(8*size, along)
	s.skip(down, size)
	build.SUBQ(operand.I32(size), count)
	build.JGE(loop)
	build.CMPQ(count, operand.I32(-size))
	build.JEQ(done)
	build.LEAQ(indexed(along, count, 8), along)
	build.IMULQ(s.one, count)
	build.ADDQ(count, down)
	build.XORQ(count, count)
	build.JMP(loop)
	build.Label(string(done))
}

// copyPanel moves each row as three vectors, which overlap if the row is short.
func copyPanel() {
	dst, src, to, from := vec.Integer("dst"), vec.Integer("src"), byteStride("dstStride"), byteStride("srcStride")
	last := vec.Integer("cols")
	build.SUBQ(operand.I32(vec.Lanes), last)
	middle := vec.CopyOf(last)
	build.SHRQ(operand.U8(1), middle)
	vec.Repeat(vec.Argument("rows"), func() {
		build.VMOVUPD(vec.Load(at(src, 0)), at(dst, 0))
		for _, offset := range []reg.Register{middle, last} {
			build.VMOVUPD(vec.Load(indexed(src, offset, 8)), indexed(dst, offset, 8))
		}
		build.ADDQ(to, dst)
		build.ADDQ(from, src)
	})
}

// touch uses loads, which stream from memory faster than prefetch instructions do.
func touch() {
	const line = 64
	row, rowBytes := vec.Integer("a"), byteStride("stride")
	vec.Repeat(vec.Argument("rows"), func() {
		p, left := vec.CopyOf(row), byteStride("cols")
		vec.While(left, line, func() {
			build.MOVQ(at(p, 0), build.GP64())
			advance(line, p)
		})
		build.ADDQ(rowBytes, row)
	})
}
