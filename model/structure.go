package model

import (
	"errors"
	"fmt"

	"github.com/boostvi/boostvi/internal/numeric/graph"
)

func (s shape) mustBe(rank int) error {
	if s.rank != rank {
		return fmt.Errorf("%v is not a %s", s, [...]string{"scalar", "vector", "matrix"}[rank])
	}
	return nil
}

// checkIndices checks that each index is below n.
func (s shape) checkIndices(n int, indices ...int) error {
	if len(indices) == 0 {
		return fmt.Errorf("there are no indices, so %w", errEmpty)
	}
	for i, index := range indices {
		if index < 0 || index >= n {
			var place string
			if len(indices) > 1 {
				place = " (" + vector(0).place(i)[1:] + ")"
			}
			return fmt.Errorf("index %d%s is not from 0 to %d, as %v needs", index, place, n-1, s)
		}
	}
	return nil
}

// At returns one element: At(i) of a vector, or At(i, j) of a matrix.
func (x Expr) At(index ...int) Expr {
	return x.reshaped("At", func() (node, shape, error) {
		if len(index) != x.shape.rank {
			return nil, scalar, fmt.Errorf("%v takes %d indices, not %d", x.shape, x.shape.rank, len(index))
		}
		offset := 0
		for k, n := range []int{x.shape.rows, x.shape.cols}[2-len(index):] {
			if err := x.shape.checkIndices(n, index[k]); err != nil {
				return nil, scalar, err
			}
			offset = offset*n + index[k]
		}
		return graph.Slice(x.node, offset, 1), scalar, nil
	})
}

// items views a vector as elements, and a matrix as rows. It returns how many there
// are, the size of each, and the shape of n of them.
func (s shape) items(n int) (count, size int, picked shape) {
	if s.rank == 2 {
		return s.rows, s.cols, matrix(n, s.cols)
	}
	return s.cols * s.rank, 1, vector(n)
}

// Slice returns the elements of a vector, or the rows of a matrix, from from up to
// but not including to.
func (x Expr) Slice(from, to int) Expr {
	return x.reshaped("Slice", func() (node, shape, error) {
		count, size, s := x.shape.items(to - from)
		if 0 <= from && from == to && to <= count {
			return nil, s, fmt.Errorf("%d to %d has no elements, so %w", from, to, errEmpty)
		}
		if from < 0 || to <= from || to > count {
			return nil, s, fmt.Errorf("%d to %d is not a part of %v", from, to, x.shape)
		}
		return graph.Slice(x.node, from*size, s.len()), s, nil
	})
}

// Index returns the elements of a vector, or the rows of a matrix, at the given
// indices, which may repeat. It gives each row of data its group's parameter.
func (x Expr) Index(indices []int) Expr {
	return x.reshaped("Index", func() (node, shape, error) {
		if x.shape.rank == 0 {
			return nil, scalar, x.shape.mustBe(1)
		}
		count, size, s := x.shape.items(len(indices))
		if err := x.shape.checkIndices(count, indices...); err != nil {
			return nil, s, err
		}
		if size == 1 {
			return graph.Gather(x.node, kept(indices)), s, nil
		}
		return graph.Gather(x.node, graph.Indices(s.len(), func(i int) int { return indices[i/size]*size + i%size })), s, nil
	})
}

// Entries returns the vector of a matrix's elements (rows[i], cols[i]). Of a matrix
// product, only those entries are computed.
func (x Expr) Entries(rows, cols []int) Expr {
	return x.reshaped("Entries", func() (node, shape, error) {
		s := x.shape
		if len(rows) != len(cols) {
			return nil, s, fmt.Errorf("there are %d rows and %d columns", len(rows), len(cols))
		}
		if err := firstError(s.mustBe(2), s.checkIndices(s.rows, rows...), s.checkIndices(s.cols, cols...)); err != nil {
			return nil, s, err
		}
		pick := graph.Select
		if len(rows) > s.len() {
			pick = graph.Gather
		}
		return pick(x.node, graph.Indices(len(rows), func(i int) int { return rows[i]*s.cols + cols[i] })), vector(len(rows)), nil
	})
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Row returns row i of a matrix, as a vector.
func (x Expr) Row(i int) Expr {
	return x.reshaped("Row", func() (node, shape, error) {
		s := x.shape
		if err := firstError(s.mustBe(2), s.checkIndices(s.rows, i)); err != nil {
			return nil, s, err
		}
		return graph.Slice(x.node, i*s.cols, s.cols), vector(s.cols), nil
	})
}

// Col returns column j of a matrix, as a vector.
func (x Expr) Col(j int) Expr {
	return x.reshaped("Col", func() (node, shape, error) {
		s := x.shape
		if err := firstError(s.mustBe(2), s.checkIndices(s.cols, j)); err != nil {
			return nil, s, err
		}
		return s.column(x.node, j), vector(s.rows), nil
	})
}

func (s shape) column(x node, j int) node {
	return graph.Select(x, graph.Indices(s.rows, func(i int) int { return i*s.cols + j }))
}

func (s shape) columns(x node) []node {
	columns := make([]node, s.cols)
	for j := range columns {
		columns[j] = s.column(x, j)
	}
	return columns
}

// T returns the transpose of a matrix.
func (x Expr) T() Expr {
	return x.reshaped("T", func() (node, shape, error) {
		s := x.shape
		return graph.Transpose(x.node, s.rows, s.cols), matrix(s.cols, s.rows), s.mustBe(2)
	})
}

// Reshape returns the elements of x, in the same order by rows, as a rows × cols matrix.
func (x Expr) Reshape(rows, cols int) Expr {
	return x.reshaped("Reshape", func() (node, shape, error) {
		s := matrix(rows, cols)
		if rows < 1 || cols < 1 || s.len() != x.Len() {
			return nil, s, fmt.Errorf("%v cannot become %v", x.shape, s)
		}
		return x.node, s, nil
	})
}

// Diag returns the diagonal of a square matrix, or the diagonal matrix of a vector.
func (x Expr) Diag() Expr {
	return x.reshaped("Diag", func() (node, shape, error) {
		n := x.shape.cols
		if x.shape.rank != 1 {
			if err := x.shape.mustBeSquare(); err != nil {
				return nil, scalar, err
			}
			return diagonal(x.node, n), vector(n), nil
		}
		return graph.Gather(graph.Concat(x.node, graph.Const(0)), graph.Indices(n*n, func(i int) int {
			if i%(n+1) == 0 {
				return i / n
			}
			return n
		})), matrix(n, n), nil
	})
}

func diagonal(x node, n int) node {
	return graph.Gather(x, graph.Indices(n, func(i int) int { return i * (n + 1) }))
}

func (s shape) mustBeSquare() error {
	if !s.square() {
		return fmt.Errorf("%v is not a square matrix", s)
	}
	return nil
}

// Stack returns the vector of all the parts' elements, end to end and by rows.
// It collects the steps of a recurrence; [Expr.Reshape] then makes a matrix of rows.
func Stack(parts ...Expr) Expr {
	return derive("Stack", anys(parts), func(parts []Expr) (node, shape, error) {
		if len(parts) == 0 {
			return nil, scalar, errors.New("there are no parts")
		}
		all := graph.Concat(nodes(parts)...)
		return all, vector(all.Len()), nil
	})
}

func (x Expr) reduced(operation string, f func(node) node) Expr {
	return x.reshaped(operation, func() (node, shape, error) { return f(x.node), scalar, nil })
}

// Sum returns the sum of all elements.
func (x Expr) Sum() Expr { return x.reduced("Sum", graph.Sum) }

// Mean returns the mean of all elements.
func (x Expr) Mean() Expr { return x.Sum().Div(x.Len()) }

// LogSumExp returns the log of the sum of the exponentials of all elements, without overflow.
func (x Expr) LogSumExp() Expr { return x.reduced("LogSumExp", graph.LogSumExp) }

// CumSum returns the running totals of a vector.
func (x Expr) CumSum() Expr {
	return x.reshaped("CumSum", func() (node, shape, error) { return graph.CumSum(x.node), x.shape, x.shape.mustBe(1) })
}

// Softmax returns exp(x), scaled so that a vector, or each row of a matrix, sums to 1.
func (x Expr) Softmax() Expr {
	return x.unary("Softmax", func(logits node) node {
		s := x.shape
		if s.rows == 1 {
			return graph.Exp(graph.Sub(logits, graph.LogSumExp(logits)))
		}
		totals := Expr{node: graph.LogAddExp(s.columns(logits)...), shape: matrix(s.rows, 1)}
		return graph.Exp(graph.Sub(logits, totals.over(s)))
	})
}

// Dot returns the dot product of two vectors.
func Dot(a, b any) Expr {
	return derive("Dot", []any{a, b}, func(args []Expr) (node, shape, error) {
		if s, t := args[0].shape, args[1].shape; s.rank != 1 || s != t {
			return nil, s, fmt.Errorf("%v and %v are not vectors of one length", s, t)
		}
		return graph.Sum(graph.Mul(args[0].node, args[1].node)), scalar, nil
	})
}

// MatMul returns the matrix product of a and b. A vector is a row on the left and a
// column on the right, and gives a vector. On the left, a matrix from [Sparse] is never
// made dense, nor is a [mat.NonZeroDoer] that is mostly zeros.
func MatMul(a, b any) Expr {
	if x := asSparse(a); x.sparse != nil {
		return sparseProduct(x, b)
	} else if x.err != nil {
		return x
	}
	return derive("MatMul", []any{a, b}, func(args []Expr) (node, shape, error) {
		left, right := args[0].shape, args[1].shape
		inner, cols := args[1].Dims()
		if left.rank == 0 || right.rank == 0 || left.cols != inner {
			return nil, left, fmt.Errorf("%v cannot multiply %v", left, right)
		}
		s := [...]shape{scalar, vector(left.rows * cols), matrix(left.rows, cols)}[left.rank+right.rank-2]
		return graph.MatMul(args[0].node, args[1].node, left.rows, inner, cols), s, nil
	})
}

// Cholesky returns the lower Cholesky factor of a symmetric matrix, of which it
// reads the lower triangle. A draw at which x is not positive definite gives NaN.
func (x Expr) Cholesky() Expr {
	return x.reshaped("Cholesky", func() (node, shape, error) {
		if err := x.shape.mustBeSquare(); err != nil {
			return nil, scalar, err
		}
		lower := graph.Cholesky(x.node, x.shape.rows)
		if checkFinite(lower.Values(), 0, x.shape) != nil {
			return nil, scalar, errors.New("the matrix is not positive definite")
		}
		return lower, x.shape, nil
	})
}

// SolveLower returns the vector or matrix x for which lower·x = b. It reads only
// the lower triangle of lower.
func SolveLower(lower, b any) Expr {
	return derive("SolveLower", []any{lower, b}, func(args []Expr) (node, shape, error) {
		s := args[1].shape
		rows, cols := args[1].Dims()
		if args[0].shape != matrix(rows, rows) || s.rank == 0 {
			return nil, s, fmt.Errorf("%v cannot be solved for %v", args[0].shape, s)
		}
		return graph.SolveLower(args[0].node, args[1].node, rows, cols), s, nil
	})
}
