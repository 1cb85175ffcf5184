package posterior_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// This fits a gamma density of shape 2, saves the fit, and summarises it without the model.
func Example() {
	density := vi.Func(1, func(grad, x []float64) float64 {
		if grad != nil {
			grad[0] = 1/x[0] - 1
		}
		return math.Log(x[0]) - x[0]
	})
	target, err := vi.Constrain(density, vi.Positive("rate"))
	if err != nil {
		log.Fatal(err)
	}
	result, err := boost.Fit(context.Background(), target, &boost.Settings{Seed: 1, Draws: 50000})
	if err != nil {
		log.Fatal(err)
	}
	p, err := posterior.New(result, target)
	if err != nil {
		log.Fatal(err)
	}
	tail, _ := p.Expect(func(values []float64) float64 {
		if values[0] > 3 {
			return 1
		}
		return 0
	})
	fmt.Printf("P(rate > 3) = %.1f\n", tail)

	var file bytes.Buffer
	if err := p.Save(&file); err != nil {
		log.Fatal(err)
	}
	loaded, err := posterior.Load(&file, nil)
	if err != nil {
		log.Fatal(err)
	}
	rate, _ := loaded.Summary().Lookup("rate")
	fmt.Printf("mean %.1f, sd %.1f, trustworthy: %v\n", rate.Mean, rate.SD, loaded.Verdict().Grade.Trustworthy())
	// Output:
	// P(rate > 3) = 0.2
	// mean 2.0, sd 1.4, trustworthy: true
}
