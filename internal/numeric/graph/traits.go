package graph

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/simd"
)

// traits is what the way a node was made shows about its elements.
//
// Their main use is to keep exact zeros out of the chain rule. A dose of 0 in (dose/k)^h,
// or a distance of 0 under a square root, makes a step's derivative infinite although
// the element does not depend on the parameters at all, and 0·∞ would be NaN. The steps
// where that can happen are marked as singular, and only those pay for dropping such a
// derivative.
type traits uint8

const (
	nonNegative traits = 1 << iota // every element is 0 or more
	positive                       // every element is above 0, underflow aside
	unit                           // every element is from 0 to 1

	// pinned means that an element may stay at one value while the parameters move. Of
	// a constant, it means that an element is 0, which pins a product.
	pinned
	infinite // a pinned element may be infinite
	singular // the node's own derivative may not be finite at a pinned element

	ranges  = nonNegative | positive | unit
	hazards = pinned | infinite
)

// NonNegative reports whether the way that x was made shows that it is never negative.
func NonNegative(x *Node) bool { return x.has(nonNegative) }

// IsProbability reports whether the way that x was made shows that it is from 0 to 1.
func IsProbability(x *Node) bool { return x.has(unit) }

func (x *Node) has(t traits) bool { return x.allTraits()&t == t }

// allTraits reads those of a constant from its values, which a large matrix of data is
// spared as long as it is only multiplied.
func (x *Node) allTraits() traits {
	if !x.IsConst() {
		return x.traits
	}
	t := ranges
	for _, c := range x.Values() {
		switch {
		case c == 0:
			t = t&^positive | pinned
		case c < 0:
			t &^= ranges
		case c > 1:
			t &^= unit
		}
		if math.IsInf(c, 0) {
			t |= hazards
		}
	}
	return t
}

// elementwiseTraits returns the traits of the elementwise x.
func (x *Node) elementwiseTraits() traits {
	first, last := x.args[0], x.args[len(x.args)-1]
	a := first.allTraits()
	b := a
	if last != first {
		b = last.allTraits()
	}
	either, both := a|b, a&b
	if len(x.args) > 2 {
		either |= x.args[1].allTraits()
	}
	t := either & hazards
	if t&infinite != 0 {
		t |= singular
	}
	// pole adds what follows if the operation is infinite where an argument is 0.
	pole := func(arg traits) {
		if arg&(pinned|positive) == pinned {
			t |= singular | infinite
		}
	}
	// A sum with a term that moves is not pinned, unless the other term can cancel it.
	moves := t&infinite == 0 && (!first.IsConst() && a&pinned == 0 || !last.IsConst() && b&pinned == 0)

	switch x.kind {
	case opAdd:
		if both&nonNegative != 0 {
			t |= either & (nonNegative | positive)
		}
		if moves {
			t &^= pinned
		}
	case opSub:
		if !first.IsConst() && !last.IsConst() {
			t |= pinned
		} else if moves {
			t &^= pinned
		}
	case opMul:
		if t |= both & ranges; first == last {
			t |= nonNegative
		}
	case opDiv:
		t |= both & (nonNegative | positive)
		pole(b)
	case opMax:
		t |= pinned | either&(nonNegative|positive)
	case opLess:
		return pinned | nonNegative | unit
	case opDetach:
		return 0
	case opSqrt:
		pole(a)
		t = t&^infinite | a&(infinite|ranges) | nonNegative
	case opLog:
		pole(a)
	case opLog1p:
		if a&nonNegative == 0 {
			pole(a)
		}
	case opExp, opSoftplus:
		t |= nonNegative | positive
		if f := first.function(); x.kind == opExp && f != nil && f.logProbability {
			t |= unit
		}
	case opLogistic:
		t = t&^infinite | ranges
	case opLogAddExp:
		if both&infinite == 0 {
			t &= pinned
		}
	case opApply:
		if f := x.function(); f == &power && b&nonNegative != 0 {
			pole(a)
			t = t&^infinite | either&infinite | a&(nonNegative|positive)
		} else if !f.entire {
			pole(either & pinned)
		}
	}
	if either&infinite != 0 {
		t &^= positive
	}
	return t
}

// inherit gives the new node x the hazards of its arguments, and those of their ranges
// that it keeps.
func (x *Node) inherit(kept traits) *Node {
	x.traits |= kept
	for _, arg := range x.args {
		t := arg.allTraits()
		if arg.IsConst() && x.kind == opConcat {
			t |= pinned
		}
		x.traits = x.traits&(t|^ranges) | t&hazards
	}
	return x
}

// hasZeroRow reports whether a product of m with a vector has an element that is always 0.
func hasZeroRow(m simd.Matrix) bool {
	for i := range m.Rows {
		if !slices.ContainsFunc(m.Data[i*m.Stride:][:m.Cols], func(c float64) bool { return c != 0 }) {
			return true
		}
	}
	return false
}
