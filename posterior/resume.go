package posterior

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

// ErrDifferentTarget is wrapped by the error for a target that is not the one fitted.
var ErrDifferentTarget = errors.New("posterior: the target is not the one that was fitted")

// probes are a few points with the target's log density there, its fingerprint.
type probes struct {
	points *mat.Dense
	logp   []float64
}

const maxProbes = 8

// newProbes prefers draws at which the log density is known and finite.
func newProbes(d *Draws, target vi.Target) (probes, error) {
	var rows []int
	for i := 0; i < len(d.LogP) && len(rows) < maxProbes; i++ {
		if d.LogP[i]-d.LogP[i] == 0 {
			rows = append(rows, i)
		}
	}
	if rows != nil {
		return probes{takeRows(d.Points, rows), takeItems(d.LogP, rows)}, nil
	}
	rows = sequence(min(maxProbes, d.Len()))
	p := probes{takeRows(d.Points, rows), make([]float64, len(rows))}
	return p, target.LogDensity(p.logp, nil, p.points)
}

// Resume checks the target with [Posterior.CheckTarget], and continues boosting from
// this fit. The settings may be nil, and their MaxComponents counts the components
// that the fit already has. Pass the result to [New] for the new posterior.
func (p *Posterior) Resume(ctx context.Context, target vi.Target, settings *boost.Settings) (*boost.Result, error) {
	if err := p.CheckTarget(target); err != nil {
		return nil, err
	}
	var resumed boost.Settings
	if settings != nil {
		resumed = *settings
	}
	resumed.Resume = p.Result()
	return boost.Fit(ctx, target, &resumed)
}

// CheckTarget returns an error that wraps [ErrDifferentTarget] unless target has the
// dimension and names of the one fitted, and its log density at a few stored points.
func (p *Posterior) CheckTarget(target vi.Target) error {
	if target == nil {
		return errors.New("posterior: the target is nil")
	}
	if target.Dim() != p.Mixture().Dim() {
		return fmt.Errorf("%w: it has %d dimensions, not %d", ErrDifferentTarget, target.Dim(), p.Mixture().Dim())
	}
	names := scaleOf(target).names
	if len(names) != len(p.names) {
		return fmt.Errorf("%w: it names %d quantities, not %d", ErrDifferentTarget, len(names), len(p.names))
	}
	for j, name := range names {
		if name != p.names[j] {
			return fmt.Errorf("%w: it has %q in place of %q", ErrDifferentTarget, name, p.names[j])
		}
	}
	logp := make([]float64, len(p.probes.logp))
	if err := target.LogDensity(logp, nil, p.probes.points); err != nil {
		return fmt.Errorf("posterior: evaluating the target: %w", err)
	}
	for i, was := range p.probes.logp {
		if !sameLogDensity(logp[i], was) {
			return fmt.Errorf("%w: its log density at a stored point is %v, not %v; have the data or the priors changed?", ErrDifferentTarget, logp[i], was)
		}
	}
	return nil
}

// sameLogDensity allows for the rounding of another machine or backend.
func sameLogDensity(now, was float64) bool {
	if was-was != 0 {
		return now-now != 0
	}
	return math.Abs(now-was) <= 1e-6+1e-10*math.Abs(was)
}
