package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime/debug"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/bench/internal/hierarchies"
	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// envJob holds a job as JSON, in a process that is to do only that.
const envJob = "BOOSTVI_PEERS_JOB"

// A job is one of our fits. Each gets a new process, as Stan's do, so that it pays
// for its own page faults and for loading the BLAS, and has its own peak of memory.
type job struct {
	// The target is a posterior of the posteriordb in Dir, or else a logistic regression
	// on generated data of Rows x Dim, or else an independent normal in Dim dimensions.
	Posterior, Dir string
	Rows, Dim      int
	// Hierarchy, if set, names the target instead, and Sources has its data.
	Hierarchy string
	Sources   hierarchies.Sources

	// Family is a key of families.
	Family                       string
	AllRows                      bool
	Seed, Workers, MaxComponents int
}

var families = map[string]vi.Family{"": {}, "diagonal": vi.DiagNormal(), "low-rank": vi.LowRankNormal(0)}

// An outcome covers building the model from data in memory, fitting and summarising.
type outcome struct {
	CPUSeconds, WallSeconds float64
	Evaluations, PeakBytes  float64
	Error                   float64
	Grade, Failure          string
}

func (j job) run() (o outcome, err error) {
	self, err := os.Executable()
	if err != nil {
		return o, err
	}
	text, err := json.Marshal(j)
	if err != nil {
		return o, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), envJob+"="+string(text), fmt.Sprint("GOMAXPROCS=", j.Workers))
	cmd.Stderr = os.Stderr
	reply, err := cmd.Output()
	if err != nil {
		return o, fmt.Errorf("the job %s: %w", text, err)
	}
	err = json.Unmarshal(reply, &o)
	return o, err
}

func serveJob(text string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	if j.Hierarchy != "" {
		o, err := j.fitHierarchy()
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(o)
	}
	build, problem, err := j.load()
	if err != nil {
		return err
	}
	debug.FreeOSMemory()

	began, cpuBefore := time.Now(), usage.CPUSeconds()
	result, summary, err := j.fit(build)
	o := outcome{CPUSeconds: usage.CPUSeconds() - cpuBefore, WallSeconds: time.Since(began).Seconds(), PeakBytes: usage.PeakBytes()}
	if err == nil {
		o.Evaluations, o.Grade = float64(result.Counts.Gradients+result.Counts.Values), fmt.Sprint(result.Verdict.Grade)
		if problem != nil {
			o.Error, o.Failure = score(problem, posteriordb.MomentsOf(summary))
		}
	} else {
		o.Failure = err.Error()
	}
	return json.NewEncoder(os.Stdout).Encode(o)
}

// load reads or generates the data. The problem is nil unless there is a reference.
func (j job) load() (build func() (vi.Target, error), problem *posteriordb.Problem, err error) {
	for _, p := range posteriordb.All() {
		if p.Name == j.Posterior {
			problem, err = p.Load(j.Dir)
			return func() (vi.Target, error) { return problem.Model() }, problem, err
		}
	}
	if j.Rows > 0 {
		x, y := logisticData(j.Rows, j.Dim)
		return func() (vi.Target, error) { return logisticModel(x, y) }, nil, nil
	}
	precisions := make(independentNormal, j.Dim)
	for i := range precisions {
		precisions[i] = math.Pow(10, float64(i%9-4))
	}
	return func() (vi.Target, error) { return precisions, nil }, nil, nil
}

func (j job) settings() *boost.Settings {
	settings := &boost.Settings{Seed: uint64(j.Seed), Workers: j.Workers, MaxComponents: j.MaxComponents, Family: families[j.Family]}
	if j.AllRows {
		settings.BatchSize = -1
	}
	return settings
}

func (j job) fit(build func() (vi.Target, error)) (*boost.Result, *posterior.Summary, error) {
	target, err := build()
	if err != nil {
		return nil, nil, err
	}
	result, err := boost.Fit(context.Background(), target, j.settings())
	if err != nil {
		return nil, nil, err
	}
	post, err := posterior.New(result, target)
	if err != nil {
		return nil, nil, err
	}
	return result, post.Summary(), nil
}

// score returns the error of a method's estimates, or why they have none.
func score(p *posteriordb.Problem, estimates map[string]posteriordb.Moments) (worst float64, failure string) {
	return finiteScore(p.Error(estimates))
}

// finiteScore turns an infinite error, which JSON cannot hold, into a failure.
func finiteScore(worst float64, variable string) (finite float64, failure string) {
	if math.IsInf(worst, 0) {
		return 0, "no finite mean and positive sd for " + variable
	}
	return worst, ""
}

// independentNormal holds each coordinate's precision. It costs next to nothing,
// so a fit's time is that of the algorithm.
type independentNormal []float64

func (n independentNormal) Dim() int { return len(n) }

func (n independentNormal) LogDensity(logp []float64, grad, z *mat.Dense) error {
	for i := range logp {
		row, sum := z.RawRowView(i), 0.0
		for j, precision := range n {
			sum += precision * row[j] * row[j]
		}
		logp[i] = -sum / 2
		if grad != nil {
			g := grad.RawRowView(i)
			for j, precision := range n {
				g[j] = -precision * row[j]
			}
		}
	}
	return nil
}
