package shoulders

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// halos looks at each summit for a wide normal density, such as a prior that
// shows where a likelihood has levelled off. One that is wide in many directions can
// hold much mass at a density too low for any line to notice.
func (s *scanner) halos(summits []summit) (found Found, err error) {
	const mostTries, leastLogShare = 2, -12
	// A halo falls far more slowly than the core.
	summits = slices.DeleteFunc(slices.Clone(summits), func(top summit) bool { return s.logPeak-top.logp > top.radius*top.radius/3 })
	dim, n := s.t.Dim, len(summits)
	if n == 0 {
		return found, nil
	}
	z, grad, logp := dense.New(2*n, dim), dense.New(2*n, dim), make([]float64, 2*n)
	for i, top := range summits {
		copy(dense.Row(z, i), s.along(top.offset, 1))
		copy(dense.Row(z, n+i), s.along(top.offset, 2))
	}
	if err := s.t.Slopes(s.glimpse, logp, grad, z, s.core.Scale()); err != nil {
		return found, err
	}
	tries := 0
	for i, top := range summits {
		// The parabola through the two slopes, in units of the offset.
		slope := floats.Dot(dense.Row(grad, i), top.offset)
		curvature := slope - floats.Dot(dense.Row(grad, n+i), top.offset)
		centre, sd := 1+slope/curvature, top.radius/math.Sqrt(curvature)
		logShareAtMost := logp[i] + slope*slope/(2*curvature) - s.logPeak + float64(dim)*math.Log(sd)
		if !(math.Abs(centre) < 0.5 && sd > 1.5 && logShareAtMost > leastLogShare && dense.Finite(logp[n+i])) || tries == mostTries {
			continue
		}
		point := dense.Row(z, i)
		if slices.ContainsFunc(found.Seeds, func(known Seed) bool { return known.explains(point, logp[i]) }) {
			continue
		}
		tries++
		c, err := s.tangentNormal(point, dense.Row(grad, i))
		if err != nil {
			return found, err
		} else if c == nil {
			continue
		}
		logMass, err := s.massBeyondCore(c)
		if err != nil {
			return found, err
		} else if logMass > s.logMass+leastLogShare {
			halo, err := s.describeSeed(Seed{c, logMass})
			if err != nil {
				return found, err
			}
			found.Add(halo)
		}
	}
	return found, nil
}

// explains reports whether the seed accounts for a log density far out at point. Any
// error in its scale counts in proportion to how far the density has fallen.
func (s Seed) explains(point []float64, logp float64) bool {
	var logq [2]float64
	s.Component.Density().LogDensity(logq[:], nil, dense.Wrap(dense.Of(2, len(point), slices.Concat(point, s.Component.Location()))))
	return logp < s.LogMass+logq[0]+3+(logq[1]-logq[0])/5
}

// tangentNormal returns the component with the target's gradient and curvature at point,
// or nil if there is none.
func (s *scanner) tangentNormal(point, grad []float64) (family.Component, error) {
	kind := s.core.Family()
	finder := modes.NewFinder(s.t, s.stepper.Rand, kind.Dense())
	finder.Source = s.glimpse
	guess, err := finder.Curvature(point, s.core.Scale())
	if guess == nil {
		return nil, err
	}
	frame, err := s.normal.Family().Start(s.t.Ops, *guess)
	if err != nil {
		return nil, nil
	}
	whitened, newton := dense.New(1, len(point)), dense.New(1, len(point))
	frame.Pullback(whitened, dense.Of(1, len(point), grad))
	frame.Forward(newton, whitened)
	// From so far out a Newton step misses the centre by much, and the core is a better guess
	// for the coordinates that are not wide.
	guess.Location = floats.AddTo(newton.Data, newton.Data, point)
	wide, narrow := frame.Scale(), s.core.Scale()
	for j, m := range s.core.Location() {
		if wide[j] < 1.1*narrow[j] {
			guess.Location[j] = m
		}
	}
	c, err := kind.Start(s.t.Ops, *guess)
	if err != nil {
		return nil, nil
	}
	return c, nil
}

// massBeyondCore returns a cautious estimate of the log of the target's mass under c, or
// -Inf if c is mostly the core again: the median of log p - log c over c's own draws.
// A mean would count the core's peak wherever c overlaps it.
func (s *scanner) massBeyondCore(c family.Component) (float64, error) {
	n := 2 * s.t.Plan.ELBOPairs
	z, noise, logq := dense.New(n, s.t.Dim), dense.New(n, s.t.Dim), make([]float64, n)
	family.Draw(c, z, noise, 1, s.stepper.Rand.Uint64())
	ratios, err := s.values(s.t, z)
	if err != nil {
		return 0, err
	}
	s.core.Density().LogDensity(logq, nil, dense.Wrap(z))
	beyond := 0
	for i, logp := range ratios {
		if logp > s.logMass+logq[i]+1 {
			beyond++
		}
	}
	if 2*beyond < n {
		return math.Inf(-1), nil
	}
	c.Density().LogDensity(logq, nil, dense.Wrap(z))
	floats.Sub(ratios, logq)
	slices.Sort(ratios)
	return ratios[n/2], nil
}
