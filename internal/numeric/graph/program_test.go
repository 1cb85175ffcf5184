package graph

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// TestWidthsAgree forces each number of lanes, some of which only large models
// reach, on a graph that has every fused sum and every kind of matrix step. Package
// model holds a single lane to independent references.
func TestWidthsAgree(t *testing.T) {
	const rows, dim, draws = 203, 4, 64
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int) []float64 {
		return each(make([]float64, n), func(float64) float64 { return rng.NormFloat64() })
	}
	pick := func() []int { return Indices(rows, func(int) int { return rng.IntN(dim) }) }

	z, y := Input(0, dim), Const(random(rows)...)
	eta, level := MatMul(Const(random(rows*dim)...), z, rows, dim, 1), Gather(z, pick())
	square := MatMul(z, z, 2, 2, 2)
	lower := Cholesky(Add(MatMul(z, Transpose(z, 2, 2), 2, 2, 2), Const(1, 0, 0, 1)), 2)
	logp := Add(
		Sum(Square(Sub(y, Add(eta, Slice(z, 1, 1))))),
		Sum(Bernoulli(Add(eta, Select(square, pick())), Less(y, Const(0)))),
		Sum(LogAddExp(eta, level)),
		Sum(Log(Shift(1, Square(eta)))),
		LogSumExp(CumSum(SolveLower(lower, square, 2, 2))),
		Sum(Mul(Exp(Slice(z, 0, 1)), Sin(Scale(0.1, CumSum(level))))),
	)
	points := dense.Of(draws, dim, random(draws*dim))
	for _, backend := range kernels.Backends() {
		var want []float64
		for _, width := range []int{1, 4, 8, 16, 32, 64} {
			p, got := CompileGradient(dim, logp, []*Node{z}), make([]float64, draws*(1+dim))
			p.narrowest, p.widest = width, width
			p.Run(simd.Backend(backend).Table(), points, nil, dense.Of(draws, 1, got), dense.Of(draws, dim, got[draws:]))
			if want == nil {
				want = got
			}
			for i := range want {
				if !(math.Abs(got[i]-want[i]) <= 1e-10*(1+math.Abs(want[i]))) {
					t.Fatalf("%v, %d lanes: result %d is %v, and %v on one", backend, width, i, got[i], want[i])
				}
			}
		}
	}
}

func TestSumOfLogsAtTheEdges(t *testing.T) {
	const rows = 100
	z, ones := Input(0, 1), Const(each(make([]float64, rows), func(float64) float64 { return 1 })...)
	p := Compile(1, Sum(Log(Mul(z, ones))))
	at := []float64{2, 0, -1, 5e-324, math.Inf(1), 1e300}
	want := []float64{math.Ln2, math.Inf(-1), math.NaN(), -744.4400719213812, math.Inf(1), 300 * math.Ln10}
	for _, backend := range kernels.Backends() {
		got := make([]float64, len(at))
		p.Run(simd.Backend(backend).Table(), dense.Of(len(at), 1, at), nil, dense.Of(len(at), 1, got))
		for i, sum := range got {
			if mean := sum / rows; mean != want[i] && !(math.Abs(mean/want[i]-1) < 1e-14) && !(math.IsNaN(mean) && math.IsNaN(want[i])) {
				t.Errorf("%v: log(%v) is %v, want %v", backend, at[i], mean, want[i])
			}
		}
	}
}
