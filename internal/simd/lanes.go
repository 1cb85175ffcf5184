package simd

// LaneBlock is the number of values that the lane kernels take in one step.
const LaneBlock = 16

// Lanes holds the kernels behind package model. They work on arrays of elements
// by lanes: row-major, one column per draw, with a width that is 1 or a multiple
// of 4. They need not check their arguments.
type Lanes struct {
	// The elementwise kernels fill dst, which may be an operand. An operand that
	// is shorter than dst repeats; its length is a power of two, LaneBlock or more.
	// Max passes NaN on. Less gives 1 where a < b, and otherwise 0.
	Add, Sub, Mul, Div, Max, Less func(dst, a, b []float64)
	// Gate is Mul, but gives 0 where a is 0, whatever b is.
	Gate func(dst, a, b []float64)
	// MulAdd gives a·b + c.
	MulAdd func(dst, a, b, c []float64)
	// The operand of Sqrt and Log1p does not repeat.
	Sqrt, Log1p func(dst, a []float64)
	// Nor does that of the special functions, whose special values are those of
	// package math. Lgamma gives log|Γ(a)|, and Digamma its derivative, which is NaN
	// at the poles. docs/kernels.md has their error bounds.
	Expm1, Tanh, Sin, Cos, Erf, Erfc, Lgamma, Digamma func(dst, a []float64)
	// Pow gives aᵇ. Its operands may repeat.
	Pow func(dst, a, b []float64)

	// Tape runs the steps in order. Each sets the width values at its first address
	// to a·b + c, from the other three.
	Tape func(steps [][4]*float64, width int)

	// Spread fills row i of dst with values[i].
	Spread func(dst, values []float64, width int)
	// Gather sets row i of dst to row index[i] of src.
	Gather func(dst, src []float64, index []int, width int)
	// Scatter adds row i of src to row index[i] of dst.
	Scatter func(dst, src []float64, index []int, width int)

	// Contract runs a matrix-vector product in each lane.
	Contract func(c *Contraction)

	// SubtractProducts is the inner loop of a sparse factorisation or solve. For each
	// run r in order, and in each lane,
	//
	//	dst[targets[r]] -= Σ_k a[left[k]]·b[right[k]]
	//
	// over k from ends[r-1], or 0 for the first run, up to ends[r]. dst may be a or b,
	// and a run may read rows that earlier runs wrote.
	SubtractProducts func(dst, a, b []float64, targets, ends, left, right []int32, width int)

	// Product sets c to data·b or, going back, adds dataᵀ·b to c, for one tile of
	// data and a width that is a multiple of LaneBlock. It is nil in a backend that
	// has nothing quicker than [Table.MatMul].
	Product func(back bool, c []float64, data *Matrix, b []float64, width int)

	// PairDot sets row i of dst to Σ_k u[p.Left[i]][k]·v[p.Right[i]][k].
	PairDot func(dst, u, v []float64, p *Pairs)
	// PairAxpy adds row i of scale, times v[p.Right[i]][k], to u[p.Left[i]][k] for each k.
	PairAxpy func(scale, u, v []float64, p *Pairs)

	// The fused sums add to sums, whose length is the width: a multiple of LaneBlock.

	// Residuals sets row i of dst, which may be x, to y[i] - (x[i] + shift). It adds
	// the rows to sums, and their squares to squares.
	Residuals func(dst, x, y, shift, squares, sums []float64)
	// LogAddExps adds up log(exp(a[i]) + exp(b[i])) over at most 1,000 rows. Unless
	// it is nil, shares, which may be a or b, is set to each term's derivative by b.
	// A term whose a and b are the same infinity is NaN.
	LogAddExps func(shares, a, b, sums []float64, rows int)
	// SumLogs adds up log x[i] over at most 1,000 rows of at most 64 lanes. It leaves
	// alone a lane with a value that is not a positive normal number, and sets that
	// lane's bit in the result.
	SumLogs func(x, sums []float64, rows int) (skipped uint64)
}

// Contraction describes, for each of Width lanes and each i below Rows,
//
//	Y[i·YStride] = Alpha · Σ_k A[i·ARow + k·ATerm] · X[k·XStride]
//
// over k below Terms, with strides counted in values. With Keep, the result is
// added to Y. Row i of Y may be one of the terms of row i.
type Contraction struct {
	Y, A, X                       []float64
	Rows, Terms, Width            int
	YStride, ARow, ATerm, XStride int
	Alpha                         float64
	Keep                          bool
}

// Pairs picks pairs of rows from two matrices of Rank columns, each entry of
// which is Width lanes wide.
type Pairs struct {
	Left, Right []int
	Rank, Width int
}
