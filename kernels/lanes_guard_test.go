//go:build linux || darwin

package kernels

import (
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

// TestLanesReadNothingBeyondSlices ends every operand at an unreadable page. The
// other lane tests watch for stray writes.
func TestLanesReadNothingBeyondSlices(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		l, region, result := &k.Lanes, guardedRegion(t), guardedRegion(t)
		in := func(n int) []float64 { return region[guardedValues-n:] }
		out := func(n int) []float64 { return result[guardedValues-n:] }
		for n := 1; n < 68; n++ {
			for _, binary := range []func(dst, a, b []float64){l.Add, l.Sub, l.Mul, l.Div, l.Max, l.Less, l.Gate, l.Pow} {
				binary(out(n), in(n), in(n))
				binary(out(n), in(16), in(16))
			}
			l.MulAdd(out(n), in(n), in(16), in(n))
			for _, unary := range []func(dst, a []float64){l.Sqrt, l.Log1p, l.Expm1, l.Tanh, l.Sin, l.Cos, l.Erf, l.Erfc, l.Lgamma, l.Digamma} {
				unary(out(n), in(n))
			}
			for _, w := range []int{1, 4, 8, 16, 32} {
				ends, rows := []int32{1}, []int32{int32(n - 1)}
				l.SubtractProducts(out(n*w), in(n*w), in(n*w), rows, ends, rows, rows, w)
				last, p := []int{n - 1}, &simd.Pairs{Left: []int{0}, Right: []int{0}, Rank: n, Width: w}
				l.Spread(out(n*w), in(n), w)
				l.Gather(out(w), in(n*w), last, w)
				l.Scatter(out(n*w), in(w), last, w)
				l.Tape([][4]*float64{{&out(w)[0], &in(w)[0], &in(w)[0], &in(w)[0]}}, w)
				l.Contract(&simd.Contraction{Y: out(w), A: in(n * w), X: in(n * w), Rows: 1, Terms: n, Width: w, ATerm: w, XStride: w})
				l.PairDot(out(w), in(n*w), in(n*w), p)
				l.PairAxpy(in(w), out(n*w), in(n*w), p)
			}
			const w = simd.LaneBlock
			l.Residuals(out(n*w), in(n*w), in(n), in(w), out(w), out(w))
			l.LogAddExps(out(n*w), in(n*w), in(n*w), out(w), n)
			if skipped := l.SumLogs(in(n*w), out(w), n); skipped != 1<<w-1 {
				t.Fatalf("of lanes of zeros, SumLogs skipped %b", skipped)
			}
			if data := packed(in(5*n), n, 5); l.Product != nil {
				l.Product(false, out(n*w), &data, in(5*w), w)
				l.Product(true, out(5*w), &data, in(n*w), w)
			}
		}
	})
}
