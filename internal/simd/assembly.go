package simd

// AVX2 holds the root package's assembly. It is nil if the build or the processor
// rules that out, and NoAVX2 then says why.
var (
	AVX2   *Assembly
	NoAVX2 string
)

// TileDraws is the number of draws that the tile routines put across the lanes. A
// tile has one row of that many values for each dimension or component.
const TileDraws = 16

// Assembly holds routines that check nothing and cannot be preempted, so callers
// validate shapes and bound the work of each call. The root package's stubs
// document them. A *[]float64 points at the first of one slice per component.
type Assembly struct {
	Exp, Log, Log1p func(dst, x []float64)
	Max, Sum        func(x []float64) float64
	SumExp          func(x []float64, top float64) float64
	Dot             func(x, y []float64) float64
	Axpy            func(alpha float64, x, y []float64)
	Normals         func(dst []float64, state []uint64)
	Touch           func(a *float64, stride, rows, cols int)
	SpinFMA         func(passes int)

	TransposeTall, TransposeWide, CopyPanel func(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)

	// Panel is indexed by the panel's width, and RowDots by the number of rows.
	Panel   [13]func(c *float64, cStride int, a *float64, aRowStride, aColStride int, b *float64, bStride, rows, cols, depth int, alpha, beta float64)
	RowDots [4]func(c *float64, cStride int, a *float64, aStride int, b *float64, bStride, cols, depth int, alpha, beta float64)

	LogSumExpColumns func(dst, terms *float64, stride, rows int)
	LogSumExpTile    func(dst, terms *float64, rows int)
	ShareTile        func(dst, terms *float64, rows int, lanes *int, least float64)

	// Diagonal is indexed by DiagNormal and DiagLaplace.
	Diagonal         [2]DiagonalAssembly
	FullTile         func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64, centred, whitened *float64)
	FullGradientTile func(grad, whitened *float64, dim int, shares *float64, active []int, whiten *[]float64)

	Bernoulli, WeightedBernoulli BernoulliAssembly
}

// DiagonalAssembly holds the routines of one diagonal shape. The tile forms put
// draws across the lanes, and the row forms dimensions.
type DiagonalAssembly struct {
	Tile         func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64)
	GradientTile func(grad, x *float64, first, dim int, shares *float64, active []int, mean, whiten *[]float64)
	Row          func(x []float64, mean, whiten *float64) float64
	GradientRow  func(grad []float64, x, mean, whiten *float64, share float64)
}

// BernoulliAssembly holds the likelihood with draws across the lanes, and with the
// observations of one draw across them.
type BernoulliAssembly struct {
	Columns, Flat func(sums, products, grad *float64, gradStride int, eta *float64, etaStride, rows, cols int, y, weight *float64)
}
