package kernels

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

// digests hashes all the memory that each routine can write, at sizes n by m.
func digests(k *simd.Table, n, m int) map[string]uint64 {
	var memory [][]float64
	alloc := func(n int) []float64 {
		memory = append(memory, make([]float64, n))
		return memory[len(memory)-1]
	}
	calls, sums := everyRoutine(k, rand.New(rand.NewPCG(7, 8)), n, m, alloc), map[string]uint64{}
	start := make([][]float64, len(memory))
	for i, values := range memory {
		start[i] = slices.Clone(values)
	}
	for name, call := range calls {
		call()
		var bytes []byte
		for i, values := range memory {
			for j, v := range values {
				if v != start[i][j] && !math.IsNaN(v) {
					bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(v))
				}
			}
			copy(values, start[i])
		}
		hash := fnv.New64a()
		hash.Write(bytes)
		sums[name] = hash.Sum64()
	}
	return sums
}

// A fit then has the same bytes on every amd64 machine that runs assembly.
func TestAVX512GivesTheBitsOfAVX2(t *testing.T) {
	wide, err := Lookup("avx512")
	if err != nil {
		t.Skip(err)
	}
	narrow, _ := Lookup("avx2")
	rng, sizes := rand.New(rand.NewPCG(1, 2)), [][2]int{{50, 37}}
	if !testing.Short() {
		sizes = append(sizes, [2]int{530, 101}, [2]int{19, 290}, [2]int{2100, 3})
	}
	for range cases(75) {
		sizes = append(sizes, [2]int{1 + rng.IntN(pick(rng, 5, 70)), 1 + rng.IntN(pick(rng, 5, 70))})
	}
	for _, s := range sizes {
		got, want := digests(wide.table(), s[0], s[1]), digests(narrow.table(), s[0], s[1])
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if got[name] != want[name] {
				t.Errorf("%s differs at %v", name, s)
			}
		}
	}
}
