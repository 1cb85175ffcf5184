package graph

// curvature is what the rules of convex calculus show of every element of a node, as a function of the draw.
type curvature uint8

const (
	unknown curvature = iota
	convex
	concave
	linear = convex | concave
)

func (c curvature) negated() curvature { return c&convex<<1 | c&concave>>1 }

// ifLinear returns result for a function of arguments that are linear, and is otherwise unknown.
func (c curvature) ifLinear(result curvature) curvature {
	if c != linear {
		return unknown
	}
	return result
}

// Concave reports whether the way that the nodes were made proves that every element of each is a
// concave function of the draw. A log density that is a sum of such terms has one mode.
func Concave(nodes ...*Node) bool {
	known := curvatures{}
	for _, x := range nodes {
		if known.of(x)&concave == 0 {
			return false
		}
	}
	return true
}

type curvatures map[*Node]curvature

func (known curvatures) of(x *Node) curvature {
	if x.IsConst() || x.kind == opInput {
		return linear
	}
	c, ok := known[x]
	if !ok {
		c = known.derive(x)
		known[x] = c
	}
	return c
}

// shared returns the curvature that all of x's arguments have.
func (known curvatures) shared(x *Node) curvature {
	c := linear
	for i := 0; i < len(x.args) && c != unknown; i++ {
		c &= known.of(x.args[i])
	}
	return c
}

func (known curvatures) derive(x *Node) curvature {
	switch f := x.function(); {
	case x.kind == opMul, x.kind == opReduce && len(x.args) == 2, f == &gate:
		return known.ofProduct(x.args[0], x.args[1])
	case f == &expm1: // convex and rising
		return known.shared(x) & convex
	case f == &logNormalCDF, f == &logCloglog: // concave and rising
		return known.shared(x) & concave
	case f == &expTail:
		return known.shared(x).ifLinear(convex)
	}
	switch x.kind {
	case opAdd, opSlice, opGather, opConcat, opReduce, opCumSum:
		return known.shared(x)
	case opSub:
		return known.of(x.args[0]) & known.of(x.args[1]).negated()
	case opExp, opSoftplus, opLogAddExp, opLogSumExp, opMax: // convex and rising
		return known.shared(x) & convex
	case opBernoulli:
		return known.shared(x).ifLinear(concave)
	case opMatMul:
		return known.shared(x).ifLinear(linear)
	case opDifferentiated:
		return known.ofTerms(x.attr.(*differentiated).terms)
	}
	return unknown
}

// ofTerms is the curvature of a sum over rows. A function from outside the package shows no terms.
func (known curvatures) ofTerms(terms []product) curvature {
	if len(terms) == 0 {
		return unknown
	}
	c := linear
	for _, p := range terms {
		c &= known.of(p.node())
	}
	return c
}

func (known curvatures) ofProduct(a, b *Node) curvature {
	if b.IsConst() {
		a, b = b, a
	}
	if a == b && a.has(nonNegative) {
		return known.of(a) & convex
	} else if a == b {
		return known.of(a).ifLinear(convex)
	} else if !a.IsConst() {
		return unknown
	}
	ofB, c := known.of(b), linear
	if ofB == linear || ofB == unknown {
		return ofB
	}
	for _, factor := range a.Values() {
		switch {
		case factor > 0:
			c &= ofB
		case factor < 0:
			c &= ofB.negated()
		}
	}
	return c
}
