package kernels

import (
	"math"
	"math/bits"
)

// splitMix is the SplitMix64 generator of Steele, Lea and Flood.
type splitMix uint64

func (s splitMix) next() (splitMix, uint64) {
	s += 0x9e3779b97f4a7c15
	z := uint64(s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return s, z ^ z>>31
}

// seedWords fills state from seed, so that related seeds give unrelated states.
func seedWords(state []uint64, seed uint64) {
	_, start := splitMix(seed).next()
	s := splitMix(start)
	for i := range state {
		s, state[i] = s.next()
	}
}

// xoshiro is the xoshiro256++ generator of Blackman and Vigna. It is passed by
// value so that it stays in registers.
type xoshiro struct{ a, b, c, d uint64 }

func (s xoshiro) next() (xoshiro, uint64) {
	c, d := s.c^s.a, s.d^s.b
	return xoshiro{s.a ^ d, s.b ^ c, c ^ s.b<<17, bits.RotateLeft64(d, 45)}, bits.RotateLeft64(s.a+s.d, 23) + s.a
}

// uniform returns a draw from (0, 1].
func (s xoshiro) uniform() (xoshiro, float64) {
	s, word := s.next()
	return s, float64(word>>11+1) * 0x1p-53
}

const (
	zigguratLayers = 256
	// zigguratTail is where the base layer ends, such that all layers have equal areas.
	zigguratTail = 3.6541528853610088
)

// Layer i of the ziggurat reaches out to zigguratEdge[i], and from
// zigguratHeight[i] up to zigguratHeight[i+1].
var zigguratEdge, zigguratHeight = func() (edge, height [zigguratLayers + 1]float64) {
	edge[1], height[1] = zigguratTail, math.Exp(-zigguratTail*zigguratTail/2)
	area := edge[1]*height[1] + math.Sqrt(math.Pi/2)*math.Erfc(zigguratTail/math.Sqrt2)
	edge[0] = area / height[1]
	for i := 2; i < zigguratLayers; i++ {
		height[i] = height[i-1] + area/edge[i-1]
		edge[i] = math.Sqrt(-2 * math.Log(height[i]))
	}
	height[zigguratLayers] = 1
	return edge, height
}()

// goNormals uses the ziggurat method of Marsaglia and Tsang.
func goNormals(dst []float64, seed uint64) {
	var words [4]uint64
	seedWords(words[:], seed)
	s := xoshiro{words[0], words[1], words[2], words[3]}
	for i := 0; i < len(dst); {
		var word uint64
		s, word = s.next()
		layer := word % zigguratLayers
		x := float64(int64(word)>>10) * 0x1p-53 * zigguratEdge[layer]
		if math.Abs(x) >= zigguratEdge[layer+1] {
			if s, x = zigguratFringe(s, layer, x); x == 0 {
				continue
			}
		}
		dst[i] = x
		i++
	}
}

// zigguratFringe settles a point that may lie above the density. It returns the
// draw, or 0 if the point is rejected.
func zigguratFringe(s xoshiro, layer uint64, x float64) (xoshiro, float64) {
	var u, v float64
	if layer > 0 {
		s, u = s.uniform()
		low, high := zigguratHeight[layer], zigguratHeight[layer+1]
		if low+u*(high-low) < expNormal(-x*x/2) {
			return s, x
		}
		return s, 0
	}
	for {
		s, u = s.uniform()
		s, v = s.uniform()
		if excess := -logScalar(u) / zigguratTail; -2*logScalar(v) > excess*excess {
			return s, math.Copysign(zigguratTail+excess, x)
		}
	}
}
