// Package factor is Bayesian matrix factorisation with missing entries.
//
// Each observed entry is normal around that entry of U·Vᵀ, with sd sigma, and the
// elements of U and V have independent normal priors with mean zero. Only the
// observed entries are ever computed.
//
// Rotating U and V together leaves their product unchanged, so their own summaries
// mean little, and a fit covers only some of the rotations. Use [Predict], and
// judge it on held-out entries.
package factor

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

// Entry is one entry of a matrix. Row and Col count from 0.
type Entry struct {
	Row, Col int
	Value    float64
}

// Observed lists the entries of m that are not NaN.
func Observed(m mat.Matrix) []Entry {
	var entries []Entry
	rows, cols := m.Dims()
	for i := range rows {
		for j := range cols {
			if v := m.At(i, j); !math.IsNaN(v) {
				entries = append(entries, Entry{i, j, v})
			}
		}
	}
	return entries
}

// Options changes a model from its defaults.
type Options struct {
	// PriorSD is the prior sd of each element of U and V. Zero means the value
	// that gives U·Vᵀ the root mean square of the data.
	PriorSD float64
	// NoiseSD is sigma, if it is known. Zero means that it is fitted, under an
	// exponential prior whose mean is the root mean square of the data.
	NoiseSD float64
}

// New returns the factorisation of a rows × cols matrix from its observed entries.
// The model reports "U" (rows × rank), "V" (cols × rank) and "sigma", and
// observes "y". Nil options give the defaults.
func New(rows, cols, rank int, observed []Entry, options *Options) (*model.Model, error) {
	options = cmp.Or(options, new(Options))
	switch {
	case rows < 1 || cols < 1 || rank < 1:
		return nil, fmt.Errorf("factor: the rows, columns and rank must be positive, not %d, %d and %d", rows, cols, rank)
	case len(observed) == 0:
		return nil, errors.New("factor: no entry is observed")
	case !(options.PriorSD >= 0 && options.NoiseSD >= 0) || math.IsInf(options.PriorSD+options.NoiseSD, 0):
		return nil, fmt.Errorf("factor: PriorSD and NoiseSD must be finite and not negative, not %g and %g", options.PriorSD, options.NoiseSD)
	}
	rowOf, colOf, values := make([]int, len(observed)), make([]int, len(observed)), make([]float64, len(observed))
	var squares float64
	for k, e := range observed {
		if err := e.checkPlace(k, rows, cols); err != nil {
			return nil, err
		}
		rowOf[k], colOf[k], values[k] = e.Row, e.Col, e.Value
		if squares += e.Value * e.Value; math.IsNaN(squares) || math.IsInf(squares, 0) {
			return nil, fmt.Errorf("factor: entry %d, at (%d, %d), is %g; leave a missing entry out", k, e.Row, e.Col, e.Value)
		}
	}
	unit := cmp.Or(math.Sqrt(squares/float64(len(observed))), 1)
	priorSD := cmp.Or(options.PriorSD, math.Sqrt(unit/math.Sqrt(float64(rank))))

	b := model.New()
	u := b.Derive("U", b.Matrix("_u", rows, rank, model.Normal(0, 1)).Mul(priorSD))
	v := b.Derive("V", b.Matrix("_v", cols, rank, model.Normal(0, 1)).Mul(priorSD))
	sigma := model.Const(options.NoiseSD)
	if options.NoiseSD == 0 {
		sigma = b.Scalar("_sigma", model.Exponential(1)).Mul(unit)
	}
	b.Observe("y", values, model.Normal(model.MatMul(u, v.T()).Entries(rowOf, colOf), b.Derive("sigma", sigma)))
	return b.Build()
}

func (e Entry) checkPlace(k, rows, cols int) error {
	if e.Row < 0 || e.Row >= rows || e.Col < 0 || e.Col >= cols {
		return fmt.Errorf("factor: entry %d, at (%d, %d), is outside the %d × %d matrix", k, e.Row, e.Col, rows, cols)
	}
	return nil
}
