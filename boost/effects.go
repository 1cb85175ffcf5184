package boost

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// effectsGiven is the density of the standardised effects at one value of the scales.
type effectsGiven struct {
	working *coords.Working
	scales  []float64
	dim     int
}

func (e effectsGiven) Dim() int { return e.dim }

// points returns the working points with the given effects.
func (e effectsGiven) points(effects simd.Matrix) simd.Matrix {
	points := dense.New(effects.Rows, len(e.scales)+e.dim)
	for i := range effects.Rows {
		copy(dense.Row(points, i), e.scales)
		copy(dense.Row(points, i)[len(e.scales):], dense.Row(effects, i))
	}
	return points
}

func (e effectsGiven) LogDensity(logp []float64, grad, z *mat.Dense) error {
	points, slopes := e.points(z.RawMatrix()), simd.Matrix{}
	if grad != nil {
		slopes = dense.New(points.Rows, points.Cols)
	}
	err := e.working.Eval(logp, slopes, points)
	for i := range slopes.Rows {
		copy(grad.RawRowView(i), dense.Row(slopes, i)[len(e.scales):])
	}
	return err
}

// checkEffects holds the evidence on a fit in conditional coordinates to a scan for shoulders
// among its effects, at typical scales. The coordinates make the effects nearly normal, so
// neither the draws nor chains would go there. It also returns the few coordinates of t that
// the shoulders mostly lie along.
func checkEffects(t *target.Evaluator, working *coords.Working, scales []float64, rng *rand.Rand, v judge.Evidence) (_ judge.Evidence, along []int, _ error) {
	effects := effectsGiven{working, scales, t.Dim - len(scales)}
	if v.Sample == nil || effects.dim == 0 {
		return v, nil, nil
	}
	st, err := step.New(t.Derived(effects, plan.ForEffects(effects.dim)), rng, 0, 0)
	if err != nil {
		return v, nil, err
	}
	core, err := family.Diagonal{}.Start(t.Ops, family.Guess{Location: make([]float64, effects.dim), Scale: dense.Filled(effects.dim, 1)})
	if err != nil {
		return v, nil, err
	}
	own, err := st.ELBO(core, st.Target.Plan.ELBOPairs)
	if err != nil {
		return v, nil, err
	}
	found, err := shoulders.Scan(st, core, own.Mean, false)
	if err != nil || len(found.Witnesses) == 0 {
		return v, nil, err
	}
	whole := shoulders.Found{CoreLogMasses: []float64{v.ELBO}}
	natural := func(point []float64) []float64 {
		z := dense.New(1, t.Dim)
		working.Map.Forward(t.Ops, nil, z, effects.points(dense.Of(1, effects.dim, point)))
		return z.Data
	}
	for _, w := range found.Witnesses {
		whole.Witnesses = append(whole.Witnesses, shoulders.Witness{Point: natural(w.Point), LogMass: w.LogMass - own.Mean + v.ELBO, Drawn: w.Drawn})
	}
	return v.HeldTo(t, whole), leadingCoordinates(whole, v.Sample.Draws), nil
}

// leadingCoordinates returns those in which the witnesses hold much variance, against that of the
// draws. A witness counts only where it lies furthest out.
func leadingCoordinates(found shoulders.Found, draws *mat.Dense) (leading []int) {
	const enoughDraws, much = 256, 0.02
	rows, dim := draws.Dims()
	draws = draws.Slice(0, min(rows, enoughDraws), 0, dim).(*mat.Dense)
	mean, sd, squares, held := make([]float64, dim), make([]float64, dim), make([]float64, dim), make([]float64, dim)
	for j := range dim {
		mean[j], sd[j] = stat.MeanStdDev(mat.Col(nil, j, draws), nil)
	}
	for _, w := range found.Witnesses {
		floats.Div(floats.SubTo(squares, w.Point, mean), sd)
		floats.Mul(squares, squares)
		j := floats.MaxIdx(squares)
		held[j] += math.Exp(w.LogMass-found.CoreLogMasses[0]) * squares[j]
	}
	for j, variance := range held {
		if variance > much {
			leading = append(leading, j)
		}
	}
	return leading
}
