package glmm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// maxWhitened is the most coefficients whose joint curvature is worked out, at a cost of rows × its
// square, and maxRotated the most whose curvature is split between the data and the priors by eigenvectors.
const (
	maxWhitened = 1200
	maxRotated  = 400
)

// leastSquares is the regression of the linearised response on the intercept and the standardised
// columns, without the groups. Its solution and curvature give the coefficients' coordinates.
type leastSquares struct {
	*Regression
	*coordinates
	width int
	// start has the coefficients of the constant fit. The response is less that fit and the offset.
	start, response, weights []float64
	// total is the sum of the weights, which count precision times.
	total, precision float64
	gram             *mat.Dense // Sᵀ·weights·S, or nil if it is too wide
}

func (r *Regression) newLeastSquares(c *coordinates, level float64) *leastSquares {
	n := len(r.Y)
	ls := &leastSquares{Regression: r, coordinates: c, width: len(r.coefficientNames()), precision: 1,
		response: make([]float64, n), weights: make([]float64, n)}
	if ls.start = make([]float64, ls.width); r.hasIntercept() {
		ls.start[0] = level
	}
	for i, y := range r.Y {
		value, information := r.Family.Linearised(r.Link, y, r.trials(i))
		if ls.weights[i] = r.weight(i) * information; ls.weights[i] > 0 && !r.Family.Support.HasClasses() {
			ls.response[i] = value - level - r.offset(i)
		}
		ls.total += ls.weights[i]
	}
	if ls.width == 0 || ls.width > maxWhitened {
		return ls
	}
	const tileRows = 256
	ls.gram = mat.NewDense(ls.width, ls.width, nil)
	tile := simd.Matrix{Cols: ls.width, Stride: ls.width, Data: make([]float64, min(n, tileRows)*ls.width)}
	for i, w := range ls.weights {
		if w > 0 {
			floats.Scale(math.Sqrt(w), ls.row(tile.Data[tile.Rows*ls.width:][:ls.width], i))
			tile.Rows++
		}
		if tile.Rows == tileRows || i == n-1 && tile.Rows > 0 {
			simd.Automatic.MatMul(true, false, 1, tile, tile, 1, ls.gram.RawMatrix())
			tile.Rows = 0
		}
	}
	return ls
}

// row sets dst to row i of the standardised design, and returns it.
func (ls *leastSquares) row(dst []float64, i int) []float64 {
	if ls.hasIntercept() {
		dst[0] = 1
	}
	if len(ls.Names) > 0 {
		ls.Columns.standardise(dst[ls.width-len(ls.Names):], ls.X.RawRowView(i))
	}
	return dst
}

// residuals returns Sᵀ·weights·e and the weighted sum of squares of e, for the residuals e at start + step.
func (ls *leastSquares) residuals(step []float64) (slope []float64, squares float64) {
	slope, row := make([]float64, ls.width), make([]float64, ls.width)
	for i, w := range ls.weights {
		if w > 0 {
			e := ls.response[i] - floats.Dot(ls.row(row, i), step)
			floats.AddScaled(slope, w*e, row)
			squares += w * e * e
		}
	}
	return slope, squares
}

func solve(factor *mat.Cholesky, b []float64) []float64 {
	var x mat.VecDense
	_ = factor.SolveVecTo(&x, mat.NewVecDense(len(b), b)) // poor conditioning is expected
	return x.RawVector().Data
}

// repeatedColumns names the columns that the intercept and the earlier columns add up to, and that R would drop.
// Where there are fewer rows than columns that is no news, and beyond maxRotated it is too dear.
func (ls *leastSquares) repeatedColumns() (names []string) {
	const leastShare = 1e-11 // of a column's sum of squares that is its own
	if ls.gram == nil || ls.width > min(maxRotated, len(ls.Y)) {
		return nil
	}
	upper := factorise(ls.gram).RawU()
	for j := ls.width - len(ls.Names); j < ls.width; j++ {
		if pivot := upper.At(j, j); ls.gram.At(j, j) == 0 || pivot*pivot < leastShare*ls.gram.At(j, j) {
			names = append(names, ls.coefficientNames()[j])
		}
	}
	return names
}

// noise returns a typical sigma, or an error if the model fits the response exactly and sigma would run to zero.
func (ls *leastSquares) noise(sigma NamedPrior, groups []levels) (float64, error) {
	step := make([]float64, ls.width)
	slope, squares := ls.residuals(step)
	free := ls.total - float64(ls.width)
	if ls.gram != nil && free > 0 {
		factor := factorise(ls.gram)
		for before := math.Inf(1); squares > 0 && squares < 1e-6*before; { // a near fit is refined, to see if it is exact
			before = squares
			floats.Add(step, solve(factor, slope))
			slope, squares = ls.residuals(step)
		}
	}
	rounding := 1e-14 * (ls.Unit + floats.Norm(ls.start, 1))
	exact := free > 0 && squares <= rounding*rounding*ls.total
	for k := range ls.Regression.Groups {
		exact = exact || !ls.Regression.Groups[k].NoIntercept && ls.isConstantWithin(groups[k])
	}
	switch p := sigma.Prior; {
	case p.Kind == prior.Fixed, exact && (p.Kind == prior.LogNormal || p.Kind == prior.Gamma): // these can keep sigma off zero
		return p.Scale, nil
	case exact && !slices.Contains(ls.Censored, true):
		return 0, fmt.Errorf("the model fits the response exactly, so %s has no posterior; look for a constant response, or a column "+
			"or a group that repeats it, or give %[1]s a prior such as fixed(1)", sigma.Name)
	case exact, free < 1:
		return ls.Unit / 2, nil
	}
	return math.Sqrt(squares / free), nil
}

// isConstantWithin reports whether some level has several observations, and none has two that differ.
func (ls *leastSquares) isConstantWithin(group levels) bool {
	seen, first := make([]float64, len(group.labels)), make([]float64, len(group.labels))
	for i, level := range group.index {
		if w := ls.weights[i]; w > 0 {
			if seen[level] > 0 && first[level] != ls.response[i] {
				return false
			}
			first[level], seen[level] = ls.response[i], seen[level]+w
		}
	}
	return slices.Max(seen) > 1
}

// whiten sets the coefficients' coordinates from the normal approximation that includes the first linear predictor's priors.
func (ls *leastSquares) whiten(priors []NamedPrior) error {
	if ls.Shift = slices.Clone(ls.start); ls.gram == nil {
		ls.scaleEach(priors)
		return nil
	}
	directions := ls.priorDirections(priors)
	var h mat.Dense
	h.Scale(ls.precision, ls.gram)
	slope, _ := ls.residuals(make([]float64, ls.width))
	floats.Scale(ls.precision, slope)
	for j, p := range priors[:ls.width] {
		direction := directions.RawRowView(j)
		floats.AddScaled(slope, p.Prior.Precision()*(p.Prior.Location-floats.Dot(direction, ls.start)), direction)
		for k, d := range direction {
			if d != 0 {
				floats.AddScaled(h.RawRowView(k), p.Prior.Precision()*d, direction)
			}
		}
	}
	factor := factorise(&h)
	for j, p := range priors[:ls.width] {
		if pivot := factor.RawU().At(j, j); p.Prior.Kind == prior.Flat && (h.At(j, j) == 0 || pivot*pivot < 10*leastRidge*h.At(j, j)) {
			return PriorError{fmt.Errorf("%s has a flat prior and no posterior, since its column is all zero or repeats the others "+
				"to within rounding; leave it out, or give it a proper prior", p.Name)}
		}
	}
	if ls.Family.Support != family.Classes {
		floats.Add(ls.Shift, solve(factor, slope))
	}
	var inverse mat.TriDense
	_ = inverse.InverseTri(factor.RawU()) // poor conditioning leaves the determinant exact
	ls.LogDet = -factor.LogDet() / 2
	for j := range ls.width {
		ls.Whitening = append(ls.Whitening, inverse.RawTriangular().Data[j*ls.width+j:(j+1)*ls.width]...)
	}
	if !dense.Finite(floats.Sum(ls.Shift) + floats.Sum(ls.Whitening) + ls.LogDet) {
		return errors.New("the data or the priors are too extreme to work with; rescale the response and the columns")
	}
	if ls.Family.HasSigma() && len(ls.Regression.Groups)+len(ls.Smooths) == 0 && ls.Regression.Sparse == nil && priors[ls.width].Prior.Kind != prior.Fixed {
		ls.followSigma(mat.DenseCopyOf(&inverse), directions, priors[:ls.width])
	}
	return nil
}

// scaleEach whitens coefficients that are too many to treat together.
func (ls *leastSquares) scaleEach(priors []NamedPrior) {
	first := ls.width - len(ls.Names)
	for j, p := range priors[:ls.width] {
		spread := 1.0
		if j >= first {
			spread = ls.Columns.Spread[j-first]
		}
		sd := 1 / math.Sqrt(cmp.Or(ls.total*ls.precision+p.Prior.Precision()/(spread*spread), 1))
		ls.Whitening, ls.LogDet = append(ls.Whitening, sd), ls.LogDet+math.Log(sd)
	}
}

// followSigma sets DataShares and DataSlopes. The priors' precision in z is RᵀR, and the data's is the rest of the
// identity. Where the priors matter, z is rotated to the eigenvectors of RᵀR, so that both are diagonal.
func (ls *leastSquares) followSigma(w, directions *mat.Dense, priors []NamedPrior) {
	root, distances := mat.DenseCopyOf(directions), make([]float64, ls.width)
	for j, p := range priors {
		floats.Scale(math.Sqrt(p.Prior.Precision()), root.RawRowView(j))
		distances[j] = floats.Dot(root.RawRowView(j), ls.Shift) - math.Sqrt(p.Prior.Precision())*p.Prior.Location
	}
	transposed := product(mat.DenseCopyOf(w.T()), root) // Rᵀ
	var eigen mat.EigenSym
	if ls.width <= maxRotated && transposed.Norm(2) > 0.5 &&
		eigen.Factorize(mat.NewSymDense(ls.width, product(transposed, transposed).RawMatrix().Data), true) {
		var vectors mat.Dense
		eigen.VectorsTo(&vectors)
		rotation := mat.DenseCopyOf(vectors.T())
		ls.Whitening, transposed = product(w, rotation).RawMatrix().Data, product(rotation, mat.DenseCopyOf(transposed.T()))
	}
	for k := range ls.width {
		row := transposed.RawRowView(k)
		ls.DataShares = append(ls.DataShares, max(1-floats.Dot(row, row), 0))
		ls.DataSlopes = append(ls.DataSlopes, floats.Dot(row, distances)) // at the mode it balances the priors' slope
	}
}

// priorDirections returns a row for each coefficient: the vector whose product with the standardised
// coefficients is the quantity that has the prior.
func (ls *leastSquares) priorDirections(priors []NamedPrior) *mat.Dense {
	first, mixed := ls.width-len(ls.Names), ls.Columns.mixedSlopes()
	directions := mat.NewDense(ls.width, ls.width, nil)
	for j, spread := range ls.Columns.Spread {
		slope := directions.RawRowView(first + j)[first:]
		slope[j] = 1 / spread
		if mixed[j] == nil {
			mixed[j] = slope
		}
		if first > 0 && priors[0].given {
			floats.AddScaled(directions.RawRowView(0)[first:], -ls.Columns.Centre[j], mixed[j])
		}
		if priors[first+j].given {
			copy(slope, mixed[j])
		}
	}
	if first > 0 {
		directions.Set(0, 0, 1)
	}
	return directions
}
