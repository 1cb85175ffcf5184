package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// lookAhead is how many bytes of data are fetched before they are needed.
const lookAhead = 4096

// dataProduct multiplies three rows of data at a time into a block of lanes, which
// takes twelve sums, three scalars and one vector: every register.
func dataProduct(name, doc string, transposed bool) {
	vec.Routine(name, "func(c, a, b *float64, rows, depth, aStride, laneStride int)", doc, func() {
		c, a, rows, aStride, laneStride := vec.Integer("c"), vec.Integer("a"), vec.Integer("rows"), vec.Integer("aStride"), vec.Integer("laneStride")
		strip := func(height int) {
			sums := make([][]vector, height)
			for i := range sums {
				sums[i] = vec.Zeros(whole.vectors())
			}
			column, b, ahead := vec.CopyOf(a), vec.Integer("b"), vec.CopyOf(a)
			vec.Repeat(vec.Argument("depth"), func() {
				scalars := vec.Each(height, func(i int) vector {
					if transposed {
						return vec.Broadcast(at(column).Offset(8 * i))
					}
					return vec.Broadcast([]operand.Mem{at(column), past(column, aStride), at(column).Idx(aStride, 2)}[i])
				})
				for j := range whole.vectors() {
					v := whole.load(at(b), j)
					for i, scalar := range scalars {
						build.VFMADD231PD(v, scalar, sums[i][j])
					}
				}
				build.ADDQ(laneStride, b)
				if transposed {
					build.ADDQ(aStride, column)
					return
				}
				build.PREFETCHT0(at(ahead).Offset(lookAhead))
				build.ADDQ(operand.U8(8*height), ahead)
				build.ADDQ(operand.U8(8), column)
			})
			for _, row := range sums {
				if transposed {
					addTo(at(c), row)
					build.ADDQ(operand.U8(8), a)
				} else {
					for j, sum := range row {
						whole.store(sum, at(c), j)
					}
					build.ADDQ(aStride, a)
				}
				build.ADDQ(laneStride, c)
			}
		}
		// A last strip of one row would wait on its own sums, so four rows go as two and two.
		pairs := vec.NewLabel("pairs")
		vec.While(rows, 3, func() {
			build.CMPQ(rows, operand.U8(1))
			notFour := vec.NewLabel("notFour")
			build.JNE(notFour)
			build.MOVQ(operand.U32(4), rows)
			build.JMP(pairs)
			build.Label(string(notFour))
			strip(3)
		})
		build.Label(string(pairs))
		vec.While(rows, 2, func() { strip(2) })
		vec.While(rows, 1, func() { strip(1) })
	})
}
