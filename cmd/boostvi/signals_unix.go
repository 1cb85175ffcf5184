//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// stopSignals ask a fit to stop: Ctrl-C, kill, a closed terminal, and a limit on CPU time.
var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGXCPU}

// surviveClosedPipes turns a write to a closed pipe into an error. Otherwise a note or a
// line of progress that nobody reads would end the program, with its work unsaved.
func surviveClosedPipes() { signal.Ignore(syscall.SIGPIPE) }
