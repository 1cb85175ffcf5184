// Outside is built as a module of its own, as a user's program would be. It fits
// N(3, 2) and fails unless the fit has the right density and evidence.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

func main() {
	target := vi.Func(1, func(grad, z []float64) float64 {
		u := (z[0] - 3) / 2
		if grad != nil {
			grad[0] = -u / 2
		}
		return -u * u / 2
	})
	result, err := boost.Fit(context.Background(), target, nil)
	if err != nil {
		log.Fatal(err)
	}
	logZ := math.Log(2 * math.Sqrt(2*math.Pi))
	atMean := result.Mixture.LogProb([]float64{3})
	if !(math.Abs(result.LogZ-logZ) < 0.01 && math.Abs(atMean+logZ) < 0.05) {
		log.Fatalf("log Z is %v and the log density at the mean %v, want %v and its negative", result.LogZ, atMean, logZ)
	}
	fmt.Println("fitted on", result.Backend)
}
