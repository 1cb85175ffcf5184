package kernels

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/blas"

	"github.com/boostvi/boostvi/internal/simd"
)

// everyRoutine returns a call to each routine in each of its forms. The sizes are n
// by m, and every slice comes from alloc.
func everyRoutine(k *simd.Table, rng *rand.Rand, n, m int, alloc func(n int) []float64) map[string]func() {
	slice := func(values []float64) []float64 { return append(alloc(len(values))[:0], values...) }
	matrix := func(rows, cols int) simd.Matrix {
		return simd.Matrix{Rows: rows, Cols: cols, Stride: max(1, cols), Data: slice(randomSlice(rng, rows*cols))}
	}
	x, y, short := matrix(1, n).Data, matrix(1, n).Data, matrix(1, m).Data
	tall, tallOut, wide, square := matrix(n, m), matrix(n, m), matrix(m, n), matrix(m, m)
	out, flipped, lower := matrix(1, 1).Data, matrix(m, n), matrix(m, m)
	for i := range m {
		clear(rowOf(&lower, i)[i+1:])
	}
	calls := map[string]func(){
		"Exp":       func() { k.Exp(y, x) },
		"Log":       func() { k.Log(y, x) },
		"LogSumExp": func() { out[0] = k.LogSumExp(x); k.LogSumExpColumns(y, wide); k.LogSumExpColumns(short, tall) },
		"Sum":       func() { out[0] = k.Sum(x) },
		"Dot":       func() { out[0] = k.Dot(x, y) },
		"Axpy":      func() { k.Axpy(2, x, y) },
		"Normals":   func() { k.Normals(y, 1) },
		"Transpose": func() { k.Transpose(wide, tall); k.Transpose(tallOut, wide) },
		"TriMul":    func() { k.TriMul(false, tall, lower, tallOut); k.TriMul(true, tallOut, lower, tall) },
		"MatMul": func() {
			k.MatMul(false, false, 1, tall, square, 1, tallOut)
			k.MatMul(false, true, 1, square, tall, 0, wide)
			k.MatMul(false, true, 1, wide, wide, 0, square)
			k.MatMul(true, false, 1, tall, tall, 0, square)
			k.MatMul(true, true, 1, square, tall, 0, flipped)
		},
		"BernoulliLogit": func() {
			k.BernoulliLogit(short, tallOut, tall, x, nil)
			k.BernoulliLogit(short, simd.Matrix{}, tall, x, y)
		},
	}
	parts := matrix(3, n)
	for i, name := range []string{"DiagNormal", "DiagLaplace", "FullNormal"} {
		mix := drawMixture(rng, mixtureShapes[i], m, parts.Rows, 3)
		mix.Offset = slice(mix.Offset)
		for c := range mix.Mean {
			mix.Mean[c], mix.Whiten[c] = slice(mix.Mean[c]), slice(mix.Whiten[c])
		}
		calls[name] = func() {
			k.MixtureDensity(y, tallOut, parts, tall, mix)
			k.MixtureDensity(x, simd.Matrix{}, simd.Matrix{}, tall, mix)
		}
	}
	if n > 0 {
		addLaneRoutines(calls, &k.Lanes, 1+n%9, []int{1, 4, 8, 16, 32}[m%5], func(n int) []float64 { return matrix(1, n).Data })
	}
	return calls
}

// addLaneRoutines adds the lane kernels, on n rows of w lanes.
func addLaneRoutines(calls map[string]func(), l *simd.Lanes, n, w int, random func(n int) []float64) {
	dst, a, b := random(n*w), random(n*w), random(n*w)
	for name, f := range map[string]func(dst, a []float64){
		"Sqrt": l.Sqrt, "Log1p": l.Log1p, "Expm1": l.Expm1, "Tanh": l.Tanh, "Sin": l.Sin, "Cos": l.Cos,
		"Erf": l.Erf, "Erfc": l.Erfc, "Lgamma": l.Lgamma, "Digamma": l.Digamma,
	} {
		calls[name] = func() { f(dst, a) }
	}
	for name, f := range map[string]func(dst, a, b []float64){
		"Add": l.Add, "Sub": l.Sub, "Mul": l.Mul, "Div": l.Div, "Max": l.Max, "Less": l.Less, "Gate": l.Gate, "Pow": l.Pow,
	} {
		calls[name] = func() { f(dst, a, b) }
	}
	pairs := &simd.Pairs{Left: []int{0}, Right: []int{0}, Rank: n, Width: w}
	contraction := &simd.Contraction{Y: dst, A: a, X: b, Rows: 1, Terms: n, Width: w, ATerm: w, XStride: w, Alpha: 0.3, Keep: true}
	rows, ends := []int32{0, int32(n - 1)}, []int32{1, 2}
	calls["PairDot"] = func() { l.PairDot(dst, a, b, pairs) }
	calls["PairAxpy"] = func() { l.PairAxpy(a, dst, b, pairs) }
	calls["Contract"] = func() { l.Contract(contraction) }
	calls["SubtractProducts"] = func() { l.SubtractProducts(dst, dst, b, rows, ends, rows, rows, w) }
	if w < simd.LaneBlock {
		return
	}
	sums, squares, data := random(w), random(w), packed(random(n*n), n, n)
	calls["Residuals"] = func() { l.Residuals(dst, a, b[:n], b[:w], squares, sums) }
	calls["LogAddExps"] = func() { l.LogAddExps(dst, a, b, sums, n) }
	calls["SumLogs"] = func() { l.Mul(dst, a, a); l.SumLogs(dst, sums, n) }
	if l.Product != nil {
		calls["Product"] = func() { l.Product(false, dst, &data, b, w); l.Product(true, a, &data, b, w) }
	}
}

func TestNoAllocationOnceWarm(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes sync.Pool drop its contents")
	}
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		sizes := [][2]int{{1, 1}, {18, 28}, {130, 104}}
		if testing.Short() {
			sizes = sizes[:2]
		}
		for _, size := range sizes {
			for name, call := range everyRoutine(k, rng, size[0], size[1], func(n int) []float64 { return make([]float64, n) }) {
				if allocations := testing.AllocsPerRun(5, call); allocations != 0 {
					t.Errorf("%s at %v allocates %v times", name, size, allocations)
				}
			}
		}
	})
}

func TestWrongShapesPanic(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		three, four := make([]float64, 3), make([]float64, 4)
		square, tall, cut := randomMatrix(rng, 3, 3), randomMatrix(rng, 4, 3), randomMatrix(rng, 3, 3)
		cut.Data = cut.Data[:len(cut.Data)-1]
		mix, cutMix := drawMixture(rng, simd.FullNormal, 3, 2, 1), drawMixture(rng, simd.FullNormal, 3, 2, 1)
		cutMix.Whiten[1] = cutMix.Whiten[1][:8]
		var none simd.Matrix
		for i, call := range []func(){
			func() { k.Exp(three, four) },
			func() { k.Log(four, three) },
			func() { k.Dot(four, three) },
			func() { k.Axpy(1, four, three) },
			func() { k.LogSumExpColumns(four, square) },
			func() { k.Transpose(tall, tall) },
			func() { k.MatMul(false, false, 1, square, tall, 0, square) },
			func() { k.MatMul(false, false, 1, square, square, 0, cut) },
			func() {
				k.MatMul(false, false, 1, square, square, 0, simd.Matrix{Rows: 3, Cols: 3, Stride: math.MaxInt, Data: four})
			},
			func() { backendOf(k).Gemm(0, blas.NoTrans, 1, square, square, 0, square) },
			func() { k.TriMul(false, tall, tall, tall) },
			func() { k.MixtureDensity(three, none, none, tall, mix) },
			func() { k.MixtureDensity(four, square, none, tall, mix) },
			func() { k.MixtureDensity(four, none, square, tall, mix) },
			func() { k.MixtureDensity(four, none, none, tall, cutMix) },
			func() { k.BernoulliLogit(three, none, tall, three, nil) },
			func() { k.BernoulliLogit(three, none, tall, four, three) },
		} {
			func() {
				defer func() {
					if message, _ := recover().(string); !strings.HasPrefix(message, "kernels: ") {
						t.Errorf("call %d: the panic is %q", i, message)
					}
				}()
				call()
			}()
		}
	})
}
