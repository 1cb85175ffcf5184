package factor

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/posterior"
)

// Prediction describes one entry.
type Prediction struct {
	// Mean and SD describe the posterior of the entry of U·Vᵀ.
	Mean, SD float64
	// PredictiveSD is the sd of a new observation of it, noise included.
	PredictiveSD float64
}

// Predict returns a prediction for each entry, whose Value it ignores. It needs
// only the posterior of a model from [New], which may be a loaded one.
func Predict(p *posterior.Posterior, entries []Entry) ([]Prediction, error) {
	if p == nil {
		return nil, errors.New("factor: the posterior is nil")
	}
	return predict(p.Draws(), entries)
}

func predict(draws *posterior.Draws, entries []Entry) ([]Prediction, error) {
	const mostDraws = 4000
	rows, cols, rank, err := shapeOf(draws.Names)
	if err != nil {
		return nil, err
	}
	if draws.Weights != nil || draws.Len() > mostDraws {
		draws = draws.Resample(min(draws.Len(), mostDraws), rand.NewPCG(1, 1))
	}
	k, count := simd.Automatic, float64(draws.Len())
	byParameter := mat.NewDense(len(draws.Names), draws.Len(), nil)
	k.Transpose(byParameter.RawMatrix(), draws.Values.RawMatrix())
	sigma := byParameter.RawRowView(len(draws.Names) - 1)
	noiseVariance := k.Dot(sigma, sigma) / count

	predictions, product := make([]Prediction, len(entries)), make([]float64, draws.Len())
	for i, e := range entries {
		if err := e.checkPlace(i, rows, cols); err != nil {
			return nil, err
		}
		clear(product)
		for r := range rank {
			u, v := byParameter.RawRowView(e.Row*rank + r)[:len(product)], byParameter.RawRowView((rows+e.Col)*rank + r)[:len(product)]
			for s := range product {
				product[s] += u[s] * v[s]
			}
		}
		mean := k.Sum(product) / count
		for s := range product {
			product[s] -= mean
		}
		variance := k.Dot(product, product) / count
		predictions[i] = Prediction{mean, math.Sqrt(variance), math.Sqrt(variance + noiseVariance)}
	}
	return predictions, nil
}

// shapeOf reads a factorisation's shape from its names: those of U, then V, by rows, then sigma.
func shapeOf(names []string) (rows, cols, rank int, err error) {
	if firstOfV := slices.Index(names, "V[1,1]"); firstOfV > 0 && names[len(names)-1] == "sigma" {
		if _, err := fmt.Sscanf(names[firstOfV-1], "U[%d,%d]", &rows, &rank); err == nil && rows > 0 && rank > 0 && firstOfV/rank == rows {
			if cols = (len(names)-1)/rank - rows; names[len(names)-2] == fmt.Sprintf("V[%d,%d]", cols, rank) {
				return rows, cols, rank, nil
			}
		}
	}
	return 0, 0, 0, errors.New("factor: the posterior is not that of a matrix factorisation")
}
