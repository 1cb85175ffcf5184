package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

// checkLanes runs a kernel on a copy of dst that lies between two sentinels, and
// compares it with what want makes of another.
func checkLanes(t *testing.T, name string, dst []float64, kernel, want func(dst []float64)) {
	t.Helper()
	const sentinel = 12345
	got := slices.Concat([]float64{sentinel}, dst, []float64{sentinel})
	expected := slices.Clone(got)
	kernel(got[1 : 1+len(dst) : 1+len(dst)])
	want(expected[1 : 1+len(dst)])
	for i, x := range expected {
		if !(got[i] == x || math.IsNaN(x) && math.IsNaN(got[i]) || !math.IsInf(x, 0) && math.Abs(got[i]-x) <= 1e-12*(1+math.Abs(x))) {
			t.Fatalf("%s: value %d of %d is %v, want %v", name, i-1, len(dst), got[i], x)
		}
	}
}

func randomIndices(rng *rand.Rand, n, limit int) []int {
	index := make([]int, n)
	for i := range index {
		index[i] = rng.IntN(limit)
	}
	return index
}

func TestLanesElementwise(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		l := &k.Lanes
		for n := 1; n < 68; n++ {
			operand := func(length int) []float64 {
				x := randomSlice(rng, length)
				x[rng.IntN(length)] = pick(rng, 0, math.Inf(1), math.Inf(-1), math.NaN())
				return x
			}
			a, b, c, whole := operand(pick(rng, n, 16, 32)), operand(pick(rng, n, 16, 32)), operand(pick(rng, n, 16)), operand(n)
			check := func(name string, kernel func(dst []float64), f func(a, b, c, own float64) float64) {
				checkLanes(t, name, whole, kernel, func(dst []float64) {
					for i := range dst {
						dst[i] = f(a[i%len(a)], b[i%len(b)], c[i%len(c)], dst[i])
					}
				})
			}
			check("Add", func(d []float64) { l.Add(d, a, b) }, func(a, b, _, _ float64) float64 { return a + b })
			check("Sub", func(d []float64) { l.Sub(d, d, b) }, func(_, b, _, own float64) float64 { return own - b })
			check("Mul", func(d []float64) { l.Mul(d, a, b) }, func(a, b, _, _ float64) float64 { return a * b })
			check("Div", func(d []float64) { l.Div(d, a, d) }, func(a, _, _, own float64) float64 { return a / own })
			check("MulAdd", func(d []float64) { l.MulAdd(d, a, b, c) }, func(a, b, c, _ float64) float64 { return a*b + c })
			check("Max", func(d []float64) { l.Max(d, a, b) }, func(a, b, _, _ float64) float64 { return max(a, b) })
			check("Sqrt", func(d []float64) { l.Sqrt(d, d) }, func(_, _, _, own float64) float64 { return math.Sqrt(own) })
			check("Log1p", func(d []float64) { l.Log1p(d, d) }, func(_, _, _, own float64) float64 { return math.Log1p(own) })
			check("Gate", func(d []float64) { l.Less(d, a, c); l.Gate(d, d, b) }, func(a, b, c, _ float64) float64 {
				return map[bool]float64{true: b}[a < c]
			})
			check("Less", func(d []float64) { l.Less(d, a, b) }, func(a, b, _, _ float64) float64 {
				return map[bool]float64{true: 1}[a < b]
			})
		}
	})
}

// eachLane calls f for every lane of every row.
func eachLane(rows, width int, f func(i, j int)) {
	for k := range rows * width {
		f(k/width, k%width)
	}
}

func TestScatterSumsRuns(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for _, w := range []int{1, 2, 4, 8, 12, 16, 32, 48, 64} {
			for _, index := range [][]int{nil, {1}, {2, 2, 2}, {0, 0, 1, 0, 2, 2, 2, 1}} {
				rows := randomSlice(rng, len(index)*w)
				checkLanes(t, "Scatter", randomSlice(rng, 3*w), func(d []float64) { k.Lanes.Scatter(d, rows, index, w) }, func(d []float64) {
					eachLane(len(index), w, func(i, j int) { d[index[i]*w+j] += rows[i*w+j] })
				})
			}
		}
	})
}

func TestLanesByRows(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		l := &k.Lanes
		for range cases(100) {
			w, n, rank := pick(rng, 1, 4, 8, 12, 16, 32, 48), 1+rng.IntN(9), 1+rng.IntN(11)
			rows, values := randomSlice(rng, n*w), randomSlice(rng, n)
			u, v := randomSlice(rng, 3*rank*w), randomSlice(rng, 3*rank*w)
			p := &simd.Pairs{Left: randomIndices(rng, n, 3), Right: randomIndices(rng, n, 3), Rank: rank, Width: w}
			check := func(name string, dst []float64, kernel func(d []float64), each func(d []float64, i, j int)) {
				checkLanes(t, name, dst, kernel, func(d []float64) { eachLane(n, w, func(i, j int) { each(d, i, j) }) })
			}
			check("Spread", rows, func(d []float64) { l.Spread(d, values, w) }, func(d []float64, i, j int) { d[i*w+j] = values[i] })
			check("Gather", rows, func(d []float64) { l.Gather(d, u, p.Left, w) }, func(d []float64, i, j int) { d[i*w+j] = u[p.Left[i]*w+j] })
			check("Scatter", u, func(d []float64) { l.Scatter(d, rows, p.Left, w) }, func(d []float64, i, j int) { d[p.Left[i]*w+j] += rows[i*w+j] })
			check("PairDot", rows, func(d []float64) { l.PairDot(d, u, v, p) }, func(d []float64, i, j int) {
				d[i*w+j] = 0
				for r := range rank {
					d[i*w+j] += u[(p.Left[i]*rank+r)*w+j] * v[(p.Right[i]*rank+r)*w+j]
				}
			})
			check("PairAxpy", u, func(d []float64) { l.PairAxpy(rows, d, v, p) }, func(d []float64, i, j int) {
				for r := range rank {
					d[(p.Left[i]*rank+r)*w+j] += rows[i*w+j] * v[(p.Right[i]*rank+r)*w+j]
				}
			})
			check("Tape", rows, func(d []float64) {
				var steps [][4]*float64
				for i := range n {
					steps = append(steps, [4]*float64{&d[i*w], &d[max(i-1, 0)*w], &u[0], &v[p.Left[i]*w]})
				}
				l.Tape(steps, w)
			}, func(d []float64, i, j int) { d[i*w+j] = d[max(i-1, 0)*w+j]*u[j] + v[p.Left[i]*w+j] })

			c := simd.Contraction{
				A: randomSlice(rng, n*rank*w), X: u, Rows: n, Terms: rng.IntN(rank + 1), Width: w,
				YStride: w, ARow: w, ATerm: n * w, XStride: rng.IntN(3) * w, Alpha: -0.5, Keep: rng.IntN(2) == 0,
			}
			if !c.Keep {
				rows[0] = math.NaN()
			}
			check("Contract", rows, func(d []float64) { c.Y = d; l.Contract(&c) }, func(d []float64, i, j int) {
				if !c.Keep {
					d[i*w+j] = 0
				}
				for r := range c.Terms {
					d[i*w+j] += c.Alpha * c.A[i*c.ARow+r*c.ATerm+j] * u[r*c.XStride+j]
				}
			})
		}
	})
}

func TestSubtractProducts(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		for trial := range 8 + cases(100) {
			const rows = 7
			w, runs, longest := []int{1, 4, 8, 12, 16, 32, 48, 64}[trial%8], rng.IntN(12), 6
			if trial == 7 {
				runs, longest = 9, 2*piece/8 // more than one call to the assembly takes
			}
			var targets, ends, left, right []int32
			for range runs {
				for range rng.IntN(longest) {
					left, right = append(left, rng.Int32N(rows)), append(right, rng.Int32N(rows))
				}
				targets, ends = append(targets, rng.Int32N(rows)), append(ends, int32(len(left)))
			}
			b := randomSlice(rng, rows*w)
			for i := range b {
				b[i] /= float64(longest)
			}
			checkLanes(t, "SubtractProducts", randomSlice(rng, rows*w), func(d []float64) {
				k.Lanes.SubtractProducts(d, d, b, targets, ends, left, right, w)
			}, func(d []float64) {
				starts := append([]int32{0}, ends...)
				eachLane(runs, w, func(r, j int) {
					var sum float64
					for term := starts[r]; term < ends[r]; term++ {
						sum += d[int(left[term])*w+j] * b[int(right[term])*w+j]
					}
					d[int(targets[r])*w+j] -= sum
				})
			})
		}
	})
}

func TestLanesFused(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, rng *rand.Rand) {
		l := &k.Lanes
		for range cases(60) {
			w, n, cols := pick(rng, 16, 32, 48), 1+rng.IntN(11), 1+rng.IntN(8)
			x, y, shift := randomSlice(rng, n*w), randomSlice(rng, n), randomSlice(rng, w)
			// Each destination holds a tile, and then two rows of sums.
			start, size := slices.Concat(x, randomSlice(rng, 2*w)), n*w
			check := func(name string, kernel func(d []float64), each func(d []float64, i, j int)) {
				checkLanes(t, name, start, kernel, func(d []float64) { eachLane(n, w, func(i, j int) { each(d, i, j) }) })
			}
			check("Residuals", func(d []float64) { l.Residuals(d, d, y, shift, d[size:size+w], d[size+w:]) }, func(d []float64, i, j int) {
				r := y[i] - (x[i*w+j] + shift[j])
				d[i*w+j], d[size+j], d[size+w+j] = r, d[size+j]+r*r, d[size+w+j]+r
			})

			other := randomSlice(rng, size)
			other[rng.IntN(size)] = pick(rng, -1e4, math.Inf(-1), math.NaN())
			total := func(i, j int) float64 { return plainLogSumExp([]float64{x[i*w+j], other[i*w+j]}) }
			check("LogAddExps", func(d []float64) { l.LogAddExps(nil, d, other, d[size:size+w], n) },
				func(d []float64, i, j int) { d[size+j] += total(i, j) })
			check("LogAddExps with shares", func(d []float64) { l.LogAddExps(d, d, other, d[size:size+w], n) }, func(d []float64, i, j int) {
				d[i*w+j], d[size+j] = 1/(1+math.Exp(x[i*w+j]-other[i*w+j])), d[size+j]+total(i, j)
			})

			odd := rng.IntN(size)
			for i := range other {
				other[i] = math.Exp(pick(rng, 1.0, 100) * rng.NormFloat64())
			}
			other[odd] = pick(rng, 0, -1, 1e-310, math.Inf(1), math.NaN())
			check("SumLogs", func(d []float64) {
				if skipped := l.SumLogs(other, d[size:size+w], n); skipped != 1<<(odd%w) {
					t.Errorf("SumLogs skipped %b, want lane %d", skipped, odd%w)
				}
			}, func(d []float64, i, j int) {
				if j != odd%w {
					d[size+j] += math.Log(other[i*w+j])
				}
			})

			if l.Product == nil {
				continue
			}
			data, b := randomMatrix(rng, n, cols), randomSlice(rng, cols*w)
			checkLanes(t, "Product", x, func(d []float64) { l.Product(false, d, &data, b, w) },
				func(d []float64) { goMatMul(false, false, 1, data, packed(b, cols, w), 0, packed(d, n, w)) })
			checkLanes(t, "Product going back", b, func(d []float64) { l.Product(true, d, &data, x, w) },
				func(d []float64) { goMatMul(true, false, 1, data, packed(x, n, w), 1, packed(d, cols, w)) })
		}
	})
}
