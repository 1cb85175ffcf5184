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
	worthWaking, worthOffering = 400 * time.Microsecond, 12 * time.Microsecond
	// patience is how long a goroutine polls before it sleeps or exits. Waking a
	// thread can take as long as a whole step, and steps come back to back.
	patience = 400 * time.Microsecond
	// A pool that is younger than lightFit wakes a worker only for work that it has timed at about as long. A
	// worker must first warm its caches and bind its own copy of a model, which a light fit never repays.
	lightFit = 5 * time.Millisecond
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
	draining  atomic.Bool

	born time.Time
	// missed adds up the work that was worth offering when nobody was polling, in nanoseconds.
	missed atomic.Int64
}

// Serial runs every task on the caller's goroutine.
var Serial = NewPool(1)

// NewPool returns a pool of the given number of workers.
func NewPool(workers int) *Pool {
	p := &Pool{idle: make(chan struct{}, workers-1), offers: make(chan *run, workers-1), born: time.Now()}
	for range cap(p.idle) {
		p.idle <- struct{}{}
	}
	return p
}

// IsSerial reports whether the caller is the only worker.
func (p *Pool) IsSerial() bool { return cap(p.idle) == 0 }

// Drain ends the goroutines that linger after the last run. The pool stays usable.
func (p *Pool) Drain() {
	p.draining.Store(true)
	p.alive.Wait()
	p.draining.Store(false)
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
	for start := time.Now(); time.Since(start) < patience && !p.draining.Load() || !p.claimLingering(); runtime.Gosched() {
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
	if n <= 1 || p.IsSerial() {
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
	if last := time.Duration(pace.perTask.Load()); last == 0 && time.Since(p.born) > lightFit || p.worthSharing(last*time.Duration(n)) {
		p.recruit(r)
	}
	start := time.Now()
	if r.next() {
		took := time.Since(start)
		pace.perTask.Store(max(int64(took), 1))
		if len(p.idle) > 0 && p.worthSharing(took*time.Duration(n-1)) {
			p.recruit(r)
		}
		for r.next() {
		}
	}
	for start := time.Now(); r.helping.Load() > 0 && time.Since(start) < patience; {
		runtime.Gosched()
	}
	r.awaitHelpers()
	return r.err
}

// worthSharing also wakes a worker once enough short runs have gone without one, since it will then stay for the next.
func (p *Pool) worthSharing(work time.Duration) bool {
	switch {
	case work < worthOffering:
		return false
	case p.lingering.Load() > 0:
		return true
	case work < lightFit/2 && time.Since(p.born) < lightFit:
		return false
	case work >= worthWaking:
		return true
	case p.missed.Add(int64(work)) < int64(2*worthWaking):
		return false
	}
	p.missed.Store(0)
	return true
}

// recruit sets the idle workers on what is left of r.
func (p *Pool) recruit(r *run) {
	for range r.n - int(r.claimed.Load()) - 1 {
		select {
		case <-p.idle:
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
	// A helper holds joined for reading, and is counted in helping, from before it claims a
	// task. So the caller never waits for one that is still waking.
	joined  sync.RWMutex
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
	r.joined.RLock()
	r.helping.Add(1)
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
		r.joined.RUnlock()
		r.helping.Add(-1)
	}()
	for r.next() {
	}
	returned = true
}

// awaitHelpers returns once those that have joined are done, with the cause of any panic of theirs.
func (r *run) awaitHelpers() any {
	r.joined.Lock()
	defer r.joined.Unlock()
	return r.panicked
}

// finish leaves no helper behind, even when the caller's own task panics.
func (r *run) finish() {
	r.abandon()
	if panicked := r.awaitHelpers(); panicked != nil {
		panic(panicked)
	}
}
