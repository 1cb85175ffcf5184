package coords

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
)

// hessian measures minus the Hessian among some coordinates, by differences of the
// gradient. Coordinates that share no row move together, so a probe gives many columns.
type hessian struct {
	*prober
	coordinates []int
	pattern     sparse.Pattern
	// rankOnes are on the same coordinates, counted as the pattern counts them.
	rankOnes []rankOne
	// barred marks the coordinates of the target that may not be scales.
	barred []bool

	// groups lists the rows that each probe moves, and probeOf is its inverse. A hub has a
	// probe to itself. Its own row mixes the other probes' columns, so is read by symmetry.
	groups  [][]int
	probeOf []int
	isHub   []bool
	// mirror is the place of each entry's mirror image.
	mirror    []int32
	responses dense.Buffer
	span      *span
}

func newHessian(p *prober, s *sparsity, coordinates []int) *hessian {
	n := len(coordinates)
	h := &hessian{prober: p, coordinates: coordinates, barred: s.barred, pattern: s.pattern.Select(coordinates), isHub: make([]bool, n)}
	degrees, next := make([]int, n), slices.Clone(h.pattern.Start)
	h.mirror = make([]int32, len(h.pattern.Index))
	for at, j := range h.pattern.Index {
		h.mirror[at] = int32(next[j])
		next[j]++
		degrees[j]++
	}
	limit := hubThreshold(degrees, 1)
	for _, r := range s.rankOnes {
		r.direction, r.column, r.witness = gather(r.direction, coordinates), slices.Index(coordinates, r.column), slices.Index(coordinates, r.witness)
		if r.column >= 0 && r.witness >= 0 {
			h.rankOnes, degrees[r.column] = append(h.rankOnes, r), n
		}
	}
	rows := make([][]int32, n)
	for i := range n {
		h.isHub[i] = degrees[i] > limit
	}
	for i := range n {
		if !h.isHub[i] {
			rows[i] = slices.DeleteFunc(append(slices.Clone(h.pattern.Row(i)), int32(i)), func(j int32) bool { return h.isHub[j] })
		}
	}
	var colours int
	h.probeOf, colours = colourColumns(rows, n)
	h.groups = make([][]int, colours)
	for i := range n {
		if h.isHub[i] {
			h.probeOf[i], h.groups = len(h.groups), append(h.groups, nil)
		}
		h.groups[h.probeOf[i]] = append(h.groups[h.probeOf[i]], i)
	}
	return h
}

// isDear reports whether a measurement takes so many probes that the search should make few.
func (h *hessian) isDear() bool { return len(h.groups) >= 16*probeRows }

// curvature is the target's second-order expansion at a point, in the hessian's coordinates.
type curvature struct {
	logp float64
	grad []float64
	// Minus the Hessian is the sparse matrix plus each size times its term of rank one.
	matrix sparse.Matrix
	sizes  []float64
}

// at returns the curvature at point, or nil if the target fails near it. sd holds a
// guess at the conditional sd of every coordinate of the target, which it improves.
func (h *hessian) at(point, sd []float64) (*curvature, error) {
	const attempts = 4
	// steepest is the largest entry of the gradient, in nats for each sd.
	steepest := 0.0
	for attempt := range attempts {
		step := make([]float64, len(h.coordinates))
		for i, j := range h.coordinates {
			// The step must show above the rounding of the point, and of a steep gradient.
			step[i] = (point[j] + max(min(max(1e-5, 1e-9*steepest), 1e3)*sd[j], 1e-9*math.Abs(point[j]))) - point[j]
		}
		c, err := h.measureOrRecall(point, step, sd)
		if c == nil {
			return nil, err
		}
		shortest, long := math.Inf(1), false
		steepest = 0
		for i, j := range h.coordinates {
			sd[j] = min(1/math.Sqrt(math.Abs(c.matrix.Diag[i])), 1e4*sd[j])
			steepest, shortest = max(steepest, math.Abs(c.grad[i])*sd[j]), min(shortest, step[i]/sd[j])
			long = long || step[i] > max(0.01*sd[j], 2e-9*math.Abs(point[j]))
		}
		if shortest > 1e-8 && (attempt > 0 && shortest > min(1e-11*steepest, 1e2) || shortest > 1e-11*steepest && !long) {
			return c, nil
		}
	}
	return nil, nil
}

func (h *hessian) measure(point, step []float64) (*curvature, error) {
	n := len(h.coordinates)
	c, ok := &curvature{matrix: sparse.NewMatrix(h.pattern)}, true
	responses := h.responses.Matrix(len(h.groups), n)
	// The first probe is the point itself. Spares fill up a vector register.
	err := h.around(point, max(1+len(h.groups), 4), func(g int, point []float64) {
		if g > 0 && g <= len(h.groups) {
			for _, i := range h.groups[g-1] {
				point[h.coordinates[i]] += step[i]
			}
		}
	}, func(g int, logp float64, grad []float64) {
		if ok = ok && dense.Finite(logp); g == 0 {
			c.logp, c.grad = logp, gather(grad, h.coordinates)
		} else if g <= len(h.groups) {
			response := dense.Row(responses, g-1)
			for i, j := range h.coordinates {
				response[i] = c.grad[i] - grad[j]
			}
		}
	})
	if err != nil || !ok {
		return nil, err
	}
	for _, r := range h.rankOnes {
		v := r.direction
		size := dense.Row(responses, h.probeOf[r.column])[r.witness] / (step[r.column] * v[r.column] * v[r.witness])
		for g, group := range h.groups {
			along := 0.0
			for _, i := range group {
				along += v[i] * step[i]
			}
			h.t.Ops.Axpy(-size*along, v, dense.Row(responses, g))
		}
		c.sizes = append(c.sizes, size)
	}
	m := c.matrix
	for i := range n {
		m.Diag[i] = responses.Data[h.probeOf[i]*n+i] / step[i]
		for at := m.Start[i]; at < m.Start[i+1]; at++ {
			if j := int(m.Index[at]); h.isHub[j] && !h.isHub[i] || h.isHub[i] == h.isHub[j] && j > i {
				m.Off[at] = responses.Data[h.probeOf[j]*n+i] / step[j]
				m.Off[h.mirror[at]] = m.Off[at]
			}
		}
	}
	return c, nil
}

// explains reports whether the curvature c at point predicts the change in the gradient
// along a random direction, as it does unless the pattern lacks entries that matter there.
func (h *hessian) explains(c *curvature, point, sd []float64) (bool, error) {
	const reach = 1e-3
	direction, predicted := gather(sd, h.coordinates), make([]float64, len(h.coordinates))
	h.t.Ops.Normals(predicted, 1)
	floats.Mul(direction, predicted)
	c.matrix.MulVec(predicted, direction)
	for k, r := range h.rankOnes {
		floats.AddScaled(predicted, c.sizes[k]*floats.Dot(r.direction, direction), r.direction)
	}
	err := h.around(point, 2, func(side int, point []float64) {
		for i, j := range h.coordinates {
			point[j] += float64(2*side-1) * reach * direction[i]
		}
	}, func(side int, _ float64, grad []float64) {
		floats.AddScaled(predicted, float64(2*side-1)/(2*reach), gather(grad, h.coordinates))
	})
	floats.Mul(predicted, gather(sd, h.coordinates))
	return floats.Norm(predicted, math.Inf(1)) < 0.02, err
}
