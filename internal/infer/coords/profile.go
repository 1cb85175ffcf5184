package coords

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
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
	add := func(weight float64, neck neck, from, to float64) error {
		d := len(p.axes)
		mean, lower := make([]float64, d), mat.NewTriDense(d, mat.Lower, nil)
		for k, a := range p.axes {
			sd := floats.Norm(dense.Row(p.lower, k), 2)
			low, high := a.at(-sd), a.at(sd)
			if k == neck.scale {
				low, high = a.at(neck.sign*from), a.at(neck.sign*to)
			}
			mean[k] = (low + high) / 2
			floats.ScaleTo(lower.RawTriangular().Data[k*d:][:d], math.Abs(high-low)/(2*sd), dense.Row(p.lower, k))
		}
		c, err := mixture.NewNormalCholesky(mean, lower)
		weights, components = append(weights, weight), append(components, c)
		return err
	}
	err := add(1, neck{scale: -1}, 0, 0)
	for _, neck := range p.necks() {
		err = cmp.Or(err, add(0.25, neck, 0.4, 2), add(0.03, neck, 1.6, 3))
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

// neck is a side of a scale on which the density falls slowly, as that of a log sd does
// when the data allow an sd of zero. The effects are then pinned ever more tightly.
type neck struct {
	scale int
	sign  float64
}

func (p profile) necks() (necks []neck) {
	const long = 2
	for k, a := range p.axes {
		for _, sign := range []float64{-1, 1} {
			if sign*(a.at(3.5*sign)-a.at(0)) > long && sign*(a.at(3.5*sign)+a.at(-3.5*sign)-2*a.at(0)) > long/2 {
				necks = append(necks, neck{k, sign})
			}
		}
	}
	return necks
}

// drawWithNecks is draw, but puts a third of the draws deep in a neck, if there are any.
func (p profile) drawWithNecks(theta []float64, rng *rand.Rand, widening float64) {
	necks := p.necks()
	if len(necks) == 0 || rng.IntN(3) > 0 {
		p.draw(theta, rng, widening)
		return
	}
	n := necks[rng.IntN(len(necks))]
	p.draw(theta, rng, 1)
	theta[n.scale] = p.axes[n.scale].at(n.sign * (2.5 + 1.5*rng.Float64()))
}

// features returns those of degree 0. Their t's bend over a scale's range if that is wide,
// and are nearly linear over a narrow one. For a log sd they are tanh(θ/2),
// which is a rational function of the sd, as the factor is.
func (p profile) features() (f transport.Features) {
	for k, a := range p.axes {
		span := p.span(k)
		f.Centre, f.Width = append(f.Centre, a.at(0)), append(f.Width, max(span/12, min(2, 2*span)))
	}
	// A factor vanishes at the bottom of its scale's neck.
	f.Offset = make([]float64, len(p.axes))
	for _, neck := range p.necks() {
		f.Offset[neck.scale] = -neck.sign
	}
	return f
}

// survey returns the profile around a mode, and the approximations that it made on the way.
// There are none if the density does not fall away along some scale.
func (m *marginal) survey(mode *laplace) (p profile, visited []*laplace, err error) {
	visited = []*laplace{mode}
	for k, j := range m.scales {
		a := axis{roots: []float64{0}, values: []float64{mode.point[j]}}
		for _, sign := range []float64{-1, 1} {
			slices.Reverse(a.roots)
			slices.Reverse(a.values)
			along, err := m.walk(mode, k, sign)
			if len(along) == 0 {
				return p, nil, err
			}
			for _, l := range along {
				a.roots, a.values = append(a.roots, sign*math.Sqrt(2*(m.height(mode)-m.height(l)))), append(a.values, l.point[j])
			}
			visited = append(visited, along...)
		}
		p.axes = append(p.axes, a)
	}
	// The fall at r_j = r_k = r is r²·(1 + P_jk), for the precision P.
	const root, mostPaired = 1.5, 8
	d := len(m.scales)
	precision := mat.NewSymDense(d, nil)
	for j := range d {
		precision.SetSym(j, j, 1)
		for k := 0; k < j && d <= mostPaired; k++ {
			start := slices.Clone(mode.point)
			start[m.scales[j]], start[m.scales[k]] = p.axes[j].at(root), p.axes[k].at(root)
			l, err := m.conditionalMode(start)
			if err != nil {
				return p, nil, err
			}
			if l != nil {
				precision.SetSym(j, k, min(max((m.height(mode)-m.height(l))/(root*root)-1, -0.9), 0.9))
				visited = append(visited, l)
			}
		}
	}
	p.lower = covarianceRoot(precision)
	return p, visited, nil
}

// walk returns points along one scale from the mode, each lower than the last, until the
// density is negligible. It returns none if that never comes.
func (m *marginal) walk(mode *laplace, k int, sign float64) (along []*laplace, err error) {
	const negligible, tooFar, mostSteps = 5.5, 16, 24
	last, step := mode, 1.6*m.width[k]
	for range mostSteps {
		l, err := m.moved(last, k, sign*step)
		fall := m.height(mode) - m.height(l)
		switch {
		case err != nil:
			return nil, err
		case fall > tooFar && len(along) > 0 && m.height(mode)-m.height(last) > 2:
			return along, nil
		case fall > tooFar:
			step /= 3
			continue
		case fall > 0.1+max(m.height(mode)-m.height(last), 0) && (len(along) == 0 || m.height(l) < m.height(along[len(along)-1])):
			if along = append(along, l); fall > negligible {
				return along, nil
			}
		}
		last, step = l, 1.3*step
	}
	if math.Abs(step) < m.width[k] {
		return along, nil // at a wall
	}
	return nil, nil
}

// covarianceRoot returns the Cholesky factor of the inverse of a precision with a unit diagonal.
// Noise may have made that indefinite, so its correlations shrink until no direction has an sd over 4.
func covarianceRoot(precision *mat.SymDense) simd.Matrix {
	const leastEigenvalue = 1.0 / 16
	d := precision.SymmetricDim()
	var eigen mat.EigenSym
	eigen.Factorize(precision, true)
	keep := min(1, (1-leastEigenvalue)/max(1-eigen.RawValues()[0], 1e-9))
	lower := dense.New(d, d)
	for k, value := range eigen.RawValues() {
		v := mat.Col(nil, k, eigen.RawQ())
		for i := range d {
			floats.AddScaled(dense.Row(lower, i), v[i]/(1+keep*(value-1)), v)
		}
	}
	smallmat.Cholesky(lower.Data, lower.Data, d)
	return lower
}
