package kernels

import (
	"math"
	"math/bits"
	"slices"

	"github.com/boostvi/boostvi/internal/simd"
)

// mostProducts is about the most multiplications that one call to a lane routine gets,
// since assembly cannot be preempted.
const mostProducts = 1 << 18

func (asm assembly) laneKernels() simd.Lanes {
	l := asm.Lanes
	l.Tape = func(steps [][4]*float64, width int) { asm.Tape(&steps[0], len(steps), width) }
	l.Contract, l.Product, l.SubtractProducts = asm.contract, asm.dataProduct, asm.subtractProducts
	l.PairDot, l.PairAxpy = overPairs(asm.PairDot), overPairs(asm.PairAxpy)

	l.Expm1, l.Tanh = completed(asm.Expm1, math.Expm1), completed(asm.Tanh, math.Tanh)
	l.Sin, l.Cos = completed(asm.Sin, math.Sin), completed(asm.Cos, math.Cos)
	l.Erf, l.Erfc = completed(asm.Erf, math.Erf), completed(asm.Erfc, math.Erfc)
	l.Lgamma, l.Digamma = completed(asm.Lgamma, lgamma), completed(asm.Digamma, digamma)
	l.Pow = func(dst, a, b []float64) {
		complete(asm.Pow, dst, a, b, func(i int) float64 { return pow(from(a, i, len(dst))[0], from(b, i, len(dst))[0]) })
	}
	return l
}

// complete fills dst from a vector routine, and from scalar wherever that skips a value.
func complete(vector simd.Partial, dst, a, b []float64, scalar func(i int) float64) {
	for next := 0; next < len(dst); {
		start, end, skipped := vector(dst, a, b, next)
		for next = end; skipped != 0; skipped &= skipped - 1 {
			i := start + bits.TrailingZeros64(skipped)
			dst[i] = scalar(i)
		}
	}
}

func completed(vector simd.Partial, scalar func(float64) float64) func(dst, a []float64) {
	return func(dst, a []float64) { complete(vector, dst, a, nil, func(i int) float64 { return scalar(a[i]) }) }
}

func (asm assembly) contract(c *simd.Contraction) {
	var keep uint64
	if c.Keep {
		keep = math.MaxUint64
	}
	asm.Contract(&c.Y[0], &c.A[0], &c.X[0], c.Rows, c.Terms, c.Width, c.YStride, c.ARow, c.ATerm, c.XStride, c.Alpha, keep)
}

func (asm assembly) dataProduct(back bool, c []float64, data *simd.Matrix, b []float64, width int) {
	if back {
		asm.DataProductBack(&c[0], &data.Data[0], &b[0], data.Cols, data.Rows, data.Stride, width)
	} else {
		asm.DataProduct(&c[0], &data.Data[0], &b[0], data.Rows, data.Cols, data.Stride, width)
	}
}

func (asm assembly) subtractProducts(dst, a, b []float64, targets, ends, left, right []int32, width int) {
	if len(left) == 0 {
		return
	}
	var first int32
	for len(targets) > 0 {
		runs := len(targets)
		if int(ends[runs-1]-first)*width > mostProducts {
			runs, _ = slices.BinarySearch(ends[:runs], first+int32(mostProducts/width))
			runs = max(runs, 1)
		}
		asm.SubtractProducts(&dst[0], &a[0], &b[0], targets[:runs], ends, &left[0], &right[0], int(first), width)
		first, targets, ends = ends[runs-1], targets[runs:], ends[runs:]
	}
}

func overPairs(routine func(own, u, v *float64, left, right *int, pairs, rank, width int)) func(own, u, v []float64, p *simd.Pairs) {
	return func(own, u, v []float64, p *simd.Pairs) {
		for i, step := 0, mostProducts/(p.Rank*p.Width)+1; i < len(p.Left); i += step {
			routine(&own[i*p.Width], &u[0], &v[0], &p.Left[i], &p.Right[i], min(step, len(p.Left)-i), p.Rank, p.Width)
		}
	}
}
