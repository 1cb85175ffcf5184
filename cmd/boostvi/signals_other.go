//go:build !unix

package main

import (
	"os"
	"syscall"
)

// On Windows, SIGTERM stands for a closed console, a log-off or a shutdown.
var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

func surviveClosedPipes() {}
