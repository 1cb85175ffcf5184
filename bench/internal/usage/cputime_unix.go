//go:build unix

package usage

import (
	"syscall"
	"time"
)

// CPUSeconds returns the user and system time of all this process's threads.
func CPUSeconds() float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
