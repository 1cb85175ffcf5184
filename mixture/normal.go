package mixture

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
)

// frame is the map e ↦ location + lower·e. Its matrices are row-major and square.
type frame struct{ location, lower, inverse []float64 }

// allocateFrame returns a frame whose factor, of the given order, is still zero.
func allocateFrame(location []float64, order int) (frame, error) {
	if err := checkLocation(location); err != nil {
		return frame{}, err
	}
	n := len(location)
	if order != n {
		return frame{}, fmt.Errorf("mixture: a matrix of order %d for %d dimensions", order, n)
	}
	data := make([]float64, n+2*n*n)
	copy(data, location)
	return frame{location: data[:n:n], lower: data[n : n+n*n : n+n*n], inverse: data[n+n*n:]}, nil
}

func newFrame(location []float64, lower *mat.TriDense) (frame, error) {
	if lower == nil || lower.RawTriangular().Uplo != blas.Lower {
		return frame{}, errors.New("mixture: the Cholesky factor must be a lower triangular matrix")
	}
	raw := lower.RawTriangular()
	f, err := allocateFrame(location, raw.N)
	if err != nil {
		return frame{}, err
	}
	for i := range raw.N {
		copy(f.factorRow(i), raw.Data[i*raw.Stride:])
	}
	return f, f.invert()
}

// factorRow returns row i of the factor, up to the diagonal.
func (f *frame) factorRow(i int) []float64 { return f.lower[i*len(f.location):][:i+1] }

// invert checks the factor and computes its inverse.
func (f *frame) invert() error {
	n := len(f.location)
	for i := range n {
		for j, v := range f.factorRow(i) {
			if !dense.Finite(v) || j == i && v <= 0 {
				return fmt.Errorf("mixture: the Cholesky factor has %v at (%d, %d), and must be finite with a positive diagonal", v, i, j)
			}
		}
	}
	smallmat.InvertLower(f.inverse, f.lower, n)
	for _, v := range f.inverse {
		if !dense.Finite(v) {
			return errors.New("mixture: the Cholesky factor is too near singular to invert")
		}
	}
	return nil
}

func (f *frame) logDeterminant() float64 { return logProduct(f.lower, len(f.location)+1) }

func (f *frame) cholesky(dst *mat.TriDense) *mat.TriDense {
	n := len(f.location)
	if dst == nil {
		dst = new(mat.TriDense)
	}
	if dst.IsEmpty() {
		dst.ReuseAsTri(n, mat.Lower)
	}
	raw := dst.RawTriangular()
	if raw.N != n || raw.Uplo != blas.Lower {
		panic(fmt.Sprintf("mixture: the matrix must be lower triangular, of order %d", n))
	}
	for i := range n {
		copy(raw.Data[i*raw.Stride:], f.factorRow(i))
	}
	return dst
}

// variance returns the diagonal of factor·lower·lowerᵀ.
func (f *frame) variance(dst []float64, factor float64) []float64 {
	dst = useVector(dst, len(f.location))
	for i := range dst {
		dst[i] = factor * smallmat.Dot(f.factorRow(i), f.factorRow(i))
	}
	return dst
}

func (f *frame) covariance(dst *mat.SymDense, factor float64) *mat.SymDense {
	return fillSym(dst, len(f.location), func(i, j int) float64 {
		return factor * smallmat.Dot(f.factorRow(i), f.factorRow(j))
	})
}

// drawMapped sets each row of dst to location + stretch()·lower·e, for standard
// normal e. A nil stretch means 1.
func (f *frame) drawMapped(t *simd.Table, dst simd.Matrix, src rand.Source, w *workspace, stretch func() float64) {
	n := len(f.location)
	step := max(64, tileRows(n))
	for first := 0; first < dst.Rows; first += step {
		out := tile(dst, first, step)
		e := w.matrix(0, out.Rows, n)
		t.Normals(e.Data, src.Uint64())
		t.TriMul(true, e, dense.Of(n, n, f.lower), out)
		for i := range out.Rows {
			s := 1.0
			if stretch != nil {
				s = stretch()
			}
			to := row(out, i)[:n]
			for j, centre := range f.location {
				to[j] = centre + s*to[j]
			}
		}
	}
}

// Normal is a normal density with a full covariance matrix.
type Normal struct {
	frame
	single
}

// NewNormal returns the normal density with the given mean and covariance, which
// must be positive definite by more than rounding error. The coordinates' scales
// may differ by any amount.
func NewNormal(mean []float64, cov mat.Symmetric) (*Normal, error) {
	if cov == nil {
		return nil, errors.New("mixture: the covariance is nil")
	}
	f, err := allocateFrame(mean, cov.SymmetricDim())
	if err != nil {
		return nil, err
	}
	n := len(mean)
	for i := range n {
		for j := range i + 1 {
			v := cov.At(i, j)
			if !dense.Finite(v) {
				return nil, fmt.Errorf("mixture: the covariance has %v at (%d, %d)", v, i, j)
			}
			f.lower[i*n+j] = v
		}
	}
	if !smallmat.Cholesky(f.lower, f.lower, n) || f.invert() != nil || f.collinear() {
		return nil, errors.New("mixture: the covariance is not positive definite")
	}
	return normalOf(f), nil
}

// collinear reports whether some coordinate is a function of the others, to within
// the rounding of a covariance matrix. The pivots alone can hide this.
func (f *frame) collinear() bool {
	n := len(f.location)
	for j := range n {
		precision := 0.0
		for i := j; i < n; i++ {
			precision += f.inverse[i*n+j] * f.inverse[i*n+j]
		}
		if precision*smallmat.Dot(f.factorRow(j), f.factorRow(j))*float64(2*n)*smallmat.Epsilon >= 1 {
			return true
		}
	}
	return false
}

// NewNormalCholesky returns the normal density whose covariance is lower·lowerᵀ.
// The diagonal of lower must be positive.
func NewNormalCholesky(mean []float64, lower *mat.TriDense) (*Normal, error) {
	f, err := newFrame(mean, lower)
	if err != nil {
		return nil, err
	}
	return normalOf(f), nil
}

func normalOf(f frame) *Normal {
	n := &Normal{frame: f}
	n.set(simd.FullNormal, -f.logDeterminant()-float64(n.Dim())*halfLog2Pi, f.location, f.inverse)
	return n
}

// Dim returns the number of dimensions.
func (n *Normal) Dim() int { return len(n.location) }

// Location returns the mean.
func (n *Normal) Location(dst []float64) []float64 { return copyVector(dst, n.location) }

// Cholesky returns the lower Cholesky factor of the covariance.
func (n *Normal) Cholesky(dst *mat.TriDense) *mat.TriDense { return n.cholesky(dst) }

// LogDensity implements [Component].
func (n *Normal) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(n, simd.Automatic, logp, grad, x)
}

// Sample implements [Component]. A nil src means the global source.
func (n *Normal) Sample(dst *mat.Dense, src rand.Source) { sample(n, simd.Automatic, dst, src) }

// Mean implements [Moments].
func (n *Normal) Mean(dst []float64) []float64 { return n.Location(dst) }

// Variance implements [Moments].
func (n *Normal) Variance(dst []float64) []float64 { return n.variance(dst, 1) }

// Covariance implements [Moments].
func (n *Normal) Covariance(dst *mat.SymDense) *mat.SymDense { return n.covariance(dst, 1) }

func (n *Normal) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	n.drawMapped(t, dst, src, w, nil)
}
