package boost

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/coords"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/infer/vet"
	"github.com/boostvi/boostvi/vi"
)

// hierarchy is the search for conditional coordinates, which a fit makes at most once.
type hierarchy struct {
	problem start.Problem
	// structure is nil if the target has none, or has not been searched yet.
	structure *coords.Structure
	searched  bool
	// built is the structure of the last coordinates.
	built *coords.Structure
	// spare holds coordinates that were passed over because the rounds seemed enough.
	spare *coords.Coordinates
	// modes holds a normal approximation at each of two modes, if that is what ruled the coordinates out.
	modes []family.Guess
}

// newHierarchy rules the search out where the user has chosen the components or the
// algorithm, or allows too few evaluations for it.
func newHierarchy(p start.Problem, s *Settings) *hierarchy {
	const leastBudget = 20_000
	t := p.Stepper.Target
	ruledOut := !t.Plan.Hierarchy.Try || s.Published != nil || s.Resume != nil || s.Family != vi.Family{} || s.BatchSize > 0 || t.Budget.Left() < leastBudget
	return &hierarchy{problem: p, searched: ruledOut}
}

// find returns the structure, if the target has one.
func (h *hierarchy) find() (*coords.Structure, error) {
	var err error
	if st := h.problem.Stepper; !h.searched {
		h.searched = true
		h.structure, err = coords.Find(st.Target, rand.New(rand.NewPCG(h.problem.Seed, 1)), h.problem.Region)
	}
	return h.structure, err
}

// coordinates returns conditional coordinates for the structure, or nil if they cannot serve.
// If that is because the target has a second mode, it keeps both.
func (h *hierarchy) coordinates() (*coords.Coordinates, error) {
	t, rng, s := h.problem.Stepper.Target, rand.New(rand.NewPCG(h.problem.Seed, 2)), h.structure
	h.structure, h.built = nil, s
	if atMode, refusal := (family.Diagonal{}).Start(t.Ops, s.Mode()); refusal != nil {
		return nil, nil
	} else if err := vet.Gradient(t, t, rng, atMode); err != nil {
		return nil, err
	}
	other, err := s.OtherMode(rng, h.problem.Region)
	// Should the fit go on without coordinates, this is a start that has not collapsed.
	h.problem.Region.Points = slices.Concat([][]float64{s.Mode().Location}, h.problem.Region.Points)
	if other != nil {
		h.modes = []family.Guess{s.Mode(), {Location: other, Scale: s.Mode().Scale}}
	}
	if other != nil || err != nil {
		return nil, err
	}
	c, err := s.Build(rng)
	// Coordinates that leave the effects this far from normal are worse than none.
	if c == nil || c.Misfit > float64(t.Dim) {
		return nil, err
	}
	return c, err
}

// before returns the coordinates to fit in from the outset, or nil.
func (h *hierarchy) before() (*coords.Coordinates, error) {
	plan := h.problem.Stepper.Target.Plan.Hierarchy
	if !plan.First {
		return nil, nil
	}
	s, err := h.find()
	if s == nil || !s.Hierarchical && !(plan.SparseFirst && s.Coupled()) {
		return nil, err
	}
	c, err := h.coordinates()
	switch ops := h.problem.Stepper.Target.Ops; {
	case c == nil || plan.SparseFirst && s.Coupled():
	case governsFew(ops, c):
		h.structure, h.spare = s, c
		return nil, err
	case isSlight(ops, c):
		s.Hierarchical, h.structure = false, s
		return nil, err
	}
	return c, err
}

// instead returns the coordinates to fit in if b's first component, which ended with
// startErr, is far from the target and they do better. Otherwise it returns nil and that error.
func (h *hierarchy) instead(b *booster, startErr error) (*coords.Coordinates, error) {
	// The rounds close a few nats in a few coordinates.
	const farOff, withinReach = 0.15, 2 // nats
	// A start that has collapsed into a funnel can make a sound target look faulty.
	misfit := math.Inf(1)
	if startErr == nil {
		misfit = max(b.current.estimate.KL, b.current.estimate.ELBO.Variance/2)
	}
	if target.Interrupted(startErr) || !(misfit > farOff) || startErr != nil && !errors.As(startErr, new(vet.ImproperError)) {
		return nil, startErr
	}
	s, err := h.find()
	if s == nil || !s.Hierarchical && !b.problem.Stepper.Target.Plan.WeightsMayCollapse {
		return nil, cmp.Or(startErr, err)
	}
	c, err := h.coordinates()
	if c == nil || startErr == nil && c.Misfit > misfit {
		return nil, cmp.Or(startErr, err)
	}
	if startErr != nil {
		return c, nil
	}
	if misfit < withinReach && governsFew(b.problem.Stepper.Target.Ops, c) {
		h.spare = c
		return nil, nil
	}
	// The coordinates follow one mode of the effects, so they must cover any other that a search finds.
	if err := b.searchModes(); err != nil {
		return nil, err
	}
	if (len(b.search.scanned.Seeds) > 0 || !b.search.state(b.current).Complete()) && isSlight(b.problem.Stepper.Target.Ops, c) {
		return nil, nil
	}
	for _, mode := range b.search.pending {
		if mode.elbo > b.current.estimate.ELBO.Mean+math.Log(1e-3) {
			if covered, err := coords.NewWorking(h.problem.Stepper.Target, c.Map).Covers(mode.component.Location()); !covered {
				return nil, err
			}
		}
	}
	return c, nil
}

// fit boosts the scales of c. A map cannot follow a shoulder among its effects, but the rounds can
// follow one among the scales. So if a few effects' shoulders spoil the fit, those join the scales.
func (h *hierarchy) fit(s *Settings, budget budget, c *coords.Coordinates, earlier []Round) (outcome, error) {
	const mostShoulders = 4
	out, err := fitScales(h.problem, s, budget, c, earlier)
	along := slices.DeleteFunc(out.shoulders, h.built.IsScale)
	if err != nil || len(along) == 0 || len(along) > mostShoulders || out.isTrusted() {
		return out, err
	}
	budget.holdBack()
	rng := rand.New(rand.NewPCG(h.problem.Seed, 3))
	wider, err := h.built.WithScales(rng, along)
	before := c.Misfit
	if c = nil; wider != nil {
		c, err = wider.Build(rng)
	}
	// A map's own errors can pass for a shoulder. More scales then only make it worse.
	if c != nil && err == nil && c.Misfit < 1.2*before+0.1 {
		c.HasShoulders = true
		var second outcome
		if second, err = fitScales(h.problem, s, budget, c, out.rounds); err == nil && second.evidence.Sample != nil {
			return second, nil
		}
	}
	if target.Interrupted(err) {
		out.stop, err = interruptions[err], nil
	}
	return out, err
}

// after tries the spare coordinates where the rounds of b, which gave out, have failed without them. A first
// component can look close and yet lie on a long, curved ridge, as with two groups that have much data.
// It returns out, unless the new fit is trusted and has all the mass that b found.
func (h *hierarchy) after(b *booster, out outcome) (outcome, error) {
	const slack = 0.03 // nats
	if h.spare == nil || b.settings.MaxComponents > 0 || !out.evidence.ChainsCanHelp() || !out.search.Complete() || b.budget.meter.Allow(0) != nil {
		return out, nil
	}
	b.budget.holdBack()
	second, err := h.fit(b.settings, b.budget, h.spare, out.rounds)
	if target.Interrupted(err) {
		out.stop, err = interruptions[err], nil
	}
	if err != nil || second.evidence.Sample == nil {
		return out, err
	}
	second.evidence = second.evidence.HeldTo(h.problem.Stepper.Target, b.search.toReach(b.current, len(b.history.modeRounds) > 0))
	if second.isTrusted() && second.evidence.LogZ > out.evidence.ELBO-slack {
		return second, nil
	}
	return out, nil
}

// handOverModes adds the modes that ruled the coordinates out to those that b must give
// components. Its own climbs could lose them, since the joint density may have no peak there.
func (h *hierarchy) handOverModes(b *booster) error {
	st := h.problem.Stepper
	for _, guess := range h.modes {
		c, refusal := b.family.Start(st.Target.Ops, guess)
		if refusal != nil {
			continue
		}
		c, own, err := settle(st, c)
		if err != nil {
			return err
		}
		residual, err := st.Measure(c, step.Objective{Reference: b.current.mix.Density}, 64)
		if err != nil {
			return err
		}
		// At a mode that the mixture has, the residual is no more than log Z. One that it only
		// spans fits better alone.
		if residual.Mean > max(b.current.estimate.LogZ, own.Mean)+float64(5+st.Target.Dim/10) || own.Mean > b.current.estimate.ELBO.Mean+2 {
			b.search.pending = append(b.search.pending, candidate{c, own.Mean})
			continue
		}
		peak := own.Mean + step.Single(st.Target.Backend, c).Density.LogProb(c.Location())
		b.search.covered = append(b.search.covered, &modes.Mode{LogP: peak, Guess: family.Guess{Location: c.Location(), Scale: c.Scale()}})
	}
	return nil
}

// leavesToChains reports whether b's first component is so far off, in so many dimensions,
// that no affordable mixture could be judged by its weights.
func (s *Settings) leavesToChains(b *booster) bool {
	t, first := b.problem.Stepper.Target, b.current.estimate
	byDefault := s.Published == nil && s.Resume == nil && s.MaxComponents == 0 && s.Tolerance == 0 && s.Draws == 0
	return byDefault && s.Chains != ChainsNever && t.HasGradient && max(first.KL, first.ELBO.Variance/2) > t.Plan.Chains.BeyondReach
}

// stopEarly searches for modes and, unless it finds any that matter, polishes the first component and
// returns the reason to stop. The weights then need only give the ELBO, and if no chains will follow, the verdict is skipped.
func (b *booster) stopEarly() (stop StopReason, err error) {
	few := *b.settings
	few.SkipVerdict = few.SkipVerdict || b.problem.Stepper.Target.Plan.Chains.OnlyIfAsked && few.Chains != ChainsAlways
	if b.search.skipsScan = few.SkipVerdict; !b.search.finished {
		err = b.searchModes()
	}
	if b.search.skipsScan = false; err != nil || !b.search.state(b.current).Complete() {
		return "", err
	}
	few.Draws, b.settings = elboDraws, &few
	b.current.mix, err = b.problem.Stepper.Polish(b.current.mix, 6)
	return Stalled, err
}
