package boost_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

// dawdling makes every batch slow enough to be worth sharing among workers.
type dawdling struct {
	vi.Target
	before func()
}

func (d dawdling) LogDensity(logp []float64, grad, z *mat.Dense) error {
	for start := time.Now(); time.Since(start) < 100*time.Microsecond; {
		runtime.Gosched()
	}
	d.before()
	return d.Target.LogDensity(logp, grad, z)
}

func TestWorkersDoNotChangeTheBytes(t *testing.T) {
	banana := targets.Banana()
	for name, c := range map[string]struct {
		target   vi.Target
		settings boost.Settings
	}{
		"default":     {dawdling{banana.Target(), func() {}}, boost.Settings{MaxComponents: 3}},
		"budget":      {dawdling{banana.Target(), func() {}}, boost.Settings{MaxEvaluations: 9000}},
		"values":      {banana.Values(), boost.Settings{MaxComponents: 3}},
		"published":   {banana.Target(), boost.Settings{MaxComponents: 3, Published: new(boost.Published)}},
		"low rank":    {targets.Wide(80, 4, 1).Target(), boost.Settings{MaxComponents: 2, Family: vi.LowRankNormal(2)}},
		"minibatches": {targets.GeneratedLogistic(2000, 3, 1), boost.Settings{MaxComponents: 2, BatchSize: 200}},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "default" {
				slow(t)
			}
			var first []byte
			for _, workers := range []int{1, 2, 7} {
				s := c.settings
				s.Seed, s.Workers, s.Draws = 5, workers, 2048
				r := fit(t, c.target, &s)
				got, err := json.Marshal(r.Mixture)
				if err != nil {
					t.Fatal(err)
				}
				got = fmt.Append(got, r.ELBO, r.LogZ, r.Verdict, r.Counts, r.Stop, r.Sample.Weights)
				if first == nil {
					first = got
				} else if !bytes.Equal(got, first) {
					t.Errorf("%d workers gave another result than 1", workers)
				}
			}
		})
	}
}

func TestOneWorkerMeansOneCallAtATime(t *testing.T) {
	calls := 0 // The race detector sees any overlap.
	result := fit(t, dawdling{normal(0, 1).Target(), func() { calls++ }}, &boost.Settings{Workers: 1})
	if calls == 0 || result.Counts.Gradients == 0 {
		t.Errorf("%d calls, counted as %+v", calls, result.Counts)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	before := runtime.NumGoroutine()
	// Some of these calls fall to the caller's goroutine and some to a worker's.
	for at := int64(90); at < 130; at += 5 {
		var calls atomic.Int64
		target := dawdling{targets.Banana().Target(), func() {
			if calls.Add(1) == at {
				panic("in the target")
			}
		}}
		func() {
			defer func() {
				if got := recover(); got != "in the target" {
					t.Errorf("recovered %v", got)
				}
			}()
			fit(t, target, &boost.Settings{Workers: 4})
		}()
	}
	// A worker has done its last work by now, but may not yet have exited.
	for wait := 0; runtime.NumGoroutine() > before; wait++ {
		if time.Sleep(time.Millisecond); wait == 5000 {
			t.Fatalf("%d goroutines, up from %d", runtime.NumGoroutine(), before)
		}
	}
}

func TestBudgetsKeepTheFitSoFar(t *testing.T) {
	target := targets.Banana().Target()
	for _, budget := range []int64{1, 2, 5, 30, 300, 3000, 30_000} {
		for _, published := range []*boost.Published{nil, {}} {
			result := fit(t, target, &boost.Settings{MaxEvaluations: budget, MaxComponents: 50, Published: published})
			used := result.Counts.Gradients + result.Counts.Values
			if result.Stop != boost.EvaluationLimit || used > budget || result.Mixture == nil || result.Verdict.Grade == vi.Good {
				t.Errorf("budget %d: stop %q after %d evaluations, verdict %+v", budget, result.Stop, used, result.Verdict)
			}
			if budget == 30_000 && published == nil {
				wantLossUnder(t, target, result, 0.5)
			}
		}
	}
	if result := fit(t, target, &boost.Settings{MaxComponents: 2}); result.Stop != boost.ComponentLimit || result.Mixture.Len() != 2 {
		t.Errorf("stop %q with %d components", result.Stop, result.Mixture.Len())
	}
	if result := fit(t, target, &boost.Settings{MaxTime: time.Nanosecond}); result.Stop != boost.TimeLimit || result.Verdict.Grade != vi.Unverified {
		t.Errorf("stop %q with verdict %+v", result.Stop, result.Verdict)
	}
}

func TestCancellingKeepsTheFitSoFar(t *testing.T) {
	target := targets.Banana().Target()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var seen []boost.Round
	result, err := boost.Fit(ctx, target, &boost.Settings{OnRound: func(r boost.Round) {
		if seen = append(seen, r); r.Index == 4 {
			cancel()
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if result.Stop != boost.Canceled || !slices.Equal(seen, result.Rounds) || len(seen) != 5 ||
		result.Mixture.Len() != seen[4].Components || result.ELBO != seen[4].ELBO {
		t.Errorf("result %+v after rounds %+v", result, seen)
	}
	wantGrade(t, result, vi.Unverified)
	wantLossUnder(t, target, result, 0.8)

	if result, err = boost.Fit(ctx, target, nil); err != nil || result.Stop != boost.Canceled || result.Mixture == nil || !math.IsNaN(result.ELBO) {
		t.Errorf("with a context that had ended: %+v, %v", result, err)
	}
}

func TestResumeGoesOnInEveryFamily(t *testing.T) {
	slow(t)
	target := targets.Banana().Target()
	for _, family := range families {
		first := fit(t, target, &boost.Settings{Family: family, MaxComponents: 2})
		second := fit(t, target, &boost.Settings{Resume: first, MaxComponents: 6})
		if second.Mixture.Len() <= 2 || second.ELBO < first.ELBO+0.1 || !slices.Equal(second.Rounds[:len(first.Rounds)], first.Rounds) ||
			fmt.Sprintf("%T", second.Mixture.Component(2)) != fmt.Sprintf("%T", first.Mixture.Component(0)) {
			t.Errorf("%v: ELBO %v with %d components, after %v", family, second.ELBO, second.Mixture.Len(), first.ELBO)
		}
	}
}
