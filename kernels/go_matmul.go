package kernels

import (
	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/simd"
)

// scaleMatrix multiplies c by beta, without reading c if beta is 0.
func scaleMatrix(c *simd.Matrix, beta float64) {
	if beta == 1 || c.Cols == 0 {
		return
	}
	if beta == 0 && c.Stride == c.Cols {
		clear(c.Data[:c.Rows*c.Cols])
		return
	}
	for i := range c.Rows {
		row := rowOf(c, i)
		if beta == 0 {
			clear(row)
			continue
		}
		for j := range row {
			row[j] *= beta
		}
	}
}

// The Go product works on blocks of this size, which suit the caches.
const goBlockSide, goBlockDepth, goBlockWidth = 32, 256, 512

func goMatMul(transA, transB bool, alpha float64, a, b simd.Matrix, beta float64, c simd.Matrix) {
	inner := checkProduct(transA, transB, &a, &b, &c)
	scaleMatrix(&c, beta)
	if inner == 0 || c.Rows == 0 || c.Cols == 0 {
		return
	}
	p := product{transA: transA, transB: transB, alpha: alpha, a: &a, b: &b, c: &c, inner: inner}
	switch {
	case transA && c.Cols == 1 && c.Stride == 1 && !transB && c.Rows >= 8:
		row := packed(c.Data, 1, c.Rows) // cᵀ = bᵀ·a reads a along its rows
		addCombinations(&row, alpha, b.Data, 0, b.Stride, &a)
	case !transB && c.Cols >= 8 && (c.Cols >= 24 || c.Cols >= inner || c.Rows < 4), transB && inner <= 16 && c.Cols >= 2*inner && c.Rows >= 8:
		p.goByCombinations()
	default:
		p.goByDots()
	}
}

// blockOfOperand returns a block of a or, building it in store, of aᵀ.
func blockOfOperand(store []float64, trans bool, a *simd.Matrix, i, j, rows, cols int) simd.Matrix {
	switch {
	case !trans:
		return blockOf(a, i, j, rows, cols)
	case a.Stride == 1:
		return packed(a.Data[j:], 1, cols)
	}
	block := packed(store, rows, cols)
	goTranspose(block, blockOf(a, j, i, cols, rows))
	return block
}

// goByCombinations adds multiples of the rows of op(b) to the rows of c, which suits
// a wide c.
func (p *product) goByCombinations() {
	var store []float64
	if p.transB {
		w := getWorkspace()
		defer w.release()
		store = w.take(goBlockSide * goBlockWidth)
	}
	rowStep, innerStep := p.a.Stride, 1
	if p.transA {
		rowStep, innerStep = 1, p.a.Stride
	}
	for j := 0; j < p.c.Cols; j += goBlockWidth {
		for k := 0; k < p.inner; k += goBlockSide {
			right := blockOfOperand(store, p.transB, p.b, k, j, min(goBlockSide, p.inner-k), min(goBlockWidth, p.c.Cols-j))
			out := blockOf(p.c, 0, j, p.c.Rows, right.Cols)
			addCombinations(&out, p.alpha, p.a.Data[k*innerStep:], rowStep, innerStep, &right)
		}
	}
}

// addCombinations adds alpha·a·b to c, where a's element (i, k) is a[i·rowStep + k·innerStep].
func addCombinations(c *simd.Matrix, alpha float64, a []float64, rowStep, innerStep int, b *simd.Matrix) {
	var s [8]float64
	for i := 0; i < c.Rows; i += 2 {
		rows, k := min(2, c.Rows-i), 0
		for ; k+4 <= b.Rows; k += 4 {
			at := i*rowStep + k*innerStep
			s[0], s[1], s[2], s[3] = alpha*a[at], alpha*a[at+innerStep], alpha*a[at+2*innerStep], alpha*a[at+3*innerStep]
			if rows == 1 {
				combineIntoOne(rowOf(c, i), b.Data[k*b.Stride:], b.Stride, s[0], s[1], s[2], s[3])
				continue
			}
			at += rowStep
			s[4], s[5], s[6], s[7] = alpha*a[at], alpha*a[at+innerStep], alpha*a[at+2*innerStep], alpha*a[at+3*innerStep]
			combineIntoTwo(rowOf(c, i), rowOf(c, i+1), b.Data[k*b.Stride:], b.Stride, &s)
		}
		for ; k < b.Rows; k++ {
			for l := i; l < i+rows; l++ {
				floats.AddScaled(rowOf(c, l), alpha*a[l*rowStep+k*innerStep], rowOf(b, k))
			}
		}
	}
}

// combineIntoOne adds a combination of four rows to dst.
func combineIntoOne(dst, rows []float64, stride int, s0, s1, s2, s3 float64) {
	r0, r1, r2, r3 := fourRows(rows, stride, len(dst))
	for j := range dst {
		dst[j] += (r0[j]*s0 + r1[j]*s1) + (r2[j]*s2 + r3[j]*s3)
	}
}

// combineIntoTwo adds one combination of four rows to first, and another to second.
func combineIntoTwo(first, second, rows []float64, stride int, s *[8]float64) {
	r0, r1, r2, r3 := fourRows(rows, stride, len(first))
	second = second[:len(first)]
	s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
	for j := range first {
		v0, v1, v2, v3 := r0[j], r1[j], r2[j], r3[j]
		first[j] += (v0*s0 + v1*s1) + (v2*s2 + v3*s3)
		second[j] += (v0*s4 + v1*s5) + (v2*s6 + v3*s7)
	}
}

// goByDots takes dot products of the rows of op(a) and op(b)ᵀ, which suits a long
// inner dimension.
func (p *product) goByDots() {
	w := getWorkspace()
	defer w.release()
	aStore, bStore := w.take(goBlockSide*goBlockDepth), w.take(goBlockSide*goBlockDepth)
	for k := 0; k < p.inner; k += goBlockDepth {
		depth := min(goBlockDepth, p.inner-k)
		for j := 0; j < p.c.Cols; j += goBlockSide {
			right := blockOfOperand(bStore, !p.transB, p.b, j, k, min(goBlockSide, p.c.Cols-j), depth)
			for i := 0; i < p.c.Rows; i += goBlockSide {
				left := blockOfOperand(aStore, p.transA, p.a, i, k, min(goBlockSide, p.c.Rows-i), depth)
				out := blockOf(p.c, i, j, left.Rows, right.Rows)
				addDots(&out, p.alpha, &left, &right, whole)
			}
		}
	}
}

// addDots adds alpha·a·bᵀ to c. If part is upperPart, b is lower triangular, and if
// it is lowerPart, upper triangular.
func addDots(c *simd.Matrix, alpha float64, a, b *simd.Matrix, part triangle) {
	span := func(j, cols int) (from, to int) {
		switch part {
		case lowerPart:
			return j, a.Cols
		case upperPart:
			return 0, j + cols
		}
		return 0, a.Cols
	}
	i := 0
	for ; i+3 <= c.Rows && c.Cols > 1; i += 3 {
		o0, o1, o2 := rowOf(c, i), rowOf(c, i+1), rowOf(c, i+2)
		for j := 0; j < c.Cols; j += 2 {
			next := min(j+1, c.Cols-1)
			from, to := span(j, next+1-j)
			s0, s1, s2, t0, t1, t2 := sixDots(a.Data[i*a.Stride+from:], a.Stride, rowOf(b, j)[from:to], b.Data[next*b.Stride+from:])
			o0[j], o1[j], o2[j] = o0[j]+alpha*s0, o1[j]+alpha*s1, o2[j]+alpha*s2
			if next > j {
				o0[next], o1[next], o2[next] = o0[next]+alpha*t0, o1[next]+alpha*t1, o2[next]+alpha*t2
			}
		}
	}
	for ; i < c.Rows; i++ {
		out := rowOf(c, i)
		for j := range out {
			from, to := span(j, 1)
			out[j] += alpha * floats.Dot(rowOf(a, i)[from:to], rowOf(b, j)[from:to])
		}
	}
}

// fourDots returns the dot products of four rows with x.
func fourDots(rows []float64, stride int, x []float64) (s0, s1, s2, s3 float64) {
	r0, r1, r2, r3 := fourRows(rows, stride, len(x))
	for k, v := range x {
		s0 += r0[k] * v
		s1 += r1[k] * v
		s2 += r2[k] * v
		s3 += r3[k] * v
	}
	return s0, s1, s2, s3
}

// sixDots returns the dot products of three rows with x, and then with y. More at
// once would not fit in the registers of amd64.
func sixDots(rows []float64, stride int, x, y []float64) (s0, s1, s2, t0, t1, t2 float64) {
	r0, r1, r2, y := rows[:len(x)], rows[stride:][:len(x)], rows[2*stride:][:len(x)], y[:len(x)]
	for k, u := range x {
		v := y[k]
		s0 += r0[k] * u
		t0 += r0[k] * v
		s1 += r1[k] * u
		t1 += r1[k] * v
		s2 += r2[k] * u
		t2 += r2[k] * v
	}
	return s0, s1, s2, t0, t1, t2
}

func goTriMul(trans bool, a, lower, c simd.Matrix) {
	checkTriMul(&a, &lower, &c)
	scaleMatrix(&c, 0)
	switch dim := c.Cols; {
	case dim == 0:
	case trans:
		addDots(&c, 1, &a, &lower, upperPart)
	case c.Rows < 8:
		for i := range c.Rows {
			addLowerTransposed(rowOf(&c, i), 1, lower.Data, lower.Stride, rowOf(&a, i))
		}
	default:
		w := getWorkspace()
		upper := packed(w.take(dim*dim), dim, dim)
		goTranspose(upper, lower)
		addDots(&c, 1, &a, &upper, lowerPart)
		w.release()
	}
}
