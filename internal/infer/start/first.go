package start

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/infer/vet"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// First fits one component. If a budget or a cancellation cuts it short, it returns
// the best so far along with that error.
func First(p Problem) (Start, error) {
	s, t := p.Stepper, p.Stepper.Target
	finder := modes.NewFinder(t, s.Rand, p.families.first.Dense())
	if s.Minibatched() {
		finder.Source = s.NewMinibatch()
	}
	// fallback is the best that is known until a component has been fitted.
	fallback := family.Guess{Location: p.Region.Centre(), Scale: p.Region.Scale}
	var found []*modes.Mode
	var best optimum

	starts, err := startingPoints(p, finder.Source)
	if err == nil {
		fallback.Location = slices.Clone(dense.Row(starts, 0))
		plain := fallback
		if found, err = modesNear(p, finder, starts); len(found) > 0 {
			// Without its correlations, which would take long to factorise after an interruption.
			fallback = family.Guess{Location: found[0].Guess.Location, Scale: found[0].Frame.Scale()}
		}
		if err == nil {
			best, err = bestComponent(p, found, plain)
		}
	}
	if err == nil && s.Minibatched() {
		err = searchNear(s, finder, best.component)
	}
	if err == nil {
		best, err = enrich(p, best)
	}
	if err = findFaults(p, finder.Source, found, best, err); err != nil && !target.Interrupted(err) {
		return Start{}, err
	}
	if best.component == nil {
		var refusal error
		if best.component, refusal = p.families.first.Start(t.Ops, fallback); refusal != nil {
			return Start{}, refusal
		}
	}
	kind := best.component.Family()
	finder.Dense = kind.Dense()
	return Start{Mix: step.Single(t.Backend, best.component), Family: kind, Modes: found, Finder: finder}, err
}

// findFaults looks for what no number of components would mend. It is given the modes,
// the first component and the error that ended its fit, and returns the error to report.
func findFaults(p Problem, source target.Source, found []*modes.Mode, best optimum, err error) error {
	s, t := p.Stepper, p.Stepper.Target
	improper := errors.As(err, new(vet.ImproperError))
	if improper {
		// A wrong gradient can make a proper target look improper.
		start := family.Guess{Location: make([]float64, t.Dim), Scale: p.Region.Scale}
		p.Region.Draw(start.Location, s.Rand, 0, false)
		if c, refusal := (family.Diagonal{}).Start(t.Ops, start); refusal == nil {
			if wrong := vet.Gradient(t, source, s.Rand, c); wrong != nil {
				return wrong
			}
		}
	}
	if err == nil {
		if wrong := vet.Gradient(t, source, s.Rand, best.component); wrong != nil {
			return wrong
		}
	}
	exact := err == nil && s.Exact(best.elbo)
	// A density that rises until it overflows leaves a component with no valid draws.
	if !exact && (err != nil || t.Plan.MayCollapse) && best.component != nil && !target.Interrupted(err) && (err == nil || improper || best.elbo.Valid == 0) {
		err = cmp.Or(vet.Collapse(t, s.Rand, found, best.component), err)
	}
	if err != nil {
		return err
	}
	return vet.Fitted(t, best.component, exact)
}

// bestComponent optimises the normal approximation at the best of the modes, and the
// plain guess too unless that was nearly right, since a funnel has no useful mode.
func bestComponent(p Problem, found []*modes.Mode, plain family.Guess) (optimum, error) {
	s, t := p.Stepper, p.Stepper.Target
	naive, err := p.families.first.Start(t.Ops, plain)
	if err != nil {
		return optimum{}, err
	}
	var guesses []family.Guess
	for _, m := range found {
		guesses = append(guesses, m.Guess)
	}
	atMode, err := bestGuess(s, p.families.first, guesses)
	if err != nil {
		return optimum{}, err
	}
	best := optimum{elbo: step.Average{Mean: math.Inf(-1)}}
	if atMode != nil {
		if best, err = optimise(p, atMode, 1); err != nil {
			return best, err
		}
	}
	if !best.converged || best.gain > 1+float64(t.Dim)/4 || best.elbo.Valid < 1 {
		other, err := optimise(p, naive, 1)
		if errors.As(err, new(vet.ImproperError)) && other.elbo.Mean < best.elbo.Mean {
			// The rival strayed, but to no better ELBO, which says nothing of the target.
			err = nil
		}
		if other.elbo.Mean > best.elbo.Mean || best.component == nil {
			best = other
		}
		if err != nil {
			return best, err
		}
	}
	if best.elbo.Valid == 0 {
		return best, errors.New("the target cannot be evaluated around any starting point: " + t.Explain(best.component.Location()))
	}
	if p.final && !s.Exact(best.elbo) && t.Plan.TryWider {
		return tryWider(p, best)
	}
	return best, nil
}

// tryWider looks for an optimum that spans several modes, which steps from one of
// them cannot reach. It matters only where no later component can make up for it.
func tryWider(p Problem, narrow optimum) (optimum, error) {
	c, err := family.Widen(narrow.component, narrow.component.Location(), 3)
	if err != nil {
		return narrow, nil
	}
	wide, err := optimise(p, c, 1+8/p.Stepper.Target.Dim)
	for _, o := range []*optimum{&narrow, &wide} {
		if err == nil {
			var elbo step.Average
			if elbo, err = p.Stepper.ELBO(o.component, 256); err == nil {
				o.elbo = elbo
			}
		}
	}
	if err == nil && wide.elbo.Mean > narrow.elbo.Mean {
		return wide, nil
	}
	return narrow, err
}

// bestGuess returns the guess with the highest ELBO as a component of f, or nil if
// none makes a component.
func bestGuess(s *step.Stepper, f family.Family, guesses []family.Guess) (family.Component, error) {
	var best family.Component
	var highest float64
	for _, g := range guesses {
		c, err := target.Await(s.Target, func() (family.Component, error) { return f.Start(s.Target.Ops, g) })
		if target.Interrupted(err) {
			return nil, err
		} else if err != nil {
			continue
		}
		var elbo step.Average
		if len(guesses) > 1 {
			if elbo, err = s.ELBO(c, s.Target.Plan.ELBOPairs); err != nil {
				return nil, err
			}
		}
		if best == nil || elbo.Mean > highest {
			best, highest = c, elbo.Mean
		}
	}
	return best, nil
}
