package graph

import (
	"math"
	"math/bits"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/special"
	"github.com/boostvi/boostvi/internal/simd"
)

// Some terms of a tiled sum have a fused kernel. In one pass it adds up the term,
// and leaves in its own tile what the derivative needs.

// outcomes is the data of a fused term.
type outcomes struct{ y, weights []float64 }

// fuse is like term for a product that has a fused kernel, and otherwise returns nil.
func (b *loopBuilder) fuse(p product) *Node {
	if p.v != nil && p.v.IsConst() {
		p.u, p.v = p.v, p.u
	}
	switch {
	case p.v == nil && p.u.kind == opBernoulli:
		return b.fuseBernoulli(p, p.u, b.weights)
	case p.v != nil && p.v.kind == opBernoulli && p.u.IsConst() && b.weights == nil:
		return b.fuseBernoulli(p, p.v, p.u.Values())
	case p.v != nil && p.v.kind == opBernoulli && p.u.IsConst():
		return b.fuseBernoulli(p, p.v, Mul(p.u, Const(b.weights...)).values)
	case b.weights != nil:
	case p.v == p.u && p.u.kind == opSub:
		return b.fuseResiduals(p, p.u.args[0], p.u.args[1])
	case p.v == nil && p.u.kind == opLog:
		x := b.inside(p.u.args[0])
		b.adjoints.send(x, p.factor().times(reciprocal(x)))
		return b.sink(opSinkLogs, 1, nil, x)
	case p.v == nil && p.u.kind == opLogAddExp:
		return b.fuseLogAddExp(p, p.u.args[0], p.u.args[1])
	}
	return nil
}

func (b *loopBuilder) fuseBernoulli(p product, x *Node, weights []float64) *Node {
	if x.args[0].n == 1 {
		return nil
	}
	logit := b.inside(x.args[0])
	slope := b.sink(opFusedBernoulli, 1, outcomes{Broadcast(x.args[1], b.rows).Values(), weights}, logit)
	b.adjoints.send(logit, p.factor().times(slope))
	return slope
}

// fuseResiduals sums the squares of y - mean, and the residuals themselves for an intercept.
func (b *loopBuilder) fuseResiduals(p product, y, mean *Node) *Node {
	if !y.IsConst() || y.n == 1 || mean.n == 1 {
		return nil
	}
	intercept := Const(0)
	if mean.kind == opAdd {
		if left, right := mean.args[0], mean.args[1]; left.n == 1 {
			intercept, mean = left, right
		} else if right.n == 1 {
			intercept, mean = right, left
		}
	}
	mean = b.inside(mean)
	residual := b.sink(opFusedResiduals, 2, outcomes{y: y.Values()}, mean, intercept)
	b.sums[[2]*Node{residual}] = &Node{offset: residual.offset + 1}
	slope := p.factor().scaledBy(-2).times(residual)
	b.adjoints.send(mean, slope)
	b.adjoints.send(intercept, slope)
	return residual
}

func (b *loopBuilder) fuseLogAddExp(p product, first, second *Node) *Node {
	if first.n == 1 || second.n == 1 {
		return nil
	}
	first, second = b.inside(first), b.inside(second)
	share := b.sink(opFusedLogAddExp, 1, nil, first, second)
	b.adjoints.send(first, p.factor().times(Complement(share)))
	b.adjoints.send(second, p.factor().times(share))
	return share
}

func (b *binder) emitFused(x *Node, dst []float64, args []value) {
	r, table, width, tile := b.loop, b.table, b.width, args[0].data
	out := r.output[x.offset*width:]
	data, _ := x.attr.(outcomes)
	y, weights := tileOf(r, data.y), tileOf(r, data.weights)
	switch x.kind {
	case opFusedBernoulli:
		b.do(func() {
			var slope simd.Matrix
			if r.withGradient {
				slope = dense.Of(r.count, width, dst)
			}
			table.BernoulliLogit(out[:width], slope, dense.Of(r.count, width, tile), y(), weights())
		})
	case opFusedResiduals:
		b.emitResiduals(dst, out, tile, args[1], y)
	case opFusedLogAddExp:
		second, sums, period := args[1].data, b.loopAccumulator(out, args[0]).Y, b.period()
		if !r.withGradient {
			dst = nil
		}
		b.do(func() {
			table.Lanes.LogAddExps(dst, tile, second, sums, r.size/period)
			for i := r.size &^ (period - 1); i < r.size; i++ {
				total := special.LogAddExp(tile[i], second[i])
				if sums[i&(period-1)] += total; dst != nil {
					dst[i] = math.Exp(second[i] - total)
				}
			}
		})
	}
}

// emitSumLogs takes one by one the logs that the kernel leaves.
func (b *binder) emitSumLogs(sums, tile []float64) {
	r, table, period := b.loop, b.table, len(sums)
	add := func(lane, from, to int) {
		for i := from + lane; i < to; i += period {
			mantissa, exponent := math.Frexp(tile[i])
			sums[lane] += math.Log(mantissa) + math.Ln2*float64(exponent)
		}
	}
	b.do(func() {
		rows := r.size / period
		for skipped := table.Lanes.SumLogs(tile, sums, rows); skipped != 0; skipped &= skipped - 1 {
			lane := bits.TrailingZeros64(skipped)
			add(lane, 0, rows*period)
		}
		for lane := range r.size - rows*period {
			add(lane, rows*period, r.size)
		}
	})
}

// emitResiduals takes a few plain passes where there are too few lanes for the
// fused kernel, since those still run on whole vectors.
func (b *binder) emitResiduals(dst, out, tile []float64, intercept value, y func() []float64) {
	r, lanes, width, shift := b.loop, &b.table.Lanes, b.width, b.operand(intercept, b.loop.rows)
	if width >= simd.LaneBlock {
		b.do(func() { lanes.Residuals(dst, tile, y(), shift, out[:width], out[width:2*width]) })
		return
	}
	if width > 1 {
		spread, column := b.allocate(len(dst)), y
		y = func() []float64 {
			lanes.Spread(spread, column(), width)
			return spread
		}
	}
	residual := value{data: dst}
	squares, sums := b.loopAccumulator(out, residual, residual), b.loopAccumulator(out[width:], residual)
	hasIntercept := !intercept.node.Is(0)
	b.do(func() {
		dst, mean := dst[:r.size], tile
		if hasIntercept {
			lanes.Add(dst, tile, shift)
			mean = dst
		}
		lanes.Sub(dst, y(), mean)
		squares.add(r.size)
		if r.withGradient {
			sums.add(r.size)
		}
	})
}
