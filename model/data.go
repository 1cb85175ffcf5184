package model

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/simd"
)

// longestCopied is the most values of data that are copied. Copying short data lets
// a caller reuse a buffer; sharing long data keeps a model within its data's memory.
const longestCopied = 1 << 16

var errEmpty = errors.New("the data is empty")

// Const returns data as an expression, so that it can stand on the left of an
// operation. An Expr is returned as it is. Data must be finite.
func Const(data any) Expr {
	switch data := data.(type) {
	case Expr:
		if data.node == nil && data.err == nil {
			return Expr{err: errors.New("an Expr is used before it is set")}
		}
		return data
	case float64:
		return constant([]float64{data}, scalar)
	case []float64:
		return constant(kept(data), vector(len(data)))
	case [][]float64:
		return constantRows(data)
	}
	if isNil(data) {
		return Expr{err: errors.New("an argument is nil")}
	}
	v := reflect.ValueOf(data)
	if m, ok := data.(mat.Matrix); ok {
		return constantMatrix(m)
	}
	if c, ok := numberIn(v); ok {
		return Const(c)
	}
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Array {
		if _, ok := numberIn(reflect.Zero(v.Type().Elem())); ok {
			values := make([]float64, v.Len())
			for i := range values {
				values[i], _ = numberIn(v.Index(i))
			}
			return constant(values, vector(len(values)))
		}
	}
	return Expr{err: fmt.Errorf("a %T is neither an Expr nor data", data)}
}

func isNil(data any) bool {
	v := reflect.ValueOf(data)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func numberIn(v reflect.Value) (float64, bool) {
	switch {
	case v.CanFloat():
		return v.Float(), true
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.Kind() == reflect.Bool && v.Bool():
		return 1, true
	}
	return 0, v.Kind() == reflect.Bool
}

// kept returns data in a form that the model may keep.
func kept[T any](data []T) []T {
	if len(data) <= longestCopied {
		return slices.Clone(data)
	}
	return data
}

func constant(values []float64, s shape) Expr {
	if len(values) == 0 {
		return Expr{err: errEmpty}
	}
	return Expr{node: graph.Const(values...), shape: s, err: checkFinite(values, 0, s)}
}

func constantRows(rows [][]float64) Expr {
	if len(rows) == 0 {
		return Expr{err: errEmpty}
	}
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return Expr{err: fmt.Errorf("row %d of the data has %d values, and row 1 has %d", i+1, len(row), len(rows[0]))}
		}
	}
	return constant(slices.Concat(rows...), matrix(len(rows), len(rows[0])))
}

func constantMatrix(m mat.Matrix) Expr {
	rows, cols := m.Dims()
	s := matrix(rows, cols)
	if _, ok := m.(mat.Vector); ok {
		s = vector(rows * cols)
	}
	if rows*cols == 0 {
		return Expr{err: errEmpty}
	}
	d, ok := m.(*mat.Dense)
	if !ok || rows*cols <= longestCopied {
		d = mat.DenseCopyOf(m)
	}
	raw := d.RawMatrix()
	if raw.Stride == cols {
		return constant(raw.Data[:rows*cols], s)
	}
	for i := range rows {
		if err := checkFinite(d.RawRowView(i), i*cols, s); err != nil {
			return Expr{err: err}
		}
	}
	return Expr{node: graph.ConstMatrix(raw), shape: s}
}

// checkFinite checks the elements of data of shape s that start at offset.
func checkFinite(values []float64, offset int, s shape) error {
	if dense.Finite(simd.Automatic.Sum(values)) {
		return nil
	}
	i := slices.IndexFunc(values, notFinite)
	switch {
	case i < 0:
		return nil
	case s.rank == 0:
		return fmt.Errorf("a number is %v", values[i])
	}
	return fmt.Errorf("the data (%v) holds %v%s", s, values[i], s.place(offset+i))
}

func notFinite(c float64) bool { return !dense.Finite(c) }

// Identity returns the n × n identity matrix.
func Identity(n int) Expr {
	values := make([]float64, max(n, 0)*max(n, 0))
	for i := range n {
		values[i*n+i] = 1
	}
	return constant(values, matrix(n, n))
}

// shape is that of a scalar, a vector or a matrix. A vector is one row.
type shape struct{ rank, rows, cols int }

var scalar = shape{0, 1, 1}

func vector(n int) shape { return shape{1, 1, n} }

func matrix(rows, cols int) shape { return shape{2, rows, cols} }

func (s shape) len() int { return s.rows * s.cols }

func (s shape) square() bool { return s.rank == 2 && s.rows == s.cols }

func (s shape) String() string {
	switch s.rank {
	case 0:
		return "a scalar"
	case 1:
		return fmt.Sprintf("a vector of %d", s.cols)
	}
	return fmt.Sprintf("a %d × %d matrix", s.rows, s.cols)
}

// subscript returns the index of element i as it is written after a name.
func (s shape) subscript(i int) string {
	switch s.rank {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("[%d]", i+1)
	}
	return fmt.Sprintf("[%d,%d]", i/s.cols+1, i%s.cols+1)
}

// place says, for an error, where element i is.
func (s shape) place(i int) string {
	if s.rank == 0 {
		return ""
	}
	return " at " + s.subscript(i) + ", counting from 1"
}

// fits reports whether s broadcasts to t.
func (s shape) fits(t shape) bool {
	switch {
	case s.rank == 0:
		return true
	case s.rank == 1:
		return t.rank > 0 && s.cols == t.cols
	}
	return t.rank == 2 && (s.rows == t.rows || s.rows == 1) && (s.cols == t.cols || s.cols == 1)
}
