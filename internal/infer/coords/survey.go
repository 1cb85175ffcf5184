package coords

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// survey returns the profile around a mode, and the approximations that it made on the way.
// There are none if the density does not fall away along some scale.
func (m *marginal) survey(mode *laplace) (p profile, visited []*laplace, err error) {
	visited = []*laplace{mode}
	for k, j := range m.scales {
		a := axis{roots: []float64{0}, values: []float64{mode.point[j]}}
		for _, sign := range []float64{-1, 1} {
			slices.Reverse(a.roots)
			slices.Reverse(a.values)
			along, err := m.walk(mode, k, sign, false)
			if len(along) == 0 {
				return p, nil, err
			}
			for _, l := range along {
				a.roots, a.values = append(a.roots, sign*math.Sqrt(2*(m.height(mode)-m.height(l)))), append(a.values, l.point[j])
			}
			r, beside, err := m.ridge(mode, k, sign, along)
			if r.path == nil {
				return p, nil, err
			}
			p.ridges, visited = append(p.ridges, r), slices.Concat(visited, along, beside)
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

// ridge returns that of scale k on one side, given a walk along the axis. If the ridge leaves
// the axis, as it does where only the sum of two variances is known, it also returns its points.
func (m *marginal) ridge(mode *laplace, k int, sign float64, along []*laplace) (r ridge, points []*laplace, err error) {
	// A scale that is known this well is near normal, and its ridge is the line that the correlations give.
	const narrow, leaves = 0.25, 1.5
	last, j := along[len(along)-1], m.scales[k]
	if math.Abs(last.point[j]-mode.point[j]) > narrow {
		top, err := m.climbBeside(last, k)
		if err == nil && m.height(top) > m.height(last)+leaves {
			points, err = m.walk(mode, k, sign, true)
			along = points
		}
		if len(along) == 0 || err != nil {
			return r, nil, err
		}
	}
	r = ridge{scale: k, sign: sign, path: make([]axis, len(m.scales)), end: along[len(along)-1]}
	for _, l := range slices.Concat([]*laplace{mode}, along) {
		for i, j := range m.scales {
			a := &r.path[i]
			a.roots, a.values = append(a.roots, math.Sqrt(2*(m.height(mode)-m.height(l)))), append(a.values, l.point[j])
		}
	}
	return r, points, nil
}

// climbBeside moves every scale but k, once, to its top. One that is well known has nowhere to go.
func (m *marginal) climbBeside(l *laplace, k int) (*laplace, error) {
	const wellKnown = 0.04
	beside := *m
	beside.width = slices.Clone(m.width)
	var err error
	for other := 0; other < len(m.scales) && l != nil && err == nil; other++ {
		if other != k && m.width[other] > wellKnown {
			l, err = beside.climbAlong(l, other)
		}
	}
	return l, err
}

// walk returns points along one scale from the mode, each lower than the last, until the
// density is negligible. It returns none if that never comes. On the ridge, the other scales follow.
func (m *marginal) walk(mode *laplace, k int, sign float64, onRidge bool) (along []*laplace, err error) {
	const tooFar, mostSteps = 16, 24
	// A ridge may level out into a long shelf.
	negligible := 5.5
	if onRidge {
		negligible = 7.5
	}
	last, step := mode, 1.6*m.width[k]
	for range mostSteps {
		l, err := m.moved(last, k, sign*step)
		if onRidge && err == nil {
			l, err = m.climbBeside(l, k)
		}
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
