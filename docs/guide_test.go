package docs_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/check"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example_fromDataToSummary() {
	path := "../testdata/breast_cancer.csv"
	dir := must(os.MkdirTemp("", "guide"))
	defer os.RemoveAll(dir)

	file := must(os.Open(path))
	defer file.Close()
	records := must(csv.NewReader(file).ReadAll())
	column := func(name string) (values []float64) {
		j := slices.Index(records[0], name)
		for _, record := range records[1:] {
			values = append(values, must(strconv.ParseFloat(record[j], 64)))
		}
		return values
	}

	names := []string{"mean_radius", "mean_texture"}
	x := mat.NewDense(len(records)-1, len(names), nil)
	for j, name := range names {
		x.SetCol(j, column(name))
	}

	m := must(glm.New(glm.Bernoulli, glm.Data{X: x, Names: names, Y: column("benign")}, nil))
	for _, prior := range m.Priors() {
		fmt.Println(prior)
	}

	result := must(boost.Fit(context.Background(), m, nil))
	if !result.Verdict.Grade.Trustworthy() {
		log.Fatal(result.Verdict.Message)
	}

	fit := must(posterior.New(result, m))
	summary := fit.Summary()
	texture, _ := summary.Lookup("mean_texture")
	fmt.Printf("mean_texture %.2f ± %.2f\n", texture.Mean, texture.SD)

	loo := must(check.LOO(m, fit.Draws()))
	fmt.Printf("%.2f a row, with %d rows unreliable\n", loo.ELPD/float64(m.Observations()), loo.Unreliable)

	if err := fit.SaveFile(filepath.Join(dir, "fit.json")); err != nil {
		log.Fatal(err)
	}
	loaded := must(posterior.LoadFile(filepath.Join(dir, "fit.json"), nil))
	tumour := glm.Data{X: mat.NewDense(1, 2, []float64{14, 20}), Names: names}
	p := must(glm.Predict(loaded, glm.Bernoulli, tumour, nil))[0]
	fmt.Printf("P(benign) %.1f, between %.1f and %.1f\n", p.Mean, p.Lower, p.Upper)
	// Output:
	// (Intercept) ~ normal(0, 2.5), at the columns' means
	// mean_radius ~ normal(0, 0.71)
	// mean_texture ~ normal(0, 0.582)
	// mean_texture -0.22 ± 0.04
	// -0.26 a row, with 0 rows unreliable
	// P(benign) 0.7, between 0.6 and 0.7
}

func Example_ownModel() {
	y := []float64{28, 8, -3, 7, -1, 1, 18, 12}
	sigma := []float64{15, 10, 16, 11, 9, 11, 10, 18}

	b := model.New()
	mu := b.Scalar("mu", model.Normal(0, 5))
	tau := b.Scalar("tau", model.Cauchy(0, 5), model.Positive())
	t := b.Vector("t", 8, model.Normal(0, 1))
	theta := b.Derive("theta", mu.Add(tau.Mul(t)))
	b.Observe("y", y, model.Normal(theta, sigma))
	m := must(b.Build())

	fit := must(posterior.New(must(boost.Fit(context.Background(), m, nil)), m))
	first, _ := fit.Summary().Lookup("theta[1]")
	fmt.Printf("the first school's effect is about %.0f\n", first.Mean)
	// Output:
	// the first school's effect is about 6
}

func Example_ownDensity() {
	// A Gamma(2, 1) density, on its own scale.
	density := vi.Func(1, func(grad, x []float64) float64 {
		if grad != nil {
			grad[0] = 1/x[0] - 1
		}
		return math.Log(x[0]) - x[0]
	})
	target := must(vi.Constrain(density, vi.Positive("wait")))
	if err := vi.CheckGradient(target, []float64{0.3}); err != nil {
		log.Fatal(err)
	}

	fit := must(posterior.New(must(boost.Fit(context.Background(), target, nil)), target))
	wait, _ := fit.Summary().Lookup("wait")
	fmt.Printf("mean %.1f, sd %.1f\n", wait.Mean, wait.SD)
	// Output:
	// mean 2.0, sd 1.4
}
