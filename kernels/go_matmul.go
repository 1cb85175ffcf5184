package kernels

import "github.com/boostvi/boostvi/internal/simd"

// scaleMatrix multiplies c by beta, without reading c if beta is 0.
func scaleMatrix(c *simd.Matrix, beta float64) {
	if beta == 1 || c.Cols == 0 {
		return
	}
	for i := range c.Rows {
		row := rowOf(c, i)
		if beta == 0 {
			clear(row)
			continue
		}
		for j := range row {
			row[j] *= beta
		}
	}
}

// The Go product works on blocks of this size, transposed where need be so that
// both operands run along the inner dimension.
const goBlockSide, goBlockDepth = 64, 128

func goMatMul(transA, transB bool, alpha float64, a, b simd.Matrix, beta float64, c simd.Matrix) {
	inner := checkProduct(transA, transB, &a, &b, &c)
	scaleMatrix(&c, beta)
	w := getWorkspace()
	defer w.release()
	aStore, bStore := w.take(goBlockSide*goBlockDepth), w.take(goBlockSide*goBlockDepth)
	for p := 0; p < inner; p += goBlockDepth {
		depth := min(goBlockDepth, inner-p)
		for j := 0; j < c.Cols; j += goBlockSide {
			right := alongInner(bStore, !transB, &b, j, p, min(goBlockSide, c.Cols-j), depth)
			for i := 0; i < c.Rows; i += goBlockSide {
				left := alongInner(aStore, transA, &a, i, p, min(goBlockSide, c.Rows-i), depth)
				out := blockOf(&c, i, j, left.Rows, right.Rows)
				addRowProducts(&out, alpha, &left, &right)
			}
		}
	}
}

// alongInner returns a block of a, or of aᵀ, which it builds in store.
func alongInner(store []float64, trans bool, a *simd.Matrix, i, p, rows, depth int) simd.Matrix {
	if !trans {
		return blockOf(a, i, p, rows, depth)
	}
	block := packed(store, rows, depth)
	goTranspose(block, blockOf(a, p, i, depth, rows))
	return block
}

// addRowProducts adds alpha·a·bᵀ to c.
func addRowProducts(c *simd.Matrix, alpha float64, a, b *simd.Matrix) {
	for i := range c.Rows {
		out, x := rowOf(c, i), rowOf(a, i)
		for j := range out {
			out[j] += alpha * goDot(x, rowOf(b, j))
		}
	}
}

func goTriMul(trans bool, a, lower, c simd.Matrix) {
	checkTriMul(&a, &lower, &c)
	goMatMul(false, trans, 1, a, lower, 0, c)
}
