package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func products() {
	for _, p := range []panel{{1, 1}, {1, 2}, {2, 2}, {1, 4}, {2, 4}, {3, 4}} {
		most := p.vectors * p.lanes
		if p.lanes == 2 {
			most = p.vectors + 1
		}
		vec.Routine(fmt.Sprintf("panel%d", most),
			"func(c *float64, cStride int, a *float64, aRowStride, aColStride int, b *float64, bStride, rows, cols, depth int, alpha, beta float64)",
			fmt.Sprintf("sets c to alpha·a·b + beta·c, for a width that rounds up to %d.", most), p.emit)
	}
	for rows := 1; rows <= 3; rows++ {
		vec.Routine(fmt.Sprintf("rowDots%d", rows),
			"func(c *float64, cStride int, a *float64, aStride int, b *float64, bStride, cols, depth int, alpha, beta float64)",
			fmt.Sprintf("sets c, %d high and a multiple of 4 wide, to alpha·a·bᵀ + beta·c.", rows), func() { rowDots(rows) })
	}
}

// A panel is a strip of columns of a product, held as some vectors of 1, 2 or 4
// lanes. The last vector ends at the last column, so it may overlap the one before.
type panel struct{ vectors, lanes int }

// part returns as much of v as the panel's vectors use.
func (p panel) part(v vector) reg.Register {
	if p.lanes == vec.Lanes {
		return v
	}
	return v.AsX()
}

func (p panel) move(from, to operand.Op) {
	if p.lanes == 1 {
		build.VMOVSD(from, to)
	} else {
		build.VMOVUPD(from, to)
	}
}

func (p panel) load(src operand.Mem) vector {
	v := build.YMM()
	p.move(src, p.part(v))
	return v
}

// emit walks down the panel four rows at a time, keeping their sums in registers.
func (p panel) emit() {
	c, a, aRows := vec.Integer("c"), vec.Integer("a"), newStride("aRowStride")
	cStride, aColStride, bStride := byteStride("cStride"), byteStride("aColStride"), byteStride("bStride")
	last := vec.Integer("cols")
	build.SUBQ(operand.I32(p.lanes), last)
	place := func(row reg.Register, j int) operand.Mem {
		if j > 0 && j == p.vectors-1 {
			return indexed(row, last, 8)
		}
		return at(row, j)
	}
	block := func(rows int) {
		sums := make([][]vector, rows)
		for i := range sums {
			sums[i] = vec.Zeros(p.vectors)
		}
		aCol, bRow := vec.CopyOf(a), vec.Integer("b")
		vec.Repeat(vec.Argument("depth"), func() {
			bs := vec.Each(p.vectors, func(j int) vector { return p.load(place(bRow, j)) })
			for i, row := range sums {
				scalar := vec.Broadcast(aRows.row(aCol, i))
				for j, sum := range row {
					build.VFMADD231PD(bs[j], scalar, sum)
				}
			}
			build.ADDQ(aColStride, aCol)
			build.ADDQ(bStride, bRow)
		})
		p.update(sums, c, cStride, place)
		aRows.skip(a, rows)
	}
	rows := vec.Integer("rows")
	vec.While(rows, 4, func() { block(4) })
	for left := 1; left < 4; left++ {
		ifEqual(rows, left, func() { block(left) })
	}
}

// update sets rows of c to alpha·sums + beta·c, and moves c past them. Each row is
// read before any of it is written, because its vectors may overlap.
func (p panel) update(sums [][]vector, c, cStride reg.Register, place func(reg.Register, int) operand.Mem) {
	alpha := vec.Broadcast(vec.Argument("alpha"))
	write := func(addOld func(row []vector)) {
		for _, row := range sums {
			for _, sum := range row {
				build.VMULPD(alpha, sum, sum)
			}
			addOld(row)
			for j, sum := range row {
				p.move(p.part(sum), place(c, j))
			}
			if p.vectors == 3 { // the next panel's part of this row
				build.PREFETCHT0(at(c, 4))
				build.PREFETCHT0(at(c, 6))
			}
			build.ADDQ(cStride, c)
		}
	}
	betaBits := vec.CopyOf(vec.Argument("beta"))
	build.ADDQ(betaBits, betaBits) // zero for either sign of zero
	branch(build.JNZ, func() { write(func([]vector) {}) }, func() {
		beta := vec.Broadcast(vec.Argument("beta"))
		write(func(row []vector) {
			for j, sum := range row {
				build.VFMADD231PD(p.load(place(c, j)), beta, sum)
			}
		})
	})
}

// rowDots takes the dot products of some rows of a with four rows of b at a time.
func rowDots(rows int) {
	c, cStride, b := vec.Integer("c"), byteStride("cStride"), vec.Integer("b")
	aRows, bRows := stride{one: byteStride("aStride")}, newStride("bStride")
	vec.While(vec.Integer("cols"), vec.Lanes, func() {
		sums := vec.Zeros(rows * vec.Lanes)
		aCol, bCol := vec.Integer("a"), vec.CopyOf(b)
		overSlices(vec.Integer("depth"), 1, []reg.Register{aCol, bCol}, func(s step) {
			as := vec.Each(rows, func(i int) vector { return s.load(aRows.row(aCol, i)) })
			for j := range vec.Lanes {
				v := s.load(bRows.row(bCol, j))
				for i := range rows {
					build.VFMADD231PD(as[i], v, sums[i*vec.Lanes+j])
				}
			}
		})
		totals := make([][]vector, rows)
		for i := range totals {
			totals[i] = []vector{sumEach(sums[i*vec.Lanes:][:vec.Lanes])}
		}
		panel{1, vec.Lanes}.update(totals, vec.CopyOf(c), cStride, at)
		advance(vec.Bytes, c)
		bRows.skip(b, vec.Lanes)
	})
}

// sumEach returns a vector whose ith lane is the sum of the lanes of vs[i].
func sumEach(vs []vector) vector {
	build.VHADDPD(vs[1], vs[0], vs[0])
	build.VHADDPD(vs[3], vs[2], vs[2])
	build.VPERM2F128(operand.U8(0x21), vs[2], vs[0], vs[1])
	build.VBLENDPD(operand.U8(0b1100), vs[2], vs[0], vs[0])
	build.VADDPD(vs[1], vs[0], vs[0])
	return vs[0]
}
