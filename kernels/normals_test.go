package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/simd"
)

// checkScore fails if a statistic is more than 4.5 standard errors from its mean.
func checkScore(t *testing.T, name string, got, mean, variance float64) {
	t.Helper()
	if score := (got - mean) / math.Sqrt(variance); !(math.Abs(score) < 4.5) {
		t.Errorf("%s is %v, which is %.1f standard errors from %v", name, got, score, mean)
	}
}

// checkUniform applies Pearson's test to counts that should be equally likely.
func checkUniform(t *testing.T, name string, counts []float64) {
	t.Helper()
	expected, chiSquared, freedom := goSum(counts)/float64(len(counts)), 0.0, float64(len(counts)-1)
	for _, count := range counts {
		chiSquared += (count - expected) * (count - expected) / expected
	}
	checkScore(t, name, chiSquared, freedom, 2*freedom)
}

func quantileBin(x float64, bins int) int { return int(distuv.UnitNormal.CDF(x) * float64(bins)) }

func TestNormalsMomentsAndTails(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		x, edges := make([]float64, 10007), []float64{2, 3, zigguratTail, 4, 4.3}
		if testing.Short() {
			edges = edges[:2]
		}
		var n float64
		var moments [4]float64
		var beyond [2][5]float64
		for seed := range cases(600) {
			k.Normals(x, uint64(seed))
			n += float64(len(x))
			for _, v := range x {
				moments[0] += v
				moments[1] += v * v
				moments[2] += v * v * v
				moments[3] += v * v * v * v
				for e := 0; e < len(edges) && math.Abs(v) > edges[e]; e++ {
					beyond[math.Float64bits(v)>>63][e]++
				}
			}
		}
		for i, exact := range [][2]float64{{0, 1}, {1, 2}, {0, 15}, {3, 96}} {
			checkScore(t, "a moment", moments[i]/n, exact[0], exact[1]/n)
		}
		for e, edge := range edges {
			expected := n * distuv.UnitNormal.Survival(edge)
			checkScore(t, "the count in the upper tail", beyond[0][e], expected, expected)
			checkScore(t, "the count in the lower tail", beyond[1][e], expected, expected)
		}
	})
}

func TestNormalsAreIndependent(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		const bins = 12
		x, next := make([]float64, cases(400000)), make([]float64, cases(400000))
		k.Normals(x, 7)
		k.Normals(next, 8)
		fine, coarse, acrossSeeds := make([]float64, 500), make([]int, len(x)), make([]float64, bins*bins)
		for i, v := range x {
			fine[quantileBin(v, len(fine))]++
			coarse[i] = quantileBin(v, bins)
			acrossSeeds[coarse[i]*bins+quantileBin(next[i], bins)]++
		}
		checkUniform(t, "the histogram", fine)
		checkUniform(t, "the table of pairs from consecutive seeds", acrossSeeds)
		// The lags join neighbouring lanes, a sine and its cosine, and successive passes.
		for _, lag := range []int{1, 2, 3, 4, 8, 24, 960} {
			pairs := make([]float64, bins*bins)
			for i := 0; i+lag < len(x); i++ {
				if i/lag%2 == 0 {
					pairs[coarse[i]*bins+coarse[i+lag]]++
				}
			}
			checkUniform(t, "the table of lagged pairs", pairs)
		}
		firsts := make([]float64, 50)
		for seed := range cases(20000) {
			k.Normals(x[:1], uint64(seed))
			firsts[quantileBin(x[0], len(firsts))]++
		}
		checkUniform(t, "the histogram of first draws", firsts)
	})
}

func TestNormalsDependOnlyOnSeed(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		long := make([]float64, 2*piece+37)
		k.Normals(long, 5)
		for _, n := range testLengths() {
			x := randomSlice(rng, n+1)[1:]
			if k.Normals(x, 5); !slices.Equal(x, long[:n]) {
				t.Fatalf("%d draws are not the start of the stream", n)
			}
		}
	})
}

func TestGeneratorsMatchTheirDefinitions(t *testing.T) {
	if _, got := splitMix(0).next(); got != 0xe220a8397b1dcdaf {
		t.Errorf("SplitMix64 starts with %#x", got)
	}
	onEveryAssembly(t, checkBoxMuller)
}

func checkBoxMuller(t *testing.T, asm *simd.Assembly) {
	if asm.Normals == nil {
		t.Skip("it draws in Go")
	}
	var state [16]uint64
	seedWords(state[:], 1)
	start, got := state, make([]float64, 240)
	asm.Normals(got, state[:])
	for lane := range lanes {
		s := xoshiro{start[lane], start[4+lane], start[8+lane], start[12+lane]}
		for i := lane; i < len(got); i += 2 * lanes {
			var first, second uint64
			s, first = s.next()
			s, second = s.next()
			unit := func(word uint64) float64 { return (float64(word>>12) + 0.5) * 0x1p-52 }
			radius := math.Sqrt(-2 * math.Log(unit(first)))
			sin, cos := math.Sincos((unit(second) - 0.5) * math.Pi / 2)
			if second&1 != 0 {
				cos = -cos
			}
			if second&2 != 0 {
				sin, cos = cos, sin
			}
			if !near(got[i], radius*cos, 4e-15) || !near(got[i+lanes], radius*sin, 4e-15) {
				t.Fatalf("draws %d and %d are %v and %v, want %v and %v", i, i+lanes, got[i], got[i+lanes], radius*cos, radius*sin)
			}
		}
	}
}
