package eval

import (
	"sync"
	"sync/atomic"
	"time"
)

// worthSharing is the least work that repays waking another goroutine.
const worthSharing = 400 * time.Microsecond

// Pool runs independent tasks on a bounded number of goroutines, the caller's
// included. Runs may nest. Timing decides only who runs a task, never what it computes.
type Pool struct{ idle chan struct{} }

// NewPool returns a pool of the given number of workers.
func NewPool(workers int) *Pool {
	p := &Pool{idle: make(chan struct{}, max(workers-1, 0))}
	for range cap(p.idle) {
		p.idle <- struct{}{}
	}
	return p
}

// Pace remembers how long one task took the last time a loop ran.
type Pace struct{ perTask atomic.Int64 }

// Run calls task for 0 to n-1 and waits. It returns the error of the lowest task
// that failed, and passes a task's panic on to the caller.
func (p *Pool) Run(pace *Pace, n int, task func(i int) error) error {
	if n == 1 || cap(p.idle) == 0 {
		for i := range n {
			if err := task(i); err != nil {
				return err
			}
		}
		return nil
	}
	r := &run{n: n, task: task, failedAt: n}
	defer r.finish()
	if time.Duration(pace.perTask.Load())*time.Duration(n) >= worthSharing {
		p.recruit(r)
	}
	start := time.Now()
	if r.next() {
		took := time.Since(start)
		pace.perTask.Store(int64(took))
		if took*time.Duration(n-1) >= worthSharing {
			p.recruit(r)
		}
		for r.next() {
		}
	}
	r.helpers.Wait()
	return r.err
}

// recruit sets the idle workers on what is left of r.
func (p *Pool) recruit(r *run) {
	for range r.n - int(r.claimed.Load()) - 1 {
		select {
		case <-p.idle:
			r.helpers.Add(1)
			go r.help(p)
		default:
			return
		}
	}
}

type run struct {
	n       int
	task    func(int) error
	claimed atomic.Int64
	helpers sync.WaitGroup

	mu       sync.Mutex
	err      error
	failedAt int
	panicked any
}

// next runs one task, and reports whether there was one.
func (r *run) next() bool {
	i := int(r.claimed.Add(1)) - 1
	if i >= r.n {
		return false
	}
	if err := r.task(i); err != nil {
		r.abandon()
		r.mu.Lock()
		if i < r.failedAt {
			r.err, r.failedAt = err, i
		}
		r.mu.Unlock()
	}
	return true
}

func (r *run) abandon() { r.claimed.Store(int64(r.n)) }

func (r *run) help(p *Pool) {
	returned := false
	defer func() {
		if !returned {
			cause := recover()
			if cause == nil {
				cause = "boostvi: the target ended its goroutine"
			}
			r.abandon()
			r.mu.Lock()
			r.panicked = cause
			r.mu.Unlock()
		}
		p.idle <- struct{}{}
		r.helpers.Done()
	}()
	for r.next() {
	}
	returned = true
}

// finish leaves no helper behind, even when the caller's own task panics.
func (r *run) finish() {
	r.abandon()
	r.helpers.Wait()
	if r.panicked != nil {
		panic(r.panicked)
	}
}
