package graph

import (
	"cmp"
	"slices"
)

const (
	// longestUntiled is the most rows that are summed without a loop over tiles.
	longestUntiled = 32
	// deepestSplit bounds how far a sum is split into terms, since a node that is
	// shared along many paths is met once on each.
	deepestSplit = 6
)

// Sum returns the sum of x's elements.
func Sum(x *Node) *Node { return SumRows(x, x.n, nil, false) }

// SumRows returns the weighted sum of x over n rows. Nil weights are ones, and a
// row of weight zero is never computed. If sampled, the sum is estimated from the
// rows that are given to [Program.Run].
func SumRows(x *Node, n int, weights []float64, sampled bool) *Node {
	weight, mass := Const(1), Const(float64(n))
	if weights != nil {
		weight = Const(weights...)
		mass = reduce(weight, nil)
	}
	if n == 1 {
		if weight.Is(0) {
			return weight
		}
		return Mul(weight, x)
	}
	if sampled && weights != nil {
		mass = newTiledSum([]product{{c: 1, u: weight}}, n, nil, true)
	}

	total := Const(0)
	var varying []product
	for _, p := range split(nil, x, product{c: 1}, deepestSplit) {
		switch {
		case p.u == nil:
			total = Add(total, p.times(mass).node())
		case p.u.IsConst() && p.v == nil && !sampled:
			total = Add(total, p.factor().times(sumConstant(p.u.Values(), weights)).node())
		default:
			var squares *Node
			if p.u == p.v && !sampled {
				squares = condensedSquares(p.u, n, weights)
			}
			if squares != nil {
				total = Add(total, p.factor().times(squares).node())
			} else {
				varying = append(varying, p)
			}
		}
	}
	if varying == nil {
		return total
	}
	if !sampled {
		if varying, n, weights = arrange(varying, n, weights); weights != nil {
			weight = Const(weights...)
		}
	}
	if sampled || slices.Contains(weights, 0) || n > longestUntiled && readsData(varying) {
		return Add(total, newTiledSum(varying, n, weights, sampled))
	}
	for _, p := range varying {
		total = Add(total, p.times(weight).summed(n).node())
	}
	return total
}

func sumConstant(values, weights []float64) *Node {
	var sum, lost float64 // Kahan's summation
	for i, x := range values {
		if weights != nil {
			if weights[i] == 0 {
				continue
			}
			x *= weights[i]
		}
		next := sum + (x - lost)
		if lost = (next - sum) - (x - lost); lost != lost {
			lost = 0
		}
		sum = next
	}
	return Const(sum)
}

// split appends the terms of x, each times p, which has no rows of its own.
func split(terms []product, x *Node, p product, depth int) []product {
	if x.n == 1 || depth == 0 {
		return append(terms, p.times(x))
	}
	switch x.kind {
	case opAdd:
		return split(split(terms, x.args[0], p, depth-1), x.args[1], p, depth-1)
	case opSub:
		return split(split(terms, x.args[0], p, depth-1), x.args[1], p.scaledBy(-1), depth-1)
	case opMul:
		for i, arg := range x.args {
			if arg.n == 1 {
				return split(terms, x.args[1-i], p.times(arg), depth-1)
			}
		}
		return append(terms, p.times(x.args[0]).times(x.args[1]))
	}
	return append(terms, p.times(x))
}

// readsData reports whether the terms have rows that are stored nowhere as lanes,
// so that tiles save memory.
func readsData(terms []product) bool {
	found := false
	postorder(factors(terms), func(x *Node) bool {
		found = found || x.n > 1 && (x.IsConst() || x.kind == opGather || x.kind == opMatMul || x.kind == opPairDot)
		return found || x.n == 1 || !x.kind.elementwise()
	})
	return found
}

func factors(terms []product) []*Node {
	var nodes []*Node
	for _, p := range terms {
		nodes = append(nodes, p.u, cmp.Or(p.v, p.u))
	}
	return nodes
}

// Total returns the sum of nodes of one element, with their constants gathered into one.
func Total(terms []*Node) *Node {
	var constant float64
	sum := Const(0)
	var add func(x *Node, depth int)
	add = func(x *Node, depth int) {
		if c, ok := x.Number(); ok {
			constant += c
		} else if x.kind == opAdd && depth > 0 {
			add(x.args[0], depth-1)
			add(x.args[1], depth-1)
		} else {
			sum = Add(sum, x)
		}
	}
	for _, x := range terms {
		add(x, deepestSplit)
	}
	return Shift(constant, sum)
}
