package modes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// Curvature returns the normal density with the target's curvature at point, or
// nil if there is none to be had. Its Scale holds the conditional scales.
func (f *Finder) Curvature(point, scale []float64) (*family.Guess, error) {
	scale, err := f.equilibrate(point, scale)
	if scale == nil {
		return nil, err
	}
	guess := &family.Guess{Location: point, Scale: scale}
	if !f.Dense {
		return guess, nil
	}
	precision, err := f.scaledHessian(point, scale)
	if precision.Data == nil {
		return nil, err
	}
	guess.Lower, err = target.Await(f.Target, func() (simd.Matrix, error) { return invertToLower(precision), nil })
	if guess.Lower.Data == nil {
		return nil, err
	}
	for i, s := range scale {
		row := dense.Row(guess.Lower, i)
		for j := range row {
			row[j] *= s
		}
	}
	return guess, nil
}

// equilibrate seeks the scales under which every row of the Hessian has length 1,
// from its products with random signs (Bradley and Murray's matrix-free method).
// That takes a few dozen gradients in any dimension. It returns nil if they diverge.
func (f *Finder) equilibrate(point, scale []float64) ([]float64, error) {
	const pairs, reach, mostChange = 4, 0.25, 30.0
	dim := len(point)
	scale = slices.Clone(scale)
	z, grad, logp := dense.New(2*pairs, dim), dense.New(2*pairs, dim), make([]float64, 2*pairs)
	rounds := 14
	for round := 0; round < rounds; round++ {
		for i := range pairs {
			up, down := dense.Row(z, i), dense.Row(z, pairs+i)
			for j, s := range scale {
				step := math.Copysign(reach*s, float64(f.Rand.Int32()&1)-0.5)
				up[j], down[j] = point[j]+step, point[j]-step
			}
		}
		if err := f.Target.Slopes(f.Source, logp, grad, z, scale); err != nil {
			return nil, err
		}
		failed := dense.FirstNonFinite(logp) >= 0
		unsettled, extreme, flat := 0, false, false
		for j, s := range scale {
			square := 0.0
			for i := range pairs {
				product := s * (dense.Row(grad, i)[j] - dense.Row(grad, pairs+i)[j]) / (2 * reach)
				square += product * product / pairs
			}
			change := min(max(1/math.Sqrt(math.Sqrt(square)), 1/mostChange), mostChange)
			if failed {
				change = 0.1
			}
			scale[j] *= change
			if change < 0.5 || change > 2 {
				unsettled++
			}
			flat = flat || change == mostChange
			extreme = extreme || change < 0.11 || change == mostChange
		}
		if flat && !failed { // a scale far beyond 1 takes a round for each factor of mostChange
			rounds = min(rounds+1, 100)
		}
		if !extreme && 20*unsettled <= dim {
			return scale, nil
		}
	}
	return nil, nil
}

// scaledHessian returns minus the Hessian in units of scale, by central differences
// of the gradient. It has no data if the target failed.
func (f *Finder) scaledHessian(point, scale []float64) (simd.Matrix, error) {
	const reach = 0.02
	dim := len(point)
	z, grad, logp := dense.New(2*dim, dim), dense.New(2*dim, dim), make([]float64, 2*dim)
	for i := range dim {
		up, down := dense.Row(z, i), dense.Row(z, dim+i)
		copy(up, point)
		copy(down, point)
		up[i] += reach * scale[i]
		down[i] -= reach * scale[i]
	}
	if err := f.Target.Slopes(f.Source, logp, grad, z, scale); err != nil || dense.FirstNonFinite(logp) >= 0 {
		return simd.Matrix{}, err
	}
	precision := dense.New(dim, dim)
	for i := range dim {
		width := (dense.Row(z, i)[i] - dense.Row(z, dim+i)[i]) / scale[i]
		for j, s := range scale {
			half := s * (dense.Row(grad, dim+i)[j] - dense.Row(grad, i)[j]) / width / 2
			precision.Data[i*dim+j] += half
			precision.Data[j*dim+i] += half
		}
	}
	if dense.FirstNonFinite(precision.Data) >= 0 {
		return simd.Matrix{}, nil
	}
	return precision, nil
}

// invertToLower returns the lower Cholesky factor of the inverse of precision, made
// definite if need be. Factorising in reverse order gives it without forming the inverse.
func invertToLower(precision simd.Matrix) simd.Matrix {
	n := precision.Rows
	slices.Reverse(precision.Data)
	factor := dense.New(n, n)
	if !smallmat.Cholesky(factor.Data, precision.Data, n) {
		if !makeDefinite(precision) || !smallmat.Cholesky(factor.Data, precision.Data, n) {
			return simd.Matrix{}
		}
	}
	smallmat.InvertLower(factor.Data, factor.Data, n)
	lower := dense.New(n, n)
	for i := range n {
		for j := range i + 1 {
			lower.Data[i*n+j] = factor.Data[(n-1-j)*n+n-1-i]
		}
	}
	return lower
}

// makeDefinite replaces each eigenvalue by its size, with a floor.
func makeDefinite(a simd.Matrix) bool {
	var e mat.EigenSym
	sym := mat.NewSymDense(a.Rows, a.Data)
	if !e.Factorize(sym, true) {
		return false
	}
	var root mat.Dense
	e.VectorsTo(&root)
	root.Apply(func(_, j int, v float64) float64 { return v * math.Sqrt(max(math.Abs(e.RawValues()[j]), 1e-8)) }, &root)
	root.Mul(mat.DenseCopyOf(&root), mat.DenseCopyOf(root.T()))
	copy(a.Data, root.RawMatrix().Data)
	return true
}
