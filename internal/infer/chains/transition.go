package chains

import (
	"math"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// state is where every chain stands, in the metric's coordinates.
type state struct {
	y, grad simd.Matrix
	logp    []float64
	remote  []bool
}

func newState(dim int) state {
	return state{dense.New(Count, dim), dense.New(Count, dim), make([]float64, Count), make([]bool, Count)}
}

// outcome is how one transition of all the chains went.
type outcome struct {
	moved []bool
	// acceptance is the mean chance of acceptance of the chains that took full steps.
	acceptance float64
	// cautious counts the chains that took small steps. A trajectory that explodes only after
	// it has gone somewhere remote does not count as divergent. One that starts there does, since
	// a chain's being there shows that the place has mass.
	divergent, cautious, cautiousDivergent int
}

// evaluate sets the log density and gradient of s from its points.
func (c *Sampler) evaluate(s state) error {
	if err := c.t.Budget.Allow(Count); err != nil {
		return err
	}
	err := c.t.Chunks(&c.evaluatePace, Count, func(lo, hi int) error {
		x, grad, lead := dense.Rows(c.x, lo, hi), dense.Rows(s.grad, lo, hi), dense.Rows(c.lead, lo, hi)
		c.metric.forward(x, dense.Rows(s.y, lo, hi), lead)
		if err := c.space.Eval(s.logp[lo:hi], grad, x); err != nil {
			return err
		}
		for i := lo; i < hi; i++ {
			s.remote[i] = c.space.Remote(dense.Row(c.x, i))
		}
		c.metric.pullback(grad, lead)
		return nil
	})
	if err == nil {
		c.gradients += Count
	}
	return err
}

// transition moves each chain by one Metropolis-adjusted Hamiltonian trajectory. Afterwards
// c.trial holds the earlier points of those that moved.
//
// The integrator solves the standard normal part of the density exactly, as a rotation of
// (y, p), and kicks by the rest, ∇log p + y (Casas, Sanz-Serna and Shaw, 2022, "Split
// Hamiltonian Monte Carlo revisited"). Its error grows with the misfit and not with the dimension,
// and near a good fit a quarter turn, which gives an independent draw, takes one or two steps.
func (c *Sampler) transition() (outcome, error) {
	const mostSteps, divergence, cautiousEvery = 256, 100, 12
	ops, now, trial := c.t.Ops, c.now, c.trial
	length := c.length * (0.7 + 0.6*c.rng.Float64())
	steps := min(max(int(length/c.step+0.7), 1), mostSteps)
	if c.gradients+Count*steps > c.t.Plan.Chains.MostGradients {
		return outcome{}, errTooSlow
	}
	// The chains share the number of steps, so as to stay in lock step, but not their size.
	// A few take small ones, which lets them into and out of places that are too stiff for the rest.
	var size, energy [Count]float64
	var cautious, remote, fallen [Count]bool
	ops.Normals(c.momentum.Data, c.rng.Uint64())
	for i := range Count {
		size[i] = min(length/float64(steps), c.step) * (0.85 + 0.3*c.rng.Float64())
		if cautious[i] = c.rng.IntN(cautiousEvery) == 0; cautious[i] {
			size[i] /= 4
		}
		p := dense.Row(c.momentum, i)
		energy[i] = ops.Dot(p, p)/2 - now.logp[i]
	}
	for step, from := 0, now; step < steps; step, from = step+1, trial {
		for i, h := range size {
			kick := h
			if step == 0 {
				kick /= 2
			}
			kickAndRotate(dense.Row(trial.y, i), dense.Row(c.momentum, i), dense.Row(from.y, i), dense.Row(from.grad, i), kick, h)
		}
		if err := c.evaluate(trial); err != nil {
			return outcome{}, err
		}
		for i, logp := range trial.logp {
			// What counts is the place where a trajectory first goes wrong, not where it is thrown after that.
			if !fallen[i] {
				remote[i] = trial.remote[i] && !now.remote[i]
				fallen[i] = c.residualEnergy(i) > divergence
			}
			if !dense.Finite(logp) || energy[i] == math.Inf(-1) {
				// The trajectory is lost. It idles where the target is known to be sound.
				energy[i], size[i] = math.Inf(-1), 0
				copy(dense.Row(trial.y, i), dense.Row(now.y, i))
				clear(dense.Row(trial.grad, i))
				clear(dense.Row(c.momentum, i))
			}
		}
	}

	out, full := outcome{moved: make([]bool, Count)}, 0.0
	for i, h := range size {
		p, y, g := dense.Row(c.momentum, i), dense.Row(trial.y, i), dense.Row(trial.grad, i)
		ops.Axpy(h/2, g, p)
		ops.Axpy(h/2, y, p)
		gain := energy[i] - (ops.Dot(p, p)/2 - trial.logp[i])
		if !(gain > -divergence) {
			if gain = math.Inf(-1); !remote[i] {
				out.divergent++
				if cautious[i] {
					out.cautiousDivergent++
				}
			}
		}
		chance := math.Exp(min(gain, 0))
		if !cautious[i] {
			out.acceptance, full = out.acceptance+chance, full+1
		}
		if out.moved[i] = c.rng.Float64() < chance; out.moved[i] {
			now.logp[i], now.remote[i] = trial.logp[i], trial.remote[i]
			copy(dense.Row(now.grad, i), g)
			copy(p, dense.Row(now.y, i))
			copy(dense.Row(now.y, i), y)
			copy(y, p)
		}
	}
	out.acceptance, out.cautious = out.acceptance/max(full, 1), Count-int(full)
	return out, nil
}

// residualEnergy returns the energy that the next kick would give chain i, beyond what it would at its start.
func (c *Sampler) residualEnergy(i int) float64 {
	size := func(s state) float64 {
		y, g := dense.Row(s.y, i), dense.Row(s.grad, i)
		return c.t.Ops.Dot(g, g) + 2*c.t.Ops.Dot(g, y) + c.t.Ops.Dot(y, y)
	}
	if energy := c.step * c.step * (size(c.trial) - size(c.now)) / 2; !math.IsNaN(energy + c.trial.logp[i]) {
		return energy
	}
	return math.Inf(1)
}

// kickAndRotate adds kick·(grad + y) to p, and then turns (y, p) by the angle into (next, p). next may be y.
func kickAndRotate(next, p, y, grad []float64, kick, angle float64) {
	sin, cos := math.Sincos(angle)
	next, p, grad = next[:len(y)], p[:len(y)], grad[:len(y)]
	for j, position := range y {
		momentum := p[j] + kick*(grad[j]+position)
		next[j], p[j] = cos*position+sin*momentum, cos*momentum-sin*position
	}
}
