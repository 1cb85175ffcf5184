//go:build !unix

package usage

import "time"

var processStart = time.Now()

// CPUSeconds falls back on the wall clock, which is close for one worker on an idle machine.
func CPUSeconds() float64 { return time.Since(processStart).Seconds() }
