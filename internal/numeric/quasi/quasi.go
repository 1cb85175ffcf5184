// Package quasi makes normal draws that are spread more evenly than independent ones,
// by randomised quasi-Monte Carlo.
//
// Point i is Φ⁻¹(frac(i·α + shift)), a Kronecker sequence. Under a uniform shift each point
// is standard normal, so averages are unbiased. Any run of consecutive points is even: the
// error of a mean or a variance falls nearly as 1/n, where independent draws give 1/√n.
package quasi

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/simd"
)

// MostDim is the most dimensions that the sequence has.
const MostDim = 32

// steps is α, in units of 2⁻³². Each was chosen given those before it, as the best of 30,000
// random odd numbers by the variance of integrals over the margins, the pairs above all
// (the Korobov criterion P₂ with weights of 0.05), in runs of 64, 192 and 384 points.
var steps = [MostDim]uint32{
	0x840548f3, 0xaeb2cbc9, 0xc8d75219, 0x9e4b9ed9, 0x4817eb57, 0x1d6ad315, 0x2d952aeb, 0x6b00c1d9,
	0xde5c6aa5, 0x8997b427, 0xe9d533a5, 0x0fa45b61, 0x725d6cef, 0x4be7be31, 0xe76d5251, 0xcb9628e7,
	0xd8ef58e1, 0xacae2ed7, 0x3f2964bf, 0xf543ae63, 0x9a97d795, 0xfbb414b9, 0xa123fc89, 0x45b3399f,
	0x2463bb2d, 0xd47b1ef9, 0xcdf541d3, 0x78d35b61, 0xbf6d1d41, 0x396956c5, 0xd702a279, 0x59cf6001,
}

// Shift is where a sequence stands. It should start as uniform random bits.
type Shift [MostDim]uint32

// Next sets the rows of dst to the next points of the sequence.
func (s *Shift) Next(dst simd.Matrix) {
	table := quantiles()
	for j, step := range steps[:dst.Cols] {
		u := s[j]
		for i := range dst.Rows {
			dst.Data[i*dst.Stride+j] = table.at(u)
			u += step
		}
		s[j] = u
	}
}

// quantileTable holds Φ⁻¹ below one half as cubics, in eight cells to each doubling of the probability.
type quantileTable [32 << cellBits][4]float64

const cellBits = 3

var quantiles = sync.OnceValue(func() *quantileTable {
	const perDoubling = 1 << cellBits
	edge := func(cell int) float64 {
		return math.Ldexp(1+float64(cell%perDoubling)/perDoubling, cell/perDoubling-33)
	}
	table := new(quantileTable)
	from := distuv.UnitNormal.Quantile(edge(0))
	for cell := range table {
		// Hermite's cubic has the values and the slopes at both edges.
		to, width := distuv.UnitNormal.Quantile(edge(cell+1)), edge(cell+1)-edge(cell)
		first, last := width/distuv.UnitNormal.Prob(from), width/distuv.UnitNormal.Prob(to)
		table[cell] = [4]float64{from, first, 3*(to-from) - 2*first - last, first + last - 2*(to-from)}
		from = to
	}
	return table
})

// at returns Φ⁻¹((u + ½)/2³²), to within 1e-5. It has no branch, which would be mispredicted.
func (t *quantileTable) at(u uint32) float64 {
	const fraction = 52 - cellBits
	bits := math.Float64bits(float64((u^uint32(int32(u)>>31))<<1 | 1))
	c := &t[uint8(bits>>fraction-1023<<cellBits&0xff)]
	x := float64(int64(bits&(1<<fraction-1))) / (1 << fraction)
	return math.Float64frombits(math.Float64bits(c[0]+x*(c[1]+x*(c[2]+x*c[3]))) ^ uint64(u>>31)<<63)
}
