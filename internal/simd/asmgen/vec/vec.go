// Package vec emits AVX2 code for four float64 lanes: routines, constants, loops and
// the elementary functions. It is shared by the generators of the assembly files.
//
// Operands follow the Go assembler's order, with the destination last. No emitter
// uses a gather or a masked move, which emulators get wrong.
package vec

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Lanes is the number of values in a vector, and Bytes is its size.
const (
	Lanes = 4
	Bytes = 32
)

// Constraint is the build constraint of the assembly and its stubs.
const Constraint = "gc,!purego,!noasm,cgo gc,!purego,!noasm,boostvi_asm"

// Predicates of VCMPPD. With operands (predicate, b, a, dst) it tests a against b.
// The negated ones hold when either side is NaN.
const (
	Equal          = operand.U8(0x00)
	Unordered      = operand.U8(0x03)
	NotEqual       = operand.U8(0x04)
	Ordered        = operand.U8(0x07)
	Less           = operand.U8(0x11)
	NotLess        = operand.U8(0x15)
	NotLessOrEqual = operand.U8(0x16)
)

// Generate writes the files named by avo's flags. It fails if a routine needs more
// than 16 vector registers, for which avo would silently turn to AVX-512.
func Generate() {
	build.ConstraintExpr(Constraint)
	build.Generate()
	path := flag.Lookup("out").Value.String()
	text, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	for _, routine := range strings.Split(string(text), "\nTEXT ") {
		if highRegister.MatchString(routine) {
			name, _, _ := strings.Cut(routine, "(")
			log.Fatalf("%s needs more than 16 vector registers", name)
		}
	}
}

var highRegister = regexp.MustCompile(`\b[XY](1[6-9]|[23][0-9])\b`)

var constants = map[uint64]operand.Mem{}

// Bits returns a read-only vector with the given bits in every lane.
func Bits(bits uint64) operand.Mem {
	if _, ok := constants[bits]; !ok {
		constants[bits] = build.GLOBL(fmt.Sprintf("x%016x", bits), build.RODATA|build.NOPTR)
		for lane := range Lanes {
			build.DATA(8*lane, operand.U64(bits))
		}
	}
	return constants[bits]
}

// Const returns a read-only vector with x in every lane.
func Const(x float64) operand.Mem { return Bits(math.Float64bits(x)) }

// SignBit returns a read-only vector of sign bits.
func SignBit() operand.Mem { return Bits(1 << 63) }

// Load returns a new register that holds src.
func Load(src operand.Op) reg.VecVirtual {
	v := build.YMM()
	build.VMOVUPD(src, v)
	return v
}

// Broadcast returns a new register with the value at src in every lane.
func Broadcast(src operand.Op) reg.VecVirtual {
	v := build.YMM()
	build.VBROADCASTSD(src, v)
	return v
}

// Zero returns a new register of zeros.
func Zero() reg.VecVirtual {
	v := build.YMM()
	build.VXORPD(v, v, v)
	return v
}

// Each returns the n registers that f makes.
func Each(n int, f func(i int) reg.VecVirtual) []reg.VecVirtual {
	vs := make([]reg.VecVirtual, n)
	for i := range vs {
		vs[i] = f(i)
	}
	return vs
}

// Zeros returns n new registers of zeros.
func Zeros(n int) []reg.VecVirtual {
	return Each(n, func(int) reg.VecVirtual { return Zero() })
}

// Apply returns a new register that holds the result of a three-operand
// instruction: Apply(VSUBPD, b, a) is a - b.
func Apply(instruction func(...operand.Op), b, a operand.Op) reg.VecVirtual {
	v := build.YMM()
	instruction(b, a, v)
	return v
}

// Compare returns a new register whose lanes are all ones where the predicate
// holds between a and b.
func Compare(a reg.VecVirtual, predicate operand.U8, b operand.Op) reg.VecVirtual {
	mask := build.YMM()
	build.VCMPPD(predicate, b, a, mask)
	return mask
}

var labels int

// NewLabel returns a label that is used nowhere else.
func NewLabel(name string) operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", name, labels))
}

// While emits body for as long as count is at least step, which it takes off count
// after each pass.
func While(count reg.Register, step int, body func()) {
	loop, done := NewLabel("loop"), NewLabel("done")
	build.SUBQ(operand.I32(step), count)
	build.JLT(done)
	build.Label(string(loop))
	body()
	build.SUBQ(operand.I32(step), count)
	build.JGE(loop)
	build.Label(string(done))
	build.ADDQ(operand.I32(step), count)
}

// Repeat emits body count times. The count must be positive, and is not changed.
func Repeat(count operand.Op, body func()) {
	left, loop := build.GP64(), NewLabel("loop")
	build.MOVQ(count, left)
	build.Label(string(loop))
	body()
	build.DECQ(left)
	build.JNZ(loop)
}
