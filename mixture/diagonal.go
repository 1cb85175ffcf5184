package mixture

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

const halfLog2Pi = 0.91893853320467274178032973640561763986

// axes holds a location and a scale for each coordinate.
type axes struct{ location, scale, inverse []float64 }

func newAxes(location, scale []float64) (axes, error) {
	if err := checkLocation(location); err != nil {
		return axes{}, err
	}
	n := len(location)
	if len(scale) != n {
		return axes{}, fmt.Errorf("mixture: %d scales for %d dimensions", len(scale), n)
	}
	data := make([]float64, 3*n)
	a := axes{location: data[:n:n], scale: data[n : 2*n : 2*n], inverse: data[2*n:]}
	copy(a.location, location)
	for i, s := range scale {
		a.scale[i], a.inverse[i] = s, 1/s
		if !(s > 0 && dense.Finite(s) && dense.Finite(a.inverse[i])) {
			return axes{}, fmt.Errorf("mixture: scale[%d] is %v, and must be positive and finite, with a finite inverse", i, s)
		}
	}
	return a, nil
}

// drawScaled sets each row of dst to location + scale∘e, where noise fills e.
func (a *axes) drawScaled(dst simd.Matrix, w *workspace, noise func(e []float64)) {
	location, scale := a.location, a.scale[:len(a.location)]
	step := max(1, 4096/dst.Cols)
	for first := 0; first < dst.Rows; first += step {
		out := tile(dst, first, step)
		e := w.matrix(0, out.Rows, out.Cols)
		noise(e.Data)
		for i := range out.Rows {
			to, from := row(out, i)[:len(location)], row(e, i)[:len(location)]
			for j, centre := range location {
				to[j] = centre + scale[j]*from[j]
			}
		}
	}
}

// variance returns factor·scale².
func (a *axes) variance(dst []float64, factor float64) []float64 {
	dst = useVector(dst, len(a.scale))
	for i, s := range a.scale {
		dst[i] = factor * s * s
	}
	return dst
}

func (a *axes) covariance(dst *mat.SymDense, factor float64) *mat.SymDense {
	return fillSym(dst, len(a.scale), func(i, j int) float64 {
		if i != j {
			return 0
		}
		return factor * a.scale[i] * a.scale[i]
	})
}

// DiagNormal is a normal density with independent coordinates.
type DiagNormal struct {
	axes
	single
}

// NewDiagNormal returns the normal density with the given means and standard deviations.
func NewDiagNormal(mean, sd []float64) (*DiagNormal, error) {
	a, err := newAxes(mean, sd)
	if err != nil {
		return nil, err
	}
	n := &DiagNormal{axes: a}
	n.set(simd.DiagNormal, -logProduct(sd, 1)-float64(len(sd))*halfLog2Pi, a.location, a.inverse)
	return n, nil
}

// Dim returns the number of dimensions.
func (n *DiagNormal) Dim() int { return len(n.location) }

// Location returns the mean.
func (n *DiagNormal) Location(dst []float64) []float64 { return copyVector(dst, n.location) }

// Scale returns the standard deviations.
func (n *DiagNormal) Scale(dst []float64) []float64 { return copyVector(dst, n.scale) }

// LogDensity implements [Component].
func (n *DiagNormal) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(n, simd.Automatic, logp, grad, x)
}

// Sample implements [Component]. A nil src means the global source.
func (n *DiagNormal) Sample(dst *mat.Dense, src rand.Source) { sample(n, simd.Automatic, dst, src) }

// Mean implements [Moments].
func (n *DiagNormal) Mean(dst []float64) []float64 { return n.Location(dst) }

// Variance implements [Moments].
func (n *DiagNormal) Variance(dst []float64) []float64 { return n.variance(dst, 1) }

// Covariance implements [Moments].
func (n *DiagNormal) Covariance(dst *mat.SymDense) *mat.SymDense { return n.covariance(dst, 1) }

func (n *DiagNormal) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	n.drawScaled(dst, w, func(e []float64) { t.Normals(e, src.Uint64()) })
}

// DiagLaplace is a product of Laplace densities, exp(-|x - location|/scale) / (2·scale).
type DiagLaplace struct {
	axes
	single
}

// NewDiagLaplace returns the Laplace density with the given locations and scales.
// A coordinate's standard deviation is √2 times its scale.
func NewDiagLaplace(location, scale []float64) (*DiagLaplace, error) {
	a, err := newAxes(location, scale)
	if err != nil {
		return nil, err
	}
	l := &DiagLaplace{axes: a}
	l.set(simd.DiagLaplace, -logProduct(scale, 1)-float64(len(scale))*math.Ln2, a.location, a.inverse)
	return l, nil
}

// Dim returns the number of dimensions.
func (l *DiagLaplace) Dim() int { return len(l.location) }

// Location returns the centre, which is the mean.
func (l *DiagLaplace) Location(dst []float64) []float64 { return copyVector(dst, l.location) }

// Scale returns the scales.
func (l *DiagLaplace) Scale(dst []float64) []float64 { return copyVector(dst, l.scale) }

// LogDensity implements [Component].
func (l *DiagLaplace) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(l, simd.Automatic, logp, grad, x)
}

// Sample implements [Component]. A nil src means the global source.
func (l *DiagLaplace) Sample(dst *mat.Dense, src rand.Source) { sample(l, simd.Automatic, dst, src) }

// Mean implements [Moments].
func (l *DiagLaplace) Mean(dst []float64) []float64 { return l.Location(dst) }

// Variance implements [Moments].
func (l *DiagLaplace) Variance(dst []float64) []float64 { return l.variance(dst, 2) }

// Covariance implements [Moments].
func (l *DiagLaplace) Covariance(dst *mat.SymDense) *mat.SymDense { return l.covariance(dst, 2) }

func (l *DiagLaplace) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	w.seed(src)
	l.drawScaled(dst, w, func(e []float64) {
		// The log of a ratio of uniforms is a difference of two exponentials.
		for i := range e {
			e[i] = float64(int64(w.pcg.Uint64()>>11)+1) / float64(int64(w.pcg.Uint64()>>11)+1)
		}
		t.Log(e, e)
	})
}
