package boost

import (
	"cmp"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/engine"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// candidate is the normal approximation at a mode, with its own ELBO, which
// estimates the log of the mode's mass.
type candidate struct {
	component family.Component
	elbo      float64
}

// searchModes climbs from far-flung starts, in waves, and adds to waiting each mode
// that has mass the mixture lacks. Every find buys more waves: the search ends only
// after as many fruitless climbs again as all the finds took, and four waves for each mode.
func (r *run) searchModes() error {
	for len(r.Spare) > 0 {
		mode := r.Spare[0]
		r.Spare = r.Spare[1:]
		if err := r.consider(mode); err != nil {
			return err
		}
	}
	wave := 32
	switch {
	case r.Dim > 1024 || !r.HasGradient && r.Dim > 64:
		wave = 2
	case r.Dim > 64 || r.Tall():
		wave = 8
	}
	needed, spent := wave*(1+2*len(r.waiting)), r.evaluations()
	// Climbs that end quickly are cheap, so more of them are made.
	cheap := func(climbs int) bool { return wave == 32 && climbs < 256 && r.evaluations()-spent < 800 }
	for climbs := 0; climbs < needed || cheap(climbs); {
		if len(r.current.Weights)+len(r.waiting) > r.limit && r.waitingShare() > 0.01 || len(r.waiting) > 2*r.limit {
			// There are more modes than components, which is all that the verdict needs.
			return nil
		}
		before := len(r.waiting)
		if err := r.searchWave(wave); err != nil {
			return err
		}
		if climbs += wave; len(r.waiting) > before {
			needed = max(2*climbs, climbs+(len(r.waiting)+1)*wave*4)
		}
	}
	r.searched = true
	return nil
}

func (r *run) evaluations() int64 {
	counts := r.Counts()
	return counts.Gradients + counts.Values
}

// searchFromHeaviest climbs from a sample's heaviest draw, if that carries
// thirty times its share. It may lie on a peak far narrower than any component.
func (r *run) searchFromHeaviest(draws simd.Matrix, weights []float64) error {
	heaviest := slices.Index(weights[:draws.Rows], slices.Max(weights[:draws.Rows]))
	if !(weights[max(heaviest, 0)]*float64(len(weights)) > 30) || r.Dim > 64 || r.Tall() {
		return nil
	}
	return r.climbFrom(r.current.Heaviest(), dense.Rows(draws, heaviest, heaviest+1))
}

func (r *run) searchWave(n int) error {
	known := slices.Clone(r.current.Components)
	for _, c := range r.waiting {
		known = append(known, c.component)
	}
	frame := known[r.Rand.IntN(len(known))]
	if len(r.waiting) == 0 {
		frame = r.current.Heaviest()
	}
	return r.climbFrom(frame, r.farStarts(known, n))
}

// climbFrom climbs in the coordinates of frame, and considers the modes that it reaches.
func (r *run) climbFrom(frame family.Component, starts simd.Matrix) error {
	peaks, err := r.Finder.Climb(frame, starts, min(40+2*r.Dim, 100), 4*math.Sqrt(float64(r.Dim)))
	if err != nil {
		return err
	}
	// A mode this far below the mixture's typical draw would have to be twenty times
	// wider in every coordinate to matter.
	floor := engine.ScoreOf(r.current.survey.LogP).Mean - 12 - 3*float64(r.Dim)
	// Climbs into a funnel or along a ridge all end in different places, none of them
	// worth a component, so only a few such ends are examined.
	patience := 1 + starts.Rows/16
	for _, p := range peaks {
		if p.LogP < floor || patience == 0 {
			break
		}
		if r.Finder.Knows(p) || p.LogP-r.current.LogZ < r.current.Density.LogProb(p.Point)+1 {
			continue
		}
		mode, err := r.Locate(p, frame.Scale())
		if err != nil {
			return err
		}
		before := len(r.waiting)
		if mode != nil {
			if err := r.consider(mode); err != nil {
				return err
			}
		}
		if len(r.waiting) == before {
			patience--
		}
	}
	return nil
}

// farStarts returns n points: around the known components at 3 to 100 times their
// scale, in the box of the user's scale, and over the spread of the known modes.
func (r *run) farStarts(known []family.Component, n int) simd.Matrix {
	centre, spread := make([]float64, r.Dim), make([]float64, r.Dim)
	for _, c := range known {
		r.Ops.Axpy(1/float64(len(known)), c.Location(), centre)
	}
	for _, c := range known {
		for j, m := range c.Location() {
			spread[j] += (m - centre[j]) * (m - centre[j]) / float64(len(known))
		}
	}
	// A few modes say little about any one coordinate, so each borrows from the rest.
	scale, typical := known[0].Scale(), 0.0
	for j, s := range scale {
		typical += spread[j] / (s * s) / float64(r.Dim)
	}
	starts, noise := dense.New(n, r.Dim), dense.New(1, r.Dim)
	for i := range n {
		point := dense.Row(starts, i)
		from, factor := known[r.Rand.IntN(len(known))], 3*math.Pow(100.0/3, r.Rand.Float64())
		switch {
		case i%2 == 1 && len(r.waiting) > 0:
			widening := 0.7 + r.Rand.Float64()
			for j, s := range scale {
				point[j] = centre[j] + widening*math.Sqrt((spread[j]+typical*s*s)/2+s*s)*r.Rand.NormFloat64()
			}
		case i%4 == 2:
			r.NearStart(point, math.Pow(10, 1.3*r.Rand.Float64()), false)
		case i%4 == 0:
			family.Draw(from, dense.Of(1, r.Dim, point), noise, factor, r.Rand.Uint64())
		default:
			// A component's own shape favours its own mode however far it is widened,
			// so these starts leave its correlations out.
			for j, s := range from.Scale() {
				point[j] = from.Location()[j] + factor*s*r.Rand.NormFloat64()
			}
		}
	}
	return starts
}

// consider adds a mode to those waiting, heaviest first, if it has mass that the mixture lacks.
func (r *run) consider(mode *modes.Mode) error {
	const leastLogShare = -10
	elbo := r.current.Score.Mean
	if mode.LogP-r.current.LogZ < r.current.Density.LogProb(mode.Guess.Location)+1 {
		return nil
	}
	c, err := r.Family.Start(r.Ops, mode.Guess)
	if err != nil {
		return nil
	}
	own, err := r.ELBO(c)
	// A normal approximation that fits badly understates the mode's mass.
	if err != nil || own.Mean+min(own.Variance/2, float64(r.Dim)) < elbo+leastLogShare {
		return err
	}
	residual, err := r.Measure(c, engine.Objective{Reference: r.current.Density}, own.Independent)
	if err != nil || !(residual.Mean > elbo+1) {
		return err
	}
	r.waiting = append(r.waiting, candidate{c, own.Mean})
	slices.SortStableFunc(r.waiting, func(a, b candidate) int { return cmp.Compare(b.elbo, a.elbo) })
	return nil
}

// waitingShare estimates the part of the target's mass in the modes still waiting.
func (r *run) waitingShare() float64 {
	ratio := 0.0
	for _, c := range r.waiting {
		ratio += math.Exp(c.elbo - r.current.Score.Mean)
	}
	return 1 / (1 + 1/ratio)
}
