// Package target defines what a fit approximates, and stands between the fit and it.
// An [Evaluator] spreads batches over workers, counts and screens what comes back,
// enforces budgets, and supplies minibatch and finite-difference stand-ins.
//
// Package vi gives these interfaces their public names, and states their contracts.
package target

import (
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/kernels"
)

// Target is an unnormalised log density, evaluated for one draw per row of z.
type Target interface {
	Dim() int
	LogDensity(logp []float64, grad, z *mat.Dense) error
}

// ErrNoGradient is a target's answer to a request for a gradient that it does not have.
var ErrNoGradient = errors.New("vi: the target has no gradient")

// Namer is a target whose points stand for named quantities.
type Namer interface {
	Names() []string
	Values(dst, z *mat.Dense) error
}

// subsampler is a target that is a prior plus a sum over rows of data. T, here and
// below, is the public name of Target, which the methods of users' targets return.
type subsampler[T Target] interface {
	Rows() int
	Subsample(rows []int) T
}

// backendUser is a target that runs on the library's kernels.
type backendUser[T Target] interface {
	WithBackend(b kernels.Backend) T
}
