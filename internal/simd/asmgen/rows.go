package main

import (
	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// A rowLoop emits its body for each block of a row of lanes, given the block's first lane.
type rowLoop func(body func(lane vec.R))

// byWidth emits body once for each size of block up to most. The largest that divides
// the argument width is the one that runs.
func byWidth(most int, body func(n int, width vec.R, row rowLoop)) {
	width, done := vec.Int("width"), vec.NewLabel("done")
	for _, n := range sizesUpTo(most) {
		vec.If(width.Copy().And(n-1).Is(0), func() {
			body(n, width, func(body func(vec.R)) {
				lane := vec.Integer(0)
				vec.Do(func() {
					body(lane)
					lane.Add(n)
				}, lane.Below(width))
			})
			done.Jump()
		})
	}
	done.Place()
}

// widestBlock is enough lanes for independent sums, and 16 at least.
func widestBlock() int { return max(laneBlock, inFlight()) }

// nextRow returns the address of the row that the next index names, and moves past the index.
func nextRow(index, start, rowWords vec.R) vec.R {
	row := start.At(vec.LoadInt(index.At(0)).Mul(rowWords)).Pointer()
	index.Advance(1)
	return row
}

func rowRoutines() {
	vec.Routine("Lanes.Spread", "func(dst, values []float64, width int)", func() {
		dst, values := vec.Base("dst"), vec.Base("values")
		byWidth(widestBlock(), func(n int, width vec.R, row rowLoop) {
			times(vec.Length("values"), func() {
				v := vec.Broadcast(values.At(0)).Repeated(n)
				row(func(lane vec.R) { v.Store(dst.At(lane)) })
				values.Advance(1)
				dst.Advance(width)
			})
		})
	})
	const indexed = "func(dst, src []float64, index []int, width int)"
	vec.Routine("Lanes.Gather", indexed, gather)
	vec.Routine("Lanes.Scatter", indexed, scatter)
	vec.Routine("Tape", "func(steps *[4]*float64, count, width int)", tape)
	vec.Routine("Contract", "func(y, a, x *float64, rows, terms, width, yStride, aRow, aTerm, xStride int, alpha float64, keep uint64)", contract)
	vec.Routine("SubtractProducts", "func(dst, a, b *float64, targets, ends []int32, left, right *int32, first, width int)", subtractProducts)
	pairRoutines()
}

func gather() {
	dst, src, index := vec.Base("dst"), vec.Base("src"), vec.Base("index")
	byWidth(widestBlock(), func(n int, width vec.R, row rowLoop) {
		times(vec.Length("index"), func() {
			named := nextRow(index, src, width)
			row(func(lane vec.R) { vec.At(named.At(lane), n).Store(dst.At(lane)) })
			dst.Advance(width)
		})
	})
}

// scatter sums each run of equal indices in registers. Rows usually come sorted
// by group, and would otherwise each wait for the store of the row before.
func scatter() {
	byWidth(widestBlock(), func(n int, width vec.R, row rowLoop) {
		row(func(lane vec.R) {
			dst, src := vec.Base("dst").Advance(lane), vec.Base("src").Advance(lane)
			index, left := vec.Base("index"), vec.Length("index")
			vec.If(left.Is(0).Not(), func() {
				next := vec.LoadInt(index.At(0))
				vec.Do(func() {
					this, last := next.Copy(), vec.NewLabel("last")
					named := dst.At(this.Copy().Mul(width)).Pointer()
					sum := vec.Load(named.At(0), n)
					vec.Do(func() {
						sum.Accumulate(vec.At(src.At(0), n))
						src.Advance(width)
						last.JumpIf(left.Sub(1).Is(0))
						next.Set(vec.LoadInt(index.Advance(1).At(0)))
					}, next.Is(this))
					last.Place()
					sum.Store(named.At(0))
				}, left.Is(0).Not())
			})
		})
	})
}

func tape() {
	step := vec.Int("steps")
	byWidth(widestBlock(), func(n int, _ vec.R, row rowLoop) {
		times(vec.Int("count"), func() {
			p := each(4, func(k int) vec.R { return vec.LoadInt(step.At(k)) })
			row(func(lane vec.R) {
				vec.At(p[1].At(lane), n).MulAdd(vec.At(p[2].At(lane), n), vec.At(p[3].At(lane), n)).Store(p[0].At(lane))
			})
			step.Advance(len(p))
		})
	})
}

// dotDown returns the sums of the products of two blocks, over terms that lie at the given strides.
func dotDown(n int, a, x vec.Mem, terms, aStride, xStride vec.R) vec.V {
	sums, p, q := vec.Fill(n, 0), a.Pointer(), x.Pointer()
	times(terms, func() {
		sums.AddProduct(vec.At(p.At(0), n), vec.At(q.At(0), n))
		p.Advance(aStride)
		q.Advance(xStride)
	})
	return sums
}

func contract() {
	y, a, x, aTerm, xStride := vec.Int("y"), vec.Int("a"), vec.Int("x"), vec.Int("aTerm"), vec.Int("xStride")
	alpha, keep := vec.Factor(vec.Argument("alpha")), vec.Broadcast(vec.Argument("keep"))
	byWidth(widestBlock(), func(n int, _ vec.R, row rowLoop) {
		times(vec.Int("rows"), func() {
			row(func(lane vec.R) {
				sums := dotDown(n, a.At(lane), x.At(lane), vec.Int("terms"), aTerm, xStride)
				sums.MulAdd(alpha, vec.At(y.At(lane), n).And(keep)).Store(y.At(lane))
			})
			y.Advance(vec.Int("yStride"))
			a.Advance(vec.Int("aRow"))
		})
	})
}

// subtractProducts takes all the runs through one block of lanes, and then through the
// next, which leaves a run nothing to do but its own loads and store.
func subtractProducts() {
	left, right, targets, ends := vec.Int("left"), vec.Int("right"), vec.Base("targets"), vec.Base("ends")
	byWidth(min(32, 8*vec.Lanes()), func(n int, width vec.R, row rowLoop) {
		row(func(lane vec.R) {
			dst, a, b := vec.Int("dst").Advance(lane), vec.Int("a").Advance(lane), vec.Int("b").Advance(lane)
			run, k := vec.Integer(0), vec.Int("first")
			rowAt := func(start, indices, i vec.R) vec.Mem {
				return start.At(vec.LoadInt32(indices, i).Mul(width)).Pointer().At(0)
			}
			vec.Do(func() {
				target, end := rowAt(dst, targets, run), vec.LoadInt32(ends, run)
				sums := vec.Load(target, n)
				vec.If(k.Below(end), func() {
					vec.Do(func() {
						u, v := rowAt(a, left, k), rowAt(b, right, k)
						width := min(n, inFlight())
						for i, sum := range sums.Split(width) {
							sum.Set(vec.At(u.Plus(i*width), width).NegMulAdd(vec.At(v.Plus(i*width), width), sum))
						}
						k.Add(1)
					}, k.Below(end))
				})
				sums.Store(target)
				run.Add(1)
			}, run.Below(vec.Length("targets")))
		})
	})
}

// overPairs emits body for each pair, given its rows of u and v and its place in own.
func overPairs(body func(own, u, v vec.R)) {
	own, left, right, width := vec.Int("own"), vec.Int("left"), vec.Int("right"), vec.Int("width")
	size := vec.Int("rank").Mul(width)
	times(vec.Int("pairs"), func() {
		body(own, nextRow(left, vec.Int("u"), size), nextRow(right, vec.Int("v"), size))
		own.Advance(width)
	})
}

// addScaled adds scale times the n values at x to those at y.
func addScaled(n int, y, x vec.Mem, scale vec.V) { vec.At(x, n).MulAdd(scale, vec.At(y, n)).Store(y) }

func pairRoutines() {
	const signature = "func(own, u, v *float64, left, right *int, pairs, rank, width int)"
	vec.Routine("PairDot", signature, func() {
		byWidth(widestBlock(), func(n int, width vec.R, row rowLoop) {
			overPairs(func(own, u, v vec.R) {
				if n > 1 {
					row(func(lane vec.R) {
						dotDown(n, u.At(lane), v.At(lane), vec.Int("rank"), width, width).Store(own.At(lane))
					})
					return
				}
				// A single draw has the rank across the lanes.
				sums := vec.Fill(4, 0)
				across(vec.Int("rank"), []int{4, 1}, func(n int, k vec.R) { sums.AddProduct(vec.At(u.At(k), n), vec.At(v.At(k), n)) })
				sums.Fold(1, vec.V.Add).Store(own.At(0))
			})
		})
	})
	vec.Routine("PairAxpy", signature, func() {
		byWidth(widestBlock(), func(n int, width vec.R, row rowLoop) {
			overPairs(func(own, u, v vec.R) {
				if n == 1 {
					scale := vec.Factor(own.At(0))
					across(vec.Int("rank"), []int{4, 1}, func(n int, k vec.R) { addScaled(n, u.At(k), v.At(k), scale) })
					return
				}
				row(func(lane vec.R) {
					scales, place := vec.Load(own.At(lane), n), lane.Copy()
					times(vec.Int("rank"), func() {
						addScaled(n, u.At(place), v.At(place), scales)
						place.Add(width)
					})
				})
			})
		})
	})
}
