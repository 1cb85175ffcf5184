package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// normals emits the Box-Muller transform as three passes over dst, which keeps the
// dependency chains short. Even vectors become radii, and odd ones angles.
func normals() {
	const pairs = 3
	vec.Routine("normals", "func(dst []float64, state []uint64)",
		"fills dst, whose length is a multiple of 24, from four xoshiro256++ generators.", func() {
			randomWords()
			for _, pass := range []func(reg.Register, int){squaredRadii, rotate} {
				dst := vec.Base("dst")
				vec.While(vec.Length("dst"), 2*pairs*vec.Lanes, func() {
					pass(dst, pairs)
					advance(2*pairs*vec.Bytes, dst)
				})
			}
		})
}

func randomWords() {
	dst, state := vec.Base("dst"), vec.Base("state")
	s := vec.Each(4, func(i int) vector { return vec.Load(at(state, i)) })
	vec.While(vec.Length("dst"), vec.Lanes, func() {
		word := build.YMM()
		build.VPADDQ(s[0], s[3], word)
		rotateLeft(word, 23)
		build.VPADDQ(s[0], word, word)
		build.VMOVDQU(word, at(dst, 0))
		shifted := vec.Apply(build.VPSLLQ, operand.U8(17), s[1])
		build.VPXOR(s[0], s[2], s[2])
		build.VPXOR(s[1], s[3], s[3])
		build.VPXOR(s[2], s[1], s[1])
		build.VPXOR(s[3], s[0], s[0])
		build.VPXOR(shifted, s[2], s[2])
		rotateLeft(s[3], 45)
		advance(vec.Bytes, dst)
	})
	for i, v := range s {
		build.VMOVDQU(v, at(state, i))
	}
}

func rotateLeft(v vector, bits operand.U8) {
	high := vec.Apply(build.VPSLLQ, bits, v)
	build.VPSRLQ(64-bits, v, v)
	build.VPOR(high, v, v)
}

// uniform turns the top 52 bits of each word into the midpoint of one of 2^52 equal
// parts of (0, 1).
func uniform(words operand.Mem) vector {
	u := vec.Load(words)
	build.VPSRLQ(operand.U8(12), u, u)
	build.VPOR(vec.Const(1), u, u)
	build.VSUBPD(vec.Const(1-0x1p-53), u, u)
	return u
}

// squaredRadii replaces the even vectors by -2 log u.
func squaredRadii(dst reg.Register, pairs int) {
	us := vec.Each(pairs, func(i int) vector { return uniform(at(dst, 2*i)) })
	vec.LogNormal(us...)
	for i, u := range us {
		build.VMULPD(vec.Const(-2), u, u)
		build.VMOVUPD(u, at(dst, 2*i))
	}
}

// rotate turns each radius through an angle in (-π/4, π/4), and lets the two lowest
// bits of the angle's word choose among the four quarters of the circle.
func rotate(dst reg.Register, pairs int) {
	radii := vec.Each(pairs, func(i int) vector {
		radius := build.YMM()
		build.VSQRTPD(at(dst, 2*i), radius)
		return radius
	})
	sines, cosines := vec.SinCos(vec.Each(pairs, func(i int) vector {
		u := uniform(at(dst, 2*i+1))
		build.VSUBPD(vec.Const(0.5), u, u)
		build.VMULPD(vec.Const(math.Pi/2), u, u)
		return u
	})...)
	for i := range pairs {
		word, radius := vec.Load(at(dst, 2*i+1)), radii[i]
		sin, cos := sines[i], cosines[i]
		build.VXORPD(vec.Apply(build.VPSLLQ, operand.U8(63), word), cos, cos)
		build.VMULPD(radius, sin, sin)
		build.VMULPD(radius, cos, cos)
		build.VPSLLQ(operand.U8(62), word, word)
		build.VBLENDVPD(word, sin, cos, radius)
		build.VBLENDVPD(word, cos, sin, sin)
		build.VMOVUPD(radius, at(dst, 2*i))
		build.VMOVUPD(sin, at(dst, 2*i+1))
	}
}
