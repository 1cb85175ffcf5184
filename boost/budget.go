package boost

import (
	"time"

	"github.com/boostvi/boostvi/internal/infer/target"
)

// budget shares the user's limits between the rounds and the verdict.
type budget struct {
	meter       *target.Budget
	evaluations int64
	duration    time.Duration
	began       time.Time
	// judged is set if there will be a verdict.
	judged bool
}

func newBudget(meter *target.Budget, s *Settings) budget {
	return budget{meter, s.MaxEvaluations, s.MaxTime, time.Now(), !s.SkipVerdict}
}

// holdBack keeps a quarter of each limit for the verdict, and release gives it up.
func (b budget) holdBack() {
	if !b.judged {
		b.release()
		return
	}
	b.allow(b.evaluations-min(b.evaluations/4, 1<<16), b.duration-b.duration/4)
}
func (b budget) release() { b.allow(b.evaluations, b.duration) }

func (b budget) allow(evaluations int64, duration time.Duration) {
	if b.meter.MaxEvaluations = evaluations; duration > 0 {
		b.meter.Deadline = b.began.Add(duration)
	}
}

func (b budget) elapsed() time.Duration { return time.Since(b.began) }
