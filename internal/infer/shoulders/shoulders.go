// Package shoulders finds the mass that lies far out from a mode without being a mode
// itself: wide shoulders, plateaus and heavy tails. No climb ends there, and the draws
// of a fitted component never reach it, yet it can hold most of a variance.
//
// Distances here are in sds of the component at the mode.
package shoulders

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Found is what scans have found. The zero value is nothing.
type Found struct {
	// Seeds are components for the shoulders that a mixture should have.
	Seeds []Seed
	// Proposals let an importance sample reach them, and the tails too slight for a seed.
	Proposals []importance.Proposal
	// Witnesses are points out there, each with the mass that it stands for. A sample
	// that falls short of them has missed that mass.
	Witnesses []Witness
	// CoreLogMasses are those of the components that were scanned from. A witness's share of
	// the mass is best taken from their sum, which errs as its own mass does.
	CoreLogMasses []float64
	// Endless names a coordinate along which the mass never ran out, if there is one.
	Endless string
}

// Seed is a component, with the log of the target's unnormalised mass under it.
type Seed struct {
	Component family.Component
	LogMass   float64
}

// Witness is a point, with the log of the unnormalised mass around it.
type Witness struct {
	Point   []float64
	LogMass float64
	// Drawn is set if it is a draw from a seed. Among many quantities, such a point lies
	// a little beyond any sample in some, by chance.
	Drawn bool
}

// Add takes in the findings of another scan.
func (f *Found) Add(other Found) {
	f.Seeds, f.Proposals = append(f.Seeds, other.Seeds...), append(f.Proposals, other.Proposals...)
	f.Witnesses, f.Endless = append(f.Witnesses, other.Witnesses...), cmp.Or(f.Endless, other.Endless)
	f.CoreLogMasses = append(f.CoreLogMasses, other.CoreLogMasses...)
}

// scanner looks outward from one component.
type scanner struct {
	stepper *step.Stepper
	t       *target.Evaluator
	// glimpse is the target or a minibatch of it. It chooses where to look, and what is
	// found there is measured on all the rows.
	glimpse target.Source
	// core is the component, and normal the normal density of the same location and scale.
	core, normal family.Component
	// logMass is the log of the mass under the core, and logPeak the log density at its centre.
	logMass, logPeak float64
	yardstick        yardstick
}

// Scan looks outward from core, under which the target has the given log mass: along
// the axes, and along the directions in which the density falls most slowly. It costs a
// near-normal target two values for each coordinate and about a hundred gradients.
// With axesOnly it takes no gradient. On an error it returns nothing.
func Scan(st *step.Stepper, core family.Component, logMass float64, axesOnly bool) (Found, error) {
	s := scanner{stepper: st, t: st.Target, core: core, logMass: logMass, yardstick: yardstick{quantities: st.Target.Quantities()}}
	var err error
	if s.normal, err = family.AsNormal(core); err != nil {
		return Found{}, nil
	}
	if s.glimpse, err = st.SourceNear(core); err != nil {
		return Found{}, err
	}
	peak, err := s.values(s.glimpse, dense.Of(1, s.t.Dim, core.Location()))
	if err != nil || !dense.Finite(peak[0]+logMass) {
		return Found{}, err
	}
	s.logPeak = peak[0]

	var summits []summit
	if !axesOnly {
		if summits, err = s.climbSpheres(); err != nil {
			return Found{}, err
		}
	}
	found, err := s.halos(summits)
	if err != nil {
		return Found{}, err
	}
	lines, err := s.heavyLines(summits)
	if err != nil {
		return Found{}, err
	}
	ridges, err := s.ridges(summits, lines, found.Seeds)
	if err != nil {
		return Found{}, err
	}
	found.Add(ridges)
	for _, l := range lines {
		found.Add(s.describe(l))
	}
	// Many shoulders combine in more ways than a mixture can follow, and are left to the proposals.
	const mostSeeds = 10
	found.Seeds, found.Proposals = found.Seeds[:min(len(found.Seeds), mostSeeds)], append(found.Proposals, s.proposals(lines)...)
	found.CoreLogMasses = []float64{logMass}
	return found, nil
}

// describeSeed adds to a seed a widened copy as its proposal, and some of its draws as witnesses.
// They share its mass by their importance weights, since one may fall where the target has none.
func (s *scanner) describeSeed(seed Seed) (Found, error) {
	const witnesses = 8
	c, found := seed.Component, Found{Seeds: []Seed{seed}}
	if wide, err := family.Widen(c, c.Location(), importance.Widening(s.t.Dim)); err == nil {
		found.Proposals = []importance.Proposal{{Density: wide.Density(), Weight: 0.5}}
	}
	z, noise, logq := dense.New(witnesses, s.t.Dim), dense.New(witnesses, s.t.Dim), make([]float64, witnesses)
	family.Draw(c, z, noise, 1, s.stepper.Rand.Uint64())
	logMass, err := s.values(s.t, z)
	if err != nil {
		return Found{}, err
	}
	c.Density().LogDensity(logq, nil, dense.Wrap(z))
	for i := range logMass {
		// A draw that falls on the core must not take it all.
		logMass[i] = min(logMass[i]-logq[i], seed.LogMass)
	}
	total := floats.LogSumExp(logMass)
	for i, own := range logMass {
		if dense.Finite(own) {
			found.Witnesses = append(found.Witnesses, Witness{dense.Row(z, i), seed.LogMass + own - total, true})
		}
	}
	return found, nil
}

// values returns the log density at each row of z, and -Inf where it failed.
func (s *scanner) values(source target.Source, z simd.Matrix) ([]float64, error) {
	if err := s.t.Budget.Allow(z.Rows); err != nil {
		return nil, err
	}
	logp := make([]float64, z.Rows)
	err := source.Eval(logp, simd.Matrix{}, z)
	for i, v := range logp {
		if math.IsNaN(v) {
			logp[i] = math.Inf(-1)
		}
	}
	return logp, err
}

// along returns the point t·direction from the core's centre.
func (s *scanner) along(direction []float64, t float64) []float64 {
	point := slices.Clone(s.core.Location())
	s.t.Ops.Axpy(t, direction, point)
	return point
}

// distances returns how far each row of z lies from the core's centre.
func (s *scanner) distances(z simd.Matrix) []float64 {
	logq := make([]float64, 1+z.Rows)
	s.normal.Density().LogDensity(logq[:1], nil, dense.Wrap(dense.Of(1, z.Cols, s.core.Location())))
	s.normal.Density().LogDensity(logq[1:], nil, dense.Wrap(z))
	for i := 1; i < len(logq); i++ {
		logq[i] = math.Sqrt(2 * (logq[0] - logq[i]))
	}
	return logq[1:]
}

// dual returns Σ⁻¹·direction for the core's covariance Σ. Its product with an offset
// from the centre is the distance along a direction of length 1.
func (s *scanner) dual(direction []float64) []float64 {
	grad := dense.New(1, s.t.Dim)
	s.normal.Density().LogDensity(make([]float64, 1), dense.Wrap(grad), dense.Wrap(dense.Of(1, s.t.Dim, s.along(direction, -1))))
	return grad.Data
}
