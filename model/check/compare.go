package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Difference returns r's ELPD less that of another model of the same observations,
// with the standard error of the paired difference.
func (r *LOOResult) Difference(other *LOOResult) (difference, stdErr float64, err error) {
	if len(r.Pointwise) != len(other.Pointwise) {
		return 0, 0, fmt.Errorf("check: one model has %d observations and the other %d", len(r.Pointwise), len(other.Pointwise))
	}
	for i := range r.Pointwise {
		if a, b := frequency(r.Frequencies, i), frequency(other.Frequencies, i); a != b {
			return 0, 0, fmt.Errorf("check: observation %d has the frequency %g in one model and %g in the other", i, a, b)
		}
	}
	difference, stdErr = total(floats.SubTo(make([]float64, len(r.Pointwise)), r.Pointwise, other.Pointwise), r.Frequencies)
	return difference, stdErr, nil
}

// Comparison is one model's place among those given to [Compare].
type Comparison struct {
	// Index is the model's position among the arguments.
	Index int
	// Difference is its ELPD less the best model's, and StdErr the standard error of that.
	// A difference within about twice its error, or under 4, does not tell models apart.
	Difference, StdErr float64
}

// Compare ranks models by their ELPD, the best first. They must be models of the same
// observations, in the same order and on the same scale: a model of log y cannot be
// compared with one of y. Only their number and frequencies can be checked here.
func Compare(results ...*LOOResult) ([]Comparison, error) {
	if len(results) == 0 || slices.Contains(results, nil) {
		return nil, errors.New("check: a comparison needs results, none of them nil")
	}
	ranking := make([]Comparison, len(results))
	for k := range ranking {
		ranking[k].Index = k
	}
	slices.SortStableFunc(ranking, func(a, b Comparison) int { return cmp.Compare(results[b.Index].ELPD, results[a.Index].ELPD) })
	for k := 1; k < len(ranking); k++ {
		c := &ranking[k]
		var err error
		if c.Difference, c.StdErr, err = results[c.Index].Difference(results[ranking[0].Index]); err != nil {
			return nil, err
		}
	}
	return ranking, nil
}
