package vet

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// prober takes central differences around one point, which both rows of points hold.
type prober struct {
	target target.Target
	logp   float64
	points *mat.Dense
	noise  float64 // in log p, once it has been measured
}

type difference struct {
	step, slope float64
	bend        float64 // the size of the second difference
	rounding    float64 // the error that rounding log p puts in slope
}

// valuesAt returns log p with coordinate j at a and at b.
func (p prober) valuesAt(j int, a, b float64) (f [2]float64, err error) {
	centre := p.points.At(0, j)
	p.points.Set(0, j, a)
	p.points.Set(1, j, b)
	err = p.target.LogDensity(f[:], nil, p.points)
	p.points.Set(0, j, centre)
	p.points.Set(1, j, centre)
	return f, err
}

func (p prober) difference(j int, step float64) (difference, error) {
	centre := p.points.At(0, j)
	step = (math.Abs(centre) + step) - math.Abs(centre) // exactly representable
	f, err := p.valuesAt(j, centre-step, centre+step)
	return difference{
		step:     step,
		slope:    (f[1] - f[0]) / (2 * step),
		bend:     math.Abs((f[0] - p.logp) + (f[1] - p.logp)),
		rounding: max(0x1p-51*max(math.Abs(f[0]), math.Abs(f[1])), p.noise) / step,
	}, err
}

// slope estimates the derivative in coordinate j, with the distance from it at
// which a claimed value is surely wrong. Unless an ordinary step bears the claim
// out, it lengthens a tiny step until the estimates settle.
func (p prober) slope(j int, claim float64) (slope, tolerance float64, err error) {
	const growth, longest = 3.7, 1e15
	size := math.Abs(p.points.At(0, j))
	d, err := p.difference(j, 1e-5*max(size, 1))
	if err != nil || math.Abs(d.slope-claim)+d.rounding < 1e-6*math.Abs(claim) {
		return claim, 0, err
	}

	var seen []difference
	var kink float64
	slope = math.NaN()
	least := math.Inf(1)
	for step := max(1e-14*size, 1e-18); step < longest*max(size, 1); step *= growth {
		if d, err = p.difference(j, step); err != nil {
			return 0, 0, err
		}
		if math.IsNaN(d.bend) || math.IsInf(d.bend, 0) {
			break
		}
		if d.slope == 0 && d.bend == 0 && len(seen) < 3 { // log p has not moved yet
			slope, tolerance, seen = 0, 10*d.rounding+1e-12/step, seen[:0]
			continue
		}
		if seen = append(seen, d); len(seen) < 3 {
			continue
		}
		a, b := seen[len(seen)-3], seen[len(seen)-2]
		// At a kink the one-sided slopes stay the same distance apart, and any value between them is right.
		if gap := b.bend / b.step; kink == 0 && len(seen) < 12 && gap > 100*b.rounding &&
			math.Abs(a.bend/a.step-gap) < gap/100 && math.Abs(d.bend/d.step-gap) < gap/100 {
			kink = 0.51 * gap
		}
		doubt := max(math.Abs(b.slope-a.slope), math.Abs(b.slope-d.slope)) + b.rounding
		if doubt < least {
			least, slope = doubt, b.slope
			tolerance = 10*doubt + 1e-5*math.Abs(slope) + 1e-7*math.Sqrt(b.bend)/b.step
		}
		// A bend of one nat is the density's own scale; beyond it lie false plateaus.
		if doubt < 1e-6*math.Abs(slope) || d.bend > 1+100*d.rounding*d.step || doubt > 1e4*least && d.bend > 1e-4 {
			break
		}
	}
	return slope, tolerance + kink, nil
}

// judge returns the derivative in coordinate j, and whether the claimed one is surely wrong.
//
// The rounding of log p is at first taken to be that of its own size. But large terms
// that cancel, or an offset, can leave far more, so that is measured before a claim is
// called wrong.
func (p prober) judge(j int, claim float64) (slope float64, wrong bool, err error) {
	slope, tolerance, err := p.slope(j, claim)
	if err != nil || math.Abs(claim-slope) <= tolerance {
		return slope, false, err
	}
	if p.noise, err = p.measureNoise(j); err != nil || p.noise <= 0x1p-51*math.Abs(p.logp) {
		return slope, true, err
	}
	slope, tolerance, err = p.slope(j, claim)
	return slope, !(math.Abs(claim-slope) <= tolerance), err
}

// measureNoise returns the size of the rounding errors in log p as coordinate j moves over
// a few times the density's own scale. It takes the lesser of the two sides, since one real
// discontinuity is no noise.
func (p prober) measureNoise(j int) (float64, error) {
	size, reach, beyond := math.Abs(p.points.At(0, j)), 0.0, false
	for step := max(1e-12*size, 1e-18); step < 1e15*max(size, 1); step *= 8 {
		d, err := p.difference(j, step)
		if err != nil {
			return 0, err
		}
		if !dense.Finite(d.bend) {
			break
		}
		if reach = step; beyond {
			break
		}
		beyond = d.bend > 1
	}
	below, err := p.roughness(j, -reach)
	if err != nil {
		return 0, err
	}
	above, err := p.roughness(j, reach)
	return min(below, above), err
}

// roughness halves an interval that starts at the point again and again, keeping the half
// with the largest second difference. That falls fourfold each time where log p is smooth,
// and twofold at a kink. Rounding makes jumps, over which it stops falling; the errors
// of many terms add up to more than one jump, and show where the fall first stalls.
func (p prober) roughness(j int, reach float64) (float64, error) {
	const halvings, mostJumps = 30, 1000
	from := p.points.At(0, j)
	ends, err := p.valuesAt(j, from+reach/2, from+reach)
	f := [3]float64{p.logp, ends[0], ends[1]}
	var bends []float64
	for quarter := reach / 4; err == nil && len(bends) < halvings && from+quarter != from; quarter /= 2 {
		var between [2]float64
		between, err = p.valuesAt(j, from+quarter, from+3*quarter)
		all := []float64{f[0], between[0], f[1], between[1], f[2]}
		bend := func(k int) float64 { return math.Abs((all[k] - all[k+1]) + (all[k+2] - all[k+1])) }
		k := slices.MaxFunc([]int{1, 0, 2}, func(a, b int) int { return cmp.Compare(bend(a), bend(b)) })
		from, f, bends = from+float64(k)*quarter, [3]float64(all[k:]), append(bends, bend(k))
	}
	if err != nil || len(bends) < 3 || dense.FirstNonFinite(bends) >= 0 {
		return 0, err
	}
	noise := slices.Max(bends[len(bends)-3:])
	for k, bend := range bends[:len(bends)-2] {
		if bend < 3*bends[k+2] && bend < mostJumps*noise {
			return max(slices.Max(bends[k:]), noise), nil
		}
	}
	return noise, nil
}
