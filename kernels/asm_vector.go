package kernels

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd"
)

// assembly drives the routines of one instruction set. Whatever decides the order of a
// sum is the same for every set, so that they all give the same bits.
type assembly struct{ *simd.Assembly }

func (asm assembly) table(name string) *simd.Table {
	return &simd.Table{
		Name:             name,
		Exp:              func(dst, x []float64) { inPieces(asm.Exp, dst, x) },
		Log:              func(dst, x []float64) { inPieces(asm.Log, dst, x) },
		LogSumExp:        asm.logSumExp,
		LogSumExpColumns: asm.logSumExpColumns,
		Sum:              asm.sum,
		Dot:              asm.dot,
		Axpy:             asm.axpy,
		Transpose:        asm.transpose,
		MatMul:           asm.matMul,
		TriMul:           asm.triMul,
		Normals:          asm.normals,
		MixtureDensity:   asm.mixtureDensity,
		BernoulliLogit:   asm.bernoulliLogit,
		Lanes:            asm.laneKernels(),
	}
}

const (
	// lanes is the least number of values that every set's routines take as a vector.
	lanes = 4
	// piece bounds the length given to one call, since assembly cannot be preempted.
	piece = 1 << 14
)

func inPieces(f func(dst, x []float64), dst, x []float64) {
	checkLengths(len(dst), len(x))
	for ; len(x) > piece; dst, x = dst[piece:], x[piece:] {
		f(dst[:piece], x[:piece])
	}
	f(dst, x)
}

func (asm assembly) sum(x []float64) (sum float64) {
	for ; len(x) > piece; x = x[piece:] {
		sum += asm.Sum(x[:piece])
	}
	return sum + asm.Sum(x)
}

func (asm assembly) dot(x, y []float64) (sum float64) {
	checkLengths(len(x), len(y))
	for ; len(x) > piece; x, y = x[piece:], y[piece:] {
		sum += asm.Dot(x[:piece], y[:piece])
	}
	return sum + asm.Dot(x, y)
}

func (asm assembly) axpy(alpha float64, x, y []float64) {
	checkLengths(len(x), len(y))
	for ; len(x) > piece; x, y = x[piece:], y[piece:] {
		asm.Axpy(alpha, x[:piece], y[:piece])
	}
	asm.Axpy(alpha, x, y)
}

func (asm assembly) logSumExp(x []float64) float64 {
	if len(x) < 2*lanes {
		return goLogSumExp(x)
	}
	top, sum := math.Inf(-1), 0.0
	for len(x) > 0 {
		head := x[:min(piece, len(x))]
		x = x[len(head):]
		if next := asm.Max(head); next > top {
			if sum != 0 {
				sum *= math.Exp(top - next)
			}
			top = next
		}
		if !math.IsInf(top, 0) {
			sum += asm.SumExp(head, top)
		} else if math.IsNaN(goLogSumExp(head)) {
			return math.NaN()
		}
	}
	if math.IsInf(top, 0) && !math.IsNaN(sum) {
		return top
	}
	return top + logScalar(sum)
}

func (asm assembly) logSumExpColumns(dst []float64, a simd.Matrix) {
	checkMatrix(&a, a.Rows, len(dst))
	switch {
	case a.Rows == 0 || len(dst) == 0:
		goLogSumExpColumns(dst, a)
	case len(dst) >= tile && a.Rows <= piece:
		for j := 0; j < len(dst)-tile; j += tile {
			asm.LogSumExpColumns(&dst[j], &a.Data[j], a.Stride, a.Rows)
		}
		last := len(dst) - tile // overlaps the tile before
		asm.LogSumExpColumns(&dst[last], &a.Data[last], a.Stride, a.Rows)
	default:
		w := getWorkspace()
		column := packed(w.take(a.Rows), 1, a.Rows)
		for j := range dst {
			asm.transpose(column, blockOf(&a, 0, j, a.Rows, 1))
			dst[j] = asm.logSumExp(column.Data)
		}
		w.release()
	}
}

func (asm assembly) normals(dst []float64, seed uint64) {
	if asm.Normals == nil {
		goNormals(dst, seed)
		return
	}
	const block = 960 // whole groups, and as much as suits the L1 cache
	w, group := getWorkspace(), asm.NormalsGroup
	state := w.generator[:]
	seedWords(state, seed)
	for len(dst) >= group {
		n := min(block, len(dst)-len(dst)%group)
		asm.Normals(dst[:n], state)
		dst = dst[n:]
	}
	if len(dst) > 0 {
		last := w.take(group)
		asm.Normals(last, state)
		copy(dst, last)
	}
	w.release()
}

func (asm assembly) transpose(dst, src simd.Matrix) {
	checkMatrix(&src, dst.Cols, dst.Rows)
	checkMatrix(&dst, src.Cols, src.Rows)
	const width = 256
	height := 32
	if src.Stride%256 == 0 && dst.Stride%256 != 0 {
		height = 8 // all the rows of src fall in the same few sets of the L1 cache
	}
	for i := 0; i < src.Rows; i += height {
		for j := 0; j < src.Cols; j += width {
			asm.transposeBlock(dst.Data[j*dst.Stride+i:], dst.Stride, src.Data[i*src.Stride+j:], src.Stride,
				min(height, src.Rows-i), min(width, src.Cols-j))
		}
	}
}

// transposeBlock transposes the rows×cols matrix src, unchecked.
func (asm assembly) transposeBlock(dst []float64, dstStride int, src []float64, srcStride, rows, cols int) {
	switch {
	case rows >= lanes && cols >= 2:
		asm.TransposeTall(&dst[0], dstStride, &src[0], srcStride, rows, cols)
	case rows >= 2 && cols >= lanes:
		asm.TransposeWide(&dst[0], dstStride, &src[0], srcStride, rows, cols)
	case cols == 1:
		for i := range dst[:rows] {
			dst[i] = src[i*srcStride]
		}
	default:
		for i := range rows {
			for j, v := range src[i*srcStride:][:cols] {
				dst[j*dstStride+i] = v
			}
		}
	}
}
