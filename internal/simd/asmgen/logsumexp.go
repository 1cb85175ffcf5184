package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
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
	vec.Routine("logSumExpColumns", "func(dst, terms *float64, stride, rows int)",
		"sets 16 values of dst to the log-sum-exp of the columns of terms.", logSumExpColumns)
	vec.Routine("logSumExpTile", "func(dst, terms *float64, rows int)",
		"is a quicker logSumExpColumns for a tile whose terms are below +Inf.", func() { logSumExpTile(false) })
	vec.Routine("shareTile", "func(dst, terms *float64, rows int, lanes *int, least float64)",
		"is logSumExpTile, but also replaces each term by its share of the sum, or 0\nif that is at most least, and sets a bit of lanes[row] for each other share.",
		func() { normalise(logSumExpTile(true)) })
}

// overShiftedRows sets dst to the maximum of each column, and then emits body for
// each row less those maxima. They are first made finite, or an infinite term would
// turn into NaN.
func overShiftedRows(dst reg.Register, rowBytes operand.Op, body func(terms []vector, row operand.Mem)) {
	overRows := func(body func(terms []vector, row operand.Mem)) {
		row := vec.Integer("terms")
		vec.Repeat(vec.Argument("rows"), func() {
			body(loadTileRow(at(row, 0)), at(row, 0))
			build.ADDQ(rowBytes, row)
		})
	}
	tops := vec.Each(tileVectors, func(int) vector { return vec.Load(vec.Const(math.Inf(-1))) })
	overRows(func(terms []vector, _ operand.Mem) {
		for v, term := range terms {
			build.VMAXPD(tops[v], term, tops[v])
		}
	})
	storeTileRow(tops, at(dst, 0))
	for _, top := range tops {
		build.VMINPD(vec.Const(math.MaxFloat64), top, top)
		build.VMAXPD(vec.Const(-math.MaxFloat64), top, top)
	}
	shifts := build.AllocLocal(tileBytes)
	storeTileRow(tops, shifts)
	overRows(func(terms []vector, row operand.Mem) {
		for v, term := range terms {
			build.VSUBPD(shifts.Offset(v*vec.Bytes), term, term)
		}
		body(terms, row)
	})
}

// addLogs adds to dst the logarithms of totals, each of which is NaN, at least 1, or
// 0 where dst is already -Inf.
func addLogs(dst reg.Register, totals []vector) {
	for v, total := range totals {
		build.VMOVUPD(vec.Apply(build.VORPD, at(dst, v), vec.Compare(total, vec.Unordered, total)), at(dst, v))
	}
	for pair := range slices.Chunk(totals, 2) {
		vec.LogNormal(pair...)
	}
	for v, total := range totals {
		build.VADDPD(at(dst, v), total, total)
	}
	storeTileRow(totals, at(dst, 0))
}

func logSumExpColumns() {
	dst, totals := vec.Integer("dst"), vec.Zeros(tileVectors)
	overShiftedRows(dst, byteStride("stride"), func(terms []vector, _ operand.Mem) {
		zero := vec.Zero()
		for _, term := range terms {
			build.VMINPD(term, zero, term)
		}
		vec.ExpNonPositive(terms...)
		for v, term := range terms {
			build.VADDPD(term, totals[v], totals[v])
		}
	})
	addLogs(dst, totals)
}

// logSumExpTile replaces the terms by their shifted exponentials if keep is set, and
// then returns the place of their sums.
func logSumExpTile(keep bool) (sums operand.Mem) {
	dst, totals := vec.Integer("dst"), vec.Zeros(tileVectors)
	overShiftedRows(dst, operand.I32(tileBytes), func(terms []vector, row operand.Mem) {
		fractions, powers := vec.ExpFactors(terms...)
		for v, fraction := range fractions {
			if keep {
				build.VMULPD(powers[v], fraction, fraction)
				build.VADDPD(fraction, totals[v], totals[v])
				build.VMOVUPD(fraction, row.Offset(v*vec.Bytes))
			} else {
				build.VFMADD231PD(powers[v], fraction, totals[v])
			}
		}
	})
	if keep {
		sums = build.AllocLocal(tileBytes)
		storeTileRow(totals, sums)
	}
	addLogs(dst, totals)
	return sums
}

func normalise(sums operand.Mem) {
	scales := loadTileRow(sums)
	one, least := vec.Load(vec.Const(1)), vec.Broadcast(vec.Argument("least"))
	for _, scale := range scales {
		build.VDIVPD(scale, one, scale)
	}
	row, lanes := vec.Integer("terms"), vec.Integer("lanes")
	vec.Repeat(vec.Argument("rows"), func() {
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
