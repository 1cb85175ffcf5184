// Command asmgen writes the assembly of every instruction set, from one description of
// each routine. Run it with go generate. simd.Assembly and simd.Lanes give the contracts.
//
// The order of every sum is the same for all instruction sets, so that they give the
// same bits. Only the number of independent values in flight may depend on the set.
package main

//go:generate go run .

import (
	"errors"
	"log"
	"slices"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

func main() {
	all := func() {
		mixtureRoutines()
		otherRoutines()
	}
	if err := errors.Join(
		vec.Generate("../../../kernels_amd64", "boostvi", mixtureRoutines, vec.AVX2, vec.AVX512),
		vec.Generate("../assembly/avx2_amd64", "assembly", otherRoutines, vec.AVX2),
		vec.Generate("../assembly/avx512_amd64", "assembly", otherRoutines, vec.AVX512),
		vec.Generate("../assembly/neon_arm64", "assembly", all, vec.NEON),
	); err != nil {
		log.Fatal(err)
	}
}

func mixtureRoutines() {
	logSumExpRoutines()
	diagonalRoutines()
	fullRoutines()
}

func otherRoutines() {
	sliceRoutines()
	if vec.Lanes() > 2 { // with two lanes, Go's ziggurat is quicker
		normals()
	}
	transposes()
	products()
	bernoulliRoutines()
	elementwiseRoutines()
	specialRoutines()
	rowRoutines()
	fusedRoutines()
}

// inFlight returns how many values keep the arithmetic units busy in a long chain of
// operations: four registers' worth.
func inFlight() int { return 4 * vec.Lanes() }

// roomy reports whether there are 32 vector registers rather than 16.
func roomy() bool { return vec.Registers() > 16 }

// sizesUpTo returns the sizes of the blocks that cover any length, largest first.
func sizesUpTo(most int) []int {
	sizes := []int{most}
	for _, size := range []int{16, max(vec.Lanes(), 4), 4, 1} {
		if size < slices.Min(sizes) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// across covers count values with blocks of the given sizes, and uses up count. The
// body is given each block's size and the index of its first value.
func across(count vec.R, sizes []int, body func(n int, i vec.R)) {
	i := vec.Integer(0)
	for _, n := range sizes {
		vec.While(count, n, func() {
			body(n, i)
			i.Add(n)
		})
	}
}

// along is like across, but moves pointers. Intel cores decode an operand in memory
// faster without an index.
func along(count vec.R, sizes []int, pointers []vec.R, body func(n int)) {
	for _, n := range sizes {
		vec.While(count, n, func() {
			body(n)
			advance(n, pointers...)
		})
	}
}

func advance(words any, pointers ...vec.R) {
	for _, p := range pointers {
		p.Advance(words)
	}
}

// times emits body count times, and uses up count, which may be zero.
func times(count vec.R, body func()) { vec.While(count, 1, body) }

// each returns the n things that f makes.
func each[T any](n int, f func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}

// zeros returns some rows of n accumulators.
func zeros(rows, n int) []vec.V { return each(rows, func(int) vec.V { return vec.Fill(n, 0) }) }

// reused returns values that several operations read: in registers, if there are enough.
func reused(m vec.Mem, n int) vec.V {
	if roomy() {
		return vec.Load(m, n)
	}
	return vec.At(m, n)
}

// A stride holds the offsets of a matrix's second, third and later rows.
type stride []vec.R

func newStride(one vec.R, rows int) stride {
	s := stride{one}
	for len(s) < rows-1 {
		s = append(s, s[len(s)-1].Copy().Add(one))
	}
	return s
}

// row addresses the ith row from p.
func (s stride) row(p vec.R, i int) vec.Mem {
	if i == 0 {
		return p.At(0)
	}
	return p.At(s[i-1])
}

// skip moves p down some rows.
func (s stride) skip(p vec.R, rows int) {
	for ; rows > 0; rows -= len(s) {
		p.Advance(s[min(rows, len(s))-1])
	}
}

// addOuter adds to each row of sums its coefficient times a vector. Whichever side
// takes fewer registers is loaded first, and the other a little at a time.
func addOuter(sums []vec.V, coefficient func(i int) vec.Mem, piece func(first, registers int) vec.V) {
	registers := len(sums[0])
	if registers <= len(sums) {
		x := piece(0, registers)
		for i, sum := range sums {
			sum.AddProduct(x, vec.Factor(coefficient(i)))
		}
		return
	}
	factors, step := each(len(sums), func(i int) vec.V { return vec.Factor(coefficient(i)) }), 1
	if roomy() {
		step = 2
	}
	for first := 0; first < registers; first += step {
		x := piece(first, min(step, registers-first))
		for i, sum := range sums {
			sum[first:].AddProduct(x, factors[i])
		}
	}
}

// loadFrom returns the function that loads pieces of a row for addOuter.
func loadFrom(row vec.Mem) func(first, registers int) vec.V {
	return func(first, registers int) vec.V { return vec.Load(row.Plus(first*vec.Lanes()), registers*vec.Lanes()) }
}
