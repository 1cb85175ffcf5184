package step

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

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
	c.Pullback(slope, dense.Rows(grad, 0, pairs))
	c.Pullback(dense.Of(1, dim, mean), dense.Of(1, dim, sum))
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
