package graph

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// A sum of squares of rows that are linear in a few parameters b, as the residuals of a
// normal regression are, needs no more rows than there are parameters:
//
//	Σ w·(X·b + c)² = |R·[b; 1]|²,  where √w·[X c] = Q·R.
//
// Householder's R is exact for data that differ from the given ones by rounding, however
// collinear they are. The normal equations would lose twice the digits.

const (
	// mostCondensed bounds the columns, since R costs as much as one pass over the data for each.
	mostCondensed = 200
	// leastCondensing is the factor by which R must shorten the sum.
	leastCondensing = 4
)

// linearTerm is factor·scale[i]·(data[i]·coefficients) in row i. A nil scale stands for ones, as does
// data without Data. Nil coefficients mark a term of the constant c.
type linearTerm struct {
	factor       float64
	scale        []float64
	data         simd.Matrix
	coefficients *Node
}

// linearTerms appends the terms of x times t's factor and scale, or returns false if x is not linear.
func linearTerms(terms []linearTerm, x *Node, t linearTerm, depth int) (_ []linearTerm, ok bool) {
	t.data = simd.Matrix{Cols: 1}
	switch p, _ := x.attr.(dataProduct); {
	case x.IsConst():
		return append(terms, t.times(x)), true
	case x.n == 1:
		t.coefficients = x
		return append(terms, t), true
	case x.kind == opMatMul && p.cols == 1 && !p.transposed && p.sparse == nil:
		t.data, t.coefficients = p.data, x.args[0]
		return append(terms, t), true
	case depth == 0:
	case x.kind == opAdd || x.kind == opSub:
		if terms, ok = linearTerms(terms, x.args[0], t, depth-1); ok {
			if x.kind == opSub {
				t.factor = -t.factor
			}
			return linearTerms(terms, x.args[1], t, depth-1)
		}
	case x.kind == opMul:
		if side := slices.IndexFunc(x.args, (*Node).IsConst); side >= 0 {
			return linearTerms(terms, x.args[1-side], t.times(x.args[side]), depth-1)
		}
	}
	return nil, false
}

func (t linearTerm) times(constant *Node) linearTerm {
	switch c, isNumber := constant.Number(); {
	case isNumber:
		t.factor *= c
	case t.scale == nil:
		t.scale = constant.Values()
	default:
		t.scale = operate(opMul, Const(t.scale...), constant).values
	}
	return t
}

// addTo adds the term's rows from first on to tile, which has one row for each of the term's columns.
func (t linearTerm) addTo(tile simd.Matrix, first int, roots []float64) {
	for i := range tile.Cols {
		row, factor := first+i, t.factor
		if t.scale != nil {
			factor *= t.scale[row]
		}
		if roots != nil {
			factor *= roots[row]
		}
		if t.data.Data == nil {
			tile.Data[i] += factor
			continue
		}
		for j, v := range dense.Row(t.data, row) {
			tile.Data[j*tile.Stride+i] += factor * v
		}
	}
}

// condensedSquares returns the weighted sum of the squares of x, which has n rows, or nil if it cannot shorten that.
func condensedSquares(x *Node, n int, weights []float64) *Node {
	const deepest = 12
	if n <= longestUntiled || x.traits&infinite != 0 {
		return nil
	}
	terms, ok := linearTerms(nil, x, linearTerm{factor: 1}, deepest)
	var coefficients []*Node
	order := 1
	for _, t := range terms {
		if t.coefficients != nil {
			coefficients, order = append(coefficients, t.coefficients), order+t.data.Cols
		}
	}
	if !ok || order > mostCondensed || order*leastCondensing > n {
		return nil
	}
	var roots []float64
	if weights != nil {
		roots = each(weights, math.Sqrt)
	}
	r := triangularFactor(terms, n, order, roots)
	if r.Data == nil {
		return nil
	}
	short := dataProduct{data: r, cols: 1}.apply(Concat(append(coefficients, one)...))
	return reduce(short, short)
}

// triangularFactor returns R for the terms' columns, with the constant last, taking in a tile of rows at
// a time. It has no data if their squares would overflow or underflow.
func triangularFactor(terms []linearTerm, n, order int, roots []float64) simd.Matrix {
	const tileRows, least, most = 256, 1e-200, 1e200
	ops, r := simd.Automatic, dense.New(order, order)
	var storage dense.Buffer
	for first := 0; first < n; first += tileRows {
		tile, column := storage.Matrix(order, min(tileRows, n-first)), 0
		clear(tile.Data)
		for _, t := range terms {
			if t.coefficients == nil {
				t.addTo(dense.Rows(tile, order-1, order), first, roots)
			} else {
				t.addTo(dense.Rows(tile, column, column+t.data.Cols), first, roots)
				column += t.data.Cols
			}
		}
		for j := range order {
			x := dense.Row(tile, j)
			if squares := ops.Dot(x, x); !(squares < most) || squares < least && slices.ContainsFunc(x, func(v float64) bool { return v != 0 }) {
				return simd.Matrix{}
			}
		}
		reflectInto(ops, r, tile)
	}
	return r
}

// reflectInto makes the upper triangle r that of itself stacked on some rows, which tile holds transposed. It overwrites tile.
func reflectInto(ops *simd.Table, r, tile simd.Matrix) {
	const negligible = 1e-290
	for j := range r.Rows {
		below, top := dense.Row(tile, j), dense.Row(r, j)
		squares := ops.Dot(below, below)
		if squares < negligible {
			continue
		}
		// The reflection is along v = [head; below], and |v|²/2 = -head·diagonal.
		diagonal := -math.Copysign(math.Sqrt(top[j]*top[j]+squares), top[j])
		head := top[j] - diagonal
		top[j] = diagonal
		for k := j + 1; k < r.Cols; k++ {
			other := dense.Row(tile, k)
			along := (head*top[k] + ops.Dot(below, other)) / head / diagonal
			top[k] += along * head
			ops.Axpy(along, below, other)
		}
	}
}
