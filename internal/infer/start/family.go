package start

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
)

// DefaultMemory is the default of the setting MaxMemory.
const DefaultMemory = 2 << 30

// familyChoice is the family to start with, and the limits on a richer one.
type familyChoice struct {
	// asked is the user's family, or nil.
	asked, first family.Family

	dim, components int
	hasGradient     bool
	memory          float64
}

// chooseFamily settles on the first family, and refuses one that needs too much memory.
func chooseFamily(t *target.Evaluator, o Options) (familyChoice, error) {
	c := familyChoice{
		asked: o.Family.Family(), dim: t.Dim, components: max(o.Components, 1),
		hasGradient: t.HasGradient, memory: float64(cmp.Or(o.MaxMemory, DefaultMemory)),
	}
	candidates := []family.Family{family.Normal{}, family.LowRank{Rank: family.DefaultRank}, family.Diagonal{}}
	if !t.Plan.FullByDefault {
		candidates = candidates[1:]
	}
	var fitting family.Family
	if i := slices.IndexFunc(candidates, c.affords); i >= 0 {
		fitting = candidates[i]
	}
	automatic := fitting
	if automatic == nil || t.Plan.DiagonalFirst {
		automatic = family.Diagonal{}
	}
	c.first = cmp.Or(c.asked, automatic)
	if err := c.first.Check(); err != nil || c.affords(c.first) {
		return c, err
	}
	advice := "no family would fit, so allow fewer components or raise MaxMemory"
	if fitting != nil {
		advice = fmt.Sprintf("the %v family would fit", fitting)
	}
	return c, fmt.Errorf("%d component(s) of the %v family in %d dimensions need about %.3g GB, over the MaxMemory of %.3g GB; %s",
		c.components, c.first, c.dim, c.bytes(c.first)/1e9, c.memory/1e9, advice)
}

func (c familyChoice) affords(f family.Family) bool { return c.bytes(f) <= c.memory }

// bytes estimates a fit's peak memory: the components in three states (accepted,
// proposed and widened), and the draws and gradients of a step.
func (c familyChoice) bytes(f family.Family) float64 {
	held, pairs := f.Numbers(c.dim, c.hasGradient)
	return 8 * (3*held*float64(c.components) + 8*float64(pairs)*float64(c.dim))
}

// enrich tries richer families when the automatic low-rank one fits badly, so that
// quality does not fall off a step where the automatic family changes.
func enrich(p Problem, best optimum) (optimum, error) {
	const closeEnough = 0.05 // nats
	t := p.Stepper.Target
	for p.families.asked == nil && t.HasGradient && best.elbo.Variance/2 > closeEnough {
		low, ok := best.component.Family().(family.LowRank)
		raised := family.LowRank{Rank: 2 * low.Rank}
		// A direction that a diagonal misses adds at most a quarter of a nat to this estimate.
		if !ok && t.Plan.DiagonalFirst && best.elbo.Variance/2 < float64(max(t.Plan.MostRank, family.DefaultRank)) {
			raised.Rank = family.DefaultRank
		} else if !ok {
			break
		}
		var next family.Component
		var err error
		if t.Plan.FullIfNeeded && p.families.affords(family.Normal{}) {
			next, err = fullStart(p.Stepper, best.component)
		} else if raised.Rank <= max(t.Plan.MostRank, family.DefaultRank) && p.families.affords(raised) {
			next, err = raise(t, best.component, raised)
		}
		if next == nil {
			return best, err
		}
		tried, err := optimise(p, next, 1)
		gain := tried.elbo.Mean - best.elbo.Mean
		if err != nil || !(gain > 2*tried.elbo.StdErr()) {
			return best, err
		}
		if best = tried; gain < best.elbo.Variance/40 {
			break
		}
	}
	return best, nil
}

// raise returns c, which is diagonal or of a lower rank, as a component of f.
func raise(t *target.Evaluator, c family.Component, f family.LowRank) (family.Component, error) {
	if _, ok := c.Family().(family.Diagonal); ok {
		return f.Start(t.Ops, family.Guess{Location: c.Location(), Scale: c.Scale()})
	}
	return family.Convert(c, f)
}

// fullStart returns the better of two full-covariance starts: c's scales, and the
// curvature at its location.
func fullStart(s *step.Stepper, c family.Component) (family.Component, error) {
	guesses := []family.Guess{{Location: c.Location(), Scale: c.Scale()}}
	guess, err := modes.NewFinder(s.Target, s.Rand, true).Curvature(c.Location(), c.Scale())
	if err != nil {
		return nil, err
	}
	if guess != nil {
		guesses = append(guesses, *guess)
	}
	return bestGuess(s, family.Normal{}, guesses)
}
