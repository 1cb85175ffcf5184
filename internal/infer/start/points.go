package start

import (
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// startingPoints returns the user's points and a few random ones, all usable on source.
func startingPoints(p Problem, source target.Source) (simd.Matrix, error) {
	const attempts = 25
	t, rng := p.Stepper.Target, p.Stepper.Rand
	n := max(len(p.Region.Points)+t.Plan.RandomStarts, t.Plan.LeastStarts)
	z, grad, logp := dense.New(n, t.Dim), simd.Matrix{}, make([]float64, n)
	if t.HasGradient {
		grad = dense.New(n, t.Dim)
	}
	var usable []float64
	for attempt := 0; attempt < attempts && len(usable) == 0; attempt++ {
		for i := range n {
			radius := 2.0
			if attempt > 0 {
				radius = math.Pow(10, 5*rng.Float64()-2)
			}
			// Later attempts include points of one sign, for a support that lies there.
			p.Region.Draw(dense.Row(z, i), rng, radius, attempt > 0 && i%2 == 1)
		}
		if attempt == 0 {
			clear(dense.Row(z, 0))
			copy(z.Data, slices.Concat(p.Region.Points...))
		}
		if err := t.Budget.Allow(n); err != nil {
			return z, err
		}
		if err := source.Eval(logp, grad, z); err != nil {
			return z, err
		}
		for i, v := range logp {
			if dense.Finite(v) {
				if len(usable) == 0 {
					if err := approach(t, source, dense.Row(z, i), v); err != nil {
						return z, err
					}
				}
				usable = append(usable, dense.Row(z, i)...)
			}
		}
	}
	if len(usable) == 0 {
		return z, fmt.Errorf("the target is not usable at any of %d starting points: %s; check the density, constrain its parameters, or set Starts",
			attempts*n, t.Explain(p.Region.Centre()))
	}
	return dense.Of(len(usable)/t.Dim, t.Dim, usable), nil
}

// modesNear returns the modes that the starting points lead to, the first being the
// one above the highest climb. On an error it returns those so far.
func modesNear(p Problem, finder *modes.Finder, starts simd.Matrix) ([]*modes.Mode, error) {
	t := p.Stepper.Target
	frame, err := family.Diagonal{}.Start(t.Ops, family.Guess{Location: dense.Row(starts, 0), Scale: p.Region.Scale})
	if err != nil {
		return nil, err
	}
	peaks, err := finder.Climb(frame, starts, 40, 1)
	if len(peaks) == 0 {
		return nil, err
	}
	top, err := finder.Locate(peaks[0], p.Region.Scale)
	if top == nil {
		return nil, err
	}
	found := []*modes.Mode{top}
	if len(peaks) == 1 || !t.Plan.FollowRandomStarts && len(p.Region.Points) == 0 {
		return found, nil
	}
	// In the first mode's coordinates, the other climbs soon show whether they end there too.
	rest := dense.New(len(peaks)-1, t.Dim)
	for i, peak := range peaks[1:] {
		copy(dense.Row(rest, i), peak.Point)
	}
	if peaks, err = finder.Climb(top.Frame, rest, 60, 10*math.Sqrt(float64(t.Dim))); err != nil {
		return found, err
	}
	for _, peak := range peaks {
		if finder.Knows(peak) || peak.LogP < top.LogP-20-3*float64(t.Dim) && len(found) > 1 {
			continue
		}
		m, err := finder.Locate(peak, top.Guess.Scale)
		if err != nil {
			return found, err
		}
		if m != nil {
			found = append(found, m)
		}
	}
	return found, nil
}
