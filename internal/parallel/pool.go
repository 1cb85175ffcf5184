// Package parallel shares independent tasks among a bounded number of goroutines.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// worthWaking is the least work that repays waking another goroutine, and
	// worthOffering the least that repays handing it to one that is polling.
	worthWaking, worthOffering = 400 * time.Microsecond, 40 * time.Microsecond
	// patience is how long a goroutine polls before it sleeps or exits. Waking a
	// thread can take as long as a whole step, and steps come back to back.
	patience = 200 * time.Microsecond
)

// Pool runs independent tasks on a bounded number of goroutines, the caller's
// included. Runs may nest. Timing decides only who runs a task, never what it computes.
type Pool struct {
	// idle holds a token for each worker that has no run.
	idle chan struct{}
	// lingering counts the goroutines that are polling offers and have none coming.
	lingering atomic.Int64
	offers    chan *run
	alive     sync.WaitGroup
}

// NewPool returns a pool of the given number of workers.
func NewPool(workers int) *Pool {
	p := &Pool{idle: make(chan struct{}, workers-1), offers: make(chan *run, workers-1)}
	for range cap(p.idle) {
		p.idle <- struct{}{}
	}
	return p
}

// Drain ends the goroutines that linger after the last run. The pool stays usable.
func (p *Pool) Drain() {
	for p.claimLingering() {
		p.offers <- nil
	}
	p.alive.Wait()
}

func (p *Pool) claimLingering() bool {
	for n := p.lingering.Load(); n > 0; n = p.lingering.Load() {
		if p.lingering.CompareAndSwap(n, n-1) {
			return true
		}
	}
	return false
}

// work helps with r, and then with any run that is offered soon after.
func (p *Pool) work(r *run) {
	defer p.alive.Done()
	for r != nil {
		r.help(p)
		r = p.awaitOffer()
	}
}

func (p *Pool) awaitOffer() *run {
	for start := time.Now(); time.Since(start) < patience || !p.claimLingering(); runtime.Gosched() {
		select {
		case r := <-p.offers:
			return r
		default:
		}
	}
	return nil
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
	// A loop that has never run may be two long tasks, and waiting to time one would halve the gain.
	if last := time.Duration(pace.perTask.Load()); last == 0 || p.worthSharing(last*time.Duration(n)) {
		p.recruit(r)
	}
	start := time.Now()
	if r.next() {
		took := time.Since(start)
		pace.perTask.Store(max(int64(took), 1))
		if p.worthSharing(took * time.Duration(n-1)) {
			p.recruit(r)
		}
		for r.next() {
		}
	}
	for start := time.Now(); r.helping.Load() > 0 && time.Since(start) < patience; {
		runtime.Gosched()
	}
	r.helpers.Wait()
	return r.err
}

func (p *Pool) worthSharing(work time.Duration) bool {
	return work >= worthWaking || work >= worthOffering && p.lingering.Load() > 0
}

// recruit sets the idle workers on what is left of r.
func (p *Pool) recruit(r *run) {
	for range r.n - int(r.claimed.Load()) - 1 {
		select {
		case <-p.idle:
			r.helpers.Add(1)
			r.helping.Add(1)
			if p.claimLingering() {
				p.offers <- r
			} else {
				p.alive.Add(1)
				go p.work(r)
			}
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
	// helping is the count of helpers, for polling.
	helping atomic.Int64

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
		exiting := false
		if !returned {
			cause := recover()
			if exiting = cause == nil; exiting {
				cause = "boostvi: the target ended its goroutine"
			}
			r.abandon()
			r.mu.Lock()
			r.panicked = cause
			r.mu.Unlock()
		}
		if !exiting {
			p.lingering.Add(1)
		}
		p.idle <- struct{}{}
		r.helping.Add(-1)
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
