package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// tolerated is the error, in sds, up to which a fit counts as accurate.
const tolerated = 0.1

// budgets run from starved to ample.
var budgets = []boost.Settings{
	{MaxEvaluations: 1000}, {MaxEvaluations: 10_000}, {MaxComponents: 1}, {MaxComponents: 2},
	{MaxComponents: 4}, {MaxComponents: 8}, {MaxComponents: 16}, {},
}

var quantileLevels = []float64{0.05, 0.25, 0.5, 0.75, 0.95}

// tally counts fits. Those that lost a mode are left out of the other counts.
type tally struct {
	fits, lost, lostTrusted  int
	trusted, falselyTrusted  int
	accurate, falselyDoubted int
}

func (t tally) print(w io.Writer, name string) {
	fmt.Fprintf(w, "| %s | %d | %d of %d | %d of %d | %d of %d |\n", name, t.fits,
		t.falselyTrusted, t.trusted, t.falselyDoubted, t.accurate, t.lostTrusted, t.lost)
}

func (t *tally) add(trusted, lost, accurate, mixtureWrong bool) {
	count := func(n *int, when bool) {
		if when {
			*n++
		}
	}
	t.fits++
	count(&t.lost, lost)
	count(&t.lostTrusted, lost && trusted)
	if !lost {
		count(&t.trusted, trusted)
		count(&t.falselyTrusted, trusted && (!accurate || mixtureWrong))
		count(&t.accurate, accurate)
		count(&t.falselyDoubted, accurate && !trusted)
	}
}

// runCalibration counts the verdict's mistakes. A good or fair fit must have accurate
// summaries, and a good one an accurate mixture too.
func runCalibration(w io.Writer, o options) (bool, error) {
	fmt.Fprintf(w, "| Target | Fits | Trusted, but wrong | Accurate, but doubted | Lost a mode, but trusted |\n|---|---|---|---|---|\n")
	var all tally
	for _, d := range knownDensities() {
		if !strings.Contains(d.name, o.only) {
			continue
		}
		var t tally
		for seed := range uint64(o.seedsOr(20)) {
			known := d.make(seed + 1)
			for _, s := range budgets {
				s.Seed = seed + 1
				result, err := boost.Fit(context.Background(), known.Target(), &s)
				if err != nil {
					return false, err
				}
				p, err := posterior.New(result, known.Target())
				if err != nil {
					return false, err
				}
				grade := result.Verdict.Grade
				accurate := summaryError(known, p.Summary(quantileLevels...)) <= tolerated
				mixtureWrong := grade == vi.Good && mixtureError(known, result) > tolerated
				for _, counts := range []*tally{&t, &all} {
					counts.add(grade.Trustworthy(), lostMode(known, result), accurate, mixtureWrong)
				}
			}
		}
		t.print(w, d.name)
	}
	all.print(w, "all")
	return all.falselyTrusted == 0 && 10*all.falselyDoubted < all.accurate, nil
}

// summaryError returns the worst error of a mean, in sds, or of an sd, as a log ratio.
// Where there are no moments to be had it takes the error of a quantile, as the shift
// in sds that would move a normal's quantile by as much probability.
func summaryError(known targets.Known, s *posterior.Summary) float64 {
	worst := 0.0
	for j, e := range s.Estimates {
		if sd := known.SD[j]; !math.IsNaN(sd) {
			worst = max(worst, math.Abs(e.Mean-known.Mean[j])/sd, math.Abs(math.Log(e.SD/sd)))
			continue
		}
		for i, level := range quantileLevels {
			reached := min(max(known.CDF(e.Quantiles[i]), 0), 1)
			worst = max(worst, math.Abs(distuv.UnitNormal.Quantile(reached)-distuv.UnitNormal.Quantile(level)))
		}
	}
	return worst
}

// mixtureError is summaryError for the mixture without weights.
func mixtureError(known targets.Known, result *boost.Result) float64 {
	draws := posterior.Draws{Names: make([]string, known.Dim), Values: mat.NewDense(40_000, known.Dim, nil)}
	result.Mixture.Sample(draws.Values, rand.NewPCG(1, 2))
	return summaryError(known, draws.Summary(quantileLevels...))
}

// lostMode reports whether the mixture has under a thousandth of the density at some mode.
func lostMode(known targets.Known, result *boost.Result) bool {
	return slices.ContainsFunc(known.Modes, func(mode []float64) bool {
		return result.Mixture.LogProb(mode) < known.LogProb(nil, mode)-math.Log(1000)
	})
}
