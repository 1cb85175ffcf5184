package kernels_test

import (
	"fmt"
	"log"

	"github.com/boostvi/boostvi/kernels"
)

func ExampleLogSumExp() {
	// Each exponential would overflow.
	fmt.Printf("%.6f\n", kernels.LogSumExp([]float64{1000, 1000}))
	// Output: 1000.693147
}

func ExampleLookup() {
	backend, err := kernels.Lookup("go")
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{0, 1, -1}
	backend.Exp(x, x)
	fmt.Printf("%s: %.4f\n", backend, x)
	// Output: go: [1.0000 2.7183 0.3679]
}
