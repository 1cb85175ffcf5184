// Package check tests a fitted model against its data: the pointwise log
// likelihood, leave-one-out cross-validation and the comparison of models by it, and
// posterior predictive draws.
//
// Its functions take a model of package model, glm or factor, and the draws of
// its fit, as from [posterior.Posterior.Draws]. They need the draws' Points, which
// a loaded posterior lacks.
package check

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/posterior"
)

// Pointwise is a model that can give the log likelihood of each observation.
type Pointwise interface {
	Dim() int
	Observations() int
	// LogLikelihood sets dst[s][i] to the log likelihood of observation first+i at row s of z.
	LogLikelihood(dst, z *mat.Dense, first int) error
}

// Simulator is a model that can draw its data anew.
type Simulator interface {
	Dim() int
	// Predict sets each row of dst to a replicate of the named data, drawn at that row of z.
	Predict(dst, z *mat.Dense, name string, src rand.Source) error
}

// LogLikelihood returns the log likelihood with one row per draw and one column
// per observation. For long data, resample the draws to a few hundred first.
func LogLikelihood(m Pointwise, draws *posterior.Draws) (*mat.Dense, error) {
	if err := checkPointwise(m, draws); err != nil {
		return nil, err
	}
	dst := mat.NewDense(draws.Len(), m.Observations(), nil)
	if err := m.LogLikelihood(dst, draws.Points, 0); err != nil {
		return nil, err
	}
	return dst, nil
}

// Replicate sets each row of dst to a posterior predictive draw of the named
// data, so dst has one column per element of them. The rows have equal weight.
func Replicate(dst *mat.Dense, m Simulator, name string, draws *posterior.Draws, seed uint64) error {
	if err := checkDraws(m.Dim(), draws); err != nil {
		return err
	}
	src := rand.NewPCG(seed, 0x636865636b)
	rows, _ := dst.Dims()
	return m.Predict(dst, draws.Resample(rows, src).Points, name, src)
}

func checkPointwise(m Pointwise, draws *posterior.Draws) error {
	if m.Observations() == 0 {
		return errors.New("check: the model observes no data")
	}
	return checkDraws(m.Dim(), draws)
}

func checkDraws(dim int, draws *posterior.Draws) error {
	if draws == nil || draws.Points == nil {
		return errors.New("check: the draws have no points on the model's own scale, as after loading; resume the fit first")
	}
	if _, cols := draws.Points.Dims(); cols != dim {
		return fmt.Errorf("check: the draws have %d dimensions, but the model has %d", cols, dim)
	}
	return nil
}

// frequency returns how many times observation i counts.
func frequency(frequencies []float64, i int) float64 {
	if frequencies == nil {
		return 1
	}
	return frequencies[i]
}

// total returns the sum of independent terms, each repeated as often as its frequency
// says, with its standard error.
func total(terms, frequencies []float64) (sum, stdErr float64) {
	n := float64(len(terms))
	if frequencies != nil {
		n = floats.Sum(frequencies)
	}
	mean, sd := stat.MeanStdDev(terms, frequencies)
	return n * mean, math.Sqrt(n) * sd
}
