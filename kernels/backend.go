// Package kernels holds the library's hot loops and chooses how they run: in Go, in
// assembly for AVX2, AVX-512 or NEON, or through gonum/netlib and a BLAS found at run
// time. A hand-written target can call the few that [Backend] exports.
//
// The choice is automatic. The environment overrides it: BOOSTVI_KERNELS names a
// backend, and BOOSTVI_BLAS is "off" or the path of a library. GODEBUG=cpu.avx2=off and
// the like rule out an instruction set. A [Backend] is also
// a value that can be listed and passed to a fit. [Explain] says what runs and why.
package kernels

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/boostvi/boostvi/internal/simd"
)

// Backend is one implementation of the kernels. The zero value is the automatic
// choice. A Backend is safe for concurrent use, and on one machine it always gives
// the same bits for the same call. Different backends agree to rounding error, but
// avx2 and avx512, which give the same bits as each other, turn a seed into other random
// draws than the rest do.
type Backend simd.Backend

func backendOf(t *simd.Table) Backend { return Backend(simd.NewBackend(t)) }

func (b Backend) table() *simd.Table { return simd.Backend(b).Table() }

// Name returns "go", "avx2", "avx512", "neon" or "netlib". One of the first four with
// "+netlib" added sends only large shapes to a BLAS. The automatic choice has the name
// of what it runs.
func (b Backend) Name() string {
	if b == (Backend{}) {
		return automatic.name()
	}
	return b.table().Name
}

// String returns the backend's name.
func (b Backend) String() string { return b.Name() }

// Exp sets dst[i] to the exponential of x[i], within 2 ULP, subnormal results
// included. dst may be x. Exp panics if the lengths differ.
func (b Backend) Exp(dst, x []float64) { b.table().Exp(dst, x) }

// Log sets dst[i] to the natural logarithm of x[i], within 2 ULP, with the special
// cases of [math.Log]. dst may be x. Log panics if the lengths differ.
func (b Backend) Log(dst, x []float64) { b.table().Log(dst, x) }

// Sum returns Σ x[i].
func (b Backend) Sum(x []float64) float64 { return b.table().Sum(x) }

// Dot returns Σ x[i]·y[i]. It panics if the lengths differ.
func (b Backend) Dot(x, y []float64) float64 { return b.table().Dot(x, y) }

// Axpy adds alpha·x to y. It panics if the lengths differ.
func (b Backend) Axpy(alpha float64, x, y []float64) { b.table().Axpy(alpha, x, y) }

// Gemm sets c to alpha·op(x)·op(y) + beta·c, like [blas64.Gemm] but on the calling
// goroutine alone. With beta 0 it does not read c. c must not overlap x or y. Gemm
// panics if the shapes do not fit.
func (b Backend) Gemm(tX, tY blas.Transpose, alpha float64, x, y blas64.General, beta float64, c blas64.General) {
	b.table().MatMul(isTransposed(tX), isTransposed(tY), alpha, x, y, beta, c)
}

func isTransposed(t blas.Transpose) bool {
	if t != blas.NoTrans && t != blas.Trans && t != blas.ConjTrans {
		panic("kernels: not a blas.Transpose")
	}
	return t != blas.NoTrans
}

// BernoulliLogit adds the log likelihood of a logistic regression to logp. The logits eta
// have a row for each observation and a column for each draw, and y[i] is from 0 to 1:
//
//	logp[j] += Σ_i weight[i]·(y[i]·eta[i][j] - log(1 + exp(eta[i][j])))
//
// A nil weight means ones. Unless its Data is nil, grad is set to the derivative by each
// logit; it may be eta. The results keep their relative accuracy in both tails.
// BernoulliLogit panics if the shapes do not fit.
func (b Backend) BernoulliLogit(logp []float64, grad, eta blas64.General, y, weight []float64) {
	b.table().BernoulliLogit(logp, grad, eta, y, weight)
}

// LogSumExp is like the function [LogSumExp], on this backend.
func (b Backend) LogSumExp(x []float64) float64 { return b.table().LogSumExp(x) }

// LogSumExp returns log Σ exp(x[i]) without overflow. It is NaN if any element is
// NaN, otherwise +Inf if any is +Inf, and -Inf if x is empty.
func LogSumExp(x []float64) float64 { return Backend{}.LogSumExp(x) }
