package main

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/bench/internal/hierarchies"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

const (
	partHierarchies = "hierarchies"
	// A default run of NUTS has nutsChains chains, each with nutsIterations of warm-up and as many draws.
	nutsChains, nutsIterations = 4, 1000
	// The aims for NUTS's time over ours, on the real hierarchies.
	aimOnEach, aimOnAverage = 5, 30
)

// racedHierarchies returns the hierarchies that have a Stan program.
func racedHierarchies() []hierarchies.Posterior {
	return slices.DeleteFunc(hierarchies.All(), func(p hierarchies.Posterior) bool {
		_, err := stanPrograms.ReadFile("stan/" + p.Name + ".stan")
		return err != nil
	})
}

func (c *config) sources() hierarchies.Sources {
	return hierarchies.Sources{PosteriorDB: c.posteriordb, Folders: filepath.SplitList(c.hierarchies)}
}

func measureHierarchies(c *config) error {
	if c.quick {
		c.seeds, c.chains, c.iterations = 1, 1, 20
	}
	for _, p := range racedHierarchies() {
		if !c.only.MatchString(p.Name) || c.quick && p.Large {
			continue
		}
		problem, err := p.Load(c.sources())
		if err == nil && c.methods.MatchString(methodOurs) {
			err = c.storeSeeds(partHierarchies, p.Name, job{Hierarchy: p.Name, Sources: c.sources()})
		}
		if err == nil && c.methods.MatchString(methodNUTS) {
			err = c.addChains(problem)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	return nil
}

// fitHierarchy does a job that names a hierarchy.
func (j job) fitHierarchy() (outcome, error) {
	problem, err := hierarchies.Load(j.Hierarchy, j.Sources)
	if err != nil {
		return outcome{}, err
	}
	run, err := problem.Fit(j.settings())
	if err != nil {
		return outcome{Failure: err.Error()}, nil
	}
	o := outcome{CPUSeconds: run.CPUSeconds, PeakBytes: run.PeakBytes, Grade: string(run.Result.Verdict.Grade)}
	o.Error, o.Failure = finiteScore(run.Error, run.Variable)
	return o, nil
}

// addChains runs those of NUTS's chains that are not stored yet. A chain can take minutes, so
// each is a measurement of its own, whose error is that of all the chains up to it.
func (c *config) addChains(p *hierarchies.Problem) error {
	done := c.store.runs(partHierarchies, p.Name, methodNUTS)
	if c.fresh || len(done) > 0 && done[0].Iterations < c.iterations {
		if err := c.store.forget(partHierarchies, p.Name, methodNUTS); err != nil {
			return err
		}
		done = nil
	}
	if len(done) >= c.chains {
		return nil
	}
	iterations := c.iterations
	if len(done) > 0 {
		iterations = done[0].Iterations
	}
	program, err := c.stanProgram(p.Name, p.JSON)
	if err != nil {
		return err
	}
	target, errTarget := p.Target()
	reference, errReference := p.Reference()
	if err := errors.Join(errTarget, errReference); err != nil {
		return err
	}
	if err := program.checkSameDensity(target); err != nil {
		return err
	}
	for chain := len(done) + 1; chain <= c.chains; chain++ {
		run, err := program.run(fmt.Sprintf("sample num_warmup=%d num_samples=%[1]d id=%d", iterations, chain), 1)
		if err != nil {
			return err
		}
		if run.failure != "" {
			return fmt.Errorf("chain %d: %s", chain, run.failure)
		}
		m := measurement{Part: partHierarchies, Case: p.Name, Method: methodNUTS, Seed: chain, Seconds: run.cpuSeconds,
			Iterations: iterations, Steps: stat.Mean(run.columns["n_leapfrog__"], nil), Divergences: floats.Sum(run.columns["divergent__"])}
		pooled, err := c.store.pool(m, run.columns)
		if err != nil {
			return err
		}
		m.Error, m.Failure = finiteScore(reference.Error(summarise(pooled)))
		if err := c.store.put(m); err != nil {
			return err
		}
	}
	return nil
}

// checkSameDensity returns an error unless the program has the target's log density, up to a
// constant, and its gradient.
func (s stanProgram) checkSameDensity(target vi.Target) error {
	const points = 3
	z := mat.NewDense(points, target.Dim(), normals(rand.New(rand.NewPCG(1, 1)), points*target.Dim(), 0.3))
	ours, errOurs := gradientContender(target, z)
	stan, errStan := s.logDensities(z)
	if err := errors.Join(errOurs, errStan); err != nil {
		return err
	}
	floats.AddConst(ours.answer[0]-stan[0], stan[:points])
	if err := checkAgreement(stan, ours.answer, 1e-6); err != nil {
		return fmt.Errorf("the Stan program disagrees with the model: %w", err)
	}
	return nil
}

// pool keeps the draws of m's chain beside the measurements, and returns them with those of the chains before it.
func (s *store) pool(m measurement, columns map[string][]float64) (map[string][]float64, error) {
	path := func() string { return filepath.Join(s.dir, strings.TrimSuffix(m.key(), "json")+"gob") }
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(columns); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path(), encoded.Bytes(), 0o644); err != nil {
		return nil, err
	}
	pooled := map[string][]float64{}
	for ; m.Seed > 0; m.Seed-- {
		raw, err := os.ReadFile(path())
		if err != nil {
			return nil, err
		}
		var chain map[string][]float64
		if err := gob.NewDecoder(bytes.NewReader(raw)).Decode(&chain); err != nil {
			return nil, fmt.Errorf("%s: %w", path(), err)
		}
		for name, draws := range chain {
			pooled[name] = append(pooled[name], draws...)
		}
	}
	return pooled, nil
}

func summarise(columns map[string][]float64) *posterior.Summary {
	var s posterior.Summary
	for name, draws := range columns {
		e := posterior.Estimate{Name: name}
		e.Mean, e.SD = stat.MeanStdDev(draws, nil)
		slices.Sort(draws)
		for _, p := range hierarchies.Quartiles {
			e.Quantiles = append(e.Quantiles, stat.Quantile(p, stat.Empirical, draws, nil))
		}
		s.Estimates = append(s.Estimates, e)
	}
	return &s
}

// defaultNUTS scales the stored chains' time to a default run, and says what was run if that was less.
func defaultNUTS(chains []measurement) (total measurement) {
	if len(chains) == 0 {
		return measurement{Seconds: math.NaN(), Error: math.NaN(), Steps: math.NaN(), Divergences: math.NaN()}
	}
	n, last := float64(len(chains)), chains[len(chains)-1]
	for _, m := range chains {
		total.Seconds += m.Seconds * nutsChains / n * nutsIterations / float64(m.Iterations)
		total.Steps += m.Steps / n
		total.Divergences += m.Divergences
	}
	total.Error = last.errorOrInf()
	if len(chains) != nutsChains || last.Iterations != nutsIterations {
		total.Note = fmt.Sprintf(" (scaled from %d x (%d + %[2]d))", len(chains), last.Iterations)
	}
	return total
}

func reportHierarchies(r *report, s *store) {
	var rows [][]string
	var ratios []float64
	for _, p := range racedHierarchies() {
		ours, nuts := s.typical(partHierarchies, p.Name, methodOurs), defaultNUTS(s.runs(partHierarchies, p.Name, methodNUTS))
		if math.IsNaN(ours.Seconds) && math.IsNaN(nuts.Seconds) {
			continue
		}
		trusted, fits := 0, s.runs(partHierarchies, p.Name, methodOurs)
		for _, m := range fits {
			if vi.Grade(m.Note).Trustworthy() {
				trusted++
			}
		}
		r.atMost("The error on "+p.Name, ours.Error, hierarchies.Bar)
		r.atLeast("The verdicts on "+p.Name, float64(trusted), float64(len(fits)))
		ratio := figure(nuts.Seconds / ours.Seconds)
		if slices.ContainsFunc(hierarchies.Real(), func(q hierarchies.Posterior) bool { return q.Name == p.Name }) && !math.IsNaN(nuts.Seconds/ours.Seconds) {
			ratios = append(ratios, nuts.Seconds/ours.Seconds)
			ratio = r.atLeast("The time on "+p.Name+", against NUTS's", nuts.Seconds/ours.Seconds, aimOnEach)
		}
		rows = append(rows, []string{p.Name, digits(ours.Error, 2), fmt.Sprintf("%d of %d", trusted, len(fits)), figure(ours.Seconds),
			digits(nuts.Error, 2), figure(nuts.Seconds) + nuts.Note, digits(nuts.Steps, 2), digits(nuts.Divergences, 1), ratio})
	}
	if len(rows) == 0 {
		return
	}
	t := r.table(partHierarchies, "Posterior", "boostvi: error", "Trusted", "CPU s", "NUTS: error", "CPU s", "Steps a draw", "Divergences", "NUTS's time over ours (aim)")
	for _, row := range rows {
		t.row(row...)
	}
	if len(ratios) > 0 {
		t.row(fmt.Sprintf("Geometric mean of the %d with an aim", len(ratios)), "", "", "", "", "", "", "",
			r.atLeast("Hierarchies, times faster than NUTS", geometricMean(ratios), aimOnAverage))
	}
}
