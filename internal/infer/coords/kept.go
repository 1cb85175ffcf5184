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
	// byHash has each point, followed by the log density of its effects given its scales.
	byHash map[uint64][]float64
	spare  []float64
}

func (k *keptPoints) add(key uint64, z []float64, logq float64) {
	const pointsInSlab = 256
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byHash == nil {
		k.byHash = make(map[uint64][]float64, 1<<13)
	}
	if len(k.spare) == 0 {
		k.spare = make([]float64, pointsInSlab*(len(z)+1))
	}
	k.byHash[key], k.spare = append(append(k.spare[:0], z...), logq), k.spare[len(z)+1:]
}

// recall sets z, and logq unless it is nil, for each row of theta. It reports whether all were kept.
func (k *keptPoints) recall(z simd.Matrix, logq []float64, theta simd.Matrix) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for i := range theta.Rows {
		kept, ok := k.byHash[hash(dense.Row(theta, i))]
		if !ok {
			return false
		}
		if copy(dense.Row(z, i), kept); logq != nil {
			logq[i] = kept[z.Cols]
		}
	}
	return true
}
