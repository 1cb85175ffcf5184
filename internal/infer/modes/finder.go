// Package modes finds a target's modes and the normal approximation at each.
package modes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// Finder climbs a log density, and remembers the modes that it has located.
type Finder struct {
	Target *target.Evaluator
	Source target.Source
	Rand   *rand.Rand
	// Dense asks for whole covariances. Without it, time and memory are linear in
	// the dimension.
	Dense bool
	// Strict keeps a climb going until it is close to a known mode even in a diagonal frame,
	// so that a twin of the same height is never taken for it.
	Strict bool
	known  []knownMode
	pace   *parallel.Pace
}

// NewFinder returns a finder that climbs the target itself.
func NewFinder(e *target.Evaluator, rng *rand.Rand, dense bool) *Finder {
	return &Finder{Target: e, Source: e, Rand: rng, Dense: dense, pace: new(parallel.Pace)}
}

// Mode is a peak with its normal approximation.
type Mode struct {
	LogP  float64
	Guess family.Guess
	// Frame is Guess as a component, for climbing in whitened coordinates.
	Frame family.Component
	// Rising is set if the climb was still gaining when it was given up, as one down a funnel's neck is.
	Rising bool
}

// Peak is where a climb ended.
type Peak struct {
	Point []float64
	LogP  float64
	// Rising is set if it ran out of evaluations first.
	Rising bool
}

// Climb goes uphill from each row of starts, in coordinates whitened by frame, for at
// most the given number of evaluations each. The first step is at most reach long. It
// returns the ends, highest first, leaving out the climbs that could not start and
// those that reached a known mode.
func (f *Finder) Climb(frame family.Component, starts simd.Matrix, evaluations int, reach float64) ([]Peak, error) {
	groups := make([][]Peak, (starts.Rows+teamSize-1)/teamSize)
	pool := f.Target.Pool
	if f.Target.Budget.MaxEvaluations > 0 {
		// Climbs draw on the budget as they go, so they must take turns in a fixed order.
		pool = parallel.Serial
	}
	err := pool.Run(f.pace, len(groups), func(i int) (err error) {
		groups[i], err = f.climbTogether(frame, dense.Rows(starts, i*teamSize, min((i+1)*teamSize, starts.Rows)), evaluations, reach)
		return err
	})
	if err != nil {
		return nil, err
	}
	peaks := slices.Concat(groups...)
	slices.SortStableFunc(peaks, func(a, b Peak) int { return cmp.Compare(b.LogP, a.LogP) })
	return peaks, nil
}

// conditionalScale returns each coordinate's scale with the others held still,
// estimated from the size of the frame's own gradient at a few of its draws.
func conditionalScale(frame family.Component) []float64 {
	const draws = 8
	dim := len(frame.Location())
	z, grad := dense.New(draws, dim), dense.New(draws, dim)
	family.Draw(frame, z, grad, 1, 1)
	frame.Density().LogDensity(make([]float64, draws), dense.Wrap(grad), dense.Wrap(z))
	scale := make([]float64, dim)
	for i, g := range grad.Data {
		scale[i%dim] += g * g / draws
	}
	marginal := frame.Scale()
	for j, square := range scale {
		scale[j] = min(1/math.Sqrt(square), marginal[j])
	}
	return scale
}

// knownMode is a mode that has been located, with its frame's log density at the top.
type knownMode struct {
	*Mode
	logPeak float64
}

func (m *Mode) frameLogProb(point []float64) float64 {
	var logq [1]float64
	m.Frame.Density().LogDensity(logq[:], nil, dense.Wrap(dense.Of(1, len(point), point)))
	return logq[0]
}

func (f *Finder) remember(m *Mode) {
	f.known = append(f.known, knownMode{m, m.frameLogProb(m.Guess.Location)})
}

// nearby is how far below a mode's top, in nats, a climb is taken to have reached it.
const nearby = 1

func (m knownMode) levelWith(logp float64) bool { return math.Abs(logp-m.LogP) <= nearby }

// onTop reports whether a point at which m's frame has the log density logq is at m's top.
func (f *Finder) onTop(m knownMode, logq float64) bool {
	// A diagonal frame is too narrow along a ridge, and can only be roughly right.
	slack := 2.0 * nearby
	if !f.Dense {
		if slack = max(slack, float64(f.Target.Dim)); f.Strict {
			slack = min(slack, 8)
		}
	}
	return m.logPeak-logq < slack
}

// Knows reports whether p is on the top of a mode that was located before.
func (f *Finder) Knows(p Peak) bool {
	return slices.ContainsFunc(f.known, func(m knownMode) bool { return m.levelWith(p.LogP) && f.onTop(m, m.frameLogProb(p.Point)) })
}

// Locate finishes the climb that ended at p, measuring the curvature and climbing
// in its coordinates by turns, which is what copes with raw scales. It starts from
// the given scales, and returns nil if it finds no curvature or a known mode.
// The mode is that of all the rows, even if the climbs were on a minibatch.
func (f *Finder) Locate(p Peak, scale []float64) (*Mode, error) {
	var mode *Mode
	for range 6 {
		guess, err := f.Curvature(p.Point, scale)
		if err != nil {
			return nil, err
		}
		if guess == nil {
			break
		}
		var kind family.Family = family.Diagonal{}
		if f.Dense {
			kind = family.Normal{}
		}
		frame, err := target.Await(f.Target, func() (family.Component, error) { return kind.Start(f.Target.Ops, *guess) })
		if target.Interrupted(err) {
			return nil, err
		} else if err != nil {
			break
		}
		peaks, err := f.Climb(frame, dense.Of(1, len(p.Point), p.Point), 60, 10*math.Sqrt(float64(len(p.Point))))
		if err != nil || len(peaks) == 0 {
			return nil, err
		}
		gain := peaks[0].LogP - p.LogP
		p, scale, guess.Location = peaks[0], guess.Scale, peaks[0].Point
		moved, err := target.Await(f.Target, func() (family.Component, error) { return family.Widen(frame, guess.Location, 1) })
		if target.Interrupted(err) {
			return nil, err
		} else if err != nil {
			break
		}
		if mode = (&Mode{LogP: p.LogP, Guess: *guess, Frame: moved, Rising: gain >= 0.1}); !mode.Rising {
			break
		}
	}
	if mode == nil {
		return nil, nil
	}
	f.remember(mode)
	return f.onAllRows(mode)
}

// onAllRows moves a mode that was found on a minibatch to the full data's. The
// minibatch's curvature is close, so this takes few passes.
func (f *Finder) onAllRows(m *Mode) (*Mode, error) {
	if f.Source == target.Source(f.Target) {
		return m, nil
	}
	peaks, err := NewFinder(f.Target, f.Rand, false).Climb(m.Frame, dense.Of(1, f.Target.Dim, m.Guess.Location), 40, math.MaxFloat64)
	if len(peaks) == 0 {
		return m, err
	}
	moved := *m
	moved.LogP, moved.Guess.Location = peaks[0].LogP, peaks[0].Point
	moved.Frame, err = family.Widen(m.Frame, peaks[0].Point, 1)
	return &moved, err
}

// Learn makes the finder know the source's mode above c, taking c's shape for the mode's.
// It returns the log density there, or -Inf if there is no such mode.
func (f *Finder) Learn(c family.Component) (float64, error) {
	peaks, err := f.Climb(c, dense.Of(1, f.Target.Dim, c.Location()), 60, math.MaxFloat64)
	if len(peaks) == 0 {
		return math.Inf(-1), err
	}
	if frame, err := family.Widen(c, peaks[0].Point, 1); err == nil {
		f.remember(&Mode{LogP: peaks[0].LogP, Guess: family.Guess{Location: peaks[0].Point, Scale: c.Scale()}, Frame: frame})
	}
	return peaks[0].LogP, nil
}
