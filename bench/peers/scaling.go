package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
)

const partScaling = "scaling"

// A scalingCase is a job, and the same job with ten times the size.
type scalingCase struct {
	name          string
	before, after job
}

func tenTimes(name string, j job) scalingCase {
	j.Workers, j.MaxComponents, j.AllRows = 1, 1, true
	c := scalingCase{name: name, before: j, after: j}
	if j.Rows > 0 {
		c.after.Rows *= 10
	} else {
		c.after.Dim *= 10
	}
	return c
}

var growthCases = []scalingCase{
	tenTimes("logistic, 5000 to 50000 rows x 20", job{Rows: 5000, Dim: 20}),
	tenTimes("diagonal, 1000 to 10000 dimensions", job{Dim: 1000, Family: "diagonal"}),
	tenTimes("low-rank, 1000 to 10000 dimensions", job{Dim: 1000, Family: "low-rank"}),
	tenTimes("low-rank, 10000 to 100000 dimensions", job{Dim: 10000, Family: "low-rank"}),
}

const tallCase = "logistic 1000000x50"

var tallJob = job{Rows: 1_000_000, Dim: 50, Workers: 2}

func measureScaling(c *config) (err error) {
	if runtime.NumCPU() < 2 {
		return errors.New("two workers need two cores")
	}
	for _, s := range growthCases {
		err = errors.Join(err, c.measureJobs(s.name, func(o outcome) float64 { return o.CPUSeconds / o.Evaluations }, s.before, s.after))
	}
	return errors.Join(err, c.measureJobs(tallCase, func(o outcome) float64 { return o.WallSeconds }, tallJob))
}

var jobNames = []string{"before", "after"}

// measureJobs runs the jobs in turn, all with one seed, and repeats them for about three
// seconds. A comparison gets at least three turns.
func (c *config) measureJobs(name string, seconds func(outcome) float64, jobs ...job) error {
	if !c.only.MatchString(name) {
		return nil
	}
	repeats := 15
	if c.quick {
		repeats = 1
	}
	for _, method := range jobNames {
		if err := c.store.forget(partScaling, name, method); err != nil {
			return err
		}
	}
	for repeat, spent := 0, 0.0; repeat < repeats && (spent < 3 || repeat < 3 && len(jobs) > 1); repeat++ {
		for i, j := range jobs {
			j.Seed = 1
			if c.quick {
				j.Rows, j.Dim = j.Rows/10, j.Dim/10
			}
			o, err := j.run()
			if err != nil {
				return err
			}
			if o.Failure != "" {
				return fmt.Errorf("%s: %s", name, o.Failure)
			}
			spent += o.WallSeconds
			m := measurement{Part: partScaling, Case: name, Method: jobNames[i], Seed: repeat, Seconds: seconds(o), Bytes: o.PeakBytes, Note: o.Grade}
			if err := c.store.put(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func reportScaling(r *report, s *store) {
	pair := func(name string) (before, after measurement) {
		return s.typical(partScaling, name, jobNames[0]), s.typical(partScaling, name, jobNames[1])
	}
	t := r.table("growth", "Fit", "µs a draw", "Growth (limit)", "Peak memory, MB", "Growth (limit)")
	for _, c := range growthCases {
		if small, large := pair(c.name); !math.IsNaN(large.Seconds) {
			t.row(c.name,
				figure(small.Seconds*1e6)+" to "+figure(large.Seconds*1e6), r.atMost("The growth in time: "+c.name, large.Seconds/small.Seconds, 12),
				figure(small.Bytes/1e6)+" to "+figure(large.Bytes/1e6), r.atMost("The growth in memory: "+c.name, large.Bytes/small.Bytes, 12))
		}
	}
	t = r.table("tall", "Fit", "Seconds, two workers", "Data, MB", "Peak memory, MB", "Peak over data (limit)")
	if tall, _ := pair(tallCase); !math.IsNaN(tall.Seconds) {
		data := float64(8 * tallJob.Rows * (tallJob.Dim + 1))
		t.row(tallCase, figure(tall.Seconds), figure(data/1e6), figure(tall.Bytes/1e6), r.atMost("The memory of "+tallCase, tall.Bytes/data, 2))
	}
}
