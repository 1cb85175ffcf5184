// Command asmgen writes the root package's kernels_amd64.s, package assembly's
// routines_amd64.s, and their stubs. Run it with go generate, in this directory.
//
// The routines check nothing: package kernels validates shapes, cuts the work into
// bounded pieces, and calls them. Strides are counted in values, not bytes.
package main

//go:generate go run . -out ../../../kernels_amd64.s -stubs ../../../kernels_amd64.go -pkg boostvi
//go:generate go run . -out ../assembly/routines_amd64.s -stubs ../assembly/routines_amd64.go -pkg assembly

import (
	"flag"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func main() {
	flag.Parse()
	if flag.Lookup("pkg").Value.String() == "boostvi" {
		logSumExpSlices()
		logSumExpTiles()
		mixtureTiles()
		mixtureRows()
	} else {
		vectorRoutines()
		normals()
		transposes()
		products()
		bernoulliRoutines()
	}
	vec.Generate()
}

// vector is a register of four lanes.
type vector = reg.VecVirtual

// byteStride loads an argument that counts values, as a number of bytes.
func byteStride(name string) reg.Register {
	r := vec.Integer(name)
	build.SHLQ(operand.U8(3), r)
	return r
}

// at addresses the ith vector from p.
func at(p reg.Register, i int) operand.Mem { return operand.Mem{Base: p, Disp: i * vec.Bytes} }

// indexed addresses p + scale·index.
func indexed(p, index reg.Register, scale int) operand.Mem {
	return operand.Mem{Base: p, Index: index, Scale: uint8(scale)}
}

// advance adds a number of bytes to each pointer.
func advance(bytes int, pointers ...reg.Register) {
	for _, p := range pointers {
		build.ADDQ(operand.I32(bytes), p)
	}
}

// A stride addresses up to four consecutive rows of a matrix from one pointer.
type stride struct{ one, three reg.Register }

func newStride(name string) stride {
	s := stride{byteStride(name), build.GP64()}
	build.LEAQ(indexed(s.one, s.one, 2), s.three)
	return s
}

// row addresses the ith row from p.
func (s stride) row(p reg.Register, i int) operand.Mem {
	switch i {
	case 0:
		return at(p, 0)
	case 3:
		return indexed(p, s.three, 1)
	}
	return indexed(p, s.one, i)
}

// skip moves p down by one to four rows.
func (s stride) skip(p reg.Register, rows int) { build.LEAQ(s.row(p, rows), p) }

// branch emits one of two alternatives, the first if jump is not taken.
func branch(jump func(operand.Op), notTaken, taken func()) {
	other, done := vec.NewLabel("else"), vec.NewLabel("end")
	jump(other)
	notTaken()
	build.JMP(done)
	build.Label(string(other))
	taken()
	build.Label(string(done))
}

// ifEqual emits body for when r holds value.
func ifEqual(r reg.Register, value int, body func()) {
	skip := vec.NewLabel("skip")
	build.CMPQ(r, operand.I32(value))
	build.JNE(skip)
	body()
	build.Label(string(skip))
}
