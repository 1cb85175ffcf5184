package glmv1

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// step takes a Newton step, shortened until it improves on objective, and returns the gain.
func (p *pilot) step(objective float64) (gain float64) {
	state := [][]float64{p.eta, p.block}
	for _, e := range p.outer {
		state = append(state, e.value)
	}
	before := make([][]float64, len(state))
	for k, values := range state {
		before[k] = slices.Clone(values)
	}
	if len(p.outer) == 0 {
		p.solve(nil)
	}
	for _, e := range p.outer {
		p.solve(e)
	}
	for range 20 {
		if gain = p.evaluate() - objective; gain > -1e-3 {
			return gain
		}
		for k, values := range state {
			for i, v := range before[k] {
				values[i] = (values[i] + v) / 2
			}
		}
	}
	for k, values := range state {
		copy(values, before[k])
	}
	return 0
}

// solve moves the block and one outer term, or none, to the joint maximum of the
// quadratic approximation, and brings the rows' scores up to date within it.
func (p *pilot) solve(e *effect) {
	var levelStep []float64
	if e != nil {
		levelStep = make([]float64, e.levels)
		for i, level := range e.index {
			levelStep[level] += p.score[i]
		}
		for level, v := range e.value {
			levelStep[level] = (levelStep[level] - v/(e.sd*e.sd)) / e.precision(level)
		}
	}
	step := p.blockStep(e, levelStep)
	floats.Add(p.block, step)
	if e != nil {
		for level := 0; level < e.levels && p.size > 0; level++ {
			levelStep[level] -= p.ops.dot(e.cross.RawRowView(level), step) / e.precision(level)
		}
		floats.Add(e.value, levelStep)
	}
	row := make([]float64, p.fixed)
	for i := range p.eta {
		p.fixedRow(row, i)
		change := p.ops.dot(row, step[:p.fixed])
		for _, inner := range p.inner {
			change += step[inner.first+inner.index[i]]
		}
		if e != nil {
			change += levelStep[e.index[i]]
		}
		p.eta[i] += change
		p.score[i] -= p.information[i] * change
	}
}

// blockStep returns the block's part of the Newton step, given the step that e would take alone.
func (p *pilot) blockStep(e *effect, levelStep []float64) []float64 {
	step := make([]float64, p.size)
	if p.size == 0 {
		return step
	}
	gradient, row := p.priorResidual(), make([]float64, p.fixed)
	floats.Scale(-1, gradient)
	for _, inner := range p.inner {
		floats.AddScaled(gradient[inner.first:][:inner.levels], -1/(inner.sd*inner.sd), inner.value)
	}
	for i, score := range p.score {
		if score != 0 {
			p.fixedRow(row, i)
			p.addRow(gradient, score, row, i)
		}
	}
	var outer []*effect
	if e != nil {
		outer = append(outer, e)
		for level, v := range levelStep {
			floats.AddScaled(gradient, -v, e.cross.RawRowView(level))
		}
	}
	if factor, ok := p.marginalCurvature(outer...); ok {
		// The error only warns of poor conditioning, and the step is checked before it is kept.
		_ = factor.SolveVecTo(mat.NewVecDense(p.size, step), mat.NewVecDense(p.size, gradient))
	}
	return step
}

// updateScales re-estimates the sds and the noise, and returns the largest change in a
// logarithm. A variance is a sum of squares over its effective degrees of freedom (Schall, 1991):
// τ² = Σ û² / Σ c/(c + 1/τ²), for the levels' curvatures c.
func (p *pilot) updateScales() (change float64) {
	move := func(scale *float64, prior Prior, to float64) {
		if to = prior.clamp(to); to > 0 && dense.Finite(to) {
			change, *scale = max(change, math.Abs(math.Log(to / *scale))), to
		}
	}
	fitted := float64(p.fixed)
	for _, e := range p.effects {
		var determined, squares float64
		for level, v := range e.value {
			determined += e.curvature[level] / e.precision(level)
			squares += v * v
		}
		fitted += max(determined-1, 0)
		// A pretended level, one standard error from zero, keeps the estimate off zero.
		squares += min(float64(e.levels)/p.ops.sum(e.curvature), p.unit*p.unit)
		move(&e.sd, e.prior, math.Sqrt(squares/max(determined, 1)))
	}
	if p.family.parameters() == nil {
		return change
	}

	var rows, squares, excess float64
	for i, y := range p.Y {
		w := p.weight(i)
		if w == 0 {
			continue
		}
		rows += w
		mean := p.family.mean(p.eta[i])
		if p.family == negBinomial {
			squares += w * mean
			excess += w * ((y-mean)*(y-mean)/mean - 1)
		} else {
			squares += p.information[i] * p.noise * p.noise * (y - mean) * (y - mean)
		}
	}
	prior := p.priors[p.fixedEffects()].Prior
	if p.family == negBinomial {
		move(&p.noise, prior, squares/max(excess+fitted, math.Sqrt(2*rows)))
	} else if rows-fitted >= 1 {
		move(&p.noise, prior, max(math.Sqrt(squares/(rows-fitted)), p.leastNoise()))
	}
	return change
}
