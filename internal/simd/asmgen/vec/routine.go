package vec

import (
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Routine emits a function with the given body.
func Routine(name, signature, doc string, body func()) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(strings.Split(name+" "+doc, "\n")...)
	body()
	build.VZEROUPPER()
	build.RET()
}

// Base loads the address of a slice argument.
func Base(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// Length loads the length of a slice argument.
func Length(name string) reg.Register { return build.Load(build.Param(name).Len(), build.GP64()) }

// Integer loads an integer or pointer argument.
func Integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// Argument returns the place of a scalar argument on the stack.
func Argument(name string) operand.Mem {
	resolved, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// CopyOf returns a new general register that holds src.
func CopyOf(src operand.Op) reg.Register {
	r := build.GP64()
	build.MOVQ(src, r)
	return r
}
