package modes

import (
	"math"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

const (
	historyLength = 12
	// enoughGain ends a climb, in nats, so that a constant in log p changes nothing.
	enoughGain = 1e-5
)

// climber is L-BFGS as a state machine: it offers a trial point and is told what
// was found there. That lets many climbs share each batch of evaluations, and lets
// one step back from NaN, neither of which gonum's optimiser allows.
type climber struct {
	ops *simd.Table
	// point is the best so far, with its log density and gradient.
	point, grad []float64
	logp        float64
	trial       []float64
	done        bool

	direction   []float64
	step, slope float64
	// reach bounds the length of the next step.
	reach   float64
	retries int
	history []secant

	vectors dense.Buffer
	secants [historyLength]secant
}

// secant is one step, the fall in the gradient over it, and their inverse product.
type secant struct {
	step, fall []float64
	inverse    float64
	vectors    dense.Buffer
}

// reset starts a climb from the origin, in the memory of the last.
func (c *climber) reset(ops *simd.Table, dim int, reach float64) {
	v := c.vectors.Vector(4 * dim)
	clear(v)
	c.ops, c.logp, c.reach, c.done = ops, math.Inf(-1), reach, false
	c.point, c.grad, c.trial, c.direction = v[:dim], v[dim:2*dim], v[2*dim:3*dim], v[3*dim:]
	c.step, c.slope, c.retries, c.history = 0, 0, 0, c.secants[:0]
}

// longestInline is the length up to which a plain loop is quicker than a call to a kernel.
const longestInline = 12

func dot(ops *simd.Table, x, y []float64) (sum float64) {
	if len(x) > longestInline {
		return ops.Dot(x, y)
	}
	for i, v := range y[:len(x)] {
		sum += x[i] * v
	}
	return sum
}

func axpy(ops *simd.Table, alpha float64, x, y []float64) {
	if len(x) > longestInline {
		ops.Axpy(alpha, x, y)
		return
	}
	y = y[:len(x)]
	for i, v := range x {
		y[i] += alpha * v
	}
}

// tell gives the log density and gradient at the trial point, and sets the next.
func (c *climber) tell(logp float64, grad []float64) {
	started := dense.Finite(c.logp)
	switch {
	case dense.Finite(logp) && logp >= c.logp+1e-4*c.step*c.slope:
		if started {
			c.remember(grad)
		}
		c.logp, c.retries = logp, 0
		copy(c.point, c.trial)
		copy(c.grad, grad)
		c.aim()
	case !started || c.retries == 12:
		c.done = true
	default:
		c.retries++
		// The top of the parabola through what is known, or a tenth if that fails.
		gain := c.step * c.slope
		shrink := gain / (2 * (gain - (logp - c.logp)))
		if !(shrink > 0.1) {
			shrink = 0.1
		}
		c.step *= min(shrink, 0.5)
		c.done = gain < enoughGain
	}
	copy(c.trial, c.point)
	axpy(c.ops, c.step, c.direction, c.trial)
}

// remember adds the step just taken to the history, if it saw downward curvature.
func (c *climber) remember(grad []float64) {
	length := c.step * math.Sqrt(dot(c.ops, c.direction, c.direction))
	c.reach = max(4*length, c.reach/2)
	curvature := c.step * (c.slope - dot(c.ops, c.direction, grad))
	if !(curvature > 1e-8*c.step*c.slope) {
		c.history = c.history[:0]
		return
	}
	if len(c.history) == historyLength {
		oldest := c.history[0]
		c.history = append(c.history[:0], c.history[1:]...)
		c.secants[historyLength-1] = oldest
	}
	c.history = c.secants[:len(c.history)+1]
	s := &c.history[len(c.history)-1]
	v := s.vectors.Vector(2 * len(grad))
	s.step, s.fall = v[:len(grad)], v[len(grad):]
	for i := range grad {
		s.step[i], s.fall[i] = c.step*c.direction[i], c.grad[i]-grad[i]
	}
	s.inverse = 1 / curvature
}

// aim sets the direction by the two-loop recursion, and the first step along it.
func (c *climber) aim() {
	var share [historyLength]float64
	d := c.direction
	copy(d, c.grad)
	for i := len(c.history) - 1; i >= 0; i-- {
		s := &c.history[i]
		share[i] = s.inverse * dot(c.ops, s.step, d)
		axpy(c.ops, -share[i], s.fall, d)
	}
	if n := len(c.history); n > 0 {
		last := &c.history[n-1]
		scale := 1 / (last.inverse * dot(c.ops, last.fall, last.fall))
		for i := range d {
			d[i] *= scale
		}
	}
	for i := range c.history {
		s := &c.history[i]
		axpy(c.ops, share[i]-s.inverse*dot(c.ops, s.fall, d), s.step, d)
	}
	c.slope = dot(c.ops, d, c.grad)
	atReach := c.reach / math.Sqrt(dot(c.ops, d, d))
	if len(c.history) == 0 && c.step > 0 {
		// The last step met no curvature, so nothing says how far to go.
		c.step = atReach
	} else {
		c.step = min(1, atReach)
	}
	c.done = !(c.step*c.slope > enoughGain && dense.Finite(c.step*c.slope))
}
