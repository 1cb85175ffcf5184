// Package mixture provides probability densities on R^Dim and their finite mixtures:
// log densities and gradients for one point or a batch, draws, moments, and a JSON
// form that loads bit for bit.
//
// The families are [Normal], [DiagNormal], [LowRankNormal], [DiagLaplace] and
// [StudentT], and any other [Component] can join them in a [Mixture]. A fit of a
// hierarchical model has components of the kind "boostvi.conditional", which have no type of
// their own here, and whose [Moments] are estimates from fixed draws. Every value is
// immutable and safe for concurrent use: constructors and accessors copy. Densities
// and draws allocate nothing once warm.
//
// A batch is a matrix with one point per row. A method that returns its dst argument
// allocates it when it is nil, and resizes a matrix that is empty. Methods panic on
// any other wrong shape, and constructors return errors.
package mixture

import (
	"encoding/json"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/simd"
)

// Component is a normalised density on R^Dim. It must be immutable and safe for
// concurrent use. Its methods honour strides and do not keep their arguments.
type Component interface {
	Dim() int
	// LogDensity sets logp to the log density at each row of x and, unless grad is
	// nil, each row of grad to its gradient. grad does not overlap x.
	LogDensity(logp []float64, grad, x *mat.Dense)
	// Sample sets each row of dst to an independent draw.
	Sample(dst *mat.Dense, src rand.Source)
}

// Moments is a component that knows its first two moments. Those that do not exist
// are NaN, or +Inf for a variance that diverges.
type Moments interface {
	Mean(dst []float64) []float64
	// Variance returns the diagonal of the covariance, without forming the rest.
	Variance(dst []float64) []float64
	Covariance(dst *mat.SymDense) *mat.SymDense
}

// Saver is a component that can be saved. MarshalJSON returns its parameters, which
// [Unmarshal] hands to the [Decoder] of its kind.
type Saver interface {
	// Kind names the family in a saved file.
	Kind() string
	json.Marshaler
}

// runner is a component in the form that runs on a given backend, with its shapes
// already checked. A matrix whose Data is nil is absent.
type runner interface {
	Dim() int
	density(t *simd.Table, logp []float64, grad, x simd.Matrix)
	draw(t *simd.Table, dst simd.Matrix, src rand.Source)
}

// isBuiltIn goes by concrete type, since a user's type that embeds one of ours
// inherits the unexported methods while overriding the exported ones.
func isBuiltIn(c Component) bool {
	switch c.(type) {
	case *Normal, *DiagNormal, *DiagLaplace, *LowRankNormal, *StudentT, *Mixture, *conditional:
		return true
	}
	return false
}

func runnerOf(c Component) runner {
	if isBuiltIn(c) {
		return c.(runner)
	}
	return foreign{c}
}

// foreign runs a user's component.
type foreign struct{ Component }

func (f foreign) density(_ *simd.Table, logp []float64, grad, x simd.Matrix) {
	w := getWorkspace()
	defer w.release()
	var gradView *mat.Dense
	if grad.Data != nil {
		gradView = w.view(0, grad)
	}
	f.LogDensity(logp, gradView, w.view(1, x))
}

func (f foreign) draw(_ *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	f.Sample(w.view(0, dst), src)
}

// logDensity is LogDensity for any runner.
func logDensity(r runner, t *simd.Table, logp []float64, grad, x *mat.Dense) {
	if x.IsEmpty() && len(logp) == 0 {
		return
	}
	points := batch(x, r.Dim())
	if points.Rows != len(logp) {
		panic("mixture: there must be one log density per row of x")
	}
	var gradients simd.Matrix
	if grad != nil {
		if gradients = grad.RawMatrix(); gradients.Rows != points.Rows || gradients.Cols != points.Cols {
			panic("mixture: grad must have the shape of x")
		}
	}
	r.density(t, logp, gradients, points)
}

// sample is Sample for any runner.
func sample(r runner, t *simd.Table, dst *mat.Dense, src rand.Source) {
	if src == nil {
		src = globalSource{}
	}
	r.draw(t, batch(dst, r.Dim()), src)
}

// globalSource is the source of math/rand/v2's top-level functions.
type globalSource struct{}

func (globalSource) Uint64() uint64 { return rand.Uint64() }

// single is one component of a fused shape, laid out for the kernels in one allocation.
type single struct {
	packed       simd.Mixture
	offset       [1]float64
	mean, whiten [1][]float64
}

func (s *single) set(shape simd.Shape, offset float64, mean, whiten []float64) {
	s.offset[0], s.mean[0], s.whiten[0] = offset, mean, whiten
	s.packed = simd.Mixture{Shape: shape, Dim: len(mean), Offset: s.offset[:], Mean: s.mean[:], Whiten: s.whiten[:]}
}

func (s *single) density(t *simd.Table, logp []float64, grad, x simd.Matrix) {
	t.MixtureDensity(logp, grad, simd.Matrix{}, x, &s.packed)
	settleOverflow(t, logp, x)
}

// settleOverflow gives density zero to points so far away that their distance came
// out as Inf - Inf. Only a point with a NaN keeps a NaN.
func settleOverflow(t *simd.Table, logp []float64, x simd.Matrix) {
	if !math.IsNaN(t.Sum(logp)) {
		return
	}
	for i, v := range logp {
		if math.IsNaN(v) && !floats.HasNaN(row(x, i)) {
			logp[i] = math.Inf(-1)
		}
	}
}

// singleOf returns c's kernel form, or nil if it has no fused kernel.
func singleOf(c Component) *single {
	switch c := c.(type) {
	case *Normal:
		return &c.single
	case *DiagNormal:
		return &c.single
	case *DiagLaplace:
		return &c.single
	}
	return nil
}
