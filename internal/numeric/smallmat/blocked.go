package smallmat

import (
	"github.com/boostvi/boostvi/internal/simd"
	_ "github.com/boostvi/boostvi/kernels" // sets simd.Automatic
)

const (
	// blockedFrom is the order from which blocks are quicker.
	blockedFrom = 48
	// A block of columns is halved until it is a leaf, which needs no matrix product.
	blockColumns, leafColumns = 64, 4
	blockRows                 = 12
)

// block views the rows×cols block at (i, j) of an n×n matrix.
func block(a []float64, n, i, j, rows, cols int) simd.Matrix {
	return simd.Matrix{Rows: rows, Cols: cols, Stride: n, Data: a[i*n+j:]}
}

// blockedCholesky takes the blocks of columns from the left. What the products leave
// above the diagonal is cleared as each row is finished.
func blockedCholesky(l, a []float64, n int) bool {
	copy(l, a)
	var diagonal [blockColumns]float64
	for first := 0; first < n; first += blockColumns {
		width := min(blockColumns, n-first)
		for j := range width {
			diagonal[j] = l[(first+j)*(n+1)]
		}
		subtractColumns(l, n, 0, first, width)
		if !factorColumns(l, n, first, diagonal[:width]) {
			return false
		}
	}
	return true
}

// subtractColumns takes the products of the finished columns, from done up to first, off
// the next width columns.
func subtractColumns(l []float64, n, done, first, width int) {
	simd.Automatic.MatMul(false, true, -1, block(l, n, first, done, n-first, first-done),
		block(l, n, first, done, width, first-done), 1, block(l, n, first, first, n-first, width))
}

// factorColumns finishes a column for each value of diagonal, from first on.
func factorColumns(l []float64, n, first int, diagonal []float64) bool {
	if len(diagonal) <= leafColumns {
		for j, value := range diagonal {
			if !factorColumn(l, l, n, first, first+j, value) {
				return false
			}
		}
		return true
	}
	half := (len(diagonal)/2 + leafColumns - 1) &^ (leafColumns - 1)
	if !factorColumns(l, n, first, diagonal[:half]) {
		return false
	}
	subtractColumns(l, n, first, first+half, len(diagonal)-half)
	return factorColumns(l, n, first+half, diagonal[half:])
}

// blockedInvertLower finds X = L⁻¹ a block of rows I at a time. With P for the rows
// before, it solves L[I,I]·X[I,P] = -L[I,P]·X[P,P] by substitution.
func blockedInvertLower(inv, l []float64, n int) {
	ops := simd.Automatic
	for first := 0; first < n; first += blockRows {
		rows := min(blockRows, n-first)
		if first > 0 {
			// L[I,P] is about to be overwritten if inv is l, so it waits above the diagonal.
			ops.Transpose(block(inv, n, 0, first, first, rows), block(l, n, first, 0, rows, first))
			for j := 0; j < first; j += blockColumns {
				cols := min(blockColumns, first-j)
				ops.MatMul(true, false, 1, block(inv, n, j, first, first-j, rows), block(inv, n, j, j, first-j, cols), 0, block(inv, n, first, j, rows, cols))
			}
			for i := range first {
				clear(inv[i*n+first:][:rows])
			}
			for i := first; i < first+rows; i++ {
				scale := -1 / l[i*n+i]
				ops.MatMul(false, false, scale, block(l, n, i, first, 1, i-first), block(inv, n, first, 0, i-first, first), scale, block(inv, n, i, 0, 1, first))
			}
		}
		invertByRows(inv[first*(n+1):], l[first*(n+1):], rows, n)
	}
}
