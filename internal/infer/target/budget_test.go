package target

import (
	"context"
	"testing"
	"time"

	"github.com/boostvi/boostvi/internal/infer/plan"
)

func TestCancellingDoesNotWaitForSlowAlgebra(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	e := &Evaluator{Plan: plan.For(plan.Size{Dim: 2000}), Budget: &Budget{ctx: ctx}}
	if got, err := Await(e, func() (int, error) { return 7, nil }); got != 7 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	release := make(chan struct{})
	defer close(release)
	_, err := Await(e, func() (int, error) {
		cancel()
		<-release
		return 7, nil
	})
	if err != ErrCanceled {
		t.Errorf("error %v, want %v", err, ErrCanceled)
	}
}

func TestOnlyTheLastCallsAreCutShort(t *testing.T) {
	now := time.Now()
	for left, want := range map[time.Duration]int{time.Hour: 128, 10 * time.Second: 50, 50 * time.Millisecond: 1, -time.Second: 1} {
		b := Budget{Deadline: now.Add(left)}
		b.perPoint.Store(int64(100 * time.Millisecond))
		if got := b.affordable(128, now); got != want {
			t.Errorf("with %v left, a call takes %d points, want %d", left, got, want)
		}
	}
}
