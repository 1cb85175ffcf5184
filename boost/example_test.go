package boost_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

// twoPeaks is 0.3 N(-6, 1) + 0.7 N(6, 1), up to a constant.
func twoPeaks(z []float64) float64 {
	left, right := math.Log(0.3)-(z[0]+6)*(z[0]+6)/2, math.Log(0.7)-(z[0]-6)*(z[0]-6)/2
	return max(left, right) + math.Log1p(math.Exp(-math.Abs(left-right)))
}

func ExampleFit() {
	fit, err := boost.Fit(context.Background(), vi.ValueFunc(1, twoPeaks), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d components, mean %.1f, %s\n", fit.Mixture.Len(), fit.Mixture.Mean(nil)[0], fit.Stop)
	fmt.Println(fit.Verdict.Message)
	// Output:
	// 2 components, mean 2.4, converged
	// The mixture and the summaries can be trusted.
}

func ExamplePublished() {
	settings := &boost.Settings{MaxComponents: 3, Published: &boost.Published{Step: boost.FixedStep}}
	fit, err := boost.Fit(context.Background(), vi.ValueFunc(1, twoPeaks), settings)
	if err != nil {
		log.Fatal(err)
	}
	// Its components stay near the first, so it misses a mode, and the verdict says so.
	fmt.Printf("weights %.2f, trustworthy: %v\n", fit.Mixture.Weights(nil), fit.Verdict.Grade.Trustworthy())
	// Output: weights [0.17 0.33 0.50], trustworthy: false
}
