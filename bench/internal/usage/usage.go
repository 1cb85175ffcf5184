// Package usage reads the CPU time and the memory that this process has used.
package usage

import (
	"fmt"
	"os"
	"strings"
)

// PeakBytes returns the process's peak of resident memory, or 0 outside Linux.
// getrusage's figure would include the parent's.
func PeakBytes() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		return 0
	}
	return 1024 * kilobytes
}
