package main

import (
	"math"
	"strings"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// laneBlock is simd.LaneBlock, the least length of an operand that repeats.
const laneBlock = 16

// A formula makes a result from the values of its operands.
type formula func(operands ...vec.V) vec.V

func ofOne(f func(vec.V) vec.V) formula { return func(v ...vec.V) vec.V { return f(v[0]) } }

func ofTwo(f func(vec.V, any) vec.V) formula { return func(v ...vec.V) vec.V { return f(v[0], v[1]) } }

func elementwiseRoutines() {
	elementwise("Add", "a, b", ofTwo(vec.V.Add))
	elementwise("Sub", "a, b", ofTwo(vec.V.Sub))
	elementwise("Mul", "a, b", ofTwo(vec.V.Mul))
	elementwise("Div", "a, b", ofTwo(vec.V.Div))
	elementwise("Max", "a, b", func(v ...vec.V) vec.V {
		a := v[0].Held()
		return a.Equal(a).Select(v[1].AtLeast(a), math.NaN())
	})
	elementwise("Less", "a, b", func(v ...vec.V) vec.V { return v[0].Less(v[1]).Select(1, 0) })
	elementwise("Gate", "a, b", func(v ...vec.V) vec.V {
		a := v[0].Held()
		return a.Equal(0).Select(0, a.Mul(v[1]))
	})
	elementwise("MulAdd", "a, b, c", func(v ...vec.V) vec.V { return v[0].MulAdd(v[1], v[2]) })
	mapSlice("Lanes.Sqrt", inFlight(), vec.V.Sqrt)
}

// operands returns a function that gives the n values of each named slice that line up
// with dst[i]. A slice that is shorter than dst repeats, unless it is the only one.
func operands(list string) func(n int, i vec.R) []vec.V {
	names := strings.Split(list, ", ")
	starts := each(len(names), func(k int) vec.R { return vec.Base(names[k]) })
	if len(names) == 1 {
		return func(n int, i vec.R) []vec.V { return []vec.V{vec.Load(starts[0].At(i), n)} }
	}
	masks := each(len(names), func(k int) vec.R {
		mask := vec.Length(names[k])
		vec.If(mask.Below(vec.Length("dst")).Not(), func() { mask.Set(0) })
		return mask.Sub(1)
	})
	return func(n int, i vec.R) []vec.V {
		return each(len(names), func(k int) (v vec.V) {
			for first := 0; first < n; first += laneBlock {
				wrapped := i.Copy()
				if first > 0 {
					wrapped.Add(first)
				}
				v = append(v, vec.At(starts[k].At(wrapped.And(masks[k])), min(n, laneBlock))...)
			}
			return v
		})
	}
}

func elementwise(field, names string, f formula) {
	vec.Routine("Lanes."+field, "func(dst, "+names+" []float64)", func() {
		dst, at := vec.Base("dst"), operands(names)
		across(vec.Length("dst"), sizesUpTo(widestBlock()), func(n int, i vec.R) { f(at(n, i)...).Store(dst.At(i)) })
	})
}

func specialRoutines() {
	partial("Expm1", "a", inFlight(), ofOne(vec.Expm1))
	partial("Tanh", "a", inFlight(), ofOne(vec.Tanh))
	partial("Sin", "a", inFlight(), ofOne(vec.Sin))
	partial("Cos", "a", inFlight(), ofOne(vec.Cos))
	partial("Erf", "a", inFlight(), ofOne(vec.Erf))
	partial("Erfc", "a", inFlight(), ofOne(vec.Erfc))
	partial("Lgamma", "a", inFlight(), ofOne(vec.Lgamma))
	partial("Digamma", "a", inFlight(), ofOne(vec.Digamma))
	partial("Pow", "a, b", logsInFlight(), func(v ...vec.V) vec.V { return vec.Pow(v[0], v[1]) })
}

// partial emits a simd.Partial for a formula that gives NaN where it does not apply.
func partial(field, names string, most int, f formula) {
	vec.Routine(field, "func(dst, a, b []float64, from int) (start, end int, skipped uint64)", func() {
		dst, at, i := vec.Base("dst"), operands(names), vec.Int("from")
		left, skipped, stop := vec.Length("dst").Sub(i), vec.Integer(0), vec.NewLabel("stop")
		i.Store(vec.Argument("start"))
		for _, n := range sizesUpTo(most) {
			vec.While(left, n, func() {
				y, done := f(at(n, i)...), vec.NewLabel("numbers")
				// A NaN spreads to the sum. So may two infinities, at the cost of a second look.
				sum := y.Fold(min(n, vec.Lanes()), vec.V.Add)
				done.JumpIf(sum.Equal(sum).All())
				good := y.Equal(y)
				good.Select(y, vec.At(dst.At(i), n)).Store(dst.At(i))
				skipped.Set(1<<n - 1).Sub(good.Bits())
				i.Store(vec.Argument("start"))
				i.Add(n)
				stop.Jump()
				done.Place()
				y.Store(dst.At(i))
				i.Add(n)
			})
		}
		stop.Place()
		i.Store(vec.Argument("end"))
		skipped.Store(vec.Argument("skipped"))
	})
}
