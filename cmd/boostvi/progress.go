package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/text"
)

const (
	barCells = 20
	barTick  = 100 * time.Millisecond
)

// progress reports on a fit to standard error: as a bar on a terminal, and otherwise as a line a round.
type progress struct {
	quiet, bar bool
	budgets    boost.Settings
	start      time.Time
	// stop clears the bar. It may be called again.
	stop func()

	mu   sync.Mutex
	last *boost.Round
}

func startProgress(ctx context.Context, settings *boost.Settings, quiet bool) *progress {
	p := &progress{quiet: quiet, budgets: *settings, start: time.Now(), stop: func() {}}
	if p.bar = !quiet && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"; p.bar {
		p.animate(ctx, overwrite)
	}
	return p
}

// animate draws the bar at every tick, until stop is called.
func (p *progress) animate(ctx context.Context, draw func(line string)) {
	done := make(chan struct{})
	var drawing sync.WaitGroup
	p.stop = sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
	drawing.Add(1)
	go func() {
		defer drawing.Done()
		ticker := time.NewTicker(barTick)
		defer ticker.Stop()
		for {
			draw(p.line(time.Since(p.start), ctx.Err() != nil))
			select {
			case <-done:
				draw("")
				return
			case <-ticker.C:
			}
		}
	}()
}

// overwrite replaces the terminal's line, with spaces rather than the escape
// codes that some consoles lack. It leaves room for the echo of a Ctrl-C.
func overwrite(text string) {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width < 2 {
		width = 80
	}
	fmt.Fprintf(os.Stderr, "\r%-*.*s\r", width-1, width-1, text)
}

func (p *progress) round(r boost.Round) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last = &r
	if !p.quiet && !p.bar {
		fmt.Fprintln(os.Stderr, describeRound(r))
	}
}

func describeRound(r boost.Round) string {
	return fmt.Sprintf("round %d: %s, ELBO %.2f", r.Index, text.Count(r.Components, "component"), r.ELBO)
}

// line shows how much of the tightest budget is spent. With none, the fit's length
// is not known, and a block slides along the bar.
func (p *progress) line(elapsed time.Duration, stopping bool) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	status, round := "fitting the first component", boost.Round{}
	if p.last != nil {
		status, round = describeRound(*p.last), *p.last
	}
	if stopping {
		status = "finishing; Ctrl-C again abandons the fit"
	}
	if p.budgets.Published != nil && p.last != nil {
		round.Components = round.Index + 1 // a round counts even if its component got no weight
	}
	spent := -1.0
	for _, budget := range [][2]float64{
		{float64(round.Components), float64(p.budgets.MaxComponents)},
		{float64(round.Counts.Gradients + round.Counts.Values), float64(p.budgets.MaxEvaluations)},
		{float64(elapsed), float64(p.budgets.MaxTime)},
	} {
		if budget[1] > 0 {
			spent = max(spent, min(budget[0]/budget[1], 1))
		}
	}
	from, to := 0, int(spent*barCells)
	if spent < 0 {
		const block = 4
		head := int(elapsed/barTick) % (barCells + block)
		from, to = max(head-block+1, 0), min(head+1, barCells)
	}
	bar := strings.Repeat(" ", from) + strings.Repeat("=", to-from) + strings.Repeat(" ", barCells-to)
	return fmt.Sprintf("[%s] %.1f s  %s", bar, elapsed.Seconds(), status)
}

func (p *progress) finish(reason boost.StopReason) {
	p.stop()
	elapsed := time.Since(p.start).Seconds()
	if reason == boost.Canceled {
		fmt.Fprintf(os.Stderr, "Interrupted after %.2f s; this is the best fit so far.\n\n", elapsed)
	} else if !p.quiet {
		fmt.Fprintf(os.Stderr, "Fitted in %.2f s.\n\n", elapsed)
	}
}
