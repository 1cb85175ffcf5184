package vi

import (
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/kernels"
)

// Target is an unnormalised log density on R^Dim, evaluated for a batch: one draw per row of z.
//
// LogDensity is called from several goroutines unless the fit has one worker. It
// overwrites logp and grad, honours strides, and neither changes nor keeps z.
// -Inf means outside the support, NaN is counted as a failed evaluation, and an
// error ends the fit.
type Target interface {
	Dim() int
	LogDensity(logp []float64, grad, z *mat.Dense) error // grad is nil when only values are wanted
}

// ErrNoGradient is what a target returns when it is asked for a gradient that it
// does not have. It is then fitted from its values alone.
var ErrNoGradient = target.ErrNoGradient

// Namer is a target whose points stand for named quantities on the user's scale:
// constrained parameters, and whatever is derived from them.
type Namer interface {
	// Names lists the quantities. Indices count from 1, as in "theta[2]" and "L[2,1]".
	Names() []string
	// Values sets each row of dst to the quantities at that row of z.
	Values(dst, z *mat.Dense) error
}

// Subsampler is a target that is a prior plus a sum over rows of data.
type Subsampler interface {
	// Rows returns the number of rows, or 0 if this target cannot be subsampled.
	Rows() int
	// Subsample returns the prior plus Rows()/len(rows) times the sum over the
	// given rows, which may repeat. It does not keep the slice.
	Subsample(rows []int) Target
}

// FlatPrior is a target that knows whether its prior is improper, in which case
// its normalising constant is not the evidence.
type FlatPrior interface {
	HasFlatPrior() bool
}

// BackendUser is a target that runs on the library's kernels. A fit hands it the
// backend of its settings.
type BackendUser interface {
	// WithBackend returns the same density, with the same abilities, on b.
	WithBackend(b kernels.Backend) Target
}

// Func returns the target of a function of one point. f returns the log density
// at z and, unless grad is nil, stores its gradient in grad, which starts as zeros.
func Func(dim int, f func(grad, z []float64) float64) Target {
	return pointTarget{dim: dim, f: f, hasGradient: true}
}

// ValueFunc returns the target of a log density that has no gradient.
func ValueFunc(dim int, f func(z []float64) float64) Target {
	return pointTarget{dim: dim, f: func(_, z []float64) float64 { return f(z) }}
}

type pointTarget struct {
	dim         int
	f           func(grad, z []float64) float64
	hasGradient bool
}

func (t pointTarget) Dim() int { return t.dim }

func (t pointTarget) LogDensity(logp []float64, grad, z *mat.Dense) error {
	if grad != nil && !t.hasGradient {
		return ErrNoGradient
	}
	if rows, cols := z.Dims(); rows != len(logp) || cols != t.dim {
		panic("vi: z must have one row per log density and one column per dimension")
	}
	for i := range logp {
		var g []float64
		if grad != nil {
			g = grad.RawRowView(i)[:t.dim:t.dim]
			clear(g)
		}
		logp[i] = t.f(g, z.RawRowView(i)[:t.dim:t.dim])
	}
	return nil
}
