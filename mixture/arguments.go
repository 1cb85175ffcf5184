package mixture

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

func checkLocation(location []float64) error {
	if len(location) == 0 {
		return errors.New("mixture: a component needs at least one dimension")
	}
	for i, v := range location {
		if !dense.Finite(v) {
			return fmt.Errorf("mixture: location[%d] is %v, and must be finite", i, v)
		}
	}
	return nil
}

// logProduct returns Σ log x[i·stride] for positive x, with few logarithms.
func logProduct(x []float64, stride int) float64 {
	product, exponent := 1.0, 0
	for i := 0; i < len(x); i += stride {
		if next := product * x[i]; 0x1p-500 < next && next < 0x1p500 {
			product = next
			continue
		}
		a, aExponent := math.Frexp(product)
		b, bExponent := math.Frexp(x[i])
		product, exponent = a*b, exponent+aExponent+bExponent
	}
	return math.Log(product) + float64(exponent)*math.Ln2
}

// batch returns the storage of a matrix of points.
func batch(x *mat.Dense, dim int) simd.Matrix {
	raw := x.RawMatrix()
	if raw.Cols != dim {
		panic(fmt.Sprintf("mixture: the matrix has %d columns for %d dimensions", raw.Cols, dim))
	}
	return raw
}

func useVector(dst []float64, n int) []float64 {
	if dst == nil {
		return make([]float64, n)
	}
	if len(dst) != n {
		panic(fmt.Sprintf("mixture: the slice has length %d, not %d", len(dst), n))
	}
	return dst
}

func copyVector(dst, src []float64) []float64 {
	dst = useVector(dst, len(src))
	copy(dst, src)
	return dst
}

func fillVector(dst []float64, n int, v float64) []float64 {
	dst = useVector(dst, n)
	for i := range dst {
		dst[i] = v
	}
	return dst
}

func useDense(dst *mat.Dense, rows, cols int) *mat.Dense {
	if dst == nil {
		return mat.NewDense(rows, cols, nil)
	}
	if dst.IsEmpty() {
		dst.ReuseAs(rows, cols)
	}
	if r, c := dst.Dims(); r != rows || c != cols {
		panic(fmt.Sprintf("mixture: the matrix is %d×%d, not %d×%d", r, c, rows, cols))
	}
	return dst
}

// fillSym sets the n×n matrix dst from its entries with i ≤ j.
func fillSym(dst *mat.SymDense, n int, entry func(i, j int) float64) *mat.SymDense {
	if dst == nil {
		dst = new(mat.SymDense)
	}
	if dst.IsEmpty() {
		dst.ReuseAsSym(n)
	}
	if dst.SymmetricDim() != n {
		panic(fmt.Sprintf("mixture: the matrix has order %d, not %d", dst.SymmetricDim(), n))
	}
	for i := range n {
		for j := i; j < n; j++ {
			dst.SetSym(i, j, entry(i, j))
		}
	}
	return dst
}
