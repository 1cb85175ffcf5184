package mixture

import (
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// workspace is the scratch memory of one call.
type workspace struct {
	floats [3][]float64
	ints   []int
	views  [2]mat.Dense
	pcg    rand.PCG
	rng    *rand.Rand
}

var workspaces = sync.Pool{New: func() any {
	w := new(workspace)
	w.rng = rand.New(&w.pcg)
	return w
}}

func getWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() {
	w.views = [2]mat.Dense{} // they point into the caller's memory
	workspaces.Put(w)
}

// vector returns n values of unspecified content from the given slot.
func (w *workspace) vector(slot, n int) []float64 {
	if len(w.floats[slot]) < n {
		w.floats[slot] = make([]float64, n)
	}
	return w.floats[slot][:n]
}

func (w *workspace) matrix(slot, rows, cols int) simd.Matrix {
	return dense.Of(rows, cols, w.vector(slot, rows*cols))
}

func (w *workspace) indices(n int) []int {
	if len(w.ints) < n {
		w.ints = make([]int, n)
	}
	return w.ints[:n]
}

func (w *workspace) view(slot int, m simd.Matrix) *mat.Dense {
	w.views[slot].SetRawMatrix(m)
	return &w.views[slot]
}

// seed starts the workspace's own generator, which is cheaper to call than src.
func (w *workspace) seed(src rand.Source) { w.pcg.Seed(src.Uint64(), src.Uint64()) }

// tileRows returns how many points to handle at once: few enough to stay in the
// cache, yet several in high dimension, so that a matrix product reuses its operands.
func tileRows(dim int) int { return min(512, max(8, 16384/dim&^7)) }

func row(m simd.Matrix, i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// tile returns up to n rows of m from row first. An absent matrix stays absent.
func tile(m simd.Matrix, first, n int) simd.Matrix {
	if m.Data != nil {
		m.Rows = min(n, m.Rows-first)
		m.Data = m.Data[first*m.Stride:][:(m.Rows-1)*m.Stride+m.Cols]
	}
	return m
}
