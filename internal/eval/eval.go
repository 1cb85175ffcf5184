// Package eval stands between a fit and its target. It spreads batches over
// workers, counts and screens what comes back, enforces budgets, and supplies
// minibatch and finite-difference stand-ins for the target.
package eval

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// Target is vi.Target, which this package lies below.
type Target interface {
	Dim() int
	LogDensity(logp []float64, grad, z *mat.Dense) error
}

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

// Source is a log density that a fit can evaluate: the target or a stand-in for it.
type Source interface {
	// Eval sets logp, and grad unless it has no data. A point where the value or
	// the gradient failed gets NaN, and one outside the support -Inf.
	Eval(logp []float64, grad, z simd.Matrix) error
}

// Evaluator is the Source for the target itself, and holds what a whole fit shares.
// Eval is safe for concurrent use; the other methods are for the fit's own goroutine.
type Evaluator struct {
	Dim     int
	Backend kernels.Backend
	Ops     *simd.Table
	Pool    *Pool
	// HasGradient is cleared when the target says that it has none.
	HasGradient bool
	// Rows is the number of rows of data, if the target tells.
	Rows int
	// MaxEvaluations and Deadline bound the fit unless they are zero.
	MaxEvaluations int64
	Deadline       time.Time

	ctx       context.Context
	target    Target
	subsample func(rows []int) Target
	names     func() []string
	pace      Pace

	gradients, values, failed, outside atomic.Int64
}

// New returns the evaluator of target, finding its optional abilities. T is
// vi.Target, the type that those abilities return. Zero workers means GOMAXPROCS.
func New[T Target](ctx context.Context, target T, backend kernels.Backend, workers int) (*Evaluator, error) {
	switch {
	case any(target) == nil:
		return nil, errors.New("the target is nil")
	case target.Dim() < 1:
		return nil, fmt.Errorf("the target has dimension %d; it needs at least 1", target.Dim())
	case workers < 0:
		return nil, fmt.Errorf("the setting Workers is %d; it cannot be negative", workers)
	case workers == 0:
		workers = runtime.GOMAXPROCS(0)
	}
	if backend == (kernels.Backend{}) {
		if _, err := kernels.Default(); err != nil {
			return nil, err
		}
	} else if user, ok := any(target).(interface{ WithBackend(kernels.Backend) T }); ok {
		target = user.WithBackend(backend)
	}
	e := &Evaluator{
		Dim: target.Dim(), Backend: backend, Ops: simd.Backend(backend).Table(), Pool: NewPool(workers),
		HasGradient: true, ctx: ctx, target: target,
	}
	if s, ok := any(target).(interface {
		Rows() int
		Subsample([]int) T
	}); ok && s.Rows() > 0 {
		e.Rows, e.subsample = s.Rows(), func(rows []int) Target { return s.Subsample(rows) }
	}
	if n, ok := any(target).(interface{ Names() []string }); ok {
		e.names = n.Names
	}
	return e, nil
}

// Counts returns the tallies so far.
func (e *Evaluator) Counts() Counts {
	return Counts{e.gradients.Load(), e.values.Load(), e.failed.Load(), e.outside.Load()}
}

// Left returns how many more points the budget allows.
func (e *Evaluator) Left() int {
	if e.MaxEvaluations == 0 {
		return math.MaxInt
	}
	return int(min(max(e.MaxEvaluations-e.gradients.Load()-e.values.Load(), 0), math.MaxInt))
}

// Allow returns an error unless n more points may be evaluated. Callers ask before
// they share work out, so that a budget ends a fit at the same place for any workers.
func (e *Evaluator) Allow(n int) error {
	if n > e.Left() {
		return ErrEvaluations
	}
	return e.interruption()
}

func (e *Evaluator) interruption() error {
	if e.ctx.Err() != nil {
		return ErrCanceled
	}
	if !e.Deadline.IsZero() && time.Now().After(e.Deadline) {
		return ErrTime
	}
	return nil
}

// Eval implements Source.
func (e *Evaluator) Eval(logp []float64, grad, z simd.Matrix) error {
	return e.evalOn(e.target, logp, grad, z)
}

// chunkRows depends on the shape alone, so the bits do not depend on the workers.
func chunkRows(rows, dim int) int {
	if rows < 4 {
		return 1
	}
	if dim > 1<<13 {
		return 8
	}
	if rows >= 256 {
		return 128
	}
	return min((rows+31)/32*16, 64)
}

// Chunks calls f on consecutive ranges of rows, sharing them among the workers.
func (e *Evaluator) Chunks(pace *Pace, rows int, f func(lo, hi int) error) error {
	size := chunkRows(rows, e.Dim)
	return e.Pool.Run(pace, (rows+size-1)/size, func(i int) error { return f(i*size, min((i+1)*size, rows)) })
}

func (e *Evaluator) evalOn(target Target, logp []float64, grad, z simd.Matrix) error {
	return e.Chunks(&e.pace, z.Rows, func(lo, hi int) error {
		if err := e.interruption(); err != nil {
			return err
		}
		g := dense.Rows(grad, lo, hi)
		if err := target.LogDensity(logp[lo:hi:hi], dense.Wrap(g), dense.Wrap(dense.Rows(z, lo, hi))); err != nil {
			if e.ctx.Err() != nil && errors.Is(err, e.ctx.Err()) {
				return ErrCanceled
			}
			return fmt.Errorf("the target failed: %w", err)
		}
		e.screen(logp[lo:hi], g)
		return nil
	})
}

// screen counts the points, and marks those that failed with NaN.
func (e *Evaluator) screen(logp []float64, grad simd.Matrix) {
	suspect := false
	if grad.Data == nil {
		e.values.Add(int64(len(logp)))
	} else {
		e.gradients.Add(int64(len(logp)))
		suspect = !dense.Finite(e.Ops.Sum(grad.Data))
	}
	for i, v := range logp {
		switch {
		case math.IsInf(v, -1):
			e.outside.Add(1)
		case !dense.Finite(v) || suspect && dense.FirstNonFinite(dense.Row(grad, i)) >= 0:
			logp[i] = math.NaN()
			e.failed.Add(1)
		}
	}
}

// Name names coordinate i for a message: by the user's name for it, if it has one.
func (e *Evaluator) Name(i int) string {
	if e.names != nil {
		// Quantities line up with coordinates only when there are as many of each.
		if names := e.names(); len(names) == e.Dim {
			return names[i]
		}
	}
	return fmt.Sprintf("coordinate %d", i)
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
	if err := e.target.LogDensity(logp, dense.Wrap(grad), dense.Wrap(dense.Of(1, e.Dim, z))); err != nil {
		return fmt.Sprintf("at the point %s it returns the error %q", point, err)
	}
	text := fmt.Sprintf("at the point %s the log density is %v", point, logp[0])
	if i := dense.FirstNonFinite(grad.Data); i >= 0 {
		text += fmt.Sprintf(" and the gradient is %v in %s", grad.Data[i], e.Name(i))
	}
	return text
}

// Probe asks for the gradient at one point, and clears HasGradient if the answer
// is the error noGradient.
func (e *Evaluator) Probe(point simd.Matrix, noGradient error) error {
	err := e.Eval(make([]float64, 1), dense.New(1, e.Dim), point)
	if errors.Is(err, noGradient) {
		e.HasGradient = false
	} else if !Interrupted(err) {
		return err
	}
	return nil
}
