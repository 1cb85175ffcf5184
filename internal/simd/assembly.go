package simd

// Assemblies holds the routines of each instruction set in this build, by the name of
// its backend. The processor may lack any of them.
var Assemblies = map[string]*Assembly{}

// AssemblyOf returns an entry of [Assemblies] for generated code to fill in at start-up.
func AssemblyOf(name string) *Assembly {
	if Assemblies[name] == nil {
		Assemblies[name] = new(Assembly)
	}
	return Assemblies[name]
}

const (
	// TileDraws is the number of draws that the tile routines put across the lanes. A
	// tile has one row of that many values for each dimension or component.
	TileDraws = 16
	// FlatWidth is the number of observations in a row for [BernoulliAssembly.Flat].
	FlatWidth = 8
)

// Assembly holds routines that check nothing and cannot be preempted, so callers
// validate shapes and bound the work of each call. Strides count values, and a
// *[]float64 points at the first of one slice per component.
type Assembly struct {
	// VectorWidth is the number of values in a register.
	VectorWidth int

	Exp, Log func(dst, x []float64)
	// Max ignores NaN, and gives -Inf if that leaves nothing.
	Max, Sum func(x []float64) float64
	// SumExp returns Σ exp(x[i] - top), for top ≥ x[i].
	SumExp func(x []float64, top float64) float64
	Dot    func(x, y []float64) float64
	Axpy   func(alpha float64, x, y []float64)

	// Normals fills dst, whose length is a multiple of NormalsGroup, from the 16 words
	// of four xoshiro256++ generators. It is nil where Go is quicker.
	Normals      func(dst []float64, state []uint64)
	NormalsGroup int

	// SpinFMA does SpinFlops floating-point operations a pass, at the processor's peak rate.
	// It returns the number of multiply-adds.
	SpinFMA   func(passes int) float64
	SpinFlops int

	// Touch reads a matrix into the cache, row by row.
	Touch func(a *float64, stride, rows, cols int)
	// The source of TransposeTall is at least 4×2, that of TransposeWide 2×4, and that of CopyPanel 1×4.
	TransposeTall, TransposeWide, CopyPanel func(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)

	// Panel sets c to alpha·a·b + beta·c, and is indexed by cols, up to PanelWidth. It takes
	// depth steps for each strip of PanelHeight rows, and at each step it may prefetch
	// from ahead, which moves on by aheadStep values. It prefetches c from column cAhead.
	Panel                   [33]func(c *float64, cStride int, a *float64, aRowStride, aColStride int, b *float64, bStride, rows, cols, depth int, alpha, beta float64, ahead *float64, aheadStep, cAhead int)
	PanelHeight, PanelWidth int
	// RowDots sets c, a multiple of 4 wide, to alpha·a·bᵀ + beta·c. It is indexed by c's rows.
	RowDots [4]func(c *float64, cStride int, a *float64, aStride int, b *float64, bStride, cols, depth int, alpha, beta float64)

	// LogSumExpColumns sets TileDraws values of dst to the log-sum-exp of the columns of terms.
	LogSumExpColumns func(dst, terms *float64, stride, rows int)
	// LogSumExpTile is quicker, for a tile whose terms are below +Inf.
	LogSumExpTile func(dst, terms *float64, rows int)
	// ShareTile also replaces each term by its share of the sum, or by 0 if that is at
	// most least, and sets a bit of lanes[row] for each other share.
	ShareTile func(dst, terms *float64, rows int, lanes *int, least float64)

	// Diagonal is indexed by DiagNormal and DiagLaplace.
	Diagonal  [2]DiagonalAssembly
	TileGroup int
	// FullTile is like [DiagonalAssembly.Tile]. It leaves the tiles whiten·(mean - x) in
	// whitened, unless that is nil, and uses centred as scratch.
	FullTile         func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64, centred, whitened *float64)
	FullGradientTile func(grad, whitened *float64, dim int, shares *float64, active []int, whiten *[]float64)

	Bernoulli, WeightedBernoulli BernoulliAssembly

	// Lanes holds the lane kernels that need no Go around them. The rest are built on
	// the routines below.
	Lanes Lanes
	Tape  func(steps *[4]*float64, count, width int)
	// Contract's mask keep is all ones or zero.
	Contract func(y, a, x *float64, rows, terms, width, yStride, aRow, aTerm, xStride int, alpha float64, keep uint64)
	// SubtractProducts takes at least one run, the first of which starts at term first.
	SubtractProducts  func(dst, a, b *float64, targets, ends []int32, left, right *int32, first, width int)
	PairDot, PairAxpy func(own, u, v *float64, left, right *int, pairs, rank, width int)
	// DataProduct sets c to a·b, where a is rows × depth. DataProductBack adds aᵀ·b to
	// c, where a is depth × rows.
	DataProduct, DataProductBack func(c, a, b *float64, rows, depth, aStride, width int)

	Expm1, Tanh, Sin, Cos, Erf, Erfc, Lgamma, Digamma, Pow Partial
}

// A Partial applies a function to a, or to a and b, from an index on. It stops after a
// block dst[start:end] with arguments that it does not take: skipped has a bit for each,
// and dst keeps its old value there. Otherwise end is len(dst), and skipped is 0.
type Partial func(dst, a, b []float64, from int) (start, end int, skipped uint64)

// DiagonalAssembly holds the routines of one diagonal shape. The tile forms put
// draws across the lanes, and the row forms dimensions.
type DiagonalAssembly struct {
	// Tile sets a row of terms to each component's weighted log density at the tile x. For
	// each dimension of each [Assembly.TileGroup] components, it prefetches from ahead and
	// moves that on by aheadStep values.
	Tile func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64, ahead *float64, aheadStep int)
	// GradientTile adds to the tile grad each active component's gradient times its row
	// of shares, in the dimensions from first up to dim. grad and x point at row first.
	GradientTile func(grad, x *float64, first, dim int, shares *float64, active []int, mean, whiten *[]float64)
	// Row returns a component's log density at one draw, less its offset.
	Row func(x []float64, mean, whiten *float64) float64
	// GradientRow adds to grad a component's gradient at one draw, times share.
	GradientRow func(grad []float64, x, mean, whiten *float64, share float64)
}

// BernoulliAssembly accumulates the likelihood of each column, to be finished as
// sums - log1p(products). It skips the gradient if grad is nil. Columns takes a multiple
// of 4 draws. Flat takes FlatWidth columns, with a y and a weight for each element.
type BernoulliAssembly struct {
	Columns, Flat func(sums, products, grad *float64, gradStride int, eta *float64, etaStride, rows, cols int, y, weight *float64)
}
