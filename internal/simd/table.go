// Package simd is the meeting point of the kernels and their callers. The root
// package registers its assembly here, package kernels fills a [Table] for each
// backend, and the rest of the library calls through one.
package simd

import "gonum.org/v1/gonum/blas/blas64"

// Matrix is a row-major matrix with a stride, as from mat.Dense.RawMatrix.
type Matrix = blas64.General

// Table holds the routines of one backend. All are safe for concurrent use,
// allocate nothing once warm, and give bits that do not depend on alignment.
type Table struct {
	Name string

	// Exp and Log work elementwise. dst may be x.
	Exp, Log func(dst, x []float64)
	// LogSumExp returns log Σ exp(x[i]).
	LogSumExp func(x []float64) float64
	// LogSumExpColumns sets dst[j] to log Σ_i exp(a[i][j]).
	LogSumExpColumns func(dst []float64, a Matrix)

	Sum func(x []float64) float64
	Dot func(x, y []float64) float64
	// Axpy adds alpha·x to y.
	Axpy func(alpha float64, x, y []float64)
	// Transpose sets dst to srcᵀ.
	Transpose func(dst, src Matrix)
	// MatMul sets c to alpha·op(a)·op(b) + beta·c. With beta 0, c is not read.
	MatMul func(transA, transB bool, alpha float64, a, b Matrix, beta float64, c Matrix)
	// TriMul sets c to a·lower, or to a·lowerᵀ. The matrix lower is square and
	// holds zeros above its diagonal. c does not overlap a.
	TriMul func(trans bool, a, lower, c Matrix)

	// Normals fills dst with standard normal draws, a pure function of seed.
	Normals func(dst []float64, seed uint64)

	// MixtureDensity evaluates m at each row of x. It sets logp; grad, shaped
	// like x, unless its Data is nil; and parts, one row per component and one
	// column per draw, to the weighted log densities, unless its Data is nil.
	// Where logp is not finite the gradient means nothing. grad does not overlap x.
	MixtureDensity func(logp []float64, grad, parts, x Matrix, m *Mixture)

	// BernoulliLogit takes logits with one row per observation and one column per
	// draw. It adds Σ_i weight[i]·log P(y[i] | eta[i][j]) to logp[j], and sets grad,
	// unless its Data is nil, to each term's derivative. y[i] is in [0, 1], a nil
	// weight means ones, and grad may be eta.
	BernoulliLogit func(logp []float64, grad, eta Matrix, y, weight []float64)

	// Lanes holds the kernels of package model.
	Lanes Lanes
}

// Negligible is the log ratio to a draw's best component below which another
// component counts for nothing in the mixture's density and gradient.
const Negligible = -50

// Shape names the form of every component of a [Mixture].
type Shape int

// The shapes that have a fused kernel, each with its log density less Offset.
const (
	DiagNormal  Shape = iota // -|Whiten ∘ (x-Mean)|²/2
	DiagLaplace              // -Σ|Whiten ∘ (x-Mean)|
	FullNormal               // -|Whiten · (x-Mean)|²/2
)

// Mixture is a mixture of components of one shape, in the form the kernels read.
// It shares its components' storage, so building one costs nothing per dimension.
type Mixture struct {
	Shape Shape
	Dim   int
	// Offset holds each component's log weight plus its log normalising constant.
	Offset []float64
	// Mean holds each component's location.
	Mean [][]float64
	// Whiten holds each component's Dim inverse scales or, for FullNormal, the
	// inverse of its lower Cholesky factor: Dim×Dim, row-major, zero above the diagonal.
	Whiten [][]float64
}

// Backend is the representation of kernels.Backend. The library's packages
// convert one to this type to reach its table, which users cannot.
type Backend struct{ table *Table }

// Automatic is the table of the zero Backend. Package kernels sets it at start-up.
var Automatic *Table

// NewBackend returns the backend that runs t.
func NewBackend(t *Table) Backend { return Backend{t} }

// Table returns the backend's routines.
func (b Backend) Table() *Table {
	if b.table == nil {
		return Automatic
	}
	return b.table
}
