package model

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/graph"
)

var errSparse = errors.New("a sparse matrix can only stand on the left of MatMul")

// Sparse returns the rows × cols matrix of data that has values[k] at (i[k], j[k]), and
// zeros elsewhere. The entries may be in any order, and those at one place add up. Nil
// values are ones. The matrix can only stand on the left of [MatMul], whose time and
// memory then grow with the entries. It keeps none of the slices.
func Sparse(rows, cols int, i, j []int, values []float64) Expr {
	s := matrix(rows, cols)
	if values == nil {
		values = slices.Repeat([]float64{1}, len(i))
	}
	var err error
	switch {
	case rows == 0 || cols == 0:
		err = errEmpty
	case min(rows, cols) < 0 || max(rows, cols) > math.MaxInt32:
		err = fmt.Errorf("there cannot be %v", s)
	case len(j) != len(i) || len(values) != len(i):
		err = fmt.Errorf("there are %d row indices, %d column indices and %d values", len(i), len(j), len(values))
	case len(i) > 0:
		err = firstError(s.checkIndices(rows, i...), s.checkIndices(cols, j...), checkFinite(values, 0, vector(len(values))))
	}
	if err != nil {
		return Expr{err: fmt.Errorf("Sparse: %w", err)}
	}
	return Expr{shape: s, err: errSparse, sparse: graph.NewSparse(rows, cols, i, j, values)}
}

// asSparse returns the argument as a sparse matrix, if it is one or is best made one.
func asSparse(arg any) Expr {
	// A dense product does about this many entries in the time of a sparse one's one.
	const denseGain = 8
	m, ok := arg.(interface {
		mat.Matrix
		mat.NonZeroDoer
	})
	if _, isVector := arg.(mat.Vector); !ok || isVector || isNil(arg) {
		x, _ := arg.(Expr)
		return x
	}
	var i, j []int
	values := []float64{}
	m.DoNonZero(func(row, col int, value float64) {
		i, j, values = append(i, row), append(j, col), append(values, value)
	})
	rows, cols := m.Dims()
	if denseGain*float64(len(values)) > float64(rows)*float64(cols) {
		return Expr{}
	}
	return Sparse(rows, cols, i, j, values)
}

func sparseProduct(a Expr, b any) Expr {
	return derive("MatMul", []any{b}, func(args []Expr) (node, shape, error) {
		right, rows := args[0], a.shape.rows
		inner, cols := right.Dims()
		switch {
		case right.shape.rank == 0 || inner != a.shape.cols:
			return nil, scalar, fmt.Errorf("%v cannot multiply %v", a.shape, right.shape)
		case right.shape.rank == 1:
			return a.sparse.Times(right.node), vector(rows), nil
		}
		columns := right.shape.columns(right.node)
		for k, column := range columns {
			columns[k] = a.sparse.Times(column)
		}
		return graph.Transpose(graph.Concat(columns...), cols, rows), matrix(rows, cols), nil
	})
}
