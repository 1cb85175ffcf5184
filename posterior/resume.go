package posterior

import (
	"context"
	"errors"
	"fmt"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/vi"
)

// ErrDifferentTarget is wrapped by the error for a target that is not the one fitted.
var ErrDifferentTarget = identity.ErrDifferent

const maxProbes = 8

// identify returns the target's saved form, with its log density at a few of the draws.
// It prefers draws at which that is known and finite.
func identify(target vi.Target, d *Draws) (*identity.Identity, error) {
	form, err := identity.FormOf(target)
	if err != nil {
		return nil, err
	}
	var rows []int
	for i := 0; i < len(d.LogP) && len(rows) < maxProbes; i++ {
		if dense.Finite(d.LogP[i]) {
			rows = append(rows, i)
		}
	}
	if rows != nil {
		return &identity.Identity{Form: form, Points: takeRows(d.Points, rows), LogP: takeItems(d.LogP, rows)}, nil
	}
	rows = sequence(min(maxProbes, d.Len()))
	id := &identity.Identity{Form: form, Points: takeRows(d.Points, rows), LogP: make([]float64, len(rows))}
	return id, target.LogDensity(id.LogP, nil, id.Points)
}

// Resume checks the target with [Posterior.CheckTarget], and continues boosting from
// this fit. The settings may be nil, and their MaxComponents counts the components
// that the fit already has. Pass the result and the target to [New] for the new posterior.
func (p *Posterior) Resume(ctx context.Context, target vi.Target, settings *boost.Settings) (*boost.Result, error) {
	target, err := p.match(target)
	if err != nil {
		return nil, err
	}
	var resumed boost.Settings
	if settings != nil {
		resumed = *settings
	}
	resumed.Resume = p.Result()
	result, err := boost.Fit(ctx, target, &resumed)
	if err == nil {
		identity.Set(result, identity.Of(&p.result))
	}
	return result, err
}

// CheckTarget returns an error that wraps [ErrDifferentTarget] unless target has the
// dimension and names of the one fitted, and its log density at a few stored points.
//
// A regression of package glm is first given the coordinates and default priors that
// the fit was made with, which are not always those of a new fit.
func (p *Posterior) CheckTarget(target vi.Target) error {
	_, err := p.match(target)
	return err
}

// match returns the target as it was fitted.
func (p *Posterior) match(target vi.Target) (vi.Target, error) {
	if target == nil {
		return nil, errors.New("posterior: the target is nil")
	}
	if target.Dim() != p.Mixture().Dim() {
		return nil, fmt.Errorf("%w: it has %d dimensions, not %d", ErrDifferentTarget, target.Dim(), p.Mixture().Dim())
	}
	names := scaleOf(target).names
	if len(names) != len(p.names) {
		return nil, fmt.Errorf("%w: it names %d quantities, not %d", ErrDifferentTarget, len(names), len(p.names))
	}
	for j, name := range names {
		if name != p.names[j] {
			return nil, fmt.Errorf("%w: it has %q in place of %q", ErrDifferentTarget, name, p.names[j])
		}
	}
	return identity.Of(&p.result).Match(target)
}
