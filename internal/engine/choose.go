package engine

import (
	"cmp"
	"fmt"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
)

const (
	defaultMemory = 2 << 30
	// Up to alwaysFull dimensions the automatic family has a full covariance. Beyond,
	// it is low-rank unless that fits badly: then it is full up to everFull, and
	// beyond that its rank grows until the factor holds mostFactor numbers.
	alwaysFull, everFull, mostFactor = 256, 1024, 1 << 19
	// Without gradients a full step needs dim² draws.
	fullFromValues = 64
)

// chooseFamily settles on the family, and refuses one that needs too much memory.
func (e *Engine) chooseFamily() error {
	lowRank := family.LowRank{Rank: family.DefaultRank}
	candidates := []family.Family{family.Normal{}, lowRank, family.Diagonal{}}
	if e.Dim > alwaysFull || !e.HasGradient && e.Dim > fullFromValues {
		candidates = candidates[1:]
	}
	var fitting family.Family
	for _, f := range candidates {
		if e.Affords(f, e.options.Components) {
			fitting = f
			break
		}
	}
	e.Family = cmp.Or(e.options.Family.Family(), fitting, family.Family(family.Diagonal{}))
	if err := e.Family.Check(); err != nil {
		return err
	}
	if e.Affords(e.Family, e.options.Components) {
		return nil
	}
	advice := "no family would fit, so allow fewer components or raise MaxMemory"
	if fitting != nil {
		advice = fmt.Sprintf("the %v family would fit", fitting)
	}
	return fmt.Errorf("%d component(s) of the %v family in %d dimensions need about %.3g GB, over the MaxMemory of %.3g GB; %s",
		max(e.options.Components, 1), e.Family, e.Dim, e.bytes(e.Family, e.options.Components)/1e9, e.memory()/1e9, advice)
}

func (e *Engine) memory() float64 { return float64(cmp.Or(e.options.MaxMemory, defaultMemory)) }

// Affords reports whether a fit with so many components stays within the memory limit.
func (e *Engine) Affords(f family.Family, components int) bool {
	return e.bytes(f, components) <= e.memory()
}

// bytes estimates a fit's peak memory: the components in three states (accepted,
// proposed and widened), and the draws and gradients of a step.
func (e *Engine) bytes(f family.Family, components int) float64 {
	held, pairs := f.Numbers(e.Dim, e.HasGradient)
	return 8 * (3*held*float64(max(components, 1)) + 8*float64(pairs)*float64(e.Dim))
}

// enrich tries richer families when the automatic low-rank one fits badly, so that
// quality does not fall off a step where the automatic family changes.
func (e *Engine) enrich(best settled) (settled, error) {
	const closeEnough = 0.05 // nats
	for e.options.Family.Family() == nil && e.HasGradient && best.score.Variance/2 > closeEnough {
		low, ok := e.Family.(family.LowRank)
		if !ok {
			break
		}
		var next family.Component
		var richer family.Family
		var err error
		if raised := (family.LowRank{Rank: 2 * low.Rank}); e.Dim <= everFull && e.Affords(family.Normal{}, e.options.Components) {
			richer = family.Normal{}
			next, err = e.fullStart(best.component)
		} else if raised.Rank*e.Dim <= mostFactor && e.Affords(raised, e.options.Components) {
			richer = raised
			next, err = raised.Raise(best.component)
		}
		if next == nil {
			return best, err
		}
		tried, err := e.settle(next, 1)
		gain := tried.score.Mean - best.score.Mean
		if err != nil || !(gain > 2*tried.score.StdErr()) {
			return best, err
		}
		e.Family, e.Finder.Dense = richer, richer.Dense()
		if best = tried; gain < best.score.Variance/40 {
			break
		}
	}
	return best, nil
}

// fullStart returns the better of two full-covariance starts: c's scales, and the
// curvature at the mode nearest to it.
func (e *Engine) fullStart(c family.Component) (family.Component, error) {
	guesses := []family.Guess{{Location: c.Location(), Scale: c.Scale()}}
	guess, err := modes.NewFinder(e.Evaluator, e.Rand, true).Curvature(c.Location(), c.Scale())
	if err != nil {
		return nil, err
	}
	if guess != nil {
		guesses = append(guesses, *guess)
	}
	ranked, err := e.rank(family.Normal{}, guesses)
	if len(ranked) == 0 {
		return nil, err
	}
	return ranked[0].component, err
}
