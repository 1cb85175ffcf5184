package main

import (
	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// sliceWords is the size of a slice header, by which a [][]float64 is walked.
const sliceWords = 3

// A diagonal is a family whose log density is factor·Σ cost(mean - x, whiten). The
// difference is always taken first, so a mean far from 0 loses no accuracy.
type diagonal struct {
	shape   string
	factor  float64
	addCost func(sums, gap, whiten vec.V)
	// steepness turns whiten into what slope needs.
	steepness func(whiten vec.V) vec.V
	// slope returns the derivative of the log density.
	slope func(gap, steepness vec.V) vec.V
}

var diagonals = []diagonal{{
	shape:  "DiagNormal",
	factor: -0.5,
	addCost: func(sums, gap, whiten vec.V) {
		whitened := gap.Mul(whiten)
		sums.AddProduct(whitened, whitened)
	},
	steepness: func(whiten vec.V) vec.V { return whiten.Mul(whiten) },
	slope:     func(gap, precision vec.V) vec.V { return gap.Mul(precision) },
}, {
	shape:     "DiagLaplace",
	factor:    -1,
	addCost:   func(sums, gap, whiten vec.V) { sums.AddProduct(gap.Abs(), whiten) },
	steepness: vec.V.Copy,
	slope:     func(gap, whiten vec.V) vec.V { return gap.Equal(0).Select(0, gap.And(vec.SignBit).Xor(whiten)) },
}}

func diagonalRoutines() {
	vec.Register("TileGroup", groupSizes()[0])
	for _, d := range diagonals {
		field := "Diagonal[simd." + d.shape + "]."
		vec.Routine(field+"Tile", "func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64, ahead *float64, aheadStep int)", d.tile)
		vec.Routine(field+"GradientTile", "func(grad, x *float64, first, dim int, shares *float64, active []int, mean, whiten *[]float64)", d.gradientTile)
		vec.Routine(field+"Row", "func(x []float64, mean, whiten *float64) (sum float64)", d.row)
		vec.Routine(field+"GradientRow", "func(grad []float64, x, mean, whiten *float64, share float64)", d.gradientRow)
	}
}

// groupSizes returns how many components to take at a time: enough for eight
// independent sums, and two at least. Smaller groups take those that are left.
func groupSizes() []int {
	most := max(2, 8*vec.Lanes()/tile)
	return each(most, func(i int) int { return most - i })
}

// overDimensions emits body for each dimension j from first on, moving down the given tiles.
func overDimensions(j vec.R, tiles []vec.R, body func()) {
	vec.Do(func() {
		body()
		advance(tile, tiles...)
		j.Add(1)
	}, j.Below(vec.Int("dim")))
}

func (d diagonal) tile() {
	terms, offsets, means, whitens := vec.Int("terms"), vec.Base("offset"), vec.Int("mean"), vec.Int("whiten")
	left, ahead := vec.Length("offset"), vec.Int("ahead")
	for _, group := range groupSizes() {
		vec.While(left, group, func() {
			mean := each(group, func(k int) vec.R { return vec.LoadInt(means.At(k * sliceWords)) })
			whiten := each(group, func(k int) vec.R { return vec.LoadInt(whitens.At(k * sliceWords)) })
			sums, x, j := zeros(group, tile), vec.Int("x"), vec.Integer(0)
			overDimensions(j, []vec.R{x}, func() {
				if group == groupSizes()[0] {
					vec.PrefetchFar(ahead.At(0))
					ahead.Advance(vec.Int("aheadStep"))
				}
				draws := reused(x.At(0), tile)
				for k, sum := range sums {
					m, w := vec.Broadcast(mean[k].At(j)), vec.Factor(whiten[k].At(j))
					for i := 0; i < len(sum); i += 4 {
						d.addCost(sum[i:], draws[i:min(i+4, len(sum))].From(m), w)
					}
				}
			})
			for _, sum := range sums {
				storeTerms(sum, d.factor, offsets, terms)
			}
			advance(group*sliceWords, means, whitens)
		})
	}
}

// storeTerms writes offset + factor·sums, and moves on to the next component.
func storeTerms(sums vec.V, factor float64, offsets, terms vec.R) {
	sums.MulAdd(factor, vec.Broadcast(offsets.At(0))).Store(terms.At(0))
	offsets.Advance(1)
	terms.Advance(tile)
}

// component returns the address of a component's part of an argument that has some
// words for each. The component's number is at k.
func component(name string, words int, k vec.Mem) vec.R {
	return vec.Int(name).Advance(vec.LoadInt(k).Mul(words))
}

// componentData returns the address of a component's slice in a [][]float64 argument.
func componentData(name string, k vec.Mem) vec.R {
	return vec.LoadInt(component(name, sliceWords, k).At(0))
}

// gradientTile takes several components at a time, which cuts the traffic to grad.
func (d diagonal) gradientTile() {
	active, left, width := vec.Base("active"), vec.Length("active"), vec.Lanes()
	if roomy() {
		width *= 2
	}
	for _, group := range groupSizes() {
		vec.While(left, group, func() {
			mean := each(group, func(k int) vec.R { return componentData("mean", active.At(k)) })
			whiten := each(group, func(k int) vec.R { return componentData("whiten", active.At(k)) })
			shares := each(group, func(k int) []vec.V { return vec.Load(component("shares", tile, active.At(k)).At(0), tile).Split(width) })
			x, grad, j := vec.Int("x"), vec.Int("grad"), vec.Int("first")
			overDimensions(j, []vec.R{x, grad}, func() {
				ms := each(group, func(k int) vec.V { return vec.Broadcast(mean[k].At(j)) })
				ws := each(group, func(k int) vec.V { return d.steepness(vec.Broadcast(whiten[k].At(j))) })
				for i := range tile / width {
					sum, draws := vec.Load(grad.At(i*width), width), reused(x.At(i*width), width)
					for k := range group {
						sum = d.slope(draws.From(ms[k]), ws[k]).MulAdd(shares[k][i], sum)
					}
					sum.Store(grad.At(i * width))
				}
			})
			active.Advance(group)
		})
	}
}

func (d diagonal) row() {
	x, mean, whiten, sums := vec.Base("x"), vec.Int("mean"), vec.Int("whiten"), vec.Fill(16, 0)
	along(vec.Length("x"), []int{16, 4, 1}, []vec.R{x, mean, whiten}, func(n int) {
		d.addCost(sums, vec.At(mean.At(0), n).Sub(vec.At(x.At(0), n)), vec.At(whiten.At(0), n))
	})
	returnSum(sums.Mul(d.factor))
}

func (d diagonal) gradientRow() {
	grad, x, mean, whiten := vec.Base("grad"), vec.Int("x"), vec.Int("mean"), vec.Int("whiten")
	share := vec.Factor(vec.Argument("share"))
	along(vec.Length("grad"), sizesUpTo(inFlight()), []vec.R{grad, x, mean, whiten}, func(n int) {
		gap := vec.At(mean.At(0), n).Sub(vec.At(x.At(0), n))
		d.slope(gap, d.steepness(vec.Load(whiten.At(0), n))).MulAdd(share, vec.At(grad.At(0), n)).Store(grad.At(0))
	})
}
