package model_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

func build(t testing.TB, write func(b *model.Builder)) *model.Model {
	t.Helper()
	b := model.New()
	write(b)
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func generate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func normals(rng *rand.Rand, n int, sd float64) []float64 {
	return generate(n, func(int) float64 { return sd * rng.NormFloat64() })
}

// stridedNormals returns a matrix whose rows are not contiguous.
func stridedNormals(rng *rand.Rand, rows, cols int, sd float64) *mat.Dense {
	return mat.NewDense(rows, cols+3, normals(rng, rows*(cols+3), sd)).Slice(0, rows, 1, cols+1).(*mat.Dense)
}

func near(got, want, tolerance float64) bool {
	return got == want || math.Abs(got-want) <= tolerance*(1+math.Abs(want)) && !math.IsInf(want, 0)
}

func valuesAt(t testing.TB, target vi.Target, z *mat.Dense) []float64 {
	t.Helper()
	logp := make([]float64, z.RawMatrix().Rows)
	if err := target.LogDensity(logp, nil, z); err != nil {
		t.Fatal(err)
	}
	return logp
}

func valueAt(t testing.TB, target vi.Target, z ...float64) float64 {
	t.Helper()
	return valuesAt(t, target, mat.NewDense(1, len(z), z))[0]
}

func gradientAt(t testing.TB, target vi.Target, z ...float64) (float64, []float64) {
	t.Helper()
	logp, grad := make([]float64, 1), mat.NewDense(1, len(z), nil)
	if err := target.LogDensity(logp, grad, mat.NewDense(1, len(z), z)); err != nil {
		t.Fatal(err)
	}
	return logp[0], grad.RawRowView(0)
}

func reportedAt(t testing.TB, m *model.Model, z []float64) []float64 {
	t.Helper()
	dst := mat.NewDense(1, len(m.Names()), nil)
	if err := m.Values(dst, mat.NewDense(1, len(z), z)); err != nil {
		t.Fatal(err)
	}
	return dst.RawRowView(0)
}

// difference returns the gradient of f by central differences.
func difference(f func(z []float64) float64, z []float64) []float64 {
	const step = 1e-5
	at := append([]float64(nil), z...)
	return generate(len(z), func(j int) float64 {
		at[j] = z[j] + step
		above := f(at)
		at[j] = z[j] - step
		below := f(at)
		at[j] = z[j]
		return (above - below) / (2 * step)
	})
}

// checkConcavity holds a model that is proved to be log-concave to that, on chords through its bulk and its tails.
func checkConcavity(t *testing.T, m vi.Target) {
	t.Helper()
	if !target.IsLogConcave(m) {
		return
	}
	rng := newRand(8)
	for _, sd := range []float64{0.3, 1, 1, 3, 3, 10} {
		from, to := normals(rng, m.Dim(), sd), normals(rng, m.Dim(), sd)
		chord := (valueAt(t, m, from...) + valueAt(t, m, to...)) / 2
		middle := valueAt(t, m, generate(m.Dim(), func(j int) float64 { return (from[j] + to[j]) / 2 })...)
		if middle < chord && !near(middle, chord, 1e-9) {
			t.Errorf("the log density passes for concave, but is %v under a chord at %v", middle, chord)
		}
	}
}

// checkDensity holds a model to a reference density and its finite differences, on
// every backend and at every number of lanes. The batches cycle through a few points.
func checkDensity(t *testing.T, target vi.Target, reference func(z []float64) float64) {
	t.Helper()
	checkConcavity(t, target)
	const points = 3
	rng, dim := newRand(7), target.Dim()
	at := generate(points, func(int) []float64 { return normals(rng, dim, 0.6) })
	want := generate(points, func(i int) float64 { return reference(at[i]) })
	wantGrad := generate(points, func(i int) []float64 { return difference(reference, at[i]) })
	batches := []int{2, 7, 64 + 32 + 16 + 3}
	if testing.Short() {
		batches = []int{16 + 4 + 1}
	}
	for _, backend := range kernels.Backends() {
		target := target.(vi.BackendUser).WithBackend(backend)
		for _, draws := range batches {
			z, grad, logp := stridedNormals(rng, draws, dim, 1), stridedNormals(rng, draws, dim, 1), normals(rng, draws, 1)
			for s := range draws {
				z.SetRow(s, at[s%points])
			}
			if err := target.LogDensity(logp, grad, z); err != nil {
				t.Fatal(err)
			}
			for s, alone := range valuesAt(t, target, z) {
				want := want[s%points]
				if !near(logp[s], want, 1e-10) || !near(alone, want, 1e-10) {
					t.Fatalf("%v, draw %d of %d: log density %v, and %v alone; want %v", backend, s, draws, logp[s], alone, want)
				}
				for j, slope := range wantGrad[s%points] {
					if !near(grad.At(s, j), slope, 1e-6+1e-9*math.Abs(want)) {
						t.Fatalf("%v, draw %d of %d: derivative %d is %v, want %v", backend, s, draws, j, grad.At(s, j), slope)
					}
				}
			}
		}
	}
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

func logNormal(x, mean, sd float64) float64 {
	return -(x-mean)*(x-mean)/(2*sd*sd) - math.Log(sd*math.Sqrt(2*math.Pi))
}

func sum(n int, f func(i int) float64) (total float64) {
	for i := range n {
		total += f(i)
	}
	return total
}
