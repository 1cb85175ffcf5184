package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// sliceBytes is the size of a slice header, by which a [][]float64 is walked.
const sliceBytes = 24

// A diagonal is a family whose log density is factor·Σ cost(mean - x, whiten). The
// difference is always taken first, so a mean far from 0 loses no accuracy.
type diagonal struct {
	name   string
	factor float64
	// addCosts adds one dimension's costs to sums. It may overwrite gaps.
	addCosts func(gaps []vector, whiten vector, sums []vector)
	// steepness turns whiten into what slope needs.
	steepness func(whiten vector)
	// slope turns gap into the derivative of the log density.
	slope func(gap, steepness vector)
}

var diagonals = []diagonal{{
	name:   "normal",
	factor: -0.5,
	addCosts: func(gaps []vector, whiten vector, sums []vector) {
		for _, gap := range gaps {
			build.VMULPD(whiten, gap, gap)
		}
		for i, gap := range gaps {
			build.VFMADD231PD(gap, gap, sums[i])
		}
	},
	steepness: func(whiten vector) { build.VMULPD(whiten, whiten, whiten) },
	slope:     func(gap, precision vector) { build.VMULPD(precision, gap, gap) },
}, {
	name:   "laplace",
	factor: -1,
	addCosts: func(gaps []vector, whiten vector, sums []vector) {
		sign := vec.Load(vec.SignBit())
		for i, gap := range gaps {
			build.VANDNPD(gap, sign, gap)
			build.VFMADD231PD(gap, whiten, sums[i])
		}
	},
	steepness: func(vector) {},
	slope: func(gap, whiten vector) {
		offPeak := vec.Compare(gap, vec.NotEqual, vec.Const(0))
		build.VANDPD(vec.SignBit(), gap, gap)
		build.VXORPD(whiten, gap, gap)
		build.VANDPD(offPeak, gap, gap)
	},
}}

func mixtureTiles() {
	for _, d := range diagonals {
		vec.Routine(d.name+"Tile", "func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64)",
			"sets a row of terms to each diagonal component's weighted log density at the tile x.", d.tile)
		vec.Routine(d.name+"GradientTile", "func(grad, x *float64, first, dim int, shares *float64, active []int, mean, whiten *[]float64)",
			"adds to the tile grad each active component's gradient times its row of shares,\nin the dimensions from first up to dim. grad and x point at row first.", d.gradientTile)
	}
	fullTiles()
}

func mixtureRows() {
	for _, d := range diagonals {
		vec.Routine(d.name+"Row", "func(x []float64, mean, whiten *float64) float64",
			"returns a diagonal component's log density at one draw, less its offset.", d.row)
		vec.Routine(d.name+"GradientRow", "func(grad []float64, x, mean, whiten *float64, share float64)",
			"adds to grad a diagonal component's gradient at one draw, times share.", d.gradientRow)
	}
}

// tile takes two components at a time, which gives eight independent sums.
func (d diagonal) tile() {
	terms, offsets, means, whitens := vec.Integer("terms"), vec.Base("offset"), vec.Integer("mean"), vec.Integer("whiten")
	left := vec.Length("offset")
	for _, group := range []int{2, 1} {
		vec.While(left, group, func() {
			var mean, whiten []reg.Register
			var sums [][]vector
			for k := range group {
				mean = append(mean, vec.CopyOf(at(means, 0).Offset(k*sliceBytes)))
				whiten = append(whiten, vec.CopyOf(at(whitens, 0).Offset(k*sliceBytes)))
				sums = append(sums, vec.Zeros(tileVectors))
			}
			x := vec.Integer("x")
			overDimensions(operand.I32(0), []reg.Register{x}, func(j reg.Register) {
				for k := range group {
					m, w := vec.Broadcast(indexed(mean[k], j, 8)), vec.Broadcast(indexed(whiten[k], j, 8))
					d.addCosts(vec.Each(tileVectors, func(v int) vector { return vec.Apply(build.VSUBPD, at(x, v), m) }), w, sums[k])
				}
			})
			for k := range group {
				storeTerms(sums[k], d.factor, offsets, terms)
			}
			advance(group*sliceBytes, means, whitens)
		})
	}
}

// overDimensions emits body for each dimension j from first on, moving down the given tiles.
func overDimensions(first operand.Op, tiles []reg.Register, body func(j reg.Register)) {
	j, loop := vec.CopyOf(first), vec.NewLabel("dimension")
	build.Label(string(loop))
	body(j)
	advance(tileBytes, tiles...)
	build.INCQ(j)
	build.CMPQ(j, vec.Argument("dim"))
	build.JLT(loop)
}

// storeTerms writes offset + factor·sums, and moves on to the next component.
func storeTerms(sums []vector, factor float64, offsets, terms reg.Register) {
	offset := vec.Broadcast(at(offsets, 0))
	for _, sum := range sums {
		build.VFMADD132PD(vec.Const(factor), offset, sum)
	}
	storeTileRow(sums, at(terms, 0))
	advance(8, offsets)
	advance(tileBytes, terms)
}

// componentData returns the address of the kth slice of a [][]float64 argument.
func componentData(name string, k operand.Mem) reg.Register {
	p := build.GP64()
	build.IMUL3Q(operand.U8(sliceBytes), k, p)
	build.ADDQ(vec.Argument(name), p)
	build.MOVQ(at(p, 0), p)
	return p
}

// componentRow returns the address of the kth row of a tile argument.
func componentRow(name string, k operand.Mem) reg.Register {
	p := build.GP64()
	build.IMUL3Q(operand.U32(tileBytes), k, p)
	build.ADDQ(vec.Argument(name), p)
	return p
}

// gradientTile takes two components at a time, which halves the traffic to grad.
func (d diagonal) gradientTile() {
	active, left := vec.Base("active"), vec.Length("active")
	for _, group := range []int{2, 1} {
		vec.While(left, group, func() {
			var mean, whiten []reg.Register
			var shares [][]vector
			for k := range group {
				index := at(active, 0).Offset(8 * k)
				mean, whiten = append(mean, componentData("mean", index)), append(whiten, componentData("whiten", index))
				shares = append(shares, loadTileRow(at(componentRow("shares", index), 0)))
			}
			x, grad := vec.Integer("x"), vec.Integer("grad")
			overDimensions(vec.Argument("first"), []reg.Register{x, grad}, func(j reg.Register) {
				ms := vec.Each(group, func(k int) vector { return vec.Broadcast(indexed(mean[k], j, 8)) })
				ws := vec.Each(group, func(k int) vector { return vec.Broadcast(indexed(whiten[k], j, 8)) })
				for _, w := range ws {
					d.steepness(w)
				}
				for v := range tileVectors {
					sum := vec.Load(at(grad, v))
					for k := range group {
						gap := vec.Apply(build.VSUBPD, at(x, v), ms[k])
						d.slope(gap, ws[k])
						build.VFMADD231PD(gap, shares[k][v], sum)
					}
					build.VMOVUPD(sum, at(grad, v))
				}
			})
			advance(8*group, active)
		})
	}
}

func (d diagonal) row() {
	x, mean, whiten, sums := vec.Base("x"), vec.Integer("mean"), vec.Integer("whiten"), vec.Zeros(4)
	overSlices(vec.Length("x"), len(sums), []reg.Register{x, mean, whiten}, func(s step) {
		for i, gap := range s.loadAll(mean, 0) {
			build.VSUBPD(s.load(at(x, i)), gap, gap)
			d.addCosts([]vector{gap}, s.load(at(whiten, i)), sums[i:])
		}
	})
	for _, sum := range sums {
		build.VMULPD(vec.Const(d.factor), sum, sum)
	}
	returnReduced(build.VADDPD, sums)
}

func (d diagonal) gradientRow() {
	grad, x, mean, whiten := vec.Base("grad"), vec.Integer("x"), vec.Integer("mean"), vec.Integer("whiten")
	share := vec.Broadcast(vec.Argument("share"))
	overSlices(vec.Length("grad"), 4, []reg.Register{grad, x, mean, whiten}, func(s step) {
		for i, gap := range s.loadAll(mean, 0) {
			build.VSUBPD(s.load(at(x, i)), gap, gap)
			w := s.load(at(whiten, i))
			d.steepness(w)
			d.slope(gap, w)
			build.VFMADD213PD(s.load(at(grad, i)), share, gap)
			s.store(gap, at(grad, i))
		}
	})
}
