package kernels

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

var (
	inf = math.Inf(1)
	nan = math.NaN()
)

// onEveryBackend runs one test body on each backend and on a mix of two.
func onEveryBackend(t *testing.T, body func(t *testing.T, k *simd.Table, rng *rand.Rand)) {
	backends := Backends()
	if mixed, err := Lookup("go" + blasSuffix); err == nil && !testing.Short() {
		backends = append(backends, mixed)
	}
	for _, b := range backends {
		t.Run(b.Name(), func(t *testing.T) { body(t, b.table(), rand.New(rand.NewPCG(1, 2))) })
	}
}

// onEveryAssembly runs a test body on the routines of each instruction set that can run.
func onEveryAssembly(t *testing.T, body func(t *testing.T, asm *simd.Assembly)) {
	for _, b := range bases[1:] {
		if b.table != nil {
			t.Run(b.name, func(t *testing.T) { body(t, simd.Assemblies[b.name]) })
		}
	}
}

// cases returns how many random cases to try.
func cases(n int) int {
	if testing.Short() {
		return n / 25
	}
	return n
}

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

func randomSlice(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = 4*rng.Float64() - 2
	}
	return x
}

// gap fills the space between a test matrix's rows. Reading it spoils a result, and
// checkGaps finds a write to it.
const gap = 0x7ff8_dead_beef_0001

// randomMatrix has a random stride and alignment.
func randomMatrix(rng *rand.Rand, rows, cols int) simd.Matrix {
	a := simd.Matrix{Rows: rows, Cols: cols, Stride: max(1, cols+pick(rng, 0, 0, 1, 5))}
	offset := rng.IntN(4)
	a.Data = make([]float64, offset+max(0, (rows-1)*a.Stride+cols))[offset:]
	for i := range a.Data {
		if a.Data[i] = 4*rng.Float64() - 2; i%a.Stride >= cols {
			a.Data[i] = math.Float64frombits(gap)
		}
	}
	return a
}

func checkGaps(t *testing.T, a simd.Matrix) {
	t.Helper()
	for i, v := range a.Data {
		if i%a.Stride >= a.Cols && math.Float64bits(v) != gap {
			t.Fatalf("wrote between the rows of a %d×%d matrix, at %d", a.Rows, a.Cols, i)
		}
	}
}

func fillMatrix(a simd.Matrix, v float64) {
	for i := range a.Rows {
		for j := range a.Cols {
			a.Data[i*a.Stride+j] = v
		}
	}
}

// entry returns an element of a or of its transpose.
func entry(a simd.Matrix, trans bool, i, j int) float64 {
	if trans {
		i, j = j, i
	}
	return a.Data[i*a.Stride+j]
}

// near reports whether got is within tolerance of want, or is the same special value.
func near(got, want, tolerance float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= tolerance
}

// plainLogSumExp takes finite values, or -Inf among them.
func plainLogSumExp(x []float64) float64 {
	top, sum := -inf, 0.0
	for _, v := range x {
		top = max(top, v)
	}
	for _, v := range x {
		sum += math.Exp(v - top)
	}
	return top + math.Log(sum)
}
