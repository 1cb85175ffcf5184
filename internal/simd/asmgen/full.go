package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// band is how many rows or columns of a triangular factor are taken at once. With a
// tile's four vectors that makes 12 sums, and no product with a zero is computed.
const band = 3

func fullTiles() {
	vec.Routine("fullTile", "func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64, centred, whitened *float64)",
		"sets a row of terms to each full component's weighted log density at the tile x.\nIt leaves the tiles whiten·(mean - x) in whitened, unless that is nil, and uses\ncentred as scratch.", func() {
			build.CMPQ(vec.Argument("whitened"), operand.I32(0))
			branch(build.JEQ, func() { fullTile(true) }, func() { fullTile(false) })
		})
	vec.Routine("fullGradientTile", "func(grad, whitened *float64, dim int, shares *float64, active []int, whiten *[]float64)",
		"adds to the tile grad each active component's gradient times its row of shares.", fullGradientTile)
}

// addOuter adds to each row of sums its coefficient times the vectors of a tile's
// row. A nil row of sums is started instead.
func addOuter(sums [][]vector, coefficient func(i int) operand.Mem, row func(v int) vector) {
	cs := vec.Each(len(sums), func(i int) vector { return vec.Broadcast(coefficient(i)) })
	for v := range tileVectors {
		x := row(v)
		for i, c := range cs {
			if len(sums[i]) == v {
				sums[i] = append(sums[i], vec.Apply(build.VMULPD, c, x))
			} else {
				build.VFMADD231PD(c, x, sums[i][v])
			}
		}
	}
}

// rowAt loads the vectors of the tile row at p.
func rowAt(p reg.Register) func(v int) vector {
	return func(v int) vector { return vec.Load(at(p, v)) }
}

// overBands emits body for each band of a triangle, from its tip. The first band
// takes the 1 to 3 lines that whole bands leave over, where they are shortest. The
// register done counts the lines before a band, and is nil for the first.
func overBands(tip reg.Register, body func(lines int, done reg.Register)) {
	for lines := 1; lines <= band; lines++ {
		ifEqual(tip, lines, func() { body(lines, nil) })
	}
	done, loop, end := vec.CopyOf(tip), vec.NewLabel("band"), vec.NewLabel("done")
	build.CMPQ(done, vec.Argument("dim"))
	build.JGE(end)
	build.Label(string(loop))
	body(band, done)
	build.ADDQ(operand.I32(band), done)
	build.CMPQ(done, vec.Argument("dim"))
	build.JLT(loop)
	build.Label(string(end))
}

// tipLines returns (dim-1)%3 + 1.
func tipLines() reg.Register {
	tip, thirds := vec.Integer("dim"), build.GP64()
	build.DECQ(tip)
	build.MOVQ(operand.U64(0xaaaaaaab), thirds) // 2^33/3, rounded up
	build.IMULQ(tip, thirds)
	build.SHRQ(operand.U8(33), thirds)
	build.LEAQ(indexed(thirds, thirds, 2), thirds)
	build.SUBQ(thirds, tip)
	build.INCQ(tip)
	return tip
}

func fullTile(keep bool) {
	// The pointers that move once a component stay in the arguments' stack slots.
	tip, rows := tipLines(), stride{one: byteStride("dim")}
	offsets, terms, whitened := vec.Base("offset"), vec.Integer("terms"), vec.Integer("whitened")
	vec.Repeat(vec.Length("offset"), func() {
		factor := vec.CopyOf(at(vec.Integer("whiten"), 0))
		overBands(tip, func(lines int, done reg.Register) {
			sums := whitenBand(lines, done, factor, rows)
			if keep {
				for i, row := range sums {
					storeTileRow(row, at(whitened, i*tileVectors))
				}
				advance(lines*tileBytes, whitened)
			}
			// The squared norm gathers in the component's row of terms.
			for v := range tileVectors {
				norm := sums[0][v]
				if done == nil {
					build.VMULPD(norm, norm, norm)
				} else {
					build.VFMADD213PD(at(terms, v), norm, norm)
				}
				for _, row := range sums[1:] {
					build.VFMADD231PD(row[v], row[v], norm)
				}
				build.VMOVUPD(norm, at(terms, v))
			}
			for range lines {
				rows.skip(factor, 1)
			}
		})
		storeTerms(loadTileRow(at(terms, 0)), -0.5, offsets, terms)
		build.ADDQ(operand.I32(sliceBytes), vec.Argument("mean"))
		build.ADDQ(operand.I32(sliceBytes), vec.Argument("whiten"))
	})
}

// whitenBand returns the products of some rows of the factor with mean - x. It starts
// on the diagonal, whose dimensions it centres and saves for the bands below.
func whitenBand(lines int, done, factor reg.Register, rows stride) [][]vector {
	sums := make([][]vector, lines)
	column, mean, x, fresh := vec.CopyOf(factor), vec.CopyOf(at(vec.Integer("mean"), 0)), vec.Integer("x"), vec.Integer("centred")
	if done != nil {
		build.LEAQ(indexed(column, done, 8), column)
		build.LEAQ(indexed(mean, done, 8), mean)
		skipped := build.GP64()
		build.IMUL3Q(operand.U32(tileBytes), done, skipped)
		build.ADDQ(skipped, x)
		build.ADDQ(skipped, fresh)
	}
	for j := range lines {
		addOuter(sums[j:], func(i int) operand.Mem { return rows.row(column, j+i).Offset(8 * j) }, func(v int) vector {
			gap := vec.Broadcast(at(mean, 0).Offset(8 * j))
			build.VSUBPD(at(x, j*tileVectors+v), gap, gap)
			build.VMOVUPD(gap, at(fresh, j*tileVectors+v))
			return gap
		})
	}
	if done != nil {
		column, centred := vec.CopyOf(factor), vec.Integer("centred")
		vec.Repeat(done, func() {
			addOuter(sums, func(i int) operand.Mem { return rows.row(column, i) }, rowAt(centred))
			advance(8, column)
			advance(tileBytes, centred)
		})
	}
	return sums
}

// fullGradientTile adds share·whitenᵀ·whitened, from the last columns back.
func fullGradientTile() {
	tip, rows := tipLines(), stride{one: byteStride("dim")}
	up := vec.CopyOf(rows.one)
	build.NEGQ(up)
	active := vec.Base("active")
	vec.Repeat(vec.Length("active"), func() {
		shares := componentRow("shares", at(active, 0))
		// These start just past the ends of the factor and of the two tiles.
		lastRow, whitenedEnd, grad := vec.Integer("dim"), vec.CopyOf(at(active, 0)), vec.Integer("dim")
		build.IMULQ(rows.one, lastRow)
		build.ADDQ(componentData("whiten", at(active, 0)), lastRow)
		build.IMUL3Q(operand.U32(tileBytes), grad, grad)
		build.INCQ(whitenedEnd)
		build.IMULQ(grad, whitenedEnd)
		build.ADDQ(vec.Argument("whitened"), whitenedEnd)
		build.ADDQ(vec.Argument("grad"), grad)
		overBands(tip, func(lines int, done reg.Register) {
			advance(-8*lines, lastRow)
			advance(-tileBytes*lines, grad)
			for j, column := range transposedBand(lines, done, lastRow, whitenedEnd, up) {
				for v, sum := range column {
					build.VFMADD213PD(at(grad, j*tileVectors+v), vec.Load(at(shares, v)), sum)
				}
				storeTileRow(column, at(grad, j*tileVectors))
			}
		})
		advance(8, active)
	})
}

// transposedBand returns the products of some columns of the factor with the
// whitened tile, climbing from the last row to the diagonal.
func transposedBand(lines int, done, lastRow, whitenedEnd, up reg.Register) [][]vector {
	sums := make([][]vector, lines)
	row, whitened := vec.CopyOf(lastRow), vec.CopyOf(whitenedEnd)
	add := func(columns int) {
		advance(-tileBytes, whitened)
		addOuter(sums[:columns], func(j int) operand.Mem { return at(row, 0).Offset(8 * j) }, rowAt(whitened))
		build.ADDQ(up, row)
	}
	add(lines)
	if done != nil {
		vec.Repeat(done, func() { add(lines) })
	}
	for columns := lines - 1; columns > 0; columns-- {
		add(columns)
	}
	return sums
}
