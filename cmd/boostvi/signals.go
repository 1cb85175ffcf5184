package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"time"
)

// echoTime is how soon a second interrupt is taken for a copy of the first. A wrapper such
// as timeout or sudo passes on a signal that the whole process group has already had.
const echoTime = 500 * time.Millisecond

// catchStops returns a context that ends at any of the stopSignals. Until release is called,
// only a deliberate second Ctrl-C ends the program. A signal that the program was started to
// ignore, as under nohup, stays ignored.
func catchStops() (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(context.Background())
	caught := make(chan os.Signal, len(stopSignals))
	for _, s := range stopSignals {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	go func() {
		var first time.Time
		for s := range caught {
			if first.IsZero() {
				first = time.Now()
				cancel()
			} else if s == os.Interrupt && time.Since(first) > echoTime {
				os.Exit(exitInterrupted)
			}
		}
	}()
	return ctx, sync.OnceFunc(func() {
		signal.Stop(caught)
		close(caught)
		cancel()
	})
}
