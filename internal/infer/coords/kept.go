package coords

import (
	"sync"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// keptPoints holds the point behind each value of the scales that was evaluated, to save
// working it out again. It is safe for concurrent use.
type keptPoints struct {
	mu sync.RWMutex
	// keys has the hash of each point's scales, in the order that they came.
	keys []uint64
	// slabs have the points in that order, each followed by the log density of its effects given its scales.
	slabs [][]float64
	// places is a hash table, with linear probing, of 1 + each point's number. A map would take
	// longer than a small target does.
	places []int32
}

const pointsInSlab = 256

// place returns where key is in the table, or else where it would go.
func (k *keptPoints) place(key uint64) *int32 {
	for at := key; ; at++ {
		if p := &k.places[at&uint64(len(k.places)-1)]; *p == 0 || k.keys[*p-1] == key {
			return p
		}
	}
}

func (k *keptPoints) point(number, dim int) []float64 {
	return k.slabs[number/pointsInSlab][number%pointsInSlab*(dim+1):][:dim+1]
}

// add keeps each row of z, with what describe gives for it.
func (k *keptPoints) add(z simd.Matrix, describe func(row int) (key uint64, logq float64)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for i := range z.Rows {
		number := len(k.keys)
		if 2*number >= len(k.places) {
			k.places = make([]int32, max(2*len(k.places), 1<<14))
			for earlier, key := range k.keys {
				*k.place(key) = int32(earlier + 1)
			}
		}
		if number%pointsInSlab == 0 {
			k.slabs = append(k.slabs, make([]float64, pointsInSlab*(z.Cols+1)))
		}
		key, logq := describe(i)
		kept := k.point(number, z.Cols)
		kept[copy(kept, dense.Row(z, i))] = logq
		k.keys = append(k.keys, key)
		*k.place(key) = int32(number + 1)
	}
}

// recall sets z, and logq unless it is nil, for each row of theta. It reports whether all were kept.
func (k *keptPoints) recall(z simd.Matrix, logq []float64, theta simd.Matrix) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.keys == nil {
		return false
	}
	for i := range theta.Rows {
		number := int(*k.place(hash(dense.Row(theta, i)))) - 1
		if number < 0 {
			return false
		}
		kept := k.point(number, z.Cols)
		if copy(dense.Row(z, i), kept); logq != nil {
			logq[i] = kept[z.Cols]
		}
	}
	return true
}
