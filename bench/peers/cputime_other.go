//go:build !unix

package main

import "time"

var processStart = time.Now()

// cpuSeconds falls back on the wall clock, which is close for one worker on an idle machine.
func cpuSeconds() float64 { return time.Since(processStart).Seconds() }
