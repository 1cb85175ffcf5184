package shoulders

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// sphere is the target on the points at one distance from a component's centre, as a
// function of a direction y of any length: f(y) = log p(m + L·radius·y/|y|).
type sphere struct {
	source target.Source
	frame  family.Component
	radius float64
}

// offsets returns L·radius·y/|y| for each row of y.
func (s sphere) offsets(y simd.Matrix) simd.Matrix {
	onSphere, offsets := dense.New(y.Rows, y.Cols), dense.New(y.Rows, y.Cols)
	for i := range y.Rows {
		floats.ScaleTo(dense.Row(onSphere, i), s.radius/length(dense.Row(y, i)), dense.Row(y, i))
	}
	s.frame.Forward(offsets, onSphere)
	return offsets
}

// Eval implements target.Source.
func (s sphere) Eval(logp []float64, grad, y simd.Matrix) error {
	z, slopes := s.offsets(y), simd.Matrix{}
	for i := range z.Rows {
		floats.Add(dense.Row(z, i), s.frame.Location())
	}
	if grad.Data != nil {
		slopes = dense.New(y.Rows, y.Cols)
	}
	if err := s.source.Eval(logp, slopes, z); err != nil || grad.Data == nil {
		return err
	}
	s.frame.Pullback(grad, slopes)
	for i := range y.Rows {
		g, direction := dense.Row(grad, i), dense.Row(y, i)
		norm := length(direction)
		floats.AddScaled(g, -floats.Dot(g, direction)/(norm*norm), direction)
		floats.Scale(s.radius/norm, g)
	}
	return nil
}

func length(x []float64) float64 { return math.Sqrt(floats.Dot(x, x)) }

// slowestDirections returns offsets from the centre to the highest points of some wide
// spheres. A start has every coordinate many sds out, so it stands on a shoulder in any
// direction, and the climb then takes away the coordinates in which the target is narrow.
func (s *scanner) slowestDirections() ([][]float64, error) {
	const steps = 16
	dim := s.t.Dim
	plain, err := family.Diagonal{}.Start(s.t.Ops, family.Guess{Location: make([]float64, dim), Scale: dense.Filled(dim, 1)})
	if err != nil {
		return nil, err
	}
	var offsets [][]float64
	finder, starts := modes.NewFinder(s.t, s.stepper.Rand, false), dense.New(s.t.Plan.SphereClimbs, dim)
	for _, sds := range []float64{60, 20, 6} {
		on := sphere{s.glimpse, s.normal, sds * math.Sqrt(float64(dim))}
		s.t.Ops.Normals(starts.Data, s.stepper.Rand.Uint64())
		for i := range starts.Rows {
			// Opposite starts see both sides of a shoulder that has only one.
			if y := dense.Row(starts, i); i%2 == 1 {
				floats.ScaleTo(y, -1, dense.Row(starts, i-1))
			} else {
				floats.Scale(on.radius/length(y), y)
			}
		}
		finder.Source = on
		peaks, err := finder.Climb(plain, starts, steps, on.radius)
		if err != nil {
			return nil, err
		}
		for _, p := range peaks {
			offsets = append(offsets, on.offsets(dense.Of(1, dim, p.Point)).Data)
		}
	}
	return offsets, nil
}

// halos looks at the end of each offset for a wide normal density, such as a prior that
// shows where a likelihood has levelled off. One that is wide in many directions can
// hold much mass at a density too low for any line to notice.
func (s *scanner) halos(offsets [][]float64) (found Found, err error) {
	const mostTries, leastLogShare = 2, -12
	dim, n := s.t.Dim, len(offsets)
	if n == 0 {
		return found, nil
	}
	z, grad, logp := dense.New(2*n, dim), dense.New(2*n, dim), make([]float64, 2*n)
	for i, offset := range offsets {
		copy(dense.Row(z, i), s.along(offset, 1))
		copy(dense.Row(z, n+i), s.along(offset, 2))
	}
	if err := s.t.Slopes(s.glimpse, logp, grad, z, s.core.Scale()); err != nil {
		return found, err
	}
	radii, tries := s.distances(dense.Rows(z, 0, n)), 0
	for i, offset := range offsets {
		// The parabola through the two slopes, in units of the offset.
		slope := floats.Dot(dense.Row(grad, i), offset)
		curvature := slope - floats.Dot(dense.Row(grad, n+i), offset)
		centre, sd := 1+slope/curvature, radii[i]/math.Sqrt(curvature)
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
			found.Add(s.describeHalo(Seed{c, logMass}))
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

// describeHalo gives a halo a proposal, and some of its draws as witnesses.
func (s *scanner) describeHalo(halo Seed) Found {
	const witnesses = 8
	found := Found{Seeds: []Seed{halo}}
	if wide, err := family.Widen(halo.Component, halo.Component.Location(), importance.Widening(s.t.Dim)); err == nil {
		found.Proposals = []importance.Proposal{{Density: wide.Density(), Weight: 0.5}}
	}
	z, noise := dense.New(witnesses, s.t.Dim), dense.New(witnesses, s.t.Dim)
	family.Draw(halo.Component, z, noise, 1, s.stepper.Rand.Uint64())
	for i := range witnesses {
		found.Witnesses = append(found.Witnesses, Witness{dense.Row(z, i), halo.LogMass - math.Log(witnesses)})
	}
	return found
}
