// Package smallmat factorises the row-major n×n matrices of one component, without
// allocating and without the set-up cost that dominates LAPACK at small sizes. Large
// ones go in blocks, through the matrix product of the automatic backend.
package smallmat

import "math"

// Epsilon is the gap between 1 and the next float64.
const Epsilon = 0x1p-52

// Cholesky sets l to the lower Cholesky factor of a, with zeros above its diagonal.
// It reads a's lower triangle, and l may be a. It reports false, leaving l
// unspecified, unless a is finite and positive definite beyond rounding error.
func Cholesky(l, a []float64, n int) bool {
	l, a = l[:n*n], a[:n*n]
	if n >= blockedFrom {
		return blockedCholesky(l, a, n)
	}
	for j := range n {
		if !factorColumn(l, a, n, 0, j, a[j*n+j]) {
			return false
		}
	}
	return true
}

// factorColumn sets column j of l from that of a, less the products of the columns of l
// from first up to j. It judges the pivot against the matrix's own diagonal.
func factorColumn(l, a []float64, n, first, j int, diagonal float64) bool {
	row := l[j*n+first : j*n+j]
	pivot := a[j*n+j] - Dot(row, row)
	// A singular matrix leaves a pivot of a few rounding errors, of either sign.
	// NaN and Inf anywhere in the row fail this comparison too.
	if !(pivot > 2*float64(j+1)*Epsilon*diagonal && pivot > 0) {
		return false
	}
	root := math.Sqrt(pivot)
	l[j*n+j] = root
	clear(l[j*n+j+1 : (j+1)*n])
	scale := 1 / root
	i := j + 1
	for ; i+4 <= n; i += 4 {
		at := i*n + j
		s0, s1, s2, s3 := dot4(row, l[i*n+first:], n)
		l[at] = (a[at] - s0) * scale
		l[at+n] = (a[at+n] - s1) * scale
		l[at+2*n] = (a[at+2*n] - s2) * scale
		l[at+3*n] = (a[at+3*n] - s3) * scale
	}
	for ; i < n; i++ {
		l[i*n+j] = (a[i*n+j] - Dot(row, l[i*n+first:])) * scale
	}
	return true
}

// InvertLower sets inv to the inverse of the lower triangle of l, with zeros above
// its diagonal. inv may be l.
func InvertLower(inv, l []float64, n int) {
	inv, l = inv[:n*n], l[:n*n]
	if n >= blockedFrom {
		blockedInvertLower(inv, l, n)
	} else {
		invertByRows(inv, l, n, n)
	}
}

// invertByRows is forward substitution on matrices of the given order whose rows are n apart.
func invertByRows(inv, l []float64, order, n int) {
	for i := range order {
		from, to := l[i*n:][:order], inv[i*n:][:order]
		scale := 1 / from[i]
		k := 0
		for ; k+4 <= i; k += 4 {
			c0, c1, c2, c3 := -scale*from[k], -scale*from[k+1], -scale*from[k+2], -scale*from[k+3]
			to[k], to[k+1], to[k+2], to[k+3] = 0, 0, 0, 0
			// A diagonal or banded factor then costs no more than its size.
			if c0 != 0 || c1 != 0 || c2 != 0 || c3 != 0 {
				axpy4(to[:k+4], c0, c1, c2, c3, inv[k*n:], n)
			}
		}
		for ; k < i; k++ {
			c := -scale * from[k]
			to[k] = 0
			Axpy(c, inv[k*n:k*n+k+1], to)
		}
		to[i] = scale
		clear(to[i+1:])
	}
}

// Dot returns the dot product of x and the start of y.
func Dot(x, y []float64) float64 {
	y = y[:len(x)]
	var even, odd float64
	i := 1
	for ; i < len(x); i += 2 {
		even += x[i-1] * y[i-1]
		odd += x[i] * y[i]
	}
	if i == len(x) {
		even += x[i-1] * y[i-1]
	}
	return even + odd
}

// Axpy adds alpha·x to the start of y.
func Axpy(alpha float64, x, y []float64) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += alpha * v
	}
}

// dot4 returns the dot products of x with four rows.
func dot4(x, rows []float64, stride int) (s0, s1, s2, s3 float64) {
	r0, r1, r2, r3 := rows[:len(x)], rows[stride:][:len(x)], rows[2*stride:][:len(x)], rows[3*stride:][:len(x)]
	for k, v := range x {
		s0 += v * r0[k]
		s1 += v * r1[k]
		s2 += v * r2[k]
		s3 += v * r3[k]
	}
	return s0, s1, s2, s3
}

// axpy4 adds a combination of four rows to y.
func axpy4(y []float64, c0, c1, c2, c3 float64, rows []float64, stride int) {
	r0, r1, r2, r3 := rows[:len(y)], rows[stride:][:len(y)], rows[2*stride:][:len(y)], rows[3*stride:][:len(y)]
	for k := range y {
		y[k] += (c0*r0[k] + c1*r1[k]) + (c2*r2[k] + c3*r3[k])
	}
}
