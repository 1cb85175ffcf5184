package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/bench/internal/runs"
)

const (
	partFits = "fits"
	// methodADVI is, on each posterior, whichever kind of ADVI has the smaller error.
	methodADVI = "ADVI"
	// leastSeeds is how many seeds every method gets, however slow. One run can miss the bar by luck.
	leastSeeds = 3
)

type stanMethod struct{ name, arguments, quickArguments string }

// Each gives 4,000 draws, with Stan's defaults otherwise. The slowest comes last.
var stanMethods = []stanMethod{
	{methodPathfinder, "pathfinder num_psis_draws=4000", "pathfinder num_paths=2 num_draws=100 max_lbfgs_iters=30"},
	{methodMeanField, "variational algorithm=meanfield output_samples=4000", "variational algorithm=meanfield iter=100"},
	{methodFullRank, "variational algorithm=fullrank output_samples=4000", "variational algorithm=fullrank iter=100"},
	{methodDenseNUTS, "sample num_chains=4 algorithm=hmc metric=dense_e", quickNUTS + " metric=dense_e"},
	{methodNUTS, "sample num_chains=4", quickNUTS},
}

const quickNUTS = "sample num_chains=2 num_warmup=50 num_samples=50 algorithm=hmc engine=nuts max_depth=4"

func measureFits(c *config) error {
	if c.quick {
		c.seeds = 1
	}
	if c.methods.MatchString(methodOurs) {
		if err := c.problems(c.fitOurs); err != nil {
			return err
		}
	}
	for _, method := range stanMethods {
		if !c.methods.MatchString(method.name) {
			continue
		}
		if err := c.problems(func(p *posteriordb.Problem) error { return c.fitStan(p, method) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *config) fitOurs(p *posteriordb.Problem) error {
	return c.storeSeeds(partFits, p.Name, job{Posterior: p.Name, Dir: c.posteriordb})
}

// storeSeeds replaces our stored fits of a case with those of the job, on one worker.
func (c *config) storeSeeds(part, name string, j job) error {
	if err := c.store.forget(part, name, methodOurs); err != nil {
		return err
	}
	for j.Seed, j.Workers = 1, 1; j.Seed <= c.seeds; j.Seed++ {
		o, err := j.run()
		if err != nil {
			return err
		}
		m := measurement{Part: part, Case: name, Method: methodOurs, Seed: j.Seed, Seconds: o.CPUSeconds, Error: o.Error, Failure: o.Failure, Note: o.Grade}
		if err := c.store.put(m); err != nil {
			return err
		}
	}
	return nil
}

func (c *config) fitStan(p *posteriordb.Problem, method stanMethod) error {
	program, err := c.stanProgram(p.Name, p.JSON)
	if err != nil {
		return err
	}
	if c.fresh {
		if err := c.store.forget(partFits, p.Name, method.name); err != nil {
			return err
		}
	}
	if c.quick {
		method.arguments = method.quickArguments
	}
	done, spent := c.store.runs(partFits, p.Name, method.name), 0.0
	for _, m := range done {
		spent += m.Seconds
	}
	for seed := len(done) + 1; seed <= c.seeds && (seed <= leastSeeds || spent < c.stanBudget); seed++ {
		run, err := program.run(method.arguments, seed)
		if err != nil {
			return err
		}
		m := measurement{Part: partFits, Case: p.Name, Method: method.name, Seed: seed, Seconds: run.cpuSeconds, Failure: run.failure}
		if m.Failure == "" {
			m.Error, m.Failure = score(p, run.moments(strings.HasPrefix(method.arguments, "variational")))
		}
		if err := c.store.put(m); err != nil {
			return err
		}
		spent += m.Seconds
	}
	return nil
}

// moments summarises the draws. ADVI's first row is its mean, and no draw.
func (r *stanRun) moments(skipFirst bool) map[string]posteriordb.Moments {
	moments := map[string]posteriordb.Moments{}
	for name, draws := range r.columns {
		if skipFirst {
			draws = draws[1:]
		}
		mean, sd := stat.MeanStdDev(draws, nil)
		moments[name] = posteriordb.Moments{Mean: mean, SD: sd}
	}
	return moments
}

var shownMethods = []string{methodOurs, methodNUTS, methodDenseNUTS, methodPathfinder, methodADVI}

// fit returns a shown method's medians on a posterior.
func (s *store) fit(name, method string) measurement {
	if method != methodADVI {
		return s.typical(partFits, name, method)
	}
	meanField, fullRank := s.typical(partFits, name, methodMeanField), s.typical(partFits, name, methodFullRank)
	if fullRank.Error < meanField.Error || math.IsNaN(meanField.Error) {
		return fullRank
	}
	return meanField
}

func reportFits(r *report, s *store) {
	t := r.table(partFits, slices.Concat([]string{"Posterior"}, shownMethods, []string{"NUTS's time over ours (aim)"})...)
	seconds, overOurs := map[string][]runs.Series{}, map[string][]runs.Series{}
	accurate := map[string]int{}
	for _, p := range posteriordb.All() {
		row := []string{p.Name}
		for _, method := range shownMethods {
			m := s.fit(p.Name, method)
			times := s.times(partFits, p.Name, m.Method)
			if times == nil {
				row = append(row, "")
				continue
			}
			row = append(row, fmt.Sprintf("%s / %s (%d)", digits(m.Error, 2), digits(m.Seconds, 2), len(times)))
			seconds[method], overOurs[method] = append(seconds[method], times), append(overOurs[method], s.overOurs(partFits, p.Name, m.Method))
			if m.Error <= posteriordb.Bar {
				accurate[method]++
			}
		}
		if strings.Join(row[1:], "") == "" {
			continue
		}
		ours := s.fit(p.Name, methodOurs)
		r.atMost("The error on "+p.Name, ours.Error, posteriordb.Bar)
		t.row(append(row, r.atLeast("The time on "+p.Name+", against NUTS's", s.fit(p.Name, methodNUTS).Seconds/ours.Seconds, 15))...)
	}

	t = r.table("headline", "Method", fmt.Sprintf("Posteriors within %g", posteriordb.Bar), "CPU seconds", "Range", "Time over ours (aim)", "Range")
	for _, method := range shownMethods {
		if len(seconds[method]) == 0 {
			continue
		}
		times, ratios := runs.GeometricMean(seconds[method]), runs.GeometricMean(overOurs[method])
		ratio, spread := figure(ratios.Median()), ratios.Range()
		switch method {
		case methodOurs:
			ratio, spread = "", ""
		case methodNUTS:
			ratio = r.atLeast("Whole fits, times faster than NUTS", ratios.Median(), 50)
		}
		t.row(method, fmt.Sprintf("%d of %d", accurate[method], len(seconds[method])), figure(times.Median()), times.Range(), ratio, spread)
	}
}
