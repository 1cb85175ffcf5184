// Package bench compares every backend of the kernels with gonum and with a plain
// Go loop. Each name ends in impl=…, so that benchstat can put them side by side:
//
//	go test -bench . -count 6 -cpu 1 ./bench/ > kernels.txt
//	benchstat -col /impl kernels.txt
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
	if err := flag.Set("test.benchtime", "100ms"); err != nil {
		log.Fatal(err)
	}
	m.Run()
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

// backends times each backend, and then the automatic choice.
func (c comparison) backends(call func(k *simd.Table)) {
	list := kernels.Backends()
	if withoutAssembly, err := kernels.Lookup("go+netlib"); err == nil && c.flops > 0 {
		list = append(list, withoutAssembly)
	}
	for _, backend := range list {
		table := simd.Backend(backend).Table()
		c.run(backend.Name(), func() { call(table) })
	}
	c.run("auto", func() { call(simd.Automatic) })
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
