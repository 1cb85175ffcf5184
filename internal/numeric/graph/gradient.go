package graph

import (
	"cmp"
	"slices"
)

// product is c·scale·u·v, where scale has one element, u and v have many, and nil
// stands for one. Adjoints travel in this form so that a factor common to all rows
// is applied once, after the rows are summed. The zero value is zero.
type product struct {
	c           float64
	scale, u, v *Node
}

func (p product) scaledBy(c float64) product {
	p.c *= c
	return p
}

func (p product) times(x *Node) product {
	if c, ok := x.Number(); ok {
		return p.scaledBy(c)
	}
	switch {
	case x.n == 1:
		p.scale = mulOrNil(p.scale, x)
	case p.u == nil:
		p.u = x
	default:
		p.u, p.v = p.rows(), x
	}
	return p
}

func mulOrNil(a, b *Node) *Node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return Mul(a, b)
}

// rows returns u·v, or nil.
func (p product) rows() *Node { return mulOrNil(p.u, p.v) }

// factor returns p without u and v.
func (p product) factor() product { return product{c: p.c, scale: p.scale} }

// node multiplies p out.
func (p product) node() *Node {
	factor := Const(p.c)
	if p.scale != nil {
		factor = Mul(factor, p.scale)
	}
	return mulOrNil(factor, p.rows())
}

// summed returns the sum of p over n elements.
func (p product) summed(n int) product {
	if p.u == nil {
		return p.scaledBy(float64(n))
	}
	return p.factor().times(reduce(p.u, p.v))
}

// reduce returns the sum of u·v, where v may be nil.
func reduce(u, v *Node) *Node {
	args := []*Node{u}
	if v != nil {
		args = append(args, v)
	}
	return folded(&Node{kind: opReduce, n: 1, args: args})
}

// merge returns the sum of the products, keeping outside what they have in common.
func merge(terms []product) product {
	if len(terms) == 1 {
		return terms[0]
	}
	common := terms[0].factor()
	for _, p := range terms {
		if p.scale != common.scale {
			common.scale = nil
		}
	}
	if slices.ContainsFunc(terms, func(p product) bool { return p.c != common.c && p.c != -common.c }) {
		common.c = 1
	}
	total := Const(0)
	for _, p := range terms {
		if p.c /= common.c; common.scale != nil {
			p.scale = nil
		}
		if p.c == -1 {
			total = Sub(total, p.scaledBy(-1).node())
		} else {
			total = Add(total, p.node())
		}
	}
	return common.times(total)
}

// piece is a contribution to part of an adjoint: the places in index, or else
// those from offset on.
type piece struct {
	value  *Node
	offset int
	index  []int
}

// assemble returns the sum of the pieces, as n elements.
func assemble(pieces []piece, n int) *Node {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	var parts []*Node
	end := 0
	for _, p := range pieces {
		if p.index != nil || p.offset < end {
			return &Node{kind: opScatter, n: n, args: each(pieces, func(p piece) *Node { return p.value }), attr: pieces}
		}
		if p.offset > end {
			parts = append(parts, Const(make([]float64, p.offset-end)...))
		}
		parts = append(parts, p.value)
		end = p.offset + p.value.n
	}
	if end < n {
		parts = append(parts, Const(make([]float64, n-end)...))
	}
	return Concat(parts...)
}

// differentiated is one number a draw whose derivatives are found along with it, if they
// are wanted. The backward pass has only to scale them.
type differentiated struct {
	alone, withPartials *Node
	partials            []partial
	// terms are what is summed over the rows, with weights that are not negative.
	terms []product
}

// partial is a derivative by a node: c·scale·u.
type partial struct {
	of       *Node
	c        float64
	scale, u *Node
}

func (s *differentiated) value(withGradient bool) *Node {
	if withGradient {
		return s.withPartials
	}
	return s.alone
}

// adjoints gathers what each node's users send back to it.
type adjoints struct {
	whole  map[*Node][]product
	pieces map[*Node][]piece
	// gated holds the nodes beneath a gate, whose elements may count for nothing.
	gated map[*Node]bool
	// tiled leaves what a broadcast node is sent for the loop to sum.
	tiled bool
}

func newAdjoints(tiled bool) adjoints {
	return adjoints{whole: map[*Node][]product{}, pieces: map[*Node][]piece{}, gated: map[*Node]bool{}, tiled: tiled}
}

func (a *adjoints) send(to *Node, p product) {
	if p.c != 0 && !to.IsConst() {
		a.whole[to] = append(a.whole[to], p)
	}
}

// total returns the adjoint of x, once all its users have been visited.
func (a *adjoints) total(x *Node) product {
	terms := a.whole[x]
	if pieces := a.pieces[x]; pieces != nil {
		terms = append(terms, product{c: 1}.times(assemble(pieces, x.n)))
	}
	if terms == nil {
		return product{}
	}
	return merge(terms)
}

// propagate visits the nodes in reverse, sending each one's adjoint to its arguments.
func (a *adjoints) propagate(order []*Node) {
	for _, x := range slices.Backward(order) {
		if len(x.args) == 0 {
			continue
		}
		switch p := a.total(x); {
		case p.c == 0:
		case x.kind.elementwise():
			a.backElementwise(x, p)
		default:
			a.back(x, p)
		}
	}
}

func (a *adjoints) backElementwise(x *Node, p product) {
	// An infinite derivative of an element that is pinned, or that counts for nothing, is dropped.
	args, guarded := x.args, x.has(singular) || a.gated[x]
	if x.kind == opMul && args[0] == args[1] {
		args, p = args[:1], p.scaledBy(2)
	}
	for i, arg := range args {
		if arg.IsConst() || arg.kind == opRowData {
			continue
		}
		c, factors := x.derivative(i)
		q := p.scaledBy(c)
		for _, factor := range factors {
			if guarded && (factor.kind != opRowData || factor.has(infinite)) {
				factor = finitePart.apply(factor)
			}
			q = q.times(factor)
		}
		if (a.gated[x] || x.function() == &gate) && arg.n == x.n {
			a.gated[arg] = true
		}
		if arg.n < x.n && !a.tiled {
			q = q.summed(x.n)
		}
		a.send(arg, q)
	}
}

func (a *adjoints) back(x *Node, p product) {
	arg := x.args[0]
	// The remaining operations are linear in their adjoint, so its factor stays outside.
	rows := func() *Node { return Broadcast(cmp.Or(p.rows(), Const(1)), x.n) }
	switch x.kind {
	case opSlice, opGather:
		a.pieces[arg] = append(a.pieces[arg], piece{Broadcast(p.node(), x.n), x.offset, x.index})
	case opConcat:
		all := p.node()
		for i, part := range x.args {
			if all.n == 1 {
				a.send(part, p)
			} else {
				a.send(part, product{c: 1}.times(Slice(all, x.index[i], part.n)))
			}
		}
	case opReduce:
		switch {
		case len(x.args) == 1:
			a.send(arg, p)
		case arg == x.args[1]:
			a.send(arg, p.scaledBy(2).times(arg))
		default:
			a.send(arg, p.times(x.args[1]))
			a.send(x.args[1], p.times(arg))
		}
	case opCumSum:
		a.send(arg, p.factor().times(folded(&Node{kind: opCumSumBack, n: x.n, args: []*Node{rows()}})))
	case opLogSumExp:
		a.send(arg, p.times(Exp(Sub(arg, x))))
	case opDifferentiated:
		for _, d := range x.attr.(*differentiated).partials {
			q := p.scaledBy(d.c).times(d.u)
			if d.scale != nil {
				q = q.times(d.scale)
			}
			a.send(d.of, q)
		}
	case opCustom:
		all := &Node{kind: opCustomAdjoint, args: append([]*Node{rows(), x}, x.args...), attr: x.attr}
		for _, arg := range x.args {
			all.n += arg.n
		}
		offset := 0
		for _, arg := range x.args {
			a.send(arg, p.factor().times(Slice(all, offset, arg.n)))
			offset += arg.n
		}
	default:
		adjoint := rows()
		for i, arg := range x.args {
			if !arg.IsConst() {
				a.send(arg, p.factor().times(x.linearAdjoint(adjoint, i)))
			}
		}
	}
}

// gradient returns the derivative of y, which has one element, by each element of the inputs.
func gradient(y *Node, inputs []*Node) *Node {
	a := newAdjoints(false)
	a.send(y, product{c: 1})
	a.propagate(postorder([]*Node{y}, (*Node).IsConst))
	return Concat(each(inputs, func(x *Node) *Node { return Broadcast(a.total(x).node(), x.n) })...)
}
