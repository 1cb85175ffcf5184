// Package kernels holds the library's hot loops and chooses how they run: in Go,
// in AVX2 assembly, or through gonum/netlib and a BLAS found at run time.
//
// The choice is automatic. The environment overrides it: BOOSTVI_KERNELS names a
// backend, and BOOSTVI_BLAS is "off" or the path of a library. A [Backend] is also
// a value that can be listed and passed to a fit. [Explain] says what runs and why.
package kernels

import "github.com/boostvi/boostvi/internal/simd"

// Backend is one implementation of the kernels. The zero value is the automatic
// choice. A Backend is safe for concurrent use, and on one machine it always gives
// the same bits for the same call. Different backends agree to rounding error, but
// Go and the assembly turn a seed into different random draws.
type Backend simd.Backend

func backendOf(t *simd.Table) Backend { return Backend(simd.NewBackend(t)) }

func (b Backend) table() *simd.Table { return simd.Backend(b).Table() }

// Name returns "go", "avx2" or "netlib", or, for a backend that sends only large
// shapes to a BLAS, "go+netlib" or "avx2+netlib". The automatic choice has the name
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

// LogSumExp is like the function [LogSumExp], on this backend.
func (b Backend) LogSumExp(x []float64) float64 { return b.table().LogSumExp(x) }

// LogSumExp returns log Σ exp(x[i]) without overflow. It is NaN if any element is
// NaN, otherwise +Inf if any is +Inf, and -Inf if x is empty.
func LogSumExp(x []float64) float64 { return Backend{}.LogSumExp(x) }
