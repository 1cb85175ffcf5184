package glmv1

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/simd"
	_ "github.com/boostvi/boostvi/kernels" // sets simd.Automatic
)

// arithmetic holds the operations whose rounding depends on the backend.
type arithmetic struct {
	sum func(x []float64) float64
	dot func(x, y []float64) float64
	// addProduct adds a·b, or aᵀ·b, to the square matrix c.
	addProduct func(transA bool, a, b, c blas64.General)
}

// currentArithmetic is fast, and near enough for all but nearly collinear columns.
func currentArithmetic() arithmetic {
	ops := simd.Automatic
	return arithmetic{ops.Sum, ops.Dot, func(transA bool, a, b, c blas64.General) { ops.MatMul(transA, false, 1, a, b, 1, c) }}
}

// releasedAVX2 and releasedGo round exactly as the release's two backends did on amd64,
// whatever this machine has and whatever the kernels have since become.
var (
	releasedAVX2 = arithmetic{
		sum: func(x []float64) float64 {
			return reduceInLanes(len(x), 8, func(i int, sum float64) float64 { return sum + x[i] })
		},
		dot: func(x, y []float64) float64 {
			return reduceInLanes(len(x), 4, func(i int, sum float64) float64 { return math.FMA(x[i], y[i], sum) })
		},
		addProduct: byElements(avx2Element),
	}
	releasedGo = arithmetic{sum: goSum, dot: floats.Dot, addProduct: byElements(goElement)}
)

// reduceInLanes accumulates n terms in so many vectors of 4 lanes. Terms that do not fill
// them all go to the first vector, and the last few to its first lane.
func reduceInLanes(n, vectors int, add func(i int, sum float64) float64) float64 {
	var sums [32]float64
	i := 0
	for _, width := range [...]int{4 * vectors, 4, 1} {
		for ; i+width <= n; i += width {
			for lane := range width {
				sums[lane] = add(i+lane, sums[lane])
			}
		}
	}
	for half := 2 * vectors; half > 0; half /= 2 {
		for lane := range half {
			sums[lane] += sums[lane+half]
		}
	}
	return sums[0]
}

func goSum(x []float64) float64 {
	var s [8]float64
	for ; len(x) >= 8; x = x[8:] {
		for lane := range s {
			s[lane] += x[lane]
		}
	}
	for _, v := range x {
		s[0] += v
	}
	return ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
}

// shape is what a backend's order of summation depends on, beside the inner length.
type shape struct {
	transA       bool
	row, size    int // of c
	strideOfLeft int
}

// byElements makes a product from a function that adds x·y to one element of c.
func byElements(element func(sum float64, x, y []float64, s shape) float64) func(bool, blas64.General, blas64.General, blas64.General) {
	column := func(m blas64.General, j int) []float64 {
		values := make([]float64, m.Rows)
		for i := range values {
			values[i] = m.Data[i*m.Stride+j]
		}
		return values
	}
	return func(transA bool, a, b, c blas64.General) {
		right := make([][]float64, c.Cols)
		for j := range right {
			right[j] = column(b, j)
		}
		for i := range c.Rows {
			var left []float64
			if transA {
				left = column(a, i)
			} else {
				left = a.Data[i*a.Stride:][:a.Cols]
			}
			for j, y := range right {
				c.Data[i*c.Stride+j] = element(c.Data[i*c.Stride+j], left, y, shape{transA, i, c.Cols, a.Stride})
			}
		}
	}
}

// avx2Element takes fused multiply-adds in order, in blocks of equal depth.
func avx2Element(sum float64, x, y []float64, s shape) float64 {
	limit := 256
	if s.transA && s.size < 96 {
		limit = min(max(3072/s.strideOfLeft, 56), limit)
	}
	blocks := (len(x) + limit - 1) / limit
	depth := (len(x) + blocks - 1) / blocks
	for first := 0; first < len(x); first += depth {
		var part float64
		for k := first; k < min(first+depth, len(x)); k++ {
			part = math.FMA(x[k], y[k], part)
		}
		sum += part
	}
	return sum
}

// goElement adds four products at a time to a wide c. In a narrow one it takes dot
// products in blocks of 256: in order for whole threes of rows, and by gonum for the rest.
// The conversions forbid fusing.
func goElement(sum float64, x, y []float64, s shape) float64 {
	if s.size >= 24 || s.size >= max(8, len(x)) {
		for ; len(x) >= 4; x, y = x[4:], y[4:] {
			sum += (float64(x[0]*y[0]) + float64(x[1]*y[1])) + (float64(x[2]*y[2]) + float64(x[3]*y[3]))
		}
		for k := range x {
			sum += float64(x[k] * y[k])
		}
		return sum
	}
	for first := 0; first < len(x); first += 256 {
		end := min(first+256, len(x))
		if s.row >= s.size-s.size%3 {
			sum += floats.Dot(x[first:end], y[first:end])
			continue
		}
		var part float64
		for k := first; k < end; k++ {
			part += float64(x[k] * y[k])
		}
		sum += part
	}
	return sum
}
