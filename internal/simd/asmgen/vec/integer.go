package vec

import "fmt"

// R is a general register, which holds an integer or a pointer. Its arithmetic works
// in place, takes an int or another R, and returns the receiver.
type R struct{ *register }

// Mem is an address: that of an argument, of a local, or base + 8·(index + offset).
type Mem struct {
	symbol      string
	base, index R
	offset      int
}

// An integerOp is an operation on general registers.
type integerOp int

const (
	setInt integerOp = iota
	addInt
	subInt // sets the flags
	mulInt
	andInt
	orInt
	shiftIntLeft
	shiftIntRight
)

type integerMachine interface {
	integer(op integerOp, dst R, src any)
	address(dst R, m Mem)
	loadInt32(dst, base, index R)
	compareInts(a R, b any)
	jump(when relation, to Label) *instruction
	prefetch(m Mem, level int)
}

func newR() R { return R{&register{class: generalClass}} }

func (r R) apply(op integerOp, src any) R {
	current.set.integer(op, r, src)
	return r
}

// Integer returns a new register that holds n.
func Integer(n int) R { return newR().Set(n) }

// Copy returns a new register with the value of r.
func (r R) Copy() R { return newR().Set(r) }

// Set gives r the value x.
func (r R) Set(x any) R { return r.apply(setInt, x) }

// Add adds x.
func (r R) Add(x any) R { return r.apply(addInt, x) }

// Sub subtracts x.
func (r R) Sub(x any) R { return r.apply(subInt, x) }

// Mul multiplies by x.
func (r R) Mul(x any) R { return r.apply(mulInt, x) }

// And keeps the bits that x has.
func (r R) And(x any) R { return r.apply(andInt, x) }

// Or sets the bits that x has.
func (r R) Or(x any) R { return r.apply(orInt, x) }

// ShiftLeft multiplies by 2^bits.
func (r R) ShiftLeft(bits int) R { return r.apply(shiftIntLeft, bits) }

// ShiftRight divides an unsigned number by 2^bits.
func (r R) ShiftRight(bits int) R { return r.apply(shiftIntRight, bits) }

// Advance moves a pointer on by some words.
func (r R) Advance(words any) R {
	if n, ok := words.(int); ok {
		return r.Add(8 * n)
	}
	current.set.address(r, r.At(words))
	return r
}

// At addresses the word that lies some words, an int or an R, past the pointer r.
func (r R) At(words any) Mem {
	if n, ok := words.(int); ok {
		return Mem{base: r, offset: n}
	}
	return Mem{base: r, index: words.(R)}
}

// Plus returns the address some words further on.
func (m Mem) Plus(words int) Mem {
	m.offset += words
	return m
}

// Pointer returns a new register that holds the address.
func (m Mem) Pointer() R {
	r := newR()
	current.set.address(r, m)
	return r
}

// LoadInt returns a new register with the word at m.
func LoadInt(m Mem) R {
	r := newR()
	current.set.restore(r.register, m)
	return r
}

// LoadInt32 returns a new register with element index of the []int32 at base.
func LoadInt32(base, index R) R {
	r := newR()
	current.set.loadInt32(r, base, index)
	return r
}

// Store writes r to m.
func (r R) Store(m Mem) { current.set.save(m, r.register) }

// Prefetch asks for the cache line at m, which need not be readable.
func Prefetch(m Mem) { current.set.prefetch(m, 1) }

// PrefetchFar is like [Prefetch], but brings the line only as far as the L2 cache.
func PrefetchFar(m Mem) { current.set.prefetch(m, 2) }

// A relation between signed integers is negated by flipping its lowest bit.
type relation int

const (
	less relation = iota
	notLess
	equal
	notEqual
	always
)

// A Condition is a comparison that is made each time it is used.
type Condition struct {
	a        R
	b        any
	relation relation
}

// Below is the condition r < x.
func (r R) Below(x any) Condition { return Condition{r, x, less} }

// Is is the condition r = x.
func (r R) Is(x any) Condition { return Condition{r, x, equal} }

// Not returns the opposite condition.
func (c Condition) Not() Condition {
	c.relation ^= 1
	return c
}

// A Label names a place in a routine.
type Label string

// NewLabel returns a label that the routine uses nowhere else.
func NewLabel(name string) Label {
	current.labels++
	return Label(fmt.Sprint(name, current.labels))
}

// Place puts the label before the next instruction.
func (l Label) Place() { emit(nil, nil).label = l }

// Jump goes to the label.
func (l Label) Jump() { l.jumpOn(always) }

// JumpIf goes to the label if c holds.
func (l Label) JumpIf(c Condition) {
	current.set.compareInts(c.a, c.b)
	l.jumpOn(c.relation)
}

func (l Label) jumpOn(flags relation) {
	in := current.set.jump(flags, l)
	in.jump, in.always = l, flags == always
}

// If emits body for when c holds.
func If(c Condition, body func()) {
	skip := NewLabel("skip")
	skip.JumpIf(c.Not())
	body()
	skip.Place()
}

// IfElse emits one of two alternatives.
func IfElse(c Condition, then, otherwise func()) {
	end := NewLabel("end")
	If(c, func() {
		then()
		end.Jump()
	})
	otherwise()
	end.Place()
}

func loop(body func(again Label)) {
	again := NewLabel("loop")
	again.Place()
	current.loopDepth++
	body(again)
	current.loopDepth--
}

// Do emits body once, and again for as long as c holds.
func Do(body func(), c Condition) {
	loop(func(again Label) {
		body()
		again.JumpIf(c)
	})
}

// While emits body for as long as count is at least step, which it takes off count
// before each pass.
func While(count R, step int, body func()) {
	done := NewLabel("done")
	count.Sub(step)
	done.jumpOn(less)
	loop(func(again Label) {
		body()
		count.Sub(step)
		again.jumpOn(notLess)
	})
	done.Place()
	count.Add(step)
}

// Repeat emits body count times, and uses up count, which must be positive.
func Repeat(count R, body func()) {
	loop(func(again Label) {
		body()
		count.Sub(1)
		again.jumpOn(notEqual)
	})
}
