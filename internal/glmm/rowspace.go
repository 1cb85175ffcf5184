package glmm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/model"
)

// rowSpace whitens coefficients that far outnumber the rows. In units of their priors' sds, the data speak only
// of the few directions that the rows span, and leave all the others standard normal.
//
// Let A = U·Σ·Vᵀ be the design in those units, weighted and over Noise, and r the response on that scale less
// its prior mean. With t = (Noise/sigma)² and q = 1 + t·Σ², the part a = Vᵀz of z is replaced by t·Σ·Uᵀr/q + a/√q.
// Under normal priors and noise, z is then standard normal at every sigma.
type rowSpace struct {
	// Basis holds Vᵀ by rows, Precisions is Σ², and Slopes is Σ·Uᵀr.
	Basis      []float64 `json:"basis"`
	Precisions []float64 `json:"precisions"`
	Slopes     []float64 `json:"slopes"`
}

// maxSpanningRows bounds the rows of a rowSpace, whose eigenvectors cost their cube.
const maxSpanningRows = 600

// isWide reports whether a rowSpace serves better than the joint curvature.
func (r *Regression) isWide() bool {
	width := len(r.coefficientNames())
	return r.Family.HasSigma() && len(r.Groups)+len(r.Smooths) == 0 && width > maxRotated && len(r.Y) <= min(width, maxSpanningRows)
}

// spanRows sets the coordinates to those of a rowSpace, and reports whether it could.
func (ls *leastSquares) spanRows(priors []NamedPrior) bool {
	priors = priors[:ls.width]
	if slices.ContainsFunc(priors, func(p NamedPrior) bool { return p.Prior.Kind == prior.Flat }) {
		return false
	}
	first, shift, sds := ls.width-len(ls.Names), slices.Clone(ls.start), make([]float64, ls.width)
	for j, p := range priors {
		if sds[j] = p.Prior.Scale; j >= first {
			spread := ls.Columns.Spread[j-first]
			shift[j], sds[j] = p.Prior.Location*spread, p.Prior.Scale*spread
		} else if !p.given { // a chosen prior is not at the columns' means
			shift[j] = p.Prior.Location
		}
	}
	n, step := len(ls.Y), floats.SubTo(make([]float64, ls.width), shift, ls.start)
	a, residuals := mat.NewDense(n, ls.width, nil), make([]float64, n)
	for i, w := range ls.weights {
		if row, root := a.RawRowView(i), math.Sqrt(w*ls.precision); w > 0 {
			residuals[i] = root * (ls.response[i] - floats.Dot(ls.row(row, i), step))
			floats.Mul(row, sds)
			floats.Scale(root, row)
		}
	}
	var eigen mat.EigenSym
	if outer := product(a, a); !dense.Finite(mat.Sum(outer)) || !eigen.Factorize(mat.NewSymDense(n, outer.RawMatrix().Data), true) {
		return false
	}
	var u mat.Dense
	eigen.VectorsTo(&u)
	space, values := new(rowSpace), eigen.Values(nil)
	basis := product(mat.DenseCopyOf(u.T()), mat.DenseCopyOf(a.T()))
	for k, value := range values {
		if value > 1e-9*values[n-1] { // the others' directions are rounding
			floats.Scale(1/math.Sqrt(value), basis.RawRowView(k))
			space.Basis, space.Precisions = append(space.Basis, basis.RawRowView(k)...), append(space.Precisions, value)
			space.Slopes = append(space.Slopes, math.Sqrt(value)*floats.Dot(mat.Col(nil, k, &u), residuals))
		}
	}
	if space.Basis == nil {
		return false
	}
	ls.RowSpace, ls.Shift, ls.Whitening = space, shift, sds
	for _, sd := range sds {
		ls.LogDet += math.Log(sd)
	}
	return true
}

// apply returns z with its part in the row space replaced, and adds the log determinant.
func (s *rowSpace) apply(b *model.Builder, z, t model.Expr) model.Expr {
	basis := mat.NewDense(len(s.Slopes), z.Len(), s.Basis)
	a, q := model.MatMul(basis, z), t.Mul(s.Precisions).Add(1)
	b.AddLogDensity(q.Log().Mul(-0.5))
	return z.Add(model.MatMul(mat.DenseCopyOf(basis.T()), t.Mul(s.Slopes).Div(q).Add(a.Div(q.Sqrt())).Sub(a)))
}

// suits reports whether the space, which may come from a file, is one of that many coefficients.
func (s *rowSpace) suits(width int) bool {
	return len(s.Basis) > 0 && len(s.Basis) == width*len(s.Slopes) && len(s.Precisions) == len(s.Slopes)
}
