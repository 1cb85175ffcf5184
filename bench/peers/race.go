package main

import (
	"fmt"
	"math"
	"time"
)

// The methods, as they are named in results and tables.
const (
	methodOurs       = "boostvi"
	methodLoop       = "plain loop"
	methodGonum      = "gonum"
	methodScikit     = "scikit-learn"
	methodJAX        = "JAX"
	methodStan       = "Stan"
	methodNUTS       = "NUTS"
	methodDenseNUTS  = "dense NUTS"
	methodPathfinder = "Pathfinder"
	methodMeanField  = "mean-field ADVI"
	methodFullRank   = "full-rank ADVI"
)

// A contender is one way to do a piece of work. A method may have several forms.
type contender struct {
	method, form string
	// answer may be the start of the whole answer, for a contender that does only part of the work.
	answer []float64
	// seconds returns the shortest time for a unit of the work, trying for about the budget.
	seconds func(budget time.Duration) (float64, error)
}

// goContender times call, which does the given units of work and fills answer.
func goContender(method string, units int, answer []float64, call func()) contender {
	call()
	return contender{method: method, answer: answer, seconds: func(budget time.Duration) (float64, error) {
		best := time.Duration(math.MaxInt64)
		for end := time.Now().Add(budget); ; {
			start := time.Now()
			call()
			best = min(best, time.Since(start))
			if !start.Before(end.Add(-best)) {
				return best.Seconds() / float64(units), nil
			}
		}
	}}
}

// checkAgreement returns an error unless got matches the start of want.
func checkAgreement(got, want []float64, tolerance float64) error {
	if len(got) == 0 || len(got) > len(want) {
		return fmt.Errorf("%d values against %d", len(got), len(want))
	}
	for i, g := range got {
		if !(math.Abs(g-want[i]) <= tolerance*(1+math.Abs(want[i]))) {
			return fmt.Errorf("value %d is %v against %v", i, g, want[i])
		}
	}
	return nil
}

// raceRuns is the number of runs behind the median and the range of a race's figure.
const raceRuns = 3

// race checks the contenders' answers against the first's, and then times them.
func (c *config) race(part, name string, tolerance float64, contenders []contender) error {
	for _, rival := range contenders[1:] {
		if err := checkAgreement(rival.answer, contenders[0].answer, tolerance); err != nil {
			return fmt.Errorf("%s: %s %s disagrees with %s: %w", name, rival.method, rival.form, contenders[0].method, err)
		}
	}
	for run := 1; run <= raceRuns; run++ {
		if err := c.raceOnce(part, name, run, contenders); err != nil {
			return err
		}
	}
	return nil
}

// raceOnce times the contenders in turn, several times over so that drift touches all alike, and
// stores the fastest form of each method.
func (c *config) raceOnce(part, name string, run int, contenders []contender) error {
	rounds, budget := 3, 50*time.Millisecond
	if c.quick {
		rounds, budget = 1, 20*time.Millisecond
	}
	best := map[string]measurement{}
	for range rounds {
		for _, rival := range contenders {
			seconds, err := rival.seconds(budget)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", name, rival.method, err)
			}
			if m, ok := best[rival.method]; !ok || seconds < m.Seconds {
				best[rival.method] = measurement{Part: part, Case: name, Method: rival.method, Seed: run, Seconds: seconds, Note: rival.form}
			}
		}
	}
	for _, m := range best {
		if err := c.store.put(m); err != nil {
			return err
		}
	}
	return nil
}
