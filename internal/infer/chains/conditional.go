package chains

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// InCoordinates returns the space of a target that was fitted in conditional coordinates,
// with the given mixture of its scales. Its points are the working ones, but with each
// scale bent from about a standard normal.
func InCoordinates(t *target.Evaluator, w *coords.Working, scales *mixture.Mixture) Space {
	return &conditional{working: w, ops: t.Ops, scales: scales, warps: coords.Warps(scales)}
}

type conditional struct {
	working *coords.Working
	ops     *simd.Table
	scales  *mixture.Mixture
	warps   []transport.Bend
}

// warped is what a warp did to one number.
type warped struct{ from, slope, logSlopeSlope float64 }

// inWorking calls f with x turned into working points, and then restores x. It adds the log Jacobians to logs.
func (s *conditional) inWorking(x simd.Matrix, logs []float64, f func()) []warped {
	d := len(s.warps)
	record := make([]warped, x.Rows*d)
	for i := range record {
		v, r := &dense.Row(x, i/d)[i%d], &record[i]
		r.from = *v
		*v, r.slope, r.logSlopeSlope = s.warps[i%d].At(*v)
	}
	f()
	for i, r := range record {
		dense.Row(x, i/d)[i%d] = r.from
		logs[i/d] += math.Log(r.slope)
	}
	return record
}

func (s *conditional) Eval(logp []float64, grad, x simd.Matrix) (err error) {
	d := len(s.warps)
	for i, r := range s.inWorking(x, logp, func() { err = s.working.Eval(logp, grad, x) }) {
		g := &dense.Row(grad, i/d)[i%d]
		*g = *g*r.slope + r.logSlopeSlope
	}
	return err
}

// Frame leads with the scales, and then with the effects that the most others hang on.
func (s *conditional) Frame(mostLeading int) (mean []float64, leading []int, covariance simd.Matrix) {
	d, dim := len(s.warps), s.working.Map.Dim()
	hubs := dim - d
	if dim > mostLeading {
		hubs = min(s.working.Map.Hubs(), max(mostLeading-d, 0))
	}
	draws := dense.New(64*d, d)
	s.drawScales(draws, 1)
	var among mat.SymDense
	stat.CorrelationMatrix(&among, dense.Wrap(draws), nil)
	covariance = dense.New(d+hubs, d+hubs)
	for k := range d + hubs {
		if k < d {
			leading = append(leading, k)
			mat.Row(dense.Row(covariance, k)[:d], k, &among)
		} else {
			leading, dense.Row(covariance, k)[k] = append(leading, dim-1-(k-d)), 1
		}
	}
	return make([]float64, dim), leading, covariance
}

func (s *conditional) drawScales(x simd.Matrix, seed uint64) {
	x.Cols = len(s.warps)
	s.scales.Sample(dense.Wrap(x), rand.NewPCG(seed, 0))
	for i := range x.Rows {
		for k, v := range dense.Row(x, i) {
			dense.Row(x, i)[k] = s.warps[k].Invert(v)
		}
	}
}

func (s *conditional) Draw(x simd.Matrix, seed uint64) {
	s.ops.Normals(x.Data, seed)
	s.drawScales(x, seed)
}

func (s *conditional) Natural(z simd.Matrix, logJacobian, logq []float64, x simd.Matrix) {
	s.inWorking(x, logJacobian, func() {
		theta := x
		theta.Cols = len(s.warps)
		s.working.Map.Forward(s.ops, logJacobian, z, x)
		s.scales.LogProbs(logq, dense.Wrap(theta))
		for i := range logq {
			logq[i] += transport.LogNormal(s.ops, dense.Row(x, i)[theta.Cols:]) - logJacobian[i]
		}
	})
}

// Remote goes by the exact Laplace approximations, since the fitted scales could be cut short by a poor map.
func (s *conditional) Remote(x []float64) bool {
	theta := make([]float64, 0, 16)
	for k := range s.warps {
		v, _, _ := s.warps[k].At(x[k])
		theta = append(theta, v)
	}
	return !s.working.Map.Parameters().Features.Spans(theta)
}
