package vec

import (
	"math"
	"slices"
)

// V is a vector of float64 values, in as many registers as it takes. An operation
// goes through them side by side, which hides its latency. A uniform vector, such as a
// constant, has no length and suits any other.
//
// Operations return new vectors; only [V.Set] and its kin change one. Where an operand
// is of type any, it is a V or a number.
type V []part

// A part is one register's worth of a vector: in a register, left in memory until it
// is used, or else a constant.
type part struct {
	reg  *register
	mem  *Mem
	bits uint64
	// lanes is 1, 2, 4 or 8, or 0 if the part is uniform. A load clears the lanes
	// beyond its own, so a narrow part can be added to a wider one.
	lanes int
	// element marks a uniform part that fills only its register's first lane.
	element bool
	// signOnly marks a mask of which only the sign bits count.
	signOnly bool
}

// A Mask holds one truth value for each value of a vector.
type Mask []part

// A vectorOp is an operation on each lane.
type vectorOp int

const (
	opAdd vectorOp = iota
	opSub
	opMul
	opDiv
	opMax // of a and b, or a if b is NaN
	opMin
	opAtLeast // like opMax, but NaN if b is
	opAtMost
	opAnd
	opOr
	opXor
	opAddBits
	opSubBits
	opEvens // the first value of each pair in a, and in b
	opOdds
	opEvenPairs // AVX-512 only
	opOddPairs
	opLess
	opLessOrEqual
	opEqual
	opNegative
	opSqrt
	opAbs
	opFirst
	opShiftLeft
	opShiftRight
	opRotateLeft // AVX-512 only
	opMulAdd     // a·b + c
	opNegMulAdd  // c - a·b
	opMulSub     // a·b - c
)

// In a vectorMachine, each dst is a new register with the lanes of the operation.
type vectorMachine interface {
	// at returns parts of the given width for consecutive places from m.
	at(m Mem, count, lanes int) V
	// move sets dst from a register, from memory or to a constant.
	move(dst, src part)
	store(m Mem, v V)
	broadcast(m Mem, factor bool) part
	unary(op vectorOp, dst, a part) part
	shift(op vectorOp, dst, a part, bits int)
	binary(op vectorOp, dst, a, b part) part
	fused(op vectorOp, dst, a, b, c part)
	choose(dst, mask, yes, no part)
	maskBits(m Mask) R
	join(dst, low, high part)
	upperHalf(dst, a part)
}

func newPart(lanes int) part { return part{reg: &register{class: vectorClass}, lanes: lanes} }

func (p part) isConstant() bool { return p.reg == nil && p.mem == nil }

func (p part) isZero() bool { return p.isConstant() && p.bits == 0 }

// as views p with another width.
func (p part) as(lanes int) part {
	p.lanes = lanes
	return p
}

// copied returns a new register that holds p.
func (p part) copied() part {
	dst := newPart(p.lanes)
	current.set.move(dst, p)
	return dst
}

// sharedOperands holds the uniform operands that one operation has put in registers.
var sharedOperands = map[part]part{}

// inRegister returns p in a register that must not be changed.
func (p part) inRegister() part {
	if p.reg != nil && !p.element {
		return p
	}
	if p.mem != nil {
		return p.copied()
	}
	if _, ok := sharedOperands[p]; !ok {
		sharedOperands[p] = p.copied()
	}
	return sharedOperands[p]
}

// Bits returns the uniform vector with the given bits.
func Bits(bits uint64) V { return V{{bits: bits}} }

// SignBit is a uniform vector of sign bits.
var SignBit = Bits(1 << 63)

func vectorOf(operand any) V {
	switch x := operand.(type) {
	case int:
		return vectorOf(float64(x))
	case float64:
		return Bits(math.Float64bits(x))
	case Mask:
		return V(x)
	}
	return operand.(V)
}

// zip calls f on the operands' parts, register by register, viewed at the width of
// the widest. It returns the parts that f does.
func zip(f func(dst part, in []part) part, operands ...any) V {
	clear(sharedOperands)
	defer clear(sharedOperands)
	count := 0
	for _, operand := range operands {
		count = max(count, len(vectorOf(operand)))
	}
	result := make(V, count)
	for i := range result {
		in, lanes := make([]part, len(operands)), 0
		for k, operand := range operands {
			if v := vectorOf(operand); v[0].lanes == 0 {
				in[k] = v[0]
			} else {
				in[k] = v[i]
			}
			lanes = max(lanes, in[k].lanes)
		}
		for k, p := range in {
			if p.mem != nil && p.lanes < max(lanes, 2) {
				p = p.copied() // or the instruction would read too much
			}
			in[k] = p.as(lanes)
		}
		result[i] = f(newPart(lanes), in)
	}
	return result
}

// At returns the n values at m, where n is 1, 2, 4 or a multiple of 8 or of [Lanes].
// They may be read only when used, so neither they nor m's registers may change until then.
func At(m Mem, n int) V {
	lanes := min(n, Lanes())
	return current.set.at(m, n/lanes, lanes)
}

// Load is like [At], but reads the values now.
func Load(m Mem, n int) V { return At(m, n).Held() }

// Held returns v in registers, which may be its own.
func (v V) Held() V {
	return zip(func(_ part, in []part) part { return in[0].inRegister() }, v)
}

// Store writes v to m.
func (v V) Store(m Mem) { current.set.store(m, v.Held()) }

// Broadcast returns the value at m as a uniform vector.
func Broadcast(m Mem) V { return V{current.set.broadcast(m, false)} }

// Factor is a [Broadcast] that is cheaper if it is only multiplied by.
func Factor(m Mem) V { return V{current.set.broadcast(m, true)} }

// Fill returns new registers with n copies of a uniform vector or number.
func Fill(n int, x any) V {
	v := make(V, max(1, n/Lanes()))
	for i := range v {
		v[i] = vectorOf(x)[0].as(min(n, Lanes())).copied()
	}
	return v
}

// Repeated views a uniform vector as one of n values.
func (v V) Repeated(n int) V {
	return slices.Repeat(V{v[0].inRegister().as(min(n, Lanes()))}, max(1, n/Lanes()))
}

// Len returns the number of values in v.
func (v V) Len() int { return len(v) * v[0].lanes }

// Copy returns v in new registers, which may be changed.
func (v V) Copy() V { return zip(func(_ part, in []part) part { return in[0].copied() }, v) }

// Set changes v, which is in registers, to x.
func (v V) Set(x any) {
	zip(func(_ part, in []part) part {
		current.set.move(in[0], in[1])
		return in[0]
	}, v, x)
}

// Accumulate adds x to as many of the first values of v as x has.
func (v V) Accumulate(x V) { v[:len(x)].Set(v[:len(x)].Add(x)) }

// AddProduct is like [V.Accumulate], for a·b with one rounding.
func (v V) AddProduct(a V, b any) { v[:len(a)].Set(a.MulAdd(b, v[:len(a)])) }

func binary(op vectorOp, a, b any) V {
	return zip(func(dst part, in []part) part { return current.set.binary(op, dst, in[0], in[1]) }, a, b)
}

func (v V) unary(op vectorOp) V {
	return zip(func(dst part, in []part) part { return current.set.unary(op, dst, in[0]) }, v)
}

func (v V) shift(op vectorOp, bits int) V {
	return zip(func(dst part, in []part) part {
		current.set.shift(op, dst, in[0].inRegister(), bits)
		return dst
	}, v)
}

func (v V) fused(op vectorOp, b, c any) V {
	return zip(func(dst part, in []part) part {
		current.set.fused(op, dst, in[0], in[1], in[2])
		return dst
	}, v, b, c)
}

// Select returns yes where m holds, and otherwise no.
func (m Mask) Select(yes, no any) V {
	return zip(func(dst part, in []part) part {
		current.set.choose(dst, in[0], in[1], in[2])
		return dst
	}, m, yes, no)
}

// Bits returns an integer with a bit set for each value where m holds.
func (m Mask) Bits() R {
	bits := current.set.maskBits(m)
	if m[0].lanes == 1 {
		bits.And(1)
	}
	return bits
}

// Split cuts v into vectors of n values.
func (v V) Split(n int) []V {
	for v[0].lanes > n {
		var halves V
		for _, p := range v.Held() {
			high := newPart(p.lanes / 2)
			current.set.upperHalf(high, p)
			halves = append(halves, p.as(high.lanes), high)
		}
		v = halves
	}
	return slices.Collect(slices.Chunk(v, n/v[0].lanes))
}

// Join puts vectors end to end, in as few registers as it can. They are of one
// length, 2 or more, and are a power of two in number unless they fill their registers.
func Join(vs ...V) V {
	v := slices.Concat(vs...)
	for len(v) > 1 && v[0].lanes < Lanes() {
		var joined V
		for pair := range slices.Chunk(v, 2) {
			dst := newPart(2 * pair[0].lanes)
			current.set.join(dst, pair[0].inRegister(), pair[1])
			joined = append(joined, dst)
		}
		v = joined
	}
	return v
}

// Fold combines the two halves of v until n values are left.
func (v V) Fold(n int, combine func(V, any) V) V {
	for v.Len() > n {
		halves := v.Split(v.Len() / 2)
		v = combine(halves[0], halves[1])
	}
	return v
}

// InTurns applies f to a few registers of v at a time, so that its intermediate
// results need fewer registers.
func (v V) InTurns(registers int, f func(V) V) (result V) {
	for chunk := range slices.Chunk(v, registers) {
		result = append(result, f(chunk)...)
	}
	return result
}
