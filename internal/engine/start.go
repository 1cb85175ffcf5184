package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// First fits one component. If a budget or a cancellation cuts it short, it returns
// the best so far along with that error.
func (e *Engine) First() (Mix, error) {
	plain := family.Guess{Location: make([]float64, e.Dim), Scale: e.scale}
	if len(e.options.Starts) > 0 {
		plain.Location = slices.Clone(e.options.Starts[0])
	}
	best, err := e.first(&plain)
	if err = e.vet(best, err); err != nil && !eval.Interrupted(err) {
		return Mix{}, err
	}
	if best.component == nil {
		var refusal error
		if best.component, refusal = e.Family.Start(e.Ops, plain); refusal != nil {
			return Mix{}, refusal
		}
	}
	return e.Single(best.component), err
}

// first tries the normal approximation at each mode near the starting points, and
// the plain guess, since a funnel has no useful mode. It keeps plain up to date as
// the thing to fall back on.
func (e *Engine) first(plain *family.Guess) (settled, error) {
	if e.batchRows > 0 {
		e.Finder.Source = e.NewMinibatch(e.batchRows, e.Rand)
	}
	starts, err := e.startingPoints()
	if err != nil {
		return settled{}, err
	}
	plain.Location = slices.Clone(dense.Row(starts, 0))
	naive, err := e.Family.Start(e.Ops, *plain)
	if err != nil {
		return settled{}, err
	}
	var guesses []family.Guess
	err = e.modesNear(starts)
	for _, m := range e.Spare {
		guesses = append(guesses, m.Guess)
		*plain = e.Spare[0].Guess
	}
	if err != nil {
		return settled{}, err
	}
	ranked, err := e.rank(e.Family, guesses)
	if err != nil {
		return settled{}, err
	}
	best := settled{score: Score{Mean: math.Inf(-1)}}
	if len(ranked) > 0 {
		if best, err = e.settle(ranked[0].component, 1); err != nil {
			return best, err
		}
	}
	// A mode that was nearly right from the start needs no rival.
	if !best.converged || best.gain > 1+float64(e.Dim)/4 || best.score.Valid < 1 {
		other, err := e.settle(naive, 1)
		if errors.As(err, new(improperError)) && other.score.Mean < best.score.Mean {
			// The rival strayed, but to no better ELBO, which says nothing of the target.
			err = nil
		}
		if other.score.Mean > best.score.Mean || best.component == nil {
			best = other
		}
		if err != nil {
			return best, err
		}
	}
	if best.score.Valid == 0 {
		return best, errors.New("the target cannot be evaluated around any starting point: " + e.Explain(best.component.Location()))
	}
	if e.options.Exact == 0 && !e.Exact(best.score) && e.Dim <= 32 && !e.Tall() {
		if best, err = e.tryWider(best); err != nil {
			return best, err
		}
	}
	if e.batchRows > 0 {
		if err := e.searchNear(best.component); err != nil {
			return best, err
		}
	}
	return e.enrich(best)
}

// tryWider looks for an optimum that spans several modes, which steps from one of
// them cannot reach. It matters only where no later component can make up for it.
func (e *Engine) tryWider(narrow settled) (settled, error) {
	c, err := family.Widen(narrow.component, narrow.component.Location(), 3)
	if err != nil {
		return narrow, nil
	}
	wide, err := e.settle(c, 1+8/e.Dim)
	for _, s := range []*settled{&narrow, &wide} {
		if err == nil {
			var score Score
			if score, err = e.Measure(s.component, Objective{Reference: e.Single(s.component).Density}, 256); err == nil {
				s.score = score
			}
		}
	}
	if err == nil && wide.score.Mean > narrow.score.Mean {
		return wide, nil
	}
	return narrow, err
}

// startingPoints returns the user's points and a few random ones, all usable.
func (e *Engine) startingPoints() (simd.Matrix, error) {
	const attempts = 25
	given := len(e.options.Starts)
	n := max(given+1, 4)
	if e.Dim > everFull {
		n = max(given, 2)
	}
	z, grad, logp := dense.New(n, e.Dim), simd.Matrix{}, make([]float64, n)
	if e.HasGradient {
		grad = dense.New(n, e.Dim)
	}
	var usable, firstTried []float64
	for attempt := 0; attempt < attempts && len(usable) == 0; attempt++ {
		for i := range n {
			radius := 2.0
			if attempt > 0 {
				radius = math.Pow(10, 5*e.Rand.Float64()-2)
			}
			// Later attempts include points of one sign, for a support that lies there.
			e.NearStart(dense.Row(z, i), radius, attempt > 0 && i%2 == 1)
		}
		if attempt == 0 {
			clear(dense.Row(z, 0))
			copy(z.Data, slices.Concat(e.options.Starts...))
			firstTried = slices.Clone(dense.Row(z, 0))
		}
		if err := e.Allow(n); err != nil {
			return z, err
		}
		if err := e.Finder.Source.Eval(logp, grad, z); err != nil {
			return z, err
		}
		for i, v := range logp {
			if dense.Finite(v) {
				usable = append(usable, dense.Row(z, i)...)
			}
		}
	}
	if len(usable) == 0 {
		return z, fmt.Errorf("the target is not usable at any of %d starting points: %s; check the density, constrain its parameters, or set Starts",
			attempts*n, e.Explain(firstTried))
	}
	return dense.Of(len(usable)/e.Dim, e.Dim, usable), nil
}

// NearStart sets point at random, within radius scales of the origin or one of the
// user's starting points, and above it in every coordinate if asked.
func (e *Engine) NearStart(point []float64, radius float64, above bool) {
	clear(point)
	if starts := e.options.Starts; len(starts) > 0 {
		copy(point, starts[e.Rand.IntN(len(starts))])
	}
	for j, s := range e.scale {
		u := e.Rand.Float64()
		if !above {
			u = 2*u - 1
		}
		point[j] += radius * s * u
	}
}

// modesNear sets Spare to the modes that the starting points lead to.
func (e *Engine) modesNear(starts simd.Matrix) error {
	frame, err := family.Diagonal{}.Start(e.Ops, family.Guess{Location: dense.Row(starts, 0), Scale: e.scale})
	if err != nil {
		return err
	}
	peaks, err := e.Finder.Climb(frame, starts, 40, 1)
	if len(peaks) == 0 {
		return err
	}
	top, err := e.Locate(peaks[0], e.scale)
	if top == nil {
		return err
	}
	e.Spare = append(e.Spare, top)
	if len(peaks) == 1 || e.Tall() && len(e.options.Starts) == 0 {
		// On tall data, random starts are not worth following one by one.
		return nil
	}
	// In the first mode's coordinates, the other climbs soon show whether they end there too.
	rest := dense.New(len(peaks)-1, e.Dim)
	for i, p := range peaks[1:] {
		copy(dense.Row(rest, i), p.Point)
	}
	if peaks, err = e.Finder.Climb(top.Frame, rest, 60, 10*math.Sqrt(float64(e.Dim))); err != nil {
		return err
	}
	for _, p := range peaks {
		if e.Finder.Knows(p) || p.LogP < top.LogP-20-3*float64(e.Dim) && len(e.Spare) > 1 {
			continue
		}
		m, err := e.Locate(p, top.Guess.Scale)
		if err != nil {
			return err
		}
		if m != nil {
			e.Spare = append(e.Spare, m)
		}
	}
	return nil
}

// Locate returns the full data's mode above a peak, or nil if it has none or a known one.
func (e *Engine) Locate(p modes.Peak, scale []float64) (*modes.Mode, error) {
	m, err := e.Finder.Locate(p, scale)
	if m == nil {
		return nil, err
	}
	return e.onAllRows(m)
}

// rank returns the guesses as components of f, the highest ELBO first.
func (e *Engine) rank(f family.Family, guesses []family.Guess) ([]settled, error) {
	var ranked []settled
	for _, g := range guesses {
		c, err := f.Start(e.Ops, g)
		if err != nil {
			continue
		}
		var score Score
		if len(guesses) > 1 {
			if score, err = e.ELBO(c); err != nil {
				return nil, err
			}
		}
		ranked = append(ranked, settled{component: c, score: score})
	}
	slices.SortStableFunc(ranked, func(a, b settled) int { return cmp.Compare(b.score.Mean, a.score.Mean) })
	return ranked, nil
}
