package boost

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// seed returns the first form of a new component, and its first weight: a waiting
// mode, or else a narrow copy of the nearest component at a draw where the mixture
// is short of mass.
func (r *run) seed() (family.Component, float64, error) {
	if len(r.waiting) > 0 {
		mode := r.waiting[0]
		share := 1 / (1 + math.Exp(r.current.Score.Mean-mode.elbo))
		return mode.component, min(max(share, 1e-3), 1-1e-3), nil
	}
	q, survey := r.current.Mix, r.current.survey
	chances := make([]float64, survey.Draws.Rows)
	for i := range chances {
		if residual := survey.LogP[i] - r.current.LogZ - survey.LogQ[i]; residual > 0 {
			chances[i] = r.current.TargetWeights[i] * residual
		}
	}
	share := 1 / float64(len(q.Weights)+1)
	// A thin tail matters little to the KL divergence and much to an sd. So once the
	// bulk is right, every other round goes after one, with a light component.
	size, kl := len(q.Weights), r.current.KL
	bulkIsRight := size >= 4 && kl < 2*r.tolerance || size >= 10 && kl < 0.15
	if bulkIsRight && len(r.rounds)%2 == 0 && r.settings.Published == nil {
		r.favourTails(chances)
		share /= 100
	}
	point := slices.Clone(dense.Row(survey.Draws, r.pick(chances)))
	nearness := q.Density.ComponentLogProbs(nil, dense.Wrap(dense.Of(1, r.Dim, point))).RawMatrix().Data
	nearest := q.Components[max(slices.Index(nearness, slices.Max(nearness)), 0)]
	// A draw lies about √dim scales out, and narrowing compounds over the coordinates.
	// Unless both are eased in high dimensions, the copy has no mass and no overlap.
	root := math.Sqrt(float64(r.Dim))
	for j, m := range nearest.Location() {
		point[j] = m + min(1, 3/root)*(point[j]-m)
	}
	c, err := family.Widen(nearest, point, math.Pow(0.5, min(1, 4/root)))
	return c, share, err
}

// favourTails multiplies each draw's chance by the fourth power of its furthest
// coordinate's distance from the mean, counted in sds up to 5.
func (r *run) favourTails(chances []float64) {
	mean, variance := r.current.Density.Mean(nil), r.current.Density.Variance(nil)
	for i := range chances {
		furthest := 0.0
		for j, x := range dense.Row(r.current.survey.Draws, i) {
			if square := (x - mean[j]) * (x - mean[j]) / variance[j]; square > furthest {
				furthest = min(square, 25)
			}
		}
		chances[i] *= furthest * furthest
	}
}

// pick returns an index with probability proportional to its chance, or any if all are zero.
func (r *run) pick(chances []float64) int {
	left := r.Rand.Float64() * r.Ops.Sum(chances)
	for i, chance := range chances {
		if left -= chance; left < 0 {
			return i
		}
	}
	return r.Rand.IntN(len(chances))
}
