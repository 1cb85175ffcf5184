package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/asmgen/vec"
)

// A tile holds 16 draws across the lanes of four vectors, with one such row for each
// dimension or component.
const (
	tileVectors = 4
	tileBytes   = tileVectors * vec.Bytes
)

func loadTileRow(row operand.Mem) []vector {
	return vec.Each(tileVectors, func(v int) vector { return vec.Load(row.Offset(v * vec.Bytes)) })
}

func storeTileRow(vs []vector, row operand.Mem) {
	for i, v := range vs {
		build.VMOVUPD(v, row.Offset(i*vec.Bytes))
	}
}

func logSumExpTiles() {
	routine("logSumExpTile", "func(dst, terms *float64, stride, rows int)",
		"sets 16 values of dst to the log-sum-exp of the columns of terms.", func() {
			logSumExpColumns(byteStride("stride"), false)
		})
	routine("shareTile", "func(dst, terms *float64, rows int, lanes *int, least float64)",
		"is logSumExpTile on a packed tile. It also replaces each term by its share of the sum,\nor 0 if that is at most least, and sets a bit of lanes[row] for each other share.", func() {
			normalise(logSumExpColumns(operand.I32(tileBytes), true))
		})
}

// logSumExpColumns returns the place of the sums of the scaled exponentials. If keep
// is set, those exponentials replace the terms.
func logSumExpColumns(rowBytes operand.Op, keep bool) (sums operand.Mem) {
	dst, rows := integer("dst"), argument("rows")
	shifts, sums := build.AllocLocal(tileBytes), build.AllocLocal(tileBytes)

	// A finite shift keeps infinite terms from turning into NaN.
	tops := vec.Each(tileVectors, func(int) vector { return vec.Load(vec.Const(-math.MaxFloat64)) })
	row := integer("terms")
	vec.Repeat(rows, func() {
		for v, term := range loadTileRow(at(row, 0)) {
			build.VMAXPD(tops[v], term, tops[v])
		}
		build.ADDQ(rowBytes, row)
	})
	storeTileRow(tops, at(dst, 0))
	for _, top := range tops {
		build.VMINPD(vec.Const(math.MaxFloat64), top, top)
	}
	storeTileRow(tops, shifts)

	totals := vec.Zeros(tileVectors)
	row = integer("terms")
	vec.Repeat(rows, func() {
		terms, zero := loadTileRow(at(row, 0)), vec.Zero()
		for v, term := range terms {
			build.VSUBPD(shifts.Offset(v*vec.Bytes), term, term)
			build.VMINPD(term, zero, term)
		}
		vec.ExpNonPositive(terms...)
		for v, term := range terms {
			build.VADDPD(term, totals[v], totals[v])
		}
		if keep {
			storeTileRow(terms, at(row, 0))
		}
		build.ADDQ(rowBytes, row)
	})
	storeTileRow(totals, sums)

	vec.Log(totals...)
	for v, total := range totals {
		build.VADDPD(at(dst, v), total, total)
	}
	storeTileRow(totals, at(dst, 0))
	return sums
}

func normalise(sums operand.Mem) {
	scales := loadTileRow(sums)
	one, least := vec.Load(vec.Const(1)), vec.Broadcast(argument("least"))
	for _, scale := range scales {
		build.VDIVPD(scale, one, scale)
	}
	row, lanes := integer("terms"), integer("lanes")
	vec.Repeat(argument("rows"), func() {
		var all reg.GPVirtual
		for v, scale := range scales {
			share := vec.Apply(build.VMULPD, at(row, v), scale)
			counts := vec.Compare(share, vec.NotLessOrEqual, least)
			build.VANDPD(counts, share, share)
			build.VMOVUPD(share, at(row, v))
			bits := build.GP64()
			build.VMOVMSKPD(counts, bits.As32())
			if v == 0 {
				all = bits
				continue
			}
			build.SHLL(operand.U8(v*vec.Lanes), bits.As32())
			build.ORL(bits.As32(), all.As32())
		}
		build.MOVQ(all, at(lanes, 0))
		advance(8, lanes)
		advance(tileBytes, row)
	})
}
