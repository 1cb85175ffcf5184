package parallel

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// aheadPerWorker bounds the inputs that a stream has taken and not yet answered. More
	// than one lets the other workers go on while one has a slow input.
	aheadPerWorker = 4
	// sourceGrace is how long a stream that has ended waits for its source to return.
	// One that is waiting for its next input cannot be stopped.
	sourceGrace = 100 * time.Millisecond
)

// Answer is what became of one input of a stream.
type Answer[In, Out any] struct {
	Input  In
	Output Out
	Err    error
}

// Stream yields work's answer to each input, in their order, with up to the given number of
// calls at once. A panic in work is that input's error, and one in inputs is passed on.
//
// It reads inputs on a goroutine of its own, so an answer never waits for the next input.
// Once ctx ends it reads no more, and answers those that it has. If the caller stops early,
// the context of the calls in progress ends, and Stream waits for them.
func Stream[In, Out any](ctx context.Context, workers int, inputs iter.Seq[In], work func(context.Context, In) (Out, error)) iter.Seq[Answer[In, Out]] {
	return func(yield func(Answer[In, Out]) bool) {
		ctx, cancel := context.WithCancel(ctx)
		ahead := aheadPerWorker * workers
		s := &stream[In, Out]{
			ctx: ctx, work: work, room: make(chan struct{}, ahead), sourceEnded: make(chan struct{}), closed: make(chan struct{}),
			unclaimed: make(chan *job[In, Out], ahead), inOrder: make(chan *job[In, Out], ahead),
		}
		defer s.close(cancel)
		go s.read(inputs)
		for range workers {
			s.hire()
		}
		for j := s.next(); j != nil; j = s.next() {
			if <-j.done; !yield(j.Answer) {
				return
			}
			<-s.room
		}
	}
}

type job[In, Out any] struct {
	Answer[In, Out]
	done chan struct{}
}

type stream[In, Out any] struct {
	ctx  context.Context
	work func(context.Context, In) (Out, error)
	// room holds a token for each input that has been asked for and not yet answered.
	room               chan struct{}
	unclaimed, inOrder chan *job[In, Out]
	workers            sync.WaitGroup

	// sourcePanic may be read once sourceEnded is closed.
	sourceEnded, closed chan struct{}
	sourcePanic         any
}

func (s *stream[In, Out]) read(inputs iter.Seq[In]) {
	defer func() {
		s.sourcePanic = recover()
		close(s.sourceEnded)
	}()
	if !s.awaitRoom() {
		return
	}
	for input := range inputs {
		j := &job[In, Out]{Answer[In, Out]{Input: input}, make(chan struct{})}
		s.unclaimed <- j
		if s.inOrder <- j; !s.awaitRoom() {
			return
		}
	}
}

func (s *stream[In, Out]) awaitRoom() bool {
	select {
	case s.room <- struct{}{}:
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

// next returns the oldest job that has not been answered, or nil if there will be no more.
func (s *stream[In, Out]) next() *job[In, Out] {
	select {
	case j := <-s.inOrder:
		return j
	case <-s.sourceEnded:
	case <-s.ctx.Done():
		if len(s.inOrder) == 0 {
			s.awaitSource()
		}
	}
	if len(s.inOrder) == 0 {
		return nil
	}
	return <-s.inOrder
}

func (s *stream[In, Out]) awaitSource() (ended bool) {
	select {
	case <-s.sourceEnded:
		return true
	case <-time.After(sourceGrace):
		return false
	}
}

func (s *stream[In, Out]) hire() {
	s.workers.Add(1)
	go s.serve()
}

func (s *stream[In, Out]) serve() {
	defer s.workers.Done()
	for {
		select {
		case j := <-s.unclaimed:
			s.answer(j)
		case <-s.closed:
			return
		}
	}
}

func (s *stream[In, Out]) answer(j *job[In, Out]) {
	returned := false
	defer func() {
		if cause := recover(); cause != nil {
			j.Err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		} else if !returned {
			j.Err = errors.New("the fit's goroutine was ended by runtime.Goexit")
			s.hire()
		}
		close(j.done)
	}()
	j.Output, j.Err = s.work(s.ctx, j.Input)
	returned = true
}

func (s *stream[In, Out]) close(cancel context.CancelFunc) {
	cancel()
	close(s.closed)
	s.workers.Wait()
	if s.awaitSource() && s.sourcePanic != nil {
		panic(s.sourcePanic)
	}
}
