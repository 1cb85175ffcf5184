package vi_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/boostvi/boostvi/vi"
)

func ExampleFit() {
	// N(3, 2), without its constant.
	target := vi.Func(1, func(grad, z []float64) float64 {
		u := (z[0] - 3) / 2
		if grad != nil {
			grad[0] = -u / 2
		}
		return -u * u / 2
	})
	fit, err := vi.Fit(context.Background(), target, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.2f, sd %.2f\n", fit.Mixture.Mean(nil)[0], math.Sqrt(fit.Mixture.Variance(nil)[0]))
	fmt.Printf("integral %.2f, verdict %s\n", math.Exp(fit.LogZ), fit.Verdict.Grade)
	// Output:
	// mean 3.00, sd 2.00
	// integral 5.01, verdict good
}
