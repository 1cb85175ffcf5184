package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// proposal is the first form of a new component, with its first weight.
type proposal struct {
	component family.Component
	share     float64
	// massKnown is set if it stands on a mode or a shoulder, whose mass the search measured.
	massKnown bool
}

// seedWithMass proposes the component for a mode or a shoulder that the mixture lacks.
func seedWithMass(now assessed, found candidate) proposal {
	share := 1 / (1 + math.Exp(now.estimate.ELBO.Mean-found.elbo))
	return proposal{found.component, min(max(share, 2*leastWeight), 1-1e-3), true}
}

// tailsAreDue reports whether a round should go after a tail. A thin tail matters little
// to the KL divergence and much to an sd, so once the bulk is right every other round does.
func tailsAreDue(p position, round int, tolerance float64) bool {
	bulkIsRight := p.size >= 4 && p.kl < 2*tolerance || p.size >= 10 && p.kl < 0.15
	return bulkIsRight && round%2 == 0
}

// seedAtResidual proposes a narrow copy of the nearest component, at a draw where the
// mixture is short of mass. One meant for a tail starts light.
func seedAtResidual(st *step.Stepper, now assessed, forTail bool) (proposal, error) {
	q, pilot, dim := now.mix, now.pilot, st.Target.Dim
	chances := make([]float64, pilot.Draws.Rows)
	for i := range chances {
		if residual := pilot.LogP[i] - now.estimate.LogZ - pilot.LogQ[i]; residual > 0 {
			chances[i] = now.estimate.TargetWeights[i] * residual
		}
	}
	share := 1 / float64(len(q.Weights)+1)
	if forTail {
		favourTails(now, chances)
		share /= 100
	}
	point := slices.Clone(dense.Row(pilot.Draws, pick(st, chances)))
	nearness := q.Density.ComponentLogProbs(nil, dense.Wrap(dense.Of(1, dim, point))).RawMatrix().Data
	nearest := q.Components[max(slices.Index(nearness, slices.Max(nearness)), 0)]
	// A draw lies about √dim scales out, and narrowing compounds over the coordinates.
	// Unless both are eased in high dimensions, the copy has no mass and no overlap.
	root := math.Sqrt(float64(dim))
	for j, m := range nearest.Location() {
		point[j] = m + min(1, 3/root)*(point[j]-m)
	}
	c, err := family.Widen(nearest, point, math.Pow(0.5, min(1, 4/root)))
	return proposal{component: c, share: share}, err
}

// favourTails multiplies each draw's chance by the fourth power of its furthest
// coordinate's distance from the mean, counted in sds up to 5.
func favourTails(now assessed, chances []float64) {
	mean, variance := now.mix.Density.Mean(nil), now.mix.Density.Variance(nil)
	for i := range chances {
		furthest := 0.0
		for j, x := range dense.Row(now.pilot.Draws, i) {
			if square := (x - mean[j]) * (x - mean[j]) / variance[j]; square > furthest {
				furthest = min(square, 25)
			}
		}
		chances[i] *= furthest * furthest
	}
}

// pick returns an index with probability proportional to its chance, or any if all are zero.
func pick(st *step.Stepper, chances []float64) int {
	left := st.Rand.Float64() * st.Target.Ops.Sum(chances)
	for i, chance := range chances {
		if left -= chance; left < 0 {
			return i
		}
	}
	return st.Rand.IntN(len(chances))
}
