package docs_test

import (
	"context"
	"fmt"
	"math"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress"
)

func Example_formula() {
	file := must(os.Open("../testdata/breast_cancer.csv"))
	defer file.Close()
	table := must(regress.Read(file, nil))
	fit := func(formula string) *regress.Fit {
		m := must(regress.New(regress.Spec{Formula: formula, Family: "bernoulli"}, table))
		return must(m.Fit(context.Background(), nil))
	}
	line, curve := fit("benign ~ mean_radius + mean_texture"), fit("benign ~ mean_radius + s(mean_texture)")
	fmt.Println("trusted:", line.Verdict().Grade.Trustworthy(), curve.Verdict().Grade.Trustworthy())

	ranking := must(regress.Compare(must(line.LOO(table)), must(curve.LOO(table))))
	fmt.Printf("fit %d is worse by over %.0f standard errors\n", ranking[1].Index, math.Floor(-ranking[1].Difference/ranking[1].StdErr))

	means := must(curve.Means(regress.MeansOptions{By: []string{"mean_texture"}, At: map[string][]string{"mean_texture": {"15"}}}))
	fmt.Printf("P(benign) is %.1f at a texture of 15\n", means.Means[0].Mean)
	// Output:
	// trusted: true true
	// fit 0 is worse by over 2 standard errors
	// P(benign) is 0.9 at a texture of 15
}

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
