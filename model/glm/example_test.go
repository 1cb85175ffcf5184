package glm_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
)

func Example() {
	names := []string{"dose"}
	m, err := glm.New(glm.Binomial, glm.Data{
		X: mat.NewDense(4, 1, []float64{10, 20, 30, 40}), Names: names,
		Y: []float64{2, 7, 13, 18}, Trials: []float64{20, 20, 20, 20},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := boost.Fit(context.Background(), m, nil)
	if err != nil {
		log.Fatal(err)
	}
	fit, err := posterior.New(result, m)
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := glm.Predict(fit, glm.Binomial, glm.Data{X: mat.NewDense(1, 1, []float64{25}), Names: names}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v\nchance at a dose of 25: %.1f\n", m.Priors()[1], predictions[0].Mean)
	// Output:
	// dose ~ normal(0, 0.224)
	// chance at a dose of 25: 0.5
}
