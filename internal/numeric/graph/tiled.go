package graph

import "slices"

// loopBuilder records the body of a loop.
type loopBuilder struct {
	rows    int
	weights []float64
	sampled bool

	inside      func(*Node) *Node // the body's copy of an outer node
	adjoints    adjoints
	sinks       []*Node
	terms       []*Node // of the sum, which a sink may read only through their factors
	derivatives []share
	sums        map[[2]*Node]*Node
	size        int // of the loop's output
}

// share is a factor times what one sink adds up.
type share struct {
	of     *Node
	factor product
	sink   *Node
	n      int
}

// newTiledSum returns a sum over rows that runs as a loop over tiles. The loop finds the
// derivatives along with the value, while each tile is in cache.
func newTiledSum(terms []product, n int, weights []float64, sampled bool) *Node {
	b := &loopBuilder{
		rows: n, weights: weights, sampled: sampled, inside: rewrite(copyIntoBody), sums: map[[2]*Node]*Node{},
		adjoints: newAdjoints(true),
	}
	weight := Const(1)
	if weights != nil {
		weight = b.inside(Const(weights...))
	}
	var values []share
	for _, p := range terms {
		sink := b.fuse(p)
		if sink == nil {
			sink = b.term(p, weight)
		}
		values = append(values, share{factor: p.factor(), sink: sink})
		if p.scale != nil {
			b.derivatives = append(b.derivatives, share{p.scale, product{c: p.c}, sink, 1})
		}
	}
	sum := &differentiated{terms: terms, alone: total(values, b.loop(false))}
	b.differentiate()
	out := b.loop(true)
	sum.withPartials = total(values, out)

	x := &Node{kind: opDifferentiated, n: 1, attr: sum}
	for _, factor := range factors(terms) {
		x.traits |= factor.allTraits() & hazards
	}
	for _, d := range b.derivatives {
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
	load := func(k kind, source *Node) *Node { return &Node{kind: k, traits: x.allTraits(), n: x.n, attr: source} }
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
	b.terms = append(b.terms, u)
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

// differentiate runs the adjoints back through the body, and adds the sinks that
// carry them out of the loop.
func (b *loopBuilder) differentiate() {
	var outer []*Node
	order := postorder(slices.Concat(b.sinks, b.terms), func(x *Node) bool {
		if x.n == 1 && !x.IsConst() {
			outer = append(outer, x)
		}
		return x.n == 1
	})
	b.adjoints.propagate(order)

	for _, x := range outer {
		for _, p := range b.adjoints.whole[x] {
			s := share{of: x, factor: p.factor(), n: 1}
			if p.u != nil {
				s.sink = b.sum(p)
			}
			b.derivatives = append(b.derivatives, s)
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
			b.derivatives = append(b.derivatives, share{arg, p.factor(), b.sink(sinks[x.kind][i], arg.n, x.source(), rows), arg.n})
		}
	}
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
