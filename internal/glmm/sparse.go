package glmm

import (
	"cmp"
	"fmt"
	"math"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/model"
)

// Sparse is a set of columns with Values[k] at (I[k], J[k]), and zeros elsewhere. Nil Values are ones.
// It is for a family with one linear predictor.
type Sparse struct {
	Rows, Cols int
	I, J       []int
	Values     []float64
	Names      []string
}

func (s *Sparse) names() []string {
	if s == nil {
		return nil
	}
	return s.Names
}

func (s *Sparse) value(k int) float64 { return valueAt(s.Values, k, 1) }

func (s *Sparse) matrix() model.Expr { return model.Sparse(s.Rows, s.Cols, s.I, s.J, s.Values) }

func (s *Sparse) check() error {
	switch {
	case s == nil:
		return nil
	case s.Cols < 1 || s.Cols > MaxParameters || s.Rows < 0:
		return fmt.Errorf("the sparse matrix has %d rows and %d columns, and needs from 1 to %d columns", s.Rows, s.Cols, MaxParameters)
	case len(s.Names) != s.Cols:
		return fmt.Errorf("there are %d names for %d sparse columns", len(s.Names), s.Cols)
	case len(s.J) != len(s.I) || s.Values != nil && len(s.Values) != len(s.I):
		return fmt.Errorf("the sparse matrix has %d row indices, %d column indices and %d values", len(s.I), len(s.J), len(s.Values))
	}
	for k, i := range s.I {
		if j := s.J[k]; i < 0 || i >= s.Rows || j < 0 || j >= s.Cols {
			return fmt.Errorf("entry %d of the sparse matrix is at (%d, %d), outside its %d rows and %d columns; all count from 0", k, i, j, s.Rows, s.Cols)
		} else if !dense.Finite(s.value(k)) {
			return &DataError{i, s.Names[j], false, fmt.Sprintf("%g is not a finite number", s.value(k))}
		}
	}
	return nil
}

// sparseCoordinates has, for each sparse column, the sd of its default prior, and the coefficient that a coordinate of 1 stands for.
type sparseCoordinates struct {
	Widths []float64 `json:"widths"`
	Scales []float64 `json:"scales"`
}

func (c *sparseCoordinates) suit(s *Sparse) bool {
	return c == nil && s == nil || c != nil && s != nil && len(c.Widths) == s.Cols && len(c.Scales) == s.Cols
}

// measureSparse sets the default priors' widths. A column's unit is the root mean square of its entries: by its
// sd, which is tiny for a rare one, the prior would say that rare features have huge effects.
func (r *Regression) measureSparse(unit float64) (*sparseCoordinates, error) {
	s := r.Sparse
	if s == nil {
		return nil, nil
	}
	c := &sparseCoordinates{Widths: make([]float64, s.Cols), Scales: make([]float64, s.Cols)}
	squares, counts := c.Widths, c.Scales
	var rows, entries float64
	for i := range r.Y {
		rows += r.size(i)
	}
	for k, j := range s.J {
		if w, value := r.size(s.I[k]), s.value(k); value != 0 && w > 0 {
			squares[j], counts[j], entries = squares[j]+w*value*value, counts[j]+w, entries+w
		}
	}
	perRow := max(entries/cmp.Or(rows, 1), 1)
	for j := range c.Widths {
		size := cmp.Or(math.Sqrt(perRow*squares[j]/cmp.Or(counts[j], 1)), math.Sqrt(perRow))
		if c.Widths[j] = prior.Rounded(priorWidth*unit/size, 3); !(c.Widths[j] > 0 && dense.Finite(c.Widths[j])) {
			return nil, fmt.Errorf("the values of %s are too extreme to square; rescale them", s.Names[j])
		}
	}
	return c, nil
}

// scaleSparse sets each sparse coefficient's scale to its rough sd with the others held.
func (ls *leastSquares) scaleSparse(priors []NamedPrior) {
	s, c := ls.Regression.Sparse, ls.coordinates.Sparse
	clear(c.Scales)
	for k, j := range s.J {
		c.Scales[j] += ls.precision * ls.weights[s.I[k]] * s.value(k) * s.value(k)
	}
	for j, p := range priors[len(priors)-s.Cols:] {
		c.Scales[j] = prior.Rounded(cmp.Or(1/math.Sqrt(cmp.Or(c.Scales[j]+p.Prior.Precision(), math.Inf(1))), c.Widths[j]), 3)
	}
}

// sparsePart declares the sparse columns' coefficients, and returns their term of the linear predictor.
func (g *graph) sparsePart() model.Expr {
	s, scales := g.Sparse, g.at.Sparse.Scales
	for j := range s.Cols {
		g.effectsAt = append(g.effectsAt, g.dim+j)
	}
	coefficients := g.b.Vector(g.name(s.Cols), s.Cols, model.Flat()).Mul(scales)
	g.b.AddLogDensity(model.Const(scales).Log().Sum())
	g.addPriors(coefficients, g.nextPriors(s.Cols))
	g.smooths = append(g.smooths, coefficients)
	return model.MatMul(s.matrix(), coefficients)
}
