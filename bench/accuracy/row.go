package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

// row is one target under one setting, with bars on -ELBO for the median seed and,
// unless worstBar is zero, the worst.
type row struct {
	name          string
	target        func(seed uint64) vi.Target
	settings      boost.Settings
	bar, worstBar float64
	seeds         int
	isSlow        bool
}

func (r row) with(label string, s boost.Settings) row {
	r.name, r.settings = r.name+", "+label, s
	return r
}

func (r row) slow() row {
	r.isSlow = true
	return r
}

func (r row) fromValues() row {
	target := r.target
	r.name, r.target = r.name+", values only", func(seed uint64) vi.Target { return valuesOnly{target(seed)} }
	return r
}

// valuesOnly hides a target's gradient.
type valuesOnly struct{ vi.Target }

func (v valuesOnly) LogDensity(logp []float64, grad, z *mat.Dense) error {
	if grad != nil {
		return vi.ErrNoGradient
	}
	return v.Target.LogDensity(logp, nil, z)
}

// outcome holds one value for each seed.
type outcome struct {
	loss, components, gradients, values, seconds []float64
	grades                                       map[vi.Grade]int
}

func (r row) run(s boost.Settings, seeds int) (outcome, error) {
	out := outcome{grades: map[vi.Grade]int{}}
	for seed := range uint64(seeds) {
		s.Seed, s.Workers = seed+1, 1
		target := r.target(s.Seed)
		result, err := boost.Fit(context.Background(), target, &s)
		if err != nil {
			return out, fmt.Errorf("%s, seed %d: %w", r.name, s.Seed, err)
		}
		loss, err := negativeELBO(target, result.Mixture, s.Seed)
		if err != nil {
			return out, err
		}
		out.loss = append(out.loss, loss)
		out.components = append(out.components, float64(result.Mixture.Len()))
		out.gradients = append(out.gradients, float64(result.Counts.Gradients))
		out.values = append(out.values, float64(result.Counts.Values))
		out.seconds = append(out.seconds, result.Elapsed.Seconds())
		out.grades[result.Verdict.Grade]++
	}
	return out, nil
}

// negativeELBO scores q on fresh draws, apart from anything that the fit reports.
func negativeELBO(target vi.Target, q *mixture.Mixture, seed uint64) (float64, error) {
	const batch = 1000
	batches := min(max(2000/q.Dim(), 2), 50)
	z, logp, src := mat.NewDense(batch, q.Dim(), nil), make([]float64, batch), rand.NewPCG(seed, 99)
	sum := 0.0
	for range batches {
		q.Sample(z, src)
		if err := target.LogDensity(logp, nil, z); err != nil {
			return 0, err
		}
		sum += floats.Sum(q.LogProbs(nil, z)) - floats.Sum(logp)
	}
	return sum / float64(batch*batches), nil
}

func middle(x []float64) float64 {
	x = slices.Sorted(slices.Values(x))
	return (x[(len(x)-1)/2] + x[len(x)/2]) / 2
}

func (o outcome) verdicts() string {
	var parts []string
	for _, g := range []vi.Grade{vi.Good, vi.Fair, vi.Unverified, vi.Poor} {
		if n := o.grades[g]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, g))
		}
	}
	return strings.Join(parts, ", ")
}

func nats(v float64) string {
	if math.Abs(v) < 5e-5 {
		v = 0
	}
	if math.Abs(v) < 1 {
		return fmt.Sprintf("%.4f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

func mark(met bool) string {
	if met {
		return ""
	}
	return " MISSED"
}

// table is a set of rows, with or without one-component VI and the published algorithm beside them.
type table struct {
	title, measure string
	rows           []row
	withRivals     bool
}

// print runs the rows that the options select, and returns how many there were.
func (t table) print(w io.Writer, o options) (ok bool, count int, err error) {
	ok = true
	for _, r := range t.rows {
		if !strings.Contains(r.name, o.only) || r.isSlow && o.quick {
			continue
		}
		if count++; count == 1 {
			header := "| Target | " + t.measure + " | Worst | Bar | Components | Gradients | Values | Seconds | Verdicts |"
			if t.withRivals {
				header += " One component | Published |"
			}
			fmt.Fprintf(w, "## %s\n\n%s\n|%s\n", t.title, header, strings.Repeat("---|", strings.Count(header, "|")-1))
		}
		seeds := o.seedsOr(5)
		if r.seeds > 0 {
			seeds = o.seedsOr(r.seeds)
		}
		out, err := r.run(r.settings, seeds)
		if err != nil {
			return false, count, err
		}
		met := middle(out.loss) <= r.bar && (r.worstBar == 0 || slices.Max(out.loss) <= r.worstBar)
		ok = ok && met
		fmt.Fprintf(w, "| %s | %s | %s | %g%s | %.0f | %.0f | %.0f | %.3f | %s |", r.name, nats(middle(out.loss)), nats(slices.Max(out.loss)),
			r.bar, mark(met), middle(out.components), middle(out.gradients), middle(out.values), middle(out.seconds), out.verdicts())
		if t.withRivals {
			for _, rival := range []boost.Settings{{MaxComponents: 1, Family: vi.Normal()}, {Published: new(boost.Published)}} {
				if out, err = r.run(rival, seeds); err != nil {
					return false, count, err
				}
				fmt.Fprintf(w, " %s |", nats(middle(out.loss)))
			}
		}
		fmt.Fprintln(w)
	}
	if count > 0 {
		fmt.Fprintln(w)
	}
	return ok, count, nil
}
