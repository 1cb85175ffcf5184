package main

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// streams is the number of generators, which is the same on every instruction set so
// that a seed gives the same draws.
const streams = 4

// normals emits the Box-Muller transform as three passes over dst, which keeps the
// dependency chains short. The generators' words become radii and angles in turn.
func normals() {
	// A pass takes three registers of radii, and as many of angles.
	pairs := 3 * vec.Lanes() / streams
	vec.Routine("Normals", "func(dst []float64, state []uint64)", func() {
		randomWords()
		for _, pass := range []func(radii, angles places){squaredRadii, rotate} {
			dst, left := vec.Base("dst"), vec.Length("dst")
			along(left, []int{2 * streams * pairs}, []vec.R{dst}, func(int) {
				pass(each(pairs, func(i int) vec.Mem { return dst.At(2 * i * streams) }), each(pairs, func(i int) vec.Mem { return dst.At((2*i + 1) * streams) }))
			})
		}
	})
	vec.Register("NormalsGroup", 2*streams*pairs)
}

// places holds the addresses of some vectors of one value for each stream.
type places []vec.Mem

func (p places) load() vec.V {
	return vec.Join(each(len(p), func(i int) vec.V { return vec.At(p[i], streams) })...)
}

func (p places) store(v vec.V) {
	for i, some := range v.Split(streams) {
		some.Store(p[i])
	}
}

// randomWords fills dst from xoshiro256++.
func randomWords() {
	dst, state := vec.Base("dst"), vec.Base("state")
	s := each(4, func(i int) vec.V { return vec.Load(state.At(i*streams), streams) })
	along(vec.Length("dst"), []int{streams}, []vec.R{dst}, func(int) {
		s[0].AddBits(s[3]).RotateLeft(23).AddBits(s[0]).Store(dst.At(0))
		shifted, c, d := s[1].ShiftLeft(17), s[2].Xor(s[0]), s[3].Xor(s[1])
		s[1].Set(s[1].Xor(c))
		s[0].Set(s[0].Xor(d))
		s[2].Set(c.Xor(shifted))
		s[3].Set(d.RotateLeft(45))
	})
	for i, v := range s {
		v.Store(state.At(i * streams))
	}
}

// uniform turns the top 52 bits of each word into the midpoint of one of 2^52 equal
// parts of (0, 1).
func uniform(words vec.V) vec.V { return words.ShiftRight(12).Or(1).Sub(1 - 0x1p-53) }

// squaredRadii turns words into -2 log u.
func squaredRadii(radii, _ places) { radii.store(vec.LogNormal(uniform(radii.load())).Mul(-2)) }

// rotate turns each radius through an angle in (-π/4, π/4), and lets the two lowest
// bits of the angle's word choose among the four quarters of the circle.
func rotate(radii, angles places) {
	radius := radii.load().Sqrt()
	sin, cos := vec.SinCos(uniform(angles.load()).Sub(0.5).Mul(math.Pi / 2))
	sin, cos = sin.Mul(radius), cos.Mul(radius)
	words := angles.load()
	cos = cos.Xor(words.ShiftLeft(63))
	swap := words.ShiftLeft(62).Negative()
	radii.store(swap.Select(sin, cos))
	angles.store(swap.Select(cos, sin))
}
