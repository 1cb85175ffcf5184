package coords

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/simd"
)

// residuals sums up ρ = ∇log p + η in working coordinates, over draws of the scales
// and of η from a standard normal. It is 0 where the map is exact.
type residuals struct {
	// misfit is the mean of |ρ|²/2, the Fisher divergence, which is two or three times the KL divergence.
	misfit float64
	// lost is the share of the draws, of those within the features' range, at which the map fails outright.
	lost float64
	// slope is the mean gradient in the scales.
	slope, slopeStdErr []float64

	// Row k of hermite is each effect's E[ρ·He_k(η)]/k!, for the Hermite polynomials He.
	hermite simd.Matrix
	// drift is the regression of each effect's ρ on the scales' t's, one row each, and tMean their mean.
	drift simd.Matrix
	tMean []float64
}

// measure returns the residuals of w's map, over so many batches of draws.
func measure(w *Working, rng *rand.Rand, drawScales func(theta []float64), batches int) (residuals, error) {
	const rows = 32
	t, features := w.t, w.Map.Parameters().Features
	d, n := w.Map.Scales(), t.Dim-w.Map.Scales()
	r := residuals{slope: make([]float64, d), slopeStdErr: make([]float64, d), hermite: dense.New(4, n), drift: dense.New(d, n), tMean: make([]float64, d)}
	points, grad, logp, norms := dense.New(rows, t.Dim), dense.New(rows, t.Dim), make([]float64, rows), make([]float64, rows)
	basisMean, ts, tSquares, total := dense.New(4, n), dense.New(rows, d), dense.New(d, d), 0.0
	for range batches {
		t.Ops.Normals(points.Data, rng.Uint64())
		for i := range rows {
			drawScales(dense.Row(points, i)[:d])
		}
		if err := w.Eval(logp, grad, points); err != nil {
			return r, err
		}
		for i := range rows {
			rho := dense.Row(grad, i)[d:]
			t.Ops.Axpy(1, dense.Row(points, i)[d:], rho)
			if norms[i] = t.Ops.Dot(rho, rho) / 2; !dense.Finite(norms[i] + logp[i]) {
				norms[i] = math.Inf(1)
			}
		}
		// A draw where the map fails badly counts as one where it fails a little.
		ceiling := 4*median(slices.Clone(norms)) + 1
		for i, norm := range norms {
			r.misfit += min(norm, ceiling) / float64(rows*batches)
			if norm > 10*ceiling && features.Spans(dense.Row(points, i)[:d]) {
				r.lost += 1 / float64(rows*batches)
			}
			if clear(dense.Row(ts, i)); math.IsInf(norm, 1) {
				clear(dense.Row(grad, i))
				continue
			}
			total++
			if norm > ceiling {
				floats.Scale(math.Sqrt(ceiling/norm), dense.Row(grad, i))
			}
			floats.Add(r.slope, dense.Row(grad, i)[:d])
			for k, theta := range dense.Row(points, i)[:d] {
				r.slopeStdErr[k] += dense.Row(grad, i)[k] * dense.Row(grad, i)[k]
				dense.Row(ts, i)[k] = math.Tanh((theta-features.Centre[k])/features.Width[k]) + features.Offset[k]
			}
			floats.Add(r.tMean, dense.Row(ts, i))
			addHermite(r.hermite, basisMean, dense.Row(grad, i)[d:], dense.Row(points, i)[d:])
		}
		t.Ops.MatMul(true, false, 1, ts, simd.Matrix{Rows: rows, Cols: n, Stride: t.Dim, Data: grad.Data[d:]}, 1, r.drift)
		t.Ops.MatMul(true, false, 1, ts, ts, 1, tSquares)
	}
	if dense.Finite(r.misfit) {
		r.centre(t.Ops, basisMean, tSquares, total)
	}
	return r, nil
}

func addHermite(sums, basisSums simd.Matrix, rho, eta []float64) {
	n := len(rho)
	for j, x := range eta {
		second, third := (x*x-1)/2, x*(x*x-3)/6
		sums.Data[j] += rho[j]
		sums.Data[n+j] += rho[j] * x
		sums.Data[2*n+j] += rho[j] * second
		sums.Data[3*n+j] += rho[j] * third
		basisSums.Data[n+j] += x
		basisSums.Data[2*n+j] += second
		basisSums.Data[3*n+j] += third
	}
}

// centre turns sums over total draws into covariances, so that a large mean of ρ adds no noise to the rest.
func (r *residuals) centre(ops *simd.Table, basisSums, tSquares simd.Matrix, total float64) {
	for _, sums := range [][]float64{r.slope, r.hermite.Data, r.drift.Data, r.tMean, basisSums.Data, tSquares.Data} {
		floats.Scale(1/total, sums)
	}
	for k, squares := range r.slopeStdErr {
		r.slopeStdErr[k] = math.Sqrt(max(squares/total-r.slope[k]*r.slope[k], 0) / total)
	}
	mean, d := dense.Row(r.hermite, 0), len(r.tMean)
	for k := 1; k < 4; k++ {
		floats.Mul(dense.Row(basisSums, k), mean)
		floats.Sub(dense.Row(r.hermite, k), dense.Row(basisSums, k))
	}
	for k, t := range r.tMean {
		ops.Axpy(-t, mean, dense.Row(r.drift, k))
		ops.Axpy(-t, r.tMean, dense.Row(tSquares, k))
	}
	if !smallmat.Cholesky(tSquares.Data, tSquares.Data, d) {
		clear(r.drift.Data)
		return
	}
	smallmat.InvertLower(tSquares.Data, tSquares.Data, d)
	half := dense.New(d, r.drift.Cols)
	ops.MatMul(false, false, 1, tSquares, r.drift, 0, half)
	ops.MatMul(true, false, 1, tSquares, half, 0, r.drift)
}

// improved returns the shape after a Newton step on the residuals. To first order, moving
// η by He_k(η)/(k+1) takes He_k out of ρ. The moved bend is projected back onto the bends.
func (r residuals) improved(old transport.Shape) transport.Shape {
	d, n := r.drift.Rows, r.drift.Cols
	columns := 1 + 2*d // the features 1, y and t
	s := transport.Shape{Bends: slices.Clone(old.Bends), Drift: slices.Clone(old.Drift)}
	if s.Bends == nil {
		unbent := transport.Unbent(0, 1)
		s = transport.Shape{Bends: slices.Repeat(unbent[:], n), Drift: make([]float64, n*columns)}
	}
	clamp := func(v, limit float64) float64 { return min(max(v, -limit), limit) }
	for j := range n {
		curvature := min(max(1-r.hermite.Data[n+j], 0.5), 4)
		damping := 1 / max(curvature, 1)
		shift, stretch := damping*r.hermite.Data[j], 1/math.Sqrt(curvature)
		skew, tail := clamp(damping*r.hermite.Data[2*n+j]/3, 0.12), clamp(damping*r.hermite.Data[3*n+j]/4, 0.02)
		bend := s.Bend(j)
		*bend = nearestBend(func(x float64) float64 {
			value, _, _ := bend.At(stretch*x + skew*(x*x-1) + tail*x*(x*x-3))
			return value
		}, *bend, effectKnees)
		// The chord over √3 sds on each side has about the mean slope.
		left, _, _ := bend.At(-math.Sqrt(3))
		right, _, _ := bend.At(math.Sqrt(3))
		slope := (right - left) / (2 * math.Sqrt(3) * stretch)
		bend[0] += slope * shift
		for k, mean := range r.tMean {
			change := slope * damping * r.drift.Data[k*n+j]
			s.Drift[j*columns+1+d+k] += change
			bend[0] -= change * mean
		}
	}
	return s
}
