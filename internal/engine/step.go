package engine

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// Objective is a function f whose mean under a component s is to rise, f itself
// being held fixed. With Lambda zero, f = log p - log Reference: if s is part of
// Reference, that ascends its ELBO. Otherwise f = (log p - log Reference)/Lambda - log s,
// which ascends the residual ELBO.
type Objective struct {
	Reference *mixture.Mixture
	Lambda    float64
}

// Stride says how far a step goes and how many draws it takes.
type Stride struct {
	// Rate is the fraction of a Newton step.
	Rate float64
	// Trust and Draws multiply the usual trust region and number of draws. Zero means 1.
	Trust float64
	Draws int
}

type workspace struct {
	noise, z, grad, other, f, logq, mean, even dense.Buffer
	gradient                                   family.Gradient
}

// Step moves each component by one natural-gradient step on the objective. It also
// returns each one's score, from before its step.
func (e *Engine) Step(components []family.Component, o Objective, stride Stride) ([]family.Component, []Score, error) {
	_, pairs := components[0].Family().Numbers(e.Dim, e.HasGradient)
	pairs *= max(stride.Draws, 1)
	if err := e.Allow(2 * pairs * len(components)); err != nil {
		return nil, nil, err
	}
	sources, err := e.sources(components)
	if err != nil {
		return nil, nil, err
	}
	size := family.StepSize{Rate: stride.Rate, Trust: max(0.5, float64(e.Dim)/32)}
	if stride.Trust > 0 {
		size.Trust *= stride.Trust
	}
	seeds := e.seeds(len(components))
	moved, scores := slices.Clone(components), make([]Score, len(components))
	err = e.Pool.Run(&e.stepPace, len(components), func(k int) error {
		w := e.workspaces.Get().(*workspace)
		defer e.workspaces.Put(w)
		c := components[k]
		noise, z := drawPairs(w, c, pairs, seeds[k])
		f, grad, err := e.evaluate(w, sources[k], c, o, z, e.HasGradient)
		if err != nil {
			return err
		}
		scores[k] = scorePairs(f)
		var next family.Component
		if scores[k].Valid == 0 {
			next, err = family.Widen(c, c.Location(), 0.3)
		} else {
			// Gradients cannot see the edge of the support, but values can.
			if grad.Data == nil || scores[k].Valid < 0.75 {
				gradientFromValues(w, c, noise, f)
			} else {
				gradientFromPaths(w, c, noise, f, grad)
			}
			next, err = c.Step(&w.gradient, size)
		}
		// A step that overflows is left out: the next has other draws.
		if err == nil {
			moved[k] = next
		}
		return nil
	})
	return moved, scores, err
}

func (e *Engine) seeds(n int) []uint64 {
	seeds := make([]uint64, n)
	for i := range seeds {
		seeds[i] = e.Rand.Uint64()
	}
	return seeds
}

// drawPairs returns noise, and z with m + L·e in its first half and m - L·e in its second.
func drawPairs(w *workspace, c family.Component, pairs int, seed uint64) (noise, z simd.Matrix) {
	location := c.Location()
	noise, z = w.noise.Matrix(pairs, len(location)), w.z.Matrix(2*pairs, len(location))
	c.Noise(noise, seed)
	c.Colour(dense.Rows(z, 0, pairs), noise)
	for i := range pairs {
		up, down := dense.Row(z, i)[:len(location)], dense.Row(z, pairs+i)[:len(location)]
		for j, m := range location {
			up[j], down[j] = m+up[j], m-up[j]
		}
	}
	return noise, z
}

// evaluate returns the objective at z, with its gradient if asked.
func (e *Engine) evaluate(w *workspace, source eval.Source, c family.Component, o Objective, z simd.Matrix, withGradient bool) (f []float64, grad simd.Matrix, err error) {
	f, logq := w.f.Vector(z.Rows), w.logq.Vector(z.Rows)
	var other simd.Matrix
	if withGradient {
		grad, other = w.grad.Matrix(z.Rows, z.Cols), w.other.Matrix(z.Rows, z.Cols)
	}
	if err := source.Eval(f, grad, z); err != nil {
		return nil, grad, err
	}
	subtract := func(q *mixture.Mixture) {
		e.Density(q, logq, other, z)
		e.Ops.Axpy(-1, logq, f)
		e.Ops.Axpy(-1, other.Data, grad.Data)
	}
	subtract(o.Reference)
	if o.Lambda != 0 {
		for _, x := range [][]float64{f, grad.Data} {
			for i := range x {
				x[i] /= o.Lambda
			}
		}
		subtract(e.Single(c).Density)
	}
	return f, grad, nil
}

// Density evaluates q at z, sharing out large batches. grad may have no data.
func (e *Engine) Density(q *mixture.Mixture, logq []float64, grad, z simd.Matrix) {
	if z.Rows*z.Cols < 4096 {
		q.LogDensity(logq, dense.Wrap(grad), dense.Wrap(z))
		return
	}
	_ = e.Chunks(&e.densityPace, z.Rows, func(lo, hi int) error {
		q.LogDensity(logq[lo:hi], dense.Wrap(dense.Rows(grad, lo, hi)), dense.Wrap(dense.Rows(z, lo, hi)))
		return nil
	})
}

// gradientFromPaths sets w.gradient from the objective's own gradient. A pair with
// a failed draw counts as zero.
func gradientFromPaths(w *workspace, c family.Component, noise simd.Matrix, f []float64, grad simd.Matrix) {
	pairs, dim := noise.Rows, noise.Cols
	sums := w.mean.Matrix(2, dim)
	sum, mean := dense.Row(sums, 0), dense.Row(sums, 1)
	clear(sum)
	for i := range pairs {
		up, down := dense.Row(grad, i)[:len(sum)], dense.Row(grad, pairs+i)[:len(sum)]
		if !dense.Finite(f[i] + f[pairs+i]) {
			clear(up)
			continue
		}
		for j := range sum {
			sum[j] += up[j] + down[j]
			up[j] = (up[j] - down[j]) / 2
		}
	}
	for j := range sum {
		sum[j] /= float64(2 * pairs)
	}
	slope := dense.Rows(grad, pairs, 2*pairs)
	c.Whiten(slope, dense.Rows(grad, 0, pairs))
	c.Whiten(dense.Of(1, dim, mean), dense.Of(1, dim, sum))
	g := &w.gradient
	g.Noise, g.Slope, g.Mean, g.Even = noise, slope, mean, evenPart(w, f)
}

// gradientFromValues sets w.gradient by the score-function estimate. Three things
// cut its variance: f holds the control variate log q, so it is constant at an exact
// fit; its mean is taken off; and pairs keep its odd part, which moves the location,
// apart from its even part, which moves the scale. A failed draw counts as a low one.
func gradientFromValues(w *workspace, c family.Component, noise simd.Matrix, f []float64) {
	least := math.Inf(1)
	for _, v := range f {
		if dense.Finite(v) {
			least = min(least, v)
		}
	}
	for i, v := range f {
		if !dense.Finite(v) {
			f[i] = least - 1
		}
	}
	pairs := noise.Rows
	slope, mean, even := w.grad.Matrix(pairs, noise.Cols), w.mean.Vector(noise.Cols), evenPart(w, f)
	c.Score(slope, noise)
	clear(mean)
	for i := range pairs {
		odd := (f[i] - f[pairs+i]) / float64(2*pairs)
		row := dense.Row(slope, i)
		for j, score := range row {
			mean[j] += odd * score
			row[j] = even[i] * score
		}
	}
	g := &w.gradient
	g.Noise, g.Slope, g.Mean, g.Even = noise, slope, mean, even
}

// evenPart returns the mean of f over each pair, centred, and zero for a failed pair.
func evenPart(w *workspace, f []float64) []float64 {
	even := w.even.Vector(len(f) / 2)
	sum, count := 0.0, 0.0
	for i := range even {
		if even[i] = (f[i] + f[len(even)+i]) / 2; dense.Finite(even[i]) {
			sum += even[i]
			count++
		}
	}
	for i, v := range even {
		if even[i] = v - sum/count; !dense.Finite(v) {
			even[i] = 0
		}
	}
	return even
}
