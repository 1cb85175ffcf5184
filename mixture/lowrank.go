package mixture

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// LowRankNormal is a normal density with covariance diag(sd²) + factor·factorᵀ.
// Its time and memory are linear in the dimension.
type LowRankNormal struct {
	axes
	// columns holds the factor's columns, one per row.
	columns simd.Matrix
	// basis holds, one per row, an orthonormal basis of the columns of the stack
	// [factor/sd; I]. The squared Mahalanobis distance of x is the squared length of
	// what this basis leaves of [(x-mean)/sd; 0]. That is a sum of squares, where
	// Woodbury's identity would take a difference that cancels when sd is small.
	basis         simd.Matrix
	logNormaliser float64
}

// spareRank is the rank allowed however few the dimensions.
const spareRank = 64

// NewLowRankNormal returns the normal density with covariance diag(sd²) + factor·factorᵀ.
// The factor has one row per dimension, and from 1 to max(Dim, 64) columns.
func NewLowRankNormal(mean, sd []float64, factor *mat.Dense) (*LowRankNormal, error) {
	a, err := newAxes(mean, sd)
	if err != nil {
		return nil, err
	}
	if factor == nil {
		return nil, errors.New("mixture: the factor is nil")
	}
	dim, rank := factor.Dims()
	if dim != len(mean) || rank > max(dim, spareRank) {
		return nil, fmt.Errorf("mixture: a %d×%d factor for %d dimensions", dim, rank, len(mean))
	}
	data := make([]float64, rank*(2*dim+rank))
	n := &LowRankNormal{axes: a, columns: dense.Of(rank, dim, data[:rank*dim]), basis: dense.Of(rank, dim+rank, data[rank*dim:])}
	for i := range dim {
		for k, v := range factor.RawRowView(i) {
			if !dense.Finite(v) {
				return nil, fmt.Errorf("mixture: the factor has %v at (%d, %d)", v, i, k)
			}
			n.columns.Data[k*dim+i], n.basis.Data[k*(dim+rank)+i] = v, v*a.inverse[i]
		}
	}
	for k := range rank {
		row(n.basis, k)[dim+k] = 1
	}
	n.logNormaliser = -orthonormalise(n.basis) - logProduct(sd, 1) - float64(dim)*halfLog2Pi
	if !dense.Finite(n.logNormaliser) {
		return nil, errors.New("mixture: the factor is too large beside the standard deviations")
	}
	return n, nil
}

// orthonormalise runs Gram-Schmidt on the rows of m, and returns the log of their volume.
func orthonormalise(m simd.Matrix) (logVolume float64) {
	for k := range m.Rows {
		v := row(m, k)
		square := smallmat.Dot(v, v)
		// A pass that removes nearly all of v leaves rounding error along the earlier rows.
		for before := math.Inf(1); k > 0 && square < before/64; {
			for j := range k {
				smallmat.Axpy(-smallmat.Dot(row(m, j), v), row(m, j), v)
			}
			before, square = square, smallmat.Dot(v, v)
		}
		scaleVector(v, 1/math.Sqrt(square))
		logVolume += math.Log(square) / 2
	}
	return logVolume
}

// Dim returns the number of dimensions.
func (n *LowRankNormal) Dim() int { return len(n.location) }

// Rank returns the number of columns of the factor.
func (n *LowRankNormal) Rank() int { return n.columns.Rows }

// Location returns the mean.
func (n *LowRankNormal) Location(dst []float64) []float64 { return copyVector(dst, n.location) }

// Scale returns sd, the standard deviations of the diagonal part alone.
func (n *LowRankNormal) Scale(dst []float64) []float64 { return copyVector(dst, n.scale) }

// Factor returns the Dim×Rank factor.
func (n *LowRankNormal) Factor(dst *mat.Dense) *mat.Dense {
	dst = useDense(dst, n.Dim(), n.Rank())
	simd.Automatic.Transpose(dst.RawMatrix(), n.columns)
	return dst
}

// LogDensity implements [Component].
func (n *LowRankNormal) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(n, simd.Automatic, logp, grad, x)
}

// Sample implements [Component]. A nil src means the global source.
func (n *LowRankNormal) Sample(dst *mat.Dense, src rand.Source) { sample(n, simd.Automatic, dst, src) }

// Mean implements [Moments].
func (n *LowRankNormal) Mean(dst []float64) []float64 { return n.Location(dst) }

// Variance implements [Moments].
func (n *LowRankNormal) Variance(dst []float64) []float64 {
	dst = n.variance(dst, 1)
	for k := range n.Rank() {
		for i, v := range row(n.columns, k) {
			dst[i] += v * v
		}
	}
	return dst
}

// Covariance implements [Moments].
func (n *LowRankNormal) Covariance(dst *mat.SymDense) *mat.SymDense {
	return fillSym(dst, n.Dim(), func(i, j int) (sum float64) {
		if i == j {
			sum = n.scale[i] * n.scale[i]
		}
		for k := range n.Rank() {
			sum += row(n.columns, k)[i] * row(n.columns, k)[j]
		}
		return sum
	})
}

func (n *LowRankNormal) density(t *simd.Table, logp []float64, grad, x simd.Matrix) {
	w := getWorkspace()
	defer w.release()
	location, inverse := n.location, n.inverse[:len(n.location)]
	dim, step := len(location), tileRows(n.basis.Cols)
	for first := 0; first < x.Rows; first += step {
		points := tile(x, first, step)
		residual, along := w.matrix(0, points.Rows, n.basis.Cols), w.matrix(1, points.Rows, n.Rank())
		for i := range points.Rows {
			to, from := row(residual, i)[:dim], row(points, i)[:dim]
			for j, centre := range location {
				to[j] = (from[j] - centre) * inverse[j]
			}
			clear(row(residual, i)[dim:])
		}
		t.MatMul(false, true, 1, residual, n.basis, 0, along)
		t.MatMul(false, false, -1, along, n.basis, 1, residual)
		for i := range points.Rows {
			r := row(residual, i)
			logp[first+i] = n.logNormaliser - t.Dot(r, r)/2
			if grad.Data != nil {
				to, from := row(grad, first+i)[:dim], r[:dim]
				for j, v := range inverse {
					to[j] = -from[j] * v
				}
			}
		}
	}
	settleOverflow(t, logp, x)
}

func (n *LowRankNormal) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	step := tileRows(n.Dim())
	for first := 0; first < dst.Rows; first += step {
		out := tile(dst, first, step)
		n.drawScaled(out, w, func(e []float64) { t.Normals(e, src.Uint64()) })
		shared := w.matrix(1, out.Rows, n.Rank())
		t.Normals(shared.Data, src.Uint64())
		t.MatMul(false, false, 1, shared, n.columns, 1, out)
	}
}
