package main

import (
	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

const moveSignature = "func(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)"

// cacheLine is the number of values in a line of the cache.
const cacheLine = 8

func transposes() {
	vec.Routine("TransposeTall", moveSignature, func() {
		done := vec.NewLabel("done")
		if vec.Lanes() == 8 {
			small := vec.NewLabel("small")
			small.JumpIf(vec.Int("rows").Below(8))
			small.JumpIf(vec.Int("cols").Below(4))
			transposeBlocks(8, 4, transposeEightByFour)
			done.Jump()
			small.Place()
		}
		transposeBlocks(4, 2, func(dst, src vec.R, to, from stride) {
			first, second := interleaveFourRows(src, from, 2)
			first.Store(to.row(dst, 0))
			second.Store(to.row(dst, 1))
		})
		done.Place()
	})
	vec.Routine("TransposeWide", moveSignature, func() {
		transposeBlocks(2, 4, func(dst, src vec.R, to, from stride) {
			evens, odds := vec.Interleave(vec.Load(from.row(src, 0), 4), vec.Load(from.row(src, 1), 4))
			for i, columns := range []vec.V{evens, odds} {
				for j, column := range columns.Split(2) {
					column.Store(to.row(dst, i+2*j))
				}
			}
		})
	})
	vec.Routine("CopyPanel", moveSignature, copyPanel)
	vec.Routine("Touch", "func(a *float64, stride, rows, cols int)", touch)
}

// interleaveFourRows reads n columns. It returns the even ones, and the odd ones, as
// pairs of values from rows 0 and 1 followed by such pairs from rows 2 and 3.
func interleaveFourRows(src vec.R, from stride, n int) (evens, odds vec.V) {
	two := func(i int) vec.V { return vec.Join(vec.At(from.row(src, i), n), vec.At(from.row(src, i+2), n)) }
	return vec.Interleave(two(0), two(1))
}

func transposeEightByFour(dst, src vec.R, to, from stride) {
	topEvens, topOdds := interleaveFourRows(src, from, 4)
	bottomEvens, bottomOdds := interleaveFourRows(from.row(src, 4).Pointer(), from, 4)
	for i, halves := range [][2]vec.V{{topEvens, bottomEvens}, {topOdds, bottomOdds}} {
		column, later := vec.DealPairs(halves[0], halves[1])
		column.Store(to.row(dst, i))
		later.Store(to.row(dst, i+2))
	}
}

// transposeBlocks covers the source with blocks, down each strip of columns in turn.
func transposeBlocks(height, width int, block func(dst, src vec.R, to, from stride)) {
	dstStrip, srcStrip := vec.Int("dst"), vec.Int("src")
	to, from := newStride(vec.Int("dstStride"), width+1), newStride(vec.Int("srcStride"), min(height, 4)+1)
	overlapping(vec.Int("cols"), width, srcStrip, dstStrip, to, func() {
		dst, src := dstStrip.Copy(), srcStrip.Copy()
		overlapping(vec.Int("rows"), height, dst, src, from, func() { block(dst, src, to, from) })
	})
}

// overlapping emits body for count ≥ size places, size at a time, moving one pointer
// along a row and another down the rows. It covers a ragged edge by stepping back.
func overlapping(count vec.R, size int, along, down vec.R, s stride, body func()) {
	vec.Do(func() {
		vec.While(count, size, func() {
			body()
			along.Advance(size)
			s.skip(down, size)
		})
		vec.If(count.Is(0).Not(), func() {
			along.Advance(count.Sub(size))
			down.Advance(count.Mul(s[0]))
			count.Set(size)
		})
	}, count.Is(0).Not())
}

// copyPanel ends each row with a vector that may overlap the one before.
func copyPanel() {
	dst, src, to, from := vec.Int("dst"), vec.Int("src"), vec.Int("dstStride"), vec.Int("srcStride")
	copyRows := func(n int) {
		last := vec.Int("cols").Sub(n)
		vec.Repeat(vec.Int("rows"), func() {
			j := vec.Integer(0)
			vec.Do(func() {
				vec.At(src.At(j), n).Store(dst.At(j))
				j.Add(n)
			}, j.Below(last))
			vec.At(src.At(last), n).Store(dst.At(last))
			dst.Advance(to)
			src.Advance(from)
		})
	}
	vec.IfElse(vec.Int("cols").Below(8), func() { copyRows(4) }, func() { copyRows(8) })
}

// touch uses loads, which stream from memory faster than prefetch instructions do.
func touch() {
	row, rowWords := vec.Int("a"), vec.Int("stride")
	vec.Repeat(vec.Int("rows"), func() {
		p := row.Copy()
		along(vec.Int("cols"), []int{cacheLine}, []vec.R{p}, func(int) { vec.LoadInt(p.At(0)) })
		row.Advance(rowWords)
	})
}
