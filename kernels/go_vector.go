package kernels

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/simd"
)

// goTable is the reference backend, which every build has.
var goTable = &simd.Table{
	Name:             "go",
	Exp:              goExp,
	Log:              goLog,
	LogSumExp:        goLogSumExp,
	LogSumExpColumns: goLogSumExpColumns,
	Sum:              goSum,
	Dot:              goDot,
	Axpy:             goAxpy,
	Transpose:        goTranspose,
	MatMul:           goMatMul,
	TriMul:           goTriMul,
	Normals:          goNormals,
	MixtureDensity:   goMixtureDensity,
	BernoulliLogit:   goBernoulliLogit,
	Lanes:            goLanes(),
}

// goSum does not use floats.Sum, whose bits depend on the alignment of x.
func goSum(x []float64) float64 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float64
	for ; len(x) >= 8; x = x[8:] {
		s0 += x[0]
		s1 += x[1]
		s2 += x[2]
		s3 += x[3]
		s4 += x[4]
		s5 += x[5]
		s6 += x[6]
		s7 += x[7]
	}
	for _, v := range x {
		s0 += v
	}
	return ((s0 + s1) + (s2 + s3)) + ((s4 + s5) + (s6 + s7))
}

func goDot(x, y []float64) float64 {
	checkLengths(len(x), len(y))
	return floats.Dot(x, y)
}

func goAxpy(alpha float64, x, y []float64) {
	checkLengths(len(x), len(y))
	floats.AddScaled(y, alpha, x)
}

func goLogSumExp(x []float64) float64 {
	top := math.Inf(-1)
	for _, v := range x {
		if !(v <= top) {
			if math.IsNaN(v) {
				return v
			}
			top = v
		}
	}
	if math.IsInf(top, 0) {
		return top
	}
	var sum float64
	for _, v := range x {
		if d := v - top; d > -expNormalRange {
			sum += expNormal(d)
		}
	}
	return top + logScalar(sum)
}

func goLogSumExpColumns(dst []float64, a simd.Matrix) {
	checkMatrix(&a, a.Rows, len(dst))
	const width = 64
	for j := 0; j < len(dst); j += width {
		var topStore, sumStore [width]float64
		top := topStore[:min(width, len(dst)-j)]
		sum := sumStore[:len(top)]
		for l := range top {
			top[l] = math.Inf(-1)
		}
		for i := range a.Rows {
			for l, v := range a.Data[i*a.Stride+j:][:len(top)] {
				top[l] = max(top[l], v)
			}
		}
		for i := range a.Rows {
			for l, v := range a.Data[i*a.Stride+j:][:len(top)] {
				if d := v - top[l]; d > -expNormalRange {
					sum[l] += expNormal(d)
				}
			}
		}
		for l, t := range top {
			if sum[l] > 0 { // otherwise t is not finite, and is the answer
				t += logScalar(sum[l])
			}
			dst[j+l] = t
		}
	}
}

func goTranspose(dst, src simd.Matrix) {
	checkMatrix(&src, dst.Cols, dst.Rows)
	checkMatrix(&dst, src.Cols, src.Rows)
	if src.Cols == 0 {
		return
	}
	const width = 256 // keeps the rows of dst that are being filled in cache
	for j0 := 0; j0 < src.Cols; j0 += width {
		cols := min(width, src.Cols-j0)
		i := 0
		for ; i+4 <= src.Rows; i += 4 {
			r0, r1, r2, r3 := fourRows(src.Data[i*src.Stride+j0:], src.Stride, cols)
			at := j0*dst.Stride + i
			for j, v := range r0 {
				out := dst.Data[at : at+4 : at+4]
				out[0], out[1], out[2], out[3] = v, r1[j], r2[j], r3[j]
				at += dst.Stride
			}
		}
		for ; i < src.Rows; i++ {
			for j, v := range src.Data[i*src.Stride+j0:][:cols] {
				dst.Data[(j0+j)*dst.Stride+i] = v
			}
		}
	}
}

// fourRows returns the first n values of four consecutive rows.
func fourRows(data []float64, stride, n int) (r0, r1, r2, r3 []float64) {
	return data[:n], data[stride:][:n], data[2*stride:][:n], data[3*stride:][:n]
}
