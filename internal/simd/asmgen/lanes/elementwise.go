package main

import (
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func elementwiseRoutines() {
	arithmetic := func(instruction func(...operand.Op)) func(vector, []operand.Op) {
		return func(a vector, rest []operand.Op) { instruction(rest[0], a, a) }
	}
	elementwise("laneAdd", "a + b", 2, arithmetic(build.VADDPD))
	elementwise("laneSub", "a - b", 2, arithmetic(build.VSUBPD))
	elementwise("laneMul", "a·b", 2, arithmetic(build.VMULPD))
	elementwise("laneDiv", "a/b", 2, arithmetic(build.VDIVPD))
	elementwise("laneMax", "the greater of a and b, or NaN if either is", 2, func(a vector, rest []operand.Op) {
		// VMAXPD passes on only a NaN in b. All ones is a NaN.
		isNaN := vec.Compare(a, vec.NotEqual, a)
		build.VMAXPD(rest[0], a, a)
		build.VORPD(isNaN, a, a)
	})
	elementwise("laneLess", "1 where a < b, and otherwise 0", 2, func(a vector, rest []operand.Op) {
		build.VANDPD(vec.Const(1), vec.Compare(a, vec.Less, rest[0]), a)
	})
	elementwise("laneMulAdd", "a·b + c", 3, func(a vector, rest []operand.Op) {
		build.VFMADD132PD(rest[0], vec.Load(rest[1]), a)
	})
	elementwise("laneSqrt", "√a", 1, func(a vector, _ []operand.Op) { build.VSQRTPD(a, a) })
}

// elementwise emits a routine whose formula replaces its first operand by the result.
func elementwise(name, result string, operands int, formula func(a vector, rest []operand.Op)) {
	names := []string{"a", "b", "c"}[:operands]
	vec.Routine(name, "func(dst, "+strings.Join(names, ", ")+" []float64)", "sets dst to "+result+". A short operand repeats.", func() {
		dst, n := vec.Base("dst"), vec.Length("dst")
		var starts, masks []reg.Register
		for _, name := range names {
			starts, masks = append(starts, vec.Base(name)), append(masks, repeatMask(vec.Length(name), n))
		}
		across(n, blocks, func(b block, offset reg.Register) {
			var places []operand.Mem
			for k, mask := range masks {
				wrapped := vec.CopyOf(offset)
				build.ANDQ(mask, wrapped)
				places = append(places, past(starts[k], wrapped))
			}
			results := vec.Each(b.vectors(), func(i int) vector {
				var rest []operand.Op
				for _, place := range places[1:] {
					rest = append(rest, b.source(place, i))
				}
				a := b.load(places[0], i)
				formula(a, rest)
				return a
			})
			for i, v := range results {
				b.store(v, past(dst, offset), i)
			}
		})
	})
}

// repeatMask returns what wraps an offset into an operand of the given length,
// which is all ones unless that is less than n.
func repeatMask(length, n reg.Register) reg.Register {
	mask, wrap := vec.CopyOf(operand.I32(-1)), build.GP64()
	build.LEAQ(operand.Mem{Base: mask, Index: length, Scale: 8}, wrap)
	build.CMPQ(length, n)
	build.CMOVQLT(wrap, mask)
	return mask
}
