package main

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func fusedRoutines() {
	vec.Routine("Lanes.Residuals", "func(dst, x, y, shift, squares, sums []float64)", residuals)
	vec.Routine("Lanes.LogAddExps", "func(shares, a, b, sums []float64, rows int)", func() {
		vec.IfElse(vec.Base("shares").Is(0), func() { logAddExps(false) }, func() { logAddExps(true) })
	})
	vec.Routine("Lanes.SumLogs", "func(x, sums []float64, rows int) (skipped uint64)", sumLogs)
}

// overColumns emits body for each block of the lanes of the argument sums.
func overColumns(body func(n int, lane vec.R)) {
	across(vec.Length("sums"), slices.Compact([]int{inFlight(), min(inFlight(), laneBlock)}), body)
}

// down emits body for each of count rows, with pointers into the named slices, from a lane on.
func down(count, lane vec.R, names []string, body func(rows []vec.Mem)) {
	pointers, width := each(len(names), func(k int) vec.R { return vec.Base(names[k]).Advance(lane) }), vec.Length("sums")
	times(count, func() {
		body(each(len(names), func(k int) vec.Mem { return pointers[k].At(0) }))
		advance(width, pointers...)
	})
}

func residuals() {
	overColumns(func(n int, lane vec.R) {
		squares, sums, shifts, y := vec.Fill(n, 0), vec.Fill(n, 0), vec.Load(vec.Base("shift").At(lane), n), vec.Base("y")
		down(vec.Length("y"), lane, []string{"dst", "x"}, func(rows []vec.Mem) {
			observed, width := vec.Broadcast(y.At(0)), 2*vec.Lanes()
			for i, shift := range shifts.Split(width) {
				r := shift.Add(vec.At(rows[1].Plus(i*width), width)).From(observed)
				r.Store(rows[0].Plus(i * width))
				squares.Split(width)[i].AddProduct(r, r)
				sums.Split(width)[i].AddProduct(r, 1) // the multipliers have time to spare, the adders none
			}
			y.Advance(1)
		})
		addTo(vec.Base("squares").At(lane), squares)
		addTo(vec.Base("sums").At(lane), sums)
	})
}

// logAddExps takes no logarithm until the end. Each term is max(a, b) + log(1 + e)
// with e = exp(-|a - b|), and the factors 1 + e are multiplied together.
func logAddExps(gradient bool) {
	overColumns(func(n int, lane vec.R) {
		products, tops := vec.Fill(n, 1), vec.Fill(n, 0)
		down(vec.Int("rows"), lane, []string{"shares", "a", "b"}, func(rows []vec.Mem) {
			gap := func() vec.V { return vec.At(rows[2], n).Sub(vec.At(rows[1], n)) }
			tops.Accumulate(vec.At(rows[2], n).AtLeast(vec.At(rows[1], n)))
			e := vec.ExpNonPositive(gap().Or(vec.SignBit))
			products.Set(products.Mul(e.Add(1)))
			if gradient {
				gap().Negative().Select(e, 1).Div(e.Add(1)).Store(rows[0])
			}
		})
		logs := products.InTurns(2, func(p vec.V) vec.V { return p.Equal(p).Select(vec.LogNormal(p), math.NaN()) })
		addTo(vec.Base("sums").At(lane), logs.Add(tops))
	})
}

// sumLogs multiplies the mantissas and adds the exponents, and takes one logarithm at the end.
func sumLogs() {
	skipped, laneBit := vec.Integer(0), vec.Integer(1)
	overColumns(func(n int, lane vec.R) {
		// The exponents gather in the low bits of a number whose last place is 1.
		products, lowest, exponents := vec.Fill(n, 1), vec.Fill(n, 1), vec.Fill(n, vec.RoundToInteger)
		down(vec.Int("rows"), lane, []string{"x"}, func(rows []vec.Mem) {
			for i := range products {
				x, product, low, exponent := vec.Load(rows[0].Plus(i*vec.Lanes()), vec.Lanes()), products[i:i+1], lowest[i:i+1], exponents[i:i+1]
				low.Set(low.Min(x))
				exponent.Set(exponent.AddBits(x.ShiftRight(vec.MantissaBits)))
				// The product with 0 passes on a NaN, and makes one of an infinity.
				product.Set(product.Mul(x.MulAdd(0, x.And(vec.Bits(1<<vec.MantissaBits-1)).Or(1))))
			}
		})
		bias := vec.Local(1)
		vec.Int("rows").Mul(vec.ExponentBias).Store(bias)
		exponents = exponents.SubBits(vec.Broadcast(bias)).Sub(vec.RoundToInteger)
		products = lowest.Less(0x1p-1022).Select(math.NaN(), products)
		logs := exponents.MulAdd(math.Ln2, products.InTurns(1, vec.LogNormal))
		good := products.Equal(products)
		addTo(vec.Base("sums").At(lane), good.Select(logs, 0))
		skipped.Or(vec.Integer(1<<n - 1).Sub(good.Bits()).Mul(laneBit))
		laneBit.ShiftLeft(n)
	})
	skipped.Store(vec.Argument("skipped"))
}
