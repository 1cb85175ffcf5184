package bench

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// BenchmarkPeak measures the rate of fused multiply-adds that no kernel can pass.
func BenchmarkPeak(b *testing.B) {
	const passes = 10000
	for _, backend := range kernels.Backends() {
		if asm := simd.Assemblies[backend.Name()]; asm != nil {
			comparison{b: b, name: "op=fma", flops: asm.SpinFlops * passes}.run(backend.Name(), func() { asm.SpinFMA(passes) })
		}
	}
}

// A productShape is rows×inner times inner×cols. Its form has N or T for each operand.
type productShape struct {
	form              string
	rows, inner, cols int
}

func (s productShape) operands() (transA, transB bool, a, b, c simd.Matrix) {
	rng := newRand()
	operand := func(trans bool, rows, cols int) simd.Matrix {
		if trans {
			rows, cols = cols, rows
		}
		return matrix(rng, rows, cols)
	}
	transA, transB = s.form[0] == 'T', s.form[1] == 'T'
	return transA, transB, operand(transA, s.rows, s.inner), operand(transB, s.inner, s.cols), matrix(rng, s.rows, s.cols)
}

func (s productShape) comparison(b *testing.B) comparison {
	return comparison{b: b, name: fmt.Sprintf("shape=%s_%dx%dx%d", s.form, s.rows, s.inner, s.cols), flops: 2 * s.rows * s.inner * s.cols}
}

// loopProduct orders its loops so that the innermost runs along rows.
func loopProduct(transA, transB bool, a, b, c simd.Matrix) {
	inner, rowStep, innerStep := a.Cols, a.Stride, 1
	if transA {
		inner, rowStep, innerStep = a.Rows, 1, a.Stride
	}
	for i := range c.Rows {
		out := row(c, i)
		if transB {
			for j := range out {
				var sum float64
				for p, v := range row(b, j) {
					sum += a.Data[i*rowStep+p*innerStep] * v
				}
				out[j] = sum
			}
			continue
		}
		clear(out)
		for p := range inner {
			scale := a.Data[i*rowStep+p*innerStep]
			for j, v := range row(b, p) {
				out[j] += scale * v
			}
		}
	}
}

func BenchmarkMatMul(b *testing.B) {
	for _, s := range shapes([]productShape{{"NN", 256, 31, 31}, {"NN", 256, 100, 64}, {"NN", 26733, 100, 64}, {"TN", 512, 512, 512}}, []productShape{
		// The steps of a fit.
		{"NN", 32, 2, 2}, {"NN", 128, 10, 10}, {"TN", 3, 128, 3}, {"TN", 10, 128, 10}, {"TN", 50, 512, 50},
		// Regressions: tiles, one draw, and all the rows at once.
		{"TN", 100, 256, 64}, {"NT", 64, 100, 256}, {"NN", 256, 5, 32}, {"TN", 5, 256, 32},
		{"NN", 4096, 31, 1}, {"TN", 31, 4096, 1}, {"TN", 100, 26733, 64},
		// Low-rank families.
		{"NN", 32, 100000, 8}, {"NT", 32, 100000, 8}, {"NN", 32, 8, 100000}, {"NT", 32, 8, 100000}, {"TN", 8, 32, 100000},
		{"NN", 512, 512, 512}, {"NT", 512, 512, 512}, {"TT", 512, 512, 512}, {"NN", 1024, 1024, 1024},
	}...) {
		transA, transB, left, right, out := s.operands()
		c := s.comparison(b)
		c.run("loop", func() { loopProduct(transA, transB, left, right, out) })
		c.run("gonum", func() { blas64.Gemm(transposition(transA), transposition(transB), 1, left, right, 0, out) })
		c.backends(func(k *simd.Table) { k.MatMul(transA, transB, 1, left, right, 0, out) })
	}
}

func lowerTriangle(dim int) simd.Matrix {
	lower := matrix(newRand(), dim, dim)
	for i := range dim {
		clear(row(lower, i)[i+1:])
	}
	return lower
}

func BenchmarkTriMul(b *testing.B) {
	for _, s := range shapes([]productShape{{"NT", 256, 31, 31}}, []productShape{
		{"NT", 32, 3, 3}, {"NT", 128, 10, 10}, {"NN", 128, 10, 10}, {"NN", 256, 31, 31}, {"NT", 512, 300, 300}, {"NN", 512, 300, 300},
	}...) {
		_, trans, a, _, out := s.operands()
		lower, c := lowerTriangle(s.cols), s.comparison(b)
		c.flops = s.rows * s.cols * (s.cols + 1)
		c.run("loop", func() {
			for i := range a.Rows {
				x, y := row(a, i), row(out, i)
				clear(y)
				for p := range x {
					for j, v := range row(lower, p)[:p+1] {
						if trans {
							y[p] += x[j] * v
						} else {
							y[j] += x[p] * v
						}
					}
				}
			}
		})
		triangle := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: s.cols, Stride: s.cols, Data: lower.Data}
		c.run("gonum", func() {
			copy(out.Data, a.Data)
			blas64.Trmm(blas.Right, transposition(trans), 1, triangle, out)
		})
		c.backends(func(k *simd.Table) { k.TriMul(trans, a, lower, out) })
	}
}
