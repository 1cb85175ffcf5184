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
}

// secant is one step, the fall in the gradient over it, and their inverse product.
type secant struct {
	step, fall []float64
	inverse    float64
}

func newClimber(ops *simd.Table, dim int, reach float64) *climber {
	v := dense.New(4, dim)
	return &climber{
		ops: ops, logp: math.Inf(-1), reach: reach,
		point: dense.Row(v, 0), grad: dense.Row(v, 1), trial: dense.Row(v, 2), direction: dense.Row(v, 3),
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
	c.ops.Axpy(c.step, c.direction, c.trial)
}

// remember adds the step just taken to the history, if it saw downward curvature.
func (c *climber) remember(grad []float64) {
	length := c.step * math.Sqrt(c.ops.Dot(c.direction, c.direction))
	c.reach = max(4*length, c.reach/2)
	curvature := c.step * (c.slope - c.ops.Dot(c.direction, grad))
	if !(curvature > 1e-8*c.step*c.slope) {
		c.history = c.history[:0]
		return
	}
	var s secant
	if len(c.history) == historyLength {
		s = c.history[0]
		c.history = append(c.history[:0], c.history[1:]...)
	} else {
		v := dense.New(2, len(grad))
		s.step, s.fall = dense.Row(v, 0), dense.Row(v, 1)
	}
	for i := range grad {
		s.step[i], s.fall[i] = c.step*c.direction[i], c.grad[i]-grad[i]
	}
	s.inverse = 1 / curvature
	c.history = append(c.history, s)
}

// aim sets the direction by the two-loop recursion, and the first step along it.
func (c *climber) aim() {
	var share [historyLength]float64
	d := c.direction
	copy(d, c.grad)
	for i := len(c.history) - 1; i >= 0; i-- {
		s := c.history[i]
		share[i] = s.inverse * c.ops.Dot(s.step, d)
		c.ops.Axpy(-share[i], s.fall, d)
	}
	if n := len(c.history); n > 0 {
		last := c.history[n-1]
		scale := 1 / (last.inverse * c.ops.Dot(last.fall, last.fall))
		for i := range d {
			d[i] *= scale
		}
	}
	for i, s := range c.history {
		c.ops.Axpy(share[i]-s.inverse*c.ops.Dot(s.fall, d), s.step, d)
	}
	c.slope = c.ops.Dot(d, c.grad)
	atReach := c.reach / math.Sqrt(c.ops.Dot(d, d))
	if len(c.history) == 0 && c.step > 0 {
		// The last step met no curvature, so nothing says how far to go.
		c.step = atReach
	} else {
		c.step = min(1, atReach)
	}
	c.done = !(c.step*c.slope > enoughGain && dense.Finite(c.step*c.slope))
}
