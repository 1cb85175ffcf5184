package main

import (
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// routine emits a function with the given body.
func routine(name, signature, doc string, body func()) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(strings.Split(name+" "+doc, "\n")...)
	body()
	build.VZEROUPPER()
	build.RET()
}

// base loads the address of a slice argument.
func base(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// length loads the length of a slice argument.
func length(name string) reg.Register { return build.Load(build.Param(name).Len(), build.GP64()) }

// integer loads an integer or pointer argument.
func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// argument returns the place of a scalar argument on the stack.
func argument(name string) operand.Mem {
	resolved, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// copyOf returns a new general register that holds src.
func copyOf(src operand.Op) reg.Register {
	r := build.GP64()
	build.MOVQ(src, r)
	return r
}
