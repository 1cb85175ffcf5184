package vec

import (
	"fmt"
	"slices"
	"strings"
)

// NEON is the instruction set of arm64. R18 belongs to the system, and the registers
// from R26 up to Go.
var NEON = &InstructionSet{name: "neon", machine: neon{}, lanes: 2, constantWords: 2, frameStart: 16,
	registers: [3][]int{slices.Delete(upTo(26), 18, 19), upTo(32)}}

// neon emits vector arithmetic as WORDs, since the Go assembler knows little of it. Each
// has its text in the GNU syntax as a comment, which CI checks against an assembler.
type neon struct{}

// An encoding is an instruction with zeros for its registers. In its text, D, N and M
// stand for the numbers in bits 0, 5 and 16.
type encoding struct {
	word uint32
	text string
}

func arithmetic(word uint32, name string) encoding {
	return encoding{word, name + " vD.2d, vN.2d, vM.2d"}
}

func logical(word uint32, name string) encoding {
	return encoding{word, name + " vD.16b, vN.16b, vM.16b"}
}

var (
	neonOps = map[vectorOp]encoding{
		opAdd: arithmetic(0x4e60d400, "fadd"), opSub: arithmetic(0x4ee0d400, "fsub"),
		opMul: arithmetic(0x6e60dc00, "fmul"), opDiv: arithmetic(0x6e60fc00, "fdiv"),
		opMax: arithmetic(0x4e60c400, "fmaxnm"), opMin: arithmetic(0x4ee0c400, "fminnm"),
		opAtLeast: arithmetic(0x4e60f400, "fmax"), opAtMost: arithmetic(0x4ee0f400, "fmin"),
		opMulAdd: arithmetic(0x4e60cc00, "fmla"), opNegMulAdd: arithmetic(0x4ee0cc00, "fmls"),
		opAddBits: arithmetic(0x4ee08400, "add"), opSubBits: arithmetic(0x6ee08400, "sub"),
		opEvens: arithmetic(0x4ec03800, "zip1"), opOdds: arithmetic(0x4ec07800, "zip2"),
		opAnd: logical(0x4e201c00, "and"), opOr: logical(0x4ea01c00, "orr"), opXor: logical(0x6e201c00, "eor"),
		// The operands of these two are swapped.
		opLess: arithmetic(0x6ee0e400, "fcmgt"), opLessOrEqual: arithmetic(0x6e60e400, "fcmge"),
		opEqual:    arithmetic(0x4e60e400, "fcmeq"),
		opNegative: {0x4ee0a800, "cmlt vD.2d, vN.2d, #0"},
		opSqrt:     {0x6ee1f800, "fsqrt vD.2d, vN.2d"},
		opAbs:      {0x4ee0f800, "fabs vD.2d, vN.2d"},
		opFirst:    {0x1e604000, "fmov dD, dN"},
	}
	neonByElement = map[vectorOp]encoding{
		opMul:       {0x4fc09000, "fmul vD.2d, vN.2d, vM.d[0]"},
		opMulAdd:    {0x4fc01000, "fmla vD.2d, vN.2d, vM.d[0]"},
		opNegMulAdd: {0x4fc05000, "fmls vD.2d, vN.2d, vM.d[0]"},
	}
	neonClear, neonSelect        = logical(0x4e601c00, "bic"), logical(0x6e601c00, "bsl")
	neonInsert, neonInsertUnless = logical(0x6ea01c00, "bit"), logical(0x6ee01c00, "bif")
	neonZero                     = encoding{0x6f00e400, "movi vD.2d, #0"}
	neonNegate                   = encoding{0x6ee0f800, "fneg vD.2d, vN.2d"}
	neonSpread                   = encoding{0x4e080400, "dup vD.2d, vN.d[0]"}
)

// with fills in the registers.
func (e encoding) with(at placement, parts ...part) string {
	for i, p := range parts {
		e.word |= uint32(at(p.reg)) << []int{0, 5, 16}[i]
		e.text = strings.Replace(e.text, "DNM"[i:i+1], fmt.Sprint(at(p.reg)), 1)
	}
	return fmt.Sprintf("WORD $0x%08x // %s", e.word, e.text)
}

// emit sets dst from the sources, which are in registers.
func (e encoding) emit(dst part, sources ...part) *instruction {
	var operands []any
	for _, p := range sources {
		operands = append(operands, p)
	}
	return emit(dst.reg, func(at placement) string { return e.with(at, append([]part{dst}, sources...)...) }, operands...)
}

func (n neon) spell(at placement, operand any) string {
	switch o := operand.(type) {
	case R:
		return fmt.Sprint("R", at(o.register))
	case part:
		return fmt.Sprint("F", at(o.reg))
	}
	switch m := operand.(Mem); {
	case m.symbol != "":
		return m.symbol
	case m.base.register == nil:
		return fmt.Sprintf("%d(RSP)", 8*m.offset+NEON.frameStart)
	case m.index.register == nil:
		return fmt.Sprintf("%d(%s)", 8*m.offset, n.spell(at, m.base))
	default:
		return fmt.Sprintf("(%s)(%s<<3)", n.spell(at, m.base), n.spell(at, m.index))
	}
}

// plain returns m without an index.
func (neon) plain(m Mem) Mem {
	if m.index.register == nil {
		return m
	}
	return m.base.At(m.index).Pointer().At(m.offset)
}

// oneWord returns m in a form for moving one word, which has an index or an offset.
func (n neon) oneWord(m Mem) Mem {
	if m.offset == 0 {
		return m
	}
	return n.plain(m)
}

func (neon) leave() { read("RET") }

func (n neon) save(slot Mem, reg *register) {
	if reg.class == generalClass {
		read("MOVD", R{reg}, n.oneWord(slot))
	} else {
		read("FMOVQ", part{reg: reg}, slot)
	}
}

func (n neon) restore(reg *register, slot Mem) {
	if reg.class == generalClass {
		write("MOVD", n.oneWord(slot), R{reg})
	} else {
		write("FMOVQ", slot, part{reg: reg})
	}
}

func (neon) integer(op integerOp, dst R, src any) {
	constant, isConstant := src.(int)
	if op == setInt {
		write("MOVD", src, dst).move = !isConstant
		return
	}
	if op == mulInt && isConstant {
		src = Integer(constant)
	}
	update([]string{addInt: "ADD", subInt: "SUBS", mulInt: "MUL", andInt: "AND", orInt: "ORR", shiftIntLeft: "LSL", shiftIntRight: "LSR"}[op], src, dst)
}

func (n neon) address(dst R, m Mem) {
	if m.index.register == nil {
		write("ADD", 8*m.offset, m.base, dst)
		return
	}
	emit(dst.register, func(at placement) string { return line(at, "ADD", n.spell(at, m.index)+"<<3", m.base, dst) }, m)
	if m.offset != 0 {
		dst.Advance(m.offset)
	}
}

func (n neon) loadInt32(dst, base, index R) {
	emit(dst.register, func(at placement) string {
		return line(at, "MOVW", fmt.Sprintf("(%s)(%s<<2)", n.spell(at, base), n.spell(at, index)), dst)
	}, base, index)
}

func (neon) compareInts(a R, b any) { read("CMP", b, a) }

func (neon) jump(when relation, to Label) *instruction {
	return read([]string{less: "BLT", notLess: "BGE", equal: "BEQ", notEqual: "BNE", always: "B"}[when], string(to))
}

func (n neon) prefetch(m Mem, level int) { read("PRFM", n.plain(m), fmt.Sprintf("PLDL%dKEEP", level)) }

// at loads at once, two registers at a time, since arithmetic cannot read memory.
func (n neon) at(m Mem, count, lanes int) V {
	v := make(V, count)
	for i := range v {
		v[i] = newPart(lanes)
	}
	if lanes == 1 {
		write("FMOVD", n.oneWord(m), v[0])
		return v
	}
	m = n.plain(m)
	for pair := range slices.Chunk(v, 2) {
		if len(pair) == 1 {
			write("FMOVQ", m, pair[0])
			break
		}
		n.loadPair(m, pair[0], pair[1])
		m = m.Plus(4)
	}
	return v
}

// loadPair is two instructions to the allocator, which knows of one result for each.
// The first only claims its register, and the second keeps that one alive.
func (n neon) loadPair(m Mem, low, high part) {
	emit(low.reg, nil)
	emit(high.reg, func(at placement) string {
		return line(at, "FLDPQ", m, fmt.Sprintf("(%s, %s)", n.spell(at, low), n.spell(at, high)))
	}, m, low)
	emit(nil, nil, low, high)
	low.reg.pinned, high.reg.pinned = true, true
}

func (n neon) store(m Mem, v V) {
	if v[0].lanes == 1 {
		read("FMOVD", v[0], n.oneWord(m))
		return
	}
	m = n.plain(m)
	for i := 0; i < len(v); i += 2 {
		place := m.Plus(2 * i)
		if i+1 == len(v) {
			read("FMOVQ", v[i], place)
			break
		}
		emit(nil, func(at placement) string {
			return line(at, "FSTPQ", fmt.Sprintf("(%s, %s)", n.spell(at, v[i]), n.spell(at, v[i+1])), place)
		}, place, v[i], v[i+1])
	}
}

func (neon) move(dst, src part) {
	switch {
	case src.element:
		neonSpread.emit(dst, src)
	case src.reg != nil:
		neonOps[opOr].emit(dst, src, src).move = true
	case src.isZero():
		neonZero.emit(dst)
	default:
		if current.poolBase.register == nil {
			current.poolBase = newR()
		}
		write("FMOVQ", current.poolBase.At(constantOffset(src.bits)), dst)
	}
}

func (n neon) broadcast(m Mem, factor bool) part {
	p := newPart(0)
	write("FMOVD", n.oneWord(m), p)
	if p.element = true; factor {
		return p
	}
	return p.copied()
}

func (neon) unary(op vectorOp, dst, a part) part {
	neonOps[op].emit(dst, a.inRegister())
	return dst
}

func (neon) shift(op vectorOp, dst, a part, bits int) {
	if op == opShiftLeft {
		encoding{0x4f005400 | uint32(64+bits)<<16, fmt.Sprint("shl vD.2d, vN.2d, #", bits)}.emit(dst, a)
	} else {
		encoding{0x6f000400 | uint32(128-bits)<<16, fmt.Sprint("ushr vD.2d, vN.2d, #", bits)}.emit(dst, a)
	}
}

// multiplying returns the form of op for the factors a and b, and those in its order.
func (neon) multiplying(op vectorOp, a, b part) (encoding, part, part) {
	if a.element {
		a, b = b, a
	}
	if b.element {
		return neonByElement[op], a.inRegister(), b
	}
	return neonOps[op], a.inRegister(), b.inRegister()
}

func (n neon) binary(op vectorOp, dst, a, b part) part {
	switch op {
	case opMul:
		form, a, b := n.multiplying(op, a, b)
		form.emit(dst, a, b)
	case opLess, opLessOrEqual:
		neonOps[op].emit(dst, b.inRegister(), a.inRegister())
	default:
		neonOps[op].emit(dst, a.inRegister(), b.inRegister())
	}
	return dst
}

func (n neon) fused(op vectorOp, dst, a, b, c part) {
	if op == opMulSub {
		negated := newPart(c.lanes)
		neonNegate.emit(negated, c.inRegister())
		op, c = opMulAdd, negated
	}
	form, a, b := n.multiplying(op, a, b)
	n.move(dst, c)
	emit(dst.reg, func(at placement) string { return form.with(at, dst, a, b) }, dst, a, b)
}

// choose picks, once the registers are known, the form that overwrites the operand whose register dst has.
func (neon) choose(dst, mask, yes, no part) {
	switch {
	case no.isZero():
		neonOps[opAnd].emit(dst, yes.inRegister(), mask)
		return
	case yes.isZero():
		neonClear.emit(dst, no.inRegister(), mask)
		return
	}
	yes, no = yes.inRegister(), no.inRegister()
	emit(dst.reg, func(at placement) string {
		switch at(dst.reg) {
		case at(mask.reg):
			return neonSelect.with(at, dst, yes, no)
		case at(no.reg):
			return neonInsert.with(at, dst, yes, mask)
		case at(yes.reg):
			return neonInsertUnless.with(at, dst, no, mask)
		}
		return neonOps[opOr].with(at, dst, mask, mask) + "\n\t" + neonSelect.with(at, dst, yes, no)
	}, mask, yes, no)
}

// maskBits gives register i the weight 4^i in both lanes, and then doubles the second lane's total.
func (neon) maskBits(m Mask) R {
	weights := V(m[:1]).ShiftRight(63)
	for i := 1; i < len(m); i++ {
		weights = weights.Or(V(m[i : i+1]).And(Bits(1 << (2 * i))))
	}
	var lanes [2]R
	for i := range lanes {
		lanes[i] = newR()
		emit(lanes[i].register, func(at placement) string {
			return line(at, "VMOV", fmt.Sprintf("V%d.D[%d]", at(weights[0].reg), i), lanes[i])
		}, weights[0])
	}
	return lanes[0].Or(lanes[1].ShiftLeft(1))
}

func (neon) join(dst, low, high part) { neonOps[opEvens].emit(dst, low, high) }

func (neon) upperHalf(dst, a part) { neonOps[opOdds].emit(dst, a, a) }
