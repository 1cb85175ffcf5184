package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/testkit/truth"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

const (
	// tolerated is the error, in sds, up to which a row counts as right.
	tolerated = 0.1
	// reportedSeeds is the first seed of the reported calibration. Thresholds are set on those below.
	reportedSeeds = 2001
)

// budget is a named setting of a fit.
type budget struct {
	name     string
	settings boost.Settings
}

// starved are the budgets besides the default.
var starved = []budget{
	{"5,000 evaluations", boost.Settings{MaxEvaluations: 5000}},
	{"40,000 evaluations", boost.Settings{MaxEvaluations: 40_000}},
	{"1 component", boost.Settings{MaxComponents: 1}},
	{"3 components", boost.Settings{MaxComponents: 3}},
	{"1,024 draws", boost.Settings{Draws: 1024}},
}

var quantileLevels = []float64{0.05, 0.5, 0.95}

// score is how one fit compares with the truth.
type score struct {
	result *boost.Result
	// logZWrong is set if log Z is known, and over 4 standard errors from the estimate.
	logZWrong bool
	// worst is the largest error of an unmarked row's mean or sd, and worstQuantile that
	// of a marked row's quantiles. worstMixture is that of a good fit's bare mixture.
	worst, worstQuantile, worstMixture float64
	// light counts the rows whose kurtosis is under 10.
	marked, light, lightMarked int
}

func (s score) trusted() bool { return s.result.Verdict.Grade.Trustworthy() }

func scoreFit(c subject, settings boost.Settings) (score, error) {
	target := c.target
	result, err := boost.Fit(context.Background(), target, &settings)
	if err != nil {
		return score{}, err
	}
	p, err := posterior.New(result, target)
	if err != nil {
		return score{}, err
	}
	s := score{result: result, logZWrong: c.normalised && !(math.Abs(result.LogZ) <= 4*result.LogZStdErr)}
	var bare []posterior.Estimate
	if result.Verdict.Grade == vi.Good {
		if bare, err = bareEstimates(result, target); err != nil {
			return score{}, err
		}
	}
	for j, e := range p.Summary(quantileLevels...).Estimates[:len(c.rows)] {
		q := c.rows[j]
		if q.Kurtosis < 10 {
			s.light++
			s.lightMarked += one(e.Unstable)
		}
		if e.Unstable {
			s.marked++
			for i, level := range quantileLevels {
				s.worstQuantile = max(s.worstQuantile, q.QuantileError(level, e.Quantiles[i]))
			}
			continue
		}
		// The error of the bare mixture's draws is no fault of the mixture's.
		if s.worst = max(s.worst, q.Error(e.Mean, e.SD)); bare != nil {
			s.worstMixture = max(s.worstMixture, q.Error(bare[j].Mean, bare[j].SD)-3*max(bare[j].MCSE, bare[j].SDMCSE)/bare[j].SD)
		}
	}
	return s, nil
}

// bareEstimates summarises fresh draws from the mixture, with no weights.
func bareEstimates(result *boost.Result, target vi.Target) ([]posterior.Estimate, error) {
	n := min(40_000, 2_000_000/target.Dim())
	draws := posterior.Draws{Names: make([]string, target.Dim()), Values: mat.NewDense(n, target.Dim(), nil)}
	result.Mixture.Sample(draws.Values, rand.NewPCG(1, 2))
	if namer, ok := target.(vi.Namer); ok {
		points := draws.Values
		draws.Names = namer.Names()
		draws.Values = mat.NewDense(n, len(draws.Names), nil)
		if err := namer.Values(draws.Values, points); err != nil {
			return nil, err
		}
	}
	return draws.Summary(0.5).Estimates, nil
}

func one(when bool) int {
	if when {
		return 1
	}
	return 0
}

// tally counts fits. All its counts after trusted are of trusted fits.
type tally struct {
	fits, trusted, good                     int
	wrong, wrongQuantile, wrongMixture      int
	wrongLogZ, withMarks, light, lightMarks int
}

func (t *tally) add(s score) {
	t.fits++
	if !s.trusted() {
		return
	}
	t.trusted++
	t.good += one(s.result.Verdict.Grade == vi.Good)
	t.wrong += one(s.worst > tolerated)
	t.wrongQuantile += one(s.worstQuantile > tolerated)
	t.wrongMixture += one(s.worstMixture > tolerated)
	t.wrongLogZ += one(s.logZWrong)
	t.withMarks += one(s.marked > 0)
	t.light += s.light
	t.lightMarks += s.lightMarked
}

func printHeader(w io.Writer, first string) {
	fmt.Fprintf(w, "| %s | Fits | Trusted | Wrong in an unmarked row | Wrong in a marked row's quantiles | Good, but a wrong mixture | "+
		"Log Z over 4 errors off | Light rows marked |\n|%s\n", first, strings.Repeat("---|", 8))
}

func (t tally) print(w io.Writer, name string) {
	fmt.Fprintf(w, "| %s | %d | %d | %d | %d of %d | %d of %d | %d | %d of %d |\n", name, t.fits, t.trusted, t.wrong,
		t.wrongQuantile, t.withMarks, t.wrongMixture, t.good, t.wrongLogZ, t.lightMarks, t.light)
}

// trial is one fit to make, and the tallies that it counts in.
type trial struct {
	subject
	budget  budget
	seed    uint64
	tallies []*tally
}

// runTrials fits side by side, each on one worker, and counts in order. A fit that ends in an error is untrusted.
func runTrials(w io.Writer, o options, trials []trial) {
	scores, pool := make([]score, len(trials)), parallel.NewPool(runtime.GOMAXPROCS(0))
	defer pool.Drain()
	_ = pool.Run(new(parallel.Pace), len(trials), func(i int) error {
		settings := trials[i].budget.settings
		settings.Seed, settings.Workers = trials[i].seed, 1
		var err error
		if scores[i], err = scoreFit(trials[i].subject, settings); err != nil {
			scores[i].result = &boost.Result{Verdict: vi.Verdict{Message: err.Error()}}
		}
		scores[i].result.Sample = nil
		return nil
	})
	for i, t := range trials {
		t.count(w, o, scores[i])
	}
}

func (t trial) count(w io.Writer, o options, s score) {
	for _, tally := range t.tallies {
		tally.add(s)
	}
	amiss := s.trusted() && (max(s.worst, s.worstQuantile, s.worstMixture) > tolerated || s.logZWrong) || !s.trusted() && t.budget.name == "default"
	if r := s.result; o.verbose && amiss {
		fmt.Fprintf(w, "%s, seed %d, %s, %d dimensions: errors %.3f %.3f %.3f, %d marked, log Z %.4f ± %.4f, ELBO %.3f, %d rounds, %d+%d evaluations, %.2f s, %s: %s\n",
			t.name, t.seed, t.budget.name, t.target.Dim(), s.worst, s.worstQuantile, s.worstMixture, s.marked, r.LogZ, r.LogZStdErr, r.ELBO,
			len(r.Rounds), r.Counts.Gradients, r.Counts.Values, r.Elapsed.Seconds(), r.Verdict.Grade, r.Verdict.Message)
	}
}

// runCalibration counts the verdict's mistakes on random targets. Each is fitted at the
// default settings and under two of the starved budgets, which take turns.
func runCalibration(w io.Writer, o options) (bool, error) {
	kinds := slices.DeleteFunc(truth.Kinds(), func(k truth.Kind) bool { return !o.selects(k.Name) })
	if len(kinds) == 0 {
		return false, fmt.Errorf("no kind's name contains %q", o.only)
	}
	seeds := o.seedsOr(20)
	if o.quick {
		seeds = o.seedsOr(1)
	}
	var all, byDefault tally
	byBudget := make([]tally, len(starved))
	printHeader(w, "Kind")
	for k, kind := range kinds {
		var ofKind tally
		var trials []trial
		for i := range seeds {
			seed := o.firstSeed + uint64(i)
			c := subjectOf(kind.Name, kind.Draw(seed))
			trials = append(trials, trial{c, budget{name: "default"}, seed, []*tally{&all, &ofKind, &byDefault}})
			for turn := range 2 {
				b := (k + 2*i + turn) % len(starved)
				trials = append(trials, trial{c, starved[b], seed, []*tally{&all, &ofKind, &byBudget[b]}})
			}
		}
		runTrials(w, o, trials)
		ofKind.print(w, kind.Name)
	}
	fmt.Fprintln(w)
	printHeader(w, "Budget")
	byDefault.print(w, "default")
	for b, t := range byBudget {
		if t.fits > 0 {
			t.print(w, starved[b].name)
		}
	}
	all.print(w, "all")
	fmt.Fprintln(w)

	ok := true
	for _, bar := range []struct {
		what      string
		count, of int
		most      float64
	}{
		{"Trusted fits that are wrong in an unmarked row", all.wrong, all.trusted, 0.005},
		{"Default fits that are not trusted", byDefault.fits - byDefault.trusted, byDefault.fits, 0.1},
		{"Rows with a kurtosis under 10 that default fits mark", byDefault.lightMarks, byDefault.light, 0.05},
		{"Trusted fits whose log Z is over 4 standard errors off", all.wrongLogZ, all.trusted, 0.01},
	} {
		allowed := bar.most * float64(bar.of)
		if o.quick {
			// So few fits only show a rate that is well over its bar.
			allowed += 2 * math.Sqrt(allowed)
		}
		met := float64(bar.count) <= allowed
		ok = ok && met
		fmt.Fprintf(w, "- %s: %d of %d (bar %g%%)%s\n", bar.what, bar.count, bar.of, 100*bar.most, mark(met))
	}
	return ok, nil
}
