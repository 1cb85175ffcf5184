package kernels

import (
	"math"
	"unsafe"

	"github.com/boostvi/boostvi/internal/simd"
)

// goLanes returns the Go reference of the lane kernels.
func goLanes() simd.Lanes {
	return simd.Lanes{
		Add: repeating(laneAdd), Sub: repeating(laneSub), Mul: repeating(laneMul),
		Div: repeating(laneDiv), Max: repeating(laneMax), Less: repeating(laneLess), Gate: repeating(laneGate),
		MulAdd: laneMulAdd, Sqrt: laneSqrt, Log1p: laneLog1p, Tape: laneTape,
		Spread: laneSpread, Gather: laneGather, Scatter: laneScatter,
		Contract: laneContract, PairDot: lanePairDot, PairAxpy: lanePairAxpy,
		Residuals: laneResiduals, LogAddExps: laneLogAddExps, SumLogs: laneSumLogs,
		SubtractProducts: laneSubtractProducts,

		Expm1: eachValue(math.Expm1), Tanh: eachValue(math.Tanh), Sin: eachValue(math.Sin), Cos: eachValue(math.Cos),
		Erf: eachValue(math.Erf), Erfc: eachValue(math.Erfc), Lgamma: eachValue(lgamma), Digamma: eachValue(digamma),
		Pow: repeating(lanePow),
	}
}

// from returns the part of operand x that lines up with position i of n.
func from(x []float64, i, n int) []float64 {
	if len(x) < n {
		return x[i&(len(x)-1):]
	}
	return x[i:]
}

// repeating turns a loop over operands at least as long as dst into a kernel whose
// operands may repeat.
func repeating(loop func(dst, a, b []float64)) func(dst, a, b []float64) {
	return func(dst, a, b []float64) {
		n := len(dst)
		for i, step := 0, min(n, len(a), len(b)); i < n; i += step {
			loop(dst[i:min(i+step, n)], from(a, i, n), from(b, i, n))
		}
	}
}

func laneAdd(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func laneSub(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func laneMul(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func laneDiv(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

func laneMax(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func laneLess(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		if a[i] < b[i] {
			dst[i] = 1
		} else {
			dst[i] = 0
		}
	}
}

func laneGate(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		if a[i] == 0 {
			dst[i] = 0
		} else {
			dst[i] = a[i] * b[i]
		}
	}
}

func laneMulAdd(dst, a, b, c []float64) {
	n := len(dst)
	for i, step := 0, min(n, len(a), len(b), len(c)); i < n; i += step {
		dst := dst[i:min(i+step, n)]
		a, b, c := from(a, i, n)[:len(dst)], from(b, i, n)[:len(dst)], from(c, i, n)[:len(dst)]
		for j := range dst {
			dst[j] = a[j]*b[j] + c[j]
		}
	}
}

func laneSqrt(dst, a []float64) {
	for i, x := range a[:len(dst)] {
		dst[i] = math.Sqrt(x)
	}
}

func laneLog1p(dst, a []float64) {
	for i, x := range a[:len(dst)] {
		dst[i] = math.Log1p(x)
	}
}

func laneTape(steps [][4]*float64, width int) {
	for _, s := range steps {
		dst, a, b, c := unsafe.Slice(s[0], width), unsafe.Slice(s[1], width), unsafe.Slice(s[2], width), unsafe.Slice(s[3], width)
		for j := range dst {
			dst[j] = a[j]*b[j] + c[j]
		}
	}
}

func laneSpread(dst, values []float64, width int) {
	for i, v := range values {
		row := dst[i*width:][:width]
		for j := range row {
			row[j] = v
		}
	}
}

func laneGather(dst, src []float64, index []int, width int) {
	if width == 1 {
		for i, k := range index {
			dst[i] = src[k]
		}
		return
	}
	for i, k := range index {
		copy(dst[i*width:][:width], src[k*width:])
	}
}

func laneScatter(dst, src []float64, index []int, width int) {
	for i, k := range index {
		row := dst[k*width:][:width]
		laneAdd(row, row, src[i*width:])
	}
}

func laneContract(c *simd.Contraction) {
	for i := range c.Rows {
		y := c.Y[i*c.YStride:][:c.Width]
		j := 0
		for ; j+4 <= len(y); j += 4 {
			var s0, s1, s2, s3 float64
			for k, p, q := 0, i*c.ARow+j, j; k < c.Terms; k, p, q = k+1, p+c.ATerm, q+c.XStride {
				a, x := c.A[p:p+4:p+4], c.X[q:q+4:q+4]
				s0, s1, s2, s3 = s0+a[0]*x[0], s1+a[1]*x[1], s2+a[2]*x[2], s3+a[3]*x[3]
			}
			y := y[j : j+4]
			if !c.Keep {
				y[0], y[1], y[2], y[3] = 0, 0, 0, 0
			}
			y[0], y[1], y[2], y[3] = y[0]+c.Alpha*s0, y[1]+c.Alpha*s1, y[2]+c.Alpha*s2, y[3]+c.Alpha*s3
		}
		for ; j < len(y); j++ {
			var s float64
			for k := range c.Terms {
				s += c.A[i*c.ARow+k*c.ATerm+j] * c.X[k*c.XStride+j]
			}
			if !c.Keep {
				y[j] = 0
			}
			y[j] += c.Alpha * s
		}
	}
}

func laneSubtractProducts(dst, a, b []float64, targets, ends, left, right []int32, width int) {
	var first int32
	for r, target := range targets {
		y, ls, rs := dst[int(target)*width:][:width], left[first:ends[r]], right[first:ends[r]]
		j := 0
		for ; j+4 <= width; j += 4 {
			y := y[j : j+4 : j+4]
			s0, s1, s2, s3 := y[0], y[1], y[2], y[3]
			for k, l := range ls {
				p, q := int(l)*width+j, int(rs[k])*width+j
				u, v := a[p:p+4:p+4], b[q:q+4:q+4]
				s0, s1, s2, s3 = s0-u[0]*v[0], s1-u[1]*v[1], s2-u[2]*v[2], s3-u[3]*v[3]
			}
			y[0], y[1], y[2], y[3] = s0, s1, s2, s3
		}
		for ; j < width; j++ {
			s := y[j]
			for k, l := range ls {
				s -= a[int(l)*width+j] * b[int(rs[k])*width+j]
			}
			y[j] = s
		}
		first = ends[r]
	}
}

func lanePairDot(dst, u, v []float64, p *simd.Pairs) {
	size := p.Rank * p.Width
	c := simd.Contraction{Rows: 1, Terms: p.Rank, Width: p.Width, ATerm: p.Width, XStride: p.Width, Alpha: 1}
	for i, left := range p.Left {
		c.Y, c.A, c.X = dst[i*p.Width:], u[left*size:], v[p.Right[i]*size:]
		laneContract(&c)
	}
}

func lanePairAxpy(scale, u, v []float64, p *simd.Pairs) {
	size := p.Rank * p.Width
	for i, left := range p.Left {
		s, y, x := scale[i*p.Width:][:p.Width], u[left*size:][:size], v[p.Right[i]*size:][:size]
		for k := 0; k < size; k += len(s) {
			y, x := y[k:][:len(s)], x[k:][:len(s)]
			for j := range s {
				y[j] += s[j] * x[j]
			}
		}
	}
}

func laneResiduals(dst, x, y, shift, squares, sums []float64) {
	width := len(sums)
	for j := 0; j < width; j += 2 {
		var square0, square1, sum0, sum1 float64
		shift0, shift1 := shift[j], shift[j+1]
		for i, observed := range y {
			dst, x := dst[i*width+j:][:2], x[i*width+j:][:2]
			r0, r1 := observed-(x[0]+shift0), observed-(x[1]+shift1)
			dst[0], dst[1] = r0, r1
			square0, square1, sum0, sum1 = square0+r0*r0, square1+r1*r1, sum0+r0, sum1+r1
		}
		squares[j], squares[j+1] = squares[j]+square0, squares[j+1]+square1
		sums[j], sums[j+1] = sums[j]+sum0, sums[j+1]+sum1
	}
}

// laneLogAddExps multiplies together the factors 1 + exp(-|a - b|), and takes one log.
func laneLogAddExps(shares, a, b, sums []float64, rows int) {
	for first := 0; first < len(sums); first += simd.LaneBlock {
		var es, tops, products [simd.LaneBlock]float64
		for j := range products {
			products[j] = 1
		}
		for i := range rows {
			at := i*len(sums) + first
			a, b := a[at:][:len(es)], b[at:][:len(es)]
			for j := range es {
				es[j] = -math.Abs(b[j] - a[j])
			}
			goExp(es[:], es[:])
			for j, e := range &es {
				tops[j] += max(a[j], b[j])
				products[j] *= 1 + e
				if shares != nil {
					shares[at+j] = [2]float64{1, e}[math.Float64bits(b[j]-a[j])>>63] / (1 + e)
				}
			}
		}
		for j, product := range &products {
			sums[first+j] += tops[j] + math.Log(product)
		}
	}
}

// laneSumLogs multiplies the mantissas and adds the exponents, and takes one log.
func laneSumLogs(x, sums []float64, rows int) (skipped uint64) {
	const mantissaBits, bias = 52, 1023
	for j := range sums {
		product, exponents, highest := 1.0, 0, uint64(0)
		for i := range rows {
			bits := math.Float64bits(x[i*len(sums)+j])
			product *= math.Float64frombits(bits&(1<<mantissaBits-1) | bias<<mantissaBits)
			exponents, highest = exponents+int(bits>>mantissaBits)-bias, max(highest, bits>>mantissaBits-1)
		}
		if highest < 2*bias {
			sums[j] += math.Log(product) + math.Ln2*float64(exponents)
		} else {
			skipped |= 1 << j
		}
	}
	return skipped
}
