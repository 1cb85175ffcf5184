// Package identity ties a fit to the target that it is a fit of.
//
// A mixture means something only in its target's coordinates, and a library model
// may choose those, and its default priors, by code that changes between releases. So
// a saved fit holds the target's own description of itself, its saved form, beside a
// few values of its log density. To resume, the target rebuilds itself from the form,
// and is checked against the values.
//
// Public types take part by embedding [Hook] or [Holder] under an unexported alias.
// Neither has anything exported, so users see nothing of this.
package identity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Target is vi.Target.
type Target interface {
	Dim() int
	LogDensity(logp []float64, grad, z *mat.Dense) error
}

var (
	// ErrDifferent is posterior.ErrDifferentTarget.
	ErrDifferent = errors.New("posterior: the target is not the one that was fitted")
	// ErrOtherDensity is the [ErrDifferent] of a target that has the right dimension.
	ErrOtherDensity = fmt.Errorf("%w: its log density at a stored point", ErrDifferent)
)

// Version1 returns the form that stands for a target of a version 1 file, which holds
// none: the target as the first release built it.
func Version1() json.RawMessage { return json.RawMessage(`{"kind":"version-1"}`) }

// Restorer is a target's side of saving and resuming. Its type must be comparable.
type Restorer interface {
	// Form returns the saved form: a JSON object with a member "kind".
	Form() (json.RawMessage, error)
	// Restore returns the target, on its present data, as the form describes it. It returns
	// only one that check accepts, or else check's error. The form may be another kind of target's.
	Restore(form json.RawMessage, check func(Target) error) (Target, error)
}

// Hook gives the target that embeds it a [Restorer].
type Hook struct{ r Restorer }

// NewHook returns the hook to r.
func NewHook(r Restorer) Hook { return Hook{r} }

func (h Hook) restorer() Restorer { return h.r }

func restorerOf(target Target) Restorer {
	if hooked, ok := target.(interface{ restorer() Restorer }); ok {
		return hooked.restorer()
	}
	return nil
}

// FormOf returns the target's saved form, or nil if it has no [Hook].
func FormOf(target Target) (json.RawMessage, error) {
	if r := restorerOf(target); r != nil {
		return r.Form()
	}
	return nil, nil
}

// Identity describes the target of one fit. It is immutable.
type Identity struct {
	// Form is the target's saved form, if it has one.
	Form json.RawMessage
	// LogP is the target's log density at each row of Points.
	Points *mat.Dense
	LogP   []float64
}

// Match returns the target as it was fitted, which is target itself unless it has to be
// restored. The error wraps [ErrDifferent] if that does not have the fitted density.
func (id *Identity) Match(target Target) (Target, error) {
	r := restorerOf(target)
	if r == nil || id.Form == nil {
		return target, id.check(target)
	}
	// A user's type may embed the model that answers, and add to its density.
	outermost := func(t Target) Target {
		if restorerOf(t) == r {
			return target
		}
		return t
	}
	restored, err := r.Restore(id.Form, func(t Target) error { return id.check(outermost(t)) })
	return outermost(restored), err
}

func (id *Identity) check(target Target) error {
	if _, dim := id.Points.Dims(); target.Dim() != dim {
		return fmt.Errorf("%w: it has %d dimensions, not %d", ErrDifferent, target.Dim(), dim)
	}
	logp, err := id.evaluate(target, 1)
	if err != nil {
		return err
	}
	// Another machine or backend rounds in another way. The first release's own error
	// reached 1e-4, with counts above 1e8.
	allowance := 1e-6
	if bytes.Equal(id.Form, Version1()) {
		allowance = 1e-3
	}
	if id.firstDifference(logp, allowance) < 0 {
		return nil
	}
	noise, err := id.roundingNoise(target, logp)
	if err != nil {
		return err
	}
	const most = 0.01 // a change of this much in a log density moves no estimate
	if i := id.firstDifference(logp, allowance+min(4*noise, most)); i >= 0 {
		return fmt.Errorf("%w is %v, not %v; have the data or the priors changed?", ErrOtherDensity, logp[i], id.LogP[i])
	}
	return nil
}

// evaluate returns the log density at the points, each multiplied by factor.
func (id *Identity) evaluate(target Target, factor float64) ([]float64, error) {
	var points mat.Dense
	points.Scale(factor, id.Points)
	logp := make([]float64, len(id.LogP))
	if err := target.LogDensity(logp, nil, &points); err != nil {
		return nil, fmt.Errorf("posterior: evaluating the target: %w", err)
	}
	return logp, nil
}

// roundingNoise measures the error of a log density whose terms nearly cancel, as with
// collinear columns. Over a tiny step, a second difference holds nothing else.
func (id *Identity) roundingNoise(target Target, logp []float64) (noise float64, err error) {
	const step = 0x1p-36
	above, errAbove := id.evaluate(target, 1+step)
	below, errBelow := id.evaluate(target, 1-step)
	if err := cmp.Or(errAbove, errBelow); err != nil {
		return 0, err
	}
	for i, middle := range logp {
		if d := math.Abs((above[i] - middle) + (below[i] - middle)); d > noise && !math.IsInf(d, 0) {
			noise = d
		}
	}
	return noise, nil
}

// firstDifference returns the first point whose log density is not the stored one, or -1.
func (id *Identity) firstDifference(logp []float64, allowance float64) int {
	for i, was := range id.LogP {
		if !sameLogDensity(logp[i], was, allowance) {
			return i
		}
	}
	return -1
}

func sameLogDensity(now, was, allowance float64) bool {
	if !dense.Finite(was) {
		return !dense.Finite(now)
	}
	return math.Abs(now-was) <= allowance+1e-10*math.Abs(was)
}

// Holder lets the result that embeds it carry an [Identity].
type Holder struct{ id *Identity }

func (h *Holder) holder() *Holder { return h }

// Result is a pointer to a struct that embeds a [Holder]: a *boost.Result.
type Result interface{ holder() *Holder }

// Of returns the identity that r carries. It is nil for a new fit, whose coordinates are
// those of the target that it was given.
func Of(r Result) *Identity { return r.holder().id }

// Set makes r carry id.
func Set(r Result, id *Identity) { r.holder().id = id }

// Resolve returns the target in whose coordinates r's mixture lies, given the one that its
// user holds. A new fit's, and any that has no [Hook], is returned as it is, unchecked.
func Resolve(r Result, target Target) (Target, error) {
	if id := Of(r); id != nil && id.Form != nil && restorerOf(target) != nil {
		return id.Match(target)
	}
	return target, nil
}
