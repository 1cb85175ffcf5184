// Package start checks a fit's settings and gives it its first mixture: one component,
// fitted from the modes near the starting points, or the mixture of an earlier fit.
package start

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/mixture"
)

// Options are the settings that vi and boost have in common, under the same names.
type Options struct {
	Seed      uint64
	Family    family.Choice
	Starts    [][]float64
	Scale     []float64
	BatchSize int
	MaxMemory int64
	// Given is the mixture to judge or to go on from, if there is one.
	Given *mixture.Mixture
	// Components is how many the memory limit must allow for.
	Components int
	// Exact is the KL divergence under which more steps are pointless. Zero asks for
	// the best first component there is, for a fit that will never refine it.
	Exact float64
}

// Problem is a target with settings that suit it.
type Problem struct {
	Stepper *step.Stepper
	Region  modes.Region
	// Seed serves stages that keep their draws apart from the stepper's.
	Seed uint64

	families familyChoice
	// final is set if the first component will never be refined.
	final bool
}

// NewProblem checks the options against the target, and finds whether it has a gradient.
func NewProblem(t *target.Evaluator, o Options) (Problem, error) {
	region, err := modes.NewRegion(t, o.Starts, o.Scale)
	if err != nil {
		return Problem{}, err
	}
	if o.MaxMemory < 0 {
		return Problem{}, errors.New("the setting MaxMemory is negative")
	}
	point := dense.Of(1, t.Dim, region.Centre())
	if o.Given != nil && o.Given.Dim() == t.Dim {
		o.Given.Sample(dense.Wrap(point), rand.NewPCG(0, 0))
	}
	if err := t.Probe(point); err != nil {
		return Problem{}, err
	}
	stepper, err := step.New(t, rand.New(rand.NewPCG(o.Seed, 0x626f6f737476)), o.BatchSize, o.Exact)
	if err != nil {
		return Problem{}, err
	}
	families, err := chooseFamily(t, o)
	return Problem{Stepper: stepper, Region: region, Seed: o.Seed, families: families, final: o.Exact == 0}, err
}

// Start is the first mixture of a fit, with what was learned on the way to it.
type Start struct {
	Mix step.Mix
	// Family is the kind of every component, present and to come.
	Family family.Family
	// Modes are those that the start came across, and Finder knows them.
	Modes  []*modes.Mode
	Finder *modes.Finder
}

// Resume returns q as a start. Its family is the one asked for, or else earlier, the
// one that q was fitted with. If that is not known, q's first component tells.
func Resume(p Problem, q *mixture.Mixture, earlier family.Family) (Start, error) {
	t := p.Stepper.Target
	m, err := step.Adopt(t, q)
	if err != nil {
		return Start{}, fmt.Errorf("cannot resume: %w", err)
	}
	kind := m.Components[0].Family()
	if asked := p.families.asked; asked != nil {
		if !family.SameKind(asked, kind) {
			return Start{}, fmt.Errorf("cannot resume a fit of the %v family with the %v family", kind, asked)
		}
		kind = asked
	} else if earlier != nil && family.SameKind(earlier, kind) {
		kind = earlier
	}
	components := make([]family.Component, len(m.Components))
	for k, c := range m.Components {
		if components[k], err = family.Convert(c, kind); err != nil {
			return Start{}, fmt.Errorf("cannot resume: %w", err)
		}
	}
	if !slices.Equal(components, m.Components) {
		m = step.NewMix(t.Backend, m.Weights, components)
	}
	s := Start{Mix: m, Family: kind, Finder: modes.NewFinder(t, p.Stepper.Rand, kind.Dense())}
	return s, searchNear(p.Stepper, s.Finder, components[0])
}

// searchNear makes the finder climb a minibatch anchored at c, whose own mode is then
// the full data's. Without minibatches it climbs the target.
func searchNear(s *step.Stepper, finder *modes.Finder, c family.Component) error {
	source, err := s.SourceNear(c)
	if err == nil {
		finder.Source = source
	}
	return err
}
