// Netlibhost calls gonum/netlib itself, before the library has loaded any BLAS,
// and then prints which BLAS the library uses.
package main

import (
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/netlib/blas/netlib"

	"github.com/boostvi/boostvi/cblas"
)

func main() {
	var blas netlib.Implementation
	x, y := []float64{1, -7, 3}, []float64{4, 5, 6}
	// One routine for each kind of result that a forwarder passes back.
	dot, largest := blas.Ddot(3, x, 1, y, 1), blas.Idamax(3, x, 1)
	norm := blas.Snrm2(2, []float32{3, 4}, 1)
	blas.Daxpy(3, 2, x, 1, y, 1)
	if dot != -13 || largest != 1 || norm != 5 || !slices.Equal(y, []float64{6, -9, 12}) {
		log.Fatalf("netlib gave %v, %v, %v and %v", dot, largest, norm, y)
	}
	description, err := cblas.Load()
	if err != nil {
		description = err.Error()
	}
	fmt.Println(description)
}
