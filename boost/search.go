package boost

import (
	"cmp"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// candidate is the normal approximation at a mode, with its own ELBO, which
// estimates the log of the mode's mass.
type candidate struct {
	component family.Component
	elbo      float64
}

// modeSearch looks for the modes that a mixture lacks.
type modeSearch struct {
	stepper *step.Stepper
	region  modes.Region
	finder  *modes.Finder
	family  family.Family
	// limit is the most components that the fit may have.
	limit int

	// unexamined holds the modes that the start came across.
	unexamined []*modes.Mode
	// pending holds the modes that have mass but no component yet, heaviest first.
	pending []candidate
	// finished is set once a search has run to its end.
	finished bool
}

func newModeSearch(p start.Problem, first start.Start, limit int) modeSearch {
	return modeSearch{stepper: p.Stepper, region: p.Region, finder: first.Finder, family: first.Family, limit: limit, unexamined: first.Modes}
}

// state is what the verdict needs to know of the search.
func (s *modeSearch) state(now assessed) judge.Search {
	state := judge.Search{State: judge.CutShort, LeftOut: len(s.pending), Share: s.pendingShare(now)}
	if s.finished {
		state.State = judge.Finished
	}
	return state
}

// run climbs from far-flung starts, in waves, and adds to pending each mode that has
// mass the mixture lacks. Every find buys more waves: the search ends only after as
// many fruitless climbs again as all the finds took, and four waves for each mode.
func (s *modeSearch) run(now assessed) error {
	for len(s.unexamined) > 0 {
		mode := s.unexamined[0]
		s.unexamined = s.unexamined[1:]
		if err := s.consider(now, mode); err != nil {
			return err
		}
	}
	t := s.stepper.Target
	wave := t.Plan.Wave
	needed, spent := wave*(1+2*len(s.pending)), t.Budget.Counts().Points()
	// Climbs that end quickly are cheap, so more of them are made.
	cheap := func(climbs int) bool {
		return t.Plan.ClimbFreely && climbs < 256 && t.Budget.Counts().Points()-spent < 800
	}
	for climbs := 0; climbs < needed || cheap(climbs); {
		if len(now.mix.Weights)+len(s.pending) > s.limit && s.pendingShare(now) > 0.01 || len(s.pending) > 2*s.limit {
			// There are more modes than components, which is all that the verdict needs.
			return nil
		}
		before := len(s.pending)
		if err := s.wave(now, wave); err != nil {
			return err
		}
		if climbs += wave; len(s.pending) > before {
			needed = max(2*climbs, climbs+(len(s.pending)+1)*wave*4)
		}
	}
	s.finished = true
	return nil
}

// fromHeaviest climbs from a sample's heaviest draw, if that carries
// thirty times its share. It may lie on a peak far narrower than any component.
func (s *modeSearch) fromHeaviest(now assessed, draws simd.Matrix, weights []float64) error {
	heaviest := slices.Index(weights[:draws.Rows], slices.Max(weights[:draws.Rows]))
	if !(weights[max(heaviest, 0)]*float64(len(weights)) > 30) || !s.stepper.Target.Plan.ClimbFromHeaviest {
		return nil
	}
	return s.climbFrom(now, now.mix.Heaviest(), dense.Rows(draws, heaviest, heaviest+1))
}

func (s *modeSearch) wave(now assessed, n int) error {
	known := slices.Clone(now.mix.Components)
	for _, c := range s.pending {
		known = append(known, c.component)
	}
	frame := known[s.stepper.Rand.IntN(len(known))]
	if len(s.pending) == 0 {
		frame = now.mix.Heaviest()
	}
	return s.climbFrom(now, frame, s.farStarts(known, n))
}

// climbFrom climbs in the coordinates of frame, and considers the modes that it reaches.
func (s *modeSearch) climbFrom(now assessed, frame family.Component, starts simd.Matrix) error {
	t := s.stepper.Target
	peaks, err := s.finder.Climb(frame, starts, t.Plan.ClimbSteps, 4*math.Sqrt(float64(t.Dim)))
	if err != nil {
		return err
	}
	// A mode this far below the mixture's typical draw would have to be twenty times
	// wider in every coordinate to matter.
	floor := step.AverageOf(now.pilot.LogP).Mean - 12 - 3*float64(t.Dim)
	// Climbs into a funnel or along a ridge all end in different places, none of them
	// worth a component, so only a few such ends are examined.
	patience := 1 + starts.Rows/16
	for _, p := range peaks {
		if p.LogP < floor || patience == 0 {
			break
		}
		if s.finder.Knows(p) || p.LogP-now.estimate.LogZ < now.mix.Density.LogProb(p.Point)+1 {
			continue
		}
		mode, err := s.finder.Locate(p, frame.Scale())
		if err != nil {
			return err
		}
		before := len(s.pending)
		if mode != nil {
			if err := s.consider(now, mode); err != nil {
				return err
			}
		}
		if len(s.pending) == before {
			patience--
		}
	}
	return nil
}

// farStarts returns n points: around the known components at 3 to 100 times their
// scale, in the box of the user's scale, and over the spread of the known modes.
func (s *modeSearch) farStarts(known []family.Component, n int) simd.Matrix {
	t, rng := s.stepper.Target, s.stepper.Rand
	centre, spread := make([]float64, t.Dim), make([]float64, t.Dim)
	for _, c := range known {
		t.Ops.Axpy(1/float64(len(known)), c.Location(), centre)
	}
	for _, c := range known {
		for j, m := range c.Location() {
			spread[j] += (m - centre[j]) * (m - centre[j]) / float64(len(known))
		}
	}
	// A few modes say little about any one coordinate, so each borrows from the rest.
	scale, typical := known[0].Scale(), 0.0
	for j, sd := range scale {
		typical += spread[j] / (sd * sd) / float64(t.Dim)
	}
	starts, noise := dense.New(n, t.Dim), dense.New(1, t.Dim)
	for i := range n {
		point := dense.Row(starts, i)
		from, factor := known[rng.IntN(len(known))], 3*math.Pow(100.0/3, rng.Float64())
		switch {
		case i%2 == 1 && len(s.pending) > 0:
			widening := 0.7 + rng.Float64()
			for j, sd := range scale {
				point[j] = centre[j] + widening*math.Sqrt((spread[j]+typical*sd*sd)/2+sd*sd)*rng.NormFloat64()
			}
		case i%4 == 2:
			s.region.Draw(point, rng, math.Pow(10, 1.3*rng.Float64()), false)
		case i%4 == 0:
			family.Draw(from, dense.Of(1, t.Dim, point), noise, factor, rng.Uint64())
		default:
			// A component's own shape favours its own mode however far it is widened,
			// so these starts leave its correlations out.
			for j, sd := range from.Scale() {
				point[j] = from.Location()[j] + factor*sd*rng.NormFloat64()
			}
		}
	}
	return starts
}

// consider adds a mode to those pending, heaviest first, if it has mass that the mixture lacks.
func (s *modeSearch) consider(now assessed, mode *modes.Mode) error {
	t := s.stepper.Target
	const leastLogShare = -10
	elbo := now.estimate.ELBO.Mean
	if mode.LogP-now.estimate.LogZ < now.mix.Density.LogProb(mode.Guess.Location)+1 {
		return nil
	}
	c, err := s.family.Start(t.Ops, mode.Guess)
	if err != nil {
		return nil
	}
	own, err := s.stepper.ELBO(c, t.Plan.ELBOPairs)
	// A normal approximation that fits badly understates the mode's mass.
	if err != nil || own.Mean+min(own.Variance/2, float64(t.Dim)) < elbo+leastLogShare {
		return err
	}
	residual, err := s.stepper.Measure(c, step.Objective{Reference: now.mix.Density}, own.Independent)
	if err != nil || !(residual.Mean > elbo+1) {
		return err
	}
	s.pending = append(s.pending, candidate{c, own.Mean})
	slices.SortStableFunc(s.pending, func(a, b candidate) int { return cmp.Compare(b.elbo, a.elbo) })
	return nil
}

// pendingShare estimates the part of the target's mass in the modes still pending.
func (s *modeSearch) pendingShare(now assessed) float64 {
	ratio := 0.0
	for _, c := range s.pending {
		ratio += math.Exp(c.elbo - now.estimate.ELBO.Mean)
	}
	return 1 / (1 + 1/ratio)
}
