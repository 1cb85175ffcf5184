package boostvi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// Eight schools tried a coaching programme, and each estimated its effect.
func Example() {
	y := []float64{28, 8, -3, 7, -1, 1, 18, 12}
	sigma := []float64{15, 10, 16, 11, 9, 11, 10, 18}

	b := model.New()
	mu := b.Scalar("mu", model.Normal(0, 5))
	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
	theta := b.Vector("theta", 8, model.Normal(mu, tau))
	b.Observe("y", y, model.Normal(theta, sigma))
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}

	fit, err := boost.Fit(context.Background(), m, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := posterior.New(fit, m)
	if err != nil {
		log.Fatal(err)
	}
	effect, _ := p.Summary().Lookup("theta[1]")
	fmt.Printf("effect %.0f, trustworthy: %v\n", effect.Mean, fit.Verdict.Grade.Trustworthy())
	// Output: effect 6, trustworthy: true
}
