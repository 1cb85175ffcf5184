package family

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// The degrees of freedom that a learning component starts with, and keeps between.
const firstNu, leastNu, mostNu = 8, 0.5, 1000

// StudentT is the family of Student-t components with a full scale matrix.
// Each learns its own degrees of freedom if Nu is 0.
type StudentT struct{ Nu float64 }

func (StudentT) String() string { return "Student-t" }

// Check implements Family.
func (f StudentT) Check() error {
	if f.Nu != 0 && !(f.Nu >= leastNu && dense.Finite(f.Nu)) {
		return fmt.Errorf("the Student-t family has %v degrees of freedom; give at least %v, or 0 to learn them", f.Nu, leastNu)
	}
	return nil
}

// Dense implements Family.
func (StudentT) Dense() bool { return true }

// Start implements Family.
func (f StudentT) Start(ops *simd.Table, g Guess) (Component, error) {
	nu := f.Nu
	if nu == 0 {
		nu = firstNu
	}
	return newFull(ops, f, g.Location, g.lower(), nu)
}

// Numbers implements Family. The tails need more draws than a normal's.
func (StudentT) Numbers(dim int, hasGradient bool) (float64, int) {
	held, pairs := Normal{}.Numbers(dim, hasGradient)
	return held, pairs + 64
}

// thickenTails turns rows of standard normal draws into Student-t draws.
func thickenTails(e simd.Matrix, nu float64, seed uint64) {
	precision := distuv.Gamma{Alpha: nu / 2, Beta: nu / 2, Src: rand.NewPCG(seed, 1)}
	for i := range e.Rows {
		factor := 1 / math.Sqrt(max(precision.Rand(), 1e-200))
		row := dense.Row(e, i)
		for j := range row {
			row[j] *= factor
		}
	}
}

// studentScore replaces each row of e by its score.
func studentScore(ops *simd.Table, e simd.Matrix, nu float64) {
	for i := range e.Rows {
		row := dense.Row(e, i)
		factor := (nu + float64(e.Cols)) / (nu + ops.Dot(row, row))
		for j := range row {
			row[j] *= factor
		}
	}
}

// stepTails takes a natural-gradient step in log nu, by regressing the objective on
// the part of nu's score that a change of scale cannot mimic. It returns the new nu,
// and the factor on the scale that cancels the other part.
func stepTails(ops *simd.Table, g *Gradient, nu, rate float64) (newNu, widening float64) {
	n, dim := g.Noise.Rows, float64(g.Noise.Cols)
	scores := g.scratch[2].Matrix(2, n)
	ofScale, ofNu := dense.Row(scores, 0), dense.Row(scores, 1)
	for i := range n {
		e := dense.Row(g.Noise, i)
		square := ops.Dot(e, e)
		ofScale[i] = (nu + dim) * square / (nu + square)
		ofNu[i] = (ofScale[i] - nu*math.Log1p(square/nu)) / 2
	}
	shared := stat.Covariance(ofNu, ofScale, nil) / stat.Variance(ofScale, nil)
	ops.Axpy(-shared, ofScale, ofNu)
	step := rate * stat.Covariance(g.Even, ofNu, nil) / stat.Variance(ofNu, nil)
	if !dense.Finite(step) {
		return nu, 1
	}
	newNu = min(max(nu*math.Exp(min(max(step, -0.4), 0.4)), leastNu), mostNu)
	return newNu, math.Pow(newNu/nu, -shared)
}
