// Package bench compares every backend of the kernels with gonum and with a plain
// Go loop. Each name ends in impl=…, so that benchstat can put them side by side:
//
//	go test -bench . -count 6 -cpu 1 ./bench/ > kernels.txt
//	benchstat -col /impl kernels.txt
//
// With -short there are fewer shapes, each timed briefly. go run ./bench/ratios runs
// that form and prints a table.
package bench

import (
	"flag"
	"log"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/blas"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// TestMain shortens the default time of a benchmark, as there are several hundred.
func TestMain(m *testing.M) {
	flag.Parse()
	benchtime, given := "100ms", false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.benchtime" })
	if testing.Short() {
		benchtime = "30ms"
	}
	if !given {
		if err := flag.Set("test.benchtime", benchtime); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// shapes returns those of the short form and, without -short, the others too.
func shapes[T any](short []T, others ...T) []T {
	if testing.Short() {
		return short
	}
	return append(short, others...)
}

// longOnly leaves a benchmark out of the short form.
func longOnly(b *testing.B) {
	if testing.Short() {
		b.SkipNow()
	}
}

// A comparison times the implementations of one piece of work.
type comparison struct {
	b    *testing.B
	name string
	// One call handles this many of unit, and does this many floating-point operations.
	unit         string
	count, flops int
}

func (c comparison) run(impl string, call func()) {
	c.b.Run(c.name+"/impl="+impl, func(b *testing.B) {
		call()
		b.ResetTimer()
		for range b.N {
			call()
		}
		each := float64(b.Elapsed().Nanoseconds()) / float64(b.N)
		if c.count > 0 {
			b.ReportMetric(each/float64(c.count), "ns/"+c.unit)
		}
		if c.flops > 0 {
			b.ReportMetric(float64(c.flops)/each, "GFLOP/s")
		}
	})
}

// backends times each backend. The long form adds the automatic choice.
func (c comparison) backends(call func(k *simd.Table)) {
	list := kernels.Backends()
	if withoutAssembly, err := kernels.Lookup("go+netlib"); err == nil && c.flops > 0 && !testing.Short() {
		list = append(list, withoutAssembly)
	}
	for _, backend := range list {
		// The BLAS runs only work that is counted in flops.
		if table := simd.Backend(backend).Table(); c.flops > 0 || backend.Name() != "netlib" {
			c.run(backend.Name(), func() { call(table) })
		}
	}
	if !testing.Short() {
		c.run("auto", func() { call(simd.Automatic) })
	}
}

// sink keeps results alive.
var sink float64

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func normals(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

func matrix(rng *rand.Rand, rows, cols int) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: normals(rng, rows*cols)}
}

func row(a simd.Matrix, i int) []float64 { return a.Data[i*a.Stride:][:a.Cols] }

func transposition(trans bool) blas.Transpose {
	if trans {
		return blas.Trans
	}
	return blas.NoTrans
}
