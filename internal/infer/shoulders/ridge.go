package shoulders

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// ridges fits components at the high summits that neither a line nor a halo accounts for.
// Those lie on ridges that curve or widen, as where a rate grows too large to matter and
// frees its amplitude.
func (s *scanner) ridges(summits []summit, lines []*line, halos []Seed) (found Found, err error) {
	const deepestSummit = 16
	slices.SortStableFunc(summits, func(a, b summit) int { return cmp.Compare(b.radius, a.radius) })
	known, tries := slices.Clone(halos), 0
	for _, top := range summits {
		point := s.along(top.offset, 1)
		if s.logPeak-top.logp > min(deepestSummit, top.radius*top.radius/8) || tries == s.t.Plan.MostRidges ||
			slices.ContainsFunc(lines, func(l *line) bool { return l.passes(top) }) ||
			slices.ContainsFunc(known, func(seed Seed) bool { return seed.explains(point, top.logp) }) {
			continue
		}
		tries++
		seed, variance, err := s.settleAt(top)
		if err != nil {
			return found, err
		}
		if seed.Component == nil {
			continue
		}
		if known = append(known, seed); variance > leastExcess {
			ridge, err := s.describeSeed(seed)
			if err != nil {
				return found, err
			}
			if variance < leastSeedExcess {
				ridge.Seeds = nil
			}
			found.Add(ridge)
		}
	}
	return found, nil
}

// passes reports whether the line goes as far as a summit, and within an sd or two of it.
func (l *line) passes(top summit) bool {
	t := floats.Dot(l.dual, top.offset)
	return top.radius*top.radius-t*t < 4 && l.t[0] < t && t < l.t[len(l.t)-1]
}

// settleAt steps a component from a summit up the ELBO of its mixture with the core, fitting
// its share too. It also returns the variance that its mass holds, in units of the core's.
func (s *scanner) settleAt(top summit) (_ Seed, variance float64, err error) {
	const steps = 16
	direction := floats.ScaleTo(make([]float64, s.t.Dim), 1/top.radius, top.offset)
	c, err := s.stretched(direction, top.radius, top.radius/16)
	if err != nil {
		return Seed{}, 0, nil
	}
	core, share := step.Single(s.t.Backend, s.core), min(math.Exp(top.logp-s.logPeak), 0.1)
	for range steps {
		moved, averages, err := s.stepper.Step([]family.Component{c}, step.Objective{Reference: core.With(c, share).Density}, step.Stride{Rate: 0.5, Trust: 2})
		if err != nil {
			return Seed{}, 0, err
		}
		if c = moved[0]; !math.IsNaN(averages[0].Mean) {
			share = min(max(share*math.Exp(min(max((averages[0].Mean-s.logMass)/2, -1), 1)), 1e-9), 0.5)
		}
	}
	// Its mass is that of p times its part of the mixture q: share·E_c[p/q].
	n := 2 * s.t.Plan.ELBOPairs
	z, noise, logq := dense.New(n, s.t.Dim), dense.New(n, s.t.Dim), make([]float64, n)
	family.Draw(c, z, noise, 1, s.stepper.Rand.Uint64())
	logMass, err := s.values(s.t, z)
	if err != nil {
		return Seed{}, 0, err
	}
	core.With(c, share).Density.LogDensity(logq, nil, dense.Wrap(z))
	for i, distance := range s.distances(z) {
		logMass[i] += math.Log(share/float64(n)) - logq[i]
		// A draw of the core itself is √dim away.
		variance += math.Exp(logMass[i]-s.logMass) * (distance*distance - float64(s.t.Dim))
	}
	return Seed{c, floats.LogSumExp(logMass)}, variance, nil
}
