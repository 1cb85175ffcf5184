package shard

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/model"
)

// correction turns a sample's log likelihood into nearly that of all the rows. The rows that were left to chance
// keep a share of their weight, and the rest is made up, in the coordinates u = axes·(θ − centre), by
//
//	level + Σₖ slopeₖ·uₖ + curvatureₖ·uₖ²/2.
//
// The share is the greatest that leaves this concave. Otherwise it could outgrow the sample's likelihood far
// from the centre, and leave the stand-in without a posterior.
type correction struct {
	share, level float64
	// at has the places of θ among the named values. It is empty if there is only the level.
	at                       []int
	centre, slope, curvature []float64
	axes                     *mat.Dense
}

// term returns the quadratic, given all the named values.
func (c correction) term(values model.Expr) model.Expr {
	if len(c.at) == 0 {
		return model.Const(c.level)
	}
	u := model.MatMul(c.axes, values.Index(c.at).Sub(c.centre))
	return u.Mul(c.curvature).Mul(0.5).Add(c.slope).Mul(u).Sum().Add(c.level)
}

// evaluate returns the quadratic at each draw.
func (c correction) evaluate(draws *mat.Dense) ([]float64, error) {
	count, dim := draws.Dims()
	b := model.New()
	b.AddLogDensity(c.term(b.Vector("values", dim, model.Flat())))
	built, err := b.Build()
	if err != nil {
		return nil, err
	}
	values := make([]float64, count)
	return values, built.LogDensity(values, nil, draws)
}

// grid is far coarser than the rounding error of a sum over rows, and far finer than matters, for a log likelihood and
// for its derivatives per posterior sd. What follows from their values on it does not depend on the order of the rows.
const grid = 0x1p-14

func snap(x float64) float64 { return math.Round(x/grid) * grid }

// frame is the coordinates u = whiten·(θ − centre) in which some weighted draws have the mean 0 and the covariance I.
type frame struct {
	centre []float64
	whiten *mat.Dense
	// pullback takes a row of slopes along all the named values to those along u.
	pullback *mat.Dense
	// regressors has each draw's weight times its 1 and its u.
	regressors *mat.Dense
}

// newFrame returns that of the values at the given places, or nil if they have none. The weights sum to 1.
func newFrame(draws *mat.Dense, weights []float64, at []int) *frame {
	if len(at) == 0 {
		return nil
	}
	// With their rows scaled by the roots of the weights, the standardised draws are P·S·Vᵀ, and u is P.
	f, standardised, sds := new(frame), mat.NewDense(len(weights), len(at), nil), make([]float64, len(at))
	for k, j := range at {
		column := mat.Col(nil, j, draws)
		mean, sd := stat.PopMeanStdDev(column, weights)
		f.centre, sds[k] = append(f.centre, mean), sd
		for i, x := range column {
			standardised.Set(i, k, math.Sqrt(weights[i])*(x-mean)/sd)
		}
	}
	var svd mat.SVD
	if !dense.Finite(mat.Sum(standardised)) || !svd.Factorize(standardised, mat.SVDThin) {
		return nil
	}
	var p, v mat.Dense
	svd.UTo(&p)
	svd.VTo(&v)
	singular := svd.Values(nil)[:svd.Rank(1e-13)]
	f.whiten, f.pullback = mat.NewDense(len(singular), len(at), nil), mat.NewDense(draws.RawMatrix().Cols, len(singular), nil)
	for k, j := range at {
		for m, s := range singular {
			f.whiten.Set(m, k, v.At(k, m)/(s*sds[k]))
			f.pullback.Set(j, m, v.At(k, m)*s*sds[k])
		}
	}
	f.regressors = mat.NewDense(len(weights), 1+len(singular), nil)
	for i, w := range weights {
		row := f.regressors.RawRowView(i)
		row[0] = w
		floats.ScaleTo(row[1:], math.Sqrt(w), p.RawRowView(i)[:len(singular)])
	}
	return f
}

// quadratic returns the slope and the Hessian in u that fit the gradients at the draws by least squares.
// In this frame they are the gradients' mean, and their covariance with u.
func (f *frame) quadratic(gradients *mat.Dense) (slope []float64, hessian *mat.SymDense) {
	var moments mat.Dense
	moments.Product(f.regressors.T(), gradients, f.pullback)
	rank := moments.RawMatrix().Cols
	slope, hessian = make([]float64, rank), mat.NewSymDense(rank, nil)
	for m := range rank {
		slope[m] = snap(moments.At(0, m))
		for n := m; n < rank; n++ {
			hessian.SetSym(m, n, snap((moments.At(1+m, n)+moments.At(1+n, m))/2))
		}
	}
	return slope, hessian
}

// fitCorrection returns the one that makes a part of the sample stand for the rows of which it is a sample, given the
// gradients of both at the frame's draws. It reports false if those are of no use.
func fitCorrection(f *frame, at []int, ofRows, ofPart *mat.Dense) (correction, bool) {
	slope, hessian := f.quadratic(ofRows)
	partSlope, partHessian := f.quadratic(ofPart)
	var eigen mat.EigenSym
	if !dense.Finite(floats.Sum(slope)+floats.Sum(partSlope)+mat.Sum(hessian)+mat.Sum(partHessian)) || !eigen.Factorize(hessian, false) {
		return correction{}, false
	}
	// Where the rows say nothing, their curvature is noise of either sign. So much convexity is cut off.
	const slight, shareStep = 0.002, 1.0 / 32
	allowed := slight + max(slices.Max(eigen.Values(nil)), 0)
	c, rank := correction{share: 1, at: at, centre: f.centre, axes: new(mat.Dense)}, len(slope)
	room := mat.NewSymDense(rank, nil) // allowed·I less the quadratic's Hessian
	for ; ; c.share -= shareStep {
		for m := range rank {
			for n := m; n < rank; n++ {
				room.SetSym(m, n, c.share*partHessian.At(m, n)-hessian.At(m, n))
			}
			room.SetSym(m, m, room.At(m, m)+allowed)
		}
		if c.share == 0 || new(mat.Cholesky).Factorize(room) {
			break
		}
	}
	if !eigen.Factorize(room, true) {
		return correction{}, false
	}
	var rotation mat.Dense
	eigen.VectorsTo(&rotation)
	c.axes.Mul(rotation.T(), f.whiten)
	floats.AddScaled(slope, -c.share, partSlope)
	for m, value := range eigen.Values(nil) {
		c.slope = append(c.slope, floats.Dot(mat.Col(nil, m, &rotation), slope))
		c.curvature = append(c.curvature, min(allowed-value, -grid))
	}
	return c, true
}
