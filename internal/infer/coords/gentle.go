package coords

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// gentleStart returns a point to search from, with each coordinate's sd there. It is the region's
// centre, unless the gradient is so steep there that rounding would swamp the Hessian. It then
// climbs a little at a time, and stops long before a scale could collapse.
func gentleStart(p *prober, rng *rand.Rand, region modes.Region) (point, sd []float64, err error) {
	const steep, mostClimbs, evaluations = 1e5, 30, 8
	finder := modes.NewFinder(p.t, rng, false)
	point, sd = region.Centre(), slices.Clone(region.Scale)
	if err := leaveCliffs(p, point, sd); err != nil {
		return nil, nil, err
	}
	grad := make([]float64, len(point))
	for range mostClimbs {
		guess, err := finder.Curvature(point, sd)
		if guess == nil {
			return point, sd, err
		}
		sd = guess.Scale
		if _, err := p.at(grad, point); err != nil {
			return nil, nil, err
		}
		slope := floats.Norm(floats.MulTo(grad, grad, sd), math.Inf(1))
		frame, refusal := family.Diagonal{}.Start(p.t.Ops, *guess)
		if !(slope > steep) || refusal != nil {
			break
		}
		peaks, err := finder.Climb(frame, dense.Of(1, len(point), point), evaluations, slope)
		if len(peaks) == 0 {
			return point, sd, err
		}
		point = peaks[0].Point
	}
	return point, sd, nil
}

// leaveCliffs moves point along its steepest axes while they are too steep for any curvature to be
// measured, as a log sd's is under data in large units. A collapsing scale has a slope
// of half the number of its effects, which is never so steep.
func leaveCliffs(p *prober, point, unit []float64) error {
	const cliff, mostMoves = 1e9, 24
	slope := make([]float64, len(point))
	for move := range mostMoves {
		best, err := p.at(slope, point)
		if err != nil {
			return err
		}
		floats.Mul(slope, unit)
		j := floats.MaxIdx(slope)
		if lowest := floats.MinIdx(slope); -slope[lowest] > slope[j] {
			j = lowest
		}
		if !(math.Abs(slope[j]) > cliff) {
			break
		}
		from, to, onCliff := point[j], point[j], true
		rung := func(i int) float64 { return from + math.Copysign(unit[j], slope[j])*math.Pow(math.Sqrt2, float64(i)) }
		err = p.around(point, probeRows, func(i int, probe []float64) { probe[j] = rung(i) }, func(i int, logp float64, grad []float64) {
			if onCliff && logp > best {
				best, to, onCliff = logp, rung(i), math.Abs(grad[j])*unit[j] > cliff
			}
		})
		if point[j] = to; to == from || err != nil {
			return err
		}
		if move == 0 {
			p.logUnit = to
		}
	}
	return nil
}
