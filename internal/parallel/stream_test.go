package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func double(_ context.Context, i int) (int, error) { return 2 * i, nil }

// endless yields 0, 1, 2 and so on, and counts them.
func endless(taken *atomic.Int64) func(func(int) bool) {
	return func(yield func(int) bool) {
		for yield(int(taken.Add(1) - 1)) {
		}
	}
}

func TestStreamKeepsOrderAndStaysNearItsReader(t *testing.T) {
	const workers = 3
	var taken atomic.Int64
	secondDone, next := make(chan struct{}), 0
	for a := range Stream(t.Context(), workers, endless(&taken), func(_ context.Context, i int) (int, error) {
		switch i {
		case 0:
			<-secondDone
		case 1:
			close(secondDone)
		}
		return 2 * i, nil
	}) {
		if ahead := int(taken.Load()) - next; a != (Answer[int, int]{next, 2 * next, nil}) || ahead > aheadPerWorker*workers {
			t.Fatalf("answer %d is %v, with %d inputs in hand", next, a, ahead)
		}
		if next++; next == 500 {
			break
		}
	}
}

func TestStreamOutlivesFailures(t *testing.T) {
	var got []string
	for a := range Stream(t.Context(), 1, slices.Values([]int{0, 1, 2, 3}), func(_ context.Context, i int) (int, error) {
		switch i {
		case 0:
			panic("bad index")
		case 1:
			runtime.Goexit()
		case 2:
			return 0, errors.New("bad data")
		}
		return i, nil
	}) {
		got = append(got, errors.Join(a.Err, errors.New("end")).Error())
	}
	for i, want := range []string{"panic: bad index", "the fit's goroutine was ended", "bad data", "end"} {
		if !strings.HasPrefix(got[i], want) {
			t.Errorf("input %d gave %q, want %q", i, got[i], want)
		}
	}
}

func TestStreamAnswersBeforeTheNextInput(t *testing.T) {
	requests := make(chan int, 1)
	defer close(requests)
	requests <- 1
	inputs := func(yield func(int) bool) {
		for i := range requests {
			if !yield(i) {
				return
			}
		}
	}
	// Each answer is the next request, and the source is blocked when the loop is left.
	for a := range Stream(t.Context(), 2, inputs, double) {
		if a.Output == 64 {
			return
		}
		requests <- a.Output
	}
	t.Error("the stream ended early")
}

func TestStreamAnswersWhatItTookBeforeACancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var taken atomic.Int64
	answered := 0
	for range Stream(ctx, 2, endless(&taken), double) {
		if answered++; answered == 10 {
			cancel()
		}
	}
	if answered != int(taken.Load()) {
		t.Errorf("answered %d of %d inputs", answered, taken.Load())
	}
}

func TestStreamPassesOnItsSourcesPanic(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "no more" {
			t.Errorf("recovered %v", cause)
		}
	}()
	for range Stream(t.Context(), 2, func(func(int) bool) { panic("no more") }, double) {
	}
}
