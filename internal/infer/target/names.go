package target

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/parallel"
)

// Description is what the library knows about a target that it built. A target tells
// it by embedding one, which adds nothing to the target's public methods.
type Description struct {
	// CoordinateName returns the name of the parameter behind coordinate i.
	CoordinateName func(i int) string
	// ExactGradient means that the gradient comes from automatic differentiation alone,
	// and ProperPrior that the prior has a finite integral.
	ExactGradient, ProperPrior bool
	// LogConcave, unless it is nil, reports whether the log density is proved to be concave.
	LogConcave func() bool
	// SharedAmong, unless it is nil, returns a target with t's log density and named values, bit for
	// bit, in whose evaluation the pool's idle workers take part.
	SharedAmong func(t Target, pool *parallel.Pool) Target
	// Of is the type of the target that those four hold for. A user's type that embeds
	// the target may have a density of its own.
	Of reflect.Type
}

func (d *Description) described() *Description { return d }

func describe(t Target) Description {
	if able, ok := t.(interface{ described() *Description }); ok && able.described() != nil {
		return *able.described()
	}
	return Description{}
}

// HasExactGradient reports whether no part of t's gradient was written by hand.
func HasExactGradient(t Target) bool {
	d := describe(t)
	return d.ExactGradient && d.Of == reflect.TypeOf(t)
}

// HasProperPrior reports whether t's prior is known to have a finite integral.
func HasProperPrior(t Target) bool {
	d := describe(t)
	return d.ProperPrior && d.Of == reflect.TypeOf(t)
}

// IsLogConcave reports whether t's log density is proved to be concave, so that it has one mode.
func IsLogConcave(t Target) bool {
	d := describe(t)
	return d.LogConcave != nil && d.Of == reflect.TypeOf(t) && d.LogConcave()
}

// SharedAmong returns t in a form that shares each evaluation among the pool's idle workers, or else t itself.
func SharedAmong(t Target, pool *parallel.Pool) Target {
	if d := describe(t); d.SharedAmong != nil && d.Of == reflect.TypeOf(t) {
		return d.SharedAmong(t, pool)
	}
	return t
}

// Name names coordinate i for a message: by the user's name for it, if it has one.
func (e *Evaluator) Name(i int) string {
	if name := NameAt(e.Target, make([]float64, e.Dim), i); name != "" {
		return name
	}
	return fmt.Sprintf("coordinate %d", i)
}

// NameAt returns the user's name for coordinate i, or "". Unless the target is described,
// that is a quantity which moves with the coordinate at z: the one in the same place,
// or else the first.
func NameAt(t Target, z []float64, i int) string {
	if name := describe(t).CoordinateName; name != nil {
		return name(i)
	}
	moved := slices.Clone(z)
	moved[i] += 1e-3 * (1 + math.Abs(z[i]))
	names, before, after := quantitiesAt(t, z, moved)
	moves := func(k int) bool { return math.Abs(before[k]-after[k]) > 0 }
	if i < len(names) && moves(i) {
		return names[i]
	}
	for k, name := range names {
		if moves(k) {
			return name
		}
	}
	return ""
}

// ValueAt returns the named quantity at z, or NaN if there is none.
func ValueAt(t Target, z []float64, name string) float64 {
	names, values, _ := quantitiesAt(t, z, z)
	if k := slices.Index(names, name); k >= 0 {
		return values[k]
	}
	return math.NaN()
}

// quantitiesAt returns the target's named quantities at two points, or nothing.
func quantitiesAt(t Target, first, second []float64) (names []string, atFirst, atSecond []float64) {
	namer, ok := t.(Namer)
	if !ok {
		return nil, nil, nil
	}
	if names = namer.Names(); len(names) == 0 {
		return nil, nil, nil
	}
	values := mat.NewDense(2, len(names), nil)
	if namer.Values(values, mat.NewDense(2, len(first), slices.Concat(first, second))) != nil {
		return nil, nil, nil
	}
	return names, values.RawRowView(0), values.RawRowView(1)
}
