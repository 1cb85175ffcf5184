package kernels

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

func randomOperand(rng *rand.Rand, trans bool, rows, cols int) simd.Matrix {
	if trans {
		rows, cols = cols, rows
	}
	return randomMatrix(rng, rows, cols)
}

// compareProduct checks c against alpha·op(a)·op(b) + beta·old.
func compareProduct(t *testing.T, transA, transB bool, alpha float64, a, b simd.Matrix, beta float64, old []float64, c simd.Matrix) {
	t.Helper()
	inner := checkProduct(transA, transB, &a, &b, &c)
	for i := range c.Rows {
		for j := range c.Cols {
			var want float64
			for p := range inner {
				want += alpha * entry(a, transA, i, p) * entry(b, transB, p, j)
			}
			if beta != 0 {
				want += beta * old[i*c.Stride+j]
			}
			if got := entry(c, false, i, j); !near(got, want, 1e-14*float64(inner+1)) {
				t.Fatalf("%d×%d×%d, transposed %v and %v, beta %v: (%d, %d) is %v, want %v",
					c.Rows, inner, c.Cols, transA, transB, beta, i, j, got, want)
			}
		}
	}
	checkGaps(t, c)
}

func TestMatMul(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		// These cross the edges of every kind of block.
		shapes := [][3]int{{1, 1100, 21}, {21, 1100, 1}, {2, 1100, 5}}
		if !testing.Short() {
			shapes = append(shapes, [3]int{3, 40, 1000}, [3]int{4, 35, 2051}, [3]int{9, 700, 100}, [3]int{135, 270, 101}, [3]int{26, 9, 493}, [3]int{25, 260, 490}, [3]int{300, 130, 14},
				[3]int{24, 70, 1003}, [3]int{4400, 15, 35}, [3]int{66, 1100, 65})
		}
		for range cases(600) {
			side := func() int { return rng.IntN(pick(rng, 3, 6, 18, 42)) }
			shapes = append(shapes, [3]int{side(), side(), side()})
		}
		for _, s := range shapes {
			for form := range 4 {
				transA, transB, alpha, beta := form&1 != 0, form&2 != 0, pick(rng, 1, -0.7), pick(rng, 0, 1, 0.3)
				a, b := randomOperand(rng, transA, s[0], s[1]), randomOperand(rng, transB, s[1], s[2])
				c := randomMatrix(rng, s[0], s[2])
				if beta == 0 {
					fillMatrix(c, nan)
				}
				old := slices.Clone(c.Data)
				k.MatMul(transA, transB, alpha, a, b, beta, c)
				compareProduct(t, transA, transB, alpha, a, b, beta, old, c)
			}
		}
	})
}

// A failed draw must stay visible, and must not spoil its neighbours.
func TestMatMulConfinesNaN(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for range cases(400) {
			transA, transB := pick(rng, false, true), pick(rng, false, true)
			rows, inner, cols := 1+rng.IntN(20), 1+rng.IntN(40), 1+rng.IntN(20)
			a, b, c := randomOperand(rng, transA, rows, inner), randomOperand(rng, transB, inner, cols), randomMatrix(rng, rows, cols)
			a.Data[rng.IntN(a.Rows)*a.Stride+rng.IntN(a.Cols)] = nan
			b.Data[rng.IntN(b.Rows)*b.Stride+rng.IntN(b.Cols)] = inf
			k.MatMul(transA, transB, 1, a, b, 0, c)
			compareProduct(t, transA, transB, 1, a, b, 0, nil, c)
		}
	})
}

func TestTriMul(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		shapes := [][2]int{{1, 130}, {2, 67}}
		if !testing.Short() {
			shapes = append(shapes, [2]int{70, 135}, [2]int{26, 270}, [2]int{5, 530}, [2]int{1, 1030})
		}
		for range cases(300) {
			shapes = append(shapes, [2]int{rng.IntN(pick(rng, 4, 40)), rng.IntN(52)})
		}
		for _, s := range shapes {
			a, lower, c := randomMatrix(rng, s[0], s[1]), randomMatrix(rng, s[1], s[1]), randomMatrix(rng, s[0], s[1])
			for i := range lower.Rows {
				clear(rowOf(&lower, i)[i+1:])
			}
			for _, trans := range []bool{false, true} {
				fillMatrix(c, nan)
				k.TriMul(trans, a, lower, c)
				compareProduct(t, false, trans, 1, a, lower, 0, nil, c)
			}
		}
	})
}

func TestTranspose(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for range cases(600) {
			src := randomMatrix(rng, rng.IntN(pick(rng, 6, 70)), rng.IntN(pick(rng, 6, 40, 270)))
			dst := randomMatrix(rng, src.Cols, src.Rows)
			k.Transpose(dst, src)
			for i := range dst.Rows {
				for j := range dst.Cols {
					if entry(dst, false, i, j) != entry(src, true, i, j) {
						t.Fatalf("%d×%d: (%d, %d) is wrong", src.Rows, src.Cols, i, j)
					}
				}
			}
			checkGaps(t, dst)
		}
	})
}
