// Package chains runs short Hamiltonian chains from a fit, to correct and verify what
// importance weights cannot. The chains go in lock step, one to a lane of each batch, and
// pool what they learn of the step size and the metric. Package judge examines their draws.
package chains

import (
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// Count is the number of chains.
const Count = 32

// Space is a target in the coordinates of a fit, with the fit. It is safe for concurrent use.
type Space interface {
	target.Source
	// Frame returns a normal approximation of the fit: its mean, and its covariance among
	// the leading coordinates, of which there are at most so many. The others have sd 1.
	Frame(mostLeading int) (mean []float64, leading []int, covariance simd.Matrix)
	// Draw sets each row of x to a draw from the fit.
	Draw(x simd.Matrix, seed uint64)
	// Remote reports whether x is so far out that the coordinates need not hold there.
	Remote(x []float64) bool
	// Natural sets each row of z to the target's own point for that row of x. It sets
	// logJacobian to the log determinant of that map, and logq to the fit's log density at z.
	Natural(z simd.Matrix, logJacobian, logq []float64, x simd.Matrix)
}

// errTooSlow ends chains that have used the gradients of their plan.
var errTooSlow = errors.New("the chains mix too slowly")

// Sampler runs the chains.
type Sampler struct {
	t     *target.Evaluator
	rng   *rand.Rand
	space Space

	metric metric
	// step is the integrator's step, and length the mean length of a trajectory, both as angles.
	step, length float64
	// stride is the number of transitions from one kept draw to the next.
	stride    int
	gradients int

	now, trial        state
	momentum, x, lead simd.Matrix

	evaluatePace, naturalPace parallel.Pace
}

// Start draws the chains' first points from the fit, and warms them up. It returns nil if
// the fit gives no usable points, or the plan's gradients run out.
func Start(t *target.Evaluator, rng *rand.Rand, space Space) (*Sampler, error) {
	mean, leading, lower := space.Frame(t.Plan.Chains.MostLeading)
	c := &Sampler{
		t: t, rng: rng, space: space, metric: identityMetric(t.Ops, t.Dim, leading), step: 0.8, length: math.Pi / 2,
		now: newState(t.Dim), trial: newState(t.Dim),
		momentum: dense.New(Count, t.Dim), x: dense.New(Count, t.Dim), lead: dense.New(Count, len(leading)),
	}
	if !smallmat.Cholesky(lower.Data, lower.Data, len(leading)) {
		return nil, nil
	}
	space.Draw(c.now.y, rng.Uint64())
	c.metric.revise(revision{shift: mean, scale: dense.Filled(t.Dim, 1), lower: lower, regression: dense.New(len(leading), t.Dim)}, c.now.y)
	// A quarter of the chains start wide, so that a fit that is too narrow shows in their disagreement.
	for i := 0; i < Count; i += 4 {
		for _, j := range leading {
			dense.Row(c.now.y, i)[j] *= 1 + min(1, 4/math.Sqrt(float64(len(leading))))
		}
	}
	if err := c.evaluate(c.now); err != nil {
		return nil, err
	}
	if !c.restart(func(i int) bool { return !dense.Finite(c.now.logp[i]) }) {
		return nil, nil
	}
	if err := c.warmUp(); err != nil {
		if err == errTooSlow {
			err = nil
		}
		return nil, err
	}
	return c, nil
}

// restart moves each lost chain to where another stands. It reports false if most are lost.
func (c *Sampler) restart(lost func(i int) bool) bool {
	var sound, unsound []int
	for i := range Count {
		if lost(i) {
			unsound = append(unsound, i)
		} else {
			sound = append(sound, i)
		}
	}
	if len(sound) < len(unsound) {
		return false
	}
	for k, i := range unsound {
		c.now.logp[i], c.now.remote[i] = c.now.logp[sound[k]], c.now.remote[sound[k]]
		copy(dense.Row(c.now.y, i), dense.Row(c.now.y, sound[k]))
		copy(dense.Row(c.now.grad, i), dense.Row(c.now.grad, sound[k]))
	}
	return true
}

// warmUp tunes the step, the length and the metric over windows that grow, and stops as soon
// as independent draws come cheaply.
func (c *Sampler) warmUp() error {
	const mostLength, mostStep = 12, 2.0
	goal := 0.83
	for stage, transitions := range []int{6, 8, 10, 16, 24, 40, 60} {
		w, divergent := newWindow(c.t.Dim, len(c.metric.leading)), 0
		var moves [Count]int
		for i := range transitions {
			out, err := c.transition()
			if err != nil {
				return err
			}
			c.step = min(c.step*math.Exp(min(1.5, 6/float64(i+2+2*stage))*(out.acceptance-goal)), mostStep)
			for k, moved := range out.moved {
				if moved {
					moves[k]++
				}
			}
			if 3*i >= transitions {
				divergent += out.divergent
			}
			if stage > 0 {
				w.add(c.metric, c.now, c.trial, out.moved)
			}
		}
		if stage < 2 {
			// A start that was too wide may be somewhere that no step can leave.
			c.restart(func(i int) bool { return moves[i] == 0 })
		}
		if stage == 0 {
			continue
		}
		persistence, diverges := w.persistence(), divergent > transitions*Count/300
		if diverges && stage > 1 {
			goal = min(1-(1-goal)/2, 0.985)
		}
		cheap := c.length/c.step < float64(2+stage) && persistence < 0.4 && !diverges
		if c.stride = min(max(int((1+persistence)/(1-persistence)/2), 1), 16); stage >= 2 && cheap || transitions == 60 {
			break
		}
		if persistence > 0.5 && stage >= 3 {
			c.length = min(1.5*c.length, mostLength)
		}
		if r, ok := w.revision(c.metric); ok {
			c.metric.revise(r, c.now.y)
			if err := c.evaluate(c.now); err != nil {
				return err
			}
		}
	}
	return nil
}

// Sample adds so many draws of every chain to d. It reports false if the plan's gradients or d's memory ran out first.
func (c *Sampler) Sample(d *Draws, each int) (bool, error) {
	logJacobian, logq := make([]float64, Count), make([]float64, Count)
	d.reserve(each)
	for range each {
		if d.full() {
			return false, nil
		}
		for range c.stride {
			out, err := c.transition()
			if err == errTooSlow {
				return false, nil
			} else if err != nil {
				return false, err
			}
			d.Transitions, d.Divergent = d.Transitions+Count, d.Divergent+out.divergent
			d.Cautious, d.CautiousDivergent = d.Cautious+out.cautious, d.CautiousDivergent+out.cautiousDivergent
		}
		z := c.momentum
		_ = c.t.Chunks(&c.naturalPace, Count, func(lo, hi int) error {
			x := dense.Rows(c.x, lo, hi)
			c.metric.forward(x, dense.Rows(c.now.y, lo, hi), dense.Rows(c.lead, lo, hi))
			c.space.Natural(dense.Rows(z, lo, hi), logJacobian[lo:hi], logq[lo:hi], x)
			return nil
		})
		d.add(z, floats.SubTo(logJacobian, c.now.logp, logJacobian), logq)
	}
	return true, nil
}

// HalveStep makes later trajectories of the same length out of twice as many steps.
func (c *Sampler) HalveStep() { c.step = min(c.step, c.length) / 2 }

// Affordable returns how many more draws of every chain the plan's gradients allow.
func (c *Sampler) Affordable() int {
	return (c.t.Plan.Chains.MostGradients - c.gradients) / (Count * c.stride * int(math.Ceil(c.length/c.step)))
}
