//go:build gc && !purego && !noasm && (cgo || boostvi_asm)

package assembly

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd"
)

func init() {
	simd.AVX2Lanes = simd.Lanes{
		Add: laneAdd, Sub: laneSub, Mul: laneMul, Div: laneDiv, Max: laneMax, Less: laneLess,
		MulAdd: laneMulAdd, Sqrt: laneSqrt, Log1p: log1pSlice,
		Tape:   func(steps [][4]*float64, width int) { laneTape(&steps[0], len(steps), width) },
		Spread: laneSpread, Gather: laneGather, Scatter: laneScatter,
		Contract: contract, Product: product,
		PairDot:   overPairs(lanePairDot, singlePairDot),
		PairAxpy:  overPairs(lanePairAxpy, singlePairAxpy),
		Residuals: laneResiduals, LogAddExps: laneLogAddExps, SumLogs: laneSumLogs,
	}
}

func contract(c *simd.Contraction) {
	var keep uint64
	if c.Keep {
		keep = math.MaxUint64
	}
	laneContract(&c.Y[0], &c.A[0], &c.X[0], c.Rows, c.Terms, c.Width, 8*c.YStride, 8*c.ARow, 8*c.ATerm, 8*c.XStride, c.Alpha, keep)
}

func product(back bool, c []float64, data *simd.Matrix, b []float64, width int) {
	for j := 0; j < width; j += simd.LaneBlock {
		if back {
			laneProductBack(&c[j], &data.Data[0], &b[j], data.Cols, data.Rows, 8*data.Stride, 8*width)
		} else {
			laneProduct(&c[j], &data.Data[0], &b[j], data.Rows, data.Cols, 8*data.Stride, 8*width)
		}
	}
}

type pairRoutine func(own, u, v *float64, left, right *int, pairs, rank, rowBytes, width, widthBytes int)

func overPairs(wide, single pairRoutine) func(own, u, v []float64, p *simd.Pairs) {
	// Assembly cannot be preempted, so a call gets about this many multiplications.
	const mostWork = 1 << 18
	return func(own, u, v []float64, p *simd.Pairs) {
		routine, size := wide, p.Rank*p.Width
		if p.Width == 1 {
			routine = single
		}
		for i, step := 0, mostWork/size+1; i < len(p.Left); i += step {
			routine(&own[i*p.Width], &u[0], &v[0], &p.Left[i], &p.Right[i], min(step, len(p.Left)-i), p.Rank, 8*size, p.Width, 8*p.Width)
		}
	}
}
