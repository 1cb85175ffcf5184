package docs_test

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
)

func Example_regression() {
	// Made-up counts of faults at three sites, before and after a repair.
	data := glm.Data{
		Y:      []float64{120, 31, 95, 52, 260, 66},
		X:      mat.NewDense(6, 1, []float64{0, 1, 0, 1, 0, 1}),
		Names:  []string{"repaired"},
		Offset: []float64{math.Log(20), math.Log(10), math.Log(10), math.Log(10), math.Log(30), math.Log(15)},
		Groups: []glm.Group{{Name: "site", Labels: []string{"north", "north", "east", "east", "south", "south"}}},
	}
	m := must(glm.New(glm.Poisson, data, &glm.Options{
		Priors: map[string]glm.Prior{"repaired": glm.NormalPrior(0, 1)},
	}))
	fit := must(posterior.New(must(boost.Fit(context.Background(), m, nil)), m))
	fmt.Println(fit.Names())

	next := glm.Data{
		X:      mat.NewDense(1, 1, []float64{1}),
		Names:  []string{"repaired"},
		Offset: []float64{math.Log(2)},
		Groups: []glm.Group{{Name: "site", Labels: []string{"east"}}},
	}
	fmt.Printf("%.0f faults expected\n", must(glm.Predict(fit, glm.Poisson, next, nil))[0].Mean)
	// Output:
	// [(Intercept) repaired sd(site) site[north] site[east] site[south]]
	// 10 faults expected
}
