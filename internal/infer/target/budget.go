package target

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"
)

// The errors that end a fit early but keep its result.
var (
	ErrEvaluations = errors.New("the budget of evaluations ran out")
	ErrTime        = errors.New("the time limit passed")
	ErrCanceled    = errors.New("the fit was cancelled")
)

// Interrupted reports whether err comes from a budget or a cancellation.
func Interrupted(err error) bool {
	return err == ErrEvaluations || err == ErrTime || err == ErrCanceled
}

// Counts tallies evaluated points. It converts to vi.Counts.
type Counts struct{ Gradients, Values, Failed, Outside int64 }

// Points returns the number of points evaluated.
func (c Counts) Points() int64 { return c.Gradients + c.Values }

// Budget counts a fit's evaluations and bounds them.
type Budget struct {
	// MaxEvaluations and Deadline bound the fit unless they are zero. They may change
	// only while nothing is being evaluated.
	MaxEvaluations int64
	Deadline       time.Time

	ctx                                context.Context
	gradients, values, failed, outside atomic.Int64
	// perPoint is how long a point took in the latest call that was timed, in nanoseconds.
	perPoint atomic.Int64
}

// Counts returns the tallies so far.
func (b *Budget) Counts() Counts {
	return Counts{b.gradients.Load(), b.values.Load(), b.failed.Load(), b.outside.Load()}
}

// Left returns how many more points the budget allows.
func (b *Budget) Left() int {
	if b.MaxEvaluations == 0 {
		return math.MaxInt
	}
	return int(min(max(b.MaxEvaluations-b.Counts().Points(), 0), math.MaxInt))
}

// Allow returns an error unless n more points may be evaluated. Callers ask before
// they share work out, so that a budget ends a fit at the same place for any workers.
func (b *Budget) Allow(n int) error {
	if n > b.Left() {
		return ErrEvaluations
	}
	return b.interruption()
}

func (b *Budget) interruption() error {
	if b.ctx.Err() != nil {
		return ErrCanceled
	}
	if !b.Deadline.IsZero() && time.Now().After(b.Deadline) {
		return ErrTime
	}
	return nil
}

// affordable returns how many of n points a call that begins now should take, so that it
// ends by the deadline or one point after. Only a fit that is about to run out of time has
// its calls cut up, so the timing changes the bits of no other.
func (b *Budget) affordable(n int, now time.Time) int {
	perPoint := b.perPoint.Load()
	if b.Deadline.IsZero() || perPoint == 0 {
		return n
	}
	// Half, since a gradient may cost more than the value that was last timed.
	return int(min(max(int64(b.Deadline.Sub(now))/perPoint/2, 1), int64(n)))
}

// Await returns the result of work, which never calls the target. Where that may take
// long, as factorising a large matrix does, an interruption does not wait for it: Await
// returns that error, and the work runs on unheeded. So it must change nothing shared.
func Await[T any](e *Evaluator, work func() (T, error)) (result T, err error) {
	b := e.Budget
	if !e.Plan.SlowAlgebra || b.ctx.Done() == nil && b.Deadline.IsZero() {
		return work()
	}
	if err := b.interruption(); err != nil {
		return result, err
	}
	var expired <-chan time.Time
	if !b.Deadline.IsZero() {
		expired = time.After(time.Until(b.Deadline))
	}
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := work()
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-b.ctx.Done():
		return result, ErrCanceled
	case <-expired:
		return result, ErrTime
	}
}
