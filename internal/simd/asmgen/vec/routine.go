// Package vec is a small compiler for vector loops. A formula is written once, over
// vectors of any length ([V]), and comes out as Go assembly for AVX2, AVX-512 or NEON.
//
// Each call emits code into the routine being built, on registers that are allocated
// afterwards. An operation rounds in the same way on every instruction set, so a
// formula gives the same bits on all of them unless its order depends on [Lanes].
// Addresses and strides count 8-byte words. Nothing uses a gather or a masked load.
package vec

import (
	"fmt"
	"go/ast"
	"go/parser"
	"slices"
	"strings"
)

// A class is a kind of register.
type class int

const (
	generalClass class = iota
	vectorClass
	maskClass // AVX-512 only
)

// A register is virtual until allocation gives it a number.
type register struct {
	class  class
	number int
	// pinned marks a register that must not be spilled, such as one that stands in
	// for a spilled register around one instruction.
	pinned bool
}

// A placement gives the number of each register that an instruction names.
type placement func(*register) int

// An instruction writes at most one register.
type instruction struct {
	text func(placement) string
	// named lists the registers that text knows: the written one, or nil, and then
	// those read. actual holds what coalescing and spilling have made of each.
	named, actual []*register
	// move marks a copy, which is dropped if both sides get the same register.
	move        bool
	label, jump Label
	always      bool // the jump is unconditional
	loopDepth   int
}

// A routine is a function under construction.
type routine struct {
	set       *InstructionSet
	pool      *constantPool
	arguments map[string]int // offsets in bytes
	code      []*instruction
	// frame counts the words of local storage.
	frame, labels, loopDepth int
	// poolBase points at the constants, where an instruction cannot name them itself.
	poolBase R
}

var current *routine

// emit adds an instruction that writes dst, unless that is nil, and reads the
// registers in the operands.
func emit(dst *register, text func(placement) string, operands ...any) *instruction {
	in := &instruction{text: text, named: []*register{dst}, loopDepth: current.loopDepth}
	for _, operand := range operands {
		in.named = append(in.named, registersIn(operand)...)
	}
	in.actual = slices.Clone(in.named)
	current.code = append(current.code, in)
	return in
}

func registersIn(operand any) []*register {
	switch o := operand.(type) {
	case R:
		return []*register{o.register}
	case Mem:
		return slices.DeleteFunc([]*register{o.base.register, o.index.register}, func(r *register) bool { return r == nil })
	case part:
		if o.mem != nil {
			return registersIn(*o.mem)
		} else if o.reg != nil {
			return []*register{o.reg}
		}
	}
	return nil
}

// line spells an instruction for the Go assembler.
func line(at placement, mnemonic string, operands ...any) string {
	var texts []string
	for _, operand := range operands {
		switch o := operand.(type) {
		case int:
			texts = append(texts, fmt.Sprint("$", o))
		case string:
			texts = append(texts, o)
		default:
			texts = append(texts, current.set.spell(at, o))
		}
	}
	return strings.TrimSpace(mnemonic + " " + strings.Join(texts, ", "))
}

// read emits an instruction that writes no register.
func read(mnemonic string, operands ...any) *instruction {
	return emit(nil, func(at placement) string { return line(at, mnemonic, operands...) }, operands...)
}

// write emits an instruction that sets its last operand from the others.
func write(mnemonic string, operands ...any) *instruction {
	last := len(operands) - 1
	return emit(registersIn(operands[last])[0], func(at placement) string { return line(at, mnemonic, operands...) }, operands[:last]...)
}

// update emits an instruction that both reads and sets its last operand.
func update(mnemonic string, operands ...any) {
	emit(registersIn(operands[len(operands)-1])[0], func(at placement) string { return line(at, mnemonic, operands...) }, operands...)
}

// layOut returns the offset of each argument and result, under the names that the
// assembler knows, and their total size. Each must be a slice or take one word.
func layOut(signature string) (offsets map[string]int, size int) {
	parsed, err := parser.ParseExpr(signature)
	if err != nil {
		panic(fmt.Sprintf("%s: %v", signature, err))
	}
	function := parsed.(*ast.FuncType)
	fields := function.Params.List
	if function.Results != nil {
		fields = append(fields, function.Results.List...)
	}
	offsets = map[string]int{}
	for _, field := range fields {
		words := []string{""}
		if _, isSlice := field.Type.(*ast.ArrayType); isSlice {
			words = []string{"_base", "_len", "_cap"}
		}
		for _, name := range field.Names {
			for _, word := range words {
				offsets[name.Name+word] = size
				size += 8
			}
		}
	}
	return offsets, size
}

// Argument returns the place of a one-word argument or result.
func Argument(name string) Mem {
	offset, ok := current.arguments[name]
	if !ok {
		panic("no argument " + name)
	}
	return Mem{symbol: fmt.Sprintf("%s+%d(FP)", name, offset)}
}

// Int loads an integer or pointer argument.
func Int(name string) R { return LoadInt(Argument(name)) }

// Base loads the address of a slice argument.
func Base(name string) R { return Int(name + "_base") }

// Length loads the length of a slice argument.
func Length(name string) R { return Int(name + "_len") }

// Local returns the place of some words in the routine's frame.
func Local(words int) Mem {
	m := Mem{offset: current.frame}
	current.frame += words + words%2
	return m
}

// text returns the finished routine.
func (r *routine) text(name string, argumentBytes int) string {
	if r.poolBase.register != nil {
		body := r.code
		r.code = nil
		write("MOVD", "$"+r.pool.symbol+"(SB)", r.poolBase)
		r.code = append(r.code, body...)
	}
	r.allocate()
	var text strings.Builder
	flags, frame := "NOSPLIT", 0
	if r.frame > 0 {
		flags, frame = "0", 8*r.frame+r.set.frameStart
	}
	fmt.Fprintf(&text, "TEXT ·%s(SB), %s, $%d-%d\n", name, flags, frame, argumentBytes)
	for _, in := range r.code {
		switch {
		case in.label != "":
			fmt.Fprintf(&text, "%s:\n", in.label)
		case in.text == nil: // it is there only for the allocator
		case !in.move || in.actual[0].number != in.actual[1].number:
			fmt.Fprintf(&text, "\t%s\n", in.text(func(named *register) int { return in.actual[slices.Index(in.named, named)].number }))
		}
	}
	return text.String()
}
