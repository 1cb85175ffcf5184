// Package cblas multiplies matrices through gonum/netlib and a BLAS that is
// found at run time, so a program builds and runs whether or not there is one.
//
// The environment variable BOOSTVI_BLAS holds a library's path, or "off". If it
// is unset, a BLAS that the program already links is used, and otherwise
// OpenBLAS or, on macOS, Accelerate. Each call gets one thread, since callers
// spread their work over goroutines themselves. For OpenBLAS and BLIS, [Load] makes
// that setting for the whole process.
//
// netlib leaves its cblas_* symbols undefined, and this package defines them as
// forwarders to the library. They also serve a program's own calls to netlib,
// even with BOOSTVI_BLAS=off. A program that links a static BLAS should build
// with the tag boostvi_nonetlib, which leaves out netlib and the forwarders.
// They are also left out without cgo, on Windows, and by the tags purego and noasm.
package cblas

import (
	"errors"
	"math"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

//go:generate go run ./internal/genforward

// ErrUnavailable is wrapped by the error of [Load] if no BLAS was asked for by
// path and none can be used: there is none, it is turned off, or the build has no netlib.
var ErrUnavailable = errors.New("cblas: no BLAS")

const envLibrary = "BOOSTVI_BLAS"

// routines is the part of netlib in use.
type routines interface {
	Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int)
	Dtrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int)
}

// library is a BLAS that has passed its checks.
type library struct {
	routines
	description string
	// calls holds a token for each call in progress. OpenBLAS has a fixed number
	// of buffers and ends the process when it runs out.
	calls chan struct{}
}

var loaded = sync.OnceValues(open)

// Load finds, opens and checks the BLAS on its first call, and describes it by
// its path and configuration. Later calls give the same result.
func Load() (description string, err error) {
	lib, err := loaded()
	if err != nil {
		return "", err
	}
	return lib.description, nil
}

// Gemm sets c to alpha·op(a)·op(b) + beta·c, like [blas64.Gemm]. It is safe for
// concurrent use. It panics if the shapes do not fit, or if [Load] fails.
func Gemm(tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General) {
	m, k := operandShape(tA, a)
	inner, n := operandShape(tB, b)
	if inner != k || c.Rows != m || c.Cols != n {
		panic(badShape)
	}
	lib := acquire(m, n, k, a.Stride, b.Stride, c.Stride)
	defer lib.release()
	lib.Dgemm(tA, tB, m, n, k, alpha, a.Data, a.Stride, b.Data, b.Stride, beta, c.Data, c.Stride)
}

// Trmm sets b to alpha·op(a)·b if s is blas.Left, and to alpha·b·op(a) if it is
// blas.Right, like [blas64.Trmm]. It is safe for concurrent use. It panics if
// the shapes do not fit, or if [Load] fails.
func Trmm(s blas.Side, tA blas.Transpose, alpha float64, a blas64.Triangular, b blas64.General) {
	if s == blas.Left && a.N != b.Rows || s == blas.Right && a.N != b.Cols {
		panic(badShape)
	}
	lib := acquire(b.Rows, b.Cols, a.Stride, b.Stride)
	defer lib.release()
	lib.Dtrmm(s, a.Uplo, tA, a.Diag, b.Rows, b.Cols, alpha, a.Data, a.Stride, b.Data, b.Stride)
}

const badShape = "cblas: the matrices' shapes do not fit"

func operandShape(t blas.Transpose, a blas64.General) (rows, cols int) {
	if t == blas.NoTrans {
		return a.Rows, a.Cols
	}
	return a.Cols, a.Rows
}

// acquire waits for a turn to call the library with the given sizes, which
// netlib would truncate to 32 bits without a word.
func acquire(sizes ...int) *library {
	for _, size := range sizes {
		if size > math.MaxInt32 {
			panic("cblas: a size or stride exceeds 32 bits")
		}
	}
	lib, err := loaded()
	if err != nil {
		panic(err)
	}
	lib.calls <- struct{}{}
	return lib
}

func (l *library) release() { <-l.calls }
