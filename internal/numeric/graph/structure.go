package graph

import (
	"slices"

	"github.com/boostvi/boostvi/internal/simd"
)

// Slice returns n elements of x from offset. It costs nothing to run.
func Slice(x *Node, offset, n int) *Node {
	switch {
	case n == x.n:
		return x
	case x.IsConst() && x.values != nil:
		return Const(x.values[offset:][:n]...)
	case x.IsConst():
		if m := x.attr.(simd.Matrix); offset%m.Cols == 0 && n%m.Cols == 0 {
			return ConstMatrix(rowRange(m, offset/m.Cols, n/m.Cols))
		}
		return Gather(x, Indices(n, func(i int) int { return offset + i }))
	case x.kind == opSlice:
		return Slice(x.args[0], x.offset+offset, n)
	case x.kind == opConcat:
		i, exact := slices.BinarySearch(x.index, offset)
		if !exact {
			i--
		}
		if offset+n <= x.index[i]+x.args[i].n {
			return Slice(x.args[i], offset-x.index[i], n)
		}
	}
	return (&Node{kind: opSlice, n: n, offset: offset, args: []*Node{x}}).inherit(ranges)
}

// Gather returns the elements of x at index, which it keeps.
func Gather(x *Node, index []int) *Node {
	switch {
	case x.IsConst():
		return Const(each(index, x.At)...)
	case consecutive(index):
		return Slice(x, index[0], len(index))
	case x.kind == opGather:
		return Gather(x.args[0], each(index, func(i int) int { return x.index[i] }))
	}
	return (&Node{kind: opGather, n: len(index), index: index, args: []*Node{x}}).inherit(ranges)
}

func consecutive(index []int) bool {
	for i, k := range index {
		if k != index[0]+i {
			return false
		}
	}
	return true
}

// Ramp returns the constant first, first + step, ..., of n elements.
func Ramp(n int, first, step float64) *Node {
	values := make([]float64, n)
	for i := range values {
		values[i] = first + step*float64(i)
	}
	return Const(values...)
}

// Broadcast returns x with n elements, repeating it if it has one.
func Broadcast(x *Node, n int) *Node {
	if x.n == n {
		return x
	}
	return Gather(x, make([]int, n))
}

// Transpose returns the transpose of x, a matrix of the given shape.
func Transpose(x *Node, rows, cols int) *Node {
	if rows == 1 || cols == 1 {
		return x
	}
	return Gather(x, Indices(x.n, func(i int) int { return i%rows*cols + i/rows }))
}

// Select returns what Gather does, but computes only the elements at index where it
// can see how. That suits an x which has no other use.
func Select(x *Node, index []int) *Node { return Broadcast(selector(index, false)(x), len(index)) }

// selector returns a function that is [Select] without the broadcasting, and selects each
// node once. It copies rows of a dense matrix of data only if it is told to.
func selector(index []int, copyRows bool) func(*Node) *Node {
	return rewrite(func(x *Node, again func(*Node) *Node) *Node {
		switch {
		case x.n == 1:
			return x
		case x.kind.elementwise():
			return elementwise(x.with(), each(x.args, again)...)
		case x.kind == opMatMul:
			return selectFromMatMul(x, index, copyRows)
		case x.kind == opProduct:
			return selectFromProduct(x, index)
		case x.kind == opPairDot:
			p := x.attr.(simd.Pairs)
			left, right := p.Left, p.Right
			p.Left = each(index, func(i int) int { return left[i] })
			p.Right = each(index, func(i int) int { return right[i] })
			return &Node{kind: opPairDot, traits: x.traits, n: len(index), args: x.args, attr: p}
		}
		return Gather(x, index)
	})
}

// Concat returns the elements of its arguments, end to end.
func Concat(parts ...*Node) *Node {
	if len(parts) == 1 {
		return parts[0]
	}
	if allConst(parts) {
		return Const(slices.Concat(each(parts, (*Node).Values)...)...)
	}
	x := &Node{kind: opConcat, args: parts, index: make([]int, len(parts))}
	for i, part := range parts {
		x.index[i] = x.n
		x.n += part.n
	}
	return x.inherit(ranges)
}

// CumSum returns the running totals of x.
func CumSum(x *Node) *Node {
	if x.n == 1 {
		return x
	}
	return folded(&Node{kind: opCumSum, traits: x.allTraits() & (nonNegative | positive), n: x.n, args: []*Node{x}})
}

// LogSumExp returns the log of the sum of the exponentials of x's elements.
func LogSumExp(x *Node) *Node {
	if x.n == 1 {
		return x
	}
	return folded(&Node{kind: opLogSumExp, n: 1, args: []*Node{x}})
}
