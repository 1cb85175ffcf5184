package coords

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// profile is a rough density of the scales. Each scale is an increasing, piecewise linear
// function of the signed root r = ±√(2·fall) of the log density along its axis, which
// follows skewness and long tails, and the r's are jointly normal.
type profile struct {
	axes []axis
	// lower is the Cholesky factor of the r's covariance.
	lower simd.Matrix
	// ridges holds those of each scale, downwards and then upwards.
	ridges []ridge
}

// axis holds a scale's value at some roots, both in increasing order.
type axis struct{ roots, values []float64 }

func (a axis) at(root float64) float64 {
	i, _ := slices.BinarySearch(a.roots, root)
	i = min(max(i, 1), len(a.roots)-1)
	return a.values[i-1] + (a.values[i]-a.values[i-1])*(root-a.roots[i-1])/(a.roots[i]-a.roots[i-1])
}

// draw sets theta to a draw, with the roots multiplied by widening.
func (p profile) draw(theta []float64, rng *rand.Rand, widening float64) {
	const furthest = 4
	noise := make([]float64, len(theta))
	for k, a := range p.axes {
		noise[k] = min(max(widening*rng.NormFloat64(), -furthest), furthest)
		theta[k] = a.at(floats.Dot(dense.Row(p.lower, k), noise))
	}
}

// mixture returns a mixture of normals that resembles the profile: one for the bulk, and two more for each neck.
func (p profile) mixture() (*mixture.Mixture, error) {
	var weights []float64
	var components []mixture.Component
	d := len(p.axes)
	add := func(weight float64, neck *ridge, from, to float64) error {
		mean, lower := make([]float64, d), mat.NewTriDense(d, mat.Lower, nil)
		for k, a := range p.axes {
			sd := floats.Norm(dense.Row(p.lower, k), 2)
			low, high := a.at(-sd), a.at(sd)
			if mean[k] = (low + high) / 2; neck != nil && k == neck.scale {
				low, high = neck.path[k].at(from), neck.path[k].at(to)
				mean[k] = (low + high) / 2
			} else if neck != nil {
				mean[k] += neck.path[k].at((from+to)/2) - a.at(0)
			}
			floats.ScaleTo(lower.RawTriangular().Data[k*d:][:d], math.Abs(high-low)/(2*sd), dense.Row(p.lower, k))
		}
		c, err := mixture.NewNormalCholesky(mean, lower)
		weights, components = append(weights, weight), append(components, c)
		return err
	}
	err := add(1, nil, 0, 0)
	for _, neck := range p.necks() {
		err = cmp.Or(err, add(0.25, &neck, 0.4, 2), add(0.03, &neck, 1.6, 3))
	}
	if err != nil {
		return nil, err
	}
	return mixture.New(weights, components...)
}

// span returns the range of scale k over three sds on each side.
func (p profile) span(k int) float64 {
	sd := floats.Norm(dense.Row(p.lower, k), 2)
	return p.axes[k].at(3*sd) - p.axes[k].at(-3*sd)
}

// ridge is the path along which the density is highest as one scale moves out on one side.
// path holds every scale at some unsigned roots.
type ridge struct {
	scale int
	sign  float64
	path  []axis
	end   *laplace
}

// reach returns how far the ridge's own scale has moved by the given root.
func (r ridge) reach(root float64) float64 {
	return r.sign * (r.path[r.scale].at(root) - r.path[r.scale].at(0))
}

// at sets theta to the point of the ridge at a root. Beyond the ridge's end, only its own scale moves on.
func (r ridge) at(theta []float64, root float64) {
	for k, a := range r.path {
		if theta[k] = a.at(root); k != r.scale {
			theta[k] = a.at(min(root, a.roots[len(a.roots)-1]))
		}
	}
}

// necks returns the ridges along which the density falls slowly, as that of a log sd does
// when the data allow an sd of zero. The effects are then pinned ever more tightly.
func (p profile) necks() (necks []ridge) {
	const long, root = 2, 3.5
	for i, r := range p.ridges {
		if opposite := p.ridges[i^1]; r.reach(root) > long && r.reach(root) > opposite.reach(root)+long/2 {
			necks = append(necks, r)
		}
	}
	return necks
}

// drawWithNecks is draw, but puts two draws in five in a neck, most of them deep, if there are any.
func (p profile) drawWithNecks(theta []float64, rng *rand.Rand, widening float64) {
	necks := p.necks()
	if len(necks) == 0 || rng.IntN(5) > 1 {
		p.draw(theta, rng, widening)
		return
	}
	neck, u := necks[rng.IntN(len(necks))], rng.Float64()
	neck.at(theta, 4-3.5*u*u)
	for k, a := range p.axes {
		if k != neck.scale {
			theta[k] += a.at(min(max(rng.NormFloat64(), -2), 2)) - a.at(0)
		}
	}
}

// features returns those of degree 0. Their t's bend over a scale's range if that is wide,
// and are nearly linear over a narrow one. For a log sd they are tanh(θ/2),
// which is a rational function of the sd, as the factor is.
func (p profile) features() (f transport.Features) {
	for k, a := range p.axes {
		span := p.span(k)
		f.Centre, f.Width = append(f.Centre, a.at(0)), append(f.Width, max(span/12, min(2, 2*span)))
	}
	for k := range p.axes {
		const edge = 3.5
		f.Low, f.High = append(f.Low, p.ridges[2*k].path[k].at(edge)), append(f.High, p.ridges[2*k+1].path[k].at(edge))
	}
	// A factor vanishes at the bottom of its scale's neck.
	f.Offset = make([]float64, len(p.axes))
	for _, neck := range p.necks() {
		f.Offset[neck.scale] = -neck.sign
	}
	return f
}
