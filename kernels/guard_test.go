//go:build linux || darwin

package kernels

import (
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"syscall"
	"testing"
	"unsafe"

	"github.com/boostvi/boostvi/internal/simd"
)

// guardedValues is the room in each region, and guardedMargin is how much of it
// beside a slice is watched for stray writes.
const guardedValues, guardedMargin = 8192, 32

// guardedRegion returns memory with an unreadable page at either end.
func guardedRegion(t *testing.T) []float64 {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 8*guardedValues+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := syscall.Munmap(memory); err != nil {
			t.Error(err)
		}
	})
	if err := syscall.Mprotect(memory[page:len(memory)-page], syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*float64)(unsafe.Pointer(&memory[page])), guardedValues)
}

func TestNoAccessBeyondSlices(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		var regions [][]float64
		for n := range 68 {
			if testing.Short() && n > 20 && n%11 != 1 {
				continue
			}
			for _, atEnd := range []bool{false, true} {
				var margins [][]float64
				alloc := func(n int) []float64 {
					if len(margins) == len(regions) {
						regions = append(regions, guardedRegion(t))
					}
					region := regions[len(margins)]
					slice, margin := region[:n:n], region[n:][:guardedMargin]
					if atEnd {
						slice, margin = region[guardedValues-n:], region[guardedValues-n-guardedMargin:][:guardedMargin]
					}
					for i := range margin {
						margin[i] = math.Float64frombits(gap)
					}
					margins = append(margins, margin)
					return slice
				}
				widths := []int{1 + n%7, 1 + rng.IntN(67)}
				if testing.Short() {
					widths = widths[:1]
				}
				for _, m := range widths {
					margins = margins[:0]
					for _, call := range everyRoutine(k, rng, n, m, alloc) {
						call()
					}
					for _, margin := range margins {
						checkGaps(t, simd.Matrix{Stride: guardedMargin, Data: margin})
					}
				}
			}
		}
	})
}

func TestTouchStaysInItsMatrix(t *testing.T) {
	onEveryAssembly(t, func(t *testing.T, asm *simd.Assembly) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		faults := func(first, rows, cols int) (faulted bool) {
			a := guardedRegion(t)
			defer func() { faulted = recover() != nil }()
			asm.Touch(&a[first], cols, rows, cols)
			return false
		}
		for cols := cacheLine; cols < 4*cacheLine; cols += 3 {
			if first := guardedValues - 3*cols; faults(first, 3, cols) || !faults(first, 4, cols) {
				t.Errorf("with %d columns, Touch reads past its last row or stops short of it", cols)
			}
		}
	})
}
