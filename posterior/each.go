package posterior

import (
	"cmp"
	"context"
	"iter"
	"runtime"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/vi"
)

// Fitted is what [FitEach] made of one input: a posterior, or else an error.
type Fitted[Input any] struct {
	Input     Input
	Posterior *Posterior
	Err       error
}

// FitEach fits many targets across the cores. For each input it calls build, [boost.Fit]
// and [New], and it yields the outcomes in the order of the inputs. Nil settings work.
//
// Each fit runs on one goroutine and has the bytes that it would have alone. The setting
// Workers is how many run at once, so build and any OnRound are called concurrently. Budgets
// apply to each fit. An error or a panic in one becomes its Err, and the rest go on.
//
// The inputs may be endless, and may block: they are read on another goroutine, at most four
// for each worker ahead of the loop. Once ctx ends no more are read, and those in hand are
// yielded as cancelled fits. Leaving the loop cancels them.
func FitEach[Input any, Target vi.Target](ctx context.Context, inputs iter.Seq[Input], build func(Input) (Target, error), settings *boost.Settings) iter.Seq[Fitted[Input]] {
	each := *cmp.Or(settings, new(boost.Settings))
	workers := max(cmp.Or(each.Workers, runtime.GOMAXPROCS(0)), 1)
	if each.Workers >= 0 { // a negative number is Fit's to refuse
		each.Workers = 1
	}
	answers := parallel.Stream(ctx, workers, inputs, func(ctx context.Context, input Input) (*Posterior, error) {
		target, err := build(input)
		if err != nil {
			return nil, err
		}
		result, err := boost.Fit(ctx, target, &each)
		if err != nil {
			return nil, err
		}
		return New(result, target)
	})
	return func(yield func(Fitted[Input]) bool) {
		for a := range answers {
			if !yield(Fitted[Input]{a.Input, a.Output, a.Err}) {
				return
			}
		}
	}
}
