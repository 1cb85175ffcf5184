package main

import (
	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func sliceRoutines() {
	mapSlice("Exp", inFlight(), vec.Exp)
	mapSlice("Log", logsInFlight(), vec.Log)
	mapSlice("Lanes.Log1p", logsInFlight(), vec.Log1p)
	vec.Routine("Sum", "func(x []float64) (sum float64)", func() {
		x, sums := vec.Base("x"), vec.Fill(32, 0)
		along(vec.Length("x"), []int{32, 4, 1}, []vec.R{x}, func(n int) { sums.Accumulate(vec.At(x.At(0), n)) })
		returnSum(sums)
	})
	vec.Routine("Dot", "func(x, y []float64) (sum float64)", dot)
	vec.Routine("Axpy", "func(alpha float64, x, y []float64)", func() {
		x, y, alpha := vec.Base("x"), vec.Base("y"), vec.Factor(vec.Argument("alpha"))
		along(vec.Length("x"), sizesUpTo(inFlight()), []vec.R{x, y}, func(n int) {
			vec.At(x.At(0), n).MulAdd(alpha, vec.At(y.At(0), n)).Store(y.At(0))
		})
	})
	vec.Routine("SpinFMA", "func(passes int) (sum float64)", func() {
		sums, x := vec.Fill(spinValues(), 0), vec.Fill(vec.Lanes(), 1)
		vec.Repeat(vec.Int("passes"), func() {
			for i := range sums {
				sums[i:].AddProduct(x, x)
			}
		})
		for i := 1; i < len(sums); i++ {
			sums.Accumulate(sums[i : i+1])
		}
		returnSum(sums[:1])
	})
	vec.Register("SpinFlops", 2*spinValues())
}

func spinValues() int { return vec.Registers() * 3 / 4 * vec.Lanes() }

// logsInFlight is inFlight for a formula that needs five registers for each argument.
func logsInFlight() int {
	if roomy() {
		return inFlight()
	}
	return inFlight() / 2
}

func mapSlice(field string, most int, f func(vec.V) vec.V) {
	vec.Routine(field, "func(dst, x []float64)", func() {
		dst, x := vec.Base("dst"), vec.Base("x")
		along(vec.Length("dst"), sizesUpTo(most), []vec.R{dst, x}, func(n int) { f(vec.Load(x.At(0), n)).Store(dst.At(0)) })
	})
}

func returnSum(sums vec.V) { sums.Fold(1, vec.V.Add).Store(vec.Argument("sum")) }

func dot() {
	x, y, sums := vec.Base("x"), vec.Base("y"), vec.Fill(32, 0)
	along(vec.Length("x"), []int{32, 8, 4, 1}, []vec.R{x, y}, func(n int) {
		step := min(n, inFlight())
		for i := 0; i < n; i += step {
			sums[i/vec.Lanes():].AddProduct(vec.At(x.At(i), step), vec.At(y.At(i), step))
		}
	})
	returnSum(sums)
}
