package coords

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// marginal is the Laplace approximation of the scales' marginal density. Unlike the joint
// density, it has a mode that is not degenerate.
type marginal struct {
	*split
	// tilt is the slope of a linear term that corrects the approximation's bias.
	tilt []float64
	// width is a guess at each scale's sd, given the others.
	width []float64
}

// height returns the log density at l, which may be nil.
func (m *marginal) height(l *laplace) float64 {
	if l == nil || math.IsNaN(l.logMass) {
		return math.Inf(-1)
	}
	return l.logMass + floats.Dot(m.tilt, gather(l.point, m.scales))
}

// moved returns the approximation with one scale moved from where it is in l.
func (m *marginal) moved(l *laplace, scale int, by float64) (*laplace, error) {
	start := slices.Clone(l.point)
	start[m.scales[scale]] += by
	return m.conditionalMode(start)
}

// climb returns the mode above start, or nil if there is none. It searches along one scale
// at a time, which copes with a start that is many powers of ten from the data's units.
// With an error it returns the best so far.
func (m *marginal) climb(start []float64) (*laplace, error) {
	const mostSweeps = 20
	best, err := m.foothold(start)
	for sweep := 0; best != nil && sweep < mostSweeps; sweep++ {
		// Far from the mass, rounding can make a quadratic look curved.
		before, settled := best, true
		m.curved = false
		for k := range m.scales {
			width := m.width[k]
			if best, err = m.climbAlong(best, k); best == nil || err != nil {
				return best, err
			}
			settled = settled && m.width[k] > width/4
		}
		if settled && m.height(best)-m.height(before) < 0.1+0.03*float64(len(m.scales)) {
			return best, nil
		}
		// Correlated scales zigzag, so the sweep's whole move is tried again.
		for factor := 1.0; len(m.scales) > 1 && sweep > 0; factor *= 2 {
			further := slices.Clone(best.point)
			for _, j := range m.scales {
				further[j] += factor * (best.point[j] - before.point[j])
			}
			l, err := m.conditionalMode(further)
			if err != nil {
				return best, err
			}
			if !(m.height(l) > m.height(best)) {
				break
			}
			before, best = best, l
		}
	}
	return nil, err
}

// foothold returns the approximation at start or, if that is higher, with the scales at the level
// of the data's units. Deep in a funnel's neck, as the origin is under data in large units,
// the precision is too ill-conditioned to measure.
func (m *marginal) foothold(start []float64) (*laplace, error) {
	best, err := m.conditionalMode(start)
	if err != nil || m.logUnit == 0 {
		return best, err
	}
	level := slices.Clone(start)
	scatter(level, m.scales, dense.Filled(len(m.scales), m.logUnit))
	l, err := m.conditionalMode(level)
	if m.height(l) > m.height(best) {
		best = l
	}
	return best, err
}

// climbAlong brackets the top along one scale and moves to the vertex of the parabola
// through the bracket, whose curvature gives the scale's width.
func (m *marginal) climbAlong(middle *laplace, k int) (*laplace, error) {
	const growth, mostSteps = 2, 50
	step := m.width[k]
	ahead, err := m.moved(middle, k, step)
	var behind *laplace
	if err == nil && !(m.height(ahead) > m.height(middle)) {
		behind, step = ahead, -step
		ahead, err = m.moved(middle, k, step)
	}
	back := -step
	for steps := 0; err == nil && m.height(ahead) > m.height(middle); steps++ {
		if steps == mostSteps {
			return nil, nil
		}
		behind, middle, back, step = middle, ahead, -step, growth*step
		ahead, err = m.moved(middle, k, step)
	}
	if err != nil {
		return middle, err
	}
	// A wall on one side says no more than that the top is nearer the other.
	fallAhead, fallBehind := m.height(middle)-m.height(ahead), m.height(middle)-m.height(behind)
	if least := min(fallAhead, fallBehind); math.IsInf(max(fallAhead, fallBehind), 1) || max(fallAhead, fallBehind) > 1e3*(least+1) {
		m.width[k] = math.Abs(back) / 5
		return middle, nil
	}
	curvature := 2 * (fallAhead/step - fallBehind/back) / (step - back)
	vertex := step/2 - fallAhead/(step*curvature)
	m.width[k] = min(1/math.Sqrt(curvature), 3*math.Abs(step))
	if !(math.Abs(vertex) > 0.2*m.width[k]) {
		return middle, nil
	}
	top, err := m.moved(middle, k, vertex)
	if m.height(top) > m.height(middle) {
		return top, err
	}
	return middle, err
}
