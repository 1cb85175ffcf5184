package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// rowPoints returns the shape of one number for each row of s.
func rowPoints(s shape) (shape, error) {
	if s.rank == 2 {
		return vector(s.rows), nil
	}
	return scalar, s.mustBe(1)
}

// rowSums returns the sum of each row of x, which has shape s or one element.
func rowSums(x node, s shape) node {
	if s.rows == 1 || x.Len() == 1 {
		return g.SumRows(x, s.cols, nil, false)
	}
	return g.Add(g.Const(0), s.columns(x)...)
}

// MultiNormal is the multivariate normal distribution. The mean may be a scalar, a
// vector, or a matrix with a row for each observation.
func MultiNormal(mean, covariance any) Dist {
	return newDist("MultiNormal", []any{mean, covariance}, func(args []Expr) (family, error) {
		lower := args[1].Cholesky()
		if lower.err != nil {
			return nil, lower.err
		}
		values, n := args[1].node.Values(), lower.shape.cols
		for i, c := range values {
			if scale := math.Sqrt(values[i/n*(n+1)] * values[i%n*(n+1)]); math.Abs(c-values[i%n*n+i/n]) > sumTolerance*scale {
				return nil, fmt.Errorf("the covariance is not symmetric%s", lower.shape.place(i))
			}
		}
		return multiNormal{args[0], lower}, nil
	})
}

// MultiNormalCholesky is [MultiNormal] with the covariance given by its lower Cholesky factor.
func MultiNormalCholesky(mean, lower any) Dist {
	return newDist("MultiNormalCholesky", []any{mean, lower}, func(args []Expr) (family, error) {
		if err := args[1].shape.mustBeSquare(); err != nil {
			return nil, err
		}
		if fault := factorFault(args[1]); fault != "" {
			return nil, errors.New(fault)
		}
		return multiNormal{args[0], args[1]}, nil
	})
}

// factorFault says how a constant square matrix fails to be a Cholesky factor.
func factorFault(lower Expr) string {
	n := lower.shape.cols
	for i, c := range lower.node.Values() {
		if row, col := i/n, i%n; row == col && c <= 0 || row < col && c != 0 {
			return fmt.Sprintf("a lower Cholesky factor cannot hold %v%s", c, lower.shape.place(i))
		}
	}
	return ""
}

type multiNormal struct{ mean, lower Expr }

func (m multiNormal) points(s shape) (shape, error) {
	if s.cols != m.lower.shape.cols || !m.mean.shape.fits(s) {
		return s, fmt.Errorf("a mean that is %v and a covariance that is %v do not go with %v", m.mean.shape, m.lower.shape, s)
	}
	return rowPoints(s)
}

func (multiNormal) support() support { return support{} }

func (multiNormal) fault(Expr, int) string { return "" }

func (m multiNormal) logDensity(x Expr) node {
	// Many short rows are whitened by columns, so that they run in tiles.
	const widestByColumns = 32
	s, n, lower := x.shape, x.shape.cols, m.lower.node
	residual, squares := g.Sub(x.node, m.mean.over(s)), g.Const(0)
	if s.rows > 2*n && n <= widestByColumns {
		inverse, columns := g.SolveLower(lower, Identity(n).node, n, n), s.columns(residual)
		for i := range n {
			white := g.Const(0)
			for j, column := range columns[:i+1] {
				white = g.Add(white, g.Mul(g.Slice(inverse, i*n+j, 1), column))
			}
			squares = g.Add(squares, g.Square(white))
		}
	} else {
		white := g.SolveLower(lower, g.Transpose(residual, s.rows, n), n, s.rows)
		squares = g.MatMul(g.Broadcast(g.Const(1), n), g.Square(white), 1, n, s.rows)
	}
	return g.Sub(g.Scale(-0.5, squares), g.Shift(float64(n)*logRootTwoPi, g.Sum(g.Log(diagonal(lower, n)))))
}

func (m multiNormal) sampler(s shape) sampler {
	n := s.cols
	white := make([]float64, n)
	return sampler{[]node{m.mean.over(s), m.lower.node}, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		mean, lower := inputs[0], inputs[1]
		for k := range dst {
			i := k % n
			white[i] = rng.NormFloat64()
			dst[k] = mean[min(k, len(mean)-1)]
			for j, w := range white[:i+1] {
				dst[k] += lower[i*n+j] * w
			}
		}
	}}
}

// Dirichlet is the distribution of a vector of probabilities. A scalar concentration
// applies to every element.
func Dirichlet(concentration any) Dist {
	return newDist("Dirichlet", []any{concentration}, func(args []Expr) (family, error) {
		return dirichlet{args[0]}, positive.check("the concentration", args[0])
	})
}

type dirichlet struct{ concentration Expr }

func (d dirichlet) points(s shape) (shape, error) {
	if !d.concentration.shape.fits(s) {
		return s, fmt.Errorf("the concentration is %v, which does not go with %v", d.concentration.shape, s)
	}
	return rowPoints(s)
}

func (dirichlet) support() support { return support{form: simplex} }

func (dirichlet) fault(x Expr, i int) string {
	if least := slices.Min(x.row(i)); least <= 0 {
		return fmt.Sprintf("%v is not positive", least)
	}
	return sumFault(x.row(i))
}

func (d dirichlet) logDensity(x Expr) node {
	alpha := d.concentration
	if x.varies() && alpha.node.IsConst() && !moderate(alpha.node) {
		return d.saddlePoint(x)
	}
	s := matrix(alpha.shape.rows, x.shape.cols)
	a := alpha.over(s)
	constant := g.Sub(g.Lgamma(rowSums(a, s)), rowSums(g.Sub(g.Lgamma(a), positive.barrier(a)), s))
	return g.Add(rowSums(g.Mul(g.Shift(-1, alpha.over(x.shape)), g.Log(x.node)), x.shape), constant)
}

// saddlePoint is the density for large constant concentrations α, whose sum is n:
// Π Poisson(α; n·x)·α/x, over n·Poisson(n; n).
func (d dirichlet) saddlePoint(x Expr) node {
	s := x.shape
	alpha := g.Broadcast(d.concentration.over(s), s.len())
	n := Expr{node: rowSums(alpha, s), shape: matrix(s.rows, 1)}
	terms := g.Add(poissonTerm(alpha, g.Add(g.Log(x.node), g.Log(g.Div(n.over(s), alpha)))), g.Sub(g.Log(alpha), g.Log(x.node)))
	return g.Add(rowSums(terms, s), g.Sub(g.StirlingGap(n.node), g.Log(n.node)))
}

func (d dirichlet) sampler(s shape) sampler {
	return sampler{[]node{d.concentration.over(s)}, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		for i := range dst {
			dst[i] = math.NaN()
			if alpha := inputs[0][min(i, len(inputs[0])-1)]; positive.holds(alpha) {
				dst[i] = drawLogGamma(alpha, rng)
			}
		}
		for row := range slices.Chunk(dst, s.cols) {
			total := floats.LogSumExp(row)
			for j := range row {
				row[j] = math.Exp(row[j] - total)
			}
		}
	}}
}

// LKJCholesky is the distribution of the lower Cholesky factor of a correlation
// matrix whose density is proportional to its determinant to the power eta - 1.
func LKJCholesky(eta any) Dist {
	return newDist("LKJCholesky", []any{eta}, func(args []Expr) (family, error) {
		return lkj{args[0].node}, firstError(args[0].shape.mustBe(0), positive.check("eta", args[0]))
	})
}

type lkj struct{ eta node }

func (lkj) points(s shape) (shape, error) {
	if s.square() && s.rows < 2 {
		return scalar, errors.New("a correlation matrix has at least 2 rows")
	}
	return scalar, s.mustBeSquare()
}

func (lkj) support() support { return support{form: corrCholesky} }

func (lkj) fault(x Expr, _ int) string {
	for i := range x.shape.rows {
		if length := floats.Norm(x.row(i), 2); math.Abs(length-1) > sumTolerance {
			return fmt.Sprintf("row %d has length %v, not 1", i+1, length)
		}
	}
	return factorFault(x)
}

// logDensity is Σᵢ (2·eta + n - i - 2)·log L[i,i], for i from 2 to n, less a constant.
// That comes from the partial correlations, which are independent (Lewandowski, Kurowicka
// and Joe, 2009): each of the m in column n-1-m is a beta variable on (-1, 1) with both
// shapes a = eta + (m-1)/2, whose normaliser is B(a, ½) = √π·Γ(a)/Γ(a + ½).
func (l lkj) logDensity(x Expr) node {
	n := x.shape.rows
	m := g.Ramp(n-1, 1, 1)
	logBeta := g.Sub(g.Const(math.Log(math.SqrtPi)), g.LogRising(g.Add(l.eta, g.Ramp(n-1, 0, 0.5)), g.Const(0.5)))
	powers := g.Add(g.Scale(2, l.eta), g.Ramp(n-1, float64(n-4), -1))
	logDiagonal := g.Log(g.Slice(diagonal(x.node, n), 1, n-1))
	return g.Add(g.Sum(g.Sub(g.Mul(powers, logDiagonal), g.Mul(m, logBeta))), positive.barrier(l.eta))
}

func (l lkj) sampler(s shape) sampler {
	n := s.rows
	return sampler{[]node{l.eta}, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		eta := inputs[0][0]
		clear(dst)
		for i := range n {
			left := 1.0
			for j := range i {
				partial := math.NaN()
				if shape := eta + float64(n-2-j)/2; positive.holds(eta) {
					partial = 2*drawBeta(shape, shape, rng) - 1
				}
				dst[i*n+j] = partial * math.Sqrt(left)
				left *= 1 - partial*partial
			}
			dst[i*n+i] = math.Sqrt(left)
		}
	}}
}
