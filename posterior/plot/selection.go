package plot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/posterior"
)

var errNoPosterior = errors.New("plot: the posterior is nil")

// choose returns the columns of up to limit of the named quantities, and a sentence
// that says so if there were more.
func choose(p *posterior.Posterior, names []string, limit int) (columns []int, omission string, err error) {
	if p == nil {
		return nil, "", errNoPosterior
	}
	all := p.Names()
	chosen := make([]bool, len(all))
	add := func(matches func(string) bool) (found bool) {
		for j, name := range all {
			if matches(name) {
				if found = true; !chosen[j] {
					columns, chosen[j] = append(columns, j), true
				}
			}
		}
		return found
	}
	if len(names) == 0 {
		add(func(string) bool { return true })
	}
	for _, name := range names {
		if !add(func(s string) bool { return s == name }) && !add(func(s string) bool { return strings.HasPrefix(s, name+"[") }) {
			return nil, "", fmt.Errorf("plot: no quantity is named %q; the names are %s", name, shorten(strings.Join(all, ", "), 200))
		}
	}
	if len(columns) > limit {
		return columns[:limit], fmt.Sprintf(" The first %d of %d quantities; name others to see them.", limit, len(columns)), nil
	}
	return columns, "", nil
}

// sample is the posterior's draws, grouped by component.
type sample struct {
	draws *posterior.Draws
	// weights sum to 1.
	weights []float64
	// groups lists each component's rows of positive weight.
	groups [][]int
}

// newSample fills in the groups only if byComponent.
func newSample(p *posterior.Posterior, byComponent bool) *sample {
	s := &sample{draws: p.Draws(), groups: make([][]int, p.Mixture().Len())}
	if s.weights = s.draws.Weights; s.weights == nil {
		s.weights = slices.Repeat([]float64{1 / float64(s.draws.Len())}, s.draws.Len())
	}
	if !byComponent {
		return s
	}
	for i, k := range p.DrawComponents() {
		if s.weights[i] > 0 {
			s.groups[k] = append(s.groups[k], i)
		}
	}
	return s
}

// quantity is one column of the draws, with the range that shows it best.
type quantity struct {
	name   string
	values []float64
	view   span
	// problem says why there is no density to draw, if there is none.
	problem string
}

func (s *sample) quantity(column int) quantity {
	q := quantity{name: shorten(s.draws.Names[column], 32), values: mat.Col(nil, column, s.draws.Values)}
	alone := posterior.Draws{Names: []string{""}, Values: mat.NewDense(len(q.values), 1, q.values), Weights: s.weights}
	at := alone.Summary(0, 0.02, 0.98, 1).Estimates[0].Quantiles
	// The view leaves out the far tails, which would squeeze the bulk to a spike.
	reach := 0.35 * (at[2] - at[1])
	low, high := at[1]-reach, at[2]+reach
	// It ends at the last draw only where draws crowd against it, since smoothing takes its edge for a bound.
	if reach == 0 || !(at[1]-at[0] > reach/2) {
		low = at[0]
	}
	if reach == 0 || !(at[3]-at[2] > reach/2) {
		high = at[3]
	}
	q.view = spanOf(0, low, high)
	switch {
	case !drawable(low) || !drawable(high):
		q.problem = "not finite"
	case q.view.low != low || q.view.high != high:
		q.problem = fmt.Sprintf("constant at %.6g", low)
	}
	return q
}
