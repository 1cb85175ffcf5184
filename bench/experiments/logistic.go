package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

var logisticScores = []string{"AUROC", "Log predictive density", "ELBO"}

// logisticMethods compares Laplace components, and adds the library's own choice of family for reference.
func logisticMethods(base boost.Settings) []method {
	laplace := base
	laplace.Family = vi.DiagLaplace()
	return append(compared(laplace), method{"default, automatic family", base})
}

func cancerLogistic(path string) experiment {
	return experiment{
		name: "logistic-cancer", title: "breast cancer, 569 x 30, 30% held out, Laplace components", seeds: 20,
		methods: logisticMethods(boost.Settings{MaxComponents: 10}), scores: logisticScores,
		problem: func(seed uint64) (problem, error) {
			rows, err := readLabelled(path)
			if err != nil {
				return problem{}, err
			}
			rand.New(rand.NewPCG(seed, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			return logisticProblem(rows, 0.3)
		},
	}
}

func generatedLogistic(rows, features int) experiment {
	return experiment{
		name: "logistic-generated", title: fmt.Sprintf("generated, %d x %d, 10%% held out, Laplace components", rows, features), seeds: 1,
		methods: logisticMethods(boost.Settings{MaxComponents: 4}), scores: logisticScores,
		problem: func(seed uint64) (problem, error) {
			return logisticProblem(generateLabelled(rows, features, seed), 0.1)
		},
	}
}

// readLabelled returns the rows of a CSV file whose first column is a label of 0 or 1.
func readLabelled(path string) ([][]float64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w (run from the repository's root, or set -cancer)", err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(records) < 10 {
		return nil, fmt.Errorf("%s has too few rows to split", path)
	}
	rows := make([][]float64, len(records)-1)
	for i, record := range records[1:] {
		rows[i] = make([]float64, len(record))
		for j, field := range record {
			if rows[i][j], err = strconv.ParseFloat(field, 64); err != nil {
				return nil, fmt.Errorf("%s, line %d: %w", path, i+2, err)
			}
		}
	}
	return rows, nil
}

// generateLabelled draws a label and then standard normal features, neighbours
// having correlation 0.7. The coefficients are N(0, 1.5/√features), and the intercept -3.
func generateLabelled(n, features int, seed uint64) [][]float64 {
	const correlation = 0.7
	rng := rand.New(rand.NewPCG(seed, 2))
	coefficients := make([]float64, features)
	for j := range coefficients {
		coefficients[j] = 1.5 * rng.NormFloat64() / math.Sqrt(float64(features))
	}
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, 1+features)
		x := rng.NormFloat64()
		for j := range features {
			x = correlation*x + math.Sqrt(1-correlation*correlation)*rng.NormFloat64()
			rows[i][1+j] = x
		}
		if rng.Float64() < logistic(floats.Dot(coefficients, rows[i][1:])-3) {
			rows[i][0] = 1
		}
	}
	return rows
}

func logistic(eta float64) float64 { return 1 / (1 + math.Exp(-eta)) }

// logisticProblem holds out the last rows, standardises the features on the others,
// and gives the intercept and each coefficient a standard normal prior.
func logisticProblem(rows [][]float64, heldOut float64) (problem, error) {
	n, width := len(rows), len(rows[0])
	fitted := n - int(heldOut*float64(n))
	x := mat.NewDense(n, width, slices.Concat(rows...))
	y := mat.Col(nil, 0, x)
	x.SetCol(0, slices.Repeat([]float64{1}, n))
	for j := 1; j < width; j++ {
		column := mat.Col(nil, j, x)
		mean, sd := stat.MeanStdDev(column[:fitted], nil)
		floats.AddConst(-mean, column)
		x.SetCol(j, floats.ScaleTo(column, 1/sd, column))
	}
	b := model.New()
	beta := b.Vector("beta", width, model.Normal(0, 1))
	b.Observe("y", y[:fitted], model.BernoulliLogit(model.MatMul(x.Slice(0, fitted, 0, width), beta)))
	target, err := b.Build()

	// The scores are those of the mixture itself, with no importance weights.
	score := func(r *boost.Result) ([]float64, error) {
		const draws = 2000
		coefficients := mat.NewDense(draws, width, nil)
		r.Mixture.Sample(coefficients, rand.NewPCG(1, 3))
		var eta mat.Dense
		eta.Mul(x.Slice(fitted, n, 0, width), coefficients.T())
		chance, positive := make([]float64, n-fitted), make([]bool, n-fitted)
		var density float64
		for i, label := range y[fitted:] {
			for _, v := range eta.RawRowView(i) {
				chance[i] += logistic(v) / draws
			}
			positive[i] = label == 1
			density += math.Log(label*chance[i]+(1-label)*(1-chance[i])) / float64(len(chance))
		}
		return []float64{auroc(chance, positive), density, r.ELBO}, nil
	}
	return problem{target, score}, err
}

// auroc returns the area under the ROC curve. It reorders its arguments.
func auroc(score []float64, positive []bool) float64 {
	stat.SortWeightedLabeled(score, positive, nil)
	truePositives, falsePositives, _ := stat.ROC(nil, score, positive, nil)
	return integrate.Trapezoidal(falsePositives, truePositives)
}
