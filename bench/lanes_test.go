package bench

import (
	"fmt"
	"math"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

// laneValues is the size of a tile of a model.
const laneValues = 1024

// BenchmarkSpecial takes normal arguments with sd 2, or their exponentials where a
// function needs positive ones. Each call has the next of several tiles, so that the
// processor cannot learn the branches of the scalar code by heart.
func BenchmarkSpecial(b *testing.B) {
	const tiles = 64
	rng, dst := newRand(), make([]float64, laneValues)
	signed, positive := normals(rng, tiles*laneValues), normals(rng, tiles*laneValues)
	for i := range signed {
		signed[i], positive[i] = 2*signed[i], math.Exp(2*positive[i])
	}
	for _, f := range []struct {
		name string
		call func(l *simd.Lanes, signed, positive []float64)
	}{
		{"Expm1", func(l *simd.Lanes, x, _ []float64) { l.Expm1(dst, x) }},
		{"Tanh", func(l *simd.Lanes, x, _ []float64) { l.Tanh(dst, x) }},
		{"Sin", func(l *simd.Lanes, x, _ []float64) { l.Sin(dst, x) }},
		{"Cos", func(l *simd.Lanes, x, _ []float64) { l.Cos(dst, x) }},
		{"Erf", func(l *simd.Lanes, x, _ []float64) { l.Erf(dst, x) }},
		{"Erfc", func(l *simd.Lanes, x, _ []float64) { l.Erfc(dst, x) }},
		{"Lgamma", func(l *simd.Lanes, _, x []float64) { l.Lgamma(dst, x) }},
		{"Digamma", func(l *simd.Lanes, _, x []float64) { l.Digamma(dst, x) }},
		{"Pow", func(l *simd.Lanes, y, x []float64) { l.Pow(dst, x, y) }},
	} {
		at := 0
		comparison{b: b, name: "f=" + f.name, unit: "value", count: laneValues}.backends(func(k *simd.Table) {
			at = (at + laneValues) % len(signed)
			f.call(&k.Lanes, signed[at:][:laneValues], positive[at:][:laneValues])
		})
	}
}

func BenchmarkSubtractProducts(b *testing.B) {
	const rows, terms = 128, 3000
	for _, s := range shapes([][2]int{{3, 32}}, [2]int{3, 1}, [2]int{3, 16}, [2]int{1000, 16}, [2]int{1000, 32}) {
		length, width, rng := s[0], s[1], newRand()
		var targets, ends, left, right []int32
		for len(left) < terms {
			for range 1 + rng.IntN(2*length-1) {
				left, right = append(left, rng.Int32N(rows)), append(right, rng.Int32N(rows))
			}
			targets, ends = append(targets, rng.Int32N(rows)), append(ends, int32(len(left)))
		}
		dst, x := normals(rng, rows*width), normals(rng, rows*width)
		c := comparison{b: b, name: fmt.Sprintf("run=%d/lanes=%d", length, width), unit: "term", count: len(left)}
		c.backends(func(k *simd.Table) { k.Lanes.SubtractProducts(dst, x, x, targets, ends, left, right, width) })
	}
}

// BenchmarkDataProduct takes a design matrix through a model's lanes and back, in tiles.
func BenchmarkDataProduct(b *testing.B) {
	const rows, cols, tileRows = 26733, 100, 48
	longOnly(b)
	for _, width := range []int{16, 32} {
		rng := newRand()
		data, beta, grad, eta := matrix(rng, rows, cols), matrix(rng, cols, width), matrix(rng, cols, width), make([]float64, tileRows*width)
		c := comparison{b: b, name: fmt.Sprintf("shape=%dx%d/lanes=%d", rows, cols, width), flops: 4 * rows * cols * width}
		c.backends(func(k *simd.Table) {
			for i := 0; i < rows; i += tileRows {
				tile := simd.Matrix{Rows: min(tileRows, rows-i), Cols: cols, Stride: cols, Data: data.Data[i*cols:]}
				if k.Lanes.Product != nil {
					k.Lanes.Product(false, eta, &tile, beta.Data, width)
					k.Lanes.Product(true, grad.Data, &tile, eta, width)
					continue
				}
				out := simd.Matrix{Rows: tile.Rows, Cols: width, Stride: width, Data: eta}
				k.MatMul(false, false, 1, tile, beta, 0, out)
				k.MatMul(true, false, 1, tile, out, 1, grad)
			}
		})
	}
}
