// Command lanes writes package assembly's lanes_amd64.s and its stubs: the kernels
// behind package model, which simd.Lanes describes. Run it with go generate.
//
// The routines check nothing. A width is 1 or a multiple of 4, and strides are in bytes.
package main

//go:generate go run . -out ../../assembly/lanes_amd64.s -stubs ../../assembly/lanes_amd64.go -pkg assembly

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func main() {
	elementwiseRoutines()
	movingRoutines()
	contraction()
	pairRoutines()
	dataProduct("laneProduct", "sets 16 lanes of c to a·b, where a is rows × depth.", false)
	dataProduct("laneProductBack", "adds aᵀ·b to 16 lanes of c, where a is depth × rows.", true)
	tape()
	residuals()
	logAddExps()
	sumLogs()
	vec.Generate()
}

type vector = reg.VecVirtual

// A block is a number of consecutive values that are handled together: whole
// vectors, or one value, which is loaded into every lane.
type block int

// blocks are the sizes that cover any length, largest first.
var blocks = []block{16, 4, 1}

func (b block) vectors() int { return max(int(b)/vec.Lanes, 1) }

// load returns vector i of the block at m.
func (b block) load(m operand.Mem, i int) vector {
	if b == 1 {
		return vec.Broadcast(m)
	}
	return vec.Load(m.Offset(i * vec.Bytes))
}

// source is like load, but leaves the vector in memory if it can.
func (b block) source(m operand.Mem, i int) operand.Op {
	if b == 1 {
		return vec.Broadcast(m)
	}
	return m.Offset(i * vec.Bytes)
}

func (b block) store(v vector, m operand.Mem, i int) {
	if b == 1 {
		build.VMOVSD(v.AsX(), m)
	} else {
		build.VMOVUPD(v, m.Offset(i*vec.Bytes))
	}
}

// across covers count values with blocks. The body is given each one's offset in bytes.
func across(count operand.Op, sizes []block, body func(b block, offset reg.Register)) {
	left, offset := vec.CopyOf(count), vec.CopyOf(operand.U32(0))
	for _, b := range sizes {
		vec.While(left, int(b), func() {
			body(b, offset)
			build.ADDQ(operand.U32(8*b), offset)
		})
	}
}

// times emits body count times, where count may be zero.
func times(count operand.Op, body func()) { vec.While(vec.CopyOf(count), 1, body) }

func at(p reg.Register) operand.Mem { return operand.Mem{Base: p} }

func past(p, offset reg.Register) operand.Mem { return operand.Mem{Base: p, Index: offset, Scale: 1} }
