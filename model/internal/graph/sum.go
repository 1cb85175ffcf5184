package graph

import (
	"cmp"
	"slices"
)

const (
	// longestUntiled is the most rows that are summed without a loop over tiles.
	longestUntiled = 64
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
	skipsRows := slices.Contains(weights, 0)

	total := Const(0)
	var varying []product
	for _, p := range split(nil, x, product{c: 1}, deepestSplit) {
		switch {
		case p.u == nil:
			total = Add(total, p.times(mass).node())
		case p.u.IsConst() && p.v == nil && !sampled:
			total = Add(total, p.factor().times(sumConstant(p.u.Values(), weights)).node())
		default:
			varying = append(varying, p)
		}
	}
	if varying == nil {
		return total
	}
	if sampled || skipsRows || n > longestUntiled && readsData(varying) {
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

// tiledSum is a sum over rows that runs as a loop over tiles. Its result is one
// number a draw, so the loop finds the derivatives along with the value, while each
// tile is in cache, and the backward pass has only to scale them.
type tiledSum struct {
	alone, withPartials *Node
	partials            []partial
}

// partial is the derivative of a tiled sum by a node outside it: c·scale·u.
type partial struct {
	of       *Node
	c        float64
	scale, u *Node
}

func (s *tiledSum) value(withGradient bool) *Node {
	if withGradient {
		return s.withPartials
	}
	return s.alone
}

// loopBuilder records the body of a loop.
type loopBuilder struct {
	rows    int
	weights []float64
	sampled bool

	inside   func(*Node) *Node // the body's copy of an outer node
	adjoints adjoints
	sinks    []*Node
	sums     map[[2]*Node]*Node
	size     int // of the loop's output
}

// share is a factor times what one sink adds up.
type share struct {
	of     *Node
	factor product
	sink   *Node
	n      int
}

func newTiledSum(terms []product, n int, weights []float64, sampled bool) *Node {
	b := &loopBuilder{
		rows: n, weights: weights, sampled: sampled, inside: rewrite(copyIntoBody), sums: map[[2]*Node]*Node{},
		adjoints: adjoints{whole: map[*Node][]product{}, tiled: true},
	}
	weight := Const(1)
	if weights != nil {
		weight = b.inside(Const(weights...))
	}
	var values, derivatives []share
	for _, p := range terms {
		sink := b.head(p)
		if sink == nil {
			sink = b.term(p, weight)
		}
		values = append(values, share{factor: p.factor(), sink: sink})
		if p.scale != nil {
			derivatives = append(derivatives, share{p.scale, product{c: p.c}, sink, 1})
		}
	}
	sum := &tiledSum{alone: total(values, b.loop(false))}
	derivatives = append(derivatives, b.differentiate()...)
	out := b.loop(true)
	sum.withPartials = total(values, out)

	x := &Node{kind: opTiledSum, n: 1, attr: sum}
	for _, d := range derivatives {
		u := Const(float64(n))
		if d.sink != nil {
			u = Slice(out, d.sink.offset, d.n)
		}
		sum.partials = append(sum.partials, partial{d.of, d.factor.c, d.factor.scale, u})
		x.args = append(x.args, d.of)
	}
	return x
}

func total(shares []share, out *Node) *Node {
	return merge(each(shares, func(s share) product { return s.factor.times(Slice(out, s.sink.offset, 1)) })).node()
}

// copyIntoBody copies the elementwise part of x, and loads the rest tile by tile.
// Nodes of one element stay outside the loop.
func copyIntoBody(x *Node, again func(*Node) *Node) *Node {
	load := func(k kind, source *Node) *Node { return &Node{kind: k, n: x.n, attr: source} }
	switch {
	case x.n == 1:
		return x
	case x.kind.elementwise():
		return x.with(each(x.args, again)...)
	case x.IsConst():
		return load(opRowData, Const(x.Values()...))
	case x.kind == opGather:
		return load(opRowGather, x)
	case x.kind == opPairDot:
		return load(opRowPairDot, x)
	case x.kind == opMatMul && x.attr.(dataProduct).cols == 1 && !x.attr.(dataProduct).transposed:
		return load(opRowMatMul, x)
	}
	return load(opRowGather, &Node{kind: opGather, n: x.n, args: []*Node{x}})
}

// source returns the outer node that a load reads or a sink mirrors, or nil.
func (x *Node) source() *Node {
	source, _ := x.attr.(*Node)
	return source
}

// sink adds a node that fills the next n elements of the loop's output.
func (b *loopBuilder) sink(k kind, n int, attr any, args ...*Node) *Node {
	x := &Node{kind: k, n: b.rows, offset: b.size, args: args, attr: attr}
	b.sinks = append(b.sinks, x)
	b.size += n
	return x
}

// sum returns the sink that adds up p's rows.
func (b *loopBuilder) sum(p product) *Node {
	if p.v == nil && p.u.kind == opMul && p.u.args[0].n > 1 && p.u.args[1].n > 1 {
		p.u, p.v = p.u.args[0], p.u.args[1]
	}
	key := [2]*Node{p.u, p.v}
	if b.sums[key] == nil {
		args := []*Node{p.u}
		if p.v != nil {
			args = append(args, p.v)
		}
		b.sums[key] = b.sink(opSinkSum, 1, nil, args...)
	}
	return b.sums[key]
}

// term returns the sink that adds up the outer product p, and seeds its adjoints.
func (b *loopBuilder) term(p product, weight *Node) *Node {
	u, seed := b.inside(p.u), p.factor().times(weight)
	rows := product{c: 1}.times(weight).times(u)
	switch {
	case p.v == nil:
		b.adjoints.send(u, seed)
		return b.sum(rows)
	case p.v == p.u:
		b.adjoints.send(u, p.factor().scaledBy(2).times(rows.rows()))
		return b.sum(rows.times(u))
	}
	v := b.inside(p.v)
	b.adjoints.send(u, seed.times(v))
	b.adjoints.send(v, seed.times(u))
	return b.sum(rows.times(v))
}

// head is like term for a product that has a fused kernel, and otherwise returns nil.
func (b *loopBuilder) head(p product) *Node {
	weights := b.weights
	if p.v != nil {
		if p.v.IsConst() {
			p.u, p.v = p.v, p.u
		}
		if !p.u.IsConst() || p.v.kind != opBernoulli {
			return nil
		}
		if weights = p.u.Values(); b.weights != nil {
			weights = Mul(p.u, Const(b.weights...)).values
		}
		p.u = p.v
	}
	x := p.u
	if x.kind != opBernoulli || x.args[0].n == 1 {
		return nil
	}
	logit := b.inside(x.args[0])
	head := b.sink(opHeadBernoulli, 1, outcomes{Broadcast(x.args[1], b.rows).Values(), weights}, logit)
	b.adjoints.send(logit, p.factor().times(head))
	return head
}

// outcomes is the data of a fused likelihood.
type outcomes struct{ y, weights []float64 }

// differentiate runs the adjoints back through the body, and adds the sinks that
// carry them out of the loop.
func (b *loopBuilder) differentiate() []share {
	var outer []*Node
	order := postorder(b.sinks, func(x *Node) bool {
		if x.n == 1 && !x.IsConst() {
			outer = append(outer, x)
		}
		return x.n == 1
	})
	b.adjoints.propagate(order)

	var shares []share
	for _, x := range outer {
		for _, p := range b.adjoints.whole[x] {
			s := share{of: x, factor: p.factor(), n: 1}
			if p.u != nil {
				s.sink = b.sum(p)
			}
			shares = append(shares, s)
		}
		delete(b.adjoints.whole, x)
	}
	sinks := map[kind][]kind{
		opRowGather: {opSinkGather}, opRowMatMul: {opSinkMatMul}, opRowPairDot: {opSinkPairLeft, opSinkPairRight},
	}
	for _, x := range order {
		if sinks[x.kind] == nil {
			continue
		}
		p := b.adjoints.total(x)
		if p.c == 0 {
			continue
		}
		rows := p.rows()
		if rows == nil {
			rows = b.inside(Broadcast(Const(1), b.rows))
		}
		for i, arg := range x.source().args {
			shares = append(shares, share{arg, p.factor(), b.sink(sinks[x.kind][i], arg.n, x.source(), rows), arg.n})
		}
	}
	return shares
}

// loop returns the node that runs the sinks so far.
func (b *loopBuilder) loop(withGradient bool) *Node {
	l := &loop{
		rows: b.rows, sampled: b.sampled, withGradient: withGradient, inputs: map[*Node]int{},
		body: newPlan(b.sinks, planOptions{tiled: true}),
	}
	if slices.Contains(b.weights, 0) {
		l.weights = b.weights
	}
	x := &Node{kind: opLoop, n: b.size, attr: l}
	for _, in := range l.body.instructions {
		var needs []*Node
		if source := in.node.source(); source != nil {
			needs = source.args
		} else if in.node.n == 1 && !in.node.IsConst() {
			needs = []*Node{in.node}
		}
		for _, outer := range needs {
			if _, ok := l.inputs[outer]; !ok {
				l.inputs[outer] = len(x.args)
				x.args = append(x.args, outer)
			}
		}
	}
	return x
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
