package main

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// tile is simd.TileDraws.
const tile = 16

func logSumExpRoutines() {
	vec.Routine("Max", "func(x []float64) (top float64)", maxSlice)
	vec.Routine("SumExp", "func(x []float64, top float64) (sum float64)", sumExp)
	vec.Routine("LogSumExpColumns", "func(dst, terms *float64, stride, rows int)", logSumExpColumns)
	vec.Routine("LogSumExpTile", "func(dst, terms *float64, rows int)", func() { logSumExpTile(false) })
	vec.Routine("ShareTile", "func(dst, terms *float64, rows int, lanes *int, least float64)", func() { normalise(logSumExpTile(true)) })
}

func maxSlice() {
	x, tops := vec.Base("x"), vec.Fill(inFlight(), math.Inf(-1))
	along(vec.Length("x"), []int{inFlight(), vec.Lanes(), 1}, []vec.R{x}, func(n int) {
		if n == 1 {
			tops[:1].Set(tops[:1].Max(vec.Broadcast(x.At(0))))
			return
		}
		some := tops[:n/vec.Lanes()]
		some.Set(some.Max(vec.At(x.At(0), n)))
	})
	tops.Fold(1, vec.V.Max).Store(vec.Argument("top"))
}

func sumExp() {
	const partialSums = 8
	x, top, sums := vec.Base("x"), vec.Broadcast(vec.Argument("top")), vec.Fill(partialSums, 0)
	along(vec.Length("x"), slices.Compact([]int{inFlight(), partialSums, 4, 1}), []vec.R{x}, func(n int) {
		terms := vec.ExpNonPositive(vec.At(x.At(0), n).Sub(top))
		if n == 1 {
			terms = terms.Alone()
		}
		for _, some := range terms.Split(min(n, partialSums)) {
			sums.Accumulate(some)
		}
	})
	returnSum(sums)
}

// overShiftedRows sets dst to the maximum of each column, and then emits body for
// each piece of the rows less those maxima. They are first made finite, or an infinite
// term would turn into NaN. The body adds the pieces' exponentials to their totals,
// which overShiftedRows returns.
func overShiftedRows(dst vec.R, rowWords any, body func(terms vec.V, totals []vec.V, places []vec.Mem)) (totals vec.V) {
	row, tops := vec.Int("terms"), vec.Fill(tile, math.Inf(-1))
	vec.Repeat(vec.Int("rows"), func() {
		tops.Set(tops.Max(vec.At(row.At(0), tile)))
		row.Advance(rowWords)
	})
	tops.Store(dst.At(0))
	shifts := vec.Local(tile)
	tops.AtMost(math.MaxFloat64).AtLeast(-math.MaxFloat64).Store(shifts)

	row, totals = vec.Int("terms"), vec.Fill(tile, 0)
	left, width := vec.Int("rows"), min(tile, inFlight())
	for rows := inFlight() / width; rows > 0; rows-- {
		vec.While(left, rows, func() {
			places := []vec.Mem{row.At(0), row.At(rowWords)}[:rows]
			for i, total := range totals.Split(width) {
				shift := reused(shifts.Plus(i*width), width)
				pieces := each(rows, func(r int) vec.Mem { return places[r].Plus(i * width) })
				terms := each(rows, func(r int) vec.V { return vec.At(pieces[r], width).Sub(shift) })
				body(vec.Join(terms...), slices.Repeat([]vec.V{total}, rows), pieces)
			}
			for range rows {
				row.Advance(rowWords)
			}
		})
	}
	return totals
}

// addLogs adds to dst the logarithms of totals, each of which is NaN, at least 1, or
// 0 where dst is already -Inf.
func addLogs(dst vec.R, totals vec.V) {
	width := min(tile, logsInFlight())
	for i, total := range totals.Split(width) {
		place := dst.At(i * width)
		total.Equal(total).Select(vec.LogNormal(total).Add(vec.At(place, width)), math.NaN()).Store(place)
	}
}

func logSumExpColumns() {
	dst := vec.Int("dst")
	addLogs(dst, overShiftedRows(dst, vec.Int("stride"), func(terms vec.V, totals []vec.V, _ []vec.Mem) {
		for r, row := range vec.ExpNonPositive(terms.AtMost(0)).Split(totals[0].Len()) {
			totals[r].Accumulate(row)
		}
	}))
}

// logSumExpTile replaces the terms by their shifted exponentials if keep is set, and
// then returns the place of their sums.
func logSumExpTile(keep bool) (sums vec.Mem) {
	dst := vec.Int("dst")
	totals := overShiftedRows(dst, tile, func(terms vec.V, totals []vec.V, places []vec.Mem) {
		fractions, powers := vec.ExpFactors(terms)
		for r, total := range totals {
			fraction, power := fractions.Split(total.Len())[r], powers.Split(total.Len())[r]
			if keep {
				term := fraction.Mul(power)
				total.Accumulate(term)
				term.Store(places[r])
			} else {
				total.AddProduct(fraction, power)
			}
		}
	})
	if keep {
		sums = vec.Local(tile)
		totals.Store(sums)
	}
	addLogs(dst, totals)
	return sums
}

func normalise(sums vec.Mem) {
	scales, least := vec.At(sums, tile).Into(1), vec.Broadcast(vec.Argument("least"))
	row, lanes := vec.Int("terms"), vec.Int("lanes")
	vec.Repeat(vec.Int("rows"), func() {
		shares := scales.Mul(vec.At(row.At(0), tile))
		negligible := shares.LessOrEqual(least)
		negligible.Select(0, shares).Store(row.At(0))
		vec.Integer(1<<tile - 1).Sub(negligible.Bits()).Store(lanes.At(0))
		lanes.Advance(1)
		row.Advance(tile)
	})
}
