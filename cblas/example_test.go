package cblas_test

import (
	"fmt"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/boostvi/boostvi/cblas"
)

// This multiplies with the machine's BLAS if it has one, and with gonum's if not.
func Example() {
	gemm := blas64.Gemm
	if _, err := cblas.Load(); err == nil {
		gemm = cblas.Gemm
	}
	a := blas64.General{Rows: 2, Cols: 2, Stride: 2, Data: []float64{1, 2, 3, 4}}
	c := blas64.General{Rows: 2, Cols: 2, Stride: 2, Data: make([]float64, 4)}
	gemm(blas.NoTrans, blas.Trans, 1, a, a, 0, c)
	fmt.Println(c.Data)
	// Output: [5 11 11 25]
}
