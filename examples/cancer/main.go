// Cancer fits a logistic regression to the breast-cancer data, and prints each round's
// ELBO and the backend that ran. Run it from the repository's root:
//
//	go run ./examples/cancer
//	go run ./examples/cancer -components 6
//
// The set-up is that of Arenz et al. (2023): each feature is divided by its sd without
// centring, and the intercept and coefficients have N(0, 10) priors.
package main

import (
	"context"
	"encoding/csv"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
)

func main() {
	path := flag.String("data", "testdata/breast_cancer.csv", "the CSV `file`, with the label first")
	components := flag.Int("components", 0, "the most components (default: the fit decides)")
	flag.Parse()
	log.SetFlags(0)
	if _, err := run(os.Stdout, *path, *components); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, path string, components int) (*boost.Result, error) {
	x, y, err := read(path)
	if err != nil {
		return nil, err
	}
	_, features := x.Dims()

	b := model.New()
	intercept := b.Scalar("intercept", model.Normal(0, 10))
	beta := b.Vector("beta", features, model.Normal(0, 10))
	b.Observe("benign", y, model.BernoulliLogit(model.MatMul(x, beta).Add(intercept)))
	m, err := b.Build()
	if err != nil {
		return nil, err
	}

	fmt.Fprintln(w, "round  components     ELBO")
	fit, err := boost.Fit(context.Background(), m, &boost.Settings{
		MaxComponents: components,
		OnRound: func(r boost.Round) {
			fmt.Fprintf(w, "%5d  %10d  %7.2f ± %.2f\n", r.Index, r.Components, r.ELBO, r.ELBOStdErr)
		},
	})
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(w, "final  %10d  %7.2f ± %.3f\n\n", fit.Mixture.Len(), fit.ELBO, fit.ELBOStdErr)
	fmt.Fprintf(w, "backend  %s, %d gradients in %.2f s\n", fit.Backend, fit.Counts.Gradients, fit.Elapsed.Seconds())
	fmt.Fprintf(w, "verdict  %s. %s\n", fit.Verdict.Grade, fit.Verdict.Message)
	return fit, nil
}

// read returns the scaled features and the labels.
func read(path string) (x *mat.Dense, y []float64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(records) < 3 || len(records[0]) < 2 {
		return nil, nil, fmt.Errorf("%s needs a header and two rows, each with a label and a feature", path)
	}
	x = mat.NewDense(len(records)-1, len(records[0])-1, nil)
	for j, name := range records[0] {
		column := make([]float64, len(records)-1)
		for i := range column {
			if column[i], err = strconv.ParseFloat(records[i+1][j], 64); err != nil {
				return nil, nil, fmt.Errorf("%s, line %d, column %s: %w", path, i+2, name, err)
			}
		}
		if j == 0 {
			y = column
			continue
		}
		floats.Scale(1/stat.PopStdDev(column, nil), column)
		x.SetCol(j-1, column)
	}
	return x, y, nil
}
