package kernels

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/boostvi/boostvi/cblas"
	"github.com/boostvi/boostvi/internal/simd"
)

// netlibTable returns a copy of base whose matrix products and full-covariance
// densities go through the BLAS at every shape. The first call loads the library.
func netlibTable(base *simd.Table) (*simd.Table, error) {
	if _, err := cblas.Load(); err != nil {
		return nil, err
	}
	k := netlibKernels{base}
	t := *base
	t.Name = "netlib"
	t.MatMul, t.TriMul, t.MixtureDensity = k.matMul, k.triMul, k.mixtureDensity
	return &t, nil
}

// netlibKernels leaves to base whatever is not a matrix product.
type netlibKernels struct{ base *simd.Table }

// suitsBLAS reports whether netlib takes m, which it does not if m is empty or
// has a size beyond 32 bits.
func suitsBLAS(m simd.Matrix) bool {
	return m.Rows > 0 && m.Cols > 0 && max(m.Rows, m.Stride) <= math.MaxInt32
}

func blasTranspose(trans bool) blas.Transpose {
	if trans {
		return blas.Trans
	}
	return blas.NoTrans
}

// timesLower sets c to c·lower or c·lowerᵀ.
func timesLower(trans bool, c simd.Matrix, lower []float64, stride int) {
	tri := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: c.Cols, Stride: stride, Data: lower}
	cblas.Trmm(blas.Right, blasTranspose(trans), 1, tri, c)
}

// netlibLibrary describes the BLAS, or returns "" if there is none.
func netlibLibrary() string {
	description, _ := cblas.Load()
	return description
}

func (k netlibKernels) matMul(transA, transB bool, alpha float64, a, b simd.Matrix, beta float64, c simd.Matrix) {
	checkProduct(transA, transB, &a, &b, &c)
	if !suitsBLAS(a) || !suitsBLAS(b) || !suitsBLAS(c) {
		k.base.MatMul(transA, transB, alpha, a, b, beta, c)
		return
	}
	cblas.Gemm(blasTranspose(transA), blasTranspose(transB), alpha, a, b, beta, c)
}

func (k netlibKernels) triMul(trans bool, a, lower, c simd.Matrix) {
	checkTriMul(&a, &lower, &c)
	if !suitsBLAS(lower) || !suitsBLAS(c) {
		k.base.TriMul(trans, a, lower, c)
		return
	}
	for i := range c.Rows {
		copy(c.Data[i*c.Stride:][:c.Cols], a.Data[i*a.Stride:])
	}
	timesLower(trans, c, lower.Data, lower.Stride)
}

// netlibTileDraws is enough draws to pay for the BLAS's packing of each triangle.
const netlibTileDraws = 256

// netlibTile is the scratch memory for one tile of draws.
type netlibTile struct {
	x, white, parts []float64
	// Each draw's gradient is summed with weights exp(part - peak), which add up to mass.
	peak, mass [netlibTileDraws]float64
}

var netlibTiles = sync.Pool{New: func() any { return new(netlibTile) }}

func (t *netlibTile) resize(draws, dim, components int) {
	sized := func(s []float64, n int) []float64 { return slices.Grow(s[:0], n)[:n] }
	t.x, t.white, t.parts = sized(t.x, draws*dim), sized(t.white, draws*dim), sized(t.parts, draws*components)
}

func (k netlibKernels) mixtureDensity(logp []float64, grad, parts, x simd.Matrix, m *simd.Mixture) {
	if m.Shape != simd.FullNormal {
		k.base.MixtureDensity(logp, grad, parts, x, m)
		return
	}
	checkMixture(logp, &grad, &parts, &x, m)
	t := netlibTiles.Get().(*netlibTile)
	defer netlibTiles.Put(t)
	dim, components := m.Dim, len(m.Offset)
	for first := 0; first < x.Rows; first += netlibTileDraws {
		n := min(netlibTileDraws, x.Rows-first)
		t.resize(n, dim, components)
		for i := range n {
			copy(t.x[i*dim:][:dim], x.Data[(first+i)*x.Stride:])
		}
		tileGrad := simd.Matrix{Rows: n, Cols: dim, Stride: grad.Stride}
		if grad.Data != nil {
			tileGrad.Data = grad.Data[first*grad.Stride:]
		}
		k.fullNormalTile(t, tileGrad, m)
		k.base.LogSumExpColumns(logp[first:first+n], simd.Matrix{Rows: components, Cols: n, Stride: n, Data: t.parts})
		if parts.Data != nil {
			for c := range components {
				copy(parts.Data[c*parts.Stride+first:][:n], t.parts[c*n:])
			}
		}
	}
}

// fullNormalTile sets t.parts from t.x, and grad unless its Data is nil.
func (k netlibKernels) fullNormalTile(t *netlibTile, grad simd.Matrix, m *simd.Mixture) {
	n, dim := grad.Rows, m.Dim
	white := simd.Matrix{Rows: n, Cols: dim, Stride: dim, Data: t.white}
	if grad.Data != nil {
		for i := range n {
			t.peak[i], t.mass[i] = math.Inf(-1), 0
			clear(grad.Data[i*grad.Stride:][:dim])
		}
	}
	for c, offset := range m.Offset {
		// Subtracting before the product keeps the digits of draws far from the origin.
		for filled := copy(t.white, m.Mean[c][:dim]); filled < len(t.white); {
			filled += copy(t.white[filled:], t.white[:filled])
		}
		k.base.Axpy(-1, t.x, t.white)
		timesLower(true, white, m.Whiten[c], dim)
		part := t.parts[c*n:][:n]
		for i := range part {
			row := t.white[i*dim:][:dim]
			part[i] = offset - 0.5*k.base.Dot(row, row)
		}
		if grad.Data != nil {
			timesLower(false, white, m.Whiten[c], dim)
			k.addScores(t, grad, part)
		}
	}
	if grad.Data != nil {
		for i, mass := range t.mass[:n] {
			if mass != 0 {
				rescaleScore(grad.Data[i*grad.Stride:][:dim], 1/mass)
			}
		}
	}
}

// addScores adds one component's gradients, in t.white, to the running weighted
// sums, so that memory does not grow as components × dimensions.
func (k netlibKernels) addScores(t *netlibTile, grad simd.Matrix, part []float64) {
	for i, p := range part {
		if math.IsInf(p, -1) {
			continue
		}
		sum := grad.Data[i*grad.Stride:][:grad.Cols]
		weight := 1.0
		if p > t.peak[i] {
			shrink := math.Exp(t.peak[i] - p)
			rescaleScore(sum, shrink)
			t.peak[i], t.mass[i] = p, t.mass[i]*shrink
		} else if weight = math.Exp(p - t.peak[i]); weight == 0 {
			continue
		}
		t.mass[i] += weight
		k.base.Axpy(weight, t.white[i*grad.Cols:][:grad.Cols], sum)
	}
}

func rescaleScore(score []float64, factor float64) {
	for j := range score {
		score[j] *= factor
	}
}
