package vec

import "fmt"

// The instruction sets of amd64. AVX512 needs the extensions F, DQ and VL.
var (
	AVX2 = &InstructionSet{name: "avx2", machine: x86{}, lanes: 4, constantWords: 4,
		registers: [3][]int{upTo(len(x86Registers)), upTo(16)}}
	AVX512 = &InstructionSet{name: "avx512", machine: x86{evex: true}, lanes: 8, constantWords: 1,
		registers: [3][]int{upTo(len(x86Registers)), upTo(32), upTo(8)[1:]}}
)

// BP is the frame pointer, and in a plugin any use of a constant overwrites R15.
var x86Registers = []string{"AX", "CX", "DX", "BX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14"}

// x86 emits operands in the Go assembler's order, with the destination last. Only the
// first may be in memory. With evex there are mask registers, and a constant is
// broadcast as it is read.
type x86 struct{ evex bool }

func (x x86) spell(at placement, operand any) string {
	switch o := operand.(type) {
	case R:
		return x86Registers[at(o.register)]
	case Mem:
		switch {
		case o.symbol != "":
			return o.symbol
		case o.base.register == nil:
			return fmt.Sprintf("%d(SP)", 8*o.offset)
		case o.index.register == nil:
			return fmt.Sprintf("%d(%s)", 8*o.offset, x.spell(at, o.base))
		}
		return fmt.Sprintf("%d(%s)(%s*8)", 8*o.offset, x.spell(at, o.base), x.spell(at, o.index))
	}
	switch p := operand.(part); {
	case p.mem != nil:
		return x.spell(at, *p.mem)
	case p.reg == nil:
		return fmt.Sprintf("%s+%d(SB)", current.pool.symbol, 8*constantOffset(p.bits))
	case p.reg.class == maskClass:
		return fmt.Sprint("K", at(p.reg))
	case p.lanes == 0:
		return x.spell(at, p.as(Lanes()))
	default:
		return fmt.Sprint([]string{"X", "Y", "Z"}[p.lanes/4], at(p.reg))
	}
}

func (x86) leave() {
	read("VZEROUPPER")
	read("RET")
}

func (x86) wholeRegister(reg *register) (move string, operand any) {
	if reg.class == generalClass {
		return "MOVQ", R{reg}
	}
	return map[class]string{vectorClass: "VMOVUPD", maskClass: "KMOVB"}[reg.class], part{reg: reg}
}

func (x x86) save(slot Mem, reg *register) {
	move, operand := x.wholeRegister(reg)
	read(move, operand, slot)
}

func (x x86) restore(reg *register, slot Mem) {
	move, operand := x.wholeRegister(reg)
	write(move, slot, operand)
}

func (x86) integer(op integerOp, dst R, src any) {
	_, inRegister := src.(R)
	switch {
	case op == setInt:
		write("MOVQ", src, dst).move = inRegister
	case op == mulInt && !inRegister:
		write("IMUL3Q", src, dst, dst)
	default:
		update([]string{addInt: "ADDQ", subInt: "SUBQ", mulInt: "IMULQ", andInt: "ANDQ", orInt: "ORQ", shiftIntLeft: "SHLQ", shiftIntRight: "SHRQ"}[op], src, dst)
	}
}

func (x86) address(dst R, m Mem) { write("LEAQ", m, dst) }

func (x x86) loadInt32(dst, base, index R) {
	emit(dst.register, func(at placement) string {
		return line(at, "MOVLQSX", fmt.Sprintf("(%s)(%s*4)", x.spell(at, base), x.spell(at, index)), dst)
	}, base, index)
}

func (x86) compareInts(a R, b any) { read("CMPQ", a, b) }

func (x86) jump(when relation, to Label) *instruction {
	return read([]string{less: "JLT", notLess: "JGE", equal: "JEQ", notEqual: "JNE", always: "JMP"}[when], string(to))
}

func (x86) prefetch(m Mem, level int) { read(fmt.Sprint("PREFETCHT", level-1), m) }

func (x86) at(m Mem, count, lanes int) (v V) {
	for i := range count {
		place := m.Plus(i * lanes)
		v = append(v, part{mem: &place, lanes: lanes})
	}
	return v
}

func (x86) memoryMove(p part) string {
	if p.lanes == 1 {
		return "VMOVSD"
	}
	return "VMOVUPD"
}

func (x x86) move(dst, src part) {
	switch {
	case src.reg != nil:
		write("VMOVAPD", src, dst).move = true
	case src.mem != nil:
		write(x.memoryMove(src), src, dst)
	case src.isZero():
		emit(dst.reg, func(at placement) string { return line(at, "VXORPD", dst.as(2), dst.as(2), dst.as(2)) })
	case !x.evex:
		write("VMOVUPD", src, dst)
	case dst.lanes == 1 || dst.lanes == 2:
		write("VMOVDDUP", src, dst)
	default:
		write("VBROADCASTSD", src, dst)
	}
}

func (x x86) store(m Mem, v V) {
	for i, p := range v {
		read(x.memoryMove(p), p, m.Plus(i*p.lanes))
	}
}

func (x86) broadcast(m Mem, _ bool) part {
	dst := newPart(0)
	write("VBROADCASTSD", m, dst)
	return dst
}

// reading returns the form of an instruction that can take p as its first operand.
func (x x86) reading(p part, mnemonic string) string {
	if x.evex && p.isConstant() {
		return mnemonic + ".BCST"
	}
	return mnemonic
}

func (x x86) newMask(like part) part {
	if x.evex {
		like.reg.class = maskClass
	}
	return like
}

func (x x86) unary(op vectorOp, dst, a part) part {
	switch {
	case op == opAbs:
		return x.binary(opAnd, dst, a, part{bits: 1<<63 - 1, lanes: a.lanes})
	case op == opSqrt:
		write("VSQRTPD", a.inRegister(), dst)
	case op == opFirst:
		write("VMOVQ", a.inRegister(), dst)
	case x.evex:
		write("VPMOVQ2M", a.inRegister(), x.newMask(dst))
	default:
		dst = a.inRegister()
		dst.signOnly = true
	}
	return dst
}

func (x86) shift(op vectorOp, dst, a part, bits int) {
	write(map[vectorOp]string{opShiftLeft: "VPSLLQ", opShiftRight: "VPSRLQ", opRotateLeft: "VPROLQ"}[op], bits, a, dst)
}

var x86Binary = map[vectorOp]struct {
	mnemonic string
	commutes bool
}{
	opAdd: {"VADDPD", true}, opSub: {"VSUBPD", false}, opMul: {"VMULPD", true}, opDiv: {"VDIVPD", false},
	opMax: {"VMAXPD", false}, opMin: {"VMINPD", false}, opAtLeast: {"VMAXPD", false}, opAtMost: {"VMINPD", false},
	opAnd: {"VANDPD", true}, opOr: {"VORPD", true}, opXor: {"VXORPD", true},
	opAddBits: {"VPADDQ", true}, opSubBits: {"VPSUBQ", false},
	opEvens: {"VUNPCKLPD", false}, opOdds: {"VUNPCKHPD", false},
}

func (x x86) binary(op vectorOp, dst, a, b part) part {
	if predicate, ok := map[vectorOp]int{opEqual: 0x00, opLess: 0x11, opLessOrEqual: 0x12}[op]; ok {
		write(x.reading(b, "VCMPPD"), predicate, b, a.inRegister(), x.newMask(dst))
		return dst
	}
	if order, ok := map[vectorOp]int{opEvenPairs: 0b10_00_10_00, opOddPairs: 0b11_01_11_01}[op]; ok {
		write("VSHUFF64X2", order, b.inRegister(), a.inRegister(), dst)
		return dst
	}
	// Given a NaN, VMAXPD and VMINPD return b.
	if op == opMax || op == opMin || x86Binary[op].commutes && a.reg == nil && (b.reg != nil || a.isConstant()) {
		a, b = b, a
	}
	write(x.reading(b, x86Binary[op].mnemonic), b, a.inRegister(), dst)
	return dst
}

// fused picks, once the registers are known, the form that overwrites the operand whose register dst has.
func (x x86) fused(op vectorOp, dst, a, b, c part) {
	if a.reg == nil && (b.reg != nil || a.isConstant()) {
		a, b = b, a
	}
	if a = a.inRegister(); b.reg == nil && c.reg == nil {
		c = c.copied()
	}
	name := map[vectorOp]string{opMulAdd: "VFMADD", opNegMulAdd: "VFNMADD", opMulSub: "VFMSUB"}[op]
	emit(dst.reg, func(at placement) string {
		form := func(order string, first, second part) string {
			return line(at, x.reading(first, name+order+"PD"), first, second, dst)
		}
		overwrites := func(p part) bool { return p.reg != nil && at(p.reg) == at(dst.reg) }
		switch {
		case overwrites(c):
			return form("231", b, a)
		case overwrites(b):
			return form("213", c, a)
		}
		text := form("132", b, c)
		if b.reg != nil {
			text = form("213", c, b)
		}
		if !overwrites(a) {
			text = line(at, "VMOVAPD", a, dst) + "\n\t" + text
		}
		return text
	}, c, a, b)
}

func (x x86) choose(dst, mask, yes, no part) {
	switch {
	case x.evex && no.isZero() && !yes.isConstant():
		write("VMOVUPD.Z", yes, mask, dst)
	case x.evex:
		write(x.reading(yes, "VBLENDMPD"), yes, no.inRegister(), mask, dst)
	case no.isZero() && !mask.signOnly:
		write("VANDPD", yes, mask, dst)
	case yes.isZero() && !mask.signOnly:
		write("VANDNPD", no, mask, dst)
	default:
		write("VBLENDVPD", mask, yes, no.inRegister(), dst)
	}
}

func (x x86) maskBits(m Mask) (all R) {
	for i, p := range m {
		bits := newR()
		write(map[bool]string{false: "VMOVMSKPD", true: "KMOVB"}[x.evex], p, bits)
		if i == 0 {
			all = bits
		} else {
			all.Or(bits.ShiftLeft(i * p.lanes))
		}
	}
	return all
}

// half names the size of half a register in an insertion or extraction.
func (x x86) half(lanes int) string {
	if x.evex {
		return fmt.Sprint("F64X", lanes)
	}
	return "F128"
}

func (x x86) join(dst, low, high part) {
	write("VINSERT"+x.half(low.lanes), 1, high, low.as(dst.lanes), dst)
}

func (x x86) upperHalf(dst, a part) {
	if dst.lanes == 1 {
		write("VUNPCKHPD", a, a, dst)
	} else {
		write("VEXTRACT"+x.half(dst.lanes), 1, a, dst)
	}
}
