package target

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// Source is a log density that a fit can evaluate: the target or a stand-in for it.
type Source interface {
	// Eval sets logp, and grad unless it has no data. A point where the value or
	// the gradient failed gets NaN, and one outside the support -Inf.
	Eval(logp []float64, grad, z simd.Matrix) error
}

// Evaluator is the Source for the target itself. Eval is safe for concurrent use; the
// other methods are for the fit's own goroutine.
type Evaluator struct {
	// Target is for messages and checks. What a fit evaluates goes through Eval.
	Target Target
	// Rows is the number of rows of data, or 0 if the target does not tell.
	Dim, Rows int
	// HasGradient is cleared when the target says that it has none.
	HasGradient bool
	Plan        plan.Plan

	Backend kernels.Backend
	Ops     *simd.Table
	Pool    *parallel.Pool
	Budget  *Budget

	// Values over ceiling are tested for rounding error, if doubts is set.
	ceiling float64
	doubts  bool

	// shared is the Target in the form that is evaluated.
	shared    Target
	derived   bool
	subsample func(rows []int) Target
	pace      parallel.Pace
}

// New returns the evaluator of t, on the given backend if t runs on the kernels. Zero
// workers means GOMAXPROCS. The caller drains the Pool when the fit ends.
func New[T Target](ctx context.Context, t T, backend kernels.Backend, workers int) (*Evaluator, error) {
	switch {
	case any(t) == nil:
		return nil, errors.New("the target is nil")
	case t.Dim() < 1:
		return nil, fmt.Errorf("the target has dimension %d; it needs at least 1", t.Dim())
	case workers < 0:
		return nil, fmt.Errorf("the setting Workers is %d; it cannot be negative", workers)
	case workers == 0:
		workers = runtime.GOMAXPROCS(0)
	}
	if backend == (kernels.Backend{}) {
		if _, err := kernels.Default(); err != nil {
			return nil, err
		}
	} else if user, ok := any(t).(backendUser[T]); ok {
		t = user.WithBackend(backend)
	}
	e := &Evaluator{
		Target: t, Dim: t.Dim(), HasGradient: true,
		Backend: backend, Ops: simd.Backend(backend).Table(), Pool: parallel.NewPool(workers), Budget: &Budget{ctx: ctx},
	}
	e.shared = SharedAmong(t, e.Pool)
	if s, ok := any(t).(subsampler[T]); ok && s.Rows() > 0 {
		e.Rows, e.subsample = s.Rows(), func(rows []int) Target { return SharedAmong(s.Subsample(rows), e.Pool) }
	}
	e.setPlan()
	return e, nil
}

func (e *Evaluator) setPlan() {
	e.Plan = plan.For(plan.Size{Dim: e.Dim, Rows: e.Rows, HasGradient: e.HasGradient, LogConcave: IsLogConcave(e.Target)})
}

// Eval implements Source.
func (e *Evaluator) Eval(logp []float64, grad, z simd.Matrix) error {
	if e.derived {
		return e.evalDerived(logp, grad, z)
	}
	if err := e.evalOn(e.shared, logp, grad, z); err != nil {
		return err
	}
	return e.failRounding(logp, z)
}

// chunkRows depends on the shape alone, so the bits do not depend on the workers.
func (e *Evaluator) chunkRows(rows int) int {
	if rows < 4 {
		return 1
	}
	if rows >= 256 {
		return e.Plan.MostChunkRows
	}
	return min((rows+31)/32*16, 64, e.Plan.MostChunkRows)
}

// Chunks calls f on consecutive ranges of rows, sharing them among the workers.
func (e *Evaluator) Chunks(pace *parallel.Pace, rows int, f func(lo, hi int) error) error {
	size := e.chunkRows(rows)
	return e.Pool.Run(pace, (rows+size-1)/size, func(i int) error { return f(i*size, min((i+1)*size, rows)) })
}

func (e *Evaluator) evalOn(t Target, logp []float64, grad, z simd.Matrix) error {
	size := e.chunkRows(z.Rows)
	if z.Rows <= size || e.Pool.IsSerial() {
		// This spares the allocations of sharing.
		for lo := 0; lo < z.Rows; lo += size {
			if err := e.evalChunk(t, logp, grad, z, lo, min(lo+size, z.Rows)); err != nil {
				return err
			}
		}
		return nil
	}
	return e.evalShared(t, logp, grad, z)
}

func (e *Evaluator) evalShared(t Target, logp []float64, grad, z simd.Matrix) error {
	return e.Chunks(&e.pace, z.Rows, func(lo, hi int) error { return e.evalChunk(t, logp, grad, z, lo, hi) })
}

// views are the matrices that a target is handed. It does not keep them.
type views struct{ grad, z mat.Dense }

var spareViews = sync.Pool{New: func() any { return new(views) }}

// call evaluates t without allocating.
func call(t Target, logp []float64, grad, z simd.Matrix) error {
	v, wanted := spareViews.Get().(*views), (*mat.Dense)(nil)
	if v.z.SetRawMatrix(z); grad.Data != nil {
		wanted = &v.grad
		wanted.SetRawMatrix(grad)
	}
	err := t.LogDensity(logp, wanted, &v.z)
	*v = views{}
	spareViews.Put(v)
	return err
}

func (e *Evaluator) evalChunk(t Target, logp []float64, grad, z simd.Matrix, lo, hi int) error {
	for lo < hi {
		if err := e.Budget.interruption(); err != nil {
			return err
		}
		end, timed := hi, !e.Budget.Deadline.IsZero() || e.Budget.perPoint.Load() == 0
		var began time.Time
		if timed {
			began = time.Now()
			end = lo + e.Budget.affordable(hi-lo, began)
		}
		g := dense.Rows(grad, lo, end)
		if err := call(t, logp[lo:end:end], g, dense.Rows(z, lo, end)); err != nil {
			if ended := e.Budget.ctx.Err(); ended != nil && errors.Is(err, ended) {
				return ErrCanceled
			}
			return fmt.Errorf("the target failed: %w", err)
		}
		if timed {
			e.Budget.perPoint.Store(int64(time.Since(began)) / int64(end-lo))
		}
		e.screen(logp[lo:end], g)
		lo = end
	}
	return nil
}

// screen counts the points, and marks those that failed with NaN.
func (e *Evaluator) screen(logp []float64, grad simd.Matrix) {
	suspect := false
	if grad.Data == nil {
		e.Budget.values.Add(int64(len(logp)))
	} else {
		e.Budget.gradients.Add(int64(len(logp)))
		suspect = !dense.Finite(e.Ops.Sum(grad.Data))
	}
	for i, v := range logp {
		switch {
		case dense.Finite(v) && !suspect:
		case math.IsInf(v, -1):
			e.Budget.outside.Add(1)
		case !dense.Finite(v) || suspect && dense.FirstNonFinite(dense.Row(grad, i)) >= 0:
			logp[i] = math.NaN()
			e.Budget.failed.Add(1)
		}
	}
}

// Explain says why the target is not usable at z.
func (e *Evaluator) Explain(z []float64) string {
	logp, grad := make([]float64, 1), simd.Matrix{}
	if e.HasGradient {
		grad = dense.New(1, e.Dim)
	}
	point := fmt.Sprintf("%.4g", z[:min(len(z), 8)])
	if len(z) > 8 {
		point = point[:len(point)-1] + " ...]"
	}
	if err := e.Target.LogDensity(logp, dense.Wrap(grad), dense.Wrap(dense.Of(1, e.Dim, z))); err != nil {
		return fmt.Sprintf("at the point %s it returns the error %q", point, err)
	}
	text := fmt.Sprintf("at the point %s the log density is %v", point, logp[0])
	if i := dense.FirstNonFinite(grad.Data); i >= 0 {
		text += fmt.Sprintf(" and the gradient is %v in %s", grad.Data[i], e.Name(i))
	}
	return text
}

// Probe asks for the gradient at one point, since only that shows whether there is one.
// It sets HasGradient, and the Plan to match.
func (e *Evaluator) Probe(point simd.Matrix) error {
	err := e.Eval(make([]float64, 1), dense.New(1, e.Dim), point)
	if errors.Is(err, ErrNoGradient) {
		e.HasGradient = false
		e.setPlan()
	} else if !Interrupted(err) {
		return err
	}
	return nil
}
