package parallel

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"
)

// slowPace makes a pool share even trivial tasks.
func slowPace() *Pace {
	pace := new(Pace)
	pace.perTask.Store(int64(time.Second))
	return pace
}

func TestNestedRunsDoEachTaskOnceWithinTheWorkers(t *testing.T) {
	const workers, outer, inner = 4, 7, 5
	pool := NewPool(workers)
	defer pool.Drain()
	for round := range 200 {
		var done [outer * inner]atomic.Int64
		var running atomic.Int64
		err := pool.Run(slowPace(), outer, func(i int) error {
			return pool.Run(slowPace(), inner, func(j int) error {
				defer running.Add(-1)
				if n := running.Add(1); n > workers {
					return fmt.Errorf("%d tasks at once", n)
				}
				done[i*inner+j].Add(1)
				return nil
			})
		})
		if err != nil {
			t.Fatal(err)
		}
		for i := range done {
			if n := done[i].Load(); n != 1 {
				t.Fatalf("task %d ran %d times", i, n)
			}
		}
		if round%10 == 0 {
			pool.Drain()
		}
	}
}

func TestRunReturnsTheLowestError(t *testing.T) {
	pool := NewPool(5)
	defer pool.Drain()
	for range 200 {
		err := pool.Run(slowPace(), 20, func(i int) error {
			if i >= 6 {
				return fmt.Errorf("task %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "task 6" {
			t.Fatalf("error %v, want task 6", err)
		}
	}
}
