package kernels

import (
	"slices"
	"sync"
	"unsafe"
)

// cacheLine is the number of float64 values in a cache line.
const cacheLine = 8

// A workspace hands out scratch memory that is reused from call to call.
type workspace struct {
	memory []float64
	used   int

	indices   []int
	generator [16]uint64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func getWorkspace() *workspace { return workspaces.Get().(*workspace) }

// release gives back everything taken from w.
func (w *workspace) release() {
	w.used = 0
	workspaces.Put(w)
}

// take returns n values of arbitrary content that start on a cache line.
func (w *workspace) take(n int) []float64 {
	start := w.used
	w.used += (n + cacheLine - 1) &^ (cacheLine - 1)
	if w.used > len(w.memory) {
		w.grow()
	}
	return w.memory[start : start+n : start+n]
}

// grow replaces the memory. Slices already taken keep the old block alive.
func (w *workspace) grow() {
	memory := make([]float64, w.used+w.used/4+cacheLine)
	misaligned := int(uintptr(unsafe.Pointer(&memory[0])) / 8 % cacheLine)
	w.memory = memory[(cacheLine-misaligned)%cacheLine:]
}

// takeIndices returns n integers of arbitrary content. It may be called only once.
func (w *workspace) takeIndices(n int) []int {
	w.indices = slices.Grow(w.indices[:0], n)
	return w.indices[:n]
}
