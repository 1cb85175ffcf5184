// Package coords finds conditional coordinates for a target, from its gradients alone.
//
// In a hierarchical posterior, many effects are nearly normal once a few scales are known.
// [Find] probes the Hessian's pattern, picks the scales, and climbs to the mode of their
// marginal density, which cannot collapse as the joint mode does. [Structure.Build] then
// makes exact Laplace approximations of the effects at a few dozen values of the scales,
// and fits a transport.Map to them. What is left to approximate is [Scales], a target
// of a few dimensions.
package coords

import (
	"math"
	"math/rand/v2"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/mixture"
)

// Coordinates are a map, with what is known of the target in it.
type Coordinates struct {
	Map *transport.Map
	// Scales approximates the scales' marginal density, if only roughly.
	Scales *mixture.Mixture
	// Misfit is the Fisher divergence of the effects given the scales from a standard normal.
	Misfit float64
	// Patchy is set if the map fails in places that have mass. Importance weights would not see that mass.
	Patchy bool
	// HasShoulders is set if some of the scales are effects that have a shoulder.
	HasShoulders bool
}

// mostLost is the share of the test draws at which a map may fail. They favour the tails.
const mostLost = 0.02

// Resume returns the coordinates of an earlier fit of t.
func Resume(t *target.Evaluator, m *transport.Map, scales *mixture.Mixture) (*Coordinates, error) {
	rng := rand.New(rand.NewPCG(1, 1))
	r, err := measure(NewWorking(t, m), rng, func(theta []float64) { scales.Sampler(rng).Rand(theta) }, 2)
	if target.Interrupted(err) {
		err = nil
	}
	return &Coordinates{Map: m, Scales: scales, Misfit: r.misfit, Patchy: r.lost > mostLost}, err
}

// Build returns coordinates for the target, or nil if the scales' density does not fall away.
func (s *Structure) Build(rng *rand.Rand) (*Coordinates, error) {
	const mostPasses = 4
	m, mode := s.marginal, s.mode
	var built *Coordinates
	var shape transport.Shape
	for range mostPasses {
		p, visited, err := m.survey(mode)
		if visited == nil {
			return built, err
		}
		best, left, err := (&design{m, visited}).bestMap(rng, p, shape)
		// A tilt that was mostly noise can lead down a neck, where no map holds.
		if best == nil || built != nil && !(left.misfit < 2*built.Misfit+1) {
			return built, err
		}
		scales, err := p.mixture()
		if err != nil {
			return built, nil
		}
		built = &Coordinates{Map: best, Scales: scales, Misfit: left.misfit, Patchy: left.lost > mostLost}
		// Small errors of the Laplace approximation add up over many effects, and can put its
		// mode many sds from the true one. The true slope there says how to tilt it.
		biased := false
		for k, slope := range left.slope {
			if m.curved && math.Abs(slope) > max(1/m.width[k], 3*left.slopeStdErr[k]) {
				m.tilt[k], biased = m.tilt[k]+slope, true
			}
		}
		if !biased {
			break
		}
		// Until it settles, the mass may lie beyond the tables.
		built.Patchy = true
		if mode, err = m.climb(mode.point); mode == nil || err != nil {
			return built, err
		}
		shape = best.Parameters().Shape
	}
	return built, nil
}

// bestMap fits maps of higher and higher degree, for as long as that pays, and returns the
// best with its residuals. Where the effects are not normal it bends them, from the given shape.
func (d *design) bestMap(rng *rand.Rand, p profile, shape transport.Shape) (best *transport.Map, left residuals, err error) {
	const worthwhile, mostDegree = 0.8, 6
	// Errors in the tails are what spoils importance weights, so a small factor is fitted more closely than it seems to need.
	closeEnough := min(max(1e-5*float64(len(d.structure.Index)+d.t.Dim), 0.005), 0.05)
	limits, surveyed, failures, tried := d.t.Plan.Hierarchy, len(d.points), 0, 0
	// floor is the misfit at the mode of the scales, which no table can lessen.
	floor := 0.0
	left.misfit = math.Inf(1)
	for degree := 1; degree <= mostDegree && (left.misfit > closeEnough+1.3*floor || left.lost > 0) && (failures < 2 || left.lost > mostLost); degree++ {
		features := p.features().WithDegree(degree, degree)
		for mixed := min(degree-1, 2); mixed > 0 && features.Len() > limits.MostFeatures; mixed-- {
			features = features.WithDegree(degree, mixed)
		}
		points := surveyed + 2*(features.Len()-1-2*len(d.scales))
		if features.Len() <= tried || best != nil && points*(len(d.structure.Index)+d.t.Dim) > limits.MostNumbers {
			break
		}
		tried = features.Len()
		if err := d.grow(rng, p, points); err != nil {
			return nil, left, err
		}
		m, err := d.fit(features, p.necks())
		if err != nil {
			break // the design overflowed
		}
		m, r, err := d.bend(rng, p, m.WithShape(shape))
		if err != nil {
			return nil, left, err
		}
		if !(r.misfit < worthwhile*left.misfit || r.lost < worthwhile*left.lost) {
			failures++
		}
		if r.misfit+r.lost < 0.95*left.misfit+left.lost {
			best, left, shape = m, r, m.Parameters().Shape
		}
		if d.curved && best == m {
			atMode, err := measure(NewWorking(d.t, m), rng, func(theta []float64) { copy(theta, features.Centre) }, 1)
			if floor = atMode.misfit; err != nil {
				return nil, left, err
			}
		}
	}
	return best, left, nil
}

// bend improves m's shape until its misfit stops falling, if the effects are not normal.
func (d *design) bend(rng *rand.Rand, p profile, m *transport.Map) (*transport.Map, residuals, error) {
	const mostSteps, closeEnough, noisy = 8, 0.02, 1
	draw := func(theta []float64) { p.drawWithNecks(theta, rng, 1.1) }
	batches := 4 + len(d.scales)/2
	r, err := measure(NewWorking(d.t, m), rng, draw, batches)
	for step := 0; err == nil && d.curved && step < mostSteps && r.misfit > closeEnough && dense.Finite(r.misfit); step++ {
		bent, before := m.WithShape(r.improved(m.Parameters().Shape)), r.misfit
		after, err := measure(NewWorking(d.t, bent), rng, draw, batches)
		if err != nil {
			return nil, r, err
		}
		if after.misfit < before*1.1 {
			m, r = bent, after
		}
		if !(after.misfit < 0.85*before) {
			break
		}
	}
	if err == nil && d.curved && r.misfit > noisy && dense.Finite(r.misfit) && d.t.Plan.Hierarchy.PolishBends {
		// Nearly half of what is left is the noise of the last step.
		if r, err = measure(NewWorking(d.t, m), rng, draw, 4*batches); err == nil {
			m = m.WithShape(r.improved(m.Parameters().Shape))
			r, err = measure(NewWorking(d.t, m), rng, draw, batches)
		}
	}
	return m, r, err
}
