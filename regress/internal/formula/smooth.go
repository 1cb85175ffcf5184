package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// maxSmoothKnots bounds the size of the eigenproblem. Its leading vectors hardly change with more.
const maxSmoothKnots = 200

// Smooth is the penalised part of a thin plate regression spline (Wood, 2003), which is
// mgcv's s(). With u = (x − Lower)/Range, its column j is
//
//	Σᵢ |u − Knots[i]|³·Weights[i][j] − Lines[j][0] − Lines[j][1]·u.
//
// The squared length of the coefficients is in proportion to the integral of the squared second
// derivative, so that one normal prior is the usual penalty. On the fitted values the columns
// are orthogonal to straight lines, and their squares sum to 1 on average.
type Smooth struct {
	Columns int          `json:"columns"`
	Lower   float64      `json:"lower"`
	Range   float64      `json:"range"`
	Knots   []float64    `json:"knots"`
	Weights [][]float64  `json:"weights"`
	Lines   [][2]float64 `json:"lines"`
}

func (s *Smooth) width() int { return s.Columns }

func (s *Smooth) valid() bool {
	return 1 <= s.Columns && s.Columns <= MaxBasis && s.Range > 0 && len(s.Lines) == s.Columns && len(s.Weights) == len(s.Knots) &&
		!slices.ContainsFunc(s.Weights, func(row []float64) bool { return len(row) != s.Columns })
}

func (s *Smooth) learn(x []float64) error {
	if err := needDistinct(x, s.Columns+2); err != nil {
		if n := len(distinct(x)); n >= 3 {
			err = fmt.Errorf("%w; a smaller basis is written as s(x, k = %d)", err, n)
		}
		return err
	}
	s.Lower, s.Range, s.Knots = x[0], x[len(x)-1]-x[0], nil
	values := distinct(x)
	for i, count := 0, min(len(values), maxSmoothKnots); i < count; i++ {
		s.Knots = append(s.Knots, (values[i*(len(values)-1)/(count-1)]-s.Lower)/s.Range)
	}
	if err := s.chooseWeights(); err != nil {
		return err
	}

	s.Lines = make([][2]float64, s.Columns)
	u, column := make([]float64, len(x)), make([]float64, len(x))
	for i, value := range x {
		u[i] = (value - s.Lower) / s.Range
	}
	columns := mat.NewDense(len(x), s.Columns, expand(s, x))
	var squares float64
	for j := range s.Lines {
		intercept, slope := stat.LinearRegression(u, mat.Col(column, j, columns), nil, false)
		s.Lines[j] = [2]float64{intercept, slope}
		for i, value := range column {
			squares += math.Pow(value-intercept-slope*u[i], 2)
		}
	}
	scale := math.Sqrt(float64(len(x)) / squares)
	for _, row := range s.Weights {
		floats.Scale(scale, row)
	}
	for j := range s.Lines {
		floats.Scale(scale, s.Lines[j][:])
	}
	return nil
}

// chooseWeights takes the leading eigenvectors U of E = |knotᵢ − knotⱼ|³, keeps the combinations U·Z that
// are orthogonal to straight lines, and whitens their penalty Zᵀ·Uᵀ·E·U·Z.
func (s *Smooth) chooseWeights() error {
	n, size := len(s.Knots), s.Columns+2
	distances, lines := mat.NewSymDense(n, nil), mat.NewDense(n, 2, nil)
	order := make([]int, n)
	for i, a := range s.Knots {
		for j, b := range s.Knots[:i] {
			distances.SetSym(i, j, math.Pow(a-b, 3))
		}
		lines.SetRow(i, []float64{1, a})
		order[i] = i
	}
	errCrowded := errors.New("most of its values crowd together; transform the column first, as in s(log(x)), or lower k")
	var eigen mat.EigenSym
	if !eigen.Factorize(distances, true) {
		return errCrowded
	}
	var vectors, constraints, rotation, penalty, weights mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(math.Abs(values[j]), math.Abs(values[i])) })
	leading, leadingValues := mat.NewDense(n, size, nil), mat.NewDiagDense(size, nil)
	for k, j := range order[:size] {
		leading.SetCol(k, mat.Col(nil, j, &vectors))
		leadingValues.SetDiag(k, values[j])
	}
	constraints.Mul(leading.T(), lines)
	var qr mat.QR
	qr.Factorize(&constraints)
	qr.QTo(&rotation)
	free := rotation.Slice(0, size, 2, size)
	penalty.Product(free.T(), leadingValues, free)
	if !eigen.Factorize(mat.NewSymDense(s.Columns, penalty.RawMatrix().Data), true) {
		return errCrowded
	}
	vectors.Reset()
	eigen.VectorsTo(&vectors)
	if values = eigen.Values(nil); !(values[0] > 1e-15*leadingValues.At(0, 0)) {
		return errCrowded
	}
	weights.Product(leading, free, &vectors)
	s.Weights = make([][]float64, n)
	for i := range s.Weights {
		for j := s.Columns - 1; j >= 0; j-- { // the smoothest first
			s.Weights[i] = append(s.Weights[i], weights.At(i, j)/math.Sqrt(values[j]))
		}
	}
	return nil
}

func (s *Smooth) expander() func(columns []float64, x float64) {
	return func(columns []float64, x float64) {
		clear(columns)
		u := (x - s.Lower) / s.Range
		// Beyond the knots the cubes cancel to a straight line. Its slope is used there, to keep the digits.
		inside := min(max(u, 0), 1)
		for k, knot := range s.Knots {
			distance := math.Abs(inside - knot)
			floats.AddScaled(columns, distance*distance*(distance+3*math.Abs(u-inside)), s.Weights[k])
		}
		for j, line := range s.Lines {
			columns[j] -= line[0] + line[1]*u
		}
	}
}
